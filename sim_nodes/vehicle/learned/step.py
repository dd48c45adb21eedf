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
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.vehicle.learned.model import Function, LearnedModel
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.exact_step import Frame, State, frame_on, rates
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.ports import wrench
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, Input, actuators, holds

Matrix = tuple[Vector, Vector, Vector]  # symmetric


class Car(NamedTuple):
    model: LearnedModel
    parameters: PlantParameters  # for the actuators and the limits


class _Parts(NamedTuple):
    """At one state, for a unit of mass."""

    rate: Vector  # of x, y and heading
    damping: Matrix
    drive: Vector
    turning: Vector  # J v
    gravity: Vector
    external: Vector


@kernel
def energy(car: Car, s: State) -> float:
    v = s.vx, s.vy, s.yaw_rate
    return car.model.mass * (dot(v, _times(_matrix(car.model.inertia), v)) / 2 + car.parameters.gravity * s.z)


@kernel
def learned_step(car: Car, surface: Surface, s: State, u: Input, h: float, kick: Vector) -> tuple[State, Books]:
    """`kick` is the noise's change of the twist in this step."""
    m, p = car
    steering, push = actuators(p, s.steering, s.push, (u.steering, u.acceleration), h)
    angle, force = (s.steering + steering) / 2, (s.push + push) / 2
    inertia, pose, v = _matrix(m.inertia), (s.x, s.y, s.heading), (s.vx, s.vy, s.yaw_rate)
    braking, direction, outside = force < BRAKING, u.direction, _outside(car, surface, pose, s.z, u)
    if braking:
        pull = plus(outside[1], outside[2], 1.0)
        if holds(p, -force * m.mass, scaled(pull, m.mass), v, h):
            held = State(s.x, s.y, s.z, s.heading, 0.0, 0.0, 0.0, steering, push)
            lost = -m.mass * dot(v, _times(inertia, v)) / 2
            return held, Books(energy(car, held), lost, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, lost, 0.0, 0.0)
        direction = math.copysign(1.0, s.vx if s.vx != 0 else pull[0])

    momentum = _times(inertia, plus(v, kick, 1.0))
    a = _parts(car, outside, v, angle, direction * force)
    guess = solve(_sum(inertia, a.damping, h), plus(momentum, _force(a), h))
    b = _parts(car, _outside(car, surface, plus(pose, a.rate, h), s.z, u), guess, angle, direction * force)
    impulse = plus(plus(_force(a), _force(b), 1.0), _times(a.damping, v), -1.0)
    free = solve(_sum(inertia, b.damping, h / 2), plus(momentum, impulse, h / 2))
    x, y, heading = plus(pose, plus(a.rate, b.rate, 1.0), h / 2)
    speed = 0.0 if braking and free[0] * direction < 0 else clip(free[0], -p.max_speed / 4, p.max_speed)
    after = State(x, y, ground_at(surface, x, y, s.z).z, heading, speed, free[1], free[2], steering, push)
    return after, _books(car, (a, b), (s, after), free, kick, h, braking)


@kernel
def _outside(car: Car, surface: Surface, pose: Vector, z: float, u: Input) -> tuple[Frame, Vector, Vector]:
    """Return the body's axes, and the wrenches at `base_link` of gravity and of the ports."""
    p, ground = car.parameters, ground_at(surface, pose[0], pose[1], z)
    frame, pull = frame_on(ground.x, ground.y, pose[2]), -u.slope_gravity * p.gravity
    (ax, ay), (lx, ly) = frame.ahead, frame.left
    x, y, torque = scaled(wrench(u.load, frame.ahead, frame.left), 1 / p.mass)
    gravity = pull * (ax * ground.x + ay * ground.y), pull * (lx * ground.x + ly * ground.y), 0.0
    return frame, gravity, (x, y, torque + p.to_rear * y)


@kernel
def _parts(car: Car, outside: tuple[Frame, Vector, Vector], v: Vector, angle: float, push: float) -> _Parts:
    m, (frame, gravity, external) = car.model, outside
    low, high, scales = m.limits[0], m.limits[1], m.feature_scales
    # Beyond the logs, physics takes over: tyres act alike backwards, and more lock bends the path as a bicycle's.
    like = scaled(v, -1.0) if v[0] < 0 < low[0] else v
    known = clip(angle, low[3], high[3])
    z = (
        clip(like[0], low[0], high[0]) * scales[0],
        clip(like[1], low[1], high[1]) * scales[1],
        clip(like[2], low[2], high[2]) * scales[2],
        known * scales[3],
    )
    logs, (p, q, r) = _value_of(m.damping, z)
    if scales[3] != 0:
        q -= (math.tan(angle) - math.tan(known)) / m.handling[0]
    a, b, c = math.exp(2 * logs[0]), math.exp(2 * logs[1]), math.exp(2 * logs[2])
    xy = b * p + c * q * r
    damping = (a + b * p * p + c * q * q, xy, c * q), (xy, b + c * r * r, c * r), (c * q, c * r, c)
    (g1, g2, g3), (g4, g5, g6) = _value_of(m.gain, z)
    drive = plus(scaled((g1, g3, g5), push * m.input_scales[0]), (g2, g4, g6), angle * m.input_scales[1])
    px, py, _ = _times(_matrix(m.inertia), v)
    return _Parts(rates(frame, v), damping, drive, (py * v[2], -px * v[2], px * v[1] - py * v[0]), gravity, external)


@kernel
def _value_of(f: Function, z: tuple[float, float, float, float]) -> tuple[Vector, Vector]:
    first, last = _halves(f.level)
    for i in range(4):
        row = _halves(f.slopes[i])
        first, last = plus(first, row[0], z[i]), plus(last, row[1], z[i])
    size = math.sqrt(2 / len(f.phases))
    for k in range(len(f.phases)):
        w, row = f.frequencies[k], _halves(f.weights[k])
        feature = size * math.cos(w[0] * z[0] + w[1] * z[1] + w[2] * z[2] + w[3] * z[3] + f.phases[k])
        first, last = plus(first, row[0], feature), plus(last, row[1], feature)
    return first, last


@kernel
def _books(
    car: Car,
    both: tuple[_Parts, _Parts],
    ends: tuple[State, State],
    free: Vector,
    kick: Vector,
    h: float,
    braking: bool,
) -> Books:
    (a, b), (before, after), mass, inertia = both, ends, car.model.mass, _matrix(car.model.inertia)
    old, new = (before.vx, before.vy, before.yaw_rate), (after.vx, after.vy, after.yaw_rate)
    mean = scaled(plus(old, free, 1.0), 0.5)
    travel = scaled(mean, mass * h / 2)  # times a force at both ends, it gives joules
    work = dot(travel, plus(a.drive, b.drive, 1.0))
    supplied, brake = (0.0, -work) if braking else (work, 0.0)
    external = dot(travel, plus(a.external, b.external, 1.0)) + mass * dot(mean, _times(inertia, kick))
    lost = dot(travel, _times(_sum(a.damping, b.damping, 1.0), mean))
    stiffening = _times(_sum(b.damping, a.damping, -1.0), plus(free, old, -1.0))
    numerical = dot(travel, stiffening) / 2 - dot(travel, plus(a.turning, b.turning, 1.0))
    climb = mass * car.parameters.gravity * (after.z - before.z)
    terrain = climb + dot(travel, plus(a.gravity, b.gravity, 1.0))
    limiter, gain = mass * _gain(inertia, free, new), mass * _gain(inertia, old, new) + climb
    residual = gain - (supplied + external - brake - lost - numerical + terrain + limiter)
    return Books(energy(car, after), gain, supplied, external, brake, lost, numerical, terrain, limiter, 0.0, residual)


@kernel
def _force(parts: _Parts) -> Vector:
    return plus(plus(parts.drive, parts.turning, 1.0), plus(parts.gravity, parts.external, 1.0), 1.0)


@kernel
def _gain(inertia: Matrix, old: Vector, new: Vector) -> float:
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
