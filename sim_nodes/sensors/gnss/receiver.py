"""A GNSS receiver. Its error is in metres east, north and up: white noise, plus a wander that is Gauss-Markov,

    e <- exp(-T / tau) e + sigma sqrt(1 - exp(-2 T / tau)) w

Every epoch takes the same draws, so that an outage leaves the fixes after it as they were.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND, to_ns, to_seconds
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geo.reference import GeoReference
from sim_nodes.geometry.rotations import Quaternion, compose, from_euler, quaternion, rotate
from sim_nodes.geometry.vectors import Vector, cross, plus, store, vector
from sim_nodes.sensors.gnss import earth
from sim_nodes.sensors.gnss.settings import STATUSES, GnssEvent, GnssSettings
from sim_nodes.sensors.sampling import slot
from sim_nodes.vehicle.motion import Motion

NO_FIX = -1
_NAN = math.nan


class GnssFix(NamedTuple):
    """`status` is that of sensor_msgs/NavSatStatus. If it is -1 there is no fix, and all but `time` is NaN."""

    time: float
    status: int
    latitude: float
    longitude: float
    altitude: float
    variance: Vector
    velocity: Vector
    orientation: Quaternion


class _Epoch(Row):
    """The antenna's true motion at one measurement, in `map`."""

    time: int
    position: Annotated[Array, "f8", 3]
    velocity: Annotated[Array, "f8", 3]
    orientation: Annotated[Array, "f8", 4]


class Receiver:
    def __init__(self, settings: GnssSettings, reference: GeoReference, random: np.random.Generator) -> None:
        self._settings = settings
        self._reference = reference
        self._random = random
        self._white = np.array([settings.gnss_horizontal_noise] * 2 + [settings.gnss_vertical_noise])
        self._slow = np.array([settings.gnss_horizontal_wander] * 2 + [settings.gnss_vertical_wander])
        self._decay = math.exp(-1 / (settings.gnss_rate * settings.gnss_wander_time))
        self._wander = self._slow * random.standard_normal(3)

    def __call__(self, motion: Table[Motion]) -> list[GnssFix]:
        """Return the fixes of the epochs in one tick's motion."""
        s = self._settings
        epochs = new_table(_Epoch, len(motion))
        count = _find_epochs(motion, (s.gnss_x, s.gnss_y, s.gnss_z), s.gnss_rate, epochs)
        fixes = [self._measure(epochs[n]) for n in range(count)]
        return [fix for fix in fixes if fix]

    def _measure(self, epoch: _Epoch) -> GnssFix | None:
        s = self._settings
        time = to_seconds(int(epoch["time"]))
        kick, white, speed, tilt = self._random.standard_normal((4, 3))
        self._wander = self._decay * self._wander + math.sqrt(1 - self._decay**2) * self._slow * kick

        events = [event for event in s.events if _holds(event, epoch)]
        kinds = {event.kind for event in events}
        if "silence" in kinds:
            return None
        located = None if "outage" in kinds else earth.locate(self._reference, epoch["position"])
        if located is None:
            return GnssFix(time, NO_FIX, _NAN, _NAN, _NAN, (_NAN,) * 3, (_NAN,) * 3, (_NAN,) * 4)

        place, axes = located
        if s.gnss_axes == "map":
            axes = np.eye(3)
        error = self._wander + self._white * white + np.sum([(e.east, e.north, e.up) for e in events], axis=0)
        attitude = compose(from_euler(0.0, 0.0, earth.grid_angle(axes)), tuple(epoch["orientation"].tolist()))
        return GnssFix(
            time,
            STATUSES.index(s.gnss_status),
            *earth.moved(place, *error.tolist()),
            variance=tuple((self._white**2 + self._slow**2).tolist()),
            velocity=tuple((axes @ epoch["velocity"] + s.gnss_velocity_noise * speed).tolist()),
            orientation=compose(from_euler(*(s.gnss_orientation_noise * tilt).tolist()), attitude),
        )


def _holds(event: GnssEvent, epoch: _Epoch) -> bool:
    x, y, _ = epoch["position"].tolist()
    inside = not event.radius or math.hypot(x - event.x, y - event.y) <= event.radius
    return inside and to_ns(event.start) <= epoch["time"] < to_ns(event.end)


@kernel
def _find_epochs(motion: Table[Motion], arm: Vector, rate: float, epochs: Table[_Epoch]) -> int:
    """Fill in an epoch for each sub-step that enters a new slot. A motion of one row begins a run, and is one too."""
    count = 0
    for n in range(min(1, len(motion) - 1), len(motion)):
        row = motion[n]
        before = motion[max(n - 1, 0)]
        if n > 0 and slot(row.time, rate) == slot(before.time, rate):
            continue
        attitude = quaternion(row.orientation)
        dt = (row.time - before.time) / SECOND
        # The row's angular velocity is a mean over the sub-step, and so half a sub-step old.
        spin = plus(vector(row.angular_velocity), vector(row.angular_acceleration), dt / 2)
        epoch = epochs[count]
        epoch.time = row.time
        store(epoch.position, plus(vector(row.position), rotate(attitude, arm), 1.0))
        store(epoch.velocity, rotate(attitude, plus(vector(row.velocity), cross(spin, arm), 1.0)))
        store(epoch.orientation, attitude)
        count += 1
    return count
