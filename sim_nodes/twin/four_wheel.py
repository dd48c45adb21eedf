"""The four-wheel plant's step, in arrays.

The equations are in vehicle/port_hamiltonian: wheels.py and four_wheel.py.
"""

from typing import Any, NamedTuple

from sim_nodes.plant.steps import Step
from sim_nodes.twin import laws
from sim_nodes.twin.arrays import Tensor
from sim_nodes.twin.laws import StepContext, Tyres, kinetic_gain
from sim_nodes.vehicle.port_hamiltonian.four_wheel import REST_SPEED, FourWheelState
from sim_nodes.vehicle.port_hamiltonian.wheels import LEAST_LOAD


class _Chassis(NamedTuple):
    """What holds through a step, with an entry for each wheel."""

    x: Tensor
    y: Tensor
    rate: Tensor
    damper: Tensor
    static_load: Tensor
    braking: Tensor
    demand: Tensor  # This is that of one side.
    cos: Tensor  # This and `sin` are in proportion to the cosine and the sine of the wheel's angle.
    sin: Tensor
    stiffness: Tensor


class _Corners(NamedTuple):
    spring: Tensor
    away: Tensor
    east: Tensor
    north: Tensor


class _Works(NamedTuple):
    """The work that is done in a step, as the compiled step's `Solution` has it."""

    supplied: Tensor
    external: Tensor
    brake: Tensor
    lift: Tensor
    released: Tensor  # Gravity and the springs did this, to first order.
    dissipated: Tensor
    stiffened: Tensor


def four_wheel_step(context: StepContext, s: FourWheelState) -> Step:
    a = context.arrays
    p = context.parameters
    h = context.h
    steering, push = laws.actuators(laws.governed(context, s.vx), s.steering, s.push)
    braking, demand = laws.pedals(context, (s.push + push) / 2)
    chassis = _chassis(context, (s.steering + steering) / 2, braking, demand)
    weight = p.mass * p.gravity
    q = a.stack(s.x, s.y, s.heading, s.z, s.roll, s.pitch)
    v = a.stack(s.vx, s.vy, s.yaw_rate, s.vz, s.roll_rate, s.pitch_rate)
    masses = a.stack(p.mass, p.mass, p.yaw_inertia, p.mass, p.roll_inertia, p.pitch_inertia)
    before = _corners(context, chassis, q)
    pinned, theta = _method(context, chassis, before, (q, v, masses), braking)
    spring_rates = a.where(a.real(before.spring) > 0, chassis.rate, 0.0)
    basis = _allowed_twists(context, pinned)
    gravity = a.stack(0.0, 0.0, 0.0, -weight, 0.0, 0.0)
    # This cancels the level part of the springs' force, if the slope's pull is switched off.
    unfelt = (context.slope_gravity - 1) * a.stack(1.0, 1.0, 1.0, 0.0, 0.0, 0.0)

    def improve(guess: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        """Make one fixed-point pass on the mean twist and the change of pose. Return its works too."""
        mean, shift = guess
        halfway = q + shift / 2
        k = theta * h
        corners = _corners(context, chassis, halfway)
        tyres, dampers = _tyres(context, chassis, corners, mean)
        slips = tyres.slips(context, braking, mean)
        slips = slips._replace(secant=a.where(pinned, 0.0, slips.secant), skid=a.where(pinned, 0.0, slips.skid))
        drag = laws.drag(context, slips, mean)
        wheels = a.combine(tyres.roll, slips.force)
        support = a.combine(corners.away, before.spring)
        drive = a.where(braking, 0.0, wheels)
        ports = a.stack(*_ports(context, halfway[2]), 0.0, 0.0, 0.0)

        damping = tyres.damping(a, slips) + a.outer(corners.away, dampers + k * spring_rates)
        matrix = a.identity(6) * (masses + k * drag) + k * (damping - laws.turning(context, mean))
        momentum = masses * v + k * (support + gravity + unfelt * support + ports + drive)
        unbraked, response = a.solve(matrix, (momentum, k * wheels), basis)
        mean, brake_share = laws.with_brake(a, braking & ~pinned, wheels, unbraked, response)

        rising = a.dot(corners.away, mean[:, None])
        works = _Works(
            supplied=h * a.dot(drive, mean),
            external=h * a.dot(ports, mean),
            brake=h * a.dot(brake_share * wheels, mean),
            lift=h * a.dot(unfelt * support, mean),
            released=h * a.dot(gravity + support, mean),
            dissipated=h * (a.dot(drag, mean**2) + tyres.dissipation(a, slips, mean) + a.dot(dampers, rising**2)),
            stiffened=a.dot(spring_rates, (h * rising) ** 2),
        )
        return (mean, _shift(context, mean, halfway[2])), works

    guess = v, _shift(context, v, s.heading + h * s.yaw_rate / 2)
    (mean, shift), last_pass = a.repeat(improve, guess, p.passes)
    works = _Works(*last_pass)

    # Limit the speed, and take back any energy that the step gained for nothing.
    free = mean + (mean - v) * (1 / theta - 1)
    new = laws.speed_limited(context, v, free)
    spring = _corners(context, chassis, q + shift).spring
    potential = weight * s.z + a.dot(before.spring**2, 0.5 / chassis.rate)
    potential_gain = weight * shift[3] + a.dot((spring - before.spring) * (spring + before.spring), 0.5 / chassis.rate)
    surplus = kinetic_gain(a, masses, v, new) + potential_gain - works.supplied - works.external - works.lift
    at_stake = a.magnitude(potential) + a.magnitude(weight * s.z)
    scale, must_stop = laws.surplus_scale(a, surplus, kinetic_gain(a, masses, 0.0, new), at_stake)
    stopped = must_stop | (pinned & (a.real(a.dot(v, v) + a.dot(new, new)) < REST_SPEED**2))

    # Where the car stops, it keeps its place and the lines of the books are zero.
    moving = a.where(stopped, 0.0, 1.0)
    new = moving * scale * new
    free = a.where(stopped, v, free)
    numerical = (theta - 0.5) * (a.dot(masses, (free - v) ** 2) + works.stiffened)
    terrain = potential_gain + works.released - works.stiffened / 2 + works.lift
    lines = moving * a.stack(works.supplied, works.external, works.brake, works.dissipated, numerical, terrain)
    total = kinetic_gain(a, masses, 0.0, new) + potential + moving * potential_gain
    gain = kinetic_gain(a, masses, v, new) + moving * potential_gain
    books = laws.closed_books(a, total, gain, lines, kinetic_gain(a, masses, free, new))
    return Step(FourWheelState._make((*(q + moving * shift), *new, steering, push)), books, tuple(free))


def _chassis(context: StepContext, steering: Tensor, braking: Tensor, demand: Tensor) -> _Chassis:
    a = context.arrays
    p = context.parameters
    xp = context.arrays.xp

    def by_axle(front: Tensor, rear: Tensor) -> Tensor:
        return a.stack(front, front, rear, rear)

    x, y = by_axle(p.to_front, -p.to_rear), p.track / 2 * a.stack(1.0, -1.0, 1.0, -1.0)
    length = p.to_front + p.to_rear
    angle = by_axle(steering, 0.0)
    return _Chassis(
        x=x,
        y=y,
        rate=by_axle(p.front_spring, p.rear_spring),
        damper=by_axle(p.front_damper, p.rear_damper),
        static_load=by_axle(p.to_rear, p.to_front) * (p.mass * p.gravity / length / 2),
        braking=braking,
        demand=p.mass * demand / 2,
        cos=length * xp.cos(angle) - y * xp.sin(angle),  # This is Ackermann's geometry.
        sin=length * xp.sin(angle),
        stiffness=by_axle(p.front_stiffness, p.rear_stiffness),
    )


def _corners(context: StepContext, chassis: _Chassis, q: Tensor) -> _Corners:
    a = context.arrays
    x = chassis.x
    y = chassis.y
    cos, sin = a.xp.cos(q[2]), a.xp.sin(q[2])
    east, north = q[0] + x * cos - y * sin, q[1] + x * sin + y * cos
    z, sx, sy = context.ground(east, north)
    ahead = sx * cos + sy * sin
    left = sy * cos - sx * sin
    spring = a.at_least(chassis.static_load + chassis.rate * (z - (q[3] + y * q[4] - x * q[5])), 0.0)
    return _Corners(spring, a.stack(-ahead, -left, y * ahead - x * left, 1.0, y, -x), east, north)


def _tyres(context: StepContext, chassis: _Chassis, corners: _Corners, v: Tensor) -> tuple[Tyres, Tensor]:
    """Return the tyres, and the dampers less what would pull a wheel off the road."""
    a = context.arrays
    p = context.parameters
    rising = a.dot(corners.away, v[:, None])
    dampers = a.where(a.real(corners.spring) > 0, chassis.damper, 0.0)
    pulling = a.real(dampers * rising - corners.spring) > 0
    dampers = a.where(pulling, corners.spring / a.where(pulling, rising, 1.0), dampers)
    ahead = -corners.away[0]
    left = -corners.away[1]
    steepness = a.xp.sqrt(1 + ahead**2 + left**2)
    loads = steepness * a.at_least(corners.spring - dampers * rising, LEAST_LOAD * p.mass * p.gravity)
    limits = context.grip(corners.east, corners.north) * loads
    forces = a.xp.concat(laws.pedal_forces(context, chassis.braking, chassis.demand, limits[:2], limits[2:]))

    def at_road(x: Tensor, y: Tensor) -> Tensor:
        """Return the wrench of a force in the plane of the road, whose level part is (x, y)."""
        up = ahead * x + left * y
        moments = p.cg_height * y + chassis.y * up, -p.cg_height * x - chassis.x * up
        return a.stack(x, y, chassis.x * y - chassis.y * x, up, *moments)

    rise = ahead * chassis.cos + left * chassis.sin
    length = a.xp.sqrt(chassis.cos**2 + chassis.sin**2 + rise**2)
    roll = at_road(chassis.cos, chassis.sin) / length
    side = at_road(-chassis.sin - left * rise, chassis.cos + ahead * rise) / (length * steepness)
    return Tyres(roll, side, loads, limits, forces, chassis.stiffness), dampers


def _method(
    context: StepContext, chassis: _Chassis, corners: _Corners, body: tuple[Tensor, Tensor, Tensor], braking: Tensor
) -> tuple[Tensor, Tensor]:
    """Return whether the brakes pin the tyres, and theta."""
    a = context.arrays
    p = context.parameters
    q, v, masses = body
    tyres, dampers = _tyres(context, chassis, corners, v)
    slips = tyres.slips(context, braking, v)
    diagonal = tyres.diagonal(a, slips) + a.combine(corners.away**2, dampers) + laws.drag(context, slips, v)
    stiffness = a.dot(diagonal, 1 / masses)
    ahead, left = -a.xp.sum(corners.away[:2], axis=1) / 4
    gravity = laws.slope_pull(context, laws.frame(context, ahead, left, a.batch(0.0)), a.stack(ahead, left, 0.0))
    pull = a.stack(*_ports(context, q[2])) + gravity
    static = tyres.limit / tyres.load * chassis.static_load / a.xp.sqrt(1 + ahead**2 + left**2)
    limits = a.stack(static[0] + static[1], static[2] + static[3])
    at_road = a.stack(v[0] - p.cg_height * v[5], v[1] + p.cg_height * v[4], v[2])
    pinned = braking & laws.holds(context, a.xp.sum(tyres.force, axis=0), limits, pull, at_road)
    return pinned, a.where(pinned, 1.0, laws.implicit_weight(context, at_road[0], stiffness))


def _allowed_twists(context: StepContext, pinned: Tensor) -> Tensor:
    """Return the identity, or where the tyres stand the projection that makes v_x and v_y follow pitch and roll."""
    a = context.arrays
    eye = context.arrays.identity(6)
    height = context.parameters.cg_height
    rocking = a.stack(height * eye[5], -height * eye[4], 0.0, eye[3], eye[4], eye[5])
    return a.where(pinned, rocking, eye)


def _ports(context: StepContext, heading: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    cos, sin = context.arrays.xp.cos(heading), context.arrays.xp.sin(heading)
    return laws.wrench(context, (cos, sin), (-sin, cos))


def _shift(context: StepContext, v: Tensor, heading: Tensor) -> Tensor:
    cos, sin = context.arrays.xp.cos(heading), context.arrays.xp.sin(heading)
    return context.h * context.arrays.stack(cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], *v[2:])
