"""Which light and which arrow holds, for every kind of driver and for the criterion alike. The line is at x = 50."""

import itertools
import math

import numpy as np
import pytest
from support import scenarios as s
from support.judged import broken, scripted
from support.osm import Osm, bend
from support.signals import light, show

RADIUS = 12.0


def junction(folder, gap=4.0, pieces=1, rules="approach", tags=True, between_tag=None, forks=True):
    """Lane 1 leads over `pieces` lanelets to a fork `gap` after the line. There 3 goes straight on and 4 turns left.

    Light 7 is the rule of the "approach" or of both "branches", or the left turn has its "own" light 8.
    """
    osm = Osm()
    seven = light(osm, 7)
    fork = 50 + gap
    osm.straight(1, [0, 51], rules=[seven] if rules == "approach" else [])
    for n, ends in enumerate(itertools.pairwise(np.linspace(51, fork, pieces + 1))):
        osm.straight(100 + n, ends, **({"turn_direction": between_tag} if between_tag else {}))
    straight, left = ({"turn_direction": word} if tags else {} for word in ("straight", "left"))
    if forks:
        osm.straight(3, [fork, fork + 200], rules=[] if rules == "approach" else [seven], **straight)
    turn = bend((fork, RADIUS), RADIUS, np.linspace(-math.pi / 2, 0, 20))
    osm.lanelet(4, *turn, rules={"approach": [], "branches": [seven], "own": [light(osm, 8)]}[rules], **left)
    return osm.lanelet(5, *([side[-1], (side[-1][0], 200, 0)] for side in turn)).write(folder)


LAYOUTS = {
    "a lanelet between": {},
    "forty lanelets between": {"gap": 41, "pieces": 40},
    "80 m between": {"gap": 80, "pieces": 3},
    "no turn_direction": {"tags": False},
    "every lanelet tagged": {"between_tag": "straight", "pieces": 2},
    "the line far before its rules": {"rules": "branches", "gap": 70, "pieces": 30},
}


def front_after(folder, path, lights, goal, is_ego):
    car = s.car(isEgo=True) if is_ego else s.car()
    entities = {"a": (car, s.teleport(s.lane(1, 10)), s.goal(s.lane(goal, 150)))}
    settings = {"step": 0.05, "model": "DELAY_STEER_ACC_GEARED"} if is_ego else {"step": 0.05}
    simulation = s.play(folder, entities, s.act(*(show(*each) for each in lights.items())), map=path, settings=settings)
    simulation.step(20)
    assert not simulation.violations
    return simulation.entities["a"].x + s.NOSE


@pytest.mark.parametrize("is_ego", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_arrow_frees_the_turn_that_it_leads_to_and_no_other(tmp_path, layout, is_ego):
    path = junction(tmp_path, **LAYOUTS[layout])
    for (arrow, freed), goal in itertools.product([("up", 3), ("left", 5)], [3, 5]):
        front = front_after(tmp_path, path, {7: f"red, green solidOn {arrow}"}, goal, is_ego)
        assert front > 55 if goal == freed else 48 < front < 50


@pytest.mark.parametrize("is_ego", [False, True])
@pytest.mark.parametrize(("red", "green", "held", "freed"), [(7, 8, 3, 5), (8, 7, 5, 3)])
def test_a_line_before_a_fork_holds_only_for_the_branch_that_has_its_rule(tmp_path, red, green, held, freed, is_ego):
    path = junction(tmp_path, rules="own", gap=8, pieces=2)
    assert 48 < front_after(tmp_path, path, {red: "red", green: "green"}, held, is_ego) < 50
    assert front_after(tmp_path, path, {red: "red", green: "green"}, freed, is_ego) > 55


@pytest.mark.parametrize(
    ("layout", "lights", "is_run"),
    [
        *((layout, {7: "red, green solidOn up"}, False) for layout in LAYOUTS.values()),
        *((layout, {7: "red, green solidOn left"}, True) for layout in LAYOUTS.values()),
        ({"rules": "own", "gap": 8}, {7: "green", 8: "red"}, False),
        ({"rules": "own", "gap": 8}, {7: "red", 8: "green"}, True),
    ],
)
def test_the_criterion_reads_the_lights_as_the_drivers_do(tmp_path, layout, lights, is_run):
    ego = s.teleport(s.world(20, 0)), s.speed(10)
    shown = s.act(*(show(*each) for each in lights.items()))
    simulation = scripted(tmp_path, junction(tmp_path, **layout), ego, {}, shown, settings={"step": 0.1})
    simulation.step(13)
    expected = [("red_light", pytest.approx((30 - s.NOSE) / 10, abs=1e-4))] if is_run else []
    assert [violation[:2] for violation in simulation.violations] == expected
    assert len(broken(simulation)) == len(expected)


@pytest.mark.parametrize("tags", [False, True])
@pytest.mark.parametrize(("arrow", "goes"), [("up", False), ("left", True)])
def test_background_traffic_obeys_the_arrow_of_its_turn(tmp_path, tags, arrow, goes):
    path = junction(tmp_path, gap=12, pieces=3, tags=tags, forks=False)
    shown = s.act(show(7, f"red, green solidOn {arrow}"))
    simulation = s.play(tmp_path, {}, shown, map=path, settings={"traffic": 6, "step": 0.1})
    before = {}
    crossings = 0
    for _ in range(900):
        simulation.step()
        now = {name: state.x for name, state in simulation.entities.items() if abs(state.y) < 1}
        crossings += sum(40 < before.get(name, 0) < 50 <= x for name, x in now.items()) * (simulation.time > 5)
        before = now
    assert (crossings > 0) == goes
    assert goes or any(40 < x < 50 for x in before.values())
