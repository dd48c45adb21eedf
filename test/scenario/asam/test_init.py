"""Init gives the same start in any order of its actions."""

import itertools

import pytest
import yaml
from pytest import approx
from support import asam as a
from support import scenarios as s
from support.asam import at, position

from sim_nodes import Simulation

HALTING = a.follow(a.polyline((at(30), 0), (at(50), 2), (at(55), 3), (at(55), 9)), "relative")
BACKWARDS = a.follow(a.polyline(at(80), at(20)))


@pytest.mark.parametrize("teleports", [(), (s.teleport(at(30)),)], ids=["placed by its path", "teleported"])
@pytest.mark.parametrize("ego", [{}, {"ego": "a"}])
def test_a_starting_speed_never_cancels_a_timed_trajectory(after, teleports, ego):
    for actions in itertools.permutations([s.speed(10), HALTING, *teleports]):
        car = after(5, {"a": (s.car(), *actions)}, settings=ego)["a"]
        assert (car.x, car.speed) == approx((55, 0), abs=1e-3)


def test_of_a_gradual_speed_and_a_timed_trajectory_the_later_one_wins(after):
    gradual = s.speed(1, "linear", "time", 1)
    assert after(5, {"a": (s.car(), s.teleport(at(30)), gradual, HALTING)})["a"].x == approx(55, abs=1e-3)
    assert after(5, {"a": (s.car(), s.teleport(at(30)), HALTING, gradual)})["a"].speed == approx(1)


def test_a_place_behind_a_car_that_backs_along_a_path_is_behind_it(after):
    crate = (s.obstacle(), s.teleport(position("RelativeObject", entityRef="a", dx=-9, dy=0)))
    for actions in itertools.permutations([s.speed(-3), BACKWARDS]):
        for entities in itertools.permutations([("a", (s.car(), *actions)), ("crate", crate)]):
            found = after(1, dict(entities))
            assert (found["a"].x, found["crate"].x) == approx((77, 71), abs=1e-3)


def test_a_trajectory_may_be_relative_to_an_entity_that_a_later_trajectory_places(after):
    beside = [position("RelativeWorld", entityRef="a", dx=dx, dy=-3.5) for dx in (5, 25)]
    entities = {"b": (s.car(), a.follow(a.polyline(*beside))), "a": (s.car(), HALTING)}
    assert after(0, entities)["b"].x == approx(35, abs=1e-3)


@pytest.mark.parametrize("dialect", ["asam", "tier4"])
def test_an_entity_can_be_added_beside_one_that_init_places_later(tmp_path, roads, dialect):
    entities = {
        "c": (s.car(), s.teleport(position("RelativeObject", entityRef="b", dx=10, dy=0))),
        "b": (s.car(),),
        "a": (s.car(), s.teleport(at(20))),
    }
    path = s.write(tmp_path, entities, map=roads)
    document = yaml.safe_load(path.read_text())
    add = {"entityRef": "b", "AddEntityAction": position("RelativeObject", entityRef="a", dx=15, dy=0)}
    document["OpenSCENARIO"]["Storyboard"]["Init"]["Actions"]["GlobalAction"] = {"EntityAction": add}
    path.write_text(yaml.safe_dump(document))
    found = Simulation(scenario=path, dialect=dialect).entities
    assert [found[name].x for name in "abc"] == approx([20, 35, 45], abs=1e-3)
