"""What a tick of the OpenSCENARIO samples costs. docs/explanation/performance.md gives the method."""

import re
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import DATA, cpu_time, expect, in_turn, need, one_core, options, spread, table

from sim_nodes import Simulation

SAMPLES = DATA / "openscenario"
STEP = 0.01  # s
TARGET = 5  # The median sample gains this factor from its lulls.


def one_tick_a_call(simulation: Simulation) -> None:
    while simulation.verdict is None:
        simulation.step()


def microseconds(path: Path, play: Callable[[Simulation], object]) -> float:
    simulation = Simulation(scenario=path, step=STEP, duration=60)
    seconds = cpu_time(partial(play, simulation))
    return 1e6 * seconds * STEP / simulation.time


def main() -> None:
    runs = options(__doc__, runs=3).runs
    need(SAMPLES)
    one_core()
    files = re.findall(r"^\| `(\S+\.xosc)`", (SAMPLES / "SOURCES.md").read_text(encoding="utf-8"), re.M)
    for file in files:
        microseconds(SAMPLES / file, Simulation.run)  # This loads its kernels.
    many, single = (
        in_turn({Path(file).stem: partial(microseconds, SAMPLES / file, play) for file in files}, runs)
        for play in (Simulation.run, one_tick_a_call)
    )
    names = sorted(many, key=lambda name: statistics.median(many[name]))
    rows = [[f"`{name}`", spread(many[name]), spread(single[name])] for name in names]
    fast, slow = (statistics.median(map(statistics.median, figures.values())) for figures in (many, single))
    rows.append(["Median", f"{fast:.3g}", f"{slow:.3g}"])
    table(["Scenario, at a step of 10 ms", f"µs a tick, median (range) of {runs} runs", "At one tick a call"], rows)
    expect({f"the median tick at {TARGET} times the pace of one tick a call": TARGET * fast <= slow})


if __name__ == "__main__":
    main()
