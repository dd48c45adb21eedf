"""What a bag says of a drive, on one clock and in one frame: the ego's poses, the objects and the lights.

Times are in seconds from the ego's first pose in the window. A little is read on either side of the window, so that
tracks are as good at its ends as in its middle.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from rosbags.rosbag2 import Reader
from scipy.spatial.transform import Rotation, Slerp

from sim_nodes.core.clock import SECOND, to_ns
from sim_nodes.core.errors import InvalidSettingError, UnusableLogError
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.messages import topics
from sim_nodes.messages.views import MAP_FRAME
from sim_nodes.recording.from_bag.topics import Decoder

Warn = Callable[[str], None]

# These are the values of Autoware's `orientation_availability`.
NO_HEADING = 0
WHOLE_HEADING = 2
_CYLINDER = 1
_POLYGON = 2
_NO_OBSTACLES = (10, 11)  # These are the labels of what a car can drive over or under.
_MARGIN = 3.0  # s
_SAME_CLOCK = 5.0  # Stamps that lag the odometry's by more seconds than this come from another clock.
_SHORTEST = 0.5  # s
_LONGEST_SILENCE = 1.0  # s
TOP_SPEED = 70.0  # m/s
JUMP = 3.0  # Whatever moves this many metres farther than the top speed allows has been put somewhere else.


class Sighting(Row):
    """One object in one list."""

    time: float
    id: int  # It is -1 if the list has no ids.
    label: int
    position: Annotated[Array, "f8", 3]  # This is the middle of its box.
    heading: float
    availability: int
    size: Annotated[Array, "f8", 3]


class Drive:
    """It reads the odometry at once, and other topics on demand. `start` and `end` count from the start of the bag."""

    def __init__(self, path: Path, reader: Reader, odometry: list[Any], start: float, end: float, warn: Warn) -> None:
        self._path = path
        self._reader = reader
        self._warn = warn
        self._topic = odometry[0].topic
        length = reader.duration / SECOND
        if start >= length:
            raise InvalidSettingError(f"--start: got {start:g} s, but {path} lasts {length:.1f} s")
        end = min(end, length)
        self._span = max(start - _MARGIN, 0.0), end + _MARGIN
        poses = self._read_odometry(odometry)
        inside = np.flatnonzero((start <= poses.recorded) & (poses.recorded <= end))
        if len(inside) < 2 or np.ptp(poses.recorded[inside]) < _SHORTEST:
            raise UnusableLogError(
                f"{path}: {self._topic} has less than {_SHORTEST:g} s of odometry between {start:g} and {end:g} s"
            )
        kept = self._unbroken(poses, inside[0], inside[-1])
        self.epoch = int(poses.stamps[inside[0]])  # This is the stamp of time 0, in ns.
        self.duration = int(poses.stamps[inside].max() - self.epoch) / SECOND
        stamps, unique = np.unique(poses.stamps[kept], return_index=True)
        self.times = (stamps - self.epoch) / SECOND
        self._recorded = np.sort(poses.recorded[kept][unique])
        rows = poses.values[kept][unique]
        self.positions = rows[:, :3]
        self._rotations = Rotation.from_quat(rows[:, 3:])
        self.headings = np.unwrap(_headings_of(self._rotations))
        self._warn_of_silence(self._topic, self.times)

    def stamped(self, connections: list[Any], read: Callable[[Any], Any]) -> tuple[Array, list[Any]]:
        """Return a topic's times, and what `read` takes from each message. Whole messages would fill the memory.

        If the stamps are of no use, the times are those of recording.
        """
        entries = [(time, _stamp_of(message), read(message)) for time, message in self._messages(connections)]
        if not entries:
            raise UnusableLogError(f"{self._path}: {connections[0].topic} has no messages while the odometry lasts")
        recorded = np.array([time for time, _, _ in entries])
        by_recording = np.interp(recorded, self._recorded, self.times)
        by_recording += recorded - np.clip(recorded, self._recorded[0], self._recorded[-1])
        times = np.array([(stamp - self.epoch) / SECOND for _, stamp, _ in entries])
        is_frozen = len(times) > 1 and np.ptp(times) == 0
        if is_frozen or np.median(np.abs(times - by_recording)) > _SAME_CLOCK:
            self._warn(
                f"the stamps on {connections[0].topic} do not fit the odometry's; the times of recording are used"
            )
            times = by_recording
        _, unique = np.unique(times, return_index=True)
        return times[unique], [entries[n][2] for n in unique]

    def sightings(self, connections: list[Any]) -> Table[Sighting]:
        """Return the objects of all lists in the map frame, in the order of time."""
        topic = connections[0].topic
        ids: dict[bytes, int] = {}

        def read(message: Any) -> tuple[str, Array]:
            rows = [_described(listed, ids) for listed in message.objects]
            return message.header.frame_id.lstrip("/"), np.array(rows, float).reshape(-1, 15)

        times, lists = self.stamped(connections, read)
        self._warn_of_silence(topic, times)
        counts = [len(rows) for _, rows in lists]
        frames = np.repeat([frame for frame, _ in lists], counts)
        values = np.column_stack([np.repeat(times, counts), np.vstack([rows for _, rows in lists])])
        is_valid = np.isfinite(values).all(axis=1)
        if not is_valid.all():
            self._warn(
                f"{np.count_nonzero(~is_valid)} objects on {topic} are left out, as their numbers are not finite"
            )
        is_valid &= ~np.isin(values[:, 2], _NO_OBSTACLES)
        parts = [new_table(Sighting, 0)]
        for frame in np.unique(frames).tolist():
            wanted = is_valid & (frames == frame)
            if frame != self._map_frame:  # Such an object has a place only while the ego has one.
                wanted &= (self.times[0] <= values[:, 0]) & (values[:, 0] <= self.times[-1])
            if wanted.any():
                parts.append(self._in_the_map(values[wanted], frame, topic))
        found: Any = np.concatenate(parts)
        return found[np.argsort(found["time"], kind="stable")]

    def _in_the_map(self, values: Array, frame: str, topic: str) -> Table[Sighting]:
        """Return the sightings from rows that hold a time and what `_described` gives."""
        times, ids, labels, availabilities = values[:, :4].T
        positions, quaternions, offsets, sizes = np.hsplit(values[:, 4:], [3, 7, 9])
        is_unset = ~quaternions.any(axis=1)
        quaternions[is_unset, 3] = 1
        rotations = Rotation.from_quat(quaternions)
        positions = positions + rotations.apply(np.pad(offsets, ((0, 0), (0, 1))))
        if frame != self._map_frame:
            mount, shift = self._mount_of(frame, topic)
            ego = Slerp(self.times, self._rotations)(times)
            origins = np.column_stack([np.interp(times, self.times, axis) for axis in self.positions.T])
            positions = origins + ego.apply(mount.apply(positions) + shift)
            rotations = ego * mount * rotations
        table = new_table(Sighting, len(values))
        table["time"] = times
        table["id"] = ids
        table["label"] = labels
        table["position"] = positions
        table["heading"] = _headings_of(rotations)
        table["availability"] = np.where(is_unset, NO_HEADING, availabilities)
        table["size"] = sizes
        return table

    def _mount_of(self, frame: str, topic: str) -> tuple[Rotation, Array]:
        """Return the pose of a sensor's frame in the ego's, by the static transforms."""
        links: dict[str, Any] = {}
        static = [c for c in self._reader.connections if c.topic.endswith(f"/{topics.TF_STATIC.name}")]
        if static and frame != self._ego_frame:
            decode = Decoder(self._path, static[0])
            for _, _, data in self._reader.messages(static):
                links |= {link.child_frame_id.lstrip("/"): link for link in decode(data).transforms}
        rotation = Rotation.identity()
        shift = np.zeros(3)
        reached = frame
        while reached != self._ego_frame:
            link = links.pop(reached, None)
            if link is None:
                raise UnusableLogError(
                    f"{self._path}: {topic} is in the frame '{frame}', which is not the odometry's "
                    f"'{self._map_frame}', and which no static transform joins to its '{self._ego_frame}'"
                )
            turn = Rotation.from_quat(_quaternion(link.transform.rotation))
            rotation = turn * rotation
            shift = turn.apply(shift) + _vector(link.transform.translation)
            reached = link.header.frame_id.lstrip("/")
        return rotation, shift

    def _messages(self, connections: list[Any]) -> Iterator[tuple[float, Any]]:
        """Yield the messages near the window, each with the time from the start of the bag to its recording."""
        decoders = {connection.id: Decoder(self._path, connection) for connection in connections}
        origin = self._reader.start_time
        start, stop = (origin + to_ns(time) for time in self._span)
        for connection, recorded, data in self._reader.messages(connections, start, stop + 1):
            yield (recorded - origin) / SECOND, decoders[connection.id](data)

    def _read_odometry(self, connections: list[Any]) -> "_Poses":
        self._map_frame = MAP_FRAME
        self._ego_frame = "base_link"
        recorded = []
        stamps = []
        values = []
        for time, message in self._messages(connections):
            pose = message.pose.pose
            row = (*_vector(pose.position), *_quaternion(pose.orientation))
            if all(map(math.isfinite, row)) and any(row[3:]):  # A localiser may publish before it has a pose.
                recorded.append(time)
                stamps.append(_stamp_of(message))
                values.append(row)
                self._map_frame = message.header.frame_id.lstrip("/")
                self._ego_frame = message.child_frame_id.lstrip("/") or self._ego_frame
        if self._map_frame != MAP_FRAME:
            self._warn(f"{self._topic} is in the frame '{self._map_frame}', which is taken for the map's")
        if len(stamps) > 1 and len(set(stamps)) == 1:
            raise UnusableLogError(f"{self._path}: all the odometry on {self._topic} has the same stamp")
        return _Poses(np.array(recorded), np.array(stamps, np.int64), np.array(values))

    def _unbroken(self, poses: "_Poses", first: int, last: int) -> slice:
        """Return the poses around the window between which neither the clock nor the ego jumps."""
        intervals = np.diff(poses.stamps) / SECOND
        steps = np.linalg.norm(np.diff(poses.values[:, :2], axis=0), axis=1)
        clock_jumps = (intervals < -_LONGEST_SILENCE) | (intervals > 100 * (np.diff(poses.recorded) + _SAME_CLOCK))
        breaks = np.flatnonzero(clock_jumps | (steps > JUMP + TOP_SPEED * np.abs(intervals)))
        for n in breaks[(first <= breaks) & (breaks < last)]:
            jump = f"clock jumps by {intervals[n]:.1f} s" if clock_jumps[n] else f"ego jumps by {steps[n]:.1f} m"
            raise UnusableLogError(
                f"{self._path}: on {self._topic}, the {jump} at {poses.recorded[n + 1]:.2f} s; "
                "choose a window before or after that with --start and --end"
            )
        begin = breaks[breaks < first].max(initial=-1) + 1
        end = breaks[breaks >= last].min(initial=len(steps))
        # What other topics hold beyond a jump belongs to another drive.
        if begin > 0:
            self._span = poses.recorded[begin], self._span[1]
        if end < len(steps):
            self._span = self._span[0], poses.recorded[end]
        return slice(begin, end + 1)

    def _warn_of_silence(self, topic: str, times: Array) -> None:
        times = np.clip([0.0, *times, self.duration], 0.0, self.duration)
        n = int(np.argmax(np.diff(times)))
        if times[n + 1] - times[n] > _LONGEST_SILENCE:
            self._warn(f"{topic} is silent from {times[n]:.1f} to {times[n + 1]:.1f} s of the scenario")


class _Poses(NamedTuple):
    recorded: Array  # These are seconds from the start of the bag.
    stamps: Array  # ns
    values: Array  # Each row has a position and a quaternion.


def _described(listed: Any, ids: dict[bytes, int]) -> tuple[float, ...]:
    """Return an object's id, label, availability, position and quaternion, and its box's offset and size."""
    kinematics = listed.kinematics
    pose = (getattr(kinematics, "pose_with_covariance", None) or kinematics.initial_pose_with_covariance).pose
    uuid = bytes(listed.object_id.uuid) if hasattr(listed, "object_id") else b""
    id = ids.setdefault(uuid, len(ids)) if any(uuid) else -1
    likeliest = max(listed.classification, key=lambda guess: guess.probability, default=None)
    label = likeliest.label if likeliest else 0
    availability = getattr(kinematics, "orientation_availability", WHOLE_HEADING)
    return id, label, availability, *_vector(pose.position), *_quaternion(pose.orientation), *_box(listed.shape)


def _box(shape: Any) -> tuple[float, ...]:
    """Return the middle of a shape's box in plan view, and the box's size."""
    length, width, height = _vector(shape.dimensions)
    if shape.type == _POLYGON and shape.footprint.points:
        corners = np.array([(point.x, point.y) for point in shape.footprint.points])
        return *(corners.min(axis=0) + corners.max(axis=0)) / 2, *np.ptp(corners, axis=0), height
    return 0.0, 0.0, length, length if shape.type == _CYLINDER else width, height


def _stamp_of(message: Any) -> int:
    stamp = getattr(message, "header", message).stamp
    return stamp.sec * SECOND + stamp.nanosec


def _vector(v: Any) -> tuple[float, float, float]:
    return v.x, v.y, v.z


def _quaternion(q: Any) -> tuple[float, float, float, float]:
    return q.x, q.y, q.z, q.w


def _headings_of(rotations: Rotation) -> Array:
    forward = rotations.apply([1.0, 0.0, 0.0])
    return np.arctan2(forward[:, 1], forward[:, 0])
