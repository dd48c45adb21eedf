"""What a scenario tells the ego, the built-in driver does, or the run ends in error."""

import logging
import math

import numpy as np
import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support import xodr as x
from support.asam import at, car
from support.command import read_csv, sim_nodes

from sim_nodes.vehicle.settings import PLANTS

MODELS = [*PLANTS, "DELAY_STEER_ACC_GEARED"]


def change(lanes, when, seconds=3):
    return s.event(s.lane_change({"entityRef": "a", "value": lanes}, "sinusoidal", "time", seconds), s.after(when))


@pytest.mark.parametrize("model", MODELS)
def test_it_overtakes_through_the_oncoming_lane_along_the_curve_that_it_is_told(play, model):
    simulation = play({"a": car(at(0), 10)}, change(1, 1), change(-1, 8), model=model)
    states = s.history(simulation, "a", 16)
    assert (max(state.y for state in states), states[400].y) == approx((1.75, 1.75), abs=0.2)
    if model in PLANTS:  # The third model steers half a second late, and so begins behind the curve.
        out, back = (np.clip(np.arange(len(states)) * 0.02 - start, 0, 3) for start in (1, 8))
        told = -1.75 + 1.75 * (np.cos(math.pi * back / 3) - np.cos(math.pi * out / 3))
        assert [state.y for state in states] == approx(told, abs=0.35)
    assert (states[-1].y, states[-1].speed, simulation.violations) == (approx(-1.75, abs=0.1), approx(10, abs=0.05), [])


def test_it_drives_on_against_a_lane_round_a_bend_and_over_a_joint(play):
    simulation = play({"a": car(at(140, road="bend", h=math.pi), 10)})
    states = s.history(simulation, "a", 10)
    assert [math.hypot(state.x, state.y - 200) for state in states] == approx([101.75] * len(states), abs=0.1)
    assert simulation.measures["wrong_way_distance"] == approx(100, abs=1)
    simulation = play({"a": car(at(350, 1, h=math.pi), 10)})
    simulation.step(10)
    assert simulation.ego[1:3] == approx((450, 1.75), abs=0.2)


def test_in_the_oncoming_lane_it_still_stops_at_its_own_red_light(play):
    red = a.nest(
        "GlobalAction/InfrastructureAction/TrafficSignalAction/TrafficSignalStateAction",
        {"name": "light", "state": "red"},
    )
    simulation = play({"a": car(at(220), 10)}, s.event(red), change(1, 0))
    simulation.step(16)
    assert (simulation.ego.x + s.NOSE, simulation.ego.y, simulation.ego.speed) == approx((299, 1.75, 0), abs=0.4)


def test_with_a_goal_it_stays_in_the_lane_that_it_was_told_until_the_goal_needs_it_back(play):
    for lanes, y in ((1, 1.75), (-1, -5.25)):
        simulation = play({"a": car(at(170), 10, s.goal(at(50, 1, road=2)))}, change(lanes, 1))
        states = s.history(simulation, "a", 28)
        assert (states[700].y, states[-1].y) == approx((y, -1.75), abs=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_it_stops_and_then_backs_round_a_bend(play, model):
    back = s.event(s.speed(-2, "linear", "rate", 1), s.after(1))
    states = s.history(play({"a": car(at(100, road="bend"), 2)}, back, model=model), "a", 20)
    assert [math.hypot(state.x, state.y - 200) for state in states] == approx([101.75] * len(states), abs=0.05)
    assert states[-1].speed == approx(-2, abs=0.03)
    assert (states[-1].lane_position.s - states[0].lane_position.s) == approx(2 - 2 * 15, abs=3)
    assert max(abs(state.acceleration) for state in states) < 2


def test_in_reverse_it_stops_for_what_is_behind_and_at_the_roads_start(play):
    simulation = play({"a": car(at(40), -3), "b": car(at(10))})
    simulation.step(15)
    assert (simulation.ego.x - s.TAIL - (10 + s.NOSE), simulation.ego.speed) == approx((2.5, 0), abs=0.4)
    simulation = play({"a": car(at(20), -3)})
    simulation.step(12)
    assert (simulation.ego.x - s.TAIL, simulation.ego.speed) == approx((1, 0), abs=0.4)


@pytest.mark.parametrize("speed", [3, -2])
def test_it_follows_a_trajectory_off_the_lanes_forwards_or_in_reverse(play, speed):
    sign = math.copysign(1, speed)
    arc = [s.world(100 + sign * 12 * math.sin(n / 20), -13.75 + 12 * math.cos(n / 20)) for n in range(32)]
    simulation = play({"a": car(at(100), speed, a.follow(a.polyline(*arc)))}, allow="off_road")
    states = s.history(simulation, "a", 17 / abs(speed))
    assert [math.hypot(state.x - 100, state.y + 13.75) for state in states] == approx([12] * len(states), abs=0.3)
    assert states[-1].heading == approx(-sign * 17 / 12, abs=0.2)


def test_it_rounds_a_polylines_slight_corners_without_slowing(play):
    line = a.polyline(at(0), at(60), at(110, -2), at(300, -2))
    states = s.history(play({"a": car(at(0), 20, a.follow(line))}), "a", 9)
    told = np.interp([state.x for state in states], [60, 110], [-1.75, -5.25])
    assert [state.y for state in states] == approx(told, abs=0.3)
    assert min(state.speed for state in states) > 19.5


def test_a_trajectory_that_no_car_could_follow_is_an_error(play):
    there_and_back = a.polyline(s.world(100, -1.75), s.world(120, -1.75), s.world(100, -2.5), s.world(80, -2.5))
    simulation = play({"a": car(at(100), 3, a.follow(there_and_back))})
    assert simulation.run() == "error"
    assert "'a' cannot follow its trajectory" in simulation.reason
    far_away = s.event(a.follow(a.polyline(s.world(0, -50), s.world(20, -50))), s.after(1))
    simulation = play({"a": car(at(100), 3)}, far_away)
    assert (simulation.run(), simulation.reason) == (
        "error",
        "'a' is not on its trajectory, and no lane leads it there",
    )


def test_the_lanes_take_it_to_a_trajectory_that_begins_ahead_and_one_behind_is_an_error(play):
    ahead = s.event(a.follow(a.polyline(at(50), at(70), at(90, -2), at(200, -2))), s.after(0.1))
    simulation = play({"a": car(at(0, -2), 8)}, ahead)
    states = s.history(simulation, "a", 16)
    assert (max(state.y for state in states), states[-1].y) == approx((-1.75, -5.25), abs=0.3)
    simulation = play({"a": car(at(210, -2), 8)}, ahead)
    assert (simulation.run(), simulation.time < 1) == ("error", True)


def test_on_open_ground_it_goes_straight_on(play):
    simulation = play({"a": car(s.world(0, -40, h=0.3), 5)})
    simulation.step(4)
    assert simulation.ego[1:3] == approx((20 * math.cos(0.3), -40 + 20 * math.sin(0.3)), abs=0.1)


def test_a_goal_that_it_cannot_set_off_for_is_an_error(tmp_path):
    road = x.write(tmp_path, x.road(1, lanes=x.section(x.lane(-1))))
    for place, problem in ((at(50, h=math.pi), "faces against lane 1/0/-1"), (s.world(0, -40), "is on no lane")):
        entities = {"a": (s.car(), s.teleport(place), s.goal(at(90)))}
        simulation = s.play(tmp_path, entities, map=road, settings={"ego": "a"})
        assert simulation.run() == "error"
        assert f"'a' has a goal, but {problem}" in simulation.reason


@pytest.mark.parametrize(
    ("other", "lanes", "passed_at"),
    [(car(at(10, -2), 20), -1, (50 + s.NOSE + s.TAIL) / 10), (car(at(160, 1), 10), 1, 100 / 20)],
    ids=["faster from behind", "oncoming"],
)
def test_it_lets_another_by_before_it_changes_lanes_and_says_so(play, caplog, other, lanes, passed_at):
    simulation = play({"a": car(at(60), 10), "b": other}, change(lanes, 0))
    with caplog.at_level(logging.WARNING):
        states = s.history(simulation, "a", 12)
    began = 0.02 * next(n for n, state in enumerate(states) if abs(state.y + 1.75) > 0.05)
    assert passed_at < began < passed_at + 1.5
    assert (states[-1].y, simulation.violations) == (approx(-1.75 + 3.5 * lanes, abs=0.1), [])
    assert "waits for a gap before it moves over, because of 'b'" in caplog.text


def test_it_falls_back_behind_a_car_that_keeps_pace_with_it(play):
    simulation = play({"a": car(at(20), 10), "b": car(at(20, -2), 10)}, change(-1, 0))
    simulation.step(14)
    assert (simulation.ego.y, simulation.violations) == (approx(-5.25, abs=0.1), [])
    assert simulation.ego.x < simulation.entities["b"].x - 8


def test_a_lane_change_that_finds_no_gap_is_an_error(play):
    wall = (s.obstacle(300, 1), s.teleport(at(150, -2)))
    simulation = play({"a": car(at(20), 5), "wall": wall}, change(-1, 0))
    assert (simulation.run(), simulation.time) == ("error", approx(20, abs=0.1))
    assert "found no gap in 20 s: 'wall' is in the way" in simulation.reason


def test_it_looks_before_a_lane_change_that_its_route_needs(play):
    column = {f"b{n}": car(at(12 * n, -2), 12) for n in range(4)}
    simulation = play({"a": car(at(40), 10, s.goal(at(200, -2))), **column})
    simulation.step(22)
    assert (simulation.ego.y, simulation.violations) == (approx(-5.25, abs=0.1), [])
    assert simulation.measures["least_distance"] > 1.5


def test_a_lane_change_beyond_the_grip_takes_longer(play):
    simulation = play({"a": car(at(0), 30)}, change(-1, 0, seconds=0.5))
    states = s.history(simulation, "a", 6)
    assert simulation.measures["max_lateral_acceleration"] < 0.6 * 1.05 * 9.81
    assert (min(state.y for state in states), states[-1].y) == approx((-5.25, -5.25), abs=0.35)


def test_the_users_max_speed_goes_before_the_scenarios_with_a_warning(play, caplog):
    simulation = play({"a": car(at(0), 10)}, max_speed=6)
    with caplog.at_level(logging.WARNING):
        simulation.step(6)
    assert simulation.ego.speed == approx(6, abs=0.05)
    assert "told to go faster than its driver's max_speed" in caplog.text


def test_the_driver_node_gives_the_same_bits_through_a_pass_and_a_trajectory(tmp_path, roads):
    entities = {"a": car(at(40), 3), "b": car(at(47))}
    swerve = s.event(a.follow(a.polyline(at(60), at(70), at(80, -2), at(120, -2))), s.after(24))
    path = s.write(tmp_path, entities, s.act(swerve, actors="a"), map=roads)
    for name, *flags in (["one"], ["nodes", "--nodes"]):
        done = sim_nodes(
            "run", path, "--ego=a", "--duration=30", "--step=0.05", "--trace", tmp_path / f"{name}.csv", *flags
        )
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "one.csv").read_bytes() == (tmp_path / "nodes.csv").read_bytes()
    assert read_csv(tmp_path / "one.csv")["x"].max() > 75
