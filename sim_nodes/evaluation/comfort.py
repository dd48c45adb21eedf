"""The peaks of the ego's acceleration, jerk and yaw, filtered so that a gentle stop is gentle.

The motion is averaged into samples of 0.1 s, whatever the step. A peak is the mean of 5 samples. A rate of change is
the slope of the least-squares line through 15, which is the Savitzky-Golay derivative that nuPlan takes. A step of
1 m/s² then reads as a jerk of 1 m/s³, and any steady value as itself. Before the run all samples are 0.
"""

import math

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.evaluation.measures import Values

_SAMPLE_TIME = SECOND // 10
_MEAN_SAMPLES, _SLOPE_SAMPLES = 5, 15
_FILTER = table(
    forward=("f8", _SLOPE_SAMPLES),  # The latest sample is last, and is still being filled.
    sideways=("f8", _SLOPE_SAMPLES),
    yaw_rate=("f8", _SLOPE_SAMPLES),
    filled="i8",  # ns
)
_PEAKS = table(
    max_acceleration="f8",
    max_deceleration="f8",
    max_lateral_acceleration="f8",
    max_jerk="f8",
    max_total_jerk="f8",
    max_yaw_rate="f8",
    max_yaw_acceleration="f8",
)


class Comfort:
    def __init__(self) -> None:
        self._filter = np.zeros(1, _FILTER)
        self._peaks = np.zeros(1, _PEAKS)

    def update(self, motion: Array) -> None:
        _take(motion, self._filter, self._peaks)

    def values(self) -> Values:
        return dict(zip(_PEAKS.names or (), self._peaks.item(0), strict=True))


@kernel
def _take(motion: Array, filters: Array, peaks: Array) -> None:
    state = filters[0]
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
                _raise_peaks(state, peaks[0])
                _begin_sample(state)


@kernel
def _raise_peaks(state: Row, peaks: Row) -> None:
    peaks.max_acceleration = max(peaks.max_acceleration, _mean(state.forward))
    peaks.max_deceleration = max(peaks.max_deceleration, -_mean(state.forward))
    peaks.max_lateral_acceleration = max(peaks.max_lateral_acceleration, abs(_mean(state.sideways)))
    peaks.max_jerk = max(peaks.max_jerk, abs(_slope(state.forward)))
    peaks.max_total_jerk = max(peaks.max_total_jerk, math.hypot(_slope(state.forward), _slope(state.sideways)))
    peaks.max_yaw_rate = max(peaks.max_yaw_rate, abs(_mean(state.yaw_rate)))
    peaks.max_yaw_acceleration = max(peaks.max_yaw_acceleration, abs(_slope(state.yaw_rate)))


@kernel
def _begin_sample(state: Row) -> None:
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
