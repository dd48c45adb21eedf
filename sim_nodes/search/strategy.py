"""Which runs a search does next.

That depends only on the seed, the size of a batch and the results so far. So a search is the same on any number of
workers, and one that is resumed, with a greater budget too, goes on as if it had never stopped.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import qmc

from sim_nodes.core.seeds import stream_seed
from sim_nodes.search.boundaries import brackets, narrowing
from sim_nodes.search.margins import has_guidance, least_margins
from sim_nodes.search.space import Point, Space, Trial
from sim_nodes.search.surrogate import Surrogate

_SPREAD_PERIOD = 4  # One run in this many ignores the model, which would otherwise stay at a near miss.
_MOST_REPEATS = 1000  # Ranges of whole numbers are taken to be used up after this many points that are not new.


class Strategy:
    def __init__(self, space: Space, seed: int, batch: int) -> None:
        self._space = space
        self._seed = seed
        self._batch = batch

    def next_points(self, trials: Sequence[Trial]) -> list[Point]:
        """Return points that have not been tried, or none if there is no more to learn."""
        space = self._space
        if not trials:
            return self._first_points()
        if not any(trial.has_passed or trial.has_failed for trial in trials):
            return []
        if len(space.ranges) == 1 and brackets(space, trials):
            return narrowing(space, trials, self._batch)
        taken = [trial.point for trial in trials]
        for _ in range(self._batch):
            point = self._new(itertools.chain(self._choices(trials, taken), self._spread_points()), taken)
            if point is not None:
                taken.append(point)
        return taken[len(trials) :]

    def _first_points(self) -> list[Point]:
        """One range begins with its ends. Several begin with the scenario's own values, and enough for a model."""
        ranges = self._space.ranges
        if len(ranges) == 1:
            return [(ranges[0].low,), (ranges[0].high,)]
        points = [self._space.own]
        while len(points) < max(len(ranges) + 2, self._batch):
            point = self._new(self._spread_points(), points)
            if point is None:
                break
            points.append(point)
        return points

    def _choices(self, trials: Sequence[Trial], taken: Sequence[Point]) -> Iterator[Point]:
        """Yield the points that the results so far suggest, the best first."""
        space = self._space
        random = np.random.default_rng(stream_seed(self._seed, f"search/{len(taken)}"))
        points = [trial.point for trial in trials]
        origin = origin_of(trials)
        failure = mildest_failure(space, trials)
        if origin and failure:
            if len(taken) % 2:  # Bisection makes headway where the model is wrong, as it is at a jump of the margin.
                yield self._towards_success(origin, failure, trials)
            yield Surrogate(space, points, least_margins(trials)).nearest_failure(origin.point, taken, random)
        elif has_guidance(trials) and (len(taken) + 1) % _SPREAD_PERIOD:
            margins = least_margins(trials)
            if failure:  # All runs have failed, so it is a success that is looked for.
                margins = np.where([trial.has_failed for trial in trials], -margins, -margins.min())
            yield Surrogate(space, points, margins).lowest(taken, random)

    def _towards_success(self, origin: Trial, failure: Trial, trials: Sequence[Trial]) -> Point:
        """Return the middle between the failure and the nearest of the successes that are milder than it."""
        distance = self._space.distance
        reach = distance(origin.point, failure.point)
        milder = [trial.point for trial in trials if trial.has_passed and distance(origin.point, trial.point) < reach]
        nearest = min(milder, key=lambda point: distance(point, failure.point))
        return self._space.point_at(self._space.in_cube([nearest, failure.point]).mean(axis=0))

    def _spread_points(self) -> Iterator[Point]:
        """Yield points that fill the ranges evenly, and are the same at every call."""
        sequence = qmc.Halton(len(self._space.ranges), seed=stream_seed(self._seed, "search"))
        while True:
            yield from map(self._space.point_at, sequence.random(64))

    @staticmethod
    def _new(points: Iterator[Point], taken: Sequence[Point]) -> Point | None:
        known = set(taken)
        candidates = itertools.islice(points, len(known) + _MOST_REPEATS)
        return next((point for point in candidates if point not in known), None)


def origin_of(trials: Sequence[Trial]) -> Trial | None:
    """Return the first run that passed. With several ranges that has the scenario's own values, unless those fail."""
    return next((trial for trial in trials if trial.has_passed), None)


def mildest_failure(space: Space, trials: Sequence[Trial]) -> Trial | None:
    """Return the failure that takes the least change from a success. With no success, that of the greatest margin."""
    failures = [trial for trial in trials if trial.has_failed]
    origin = origin_of(trials)
    if not failures:
        return None
    if origin is None:
        return failures[int(np.argmax(least_margins(failures)))]
    if len(space.ranges) == 1:
        return brackets(space, trials)[0].failed
    return min(failures, key=lambda trial: space.distance(origin.point, trial.point))
