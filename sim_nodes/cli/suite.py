"""Does the runs that `sim-nodes run` was asked for, and reports them."""

import contextlib
import functools
import importlib.util
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sim_nodes.cli.up import conclude
from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError, SimError
from sim_nodes.core.files import OutputFile
from sim_nodes.output.exit_status import EXIT_STATUS
from sim_nodes.output.junit import junit
from sim_nodes.output.result import Result
from sim_nodes.standalone.starter import stop_requests
from sim_nodes.standalone.warm import report
from sim_nodes.sweep.jobs import Job, Outcome, Sweep
from sim_nodes.sweep.runner import run_one

if TYPE_CHECKING:
    from sim_nodes.sweep.page import SweepPage

_Workers = Callable[[Iterator[Job], Callable[[], bool]], Generator[Outcome, None, None]]


class Options(NamedTuple):
    jobs: int = 1
    scheduler: str | None = None
    results: str | None = None
    resume: bool = False
    junit: str | None = None
    json: bool = False


class Suite:
    def __init__(self, sweep: Sweep, options: Options) -> None:
        self._sweep, self._options = sweep, options
        self._results: dict[int, Result] = {}
        taken = {source.path.resolve(): "an input" for source in sweep.sources}
        for flag, path in (("junit", options.junit), ("results", options.results), ("report", sweep.report)):
            if path and taken.setdefault(Path(path).resolve(), f"--{flag}") != f"--{flag}":
                raise InvalidSettingError(f"{flag}: {path} is also {taken[Path(path).resolve()]}; choose another file")

    @property
    def results(self) -> list[Result]:
        """In the sweep's order, with those from before a resume."""
        return [self._results[number] for number in sorted(self._results)]

    def run(self) -> int:
        sweep, options = self._sweep, self._options
        junit_file = OutputFile(Path(options.junit)) if options.junit else None
        try:
            if sweep.total == 1 and not (options.scheduler or options.results or options.resume):
                self._run_here(next(sweep.jobs()))
            else:
                self._run_on_workers()
        finally:
            if junit_file and self._results:
                junit_file.write(junit(self.results))
                junit_file.commit()
            elif junit_file:
                junit_file.discard()
        if len(self._results) < sweep.total:
            report(f"Stopped with {sweep.total - len(self._results)} to go. Add --resume to go on from here.")
            return EXIT_STATUS["interrupted"]
        if sweep.total == 1:
            return conclude(self._results[0], EXIT_STATUS["interrupted"])
        return max(EXIT_STATUS[result.verdict] for result in self._results.values())

    def _run_here(self, job: Job) -> None:
        manner = self._sweep.manner
        try:
            self._results[0] = run_one(job.graph(manner), manner)
        except SimError as error:
            if manner.debug:
                raise
            self._results[0] = job.error(str(error))
        self._print(self._results[0])

    def _run_on_workers(self) -> None:
        from sim_nodes.sweep.journal import Journal
        from sim_nodes.sweep.progress import Progress

        sweep, options = self._sweep, self._options
        with contextlib.ExitStack() as scope:
            page = self._page(scope)
            # Reach the cluster first: if that fails, the results of an earlier sweep are still there.
            workers = self._workers(scope)
            journal = scope.enter_context(contextlib.closing(Journal(sweep, options.results, options.resume)))
            self._results = journal.results
            if options.resume:
                report(f"{len(self._results)} of {sweep.total} runs are done already, says {journal.path}")
            progress = Progress(sweep.total, len(self._results))
            requests = scope.enter_context(stop_requests())
            done = set(self._results)
            left = (job for job in sweep.jobs() if job.number not in done)
            jobs = page.first_pass(left) if page else left
            for outcome in scope.enter_context(contextlib.closing(workers(jobs, lambda: bool(requests)))):
                journal.add(outcome.number, outcome.result)
                self._print(outcome.result)
                progress(outcome)
                if page:
                    page.collect(outcome.number, outcome.result)
            if page and not requests and (failures := page.to_repeat(self._results)):
                report(f"Repeating {len(failures)} of the runs, for the report's replays.")
                again = workers(page.second_pass(failures), lambda: bool(requests))
                for outcome in scope.enter_context(contextlib.closing(again)):
                    page.collect(outcome.number, self._results[outcome.number])
        if sweep.total > 1:
            progress.sum_up(self._results.values())

    def _page(self, scope: contextlib.ExitStack) -> "SweepPage | None":
        if not self._sweep.report or self._sweep.total == 1:
            return None
        from sim_nodes.sweep.page import SweepPage

        page = SweepPage(self._sweep)
        scope.callback(lambda: page.close(self._results))
        return page

    def _workers(self, scope: contextlib.ExitStack) -> _Workers:
        sweep, options = self._sweep, self._options
        if not options.scheduler:
            from sim_nodes.sweep.local import outcomes

            return functools.partial(outcomes, manner=sweep.manner, count=min(options.jobs, sweep.total))
        if importlib.util.find_spec("distributed") is None:
            raise MissingDependencyError("--scheduler needs Dask: install this package's [dask] extra")
        from sim_nodes.sweep.cluster import Cluster

        return scope.enter_context(contextlib.closing(Cluster(options.scheduler, sweep.manner))).outcomes

    def _print(self, result: Result) -> None:
        if self._options.json:
            print(result.to_json(), flush=True)
