import math

import lanelet2
import numpy as np
import pytest
from support.data import KASHIWANOHA, sample
from support.osm import Osm

from sim_nodes import LanePosition, SimError, load_map
from sim_nodes.road.matching import Match


def test_a_lane_change_is_used_only_where_it_is_allowed(town):
    start, goal = LanePosition("205", 10.0), LanePosition("301", 50.0)
    direct = town.route(start, goal)
    assert (direct.lanes, direct.distance) == (("205", "301"), pytest.approx(40, abs=0.01))
    around = town.route(start, goal, lane_changes=False)
    assert around.lanes[-3:] == ("203", "300", "301")
    assert around.distance == pytest.approx(sum(map(town.length, around.lanes[:-1])) + 40)


def test_a_goal_just_behind_is_a_lap_away_but_a_short_distance_back(town):
    start, goal = LanePosition("101", 30.0), LanePosition("101", 20.0)
    assert town.route(start, goal).lanes == ("101", "102", "103", "104", "400", "100", "101")
    assert town.distance(start, goal) == -10
    assert town.distance(goal, LanePosition("102", 5.0)) == pytest.approx(town.length("101") - 15)


def test_a_solid_line_and_a_gap_leave_no_route(tmp_path):
    road_map = load_map(Osm().straight(1, [0, 30]).straight(2, [0, 30], y=3.5).straight(3, [40, 70]).write(tmp_path))
    for goal in ("2", "3"):
        assert road_map.distance(LanePosition("1", 0), LanePosition(goal, 20), lane_changes=True) is None
        with pytest.raises(SimError, match="no route"):
            road_map.route(LanePosition("1", 0), LanePosition(goal, 20))
    with pytest.raises(SimError, match=r"30\.000 m long"):
        road_map.route(LanePosition("1", 31), LanePosition("1", 20))


def test_reach_is_the_longest_way_to_a_dead_end(tmp_path, town):
    road_map = load_map(Osm().straight(1, [0, 30]).straight(2, [30, 50]).write(tmp_path))
    assert road_map.router.reach([True, True]) == pytest.approx([50, 20])
    assert town.router.reach([True] * len(town.lane_ids))[0] == math.inf


def test_routes_are_as_short_as_the_lanelet2_librarys():
    ours = load_map(sample(KASHIWANOHA))
    theirs = lanelet2.io.load(str(ours.path), lanelet2.projection.UtmProjector(lanelet2.io.Origin(35.9, 139.9)))
    rules = lanelet2.traffic_rules.create("de", "vehicle")
    graph = lanelet2.routing.RoutingGraph(theirs, rules)
    roads = sorted((lanelet for lanelet in theirs.laneletLayer if rules.canPass(lanelet)), key=lambda ll: ll.id)
    for i, j in (np.random.default_rng(seed).choice(len(roads), 2, replace=False) for seed in range(150)):
        path = graph.shortestPath(roads[i], roads[j], 0, False)
        route = ours.distances.route(*(Match(ours.lane_index(roads[n].id), 0.0, 0.0) for n in (i, j)), False)
        assert (route is None) == (path is None)
        if route:
            assert route.along == pytest.approx(sum(ours.length(ll.id) for ll in list(path)[:-1]), rel=0.01)
