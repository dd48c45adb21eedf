"""Routes between lane positions, and distances along and across them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sim_nodes.road.description import Lane
from sim_nodes.road.lanes import Road, pose_on_lane, project
from sim_nodes.road.matching import END_SLACK, Match
from sim_nodes.road.routing import Router


class Route(NamedTuple):
    lanes: tuple[int, ...]
    along: float  # from the start to the goal
    across: float  # how far the goal is to the left, lane changes included
    lanes_left: int  # lane changes to the left, less those to the right


class LaneDistances:
    def __init__(self, lanes: Sequence[Lane], road: Road, router: Router) -> None:
        self._lanes, self._road, self._router = lanes, road, router
        self._lengths: list[float] = road.lanes["length"].tolist()
        self._between_starts = lru_cache(maxsize=100_000)(self._measure)  # conditions ask again every tick

    def route(self, start: Match, goal: Match, lane_changes: bool) -> Route | None:
        """Return the shortest way to drive, which goes round a block to a goal just behind."""
        direct = self._ahead(start, goal, lane_changes, False)
        return direct if direct is None or direct.along >= 0 else self._ahead(start, goal, lane_changes, True)

    def separation(self, start: Match, goal: Match, lane_changes: bool) -> Route | None:
        """Return where the goal is from the start, ahead or behind, whichever is nearer along the lanes."""
        ahead, back = self._ahead(start, goal, lane_changes, False), self._ahead(goal, start, lane_changes, False)
        if back is None or (ahead is not None and abs(ahead.along) <= abs(back.along) + 1e-3):
            return ahead
        return Route(back.lanes, -back.along, -back.across, -back.lanes_left)

    def carried_over(self, lane: int, s: float) -> tuple[int, float] | None:
        """Return the same place on the lane that holds it, if `s` is beyond an end. At a fork it goes straight on."""
        for _ in range(10_000):
            if 0 <= s <= self._lengths[lane]:
                return lane, s
            if s > 0:
                lane, s = int(self._road.lanes["straight_on"][lane]), s - self._lengths[lane]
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
            if (place := self.carried_over(lane, s)) is None:
                return None
            if place[0] == lane:
                break
            lane, s = place
        return Match(lane, s, aside) if 0 <= s <= self._lengths[lane] else None

    def _ahead(self, start: Match, goal: Match, lane_changes: bool, onward: bool) -> Route | None:
        found = self._between_starts(start.lane, goal.lane, lane_changes, onward)
        if found is None:
            return None
        along, across = found.along + (goal.s - start.s), found.across + (goal.offset - start.offset)
        return Route(found.lanes, along, across, found.lanes_left)

    def _measure(self, start: int, goal: int, lane_changes: bool, onward: bool) -> Route | None:
        lanes = self._router.chain(start, goal, lane_changes, onward)
        if lanes is None:
            return None
        along, across, lanes_left = 0.0, 0.0, 0
        for lane, then in pairwise(lanes):
            if then in self._lanes[lane].successors:
                along += self._lengths[lane]
                continue
            s, offset = self._start_of(then, lane)
            if s < 0:  # measure on the lane that begins first, and not on a guess at how the other would go on
                s, offset = (-value for value in self._start_of(lane, then))
            along, across = along + s, across + offset
            lanes_left += 1 if then == self._lanes[lane].left else -1
        return Route(lanes, along, across, lanes_left)

    def _start_of(self, lane: int, on: int) -> tuple[float, float]:
        """Return where a lane begins, on its neighbour. A lane change adds no distance, but they may be staggered."""
        start = pose_on_lane(self._road, lane, 0.0, 0.0, 0.0)
        return project(self._road, on, 0.0, start.x, start.y)
