"""Steps a second of the plants, beside CommonRoad's single-track model. See docs/explanation/performance.md."""

import functools
import statistics
from typing import Any

import numpy as np
from harness import cpu_time, expect, in_turn, options, table
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st

from sim_nodes import load_map
from sim_nodes.plant import FourWheel, SingleTrack

H = 0.01  # s
STEPS = 10_000
SPEED = 15.0  # m/s
TARGET = 4.0  # The exact step must be this many times as fast as its peer.
TIMES = H * np.arange(STEPS)
STEERING = 0.05 + 0.02 * np.sin(np.pi * TIMES)
STEERING_RATE = 0.02 * np.pi * np.cos(np.pi * TIMES)
PUSH = 0.3  # This many m/s² about make up for our resistances. CommonRoad's model has none.
PEER = "CommonRoad's single track under RK4"
OURS = "Exact step with books, `rollout`"


def commonroad(car: Any) -> None:
    x = [0.0, 0.0, 0.05, SPEED, 0.0, 0.0, 0.0]
    f = vehicle_dynamics_st
    for rate in STEERING_RATE.tolist():
        u = [rate, 0.0]
        k1 = f(x, u, car)
        k2 = f([a + H / 2 * b for a, b in zip(x, k1, strict=False)], u, car)
        k3 = f([a + H / 2 * b for a, b in zip(x, k2, strict=False)], u, car)
        k4 = f([a + H * b for a, b in zip(x, k3, strict=False)], u, car)
        x = [a + H / 6 * (b + 2 * (c + d) + e) for a, b, c, d, e in zip(x, k1, k2, k3, k4, strict=False)]


def rollout(plant: Any) -> None:
    plant.rollout(plant.place(60, 0, speed=SPEED), STEERING, PUSH, H)


def one_by_one(plant: Any) -> None:
    state = plant.place(60, 0, speed=SPEED)
    for steering in STEERING.tolist():
        state = plant.step(state, steering, PUSH, H).state


def main() -> None:
    count = options(__doc__, runs=7).runs
    town = load_map()
    runs = {
        PEER: functools.partial(commonroad, parameters_vehicle2()),
        OURS: functools.partial(rollout, SingleTrack("bmw320i")),
        "The same on the town's hills": functools.partial(rollout, SingleTrack("bmw320i", town)),
        "Exact step with books, a call of `step` each": functools.partial(one_by_one, SingleTrack("bmw320i")),
        "Four wheels with books, `rollout`": functools.partial(rollout, FourWheel("bmw320i")),
    }
    times = in_turn({name: functools.partial(cpu_time, run) for name, run in runs.items()}, count)
    rates = {name: STEPS / statistics.median(values) for name, values in times.items()}
    rows = [[name, f"{value:,.0f}", f"{value / rates[PEER]:.1f}"] for name, value in rates.items()]
    table([f"One core, median of {count} runs", "Steps a second", "Times CommonRoad"], rows)
    expect({f"the exact step at {TARGET:g} times its peer": rates[OURS] >= TARGET * rates[PEER]})


if __name__ == "__main__":
    main()
