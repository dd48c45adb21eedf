"""The parts that many messages share, from our own values. A pose is x, y, z and a quaternion's x, y, z, w."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.messages.cdr import EPOCH, Package, frame_id, text

builtin_interfaces = Package("builtin_interfaces")
diagnostic_msgs = Package("diagnostic_msgs")
geometry_msgs = Package("geometry_msgs")
std_msgs = Package("std_msgs")

Numbers = Sequence[float]
UNMEASURED = 1e6  # This is the variance of a twist's component that a sensor says nothing about.


def stamp(ns: int) -> Any:
    """Return the stamp of a time in the run."""
    return _time(ns + EPOCH.get())


def header(ns: int, frame: str) -> Any:
    return _header(ns + EPOCH.get(), frame_id(frame))


# A tick's messages have the same few stamps and headers, and share them.
@functools.lru_cache(maxsize=16)
def _time(clock: int) -> Any:
    sec, nanosec = divmod(clock, SECOND)
    return builtin_interfaces.Time(sec=sec, nanosec=nanosec)


@functools.lru_cache(maxsize=16)
def _header(clock: int, frame: str) -> Any:
    return std_msgs.Header(stamp=_time(clock), frame_id=text(frame))


def point(values: Numbers) -> Any:
    x, y, z = values
    return geometry_msgs.Point(x=x, y=y, z=z)


def vector(values: Numbers) -> Any:
    x, y, z = values
    return geometry_msgs.Vector3(x=x, y=y, z=z)


def quaternion(values: Numbers) -> Any:
    x, y, z, w = values
    return geometry_msgs.Quaternion(x=x, y=y, z=z, w=w)


def pose(values: Numbers) -> Any:
    return geometry_msgs.Pose(position=point(values[:3]), orientation=quaternion(values[3:]))


def transform(ns: int, parent: str, child: str, pose: Numbers) -> Any:
    return geometry_msgs.TransformStamped(
        header=header(ns, parent),
        child_frame_id=text(frame_id(child)),
        transform=geometry_msgs.Transform(translation=vector(pose[:3]), rotation=quaternion(pose[3:])),
    )


def pose_with_covariance(values: Numbers, variances: tuple[float, ...] = ()) -> Any:
    return geometry_msgs.PoseWithCovariance(pose=pose(values), covariance=covariance(6, variances))


def twist_with_covariance(linear: Numbers, angular: Numbers, variances: tuple[float, ...] = ()) -> Any:
    twist = geometry_msgs.Twist(linear=vector(linear), angular=vector(angular))
    return geometry_msgs.TwistWithCovariance(twist=twist, covariance=covariance(6, variances))


@functools.lru_cache(maxsize=64)
def covariance(size: int, variances: tuple[float, ...]) -> Array:
    """Return a flat square matrix whose diagonal starts with `variances`. Messages share it, so it is read-only."""
    matrix = np.zeros(size * size)
    matrix[:: size + 1][: len(variances)] = variances
    matrix.flags.writeable = False
    return matrix


def key_values(pairs: Iterable[tuple[str, str]]) -> list[Any]:
    return [diagnostic_msgs.KeyValue(key=key, value=value) for key, value in pairs]
