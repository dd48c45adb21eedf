"""What the twins share: the actuators, the tyre, the ports, and the rules that pick how a step is taken.

These are the laws of vehicle/port_hamiltonian/running_gear.py, written a second time so that each checks the other.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_nodes.twin.arrays import Arrays, Tensor
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, ENERGY_FLOOR, HOLD_SPEED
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


def pedals(context: StepContext, push: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return whether the car brakes, the force per unit mass that is asked of the wheels, and the front's share."""
    a = context.arrays
    p = context.parameters
    braking = a.real(push) < BRAKING
    demand = a.where(braking, -push, context.direction * a.at_least(push, 0.0))
    return braking, demand, a.where(braking, p.front_brake, p.front_drive)


def share_grip(a: Arrays, demand: Tensor, limit: Tensor) -> tuple[Tensor, Tensor]:
    """Return the force along the wheel, and what the friction circle then leaves for cornering."""
    ratio = a.clip(demand / limit, -_FAR_PAST_GRIP, _FAR_PAST_GRIP)
    used = ratio / (1 + ratio**8) ** 0.125
    return limit * used, limit * a.xp.sqrt(1 - 0.9975 * used**2)


class Tyres(NamedTuple):
    """An entry for each axle or wheel."""

    roll: Tensor  # t_i
    side: Tensor  # n_i
    force: Tensor  # This is X_i when driving, and the brake's capacity when braking.
    grip: Tensor
    stiffness: Tensor

    def slip(self, context: StepContext, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the side speeds w, the side forces Y and the secants S."""
        a = context.arrays
        p = context.parameters
        xp = context.arrays.xp
        w = a.dot(self.side, v[:, None])
        u = xp.sqrt(a.dot(self.roll, v[:, None]) ** 2 + p.speed_floor**2)
        slip = -self.stiffness * xp.atan(w / u)
        force = self.grip * xp.sin(p.tyre_shape * xp.atan(slip))
        small = a.real(slip) ** 2 < 1e-8
        linear = self.grip * p.tyre_shape * self.stiffness * u / (u * u + w * w)
        return w, force, a.where(small, linear, -force / a.where(small, 1.0, w))

    def secants(self, context: StepContext, v: Tensor) -> Tensor:
        _, _, secants = self.slip(context, v)
        return secants


def resistance(context: StepContext, weight: Tensor, vx: Tensor) -> Tensor:
    speed = context.arrays.xp.sqrt(vx**2 + context.parameters.speed_floor**2)
    return context.parameters.drag * speed + context.parameters.rolling_resistance * weight / speed


def planar_terms(context: StepContext, drag: Tensor, v: Tensor) -> Tensor:
    """Return c_x e_x e_x' - J."""
    a = context.arrays
    px, py = context.parameters.mass * v[0], context.parameters.mass * v[1]
    zeros = (0.0,) * (len(v) - 3)  # The four-wheel twist has three more components.
    rows = [a.stack(drag, 0.0, -py, *zeros), a.stack(0.0, 0.0, px, *zeros), a.stack(py, -px, 0.0, *zeros)]
    rows += [a.xp.zeros_like(v)] * len(zeros)
    return a.xp.stack(rows)


def wrench(context: StepContext, ahead: Sequence[Tensor], left: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the ports' force and yaw torque on a body whose x and y axes have these horizontal parts."""
    total = 0.0, 0.0, 0.0
    for port in context.ports:
        x, y = port.force_x, port.force_y
        if not port.in_body:
            x, y = x * ahead[0] + y * ahead[1], x * left[0] + y * left[1]
        total = total[0] + x, total[1] + y, total[2] + port.torque + port.at_x * y - port.at_y * x
    return total


def holds(context: StepContext, capacity: Tensor, pull: Tensor, v: Tensor) -> Tensor:
    """Say where brakes of this capacity pin the car against a force and yaw torque."""
    a = context.arrays
    p = context.parameters
    h = context.h
    length = p.to_front + p.to_rear
    pull = a.real(pull)
    needed = a.xp.sqrt(pull[0] ** 2 + pull[1] ** 2) + 2 * a.magnitude(pull[2] / length)
    stoppable = a.real(a.clip(capacity / p.mass * h, HOLD_SPEED / 100, HOLD_SPEED))
    is_slow = (
        (a.magnitude(v[0]) < stoppable) & (a.magnitude(v[1]) < HOLD_SPEED) & (a.magnitude(length * v[2]) < HOLD_SPEED)
    )
    return is_slow & (a.real(capacity) >= needed)


def implicit_weight(context: StepContext, speed: Tensor, stiffness: Tensor) -> Tensor:
    """Return theta: the midpoint rule, unless the car may stop in this step or tr(R / M) is high enough to ring."""
    a = context.arrays
    may_stop = a.real(a.magnitude(speed) - 2 * context.parameters.gravity * context.h) <= 0
    return a.where(may_stop, 1.0, 1 - 1 / a.at_least(context.h * stiffness, 2.0))


def with_brake(a: Arrays, braking: Tensor, brakes: Tensor, mean: Tensor, response: Tensor) -> tuple[Tensor, Tensor]:
    """Return the twist after Coulomb friction, and the share of the brakes' capacity that it took."""
    to_stop = a.dot(brakes, mean) / a.where(braking, a.dot(brakes, response), 1.0)
    share = a.where(braking, a.clip(to_stop, -1, 1), 0.0)
    return mean - share * response, share


def speed_limited(context: StepContext, v: Tensor) -> Tensor:
    return context.arrays.stack(
        context.arrays.clip(v[0], -context.parameters.max_speed / 4, context.parameters.max_speed), *v[1:]
    )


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
