"""How a graph ended: its results from the coordinator's file, with what only the starter can know."""

import dataclasses
import json
import signal
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.files import expanded, write_whole
from sim_nodes.recording.exit_status import (
    NORMAL_END,
    NOT_BEGUN,
    QUIT,
    STOPPED,
    graph_status,
    is_open_ended,
    runs_not_begun,
    worst,
)
from sim_nodes.recording.junit import junit
from sim_nodes.recording.result import Result
from sim_nodes.ros.graph import COORDINATOR, Graph

_NO_VERDICT = "the simulator left no verdict"


class ExitCause(NamedTuple):
    """What ended a graph. With no field set, it was stopped from outside."""

    exited: str = ""  # This names the process that exited first.
    status: int = 0  # That process exited with this.
    stall: str = ""  # This is the watchdog's reason.
    timeout: str = ""  # This is the reason, if the wall time ran out.
    by_ctrl_c: bool = False


class ProvisionalJunit:
    """Keeps the JUnit file red until `outcome` writes it, since a signal may kill us before then.

    `ros2 launch` has no handler for SIGTERM, and an earlier run's green file must not stand for this one.
    """

    def __init__(self, graph: Graph) -> None:
        path = expanded(graph.junit)
        can_rewrite = path.is_file() or not path.exists()  # A pipe can be written only once.
        self._path = path if graph.junit and can_rewrite else None
        self._size = 0
        self._first = Result.before_start(graph.settings.run, "interrupted", _NO_VERDICT)
        self._owed = runs_not_begun(graph.given, []) if self._path else []
        self._write([])

    def update(self, result_file: Path) -> None:
        """Take in the results that have come since the last call."""
        if not self._path or not result_file.exists():
            return
        size = result_file.stat().st_size
        if size != self._size:
            self._size = size
            self._write(_read(result_file))

    def _write(self, results: list[Result]) -> None:
        if self._path:
            done = {(result.scenario, result.variant) for result in results}
            left = [run for run in self._owed if (run.scenario, run.variant) not in done] or [self._first]
            write_whole(self._path, junit([*results, dataclasses.replace(left[0], reason=_NO_VERDICT), *left[1:]]))


def outcome(graph: Graph, result_file: Path, cause: ExitCause) -> Result:
    """Write the JUnit file, and return the result that gives the graph its exit status."""
    results = _read(result_file)
    missing = runs_not_begun(graph.given, results)
    # The last verdict must not pass for the graph's if that went on after it.
    if not results or (results[-1].verdict != "interrupted" and _broke_off(graph, results, missing, cause)):
        is_normal = cause.by_ctrl_c and is_open_ended(graph.settings)
        stopped = missing.pop(0) if missing else Result.before_start(graph.settings.run, "interrupted", NOT_BEGUN)
        results.append(dataclasses.replace(stopped, reason=NORMAL_END if is_normal else STOPPED))
    if results[-1].verdict == "interrupted":
        results[-1] = _with_cause(graph, results[-1], cause)
    results += missing
    if graph.junit:
        write_whole(Path(graph.junit), junit(results))
    return worst(results)


def _read(result_file: Path) -> list[Result]:
    lines = result_file.read_text().splitlines() if result_file.exists() else []
    return [Result(**json.loads(line)) for line in lines]


def _broke_off(graph: Graph, results: list[Result], missing: list[Result], cause: ExitCause) -> bool:
    if cause.stall:
        return True
    if cause.exited == COORDINATOR:
        return cause.status != graph_status(results + missing)
    return bool(cause.exited) and (graph.settings.pace.keep_alive or bool(missing))


def _with_cause(graph: Graph, stopped: Result, cause: ExitCause) -> Result:
    """The coordinator knows only that it was told to stop. Say why it was, in the report and the bag too."""
    was_asked = stopped.reason in (QUIT, NORMAL_END) and cause.exited == COORDINATOR and cause.status >= 0
    if cause.stall:
        result = dataclasses.replace(stopped, verdict="error", reason=cause.stall)
    elif cause.timeout:
        result = dataclasses.replace(stopped, verdict="timeout", reason=cause.timeout)
    elif cause.exited and not was_asked:
        result = dataclasses.replace(stopped, verdict="error", reason=f"{cause.exited} {describe_exit(cause.status)}")
    else:
        return stopped
    if report := graph.outputs.paths.get("report"):
        from sim_nodes.recording.report.page import correct_result

        correct_result(Path(report), stopped, result)
    if record := graph.outputs.paths.get("record"):
        from sim_nodes.recording import bag

        bag.correct_result(Path(record), stopped, result)
    return result


def describe_exit(status: int) -> str:
    """Return how a process with this return code ended, as the words that follow its name."""
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
