"""Does the runs of `sim-nodes search`, batch by batch, and reports them."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from sim_nodes.cli.suite import SuiteOptions, Workers, check_outputs, open_workers, say_resumed
from sim_nodes.core.errors import SimError
from sim_nodes.core.files import write_whole
from sim_nodes.recording.exit_status import EXIT_STATUS
from sim_nodes.recording.result import Result
from sim_nodes.ros.launch.console import say, warn
from sim_nodes.ros.launch.stop_signals import stop_requests
from sim_nodes.ros.launch.verdict_files import UNFINISHED, VerdictFiles, ending_of
from sim_nodes.search.findings import Findings
from sim_nodes.search.jobs import SearchJobs
from sim_nodes.search.page import search_page
from sim_nodes.search.results_file import SearchResultsFile
from sim_nodes.search.space import Point, Trial
from sim_nodes.search.strategy import Strategy
from sim_nodes.sweep.progress import Progress


class Search:
    """`command_at` gives the command that repeats a run."""

    def __init__(
        self, jobs: SearchJobs, options: SuiteOptions, files: VerdictFiles, command_at: Callable[[Point], str]
    ) -> None:
        self._jobs = jobs
        self._options = options
        self._files = files
        self._command_at = command_at
        self._scenario = str(jobs.sources[0].path)
        self._trials: list[Trial] = []

    def run(self) -> int:
        check_outputs(self._jobs, self._options, self._files)
        if self._options.jobs > self._jobs.batch:
            warn(f"--jobs: the search chooses its runs {self._jobs.batch} at a time; raise --batch to do more at once")
        try:
            self._files.begin([self._rest(*UNFINISHED)])
            is_finished = self._search()
        except BaseException as error:
            with contextlib.suppress(SimError):  # The first error is the one to report.
                self._conclude(ending_of(error))
            raise
        findings = self._conclude(None if is_finished else ending_of(None))
        say(f"{findings.headline()}.")
        for sentence in findings.sentences():
            say(sentence)
        if not is_finished:
            say("Add --resume to go on from here.")
        if findings.to_repeat:
            say(f"This repeats it:\n{self._command_at(findings.to_repeat.point)}")
        return EXIT_STATUS[findings.verdict]

    def _search(self) -> bool:
        """Return whether the search has reached its end."""
        jobs = self._jobs
        strategy = Strategy(jobs.space, jobs.settings.run.seed, jobs.batch)
        with contextlib.ExitStack() as scope:
            # Reach the cluster first: if that fails, the results of an earlier search are still there.
            workers = open_workers(scope, jobs, self._options)
            file = SearchResultsFile(jobs, self._options.results, self._options.stack_version)
            scope.callback(file.close)
            if self._options.resume:
                file.resume()
                say_resumed(file, jobs.total)
            else:
                file.begin()
            progress = Progress(jobs.total, len(file.results))
            requests = scope.enter_context(stop_requests())
            while left := jobs.total - len(self._trials):
                points = strategy.next_points(self._trials)[:left]
                if not points:
                    break
                if not self._do_batch(points, workers, file, progress, lambda: bool(requests)):
                    return False
            file.finish(len(self._trials))
        return True

    def _do_batch(
        self,
        points: Sequence[Point],
        workers: Workers,
        file: SearchResultsFile,
        progress: Progress,
        is_stopped: Callable[[], bool],
    ) -> bool:
        """Do those of the runs that the file lacks, and return whether all have ended."""
        space = self._jobs.space
        batch = dict(enumerate(points, len(self._trials)))
        for number, point in batch.items():
            earlier = file.results.get(number)
            if earlier and not space.texts(point).items() <= earlier.modifiers.items():
                file.drop_from(number)
                progress.recount(len(file.results))
        jobs = [self._jobs.job_at(number, point) for number, point in batch.items() if number not in file.results]
        try:
            if jobs and not is_stopped():
                with contextlib.closing(workers(iter(jobs), is_stopped)) as outcomes:
                    for outcome in outcomes:
                        if outcome.result.verdict == "interrupted":  # A cluster's worker was shut down under it.
                            continue
                        point = batch[outcome.number]
                        result = self._jobs.labelled(outcome.result, outcome.number, point)
                        file.add(outcome._replace(result=result))
                        if self._options.json:
                            print(result.to_json(), flush=True)
                        progress(outcome, space.describe(point))
        finally:
            self._trials += [Trial(point, file.results[n]) for n, point in batch.items() if n in file.results]
        return batch.keys() <= file.results.keys()

    def _conclude(self, ending: tuple[str, str] | None) -> Findings:
        """Write the report and the JUnit file."""
        with stop_requests():
            findings = Findings(self._jobs.space, self._trials, ending)
            results = [trial.result for trial in self._trials]
            if ending:
                results.append(self._rest(*ending))
            try:
                if self._jobs.report:
                    command = self._command_at(findings.to_repeat.point) if findings.to_repeat else ""
                    write_whole(Path(self._jobs.report), search_page(self._scenario, findings, command))
            finally:
                self._files.end(results)
        return findings

    def _rest(self, verdict: str, reason: str) -> Result:
        """Return one result that stands for the runs that were not done, since their values are not known."""
        return Result(self._scenario, self._jobs.total, verdict, f"not done: {reason}")
