"""Starts the graph as separate processes and ends them together, where there is no `ros2 launch`."""

import contextlib
import dataclasses
import json
import math
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from sim_nodes.core.files import write_whole
from sim_nodes.output.exit_status import QUIT, graph_status, worst
from sim_nodes.output.junit import junit
from sim_nodes.output.result import Result
from sim_nodes.standalone.domains import isolate
from sim_nodes.standalone.forking import ForkedNode, can_fork, preload
from sim_nodes.standalone.node_process import STOP_SIGNALS
from sim_nodes.standalone.stack import started_stack
from sim_nodes.standalone.warm import prepare, report
from sim_nodes.wire.discovery import stay_on_this_host
from sim_nodes.wire.graph import COORDINATOR, Graph, Process, nodes_of

_STACK = "the stack"
_GRACE = 1.7  # s that the nodes get to end by themselves
_REPORT_GRACE = 15.0  # s, as a long run's report takes some to write
_Child: TypeAlias = "subprocess.Popen[bytes] | ForkedNode"


def run_graph(graph: Graph, stack: str = "", wall_timeout: float = math.inf) -> Result:
    """Run until the verdict, a stop signal, the timeout, or the death of a node or of the stack that we start."""
    stay_on_this_host()
    prepare(graph)
    if stack:
        isolate()
    with contextlib.ExitStack() as scope:
        result_file = Path(scope.enter_context(tempfile.TemporaryDirectory(prefix="sim_nodes_")), "result.json")
        requests = scope.enter_context(stop_requests())
        watched: dict[str, _Child] = {}
        if stack:
            watched[_STACK] = scope.enter_context(started_stack(stack, graph.settings.run))
        if forks := can_fork():
            preload(nodes_of(graph.settings), graph.settings.run.map)
        processes = graph.processes(str(result_file))
        children: dict[str, _Child] = {}
        try:
            for process in processes:
                children[process.name] = _start(process, graph.namespace, forks and process.essential)
            watched |= {process.name: children[process.name] for process in processes if process.essential}
            ended = _watch(watched, requests, time.monotonic() + wall_timeout)
        finally:
            _stop(children, _REPORT_GRACE if graph.outputs.report else _GRACE)
        result = outcome(graph, result_file, ended, watched[ended].wait() if ended else 0)
        if result.verdict == "interrupted" and not (ended or requests):
            reason = f"nothing ended the run within {wall_timeout:g} s of wall time"
            return _explained(graph, result, "timeout", reason)
        return result


def outcome(graph: Graph, result_file: Path, ended: str | None, status: int) -> Result:
    """Return the result of a graph in which the node `ended` exited first, or none if it was stopped from outside."""
    stopped = Result.before_start(graph.settings.run, "interrupted", "stopped from outside")
    lines = result_file.read_text().splitlines() if result_file.exists() else []
    results = [Result(**json.loads(line)) for line in lines] or [stopped]
    died = status != graph_status(results) if ended == COORDINATOR else ended and graph.settings.pace.keep_alive
    if died and results[-1].verdict != "interrupted":
        results.append(stopped)  # after the last verdict, which must not pass for the graph's
    if ended is not None and results[-1].verdict == "interrupted" and results[-1].reason != QUIT:
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        results[-1] = _explained(graph, results[-1], "error", f"{ended} {how}")
    if graph.junit:
        write_whole(Path(graph.junit), junit(results))
    return worst(results)


def _explained(graph: Graph, stopped: Result, verdict: str, reason: str) -> Result:
    result = dataclasses.replace(stopped, verdict=verdict, reason=reason)
    if graph.outputs.report:
        from sim_nodes.output.report.page import correct_result

        correct_result(Path(graph.outputs.report), stopped, result)
    return result


def _start(process: Process, namespace: str, as_fork: bool) -> _Child:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for old, new in process.remappings:
        arguments += ["-r", f"{old}:={new}"]
    for name, value in process.parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    # A process group of its own keeps the terminal's Ctrl-C from it. A session would too, but Linux may schedule
    # sessions apart, and a node that yields its core would then not give way to the next.
    apart: dict[str, Any] = {"process_group": 0} if sys.version_info >= (3, 11) else {"start_new_session": True}
    # A node inherits the stop signals blocked, and lets them through once it has handlers; before that, Python would
    # answer with a traceback.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS if process.essential else ())
    try:
        if as_fork:
            return ForkedNode(process.name, arguments)
        return subprocess.Popen([*process.command, *arguments], stdin=subprocess.DEVNULL, stdout=2, **apart)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _watch(children: dict[str, _Child], requests: list[int], deadline: float) -> str | None:
    """Return the name of the first child to exit, or None at a stop signal or the deadline."""
    while not requests and time.monotonic() < deadline:
        # The coordinator comes last, since it may only be reacting to another's death.
        for name in sorted(children, key=lambda name: name == COORDINATOR):
            if children[name].poll() is not None:
                return name
        time.sleep(0.02)
    return None


def _stop(children: dict[str, _Child], grace: float) -> None:
    for child in children.values():
        child.send_signal(signal.SIGINT)
        child.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + grace
    for name, child in children.items():
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            report(f"{name} did not end by itself and had to be killed")
            child.kill()
            child.wait()


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect stop signals where they would raise, so that a second Ctrl-C cannot break off the clean-up."""
    requests: list[int] = []
    before = {number: signal.signal(number, lambda got, _: requests.append(got)) for number in STOP_SIGNALS}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if requests else handler)
