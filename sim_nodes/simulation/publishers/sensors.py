"""The sensors' topics. Each function publishes what is latched, and returns what publishes the rest."""

from collections.abc import Callable

from sim_nodes.messages import topics
from sim_nodes.sensors import wheel_speed
from sim_nodes.sensors.gnss import messages as gnss_views
from sim_nodes.sensors.gnss.receiver import NO_FIX
from sim_nodes.sensors.imu import messages as imu_views
from sim_nodes.simulation.publishers.outlets import Outlets
from sim_nodes.simulation.records import Frame, Tick


def imu_publisher(outlets: Outlets) -> Callable[[Tick | Frame], None]:
    settings, imus = outlets.settings, outlets.settings.imu.imus
    outlets.output(topics.TF_STATIC).publish(imu_views.imu_transforms, imus.values())
    wheels = outlets.output(topics.WHEEL_SPEED)
    data, biases = ([outlets.output(imu_views.topic_of(t, n)) for n in imus] for t in (topics.IMU, topics.IMU_BIAS))
    views = [imu_views.ImuViews(imu) for imu in imus.values()]

    def publish(tick: Tick | Frame) -> None:
        if tick.ego is None or tick.imu is None:
            return
        for n, samples in enumerate((tick.imu, *tick.extra_imus)):
            for sample in samples:
                data[n].publish(views[n].imu, sample)
                biases[n].publish(views[n].bias, sample)
        if wheel_speed.is_due(settings.odometry, tick.ego.motion):
            wheels.publish(imu_views.wheel_twist, settings.odometry, settings.run.seed, tick.ego.motion)

    return publish


def gnss_publisher(outlets: Outlets) -> Callable[[Tick | Frame], None]:
    settings = outlets.settings
    outlets.output(topics.GNSS_TF_STATIC).publish(gnss_views.antenna_transform, settings.gnss)
    fixes = outlets.output(topics.GNSS_FIX)
    with_a_fix = [
        (outlets.output(topics.GNSS_VELOCITY), gnss_views.velocity),
        (outlets.output(topics.GNSS_ORIENTATION), gnss_views.orientation),
    ]
    if settings.run.profile == "autoware":
        with_a_fix.append((outlets.output(topics.GNSS_INS_ORIENTATION), gnss_views.ins_orientation))

    def publish(tick: Tick | Frame) -> None:
        for fix in () if tick.gnss is None else tick.gnss:
            for output, view in with_a_fix if fix["status"] != NO_FIX else ():
                output.publish(view, fix, settings.gnss)
            fixes.publish(gnss_views.fix, fix)  # last, since Autoware pairs it with the latest orientation

    return publish
