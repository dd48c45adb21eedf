"""The sensors through running nodes."""

import os
import subprocess

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from support.command import started
from support.imus import NODE, alone, relay
from support.responses import CASES, measure, shortfalls, times_of

from sim_nodes import Simulation
from sim_nodes.sensors.gnss.sensor import INS_ORIENTATION
from sim_nodes.simulation.publishers.sensors import all_topics
from sim_nodes.testing import free_domain

CONFIG = {
    "profile": "autoware",
    "driver": "builtin",
    "sensors": "gnss",
    "publish_tf": False,
    "imu_preset": "bmi088",
    "update_rate": 100,
    "perception": "none",
    "imu_x": 1.5,
    "imu_yaw": 2.0,
    "road_vibration": 0.3,
    "extra_imus": {"rear": {"imu_z": 0.4, "update_rate": 30, "imu_orientation": "absent"}},
    "gnss_z": 1.8,
    "gnss_latency": 0.15,
    "gnss_horizontal_noise": 0.5,
    "gnss_velocity_noise": 0.1,
    "gnss_orientation_noise": 0.01,
    "gnss_events": {"lost": {"start": 2, "end": 2.25}},
    "wheel_speed_noise": 0.1,
}
TOPICS = [
    "imu",
    "imu/bias",
    "rear/imu",
    "wheel_speed",
    "ground_truth",
    "tf",
    "gnss/fix",
    "gnss/velocity",
    "gnss/orientation",
]


def xyz(v):
    return v.x, v.y, v.z


def seconds(message):
    return (message.header.stamp.sec * 10**9 + message.header.stamp.nanosec) / 1e9


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Return what was heard from 1.5 to 3 s on each topic, and the same run in this process."""
    from tf2_msgs.msg import TFMessage

    from sim_nodes.messages import topics
    from sim_nodes.messages.layouts import interface
    from sim_nodes.ros.nodes.endpoints import qos_of

    folder = tmp_path_factory.mktemp("sensors")
    (folder / "c.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": CONFIG}}))
    known = {topic.name: topic for topic in all_topics()} | {
        "rear/imu": topics.IMU._replace(name="rear/imu", autoware="")
    }
    wanted = {name: known[name] for name in TOPICS} | {"ins": INS_ORIENTATION}
    with started(folder, "up", f"config:={folder}/c.yaml") as graph:
        heard = {key: graph.probe.collect(t.name_in("autoware"), interface(t.type)) for key, t in wanted.items()}
        static = graph.probe.collect("tf_static", TFMessage, qos_of(topics.TF_STATIC._replace(depth=10)))
        graph.probe.wait_until(lambda: heard["gnss/fix"] and seconds(heard["gnss/fix"][-1]) > 3.3, 120)
    heard = {key: [m for m in found if key == "tf" or 1.5 < seconds(m) <= 3] for key, found in heard.items()}
    simulation = Simulation(config=folder / "c.yaml")
    simulation.step(1.5)
    simulation.step(1.5)
    return heard | {"tf_static": [transform for m in static for transform in m.transforms]}, simulation


def test_the_imus_topics_hold_the_same_bits_as_one_process(run):
    heard, simulation = run
    for topic, name in (("imu", ""), ("rear/imu", "rear")):
        found = [(seconds(m), xyz(m.linear_acceleration), xyz(m.angular_velocity)) for m in heard[topic]]
        assert found == [reading[:3] for reading in simulation.imu_readings(name)]
    biases = [(xyz(m.linear_acceleration), xyz(m.angular_velocity)) for m in heard["imu/bias"]]
    assert biases == [reading[4:] for reading in simulation.imu_readings()]
    main, rear = heard["imu"][0], heard["rear/imu"][0]
    assert (main.header.frame_id, rear.header.frame_id) == ("imu_link", "rear_imu_link")
    assert main.angular_velocity_covariance == pytest.approx(np.eye(3).ravel() * 2.44e-4**2 * 100, rel=0.01)
    assert list(rear.orientation_covariance) == [-1] + [0] * 8


def test_the_gnss_topics_do_too(run):
    heard, simulation = run
    fixes = [fix for fix in simulation.gnss if fix.time > 1.5]
    found = [(seconds(m), m.status.status, m.latitude, m.longitude, m.altitude) for m in heard["gnss/fix"]]
    np.testing.assert_array_equal(found[: len(fixes)], [fix[:5] for fix in fixes])
    good, first = [fix for fix in fixes if fix.status == 0], heard["gnss/fix"][0]
    assert len(fixes) - len(good) == 3
    assert (*first.position_covariance[::4], first.position_covariance_type) == (0.25, 0.25, 0.15**2, 2)
    assert [xyz(m.twist.twist.linear) for m in heard["gnss/velocity"]][: len(good)] == [fix.velocity for fix in good]
    q, ins = heard["gnss/orientation"][0].quaternion, heard["ins"][0].orientation
    assert ((*xyz(q), q.w), ins.rmse_rotation_z) == (good[0].orientation, pytest.approx(0.01))
    # At the town's origin, grid north is all but true north.
    assert (*xyz(ins.orientation), ins.orientation.w) == pytest.approx(good[0].orientation, abs=1e-5)


def test_an_estimator_gets_the_truth_the_wheels_and_the_mountings_and_owns_tf(run):
    heard, simulation = run
    assert xyz(heard["ground_truth"][-1].pose.pose.position) == simulation.ego[1:4]
    wheels = [(seconds(m), m.twist.twist.linear.x, m.twist.covariance[0]) for m in heard["wheel_speed"]]
    assert wheels == simulation.wheel_speed
    assert heard["tf"] == []
    mounts = {t.child_frame_id: t.transform for t in heard["tf_static"] if t.header.frame_id == "base_link"}
    places = {frame: xyz(mount.translation) for frame, mount in mounts.items()}
    assert places == {"imu_link": (1.5, 0, 0), "rear_imu_link": (0, 0, 0.4), "sim_gnss_link": (0, 0, 1.8)}
    q = mounts["imu_link"].rotation
    assert Rotation.from_quat([*xyz(q), q.w]).as_rotvec() == pytest.approx([0, 0, 2])


@pytest.mark.parametrize(("name", "case"), [("butterworth2", CASES[1]), ("first_order", CASES[0])])
def test_the_node_on_its_own_meets_the_thresholds_with_uneven_steps(tmp_path, name, case):
    with relay(tmp_path, lowpass_filter=name, update_rate=case[1]) as node:
        assert shortfalls(measure(node, *case, 0.3), name, case[1]) == {}
    assert node.process.returncode == 0
    assert "backward stamps" in node.log


def test_it_also_hears_a_best_effort_topic(tmp_path):
    stamps = times_of(0.005, 0.5, 0)
    rows = np.random.default_rng(0).standard_normal((len(stamps), 6))
    with relay(tmp_path, reliable=False, update_rate=50) as node:
        assert all(map(np.array_equal, node(stamps, rows, paced=True), alone(update_rate=50)(stamps, rows)))


def test_the_node_refuses_to_feed_itself():
    environment = {**os.environ, "ROS_DOMAIN_ID": str(free_domain())}
    done = subprocess.run(
        [*NODE, "-p", "input_topic:=/imu"], capture_output=True, text=True, env=environment, timeout=60
    )
    assert (done.returncode, "/imu is also the output" in done.stderr) == (2, True)
