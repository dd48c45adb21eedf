"""What the ego can be told, and how each kind of command becomes steering, acceleration and a gear."""

import enum
import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.vehicle.settings import Performance

GRAVITY = 9.81  # m/s²
MAX_SPEED = 100.0  # m/s
MAX_ACCELERATION = 30.0  # m/s²
_MAX_YAW_RATE = 10.0  # rad/s
_MAX_COORDINATE = 1e7  # m
_HOLDING_ACCELERATION = -3.0  # m/s². This much brake keeps a car still on any real road.
_USUAL_ACCELERATION = 2.0  # m/s². The speed controller asks for no more, unless it is told to.


class Gear(enum.IntEnum):
    """The gears, with Autoware's numbers."""

    NEUTRAL = 1
    DRIVE = 2
    REVERSE = 20
    PARK = 22

    @property
    def direction(self) -> float:
        """The way that the gear drives: 1, -1, or 0 in neutral and park."""
        if self is Gear.DRIVE:
            return 1.0
        return -1.0 if self is Gear.REVERSE else 0.0


class Command(NamedTuple):
    """Tyre angle in rad, positive to the left, and acceleration in m/s² in the gear's direction; negative brakes."""

    steering: float
    acceleration: float
    gear: Gear = Gear.DRIVE
    speed: float | None = None  # A model that is driven by speed obeys this in place of the acceleration.
    # This is true of a command as a stack sent it. Our own commands count on the gear, even in a model that has none.
    raw: bool = False


class SpeedCommand(NamedTuple):
    """Forward speed in m/s, negative in reverse, and yaw rate in rad/s."""

    speed: float
    yaw_rate: float


class AckermannCommand(NamedTuple):
    """Forward speed and tyre angle. An acceleration other than 0 limits how fast the speed changes."""

    speed: float
    steering: float
    acceleration: float = 0.0


ControlCommand = Command | SpeedCommand | AckermannCommand
_Command = TypeVar("_Command", Command, SpeedCommand, AckermannCommand, ControlCommand)


class Placement(NamedTuple):
    """Where to put `base_link`. It lands on the surface nearest to `z`."""

    x: float
    y: float
    z: float
    heading: float
    speed: float = 0.0


def clip_command(command: _Command, max_steering: float) -> tuple[_Command, str]:
    """Return the command clipped and rounded to float32, as Autoware's are, and a warning if it was clipped."""
    limits = {"steering": max_steering, "acceleration": MAX_ACCELERATION, "speed": MAX_SPEED, "yaw_rate": _MAX_YAW_RATE}
    values: list[Any] = []
    warnings = []
    for name, value in zip(command._fields, command, strict=True):
        if name in limits and value is not None:
            require_finite(name, value)
            limit = limits[name]
            if abs(value) > limit + 1e-6:
                warnings.append(f"{name} {value:g} is clipped to {math.copysign(limit, value):g}")
            value = limited(value, limit)
        values.append(value)
    return type(command)(*values), "; ".join(warnings)


def checked(placement: Placement) -> Placement:
    """Return the placement with plain floats, or refuse it."""
    for name, value in placement._asdict().items():
        require_finite(name, value)
    farthest = max(abs(placement.x), abs(placement.y), abs(placement.z))
    if farthest > _MAX_COORDINATE or abs(placement.speed) > MAX_SPEED:
        raise InvalidCommandError(f"refused {placement}: beyond {_MAX_COORDINATE:g} m or {MAX_SPEED:g} m/s")
    return Placement(*map(float, placement))


def gear_for(speed: float) -> Gear:
    if speed == 0:
        return Gear.PARK
    return Gear.DRIVE if speed > 0 else Gear.REVERSE


def stop(steering: float, speed: float, braking: float = -_HOLDING_ACCELERATION) -> Command:
    """Return the command that brakes to rest and stays there."""
    if abs(speed) <= 0.01:
        return Command(steering, _HOLDING_ACCELERATION, Gear.PARK)
    return Command(steering, -braking, gear_for(speed))


def within_jerk(command: Command, last: float, performance: Performance, dt: float) -> Command:
    """Return the command with its acceleration no farther from the `last` one than the vehicle can get in `dt`."""
    lowest = last - performance.max_deceleration_rate * dt
    highest = last + performance.max_acceleration_rate * dt
    return command._replace(acceleration=min(max(command.acceleration, lowest), highest))


class SpeedController:
    """Turns speed commands into acceleration: proportional and integral, with the slope fed forward."""

    GAIN = 1.5  # 1/s
    INTEGRAL_GAIN = 0.5  # 1/s²

    def __init__(self, wheel_base: float, max_steering: float, gravity: float) -> None:
        self._wheel_base = wheel_base
        self._max_steering = max_steering
        self._gravity = gravity
        self.integral = 0.0

    def update(
        self, wanted: SpeedCommand | AckermannCommand, speed: float, pitch: float, last: Command, dt: float
    ) -> Command:
        """Return the command for the next `dt` seconds. `last` is the one that this returned before."""
        steering = self._steering(wanted, last)
        limit = abs(wanted.acceleration) if isinstance(wanted, AckermannCommand) else 0.0
        max_acceleration = limit or _USUAL_ACCELERATION
        max_braking = limit or -_HOLDING_ACCELERATION
        slope = self._gravity * math.sin(pitch)
        direction = math.copysign(1.0, wanted.speed)
        must_change_gear = direction * speed < -0.01 and last.gear.direction != direction
        if wanted.speed == 0 or must_change_gear:
            self.integral = 0.0
            command = stop(steering, speed, max_braking + math.copysign(1.0, speed) * slope)
        else:
            error = direction * (wanted.speed - speed)
            if abs(error) < 0.5:  # Farther from the target, the integral would wind up.
                self.integral += self.INTEGRAL_GAIN * error * dt
            push = min(max(self.GAIN * error + self.integral, -max_braking), max_acceleration)
            command = Command(steering, push - direction * slope, gear_for(direction))
        if limit or command.gear == Gear.PARK:
            return command
        return command._replace(speed=wanted.speed)

    def _steering(self, wanted: SpeedCommand | AckermannCommand, last: Command) -> float:
        if isinstance(wanted, AckermannCommand):
            return wanted.steering
        if wanted.speed == 0:
            return last.steering
        steering = math.atan(self._wheel_base * wanted.yaw_rate / wanted.speed)
        return min(max(steering, -self._max_steering), self._max_steering)


def require_finite(name: str, value: float) -> None:
    if not math.isfinite(value):
        raise InvalidCommandError(f"refused: {name} is {value}")


def limited(value: float, limit: float) -> float:
    """Return the value clipped, and rounded to float32. Kernels call it too."""
    return float(np.float32(min(max(value, -limit), limit)))
