"""Filtering a recorded IMU, from a CSV file or a bag to either. Memory does not grow with the recording's length."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.compiled import Array
from sim_nodes.core.csv_reading import TIME, Column, read_chunks
from sim_nodes.core.errors import MissingDependencyError, UnreadableFileError
from sim_nodes.core.file_kinds import FILTERED_BAG, FILTERED_IMU
from sim_nodes.core.files import OutputFile, is_stream
from sim_nodes.core.outputs import Output, check_files
from sim_nodes.sensors.imu_stream import ImuStream
from sim_nodes.sensors.settings import ImuSettings

_BAGS = (".mcap", ".db3")
_FORCE = {"m/s²": 1, "m/s/s": 1, "m s^-2": 1, "g": 9.80665}
_SPIN = {"rad/s": 1, "rad s^-1": 1, "deg/s": math.pi / 180, "°/s": math.pi / 180, "dps": math.pi / 180}
_READINGS = [
    Column(short + axis, tuple(alias + axis for alias in aliases), units, finite=False)
    for short, aliases, units in (
        ("a", ("acc_", "accel_", "linear_acceleration.", "a_RS_S_"), _FORCE),  # the last is EuRoC's
        ("g", ("gyr_", "gyro_", "angular_velocity.", "w", "w_RS_S_"), _SPIN),
    )
    for axis in "xyz"
]


def filter_log(
    source: Path, target: Path, settings: ImuSettings, seed: int, topic: str, also_read: Iterable[Path] = ()
) -> str:
    """Write `target` whole or not at all, and return the counts."""
    from_bag = source.is_dir() or source.suffix.lower() in _BAGS
    to_bag = target.suffix.lower() in _BAGS or (from_bag and not target.suffix and not is_stream(target))
    if source.suffix.lower() == ".bag" and not from_bag:
        raise UnreadableFileError(f"{source}: a ROS 1 bag; convert it with rosbags-convert")
    if from_bag or to_bag:
        try:
            from sim_nodes.output import imu_bags
        except ModuleNotFoundError as error:
            raise MissingDependencyError("bags need the rosbags package: pip install rosbags") from error
    if to_bag:
        imu_bags.check_new(target)
    check_files([Output("OUT", target, FILTERED_BAG if to_bag else FILTERED_IMU)], [source, *also_read])
    if from_bag and to_bag:
        return imu_bags.filter_bag(source, target, settings, seed, topic)
    stream = ImuStream(settings, seed)
    samples = _filtered(source, imu_bags.read_imu(source, topic) if from_bag else _read_csv(source), stream)
    if to_bag:
        imu_bags.write_imu(target, samples, settings, topic)
    else:
        _write_csv(target, samples)
    return stream.summary()


def _filtered(source: Path, batches: Iterable[tuple[Array, Array]], stream: ImuStream) -> Iterator[Array]:
    for times, readings in batches:
        yield stream(times, readings)[0]
    stream.check_whole(str(source))


def _read_csv(path: Path) -> Iterator[tuple[Array, Array]]:
    for chunk in read_chunks(path, [TIME, *_READINGS]):
        yield chunk.nanoseconds("time"), np.column_stack([chunk[column.name] for column in _READINGS])


def _write_csv(path: Path, batches: Iterable[Array]) -> None:
    file = OutputFile(path)
    try:
        file.write(",".join(column.name for column in (TIME, *_READINGS)).encode() + b"\n")
        for samples in batches:
            columns = np.hstack([samples["acceleration"], samples["angular_velocity"]]).T.tolist()
            cells = zip(
                map(_seconds, samples["time"].tolist()), *(map(repr, column) for column in columns), strict=True
            )
            file.write("\n".join([*map(",".join, cells), ""]).encode())
    except BaseException:
        file.discard()
        raise
    file.commit()


def _seconds(ns: int) -> str:
    """A float would round a time since 1970."""
    whole, part = divmod(abs(ns), SECOND)
    return f"{'-' * (ns < 0)}{whole}.{f'{part:09d}'.rstrip('0') or 0}"
