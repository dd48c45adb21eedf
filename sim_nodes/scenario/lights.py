"""Traffic lights as a scenario sets them, and the controllers that cycle through their phases."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import suggestion
from sim_nodes.core.tables import Array
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.model.storyboard import TrafficSignalController
from sim_nodes.world.signals import AMBER, DARK, FIRST_ARROW, GREEN, RED, STOP_SIGN

CHANNELS = ("conventional", "v2i", "conventional_detected", "v2i_detected")
_ARROWS = ("up", "left", "right")  # for each of the road's TURNS
_COLOURS = ("green", "yellow", "amber", "red", "white", "unknown")
_STATUSES = ("solidOn", "solidOff", "flashing", "unknown")
_SHAPES = (
    "circle",
    "cross",
    "left",
    "right",
    "up",
    "down",
    "upperLeft",
    "upperRight",
    "lowerLeft",
    "lowerRight",
    "unknown",
)
_LAMP_STATES = {"on": "solidOn", "true": "solidOn", "flashing": "flashing", "off": "", "false": ""}
_LAMP_COLOURS = {1: ("yellow",), 2: ("red", "green"), 3: ("red", "yellow", "green")}
_WORDS = {"stop": "red", "attention": "yellow", "caution": "yellow", "go": "green", "flashing": "flashing"}


class Bulb(NamedTuple):
    colour: str = "green"
    status: str = "solidOn"
    shape: str = "circle"


Lamp = tuple[str, str]  # a light's id, and a channel
Setting = tuple[tuple[Lamp, ...], frozenset[Bulb]]


class Lights:
    def __init__(self, road_map: RoadMap, controllers: Sequence[TrafficSignalController]) -> None:
        self._ways = [tuple(id for id, _ in signal.members) or (signal.id,) for signal in road_map.signals]
        self._by_id: dict[str, tuple[str, ...]] = {way: (way,) for ways in self._ways for way in ways}
        self._by_id |= {signal.id: ways for signal, ways in zip(road_map.signals, self._ways, strict=True)}
        others = road_map.opendrive.signals if road_map.opendrive else ()  # for pedestrians, cyclists and the like
        self._by_id |= {signal.id: (signal.id,) for signal in others if signal.id not in self._by_id}
        self.groups = {key: c.signals for c in road_map.description.controllers for key in (c.name, c.id)}
        self._lit: dict[Lamp, frozenset[Bulb]] = {}
        self._aspects: Array | None = None
        self.mirrored: set[str] = set()  # lights whose V2I channel repeats the conventional one
        self.confidences: dict[str, float] = {}
        self.controllers = {controller.name: Cycle(self, controller) for controller in controllers}

    def lamps(self, element: Element, name: str) -> tuple[Lamp, ...]:
        """Return what a name such as "34806 v2i" means: a light, or all those of a regulatory element."""
        id, _, channel = name.strip().partition(" ")
        channel = channel.strip() or CHANNELS[0]
        if id not in self._by_id:
            raise element.error(f"the map has no traffic light {id}; {suggestion(id, self._by_id)}")
        if channel not in CHANNELS:
            raise element.error(f"'{channel}' is no channel; {suggestion(channel, CHANNELS)}")
        return tuple((way, channel) for way in self._by_id[id])

    def setting(self, element: Element, name: str, state: str) -> Setting:
        lamps = self.lamps(element, name)
        texts = [text for text in _as_bulbs(element, state).split(",") if text.strip() not in ("", "none")]
        bulbs = frozenset(_bulb(element, text) for text in texts)
        if any("unknown" in bulb for bulb in bulbs) and not lamps[0][1].endswith("_detected"):
            raise element.error("a light can be unknown only on a detected channel")
        return lamps, bulbs

    def show(self, setting: Setting, add: bool = False) -> None:
        for lamp in setting[0]:
            self._lit[lamp] = setting[1] | (self._lit.get(lamp, frozenset()) if add else frozenset())
        self._aspects = None

    def bulbs(self, lamp: Lamp) -> frozenset[Bulb]:
        """A detected channel shows the truth until it is set, and so does a mirrored V2I channel."""
        way, channel = lamp
        if lit := self._lit.get(lamp):
            return lit
        if channel.endswith("_detected"):
            return self.bulbs((way, channel.removesuffix("_detected")))
        return self.bulbs((way, CHANNELS[0])) if channel == "v2i" and way in self.mirrored else frozenset()

    def shown(self, channel: str) -> list[tuple[frozenset[Bulb], float]]:
        """Return the bulbs of each of the map's signals, and a detector's confidence in them."""
        return [
            (
                frozenset(bulb for way in ways for bulb in self.bulbs((way, channel))),
                min(self.confidences.get(way, 1.0) for way in ways),
            )
            for ways in self._ways
        ]

    def update(self, time: int) -> None:
        for cycle in self.controllers.values():
            cycle.update(time)

    def aspects(self) -> Array:
        """Return what drivers make of each of the map's signals."""
        if self._aspects is None:
            self._aspects = np.array([_aspect(bulbs) for bulbs, _ in self.shown(CHANNELS[0])], np.int64)
        return self._aspects


class Cycle:
    def __init__(self, lights: Lights, controller: TrafficSignalController) -> None:
        self._lights = lights
        self._controller = controller
        self._settings = [
            [lights.setting(state, state.traffic_signal_id, state.state) for state in phase.states]
            for phase in controller.phases
        ]
        for settings, phase in zip(self._settings, controller.phases, strict=True):
            if phase.group_state is not None:
                if controller.name not in lights.groups:
                    hint = suggestion(controller.name, lights.groups)
                    raise phase.error(f"a group state needs a controller '{controller.name}' in the map; {hint}")
                settings += [lights.setting(phase, id, phase.group_state) for id in lights.groups[controller.name]]
        self._current = -1
        self._ends: float = 0 if controller.phases else math.inf
        self._restarts: list[int] = []

    @property
    def phase(self) -> str | None:
        return self._controller.phases[self._current].name if self._current >= 0 else None

    def change_to(self, name: str, time: int) -> None:
        self._enter([phase.name for phase in self._controller.phases].index(name), time)

    def update(self, time: int) -> None:
        while self._restarts and self._restarts[0] <= time:
            self._enter(0, self._restarts.pop(0))
        for _ in self._controller.phases:  # once round at most, in case no phase takes any time
            if time < self._ends:
                break
            self._enter((self._current + 1) % len(self._settings), int(self._ends))

    def _enter(self, phase: int, time: int) -> None:
        for lamps, _ in self._settings[self._current] if self._current >= 0 else ():
            self._lights.show((lamps, frozenset()))
        for setting in self._settings[phase]:
            self._lights.show(setting, add=True)
        duration = self._controller.phases[phase].duration
        self._current, self._ends = phase, time + to_ns(duration) if duration < 1e9 else math.inf
        for other in self._lights.controllers.values() if phase == 0 else ():
            if other is not self and other._controller.reference == self._controller.name and other._settings:
                other._restarts.append(time + to_ns(other._controller.delay))


def describe(bulbs: frozenset[Bulb]) -> str:
    return ", ".join(" ".join(bulb) for bulb in sorted(bulbs)) or "none"


def _as_bulbs(element: Element, state: str) -> str:
    """Translate the standard's examples: a state for each lamp from the top, as in "off;off;on", or one word."""
    lamps = [word.strip().lower() for word in state.split(";")]
    if len(lamps) == 1 and lamps[0] in _WORDS:
        return _WORDS[lamps[0]]
    if not all(lamp in _LAMP_STATES for lamp in lamps):
        return state
    if len(lamps) not in _LAMP_COLOURS:
        raise element.error(f"'{state}' has {len(lamps)} lamps; expected up to 3, or bulbs such as 'green left'")
    named = zip(_LAMP_COLOURS[len(lamps)], map(_LAMP_STATES.get, lamps), strict=True)
    return ",".join(f"{colour} {status}" for colour, status in named if status)


def _bulb(element: Element, text: str) -> Bulb:
    words = text.split()
    parts = []
    for choices, default in zip((_COLOURS, _STATUSES, _SHAPES), Bulb(), strict=True):
        parts.append(words.pop(0) if words and words[0] in choices else default)
    if words:
        hint = suggestion(words[0], {*_COLOURS, *_STATUSES, *_SHAPES})
        raise element.error(f"'{text.strip()}' is no bulb, which is [colour] [status] [shape]; {hint}")
    return Bulb("yellow" if parts[0] == "amber" else parts[0], *parts[1:])


def _aspect(bulbs: frozenset[Bulb]) -> int:
    arrows = sum(FIRST_ARROW << n for n, shape in enumerate(_ARROWS) if Bulb(shape=shape) in bulbs)
    for bulb, aspect in ((Bulb("red"), RED), (Bulb("yellow"), AMBER), (Bulb("red", "flashing"), STOP_SIGN)):
        if bulb in bulbs:
            return aspect | arrows
    return GREEN if bulbs else DARK
