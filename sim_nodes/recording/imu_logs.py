"""Filtering a recorded IMU, from a CSV file or a bag to either. Memory does not grow with the recording's length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sim_nodes.core.csv_columns import Column, mapped
from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError, UnreadableFileError
from sim_nodes.core.file_kinds import FILTERED_BAG, FILTERED_IMU
from sim_nodes.core.files import is_stream
from sim_nodes.core.outputs import Output, check_files
from sim_nodes.core.tables import Array
from sim_nodes.recording.imu_csv import COLUMNS, read_csv, write_csv
from sim_nodes.recording.imu_magnitudes import Magnitudes
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.sensors.imu.stream import ImuStream

_BAGS = (".mcap", ".db3")
_Batches = Iterable[tuple[Array, Array]]  # Each has stamps in ns, and rows of ax, ay, az, gx, gy, gz.


def filter_log(
    source: Path,
    target: Path,
    settings: ImuSettings,
    *,
    seed: int,
    topic: str,
    mapping: str,
    also_read: Iterable[Path],
    warn: Callable[[str], None],
) -> str:
    """Write `target` whole or not at all, and return the counts. `mapping` is the text of --columns."""
    from_bag = source.is_dir() or source.suffix.lower() in _BAGS
    to_bag = target.suffix.lower() in _BAGS or (from_bag and not target.suffix and not is_stream(target))
    if source.suffix.lower() == ".bag" and not from_bag:
        raise UnreadableFileError(f"{source}: a ROS 1 bag; convert it with rosbags-convert")
    if from_bag and mapping:
        raise InvalidSettingError(f"--columns is for a CSV file, and {source} is a bag")
    columns = mapped(COLUMNS, mapping)
    if from_bag or to_bag:
        try:
            from sim_nodes.recording import imu_bags
        except ModuleNotFoundError as error:
            raise MissingDependencyError("bags need the rosbags package: pip install rosbags") from error
    if to_bag:
        imu_bags.check_new(target)
    check_files([Output("OUT", target, FILTERED_BAG if to_bag else FILTERED_IMU)], [source, *also_read])
    if from_bag and to_bag:
        return imu_bags.filter_bag(source, target, settings, seed, topic)
    stream = ImuStream(settings, seed)
    if from_bag:
        batches: _Batches = imu_bags.read_imu(source, topic)
    else:
        batches = _plausible(source, columns, read_csv(source, columns, topic, warn))
    samples = _filtered(source, batches, stream)
    if to_bag:
        imu_bags.write_imu(target, samples, settings, topic)
    else:
        write_csv(target, samples)
    return stream.summary()


def _filtered(source: Path, batches: _Batches, stream: ImuStream) -> Iterator[Array]:
    for times, readings in batches:
        yield stream(times, readings)[0]
    stream.check_whole(str(source))


def _plausible(source: Path, columns: Sequence[Column], batches: _Batches) -> _Batches:
    magnitudes = Magnitudes(source, columns)
    for times, readings in batches:
        magnitudes.add(times, readings)
        yield times, readings
    magnitudes.check()
