"""Height, pitch and 3D distance on hills, bridges and off the lanes."""

import math

import numpy as np
import pytest
from pytest import approx
from support.data import SLOPE, town_or_sample
from support.osm import Osm, plane
from support.trajectories import (
    at,
    follow,
    measured_speeds,
    ns,
    on_ground,
    positions,
    surface_errors,
    trace,
    velocities,
)

from sim_nodes import load_map
from sim_nodes.road.road_map import LanePosition


def assert_exact(road, rows, last, cruise):
    height, pitch = surface_errors(road, rows)
    assert height < 1e-6
    assert pitch < 1e-4
    assert math.dist(positions(rows)[-1], last) < 0.003
    assert np.diff(rows["remaining"]).max() <= 0
    straight = np.abs(np.diff(np.unwrap(rows["heading"]))) < 0.05  # a chord across a corner is short
    steady = (rows["speed"][:-1] == cruise) & (rows["speed"][1:] == cruise) & straight
    assert measured_speeds(rows)[steady] == approx(cruise, rel=0.005)
    assert np.linalg.norm(velocities(rows), axis=1) == approx(rows["speed"], rel=0.001)
    return steady.sum()


def hill(folder, height):
    return load_map(Osm().straight(1, np.arange(-10, 161), height, width=7).write(folder))


def test_on_a_grade_of_one_in_two_distance_is_the_hypotenuse(tmp_path):
    road = load_map(plane(tmp_path, grade=0.5))
    first, later = (at(follow(road, [(100, 0, 0)], on_ground(road, 0, 0), 10.0), time) for time in (0, 5))
    assert first.remaining == approx(math.hypot(100, 50))
    assert (later.x, later.z, later.vz) == approx((100 / 5**0.5, 50 / 5**0.5, 10 / 5**0.5))
    assert later.pitch == approx(-math.atan(0.5))


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("name", ["town", SLOPE])
def test_every_lane_is_driven_on_its_own_surface(name, smooth):
    road, cruised = load_map(town_or_sample(name)), 0
    for lane in road.description.lanes:
        ids = [lane.id, *(road.lane_ids[k] for k in lane.successors[:1])]
        stops = [(id, s) for id in ids for s in np.linspace(0, road.length(id), int(road.length(id) / 8) + 3)[1:]]
        points = [road.pose(LanePosition(*stop))[:3] for stop in stops]
        rows = trace(follow(road, points, road.pose(LanePosition(lane.id, 0)), cruise=10.0, smooth=smooth))
        cruised += assert_exact(road, rows, points[-1], 10.0)
        assert np.abs(np.diff(rows["z"])).max() < 0.06
    assert cruised > 100


@pytest.mark.parametrize("seed", range(8))
def test_random_hills_waypoints_and_steps(tmp_path, seed):
    random = np.random.default_rng(seed)
    k, phase, grade = random.uniform(0.05, 0.2, 2), random.uniform(0, 6, 2), random.uniform(0.1, 0.25, 2)
    road = hill(tmp_path, lambda x, y: float(np.sum(grade / k * np.sin(k * x + phase))) + 0.03 * y)
    for smooth in (False, True):
        xs = np.arange(20, 150, 20) + random.uniform(-6, 6, 7)
        points = [on_ground(road, x, random.uniform(-2, 2))[:3] for x in xs]
        pose, cruise = on_ground(road, 0, 0), random.uniform(2, 10)
        rows = trace(follow(road, points, pose, cruise=cruise, smooth=smooth))
        assert assert_exact(road, rows, points[-1], cruise) > 100

        timed = [(*point, random.uniform(5, 9)) for point in points]
        due, step = np.cumsum([point[3] for point in timed]), int(random.integers(2, 100))
        assert positions(follow(road, timed, pose, smooth=smooth).sample((due * 1e9).astype(int))) == approx(
            np.array(points), abs=0.005
        )
        fine, ticking = (follow(road, timed, pose, smooth=smooth) for _ in range(2))
        rows = trace(fine, due[-1], 0.001)
        ticks = [ticking.sample(np.array([n * ns(0.001)])) for n in range(0, len(rows), step)]
        assert np.concatenate(ticks).tobytes() == rows[::step].tobytes()
        if smooth:
            assert (positions(rows)[2:] - positions(rows)[:-2]) / 0.002 == approx(velocities(rows)[1:-1], abs=1e-4)


def test_a_bridge_and_the_road_under_it_keep_their_own_heights(tmp_path):
    osm = Osm().straight(1, np.arange(-60, 61, 2), lambda x, y: 3 + 3 * math.cos(x * math.pi / 60))
    road = load_map(osm.lanelet(2, *([(x, y, 0) for y in (-60, 60)] for x in (-2, 2))).write(tmp_path))
    over = trace(follow(road, [(55, 0, 0)], on_ground(road, -55, 0), 5.0))
    under = trace(follow(road, [(0, 55, 0)], on_ground(road, 0, -55, math.pi / 2), 5.0))
    assert over["z"] == approx(3 + 3 * np.cos(over["x"] * math.pi / 60), abs=0.01)
    assert under["z"] == approx(0, abs=0.01)
    off_the_edge = trace(follow(road, [(0, 40, 0)], on_ground(road, 0, 0, math.pi / 2, near=6), 2.0))
    assert measured_speeds(off_the_edge).max() < 2.01
    assert off_the_edge["z"][-1] == approx(0, abs=0.01)


def test_a_gap_between_lanes_is_crossed_on_the_ground(tmp_path):
    def height(x, y):
        return 2 * math.sin(x / 15)

    road = load_map(Osm().straight(1, np.arange(21), height).straight(2, np.arange(27, 60), height).write(tmp_path))
    last = on_ground(road, 55, 0)[:3]
    assert assert_exact(road, trace(follow(road, [last], on_ground(road, 1, 0), 5.0)), last, 5.0)


@pytest.mark.parametrize("smooth", [False, True])
def test_it_leaves_a_lane_climbs_to_the_vertex_and_lands_with_no_jump(tmp_path, smooth):
    road = hill(tmp_path, lambda x, y: 0.1 * x + 0.05 * y)
    points = [(40, 20, 8), (60, 30, 12), (80, 20, 10), (120, 0, 12), (140, 0, 14)]
    rows = trace(follow(road, points, on_ground(road, 0, 0, 0.46), 3.0, smooth=smooth))
    for point in points:
        assert np.linalg.norm(positions(rows) - point, axis=1).min() < 0.06
    assert measured_speeds(rows).max() < 3.003
    straight = np.abs(np.diff(rows["heading"])) < 0.05
    assert np.abs(np.diff(rows["pitch"]))[straight].max() < 0.01
    assert np.abs(np.diff(rows["roll"]))[straight].max() < 0.01
    middle = rows[np.argmin(np.abs(rows["x"] - 50))]
    assert middle.pitch == approx(-math.atan(4 / math.hypot(20, 10)), abs=0.01)
    assert surface_errors(road, rows[rows["x"] > 116])[0] < 1e-6


@pytest.mark.parametrize("lift", [-0.4, 0.15, 0.9, 3.0])
def test_a_start_off_the_surface_eases_onto_it(tmp_path, lift):
    road = load_map(plane(tmp_path, grade=0.2))
    pose = on_ground(road, 0, 0)._replace(z=lift, pitch=0.0, roll=0.1)
    rows = trace(follow(road, [(60, 0, 12)], pose, 3.0))
    assert rows[0].tolist()[:6] == pose
    assert measured_speeds(rows).max() < 3.003
    assert np.abs(np.diff(rows["pitch"])).max() < 0.015
    assert surface_errors(road, rows[rows["x"] > 52]) == approx((0, 0), abs=1e-6)


@pytest.mark.parametrize("smooth", [False, True])
def test_laps_over_a_hill_join_up_and_do_not_depend_on_the_step(tmp_path, smooth):
    road = hill(tmp_path, lambda x, y: 2 * math.sin(x / 15))
    pose = on_ground(road, 0, 0)._replace(z=0.3)
    points = [(50, 0, 0, 12), (50, 40, 3), (0, 40, -1, 18)]
    whole, ticking = (follow(road, points, pose, closed=True, smooth=smooth) for _ in range(2))
    rows = trace(whole, 300)
    assert (measured_speeds(rows) <= 1.001 * np.maximum(rows["speed"][1:], rows["speed"][:-1]) + 1e-4).all()
    assert np.concatenate([ticking.sample(np.array([ns(t)])) for t in range(301)]).tobytes() == rows[::100].tobytes()


def test_a_recording_with_no_heights_leaves_a_raised_lane_by_a_ramp(tmp_path):
    road = hill(tmp_path, lambda x, y: 3.0)
    points = [(50, k / 10, 0, 0.02) for k in range(1, 600)] + [(50, 80, 0, 8)]
    rows = trace(follow(road, points, on_ground(road, 50, 0, math.pi / 2, near=3), 5.0))
    assert (rows["z"][0], rows["z"][-1]) == approx((3, 0))
    assert np.abs(rows["pitch"]).max() < 0.45
    assert rows["y"][:1100] == approx(np.arange(1100) * 0.05, abs=0.1)
