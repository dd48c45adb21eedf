"""Lights and stop signs, on a street whose line is at x = 50."""

import math

import numpy as np
import pytest
from pytest import approx
from support import scenarios as s
from support.judged import broken, scripted
from support.osm import Osm, bend
from support.signals import light, show

RADIUS = 10.0


def junction(folder, straight=7, left=7, between=0):
    """The approach forks at the line, or `between` metres later. The rule of each branch is a light's id, or None."""
    osm = Osm()
    rules = {id: light(osm, id) for id in {straight, left} - {None}}
    fork = 50 + between
    osm.straight(1, [0, 50], rules=[rules[straight]] if between else [])
    osm.lanelet(2, [(50, 1.75, 0), (0, 1.75, 0)], [(50, 5.25, 0), (0, 5.25, 0)])
    if between:
        osm.straight(5, [50, 50 + between / 2]).straight(6, [50 + between / 2, fork])
    own = {id: [rule] if not between else [] for id, rule in rules.items()}
    osm.straight(3, [fork, 150], rules=own.get(straight, []), turn_direction="straight")
    turn = bend((fork, RADIUS), RADIUS, np.linspace(-math.pi / 2, 0, 20))
    return osm.lanelet(4, *turn, rules=own.get(left, []), turn_direction="left").write(folder)


def approach(folder, path, *lights, y=0.0, speed=10.0, **settings):
    ego = s.teleport(s.world(20, y)), s.speed(speed)
    return scripted(folder, path, ego, {}, s.act(*lights), settings=settings)


def turn_left_at(simulation, x):
    simulation.step((x - simulation.ego.x) / 10)
    simulation.command(math.atan(simulation._settings.vehicle.wheel_base / RADIUS), 0.0)
    simulation.step(1.1)


AT_LINE = (30 - s.NOSE) / 10


@pytest.mark.parametrize("step", [0.01, 1.0])
def test_a_red_light_is_run_when_the_front_crosses_its_line(tmp_path, step):
    simulation = approach(tmp_path, junction(tmp_path), show(7, "red"), step=step, duration=4)
    assert simulation.run() == "failure"
    (violation,) = simulation.violations
    assert violation[:3] == ("red_light", approx(AT_LINE, abs=1e-4), "7")
    assert simulation.margins["red_light"] == approx(-10)


@pytest.mark.parametrize(
    ("lights", "expected"),
    [
        ([], []),
        ([("green", 0)], []),
        ([("yellow", 0)], []),
        ([("yellow", 0), ("red", AT_LINE + 0.011)], []),
        ([("yellow", 0), ("red", AT_LINE - 0.02)], ["red_light"]),
        ([("red", 0), ("green", AT_LINE - 0.02)], []),
    ],
)
def test_only_red_at_the_line_counts(tmp_path, lights, expected):
    simulation = approach(tmp_path, junction(tmp_path), *(show(7, *each) for each in lights))
    simulation.step(6)
    assert broken(simulation) == expected


@pytest.mark.parametrize(("past", "expected"), [(-2.0, []), (0.2, []), (0.4, ["red_light"])])
def test_a_stop_may_overshoot_the_line_by_30_cm(tmp_path, past, expected):
    simulation = approach(tmp_path, junction(tmp_path), show(7, "red"), model="IDEAL_STEER_ACC_GEARED")
    simulation.command(0.0, -100 / (2 * (30 - s.NOSE + past)))
    simulation.step(7)
    assert broken(simulation) == expected
    assert expected or simulation.margins["red_light"] == approx(0.3 - past, abs=0.01)


def test_to_stop_on_the_line_at_amber_and_go_on_at_red_is_to_run_it(tmp_path):
    lights = show(7, "yellow"), show(7, "red", 6.5)
    simulation = approach(tmp_path, junction(tmp_path), *lights, model="IDEAL_STEER_ACC_GEARED")
    simulation.command(0.0, -100 / (2 * (30 - s.NOSE + 0.1)))
    simulation.step(7)
    simulation.command(0.0, 1.0)
    simulation.step(2)
    assert broken(simulation) == ["red_light"]


def test_the_oncoming_lane_is_no_way_round_a_red_light(tmp_path):
    simulation = approach(tmp_path, junction(tmp_path), show(7, "red"), y=3.5)
    simulation.step(2.9)
    assert "red_light" in broken(simulation)


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize(
    ("layout", "lights", "forbidden"),
    [
        ({}, {7: "red, green solidOn left"}, "straight"),
        ({}, {7: "red, green solidOn up"}, "left"),
        ({"between": 12}, {7: "red, green solidOn left"}, "straight"),
        ({"between": 12}, {7: "red, green solidOn up"}, "left"),
        ({"left": 8}, {7: "red", 8: "green"}, "straight"),
        ({"left": 8}, {7: "green", 8: "red"}, "left"),
        ({"left": None}, {7: "red"}, "straight"),
    ],
)
def test_the_way_that_the_ego_takes_decides_which_light_holds(tmp_path, layout, lights, forbidden, turns):
    simulation = approach(tmp_path, junction(tmp_path, **layout), *(show(*each) for each in lights.items()))
    turn_left_at(simulation, 50 + layout.get("between", 0)) if turns else simulation.step(6)
    expected = [("red_light", approx(AT_LINE, abs=1e-4))] if turns == (forbidden == "left") else []
    assert [violation[:2] for violation in simulation.violations] == expected


def test_a_run_that_ends_soon_after_the_fork_is_judged_by_the_nearest_way(tmp_path):
    simulation = approach(tmp_path, junction(tmp_path), show(7, "red, green solidOn left"), duration=3.35)
    assert simulation.run() == "failure"


def test_a_line_holds_where_it_is_drawn_even_two_lanelets_before_its_rule(tmp_path):
    osm = Osm()
    osm.straight(1, [0, 52]).straight(2, [52, 56]).straight(3, [56, 150], rules=[light(osm, 7)])
    simulation = approach(tmp_path, osm.write(tmp_path), show(7, "red"))
    simulation.step(3)
    assert [violation[:2] for violation in simulation.violations] == [("red_light", approx(AT_LINE, abs=1e-4))]


def stop_sign(folder):
    osm = Osm()
    sign = osm.way([(50, -3, 2), (50, -4, 2)], type="traffic_sign", subtype="stop_sign")
    line = osm.way([(50, 1.75, 0), (50, -1.75, 0)], type="stop_line")
    rule = osm.rule(7, "traffic_sign", [("way", "refers", sign), ("way", "ref_line", line)])
    return osm.straight(1, [0, 150], rules=[rule]).write(folder)


@pytest.mark.parametrize("flashing", [False, True])
@pytest.mark.parametrize(("stop_before", "expected"), [(None, 1), (1.0, 0), (4.5, 0), (6.0, 1)])
def test_a_stop_sign_needs_a_stop_within_5_m_of_its_line(tmp_path, stop_before, expected, flashing):
    path = junction(tmp_path) if flashing else stop_sign(tmp_path)
    lights = [show(7, "red flashing")] if flashing else [s.event(s.command(":"))]
    simulation = approach(tmp_path, path, *lights, model="IDEAL_STEER_ACC_GEARED")
    if stop_before:
        simulation.command(0.0, -100 / (2 * (30 - s.NOSE - stop_before)))
        simulation.step(6)
        simulation.command(0.0, 1.0)
    simulation.step(5)
    assert (simulation.measures["stop_signs_run"], broken(simulation)) == (expected, [])
