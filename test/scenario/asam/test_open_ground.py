"""A scenario that names no map runs on flat ground."""

import json
import math

import pytest
import yaml
from support import asam
from support import scenarios as s
from support import xodr as x
from support.command import sim_nodes

from sim_nodes import SimError, Simulation, load_map


def without_map(folder, *acts, **more):
    """Two cars are 50 m apart, and the second comes towards the first."""
    cars = {"a": asam.car(s.world(0, 0), 5), "b": asam.car(s.world(50, 10, h=math.pi), 3)} | more
    path = s.write(folder, cars, *acts)
    document = yaml.safe_load(path.read_text())
    document["OpenSCENARIO"]["RoadNetwork"] = None
    path.write_text(yaml.safe_dump(document))
    return {"scenario": path, "dialect": "asam", "duration": 4}


def test_entities_go_straight_on(tmp_path):
    simulation = Simulation(**without_map(tmp_path))
    assert simulation.run() == "success"
    a, b = simulation.entities.values()
    assert (a.x, a.y, a.z, b.x, b.y, b.z) == pytest.approx((20, 0, 0, 38, 10, 0))


def test_a_trajectory_is_followed(tmp_path):
    corner = asam.follow(asam.polyline(s.world(0, 0), s.world(10, 0), s.world(10, 30)))
    simulation = Simulation(**without_map(tmp_path, s.act(s.event(corner), actors="a")))
    simulation.run()
    assert (simulation.entities["a"].x, simulation.entities["a"].y) == pytest.approx((10, 10), abs=0.01)


def test_one_entity_synchronises_with_another(tmp_path):
    ends = {"TargetPositionMaster": s.world(20, 0)["Position"], "TargetPosition": s.world(26, 10)["Position"]}
    action = {"SynchronizeAction": {"masterEntityRef": "a", **ends}}
    simulation = Simulation(**without_map(tmp_path, s.act(s.event(action), actors="b")))
    assert simulation.run() == "success", simulation.reason
    assert simulation.entities["b"].x == pytest.approx(26, abs=0.3)


@pytest.mark.parametrize("driver", ["builtin", "external"])
def test_an_ego_is_never_off_the_road_and_its_lidar_sees_the_others(tmp_path, driver):
    simulation = Simulation(**without_map(tmp_path), ego="a", driver=driver, sensors="gnss", allow="stack_silent")
    assert simulation.run() == "success", simulation.reason
    assert simulation.ego.x > 5
    assert len(simulation.lidar().points) > 0


def test_what_needs_roads_is_an_error(tmp_path):
    metric = {"coordinateSystem": "road", "relativeDistanceType": "longitudinal", "freespace": False}
    near = s.by_entity("a", "RelativeDistanceCondition", entityRef="b", rule="lessThan", value=5, **metric)
    simulation = Simulation(**without_map(tmp_path, s.act(s.succeed(near))))
    assert simulation.run() == "error"
    assert "has no map" in simulation.reason
    with pytest.raises(SimError, match="road"):
        Simulation(**without_map(tmp_path, c=asam.car(asam.at(5))))
    with pytest.raises(SimError, match="traffic"):
        Simulation(**without_map(tmp_path), traffic=3)


def test_its_files_are_written_and_its_bag_replays(tmp_path):
    path = without_map(tmp_path)["scenario"]
    files = "--record", tmp_path / "run.mcap", "--report", tmp_path / "run.html", "--trace", tmp_path / "run.csv"
    run = sim_nodes("run", path, "--dialect", "asam", "--duration", 1, "--ego", "a", "--json", *files)
    assert json.loads(run.stdout)["verdict"] == "success", run.stderr
    assert sim_nodes("run", "--replay", tmp_path / "run.mcap").returncode == 0


def test_any_other_map_without_lanes_is_refused(tmp_path):
    with pytest.raises(SimError, match="no lanes"):
        load_map(x.write(tmp_path))
