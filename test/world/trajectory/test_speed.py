"""Distance against time, on a level road."""

import math

import numpy as np
import pytest
from pytest import approx
from support.trajectories import CAR, ORIGIN, assert_within, at, follow, ns, positions, trace

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.world.trajectory.follower import Limits

NO_JERK_LIMIT = Limits(50.0, 2.0, 4.0, math.inf, math.inf, math.inf)


def test_untimed_drive_takes_the_time_of_its_s_curves(flat):
    # A change of speed v at jerk j takes 2 sqrt(v / j), at a mean speed of v / 2.
    follower = follow(flat, [(100, 0, 0)], cruise=12.0)
    assert at(follower, 4.0).speed == approx(12.0)
    assert at(follower, 4.0).x == approx(24.0)
    arrival = 100 / 12 + 4.0
    assert not follower.finished(ns(arrival - 1e-3))
    assert follower.finished(ns(arrival + 1e-6))
    end = at(follower, arrival + 1)
    assert (end.x, end.speed, end.acceleration, end.remaining) == approx((100, 0, 0, 0), abs=1e-9)


def test_timed_drive_is_the_trapezoid_that_arrives_on_time(flat):
    # 100 = 20 v - v² / (2 * 2) - v² / (2 * 4)
    follower = follow(flat, [(100, 0, 0, 20)], limits=NO_JERK_LIMIT)
    assert at(follower, 10).speed == approx(min(np.roots([3 / 8, -20, 100])), rel=1e-4)
    assert not follower.finished(ns(19.999))
    assert follower.finished(ns(20))


@pytest.mark.parametrize(("absolute", "times"), [(False, (5, None, 7, 8)), (True, (105, None, 112, 120))])
def test_relative_times_are_durations_and_absolute_ones_scenario_time(flat, absolute, times):
    points = [(x, 0, 0, time) for x, time in zip((20, 30, 70, 100), times, strict=True)]
    follower = follow(flat, points, start=100.0, absolute=absolute)
    assert [at(follower, time).x for time in (100, 105, 112, 120)] == approx([0, 20, 70, 100], abs=1e-6)


def test_it_looks_ahead_to_pass_a_vertex_fast_enough_for_the_next(flat):
    follower = follow(flat, [(20, 0, 0, 20), (50, 0, 0, 3), (150, 0, 0, 15)])  # from 1 m/s, 3 s cover 16.5 m at most
    rows = trace(follower)
    assert rows["x"][[2000, 2300, -1]] == approx([20, 50, 150], abs=0.002)
    assert rows["speed"].min() > -1e-3
    assert follower.warnings == []
    assert_within(rows)


def test_a_repeated_vertex_is_a_wait(flat):
    follower = follow(flat, [(0, 0, 0, 2), (30, 0, 0, 8), (30, 0, 0, 5), (60, 0, 0, 8), (60, 0, 0, 4)])
    rows = trace(follower)
    assert len(rows) == approx(2701, abs=1)
    for first, last, x in ((0, 200, 0), (1000, 1500, 30), (2300, 2700, 60)):
        assert rows["x"][first:last] == approx(x, abs=1e-9)
    assert_within(rows)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("points", [[], [(0, 0, 0)], [(0, 0, 0, 0), (0, 0, 0)]])
def test_a_path_of_no_length_is_finished_where_it_stands(flat, points, smooth):
    pose = ORIGIN._replace(heading=2.0)
    follower = follow(flat, points, pose, offset=1.0, smooth=smooth)
    assert follower.finished(0)
    assert at(follower, 3).tolist() == (*pose, 0, 0, 0, 0, 0, 0)
    assert not follow(flat, points, pose, closed=True, smooth=smooth).finished(ns(100))


def test_a_late_vertex_is_named_with_the_speed_that_it_needs(flat):
    with pytest.raises(ScenarioAbortedError, match=r"vertex 3 .* 180\.00 m in 2\.00 s .* 90 m/s"):
        follow(flat, [(10, 0, 0), (20, 0, 0, 5), (200, 0, 0, 2), (250, 0, 0, 30)])


def test_the_vertex_blamed_is_not_one_that_looking_ahead_would_meet(flat):
    with pytest.raises(ScenarioAbortedError, match="vertex 3 "):
        follow(flat, [(20, 0, 0, 20), (50, 0, 0, 3), (290, 0, 0, 4)])


def test_a_vertex_that_was_due_just_before_the_start_counts_as_passed(flat):
    follower = follow(flat, [(-0.5, 0, 0, 0), (99.5, 0, 0, 10), (200, 0, 0)], speed=10.0, start=0.05, absolute=True)
    assert trace(follower, 10, since=0.05)["vx"] == approx(10.0)


def test_a_start_too_fast_brakes_harder_and_warns(flat):
    follower = follow(flat, [(5, 0, 0, 10)], speed=15.0)
    rows = trace(follower)
    assert (rows["x"].max(), rows["x"][200]) == approx((5, 5))
    assert not follower.finished(ns(9.9))
    assert "brakes harder" in follower.warnings[0]


def test_a_start_rolling_backwards_turns_round_within_the_limits(flat):
    rows = trace(follow(flat, [(40, 0, 0, 12)], speed=-2.0))
    assert rows["vx"][0] == -2.0
    assert rows["x"].min() < -1
    assert rows["x"][-1] == approx(40)
    assert_within(rows)


def test_at_rest_with_no_speed_it_warns_and_leaves_when_given_one(flat):
    follower = follow(flat, [(40, 0, 0)])
    assert "stay at rest" in follower.warnings[0]
    assert at(follower, 50).x == 0
    assert not follower.finished(ns(50))
    follower.set_cruise_speed(ns(50), 5.0, None)
    assert trace(follower, since=50)["x"][-1] == approx(40)


@pytest.mark.parametrize(("rate", "after_2_s"), [(1.0, 7.0), (math.inf, 10.0), (None, 9.0)])
def test_a_new_cruise_speed_is_taken_at_its_rate(flat, rate, after_2_s):
    follower = follow(flat, [(200, 0, 0)], speed=5.0, limits=NO_JERK_LIMIT)
    follower.set_cruise_speed(ns(4), 10.0, rate)
    assert (at(follower, 4).x, at(follower, 4).speed) == approx((20, 10 if rate == math.inf else 5))
    assert at(follower, 6).speed == approx(after_2_s, abs=1e-3)
    assert trace(follower, since=6)["x"][-1] == approx(200)


def test_a_new_cruise_speed_waits_for_the_last_timed_vertex(flat):
    follower = follow(flat, [(50, 0, 0, 10), (200, 0, 0)], speed=5.0)
    follower.set_cruise_speed(ns(2), 8.0, math.inf)
    assert [at(follower, time).speed for time in (3, 10, 15)] == approx([5, 5, 8])


@pytest.mark.parametrize("closed", [False, True])
def test_a_new_cruise_speed_at_every_tick_keeps_the_limits_and_the_stop(flat, closed):
    follower, speeds = follow(flat, [(80, 0, 0)], closed=closed), np.random.default_rng(1).uniform(0, 15, 40)
    rows = []
    for tick in range(800):
        follower.set_cruise_speed(ns(tick * 0.05), speeds[tick // 20], None)
        rows.append(follower.sample(ns(tick * 0.05) + ns(0.01) * np.arange(5)))
    assert_within(np.concatenate(rows))
    assert closed or rows[-1]["x"] == approx(80)
    assert not any("harder" in warning for warning in follower.warnings)


def test_the_offset_skips_distance_but_not_time(flat):
    follower = follow(flat, [(0, 30, 0, 4), (0, 0, 0, 4), (60, 0, 0, 4)], offset=40.0)
    rows = trace(follower)
    assert rows["y"] == approx(0)
    assert len(rows) == approx(1201, abs=1)


def test_a_closed_path_repeats_its_durations_through_the_start(flat):
    follower = follow(flat, [(30, 0, 0, 8), (30, 40, 0, 8)], closed=True)
    rows = trace(follower, 160)
    assert positions(rows[800::1600]) == approx(np.tile((30, 0, 0), (10, 1)), abs=0.02)
    assert positions(rows[1600::1600]) == approx(np.tile((30, 40, 0), (10, 1)), abs=0.02)
    assert np.hypot(rows["x"], rows["y"])[-1600:].min() < 0.1
    assert_within(rows)
    assert not follower.finished(ns(160))


def test_a_closed_path_holds_its_speed_once_absolute_times_are_past(flat):
    rows = trace(follow(flat, [(30, 0, 0, 6), (30, 40, 0, 14)], speed=5.0, closed=True, absolute=True), 300)
    assert rows["speed"] == approx(5.0)
    assert positions(rows[::2400]) == approx(0, abs=1e-6)


def test_a_later_lap_raises_when_its_turn_comes(flat):
    follower = follow(flat, [(2, 0, 0, 2), (200, 0, 0, 30)], closed=True)
    assert at(follower, 31).x > 150
    with pytest.raises(ScenarioAbortedError, match="vertex 1 "):
        at(follower, 33)


def test_an_endless_trajectory_is_refused(flat):
    with pytest.raises(ScenarioAbortedError, match="1e\\+12 m long"):
        follow(flat, [(1e12, 0, 0)])
    with pytest.raises(ScenarioAbortedError, match="2e\\+12 m long"):
        follow(flat, [(1e12, 0, 0), (5, 0, 0)], closed=True, offset=1e12)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("rate", "noise"), [(1, 0.0), (10, 0.01), (100, 0.0), (100, 0.01)])
def test_a_recording_is_followed_at_its_own_speed(flat, rate, noise, smooth):
    times = np.arange(40 * rate + 1) / rate
    w, jitter = 2 * math.pi / 20, np.random.default_rng(0).normal(0, noise, (len(times), 2))
    x = 3 * (times - np.sin(w * times) / w)  # stops half-way
    points = np.column_stack([x + jitter[:, 0], jitter[:, 1], 0 * x, times])
    follower = follow(flat, points.tolist(), absolute=True, smooth=smooth)
    rows = trace(follower, 40)
    assert rows["x"][:: 100 // rate] == approx(x, abs=0.001 + 4 * noise)
    assert rows["speed"] == approx(3 * (1 - np.cos(w * np.arange(4001) / 100)), abs=0.01 + 6 * noise)
    assert np.abs(rows["heading"]).max() < 0.3
    assert follower.finished(ns(40.01))
    assert follower.warnings == []
    assert_within(rows)


def test_a_recording_that_is_cut_off_in_motion_keeps_its_times(flat):
    follower = follow(flat, [(k / 10, 0, 0, 0.01) for k in range(1, 2001)], speed=10.0)
    rows = trace(follower)
    assert rows["speed"][:1995] == approx(10.0, rel=1e-4)
    assert rows["x"][-1] == approx(200, abs=0.01)
    assert "brakes harder" in follower.warnings[0]


def test_a_recording_that_outruns_the_limits_is_an_error(flat):
    with pytest.raises(ScenarioAbortedError, match="20 m/s"):
        follow(flat, [(2 * k, 0, 0, 0.1) for k in range(1, 100)])


@pytest.mark.parametrize("seed", range(25))
def test_times_taken_from_a_possible_drive_are_all_met(flat, seed):
    random = np.random.default_rng(seed)
    w, mean = random.uniform(0.2, 0.8), random.uniform(1, 4)  # its jerk peaks at mean w², within the limit
    total = 2 * math.pi / w * random.integers(1, 4)
    times = np.append(np.sort(random.uniform(0, total, random.integers(1, 10))), total)
    x = mean * (times - np.sin(w * times) / w)
    follower = follow(flat, [(x[k], 0, 0, times[k]) for k in range(len(x))], absolute=True)
    assert follower.sample((times * 1e9).astype(int))["x"] == approx(x, abs=0.005)
    assert follower.warnings == []
    assert_within(trace(follower), CAR)


def test_a_loop_too_short_to_slow_down_on_is_an_error(flat):
    with pytest.raises(ScenarioAbortedError, match="too short to slow down"):
        trace(follow(flat, [(0.02, 0, 0, 15)], speed=10.0, closed=True), 10)
