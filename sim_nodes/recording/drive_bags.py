"""A driving log from a ROS 2 bag: its odometry, and the commands that were in force between its messages."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import InvalidSettingError, UnusableLogError, suggestion
from sim_nodes.core.tables import Array
from sim_nodes.messages import topics
from sim_nodes.messages.cdr import package_types
from sim_nodes.recording.bag_reading import damage_reported, reading, types_in
from sim_nodes.vehicle.learned.logs import Log

_ODOMETRY = (topics.KINEMATIC_STATE.type,)
_CONTROLS = (topics.CONTROL_CMD.type, "autoware_auto_control_msgs/msg/AckermannControlCommand")
_ACKERMANN = (topics.ACKERMANN_CMD.type, "ackermann_msgs/msg/AckermannDrive")
_STALE = 2.0  # A command no longer counts after this many seconds, as in the simulator.
_SAME_CLOCK = 1.0  # s


def read_bag_log(path: Path, odometry_topic: str = "", command_topic: str = "") -> Log:
    with reading(path) as reader:
        odometry = _chosen(path, reader, "odometry", odometry_topic, topics.KINEMATIC_STATE, _ODOMETRY)
        commands = _chosen(path, reader, "commands", command_topic, topics.CONTROL_CMD, _CONTROLS + _ACKERMANN)
        with damage_reported(path):
            types = _types_for(commands[0])
            (received, stamps), states = _rows(reader, odometry, types, _state)
            (sent, command_stamps), orders = _rows(reader, commands, types, _order)
    if commands[0].msgtype in _ACKERMANN and not (orders[:, 1] < 0).any():
        raise UnusableLogError(
            f"{path}: {commands[0].topic} never has a negative acceleration, so it commands speeds; "
            "a fit needs the acceleration that was asked for"
        )
    times = (stamps - stamps[0]) / SECOND
    given = (command_stamps - stamps[0]) / SECOND
    # A stack may leave its stamps empty, or take them from another clock. Then the order of recording must do.
    recorded = times[0] + (sent - received[0]) / SECOND
    inside = (received[0] <= sent) & (sent <= received[-1])
    recorded[inside] = np.interp((sent - received[0])[inside], received - received[0], times)
    if np.median(np.abs(given - recorded)) > _SAME_CLOCK:
        given = recorded
    order = np.argsort(given, kind="stable")
    commanded = (given.min() <= times) & (times <= given.max() + _STALE)
    if not commanded.any():
        raise UnusableLogError(f"{path}: {commands[0].topic} and {odometry[0].topic} share no stretch of time")
    means, fresh = _held_means(given[order], orders[order], times)
    return Log(str(path), times, np.hstack([states[:, :6], means, states[:, 6:]])).rows(commanded & fresh)


def _chosen(path: Path, reader: Reader, flag: str, wanted: str, usual: topics.Topic, kinds: Sequence[str]) -> list[Any]:
    connections = [c for c in reader.connections if c.msgtype in kinds and c.msgcount]
    if not (names := sorted({c.topic for c in connections})):
        raise UnusableLogError(f"{path}: no {flag}; expected messages of the type {' or '.join(kinds)}")
    if not wanted:
        likely = [name for name in names if name.lstrip("/") == usual.autoware]
        likely = likely or [name for name in names if name.rpartition("/")[2] == usual.name] or names
        if len(likely) > 1:
            raise InvalidSettingError(f"{path} has {flag} on {', '.join(names)}; choose one with --{flag}")
        wanted = likely[0]
    if not (chosen := [c for c in connections if c.topic.lstrip("/") == wanted.lstrip("/")]):
        raise InvalidSettingError(f"--{flag}: {path} has no {flag} on '{wanted}'; {suggestion(wanted, names)}")
    return chosen


def _types_for(connection: Any) -> Any:
    types = get_typestore(Stores.ROS2_JAZZY)
    if connection.msgdef.data:
        found = types_in(connection.msgdef.data, connection.msgtype)
    else:  # sqlite files from before Iron have no definitions, so we take ours.
        found = package_types(connection.msgtype.partition("/")[0])
    types.register({name: fields for name, fields in found.items() if name not in types.types})
    return types


def _rows(reader: Reader, connections: list[Any], types: Any, read: Callable[[Any], Any]) -> tuple[Array, Array]:
    """Return the times of recording and the stamps, in ns, and the values."""
    times = []
    values = []
    for connection, recorded, data in reader.messages(connections):
        message = types.deserialize_cdr(data, connection.msgtype)
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        times.append((recorded, stamp.sec * SECOND + stamp.nanosec if stamp else 0))
        values.append(read(message))
    return np.array(times).T, np.array(values)


def _state(odometry: Any) -> tuple[float, ...]:
    pose = odometry.pose.pose
    twist = odometry.twist.twist
    q = odometry.pose.pose.orientation
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    at = pose.position
    return at.x, at.y, heading, twist.linear.x, twist.linear.y, twist.angular.z, at.z


def _order(message: Any) -> tuple[float, float]:
    if hasattr(message, "lateral"):
        return message.lateral.steering_tire_angle, message.longitudinal.acceleration
    drive = getattr(message, "drive", message)
    return drive.steering_angle, drive.acceleration


def _held_means(given: Array, orders: Array, times: Array) -> tuple[Array, Array]:
    """Return the mean command since the row before, where each holds until the next, and whether it was still fresh."""
    last = np.maximum(np.searchsorted(given, times) - 1, 0)
    finite = np.where(np.isfinite(orders), orders, 0.0)
    totals = np.vstack([(0, 0), np.cumsum(finite[:-1] * np.diff(given)[:, None], axis=0)])
    totals = totals[last] + finite[last] * (times - given[last])[:, None]
    means = orders[last]
    steps = np.diff(times, prepend=times[0])[:, None]
    np.divide(np.diff(totals, axis=0, prepend=totals[:1]), steps, out=means, where=(steps > 0) & np.isfinite(means))
    return means, times - given[last] <= _STALE
