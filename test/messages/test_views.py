"""Our CDR, read back by the real middleware."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation

from sim_nodes.messages import book_views, topics, views
from sim_nodes.messages.layouts import interface
from sim_nodes.sensors.imu import messages as imu_views
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.publishers import markers
from sim_nodes.simulation.settings import load_settings
from sim_nodes.vehicle.books import Ledger
from sim_nodes.vehicle.felt_motion import MeanAcceleration


@pytest.fixture(scope="module")
def frame():
    frames = []
    observed_simulation(load_settings(None, {"traffic": 2}), None, [frames.append], print).step(12.34)
    return frames[-1]


def read(topic, data):
    return deserialize_message(data, interface(topic.type))


def xyz(v):
    return [v.x, v.y, v.z]


def test_odometry_transform_and_acceleration_show_the_same_motion(frame):
    row, ego = frame.ego.motion[-1], frame.entities[0]
    odometry = read(topics.KINEMATIC_STATE, views.odometry(row))
    (transform,) = read(topics.TF, views.base_transform(row)).transforms
    for message in (odometry, transform):
        assert (message.header.frame_id, message.child_frame_id) == ("map", "base_link")
        assert (message.header.stamp.sec, message.header.stamp.nanosec) == (12, 340_000_000)
    q = odometry.pose.pose.orientation
    assert xyz(odometry.pose.pose.position) == xyz(transform.transform.translation) == [ego.x, ego.y, ego.z]
    assert transform.transform.rotation == q
    assert Rotation.from_quat([*xyz(q), q.w]).as_euler("xyz") == pytest.approx([ego.roll, ego.pitch, ego.heading])
    assert odometry.twist.twist.linear.x == ego.speed
    assert odometry.twist.twist.angular.z == pytest.approx(ego.speed / 41.75, rel=0.05)
    mean = MeanAcceleration()
    mean.add(frame.ego.motion)
    published = read(topics.ACCELERATION, views.acceleration(mean.take(frame.ego.motion[-1:])[0]))
    assert published.accel.accel.linear.x == pytest.approx(ego.acceleration, abs=1e-12)


def test_imu_and_books(frame):
    imu = read(topics.IMU, imu_views.ImuViews(ImuSettings()).imu(frame.imus[0][0]))
    assert xyz(imu.linear_acceleration) == list(frame.imus[0][0]["acceleration"])
    assert xyz(imu.angular_velocity) == list(frame.imus[0][0]["angular_velocity"])
    ledger = Ledger()
    ledger.add(frame.ego.books, frame.time)
    tick, _ = read(topics.ENERGY_BOOKS, book_views.energy_books(0, ledger)).status
    assert {pair.key: float(pair.value) for pair in tick.values} == frame.ego.books._asdict()


def test_markers_show_the_lanes_and_a_box_round_each_car(town, frame):
    lanes = {marker.ns: marker for marker in read(topics.LANE_MARKERS, markers.lane_markers(town)).markers}
    assert set(lanes) == {"bounds", "centre_lines", "footways", "stop_lines"}
    assert all(abs(town.match(*xyz(point)).offset) < 1e-6 for point in lanes["centre_lines"].points[::50])
    boxes = read(topics.ENTITY_MARKERS, markers.EntityMarkers(town)(frame)).markers
    clear, *boxes = boxes
    assert clear.action == clear.DELETEALL
    assert [box.ns for box in boxes[:3]] == ["ego", "car_1", "car_2"]
    assert xyz(boxes[0].scale) == pytest.approx([4.508, 1.61, 1.42], abs=1e-3)
    arm = np.subtract(xyz(boxes[0].pose.position), frame.ego.motion[-1]["position"])
    assert np.linalg.norm(arm) == pytest.approx(np.hypot(1.225, 0.71), abs=1e-3)
    assert sum(len(marker.points) for marker in boxes[3:]) == 4
