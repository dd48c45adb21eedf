"""A GNSS receiver. Its error is in metres east, north and up: white noise, plus a wander that is Gauss-Markov,

    e <- exp(-T / tau) e + sigma sqrt(1 - exp(-2 T / tau)) w

Every epoch takes the same draws, so that an outage leaves the fixes after it as they were.
"""

import collections
import math

import numpy as np

from sim_nodes.core.clock import SECOND, to_ns
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.geo.reference import GeoReference
from sim_nodes.geometry.rotations import compose, from_euler, quaternion, rotate
from sim_nodes.geometry.vectors import Vector, cross, plus, store, vector
from sim_nodes.sensors.gnss import earth as gnss_earth
from sim_nodes.sensors.gnss.settings import STATUSES, GnssEvent, GnssSettings
from sim_nodes.sensors.imu.lowpass import slot

NO_FIX = -1
GNSS_FIX = table(
    time="i8",  # of the measurement
    status="i8",  # as in sensor_msgs/NavSatStatus; without a fix all else is NaN
    place=("f8", 3),  # latitude, longitude, altitude
    variance=("f8", 3),  # east, north, up
    velocity=("f8", 3),
    orientation=("f8", 4),
)
_EPOCH = table(time="i8", position=("f8", 3), velocity=("f8", 3), orientation=("f8", 4))  # the antenna, in `map`


class Gnss:
    def __init__(self, settings: GnssSettings, reference: GeoReference, seed: int = 0) -> None:
        s = settings
        self._settings, self._reference, self._seed = s, reference, stream_seed(seed, "gnss")
        self._white = np.array([s.gnss_horizontal_noise] * 2 + [s.gnss_vertical_noise])
        self._slow = np.array([s.gnss_horizontal_wander] * 2 + [s.gnss_vertical_wander])
        self._decay = math.exp(-1 / (s.gnss_rate * s.gnss_wander_time))
        self._slot = -1  # of the last epoch
        self._turn_on()

    def __call__(self, motion: Array) -> Array:
        """Measure through one tick's motion, and return the fixes whose latency is over."""
        s, epochs = self._settings, np.zeros(len(motion), _EPOCH)
        if len(motion) == 1:  # a run begins
            self._turn_on()
        count, self._slot = _epochs(motion, (s.gnss_x, s.gnss_y, s.gnss_z), s.gnss_rate, self._slot, epochs)
        self._waiting.extend(fix for epoch in epochs[:count] if (fix := self._measure(epoch)))
        ready, latest = [], motion["time"][-1] - to_ns(s.gnss_latency)
        while self._waiting and self._waiting[0][0] <= latest:
            ready.append(self._waiting.popleft())
        return np.array(ready, GNSS_FIX)

    def _turn_on(self) -> None:
        self._random, self._slot = np.random.default_rng(self._seed), -1
        self._wander = self._slow * self._random.standard_normal(3)
        self._waiting: collections.deque[tuple[Row, ...]] = collections.deque()

    def _measure(self, epoch: Row) -> tuple[Row, ...] | None:
        s, (kick, white, speed, tilt) = self._settings, self._random.standard_normal((4, 3))
        self._wander = self._decay * self._wander + math.sqrt(1 - self._decay**2) * self._slow * kick
        events = [event for event in s.events if _holds(event, epoch)]
        kinds = {event.kind for event in events}
        if "silence" in kinds:
            return None
        if "outage" in kinds or not (found := gnss_earth.locate(self._reference, epoch["position"])):
            return epoch["time"], NO_FIX, math.nan, math.nan, math.nan, math.nan
        place, axes = found[0], found[1] if s.gnss_axes == "enu" else np.eye(3)
        error = self._wander + self._white * white + np.sum([(e.east, e.north, e.up) for e in events], axis=0)
        true = compose(from_euler(0.0, 0.0, gnss_earth.grid_angle(axes)), tuple(epoch["orientation"].tolist()))
        return (
            epoch["time"],
            STATUSES.index(s.gnss_status),
            gnss_earth.moved(place, *error.tolist()),
            self._white**2 + self._slow**2,
            axes @ epoch["velocity"] + s.gnss_velocity_noise * speed,
            compose(from_euler(*(s.gnss_orientation_noise * tilt).tolist()), true),
        )


def _holds(event: GnssEvent, epoch: Row) -> bool:
    x, y, _ = epoch["position"].tolist()
    inside = not event.radius or math.hypot(x - event.x, y - event.y) <= event.radius
    return inside and to_ns(event.start) <= epoch["time"] < to_ns(event.end)


@kernel
def _epochs(motion: Array, arm: Vector, rate: float, last_slot: int, epochs: Array) -> tuple[int, int]:
    count = 0
    for n in range(min(1, len(motion) - 1), len(motion)):
        row, epoch = motion[n], epochs[count]
        if slot(row.time, rate) != last_slot:
            attitude, dt = quaternion(row.orientation), (row.time - motion[max(n - 1, 0)].time) / SECOND
            spin = plus(vector(row.angular_velocity), vector(row.angular_acceleration), dt / 2)  # it was a mean
            store(epoch.position, plus(vector(row.position), rotate(attitude, arm), 1.0))
            store(epoch.velocity, rotate(attitude, plus(vector(row.velocity), cross(spin, arm), 1.0)))
            store(epoch.orientation, attitude)
            epoch.time, last_slot, count = row.time, slot(row.time, rate), count + 1
    return count, last_slot
