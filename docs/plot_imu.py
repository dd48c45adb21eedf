"""Draws docs/images/imu_aliasing.png: every n-th sample beside the filtered IMU, on one drive with a shaking engine."""

from pathlib import Path

from matplotlib.figure import Figure

from sim_nodes import Simulation

RATE = 100  # Hz
# Sampled at RATE, this tone folds down to 0.5 Hz, which is among the car's own motions.
ENGINE = 199.5  # Hz


def draw(path: Path) -> None:
    others = {"naive": {"lowpass_filter": "none"}, "calm": {"engine_vibration": 0}}
    simulation = Simulation(update_rate=RATE, engine_vibration=1, engine_vibration_frequency=ENGINE, extra_imus=others)
    simulation.step(20)
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    figure.suptitle(f"A hill at {RATE} Hz, with 1 m/s² of engine vibration at {ENGINE} Hz")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, name, title in ((left, "naive", "Every 10th sample"), (right, "", "butterworth2")):
        for imu, style in ((name, {"label": "published", "lw": 2}), ("calm", {"label": "true", "c": "k", "ls": "--"})):
            readings = simulation.imu_readings(imu)
            axes.plot([r.time for r in readings], [r.acceleration[2] for r in readings], **{"lw": 0.8, **style})
        axes.set(title=title, xlabel="time, s")
    left.set_ylabel("vertical specific force, m/s²")
    right.legend()
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parent / "images/imu_aliasing.png")
