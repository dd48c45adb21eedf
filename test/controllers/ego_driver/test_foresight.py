"""The built-in driver among those who cross its way or cut in."""

import math

import pytest
from pytest import approx
from support import asam as a
from support import encounters
from support import scenarios as s
from support.asam import at, car
from support.data import sample

from sim_nodes import Simulation

ALKS = "openscenario/alks/logical_scenarios/concrete_scenarios/alks_scenario_4_{}_template.xosc"
NCAP = "openscenario/ncap/OpenSCENARIO/NCAP/AEB_{0}_2023/NCAP_AEB_{0}_{1}_2023.xosc"
SAMPLES = [
    *map(ALKS.format, ("1_2_swerving_lead_vehicle", "2_3_crossing_pedestrian", "4_1_cut_in_no_collision")),
    *(NCAP.format(*names.split()) for names in ("C2C CCR", "C2C CCFtap", "VRU CBLA", "VRU CPNA")),
]


@pytest.mark.parametrize("path", SAMPLES)
def test_it_breaks_no_criterion_on_alks_and_ncap(path):
    simulation = Simulation(scenario=sample(path), ego="Ego", step=0.05, physics_step=0.01, duration=40)
    assert simulation.run() == "success", simulation.reason


@pytest.mark.parametrize("kind", [encounters.crossing_pedestrian, encounters.cut_in])
def test_it_collides_only_where_the_reference_driver_would(tmp_path, kind):
    road = encounters.write_road(tmp_path)
    for seed in range(16):  # The benchmark takes a hundred.
        simulation, is_excused = encounters.play(tmp_path, road, kind(seed))
        assert is_excused or not simulation.violations, seed
    blind = [encounters.play(tmp_path, road, kind(seed), braking=False)[0] for seed in range(3)]
    assert any(simulation.violations for simulation in blind)


def walker(x, y, pace, **heading):
    line = a.polyline((s.world(x, y, **heading), 0), (s.world(x, y + 20 * pace, **heading), 20))
    return s.pedestrian(), a.follow(line, "relative")


@pytest.mark.parametrize("heading", [{}, {"h": 0}], ids=["facing its way", "stepping sideways"])
def test_it_brakes_for_a_steady_walker_no_harder_than_stopping_short_would_take(play, heading):
    simulation = play({"a": car(at(0), 16), "p": walker(83.5, -8.25, 1.3, **heading)})
    simulation.step(12)
    assert simulation.measures["max_deceleration"] < 1.4 * 16**2 / (2 * (80 - 2.25))
    assert simulation.measures["least_distance"] > 0.7
    assert simulation.ego.x > 100


@pytest.mark.parametrize("y", [-13.0, 1.0], ids=["arrives after it", "walks away"])
def test_a_walker_who_will_not_meet_it_costs_no_speed(play, y):
    simulation = play({"a": car(at(0), 16), "p": walker(60, y, 1.3)})
    assert min(state.speed for state in s.history(simulation, "a", 6)) > 15.9


def test_traffic_that_keeps_its_lanes_in_a_bend_costs_no_speed(play):
    others = {"slow": car(at(30, -2, road="bend"), 5), "oncoming": car(at(140, 1, road="bend"), 12)}
    simulation = play({"a": car(at(0, road="bend"), 12), "behind": car(at(0, -2, road="bend"), 12.1), **others})
    assert min(state.speed for state in s.history(simulation, "a", 6)) > 11.85


def test_it_stops_behind_a_leader_that_brakes_as_hard_as_it_can(tmp_path, roads):
    entities = {"a": car(at(0), 20), "b": car(at(20 + s.NOSE + s.TAIL), 20)}
    brakes = s.act(s.event(s.speed(0, "linear", "rate", 8), s.after(0.2)), actors="b")
    simulation = s.play(tmp_path, entities, brakes, map=roads, settings=encounters.QUICK | {"passing": False})
    simulation.step(8)
    assert (simulation.ego.speed, simulation.measures["least_distance"]) == (0, approx(2.3, abs=0.8))


def test_it_lets_a_crossing_car_go_first_where_no_lanes_meet(tmp_path, play):
    line = a.polyline((s.world(63, -61.75, z=0), 0), (s.world(63, 58.25, z=0), 8))
    simulation = play(
        {"a": car(at(0), 15), "b": (s.car(), a.follow(line, "relative"))}, map=encounters.write_road(tmp_path)
    )
    states = s.history(simulation, "a", 8)
    clear_at = (60 + s.TAIL + s.HALF_WIDTH) / 15
    assert states[math.ceil(clear_at / 0.02)].x + s.NOSE < 63 - s.HALF_WIDTH - 2
    assert min(state.speed for state in states) > 5
