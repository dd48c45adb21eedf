"""The equations of Autoware's kinematic bicycles, about the rear axle and here on the 3D surface.

    yaw rate = v tan(d) / (L + k_us v^2),    d' = sat(-e / tau_d)

e is the steering error after its dead time, less the dead band; an ideal model's d is the command. With u for the
commanded acceleration plus gravity along the slope, after its dead time, the speed follows one of these laws:

    SPEED                 v  = v_cmd
    ACCELERATION          v' = u
    LAGGED_SPEED          v' = sat((v_cmd - v) / tau_v)
    LAGGED_ACCELERATION   v' = a,    a' = (u - a) / tau_a
    MAPPED                v' = a,    a' = (table(u, v) - a) / tau_a
    PEDAL                 v' = +-a + gravity,    a' = (a_cmd - a) / tau_a,    where a < 0 is a brake

A gear lets the car move one way only; otherwise it stands.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.vehicle.motion import move_on_ground, stand_still
from sim_nodes.vehicle.port_hamiltonian.exact_step import frame_on, rates

SPEED, ACCELERATION, LAGGED_SPEED, LAGGED_ACCELERATION, MAPPED, PEDAL = range(6)


class Parameters(NamedTuple):
    law: int
    wheel_base: float
    understeer: float
    gravity: float
    max_speed: float
    max_acceleration: float
    max_steering: float
    steering_rate: float
    drive_lag: float
    steering_lag: float  # 0 for an ideal model
    dead_band: float
    bias: float
    drive_scale: float
    steering_scale: float
    foresight: float  # s; LAGGED_SPEED accelerates at a when it is asked for this much of a more than it has
    table: Array  # speeds in the first row, commands in the first column


class Input(NamedTuple):
    steering: float
    acceleration: float
    speed: float  # NaN to follow the acceleration
    direction: float  # of the gear
    parked: bool
    geared: bool


class Bicycle(NamedTuple):
    x: float
    y: float
    heading: float
    speed: float
    steering: float
    acceleration: float


class State(NamedTuple):
    bicycle: Bicycle
    substeps: int  # so far, which is where the two ring buffers of dead time stand
    drives: Array
    steerings: Array


class _Held(NamedTuple):
    """What stays the same through a sub-step."""

    steering: float
    drive: float  # u, or v_cmd or a_cmd where the law takes that
    pedal: float  # PEDAL: v' = pedal * a + pull
    pull: float
    z: float


@kernel
def run(p: Parameters, surface: Surface, state: State, given: Input, h: float, motion: Array) -> Bicycle:
    """Take a sub-step of `h` seconds for each row of `motion` after the first, and fill it in."""
    b = state.bicycle
    for n in range(1, len(motion)):
        before = motion[n - 1]
        slope = p.gravity * math.sin(before.euler[1])
        steering = _delayed(state.steerings, state.substeps + n, given.steering)
        drive = _delayed(state.drives, state.substeps + n, _drive(p, b, given, slope, h))
        pedal, pull = _pedal(b, given, slope)
        if p.steering_lag == 0:
            b = Bicycle(b.x, b.y, b.heading, drive if p.law == SPEED else b.speed, steering, 0.0)
        moved = _runge_kutta(p, surface, b, _Held(steering, drive, pedal, pull, before.position[2]), h)
        braked = p.law == PEDAL and moved.speed * b.speed <= 0 and -moved.acceleration >= abs(slope)
        if (given.geared and moved.speed * given.direction <= 0) or braked or moved.speed == b.speed == 0:
            b = Bicycle(b.x, b.y, b.heading, 0.0, moved.steering, moved.acceleration if p.law == PEDAL else 0.0)
            stand_still(motion[n], before, h)
            continue
        b = Bicycle(moved.x, moved.y, moved.heading, clip(moved.speed, -p.max_speed, p.max_speed), moved[4], moved[5])
        ground = ground_at(surface, b.x, b.y, before.position[2])
        dx, dy, _ = rates(frame_on(ground.x, ground.y, b.heading), (b.speed, 0.0, 0.0))
        move_on_ground(motion[n], before, h, ground, (b.x, b.y, b.heading), (dx, dy))
    return b


@kernel
def _drive(p: Parameters, b: Bicycle, given: Input, slope: float, h: float) -> float:
    u = (-given.acceleration if given.direction < 0 else given.acceleration) + slope
    if p.law in (SPEED, LAGGED_SPEED):
        return b.speed + u * max(p.foresight, h) if math.isnan(given.speed) else given.speed
    return given.acceleration if p.law == PEDAL else u


@kernel
def _pedal(b: Bicycle, given: Input, slope: float) -> tuple[float, float]:
    if b.acceleration >= 0:
        return given.direction, 0.0 if given.parked else slope
    if b.speed != 0:
        return math.copysign(1.0, b.speed), slope
    return 0.0, 0.0 if -b.acceleration >= abs(slope) else slope


@kernel
def _delayed(ring: Array, count: int, value: float) -> float:
    if len(ring) == 0:
        return value
    oldest = ring[count % len(ring)]
    ring[count % len(ring)] = value
    return oldest


@kernel
def _runge_kutta(p: Parameters, surface: Surface, b: Bicycle, u: _Held, h: float) -> Bicycle:
    k1 = _derivative(p, surface, b, u)
    k2 = _derivative(p, surface, _plus(b, k1, h / 2), u)
    k3 = _derivative(p, surface, _plus(b, k2, h / 2), u)
    k4 = _derivative(p, surface, _plus(b, k3, h), u)
    return _plus(b, _plus(_plus(_plus(k1, k2, 2.0), k3, 2.0), k4, 1.0), h / 6)


@kernel
def _derivative(p: Parameters, surface: Surface, b: Bicycle, u: _Held) -> Bicycle:
    ground = ground_at(surface, b.x, b.y, u.z)
    speed = clip(b.speed, -p.max_speed, p.max_speed)
    steering = clip(b.steering, -p.max_steering, p.max_steering) if p.law == LAGGED_SPEED else b.steering
    twist = speed, 0.0, speed * math.tan(steering) / (p.wheel_base + p.understeer * speed * speed)
    dx, dy, turn = rates(frame_on(ground.x, ground.y, b.heading), twist)
    acceleration, jerk = _along(p, speed, clip(b.acceleration, -p.max_acceleration, p.max_acceleration), u)
    if p.steering_lag == 0:
        return Bicycle(dx, dy, turn, acceleration, 0.0, jerk)
    error = b.steering + p.bias - p.steering_scale * clip(u.steering, -p.max_steering, p.max_steering)
    error -= clip(error, -p.dead_band, p.dead_band)
    return Bicycle(dx, dy, turn, acceleration, clip(-error / p.steering_lag, -p.steering_rate, p.steering_rate), jerk)


@kernel
def _along(p: Parameters, v: float, a: float, u: _Held) -> tuple[float, float]:
    """Return v' and a'."""
    if p.law == SPEED:
        return 0.0, 0.0
    if p.law == ACCELERATION:
        return u.drive, 0.0
    if p.law == LAGGED_SPEED:
        wanted = (clip(u.drive, -p.max_speed, p.max_speed) - v) / p.drive_lag
        return clip(wanted, -p.max_acceleration, p.max_acceleration), 0.0
    wanted = clip(u.drive, -p.max_acceleration, p.max_acceleration)
    wanted = _look_up(p.table, wanted, v) if p.law == MAPPED else p.drive_scale * wanted
    return (u.pedal * a + u.pull if p.law == PEDAL else a), (wanted - a) / p.drive_lag


@kernel
def _look_up(table: Array, command: float, speed: float) -> float:
    """Bilinear, and clamped at the edges."""
    row, down = _between(table[:, 0], command)
    column, across = _between(table[0, :], speed)
    upper = (1 - across) * table[row, column] + across * table[row, column + 1]
    lower = (1 - across) * table[row + 1, column] + across * table[row + 1, column + 1]
    return (1 - down) * upper + down * lower


@kernel
def _between(axis: Array, value: float) -> tuple[int, float]:
    n = 1
    while n < len(axis) - 2 and axis[n + 1] < value:
        n += 1
    return n, clip((value - axis[n]) / (axis[n + 1] - axis[n]), 0.0, 1.0)


@kernel
def _plus(a: Bicycle, b: Bicycle, k: float) -> Bicycle:
    return Bicycle(a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2], a[3] + k * b[3], a[4] + k * b[4], a[5] + k * b[5])
