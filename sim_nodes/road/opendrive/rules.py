"""What holds on a lane: its kind, its directions, its speed limit, and whether its lines may be crossed."""

import math
from collections.abc import Sequence

from sim_nodes.road.description import LaneKind
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.roads import Section, SourceRoad

_TYPES = {
    LaneKind.ROAD: "driving bidirectional shared entry exit onRamp offRamp connectingRamp slipLane mwyEntry mwyExit",
    LaneKind.SHOULDER: "shoulder stop parking",
    LaneKind.WALKWAY: "sidewalk walking",
    LaneKind.BICYCLE: "biking",
    LaneKind.OTHER: "none border restricted median curb roadWorks tram rail bus taxi HOV special1 special2 special3",
}
_KINDS = {name.lower(): kind for kind, names in _TYPES.items() for name in names.split()}
_UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
_BY_ROAD_TYPE = {"motorway": 130, "rural": 100, "townExpressway": 80, "lowSpeed": 30, "townPlayStreet": 7}  # km/h
_UNLIMITED = 250 / 3.6
DEFAULT_SPEED = 50 / 3.6


def kind_of(lane: Node) -> LaneKind:
    if lane.text("type", "none").lower() not in _KINDS:
        lane.warn(f"has the unknown type '{lane.text('type')}', and is not driven")
    return _KINDS.get(lane.text("type").lower(), LaneKind.OTHER)


def directions(road: SourceRoad, id: int, lane: Node) -> tuple[bool, ...]:
    """Return, for each way that a lane is used, whether that is towards growing s. The usual one is first."""
    usual = (id < 0) != road.left_hand
    direction = lane.choice("direction", ("standard", "reversed", "both"), "standard")
    if direction == "both" or lane.text("type") == "bidirectional":
        return usual, not usual
    return (usual,) if direction == "standard" else (not usual,)


def speed_of(node: Node, name: str, unit: str) -> float | None:
    """Return a speed in m/s, or None where the file leaves it open."""
    if node.text(name) == "no limit":
        return _UNLIMITED
    if node.text(name, "undefined") == "undefined" or node.number(name) <= 0:
        return None
    return min(node.number(name) * _UNITS[node.choice("unit", _UNITS, unit)], _UNLIMITED)


def road_speeds(road: SourceRoad) -> list[tuple[float, float | None]]:
    """Return the s from which each of a road's limits holds. A junction's roads get theirs from their neighbours."""
    found = []
    for node in road.node.all("type"):
        speed = node.first("speed")
        stated = speed_of(speed, "max", "m/s") if speed else None
        usual = _BY_ROAD_TYPE.get(node.text("type"), 0) / 3.6
        found.append((node.number("s", 0.0), stated or usual or None))
    return sorted(found, key=lambda record: record[0])


def lane_speeds(section: Section, id: int) -> list[tuple[float, float | None]]:
    return [(s, speed_of(node, "max", "m/s")) for s, node in section.lanes[id].records("speed")]


def speed_at(records: Sequence[tuple[float, float | None]], s: float) -> float | None:
    return next((speed for start, speed in reversed(records) if start <= s), None)


def crossings(section: Section, id: int, to_left: bool) -> list[tuple[float, bool]]:
    """Return from which s the line on one side of a lane may be crossed, or not. Left is towards growing t."""
    inward = [other for other in section.lanes if other * id > 0 and abs(other) < abs(id)]
    owner = id if to_left == (id > 0) else max(inward, key=abs, default=0)  # A lane's mark is on its outer border.
    found = [(-math.inf, True)]
    if owner not in section.lanes:
        return found
    for s, mark in section.lanes[owner].marks:
        if mark.text("laneChange"):
            change = mark.choice("laneChange", ("increase", "decrease", "both", "none"))
            found.append((s, change in ("both", "increase" if to_left else "decrease")))
        else:
            # A double line is named from the inside outwards, or on the centre lane from left to right.
            lines = mark.text("type", "none").split()
            ours = lines[0] if to_left == (owner > 0) else lines[-1]
            found.append((s, ours not in ("solid", "curb", "grass", "edge")))
    return found
