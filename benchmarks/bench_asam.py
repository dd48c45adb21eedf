"""How much faster than real time the OpenSCENARIO samples run. docs/explanation/performance.md gives the method."""

import re
import statistics
from functools import partial
from pathlib import Path

from harness import DATA, cpu_time, expect, in_turn, need, one_core, options, spread, table

from sim_nodes import Simulation

SAMPLES = DATA / "openscenario"
TARGET = 100  # times real time


def pace(path: Path) -> float:
    simulation = Simulation(scenario=path, step=0.01, duration=60)
    seconds = cpu_time(simulation.run)
    return simulation.time / seconds


def main() -> None:
    runs = options(__doc__, runs=3).runs
    need(SAMPLES)
    one_core()
    files = re.findall(r"^\| `(\S+\.xosc)`", (SAMPLES / "SOURCES.md").read_text(encoding="utf-8"), re.M)
    figures = in_turn({Path(file).stem: partial(pace, SAMPLES / file) for file in files}, runs)
    medians = {name: statistics.median(values) for name, values in figures.items()}
    rows = [[f"`{name}`", spread(figures[name], ".0f")] for name in sorted(medians, key=medians.__getitem__)]
    table(["Scenario, at a step of 10 ms", f"Times real time, median (range) of {runs} runs"], rows)
    expect({f"{name} at {TARGET} times real time": median >= TARGET for name, median in medians.items()})


if __name__ == "__main__":
    main()
