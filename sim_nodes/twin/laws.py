"""What the twins share: the actuators, the tyre, the ports, and the rules that pick how a step is taken.

These are the laws of running_gear.py and tyre.py in vehicle/port_hamiltonian, written a second time as a check.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_nodes.twin.arrays import Arrays, Tensor
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, ENERGY_FLOOR, HOLD_SPEED, SLOW_TOP_SPEED
from sim_nodes.vehicle.port_hamiltonian.tyre import CREEP_SPEED
from sim_nodes.vehicle.ports import Port

_FAR_PAST_GRIP = 1e4  # At this demand over grip the force has saturated, and float32 still holds its 8th power.
_LEAST_SCALE = 1e-12

Car = Any  # It has the fields of PlantParameters, of which some may be arrays.
Surface = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]  # It turns x and y into z, dz/dx and dz/dy.
Friction = Callable[[Tensor, Tensor], Tensor]


class StepContext(NamedTuple):
    """All that one step is given besides the state."""

    arrays: Arrays
    parameters: Car
    h: float
    steering: Tensor
    acceleration: Tensor
    ports: Sequence[Port]
    direction: Tensor = 1.0
    surface: Surface | None = None
    friction: Friction | None = None
    slope_gravity: float = 1.0

    def ground(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        """Return the height and its derivatives in x and y."""
        values = self.surface(x, y) if self.surface else (0.0, 0.0, 0.0)
        return tuple(self.arrays.batch(value, tuple(x.shape)) for value in values)

    def grip(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the friction coefficient."""
        if self.friction is None:
            return self.parameters.friction
        return self.parameters.friction * self.arrays.at_least(self.arrays.array(self.friction(x, y)), _LEAST_SCALE)


def actuators(context: StepContext, steering: Tensor, push: Tensor) -> tuple[Tensor, Tensor]:
    a = context.arrays
    p = context.parameters
    h = context.h

    def lag(time_constant: Tensor) -> Tensor:
        has_lag = a.real(a.array(time_constant)) > 0
        return a.where(has_lag, -a.xp.expm1(-h / a.where(has_lag, time_constant, 1.0)), 1.0)

    turn = lag(p.steering_lag) * (a.clip(context.steering, -p.max_steering, p.max_steering) - steering)
    limited = a.real(a.array(p.steering_rate)) > 0
    most = a.where(limited, p.steering_rate * h, 1.0)
    change = lag(p.drive_lag) * (a.clip(context.acceleration, p.min_acceleration, p.max_acceleration) - push)
    return steering + a.where(limited, most * a.xp.tanh(turn / most), turn), push + change


def pedals(context: StepContext, push: Tensor) -> tuple[Tensor, Tensor]:
    """Return whether the car brakes, and the force per unit mass that is asked of the wheels or of their brakes."""
    a = context.arrays
    braking = a.real(push) < BRAKING
    return braking, a.where(braking, -push, context.direction * a.at_least(push, 0.0))


def driving_force(a: Arrays, demand: Tensor, limit: Tensor) -> Tensor:
    ratio = a.clip(demand / limit, -_FAR_PAST_GRIP, _FAR_PAST_GRIP)
    return limit * ratio / (1 + ratio**8) ** 0.125


def pedal_forces(
    context: StepContext, braking: Tensor, demand: Tensor, front_limit: Tensor, rear_limit: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the forces of a front and a rear tyre that share `demand`. What one cannot brake goes to the other."""
    a = context.arrays
    p = context.parameters
    front = a.at_most(a.at_least(p.front_brake * demand, demand - rear_limit), front_limit)
    rear = a.at_most(demand - front, rear_limit)
    return (
        a.where(braking, front, driving_force(a, p.front_drive * demand, front_limit)),
        a.where(braking, rear, driving_force(a, (1 - p.front_drive) * demand, rear_limit)),
    )


class Slips(NamedTuple):
    """What the tyres do at one twist, with an entry for each axle or wheel."""

    force: Tensor  # This is 0 where the wheel is locked.
    secant: Tensor  # S_i
    skid: Tensor  # K_i
    rolling: Tensor


class Tyres(NamedTuple):
    """An entry for each axle or wheel."""

    roll: Tensor  # t_i
    side: Tensor  # n_i
    load: Tensor
    limit: Tensor
    force: Tensor  # This is X_i when driving, and the brake's capacity when braking.
    stiffness: Tensor

    def share_left(self, a: Arrays) -> Tensor:
        """Return the share of the friction that the force along the wheel leaves for cornering."""
        return a.xp.sqrt(1 - 0.9975 * (self.force / self.limit) ** 2)

    def on_curve(self, context: StepContext, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the side speeds w, and by Pacejka's curve the side forces Y and the secants S."""
        a = context.arrays
        p = context.parameters
        xp = context.arrays.xp
        grip = self.limit * self.share_left(a)
        w = a.dot(self.side, v[:, None])
        u = xp.sqrt(a.dot(self.roll, v[:, None]) ** 2 + p.speed_floor**2)
        slip = -self.stiffness * xp.atan(w / u)
        force = grip * xp.sin(p.tyre_shape * xp.atan(slip))
        small = a.real(slip) ** 2 < 1e-8
        linear = grip * p.tyre_shape * self.stiffness * u / (u * u + w * w)
        return w, force, a.where(small, linear, -force / a.where(small, 1.0, w))

    def slips(self, context: StepContext, braking: Tensor, v: Tensor) -> Slips:
        a = context.arrays
        p = context.parameters
        xp = context.arrays.xp
        w, _, curve = self.on_curve(context, v)
        u = a.dot(self.roll, v[:, None])
        used = a.where(braking, self.force / self.limit, 0.0)
        is_spent = braking & (a.real(self.force - self.limit) >= 0)
        locked = is_spent | (a.real(used**2 * (u * u + w * w) - u * u) > CREEP_SPEED**2)
        speed_squared = u * u + w * w + CREEP_SPEED**2
        coulomb = self.limit / xp.sqrt(speed_squared)
        sliding = self.limit / xp.sqrt(a.at_least(speed_squared, (w / self.share_left(a)) ** 2))
        floored_squared = u * u + p.speed_floor**2
        spare = self.limit * a.at_least(xp.sqrt(floored_squared / (floored_squared + w * w)) - used, 0.0)
        return Slips(
            force=a.where(locked, 0.0, self.force),
            secant=a.where(locked, coulomb, a.at_least(curve, sliding)),
            skid=a.where(locked, coulomb, 0.0),
            rolling=a.where(locked, 0.0, a.at_most(p.rolling_resistance * self.load, spare)),
        )

    def damping(self, a: Arrays, slips: Slips) -> Tensor:
        """Return the tyres' part of R."""
        return a.outer(self.side, slips.secant) + a.outer(self.roll, slips.skid)

    def diagonal(self, a: Arrays, slips: Slips) -> Tensor:
        """Return the diagonal of that."""
        return a.combine(self.side**2, slips.secant) + a.combine(self.roll**2, slips.skid)

    def dissipation(self, a: Arrays, slips: Slips, v: Tensor) -> Tensor:
        across = a.dot(slips.secant, a.dot(self.side, v[:, None]) ** 2)
        return across + a.dot(slips.skid, a.dot(self.roll, v[:, None]) ** 2)


def drag(context: StepContext, slips: Slips, v: Tensor) -> Tensor:
    """Return the diagonal that the air and the rolling resistance give R."""
    a = context.arrays
    p = context.parameters
    moves = a.stack(*(1.0, 1.0, 0.0, 1.0, 0.0, 0.0)[: len(v)])  # These components of the twist are no rotations.
    air = p.drag * a.xp.sqrt(a.dot(moves, v**2) + p.speed_floor**2)
    rolling = a.xp.sum(slips.rolling, axis=0) / a.xp.sqrt(v[0] ** 2 + p.speed_floor**2)
    return air * moves + rolling * a.identity(len(v))[0]


def turning(context: StepContext, v: Tensor) -> Tensor:
    """Return J."""
    a = context.arrays
    px, py = context.parameters.mass * v[0], context.parameters.mass * v[1]
    zeros = (0.0,) * (len(v) - 3)  # The four-wheel twist has three more components.
    rows = [a.stack(0.0, 0.0, py, *zeros), a.stack(0.0, 0.0, -px, *zeros), a.stack(-py, px, 0.0, *zeros)]
    rows += [a.xp.zeros_like(v)] * len(zeros)
    return a.xp.stack(rows)


def frame(context: StepContext, sx: Tensor, sy: Tensor, heading: Tensor) -> Tensor:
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


def slope_pull(context: StepContext, axes: Tensor, slope: Tensor) -> Tensor:
    """Return the part of the weight that lies in the plane of the road. `axes` is what `frame` returns."""
    p = context.parameters
    return -context.slope_gravity * p.mass * p.gravity * context.arrays.dot(axes, slope[:, None])


def wrench(context: StepContext, ahead: Sequence[Tensor], left: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the ports' force and yaw torque on a body whose x and y axes have these horizontal parts."""
    total = 0.0, 0.0, 0.0
    for port in context.ports:
        x, y = port.force_x, port.force_y
        if not port.in_body:
            x, y = x * ahead[0] + y * ahead[1], x * left[0] + y * left[1]
        total = total[0] + x, total[1] + y, total[2] + port.torque + port.at_x * y - port.at_y * x
    return total


def holds(context: StepContext, capacity: Tensor, limits: Tensor, pull: Tensor, v: Tensor) -> Tensor:
    """Say where brakes of this capacity, on axles with these friction limits, pin the car against a wrench."""
    a = context.arrays
    p = context.parameters
    length = p.to_front + p.to_rear
    across = a.stack(pull[1] * p.to_rear + pull[2], pull[1] * p.to_front - pull[2]) / length
    left = a.real(limits**2 - across**2)
    along = a.magnitude(pull[0])
    bears = a.xp.all(left >= 0, axis=0) & (along <= a.xp.sum(a.xp.sqrt(a.xp.abs(left)), axis=0))
    stoppable = a.real(a.clip(capacity / p.mass * context.h, HOLD_SPEED / 100, HOLD_SPEED))
    is_slow = (
        (a.magnitude(v[0]) < stoppable) & (a.magnitude(v[1]) < HOLD_SPEED) & (a.magnitude(length * v[2]) < HOLD_SPEED)
    )
    return is_slow & bears & (along <= a.real(capacity))


def implicit_weight(context: StepContext, speed: Tensor, stiffness: Tensor) -> Tensor:
    """Return theta: the midpoint rule, unless the car may stop in this step or tr(R / M) is high enough to ring."""
    a = context.arrays
    may_stop = a.real(a.magnitude(speed) - 2 * context.parameters.gravity * context.h) <= 0
    return a.where(may_stop, 1.0, 1 - 1 / a.at_least(context.h * stiffness, 2.0))


def with_brake(a: Arrays, braking: Tensor, brakes: Tensor, mean: Tensor, response: Tensor) -> tuple[Tensor, Tensor]:
    """Return the twist after Coulomb friction, and the share of the brakes' capacity that it took."""
    braking = braking & (a.real(a.dot(brakes, brakes)) > 0)  # No brake slips once all wheels are locked.
    to_stop = a.dot(brakes, mean) / a.where(braking, a.dot(brakes, response), 1.0)
    share = a.where(braking, a.clip(to_stop, -1, 1), 0.0)
    return mean - share * response, share


def governed(context: StepContext, speed: Tensor) -> StepContext:
    """Return the context with the drive cut where the car is beyond its top speed."""
    a = context.arrays
    is_too_fast = a.real(context.direction * speed - _top_speed(context)) > 0
    return context._replace(
        acceleration=a.where(is_too_fast, a.at_most(context.acceleration, 0.0), context.acceleration)
    )


def speed_limited(context: StepContext, old: Tensor, new: Tensor) -> Tensor:
    """Return the new twist, whose speed may not grow beyond the top speed."""
    a = context.arrays
    lowest = a.at_most(-_top_speed(context), old[0])
    return a.stack(a.clip(new[0], lowest, a.at_least(context.parameters.max_speed, old[0])), *new[1:])


def _top_speed(context: StepContext) -> Tensor:
    a = context.arrays
    forward = a.array(context.parameters.max_speed)
    backward = a.at_least(forward / 4, a.at_most(forward, SLOW_TOP_SPEED))
    return a.where(a.real(a.array(context.direction)) < 0, backward, forward)


def surplus_scale(a: Arrays, surplus: Tensor, kinetic: Tensor, potential: Tensor) -> tuple[Tensor, Tensor]:
    """Return the factor on the twist that takes back energy gained for nothing, and whether even stopping fails to."""
    has_surplus = a.real(surplus) > a.real(a.at_least(16 * a.epsilon * a.magnitude(potential), ENERGY_FLOOR))
    must_stop = has_surplus & (a.real(surplus - kinetic) >= 0)
    pays = has_surplus & ~must_stop
    return a.xp.sqrt(1 - a.where(pays, surplus, 0.0) / a.where(pays, kinetic, 1.0)), must_stop


def kinetic_gain(a: Arrays, masses: Tensor, old: Tensor, new: Tensor) -> Tensor:
    return a.dot(masses, (new - old) * (new + old)) / 2


def closed_books(a: Arrays, total: Tensor, gain: Tensor, lines: Tensor, limiter: Tensor) -> Books:
    """Return the books, with whatever the lines do not explain as the residual."""
    supplied, external, brake, dissipated, numerical, terrain = lines
    residual = gain - (supplied + external - brake - dissipated - numerical + terrain + limiter)
    return Books._make((total, gain, *lines, limiter, a.batch(0.0), residual))
