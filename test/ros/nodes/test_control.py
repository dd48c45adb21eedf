"""The services of simulation_interfaces, on one graph that each test loads its world into."""

import math

import pytest
from support import scenarios as s
from support.command import started
from support.data import ROOT, TOWN
from support.interfaces import TYPES, filled
from support.osm import Osm, plane

from sim_nodes.cli.main import main
from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.poses import nanoseconds

STOPPED, PLAYING, PAUSED, QUITTING = range(4)

# Loading a plug-in is the one way to get code into the nodes. This is appended to a harmless one.
BUGS = """
from sim_nodes.ros.nodes.episode import Episode
from sim_nodes.simulation.editing import Editor

begin = Episode.begin
delete = Editor.delete
Episode.begin = lambda self, rewind: 1 / 0 if "bug.yaml" in self.model.settings.run.scenario else begin(self, rewind)
Editor.delete = lambda self, name: 1 / 0 if name == "bug" else delete(self, name)
"""


class Remote:
    def __init__(self, probe, namespace=""):
        self.probe, self._namespace, self._clients = probe, namespace, {}

    def __call__(self, service, **fields):
        type = interface(TYPES[service])
        return self.probe.call(self._namespace + service, type, filled(type.Request(), fields))

    def code(self, service, **fields):
        return self(service, **fields).result.result

    def do(self, service, **fields):
        response = self(service, **fields)
        assert response.result.result == 1, response.result.error_message
        return response

    def states(self):
        found = self.do("get_entities_states")
        return dict(zip(found.entities, found.states, strict=True))

    def clock(self):
        return nanoseconds(self.do("get_entity_state", entity="ego").state.header.stamp)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    words = "up", "paused:=true", "keep_alive:=true", "real_time_factor:=0", "traffic:=1"
    folder = tmp_path_factory.mktemp("control")
    (folder / "bugs.py").write_text((ROOT / "examples/plugins/tum_poses.py").read_text() + BUGS)
    with started(folder, *words, f"plugins:={folder}/bugs.py") as graph:
        graph.probe.wait_until_ready()
        yield graph


@pytest.fixture
def remote(graph):
    remote = Remote(graph.probe)
    remote.do("load_world", uri=TOWN.as_uri())
    assert remote.do("get_simulation_state").state.state == STOPPED
    remote.do("set_simulation_state", state__state=PAUSED)
    return remote


def test_steps_are_exact_and_a_reset_repeats_them_on_a_clock_that_goes_on(remote):
    runs, odometry = [], remote.probe.collect("kinematic_state")
    for _ in range(2):
        began = remote.clock()
        remote.do("step_simulation", steps=150)
        assert remote.clock() - began == 1_500_000_000
        runs.append({name: state.pose for name, state in remote.states().items()})
        remote.do("reset_simulation")
        assert remote.clock() > began + 1_500_000_000
    assert runs[0] == runs[1] != {name: state.pose for name, state in remote.states().items()}
    remote.probe.wait_until(lambda: nanoseconds(odometry[-1].header.stamp) == remote.clock())
    stamps = [nanoseconds(message.header.stamp) for message in odometry]
    assert stamps == sorted(set(stamps))
    remote.do("reset_simulation", scope=255)
    assert remote.clock() == 0


def test_a_probe_hears_a_users_topic_that_is_named_like_a_latched_one_of_ours(graph):
    text = interface("std_msgs/msg/String")
    heard = graph.probe.collect("planner/status", text)
    graph.probe.publish("planner/status", text(data="fine"))
    graph.probe.wait_until(lambda: heard)
    assert heard[0].data == "fine"


def test_it_plays_and_pauses(remote):
    assert remote.code("set_simulation_state", state__state=PAUSED) == 101
    began = remote.clock()
    remote.do("set_simulation_state", state__state=PLAYING)
    assert remote.code("step_simulation") == 4
    remote.probe.wait_until(lambda: remote.clock() > began)
    remote.do("set_simulation_state", state__state=PAUSED)
    assert remote.clock() == remote.clock()


def test_an_entity_is_spawned_moved_found_and_deleted(remote):
    at = {"initial_pose__pose__position__x": 300.0, "initial_pose__pose__position__z": 2.0}
    assert remote.do("spawn_entity", name="ego", uri="pedestrian", allow_renaming=True, **at).entity_name == "ego_2"
    assert remote.do("get_entity_bounds", entity="ego_2").bounds.points[0].z == 1.8
    sphere = [interface("geometry_msgs/msg/Vector3")(x=x, z=3.0) for x in (301.0, 0.8)]
    human = [interface("simulation_interfaces/msg/EntityCategory")(category=2)]
    for filter in ({"filter": "o_[[:digit:]]$"}, {"categories": human}, {"bounds__type": 3, "bounds__points": sphere}):
        assert remote.do("get_entities", **{f"filters__{k}": v for k, v in filter.items()}).entities == ["ego_2"]

    north = {"state__pose__orientation__z": math.sqrt(0.5), "state__pose__orientation__w": math.sqrt(0.5)}
    remote.do("set_entity_state", entity="ego_2", state__twist__linear__y=2.0, **north)
    remote.do("set_entity_state", entity="ego", state__pose__position__x=14.0, state__pose__position__y=-1.75)
    remote.do("step_simulation", steps=50)
    states = remote.states()
    assert (states["ego_2"].pose.position.y, states["ego_2"].twist.linear.y) == pytest.approx((1, 2), abs=1e-3)
    assert 14 < states["ego"].pose.position.x < 15

    remote.do("reset_simulation", scope=2)
    assert remote.states()["ego_2"].pose.position.x == 300
    remote.do("delete_entity", entity="car_1")
    remote.do("reset_simulation", scope=4)
    assert list(remote.states()) == ["ego"]


def test_each_entity_of_a_batch_gets_its_own_result(remote):
    assert 50 in remote("get_simulator_features").features.features
    requests = [{"name": name, "entity_resource__uri": "car"} for name in ("first", "ego", "last")]
    response = remote("spawn_entities", spawn_requests=requests)
    assert response.result.result == 150
    results = [(spawned.result.result, spawned.entity_name) for spawned in response.results]
    assert results == [(1, "first"), (101, ""), (1, "last")]
    assert {"first", "last"} < remote.states().keys()
    remote.do("spawn_entities", spawn_requests=[requests[0] | {"allow_renaming": True}])


def test_a_bad_request_gets_its_code_and_changes_nothing(remote, tmp_path):
    (tmp_path / "broken.osm").write_text("<osm")
    no_road = Osm().straight(1, [0, 50], subtype="walkway").write(tmp_path)
    before = remote.states(), remote.do("get_current_world").world
    for code, service, fields in [
        (101, "spawn_entity", {"name": "ego", "uri": "car"}),
        (102, "spawn_entity", {"uri": "car"}),
        (103, "spawn_entity", {"name": "a", "uri": "robot.sdf"}),
        (103, "spawn_entity", {"name": "a", "uri": "package://cars/car.xosc"}),
        (104, "spawn_entity", {"name": "a"}),
        (2, "spawn_entity", {"name": "a", "uri": f"{tmp_path}/none.xosc#car"}),
        (2, "spawn_entity", {"name": "a", "uri": "~no_such_user/cars.xosc#car"}),
        (106, "spawn_entity", {"name": "a", "uri": f"file://{ROOT}/scenarios/catalogs/vehicles.yaml#none"}),
        (109, "spawn_entity", {"name": "a", "uri": "car", "initial_pose__pose__position__x": math.nan}),
        (109, "spawn_entity", {"name": "a", "uri": "car", "initial_pose__pose__orientation__w": 0.0}),
        (2, "delete_entity", {"entity": "nobody"}),
        (4, "delete_entity", {"entity": "ego"}),
        (2, "get_entity_state", {"entity": "nobody"}),
        (2, "set_entity_state", {"entity": "nobody"}),
        (101, "set_entity_state", {"entity": "car_1", "state__pose__position__z": math.nan}),
        (101, "set_entity_state", {"entity": "car_1", "state__header__frame_id": "odom"}),
        (4, "get_entities", {"filters__filter": "("}),
        (4, "get_entities", {"filters__filter": "a{99999999999}"}),
        (4, "get_entities", {"filters__filter": "(((a{1,255}){1,255}){1,255}){1,255}"}),
        (0, "get_entities", {"filters__bounds__type": 2}),
        (103, "set_simulation_state", {"state__state": 4}),
        (0, "reset_simulation", {"scope": 8}),
        (102, "load_world", {}),
        (2, "load_world", {"uri": f"{tmp_path}/none.osm"}),
        (2, "load_world", {"uri": "~no_such_user/town.osm"}),
        (2, "load_world", {"uri": 300 * "a" + ".osm"}),
        (101, "load_world", {"uri": "file://[town.osm"}),
        (101, "load_world", {"uri": __file__}),
        (103, "load_world", {"uri": f"{tmp_path}/broken.osm"}),
        (103, "load_world", {"uri": str(no_road)}),
    ]:
        result = remote(service, **fields).result
        assert (result.result, bool(result.error_message)) == (code, True), (service, fields, result)
    assert (remote.states(), remote.do("get_current_world").world) == before


def test_a_bug_fails_its_request_and_the_run_that_it_broke_but_not_the_graph(graph, remote, tmp_path):
    result = remote("delete_entity", entity="bug").result
    assert (result.result, "ZeroDivisionError" in result.error_message) == (4, True)
    assert "delete_entity failed:\nTraceback" in graph.log
    remote.do("step_simulation")

    car = {"a": (s.car(), s.teleport(s.world(14, -1.75)))}
    scenario = s.write(tmp_path, car, s.act(s.succeed(s.after(1))), name="bug.yaml")
    assert remote.code("load_world", uri=str(scenario)) == 4
    assert remote.probe.wait_for_verdict(30).verdict == "error"
    assert remote.do("get_simulation_state").state.state == STOPPED
    remote.do("load_world", uri=str(TOWN))


def test_after_a_verdict_a_reset_begins_the_next_scenario_on_its_own_map(remote, tmp_path):
    ego = {"ego": (s.car(isEgo=True), s.teleport(s.world(14, -1.75)))}
    s.write(tmp_path, ego, s.act(s.succeed(s.after(0.2))), name="a.yaml")
    s.write(tmp_path, ego, s.act(s.succeed(s.after(9))), name="b.yaml", map=plane(tmp_path, 0.5))
    maps, odometry = remote.probe.collect("map_source"), remote.probe.collect("kinematic_state")
    assert remote.do("load_world", uri=str(tmp_path)).world.name == "a"
    remote.do("set_simulation_state", state__state=PLAYING)
    assert remote.probe.wait_for_verdict()[::2] == ("success", 0.2)
    assert remote.do("get_simulation_state").state.state == STOPPED
    remote.do("reset_simulation")
    remote.do("step_simulation")
    assert remote.do("get_current_world").world.name == "b"
    remote.probe.wait_until(lambda: str(tmp_path) in maps[-1].data and odometry[-1].pose.pose.position.z > 6.99)
    remote.probe.wait_until(lambda: not remote.probe.node.count_publishers("/geo_reference"))  # the town's is gone


def test_a_graph_in_another_namespace_is_left_alone_and_what_is_done_to_it_replays(graph, remote, tmp_path):
    domain = str(graph.probe.node.context.get_domain_id())
    files = f"record:={tmp_path}/run.mcap", f"trace:={tmp_path}/live.csv"
    words = "namespace:=other", "paused:=true", "sensors:=gnss", "real_time_factor:=0.02"
    with started(tmp_path, "up", *words, *files, ROS_DOMAIN_ID=domain) as second:
        other = Remote(graph.probe, "/other/")
        assert 40 in other("get_simulator_features").features.features
        before = other.states()
        remote.do("spawn_entity", name="van", uri=other.do("get_spawnables").spawnables[1].uri)
        remote.do("step_simulation", steps=20)
        assert other.code("load_world", uri=str(plane(tmp_path))) == 103  # it has no place on the Earth for the GNSS
        assert other.states() == before

        wrench = interface(topics.EXTERNAL_WRENCH.type)()
        wrench.wrench.force.x = 5000.0
        graph.probe.publish("/other/external_wrench", wrench)
        books = graph.probe.collect("/other/energy_books")
        for state in (PLAYING, PAUSED):
            other.do("set_simulation_state", state__state=state)
        other.do("spawn_entity", name="van", uri="truck", initial_pose__pose__position__y=300.0)
        other.do("step_simulation", steps=50)
        other.do("set_entity_state", entity="van", state__twist__linear__x=3.0)
        other.do("step_simulation", steps=50)
        other.do("delete_entity", entity="van")
        other.do("step_simulation", steps=50)
        assert float({pair.key: pair.value for pair in books[-1].status[1].values}["external"]) != 0
        stepped_to = other.clock()
        other.do("set_simulation_state", state__state=PLAYING)
        graph.probe.wait_until(lambda: other.clock() > stepped_to)  # at this pace, the steps would have taken 75 s
        other.do("set_simulation_state", state__state=QUITTING)
        assert second.process.wait(10) == 0
    assert main(["run", "--replay", f"{tmp_path}/run.mcap", "--trace", f"{tmp_path}/again.csv"]) == 130
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "live.csv").read_bytes()
    remote.do("step_simulation")
