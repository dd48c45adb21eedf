"""Parameter files as ROS defines them, given as `config` or inherited from a parent launch file."""

import os
import subprocess
import sys

import pytest
import yaml
from support.command import started
from support.data import ROOT

from sim_nodes import SimError
from sim_nodes.ros.graph import nodes_of, plan
from sim_nodes.simulation.parameter_files import Block, nested
from sim_nodes.simulation.settings import load_settings
from sim_nodes.testing import free_domain

DEFAULT_SPEED = load_settings(None, {}).driving.max_speed
PLANNER = {"my_planner": {"horizon": 3.0, "max_speed": 2.0, "plugins": ["nav2::Smac"]}}
ASK_RCLPY = """
import rclpy
rclpy.init()
for namespace in ("/", "/sim", "/team/sim"):
    node = rclpy.create_node("driver", namespace=namespace, automatically_declare_parameters_from_overrides=True)
    print(*(parameter.value for parameter in node.get_parameters_by_prefix("from").values()))
"""


@pytest.fixture
def write(tmp_path):
    def write(blocks, name="c.yaml"):
        document = {key: {"ros__parameters": parameters} for key, parameters in blocks.items()}
        (tmp_path / name).write_text(yaml.safe_dump(document, sort_keys=False))
        return str(tmp_path / name)

    return write


def test_a_block_reaches_the_nodes_that_rclpy_gives_it_to(write):
    keys = "/** ** /* /*/* driver /driver sim/driver /sim/driver /sim/* /sim/** /*/driver /**/driver /**/sim/driver"
    keys = [*keys.split(), "/team/*/driver", "/team/**", "/si/driver", "/*/*/*"]
    path = write({key: {f"from.p{number}": key} for number, key in enumerate(keys)})
    # DDS reads its profile once in a process, and other tests need their own.
    command = [sys.executable, "-c", ASK_RCLPY, "--ros-args", "--params-file", path]
    environment = os.environ | {"ROS_DOMAIN_ID": str(free_domain())}
    answer = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    for namespace, line in zip(("/", "/sim", "/team/sim"), answer.stdout.splitlines(), strict=True):
        assert {key for key in keys if Block(key, {}).reaches(namespace)} == set(line.split())


@pytest.mark.parametrize(
    ("speeds", "namespace", "expected"),
    [
        ({"/**": 8, "driver": 5}, None, 5),
        ({"driver": 5, "/**": 8}, None, 5),
        ({"/sim/**": 5, "/**": 8}, "/sim", 5),
        ({"/sim/driver": 5, "/**/driver": 8}, "/sim", 5),
        ({"/a/driver": 5, "/b/driver": 8}, "/a", 5),
        ({"/**": 5, "/other/driver": 8}, "/sim", 5),
        ({"/**": 5, "/other/**": 8}, "/", 5),
        ({"driver": 5, "/other/driver": 8}, None, 5),
        ({"/driver": 8, "/sim/driver": 5}, "/sim", 5),
        # The first release took these, since it did not look at namespaces.
        ({"driver": 5}, "/sim", 5),
        ({"/driver": 5}, "/sim", 5),
        ({"/sim/driver": 5}, None, 5),
        ({"/sim/driver": 5}, "/", 5),
    ],
)
def test_the_block_that_names_our_node_most_fully_wins(write, speeds, namespace, expected):
    path = write({key: {"max_speed": speed} for key, speed in speeds.items()})
    assert load_settings(path, {}, namespace).driving.max_speed == expected


def test_a_parents_file_reaches_us_only_where_ros_would_pass_it_on(write):
    path = write({"driver": {"max_speed": 5}})
    settings = load_settings(None, {}, "/sim", [path])
    assert settings.driving.max_speed == DEFAULT_SPEED
    assert "max_speed, as 'driver' is not in our namespace, /sim" in settings.notes[0]


def test_the_namespace_of_a_sweep_does_not_hide_a_block(write):
    arguments = {"config": write({"/**": {"seed": 1}, "/sim/driver": {"max_speed": 5}}), "namespace": "run_1"}
    assert plan(arguments, is_users_namespace=False).settings.driving.max_speed == 5
    assert plan(arguments).settings.driving.max_speed == DEFAULT_SPEED


def test_other_nodes_and_standard_parameters_are_passed_over_in_silence(write):
    ours = {"max_speed": 5, "use_sim_time": True, "start_type_description_service": True}
    ours["qos_overrides"] = {"/parameter_events": {"publisher": {"depth": 1000}}}
    real = {
        "/sensing/lidar": {"model": "VLP16", "port": 2368, "rpm": 600},
        "map_server": {"map": "a.pgm", "topic": "m"},
    }
    settings = load_settings(write({"/driver": ours, **PLANNER, **real}), {})
    assert settings == load_settings(None, {"max_speed": 5})
    assert settings.notes == ()


def test_an_unknown_name_for_all_nodes_is_noted_if_others_may_read_the_file(write):
    wild = {"/**": {"horizon": 3, "map": {"resolution": 0.1}, "max_speed": 5}}
    shared = load_settings(write(wild | PLANNER), {})
    inherited = load_settings(None, {}, "/", [write(wild)])
    for settings in (shared, inherited):
        assert settings.driving.max_speed == 5
        assert settings.notes[0].endswith("below '/**': horizon, map.resolution")


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"/**": {"horizon": 3}}, "'horizon' is no setting"),
        ({"/**": {"max_sped": 3}, **PLANNER}, "did you mean 'max_speed'"),
        ({"/**": {"stpe": 0.02}, **PLANNER}, "did you mean 'step'"),
        ({"/**": {"extra_imu": {"rear": {"imu_x": 1}}}, **PLANNER}, "did you mean 'extra_imus'"),
        ({"driver": {"horizon": 3}, **PLANNER}, "'horizon' is no setting"),
        ({"/**": {"seed": 1}, "drivr": {"max_speed": 3}}, "did you mean 'driver'"),
        ({"/**": {"seed": 1}, "Driver": {"max_speed": 3}}, "did you mean 'driver'"),
        ({"/**": {"record": "a.mcap"}}, "as record:=FILE"),
        (PLANNER, "no block is for us"),
        ({"/a/driver": {"seed": 1}, "/b/driver": {"seed": 2}}, "'/a/driver' is not in our namespace"),
        ({"driver": {"seed": 1}, "gnss": {"seed": 2}}, "both 1 and 2, for driver and gnss"),
        ({"/**": {"extra_imus.a.imu_x": 1, "extra_imus": {"a": {"imu_x": 2}}}}, "'extra_imus.a.imu_x' stands twice"),
        ({"/**": {"sensors": [["gnss"]]}}, "sensors: got"),
    ],
)
def test_what_cannot_have_its_effect_is_refused_by_name(write, blocks, message):
    with pytest.raises(SimError, match=message):
        load_settings(write(blocks), {})


def test_a_list_is_the_same_as_text_with_separators(write):
    lists = {"sensors": ["gnss", "lidar"], "gnss_origin": [47.0, 8.3], "lane_friction": ["1=0.5", "2=0.1"]}
    lists |= {"set": ["a=1", "b=2"], "package_path": ["/a", "/b"]}
    texts = {"sensors": "gnss,lidar", "gnss_origin": "47.0,8.3", "lane_friction": "1=0.5;2=0.1"}
    texts |= {"set": "a=1;b=2", "package_path": "/a:/b"}
    expected = load_settings(None, texts)
    assert load_settings(None, lists) == expected
    assert load_settings(write({"gnss": lists, "lidar": texts}), {}) == expected
    assert load_settings(None, {"sensors": "[gnss, lidar]"}).run.sensor_nodes == ("gnss", "lidar")


def test_a_nodes_criteria_add_to_those_of_all_nodes(write):
    path = write({"/**": {"require": ["max_jerk <= 4"]}, "entity_simulator": {"require": ["comfort"]}})
    assert load_settings(path, {}).criteria.require == "max_jerk <= 4; comfort"


def test_nested_keys_and_dotted_names_are_the_same(write):
    tree = {"extra_imus": {"rear": {"imu_x": -1, "imu_z": 2}, "roof": {}}}
    dotted = {"/**": {"extra_imus.rear": {"imu_x": 5, "imu_z": 2}, "extra_imus.roof": {}}}
    dotted["imu_filter"] = {"extra_imus.rear.imu_x": -1}
    one_by_one = [("extra_imus.rear.imu_x", -1), ("extra_imus.rear.imu_z", 2), ("extra_imus.roof.imu_x", 0)]
    for settings in (
        load_settings(write({"/**": tree}), {}),
        load_settings(write(dotted), {}),
        load_settings(None, {}, "/", one_by_one),
    ):
        places = {name: (imu.imu_x, imu.imu_z) for name, imu in settings.imu.devices.items() if name}
        assert places == {"rear": (-1, 2), "roof": (0, 0)}


def test_a_later_file_replaces_the_devices_of_an_earlier_one(write):
    paths = [write({"/**": {"extra_imus": {name: {"imu_x": 1}}}}, f"{name}.yaml") for name in ("rear", "roof")]
    for config in (paths, os.pathsep.join(paths)):
        assert list(load_settings(config, {}).imu.devices) == ["", "roof"]


def test_a_plugins_own_block_may_load_it(write):
    radar = {"plugins": [str(ROOT / "examples/plugins/radar.py")], "sensors": ["radar"], "radar_x": 2.5}
    assert load_settings(write({"/radar": radar}), {}).values()["radar_x"] == 2.5


def test_qos_overrides_are_gathered_from_all_blocks_and_files(write):
    first = {"imu_filter": {"qos_overrides": {"/imu": {"publisher": {"depth": 7, "reliability": "reliable"}}}}}
    first["gnss"] = {"qos_overrides./gnss/fix.publisher.depth": 3}
    second = {"/**": {"qos_overrides./imu.publisher.reliability": "best_effort"}}
    settings = load_settings([write(first, "a.yaml"), write(second, "b.yaml")], {})
    assert set(settings.interface.qos) == {
        ("/imu", "publisher", "depth", 7),
        ("/imu", "publisher", "reliability", "best_effort"),
        ("/gnss/fix", "publisher", "depth", 3),
    }


def test_the_topics_in_the_dump_of_a_filter_on_its_own_are_noted(write):
    dumped = {"start_type_description_service": True, "input_topic": "fast", "output_topic": "imu", "update_rate": 25}
    settings = load_settings(write({"/imu_filter": dumped}), {})
    assert settings.imu.update_rate == 25
    assert settings.notes[0].endswith("input_topic, output_topic")


def dump(probe, node):
    """Return a running node's parameters as `ros2 param dump` nests them."""
    from rcl_interfaces.srv import GetParameters, ListParameters
    from rclpy.parameter import parameter_value_to_python

    names = probe.call(f"{node}/list_parameters", ListParameters, ListParameters.Request()).result.names
    values = probe.call(f"{node}/get_parameters", GetParameters, GetParameters.Request(names=names)).values
    return nested(dict(zip(names, map(parameter_value_to_python, values), strict=True)))


def test_a_files_qos_reaches_the_node_and_the_dump_of_each_node_loads(tmp_path, write):
    qos = {"qos_overrides./imu.publisher.reliability": "best_effort"}
    given = write({"/**": {"sensors": ["gnss"], "seed": 4}, "driver": {"max_speed": 5}, "imu_filter": qos})
    with started(tmp_path, "up", f"config:={given}", f"trace:={tmp_path}/trace.csv", "paused:=true") as up:
        up.probe.wait_until_ready()
        nodes = nodes_of(load_settings(given, {}))
        dumps = {f"/{node}": dump(up.probe, node) for node in nodes}
        (publisher,) = up.probe.node.get_publishers_info_by_topic("/imu")
    assert publisher.qos_profile.reliability.name == "BEST_EFFORT"
    for key, parameters in dumps.items():
        settings = load_settings(write({key: parameters}, "dump.yaml"), {})
        assert (settings.run.seed, settings.run.sensor_nodes) == (4, ("gnss",))
        assert [note.rpartition(": ")[2] for note in settings.notes] == (["trace"] if "entity" in key else [])
    assert load_settings(write(dumps, "all.yaml"), {}).driving.max_speed == 5
