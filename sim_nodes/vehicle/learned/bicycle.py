"""The kinematic bicycle: a fit's starting point, and the model to beat."""

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.vehicle.commands import GRAVITY
from sim_nodes.vehicle.learned.windows import LoggedDrive, Windows


def speed_gains(windows: Windows) -> Array:
    """Return what the command and the slope add to the speed in each step."""
    h, _, acceleration, direction, slope = np.moveaxis(windows.steps, -1, 0)
    return h * (acceleration * direction - GRAVITY * slope)


def best_wheel_base(track: LoggedDrive) -> float:
    """Return the L for which v_x tan(steering) / L is nearest to the yaw rate."""
    states, steering = track.states[track.training], track.commands[track.training, 0]
    turning = states[:, 3] * np.tan(steering)
    return float(turning @ turning / (turning @ states[:, 5]))


def handling(track: LoggedDrive) -> Array:
    """Return L and K of r = v_x tan(steering) / (L + K v_x²), from each window's means so that lags hardly count."""
    windows = track.windows(track.training_starts[::10])
    speed, yaw_rate = windows.states[..., 3], windows.states[..., 5]
    terms = np.column_stack([yaw_rate.mean(1), (yaw_rate * speed**2).mean(1)])
    found = np.linalg.lstsq(terms, (speed * np.tan(windows.steps[..., 1])).mean(1), rcond=None)[0]
    plain = best_wheel_base(track)
    return found if plain / 4 < found[0] < 2 * plain else np.array([plain, 0.0])  # at one speed, K cannot be told


def bicycle_states(windows: Windows, wheel_base: float) -> Array:
    """Return where a bicycle that obeys at once is after each step."""
    h, steering, gains = windows.steps[..., 0], windows.steps[..., 1], speed_gains(windows)
    speed = windows.first[:, 3:4] + np.cumsum(gains, axis=1)
    curvature, travel = np.tan(steering) / wheel_base, h * (speed - gains / 2)
    heading = windows.first[:, 2:3] + np.cumsum(travel * curvature, axis=1)
    place = np.cumsum(travel * np.exp(1j * (heading - travel * curvature / 2)), axis=1)
    return np.dstack([place.real, place.imag, heading, speed, 0 * speed, speed * curvature])
