"""The single-track plant's exact step and reference step, in arrays."""

from typing import Any

from sim_nodes.plant.steps import Step
from sim_nodes.twin import laws
from sim_nodes.twin.arrays import Tensor
from sim_nodes.twin.laws import Call, Tyres, kinetic_gain
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.reference_step import ReferenceBooks, ReferenceState


def exact_step(call: Call, s: State) -> Step:
    (a, p, h), xp = call[:3], call.a.xp
    steering, push = laws.actuators(call, s.steering, s.push)
    v, masses, weight = a.stack(*s[4:7]), a.stack(p.mass, p.mass, p.yaw_inertia), p.mass * p.gravity
    _, sx, sy = call.ground(s.x, s.y)
    cos, sin, arms = xp.cos(s.heading), xp.sin(s.heading), a.stack(p.to_front, -p.to_rear)
    g = p.gravity / xp.sqrt(1 + sx**2 + sy**2)
    braking, demand, share = laws.pedals(call, (s.push + push) / 2)
    transfer = a.where(braking, -demand * s.vx / xp.sqrt(s.vx**2 + p.speed_floor**2), demand)
    limits = call.grip(s.x + arms * cos, s.y + arms * sin) * _loads(call, g, transfer)
    tyres = _axles(call, (s.steering + steering) / 2, limits, demand, share)
    wheels = a.combine(tyres.roll, tyres.force)
    drive = a.where(braking, 0.0, wheels)

    uphill = a.stack(sx * cos + sy * sin, sy * cos - sx * sin, 0.0)
    pull = a.stack(*laws.wrench(call, (cos, sin), (-sin, cos))) - call.slope_gravity * weight * uphill
    held = braking & laws.holds(call, xp.sum(tyres.force, axis=0), pull, v)
    stiffness = a.dot(a.combine(tyres.side**2, tyres.slip(call, v)[2]), 1 / masses)
    theta = laws.implicit_weight(call, s.vx, stiffness + laws.resistance(call, p.mass * g, s.vx) / p.mass)

    def improve(guess: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        (mean, shift), k = guess, theta * h
        slope = _discrete_gradient(call, s, shift)
        frame = _frame(call, slope[0], slope[1], s.heading + shift[2] / 2)
        secants, drag = tyres.slip(call, mean)[2], laws.resistance(call, p.mass * g, mean[0])
        matrix = a.identity(3) * masses + k * (a.outer(tyres.side, secants) + laws.planar_terms(call, drag, mean))
        ports = a.stack(*laws.wrench(call, frame[:2, 0], frame[:2, 1]))
        force = drive + ports - call.slope_gravity * weight * a.dot(frame, slope[:, None])
        mean, used = laws.with_brake(a, braking, wheels, *a.solve(matrix, (masses * v + k * force, k * wheels)))
        return (mean, h * a.combine(frame, mean)), (slope, secants, drag, ports, used)

    guess = v, h * a.combine(_frame(call, sx, sy, s.heading), v)
    (mean, shift), (slope, secants, drag, ports, used) = a.repeat(improve, guess, p.passes)
    free = v + (mean - v) / theta
    new, climb = laws.speed_limited(call, free), call.ground(s.x + shift[0], s.y + shift[1])[0] - s.z
    supplied, external = h * a.dot(drive, mean), h * a.dot(ports, mean)
    surplus = kinetic_gain(a, masses, v, new) + call.slope_gravity * weight * climb - supplied - external
    scale, broke = laws.repaid(a, surplus, kinetic_gain(a, masses, 0.0, new), weight * s.z)

    moving = a.where(held | broke, 0.0, 1.0)
    new, free, climb = moving * scale * new, a.where(held | broke, v, free), moving * climb
    lines = moving * a.stack(
        supplied,
        external,
        used * h * a.dot(wheels, mean),
        h * (drag * mean[0] ** 2 + a.dot(secants, a.dot(tyres.side, mean[:, None]) ** 2)),
        (theta - 0.5) * a.dot(masses, (free - v) ** 2),
        weight * (climb - call.slope_gravity * a.dot(slope, shift)),
    )
    x, y, heading = a.stack(s.x, s.y, s.heading) + moving * shift
    total, gain = (
        kinetic_gain(a, masses, 0.0, new) + weight * (s.z + climb),
        kinetic_gain(a, masses, v, new) + weight * climb,
    )
    books = laws.closed_books(a, total, gain, lines, kinetic_gain(a, masses, free, new))
    return Step(State._make((x, y, s.z + climb, heading, *new, steering, push)), books, tuple(free))


def reference_step(call: Call, s: ReferenceState, grade: Tensor, min_speed: Tensor) -> Step:
    (a, p, h), xp = call[:3], call.a.xp
    steering, push = laws.actuators(call, s.steering, s.push)
    v, masses, weight = a.stack(*s[3:6]), a.stack(p.mass, p.mass, p.yaw_inertia), p.mass * p.gravity
    cos, sin, arms = xp.cos(s.heading), xp.sin(s.heading), a.stack(p.to_front + p.to_rear, 0.0)
    limits = call.grip(s.x + arms * cos, s.y + arms * sin) * _loads(call, p.gravity, push)
    tyres = _axles(call, steering, limits, push, a.where(a.real(push) >= 0, p.front_drive, p.front_brake))
    wheels, ports = a.combine(tyres.roll, tyres.force), a.stack(*laws.wrench(call, (cos, sin), (-sin, cos)))

    force = wheels[0] + ports[0] - laws.resistance(call, weight, s.vx) * s.vx - weight * grade
    speed = a.clip(s.vx + h * force / p.mass, min_speed, p.max_speed)

    def improve(lateral: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        vy, r = lateral
        guess = a.stack(speed, vy, r)
        _, side_forces, secants = tyres.slip(call, guess)
        miss = v + h * (wheels + ports + a.combine(tyres.side, side_forces)) / masses - guess
        m = a.identity(3) + h * a.outer(tyres.side, secants) / masses[:, None]
        upper, first = m[1, 2] + h * speed, miss[1] - h * speed * r
        determinant = a.at_least(m[1, 1] * m[2, 2] - upper * m[2, 1], 0.05)
        dvy, dr = (m[2, 2] * first - upper * miss[2]) / determinant, (m[1, 1] * miss[2] - m[2, 1] * first) / determinant
        front = side_forces[0] - secants[0] * (tyres.side[1, 0] * dvy + tyres.side[2, 0] * dr)
        return (vy + dvy, r + dr), (front,)

    (vy, r), (front,) = a.repeat(improve, (v[1], v[2]), p.passes)
    free = a.stack(s.vx + h * ((force + front * tyres.side[0, 0]) / p.mass + vy * r), vy, r)

    vx = a.clip(free[0], min_speed, p.max_speed)
    kinematic = vx * xp.tan(steering) / (p.to_front + p.to_rear)
    blend = 0.5 - xp.tanh((xp.sqrt(vx**2 + p.speed_floor**2) - p.blend_speed) / (2 * p.blend_width)) / 2
    blend = a.where(a.real(a.array(p.blend_speed)) > 0, blend, 0.0)
    vy, r = vy + blend * (p.to_rear * kinematic - vy), r + blend * (kinematic - r)
    new, heading, aside = a.stack(vx, vy, r), s.heading + h * r, vy - p.to_rear * r
    cos, sin = xp.cos(heading), xp.sin(heading)
    x, y = s.x + h * (cos * vx - sin * aside), s.y + h * (sin * vx + cos * aside)

    def powers(at: Tensor) -> Tensor:
        w, side_forces, secants = tyres.slip(call, at)
        lost = laws.resistance(call, weight, at[0]) * at[0] ** 2 + a.dot(secants, w**2)
        floor = a.dot(w, side_forces + secants * w)
        return a.stack(a.dot(wheels, at), a.dot(ports, at), lost, floor, -weight * grade * at[0])

    supplied, external, lost, floor, climbed = lines = h / 2 * (powers(v) + powers(free))
    gain, limiter, drive = (
        kinetic_gain(a, masses, v, new),
        kinetic_gain(a, masses, free, new),
        a.at_least(supplied, 0.0),
    )
    residual = gain - (supplied + external - lost + floor + climbed + limiter)
    books = ReferenceBooks._make(
        (kinetic_gain(a, masses, 0.0, new), gain, *lines, limiter, residual, drive, drive - supplied)
    )
    return Step(ReferenceState(x, y, heading, vx, vy, r, steering, push), books, tuple(free))


def _loads(call: Call, g: Tensor, acceleration: Tensor) -> Tensor:
    a, p = call[:2]
    shares = a.stack(g * p.to_rear - acceleration * p.cg_height, g * p.to_front + acceleration * p.cg_height)
    return p.mass * a.at_least(shares / (p.to_front + p.to_rear), p.min_load * g)


def _axles(call: Call, steering: Tensor, limits: Tensor, demand: Tensor, share: Tensor) -> Tyres:
    a, p = call[:2]
    angles, arms = a.stack(steering, 0.0), a.stack(p.to_front, -p.to_rear)
    c, s = a.xp.cos(angles), a.xp.sin(angles)
    force, grip = laws.share_grip(a, a.stack(share, 1 - share) * (p.mass * demand), limits)
    return Tyres(
        a.stack(c, s, arms * s), a.stack(-s, c, arms * c), force, grip, a.stack(p.front_stiffness, p.rear_stiffness)
    )


def _frame(call: Call, sx: Tensor, sy: Tensor, heading: Tensor) -> Tensor:
    """Return the matrix that turns a twist in the tangent plane into the rates of x, y and heading."""
    a, xp = call.a, call.a.xp
    c, s = xp.cos(heading), xp.sin(heading)
    rise = sx * c + sy * s
    level, up = 1 / xp.sqrt(1 + rise**2), 1 / xp.sqrt(1 + sx**2 + sy**2)
    return a.stack(
        a.stack(level * c, -up * level * (s + sy * rise), 0.0),
        a.stack(level * s, up * level * (c + sx * rise), 0.0),
        a.stack(0.0, 0.0, up * (1 + rise**2)),
    )


def _discrete_gradient(call: Call, s: State, shift: Tensor) -> Tensor:
    """Return the slope half way, corrected so that it gives the step's true change of height, and a 0."""
    a, (dx, dy, _) = call.a, shift
    _, sx, sy = call.ground(s.x + dx / 2, s.y + dy / 2)
    far = a.real(dx * dx + dy * dy) > max(1e-8, 1e4 * a.epsilon)  # on a shorter step the correction is round-off
    length = a.xp.sqrt(a.where(far, dx * dx + dy * dy, 1.0))
    missed = call.ground(s.x + dx, s.y + dy)[0] - s.z - sx * dx - sy * dy
    correction = a.where(far, a.clip(missed / length, -0.05, 0.05) / length, 0.0)
    return a.stack(sx + correction * dx, sy + correction * dy, 0.0)
