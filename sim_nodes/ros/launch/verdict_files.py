"""A command's JUnit file and report. However the command ends, neither is left with an earlier run's verdict."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from sim_nodes.core.errors import SimError, UnwritableFileError, message_of
from sim_nodes.core.file_kinds import JUNIT
from sim_nodes.core.files import change_stamp, expanded, is_stream, write_whole
from sim_nodes.core.outputs import check_files
from sim_nodes.recording.junit import junit
from sim_nodes.recording.outputs import named_outputs
from sim_nodes.recording.result import Result
from sim_nodes.ros.graph import Graph, plan
from sim_nodes.simulation.config_files import Inherited

UNFINISHED = "interrupted", "the command is still running, or was killed"


def ending_of(error: BaseException | None) -> tuple[str, str]:
    """Return the verdict and the reason of a run that this exception, or else a stop signal, kept from its end."""
    if isinstance(error, Exception):
        return "error", message_of(error)
    return "interrupted", "stopped from outside"


class VerdictFiles:
    def __init__(self, junit: str | None, report: str | None = None) -> None:
        self.junit = junit or ""
        self.report = report or ""
        self._earlier_report = change_stamp(expanded(self.report))
        self._has_ended = False

    def begin(self, results: Sequence[Result]) -> None:
        """Write the JUnit file that is to stay if we are killed."""
        if self.junit and not is_stream(expanded(self.junit)):
            self._write_junit(results)

    def end(self, results: Sequence[Result]) -> None:
        """Write the JUnit file, and a report with no replay if the runs have written none."""
        self._has_ended = True
        if self.junit:
            self._write_junit(results)
        report = expanded(self.report)
        if self.report and not is_stream(report) and change_stamp(report) == self._earlier_report:
            from sim_nodes.recording.report.page import Page

            with contextlib.suppress(SimError):  # What kept the runs from writing it has been reported.
                write_whole(report, Page(list(results), total=len(results)).html())

    @contextlib.contextmanager
    def guard(self, subject: str, inputs: Sequence[str]) -> Iterator[None]:
        """Make an exception that comes before `end` the result of `subject`, in each file that may be written."""
        try:
            yield
        except BaseException as error:
            if not self._has_ended:
                self._end_early(subject, inputs, error)
            raise

    def _end_early(self, subject: str, inputs: Sequence[str], error: BaseException) -> None:
        if isinstance(error, UnwritableFileError):
            # A command whose outputs are refused makes no file. It only takes back an earlier verdict.
            self.report = ""
            if not JUNIT.describes(expanded(self.junit)):
                return
        # `Path.is_dir` would raise if we have no permission to look.
        named = [path for path in inputs if path and not os.path.isdir(path)]  # noqa: PTH112
        if not _may_write({"junit": self.junit}, named):
            self.junit = ""
        if not _may_write({"junit": self.junit, "report": self.report}, named):
            self.report = ""
        with contextlib.suppress(SimError):  # The first error is the one to report.
            self.end([Result(subject, 0, *ending_of(error))])

    def _write_junit(self, results: Sequence[Result]) -> None:
        path = expanded(self.junit)
        try:
            write_whole(path, junit(results))
        except UnwritableFileError:
            if JUNIT.describes(path) and not is_stream(path):
                with contextlib.suppress(OSError):
                    path.resolve().unlink()
            raise


def guarded_plan(arguments: Mapping[str, object], inherited: Inherited = ()) -> Graph:
    """Plan a graph that is about to be started. If that fails, its JUnit file says so."""
    with guarding_junit(arguments):
        return plan(arguments, inherited=inherited)


def guarding_junit(arguments: Mapping[str, object]) -> contextlib.AbstractContextManager[None]:
    """Return a block whose exception becomes the result in the JUnit file that these arguments name."""
    texts = {name: str(arguments.get(name) or "") for name in ("junit", "scenario", "map", "config")}
    files = VerdictFiles(texts.pop("junit"))
    return files.guard(texts["scenario"] or texts["map"] or "sim_nodes", list(texts.values()))


def _may_write(paths: Mapping[str, str], inputs: Sequence[str]) -> bool:
    try:
        check_files(named_outputs(paths), inputs)
    except UnwritableFileError:
        return False
    return True
