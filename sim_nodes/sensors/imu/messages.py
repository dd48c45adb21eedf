"""The messages of the IMUs and of wheel speed, in CDR."""

from collections.abc import Iterable

from sim_nodes.core.tables import Array, Table
from sim_nodes.messages import fields
from sim_nodes.messages.cdr import Package, frame_id, serialise
from sim_nodes.messages.fields import UNMEASURED, covariance, geometry_msgs, header, quaternion, vector
from sim_nodes.messages.views import BASE_FRAME, transforms
from sim_nodes.sensors import wheel_speed
from sim_nodes.sensors.imu.errors import ImuOutput, Variances, variances
from sim_nodes.sensors.imu.imu import mounting
from sim_nodes.sensors.imu.settings import ImuSettings, OdometrySettings
from sim_nodes.vehicle.motion import Motion

sensor_msgs = Package("sensor_msgs")

ABSENT = -1.0  # By REP 145, this is the first element of the covariance of a field that is absent.


def imu_transforms(imus: Iterable[ImuSettings]) -> bytes:
    links = []
    for settings in imus:
        if frame_id(settings.imu_frame) != frame_id(BASE_FRAME):
            position, rotation = mounting(settings)
            links.append(fields.transform(0, BASE_FRAME, settings.imu_frame, (*position, *rotation)))
    return transforms(links)


class ImuViews:
    def __init__(self, settings: ImuSettings, nominal_variance: float = 0.0) -> None:
        self._frame = settings.imu_frame
        self._variances = Variances._make(variance or nominal_variance for variance in variances(settings))

    def imu(self, sample: ImuOutput) -> bytes:
        message = sensor_msgs.Imu(
            header=header(int(sample["time"]), self._frame),
            orientation=quaternion(sample["orientation"].tolist()),
            orientation_covariance=_covariance(self._variances.orientation),
            angular_velocity=vector(sample["angular_velocity"].tolist()),
            angular_velocity_covariance=_covariance(self._variances.angular_velocity),
            linear_acceleration=vector(sample["acceleration"].tolist()),
            linear_acceleration_covariance=_covariance(self._variances.acceleration),
        )
        return serialise(message)

    def bias(self, sample: ImuOutput) -> bytes:
        message = sensor_msgs.Imu(
            header=header(int(sample["time"]), self._frame),
            orientation=quaternion((0, 0, 0, 1)),
            orientation_covariance=_covariance(ABSENT),
            angular_velocity=vector(sample["gyroscope_bias"].tolist()),
            linear_acceleration=vector(sample["accelerometer_bias"].tolist()),
        )
        return serialise(message)


def wheel_twist(settings: OdometrySettings, seed: int, motion: Table[Motion], nominal_variance: float) -> bytes:
    time, speed, variance = wheel_speed.read(settings, seed, motion)
    twist = fields.twist_with_covariance((speed, 0, 0), (0, 0, 0), (variance or nominal_variance,) + (UNMEASURED,) * 5)
    return serialise(geometry_msgs.TwistWithCovarianceStamped(header=header(time, BASE_FRAME), twist=twist))


def _covariance(variance: float) -> Array:
    return covariance(3, (ABSENT,) if variance == ABSENT else (variance,) * 3)
