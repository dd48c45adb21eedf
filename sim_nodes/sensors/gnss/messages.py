"""The GNSS receiver's messages, in CDR."""

from sim_nodes.core.jit import Row
from sim_nodes.messages.cdr import Package, serialise
from sim_nodes.messages.fields import covariance, geometry_msgs, header, quaternion, transform, twist_with_covariance
from sim_nodes.messages.views import BASE_FRAME, transforms
from sim_nodes.sensors.gnss.receiver import NO_FIX
from sim_nodes.sensors.gnss.settings import GnssSettings
from sim_nodes.sensors.imu.messages import UNMEASURED, sensor_msgs

sensing_msgs = Package("autoware_sensing_msgs")

GNSS_FRAME = "gnss_link"

_SERVICE_GPS = 1
_COVARIANCE_DIAGONAL_KNOWN = 2


def antenna_transform(s: GnssSettings) -> bytes:
    return transforms([transform(0, BASE_FRAME, GNSS_FRAME, (s.gnss_x, s.gnss_y, s.gnss_z, 0, 0, 0, 1))])


def fix(row: Row) -> bytes:
    latitude, longitude, altitude = row["place"]
    message = sensor_msgs.NavSatFix(
        header=header(int(row["time"]), GNSS_FRAME),
        status=sensor_msgs.NavSatStatus(status=row["status"], service=_SERVICE_GPS),
        latitude=latitude,
        longitude=longitude,
        altitude=altitude,
    )
    if row["status"] != NO_FIX:
        message = message._replace(
            position_covariance=covariance(3, tuple(row["variance"])),
            position_covariance_type=_COVARIANCE_DIAGONAL_KNOWN,
        )
    return serialise(message)


def velocity(row: Row, s: GnssSettings) -> bytes:
    variances = (s.gnss_velocity_noise**2,) * 3 + (UNMEASURED,) * 3
    twist = twist_with_covariance(row["velocity"], (0, 0, 0), variances)
    message = geometry_msgs.TwistWithCovarianceStamped(header=header(int(row["time"]), s.gnss_axes), twist=twist)
    return serialise(message)


def orientation(row: Row, s: GnssSettings) -> bytes:
    rotation = quaternion(row["orientation"])
    return serialise(geometry_msgs.QuaternionStamped(header=header(int(row["time"]), s.gnss_axes), quaternion=rotation))


def ins_orientation(row: Row, s: GnssSettings) -> bytes:
    estimate = sensing_msgs.GnssInsOrientation(
        orientation=quaternion(row["orientation"]),
        rmse_rotation_x=s.gnss_orientation_noise,
        rmse_rotation_y=s.gnss_orientation_noise,
        rmse_rotation_z=s.gnss_orientation_noise,
    )
    message = sensing_msgs.GnssInsOrientationStamped(header=header(int(row["time"]), GNSS_FRAME), orientation=estimate)
    return serialise(message)
