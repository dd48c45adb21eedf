"""The IMU's filter for other people's `sensor_msgs/Imu` messages, in CDR: from a topic or from a bag.

An output is the input at which it fell due, with new readings and covariances. Its stamp, frame and orientation stay.
The fields are read and replaced in place, since filtering takes nearly three times as long through rosbags' serialiser.
"""

import math
import struct
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.sensors.imu import lowpass
from sim_nodes.sensors.imu.errors import variances
from sim_nodes.sensors.imu.messages import ABSENT
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.sensors.imu.stream import ImuStream

_ORDERS = {b"\0\0": ">", b"\0\1": "<"}  # A message's first two bytes give its byte order.
_ORIENTATION = 13 * 8  # It has this many bytes, with its covariance.
_FIELDS = "24d"  # These are angular velocity and then acceleration, each with its covariance.
_UNREADABLE = 0, (math.nan,) * 6


def _layout(message: bytes) -> tuple[str, int, int]:
    """Return the byte order, the stamp, and where the angular velocity begins."""
    order = _ORDERS[message[:2]]
    seconds, nanoseconds, frame = struct.unpack_from(f"{order}iII", message, 4)
    return order, seconds * SECOND + nanoseconds, 4 + (12 + frame + 7) // 8 * 8 + _ORIENTATION


def _reading(message: bytes) -> tuple[int, tuple[float, ...]]:
    try:
        order, stamp, start = _layout(message)
        fields = struct.unpack_from(order + _FIELDS, message, start)
    except (KeyError, struct.error):
        return _UNREADABLE
    spin, force = (fields[at : at + 3] if fields[at + 3] != ABSENT else (0.0, 0.0, 0.0) for at in (0, 12))
    return stamp, force + spin


def readings(messages: Sequence[bytes]) -> tuple[Array, Array]:
    """Return stamps in ns, and rows of ax, ay, az, gx, gy, gz, which are NaN for a damaged message."""
    found = [_reading(message) for message in messages]
    return np.array([t for t, _ in found], np.int64), np.array([row for _, row in found], float).reshape(-1, 6)


class MessageFilter:
    def __init__(self, settings: ImuSettings, seed: int = 0) -> None:
        self.stream = ImuStream(settings, seed)
        self._settings = settings
        self._own = variances(settings)

    def __call__(self, messages: Sequence[bytes]) -> list[tuple[int, bytes]]:
        """Return each output, with the index of the input at which it fell due."""
        samples, rows, steps = self.stream(*readings(messages))
        due = zip(rows.tolist(), samples["angular_velocity"], samples["acceleration"], steps.tolist(), strict=True)
        return [(row, self._output(messages[row], spin, force, step)) for row, spin, force, step in due]

    def _output(self, message: bytes, spin: Array, force: Array, step: float) -> bytes:
        s = self._settings
        output = bytearray(message)
        order, _, start = _layout(message)
        gain = lowpass.noise_gain(s.lowpass_filter, s.cutoff, s.update_rate, step)
        fields = np.frombuffer(output, f"{order}f8", 24, start).reshape(2, 12)
        own = self._own.angular_velocity, self._own.acceleration
        overrides = s.angular_velocity_stddev, s.linear_acceleration_stddev
        for field, values, variance, overridden in zip(fields, (spin, force), own, overrides, strict=True):
            if field[3] != ABSENT:
                field[:3] = values
                field[3:] = 0.0 if overridden else gain * field[3:]
                field[3::4] += variance
        return bytes(output)
