"""The peaks of the ego's acceleration, jerk and yaw, filtered so that a gentle stop is gentle.

The motion is averaged into samples of 0.1 s, whatever the step. A peak is the mean of 5 samples. A rate of change is
the slope of the least-squares line through 15, which is the Savitzky-Golay derivative that nuPlan takes. A step of
1 m/s² then reads as a jerk of 1 m/s³, and any steady value as itself. Before the run all samples are 0.
"""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.evaluation.measures import Values
from sim_nodes.vehicle.motion import Motion

_SAMPLE_TIME = SECOND // 10
_MEAN_SAMPLES = 5
_SLOPE_SAMPLES = 15


class _Filter(Row):
    """The latest sample of each quantity is last, and is still being filled."""

    forward: Annotated[Array, "f8", _SLOPE_SAMPLES]
    sideways: Annotated[Array, "f8", _SLOPE_SAMPLES]
    yaw_rate: Annotated[Array, "f8", _SLOPE_SAMPLES]
    filled: int  # ns


class _Peaks(Row):
    max_acceleration: float
    max_deceleration: float
    max_lateral_acceleration: float
    max_jerk: float
    max_total_jerk: float
    max_yaw_rate: float
    max_yaw_acceleration: float


class ComfortTables(NamedTuple):
    """Each has one row."""

    filter: Table[_Filter]
    peaks: Table[_Peaks]


class Comfort:
    def __init__(self) -> None:
        self.tables = ComfortTables(new_table(_Filter, 1), new_table(_Peaks, 1))

    def values(self) -> Values:
        peaks = self.tables.peaks
        return dict(zip(peaks.dtype.names or (), peaks.item(0), strict=True))


@kernel
def filter_motion(motion: Table[Motion], tables: ComfortTables) -> None:
    state = tables.filter[0]
    for n in range(1, len(motion)):
        row = motion[n]
        left = row.time - motion[n - 1].time
        while left > 0:
            part = min(left, _SAMPLE_TIME - state.filled)
            state.forward[-1] += row.acceleration[0] * part / _SAMPLE_TIME
            state.sideways[-1] += row.acceleration[1] * part / _SAMPLE_TIME
            state.yaw_rate[-1] += row.angular_velocity[2] * part / _SAMPLE_TIME
            state.filled += part
            left -= part
            if state.filled == _SAMPLE_TIME:
                _raise_peaks(state, tables.peaks[0])
                _begin_sample(state)


@kernel
def _raise_peaks(state: _Filter, peaks: _Peaks) -> None:
    peaks.max_acceleration = max(peaks.max_acceleration, _mean(state.forward))
    peaks.max_deceleration = max(peaks.max_deceleration, -_mean(state.forward))
    peaks.max_lateral_acceleration = max(peaks.max_lateral_acceleration, abs(_mean(state.sideways)))
    peaks.max_jerk = max(peaks.max_jerk, abs(_slope(state.forward)))
    peaks.max_total_jerk = max(peaks.max_total_jerk, math.hypot(_slope(state.forward), _slope(state.sideways)))
    peaks.max_yaw_rate = max(peaks.max_yaw_rate, abs(_mean(state.yaw_rate)))
    peaks.max_yaw_acceleration = max(peaks.max_yaw_acceleration, abs(_slope(state.yaw_rate)))


@kernel
def _begin_sample(state: _Filter) -> None:
    for samples in (state.forward, state.sideways, state.yaw_rate):
        for n in range(_SLOPE_SAMPLES - 1):
            samples[n] = samples[n + 1]
        samples[-1] = 0.0
    state.filled = 0


@kernel
def _mean(samples: Array) -> float:
    total = 0.0
    for n in range(_SLOPE_SAMPLES - _MEAN_SAMPLES, _SLOPE_SAMPLES):
        total += samples[n]
    return total / _MEAN_SAMPLES


@kernel
def _slope(samples: Array) -> float:
    moment = spread = 0.0
    for n in range(_SLOPE_SAMPLES):
        seconds = (n - _SLOPE_SAMPLES // 2) * _SAMPLE_TIME / SECOND
        moment += seconds * samples[n]
        spread += seconds * seconds
    return moment / spread
