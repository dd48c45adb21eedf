"""Routes between lane positions, and distances along and across them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sim_nodes.core.immutable import Immutable
from sim_nodes.road.description import Lane
from sim_nodes.road.lanes import Road, pose_on_lane, project
from sim_nodes.road.matching import END_SLACK, Match
from sim_nodes.road.routing import Router

_MOST_CACHED = 100_000  # routes


class Route(NamedTuple):
    lanes: tuple[int, ...]
    along: float  # m from the start to the goal
    across: float  # The goal is this far to the left, lane changes included.
    lanes_left: int  # This counts the lane changes to the left, less those to the right.


class LaneDistances(Immutable):
    """Routes and distances on one map. Get it from `RoadMap.distances`."""

    def __init__(self, lanes: Sequence[Lane], road: Road, router: Router) -> None:
        self._lanes = lanes
        self._road = road
        self._router = router
        self._lengths: list[float] = road.lanes["length"].tolist()
        # Conditions ask for the same routes every tick. The key is the arguments of `_measure`.
        self._between_starts: dict[tuple[int, int, bool, bool], Route | None] = {}

    def route(self, start: Match, goal: Match, lane_changes: bool) -> Route | None:
        """Return the shortest way to drive, which goes round a block to a goal just behind."""
        direct = self._ahead(start, goal, lane_changes, onward=False)
        if direct is None or direct.along >= 0:
            return direct
        return self._ahead(start, goal, lane_changes, onward=True)

    def separation(self, start: Match, goal: Match, lane_changes: bool) -> Route | None:
        """Return where the goal is from the start, ahead or behind, whichever is nearer along the lanes."""
        ahead = self._ahead(start, goal, lane_changes, onward=False)
        back = self._ahead(goal, start, lane_changes, onward=False)
        if back is None or (ahead is not None and abs(ahead.along) <= abs(back.along) + 1e-3):
            return ahead
        return Route(back.lanes, -back.along, -back.across, -back.lanes_left)

    def carried_over(self, lane: int, s: float) -> tuple[int, float] | None:
        """Return the same place on the lane that holds it, if `s` is beyond an end. At a fork it goes straight on."""
        for _ in range(10_000):
            if 0 <= s <= self._lengths[lane]:
                return lane, s
            if s > 0:
                s -= self._lengths[lane]
                lane = int(self._road.lanes["straight_on"][lane])
            else:
                lane = int(self._road.lanes["straight_back"][lane])
                s += self._lengths[lane]
            if lane < 0:
                break
        return None

    def abreast(self, lane: int, x: float, y: float) -> Match | None:
        """Return a point's place on `lane`, or on the lane that continues it, however far aside it is."""
        knots = self._road.knots[slice(*self._road.lanes["knots"][lane])]
        s = float(np.argmin(np.hypot(knots["x"] - x, knots["y"] - y)) * self._road.lanes["spacing"][lane])
        for _ in range(8):
            s, aside = project(self._road, lane, s, x, y)
            inside = min(max(s, 0.0), self._lengths[lane])
            s = inside if abs(s - inside) < END_SLACK else s
            place = self.carried_over(lane, s)
            if place is None:
                return None
            if place[0] == lane:
                break
            lane, s = place
        return Match(lane, s, aside) if 0 <= s <= self._lengths[lane] else None

    def _ahead(self, start: Match, goal: Match, lane_changes: bool, onward: bool) -> Route | None:
        key = start.lane, goal.lane, lane_changes, onward
        if key not in self._between_starts:
            if len(self._between_starts) >= _MOST_CACHED:
                self._between_starts.clear()
            self._between_starts[key] = self._measure(*key)
        found = self._between_starts[key]
        if found is None:
            return None
        along = found.along + (goal.s - start.s)
        across = found.across + (goal.offset - start.offset)
        return Route(found.lanes, along, across, found.lanes_left)

    def _measure(self, start: int, goal: int, lane_changes: bool, onward: bool) -> Route | None:
        """Return the route from the start of one lane to the start of another."""
        lanes = self._router.chain(start, goal, lane_changes, onward)
        if lanes is None:
            return None
        along = 0.0
        across = 0.0
        lanes_left = 0
        for lane, next_lane in pairwise(lanes):
            if next_lane in self._lanes[lane].successors:
                along += self._lengths[lane]
                continue
            s, offset = self._start_of(next_lane, lane)
            if s < 0:  # Measure on the lane that begins first, and not on a guess at how the other would go on.
                s, offset = (-value for value in self._start_of(lane, next_lane))
            along = along + s
            across = across + offset
            lanes_left += 1 if next_lane == self._lanes[lane].left else -1
        return Route(lanes, along, across, lanes_left)

    def _start_of(self, lane: int, on: int) -> tuple[float, float]:
        """Return where a lane begins, on its neighbour. A lane change adds no distance, but they may be staggered."""
        start = pose_on_lane(self._road, lane, 0.0, 0.0, 0.0)
        return project(self._road, on, 0.0, start.x, start.y)
