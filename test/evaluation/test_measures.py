"""Each measure against a closed form."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.signal import savgol_filter
from support import scenarios as s
from support.judged import coasting, front_of, scripted
from support.osm import Osm, bend

from sim_nodes import Simulation
from sim_nodes.evaluation.measures import MEASURES

STEPS = [0.01, 0.03, 0.5]
WHEEL_BASE = 2.5


def accelerate(simulation, acceleration, seconds, steering=0.0):
    simulation.command(steering, acceleration)
    simulation.step(seconds)


@pytest.mark.parametrize("step", STEPS)
def test_steps_of_acceleration_read_as_themselves_and_as_a_jerk_of_their_size(field, step):
    simulation = coasting(field, 0, 0, speed=5, step=step)
    accelerate(simulation, 2.0, 3)
    accelerate(simulation, 0.0, 3)
    accelerate(simulation, -3.0, 3)
    found = simulation.measures
    assert (found["max_acceleration"], found["max_deceleration"], found["max_jerk"]) == approx((2, 3, 3))
    assert (found["max_lateral_acceleration"], found["max_yaw_rate"]) == (0, 0)
    assert found["ego_distance"] == approx(24 + 33 + 19.5)


def test_a_ramp_of_acceleration_reads_as_its_slope(field):
    simulation = coasting(field, 0, 0)
    for tick in range(200):
        accelerate(simulation, 1.5 * (tick + 0.5) / 100, 0.01)
    assert (simulation.measures["max_jerk"], simulation.measures["max_total_jerk"]) == approx((1.5, 1.5), rel=1e-6)


def test_jerk_is_the_savitzky_golay_derivative_that_nuplan_takes(field):
    accelerations = np.random.default_rng(0).uniform(-2, 2, 40)
    simulation = coasting(field, 0, 0, speed=10, step=0.1)
    for acceleration in accelerations:
        accelerate(simulation, acceleration, 0.1)
    slopes = savgol_filter(np.append(np.zeros(14), accelerations), 15, 2, deriv=1, delta=0.1)[7:-7]
    assert simulation.measures["max_jerk"] == approx(np.abs(slopes).max(), rel=1e-6)


@pytest.mark.parametrize("step", STEPS)
def test_a_circle_has_its_centripetal_acceleration_and_its_yaw_rate(field, step):
    speed, radius = 6.0, 12.0
    simulation = coasting(field, 0, -12, speed=speed, step=step, wheel_base=WHEEL_BASE)
    accelerate(simulation, 0.0, 6, math.atan(WHEEL_BASE / radius))
    found, sideways, rate = simulation.measures, speed**2 / radius, speed / radius
    assert (found["max_lateral_acceleration"], found["max_total_jerk"]) == approx((sideways, sideways), rel=1e-4)
    assert (found["max_yaw_rate"], found["max_yaw_acceleration"]) == approx((rate, rate), rel=1e-4)
    assert found["max_jerk"] == approx(0, abs=1e-4)


@pytest.mark.parametrize("model", ["ph_single_track", "DELAY_STEER_ACC_GEARED"])
def test_a_gentle_stop_is_gentle_and_a_teleport_is_no_jolt(field, model):
    simulation = coasting(field, 0, 0, speed=5, model=model, require="comfort", duration=9)
    accelerate(simulation, -1.0, 7)
    assert simulation.ego.speed == 0
    simulation.teleport(50, 0, 0.0, speed=10)
    simulation.command(0.0, 0.0)
    assert simulation.run() == "success", simulation.reason
    assert simulation.measures["max_jerk"] == approx(1.0, abs=0.2)


def test_offset_and_overspeed_are_from_the_lanes_middle_and_its_limit(road):
    simulation = coasting(road, 10, -1.75, math.asin(-0.01), speed=12.5)
    simulation.step(4)
    assert (simulation.measures["max_lane_offset"], simulation.measures["max_overspeed"]) == approx((0.5, 2.5))


@pytest.mark.parametrize(("y", "heading", "expected"), [(-1.75, 0, 0), (1.75, 0, 20), (0.2, 0, 20), (1.75, math.pi, 0)])
def test_wrong_way_distance_is_that_driven_in_the_oncoming_lane(road, y, heading, expected):
    simulation = coasting(road, 200, y, heading, speed=5)
    simulation.step(4)
    assert simulation.measures["wrong_way_distance"] == approx(expected)


def test_neither_way_is_wrong_on_a_two_way_lane(tmp_path):
    simulation = coasting(Osm().straight(1, [0, 100], one_way="no").write(tmp_path), 80, 0, math.pi, speed=5)
    simulation.step(4)
    assert simulation.measures["wrong_way_distance"] == 0


def test_closing_on_a_slower_car_gives_the_gap_the_headway_and_both_times(road):
    simulation = coasting(road, 10, -1.75, speed=10)
    simulation.spawn("lead", simulation.pose_on_ground(60, -1.75), 4.0)
    simulation.step(5)
    (ahead, _, _), (length, _, _) = simulation.bounds("lead")
    gap = 50 - 6 * 5 - front_of(simulation) + ahead - length / 2
    found = simulation.measures
    assert (found["least_distance"], found["least_headway"]) == approx((gap, gap / 10))
    assert (found["least_time_to_collision"], found["least_closing_time_to_collision"]) == approx((gap / 6, gap / 6))


def test_an_oncoming_car_has_a_closing_time_but_no_time_to_collision_and_no_headway(tmp_path, road):
    close = s.by_entity(
        "ego",
        "TimeToCollisionCondition",
        value=2,
        freespace=True,
        rule="lessThan",
        relativeDistanceType="euclidianDistance",
        TimeToCollisionConditionTarget={"EntityRef": {"entityRef": "other"}},
    )
    other = {"other": (s.car(), s.teleport(s.world(100, 1.75, h=math.pi)), s.speed(5))}
    simulation = scripted(tmp_path, road, (s.teleport(s.world(10, -1.75)), s.speed(5)), other, s.act(s.succeed(close)))
    simulation.run()
    apart = 90 - 10 * simulation.time
    gap = math.hypot(apart - 2 * s.NOSE, 3.5 - 2 * s.HALF_WIDTH)
    closing = 10 * apart / math.hypot(apart, 3.5)
    found = simulation.measures
    assert found["least_closing_time_to_collision"] == approx(gap / closing)
    assert f"closing time to collision = {gap / closing:.6f}"[:-1] in simulation.reason
    assert (found["least_time_to_collision"], found["least_headway"]) == (None, None)


@pytest.mark.parametrize(
    ("y", "heading", "rear"),
    [(-1.75 - 1.225, math.pi / 2, 60 - s.HALF_WIDTH), (-0.3, 0, 60 - s.TAIL), (0.3, 0, None)],
    ids=["broadside", "partly in the way", "beside it"],
)
def test_headway_is_to_any_box_in_the_egos_way(tmp_path, road, y, heading, rear):
    other = {"other": (s.car(maxSpeed=0), s.teleport(s.world(60, y, h=heading)))}
    simulation = scripted(tmp_path, road, (s.teleport(s.world(10, -1.75)), s.speed(10)), other)
    assert simulation.measures["least_headway"] == (rear and approx((rear - 10 - s.NOSE) / 10))


def test_headway_runs_along_a_bend_and_over_a_joint(tmp_path):
    radius, angles = 30.0, np.linspace(-math.pi / 2, 0, 40)
    osm = Osm().lanelet(1, *bend((0, radius), radius, angles[:20])).lanelet(2, *bend((0, radius), radius, angles[19:]))
    others = {"crate": (s.obstacle(), s.teleport(s.lane(2, 10)))}
    simulation = scripted(tmp_path, osm.write(tmp_path), (s.teleport(s.lane(1, 5)), s.speed(8)), others)
    gap = radius * (angles[19] - angles[0]) - 5 + 10 - 0.5 - s.NOSE
    assert simulation.measures["least_headway"] == approx(gap / 8, abs=2e-3)


@pytest.mark.parametrize("step", STEPS)
def test_impact_speed_is_the_relative_speed_at_first_contact(road, step):
    simulation = coasting(road, 10, -1.75, speed=20, step=step)
    simulation.spawn("crate", simulation.pose_on_ground(50, -1.75), body="obstacle")
    gap = 40 - front_of(simulation) - simulation.bounds("crate").size[0] / 2
    accelerate(simulation, -4.0, 4)
    speed = math.sqrt(20**2 - 2 * 4 * gap)
    assert simulation.measures["impact_speed"] == approx(speed, abs=2e-3)
    assert simulation.violations[0].time == approx((20 - speed) / 4, abs=1e-3)
    assert simulation.margins["collision"] == -simulation.measures["impact_speed"]


@pytest.mark.parametrize("step", STEPS)
def test_progress_is_the_share_of_the_way_to_the_goal(tmp_path, step):
    path = Osm().straight(1, [0, 40]).straight(2, [40, 91]).straight(3, [91, 200]).write(tmp_path)
    ego = s.teleport(s.world(10, 0)), s.goal(s.world(90, 0)), s.speed(11)
    simulation = scripted(tmp_path, path, ego, settings={"step": step})
    assert simulation.measures["progress"] == 0
    simulation.step(3)
    assert simulation.measures["progress"] == approx(33 / 80)
    simulation.step(6)
    assert simulation.measures["progress"] == 1


def test_a_second_goal_adds_to_the_route_of_the_built_in_driver(tmp_path, road):
    ego = {"ego": (s.car(isEgo=True), s.teleport(s.world(10, -1.75)), s.goal(s.world(30, -1.75)))}
    onward = s.act(s.event(s.goal(s.world(110, -1.75)), s.after(15)), actors="ego")
    simulation = s.play(tmp_path, ego, onward, map=road)
    simulation.step(14)
    assert simulation.measures["progress"] == 1
    simulation.step(6)
    assert simulation.measures["progress"] == approx((simulation.ego.x - 10) / 100, abs=1e-3)


def test_what_has_nothing_to_measure_is_none(tmp_path, road):
    alone = Simulation(road).measures
    assert list(alone) == list(MEASURES)
    assert (alone["progress"], alone["least_distance"], alone["impact_speed"]) == (None, None, 0)
    no_ego = s.play(tmp_path, {"a": (s.car(), s.teleport(s.world(10, -1.75)))}, map=road)
    assert (no_ego.measures["max_jerk"], no_ego.margins) == (None, {})
    never_placed = s.play(
        tmp_path, {"ego": (s.car(isEgo=True),)}, map=road, settings={"require": "comfort", "duration": 1}
    )
    assert (never_placed.run(), never_placed.measures["max_jerk"]) == ("failure", None)
