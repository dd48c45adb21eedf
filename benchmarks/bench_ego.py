"""How fast a run with an ego is, with its plant, driver and IMU. docs/explanation/performance.md gives the method."""

import statistics
from collections.abc import Callable
from functools import partial

from harness import cpu_time, expect, in_turn, one_core, options, spread, table

from sim_nodes import Simulation

DURATION = 120  # s
TARGET = 300  # times real time
CASES: dict[str, dict[str, object]] = {
    "The default plant": {},
    "With 50 background cars": {"traffic": 50},
    "`DELAY_STEER_ACC_GEARED`": {"model": "DELAY_STEER_ACC_GEARED"},
    "`ph_four_wheel`": {"model": "ph_four_wheel"},
}


def in_one_call(simulation: Simulation) -> None:
    simulation.step(DURATION)


def one_tick_a_call(simulation: Simulation) -> None:
    while simulation.time < DURATION / 10:
        simulation.step()


def pace(settings: dict[str, object], play: Callable[[Simulation], object]) -> float:
    simulation = Simulation(None, config=None, duration=DURATION, **settings)
    seconds = cpu_time(partial(play, simulation))
    return simulation.time / seconds


def main() -> None:
    runs = options(__doc__, runs=3).runs
    one_core()
    for settings in CASES.values():
        pace(settings, in_one_call)  # This loads its kernels.
    plays = in_one_call, Simulation.run, one_tick_a_call
    figures = [in_turn({name: partial(pace, CASES[name], play) for name in CASES}, runs) for play in plays]
    header = [f"Times real time, median (range) of {runs} runs", "`step(120)`", "`run()`", "One tick a call"]
    table(header, ([name, *(spread(each[name], ".0f") for each in figures)] for name in CASES))
    expect({f"{TARGET} times real time with the IMU": statistics.median(figures[0]["The default plant"]) >= TARGET})


if __name__ == "__main__":
    main()
