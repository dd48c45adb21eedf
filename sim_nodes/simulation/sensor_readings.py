"""What the Python API shows of the sensors: their records as plain values, with times in seconds."""

from typing import NamedTuple

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.sensors import wheel_speed
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.settings import Settings

_Vector = tuple[float, float, float]
_Quaternion = tuple[float, float, float, float]


class ImuSample(NamedTuple):
    """Specific force in m/s² and angular velocity in rad/s, in the IMU's axes."""

    time: float
    acceleration: _Vector
    angular_velocity: _Vector


class ImuReading(NamedTuple):
    """An IMU's sample in its own axes, with the true biases that are in it. Quaternions are x, y, z, w."""

    time: float
    acceleration: _Vector
    angular_velocity: _Vector
    orientation: _Quaternion
    accelerometer_bias: _Vector
    gyroscope_bias: _Vector


class GnssFix(NamedTuple):
    """`status` is that of sensor_msgs/NavSatStatus. If it is -1 there is no fix, and all but `time` is NaN."""

    time: float
    status: int
    latitude: float
    longitude: float
    altitude: float
    variance: _Vector
    velocity: _Vector
    orientation: _Quaternion


class WheelSpeed(NamedTuple):
    time: float
    speed: float
    variance: float


class SensorReadings:
    """The part of `Simulation` that tells what the sensors delivered in the last call of `step`."""

    _frames: list[Frame]
    _settings: Settings

    @property
    def imu(self) -> list[ImuSample]:
        return [ImuSample(*reading[:3]) for reading in self.imu_readings()]

    def imu_readings(self, name: str = "") -> list[ImuReading]:
        """Return the samples of the IMU, or of one of `extra_imus`."""
        names = list(self._settings.imu.imus)
        if name not in names:
            raise InvalidSettingError(f"extra_imus has no '{name}'; {suggestion(name, names[1:])}")
        tables = [(f.imu, *f.extra_imus)[names.index(name)] for f in self._frames if f.imu is not None]
        rows = [row for table in tables for row in table.tolist()]
        return [ImuReading(to_seconds(time), *(tuple(field.tolist()) for field in rest)) for time, *rest in rows]

    @property
    def gnss(self) -> list[GnssFix]:
        if "gnss" not in self._settings.run.sensor_nodes:
            raise InvalidSettingError('the GNSS is off; switch it on with sensors="gnss"')
        rows = [row for frame in self._frames if frame.gnss is not None for row in frame.gnss.tolist()]
        return [
            GnssFix._make((to_seconds(time), status, *place.tolist(), *(tuple(field.tolist()) for field in rest)))
            for time, status, place, *rest in rows
        ]

    @property
    def wheel_speed(self) -> list[WheelSpeed]:
        settings, motions = self._settings.odometry, [frame.ego.motion for frame in self._frames if frame.ego]
        due = [
            wheel_speed.read(settings, self._settings.run.seed, m) for m in motions if wheel_speed.is_due(settings, m)
        ]
        return [WheelSpeed(to_seconds(time), speed, variance) for time, speed, variance in due]
