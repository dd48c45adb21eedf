"""What the Python API shows of the IMUs, wheel speed and books: plain values, with times in seconds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.tables import Table
from sim_nodes.geometry.rotations import Quaternion
from sim_nodes.geometry.vectors import Vector
from sim_nodes.sensors import wheel_speed
from sim_nodes.simulation.ego_lull import EgoLog
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.settings import Settings
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.motion import Motion


class ImuSample(NamedTuple):
    """Specific force in m/s² and angular velocity in rad/s, in the IMU's axes."""

    time: float
    acceleration: Vector
    angular_velocity: Vector


class ImuReading(NamedTuple):
    """An IMU's sample in its own axes, with the true biases that are in it. Quaternions are x, y, z, w."""

    time: float
    acceleration: Vector
    angular_velocity: Vector
    orientation: Quaternion
    accelerometer_bias: Vector
    gyroscope_bias: Vector


class WheelSpeed(NamedTuple):
    time: float
    speed: float
    variance: float


def imu_readings(frames: Iterable[Frame | EgoLog], settings: Settings, name: str) -> list[ImuReading]:
    names = list(settings.imu.devices)
    if name not in names:
        raise InvalidSettingError(f"extra_imus has no '{name}'; {suggestion(name, names[1:])}")
    readings = []
    for frame in frames:
        if frame.imus:
            samples = frame.imus[names.index(name)]
            columns = [samples[column].tolist() for column in ImuReading._fields]
            for time, *vectors in zip(*columns, strict=True):
                readings.append(ImuReading._make((to_seconds(time), *map(tuple, vectors))))
    return readings


def wheel_speeds(frames: Iterable[Frame | EgoLog], settings: Settings) -> list[WheelSpeed]:
    readings = []
    for motion in _motions(frames):
        if wheel_speed.is_due(settings.odometry, motion):
            time, speed, variance = wheel_speed.read(settings.odometry, settings.run.seed, motion)
            readings.append(WheelSpeed(to_seconds(time), speed, variance))
    return readings


def books_of_ticks(frames: Iterable[Frame | EgoLog]) -> Iterator[Books]:
    for frame in frames:
        if isinstance(frame, EgoLog):
            yield from frame.books()
        elif frame.ego and frame.ego.books:
            yield frame.ego.books


def _motions(frames: Iterable[Frame | EgoLog]) -> Iterator[Table[Motion]]:
    for frame in frames:
        if isinstance(frame, EgoLog):
            yield from frame.motions()
        elif frame.ego:
            yield frame.ego.motion
