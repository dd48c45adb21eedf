"""Signals as the file lists them: what each is, where it stands, and on which lanes it counts."""

import dataclasses
from collections.abc import Mapping

from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.roads import SourceRoad

# These are the numbers of Germany's catalogue, which the standard's own follows, and of the United States' MUTCD.
_KINDS = {
    "206": "stop_sign",
    "R1-1": "stop_sign",
    "205": "give_way",
    "R1-2": "give_way",
    "274": "speed_limit",
    "274.1": "speed_limit",
    "R2-1": "speed_limit",
    "278": "speed_limit_end",
    "274.2": "speed_limit_end",
    "282": "speed_limit_end",
    "294": "stop_line",
    "1000003": "crosswalk_marking",
    "1000002": "pedestrian_light",
    "1000007": "pedestrian_light",
    "1000013": "bicycle_light",
}


@dataclasses.dataclass(frozen=True)
class SignalPlacement:
    """A signal, or a reference to one, at one place on a road."""

    signal: Node
    kind: str
    node: Node  # This is the signal again, or the reference.
    road: SourceRoad
    s: float

    def applies(self, lane: int, forward: bool) -> bool:
        facing = self.node.choice("orientation", ("+", "-", "none"), "none")
        ranges = [sorted((valid.integer("fromLane"), valid.integer("toLane"))) for valid in self.node.all("validity")]
        if ranges and not any(low <= lane <= high for low, high in ranges):
            return False
        # Where only one side's lanes are named, they say more than an orientation, which exporters often get wrong.
        ends = [end for pair in ranges for end in pair]
        is_usual_direction = forward == ((lane < 0) != self.road.left_hand)
        one_sided = bool(ends) and min(ends) * max(ends) >= 0 and is_usual_direction
        return one_sided or facing in ("none", "+" if forward else "-")


def read_placements(roads: Mapping[str, SourceRoad]) -> list[SignalPlacement]:
    def place(signal: Node, node: Node, road: SourceRoad) -> SignalPlacement:
        return SignalPlacement(signal, _kind(signal), node, road, min(max(node.number("s"), 0.0), road.length))

    found = [place(node, node, road) for road in roads.values() for node in road.node.all("signals/signal")]
    signals = {placement.signal.text("id"): placement.signal for placement in found}
    for road in roads.values():
        for node in road.node.all("signals/signalReference"):
            if node.text("id") in signals:
                found.append(place(signals[node.text("id")], node, road))
            else:
                node.warn(f"names signal {node.text('id')}, which is not in the file")
    return found


def _kind(signal: Node) -> str:
    type = signal.text("type")
    if type.startswith("1.000."):
        type = type.replace(".", "")
    if type in _KINDS:
        return _KINDS[type]
    is_light = type == "1000001" or (signal.flag("dynamic") and type.startswith(("1000", "trafficLight")))
    return "traffic_light" if is_light else "traffic_sign"
