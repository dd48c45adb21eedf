"""A search as a sweep of one scenario, whose variants get their values as it goes."""

import dataclasses
from collections.abc import Mapping, Sequence

from sim_nodes.core.errors import InvalidScenarioError, InvalidSettingError
from sim_nodes.recording.result import Result
from sim_nodes.search.space import Point, Space, number_text
from sim_nodes.search.varied import Target, resolve, with_values
from sim_nodes.simulation.playlist import variants_of
from sim_nodes.simulation.scenario_paths import check_reachable
from sim_nodes.sweep.jobs import Job, Source, Sweep
from sim_nodes.sweep.runner import RunOptions

_BATCH = 4  # This many runs are chosen at a time, if there are several ranges.


class SearchJobs(Sweep):
    """Its `total` is the budget. `jobs` yields the runs with no values varied, which tells their files."""

    def __init__(
        self,
        path: str,
        given: Mapping[str, str | None],
        options: RunOptions,
        ranges: Sequence[str],
        budget: int,
        batch: int | None,
    ) -> None:
        super().__init__([path], given, options)
        source = self.sources[0]
        if len(self.sources) > 1:
            raise InvalidSettingError(f"{path}: the folder holds {len(self.sources)} scenarios; a search takes one")
        settings = self.settings
        if not source.is_map:
            check_reachable(source.path)
            settings = settings.updated({"scenario": source.path})
        varied = resolve(ranges, settings, {name: value for name, value in given.items() if value})
        self.space = Space([each.range for each in varied])
        self._targets = [each.target for each in varied]
        self.batch = batch or (_BATCH if len(varied) > 1 else 1)  # Bisection learns most from one run at a time.
        self.total = budget
        self.sources = [dataclasses.replace(source, variants=budget)]
        if not source.is_map:
            variants = variants_of(settings.run.updated(self._arguments(source, 0)))
            if variants > 1:
                raise InvalidSettingError(
                    f"{path}: it still has {variants} variants; vary each of its modifiers, or pin it with --set"
                )
        self._check_ends()

    @property
    def command_arguments(self) -> dict[str, object]:
        ranges = [f"{each.name}={number_text(each.low)}:{number_text(each.high)}" for each in self.space.ranges]
        return super().command_arguments | {"vary": ranges, "batch": self.batch}

    def values_at(self, point: Point) -> list[tuple[Target, str]]:
        return list(zip(self._targets, map(number_text, point), strict=True))

    def job_at(self, number: int, point: Point) -> Job:
        source = self.sources[0]
        outputs = self._outputs(f"{source.path.stem}_{number}")
        return Job(number, source, number, self._arguments_at(point), outputs)

    def labelled(self, result: Result, number: int, point: Point) -> Result:
        """Return a run's result with its number as its variant, and its values among its modifiers."""
        return dataclasses.replace(result, variant=number, modifiers=result.modifiers | self.space.texts(point))

    def _arguments(self, source: Source, variant: int) -> dict[str, object]:
        return self._arguments_at(self.space.own)

    def _arguments_at(self, point: Point) -> dict[str, object]:
        return with_values(super()._arguments(self.sources[0], 0), self.values_at(point))

    def _check_ends(self) -> None:
        """Refuse at once a setting that has no effect, or a range that the scenario does not take."""
        own = self.space.own
        for n, varied in enumerate(self.space.ranges):
            for end in (varied.low, varied.high):
                try:
                    self.job_at(0, (*own[:n], end, *own[n + 1 :]))._replace(outputs={}).graph(self.options)
                except InvalidScenarioError:
                    if len(own) == 1:  # With several, the scenario may take this value beside others.
                        raise
