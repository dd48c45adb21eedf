"""How fast the graph starts, runs and stops, beside a bare rclpy ring. See docs/explanation/performance.md."""

import contextlib
import json
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import COMMAND, ROOT, expect, in_domain, options, spread, table

from sim_nodes.messages.topics import CLOCK
from sim_nodes.ros.graph import nodes_of
from sim_nodes.ros.nodes.base import interface
from sim_nodes.simulation.settings import Settings
from sim_nodes.testing import Probe, free_domain

RING = [sys.executable, str(Path(__file__).with_name("ring.py"))]
STEP = Settings().run.step
PROCESSES = len(nodes_of(Settings()))

START, HOLD, LATE = "Start to first tick, s", "Real-time factor when asked for 1", "Tick lateness, 99th percentile, ms"
FLAT_OUT, STOP = "Flat out, times real time", "Ctrl-C to last exit, s"
IN_PROCESS = "Flat out in one process, times real time"

Figures = dict[str, float]


@contextlib.contextmanager
def until_ctrl_c(commands: list[list[str]], domain: int, figures: Figures) -> Iterator[None]:
    processes = [subprocess.Popen(words, env=in_domain(domain), stderr=subprocess.DEVNULL) for words in commands]
    try:
        yield
    finally:
        began = time.monotonic()
        for process in processes:
            process.send_signal(signal.SIGINT)
        statuses = [process.wait() for process in processes]
        figures[STOP] = time.monotonic() - began
    if any(statuses):
        sys.exit(f"error: {commands[0]} ended with the statuses {statuses}")


def in_real_time(commands: list[list[str]], seconds: float) -> Figures:
    """Time the processes from outside, by when their `clock` reaches a subscriber."""
    figures: Figures = {}
    ticks: list[tuple[float, float]] = []  # wall and simulated time

    def hear(message: Any) -> None:
        ticks.append((time.monotonic(), message.clock.sec + message.clock.nanosec / 1e9))

    with Probe(domain=(domain := free_domain())) as probe:
        probe.node.create_subscription(interface(CLOCK.type), CLOCK.name, hear, 1000)
        began = time.monotonic()
        with until_ctrl_c(commands, domain, figures):
            probe.wait_until(lambda: ticks and ticks[-1][1] >= 1 + seconds, 60 + 10 * seconds)
    figures[START] = next(wall for wall, simulated in ticks if simulated > 0) - began
    settled = [tick for tick in ticks if tick[1] >= 1]
    figures[HOLD] = (settled[-1][1] - settled[0][1]) / (settled[-1][0] - settled[0][0])
    lags = [wall - simulated for wall, simulated in settled]
    figures[LATE] = 1000 * (statistics.quantiles(lags, n=100)[-1] - min(lags))
    return figures


def factor(command: list[str], domain: int | None = None) -> float:
    done = subprocess.run(command, env=in_domain(domain or free_domain()), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    return result["sim_time"] / result["wall_time"]


def simulator(map: str, seconds: float) -> Figures:
    run = [*COMMAND, "run", map, "--json", "--duration", str(4 * seconds)]
    figures = in_real_time([[*COMMAND, "up", f"map:={map}"]], seconds)
    return figures | {FLAT_OUT: factor([*run, "--nodes"]), IN_PROCESS: factor(run)}


def ring(seconds: float) -> Figures:
    members = [[*RING, str(n), str(PROCESSES), str(STEP)] for n in range(PROCESSES)]
    figures = in_real_time(members, seconds)
    with until_ctrl_c(members[1:], domain := free_domain(), {}):
        figures[FLAT_OUT] = factor([*members[0], str(round(2 * seconds / STEP))], domain)
    return figures


def main() -> None:
    town = str(ROOT / "maps/hill_town")
    arguments = options(__doc__, map=town, runs=3, seconds=3.0)  # the seconds of each run in real time
    factor([*COMMAND, "run", arguments.map, "--json", "--duration", "1", "--nodes"])  # fills the caches

    contenders: dict[str, Callable[[], Figures]] = {
        "sim_nodes": lambda: simulator(arguments.map, arguments.seconds),
        "Bare rclpy ring": lambda: ring(arguments.seconds),
    }
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in range(arguments.runs):  # in turn, so that both meet the same background load
        print(f"run {run + 1} of {arguments.runs}", file=sys.stderr)
        for name, measure in contenders.items():
            for figure, value in measure().items():
                samples[figure, name].append(value)

    figures = START, HOLD, LATE, FLAT_OUT, IN_PROCESS, STOP
    rows = [[figure, *(spread(samples[figure, name], ".2f") for name in contenders)] for figure in figures]
    table([f"Median (range) of {arguments.runs} runs", *contenders], rows)
    ours = {figure: statistics.median(samples[figure, "sim_nodes"]) for figure in figures}
    expect(
        {
            "a start within 5 s": ours[START] < 5,
            "real time": ours[HOLD] > 0.99,
            "3 times real time flat out": ours[FLAT_OUT] >= 3,
            "a stop within 2 s": ours[STOP] < 2,
        }
    )


if __name__ == "__main__":
    main()
