"""What a real IMU adds to each output sample, after its filter. With T the output period and w a normal draw:

    output = saturate(quantise((I + S + M) x + b0 + b + density w / sqrt(T)))
    b <- b + sigma sqrt(T) w                                                     a random walk, or with a time tau
    b <- exp(-T / tau) b + sigma sqrt(tau / 2 (1 - exp(-2 T / tau))) w           Gauss-Markov

Every sample takes the same draws whatever is switched on, so that changing one term leaves the others as they were.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.rotations import compose, from_euler, quaternion
from sim_nodes.geometry.vectors import clip, dot, store, vector
from sim_nodes.sensors.imu.devices import TRIADS, Triad
from sim_nodes.sensors.imu.settings import ImuSettings

_DRAWS = 15  # A sample draws white noise and drift for each triad, and the orientation's noise.


class ImuOutput(Row):
    """One sample, with the true biases b0 + b that an estimator is after."""

    time: int
    acceleration: Annotated[Array, "f8", 3]
    angular_velocity: Annotated[Array, "f8", 3]
    orientation: Annotated[Array, "f8", 4]
    accelerometer_bias: Annotated[Array, "f8", 3]
    gyroscope_bias: Annotated[Array, "f8", 3]


class _TriadState(Row):
    gain: Annotated[Array, "f8", 3, 3]
    turn_on_bias: Annotated[Array, "f8", 3]
    drift: Annotated[Array, "f8", 3]
    drift_decay: float
    drift_noise: float
    white_noise: float
    resolution: float
    limit: float


class Variances(NamedTuple):
    """The diagonals of a message's covariances. By REP 145, 0 means unknown and -1 that the field is absent."""

    orientation: float
    angular_velocity: float
    acceleration: float


def variances(s: ImuSettings) -> Variances:
    noise = s.orientation_noise if s.imu_orientation == "noisy" else 0.0
    return Variances(
        -1.0 if s.imu_orientation == "absent" else (s.orientation_stddev or noise) ** 2,
        s.angular_velocity_stddev**2 or s.gyroscope_noise_density**2 * s.update_rate,
        s.linear_acceleration_stddev**2 or s.accelerometer_noise_density**2 * s.update_rate,
    )


class ImuErrors:
    def __init__(self, settings: ImuSettings, seed: int, name: str) -> None:
        self._settings = settings
        self._seed = stream_seed(seed, f"imu/{name}")
        self._orientation_noise = settings.orientation_noise if settings.imu_orientation == "noisy" else 0.0
        self._is_perfect = not self._orientation_noise and not any(any(settings.triad(name)) for name in TRIADS)
        self.turn_on()

    def turn_on(self) -> None:
        """Draw what is fixed for a run."""
        self._random = np.random.default_rng(self._seed)
        self._triads = new_table(_TriadState, len(TRIADS))
        for n, name in enumerate(TRIADS):
            _draw(self._triads[n], self._settings.triad(name), 1 / self._settings.update_rate, self._random)

    def add_to(self, samples: Table[ImuOutput]) -> None:
        if not self._is_perfect and len(samples):
            _add(self._triads, self._orientation_noise, self._random.standard_normal((len(samples), _DRAWS)), samples)


def _draw(state: _TriadState, triad: Triad, period: float, random: np.random.Generator) -> None:
    spread = np.where(np.eye(3), triad.scale_error, triad.misalignment)
    state.gain = np.eye(3) + spread * random.standard_normal((3, 3))
    state.turn_on_bias = triad.turn_on_bias * random.standard_normal(3)
    if tau := triad.bias_correlation_time:
        settled = triad.random_walk * math.sqrt(tau / 2)
        state.drift_decay = math.exp(-period / tau)
        state.drift_noise = settled * math.sqrt(-math.expm1(-2 * period / tau))
    else:
        settled = 0.0
        state.drift_decay = 1.0
        state.drift_noise = triad.random_walk * math.sqrt(period)
    state.drift = settled * random.standard_normal(3)
    state.white_noise = triad.noise_density / math.sqrt(period)
    state.resolution = 2 * triad.range / 2**triad.bits if triad.bits else 0.0
    state.limit = triad.range or math.inf


@kernel
def _add(triads: Table[_TriadState], orientation_noise: float, draws: Array, samples: Table[ImuOutput]) -> None:
    for n in range(len(samples)):
        sample = samples[n]
        w = draws[n]
        _measure(triads[0], sample.acceleration, sample.accelerometer_bias, w[:6])
        _measure(triads[1], sample.angular_velocity, sample.gyroscope_bias, w[6:12])
        error = from_euler(orientation_noise * w[12], orientation_noise * w[13], orientation_noise * w[14])
        store(sample.orientation, compose(error, quaternion(sample.orientation)))


@kernel
def _measure(triad: _TriadState, values: Array, bias: Array, w: Array) -> None:
    true = vector(values)
    for axis in range(3):
        bias[axis] = triad.turn_on_bias[axis] + triad.drift[axis]
        value = dot(vector(triad.gain[axis]), true) + bias[axis] + triad.white_noise * w[axis]
        if triad.resolution:
            value = np.rint(value / triad.resolution) * triad.resolution
        values[axis] = clip(value, -triad.limit, triad.limit)
        triad.drift[axis] = triad.drift_decay * triad.drift[axis] + triad.drift_noise * w[3 + axis]
