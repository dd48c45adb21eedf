"""What signals, controllers and a junction's priorities mean for the lanes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np

from sim_nodes.road.description import Controller, LaneKind, MapObject, Polyline, Regulation
from sim_nodes.road.opendrive.chains import LaneChain
from sim_nodes.road.opendrive.layout import XYZ
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.pieces import LEFT, RIGHT
from sim_nodes.road.opendrive.signs import SignalPlacement

_LINE_REACH = 30.0  # m. A painted stop line this near before a light or sign is its own.
_STOPPING = ("traffic_light", "stop_sign", "give_way")
_Stop = tuple[int, float]  # It is a lane and a station.


class Regulations:
    def __init__(self, chains: Sequence[LaneChain], placements: Sequence[SignalPlacement]) -> None:
        self._chains = chains
        self._placements = placements
        self._index = {chain: n for n, chain in enumerate(chains)}
        self._on_road: dict[str, list[LaneChain]] = defaultdict(list)
        for chain in chains:
            if chain.first.kind in (LaneKind.ROAD, LaneKind.BICYCLE):
                self._on_road[chain.first.road.id].append(chain)
        self._lines = [stop for one in placements if one.kind == "stop_line" for stop in self._stops(one)]

    def of_signal(self, signal: Node, kind: str, box: MapObject) -> Regulation:
        stops: dict[int, float] = {}
        for placement in self._placements:
            if placement.signal is signal and kind != "pedestrian_light":
                found = self._stops(placement)
                stops.update(map(self._at_line, found) if kind in _STOPPING else found)
        if kind in _STOPPING:
            stops = {lane: s for lane, s in stops.items() if not self._repeats(lane, stops.keys())}
        line = self._line_across(stops) if kind in _STOPPING and stops else ()
        id = signal.text("id")
        return Regulation(id, kind, tuple(stops), line, ((id, (box.centre,)),), tuple(stops.values()))

    def _stops(self, placement: SignalPlacement) -> list[_Stop]:
        """Return the lanes at a signal. Where one ends and the next starts, that is the one which ends."""
        found = [
            chain
            for chain in self._on_road[placement.road.id]
            if any(
                piece.start - 0.05 <= placement.s <= piece.end + 0.05 and placement.applies(piece.lane, piece.forward)
                for piece in chain.pieces
            )
        ]
        first = [c for c in found if not any(other in found and other is not c for other in c.predecessors)]
        return [(self._index[chain], placement.s) for chain in first]

    def _repeats(self, lane: int, stopping: Set[int]) -> bool:
        """A reference in a junction repeats the signal, if every lane before its own stops for that already."""
        before = {self._index[other] for other in self._chains[lane].predecessors}
        return bool(before) and lane not in before and before <= stopping

    def _at_line(self, stop: _Stop) -> _Stop:
        """Move a stop to the painted line that belongs to it, if there is one."""
        lane, s = stop
        chain = self._chains[lane]
        near = [chain, *(other for other in chain.predecessors if other.first.road is chain.first.road)]
        sign = 1 if chain.first.forward else -1
        lines = [(n, at) for n, at in self._lines if self._chains[n] in near and -1 < sign * (s - at) < _LINE_REACH]
        return min(lines, key=lambda line: abs(s - line[1]), default=stop)

    def _line_across(self, stops: Mapping[int, float]) -> Polyline:
        """Return one line over all the lanes that stop side by side with the first."""
        borders = []
        for lane, s in stops.items():
            chain = self._chains[lane]
            borders.append(chain.samples[[LEFT, RIGHT], np.argmin(np.abs(chain.stations - s)), XYZ])
        points = np.concatenate(borders)
        across = (borders[0][0] - borders[0][1])[:2]
        gaps = points[:, :2] - points[0, :2]
        points = points[np.abs(gaps @ [across[1], -across[0]]) <= 0.5 * math.hypot(*across)]
        reach = points[:, :2] @ across
        return tuple(tuple(points[n].tolist()) for n in (reach.argmax(), reach.argmin()))


def read_controllers(root: Node, signals: set[str]) -> tuple[Controller, ...]:
    found = []
    for node in map(Node.owned, root.all("controller")):
        for control in node.all("control"):
            if control.text("signalId") not in signals:
                control.warn(f"names signal {control.text('signalId')}, which is not in the file")
        named = [control.text("signalId") for control in node.all("control")]
        ids = tuple(id for id in named if id in signals)
        found.append(Controller(node.text("id"), node.text("name"), ids))
    return tuple(found)


def priorities(
    root: Node, chains: Sequence[LaneChain], conflicts: Sequence[Sequence[int]], regulations: Sequence[Regulation]
) -> list[tuple[int, ...]]:
    """Return the lanes to which each must give way: by a junction's priorities, or else by the signs before it."""
    ranked = {(node.text("high"), node.text("low")) for node in root.all("junction/priority")}
    signed = {chains[lane] for rule in regulations if rule.kind in ("stop_sign", "give_way") for lane in rule.lanes}

    def roads(chain: LaneChain) -> list[str]:
        """Files rank the roads in the junction, or those that lead to it."""
        approaches = chain.predecessors if chain.first.road.junction else []
        return [each.first.road.id for each in (chain, *approaches)]

    def is_minor(chain: LaneChain) -> bool:
        before = list(chain.predecessors) if chain.first.road.junction else []
        before += [c for b in before for c in b.predecessors if c.first.road is b.first.road]
        return not signed.isdisjoint([chain, *before])

    def yields(low: LaneChain, high: LaneChain) -> bool:
        pairs = {(a, b) for a in roads(high) for b in roads(low)}
        if pairs & ranked or {(b, a) for a, b in pairs} & ranked:
            return bool(pairs & ranked)
        return is_minor(low) and not is_minor(high)

    return [
        tuple(n for n in rivals if n < len(chains) and yields(chain, chains[n]))
        for chain, rivals in zip(chains, conflicts, strict=False)
    ]
