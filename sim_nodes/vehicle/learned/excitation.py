"""Whether a car can be learned from logs: they must vary enough, and their columns must agree."""

import numpy as np

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.bicycle import speed_gains
from sim_nodes.vehicle.learned.logs import HEADING, VX, YAW_RATE
from sim_nodes.vehicle.learned.windows import STEP_ACCELERATION, STEP_LENGTH, STEP_STEERING, LoggedDrive, Windows, apart

# The commands must have at least these standard deviations.
_LEAST_STEERING = 1e-3  # rad
_LEAST_ACCELERATION = 0.02  # m/s²
_LEAST_CORRELATION = 0.3


def check_excitation(drive: LoggedDrive) -> None:
    """Refuse logs from which no car could be learned, or whose columns contradict one another."""
    drive.require_enough()
    windows = drive.windows(apart(drive.training_starts))
    steering = windows.steps[..., STEP_STEERING]
    acceleration = windows.steps[..., STEP_ACCELERATION]
    for name, values, least, unit in (
        ("steering", steering, _LEAST_STEERING, "rad"),
        ("acceleration", acceleration, _LEAST_ACCELERATION, "m/s²"),
    ):
        if values.std() < least:
            raise UnusableLogError(
                f"no excitation: the {name} command stays at {values.mean():.3g} {unit} while the car moves; "
                "log a drive that weaves, speeds up and brakes"
            )
    most = np.abs(steering).max()
    if most > 1.5:
        raise UnusableLogError(f"the steering command reaches {most:.3g}; expected the tyres' angle in rad")
    _check_frames(windows)
    speed = windows.states[..., VX]
    yaw_rate = windows.states[..., YAW_RATE]
    agreement = _correlation(speed * np.tan(steering), yaw_rate)
    if agreement < _LEAST_CORRELATION:
        raise UnusableLogError(
            f"the yaw rate does not follow the steering command (their correlation is {agreement:.2f}); "
            "both must be positive to the left, and on one clock"
        )
    agreement = _correlation(speed_gains(windows).sum(1), speed[:, -1] - windows.first[:, VX])
    if agreement < 0:
        raise UnusableLogError(
            f"the speed goes against the acceleration command (their correlation is {agreement:.2f}); "
            "a positive command must speed the car up, and a negative one brake it"
        )


def _check_frames(windows: Windows) -> None:
    """Compare each window's turn and move as logged with the integrals of the logged rates."""
    h = windows.steps[..., STEP_LENGTH]
    x, y, heading, vx, vy, yaw_rate = np.moveaxis(windows.states, -1, 0)
    turns = heading[:, -1] - windows.first[:, HEADING], (h * yaw_rate).sum(1)
    if np.abs(turns[0] - turns[1]).mean() > 0.05 + np.abs(turns).mean() / 3:
        raise UnusableLogError("the heading does not follow the yaw rate; expected rad and rad/s, anticlockwise")
    moves = x[:, -1] + 1j * y[:, -1], (h * (vx + 1j * vy) * np.exp(1j * heading)).sum(1)
    if np.abs(moves[0] - moves[1]).mean() > 0.3 + np.abs(moves).mean() / 5:
        raise UnusableLogError(
            "the position does not follow the velocity; expected x and y in m, the heading anticlockwise from x, "
            "and vx and vy in m/s along and across the car"
        )


def _correlation(a: Array, b: Array) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / max(a.std() * b.std(), 1e-300))
