"""One step of the single-track plant on a 3D road, with books that close to round-off.

    M (v* - v) = h [(J - R) v_bar + forces],     v_bar = v + theta (v* - v),     H = v' M v / 2 + m g z

Multiplying by v_bar gives the energy balance for any skew J and any R, so the fixed-point passes need not converge
for the books to close; they only buy accuracy. A discrete gradient of the height does the same for m g z.
The twist lies in the tangent plane, and (x, y) is the horizontal position of the centre of gravity.
`single_track` gives J, R and the forces, and their source.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import Vector, clip, dot, plus, scaled, solve
from sim_nodes.road.surface import Ground, ground_at
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.motion import frame_on, pose_rates
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact, friction_scale
from sim_nodes.vehicle.port_hamiltonian.running_gear import (
    BRAKING,
    ENERGY_FLOOR,
    Actuation,
    Input,
    actuators,
    books_of_hold,
    holds,
    implicit_weight,
    limited_speed,
    pedal_demand,
)
from sim_nodes.vehicle.port_hamiltonian.single_track import (
    Axles,
    Damping,
    axle_loads,
    axles,
    damping,
    dissipation,
    kinetic_gain,
    momentum,
    rear_side,
    wheel_force,
)
from sim_nodes.vehicle.ports import wrench


class State(NamedTuple):
    """The single-track plant: the ground point under its centre of gravity, its twist there, and its actuators."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    yaw_rate: float = 0.0
    steering: float = 0.0
    push: float = 0.0  # This is the longitudinal force per unit mass, and is negative for the brake.


class _Method(NamedTuple):
    theta: float
    h: float
    braking: bool


class _Solution(NamedTuple):
    """The last pass: the mean twist and what it was solved with."""

    twist: Vector
    r: Damping
    brake_share: float
    external: Vector
    slope: tuple[float, float]  # This is the slope as far as gravity acts along it.
    shift: Vector  # This is the change of x, y and heading.
    climb: float  # This is the change of height by the slope alone.


@kernel
def twist_of(s: State) -> Vector:
    return s.vx, s.vy, s.yaw_rate


@kernel
def has_stood(before: State, after: State) -> bool:
    """Say whether the car was at rest through a step."""
    same_place = after.x == before.x and after.y == before.y and after.z == before.z
    return same_place and after.heading == before.heading and after.vx == 0.0


@kernel
def energy(p: PlantParameters, s: State) -> float:
    v = twist_of(s)
    return dot(v, momentum(p, v)) / 2 + p.mass * p.gravity * s.z


@kernel
def exact_step(p: PlantParameters, contact: RoadContact, s: State, u: Input, h: float) -> tuple[State, Books, Vector]:
    """Return the next state, the step's books, and the free twist: the one before any limiter."""
    steering, push = actuators(p, s.steering, s.push, (u.steering, u.acceleration), h)
    mean = Actuation((s.steering + steering) / 2, (s.push + push) / 2)
    braking = mean.push < BRAKING
    ground = ground_at(contact.surface, s.x, s.y, s.z)
    v = twist_of(s)
    a, _ = loaded_axles(p, contact, ground, s, u, mean)
    if braking and holds(p, a.front_force + a.rear_force, _pull(p, ground, s, u), v, h):
        return _stopped(p, s, steering, push)

    method = _Method(implicit_weight(p, s.vx, _stiffness(p, a, v), h), h, braking)
    found = _solve(p, contact, s, u, ground, a, method)
    free = plus(v, plus(found.twist, v, -1.0), 1 / method.theta)
    x, y, heading = plus((s.x, s.y, s.heading), found.shift, 1.0)
    z = ground_at(contact.surface, x, y, s.z + found.climb).z
    new = limited_speed(p, free[0]), free[1], free[2]

    # A step in the map, or a time step too long for the hills, could lift the car for nothing. Its speed pays.
    work = h * dot(plus(found.external, wheel_force(a), 0.0 if braking else 1.0), found.twist)
    surplus = kinetic_gain(p, v, new) + u.slope_gravity * p.mass * p.gravity * (z - s.z) - work
    if surplus > ENERGY_FLOOR:
        kinetic = dot(new, momentum(p, new)) / 2
        if surplus >= kinetic:
            return _stopped(p, s, steering, push)
        new = scaled(new, math.sqrt(1 - surplus / kinetic))
    after = State(x, y, z, heading, new[0], new[1], new[2], steering, push)
    return after, _books(p, a, found, s, after, free, method), free


@kernel
def _stopped(p: PlantParameters, s: State, steering: float, push: float) -> tuple[State, Books, Vector]:
    v = twist_of(s)
    held = State(s.x, s.y, s.z, s.heading, 0.0, 0.0, 0.0, steering, push)
    return held, books_of_hold(energy(p, held), -dot(v, momentum(p, v)) / 2), v


@kernel
def loaded_axles(
    p: PlantParameters, contact: RoadContact, ground: Ground, s: State, u: Input, actuation: Actuation
) -> tuple[Axles, tuple[float, float]]:
    """Return the axles under this tyre angle and push, and their loads."""
    g = p.gravity / math.sqrt(1 + ground.x**2 + ground.y**2)
    demand, front_share = pedal_demand(p, actuation.push, u.direction)
    acceleration = demand
    if actuation.push < BRAKING:  # A brake acts against the motion, and moves no load at rest.
        acceleration = actuation.push * s.vx / math.sqrt(s.vx**2 + p.speed_floor**2)
    front_load, rear_load = axle_loads(p, g, acceleration)
    cos, sin = math.cos(s.heading), math.sin(s.heading)
    front_scale = friction_scale(contact, u.friction, s.x + p.to_front * cos, s.y + p.to_front * sin, s.z)
    rear_scale = friction_scale(contact, u.friction, s.x - p.to_rear * cos, s.y - p.to_rear * sin, s.z)
    limits = p.friction * front_scale * front_load, p.friction * rear_scale * rear_load
    return axles(p, actuation.steering, g, limits, demand, front_share), (front_load, rear_load)


@kernel
def _pull(p: PlantParameters, ground: Ground, s: State, u: Input) -> Vector:
    """Return what the slope and the ports would do to a car at rest."""
    cos, sin = math.cos(s.heading), math.sin(s.heading)
    uphill = ground.x * cos + ground.y * sin, ground.y * cos - ground.x * sin, 0.0
    return plus(wrench(u.load, (cos, sin), (-sin, cos)), uphill, -u.slope_gravity * p.mass * p.gravity)


@kernel
def _stiffness(p: PlantParameters, a: Axles, v: Vector) -> float:
    """Return the trace of R / M."""
    r = damping(p, a, v)
    turning = r.front * a.front_side[2] ** 2 + r.rear * p.to_rear**2
    return (r.longitudinal + r.front + r.rear) / p.mass + turning / p.yaw_inertia


@kernel
def _solve(
    p: PlantParameters, contact: RoadContact, s: State, u: Input, ground: Ground, a: Axles, method: _Method
) -> _Solution:
    """Find the mean twist by fixed-point passes, each of which takes J, R and the slope from the one before."""
    h = method.h
    k = method.theta * h
    v = twist_of(s)
    wheels = wheel_force(a)
    mean = v
    shift = scaled(pose_rates(frame_on(ground.x, ground.y, s.heading), v), h)
    brake_share = 0.0
    slope = ground.x, ground.y
    r = Damping(0.0, 0.0, 0.0)
    external = (0.0, 0.0, 0.0)
    for _ in range(p.passes):
        slope = _discrete_gradient(contact, s, ground, shift)
        frame = frame_on(slope[0], slope[1], s.heading + shift[2] / 2)
        r = damping(p, a, mean)
        matrix = _system(p, a, r, mean, k)
        uphill = (
            frame.ahead[0] * slope[0] + frame.ahead[1] * slope[1],
            frame.left[0] * slope[0] + frame.left[1] * slope[1],
            0.0,
        )
        external = wrench(u.load, frame.ahead, frame.left)
        force = plus(external, uphill, -u.slope_gravity * p.mass * p.gravity)
        force = plus(force, wheels, 0.0 if method.braking else 1.0)
        mean = solve(matrix, plus(momentum(p, v), force, k))
        if method.braking:  # The brake is Coulomb friction, which stops the car and never reverses it.
            response = scaled(solve(matrix, wheels), k)
            brake_share = clip(dot(wheels, mean) / dot(wheels, response), -1.0, 1.0)
            mean = plus(mean, response, -brake_share)
        shift = scaled(pose_rates(frame, mean), h)
    felt_slope = u.slope_gravity * slope[0], u.slope_gravity * slope[1]
    climb = slope[0] * shift[0] + slope[1] * shift[1]
    return _Solution(mean, r, brake_share, external, felt_slope, shift, climb)


@kernel
def _discrete_gradient(contact: RoadContact, s: State, ground: Ground, shift: Vector) -> tuple[float, float]:
    """Return the slope half way, corrected so that it gives the step's true change of height."""
    dx, dy = shift[0], shift[1]
    rise = ground.x * dx + ground.y * dy
    middle = ground_at(contact.surface, s.x + dx / 2, s.y + dy / 2, s.z + rise / 2)
    length = math.sqrt(dx * dx + dy * dy)
    if length <= 1e-4:
        return middle.x, middle.y
    missed = ground_at(contact.surface, s.x + dx, s.y + dy, s.z + rise).z - s.z - middle.x * dx - middle.y * dy
    correction = clip(missed / length, -0.05, 0.05) / length  # The clip tames steps in the map.
    return middle.x + correction * dx, middle.y + correction * dy


@kernel
def _system(p: PlantParameters, a: Axles, r: Damping, v: Vector, k: float) -> tuple[Vector, Vector, Vector]:
    """Return the columns of M + k (R - J)."""
    front = a.front_side
    rear = rear_side(p)
    px, py = p.mass * v[0], p.mass * v[1]
    return (
        plus((p.mass + k * r.longitudinal, 0.0, k * py), front, k * r.front * front[0]),
        plus(plus((0.0, p.mass, -k * px), front, k * r.front * front[1]), rear, k * r.rear),
        plus(plus((-k * py, k * px, p.yaw_inertia), front, k * r.front * front[2]), rear, k * r.rear * rear[2]),
    )


@kernel
def _books(
    p: PlantParameters, a: Axles, found: _Solution, before: State, after: State, free: Vector, method: _Method
) -> Books:
    h = method.h
    old = twist_of(before)
    new = twist_of(after)
    work = h * dot(wheel_force(a), found.twist)
    supplied = 0.0 if method.braking else work
    brake = found.brake_share * work if method.braking else 0.0
    external = h * dot(found.external, found.twist)
    lost = h * dissipation(p, a, found.r, found.twist)
    change = plus(free, old, -1.0)
    numerical = (method.theta - 0.5) * dot(change, momentum(p, change))
    climb = after.z - before.z
    terrain = p.mass * p.gravity * (climb - found.slope[0] * found.shift[0] - found.slope[1] * found.shift[1])
    limiter = kinetic_gain(p, free, new)
    gain = kinetic_gain(p, old, new) + p.mass * p.gravity * climb  # Differences keep their digits where z is large.
    residual = gain - (supplied + external - brake - lost - numerical + terrain + limiter)
    return Books(energy(p, after), gain, supplied, external, brake, lost, numerical, terrain, limiter, 0.0, residual)
