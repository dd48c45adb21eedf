"""The kinematic bicycle, r = v_x tan(steering) / L: a fit's starting point, and the model to beat."""

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.vehicle.commands import GRAVITY
from sim_nodes.vehicle.learned.logs import HEADING, VX, YAW_RATE
from sim_nodes.vehicle.learned.windows import STEP_LENGTH, STEP_STEERING, LoggedDrive, Windows


def speed_gains(windows: Windows) -> Array:
    """Return what the command and the slope add to the speed in each step."""
    h, _, acceleration, direction, slope = np.moveaxis(windows.steps, -1, 0)
    return h * (acceleration * direction - GRAVITY * slope)


def best_wheel_base(drive: LoggedDrive) -> float:
    """Return the L for which v_x tan(steering) / L is nearest to the yaw rate."""
    states = drive.states[drive.training]
    steering = drive.commands[drive.training, 0]
    turning = states[:, VX] * np.tan(steering)
    return float(turning @ turning / (turning @ states[:, YAW_RATE]))


def handling(drive: LoggedDrive) -> Array:
    """Return L and K of r = v_x tan(steering) / (L + K v_x²), from each window's means so that lags hardly count."""
    windows = drive.windows(drive.training_starts[::10])
    speed = windows.states[..., VX]
    yaw_rate = windows.states[..., YAW_RATE]
    terms = np.column_stack([yaw_rate.mean(1), (yaw_rate * speed**2).mean(1)])
    found = np.linalg.lstsq(terms, (speed * np.tan(windows.steps[..., STEP_STEERING])).mean(1), rcond=None)[0]
    without_understeer = best_wheel_base(drive)
    if without_understeer / 4 < found[0] < 2 * without_understeer:
        return found
    return np.array([without_understeer, 0.0])  # Logs at one speed cannot tell K.


def bicycle_states(windows: Windows, wheel_base: float) -> Array:
    """Return where a bicycle that obeys at once is after each step."""
    h = windows.steps[..., STEP_LENGTH]
    steering = windows.steps[..., STEP_STEERING]
    gains = speed_gains(windows)
    speed = windows.first[:, VX, None] + np.cumsum(gains, axis=1)
    curvature = np.tan(steering) / wheel_base
    travel = h * (speed - gains / 2)
    heading = windows.first[:, HEADING, None] + np.cumsum(travel * curvature, axis=1)
    place = np.cumsum(travel * np.exp(1j * (heading - travel * curvature / 2)), axis=1)
    return np.dstack([place.real, place.imag, heading, speed, 0 * speed, speed * curvature])
