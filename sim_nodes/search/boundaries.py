"""With one range: where the verdict changes, and the runs that narrow that down."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sim_nodes.search.space import Point, Space, Trial

_FINE = 1e-3  # One bracket is narrowed to this share of the range before the next has its turn.


class Bracket(NamedTuple):
    """A run that passed and one that failed, with no other of either kind between them."""

    passed: Trial
    failed: Trial

    @property
    def ends(self) -> list[float]:
        return sorted([self.passed.point[0], self.failed.point[0]])

    @property
    def width(self) -> float:
        return abs(self.passed.point[0] - self.failed.point[0])


def brackets(space: Space, trials: Sequence[Trial]) -> list[Bracket]:
    """Return them all, beginning with the one nearest to the scenario's own value."""
    judged = sorted((trial for trial in trials if trial.has_passed or trial.has_failed), key=lambda trial: trial.point)
    found = [
        Bracket(left, right) if left.has_passed else Bracket(right, left)
        for left, right in itertools.pairwise(judged)
        if left.has_passed != right.has_passed
    ]
    own = space.own[0]
    return sorted(found, key=lambda bracket: max(bracket.ends[0] - own, own - bracket.ends[1], 0))


def narrowing(space: Space, trials: Sequence[Trial], count: int) -> list[Point]:
    """Return up to `count` points that divide a bracket evenly, or none if no bracket has room for another value."""
    (varied,) = space.ranges
    found = brackets(space, trials)
    coarse = [bracket for bracket in found if bracket.width > _FINE * (varied.high - varied.low)]
    tried = sorted(trial.point[0] for trial in trials)
    for bracket in (*coarse, *sorted(found, key=lambda bracket: -bracket.width)):
        low, high = bracket.ends
        inside = [value for value in tried if low <= value <= high]
        # Runs in error may lie inside. The verdict can then be narrowed only from each end up to the first of them.
        gaps = [inside[:2], inside[-2:]]
        for start, end in sorted(gaps, key=lambda gap: gap[0] - gap[1]):
            values = {varied.rounded(start + (end - start) * n / (count + 1)) for n in range(1, count + 1)}
            if new := sorted(values - {start, end}):
                return [(value,) for value in new]
    return []
