"""Shortest chains of lanes, and which lanes lead on for ever."""

import heapq
import math
from collections.abc import Iterator, Sequence

from sim_nodes.core.immutable import Immutable
from sim_nodes.road.description import ON_FOOT, Lane, LaneKind

_LANE_CHANGE_COST = 10.0  # m


def twins_of(lanes: Sequence[Lane]) -> list[int]:
    """Return, for each lane, the same lane in the other direction, or -1."""
    twins = [lane.reverse_of for lane in lanes]
    for n, lane in enumerate(lanes):
        if lane.reverse_of >= 0:
            twins[lane.reverse_of] = n
    return twins


class Router(Immutable):
    def __init__(self, lanes: Sequence[Lane], lengths: Sequence[float]) -> None:
        self._lanes = lanes
        self._lengths = lengths
        self.twins = twins_of(lanes)

    def chain(self, start: int, goal: int, lane_changes: bool, onward: bool = False) -> tuple[int, ...] | None:
        """Return the shortest chain of lanes. With `onward` it leaves the first stretch of road, as for a goal behind.

        The costs are the lanelet2 library's, from the middle of one lane to the middle of the next, so that a
        scenario gets the route that it was written for.
        """
        queue: list[tuple[float, tuple[int, ...], bool]] = [(0.0, (start,), not onward)]
        seen = set()
        while queue:
            cost, lanes, may_end = heapq.heappop(queue)
            lane = lanes[-1]
            if lane == goal and may_end:
                return lanes
            if (lane, may_end) in seen:
                continue
            seen.add((lane, may_end))
            steps = [(n, (self._cost(lane) + self._cost(n)) / 2, True) for n in self._lanes[lane].successors]
            if lane_changes:
                steps += [(n, _LANE_CHANGE_COST, may_end) for n in self.changes(lane)]
            for n, step_cost, may_end_there in steps:
                if self.may_enter(n, lane, goal):
                    heapq.heappush(queue, (cost + step_cost, (*lanes, n), may_end_there))
        return None

    def reach(self, usable: Sequence[bool]) -> list[float]:
        """Return how far one can drive from the start of each lane over usable ones: infinite if they hold a loop."""
        onward = [[m for m in lane.successors if usable[m]] for lane in self._lanes]
        before: list[list[int]] = [[] for _ in self._lanes]
        for n, successors in enumerate(onward):
            for m in successors:
                before[m].append(n)
        # Peel the network from its dead ends. What is never peeled leads to a loop.
        reach = [math.inf] * len(onward)
        waiting = [len(successors) for successors in onward]
        ends = [n for n, count in enumerate(waiting) if count == 0]
        while ends:
            n = ends.pop()
            reach[n] = self._lengths[n] + max((reach[m] for m in onward[n]), default=0.0)
            for m in before[n]:
                waiting[m] -= 1
                if waiting[m] == 0:
                    ends.append(m)
        return [distance if ok else 0.0 for distance, ok in zip(reach, usable, strict=True)]

    def _cost(self, lane: int) -> float:
        """A route keeps to the road for as long as it can before it pulls over."""
        return self._lengths[lane] * (3 if self._lanes[lane].kind == LaneKind.SHOULDER else 1)

    def changes(self, lane: int) -> Iterator[int]:
        """Yield the neighbours that one may change to."""
        this = self._lanes[lane]
        for beside, allowed in ((this.left, this.may_change_left), (this.right, this.may_change_right)):
            # The line between a road and its shoulder is solid, yet pulling over and out crosses it.
            if beside >= 0 and (allowed or {this.kind, self._lanes[beside].kind} == {LaneKind.ROAD, LaneKind.SHOULDER}):
                yield beside

    def may_enter(self, lane: int, origin: int, goal: int) -> bool:
        """Shoulders, cycle lanes and the like serve to start or end a route, never as a short cut."""
        kind = self._lanes[lane].kind
        if kind & ON_FOOT and self._lanes[origin].kind & ON_FOOT:
            return True
        return kind in (LaneKind.ROAD, self._lanes[origin].kind, self._lanes[goal].kind)
