"""Does the runs that `sim-nodes run` was asked for, and reports them."""

import contextlib
import importlib.util
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, NamedTuple

from sim_nodes.cli.summary import conclude
from sim_nodes.core.errors import MissingDependencyError, SimError
from sim_nodes.core.outputs import STANDARD_OUTPUT
from sim_nodes.recording.exit_status import EXIT_STATUS
from sim_nodes.recording.outputs import named_outputs
from sim_nodes.recording.result import Result
from sim_nodes.ros.launch.console import say
from sim_nodes.ros.launch.stop_signals import stop_requests
from sim_nodes.ros.launch.verdict_files import UNFINISHED, VerdictFiles, ending_of
from sim_nodes.sweep.jobs import Job, Outcome, Sweep
from sim_nodes.sweep.runner import run_one

if TYPE_CHECKING:
    from sim_nodes.sweep.page import SweepPage
    from sim_nodes.sweep.results_file import ResultsFile

Workers = Callable[[Iterator[Job], Callable[[], bool]], Generator[Outcome, None, None]]


class SuiteOptions(NamedTuple):
    """Where the runs are done, and where their results go."""

    jobs: int = 1
    scheduler: str | None = None
    results: str | None = None
    resume: bool = False
    stack_version: str = ""
    json: bool = False

    @property
    def needs_results_file(self) -> bool:
        return bool(self.scheduler or self.results or self.resume or self.stack_version)


def check_outputs(sweep: Sweep, options: SuiteOptions, files: VerdictFiles) -> None:
    outputs = list(named_outputs({"junit": files.junit, "results": options.results, "report": sweep.report}))
    if options.json:
        outputs.append(STANDARD_OUTPUT)
    sweep.check_outputs(outputs)


def open_workers(scope: contextlib.ExitStack, sweep: Sweep, options: SuiteOptions) -> Workers:
    """Return what does the sweep's jobs, on this machine or on a cluster, until the scope ends."""
    if not options.scheduler:
        from sim_nodes.sweep.local import LocalWorkers

        local = LocalWorkers(sweep.options, min(options.jobs, sweep.total))
        scope.callback(local.close)
        return local.outcomes
    if importlib.util.find_spec("distributed") is None:
        raise MissingDependencyError("--scheduler needs Dask: install this package's [dask] extra")
    from sim_nodes.sweep.cluster import Cluster

    cluster = Cluster(options.scheduler, sweep.options)
    scope.callback(cluster.close)
    return cluster.outcomes


def say_resumed(file: "ResultsFile", total: int) -> None:
    say(f"{len(file.results)} of {total} runs are done already, says {file.path}")
    for reason, count in file.dropped.items():
        say(f"Doing {count} again: {reason}.")


class Suite:
    def __init__(self, sweep: Sweep, options: SuiteOptions, files: VerdictFiles) -> None:
        self._sweep = sweep
        self._options = options
        self._files = files
        self._results: dict[int, Result] = {}
        self._page: SweepPage | None = None

    def run(self) -> int:
        check_outputs(self._sweep, self._options, self._files)
        try:
            if self._files.junit:
                self._files.begin(self._all_results(*UNFINISHED))
            if self._sweep.total == 1 and not self._options.needs_results_file:
                self._run_here(next(self._sweep.jobs()))
            else:
                self._run_on_workers()
        except BaseException as error:
            with contextlib.suppress(SimError):  # The first error is the one to report.
                self._write_verdicts(error)
            raise
        self._write_verdicts(None)
        left = self._sweep.total - len(self._results)
        if left > 0:
            say(f"Stopped with {left} to go. Add --resume to go on from here.")
            return EXIT_STATUS["interrupted"]
        if self._sweep.total == 1:
            return conclude(self._results[0])
        return max(EXIT_STATUS[result.verdict] for result in self._results.values())

    def _all_results(self, verdict: str, reason: str) -> list[Result]:
        """Return a result for each run, in the sweep's order. Those that are not done get this verdict."""
        sweep = self._sweep
        return [self._results.get(job.number) or sweep.not_done(job, verdict, reason) for job in sweep.jobs()]

    def _write_verdicts(self, error: BaseException | None) -> None:
        if not (self._files.junit or self._files.report):
            return
        with stop_requests():
            results = self._all_results(*ending_of(error))
            try:
                if self._page:
                    self._page.close(results)
            finally:
                self._files.end(results)

    def _run_here(self, job: Job) -> None:
        options = self._sweep.options
        try:
            self._results[0] = run_one(job.graph(options), options)
        except SimError as error:
            if options.debug:
                raise
            self._results[0] = job.error(str(error))
        self._print(self._results[0])

    def _run_on_workers(self) -> None:
        from sim_nodes.sweep.progress import Progress

        sweep = self._sweep
        self._page = self._sweep_page()
        page = self._page
        with contextlib.ExitStack() as scope:
            # Reach the cluster first: if that fails, the results of an earlier sweep are still there.
            workers = open_workers(scope, sweep, self._options)
            results_file = self._results_file(scope)
            self._results = results_file.results
            progress = Progress(sweep.total, len(self._results))
            requests = scope.enter_context(stop_requests())
            done = set(self._results)
            left = (job for job in sweep.jobs() if job.number not in done)
            jobs = page.first_pass(left) if page else left
            for outcome in scope.enter_context(contextlib.closing(workers(jobs, lambda: bool(requests)))):
                if outcome.result.verdict == "interrupted":  # A cluster's worker was shut down under it.
                    continue
                results_file.add(outcome)
                self._print(outcome.result)
                progress(outcome)
                if page:
                    page.collect(outcome.number, outcome.result)
            if page and not requests:
                self._record_replays(page, workers, requests)
        if sweep.total > 1:
            progress.sum_up(self._results.values())

    def _record_replays(self, page: "SweepPage", workers: Workers, requests: list[int]) -> None:
        """Repeat the runs that failed, this time with a report each."""
        failures = page.to_repeat(self._results)
        if not failures:
            return
        say(f"Repeating {len(failures)} of the runs, for the report's replays.")
        with contextlib.closing(workers(page.second_pass(failures), lambda: bool(requests))) as outcomes:
            for outcome in outcomes:
                page.collect(outcome.number, self._results[outcome.number])

    def _results_file(self, scope: contextlib.ExitStack) -> "ResultsFile":
        from sim_nodes.sweep.results_file import ResultsFile

        options = self._options
        file = ResultsFile(self._sweep, options.results, options.stack_version)
        scope.callback(file.close)
        if not options.resume:
            file.begin()
            return file
        file.resume()
        say_resumed(file, self._sweep.total)
        return file

    def _sweep_page(self) -> "SweepPage | None":
        if not self._sweep.report or self._sweep.total == 1:
            return None
        from sim_nodes.sweep.page import SweepPage

        return SweepPage(self._sweep)

    def _print(self, result: Result) -> None:
        if self._options.json:
            print(result.to_json(), flush=True)
