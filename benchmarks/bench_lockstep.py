"""How fast lockstep goes with a stack that reads objects and lights, alone and beside two busy processes."""

import contextlib
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import COMMAND, ROOT, expect, options, spread, table

STACK = shlex.join([sys.executable, str(ROOT / "test/support/perceiving_stack.py")])
IDLE = "On an idle machine"
BUSY = "Beside two busy processes"


class Run(NamedTuple):
    speed: float  # It is in multiples of real time.
    trace: bytes


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as scope:
        for _ in range(count):
            process = scope.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            scope.callback(process.kill)
        yield


def run(seconds: float, others: int) -> Run:
    with tempfile.TemporaryDirectory() as folder, busy_processes(others):
        trace = Path(folder, "trace.csv")
        words = ["run", str(ROOT / "maps/hill_town"), "--traffic=2", f"--duration={seconds}", f"--trace={trace}"]
        command = [*COMMAND, *words, "--lockstep", "--stack", STACK, "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        result = json.loads(done.stdout)
        return Run(result["sim_time"] / result["wall_time"], trace.read_bytes())


def main() -> None:
    arguments = options(__doc__, runs=3, seconds=20.0)
    runs: dict[str, list[Run]] = {IDLE: [], BUSY: []}
    for _ in range(arguments.runs):
        runs[IDLE].append(run(arguments.seconds, 0))
        runs[BUSY].append(run(arguments.seconds, 2))
    speeds = {name: [one.speed for one in some] for name, some in runs.items()}
    traces = {one.trace for some in runs.values() for one in some}
    rows = [[name, spread(values, ".2f")] for name, values in speeds.items()]
    table([f"Median (range) of {arguments.runs} runs", "Times real time"], rows)
    print(f"\nDifferent traces in all {2 * arguments.runs} runs: {len(traces)}.")
    share = statistics.median(speeds[BUSY]) / statistics.median(speeds[IDLE])
    expect({"a third of the idle speed": share >= 1 / 3, "one trace": len(traces) == 1})


if __name__ == "__main__":
    main()
