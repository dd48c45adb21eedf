"""Reading and filling geometry_msgs."""

import math
from collections.abc import Iterable
from typing import Any

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import InvalidPoseError
from sim_nodes.geometry.rotations import from_euler, to_euler
from sim_nodes.messages.cdr import frame_id
from sim_nodes.messages.views import MAP_FRAME
from sim_nodes.road.lanes import Pose


def heading_of(q: Any) -> float:
    """Return the yaw of a quaternion of any length, or NaN if it is zero or not finite."""
    return _euler(q)[2]


def check_frame(frame: str) -> None:
    if frame.lstrip("/") not in ("", frame_id(MAP_FRAME), "world"):
        raise InvalidPoseError(f"refused: its frame is '{frame}', not '{frame_id(MAP_FRAME)}'")


def read_pose(frame: str, pose: Any) -> Pose:
    check_frame(frame)
    if math.isnan(heading_of(pose.orientation)):
        raise InvalidPoseError("refused: its orientation is no rotation")
    return Pose(pose.position.x, pose.position.y, pose.position.z, *_euler(pose.orientation))


def fill_pose(message: Any, pose: Pose) -> Any:
    fill_vector(message.position, (pose.x, pose.y, pose.z))
    q = message.orientation
    q.x, q.y, q.z, q.w = from_euler(float(pose.roll), float(pose.pitch), float(pose.heading))
    return message


def fill_vector(message: Any, values: Iterable[float]) -> Any:
    message.x, message.y, message.z = map(float, values)
    return message


def fill_header(header: Any, clock: int) -> None:
    header.frame_id = frame_id(MAP_FRAME)
    header.stamp.sec, header.stamp.nanosec = divmod(clock, SECOND)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * SECOND + stamp.nanosec)


def by_another_clock(stamp: int, now: int) -> bool:
    """A stamp can be a tick ahead of what a node has heard of our clock, but not an hour."""
    return stamp > now + 3600 * SECOND


def _euler(q: Any) -> tuple[float, float, float]:
    size = math.hypot(q.x, q.y, q.z, q.w)
    if not 0 < size < math.inf:
        return math.nan, math.nan, math.nan
    return to_euler((q.x / size, q.y / size, q.z / size, q.w / size))
