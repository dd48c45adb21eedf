"""`sim-nodes plant`: a vehicle model from driving logs."""

import argparse
import importlib.util
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError
from sim_nodes.ros.launch.console import say, warn
from sim_nodes.vehicle.learned.settings import FitSettings

if TYPE_CHECKING:
    from sim_nodes.vehicle.learned.model import LearnedModel
    from sim_nodes.vehicle.learned.training import Score
    from sim_nodes.vehicle.learned.windows import LoggedDrive

# The noise levels are trusted if the normalised innovation squared (NIS) of a channel is between these.
_LEAST_NIS = 0.5
_MOST_NIS = 2.0


def add_to(commands: Any) -> None:
    group = commands.add_parser("plant", help="learn a vehicle model").add_subparsers(metavar="COMMAND", required=True)
    parser = group.add_parser(
        "fit",
        help="fit the learned plant to CSV logs or bags",
        description="Fit a port-Hamiltonian plant to logs of one car, and report its error on windows held out.",
    )
    add = parser.add_argument
    columns = "time,x,y,heading,vx,vy,yaw_rate,steering_cmd,acceleration_cmd"
    add("logs", nargs="+", type=Path, metavar="LOG", help=f"CSV with {columns}; a bag's folder; a .mcap or .db3 file")
    add("--output", required=True, type=Path, metavar="MODEL", help="the JSON file to write, for model:=learned")
    add("--odometry", default="", metavar="TOPIC", help="the odometry's topic, if a bag has several")
    add("--commands", default="", metavar="TOPIC", help="the commands' topic, likewise")
    add("--columns", default="", metavar="MAP", help="the CSV logs' own names or units: 'time=Clock [ms],vx=Speed,...'")
    add("--skip-gaps", action="store_true", help="fit round gaps, jumps and NaN, which are otherwise errors")
    for name, spec in FitSettings.specs().items():
        about = f"{spec.help[0].lower()}{spec.help[1:]} (default {spec.default})"
        add(_flag(name), default=spec.default, metavar="|".join(spec.choices) or spec.unit.upper() or "N", help=about)
    parser.set_defaults(command=_fit)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _fit(arguments: argparse.Namespace) -> int:
    from sim_nodes.core.file_kinds import LEARNED_MODEL
    from sim_nodes.core.files import OutputFile
    from sim_nodes.core.outputs import Output, check_files
    from sim_nodes.vehicle.learned.model_file import encoded

    specs = FitSettings.specs().items()
    settings = FitSettings(**{name: spec.check(_flag(name), getattr(arguments, name)) for name, spec in specs})
    check_files([Output("--output", arguments.output, LEARNED_MODEL)], arguments.logs)
    drive = _read(arguments)
    if not all(map(importlib.util.find_spec, ("jax", "optax"))):
        raise MissingDependencyError("fitting needs JAX and optax: install this package's [jax] extra")
    from sim_nodes.vehicle.learned.training import fit, score

    output = OutputFile(arguments.output)
    try:
        say(f"Fitting to {drive.lengths[drive.training].sum():.0f} s of driving; each stage compiles first")
        model = fit(drive, settings, _Progress())
        output.write(encoded(model))
        output.commit()
    finally:
        output.discard()
    _print_score(model, score(model, drive))
    say(f"Wrote {arguments.output}")
    return 0


def _read(arguments: argparse.Namespace) -> "LoggedDrive":
    from sim_nodes.recording.drive_bags import read_bag_log
    from sim_nodes.vehicle.learned.excitation import check_excitation
    from sim_nodes.vehicle.learned.logs import read_csv_log, unbroken_parts
    from sim_nodes.vehicle.learned.windows import LoggedDrive

    if arguments.columns and all(map(_is_bag, arguments.logs)):
        raise InvalidSettingError("--columns is for CSV files, and each log is a bag")
    parts = []
    for path in arguments.logs:
        if _is_bag(path):
            log = read_bag_log(path, arguments.odometry, arguments.commands)
        else:
            log = read_csv_log(path, arguments.columns, warn)
        parts += unbroken_parts(log, warn if arguments.skip_gaps else None)
    drive = LoggedDrive(parts)
    check_excitation(drive)
    return drive


def _is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".mcap", ".db3", ".bag")


class _Progress:
    """Prints a line for each tenth of a stage, with the mean loss since the last line."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._losses: list[float] = []

    def __call__(self, stage: str, done: int, steps: int, loss: float) -> None:
        self._losses.append(loss)
        if 10 * done // steps > 10 * (done - 1) // steps:
            mean = sum(self._losses) / len(self._losses)
            self._losses.clear()
            say(f"{stage} {done}/{steps}: loss {mean:.4g}, {time.monotonic() - self._began:.0f} s")


def _print_score(model: "LearnedModel", score: "Score") -> None:
    from sim_nodes.vehicle.learned.model import noise_power

    print(f"RMS error after {score.seconds:.2g} s, on {score.windows} held-out windows:")
    print(f"{'':20}{'learned':>10}{'kinematic bicycle':>20}")
    names = "position, m", "heading, rad", "speed, m/s", "yaw rate, rad/s"
    for name, ours, theirs in zip(names, score.errors, score.bicycle_errors, strict=True):
        print(f"  {name:18}{ours:10.4f}{theirs:20.4f}")
    x, _, heading, vx, _, yaw_rate = model.sensor_noise
    print(f"NIS/6: {score.nis:.3f}")
    print(f"Sensor noise: {x:.2g} m, {heading:.2g} rad, {vx:.2g} m/s, {yaw_rate:.2g} rad/s")
    print(f"Noise power: {noise_power(model):.3g} W")
    wheel_base, _ = model.handling
    print(f"Wheel base: {wheel_base:.3g} m")
    steering_lag, steering_rate, drive_lag = model.actuators
    print(f"Steering lag: {steering_lag:.2g} s, at up to {steering_rate:.2g} rad/s; drive lag: {drive_lag:.2g} s")
    least_speed, _, _, least_angle = model.limits[0]
    most_speed, _, _, most_angle = model.limits[1]
    print(f"Known from {least_speed:.1f} to {most_speed:.1f} m/s, and from {least_angle:.2f} to {most_angle:.2f} rad")
    if not score.errors[0] < score.bicycle_errors[0]:
        warn("the model is no better than a kinematic bicycle; give it more steps, or longer and more varied logs")
    if not _LEAST_NIS < score.nis < _MOST_NIS:
        warn("NIS/6 is far from 1, so the noise levels are not to be trusted; more --filter-steps may help")
