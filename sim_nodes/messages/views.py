"""Public messages as views of the records, in CDR."""

from collections.abc import Mapping, Sequence
from typing import Any

from sim_nodes.geometry.rotations import from_euler
from sim_nodes.messages import fields
from sim_nodes.messages.bulk import BulkMessage
from sim_nodes.messages.cdr import Package, frame_id, serialise, text
from sim_nodes.messages.fields import diagnostic_msgs, geometry_msgs, header, std_msgs
from sim_nodes.road.lanes import Pose
from sim_nodes.vehicle.motion import Motion

geographic_msgs = Package("geographic_msgs")
nav_msgs = Package("nav_msgs")
rosgraph_msgs = Package("rosgraph_msgs")
tf2_msgs = Package("tf2_msgs")
tier4_simulation_msgs = Package("tier4_simulation_msgs")

MAP_FRAME = "map"
BASE_FRAME = "base_link"

# These are the levels of a DiagnosticStatus.
OK = 0
WARN = 1
ERROR = 2


def clock(time: int) -> bytes:
    return serialise(rosgraph_msgs.Clock(clock=fields.stamp(time)))


def odometry(row: Motion, variances: tuple[float, ...] = (), twist_variances: tuple[float, ...] = ()) -> bytes:
    cdr = BulkMessage().header(int(row["time"]), MAP_FRAME).text(frame_id(BASE_FRAME))
    cdr.raw(8, row["position"].tobytes() + row["orientation"].tobytes()).covariance(*variances)
    cdr.raw(8, row["velocity"].tobytes() + row["angular_velocity"].tobytes()).covariance(*twist_variances)
    return cdr.done()


def acceleration(row: Motion, frame: str = BASE_FRAME, variance: float = 0.0) -> bytes:
    cdr = BulkMessage().header(int(row["time"]), frame)
    cdr.raw(8, row["acceleration"].tobytes() + row["angular_acceleration"].tobytes())
    return cdr.covariance(*[variance] * 6).done()


def pose_stamped(time: int, pose: Pose) -> bytes:
    values = (pose.x, pose.y, pose.z, *from_euler(pose.roll, pose.pitch, pose.heading))
    return serialise(geometry_msgs.PoseStamped(header=header(time, MAP_FRAME), pose=fields.pose(values)))


def base_transform(row: Motion, child: str = BASE_FRAME) -> bytes:
    cdr = BulkMessage().i32(1).header(int(row["time"]), MAP_FRAME).text(frame_id(child))
    return cdr.raw(8, row["position"].tobytes() + row["orientation"].tobytes()).done()


def transforms(links: list[Any]) -> bytes:
    return serialise(tf2_msgs.TFMessage(transforms=links))


def status(level: int, state: str, details: Mapping[str, object]) -> bytes:
    values = fields.key_values((key, text(str(value))) for key, value in details.items())
    return serialise(diagnostic_msgs.DiagnosticStatus(level=level, name="sim_nodes", message=state, values=values))


def faults(time: int, level: str, names: Sequence[str]) -> bytes:
    number = ("OK", "WARN", "ERROR", "STALE").index(level)
    events = [tier4_simulation_msgs.FaultInjectionEvent(level=number, name=text(name)) for name in names]
    return serialise(tier4_simulation_msgs.SimulationEvents(stamp=fields.stamp(time), fault_injection_events=events))


def string(data: str) -> bytes:
    return serialise(std_msgs.String(data=text(data)))


def geo_point(latitude: float, longitude: float, altitude: float) -> bytes:
    position = geographic_msgs.GeoPoint(latitude=latitude, longitude=longitude, altitude=altitude)
    return serialise(geographic_msgs.GeoPointStamped(header=header(0, MAP_FRAME), position=position))


def pose_of(row: Motion) -> list[float]:
    """Return the position and orientation in a row of motion."""
    return row["position"].tolist() + row["orientation"].tolist()
