"""The learned plant's fit and its error, beside the kinematic bicycle's. See docs/explanation/performance.md."""

import tempfile
from pathlib import Path

import numpy as np
from harness import COMMAND, cost, expect, options, support, table

from sim_nodes.core.tables import Array, new_table
from sim_nodes.vehicle.learned.bicycle import best_wheel_base, bicycle_states
from sim_nodes.vehicle.learned.model_file import load_model
from sim_nodes.vehicle.learned.plant import LearnedPlant
from sim_nodes.vehicle.learned.training import score
from sim_nodes.vehicle.learned.windows import Windows
from sim_nodes.vehicle.motion import Motion
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS
from sim_nodes.vehicle.port_hamiltonian.running_gear import Input, actuators
from sim_nodes.vehicle.road_contact import flat_contact

drives = support("drives")


def driven(plant: LearnedPlant, window: Windows) -> tuple[float, float]:
    """Return where the simulator's own plant ends, in sub-steps of 1 ms."""
    steering, push = window.lead_in[0, 1:]
    for h, *wanted in window.lead_in:
        steering, push = actuators(plant.record, steering, push, (wanted[0], wanted[1]), h)
    x, y, heading, vx, vy, yaw_rate = window.first
    state = State(x, y, 0.0, heading, vx, vy, yaw_rate, steering, push)
    motion = new_table(Motion, 21)
    for h, angle, acceleration, *_ in window.steps:
        state = plant.run(state, Input(angle, acceleration, 1.0), h / 20, motion, np.zeros(11))
    return state.x, state.y


def main() -> None:
    given = options(__doc__, minutes=10.0, car="sedan", seed=1)
    log = drives.noisy(drives.drive(60 * given.minutes, given.seed, given.car))
    unseen = drives.drive(300, 0, given.car)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "car.json")
        took = cost(*COMMAND, "plant", "fit", drives.write_log(Path(folder, "log.csv"), log), "--output", file)
        model = load_model(file)
    nis = score(model, drives.track_of(drives.noisy(unseen, 1))).nis

    truth = drives.track_of(unseen)
    car = SETS[given.car]
    windows = truth.windows(truth.training_starts[::50])
    plant = LearnedPlant(model, car, flat_contact())
    ends: dict[str, Array] = {
        "Learned plant": np.array([driven(plant, Windows(*w)) for w in zip(*windows, strict=True)])
    }
    for name, length in (("true", car.wheel_base), ("best", best_wheel_base(drives.track_of(log)))):
        ends[f"Kinematic bicycle, {name} wheel base"] = bicycle_states(windows, length)[:, -1, :2]
    errors = {name: np.hypot(*(end - windows.states[:, -1, :2]).T) for name, end in ends.items()}
    rms = {name: np.sqrt(np.mean(error**2)) for name, error in errors.items()}
    ours, *theirs = rms.values()

    table(
        [f"Position error after 2 s, {len(windows.first)} unseen windows", "RMS, m", "Median, m", "Worst, m"],
        [[name, f"{rms[name]:.3f}", f"{np.median(error):.3f}", f"{error.max():.3f}"] for name, error in errors.items()],
    )
    table(
        [f"Fit to {given.minutes:g} minutes", "Wall, s", "CPU, s", "Memory, MB", "NIS/6, unseen"],
        [["`sim-nodes plant fit`", f"{took.wall:.0f}", f"{took.cpu:.0f}", f"{took.memory:.0f}", f"{nis:.3f}"]],
    )
    expect(
        {
            "a fit in under 5 minutes": took.wall < 300,
            "a third of the bicycle's error": ours <= min(theirs) / 3,
            "NIS/6 from 0.8 to 1.25": 0.8 <= nis <= 1.25,
        }
    )


if __name__ == "__main__":
    main()
