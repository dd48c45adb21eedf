"""The graph beside message packages of other releases. The changes to their definitions are those of upstream."""

import math
import subprocess
import sys

import pytest
from rosbags.highlevel import AnyReader
from support.command import sim_nodes, started
from support.data import TOWN
from support.interfaces import client_process, install, python_path

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.messages.cdr import typestore
from sim_nodes.messages.layouts import BUNDLED, interface, is_installed, other_definition
from sim_nodes.ros.interfaces.layout_check import check_layout

PAUSED = 2
URI = "string uri\nstring resource_string"
VERSION_2_1 = {
    "msg/Spawnable": ("string uri", "Resource entity_resource"),
    "srv/SpawnEntity": (URI, "Resource entity_resource"),
    "srv/LoadWorld": (URI, "Resource world_resource"),
    "srv/SetEntityState": ("state\n", "state\nbool set_pose\nbool set_twist\nbool set_acceleration\n"),
}
# The services that this leaves out are the same in all releases, and would double the time to build.
UNCHANGED = ["srv/GetEntityState", "srv/GetSimulatorFeatures", "srv/GetSpawnables", "srv/SetSimulationState"]
UNCHANGED += ["srv/StepSimulation", "msg/Bounds", "msg/EntityState", "msg/Resource", "msg/Result"]
UNCHANGED += ["msg/SimulationState", "msg/SimulatorFeatures", "msg/WorldResource"]

HEAR_LIGHTS = """
from sim_nodes.testing import Probe
with Probe() as probe:
    heard = probe.collect("traffic_lights")
    probe.wait_until(lambda: heard)
print([(group.traffic_light_group_id, group.elements[0].color) for group in heard[0].traffic_light_groups])
"""


def test_the_services_of_simulation_interfaces_2(tmp_path):
    path = python_path(install(tmp_path, "simulation_interfaces", [*VERSION_2_1, *UNCHANGED], VERSION_2_1))
    with started(tmp_path, "up", "paused:=true", "real_time_factor:=0", PYTHONPATH=path) as graph:
        domain = str(graph.probe.node.context.get_domain_id())
        graph.probe.wait_until_ready()
        with client_process(PYTHONPATH=path, ROS_DOMAIN_ID=domain) as call:
            check_resources(call)
            check_flags(call)
        assert "ERROR" not in graph.log
        assert "is off" not in graph.log


def check_resources(call):
    assert call("get_simulator_features").features.features == [0, 10, 11, 14, 25, 26, 31, 32, 40]
    assert call("load_world", world_resource__uri=TOWN.as_uri()).world.world_resource.uri.startswith(TOWN.as_uri())
    assert call("load_world").result.result == 102
    assert call("load_world", world_resource__resource_string="<osm/>").result.result == 101
    assert call("set_simulation_state", state__state=PAUSED).result.result == 1
    assert "obstacle" in [entry.entity_resource.uri for entry in call("get_spawnables").spawnables]
    far = {"initial_pose__pose__position__x": 300.0}
    assert call("spawn_entity", name="crate", entity_resource__uri="obstacle", **far).entity_name == "crate"
    assert call("spawn_entity", name="a").result.result == 104
    assert call("spawn_entity", name="a", entity_resource__resource_string="<sdf/>").result.result == 103


def check_flags(call):
    def set_state(entity="ego", **fields):
        return call("set_entity_state", entity=entity, **fields).result

    def x_and_speed():
        state = call("get_entity_state", entity="ego").state
        return pytest.approx((state.pose.position.x, state.twist.linear.x), abs=0.2)

    place = {"state__pose__position__x": 14.0, "state__pose__position__y": -1.75}
    assert set_state(set_pose=True, state__twist__linear__x=9.0, **place).result == 1
    assert x_and_speed() == (14, 0)
    assert set_state(set_twist=True, state__twist__linear__x=5.0, state__pose__orientation__w=0.0).result == 1
    assert x_and_speed() == (14, 5)
    assert set_state(set_pose=True, **place | {"state__pose__position__x": 20.0}).result == 1
    assert x_and_speed() == (20, 5)

    assert "nothing was set" in set_state().error_message
    assert set_state(set_acceleration=True, state__acceleration__linear__x=1.0).result == 0
    assert set_state(set_twist=True, state__header__frame_id="base_link").result == 101
    assert set_state(set_twist=True, state__twist__linear__x=math.nan).result == 4
    assert set_state("crate", set_twist=True, state__twist__angular__z=1.0).result == 4
    assert set_state("crate", set_pose=True, state__twist__angular__z=1.0, state__pose__position__x=310.0).result == 1
    assert call("step_simulation", steps=10).result.result == 1
    assert x_and_speed() == (20.5, 5)


def test_traffic_lights_without_predictions_reach_a_subscriber_and_the_bag_describes_them(tmp_path):
    types = ["msg/TrafficLightElement", "msg/TrafficLightGroup", "msg/TrafficLightGroupArray"]
    edits = {"msg/TrafficLightGroup": ("PredictedTrafficLightState[] predictions\n", "")}
    path = python_path(install(tmp_path, "autoware_perception_msgs", types, edits))
    with started(tmp_path, "up", f"record:={tmp_path}/run.mcap", PYTHONPATH=path) as graph:
        graph.probe.wait_until_ready()
        variables = [f"PYTHONPATH={path}", f"ROS_DOMAIN_ID={graph.probe.node.context.get_domain_id()}"]
        heard = subprocess.check_output(["env", *variables, sys.executable, "-c", HEAR_LIGHTS], text=True)
    with AnyReader([tmp_path / "run.mcap"]) as reader:
        (lights,) = (connection for connection in reader.connections if connection.topic == "/traffic_lights")
        recorded = [reader.deserialize(data, lights.msgtype) for _, _, data in reader.messages([lights])]
    assert "predictions" not in lights.msgdef.data
    assert len(recorded[0].traffic_light_groups) > 1  # Only a group after the first would be misread.
    assert heard.strip() in [
        str([(group.traffic_light_group_id, group.elements[0].color) for group in message.traffic_light_groups])
        for message in recorded
    ]


def test_an_unknown_layout_ends_the_run_at_its_start(tmp_path):
    edits = {"msg/AckermannDrive": ("float32 speed", "bool reverse\nfloat32 speed")}
    path = python_path(install(tmp_path, "ackermann_msgs", ["msg/AckermannDrive", "msg/AckermannDriveStamped"], edits))
    done = sim_nodes("up", "duration:=1", PYTHONPATH=path)
    assert done.returncode == 2
    assert "ackermann_msgs/msg/AckermannDrive that we do not know: it has the unknown field 'reverse'" in done.stderr


def test_every_type_that_is_installed_here_has_a_layout_that_we_know():
    bundled = [str(file.relative_to(BUNDLED).with_suffix("")) for file in BUNDLED.glob("*/*/*")]
    common = [type for type in typestore().fielddefs if is_installed(type)]
    assert len(common) > 100
    for type in bundled + common:
        check_layout(type)


@pytest.fixture
def change_fields(monkeypatch):
    """Return a function that changes what an installed class says of its fields. None removes a field."""

    def change(type, changes):
        fields = interface(type).get_fields_and_field_types() | changes
        changed = {name: field_type for name, field_type in fields.items() if field_type}
        monkeypatch.setattr(interface(type), "get_fields_and_field_types", lambda: changed)

    check_layout.cache_clear()
    yield change
    check_layout.cache_clear()


@pytest.mark.parametrize(
    ("used", "nested", "changes", "difference"),
    [
        ("visualization_msgs/msg/MarkerArray", "Marker", {"texture": None}, "lacks the field 'texture'"),
        ("visualization_msgs/msg/MarkerArray", "MeshFile", {"data": "uint8[4]"}, r"is uint8\[4\], not uint8\[\]"),
        ("autoware_perception_msgs/msg/TrackedObjects", "Shape", {"scale": "float"}, "unknown field 'scale'"),
        ("autoware_control_msgs/msg/Control", "Longitudinal", {"jerk": "double"}, "'jerk' is float64, not float32"),
        ("simulation_interfaces/srv/GetEntities", "TagsFilter", {"invert": "boolean"}, "unknown field 'invert'"),
    ],
)
def test_a_difference_at_any_depth_is_named(change_fields, used, nested, changes, difference):
    package = used.partition("/")[0]
    change_fields(f"{package}/msg/{nested}", changes)
    with pytest.raises(MissingDependencyError, match=f"package {package} .*/msg/{nested} .*{difference}"):
        check_layout(used)


def test_the_range_of_humble_is_known_and_used(change_fields):
    assert other_definition("sensor_msgs/msg/Range") is None
    change_fields("sensor_msgs/msg/Range", {"variance": None})
    check_layout("sensor_msgs/msg/Range")
    assert other_definition("sensor_msgs/msg/Range").endswith("float32 range\n")
