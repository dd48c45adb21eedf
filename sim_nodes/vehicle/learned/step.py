"""The learned plant's step on a 3D road, compiled, with books. `dynamics` has the same step in JAX for level ground.

The road's m g z takes the place of the fitted V, which belongs to the ground where the logs were made. Multiplying the
corrector by the mean twist w = (v + v') / 2 gives the books, and leaves a term of third order in h for `numerical`:

    dissipated = h w' (D_1 + D_2) w / 2,    numerical = h w' [(D_2 - D_1)(v' - v) / 4 - (J_1 v + J_2 v_p) / 2]
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector, clip, dot, plus, scaled, solve, vector
from sim_nodes.road.surface import Ground, Surface, ground_at
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.learned.model import Function, LearnedModel
from sim_nodes.vehicle.motion import frame_on
from sim_nodes.vehicle.port_hamiltonian.exact_step import State, twist_of
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import (
    BRAKING,
    Input,
    actuators,
    books_of_hold,
    governed,
    is_at_rest,
    limited_speed,
)
from sim_nodes.vehicle.ports import wrench
from sim_nodes.vehicle.transport import rates_on

Matrix = tuple[Vector, Vector, Vector]  # All these matrices are symmetric.


class Car(NamedTuple):
    model: LearnedModel
    parameters: PlantParameters  # These give the actuators and the limits.


class _Parts(NamedTuple):
    """At one state, for a unit of mass."""

    rate: Vector  # These are the rates of x, y and heading.
    damping: Matrix
    drive: Vector
    turning: Vector  # J v
    gravity: Vector
    external: Vector


class _Surroundings(NamedTuple):
    """The ground, the heading, and the wrenches at `base_link` of gravity and of the ports, for a unit of mass."""

    ground: Ground
    heading: float
    gravity: Vector
    external: Vector


class _Solution(NamedTuple):
    first: _Parts  # These are the parts at the old state.
    second: _Parts  # These are the parts at the predictor.
    free: Vector  # This is the new twist before any limiter.
    noise: Vector
    braking: bool


@kernel
def energy(car: Car, s: State) -> float:
    v = twist_of(s)
    return car.model.mass * (dot(v, _times(_matrix(car.model.inertia), v)) / 2 + car.parameters.gravity * s.z)


@kernel
def learned_step(car: Car, surface: Surface, s: State, u: Input, h: float, noise: Vector) -> tuple[State, Books]:
    """Return the next state and the step's books. `noise` is the random change of the twist in this step."""
    m = car.model
    p = car.parameters
    steering, push = actuators(p, s.steering, s.push, governed(p, u, s.vx), h)
    angle = (s.steering + steering) / 2
    force = (s.push + push) / 2
    inertia = _matrix(m.inertia)
    pose = (s.x, s.y, s.heading)
    v = twist_of(s)
    braking = force < BRAKING
    direction = u.direction
    here = _surroundings(car, surface, pose, s.z, u)
    if braking:
        pull = plus(here.gravity, here.external, 1.0)
        # It has no friction coefficient, so its brakes must bear the whole pull.
        needed = math.sqrt(pull[0] ** 2 + pull[1] ** 2) + 2 * abs(pull[2]) / (p.to_front + p.to_rear)
        if -force >= needed and is_at_rest(p, -force * m.mass, v, h):
            held = State(s.x, s.y, s.z, s.heading, 0.0, 0.0, 0.0, steering, push)
            return held, books_of_hold(energy(car, held), -m.mass * dot(v, _times(inertia, v)) / 2)
        direction = math.copysign(1.0, s.vx if s.vx != 0 else pull[0])

    momentum = _times(inertia, plus(v, noise, 1.0))
    first = _parts(car, here, v, angle, direction * force)
    predicted = solve(_sum(inertia, first.damping, h), plus(momentum, _force(first), h))
    there = _surroundings(car, surface, plus(pose, first.rate, h), s.z, u)
    second = _parts(car, there, predicted, angle, direction * force)
    impulse = plus(plus(_force(first), _force(second), 1.0), _times(first.damping, v), -1.0)
    free = solve(_sum(inertia, second.damping, h / 2), plus(momentum, impulse, h / 2))
    x, y, heading = plus(pose, plus(first.rate, second.rate, 1.0), h / 2)
    would_reverse = braking and free[0] * direction < 0
    speed = 0.0 if would_reverse else limited_speed(p, u, s.vx, free[0])
    after = State(x, y, ground_at(surface, x, y, s.z).z, heading, speed, free[1], free[2], steering, push)
    return after, _books(car, _Solution(first, second, free, noise, braking), s, after, h)


@kernel
def _surroundings(car: Car, surface: Surface, pose: Vector, z: float, u: Input) -> _Surroundings:
    p = car.parameters
    x, y, heading = pose
    ground = ground_at(surface, x, y, z)
    frame = frame_on(ground.x, ground.y, heading)
    pull = -u.slope_gravity * p.gravity
    ax, ay = frame.ahead
    lx, ly = frame.left
    gravity = pull * (ax * ground.x + ay * ground.y), pull * (lx * ground.x + ly * ground.y), 0.0
    fx, fy, torque = scaled(wrench(u.load, frame.ahead, frame.left), 1 / p.mass)
    return _Surroundings(ground, heading, gravity, (fx, fy, torque + p.to_rear * fy))


@kernel
def _parts(car: Car, surroundings: _Surroundings, v: Vector, angle: float, push: float) -> _Parts:
    m = car.model
    low = m.limits[0]
    high = m.limits[1]
    scales = m.feature_scales
    # Beyond the logs, physics takes over: tyres act alike backwards, and more lock bends the path as a bicycle's.
    logged_twist = scaled(v, -1.0) if v[0] < 0 < low[0] else v
    logged_angle = clip(angle, low[3], high[3])
    z = (
        clip(logged_twist[0], low[0], high[0]) * scales[0],
        clip(logged_twist[1], low[1], high[1]) * scales[1],
        clip(logged_twist[2], low[2], high[2]) * scales[2],
        logged_angle * scales[3],
    )
    (l1, l2, l3), (l4, l5, l6) = _value_of(m.damping, z)
    is_modulated = scales[3] != 0
    if is_modulated:
        wheel_base = m.handling[0]
        l5 -= (math.tan(angle) - math.tan(logged_angle)) / wheel_base

    # This is D = U U', written out.
    a = math.exp(2 * l1)
    b = math.exp(2 * l2)
    c = math.exp(2 * l3)
    xy = b * l4 + c * l5 * l6
    damping = (a + b * l4 * l4 + c * l5 * l5, xy, c * l5), (xy, b + c * l6 * l6, c * l6), (c * l5, c * l6, c)

    (g1, g2, g3), (g4, g5, g6) = _value_of(m.gain, z)
    drive = plus(scaled((g1, g3, g5), push * m.input_scales[0]), (g2, g4, g6), angle * m.input_scales[1])
    px, py, _ = _times(_matrix(m.inertia), v)
    turning = py * v[2], -px * v[2], px * v[1] - py * v[0]
    rate = rates_on(surroundings.ground, surroundings.heading, v)
    return _Parts(rate, damping, drive, turning, surroundings.gravity, surroundings.external)


@kernel
def _value_of(f: Function, z: tuple[float, float, float, float]) -> tuple[Vector, Vector]:
    """Return the six outputs of a function as two vectors, since a kernel can make no array."""
    first, last = _halves(f.level)
    for i in range(4):
        row = _halves(f.slopes[i])
        first = plus(first, row[0], z[i])
        last = plus(last, row[1], z[i])
    size = math.sqrt(2 / len(f.phases))
    for k in range(len(f.phases)):
        w = f.frequencies[k]
        row = _halves(f.weights[k])
        feature = size * math.cos(w[0] * z[0] + w[1] * z[1] + w[2] * z[2] + w[3] * z[3] + f.phases[k])
        first = plus(first, row[0], feature)
        last = plus(last, row[1], feature)
    return first, last


@kernel
def _books(car: Car, found: _Solution, before: State, after: State, h: float) -> Books:
    a = found.first
    b = found.second
    mass = car.model.mass
    inertia = _matrix(car.model.inertia)
    old = twist_of(before)
    new = twist_of(after)
    mean = scaled(plus(old, found.free, 1.0), 0.5)
    travel = scaled(mean, mass * h / 2)  # Times the sum of a force at both ends, this gives joules.
    work = dot(travel, plus(a.drive, b.drive, 1.0))
    supplied = 0.0 if found.braking else work
    brake = -work if found.braking else 0.0
    external = dot(travel, plus(a.external, b.external, 1.0)) + mass * dot(mean, _times(inertia, found.noise))
    lost = dot(travel, _times(_sum(a.damping, b.damping, 1.0), mean))
    stiffening = _times(_sum(b.damping, a.damping, -1.0), plus(found.free, old, -1.0))
    numerical = dot(travel, stiffening) / 2 - dot(travel, plus(a.turning, b.turning, 1.0))
    climb = mass * car.parameters.gravity * (after.z - before.z)
    terrain = climb + dot(travel, plus(a.gravity, b.gravity, 1.0))
    limiter = mass * _kinetic_gain(inertia, found.free, new)
    gain = mass * _kinetic_gain(inertia, old, new) + climb
    residual = gain - (supplied + external - brake - lost - numerical + terrain + limiter)
    return Books(energy(car, after), gain, supplied, external, brake, lost, numerical, terrain, limiter, 0.0, residual)


@kernel
def _force(parts: _Parts) -> Vector:
    """Return the sum of all forces but the damping."""
    return plus(plus(parts.drive, parts.turning, 1.0), plus(parts.gravity, parts.external, 1.0), 1.0)


@kernel
def _kinetic_gain(inertia: Matrix, old: Vector, new: Vector) -> float:
    return dot(plus(new, old, -1.0), _times(inertia, plus(new, old, 1.0))) / 2


@kernel
def _halves(row: Array) -> tuple[Vector, Vector]:
    return (row[0], row[1], row[2]), (row[3], row[4], row[5])


@kernel
def _matrix(a: Array) -> Matrix:
    return vector(a[0]), vector(a[1]), vector(a[2])


@kernel
def _times(a: Matrix, v: Vector) -> Vector:
    return dot(a[0], v), dot(a[1], v), dot(a[2], v)


@kernel
def _sum(a: Matrix, b: Matrix, factor: float) -> Matrix:
    return plus(a[0], b[0], factor), plus(a[1], b[1], factor), plus(a[2], b[2], factor)
