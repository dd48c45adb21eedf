"""Traffic lights as Autoware's messages, in CDR."""

from collections.abc import Sequence
from typing import Any

from sim_nodes.messages.cdr import Package, serialise
from sim_nodes.messages.fields import stamp
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenario.lights import Bulb

perception_msgs = Package("autoware_perception_msgs")

# Autoware's numbers are the places in these lists.
_COLOURS = ("unknown", "red", "yellow", "green", "white")
_STATUSES = ("unknown", "solidOff", "solidOn", "flashing")
_SHAPES = (
    "unknown",
    "circle",
    "left",
    "right",
    "up",
    "upperLeft",
    "upperRight",
    "down",
    "lowerLeft",
    "lowerRight",
    "cross",
)


def group_ids(road_map: RoadMap) -> list[int]:
    """Return the id by which the topics know each of the map's signals."""
    return [int(signal.id) if signal.id.isdecimal() else -1 - n for n, signal in enumerate(road_map.signals)]


def traffic_lights(time: int, ids: Sequence[int], shown: Sequence[tuple[frozenset[Bulb], float]]) -> bytes:
    """A light that nothing has switched on is left out."""
    groups = []
    for id, (bulbs, confidence) in zip(ids, shown, strict=True):
        if bulbs:
            elements = [_light_element(bulb, confidence) for bulb in sorted(bulbs)]
            groups.append(perception_msgs.TrafficLightGroup(traffic_light_group_id=id, elements=elements))
    return serialise(perception_msgs.TrafficLightGroupArray(stamp=stamp(time), traffic_light_groups=groups))


def _light_element(bulb: Bulb, confidence: float) -> Any:
    colour, status, shape = bulb
    return perception_msgs.TrafficLightElement(
        color=_COLOURS.index(colour), shape=_SHAPES.index(shape), status=_STATUSES.index(status), confidence=confidence
    )
