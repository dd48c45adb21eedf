"""The messages that Autoware's localiser reads, under the profile's defaults."""

import math

import numpy as np
import pyproj
import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from support import scenarios as s
from support.command import sim_nodes
from support.osm import Osm

from sim_nodes import SimError, Simulation
from sim_nodes.messages.layouts import interface

# Grid north is 2.3 degrees from true north here.
LATITUDE = 59.9
LONGITUDE = 17.7
UTM = pyproj.Proj("EPSG:32633")
HEADING = 0.1
# These frames have a parent in Autoware's sample sensor kits.
KIT = {"gnss_link", "sensor_kit_base_link", "tamagawa/imu_link", "camera0/camera_link", "velodyne_top_base_link"}


def road(folder, datum):
    origin = np.array(UTM(LONGITUDE, LATITUDE))
    osm = Osm(lambda x, y, z: UTM(*origin + (x, y), inverse=True)[::-1])
    info = f"projector_type: LocalCartesianUTM\nvertical_datum: {datum}\n"
    info += f"map_origin: {{latitude: {LATITUDE}, longitude: {LONGITUDE}}}"
    return osm.straight(1, [0, 80], lambda x, y: 20.0, width=30).write(folder, info)


def recorded(folder, **settings):
    """Return each topic's messages in a short run."""
    ego = {"ego": (s.car(isEgo=True), s.teleport(s.world(10, 0, z=20, h=HEADING)))}
    scenario = s.write(folder, ego, s.act(s.succeed(s.after(0.2))), map=road(folder, "WGS84"))
    settings = {"profile": "autoware", "driver": "builtin", "sensors": "gnss", **settings}
    (folder / "config.yaml").write_text(f"/**: {{ros__parameters: {settings}}}")
    done = sim_nodes("run", scenario, "--config", folder / "config.yaml", "--record", folder / "run.mcap")
    assert done.returncode == 0, done.stderr
    found = {}
    with (folder / "run.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            if channel.topic.startswith(("/sensing/gnss", "/sensing/imu", "/localization", "/wheel", "/tf_static")):
                found.setdefault(channel.topic, []).append(deserialize_message(message.data, interface(schema.name)))
    return found


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("localiser"))


def test_no_variance_is_zero(heard):
    last = {topic: messages[-1] for topic, messages in heard.items()}
    imu = last["/sensing/imu/imu_data"]
    state = last["/localization/kinematic_state"]
    matrices = [
        imu.orientation_covariance,
        imu.angular_velocity_covariance,
        imu.linear_acceleration_covariance,
        last["/wheel_speed"].twist.covariance,
        last["/sensing/gnss/fix"].position_covariance,
        last["/sensing/gnss/velocity"].twist.covariance,
        state.pose.covariance,
        state.twist.covariance,
        last["/localization/acceleration"].accel.covariance,
    ]
    for matrix in matrices:
        size = math.isqrt(len(matrix))
        assert np.linalg.eigvalsh(np.reshape(matrix, (size, size))).min() > 0
    attitude = last["/sensing/gnss/autoware_orientation"].orientation
    assert min(attitude.rmse_rotation_x, attitude.rmse_rotation_y, attitude.rmse_rotation_z) > 0


def test_a_sensor_with_noise_reports_its_true_variance(tmp_path):
    heard = recorded(tmp_path, gnss_horizontal_noise=0.02, gyroscope_noise_density=0.0001, wheel_speed_noise=0.01)
    assert heard["/sensing/gnss/fix"][-1].position_covariance[0] == pytest.approx(0.02**2)
    assert heard["/sensing/imu/imu_data"][-1].angular_velocity_covariance[8] == pytest.approx(0.0001**2 * 40)
    assert heard["/wheel_speed"][-1].twist.covariance[0] == pytest.approx(0.01**2)


def test_a_scan_matcher_can_be_left_alone_on_its_topic(tmp_path):
    heard = recorded(tmp_path, motion_publish_mode="sensors_only")
    assert "/sensing/gnss/fix" in heard
    assert not [topic for topic in heard if topic.startswith("/localization")]


def test_gnss_poser_is_given_the_heading_in_the_map(heard):
    assert abs(UTM.get_factors(LONGITUDE, LATITUDE).meridian_convergence) > 2
    q = heard["/sensing/gnss/autoware_orientation"][0].orientation.orientation
    assert Rotation.from_quat([q.x, q.y, q.z, q.w]).as_euler("xyz") == pytest.approx([0, 0, HEADING], abs=1e-6)


def test_no_frame_of_the_sensor_kit_gets_a_second_parent(heard):
    children = {link.child_frame_id for message in heard["/tf_static"] for link in message.transforms}
    assert heard["/sensing/gnss/fix"][-1].header.frame_id in children
    assert not children & KIT


def test_heights_above_the_geoid_become_altitudes_above_the_ellipsoid_or_are_refused(tmp_path):
    path = road(tmp_path, "EGM2008")
    with pytest.raises(SimError, match=r"gnss_geoid_height: .* count from EGM2008"):
        Simulation(path, sensors="gnss")
    simulation = Simulation(path, sensors="gnss", gnss_geoid_height=23.5)
    simulation.step(0.2)
    assert simulation.gnss[-1].altitude == pytest.approx(20 + 23.5)
