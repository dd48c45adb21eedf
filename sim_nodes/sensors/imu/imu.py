"""An IMU that low-passes before it downsamples, as a real one does. At r in the body, and turned by R, it feels

    R^T (a + w' x r + w x (w x r) - g)    and    R^T w

on every physics sub-step. Samples fall on a fixed grid: each is taken at the first sub-step at or after its deadline,
and stamped with that sub-step's time.
"""

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.geometry.rotations import Quaternion, compose, from_euler, halfway, inverse, quaternion, rotate
from sim_nodes.geometry.vectors import Vector, cross, plus, store, vector
from sim_nodes.sensors.imu import lowpass, vibration
from sim_nodes.sensors.imu.errors import IMU_SAMPLE, ImuErrors
from sim_nodes.sensors.imu.settings import MAIN_IMU, ImuSettings

_DEVICE = table(
    arm=("f8", 3),
    mounting=("f8", 4),
    rate="f8",
    gravity_before="f8",  # the filter; one of the two is 0
    gravity_after="f8",
    oriented="i8",
    slot="i8",  # of the last sample
)


def mounting(settings: ImuSettings) -> tuple[Vector, Quaternion]:
    """Return the IMU's pose in `base_link`."""
    return settings.pose[:3], from_euler(*settings.pose[3:])


class Imu:
    def __init__(self, settings: ImuSettings, seed: int = 0, name: str = MAIN_IMU) -> None:
        s = settings
        gravity = (0.0, s.gravity) if s.gravity_after_filter else (s.gravity, 0.0)
        self._device = np.array([(*mounting(s), s.update_rate, *gravity, s.imu_orientation != "absent", -1)], _DEVICE)
        self._filter = lowpass.design(s.lowpass_filter, s.cutoff, instants=False)
        self._tones = vibration.tones(s, seed)
        self._errors = ImuErrors(s, seed, name)

    def __call__(self, motion: Array) -> Array:
        """Return the samples that fall due in one tick's motion."""
        if len(motion) == 1:  # a run begins
            self._device["slot"] = -1
            self._errors.turn_on()
        samples = np.zeros(len(motion), IMU_SAMPLE)
        samples = samples[: _sense(self._device, self._filter, self._tones, motion, samples)]
        self._errors.add_to(samples)
        return samples


@kernel
def _sense(devices: Array, filters: Array, tones: Array, motion: Array, samples: Array) -> int:
    device, state, count = devices[0], filters[0], 0
    shaking = vibration.velocity(tones, motion[0])
    for n in range(min(1, len(motion) - 1), len(motion)):
        row, before = motion[n], motion[max(n - 1, 0)]
        dt = (row.time - before.time) / SECOND
        shook, shaking = shaking, vibration.velocity(tones, row)
        if before.jump or len(motion) == 1:
            # Settle as if it had been coasting here. The first sub-step may hold a jolt, which must be filtered too.
            lowpass.restart(state, _in_sensor(device, _force(device, before, before, 0.0), row))
        if dt > 0:
            lowpass.update(state, _in_sensor(device, _force(device, row, before, (shaking - shook) / dt), row), dt)
        slot = lowpass.slot(row.time, device.rate)
        if slot != device.slot:
            _sample(device, state, row, samples[count])
            device.slot, count = slot, count + 1
    return count


@kernel
def _force(device: Row, row: Row, before: Row, shake: float) -> Vector:
    """Return the mean specific force over a sub-step, in the body's axes."""
    attitude = halfway(quaternion(before.orientation), quaternion(row.orientation))
    force = plus(vector(row.acceleration), _up(attitude), device.gravity_before)
    spin, arm = vector(row.angular_velocity), vector(device.arm)
    # A row's angular acceleration is a difference of means, and so half a sub-step old.
    old, older = vector(row.angular_acceleration), vector(before.angular_acceleration)
    lever = plus(cross(plus(old, plus(old, older, -1.0), 0.5), arm), cross(spin, cross(spin, arm)), 1.0)
    return plus(plus(force, lever, 1.0), (0.0, 0.0, 1.0), shake)


@kernel
def _in_sensor(device: Row, force: Vector, row: Row) -> lowpass.Reading:
    to_sensor = inverse(quaternion(device.mounting))
    return rotate(to_sensor, force) + rotate(to_sensor, vector(row.angular_velocity))


@kernel
def _sample(device: Row, state: Row, row: Row, sample: Row) -> None:
    attitude = compose(quaternion(row.orientation), quaternion(device.mounting))
    sample.time = row.time
    lowpass.take(state, sample.acceleration, sample.angular_velocity)
    store(sample.acceleration, plus(vector(sample.acceleration), _up(attitude), device.gravity_after))
    store(sample.orientation, attitude if device.oriented else (0.0, 0.0, 0.0, 1.0))


@kernel
def _up(attitude: Quaternion) -> Vector:
    return rotate(inverse(attitude), (0.0, 0.0, 1.0))
