"""One step of the four-wheel plant, with books that close to round-off.

    (M + theta h (R - J) + (theta h)^2 K) v_bar = M v + theta h (forces at the old springs),     K = sum of k_i e_i e_i'

It is the exact step with the springs taken implicitly too. `terrain` books what the springs' linear law missed:
the road's curvature within the step, lift-off and touch-down.
The hold pins the tyres and not the body, which rocks back on its springs after a stop.
`wheels` gives J, R and the forces.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector, clip, plus
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.motion import frame_on
from sim_nodes.vehicle.port_hamiltonian.exact_step import slope_pull
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import (
    BRAKING,
    ENERGY_FLOOR,
    Actuation,
    Input,
    actuators,
    bears,
    books_of_hold,
    governed,
    implicit_weight,
    is_at_rest,
    limited_speed,
)
from sim_nodes.vehicle.port_hamiltonian.wheels import (
    Corners,
    Six,
    Wheels,
    body_resistances,
    corners_at,
    dot6,
    friction_under,
    masses,
    plus6,
    static_load,
    times6,
    wheels_at,
)
from sim_nodes.vehicle.ports import wrench
from sim_nodes.vehicle.road_contact import RoadContact

SCRATCH = (6, 8)  # A step works in an array of this shape, which holds a matrix and two right-hand sides.
REST_SPEED = 1e-7  # m/s and rad/s. Below this, a held body stops rocking.
_ZERO = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_UP = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0)


class FourWheelState(NamedTuple):
    """The four-wheel plant: the centre of gravity (z less `cg_height`), the attitude, their rates and the actuators."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    z: float = 0.0
    roll: float = 0.0  # Roll lifts the left side, and pitch lowers the nose. Both are gradients, from the horizontal.
    pitch: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    yaw_rate: float = 0.0
    vz: float = 0.0
    roll_rate: float = 0.0
    pitch_rate: float = 0.0
    steering: float = 0.0
    push: float = 0.0


class StepStart(NamedTuple):
    """What holds from the start of a step through all its passes."""

    pose: Six
    twist: Six
    corners: Corners
    actuation: Actuation  # This is the mean over the step.


class Method(NamedTuple):
    theta: float
    h: float
    braking: bool
    pinned: bool  # The brakes hold the tyres still.


class Solution(NamedTuple):
    """The last pass: the mean twist, the change of pose, and the work that was done on the way."""

    twist: Six
    shift: Six
    supplied: float
    external: float
    brake: float
    dissipated: float
    lift: float  # This is the work of the force that cancels the slope's pull, if that is switched off.
    stored: float  # This went into the springs by their linear law, to first order.
    stiffened: float  # This is the sum of k_i times the square of the compression.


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
    vx, vy, yaw_rate, _, roll_rate, pitch_rate = v
    return vx - p.cg_height * pitch_rate, vy + p.cg_height * roll_rate, yaw_rate


@kernel
def energy(p: PlantParameters, contact: RoadContact, s: FourWheelState) -> float:
    return _kinetic(p, twist_of(s)) + p.mass * p.gravity * s.z + _spring_energy(corners_at(p, contact, pose_of(s)))


@kernel
def four_wheel_step(
    p: PlantParameters, contact: RoadContact, s: FourWheelState, u: Input, h: float, scratch: Array
) -> tuple[FourWheelState, Books, Six]:
    """Return the next state, the step's books, and the free twist: the one before any limiter."""
    steering, push = actuators(p, s.steering, s.push, governed(p, u, s.vx), h)
    mean = Actuation((s.steering + steering) / 2, (s.push + push) / 2)
    q = pose_of(s)
    v = twist_of(s)
    before = corners_at(p, contact, q)
    method = _method(p, s, u, wheels_at(p, contact, before, v, u, mean), mean.push < BRAKING, h)
    found = solve_step(p, contact, StepStart(q, v, before, mean), u, method, scratch)
    free = plus6(found.twist, plus6(found.twist, v, -1.0), 1 / method.theta - 1)
    new = limited_speed(p, u, s.vx, free[0]), free[1], free[2], free[3], free[4], free[5]
    end = plus6(q, found.shift, 1.0)
    spring_energy = _spring_energy(corners_at(p, contact, end))
    potential_gain = p.mass * p.gravity * (end[3] - s.z) + (spring_energy - _spring_energy(before))

    # A wheel that lands within the step compresses its spring for nothing. The body's speed pays.
    surplus = _kinetic_gain(p, v, new) + potential_gain - found.supplied - found.external - found.lift
    has_surplus = surplus > ENERGY_FLOOR
    has_settled = method.pinned and dot6(v, v) + dot6(new, new) < REST_SPEED**2
    if has_settled or (has_surplus and surplus >= _kinetic(p, new)):
        potential = p.mass * p.gravity * s.z + _spring_energy(before)
        return state_of(q, _ZERO, steering, push), books_of_hold(potential, -_kinetic(p, v)), v
    if has_surplus:
        new = plus6(_ZERO, new, math.sqrt(1 - surplus / _kinetic(p, new)))
    total = _kinetic(p, new) + p.mass * p.gravity * end[3] + spring_energy
    return state_of(end, new, steering, push), _books(p, found, method, (v, free, new), potential_gain, total), free


@kernel
def _method(p: PlantParameters, s: FourWheelState, u: Input, wheels: Wheels, braking: bool, h: float) -> Method:
    """Decide whether the brakes pin the tyres, and how implicit the step is."""
    v = twist_of(s)
    if braking and holds(p, s, u, wheels, h):
        return Method(1.0, h, braking, True)
    m = masses(p)
    inverse = 1 / m[0], 1 / m[1], 1 / m[2], 1 / m[3], 1 / m[4], 1 / m[5]
    air, rolling = body_resistances(p, wheels, v)
    stiffness = (3 * air + rolling) / p.mass  # This becomes the trace of R / M.
    for w in wheels:
        stiffness += w.slip.secant * dot6(w.side, times6(inverse, w.side))
        stiffness += w.slip.skid * dot6(w.roll, times6(inverse, w.roll))
        stiffness += w.damper * dot6(w.away, times6(inverse, w.away))
    return Method(implicit_weight(p, tyre_twist(p, v)[0], stiffness, h), h, braking, False)


@kernel
def holds(p: PlantParameters, s: FourWheelState, u: Input, wheels: Wheels, h: float) -> bool:
    """Say whether the brakes pin the tyres. The body may still rock, so friction is taken under the static loads."""
    capacity = 0.0
    slope = _ZERO
    for w in wheels:
        capacity += w.tyre.force
        slope = plus6(slope, w.away, -0.25)
    if not is_at_rest(p, capacity, tyre_twist(p, twist_of(s)), h):
        return False
    ports = _port_force(u, s.heading)
    gravity = slope_pull(p, u, frame_on(slope[0], slope[1], 0.0), (slope[0], slope[1]))
    upright = 1 / math.sqrt(1 + slope[0] ** 2 + slope[1] ** 2)
    front = upright * static_load(p, p.to_front) * (friction_under(wheels[0]) + friction_under(wheels[1]))
    rear = upright * static_load(p, -p.to_rear) * (friction_under(wheels[2]) + friction_under(wheels[3]))
    return bears(p, capacity, (front, rear), plus(gravity, (ports[0], ports[1], ports[2]), 1.0))


@kernel
def _port_force(u: Input, heading: float) -> Six:
    cos, sin = math.cos(heading), math.sin(heading)
    x, y, torque = wrench(u.load, (cos, sin), (-sin, cos))
    return x, y, torque, 0.0, 0.0, 0.0


@kernel
def solve_step(
    p: PlantParameters, contact: RoadContact, start: StepStart, u: Input, method: Method, scratch: Array
) -> Solution:
    """Find the mean twist by fixed-point passes, each of which takes the wheels half way along the one before."""
    q = start.pose
    v = start.twist
    h = method.h
    k = method.theta * h
    mean = v
    shift = _shift(v, q[2] + h * v[2] / 2, h)
    passes_left = p.passes
    while True:  # The books below need the last pass's values, which a `for` might leave unset for the compiler.
        halfway = plus6(q, shift, 0.5)
        wheels = wheels_at(p, contact, corners_at(p, contact, halfway), mean, u, start.actuation)
        external = _port_force(u, halfway[2])
        air, rolling = body_resistances(p, wheels, mean)
        drag = air + rolling, air, 0.0, air, 0.0, 0.0
        drive = _ZERO
        support = _ZERO
        for n in range(4):
            drive = plus6(drive, wheels[n].roll, wheels[n].slip.force)
            support = plus6(support, wheels[n].away, start.corners[n].spring)
        lift = plus6(_ZERO, (support[0], support[1], support[2], 0.0, 0.0, 0.0), u.slope_gravity - 1)
        force = plus6(plus6(support, lift, 1.0), external, 1.0)
        force = plus6(force, drive, 0.0 if method.braking else 1.0)
        force = plus6(force, _UP, -p.mass * p.gravity)

        _assemble(p, scratch, wheels, start.corners, drag, mean, method)
        mean, response = _solve(p, scratch, plus6(times6(masses(p), v), force, k), drive, method.pinned)
        brake_share = 0.0
        if method.braking and not method.pinned and dot6(drive, drive) > 0:
            # A brake that slips is Coulomb friction too, which stops the car and never reverses it.
            brake_share = clip(dot6(drive, mean) / (k * dot6(drive, response)), -1.0, 1.0)
            mean = plus6(mean, response, -brake_share * k)
        shift = _shift(mean, halfway[2], h)
        passes_left -= 1
        if passes_left == 0:
            break

    dissipation = dot6(drag, times6(mean, mean))
    stiffened = 0.0
    for n in range(4):
        w = wheels[n]
        rising = dot6(w.away, mean)
        dissipation += w.damper * rising**2
        if not method.pinned:
            dissipation += w.slip.secant * dot6(w.side, mean) ** 2 + w.slip.skid * dot6(w.roll, mean) ** 2
        if start.corners[n].spring > 0:
            stiffened += start.corners[n].rate * (h * rising) ** 2
    work = h * dot6(drive, mean)
    return Solution(
        twist=mean,
        shift=shift,
        supplied=0.0 if method.braking else work,
        external=h * dot6(external, mean),
        brake=brake_share * work,
        dissipated=h * dissipation,
        lift=h * dot6(lift, mean),
        stored=-h * dot6(support, mean),
        stiffened=stiffened,
    )


@kernel
def _shift(v: Six, heading: float, h: float) -> Six:
    """Return the change of pose in `h` seconds at the twist `v`."""
    cos, sin = math.cos(heading), math.sin(heading)
    return h * (cos * v[0] - sin * v[1]), h * (sin * v[0] + cos * v[1]), h * v[2], h * v[3], h * v[4], h * v[5]


@kernel
def _assemble(
    p: PlantParameters, a: Array, wheels: Wheels, corners: Corners, drag: Six, v: Six, method: Method
) -> None:
    """Fill `a` with M + k (R - J) + k^2 K at the twist `v`. `drag` is the diagonal that c_a and c_x give R."""
    k = method.theta * method.h
    for i in range(6):
        row = _ZERO
        for n in range(4):
            w = wheels[n]
            rate = corners[n].rate if corners[n].spring > 0 else 0.0
            if not method.pinned:  # Pinned tyres do not slip.
                row = plus6(row, w.side, k * w.slip.secant * w.side[i])
                if w.slip.skid > 0:
                    row = plus6(row, w.roll, k * w.slip.skid * w.roll[i])
            row = plus6(row, w.away, k * (w.damper + k * rate) * w.away[i])
        for j in range(6):
            a[i, j] = row[j]
        a[i, i] += masses(p)[i] + k * drag[i]
    px, py = p.mass * v[0], p.mass * v[1]
    a[0, 2] -= k * py
    a[1, 2] += k * px
    a[2, 0] += k * py
    a[2, 1] -= k * px


@kernel
def _solve(p: PlantParameters, a: Array, first_side: Six, second_side: Six, pinned: bool) -> tuple[Six, Six]:
    """Solve for two right-hand sides by Gauss-Jordan elimination.

    No pivoting is needed, since the symmetric part is positive definite.
    """
    height = p.cg_height
    for i in range(6):
        a[i, 6] = first_side[i]
        a[i, 7] = second_side[i]
    first = 0
    if pinned:  # The tyres stand, so v_x and v_y follow from the pitch and roll rates, and three unknowns are left.
        first = 3
        for i in range(6):
            a[i, 4] -= height * a[i, 1]
            a[i, 5] += height * a[i, 0]
        for j in range(8):
            a[4, j] -= height * a[1, j]
            a[5, j] += height * a[0, j]
    for pivot in range(first, 6):
        for j in range(7, pivot - 1, -1):
            a[pivot, j] /= a[pivot, pivot]
        for i in range(first, 6):
            if i != pivot:
                for j in range(7, pivot, -1):
                    a[i, j] -= a[i, pivot] * a[pivot, j]
    if pinned:
        return (height * a[5, 6], -height * a[4, 6], 0.0, a[3, 6], a[4, 6], a[5, 6]), _ZERO
    return _column(a, 6), _column(a, 7)


@kernel
def _column(a: Array, j: int) -> Six:
    return a[0, j], a[1, j], a[2, j], a[3, j], a[4, j], a[5, j]


@kernel
def _books(
    p: PlantParameters,
    found: Solution,
    method: Method,
    twists: tuple[Six, Six, Six],
    potential_gain: float,
    total: float,
) -> Books:
    old, free, new = twists
    supplied = found.supplied
    external = found.external
    brake = found.brake
    lost = found.dissipated
    numerical = (method.theta - 0.5) * (2 * _kinetic(p, plus6(free, old, -1.0)) + found.stiffened)
    terrain = potential_gain - (p.mass * p.gravity * found.shift[3] + found.stored + found.stiffened / 2) + found.lift
    limiter = _kinetic_gain(p, free, new)
    gain = _kinetic_gain(p, old, new) + potential_gain
    residual = gain - (supplied + external - brake - lost - numerical + terrain + limiter)
    return Books(total, gain, supplied, external, brake, lost, numerical, terrain, limiter, 0.0, residual)


@kernel
def _spring_energy(corners: Corners) -> float:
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
