"""The ego's levers and switches as they were last set from outside, and which of several commands counts."""

import enum
from typing import NamedTuple

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.vehicle.commands import Command, ControlCommand, Gear

UNSET = -1  # a lever that nobody has touched
_NO_GEAR = 0
# Autoware's numbers. It has 18 drive gears, two low ones and two for reverse.
_GEARS = {
    _NO_GEAR: Gear.PARK,
    **dict.fromkeys((*range(2, 20), 23, 24), Gear.DRIVE),
    **dict.fromkeys((20, 21), Gear.REVERSE),
    **{int(gear): gear for gear in Gear},
}
_HIGHEST = {"gear": max(_GEARS), "manual_gear": max(_GEARS), "turn": 3, "hazard": 2}


class Source(enum.IntEnum):
    """Where a command came from. Of those that are fresh the first counts; in manual mode, only the last."""

    PYTHON = 0
    CONTROL = 1
    ACKERMANN = 2
    CMD_VEL = 3
    MANUAL = 4


class VehicleStatus(NamedTuple):
    """What the ego reports of its controls, with Autoware's numbers."""

    gear: int
    turn: int
    hazard: int
    manual: bool
    commanded: bool  # a command has come from outside in this run


class Controls:
    def __init__(self, engaged: bool) -> None:
        self.engaged, self.manual = engaged, False
        self._levers = dict.fromkeys(_HIGHEST, UNSET)
        self._commands: dict[Source, tuple[ControlCommand, int]] = {}  # With the time at which each came.
        self.time = 0

    @property
    def commanded(self) -> bool:
        return bool(self._commands)

    def set(self, lever: str, position: int) -> None:
        if not 0 <= position <= _HIGHEST[lever]:
            raise InvalidCommandError(f"refused: got {position}; expected 0 to {_HIGHEST[lever]}")
        self._levers[lever] = position

    @property
    def commanded_at(self) -> int | None:
        """When the last command came on a topic that counts in autonomous mode, or None if that mode has had none."""
        if self.manual or Source.PYTHON in self._commands:
            return None
        return max((time for source, (_, time) in self._commands.items() if source != Source.MANUAL), default=None)

    def take(self, source: Source, order: ControlCommand) -> None:
        self._commands[source] = order, self.time

    def set_clock(self, time: int) -> None:
        """Count from another time, as at the end of a hold. Each command keeps its age."""
        shift = time - self.time
        self._commands = {source: (order, came + shift) for source, (order, came) in self._commands.items()}
        self.time = time

    def forget(self) -> None:
        """Drop the commands. The levers stay, since a stack may set each only once."""
        self._commands.clear()

    def pick(self, timeout: int) -> ControlCommand | None:
        """A command from a topic goes stale after `timeout`."""
        for source in sorted(self._commands):
            order, came = self._commands[source]
            is_fresh = source == Source.PYTHON or self.time < came + timeout
            if is_fresh and self.manual == (source == Source.MANUAL):
                return self._in_gear(order) if isinstance(order, Command) and source != Source.PYTHON else order
        return None

    def status(self) -> VehicleStatus:
        gear = max(self._lever(), _NO_GEAR)
        return VehicleStatus(gear, self._levers["turn"], self._levers["hazard"], self.manual, self.commanded)

    def _lever(self) -> int:
        return self._levers["manual_gear" if self.manual else "gear"]

    def _in_gear(self, command: Command) -> Command:
        lever = max(self._lever(), _NO_GEAR)
        return command._replace(gear=_GEARS[lever], acceleration=command.acceleration if lever != _NO_GEAR else 0.0)
