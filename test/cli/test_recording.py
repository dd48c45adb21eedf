import json
import shutil
import subprocess

import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from support.command import COMMAND, eventually, read_csv
from support.data import ROOT, TOWN

from sim_nodes.cli.main import main
from sim_nodes.messages.layouts import interface

CUT_IN = ROOT / "scenarios/cut_in.xosc"


def run(*words):
    return main(["run", *map(str, words)])


def messages(path, topic=None):
    with path.open("rb") as file:
        return list(make_reader(file, validate_crcs=True).iter_messages(topic))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bag")
    (folder / "config.yaml").write_text("/**: {ros__parameters: {sensors: 'gnss,lidar', driver: builtin}}")
    files = "--record", folder / "run.mcap", "--trace", folder / "trace.csv", "--config", folder / "config.yaml"
    assert run(TOWN, "--duration", 1, "--traffic", 2, "--seed", 7, "--profile", "autoware", *files) == 0
    return folder


def test_the_schemas_alone_decode_every_message_as_rclpy_does(recorded):
    seen = {}
    with AnyReader([recorded / "run.mcap"]) as reader:
        for connection, _, data in reader.messages():
            seen.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
            if len(seen[connection.topic]) == 1:
                again = reader.typestore.serialize_cdr(seen[connection.topic][0], connection.msgtype)
                type = interface(connection.msgtype)
                assert deserialize_message(bytes(again), type) == deserialize_message(bytes(data), type)
    assert {"/tf", "/tf_static", "/lane_markers", "/sensing/gnss/fix", "/perception/occupancy_grid_map/map"} < set(seen)
    assert [len(seen[name]) for name in ("/clock", "/perception/object_recognition/detection/objects")] == [101, 11]
    trace = read_csv(recorded / "trace.csv")
    assert seen["/localization/kinematic_state"][-1].pose.pose.position.x == trace["x"][trace["entity"] == "ego"][-1]
    assert json.loads(seen["/sim_nodes/run"][0].data)["settings"]["seed"] == 7
    assert len(messages(recorded / "run.mcap")) == sum(map(len, seen.values()))


def test_a_killed_run_leaves_a_bag_that_opens_and_replays_as_interrupted(tmp_path):
    bag = tmp_path / "killed.mcap"
    words = "run", TOWN, "--duration", "600", "--real-time-factor", "1", "--record", bag
    with subprocess.Popen([*COMMAND, *words]) as process:
        eventually(lambda: bag.exists() and bag.stat().st_size > 1000, 120)
        process.kill()
    last = messages(bag, "/clock")[-1][2].log_time / 1e9
    assert run("--replay", bag, "--trace", tmp_path / "again.csv") == 130
    assert read_csv(tmp_path / "again.csv", ndmin=1)["time"][-1] == last


def test_a_replay_has_the_verdict_and_finds_moved_files_by_their_hashes(tmp_path, capsys):
    for folder in ("scenarios", "maps"):
        shutil.copytree(ROOT / folder, tmp_path / "ci" / folder)
    bag = tmp_path / "run.mcap"
    scenario = tmp_path / "ci/scenarios/cut_in.xosc"
    assert run(scenario, "--set", "gap=6", "--step", 0.05, "--record", bag, "--trace", tmp_path / "first.csv") == 1
    catalog = scenario.with_name("catalogs") / "vehicles.yaml"
    catalog.write_text(catalog.read_text() + "\n")
    assert run("--replay", bag) == 2
    assert f"recorded with another {catalog}" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "ci")
    assert run("--replay", bag, CUT_IN, "--trace", tmp_path / "again.csv") == 1
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()
    assert "warning" not in capsys.readouterr().err


def test_topics_can_be_chosen(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {record_topics: 'imu$|books'}}")
    run(TOWN, "--duration", 0.1, "--record", tmp_path / "run.mcap", "--config", tmp_path / "config.yaml")
    names = {channel.topic for _, channel, _ in messages(tmp_path / "run.mcap")}
    assert {name for name in names if "sim_nodes" not in name} == {"/imu", "/energy_books", "/clock"}


def test_pose_only_mode_and_final_perception_leave_the_rest_to_the_stack(tmp_path):
    settings = "simulate_localization: false, perception: predicted, add_measurement_noise: true"
    (tmp_path / "config.yaml").write_text(f"/**: {{ros__parameters: {{{settings}}}}}")
    files = "--record", tmp_path / "run.mcap", "--config", tmp_path / "config.yaml"
    run(TOWN, "--duration", 0.1, "--profile", "autoware", *files)
    last = {c.topic: deserialize_message(m.data, interface(s.name)) for s, c, m in messages(tmp_path / "run.mcap")}
    assert {
        name for name in last if name.startswith(("/localization", "/perception/object", "/perception/traffic"))
    } == {
        "/localization/pose_estimator/pose_with_covariance",
        "/perception/object_recognition/objects",
        "/perception/object_recognition/ground_truth/objects",
        "/perception/traffic_light_recognition/traffic_signals",
    }
    measured = last["/localization/pose_estimator/pose_with_covariance"].pose
    true = last["/ground_truth"].pose
    assert 0 < abs(measured.pose.position.x - true.pose.position.x) < 0.05
    assert (measured.covariance[0], last["/tf"].transforms[0].child_frame_id) == (0.0225, "base_link_ground_truth")


def test_what_is_no_recording_or_would_change_one_is_refused(recorded, tmp_path, capsys):
    bag = recorded / "run.mcap"
    (tmp_path / "cut.mcap").write_bytes(bag.read_bytes()[:-100])
    for words, message in (
        ((tmp_path / "none.mcap",), "no such file"),
        ((tmp_path / "cut.mcap",), "damaged"),
        ((CUT_IN,), "not a ROS 2 bag"),
        ((bag, "--seed", 1), "seed: a replay takes its settings from the bag"),
        ((bag, "--stack", "true"), "--stack: a replay is one run"),
        ((bag, "--record", bag), "also the input"),
    ):
        assert run("--replay", *words) == 2
        assert message in capsys.readouterr().err
