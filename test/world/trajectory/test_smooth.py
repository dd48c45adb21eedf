"""Mode follow."""

import math

import numpy as np
import pytest
from pytest import approx
from support.trajectories import CAR, ORIGIN, assert_within, curvatures, follow, positions, trace, velocities

CIRCLE = [(30 * math.sin(a), 30 - 30 * math.cos(a), 0) for a in np.arange(1, 24) * math.pi / 12]


def miss(rows, point):
    return np.hypot(rows["x"] - point[0], rows["y"] - point[1]).min()


def test_a_circle_is_driven_at_the_stated_lateral_acceleration(flat):
    rows = trace(follow(flat, CIRCLE, cruise=20.0, smooth=True, closed=True), 200)[3000:]
    assert np.hypot(rows["x"], rows["y"] - 30) == approx(30, abs=0.01)
    assert rows["speed"] == approx(math.sqrt(3 * 30), rel=0.01)
    assert_within(rows)


def test_a_gentle_path_goes_through_its_vertices_and_keeps_its_speed(flat):
    points = [(40, 0, 0), (80, 3.5, 0), (200, 3.5, 0)]
    rows = trace(follow(flat, points, speed=10.0, smooth=True), step=0.001)
    assert max(miss(rows, point) for point in points) < 0.006
    assert rows["speed"][rows["x"] < 170] == approx(10.0)


def test_a_time_comes_before_comfort_in_a_bend(flat):

    hurried, calm = (
        trace(follow(flat, [(100, 0, 0), (100, 100, 0, time)], smooth=True), time) for time in (14.0, 35.0)
    )
    lateral = [np.abs(np.diff(rows["heading"]) / 0.01 * rows["speed"][1:]).max() for rows in (hurried, calm)]
    assert lateral[0] > 3.5
    assert lateral[1] == approx(3.0, rel=0.02)
    for rows in (hurried, calm):
        assert positions(rows)[-1] == approx((100, 100, 0), abs=1e-6)
        assert_within(rows)


def test_a_last_vertex_inside_the_turning_circle_takes_a_loop(flat):
    follower = follow(flat, [(1, 2, 0)], cruise=2.0, smooth=True)
    rows = trace(follower)
    assert positions(rows)[-1] == approx((1, 2, 0), abs=1e-6)
    assert np.abs(curvatures(rows)).max() <= CAR.max_curvature
    assert "loops round" in follower.warnings[0]


def test_a_pedestrian_turns_about_within_a_metre_or_two(flat):
    rows = trace(follow(flat, [(-10, 0, 0)], cruise=1.0, limits=CAR._replace(max_curvature=math.inf), smooth=True))
    assert np.abs(np.diff(np.unwrap(rows["heading"]))).max() < 0.03
    assert max(rows["x"].max(), np.abs(rows["y"]).max()) < 2


@pytest.mark.parametrize("seed", range(30))
def test_any_polyline_is_followed_within_the_limits(flat, seed):
    random = np.random.default_rng(seed)
    points = np.cumsum(random.normal(0, 40, (random.integers(2, 7), 3)) * (1, 1, 0), axis=0)
    pose, closed = ORIGIN._replace(heading=random.uniform(-3, 3)), seed % 3 == 0
    follower = follow(flat, points.tolist(), pose, cruise=random.uniform(3, 15), smooth=True, closed=closed)
    rows = trace(follower, 400 if closed else None)
    assert_within(rows)
    turn = np.diff(np.unwrap(rows["heading"]))
    assert abs(turn[:10].sum()) < 1e-3
    assert np.abs(turn / 0.01 * rows["speed"][1:]).max() < 3.1
    assert np.abs(curvatures(rows)).max() <= CAR.max_curvature
    assert np.abs(np.diff(curvatures(rows))).max() < 0.03
    assert max(miss(rows, point) for point in points) < 1.5 / CAR.max_curvature
    assert closed or positions(rows)[-1] == approx(points[-1], abs=1e-6)
    mean = (velocities(rows)[1:] + velocities(rows)[:-1]) / 2
    assert np.abs(np.cumsum(mean * 0.01, axis=0) - positions(rows)[1:]).max() < 0.002
