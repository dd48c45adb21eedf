"""The nodes as ROS users know them: parameters, QoS, and starting them one by one."""

import contextlib
import os
import subprocess
import sys

import pytest
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from support.command import eventually, sim_nodes, started

from sim_nodes import SimError, Simulation
from sim_nodes.recording.replay import Recording
from sim_nodes.testing import free_domain

BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


@contextlib.contextmanager
def by_hand(folder, arguments):
    """Start each node as `ros2 run` does, with its own arguments."""
    environment = {**os.environ, "ROS_DOMAIN_ID": str(free_domain())}
    with contextlib.ExitStack() as scope:
        processes = {}
        for node, words in arguments.items():
            log = scope.enter_context((folder / f"{node}.log").open("w"))
            command = [sys.executable, "-m", "sim_nodes.cli.node", node, "--ros-args", *map(str, words)]
            processes[node] = scope.enter_context(subprocess.Popen(command, stderr=log, env=environment))
            scope.callback(processes[node].terminate)
        yield processes


def set_parameter(probe, node, name, value):
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    return probe.call(f"{node}/set_parameters", SetParameters, request).results[0]


def test_frames_qos_and_the_pace_are_parameters(tmp_path):
    words = "map_frame:=odom", "base_frame:=car", "sensors:=gnss", "gnss_frame:=antenna", "driver:=external"
    qos = "qos_overrides:={imu: {publisher: {reliability: best_effort}}}"
    with started(tmp_path, "up", *words, qos, "real_time_factor:=0.001", "step:=0.1", "physics_step:=0.01") as graph:
        probe = graph.probe
        states = probe.collect("kinematic_state")
        fixes = probe.collect("gnss/fix")
        static = probe.collect("tf_static")
        probe.wait_until_ready()
        # At this pace the second tick is 100 s away.
        assert set_parameter(probe, "entity_simulator", "real_time_factor", 3).successful
        probe.wait_until(lambda: states and fixes and len(static) == 2)
        assert (states[0].header.frame_id, states[0].child_frame_id, fixes[0].header.frame_id) == (
            "odom",
            "car",
            "antenna",
        )
        links = {(link.header.frame_id, link.child_frame_id) for message in static for link in message.transforms}
        assert links == {("car", "imu_link"), ("car", "antenna")}

        assert "expected 0 to" in set_parameter(probe, "entity_simulator", "real_time_factor", -1.0).reason
        assert not set_parameter(probe, "entity_simulator", "step", 0.05).successful

        (imu,) = probe.node.get_publishers_info_by_topic("/imu")
        assert imu.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
        request = GetParameters.Request(names=["qos_overrides./kinematic_state.publisher.depth"])
        assert probe.call("ego_vehicle/get_parameters", GetParameters, request).values[0].integer_value == 100

        command = Twist()
        command.linear.x = 1.0
        publisher = probe.node.create_publisher(Twist, "cmd_vel", BEST_EFFORT)
        probe.wait_until(lambda: publisher.publish(command) or states[-1].twist.twist.linear.x > 0.5)


def test_nodes_that_are_started_by_hand_agree_on_their_settings(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text(
        "/**: {ros__parameters: {max_speed: 8.0, horizon: 3.0, wait_loop: rclpy}}\n"
        "driver: {ros__parameters: {max_speed: 1.0}}\n"
        "ph_plant: {ros__parameters: {plant_parameters: humvee}}\n"
    )
    others = ("driver", "ego_vehicle", "ph_plant", "imu_filter", "geo_map_server", "gnss")
    arguments = {node: ["--params-file", file] for node in (*others, "entity_simulator")}
    own = "duration:=2.0", "real_time_factor:=0.0", "step:=0.05", f"record:={tmp_path}/run.mcap"
    arguments["entity_simulator"] += [word for pair in own for word in ("-p", pair)]
    with by_hand(tmp_path, arguments) as processes:
        assert processes["entity_simulator"].wait(200) == 0, (tmp_path / "entity_simulator.log").read_text()
        eventually(lambda: "waiting for an entity_simulator that has gnss" in (tmp_path / "gnss.log").read_text())
    recording = Recording(tmp_path / "run.mcap")
    assert (recording.settings["max_speed"], recording.settings["plant_parameters"]) == (1.0, "humvee")
    assert 1 < recording.result["ego_distance"] < 2
    done = sim_nodes("run", "--replay", tmp_path / "run.mcap")
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [(["-p", "horizon:=3"], "'horizon' is no parameter"), (["--params-file", "FILE"], "did you mean 'max_speed'")],
)
def test_a_parameter_that_can_only_be_meant_for_us_is_refused_if_it_is_unknown(tmp_path, words, message):
    (tmp_path / "file.yaml").write_text("/**: {ros__parameters: {max_sped: 8.0}}")
    with by_hand(tmp_path, {"driver": [word.replace("FILE", f"{tmp_path}/file.yaml") for word in words]}) as processes:
        assert processes["driver"].wait(100) == 2
    assert message in (tmp_path / "driver.log").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_frame": "map"}, "base_frame: 'map' is already the map_frame"),
        ({"sensors": "gnss", "gnss_frame": "imu_link"}, "gnss_frame: 'imu_link' is already the imu_frame"),
        ({"sensors": "lidar", "lidar_frame": "/top"}, "lidar_frame: got '/top'"),
        ({"qos_overrides": {"/imu": {"publisher": {"relability": "reliable"}}}}, "did you mean 'reliability'"),
        ({"qos_overrides": {"/imu": {"publisher": {"depth": 0}}}}, "/imu: publisher: depth: got 0"),
        ({"qos_overrides": {"/imu": {"depth": 5}}}, "expected 'publisher:' or 'subscription:'"),
    ],
)
def test_bad_frames_and_qos_are_refused_by_name(settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(**settings)
