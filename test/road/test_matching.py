import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.data import KASHIWANOHA, town_or_sample
from support.osm import Osm

from sim_nodes import LanePosition, SimError, load_map
from sim_nodes.road.matching import Match, Matcher, match_onward

MATCHER = Matcher(2.2, 1, False)


@given(st.sampled_from(["100", "101", "153", "203", "258"]), st.floats(0.001, 0.999), st.floats(-1.7, 1.7))
def test_a_lane_position_is_found_again_from_its_pose(town, lane, fraction, offset):
    position = LanePosition(lane, fraction * town.length(lane), offset)
    pose = town.pose(position)
    found = town.match(pose.x, pose.y, pose.z, pose.heading)
    assert found.lane == lane
    assert found[1:] == pytest.approx(position[1:], abs=1e-6)


def test_nothing_matches_too_far_too_high_or_across(town):
    assert town.match(40, -1.75, heading=0.7).lane == "100"
    assert town.match(40, -1.75, heading=0.9) is None
    assert town.match(40, -4.2) is None
    assert town.match(15, -1.75, z=1.2) is None
    assert town.match(math.nan, 0) is None
    assert town.match(1e300, 0) is None


def follow(town, positions, route=()):
    match = Match(town.lane_index(positions[0].lane), positions[0].s, 0.0)
    route = np.array([town.lane_index(lane) for lane in route] + [-1])
    return [
        town.lane_ids[(match := match_onward(town.tables, town.pose(p), MATCHER, match, route)).lane] for p in positions
    ]


def test_the_match_does_not_flip_back_at_a_joint(town):
    end = town.length("100")
    jitter = [LanePosition("100", end - 0.01), LanePosition("101", 0.01)] * 3
    assert follow(town, jitter) == ["100"] + ["101"] * 5
    assert follow(town, [LanePosition("101", 0.01), LanePosition("100", end - 0.5)]) == ["101", "100"]


@pytest.mark.parametrize("branch", ["400", "401", "402"])
def test_at_a_fork_the_route_decides(town, branch):
    positions = [LanePosition("104", town.length("104") - 0.1), *(LanePosition(branch, s) for s in (0.1, 1.0, 5.0))]
    assert follow(town, positions, ["104", branch]) == ["104", branch, branch, branch]


def test_without_a_route_the_match_ends_up_on_the_branch_that_is_driven(town):
    positions = [LanePosition("104", town.length("104") - 0.1), *(LanePosition("401", s) for s in range(1, 20))]
    assert follow(town, positions)[-5:] == ["401"] * 5


@pytest.mark.parametrize("name", ["town", KASHIWANOHA, "opendrive/Town03.xodr"])
@pytest.mark.parametrize(("columns", "headed"), [(2, False), (3, False), (3, True)])
def test_a_batch_matches_as_each_of_its_points_does(name, columns, headed):
    road_map, rng = load_map(town_or_sample(name)), np.random.default_rng(columns + headed)
    knots = rng.choice(road_map.tables.knots, 3000)
    points = np.column_stack([knots["x"], knots["y"], knots["z"]]) + rng.normal(0, (2, 2, 0.5), (3000, 3))
    points[:3, 0] = np.nan, np.inf, 1e300
    headings = rng.uniform(-4, 4, 3000) if headed else None
    found = road_map.match_many(points[:, :columns], headings)
    assert list(found.lane[:3]) == [-1] * 3
    assert 0.1 < np.mean(found.lane >= 0) < 0.99
    for n in range(3, 3000):
        one = road_map.match(*points[n, :columns], heading=headings[n] if headed else None)
        assert (one and one.lane) == (road_map.lane_ids[found.lane[n]] if found.lane[n] >= 0 else None)
        np.testing.assert_allclose((found.s[n], found.offset[n]), one[1:] if one else np.nan, atol=1e-6)


def test_a_batch_of_the_wrong_shape_is_refused(town):
    assert len(town.match_many(np.zeros((0, 3))).lane) == 0
    for points, headings in (([1, 2, 3], None), ([[1, 2, 3, 4]], None), ([[1, 2]], [0, 1]), ([["a", "b"]], None)):
        with pytest.raises(SimError, match="rows of x, y"):
            town.match_many(points, headings)


@pytest.mark.parametrize("camber", [0.0, 0.15])
def test_a_wide_lane_matches_as_far_as_its_bounds(tmp_path, camber):
    osm = Osm().straight(1, [0, 100], lambda x, y: camber * y, width=30).straight(2, [0, 100], y=40)
    road_map = load_map(osm.write(tmp_path))
    ys = [-15.1, -14.9, -6.0, 3.0, 14.9, 15.1, 42.2, 42.4]
    lanes = [None, "1", "1", "1", "1", None, "2", None]
    found = [road_map.match(50, y) for y in ys]
    assert [each and each.lane for each in found] == lanes
    assert [each.offset for each in found[1:5]] == pytest.approx(ys[1:5])
    assert road_map.match_many([(50, y) for y in ys]).lane.tolist() == [-1, 0, 0, 0, 0, -1, 1, -1]
