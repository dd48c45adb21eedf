"""The graph under Autoware's names, set up by Autoware's own parameter files."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from support.command import started
from support.data import ROOT

from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.poses import nanoseconds

VEHICLE_INFO = """/**:
  ros__parameters: {wheel_radius: 0.39, wheel_width: 0.42, wheel_base: 2.5, wheel_tread: 1.63, front_overhang: 1.0,
    rear_overhang: 1.03, left_overhang: 0.1, right_overhang: 0.1, vehicle_height: 2.5, max_steer_angle: 0.70}"""
SIMULATOR_MODEL = """/**:
  ros__parameters: {simulated_frame_id: base_link, origin_frame_id: map, vehicle_model_type: DELAY_STEER_ACC_GEARED,
    initialize_source: INITIAL_POSE_TOPIC, timer_sampling_time_ms: 25, add_measurement_noise: False, vel_lim: 50.0,
    x_stddev: 0.0001, y_stddev: 0.0001, enable_road_slope_simulation: true}"""


def message(topic, **fields):
    return interface(topic.type)(**fields)


def put_on_the_road(probe):
    pose, states = message(topics.INITIAL_POSE), probe.collect("/localization/kinematic_state")
    pose.pose.pose.position.x, pose.pose.pose.position.y = 14.0, -1.75
    probe.wait_until(
        lambda: probe.publish("/initialpose3d", pose) or (states and states[-1].pose.pose.position.x == 14)
    )
    return states


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoware")
    (folder / "vehicle_info.param.yaml").write_text(VEHICLE_INFO)
    (folder / "simulator_model.param.yaml").write_text(SIMULATOR_MODEL)
    config = ":".join(map(str, folder.glob("*.yaml")))
    with started(folder, "up", "profile:=autoware", f"config:={config}", "traffic:=2", "command_timeout:=0.5") as graph:
        modes, states = (
            graph.probe.collect(n) for n in ("/vehicle/status/control_mode", "/localization/kinematic_state")
        )
        graph.probe.wait_until(lambda: len(modes) > 20, 60)
        assert not states  # until it has a pose
        put_on_the_road(graph.probe)
        yield graph.probe


def test_the_topics_have_autowares_names_rates_and_frames(probe):
    expected = {
        "/localization/kinematic_state": (40, "map"),
        "/localization/acceleration": (40, "/base_link"),
        "/vehicle/status/velocity_status": (40, "base_link"),
        "/vehicle/status/steering_status": (40, None),
        "/vehicle/status/gear_status": (40, None),
        "/vehicle/status/control_mode": (40, None),
        "/sensing/imu/imu_data": (40, "base_link"),
        "/perception/object_recognition/detection/objects": (10, "map"),
        "/perception/object_recognition/ground_truth/objects": (10, "map"),
        "/perception/traffic_light_recognition/internal/traffic_signals": (30, None),
        "/v2x/traffic_signals": (10, None),
        "/perception/obstacle_segmentation/pointcloud": (10, "base_link"),
        "/perception/occupancy_grid_map/map": (10, "map"),
    }
    heard = {name: probe.collect(name) for name in expected}
    probe.wait_until(lambda: all(len(heard[name]) > rate + 1 for name, (rate, _) in expected.items()))
    for name, (rate, frame) in expected.items():
        headers = [getattr(m, "header", m) for m in heard[name][-rate - 1 :]]
        assert np.ptp([nanoseconds(h.stamp) for h in headers]) == pytest.approx(1e9, abs=1e7), name
        assert getattr(headers[-1], "frame_id", None) == frame
    assert len(heard["/perception/object_recognition/ground_truth/objects"][-1].objects) == 2
    assert len(heard["/perception/occupancy_grid_map/map"][-1].data) == 200 * 200
    assert heard["/perception/traffic_light_recognition/internal/traffic_signals"][-1].traffic_light_groups
    assert heard["/localization/kinematic_state"][-1].pose.covariance[7] == 0.0001
    assert not [name for name, _ in probe.node.get_topic_names_and_types() if name.startswith("/map/")]


def test_switches_are_reported_back_and_manual_mode_is_a_service(probe):
    for command, report, value, shown in (
        (topics.TURN_CMD, topics.TURN_STATUS, 3, 3),
        (topics.TURN_CMD, topics.TURN_STATUS, 0, 1),
        (topics.HAZARD_CMD, topics.HAZARD_STATUS, 2, 2),
        (topics.GEAR_CMD, topics.GEAR_STATUS, 23, 23),
    ):
        reports, sent = probe.collect(report.autoware), (command.autoware, message(command, command=value))
        probe.wait_until(lambda r=reports, m=sent, v=shown: probe.publish(*m) or (r and r[-1].report == v))
    type, modes = interface(topics.CONTROL_MODE_REQUEST.type), probe.collect("/vehicle/status/control_mode")
    for mode, success, shown in ((4, True, 4), (2, False, 4), (1, True, 1)):
        assert probe.call("/control/control_mode_request", type, type.Request(mode=mode)).success == success
        probe.wait_until(lambda shown=shown: modes and modes[-1].mode == shown)


def test_an_ackermann_command_drives_until_the_car_is_disengaged(probe):
    states, command = put_on_the_road(probe), message(topics.ACKERMANN_CMD)
    command.drive.speed = 2.0

    def speed_with(*sent):
        probe.publish("/ackermann_cmd", command)
        probe.publish("/vehicle/engage", message(topics.ENGAGE, engage=sent[0]))
        return states[-1].twist.twist.linear.x

    probe.wait_until(lambda: speed_with(True) > 1)
    probe.wait_until(lambda: speed_with(False) == 0)
    probe.wait_until(lambda: speed_with(True) > 0)


def test_a_client_that_shares_no_code_with_rclpy_drives_the_car(probe):
    put_on_the_road(probe)
    command = [sys.executable, ROOT / "test/support/foreign_client.py", str(probe.node.context.get_domain_id())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    curvature, x, tf_x, child = json.loads(done.stdout)
    assert curvature == pytest.approx(math.tan(0.25) / 2.5, rel=0.02)
    assert (tf_x, child) == (x, "base_link")


def test_beside_a_localiser_only_the_first_initial_pose_places_the_ego(tmp_path):
    words = "motion_publish_mode:=pose_only", "initialize_source:=INITIAL_POSE_TOPIC", "perception:=none"
    with started(tmp_path, "up", "profile:=autoware", *words) as graph:
        probe = graph.probe
        truths = probe.collect("/ground_truth")
        pose = message(topics.INITIAL_POSE)
        pose.pose.pose.position.x = 14.0
        pose.pose.pose.position.y = -1.75
        probe.wait_until(
            lambda: probe.publish("/initialpose3d", pose) or (truths and truths[-1].pose.pose.position.x == 14), 60
        )
        pose.pose.pose.position.x = 20.0
        enough = len(truths) + 50
        probe.wait_until(lambda: probe.publish("/initialpose3d", pose) or len(truths) > enough)
        assert truths[-1].pose.pose.position.x == 14
