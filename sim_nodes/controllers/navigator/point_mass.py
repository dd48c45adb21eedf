"""One step of a damped point mass in the potential, and the books of its energy H = (m/2) |v|² + U.

    v' = v + (h/m)(F - g - gamma v),    w = v' shortened to the top speed,    x' = x + h w,    g = grad U(x)
    r  = dH + damping + clamp - port - cross = (h²/2) [w^T Hess w - g.(g + gamma v - F)/m]

The second line is exact, with Hess a weighted mean of U's Hessian along the step. So r is of second order in h, and
work that nobody booked, being of first order, stands out.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.navigator.potential import Field, Point, distance, potential
from sim_nodes.core.jit import kernel

_SAFETY = 2.0  # The bound's Lipschitz constant is only an estimate.
_ROUND_OFF = 8 * 2.0**-52
_PROBE = 1e-5  # The central difference takes steps of this many metres.


class Mass(NamedTuple):
    mass: float
    damping: float  # This is gamma.
    top_speed: float


class Step(NamedTuple):
    """From x and v under the port force F, in h seconds, to v', x' and w."""

    position: Point
    velocity: Point
    force: Point
    seconds: float
    free_velocity: Point
    new_position: Point
    new_velocity: Point


class Audit(NamedTuple):
    damping: float
    port: float
    clamp: float
    cross: float
    drive: float  # This is the change of U.
    residual: float
    bound: float  # A residual beyond this is an alarm.


@kernel
def take_step(field: Field, mass: Mass, x: Point, v: Point, force: Point, h: float) -> Step:
    g = potential(field, x)[1]
    net_force = _plus(_plus(force, g, -1.0), v, -mass.damping)
    free = _plus(v, net_force, h / mass.mass)
    speed = _length(free)
    w = _times(free, mass.top_speed / speed) if speed > mass.top_speed else free
    return Step(x, v, force, h, free, _plus(x, w, h), w)


@kernel
def audit(field: Field, mass: Mass, step: Step) -> Audit:
    """Return the books of a step, and the cheap bound on their residual. It takes the step as it was made."""
    x, v, force, h, free, new_x, w = step
    m = mass.mass
    gamma = mass.damping
    before, g = potential(field, x)
    after, new_g = potential(field, new_x)
    both = _plus(v, free, 1.0)
    damping = h / 2 * gamma * _dot(v, both)
    port = h / 2 * _dot(force, both)
    # Only what the top speed can account for: as a plain difference, this line would hide any other change of speed.
    clamp = m / 2 * max(_dot(free, free) - mass.top_speed**2, 0.0)
    cross = h * _dot(g, _plus(w, free, -1.0))
    residual = m / 2 * (_dot(w, w) - _dot(v, v)) + (after - before) + damping + clamp - port - cross

    moved = distance(x, new_x)
    pull = _length(g)
    lipschitz = distance(g, new_g) / moved if moved > 0 else 0.0
    bound = _SAFETY * h * h / 2 * (pull * (pull + gamma * _length(v) + _length(force)) / m + lipschitz * _dot(w, w))
    # Far from the origin, rounding x' moves U by more than rounding H does.
    bound += _ROUND_OFF * (m * (_dot(v, v) + _dot(free, free)) + before + after + pull * _length(x))
    return Audit(damping, port, clamp, cross, after - before, residual, bound)


@kernel
def expected_residual(field: Field, mass: Mass, step: Step) -> float:
    """Return the residual to third order in h. This sharp check finds faults of second order, which pass the bound."""
    x = step.position
    v = step.velocity
    w = step.new_velocity
    h = step.seconds
    g = potential(field, x)[1]
    speed = _length(w)
    bending = 0.0
    if speed > 0:
        ahead = potential(field, _plus(x, w, _PROBE / speed))
        behind = potential(field, _plus(x, w, -_PROBE / speed))
        bending = _dot(w, _plus(ahead[1], behind[1], -1.0)) * speed / (2 * _PROBE)
    return h * h / 2 * (bending - _dot(g, _plus(_plus(g, v, mass.damping), step.force, -1.0)) / mass.mass)


@kernel
def _plus(a: Point, b: Point, factor: float) -> Point:
    return a[0] + factor * b[0], a[1] + factor * b[1]


@kernel
def _times(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor


@kernel
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1]


@kernel
def _length(a: Point) -> float:
    return math.sqrt(_dot(a, a))
