"""One step of the four-wheel plant, with books that close to round-off.

    (M + theta h (R - J) + (theta h)^2 K) v_bar = M v + theta h (forces at the old springs),     K = sum of k_i e_i e_i'

It is the exact step with the springs taken implicitly too. `terrain` books what the springs' linear law missed:
the road's curvature within the step, lift-off and touch-down.
The hold pins the tyres and not the body, which rocks back on its springs after a stop.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector, clip
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.ports import wrench
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact
from sim_nodes.vehicle.port_hamiltonian.running_gear import (
    BRAKING,
    ENERGY_FLOOR,
    Input,
    actuators,
    holds,
    implicit_weight,
    resistance,
)
from sim_nodes.vehicle.port_hamiltonian.wheels import (
    Corners,
    Six,
    Wheels,
    corners_at,
    dot6,
    masses,
    plus6,
    times6,
    wheels_at,
)

SCRATCH = (6, 8)  # the shape of the array that a step works in: a matrix and two right-hand sides
ASLEEP = 1e-7  # m/s and rad/s below which a held body stops rocking
_ZERO = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class FourWheelState(NamedTuple):
    """The four-wheel plant: the centre of gravity (z less `cg_height`), the attitude, their rates and the actuators."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    z: float = 0.0
    roll: float = 0.0  # left side up, and nose down; both from the horizontal, as gradients
    pitch: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    yaw_rate: float = 0.0
    vz: float = 0.0
    roll_rate: float = 0.0
    pitch_rate: float = 0.0
    steering: float = 0.0
    push: float = 0.0


class Method(NamedTuple):
    theta: float
    h: float
    braking: bool
    pinned: bool


class Solution(NamedTuple):
    """The last pass: the mean twist, the change of pose, and the work that was done on the way."""

    twist: Six
    shift: Six
    supplied: float
    external: float
    brake: float
    dissipated: float
    lift: float  # by the force that cancels the slope's pull, if that is switched off
    stored: float  # in the springs by their linear law, to first order
    stiffened: float  # the sum of k_i times the square of the compression


@kernel
def pose_of(s: FourWheelState) -> Six:
    return s.x, s.y, s.heading, s.z, s.roll, s.pitch


@kernel
def twist_of(s: FourWheelState) -> Six:
    return s.vx, s.vy, s.yaw_rate, s.vz, s.roll_rate, s.pitch_rate


@kernel
def state_of(q: Six, v: Six, steering: float, push: float) -> FourWheelState:
    return FourWheelState(q[0], q[1], q[2], q[3], q[4], q[5], v[0], v[1], v[2], v[3], v[4], v[5], steering, push)


@kernel
def tyre_twist(p: PlantParameters, v: Six) -> Vector:
    """Return the planar twist at the height of the road."""
    return v[0] - p.cg_height * v[5], v[1] + p.cg_height * v[4], v[2]


@kernel
def energy(p: PlantParameters, contact: RoadContact, s: FourWheelState) -> float:
    return _kinetic(p, twist_of(s)) + p.mass * p.gravity * s.z + _sprung(corners_at(p, contact, pose_of(s)))


@kernel
def four_wheel_step(
    p: PlantParameters, contact: RoadContact, s: FourWheelState, u: Input, h: float, scratch: Array
) -> tuple[FourWheelState, Books, Six]:
    """Return the next state, the step's books, and the free twist: the one before any limiter."""
    steering, push = actuators(p, s.steering, s.push, (u.steering, u.acceleration), h)
    mean = (s.steering + steering) / 2, (s.push + push) / 2
    q, v = pose_of(s), twist_of(s)
    before = corners_at(p, contact, q)
    method = _method(p, s, u, wheels_at(p, contact, before, v, u, mean), mean[1] < BRAKING, h)
    found = solve_step(p, contact, (q, v), before, u, mean, method, scratch)
    free = plus6(found.twist, plus6(found.twist, v, -1.0), 1 / method.theta - 1)
    new = clip(free[0], -p.max_speed / 4, p.max_speed), free[1], free[2], free[3], free[4], free[5]
    end = plus6(q, found.shift, 1.0)
    sprung = _sprung(corners_at(p, contact, end))
    raised = p.mass * p.gravity * (end[3] - q[3]) + (sprung - _sprung(before))

    # A wheel that lands within the step compresses its spring for nothing. The body's speed pays.
    surplus = _kinetic_gain(p, v, new) + raised - found.supplied - found.external - found.lift
    overdrawn = surplus > ENERGY_FLOOR
    if (overdrawn and surplus >= _kinetic(p, new)) or (method.pinned and dot6(v, v) + dot6(new, new) < ASLEEP**2):
        lost, kept = -_kinetic(p, v), p.mass * p.gravity * s.z + _sprung(before)
        return state_of(q, _ZERO, steering, push), Books(kept, lost, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, lost, 0.0, 0.0), v
    if overdrawn:
        new = plus6(_ZERO, new, math.sqrt(1 - surplus / _kinetic(p, new)))
    total = _kinetic(p, new) + p.mass * p.gravity * end[3] + sprung
    return state_of(end, new, steering, push), _books(p, found, method, (v, free, new), raised, total), free


@kernel
def _method(p: PlantParameters, s: FourWheelState, u: Input, wheels: Wheels, braking: bool, h: float) -> Method:
    m = masses(p)
    inverse = 1 / m[0], 1 / m[1], 1 / m[2], 1 / m[3], 1 / m[4], 1 / m[5]
    stiffness, capacity, away = resistance(p, p.mass * p.gravity, s.vx) / p.mass, 0.0, _ZERO
    for w in wheels:
        stiffness += w.secant * dot6(w.side, times6(inverse, w.side)) + w.damper * dot6(w.away, times6(inverse, w.away))
        capacity, away = capacity + w.force, plus6(away, w.away, u.slope_gravity * p.mass * p.gravity / 4)
    cos, sin = math.cos(s.heading), math.sin(s.heading)
    ports, tyres = wrench(u.load, (cos, sin), (-sin, cos)), tyre_twist(p, twist_of(s))
    pinned = braking and holds(p, capacity, (ports[0] + away[0], ports[1] + away[1], ports[2]), tyres, h)
    return Method(1.0 if pinned else implicit_weight(p, tyres[0], stiffness, h), h, braking, pinned)


@kernel
def solve_step(
    p: PlantParameters,
    contact: RoadContact,
    start: tuple[Six, Six],
    before: Corners,
    u: Input,
    actuated: tuple[float, float],
    method: Method,
    scratch: Array,
) -> Solution:
    q, v = start
    k, h = method.theta * method.h, method.h
    mean, shift = v, _shift(v, q[2] + h * v[2] / 2, h)
    passes = p.passes
    while True:
        halfway = plus6(q, shift, 0.5)
        wheels = wheels_at(p, contact, corners_at(p, contact, halfway), mean, u, actuated)
        cos, sin = math.cos(halfway[2]), math.sin(halfway[2])
        ports = wrench(u.load, (cos, sin), (-sin, cos))
        external, drag = (ports[0], ports[1], ports[2], 0.0, 0.0, 0.0), resistance(p, p.mass * p.gravity, mean[0])
        drive, support = _ZERO, _ZERO
        for n in range(4):
            drive = plus6(drive, wheels[n].roll, wheels[n].force)
            support = plus6(support, wheels[n].away, before[n].spring)
        lift = plus6(_ZERO, (support[0], support[1], support[2], 0.0, 0.0, 0.0), u.slope_gravity - 1)
        force = plus6(plus6(plus6(support, lift, 1.0), external, 1.0), drive, 0.0 if method.braking else 1.0)
        force = plus6(force, (0.0, 0.0, 0.0, 1.0, 0.0, 0.0), -p.mass * p.gravity)

        _assemble(p, scratch, wheels, before, (drag, mean[0], mean[1]), k)
        mean, response = _solve(p, scratch, (plus6(times6(masses(p), v), force, k), drive), method.pinned)
        share = 0.0
        if method.braking and not method.pinned:  # Coulomb friction: it stops the car and never reverses it
            share = clip(dot6(drive, mean) / (k * dot6(drive, response)), -1.0, 1.0)
            mean = plus6(mean, response, -share * k)
        shift = _shift(mean, halfway[2], h)
        passes -= 1
        if passes == 0:
            break

    lost, stiffened = drag * mean[0] ** 2, 0.0
    for n in range(4):
        rising = dot6(wheels[n].away, mean)
        lost += wheels[n].secant * dot6(wheels[n].side, mean) ** 2 + wheels[n].damper * rising**2
        stiffened += before[n].rate * (h * rising) ** 2 if before[n].spring > 0 else 0.0
    work, stored = h * dot6(drive, mean), -h * dot6(support, mean)
    supplied = 0.0 if method.braking else work
    return Solution(
        mean, shift, supplied, h * dot6(external, mean), share * work, h * lost, h * dot6(lift, mean), stored, stiffened
    )


@kernel
def _shift(v: Six, heading: float, h: float) -> Six:
    cos, sin = math.cos(heading), math.sin(heading)
    return h * (cos * v[0] - sin * v[1]), h * (sin * v[0] + cos * v[1]), h * v[2], h * v[3], h * v[4], h * v[5]


@kernel
def _assemble(p: PlantParameters, a: Array, wheels: Wheels, before: Corners, planar: Vector, k: float) -> None:
    """Fill `a` with M + k (R - J) + k^2 K. `planar` is c_x, v_x and v_y."""
    for i in range(6):
        row = _ZERO
        for n in range(4):
            w, rate = wheels[n], before[n].rate if before[n].spring > 0 else 0.0
            row = plus6(plus6(row, w.side, k * w.secant * w.side[i]), w.away, k * (w.damper + k * rate) * w.away[i])
        for j in range(6):
            a[i, j] = row[j]
        a[i, i] += masses(p)[i]
    drag, px, py = planar[0], p.mass * planar[1], p.mass * planar[2]
    a[0, 0] += k * drag
    a[0, 2] -= k * py
    a[1, 2] += k * px
    a[2, 0] += k * py
    a[2, 1] -= k * px


@kernel
def _solve(p: PlantParameters, a: Array, sides: tuple[Six, Six], pinned: bool) -> tuple[Six, Six]:
    """Solve for both right-hand sides. No pivoting is needed, since the symmetric part is positive definite."""
    high, first = p.cg_height, 3 if pinned else 0
    for i in range(6):
        a[i, 6], a[i, 7] = sides[0][i], sides[1][i]
    if pinned:  # the tyres stand, so v_x and v_y follow from the pitch and roll rates, and only three unknowns are left
        for i in range(6):
            a[i, 4], a[i, 5] = a[i, 4] - high * a[i, 1], a[i, 5] + high * a[i, 0]
        for j in range(8):
            a[4, j], a[5, j] = a[4, j] - high * a[1, j], a[5, j] + high * a[0, j]
    for pivot in range(first, 6):
        for j in range(7, pivot - 1, -1):
            a[pivot, j] /= a[pivot, pivot]
        for i in range(first, 6):
            if i != pivot:
                for j in range(7, pivot, -1):
                    a[i, j] -= a[i, pivot] * a[pivot, j]
    if pinned:
        return (high * a[5, 6], -high * a[4, 6], 0.0, a[3, 6], a[4, 6], a[5, 6]), _ZERO
    return (a[0, 6], a[1, 6], a[2, 6], a[3, 6], a[4, 6], a[5, 6]), (
        a[0, 7],
        a[1, 7],
        a[2, 7],
        a[3, 7],
        a[4, 7],
        a[5, 7],
    )


@kernel
def _books(
    p: PlantParameters, found: Solution, method: Method, twists: tuple[Six, Six, Six], raised: float, total: float
) -> Books:
    old, free, new = twists
    supplied, external, brake, lost = found.supplied, found.external, found.brake, found.dissipated
    numerical = (method.theta - 0.5) * (2 * _kinetic(p, plus6(free, old, -1.0)) + found.stiffened)
    terrain = raised - (p.mass * p.gravity * found.shift[3] + found.stored + found.stiffened / 2) + found.lift
    limiter = _kinetic_gain(p, free, new)
    gain = _kinetic_gain(p, old, new) + raised
    residual = gain - (supplied + external - brake - lost - numerical + terrain + limiter)
    return Books(total, gain, supplied, external, brake, lost, numerical, terrain, limiter, 0.0, residual)


@kernel
def _sprung(corners: Corners) -> float:
    total = 0.0
    for corner in corners:
        total += corner.spring**2 / (2 * corner.rate)
    return total


@kernel
def _kinetic(p: PlantParameters, v: Six) -> float:
    return dot6(v, times6(masses(p), v)) / 2


@kernel
def _kinetic_gain(p: PlantParameters, old: Six, new: Six) -> float:
    return dot6(plus6(new, old, -1.0), times6(masses(p), plus6(new, old, 1.0))) / 2
