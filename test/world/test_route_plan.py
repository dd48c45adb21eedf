"""Goals on rings, two-way roads and walkways."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from support import scenarios as s
from support.osm import Osm, bend

from sim_nodes import LanePosition, load_map

RADIUS = 14.0
KINEMATIC = {"step": 0.05, "model": "DELAY_STEER_ACC_GEARED"}
DIALECTS = [{"step": 0.05}, {"step": 0.05, "dialect": "asam"}]


def ring(folder, pieces):
    osm = Osm()
    for n in range(pieces):
        osm.lanelet(n + 1, *bend((0, 0), RADIUS, np.linspace(n, n + 1, 72 // pieces + 1) * math.tau / pieces))
    return osm.write(folder)


def travelled(states):
    return sum(math.dist((a.x, a.y), (b.x, b.y)) for a, b in itertools.pairwise(states))


@pytest.mark.parametrize("pieces", [1, 2])
@pytest.mark.parametrize("goal", [5.0, 0.2])
def test_a_goal_behind_on_a_ring_is_reached_within_a_lap(tmp_path, pieces, goal):
    ego = s.car(isEgo=True), s.teleport(s.lane(1, 15)), s.goal(s.lane(1, goal))
    simulation = s.play(tmp_path, {"ego": ego}, map=ring(tmp_path, pieces), settings=KINEMATIC)
    states = s.history(simulation, "ego", 45)
    assert travelled(states) == approx(math.tau * RADIUS - 15 + goal, abs=0.6)
    assert (states[-1].speed, simulation.measures["progress"]) == (approx(0, abs=1e-3), 1.0)


def test_the_distance_on_a_ring_takes_the_nearer_way_over_its_joint(tmp_path):
    road_map = load_map(ring(tmp_path, 1))
    late, early = LanePosition("1", road_map.length("1") - 3), LanePosition("1", 2)
    assert (road_map.distance(late, early), road_map.distance(early, late)) == approx((5, -5))


def street(folder, backwards=(), **tags):
    """Lanelets 1 to 3 of 30 m each along x. Those in `backwards` are drawn towards -x."""
    osm = Osm()
    for id in (1, 2, 3):
        left, right = ([(30 * id - 30, y, 0), (30 * id, y, 0)] for y in (2, -2))
        osm.lanelet(id, *((right[::-1], left[::-1]) if id in backwards else (left, right)), one_way="no", **tags)
    return osm.straight(9, [0, 90], y=20).write(folder)


@pytest.mark.parametrize("backwards", [(), (2,)])
@pytest.mark.parametrize("goal", [s.lane(1, 10, h=math.pi), s.lane(1, 10), s.world(10, 0)])
def test_an_ego_that_is_turned_round_on_a_two_way_road_drives_to_its_goal(tmp_path, backwards, goal):
    ego = s.car(isEgo=True), s.teleport(s.lane(3, 20, h=math.pi)), s.goal(goal)
    simulation = s.play(tmp_path, {"ego": ego}, map=street(tmp_path, backwards), settings=KINEMATIC)
    simulation.step(30)
    assert (simulation.ego.x, simulation.ego.speed) == approx((10, 0), abs=0.5)
    assert (simulation.violations, simulation.measures["progress"]) == ([], 1.0)


@pytest.mark.parametrize("settings", DIALECTS)
@pytest.mark.parametrize("backwards", [(), (2,), (1, 2)])
@pytest.mark.parametrize("heading", [0.0, math.pi])
def test_a_pedestrian_walks_back_along_a_walkway(tmp_path, backwards, heading, settings):
    start = s.teleport(s.lane(3, 20, 0.5, h=heading))
    walker = s.pedestrian(), start, s.speed(1.5), s.goal(s.world(5, 0))
    simulation = s.play(tmp_path, {"a": walker}, map=street(tmp_path, backwards, subtype="walkway"), settings=settings)
    states = s.history(simulation, "a", 50)
    assert (states[-1].x, states[-1].y, abs(states[-1].heading)) == approx((80 - 1.5 * 50, 0.5, math.pi), abs=1e-3)
    assert {state.lane_position.lane for state in states} == {"1", "2", "3"}


def test_a_pedestrian_turns_round_at_the_waypoints_of_a_closed_route(tmp_path):
    waypoints = [{"routeStrategy": "shortest", **s.lane(lane, 15)} for lane in (2, 1)]
    route = {"RoutingAction": {"AssignRouteAction": {"Route": {"name": "", "closed": True, "Waypoint": waypoints}}}}
    walker = s.pedestrian(), s.teleport(s.lane(1, 20)), s.speed(2), route
    path = street(tmp_path, subtype="walkway")
    xs = [state.x for state in s.history(s.play(tmp_path, {"a": walker}, map=path, settings=DIALECTS[0]), "a", 50)]
    assert (min(xs), max(xs)) == approx((15, 45), abs=0.11)
    assert xs[-1] == approx(45 - (2 * 50 - 25 - 60), abs=0.7)


def test_a_route_on_foot_may_begin_in_either_direction(tmp_path):
    road_map = load_map(street(tmp_path, (2,), subtype="walkway"))
    route = road_map.route(LanePosition("3", 20), LanePosition("1", 5))
    assert (route.lanes, route.distance) == (("3:reverse", "2", "1:reverse"), approx(75))
