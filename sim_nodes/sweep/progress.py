"""What a sweep says on stderr."""

import time
from collections import Counter
from collections.abc import Collection

from sim_nodes.recording.result import Result
from sim_nodes.ros.launch.console import say
from sim_nodes.sweep.jobs import Outcome


class Progress:
    def __init__(self, total: int, done: int) -> None:
        self._total, self._done = total, done
        self._began = time.monotonic()
        self._first: tuple[float, int] | None = None
        self._warnings: set[str] = set()

    def __call__(self, outcome: Outcome) -> None:
        for line in outcome.log:
            if line not in self._warnings:
                say(line)
            if line.startswith("warning"):  # most are the same for every variant
                self._warnings.add(line)
        self._done += 1
        if self._total > 1:
            result = outcome.result
            say(f"[{self._done}/{self._total}{self._estimate()}] {result.verdict:8} {result.name}: {result.reason}")

    def sum_up(self, results: Collection[Result]) -> None:
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(r.verdict for r in results).most_common())
        simulated, wall = sum(result.sim_time for result in results), time.monotonic() - self._began
        say(f"{len(results)} runs: {verdicts or 'none ended'}. {simulated:.0f} s simulated; this took {span(wall)}.")

    def _estimate(self) -> str:
        """The rate counts from the first result, which leaves the workers' start out."""
        self._first = self._first or (time.monotonic(), self._done)
        elapsed, count = time.monotonic() - self._first[0], self._done - self._first[1]
        if count == 0 or self._done == self._total:
            return ""
        return f", {span(elapsed / count * (self._total - self._done))} left"


def span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
