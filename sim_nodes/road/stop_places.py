"""Where on its lanes each light, stop sign and crosswalk makes traffic stop."""

import heapq
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Table
from sim_nodes.road.description import LaneKind, MapDescription, Outline, Polyline, Regulation
from sim_nodes.road.lanes import RULE_REACH, Knot

_FARTHEST_BEYOND = 30.0  # m. A stop line may lie this far after its rule's lane.


class Stop(NamedTuple):
    """A row of `StopLine` that can be sorted and put in a set."""

    s: float
    signal: int = -1
    crosswalk: int = -1
    rule_lane: int = -1


class StopPlaces:
    def __init__(
        self,
        description: MapDescription,
        outlines: Sequence[Outline],
        knots: Sequence[Table[Knot]],
        lengths: Sequence[float],
        predecessors: Sequence[Sequence[int]],
    ) -> None:
        self._description = description
        self._outlines = outlines
        self._knots = knots
        self._lengths = lengths
        self._predecessors = predecessors
        self._successors = [lane.successors for lane in description.lanes]

    def of_each_lane(self) -> list[list[Stop]]:
        """Return each lane's stop lines and crosswalks in order."""
        stops = [self._crosswalks(lane) for lane in range(len(self._knots))]
        signals = [rule for rule in self._description.regulations if rule.kind == "traffic_light"]
        signs = [rule for rule in self._description.regulations if rule.kind == "stop_sign"]
        for signal, rule in [*enumerate(signals), *((-1, sign) for sign in signs)]:
            for lane, stop in self._at_stations(rule) if rule.stations else self._at_line(rule):
                stops[lane].add(stop._replace(signal=signal))
        return [sorted(of_lane) for of_lane in stops]

    def _at_stations(self, rule: Regulation) -> list[tuple[int, Stop]]:
        found = []
        for lane, station in zip(rule.lanes, rule.stations, strict=True):
            stations = self._knots[lane]["station"]
            along = np.linspace(0, self._lengths[lane], len(stations))
            order = np.argsort(stations)
            found.append((lane, Stop(float(np.interp(station, stations[order], along[order])))))
        return found

    def _at_line(self, rule: Regulation) -> list[tuple[int, Stop]]:
        """Return the lanes on which a rule's line lies. It is often drawn before or after the rule's own lanes."""
        found = []
        for lane in rule.lanes:
            s = self._crossing(lane, rule.stop_line)
            if s is not None:
                found.append((lane, Stop(s)))
            elif self._search(lane, self._predecessors, rule.stop_line, RULE_REACH, ()):
                # Where the way from the line passes another of the rule's lanes, that one's stop serves for both.
                earlier = self._search(lane, self._predecessors, rule.stop_line, RULE_REACH, rule.lanes)
                found += [(n, Stop(s, rule_lane=lane)) for n, s in earlier]
            elif later := self._search(lane, self._successors, rule.stop_line, _FARTHEST_BEYOND, ()):
                found += [(n, Stop(s)) for n, s in later]
            else:
                found.append((lane, Stop(self._abreast(lane, rule.stop_line))))
        return found

    def _search(
        self, start: int, links: Sequence[Sequence[int]], line: Polyline, reach: float, avoided: Collection[int]
    ) -> list[tuple[int, float]]:
        """Return the first lane, with s, that crosses `line` on each way from `start` along `links`."""
        found = []
        queue = [(0.0, lane) for lane in sorted(links[start])]
        seen = {start, *avoided}
        while queue and line:
            distance, lane = heapq.heappop(queue)
            if lane in seen or distance > reach:
                continue
            seen.add(lane)
            s = self._crossing(lane, line)
            if s is not None:
                to_line = self._lengths[lane] - s if links is self._predecessors else s
                if distance + to_line < reach:
                    found.append((lane, s))
                continue
            for other in links[lane]:
                heapq.heappush(queue, (distance + self._lengths[lane], other))
        return found

    def _crosswalks(self, lane: int) -> set[Stop]:
        """Return a stop at the near edge of each crosswalk that a lane crosses."""
        lanes = self._description.lanes
        found: set[Stop] = set()
        if lanes[lane].kind == LaneKind.CROSSWALK:
            return found
        for other in lanes[lane].conflicts:
            if lanes[other].kind != LaneKind.CROSSWALK:
                continue
            edges = self._outlines[other].left, self._outlines[other].right
            crossings = [self._crossing(lane, tuple(map(tuple, edge))) for edge in edges]
            nearest = min((s for s in crossings if s is not None), default=None)
            if nearest is not None:
                found.add(Stop(nearest, crosswalk=other))
        return found

    def _crossing(self, lane: int, line: Polyline) -> float | None:
        """Return the s at which a centre line first crosses `line`, allowing half a knot beyond its ends."""
        knots = self._knots[lane]
        p = np.column_stack([knots["x"], knots["y"]])
        d = np.diff(p, axis=0)
        for a, b in zip(np.array(line)[:-1], np.array(line)[1:], strict=True):
            e = (b - a)[:2]
            gap = a[:2] - p[:-1]
            with np.errstate(divide="ignore", invalid="ignore"):
                area = d[:, 0] * e[1] - d[:, 1] * e[0]
                t = (gap[:, 0] * e[1] - gap[:, 1] * e[0]) / area
                u = (gap[:, 0] * d[:, 1] - gap[:, 1] * d[:, 0]) / area
            hits = np.flatnonzero((np.abs(t - 0.5) <= 1) & (np.abs(u - 0.5) <= 0.5))
            if len(hits):
                return self._s_of(lane, hits[0] + t[hits[0]])
        return None

    def _abreast(self, lane: int, line: Polyline) -> float:
        """Return the s nearest to a line that the lane does not cross, or the lane's end if there is no line."""
        if not line:
            return self._s_of(lane, math.inf)
        x, y, _ = np.mean(line, axis=0)
        return self._s_of(lane, float(np.argmin(np.hypot(self._knots[lane]["x"] - x, self._knots[lane]["y"] - y))))

    def _s_of(self, lane: int, knot: float) -> float:
        length = self._lengths[lane]
        return float(np.clip(knot * (length / (len(self._knots[lane]) - 1)), 0, length))
