"""Whether a car can be learned from logs: they must vary enough, and their columns must agree."""

import numpy as np

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.bicycle import speed_gains
from sim_nodes.vehicle.learned.windows import LoggedDrive, Windows, apart

_LEAST_STEERING, _LEAST_ACCELERATION = 1e-3, 0.02  # standard deviations, in rad and m/s²
_LEAST_CORRELATION = 0.3


def check_excitation(track: LoggedDrive) -> None:
    """Refuse logs from which no car could be learned, or whose columns contradict one another."""
    track.require_enough()
    windows = track.windows(apart(track.training_starts))
    _, steering, acceleration, _, _ = np.moveaxis(windows.steps, -1, 0)
    for name, values, least, unit in (
        ("steering", steering, _LEAST_STEERING, "rad"),
        ("acceleration", acceleration, _LEAST_ACCELERATION, "m/s²"),
    ):
        if values.std() < least:
            raise UnusableLogError(
                f"no excitation: the {name} command stays at {values.mean():.3g} {unit} while the car moves; "
                "log a drive that weaves, speeds up and brakes"
            )
    if (most := np.abs(steering).max()) > 1.5:
        raise UnusableLogError(f"the steering command reaches {most:.3g}; expected the tyres' angle in rad")
    _check_frames(windows)
    speed, yaw_rate = windows.states[..., 3], windows.states[..., 5]
    if (agreement := _correlation(speed * np.tan(steering), yaw_rate)) < _LEAST_CORRELATION:
        raise UnusableLogError(
            f"the yaw rate does not follow the steering command (their correlation is {agreement:.2f}); "
            "both must be positive to the left, and on one clock"
        )
    if (agreement := _correlation(speed_gains(windows).sum(1), speed[:, -1] - windows.first[:, 3])) < 0:
        raise UnusableLogError(
            f"the speed goes against the acceleration command (their correlation is {agreement:.2f}); "
            "a positive command must speed the car up, and a negative one brake it"
        )


def _check_frames(windows: Windows) -> None:
    h, (x, y, heading, vx, vy, yaw_rate) = windows.steps[..., 0], np.moveaxis(windows.states, -1, 0)
    turns = heading[:, -1] - windows.first[:, 2], (h * yaw_rate).sum(1)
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
