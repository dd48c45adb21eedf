"""The ego's state and Autoware's vehicle reports, in CDR."""

from sim_nodes.messages.cdr import Package, serialise
from sim_nodes.messages.fields import geometry_msgs, header, pose_with_covariance, stamp
from sim_nodes.messages.views import BASE_FRAME, MAP_FRAME, pose_of
from sim_nodes.vehicle.motion import Motion

planning_msgs = Package("autoware_internal_planning_msgs")
vehicle_msgs = Package("autoware_vehicle_msgs")

AUTONOMOUS = 1
MANUAL = 4
_DISABLE = 1  # The lights' reports have no value for "no command", which is 0.
POSE_VARIANCES = (0.0225,) * 3 + (0.000625,) * 3  # Autoware's simulator gives these to a localiser.


def pose_estimate(row: Motion) -> bytes:
    pose = pose_with_covariance(pose_of(row), POSE_VARIANCES)
    return serialise(geometry_msgs.PoseWithCovarianceStamped(header=header(int(row["time"]), MAP_FRAME), pose=pose))


def velocity_report(row: Motion) -> bytes:
    report = vehicle_msgs.VelocityReport(
        header=header(int(row["time"]), BASE_FRAME),
        longitudinal_velocity=row["velocity"][0],
        lateral_velocity=row["velocity"][1],
        heading_rate=row["angular_velocity"][2],
    )
    return serialise(report)


def velocity_limit(time: int, speed: float) -> bytes:
    return serialise(planning_msgs.VelocityLimit(stamp=stamp(time), max_velocity=speed, sender="api"))


def steering_report(time: int, steering: float) -> bytes:
    return serialise(vehicle_msgs.SteeringReport(stamp=stamp(time), steering_tire_angle=steering))


def gear_report(time: int, gear: int) -> bytes:
    return serialise(vehicle_msgs.GearReport(stamp=stamp(time), report=gear))


def control_mode_report(time: int, manual: bool) -> bytes:
    return serialise(vehicle_msgs.ControlModeReport(stamp=stamp(time), mode=MANUAL if manual else AUTONOMOUS))


def lights_report(time: int, command: int) -> bytes:
    """Return a report of the turn indicators. That of the hazard lights has the same fields."""
    return serialise(vehicle_msgs.TurnIndicatorsReport(stamp=stamp(time), report=max(command, _DISABLE)))
