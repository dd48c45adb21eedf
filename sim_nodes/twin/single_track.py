"""The single-track plant's exact step and reference step, in arrays.

The equations and their source are in vehicle/port_hamiltonian: single_track.py, exact_step.py and reference_step.py.
"""

from typing import Any

from sim_nodes.plant.steps import Step
from sim_nodes.twin import laws
from sim_nodes.twin.arrays import Tensor
from sim_nodes.twin.laws import StepContext, Tyres, kinetic_gain
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.reference_step import ReferenceBooks, ReferenceState


def exact_step(context: StepContext, s: State) -> Step:
    a = context.arrays
    p = context.parameters
    h = context.h
    xp = context.arrays.xp
    steering, push = laws.actuators(context, s.steering, s.push)
    v = a.stack(s.vx, s.vy, s.yaw_rate)
    masses = a.stack(p.mass, p.mass, p.yaw_inertia)
    weight = p.mass * p.gravity

    # The loads and the wheels' forces hold through the step.
    _, sx, sy = context.ground(s.x, s.y)
    cos, sin = xp.cos(s.heading), xp.sin(s.heading)
    arms = a.stack(p.to_front, -p.to_rear)
    g = p.gravity / xp.sqrt(1 + sx**2 + sy**2)
    braking, demand, share = laws.pedals(context, (s.push + push) / 2)
    transfer = a.where(braking, -demand * s.vx / xp.sqrt(s.vx**2 + p.speed_floor**2), demand)
    limits = context.grip(s.x + arms * cos, s.y + arms * sin) * _loads(context, g, transfer)
    tyres = _axles(context, (s.steering + steering) / 2, limits, demand, share)
    wheels = a.combine(tyres.roll, tyres.force)
    drive = a.where(braking, 0.0, wheels)

    # Decide whether the brakes hold the car, and how implicit the step is.
    uphill = a.stack(sx * cos + sy * sin, sy * cos - sx * sin, 0.0)
    pull = a.stack(*laws.wrench(context, (cos, sin), (-sin, cos))) - context.slope_gravity * weight * uphill
    held = braking & laws.holds(context, xp.sum(tyres.force, axis=0), pull, v)
    stiffness = a.dot(a.combine(tyres.side**2, tyres.secants(context, v)), 1 / masses)
    theta = laws.implicit_weight(context, s.vx, stiffness + laws.resistance(context, p.mass * g, s.vx) / p.mass)

    def improve(guess: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        mean, shift = guess
        k = theta * h
        slope = _discrete_gradient(context, s, shift)
        frame = _frame(context, slope[0], slope[1], s.heading + shift[2] / 2)
        secants = tyres.secants(context, mean)
        drag = laws.resistance(context, p.mass * g, mean[0])
        matrix = a.identity(3) * masses + k * (a.outer(tyres.side, secants) + laws.planar_terms(context, drag, mean))
        ports = a.stack(*laws.wrench(context, frame[:2, 0], frame[:2, 1]))
        force = drive + ports - context.slope_gravity * weight * a.dot(frame, slope[:, None])
        unbraked, response = a.solve(matrix, (masses * v + k * force, k * wheels))
        mean, brake_share = laws.with_brake(a, braking, wheels, unbraked, response)
        return (mean, h * a.combine(frame, mean)), (slope, secants, drag, ports, brake_share)

    guess = v, h * a.combine(_frame(context, sx, sy, s.heading), v)
    (mean, shift), (slope, secants, drag, ports, brake_share) = a.repeat(improve, guess, p.passes)

    # Limit the speed, and take back any energy that the step gained for nothing.
    free = v + (mean - v) / theta
    new = laws.speed_limited(context, free)
    climb = context.ground(s.x + shift[0], s.y + shift[1])[0] - s.z
    supplied = h * a.dot(drive, mean)
    external = h * a.dot(ports, mean)
    surplus = kinetic_gain(a, masses, v, new) + context.slope_gravity * weight * climb - supplied - external
    scale, must_stop = laws.surplus_scale(a, surplus, kinetic_gain(a, masses, 0.0, new), weight * s.z)

    # Where the car stops, it keeps its place and the lines of the books are zero.
    moving = a.where(held | must_stop, 0.0, 1.0)
    new = moving * scale * new
    free = a.where(held | must_stop, v, free)
    climb = moving * climb
    lines = moving * a.stack(
        supplied,
        external,
        brake_share * h * a.dot(wheels, mean),
        h * (drag * mean[0] ** 2 + a.dot(secants, a.dot(tyres.side, mean[:, None]) ** 2)),
        (theta - 0.5) * a.dot(masses, (free - v) ** 2),
        weight * (climb - context.slope_gravity * a.dot(slope, shift)),
    )
    x, y, heading = a.stack(s.x, s.y, s.heading) + moving * shift
    total = kinetic_gain(a, masses, 0.0, new) + weight * (s.z + climb)
    gain = kinetic_gain(a, masses, v, new) + weight * climb
    books = laws.closed_books(a, total, gain, lines, kinetic_gain(a, masses, free, new))
    return Step(State._make((x, y, s.z + climb, heading, *new, steering, push)), books, tuple(free))


def reference_step(context: StepContext, s: ReferenceState, grade: Tensor, min_speed: Tensor) -> Step:
    a = context.arrays
    p = context.parameters
    h = context.h
    xp = context.arrays.xp
    steering, push = laws.actuators(context, s.steering, s.push)
    v = a.stack(s.vx, s.vy, s.yaw_rate)
    masses = a.stack(p.mass, p.mass, p.yaw_inertia)
    weight = p.mass * p.gravity
    cos, sin = xp.cos(s.heading), xp.sin(s.heading)
    arms = a.stack(p.to_front + p.to_rear, 0.0)
    limits = context.grip(s.x + arms * cos, s.y + arms * sin) * _loads(context, p.gravity, push)
    tyres = _axles(context, steering, limits, push, a.where(a.real(push) >= 0, p.front_drive, p.front_brake))
    wheels = a.combine(tyres.roll, tyres.force)
    ports = a.stack(*laws.wrench(context, (cos, sin), (-sin, cos)))

    # Predict the speed, solve for (v_y, r), and correct the speed.
    force = wheels[0] + ports[0] - laws.resistance(context, weight, s.vx) * s.vx - weight * grade
    speed = a.clip(s.vx + h * force / p.mass, min_speed, p.max_speed)

    def improve(lateral: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        vy, r = lateral
        guess = a.stack(speed, vy, r)
        _, side_forces, secants = tyres.slip(context, guess)
        miss = v + h * (wheels + ports + a.combine(tyres.side, side_forces)) / masses - guess
        m = a.identity(3) + h * a.outer(tyres.side, secants) / masses[:, None]
        upper = m[1, 2] + h * speed
        first = miss[1] - h * speed * r
        determinant = a.at_least(m[1, 1] * m[2, 2] - upper * m[2, 1], 0.05)
        dvy = (m[2, 2] * first - upper * miss[2]) / determinant
        dr = (m[1, 1] * miss[2] - m[2, 1] * first) / determinant
        front = side_forces[0] - secants[0] * (tyres.side[1, 0] * dvy + tyres.side[2, 0] * dr)
        return (vy + dvy, r + dr), (front,)

    (vy, r), (front,) = a.repeat(improve, (v[1], v[2]), p.passes)
    free = a.stack(s.vx + h * ((force + front * tyres.side[0, 0]) / p.mass + vy * r), vy, r)

    # At walking pace, blend into a kinematic bicycle.
    vx = a.clip(free[0], min_speed, p.max_speed)
    kinematic = vx * xp.tan(steering) / (p.to_front + p.to_rear)
    blend = 0.5 - xp.tanh((xp.sqrt(vx**2 + p.speed_floor**2) - p.blend_speed) / (2 * p.blend_width)) / 2
    blend = a.where(a.real(a.array(p.blend_speed)) > 0, blend, 0.0)
    vy = vy + blend * (p.to_rear * kinematic - vy)
    r = r + blend * (kinematic - r)
    new = a.stack(vx, vy, r)
    heading = s.heading + h * r
    aside = vy - p.to_rear * r
    cos, sin = xp.cos(heading), xp.sin(heading)
    x, y = s.x + h * (cos * vx - sin * aside), s.y + h * (sin * vx + cos * aside)

    def powers(at: Tensor) -> Tensor:
        w, side_forces, secants = tyres.slip(context, at)
        lost = laws.resistance(context, weight, at[0]) * at[0] ** 2 + a.dot(secants, w**2)
        floor = a.dot(w, side_forces + secants * w)
        return a.stack(a.dot(wheels, at), a.dot(ports, at), lost, floor, -weight * grade * at[0])

    lines = h / 2 * (powers(v) + powers(free))
    supplied, external, lost, floor, climbed = lines
    gain = kinetic_gain(a, masses, v, new)
    limiter = kinetic_gain(a, masses, free, new)
    drive = a.at_least(supplied, 0.0)
    residual = gain - (supplied + external - lost + floor + climbed + limiter)
    books = ReferenceBooks._make(
        (kinetic_gain(a, masses, 0.0, new), gain, *lines, limiter, residual, drive, drive - supplied)
    )
    return Step(ReferenceState(x, y, heading, vx, vy, r, steering, push), books, tuple(free))


def _loads(context: StepContext, g: Tensor, acceleration: Tensor) -> Tensor:
    """Return the loads on the front and the rear axle."""
    a = context.arrays
    p = context.parameters
    shares = a.stack(g * p.to_rear - acceleration * p.cg_height, g * p.to_front + acceleration * p.cg_height)
    return p.mass * a.at_least(shares / (p.to_front + p.to_rear), p.min_load * g)


def _axles(context: StepContext, steering: Tensor, limits: Tensor, demand: Tensor, share: Tensor) -> Tyres:
    a = context.arrays
    p = context.parameters
    angles = a.stack(steering, 0.0)
    arms = a.stack(p.to_front, -p.to_rear)
    c, s = a.xp.cos(angles), a.xp.sin(angles)
    force, grip = laws.share_grip(a, a.stack(share, 1 - share) * (p.mass * demand), limits)
    return Tyres(
        a.stack(c, s, arms * s), a.stack(-s, c, arms * c), force, grip, a.stack(p.front_stiffness, p.rear_stiffness)
    )


def _frame(context: StepContext, sx: Tensor, sy: Tensor, heading: Tensor) -> Tensor:
    """Return the matrix that turns a twist in the tangent plane into the rates of x, y and heading."""
    a = context.arrays
    xp = context.arrays.xp
    c, s = xp.cos(heading), xp.sin(heading)
    rise = sx * c + sy * s
    level = 1 / xp.sqrt(1 + rise**2)
    up = 1 / xp.sqrt(1 + sx**2 + sy**2)
    return a.stack(
        a.stack(level * c, -up * level * (s + sy * rise), 0.0),
        a.stack(level * s, up * level * (c + sx * rise), 0.0),
        a.stack(0.0, 0.0, up * (1 + rise**2)),
    )


def _discrete_gradient(context: StepContext, s: State, shift: Tensor) -> Tensor:
    """Return the slope half way, corrected so that it gives the step's true change of height, and a 0."""
    a = context.arrays
    dx, dy, _ = shift
    _, sx, sy = context.ground(s.x + dx / 2, s.y + dy / 2)
    # On a shorter step, the correction would be round-off.
    far = a.real(dx * dx + dy * dy) > max(1e-8, 1e4 * a.epsilon)
    length = a.xp.sqrt(a.where(far, dx * dx + dy * dy, 1.0))
    missed = context.ground(s.x + dx, s.y + dy)[0] - s.z - sx * dx - sy * dy
    correction = a.where(far, a.clip(missed / length, -0.05, 0.05) / length, 0.0)
    return a.stack(sx + correction * dx, sy + correction * dy, 0.0)
