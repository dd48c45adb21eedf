"""IMU topics in ROS 2 bags: a bag's folder, or a lone .mcap or .db3 file."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, TypesysError, get_typestore

from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError, UnwritableFileError, suggestion
from sim_nodes.core.files import unwritable
from sim_nodes.core.tables import Array
from sim_nodes.messages import topics
from sim_nodes.recording.bag_reading import damage_reported, reading, types_in
from sim_nodes.sensors.imu.message_filter import MessageFilter, readings
from sim_nodes.sensors.imu.messages import ImuViews
from sim_nodes.sensors.imu.settings import ImuSettings

_BATCH = 1 << 22  # bytes
_PLUGINS = {".mcap": StoragePlugin.MCAP, ".db3": StoragePlugin.SQLITE3}
_UNSET_HASH = "RIHS00_" + 64 * "0"
_Entry = tuple[Any, int, bytes]  # It has a connection, the time of recording, and a message.


def filter_bag(source: Path, target: Path, settings: ImuSettings, seed: int, topic: str) -> str:
    """Copy a bag with its IMU topic filtered, and return the counts."""
    messages = MessageFilter(settings, seed)
    with reading(source) as reader, _writing(target, _plugin_of(source)) as writer:
        chosen = {connection.id for connection in _imu_connections(source, reader, topic)}
        copies = {connection.id: _copy(writer, connection) for connection in reader.connections}
        for batch in _batches(source, reader, reader.connections):
            places = [n for n, (connection, _, _) in enumerate(batch) if connection.id in chosen]
            outputs = {places[row]: data for row, data in messages([batch[n][2] for n in places])}
            for n, (connection, time, data) in enumerate(batch):
                if n in outputs or connection.id not in chosen:
                    writer.write(copies[connection.id], time, outputs.get(n, data))
        messages.stream.check_whole(str(source))
    return messages.stream.summary()


def read_imu(source: Path, topic: str) -> Iterator[tuple[Array, Array]]:
    with reading(source) as reader:
        for batch in _batches(source, reader, _imu_connections(source, reader, topic)):
            yield readings([data for _, _, data in batch])


def write_imu(target: Path, batches: Iterable[Array], settings: ImuSettings, topic: str) -> None:
    views = ImuViews(settings.updated({"imu_orientation": "absent"}))
    with _writing(target, StoragePlugin.MCAP) as writer:
        name = "/" + (topic.lstrip("/") or topics.IMU.name)
        types = get_typestore(Stores.ROS2_JAZZY)
        connection = writer.add_connection(name, topics.IMU.type, typestore=types)
        for samples in batches:
            samples["orientation"] = 0, 0, 0, 1
            for sample in samples:
                if not 0 <= (time := int(sample["time"])) < 2**31 * 10**9:
                    raise UnwritableFileError(f"{target}: a bag cannot hold the time {time / 1e9:g} s")
                writer.write(connection, time, views.imu(sample))


def _imu_connections(source: Path, reader: Reader, topic: str) -> list[Any]:
    connections = [connection for connection in reader.connections if connection.msgtype == topics.IMU.type]
    names = sorted({connection.topic for connection in connections})
    if not names:
        raise UnreadableFileError(f"{source}: no topic has the type {topics.IMU.type}")
    if not topic and len(names) > 1:
        raise InvalidSettingError(f"{source} has the IMU topics {', '.join(names)}; choose one with --topic")
    if not (chosen := [c for c in connections if c.topic.lstrip("/") == (topic or names[0]).lstrip("/")]):
        raise InvalidSettingError(f"--topic: {source} has no IMU topic '{topic}'; {suggestion(topic, names)}")
    return chosen


def _copy(writer: Writer, old: Any) -> Any:
    for new in writer.connections:
        if (new.topic, new.msgtype, new.ext) == (old.topic, old.msgtype, old.ext):
            return new
    definition = old.msgdef.data
    if not definition:  # sqlite files from before Iron have none.
        with contextlib.suppress(TypesysError, KeyError):
            definition = get_typestore(Stores.ROS2_HUMBLE).generate_msgdef(old.msgtype, ros_version=2)[0]
    return writer.add_connection(
        old.topic,
        old.msgtype,
        msgdef=definition,
        rihs01=old.digest or _hash_of(old.msgtype, definition),
        serialization_format=old.ext.serialization_format,
        offered_qos_profiles=old.ext.offered_qos_profiles,
    )


def _hash_of(type: str, definition: str) -> str:
    """The writer demands one, and readers check it against the definition."""
    types = get_typestore(Stores.EMPTY)
    try:
        types.register(types_in(definition, type))
        return types.hash_rihs01(type)
    except (TypesysError, KeyError):
        return _UNSET_HASH


def _batches(source: Path, reader: Reader, connections: list[Any]) -> Iterator[list[_Entry]]:
    batch = []
    size = 0
    with damage_reported(source):
        for connection, time, data in reader.messages(connections):
            batch.append((connection, time, bytes(data)))
            if (size := size + len(data)) > _BATCH:
                yield batch
                batch = []
                size = 0
    yield batch


def _plugin_of(source: Path) -> StoragePlugin:
    return _PLUGINS.get(source.suffix) or _PLUGINS[".db3" if any(source.glob("*.db3*")) else ".mcap"]


def check_new(target: Path) -> None:
    """A bag's folder is never replaced."""
    if os.path.exists(target) and not (target.suffix.lower() in _PLUGINS and target.is_file()):  # noqa: PTH110
        raise UnwritableFileError(f"{target} exists; remove it, or name a new folder or a .mcap, .db3 or .csv file")


@contextlib.contextmanager
def _writing(target: Path, plugin: StoragePlugin) -> Iterator[Writer]:
    """The bag appears under its name only when it is whole. `plugin` is for a folder, whose name does not say."""
    lone = _PLUGINS.get(target.suffix.lower())
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", f".{target.name}.", target.parent) as folder:
            draft = Path(folder, target.name)  # A later call knows its earlier output by this name in the metadata.
            with Writer(draft, version=8, storage_plugin=lone or plugin) as writer:  # Humble cannot read version 9.
                yield writer
            (next(draft.glob(f"*{target.suffix.lower()}")) if lone else draft).replace(target)
    except OSError as error:
        raise unwritable(target, error) from error
    except Exception as error:
        if type(error).__module__ not in ("sqlite3", "apsw"):  # rosbags has used both.
            raise
        raise UnwritableFileError(f"{target}: cannot write ({error})") from error
