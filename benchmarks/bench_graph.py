"""How fast the graph starts, runs and stops, beside a bare rclpy ring. See docs/explanation/performance.md."""

import contextlib
import functools
import json
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness import COMMAND, ROOT, expect, in_domain, options, spread, table
from rclpy.serialization import deserialize_message

from sim_nodes.messages.layouts import interface
from sim_nodes.messages.topics import CLOCK, IMU, KINEMATIC_STATE, Topic
from sim_nodes.ros.graph import nodes_of
from sim_nodes.ros.nodes.spinner import FastSpinner
from sim_nodes.simulation.settings import Settings
from sim_nodes.testing import Probe, free_domain

RING = [sys.executable, str(Path(__file__).with_name("ring.py"))]
STEP = Settings().run.step
PROCESSES = len(nodes_of(Settings()))

START = "Start to first tick, s"
HOLD = "Real-time factor when asked for 1"
LATE = "Tick lateness, 99th percentile, ms"
FLAT_OUT = "Flat out, times real time"
ON_EXECUTOR = "The same with `wait_loop:=rclpy`"
STOP = "Ctrl-C to last exit, s"
ONE_PROCESS = "With `one_process:=true` and two topics subscribed"
IN_PROCESS = "Flat out without nodes, times real time"
ONE_PROCESS_TARGET = 20

Figures = dict[str, float]


class Tick(NamedTuple):
    wall: float
    simulated: float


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
    ticks: list[Tick] = []

    def hear(message: Any) -> None:
        ticks.append(Tick(time.monotonic(), message.clock.sec + message.clock.nanosec / 1e9))

    domain = free_domain()
    with Probe(domain=domain) as probe:
        probe.node.create_subscription(interface(CLOCK.type), CLOCK.name, hear, 1000)
        began = time.monotonic()
        with until_ctrl_c(commands, domain, figures):
            probe.wait_until(lambda: ticks and ticks[-1].simulated >= 1 + seconds, 60 + 10 * seconds)
    figures[START] = next(tick.wall for tick in ticks if tick.simulated > 0) - began
    settled = [tick for tick in ticks if tick.simulated >= 1]
    figures[HOLD] = (settled[-1].simulated - settled[0].simulated) / (settled[-1].wall - settled[0].wall)
    lags = [tick.wall - tick.simulated for tick in settled]
    figures[LATE] = 1000 * (statistics.quantiles(lags, n=100)[-1] - min(lags))
    return figures


def factor(command: list[str], domain: int | None = None) -> float:
    done = subprocess.run(command, env=in_domain(domain or free_domain()), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    return result["sim_time"] / result["wall_time"]


def in_one_process(map: str, seconds: float) -> float:
    """Return the real-time factor at a subscriber to the IMU and the state, which must get every message."""
    arrivals: dict[str, list[float]] = {IMU.name: [], KINEMATIC_STATE.name: []}
    last: dict[str, bytes] = {}
    first: dict[str, bytes] = {}

    def hear(name: str, message: bytes) -> None:
        arrivals[name].append(time.monotonic())
        first.setdefault(name, message)
        last[name] = message

    domain = free_domain()
    with Probe(domain=domain) as probe:
        spinner = FastSpinner(probe.node.context)  # rclpy's executor would be slower than the simulator.
        spinner.add(probe.node)
        for topic in (IMU, KINEMATIC_STATE):
            callback = functools.partial(hear, topic.name)
            probe.node.create_subscription(interface(topic.type), topic.name, callback, 100_000, raw=True)
        with until_ctrl_c([[*COMMAND, "up", f"map:={map}", "one_process:=true", "real_time_factor:=0"]], domain, {}):
            deadline = time.monotonic() + 60 + seconds
            while min(len(walls) for walls in arrivals.values()) <= seconds / STEP:
                if time.monotonic() > deadline:
                    sys.exit("error: the graph in one process did not keep real time")
                spinner.spin_once(0.1)
        spinner.close()
    factors = []
    for topic in (IMU, KINEMATIC_STATE):
        begin, end = (stamp_of(messages[topic.name], topic) for messages in (first, last))
        walls = arrivals[topic.name]
        if len(walls) < round((end - begin) / STEP):
            sys.exit(f"error: messages on {topic.name} were lost")
        factors.append((end - begin) / (walls[-1] - walls[0]))
    return min(factors)


def stamp_of(message: bytes, topic: Topic) -> float:
    stamp = deserialize_message(message, interface(topic.type)).header.stamp
    return stamp.sec + stamp.nanosec / 1e9


def simulator(map: str, seconds: float) -> Figures:
    run = [*COMMAND, "run", map, "--json", "--duration", str(4 * seconds)]
    figures = in_real_time([[*COMMAND, "up", f"map:={map}"]], seconds)
    figures[FLAT_OUT] = factor([*run, "--nodes"])
    figures[ON_EXECUTOR] = factor([*run, "--nodes", "--param", "wait_loop=rclpy"])
    figures[ONE_PROCESS] = in_one_process(map, 20 * seconds)
    figures[IN_PROCESS] = factor(run)
    return figures


def ring(seconds: float) -> Figures:
    members = [[*RING, str(n), str(PROCESSES), str(STEP)] for n in range(PROCESSES)]
    figures = in_real_time(members, seconds)
    domain = free_domain()
    with until_ctrl_c(members[1:], domain, {}):
        figures[FLAT_OUT] = factor([*members[0], str(round(2 * seconds / STEP))], domain)
    return figures


def main() -> None:
    town = str(ROOT / "maps/hill_town")
    arguments = options(__doc__, map=town, runs=3, seconds=3.0)  # Each run in real time lasts `seconds`.
    factor([*COMMAND, "run", arguments.map, "--json", "--duration", "1", "--nodes"])  # This fills the caches.

    contenders: dict[str, Callable[[], Figures]] = {
        "sim_nodes": lambda: simulator(arguments.map, arguments.seconds),
        "Bare rclpy ring": lambda: ring(arguments.seconds),
    }
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in range(arguments.runs):  # The two take turns, so that both meet the same background load.
        print(f"run {run + 1} of {arguments.runs}", file=sys.stderr)
        for name, measure in contenders.items():
            for figure, value in measure().items():
                samples[figure, name].append(value)

    figures = START, HOLD, LATE, FLAT_OUT, ON_EXECUTOR, ONE_PROCESS, IN_PROCESS, STOP
    rows = [[figure, *(spread(samples[figure, name], ".2f") for name in contenders)] for figure in figures]
    table([f"Median (range) of {arguments.runs} runs", *contenders], rows)
    ours = {figure: statistics.median(samples[figure, "sim_nodes"]) for figure in figures}
    expect(
        {
            "a start within 5 s": ours[START] < 5,
            "real time": ours[HOLD] > 0.99,
            "3 times real time flat out": ours[FLAT_OUT] >= 3,
            f"{ONE_PROCESS_TARGET} times real time in one process": ours[ONE_PROCESS] >= ONE_PROCESS_TARGET,
            "a stop within 2 s": ours[STOP] < 2,
        }
    )


if __name__ == "__main__":
    main()
