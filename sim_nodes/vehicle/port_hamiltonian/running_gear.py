"""What every plant shares: its input, its actuators, the tyre law, and the rules that pick how a step is taken.

    Y = -P sin(C atan(B atan(w / u)))

is the side force of a tyre that rolls at u and slides left at w, with the grip P that the friction circle leaves it.
`single_track` names the source.
"""

import math
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, dtype_with_columns
from sim_nodes.geometry.vectors import Vector, clip
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.ports import NO_LOAD, Load

BRAKING = -1e-9  # m/s². The push decays towards 0 without reaching it, and a brake of no capacity would divide by zero.
HOLD_SPEED = 0.05  # m/s
ENERGY_FLOOR = 1e-6  # J. Less than this counts as round-off.
_ENERGY_LINE = Books._fields.index("H")
_RECORD = dtype_with_columns({name: type(spec.default) for name, spec in PlantParameters.specs().items()})


class Input(NamedTuple):
    """The command, and all else from outside that holds through a step."""

    steering: float
    acceleration: float
    direction: float  # This is the gear's direction: 1, -1, or 0 in neutral.
    load: Load = NO_LOAD
    friction: float = 1.0  # This is the road-wide factor on the tyres' friction.
    slope_gravity: float = 1.0  # At 0, the car feels no pull along a slope.


class Actuation(NamedTuple):
    """What the actuators deliver."""

    steering: float  # rad
    push: float  # m/s². This is the force per unit mass, and is negative for the brake.


@lru_cache(maxsize=16)
def record_of(p: PlantParameters) -> PlantParameters:
    """Return the parameters as kernels take them: a row with the same fields."""
    record = np.zeros(1, _RECORD)
    for name, value in p.values().items():
        record[name] = value
    return cast(PlantParameters, record[0])


@kernel
def pedal_demand(p: PlantParameters, push: float, direction: float) -> tuple[float, float]:
    """Return the force per unit mass that is asked of the wheels or of their brakes, and the front axle's share."""
    if push < BRAKING:
        return -push, p.front_brake
    return direction * max(push, 0.0), p.front_drive


@kernel
def limited_speed(p: PlantParameters, speed: float) -> float:
    return clip(speed, -p.max_speed / 4, p.max_speed)


@kernel
def books_of_hold(energy: float, gain: float) -> Books:
    """Return the books of a step in which the car is held at rest, and so gains minus its kinetic energy."""
    return Books(energy, gain, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, gain, 0.0, 0.0)


@kernel
def add_books(sums: Array, books: Books) -> None:
    """Add a step's books to `sums`, which has an entry for each line. H is no sum, but the last value."""
    for line in range(len(sums)):
        sums[line] += books[line]
    sums[_ENERGY_LINE] = books.H


@kernel
def actuators(
    p: PlantParameters, steering: float, push: float, wanted: tuple[float, float], h: float
) -> tuple[float, float]:
    """Return the tyre angle and the force per unit mass after `h` seconds of lag; the steering's rate is limited."""
    turn = _lag(p.steering_lag, h) * (clip(wanted[0], -p.max_steering, p.max_steering) - steering)
    if p.steering_rate > 0:
        turn = p.steering_rate * h * math.tanh(turn / (p.steering_rate * h))
    change = _lag(p.drive_lag, h) * (clip(wanted[1], p.min_acceleration, p.max_acceleration) - push)
    return steering + turn, push + change


@kernel
def share_grip(demand: float, limit: float) -> tuple[float, float]:
    """Return the force along the wheel, and what the friction circle then leaves for cornering."""
    force = demand / math.sqrt(math.sqrt(math.sqrt(1 + (demand / limit) ** 8)))
    return force, math.sqrt(limit**2 - 0.9975 * force**2)


@kernel
def side_force(grip: float, b: float, c: float, u: float, w: float) -> float:
    """Return Y of a tyre that rolls at `u` and slides left at `w`."""
    return -grip * math.sin(c * math.atan(b * math.atan(w / u)))


@kernel
def secant(grip: float, b: float, c: float, u: float, w: float) -> float:
    """Return S = -Y / w, which is never negative."""
    slip = -b * math.atan(w / u)
    if slip * slip < 1e-8:
        return grip * c * b * u / (u * u + w * w)
    return -grip * math.sin(c * math.atan(slip)) / w


@kernel
def resistance(p: PlantParameters, weight: float, vx: float) -> float:
    """Return c_x: drag and rolling resistance over the speed."""
    speed = math.sqrt(vx**2 + p.speed_floor**2)
    return p.drag * speed + p.rolling_resistance * weight / speed


@kernel
def holds(p: PlantParameters, capacity: float, pull: Vector, v: Vector, h: float) -> bool:
    """Say whether brakes of this capacity pin the car against a force and yaw torque.

    Without this the speed floor would let it creep down a camber.
    """
    length = p.to_front + p.to_rear
    # The car must be no faster than the brakes could stop in this step, or a small step would turn each stop into a
    # jolt.
    stoppable = clip(capacity / p.mass * h, HOLD_SPEED / 100, HOLD_SPEED)
    return (
        capacity >= math.sqrt(pull[0] ** 2 + pull[1] ** 2) + 2 * abs(pull[2]) / length
        and abs(v[0]) < stoppable
        and max(abs(v[1]), length * abs(v[2])) < HOLD_SPEED
    )


@kernel
def implicit_weight(p: PlantParameters, speed: float, stiffness: float, h: float) -> float:
    """Return theta: the midpoint rule, unless the car may stop in this step or tr(R / M) is high enough to ring."""
    if abs(speed) <= 2 * p.gravity * h:
        return 1.0
    return 1 - 1 / (h * stiffness) if h * stiffness > 2 else 0.5


@kernel
def _lag(time_constant: float, h: float) -> float:
    return -math.expm1(-h / time_constant) if time_constant > 0 else 1.0
