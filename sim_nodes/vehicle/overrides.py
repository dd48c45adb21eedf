"""Pedals, steering and a gear that a scenario imposes on the ego, over whoever drives it."""

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

from sim_nodes.vehicle.commands import Command, Gear


class Control(enum.IntEnum):
    THROTTLE = 0
    BRAKE = 1
    CLUTCH = 2
    PARKING_BRAKE = 3
    STEERING_WHEEL = 4
    GEAR = 5


class Override(NamedTuple):
    """The throttle and the brakes are in m/s², the steering is the tyre angle, and the clutch is open at 1."""

    control: Control
    value: float
    max_rate: float = math.inf


class Overrider:
    """A control moves from where the driver had it, at its rate. It is the driver's again as soon as it is released."""

    def __init__(self) -> None:
        self._positions: dict[Control, float] = {}

    def __call__(self, command: Command, overrides: Sequence[Override], dt: float) -> Command:
        if not overrides:
            self._positions = {}
            return command
        drivers = {
            Control.THROTTLE: max(command.acceleration, 0.0),
            Control.BRAKE: max(-command.acceleration, 0.0),
            Control.CLUTCH: 0.0,
            Control.PARKING_BRAKE: 0.0,
            Control.STEERING_WHEEL: command.steering,
            Control.GEAR: float(command.gear),
        }
        before = drivers | self._positions
        self._positions = {each.control: _moved(before[each.control], each, dt) for each in overrides}
        positions = drivers | self._positions
        command = command._replace(steering=positions[Control.STEERING_WHEEL])
        if self._positions.keys() == {Control.STEERING_WHEEL}:
            return command
        return command._replace(acceleration=self._acceleration(positions), gear=self._gear(positions), speed=None)

    def _acceleration(self, positions: dict[Control, float]) -> float:
        """As in a real car, braking cuts the driver's own throttle."""
        braking = positions[Control.BRAKE] + positions[Control.PARKING_BRAKE]
        if braking > 0 and Control.THROTTLE not in self._positions:
            return -braking
        return positions[Control.THROTTLE] * (1 - positions[Control.CLUTCH]) - braking

    def _gear(self, positions: dict[Control, float]) -> Gear:
        """A driver holds a standing car in park. That counts as its braking, and so gives way to a brake's override."""
        gear = Gear(round(positions[Control.GEAR]))
        if gear == Gear.PARK and Control.BRAKE in self._positions and Control.GEAR not in self._positions:
            return Gear.DRIVE
        return gear


def _moved(position: float, override: Override, dt: float) -> float:
    reach = override.max_rate * dt
    if abs(override.value - position) <= reach:
        return override.value
    return position + math.copysign(reach, override.value - position)
