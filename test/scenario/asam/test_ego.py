"""The ego's hand-over to its model and driver, and what a run reports of near misses."""

import itertools
import json
import math
import sys

import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support import xodr
from support.asam import at, car, nest
from support.command import read_csv, sim_nodes
from support.data import ROOT, sample

from sim_nodes.cli.main import main

EGO = {"ego": "a"}
BLOCKED = {"a": car(at(0), 10), "b": car(at(80))}


def result(capfd, path, *flags):
    main(["run", str(path), "--json", *map(str, flags)])
    return json.loads(capfd.readouterr().out)


def test_the_scenario_moves_the_ego_until_its_controller_is_active(play):
    events = (
        s.event(s.lane_change(-2, "sinusoidal", "time", 2)),
        s.event(a.activate(lateral=True, longitudinal=True), s.after(3)),
    )
    content = {"a": car(at(0), 10), "b": car(at(80, -2))}, s.act(*events, actors="a")
    direct = s.history(play(*content), "a", 3)
    simulation = play(*content, settings=EGO | {"passing": False})
    ego = s.history(simulation, "a", 14)
    assert all(mine[1:8] == approx(theirs[1:8], abs=0.01) for mine, theirs in zip(ego, direct, strict=False))
    assert max(abs(later.speed - e.speed) for e, later in itertools.pairwise(ego)) < 0.05
    assert simulation.ego.speed < 0.1
    assert 0 < 80 - s.TAIL - s.NOSE - simulation.ego.x < 4


@pytest.mark.parametrize("then", [{"longitudinal": False}, {"lateral": False, "longitudinal": False}])
def test_without_the_longitudinal_domain_it_does_not_brake(after, then):
    events = s.event(a.activate(lateral=True, longitudinal=True)), s.event(a.activate(**then), s.after(0.5))
    assert after(9, BLOCKED, s.act(*events, actors="a"), settings=EGO)["a"].x == approx(90, abs=1)


def test_an_outside_stack_gets_the_ego_at_its_speed(play):
    simulation = play(
        BLOCKED,
        s.act(s.event(a.activate(lateral=True, longitudinal=True), s.after(1)), actors="a"),
        settings=EGO | {"driver": "external"},
    )
    assert simulation.route[-1][:2] == approx((490, -1.75), abs=1e-3)
    simulation.command(0.0, -2.0)
    simulation.step(1)
    assert simulation.ego.speed == approx(10)
    simulation.step(2)
    assert simulation.ego.speed == approx(6, abs=0.7)


def test_a_ros_stack_takes_over_in_lockstep(tmp_path, roads):
    hand_over = s.act(s.event(a.activate(lateral=True, longitudinal=True), s.after(0.5)), actors="a")
    path = s.write(tmp_path, {"a": car(at(5), 8)}, hand_over, map=roads, stop=s.trigger(s.after(2)))
    stack = f"{sys.executable} {ROOT}/test/support/stack.py"
    trace = tmp_path / "trace.csv"
    done = sim_nodes("run", path, "--ego=a", "--stack", stack, "--profile=autoware", "--lockstep", "--trace", trace)
    assert done.returncode == 0, done.stderr
    speeds = read_csv(trace)["speed"]
    assert speeds[:51] == approx(8)
    assert speeds[-1] == approx(8 + 3 * 1.5, abs=1)  # Far from its goal, the stack asks for 3 m/s².


def test_a_trajectory_without_times_takes_the_driver_through_a_junction(after, tmp_path):
    turn = a.follow(a.polyline(at(20, 1, road=0), at(0, 1, road=0), at(0, road=3), at(40, road=3)))
    now = after(27, {"a": (s.car(), turn, s.speed(4))}, map=xodr.write(tmp_path, xodr.crossroads()), settings=EGO)["a"]
    assert (now.x, now.heading) == approx((-1.75, -math.pi / 2), abs=0.15)


def test_road_friction_bounds_the_plants_braking(play):
    ice = nest("GlobalAction/EnvironmentAction/Environment/RoadCondition/frictionScaleFactor", 0.1)
    simulation = play({"a": car(at(0), 15)}, s.act(s.event(ice)), settings=EGO)
    simulation.command(0.0, -6.0)
    simulation.step(2)
    assert 0.5 < -simulation.ego.acceleration < 0.1 * 1.3 * 9.81 + 0.3


def test_least_distance_and_time_to_collision(tmp_path, roads, capfd):
    entities = {"a": car(at(0), 10), "b": car(at(50), 4), "beside": car(at(200, -2))}
    found = result(capfd, s.write(tmp_path, entities, map=roads), "--duration", 5)
    gap = 50 - 6 * 5 - s.NOSE - s.TAIL
    assert (found["collisions"], found["least_distance"], found["least_time_to_collision"]) == approx((0, gap, gap / 6))
    passing = {"a": car(at(0), 10), "b": car(at(50, 1), 10)}
    found = result(capfd, s.write(tmp_path, passing, map=roads), "--duration", 5)
    assert (found["least_distance"], found["least_time_to_collision"]) == (approx(3.5 - 2 * s.HALF_WIDTH), None)


@pytest.mark.parametrize("braking", [True, False])
def test_ncap_rear_test_through_nodes_collides_only_without_braking(tmp_path, braking):
    path = sample("openscenario/ncap/OpenSCENARIO/NCAP/AEB_C2C_2023/NCAP_AEB_C2C_CCR_2023.xosc")
    (tmp_path / "driver.yaml").write_text(json.dumps({"driver": {"ros__parameters": {"braking": braking}}}))
    done = sim_nodes("run", path, "--ego", "Ego", "--nodes", "--json", "--config", tmp_path / "driver.yaml")
    found = json.loads(done.stdout)
    assert (found["verdict"], found["collisions"]) == (("success", 0) if braking else ("failure", 1))
    assert found["driver"] == "builtin"
    assert found["least_distance"] > 1 if braking else found["least_distance"] == 0


def test_an_ego_that_is_deleted_and_added_again_has_its_driver_back(after):
    def entity_action(**action):
        return nest("GlobalAction/EntityAction", {"entityRef": "a", **action})

    away = s.event(entity_action(DeleteEntityAction=None), s.after(1))
    back = s.event(entity_action(AddEntityAction=at(50)), s.after(2))
    onward = s.event(s.speed(5), s.after(3))
    now = after(6, {"a": car(at(0), 5)}, s.act(away, back, onward, actors="a"), settings=EGO)
    assert now["a"].speed == approx(5, abs=0.15)
