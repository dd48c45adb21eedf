"""Sculling compensation: what an accelerometer's sample must add, because the body turned while it was gathered.

A filter in the body's axes forgets whether a push came before a turn or after it. Whoever integrates the samples would
then send the push the wrong way. So the velocity that is still to be reported is carried through each sub-step's turn.
A sample reports all of that but what its filter still holds, to one who takes each reading as steady over its period.
In a steady turn, and without any turn, this adds nothing.
"""

import math
from typing import Annotated

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row
from sim_nodes.geometry.vectors import Vector, cross, dot, plus, scaled, store, vector

_SMALL_ANGLE = 0.02  # rad. Below this, the series are exact to round-off.
_LARGEST_ANGLE = 2.0  # rad. Near a whole turn in one period, no steady reading could add up to the velocity.


class Sculling(Row):
    """What has been felt and not yet reported."""

    velocity: Annotated[Array, "f8", 3]  # It is in the sensor's present axes.
    force_integral: Annotated[Array, "f8", 3]  # This and `angle` are plain sums, which know nothing of the turning.
    angle: Annotated[Array, "f8", 3]


@kernel
def restart(state: Sculling, held_velocity: Vector, held_angle: Vector) -> None:
    """Begin a period, with what the filter still holds."""
    store(state.velocity, _swept(held_velocity, scaled(held_angle, -1.0)))
    store(state.force_integral, held_velocity)
    store(state.angle, held_angle)


@kernel
def update(state: Sculling, force: Vector, spin: Vector, dt: float) -> None:
    back = scaled(spin, -dt)
    store(state.velocity, plus(_turned(vector(state.velocity), back), _swept(force, back), dt))
    store(state.force_integral, plus(vector(state.force_integral), force, dt))
    store(state.angle, plus(vector(state.angle), spin, dt))


@kernel
def take(state: Sculling, held_velocity: Vector, held_angle: Vector) -> Vector:
    """Return the velocity that a sample must add, after which its filter holds this much. The next period begins."""
    owed = vector(state.velocity)
    reported = plus(vector(state.force_integral), held_velocity, -1.0)
    turn = plus(vector(state.angle), held_angle, -1.0)
    restart(state, held_velocity, held_angle)
    if not 0 < max(dot(turn, turn), dot(held_angle, held_angle)) < _LARGEST_ANGLE**2:
        return 0.0, 0.0, 0.0
    due = _turned(plus(owed, vector(state.velocity), -1.0), held_angle)
    return plus(_unswept(due, scaled(turn, -1.0)), reported, -1.0)


@kernel
def _turned(v: Vector, turn: Vector) -> Vector:
    """Return v after the turn, by Rodrigues' formula."""
    first, second, _ = _coefficients(turn)
    return _series(v, turn, first, second)


@kernel
def _swept(v: Vector, turn: Vector) -> Vector:
    """Return the mean of v through the turn."""
    _, second, third = _coefficients(turn)
    return _series(v, turn, second, third)


@kernel
def _unswept(mean: Vector, turn: Vector) -> Vector:
    """Return the vector that has this mean through the turn."""
    first, second, _ = _coefficients(turn)
    squared = dot(turn, turn)
    if squared < _SMALL_ANGLE**2:
        return _series(mean, turn, -0.5, 1 / 12 + squared / 720)
    return _series(mean, turn, -0.5, (1 - first / (2 * second)) / squared)


@kernel
def _series(v: Vector, turn: Vector, once: float, twice: float) -> Vector:
    across = cross(turn, v)
    return plus(plus(v, across, once), cross(turn, across), twice)


@kernel
def _coefficients(turn: Vector) -> Vector:
    """Return sin(a) / a, (1 - cos(a)) / a^2 and (a - sin(a)) / a^3 for the turn's angle a."""
    squared = dot(turn, turn)
    if squared < _SMALL_ANGLE**2:
        third = 1 / 6 - squared / 120 * (1 - squared / 42)
        return 1 - squared * third, 0.5 - squared / 24 * (1 - squared / 30), third
    angle = math.sqrt(squared)
    first = math.sin(angle) / angle
    return first, (1 - math.cos(angle)) / squared, (1 - first) / squared
