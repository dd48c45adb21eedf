"""The reference step of the single-track plant: the integrator of J. Rivera's paper, whose numbers it reproduces.

It predicts the speed, solves implicit Euler for (v_y, r), corrects the speed, and blends into a kinematic bicycle at
walking pace. Its books use the trapezoidal rule, so they close to O(h^2) a step and not to round-off. The ground is a
plane, and a negative push is a backward force and no brake. No wheel locks, so the tyres keep to Pacejka's curve.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import Vector, clip, dot, plus
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import actuators, resistances
from sim_nodes.vehicle.port_hamiltonian.single_track import (
    Axle,
    Axles,
    Damping,
    axle_loads,
    axles,
    dissipation,
    kinetic_gain,
    momentum,
    wheel_force,
)
from sim_nodes.vehicle.port_hamiltonian.tyre import Slip, curve_force, curve_secant, driven_tyre
from sim_nodes.vehicle.ports import Load, wrench

_LEAST_DETERMINANT = 0.05


class ReferenceState(NamedTuple):
    """The reference plant: the rear axle's position, the twist at the centre of gravity, and the actuators."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    yaw_rate: float = 0.0
    steering: float = 0.0
    push: float = 0.0


class ReferenceBooks(NamedTuple):
    """In joules: dH = supplied + external - dissipated + floor + grade + limiter + residual. H is kinetic alone."""

    H: float = 0.0
    dH: float = 0.0
    supplied: float = 0.0
    external: float = 0.0
    dissipated: float = 0.0
    floor: float = 0.0  # This is the work of what R leaves out of the tyre forces. It is a check, and next to nothing.
    grade: float = 0.0  # This is gravity's work.
    limiter: float = 0.0  # This is from the speed limits and the blend.
    residual: float = 0.0
    drive: float = 0.0  # This is the positive part of each step's `supplied`.
    brake: float = 0.0  # This is its negative part, so that supplied = drive - brake.

    @property
    def flow(self) -> float:
        """The sum of the lines' magnitudes, against which to judge the residual."""
        lines = self.supplied, self.external, self.dissipated, self.floor, self.grade, self.limiter
        return sum(map(abs, lines))

    def then(self, later: "ReferenceBooks") -> "ReferenceBooks":
        """Return the books of this span and the next together."""
        return ReferenceBooks._make(a + b for a, b in zip(self, later, strict=True))._replace(H=later.H)


class ReferenceInput(NamedTuple):
    steering: float
    acceleration: float
    grade: float  # This is the sine of the slope ahead.
    min_speed: float
    load: Load


class Tyres(NamedTuple):
    r: Damping
    front: float  # Y_i
    rear: float


@kernel
def reference_axles(p: PlantParameters, steering: float, push: float) -> Axles:
    front_load, rear_load = axle_loads(p, p.gravity, push)
    share = p.front_drive if push >= 0 else p.front_brake
    front = driven_tyre(front_load, p.friction * front_load, share * p.mass * push, p.front_stiffness)
    rear = driven_tyre(rear_load, p.friction * rear_load, (1 - share) * p.mass * push, p.rear_stiffness)
    return axles(p, steering, front, rear)


@kernel
def tyres(p: PlantParameters, a: Axles, v: Vector) -> Tyres:
    front, front_force = _on_curve(p, a.front, v)
    rear, rear_force = _on_curve(p, a.rear, v)
    return Tyres(Damping(0.0, _resistance(p, v[0]), front, rear), front_force, rear_force)


@kernel
def powers(p: PlantParameters, a: Axles, v: Vector, grade: float) -> tuple[float, float, float, float]:
    """Return the rates of supplied, dissipated, floor and grade, in watts."""
    t = tyres(p, a, v)
    front = dot(a.front.side, v)
    rear = dot(a.rear.side, v)
    floor = front * (t.front + t.r.front.secant * front) + rear * (t.rear + t.r.rear.secant * rear)
    return dot(_drive(a), v), dissipation(a, t.r, v), floor, -p.mass * p.gravity * grade * v[0]


@kernel
def _on_curve(p: PlantParameters, axle: Axle, v: Vector) -> tuple[Slip, float]:
    """Return an axle's slip and its side force."""
    tyre = axle.tyre
    u = math.sqrt(dot(axle.roll, v) ** 2 + p.speed_floor**2)
    w = dot(axle.side, v)
    secant = curve_secant(tyre.grip, tyre.stiffness, p.tyre_shape, u, w)
    return Slip(tyre.force, secant, 0.0, 0.0), curve_force(tyre.grip, tyre.stiffness, p.tyre_shape, u, w)


@kernel
def _resistance(p: PlantParameters, vx: float) -> float:
    """Return c_x, which here holds the air's drag too."""
    air, rolling = resistances(p, p.rolling_resistance * p.mass * p.gravity, vx, 0.0)
    return air + rolling


@kernel
def _drive(a: Axles) -> Vector:
    return wheel_force(a, a.front.tyre.force, a.rear.tyre.force)


@kernel
def reference_step(
    p: PlantParameters, s: ReferenceState, u: ReferenceInput, h: float
) -> tuple[ReferenceState, ReferenceBooks, Vector]:
    """Return the next state, the step's books, and the free twist: the one before any limiter."""
    steering, push = actuators(p, s.steering, s.push, (u.steering, u.acceleration), h)
    a = reference_axles(p, steering, push)
    v = s.vx, s.vy, s.yaw_rate
    cos, sin = math.cos(s.heading), math.sin(s.heading)
    external = wrench(u.load, (cos, sin), (-sin, cos))
    free = _free_twist(p, a, v, u, external, h)

    vx = clip(free[0], u.min_speed, p.max_speed)
    vy = free[1]
    r = free[2]
    if p.blend_speed > 0:
        kinematic = vx * math.tan(steering) / (p.to_front + p.to_rear)
        blend = 0.5 - math.tanh((math.sqrt(vx**2 + p.speed_floor**2) - p.blend_speed) / (2 * p.blend_width)) / 2
        vy = vy + blend * (p.to_rear * kinematic - vy)
        r = r + blend * (kinematic - r)

    heading = s.heading + h * r
    aside = vy - p.to_rear * r
    cos, sin = math.cos(heading), math.sin(heading)
    x, y = s.x + h * (cos * vx - sin * aside), s.y + h * (sin * vx + cos * aside)
    books = _books(p, a, (v, free, (vx, vy, r)), u.grade, external, h)
    return ReferenceState(x, y, heading, vx, vy, r, steering, push), books, free


@kernel
def _free_twist(p: PlantParameters, a: Axles, v: Vector, u: ReferenceInput, external: Vector, h: float) -> Vector:
    """Return the twist after the step, before the speed limit and the blend."""
    applied = plus(_drive(a), external, 1.0)
    front = a.front.side
    rear = a.rear.side
    force = applied[0] - _resistance(p, v[0]) * v[0] - p.mass * p.gravity * u.grade
    speed = clip(v[0] + h * force / p.mass, u.min_speed, p.max_speed)
    vy = v[1]
    r = v[2]
    front_force = 0.0
    for _ in range(p.passes):  # These are Newton's passes on (v_y, r), with the secants for the tyres' slopes.
        t = tyres(p, a, (speed, vy, r))
        total = plus(plus(applied, front, t.front), rear, t.rear)
        miss = v[1] + h * (total[1] / p.mass - speed * r) - vy, v[2] + h * total[2] / p.yaw_inertia - r
        coupling = t.r.front.secant * front[1] * front[2] + t.r.rear.secant * rear[2]
        a11 = 1 + h * (t.r.front.secant * front[1] ** 2 + t.r.rear.secant) / p.mass
        a12 = h * (coupling / p.mass + speed)
        a21 = h * coupling / p.yaw_inertia
        a22 = 1 + h * (t.r.front.secant * front[2] ** 2 + t.r.rear.secant * rear[2] ** 2) / p.yaw_inertia
        determinant = max(a11 * a22 - a12 * a21, _LEAST_DETERMINANT)
        dvy = (a22 * miss[0] - a12 * miss[1]) / determinant
        dr = (a11 * miss[1] - a21 * miss[0]) / determinant
        front_force = t.front - t.r.front.secant * (front[1] * dvy + front[2] * dr)
        vy = vy + dvy
        r = r + dr
    return v[0] + h * ((force + front_force * front[0]) / p.mass + vy * r), vy, r


@kernel
def _books(
    p: PlantParameters, a: Axles, twists: tuple[Vector, Vector, Vector], slope: float, ports: Vector, h: float
) -> ReferenceBooks:
    """Integrate the powers from the old twist to the free one by the trapezoidal rule."""
    old, free, new = twists
    supplied_0, lost_0, floor_0, grade_0 = powers(p, a, old, slope)
    supplied_1, lost_1, floor_1, grade_1 = powers(p, a, free, slope)
    supplied = h / 2 * (supplied_0 + supplied_1)
    lost = h / 2 * (lost_0 + lost_1)
    floor = h / 2 * (floor_0 + floor_1)
    grade = h / 2 * (grade_0 + grade_1)
    external = h / 2 * dot(ports, plus(old, free, 1.0))
    gain = kinetic_gain(p, old, new)
    limiter = kinetic_gain(p, free, new)
    residual = gain - (supplied + external - lost + floor + grade + limiter)
    kinetic = dot(new, momentum(p, new)) / 2
    drive = max(supplied, 0.0)
    return ReferenceBooks(
        kinetic, gain, supplied, external, lost, floor, grade, limiter, residual, drive, drive - supplied
    )
