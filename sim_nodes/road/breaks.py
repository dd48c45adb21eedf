"""Places where a map's lanes look joined and are not, and the reason why no route joins two lanes."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from sim_nodes.core.immutable import Immutable
from sim_nodes.core.tables import Array
from sim_nodes.road.description import ON_FOOT, LaneKind, MapDescription, Outline
from sim_nodes.road.matching import Match
from sim_nodes.road.routing import Router

_WIDEST_GAP = 1.0  # m. Lanes whose corners are farther apart than this were not meant to meet.
# Of several explanations, the one whose faults cost least is given. A slip in the map is the likeliest.
_SLIP = 1
_RULE = 2
_WRONG_WAY = 5
_MOST_FAULTS = 3  # A message names no more than these.


class Break(NamedTuple):
    """A lane's end that comes near to another lane, with no link to it."""

    before: int
    after: int
    message: str


class _Step(NamedTuple):
    lane: int
    cost: int = 0
    fault: str = ""


class Breaks(Immutable):
    def __init__(self, description: MapDescription, outlines: Sequence[Outline], router: Router) -> None:
        self._lanes = description.lanes
        self._router = router
        self._is_lanelet2 = description.format == "Lanelet2"
        self._word = "lanelet" if self._is_lanelet2 else "lane"
        self._starts = np.array([(outline.left[0], outline.right[0]) for outline in outlines])
        self._ends = np.array([(outline.left[-1], outline.right[-1]) for outline in outlines])
        self._predecessors: dict[int, list[int]] = defaultdict(list)
        for n, lane in enumerate(self._lanes):
            for successor in lane.successors:
                self._predecessors[successor].append(n)

    @cached_property
    def found(self) -> tuple[Break, ...]:
        """Each break, once for each direction in which it stops a route."""
        return (*self._gaps(), *self._head_on())

    def messages(self) -> list[str]:
        """Return a sentence for each break between roads, or between lanes for pedestrians."""
        used = LaneKind.ROAD | ON_FOOT
        return list(dict.fromkeys(each.message for each in self.found if self._lanes[each.before].kind & used))

    def unreachable(self, start: Match, goal: Match) -> str:
        """Return the end of a sentence that begins "no route takes it to"."""
        return f"lane {self._lanes[goal.lane].id}: {self.why_no_route(start, goal)}"

    def why_no_route(self, start: Match, goal: Match) -> str:
        """Return the fewest faults that keep a route from the goal, and where they are."""
        faults = self._cheapest_faults(start.lane, goal.lane)
        if faults is None:
            return self._nearest_end(start.lane, goal.lane)
        if not faults:
            return f"the goal is behind, and no {self._word}s lead round to it"
        more = len(faults) - _MOST_FAULTS
        return "; ".join(faults[:_MOST_FAULTS]) + (f"; and {more} more" if more > 0 else "")

    def _gaps(self) -> Iterator[Break]:
        for a, b, gaps in self._near(self._ends, self._starts):
            is_loose = not self._lanes[a].successors or not self._predecessors[b]
            if is_loose and b not in self._lanes[a].successors and self._facing(self._ends[a], self._starts[b]) > 0:
                yield Break(a, b, self._gap_message(a, b, gaps))

    def _gap_message(self, a: int, b: int, gaps: Array) -> str:
        first, second = sorted((self._drawn(a), self._drawn(b)))
        apart = f"end {_length(gaps.max())} apart" if gaps.max() >= 5e-4 else "meet"
        unlinked = "are not linked"
        if self._is_lanelet2:
            # Two nodes at one place look like one, so only a gap on one side alone suggests that the other is shared.
            unlinked = "share no nodes" if gaps.min() > 0 or gaps.max() == 0 else "do not share both nodes"
        if first == second:
            return f"the two ends of {self._name(first)} nearly meet and {unlinked}, at {_place(self._ends[a])}"
        names = f"{self._word}s {self._lanes[first].id} and {self._lanes[second].id}"
        at = self._ends[a] if first == self._drawn(a) else self._starts[b]
        return f"{names} {apart} and {unlinked}, at {_place(at)}"

    def _head_on(self) -> Iterator[Break]:
        """Yield the one-way lanes that end against each other, as when one of them is drawn the wrong way round."""
        for a, b, _ in self._near(self._ends, self._ends[:, ::-1]):
            are_dead_ends = not (self._lanes[a].successors or self._lanes[b].successors)
            are_one_way = self._router.twins[a] < 0 and self._router.twins[b] < 0
            if are_dead_ends and are_one_way and self._facing(self._ends[a], self._ends[b]) < 0:
                first, second = sorted((a, b))
                names = f"{self._word}s {self._lanes[first].id} and {self._lanes[second].id}"
                yield Break(a, b, f"{names} run against each other, at {_place(self._ends[first])}")

    def _near(self, ends: Array, others: Array) -> Iterator[tuple[int, int, Array]]:
        """Yield the pairs of lanes of one use whose corners are near, with the gap on each side."""
        nearby = cKDTree(others.mean(axis=1)).query_ball_point(ends.mean(axis=1), _WIDEST_GAP, return_sorted=True)
        for a, candidates in enumerate(nearby):
            for b in candidates:
                if self._lanes[a].kind != self._lanes[b].kind and not self._are_on_foot(a, b):
                    continue
                gaps = np.linalg.norm(ends[a] - others[b], axis=1)
                if gaps.max() <= _WIDEST_GAP:
                    yield a, b, gaps

    def _are_on_foot(self, a: int, b: int) -> bool:
        return bool(self._lanes[a].kind & ON_FOOT and self._lanes[b].kind & ON_FOOT)

    def _facing(self, one: Array, other: Array) -> float:
        """Return a number that is positive if two lanes run the same way at these pairs of corners."""
        return float((one[0] - one[1]) @ (other[0] - other[1]))

    def _cheapest_faults(self, start: int, goal: int) -> list[str] | None:
        """Search as the router does, but let a route break the rules at a cost."""
        breaks = defaultdict(list)
        for each in self.found:
            breaks[each.before].append(_Step(each.after, _SLIP, each.message))
        order = itertools.count()
        queue: list[tuple[int, int, int, tuple[str, ...]]] = [(0, next(order), start, ())]
        seen = set()
        while queue:
            cost, _, lane, faults = heapq.heappop(queue)
            if lane in (goal, self._router.twins[goal]):
                return list(faults)
            if lane in seen:
                continue
            seen.add(lane)
            for step in (*breaks[lane], *self._steps(lane, goal)):
                onward = (*faults, step.fault) if step.fault else faults
                heapq.heappush(queue, (cost + step.cost, next(order), step.lane, onward))
        return None

    def _steps(self, n: int, goal: int) -> Iterator[_Step]:
        lane = self._lanes[n]
        changes = list(self._router.changes(n))
        for other in (*lane.successors, *changes):
            if self._router.may_enter(other, n, goal):
                yield _Step(other)
            else:
                kind = self._lanes[other].type or str(self._lanes[other].kind.name).lower()
                yield _Step(other, _RULE, f"the way leads over {self._name(other)}, whose kind is {kind}")
        for other in (lane.left, lane.right):
            if other >= 0 and other not in changes:
                line = f"the line from {self._name(n)} to {self._name(other)}"
                yield _Step(other, _RULE, f"{line} may not be crossed, from {_place(self._starts[n])} on")
        if self._router.twins[n] >= 0:
            yield _Step(self._router.twins[n], _RULE, f"it would have to turn round on {self._name(n)}")
        else:
            for other in self._predecessors[n]:
                fault = f"{self._name(other)} leads into the one-way {self._name(n)}, not out of it"
                yield _Step(other, _WRONG_WAY, f"{fault}, at {_place(self._starts[n])}")

    def _nearest_end(self, start: int, goal: int) -> str:
        """Say where the lanes that can be reached come nearest to the goal's."""
        reached = [start]
        seen = {start}
        for lane in reached:  # The list grows as the search goes on.
            onward = [step.lane for step in self._steps(lane, goal) if not step.fault and step.lane not in seen]
            reached += onward
            seen.update(onward)
        distances = np.linalg.norm((self._ends[reached] - self._starts[goal]).mean(axis=1), axis=1)
        nearest = reached[int(np.argmin(distances))]
        return (
            f"no {self._word}s join them; the nearest that can be reached is {self._name(nearest)}, which ends at "
            f"{_place(self._ends[nearest])}, {_length(distances.min())} from the start of {self._name(goal)}"
        )

    def _drawn(self, lane: int) -> int:
        return lane if self._lanes[lane].reverse_of < 0 else self._lanes[lane].reverse_of

    def _name(self, lane: int) -> str:
        return f"{self._word} {self._lanes[self._drawn(lane)].id}"


def _place(corners: Array) -> str:
    x, y, _ = corners.mean(axis=0).round(1) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    return f"({x:.1f}, {y:.1f})"


def _length(metres: float) -> str:
    if metres < 0.0095:
        return f"{1000 * metres:.0f} mm"
    return f"{100 * metres:.0f} cm" if metres < 0.995 else f"{metres:.1f} m"
