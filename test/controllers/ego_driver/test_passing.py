"""The built-in driver behind something that is parked."""

import math

import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support import xodr as x
from support.asam import at, car
from support.osm import Osm

from sim_nodes import Simulation

PARKED = {"a": car(at(20), 10), "b": car(at(80))}
ASIDE = 2 * s.HALF_WIDTH + 0.7


def street(folder, *centre):
    """Return a road with a lane each way, whose centre line has these kinds from these places on."""
    marks = "".join(x.tag("roadMark", sOffset=place, type=kind) for place, kind in centre)
    return x.write(folder, x.road(1, length=400, lanes=x.section(x.lane(1), x.lane(-1), centre=marks)))


def has_passed(simulation, seconds=30, beyond=110):
    states = s.history(simulation, "a", seconds)
    assert simulation.violations == []
    assert simulation.measures["least_distance"] > 0.3
    assert states[-1].x < beyond or abs(states[-1].lane_position.offset) < 0.1
    return states[-1].x > beyond


@pytest.mark.parametrize("model", ["ph_single_track", "ph_four_wheel", "DELAY_STEER_ACC_GEARED"])
def test_it_stops_waits_and_passes_with_its_clearance(tmp_path, play, model):
    simulation = play(PARKED, map=street(tmp_path, (0, "broken")), model=model)
    states = s.history(simulation, "a", 35)
    assert 3 < 0.02 * sum(state.speed == 0 for state in states) < 6
    assert min(state.speed for state in states) >= 0
    abreast = [state.y for state in states if 80 < state.x < 80 + s.NOSE]
    assert abreast == approx([-1.75 + ASIDE] * len(abreast), abs=0.25)
    assert (states[-1].y, states[-1].speed, simulation.violations) == (approx(-1.75, abs=0.05), approx(10, abs=0.1), [])


@pytest.mark.parametrize(
    ("centre", "passes"),
    [
        ([(0, "solid")], False),
        ([(0, "broken"), (90, "solid")], False),
        ([(0, "solid"), (60, "broken"), (120, "solid")], True),
        ([(0, "solid broken")], True),
        ([(0, "broken solid")], False),
    ],
)
def test_it_passes_only_where_the_marking_allows_that_all_the_way(tmp_path, play, centre, passes):
    assert has_passed(play(PARKED, map=street(tmp_path, *centre))) == passes


@pytest.mark.parametrize(("subtype", "passes"), [("dashed", True), ("solid", False)])
def test_on_a_lanelet_map_it_passes_a_spawned_crate(tmp_path, subtype, passes):
    osm = Osm()
    middle = [(0, 0, 0), (200, 0, 0)]
    osm.way(middle, type="line_thin", subtype=subtype)
    osm.lanelet(1, middle, [(0, -3.5, 0), (200, -3.5, 0)]).lanelet(2, middle, [(200, 3.5, 0), (0, 3.5, 0)])
    simulation = Simulation(osm.write(tmp_path), step=0.05)
    simulation.teleport(10, -1.75, 0)
    simulation.spawn("crate", simulation.pose_on_ground(30, -1.75), body="obstacle")
    simulation.step(25)
    assert (simulation.ego.x > 50, simulation.violations) == (passes, [])


def test_it_keeps_to_its_lane_past_what_only_juts_into_it(tmp_path, play):
    simulation = play({"a": car(at(20), 10), "b": car(at(80, offset=-1.6))}, map=street(tmp_path, (0, "solid")))
    assert has_passed(simulation)
    assert simulation.measures["max_lane_offset"] == approx(ASIDE - 1.6, abs=0.1)


def test_it_waits_for_oncoming_traffic(tmp_path, play):
    simulation = play({**PARKED, "oncoming": car(at(390, 1), 12)}, map=street(tmp_path, (0, "broken")))
    states = s.history(simulation, "a", 50)
    pulled_out = next(n for n, state in enumerate(states) if state.y > -1.7)
    assert 0 < 0.02 * pulled_out - (390 - states[pulled_out].x) / 12 < 4
    assert (states[-1].x > 110, simulation.violations) == (True, [])


def test_it_prefers_a_lane_that_runs_its_way_and_passes_a_row_in_one_go(play):
    simulation = play({**PARKED, "c": car(at(90)), "d": (s.obstacle(2, 2.4), s.teleport(at(105)))})
    states = s.history(simulation, "a", 36)
    assert max(state.y for state in states) < -1.6
    assert all(state.y < -1.75 - ASIDE + 0.2 for state in states if 80 < state.x < 106)
    assert (states[-1].x > 130, simulation.violations) == (True, [])


def test_from_close_behind_it_first_backs_up(play):
    simulation = play({"a": (s.car(), s.teleport(at(80 - s.NOSE - s.TAIL - 0.8))), "b": car(at(80))})
    assert has_passed(simulation)
    assert simulation.measures["max_lane_offset"] > 2


def test_it_passes_in_a_bend(play):
    simulation = play({"a": car(at(0, road="bend"), 6), "b": car(at(40, road="bend"))})
    simulation.step(28)
    assert (simulation.ego.lane_position.s > 70, simulation.violations) == (True, [])
    assert math.hypot(simulation.ego.x, simulation.ego.y - 200) == approx(101.75, abs=0.1)


@pytest.mark.parametrize(
    ("others", "settings"),
    [
        ({"b": car(at(295))}, {}),
        ({"b": (s.pedestrian(), s.teleport(at(280)))}, {}),
        ({"b": car(at(260))}, {"passing": False}),
    ],
    ids=["at a stop line", "a pedestrian", "switched off"],
)
def test_it_waits_behind_what_is_not_parked(play, others, settings):
    assert not has_passed(play({"a": car(at(230), 6), **others}, **settings), beyond=295)


def test_a_snapshot_in_the_middle_of_a_pass_goes_on_alike(play):
    simulation = play(PARKED)
    while simulation.ego.x < 78:
        simulation.step(0.1)
    snapshot = simulation.snapshot()
    first = s.history(simulation, "a", 8)
    simulation.restore(snapshot)
    assert s.history(simulation, "a", 8) == first
    assert first[-1].y == approx(-1.75, abs=0.3)


def test_it_does_not_pass_what_stands_just_before_its_goal(tmp_path):
    entities = {"a": (s.car(isEgo=True), s.teleport(at(20)), s.goal(at(90))), "b": car(at(80))}
    simulation = s.play(tmp_path, entities, map=a.write_map(tmp_path), settings={"dialect": "tier4", "step": 0.05})
    assert not has_passed(simulation, beyond=80)
