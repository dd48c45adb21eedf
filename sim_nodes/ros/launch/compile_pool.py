"""Compiling on all cores. numba compiles one kernel at a time, so each core gets a process.

    python -m sim_nodes.ros.launch.compile_pool [REHEARSAL]

The processes share their standard input, in which each byte is the number of a task. Without a rehearsal, which is
JSON, the tasks are all the exercises. What two tasks have in common is compiled once, as core/jit.py sees to.
"""

import contextlib
import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from sim_nodes.core.errors import SimError, message_of
from sim_nodes.core.start_up import importing, own_process
from sim_nodes.ros.launch.console import say

_MOST_PROCESSES = 4  # More would wait for each other's kernels, and each takes half a gigabyte.
_MOST_TASKS = 256
_PARTS_OF_A_REHEARSAL = 2


class Rehearsal(NamedTuple):
    settings: dict[str, Any]
    seconds: float  # It lasts at most this simulated time.
    with_topics: bool


def compile_kernels(rehearsal: Rehearsal | None) -> None:
    """Compile those that this rehearsal calls, or else all."""
    count = min(len(os.sched_getaffinity(0)), _PARTS_OF_A_REHEARSAL if rehearsal else _MOST_PROCESSES)
    command = [sys.executable, "-m", __name__, *([json.dumps(rehearsal)] if rehearsal else [])]
    numbers, feed = os.pipe()
    with os.fdopen(feed, "wb") as stream:
        stream.write(bytes(range(_MOST_TASKS)))
    with contextlib.ExitStack() as scope:
        scope.callback(os.close, numbers)
        processes = []
        for _ in range(count):
            # A session of its own keeps the terminal's Ctrl-C from it, which it would answer with a traceback.
            process = subprocess.Popen(command, stdin=numbers, stdout=subprocess.PIPE, start_new_session=True)
            processes.append(scope.enter_context(process))
            scope.callback(process.kill)
        for process in processes:
            problem, _ = process.communicate()
            if process.returncode:
                cause = problem.decode(errors="replace").strip() or f"its process ended with {process.returncode}"
                raise SimError(f"could not compile the kernels: {cause}")


def _exercises() -> list[Callable[[], None]]:
    from sim_nodes.ros.launch.exercises import EXERCISES

    def exercise(name: str) -> None:
        say(f"Compiling the kernels: {name}")
        EXERCISES[name]()

    return [functools.partial(exercise, name) for name in EXERCISES]


def _parts_of(rehearsal: Rehearsal) -> list[Callable[[], None]]:
    from sim_nodes.ros.launch.rehearsal import rehearse_ego, rehearse_run
    from sim_nodes.simulation.settings import settings_from

    def part(rehearse: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(SimError):  # The run will meet the same error, and report it.
            rehearse(settings_from(rehearsal.settings), *arguments)

    return [
        functools.partial(part, rehearse_run, rehearsal.seconds, rehearsal.with_topics),
        functools.partial(part, rehearse_ego),
    ]


def _work(arguments: list[str]) -> None:
    parent = os.getppid()
    with importing():
        from sim_nodes.core.jit import on_compiling

        tasks = _parts_of(Rehearsal(*json.loads(arguments[0]))) if arguments else _exercises()

    def end_with_parent() -> None:
        if os.getppid() != parent:
            os._exit(1)

    on_compiling(end_with_parent)
    while (number := os.read(sys.stdin.fileno(), 1)[0]) < len(tasks):
        tasks[number]()


if __name__ == "__main__":
    own_process()
    try:
        _work(sys.argv[1:])
    except Exception as error:
        print(message_of(error), flush=True)
        os._exit(1)
    os._exit(0)  # Tearing numba down would take seconds.
