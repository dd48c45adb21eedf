"""What a search has found, in words."""

from collections.abc import Sequence

from sim_nodes.search.boundaries import brackets
from sim_nodes.search.margins import has_guidance, least_margins
from sim_nodes.search.space import Space, Trial
from sim_nodes.search.strategy import mildest_failure


class Findings:
    """`ending` has the verdict and the reason of a search that did not reach its end."""

    def __init__(self, space: Space, trials: Sequence[Trial], ending: tuple[str, str] | None) -> None:
        self.space = space
        self.trials = trials
        self._ending = ending
        self._errors = [trial for trial in trials if trial.result.verdict == "error"]
        self.mildest = mildest_failure(space, trials)

    @property
    def verdict(self) -> str:
        if self._ending:
            return self._ending[0]
        if self._errors:
            return "error"
        return "failure" if self.mildest else "success"

    @property
    def to_repeat(self) -> Trial | None:
        return self.mildest or next(iter(self._errors), None)

    def headline(self) -> str:
        failed = sum(trial.has_failed for trial in self.trials)
        errors = f", and {len(self._errors)} ended with an error" if self._errors else ""
        return f"{self.verdict}: {failed} of {len(self.trials)} runs failed{errors}"

    def sentences(self) -> list[str]:
        said = [f"The search did not finish: {self._ending[1]}."] if self._ending else []
        if self._errors:
            said.append(f"The first error is {self._named(self._errors[0])}: {self._errors[0].result.reason}")
        if len(self.space.ranges) == 1:
            for bracket in brackets(self.space, self.trials):
                passed = self.space.describe(bracket.passed.point)
                failed = self.space.describe(bracket.failed.point)
                said.append(f"It passes at {passed} and fails at {failed}, which are {bracket.width:.3g} apart.")
        if self.mildest:
            said.append(f"The mildest failure is {self._named(self.mildest)}: {self.mildest.result.reason}")
        elif any(trial.has_passed for trial in self.trials):
            said.append(self._nearest_miss())
        return said

    def _nearest_miss(self) -> str:
        if not has_guidance(self.trials):
            return (
                "No margin differed between the runs, so nothing guided the search. Check that the values have an "
                "effect, or add a criterion such as --require 'least_distance > 0'."
            )
        margins = least_margins(self.trials, keeps_plateaus=True)
        nearest = min((n for n, trial in enumerate(self.trials) if trial.has_passed), key=lambda n: margins[n])
        return f"The nearest to failing is {self._named(self.trials[nearest])}. Values that were not tried may fail."

    def _named(self, trial: Trial) -> str:
        return f"run {trial.result.variant}, at {self.space.describe(trial.point)}"
