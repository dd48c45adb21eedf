"""Public messages as views of the records, in CDR."""

from collections.abc import Mapping, Sequence
from typing import Any

from sim_nodes.geometry.rotations import from_euler
from sim_nodes.messages import fields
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
    message = nav_msgs.Odometry(
        header=header(int(row["time"]), MAP_FRAME),
        child_frame_id=frame_id(BASE_FRAME),
        pose=fields.pose_with_covariance(pose_of(row), variances),
        twist=fields.twist_with_covariance(row["velocity"].tolist(), row["angular_velocity"].tolist(), twist_variances),
    )
    return serialise(message)


def acceleration(row: Motion, frame: str = BASE_FRAME, variance: float = 0.0) -> bytes:
    linear = row["acceleration"].tolist()
    angular = row["angular_acceleration"].tolist()
    accel = fields.accel_with_covariance(linear, angular, (variance,) * 6)
    return serialise(geometry_msgs.AccelWithCovarianceStamped(header=header(int(row["time"]), frame), accel=accel))


def pose_stamped(time: int, pose: Pose) -> bytes:
    values = (pose.x, pose.y, pose.z, *from_euler(pose.roll, pose.pitch, pose.heading))
    return serialise(geometry_msgs.PoseStamped(header=header(time, MAP_FRAME), pose=fields.pose(values)))


def base_transform(row: Motion, child: str = BASE_FRAME) -> bytes:
    return transforms([fields.transform(int(row["time"]), MAP_FRAME, child, pose_of(row))])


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
