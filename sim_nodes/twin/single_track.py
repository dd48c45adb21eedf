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
    steering, push = laws.actuators(laws.governed(context, s.vx), s.steering, s.push)
    v = a.stack(s.vx, s.vy, s.yaw_rate)
    masses = a.stack(p.mass, p.mass, p.yaw_inertia)
    weight = p.mass * p.gravity

    # The loads and the wheels' forces hold through the step.
    _, sx, sy = context.ground(s.x, s.y)
    cos, sin = xp.cos(s.heading), xp.sin(s.heading)
    arms = a.stack(p.to_front, -p.to_rear)
    g = p.gravity / xp.sqrt(1 + sx**2 + sy**2)
    braking, demand = laws.pedals(context, (s.push + push) / 2)
    friction = context.grip(s.x + arms * cos, s.y + arms * sin) * a.stack(1.0, 1.0)
    grip = g * a.dot(friction, a.stack(p.to_rear, p.to_front)) / (p.to_front + p.to_rear)
    slowing = -demand * s.vx / xp.sqrt(s.vx**2 + s.vy**2 + p.speed_floor**2)
    transfer = a.where(braking, a.where(a.real(demand - grip) >= 0, 0.0, slowing), a.clip(demand, -grip, grip))
    loads = _loads(context, g, transfer)
    forces = a.stack(*laws.pedal_forces(context, braking, p.mass * demand, *(friction * loads)))
    tyres = _axles(context, (s.steering + steering) / 2, loads, friction * loads, forces)

    # Decide whether the brakes hold the car, and how implicit the step is.
    start = laws.frame(context, sx, sy, s.heading)
    pull = a.stack(*laws.wrench(context, start[:2, 0], start[:2, 1]))
    pull = pull + laws.slope_pull(context, start, a.stack(sx, sy, 0.0))
    held = braking & laws.holds(context, xp.sum(forces, axis=0), tyres.limit, pull, v)
    first = tyres.slips(context, braking, v)
    stiffness = a.dot(tyres.diagonal(a, first) + laws.drag(context, first, v), 1 / masses)
    theta = laws.implicit_weight(context, s.vx, stiffness)

    def improve(guess: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        mean, shift = guess
        k = theta * h
        slope, end = _discrete_gradient(context, s, shift)
        frame = laws.frame(context, slope[0], slope[1], s.heading + shift[2] / 2)
        slips = tyres.slips(context, braking, mean)
        drag = laws.drag(context, slips, mean)
        wheels = a.combine(tyres.roll, slips.force)
        drive = a.where(braking, 0.0, wheels)
        matrix = a.identity(3) * (masses + k * drag) + k * (tyres.damping(a, slips) - laws.turning(context, mean))
        ports = a.stack(*laws.wrench(context, frame[:2, 0], frame[:2, 1]))
        force = drive + ports + laws.slope_pull(context, frame, slope)
        unbraked, response = a.solve(matrix, (masses * v + k * force, k * wheels))
        mean, brake_share = laws.with_brake(a, braking, wheels, unbraked, response)
        lost = a.dot(drag, mean**2) + tyres.dissipation(a, slips, mean)
        works = h * a.stack(a.dot(drive, mean), a.dot(ports, mean), brake_share * a.dot(wheels, mean), lost)
        middle = s.heading + shift[2] / 2
        sideways = slope[1] * xp.cos(middle) - slope[0] * xp.sin(middle)
        steepening = (end[0] - sx) * xp.cos(middle) + (end[1] - sy) * xp.sin(middle)
        transport = a.stack(0.0, 0.0, -sideways * steepening / (1 + a.dot(slope, slope)))
        return (mean, h * a.combine(frame, mean) + transport), (slope, works)

    (mean, shift), (slope, works) = a.repeat(improve, (v, h * a.combine(start, v)), p.passes)
    supplied, external, brake, dissipated = works

    # Limit the speed, and take back any energy that the step gained for nothing.
    free = v + (mean - v) / theta
    new = laws.speed_limited(context, v, free)
    climb = context.ground(s.x + shift[0], s.y + shift[1])[0] - s.z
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
        brake,
        dissipated,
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
    loads = _loads(context, p.gravity, push)
    limits = context.grip(s.x + arms * cos, s.y + arms * sin) * loads
    share = a.where(a.real(push) >= 0, p.front_drive, p.front_brake)
    forces = laws.driving_force(a, a.stack(share, 1 - share) * (p.mass * push), limits)
    tyres = _axles(context, steering, loads, limits, forces)
    wheels = a.combine(tyres.roll, tyres.force)
    ports = a.stack(*laws.wrench(context, (cos, sin), (-sin, cos)))

    # Predict the speed, solve for (v_y, r), and correct the speed.
    force = wheels[0] + ports[0] - _resistance(context, s.vx) * s.vx - weight * grade
    speed = a.clip(s.vx + h * force / p.mass, min_speed, p.max_speed)

    def improve(lateral: tuple[Tensor, Tensor]) -> tuple[Any, Any]:
        vy, r = lateral
        guess = a.stack(speed, vy, r)
        _, side_forces, secants = tyres.on_curve(context, guess)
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
        w, side_forces, secants = tyres.on_curve(context, at)
        lost = _resistance(context, at[0]) * at[0] ** 2 + a.dot(secants, w**2)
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


def _axles(context: StepContext, steering: Tensor, loads: Tensor, limits: Tensor, forces: Tensor) -> Tyres:
    a = context.arrays
    p = context.parameters
    angles = a.stack(steering, 0.0)
    arms = a.stack(p.to_front, -p.to_rear)
    c, s = a.xp.cos(angles), a.xp.sin(angles)
    stiffness = a.stack(p.front_stiffness, p.rear_stiffness)
    return Tyres(a.stack(c, s, arms * s), a.stack(-s, c, arms * c), loads, limits, forces, stiffness)


def _resistance(context: StepContext, vx: Tensor) -> Tensor:
    """Return the reference step's c_x."""
    p = context.parameters
    speed = context.arrays.xp.sqrt(vx**2 + p.speed_floor**2)
    return p.drag * speed + p.rolling_resistance * p.mass * p.gravity / speed


def _discrete_gradient(context: StepContext, s: State, shift: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Return the slope half way and a 0, and the slope at the end. The first gives the step's true change of height."""
    a = context.arrays
    dx, dy, _ = shift
    _, sx, sy = context.ground(s.x + dx / 2, s.y + dy / 2)
    # On a shorter step, the correction would be round-off.
    far = a.real(dx * dx + dy * dy) > max(1e-8, 1e4 * a.epsilon)
    length = a.xp.sqrt(a.where(far, dx * dx + dy * dy, 1.0))
    z, end_x, end_y = context.ground(s.x + dx, s.y + dy)
    missed = z - s.z - sx * dx - sy * dy
    correction = a.where(far, a.clip(missed / length, -0.05, 0.05) / length, 0.0)
    return a.stack(sx + correction * dx, sy + correction * dy, 0.0), (end_x, end_y)
