"""What a real IMU adds to each output sample, after its filter. With T the output period and w a normal draw:

    output = saturate(quantise((I + S + M) x + b0 + b + density w / sqrt(T)))
    b <- b + sigma sqrt(T) w                                                     a random walk, or with a time tau
    b <- exp(-T / tau) b + sigma sqrt(tau / 2 (1 - exp(-2 T / tau))) w           Gauss-Markov

Every sample takes the same draws whatever is switched on, so that changing one term leaves the others as they were.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.geometry.rotations import compose, from_euler, quaternion
from sim_nodes.geometry.vectors import clip, dot, store, vector
from sim_nodes.sensors.imu.devices import TRIADS, Triad
from sim_nodes.sensors.imu.settings import ImuSettings

IMU_SAMPLE = table(
    time="i8",
    acceleration=("f8", 3),
    angular_velocity=("f8", 3),
    orientation=("f8", 4),
    accelerometer_bias=("f8", 3),  # b0 + b, the truth that an estimator is after
    gyroscope_bias=("f8", 3),
)
_TRIAD = table(
    gain=("f8", (3, 3)),
    turn_on=("f8", 3),
    drift=("f8", 3),
    decay="f8",
    kick="f8",
    white="f8",
    lsb="f8",
    limit="f8",
)
_DRAWS = 15  # white noise and drift for each triad, and the orientation's noise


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
        self._settings, self._seed = settings, stream_seed(seed, f"imu/{name}")
        self._orientation_noise = settings.orientation_noise if settings.imu_orientation == "noisy" else 0.0
        self._perfect = not self._orientation_noise and not any(any(settings.triad(name)) for name in TRIADS)
        self.turn_on()

    def turn_on(self) -> None:
        """Draw what is fixed for a run."""
        self._random, period = np.random.default_rng(self._seed), 1 / self._settings.update_rate
        triads = [_drawn(self._settings.triad(name), period, self._random) for name in TRIADS]
        self._triads = np.array(triads, _TRIAD)

    def add_to(self, samples: Array) -> None:
        if not self._perfect and len(samples):
            _add(self._triads, self._orientation_noise, self._random.standard_normal((len(samples), _DRAWS)), samples)


def _drawn(triad: Triad, period: float, random: np.random.Generator) -> tuple[object, ...]:
    spread = np.where(np.eye(3), triad.scale_error, triad.misalignment)
    gain, turn_on = np.eye(3) + spread * random.standard_normal((3, 3)), triad.turn_on_bias * random.standard_normal(3)
    settled, decay, kick = 0.0, 1.0, triad.random_walk * math.sqrt(period)
    if tau := triad.bias_correlation_time:
        settled, decay = triad.random_walk * math.sqrt(tau / 2), math.exp(-period / tau)
        kick = settled * math.sqrt(-math.expm1(-2 * period / tau))
    drift, white = settled * random.standard_normal(3), triad.noise_density / math.sqrt(period)
    lsb = 2 * triad.range / 2**triad.bits if triad.bits else 0.0
    return gain, turn_on, drift, decay, kick, white, lsb, triad.range or math.inf


@kernel
def _add(triads: Array, orientation_noise: float, draws: Array, samples: Array) -> None:
    for n in range(len(samples)):
        sample, w = samples[n], draws[n]
        _measure(triads[0], sample.acceleration, sample.accelerometer_bias, w[:6])
        _measure(triads[1], sample.angular_velocity, sample.gyroscope_bias, w[6:12])
        error = from_euler(orientation_noise * w[12], orientation_noise * w[13], orientation_noise * w[14])
        store(sample.orientation, compose(error, quaternion(sample.orientation)))


@kernel
def _measure(triad: Row, values: Array, bias: Array, w: Array) -> None:
    true = vector(values)
    for axis in range(3):
        bias[axis] = triad.turn_on[axis] + triad.drift[axis]
        value = dot(vector(triad.gain[axis]), true) + bias[axis] + triad.white * w[axis]
        if triad.lsb:
            value = np.rint(value / triad.lsb) * triad.lsb
        values[axis] = clip(value, -triad.limit, triad.limit)
        triad.drift[axis] = triad.decay * triad.drift[axis] + triad.kick * w[3 + axis]
