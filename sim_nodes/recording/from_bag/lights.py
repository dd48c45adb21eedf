"""The traffic lights that a drive saw, as changes of the map's signals."""

import itertools
from typing import Any, NamedTuple

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.recording.from_bag.drive import Drive, Warn
from sim_nodes.recording.from_bag.topics import NONE
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenario.lights import Bulb, describe
from sim_nodes.simulation.publishers.light_messages import group_ids

_FLICKER = 0.25  # A state that lasts fewer seconds than this is the classifier's mistake.
# The numbers of these constants differ between releases, so they are taken from the message's definition.
_COLOURS = {"RED": "red", "AMBER": "yellow", "GREEN": "green", "WHITE": "white"}
_STATUSES = {"SOLID_OFF": "solidOff", "SOLID_ON": "solidOn", "FLASHING": "flashing"}
_SHAPES = {
    "CIRCLE": "circle",
    "CROSS": "cross",
    "LEFT_ARROW": "left",
    "RIGHT_ARROW": "right",
    "UP_ARROW": "up",
    "DOWN_ARROW": "down",
    "UP_LEFT_ARROW": "upperLeft",
    "UP_RIGHT_ARROW": "upperRight",
    "DOWN_LEFT_ARROW": "lowerLeft",
    "DOWN_RIGHT_ARROW": "lowerRight",
}


class LightChange(NamedTuple):
    time: float
    signal: str
    state: str


def light_changes(drive: Drive, connections: list[Any], road_map: RoadMap, warn: Warn) -> list[LightChange]:
    """A light keeps its last state while it is unknown or out of sight."""
    # The older types name a light, and the newer ones its regulatory element.
    names = {int(light): light for signal in road_map.signals for light, _ in signal.members if light.isdecimal()}
    names |= {id: signal.id for id, signal in zip(group_ids(road_map), road_map.signals, strict=True)}
    seen: dict[int, list[tuple[float, frozenset[Bulb]]]] = {}
    for time, shown in zip(*drive.stamped(connections, _shown), strict=True):
        for id, bulbs in shown.items():
            if bulbs:
                seen.setdefault(id, []).append((time, bulbs))
    if unknown := sorted(seen.keys() - names.keys()):
        warn(f"these lights are left out, as the map has no such signals: {', '.join(map(str, unknown))}")
    changes = []
    for id in sorted(seen.keys() & names.keys()):
        states = {max(time, 0.0): bulbs for time, bulbs in _steady(seen[id]) if time <= drive.duration}
        changes += [LightChange(time, names[id], describe(bulbs)) for time, bulbs in states.items()]
    return sorted(changes)


def _shown(message: Any) -> dict[int, frozenset[Bulb]]:
    shown = {}
    for group in _field(message, "traffic_light_groups", "signals"):
        id = _field(group, "traffic_light_group_id", "traffic_signal_id", "map_primitive_id")
        shown[id] = frozenset(filter(None, map(_bulb, _field(group, "elements", "lights"))))
    return shown


def _steady(seen: list[tuple[float, frozenset[Bulb]]]) -> list[tuple[float, frozenset[Bulb]]]:
    """Return the start of each state, without those that only flicker."""
    starts = [next(run) for _, run in itertools.groupby(seen, key=lambda entry: entry[1])]
    lasting = [start for start, following in itertools.pairwise(starts) if following[0] - start[0] >= _FLICKER]
    return [next(run) for _, run in itertools.groupby([*lasting, starts[-1]], key=lambda entry: entry[1])]


def _bulb(element: Any) -> Bulb | None:
    """A classifier that sees only colours leaves the shape and the status unknown."""
    if not hasattr(element, "CIRCLE"):
        raise UnusableLogError(f"the bag's {element.__msgtype__} does not name its shapes; add --lights {NONE}")
    colour = _word(element, element.color, _COLOURS)
    status = _word(element, element.status, _STATUSES) or "solidOn"
    shape = _word(element, element.shape, _SHAPES) or "circle"
    return Bulb(colour, status, shape) if colour else None


def _word(element: Any, number: int, words: dict[str, str]) -> str:
    return next((word for constant, word in words.items() if getattr(element, constant, None) == number), "")


def _field(message: Any, *names: str) -> Any:
    return next(getattr(message, name) for name in names if hasattr(message, name))
