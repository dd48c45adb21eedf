"""The four-wheel plant's step, in arrays."""

from typing import Any, NamedTuple

from sim_nodes.plant.steps import Step
from sim_nodes.twin import laws
from sim_nodes.twin.arrays import Tensor
from sim_nodes.twin.laws import Call, Tyres, kinetic_gain
from sim_nodes.vehicle.port_hamiltonian.four_wheel import ASLEEP, FourWheelState
from sim_nodes.vehicle.port_hamiltonian.wheels import LEAST_LOAD


class _Chassis(NamedTuple):
    """What holds through a step, with an entry for each wheel."""

    x: Tensor
    y: Tensor
    rate: Tensor
    damper: Tensor
    static_load: Tensor
    demand: Tensor
    roll: Tensor
    side: Tensor
    stiffness: Tensor


class _Corners(NamedTuple):
    spring: Tensor
    away: Tensor
    east: Tensor
    north: Tensor


def four_wheel_step(call: Call, s: FourWheelState) -> Step:
    a, p, h = call[:3]
    steering, push = laws.actuators(call, s.steering, s.push)
    braking, demand, share = laws.pedals(call, (s.push + push) / 2)
    chassis, weight = _chassis(call, (s.steering + steering) / 2, demand, share), p.mass * p.gravity
    q, v = a.stack(*s[:6]), a.stack(*s[6:12])
    masses = a.stack(p.mass, p.mass, p.yaw_inertia, p.mass, p.roll_inertia, p.pitch_inertia)
    before = _corners(call, chassis, q)
    pinned, theta = _method(call, chassis, before, (q, v, masses), braking)
    rates, basis = a.where(a.real(before.spring) > 0, chassis.rate, 0.0), _allowed_twists(call, pinned)
    gravity = a.stack(0.0, 0.0, 0.0, -weight, 0.0, 0.0)
    unfelt = (call.slope_gravity - 1) * a.stack(1.0, 1.0, 1.0, 0.0, 0.0, 0.0)

    def improve(guess: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        mean, halfway, k = guess[0], q + guess[1] / 2, theta * h
        corners = _corners(call, chassis, halfway)
        tyres, dampers = _tyres(call, chassis, corners, mean)
        secants, drag = tyres.slip(call, mean)[2], laws.resistance(call, weight, mean[0])
        wheels, support = a.combine(tyres.roll, tyres.force), a.combine(corners.away, before.spring)
        drive, ports = a.where(braking, 0.0, wheels), a.stack(*_ports(call, halfway[2]), 0.0, 0.0, 0.0)
        damping = a.outer(tyres.side, secants) + a.outer(corners.away, dampers + k * rates)
        matrix = a.identity(6) * masses + k * (damping + laws.planar_terms(call, drag, mean))
        sides = masses * v + k * (support + gravity + unfelt * support + ports + drive), k * wheels
        mean, used = laws.with_brake(a, braking & ~pinned, wheels, *a.solve(matrix, sides, basis))
        rising, sliding = a.dot(corners.away, mean[:, None]), a.dot(tyres.side, mean[:, None])
        lost = h * (drag * mean[0] ** 2 + a.dot(secants, sliding**2) + a.dot(dampers, rising**2))
        works = (h * a.dot(force, mean) for force in (drive, ports, used * wheels, unfelt * support, gravity + support))
        return (mean, _shift(call, mean, halfway[2])), (*works, lost, a.dot(rates, (h * rising) ** 2))

    guess = v, _shift(call, v, s.heading + h * s.yaw_rate / 2)
    (mean, shift), (supplied, external, brake, lift, released, lost, stiffened) = a.repeat(improve, guess, p.passes)
    free = mean + (mean - v) * (1 / theta - 1)
    new, spring = laws.speed_limited(call, free), _corners(call, chassis, q + shift).spring
    potential = weight * s.z + a.dot(before.spring**2, 0.5 / chassis.rate)
    raised = weight * shift[3] + a.dot((spring - before.spring) * (spring + before.spring), 0.5 / chassis.rate)
    surplus = kinetic_gain(a, masses, v, new) + raised - supplied - external - lift
    scale, broke = laws.repaid(a, surplus, kinetic_gain(a, masses, 0.0, new), a.size(potential) + a.size(weight * s.z))
    stopped = broke | (pinned & (a.real(a.dot(v, v) + a.dot(new, new)) < ASLEEP**2))

    moving = a.where(stopped, 0.0, 1.0)
    new, free = moving * scale * new, a.where(stopped, v, free)
    numerical = (theta - 0.5) * (a.dot(masses, (free - v) ** 2) + stiffened)
    lines = moving * a.stack(supplied, external, brake, lost, numerical, raised + released - stiffened / 2 + lift)
    total = kinetic_gain(a, masses, 0.0, new) + potential + moving * raised
    gain = kinetic_gain(a, masses, v, new) + moving * raised
    books = laws.closed_books(a, total, gain, lines, kinetic_gain(a, masses, free, new))
    return Step(FourWheelState._make((*(q + moving * shift), *new, steering, push)), books, tuple(free))


def _chassis(call: Call, steering: Tensor, demand: Tensor, share: Tensor) -> _Chassis:
    a, p, xp = call.a, call.p, call.a.xp

    def by_axle(front: Tensor, rear: Tensor) -> Tensor:
        return a.stack(front, front, rear, rear)

    x, y = by_axle(p.to_front, -p.to_rear), p.track / 2 * a.stack(1.0, -1.0, 1.0, -1.0)
    length, angle, high = p.to_front + p.to_rear, by_axle(steering, 0.0), p.cg_height
    c, s = length * xp.cos(angle) - y * xp.sin(angle), length * xp.sin(angle)
    norm = xp.sqrt(c * c + s * s)
    c, s = c / norm, s / norm
    return _Chassis(
        x,
        y,
        by_axle(p.front_spring, p.rear_spring),
        by_axle(p.front_damper, p.rear_damper),
        by_axle(p.to_rear, p.to_front) * (p.mass * p.gravity / length / 2),
        by_axle(share, 1 - share) * (p.mass * demand / 2),
        a.stack(c, s, x * s - y * c, 0.0, high * s, -high * c),
        a.stack(-s, c, x * c + y * s, 0.0, high * c, high * s),
        by_axle(p.front_stiffness, p.rear_stiffness),
    )


def _corners(call: Call, chassis: _Chassis, q: Tensor) -> _Corners:
    a, x, y = call.a, chassis.x, chassis.y
    cos, sin = a.xp.cos(q[2]), a.xp.sin(q[2])
    east, north = q[0] + x * cos - y * sin, q[1] + x * sin + y * cos
    z, sx, sy = call.ground(east, north)
    ahead, left = sx * cos + sy * sin, sy * cos - sx * sin
    spring = a.at_least(chassis.static_load + chassis.rate * (z - (q[3] + y * q[4] - x * q[5])), 0.0)
    return _Corners(spring, a.stack(-ahead, -left, y * ahead - x * left, 1.0, y, -x), east, north)


def _tyres(call: Call, chassis: _Chassis, corners: _Corners, v: Tensor) -> tuple[Tyres, Tensor]:
    """Return the tyres, and the dampers less what would pull a wheel off the road."""
    a, p = call[:2]
    rising, dampers = a.dot(corners.away, v[:, None]), a.where(a.real(corners.spring) > 0, chassis.damper, 0.0)
    pulling = a.real(dampers * rising - corners.spring) > 0
    dampers = a.where(pulling, corners.spring / a.where(pulling, rising, 1.0), dampers)
    loads = a.at_least(corners.spring - dampers * rising, LEAST_LOAD * p.mass * p.gravity)
    force, grip = laws.share_grip(a, chassis.demand, call.grip(corners.east, corners.north) * loads)
    return Tyres(chassis.roll, chassis.side, force, grip, chassis.stiffness), dampers


def _method(
    call: Call, chassis: _Chassis, corners: _Corners, body: tuple[Tensor, Tensor, Tensor], braking: Tensor
) -> tuple[Tensor, Tensor]:
    """Return whether the brakes pin the tyres, and theta."""
    (a, p), (q, v, masses) = call[:2], body
    tyres, dampers = _tyres(call, chassis, corners, v)
    diagonal = a.combine(tyres.side**2, tyres.slip(call, v)[2]) + a.combine(corners.away**2, dampers)
    stiffness = a.dot(diagonal, 1 / masses) + laws.resistance(call, p.mass * p.gravity, v[0]) / p.mass
    slope = a.combine(corners.away, call.slope_gravity * p.mass * p.gravity / 4)
    pull = a.stack(*_ports(call, q[2])) + a.stack(slope[0], slope[1], 0.0)
    at_road = a.stack(v[0] - p.cg_height * v[5], v[1] + p.cg_height * v[4], v[2])
    pinned = braking & laws.holds(call, a.xp.sum(tyres.force, axis=0), pull, at_road)
    return pinned, a.where(pinned, 1.0, laws.implicit_weight(call, at_road[0], stiffness))


def _allowed_twists(call: Call, pinned: Tensor) -> Tensor:
    """Return the identity, or where the tyres stand the projection that makes v_x and v_y follow pitch and roll."""
    a, eye, high = call.a, call.a.identity(6), call.p.cg_height
    rocking = a.stack(high * eye[5], -high * eye[4], 0.0, eye[3], eye[4], eye[5])
    return a.where(pinned, rocking, eye)


def _ports(call: Call, heading: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    cos, sin = call.a.xp.cos(heading), call.a.xp.sin(heading)
    return laws.wrench(call, (cos, sin), (-sin, cos))


def _shift(call: Call, v: Tensor, heading: Tensor) -> Tensor:
    cos, sin = call.a.xp.cos(heading), call.a.xp.sin(heading)
    return call.h * call.a.stack(cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], *v[2:])
