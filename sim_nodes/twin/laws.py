"""What the twins share: the actuators, the tyre, the ports, and the rules that pick how a step is taken."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_nodes.twin.arrays import Arrays, Tensor
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.ports import Port
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, ENERGY_FLOOR, HOLD_SPEED

_FAR_PAST_GRIP = 1e4  # demand over grip at which the force has saturated, and whose 8th power float32 still holds
_LEAST_SCALE = 1e-12

Car = Any  # the fields of PlantParameters, of which some may be arrays
Surface = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]  # x, y -> z, dz/dx, dz/dy
Friction = Callable[[Tensor, Tensor], Tensor]


class Call(NamedTuple):
    """All that one step is given besides the state."""

    a: Arrays
    p: Car
    h: float
    steering: Tensor
    acceleration: Tensor
    ports: Sequence[Port]
    direction: Tensor = 1.0
    surface: Surface | None = None
    friction: Friction | None = None
    slope_gravity: float = 1.0

    def ground(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.a.batch(v, tuple(x.shape)) for v in (self.surface(x, y) if self.surface else (0.0, 0.0, 0.0)))

    def grip(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the friction coefficient."""
        if self.friction is None:
            return self.p.friction
        return self.p.friction * self.a.at_least(self.a.array(self.friction(x, y)), _LEAST_SCALE)


def actuators(call: Call, steering: Tensor, push: Tensor) -> tuple[Tensor, Tensor]:
    a, p, h = call[:3]

    def lag(time_constant: Tensor) -> Tensor:
        slow = a.real(a.array(time_constant)) > 0
        return a.where(slow, -a.xp.expm1(-h / a.where(slow, time_constant, 1.0)), 1.0)

    turn = lag(p.steering_lag) * (a.clip(call.steering, -p.max_steering, p.max_steering) - steering)
    limited = a.real(a.array(p.steering_rate)) > 0
    most = a.where(limited, p.steering_rate * h, 1.0)
    change = lag(p.drive_lag) * (a.clip(call.acceleration, p.min_acceleration, p.max_acceleration) - push)
    return steering + a.where(limited, most * a.xp.tanh(turn / most), turn), push + change


def pedals(call: Call, push: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return whether the car brakes, the force per unit mass that is asked of the wheels, and the front's share."""
    a, p = call[:2]
    braking = a.real(push) < BRAKING
    demand = a.where(braking, -push, call.direction * a.at_least(push, 0.0))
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
    force: Tensor  # X_i when driving, the brake's capacity when braking
    grip: Tensor
    stiffness: Tensor

    def slip(self, call: Call, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the side speeds w, the side forces Y and the secants S."""
        a, p, xp = call.a, call.p, call.a.xp
        w, u = a.dot(self.side, v[:, None]), xp.sqrt(a.dot(self.roll, v[:, None]) ** 2 + p.speed_floor**2)
        slip = -self.stiffness * xp.atan(w / u)
        force, small = self.grip * xp.sin(p.tyre_shape * xp.atan(slip)), a.real(slip) ** 2 < 1e-8
        linear = self.grip * p.tyre_shape * self.stiffness * u / (u * u + w * w)
        return w, force, a.where(small, linear, -force / a.where(small, 1.0, w))


def resistance(call: Call, weight: Tensor, vx: Tensor) -> Tensor:
    speed = call.a.xp.sqrt(vx**2 + call.p.speed_floor**2)
    return call.p.drag * speed + call.p.rolling_resistance * weight / speed


def planar_terms(call: Call, drag: Tensor, v: Tensor) -> Tensor:
    """Return c_x e_x e_x' - J."""
    a, px, py, rest = call.a, call.p.mass * v[0], call.p.mass * v[1], (0.0,) * (len(v) - 3)
    rows = a.stack(drag, 0.0, -py, *rest), a.stack(0.0, 0.0, px, *rest), a.stack(py, -px, 0.0, *rest)
    return a.xp.stack([*rows, *[a.xp.zeros_like(v)] * len(rest)])


def wrench(call: Call, ahead: Sequence[Tensor], left: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the ports' force and yaw torque on a body whose x and y axes have these horizontal parts."""
    total = 0.0, 0.0, 0.0
    for x, y, at_x, at_y, torque, in_body in call.ports:
        if not in_body:
            x, y = x * ahead[0] + y * ahead[1], x * left[0] + y * left[1]
        total = total[0] + x, total[1] + y, total[2] + torque + at_x * y - at_y * x
    return total


def holds(call: Call, capacity: Tensor, pull: Tensor, v: Tensor) -> Tensor:
    a, p, h = call[:3]
    length, pull = p.to_front + p.to_rear, a.real(pull)
    needed = a.xp.sqrt(pull[0] ** 2 + pull[1] ** 2) + 2 * a.size(pull[2] / length)
    stoppable = a.real(a.clip(capacity / p.mass * h, HOLD_SPEED / 100, HOLD_SPEED))
    slow = (a.size(v[0]) < stoppable) & (a.size(v[1]) < HOLD_SPEED) & (a.size(length * v[2]) < HOLD_SPEED)
    return slow & (a.real(capacity) >= needed)


def implicit_weight(call: Call, speed: Tensor, stiffness: Tensor) -> Tensor:
    a, p, h = call[:3]
    return a.where(a.real(a.size(speed) - 2 * p.gravity * h) <= 0, 1.0, 1 - 1 / a.at_least(h * stiffness, 2.0))


def with_brake(a: Arrays, braking: Tensor, brakes: Tensor, mean: Tensor, response: Tensor) -> tuple[Tensor, Tensor]:
    """Return the twist after Coulomb friction, and the share of the brakes' capacity that it took."""
    share = a.where(braking, a.clip(a.dot(brakes, mean) / a.where(braking, a.dot(brakes, response), 1.0), -1, 1), 0.0)
    return mean - share * response, share


def speed_limited(call: Call, v: Tensor) -> Tensor:
    return call.a.stack(call.a.clip(v[0], -call.p.max_speed / 4, call.p.max_speed), *v[1:])


def repaid(a: Arrays, surplus: Tensor, kinetic: Tensor, potential: Tensor) -> tuple[Tensor, Tensor]:
    """Return the factor on the twist that takes back energy gained for nothing, and whether even stopping fails to."""
    overdrawn = a.real(surplus) > a.real(a.at_least(16 * a.epsilon * a.size(potential), ENERGY_FLOOR))
    broke = overdrawn & (a.real(surplus - kinetic) >= 0)
    pays = overdrawn & ~broke
    return a.xp.sqrt(1 - a.where(pays, surplus, 0.0) / a.where(pays, kinetic, 1.0)), broke


def kinetic_gain(a: Arrays, masses: Tensor, old: Tensor, new: Tensor) -> Tensor:
    return a.dot(masses, (new - old) * (new + old)) / 2


def closed_books(a: Arrays, total: Tensor, gain: Tensor, lines: Tensor, limiter: Tensor) -> Books:
    supplied, external, brake, dissipated, numerical, terrain = lines
    residual = gain - (supplied + external - brake - dissipated - numerical + terrain + limiter)
    return Books._make((total, gain, *lines, limiter, a.batch(0.0), residual))
