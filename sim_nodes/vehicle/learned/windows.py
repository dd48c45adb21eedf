"""Logs cut into the windows that a fit rolls out, some for training and some held out."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.logs import Log

STEP = 0.02  # s, as nearly as a log's rows allow
STEPS = 100  # of a window
_LEAD_IN = 50  # steps of commands before a window, which bring the actuators to their state at its start
_MOVING = 0.2  # m/s; at rest the brakes hold, which no smooth model does
_BLOCK, _HELD_OUT = 2 * STEPS + 20, 6  # one block of steps in six is held out
_LEAST_WINDOWS = 12
_SLOPE_SPAN = 4.0  # m


class Windows(NamedTuple):
    """One window, or with a leading axis many. Positions count from the window's start, to suit float32."""

    place: Any  # of that start
    first: Any  # x, y, heading, v_x, v_y, r
    lead_in: Any  # rows of the step's length, the steering and the acceleration
    steps: Any  # the same, the direction of travel, and the sine of the slope ahead
    states: Any  # as logged after each step
    seen: Any  # 0 where a step ends between two rows of the log, else 1


class LoggedDrive:
    """All the logs end to end, a row a step. A slow log gets steps between its rows, and a fast one is thinned."""

    def __init__(self, logs: Sequence[Log]) -> None:
        parts = [_stepped(log) for log in logs] or [np.zeros((0, 11))]
        rows = np.vstack(parts)
        self.states, self.commands, self.lengths, self.seen = rows[:, :6], rows[:, 6:8], rows[:, 8], rows[:, 9]
        self.slopes = rows[:, 10]
        sizes = [len(part) for part in parts]
        self._begins = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.moving = np.abs(self.states[:, 3]) > _MOVING
        held = (np.cumsum(self.moving) // _BLOCK) % _HELD_OUT == _HELD_OUT // 2
        self.training = self.moving & ~held
        self.training_starts = self._starts(self.training)
        self.held_out_starts = self._starts(self.moving & held)[:: STEPS // 4]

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
        before = np.maximum(starts[:, None] + np.arange(1 - _LEAD_IN, 1), self._begins[starts, None])
        shift = self.states[starts] * (1, 1, 0, 0, 0, 0)
        shift[:, 2] = math.tau * np.round(self.states[starts, 2] / math.tau)
        return Windows(
            shift[:, :2],
            self.states[starts] - shift,
            np.dstack([self.lengths[before], self.commands[before]]),
            np.dstack([self.lengths[rows], self.commands[rows], np.sign(self.states[rows, 3]), self.slopes[rows]]),
            self.states[rows] - shift[:, None],
            self.seen[rows],
        )

    def _starts(self, allowed: Array) -> Array:
        first, count = np.arange(max(len(allowed) - STEPS, 0)), np.concatenate([[0], np.cumsum(allowed)])
        whole = (count[first + STEPS + 1] - count[first] > STEPS) & (self._begins[first + STEPS] <= first)
        return first[whole & (self.seen[first] > 0)]


def apart(starts: Array) -> Array:
    """Return as many of these windows as do not overlap."""
    kept: list[int] = []
    for start in starts.tolist():
        if not kept or start >= kept[-1] + STEPS:
            kept.append(start)
    return np.array(kept, int)


def _stepped(log: Log) -> Array:
    """No logged state is interpolated and then called seen, since that would smooth its noise and correlate it."""
    every = max(round(STEP / np.median(np.diff(log.times))), 1)
    kept = log.times[::every]
    pieces = np.maximum(np.round(np.diff(kept) / STEP), 1).astype(int)
    rows = np.concatenate([[0], np.cumsum(pieces)])
    times = np.interp(np.arange(rows[-1] + 1), rows, kept)
    states = log.values[:, :6].copy()
    states[:, 2] = np.unwrap(states[:, 2])
    totals = np.cumsum(log.values[:, 6:8] * np.diff(log.times, prepend=log.times[0])[:, None], axis=0)
    means = [np.diff(np.interp(times, log.times, total)) / np.diff(times) for total in totals.T]
    return np.column_stack(
        [
            *(np.interp(times, log.times, channel) for channel in states.T),
            np.vstack([log.values[0, 6:8], np.column_stack(means)]),
            np.diff(times, prepend=times[0] - STEP),
            np.isin(np.arange(len(times)), rows),
            np.interp(times, log.times, _slopes(log)),
        ]
    )


def _slopes(log: Log) -> Array:
    """Compare the mean height just ahead with that just behind. A logged pitch would hold the springs' lean too."""
    speed, z = log.values[:, 3], log.values[:, 8] - log.values[0, 8]
    steps = np.abs(speed[1:] + speed[:-1]) / 2 * np.diff(log.times)
    path, area = (np.append(0, np.cumsum(part)) for part in (steps, steps * (z[1:] + z[:-1]) / 2))
    if path[-1] < 2 * _SLOPE_SPAN:
        return 0 * z
    at = np.clip(path, _SLOPE_SPAN, path[-1] - _SLOPE_SPAN)
    behind, here, ahead = (np.interp(at + n * _SLOPE_SPAN, path, area) for n in (-1, 0, 1))
    return np.sign(speed) * (ahead - 2 * here + behind) / _SLOPE_SPAN**2
