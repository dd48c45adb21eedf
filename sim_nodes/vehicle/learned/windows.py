"""Logs cut into the windows that a fit rolls out, some for training and some held out."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.logs import COMMANDS, HEADING, POSITION, STATE, VX, Log, Z

STEP = 0.02  # s. A step is as near to this as a log's rows allow.
STEPS = 100  # A window has this many steps.
_LEAD_IN = 50  # This many steps of commands before a window bring the actuators to their state at its start.
_MOVING = 0.2  # m/s. At rest the brakes hold, which no smooth model does.
_BLOCK = 2 * STEPS + 20  # steps
_HELD_OUT = 6  # One block in this many is held out.
_LEAST_WINDOWS = 12
_SLOPE_SPAN = 4.0  # m

# These are places in the last axis of `Windows.steps`. `Windows.lead_in` has the first three.
STEP_LENGTH, STEP_STEERING, STEP_ACCELERATION, STEP_DIRECTION, STEP_SLOPE = range(5)


class Windows(NamedTuple):
    """One window, or with a leading axis many. Positions count from the window's start, to suit float32."""

    place: Any  # This is the position of that start.
    first: Any  # This is the first state: x, y, heading, v_x, v_y and r.
    lead_in: Any  # Each row has a step's length, the steering and the acceleration.
    steps: Any  # Each row has the same, the direction of travel, and the sine of the slope ahead.
    states: Any  # These are as logged after each step.
    seen: Any  # This is 0 where a step ends between two rows of the log, and otherwise 1.


class LoggedDrive:
    """All the logs end to end, a row a step. A slow log gets steps between its rows, and a fast one is thinned."""

    def __init__(self, logs: Sequence[Log]) -> None:
        parts = [_stepped(log) for log in logs]
        self.states = np.concatenate([np.zeros((0, 6)), *(part.states for part in parts)])
        self.commands = np.concatenate([np.zeros((0, 2)), *(part.commands for part in parts)])
        self.lengths = np.concatenate([np.zeros(0), *(part.lengths for part in parts)])
        self.seen = np.concatenate([np.zeros(0), *(part.seen for part in parts)])
        self.slopes = np.concatenate([np.zeros(0), *(part.slopes for part in parts)])
        sizes = np.array([len(part.states) for part in parts], int)
        self._log_starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.moving = np.abs(self.states[:, VX]) > _MOVING
        held_out = (np.cumsum(self.moving) // _BLOCK) % _HELD_OUT == _HELD_OUT // 2
        self.training = self.moving & ~held_out
        self.training_starts = self._starts(self.training)
        self.held_out_starts = self._starts(self.moving & held_out)[:: STEPS // 4]

    def require_enough(self) -> None:
        if not self.moving.any() and len(self.moving):
            raise UnusableLogError(f"no excitation: the car never moves faster than {_MOVING} m/s")
        if len(apart(self.training_starts)) < _LEAST_WINDOWS or not len(self.held_out_starts):
            raise UnusableLogError(
                f"the logs are too short: they have {self.lengths[self.moving].sum():.1f} s of driving; expected at "
                f"least 40 s, in stretches of {_BLOCK * STEP:.1f} s or more without a stop or a gap"
            )

    def windows(self, starts: Array, steps: int = STEPS) -> Windows:
        rows = starts[:, None] + np.arange(1, steps + 1)
        before = np.maximum(starts[:, None] + np.arange(1 - _LEAD_IN, 1), self._log_starts[starts, None])
        shift = self.states[starts] * (1, 1, 0, 0, 0, 0)
        shift[:, HEADING] = math.tau * np.round(self.states[starts, HEADING] / math.tau)
        return Windows(
            shift[:, POSITION],
            self.states[starts] - shift,
            np.dstack([self.lengths[before], self.commands[before]]),
            np.dstack([self.lengths[rows], self.commands[rows], np.sign(self.states[rows, VX]), self.slopes[rows]]),
            self.states[rows] - shift[:, None],
            self.seen[rows],
        )

    def _starts(self, allowed: Array) -> Array:
        """Return the rows at which a window may start: seen rows, with only allowed rows of one log after them."""
        first = np.arange(max(len(allowed) - STEPS, 0))
        count = np.concatenate([[0], np.cumsum(allowed)])
        all_allowed = count[first + STEPS + 1] - count[first] > STEPS
        in_one_log = self._log_starts[first + STEPS] <= first
        return first[all_allowed & in_one_log & (self.seen[first] > 0)]


class _Steps(NamedTuple):
    """A log with a row for each step. The commands are the means over the step."""

    states: Array
    commands: Array
    lengths: Array
    seen: Array
    slopes: Array


def apart(starts: Array) -> Array:
    """Return as many of these windows as do not overlap."""
    kept: list[int] = []
    for start in starts.tolist():
        if not kept or start >= kept[-1] + STEPS:
            kept.append(start)
    return np.array(kept, int)


def _stepped(log: Log) -> _Steps:
    """No logged state is interpolated and then called seen, since that would smooth its noise and correlate it."""
    stride = max(round(STEP / np.median(np.diff(log.times))), 1)
    kept_times = log.times[::stride]
    steps_between = np.maximum(np.round(np.diff(kept_times) / STEP), 1).astype(int)
    kept_rows = np.concatenate([[0], np.cumsum(steps_between)])
    times = np.interp(np.arange(kept_rows[-1] + 1), kept_rows, kept_times)
    states = log.values[:, STATE].copy()
    states[:, HEADING] = np.unwrap(states[:, HEADING])
    integrals = np.cumsum(log.values[:, COMMANDS] * np.diff(log.times, prepend=log.times[0])[:, None], axis=0)
    means = [np.diff(np.interp(times, log.times, integral)) / np.diff(times) for integral in integrals.T]
    return _Steps(
        states=np.column_stack([np.interp(times, log.times, channel) for channel in states.T]),
        commands=np.vstack([log.values[0, COMMANDS], np.column_stack(means)]),
        lengths=np.diff(times, prepend=times[0] - STEP),
        seen=np.isin(np.arange(len(times)), kept_rows).astype(float),
        slopes=np.interp(times, log.times, _slopes(log)),
    )


def _slopes(log: Log) -> Array:
    """Compare the mean height just ahead with that just behind. A logged pitch would hold the springs' lean too."""
    speed = log.values[:, VX]
    z = log.values[:, Z] - log.values[0, Z]
    steps = np.abs(speed[1:] + speed[:-1]) / 2 * np.diff(log.times)
    path = np.append(0, np.cumsum(steps))
    area = np.append(0, np.cumsum(steps * (z[1:] + z[:-1]) / 2))
    if path[-1] < 2 * _SLOPE_SPAN:
        return 0 * z
    at = np.clip(path, _SLOPE_SPAN, path[-1] - _SLOPE_SPAN)
    behind, here, ahead = (np.interp(at + n * _SLOPE_SPAN, path, area) for n in (-1, 0, 1))
    return np.sign(speed) * (ahead - 2 * here + behind) / _SLOPE_SPAN**2
