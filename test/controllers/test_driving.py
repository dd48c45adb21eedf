import math

import numpy as np
import pytest
from support import scenarios as s
from support.data import KASHIWANOHA, town_or_sample
from support.osm import Osm, bend

from sim_nodes import Simulation
from sim_nodes.vehicle.settings import MODELS

NOSE = 3.479


def drive(simulation, seconds, every=0.1):
    for _ in range(round(seconds / every)):
        simulation.step(every)
        yield simulation.ego


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["town", KASHIWANOHA])
def test_the_driver_keeps_its_lane_and_the_limits(name, model):
    minutes = 10 if model in ("ph_single_track", "DELAY_STEER_ACC_GEARED") else 2
    simulation = Simulation(town_or_sample(name), model=model, step=0.02, physics_step=0.005, seed=3)
    states = list(drive(simulation, 60 * minutes))
    limits = {lane.id: lane.speed_limit for lane in simulation.map.description.lanes}
    assert max(abs(state.lane_position.offset) for state in states) < 0.3
    assert all(state.speed < limits[state.lane_position.lane] + 0.35 for state in states)
    assert len({state.lane_position.lane for state in states}) > 2.5 * minutes
    assert max(state.speed for state in states[-400:]) > 2


def test_it_slows_for_a_bend(tmp_path):
    osm = Osm().straight(1, [-150, 0], speed_limit=72).lanelet(2, *bend((0, 18), 18, np.linspace(-math.pi / 2, 2, 80)))
    states = list(drive(Simulation(osm.write(tmp_path)), 25))
    assert max(state.speed for state in states) > 13
    in_bend = [state.speed for state in states if state.lane_position.lane == "2" and 5 < state.lane_position.s < 40]
    assert in_bend == pytest.approx([math.sqrt(2.0 * 18)] * len(in_bend), abs=0.4)


@pytest.mark.parametrize("seed", range(4))
def test_it_passes_a_short_dead_end_by_and_stops_at_the_roads_end(tmp_path, seed):
    osm = Osm().straight(1, [0, 40]).straight(2, [40, 120])
    osm.lanelet(3, *bend((40, 15), 15, np.linspace(-math.pi / 2, 0, 30)))
    last = list(drive(Simulation(osm.write(tmp_path), seed=seed), 40))[-1]
    assert last.speed == 0
    assert 118 < last.x + NOSE < 120


def test_it_stands_at_a_stop_sign_and_then_goes_on(tmp_path):
    osm = Osm()
    members = [("way", "refers", osm.way([(50, 3, 2), (50, 4, 2)], subtype="stop_sign"))]
    members.append(("way", "ref_line", osm.way([(50, -2, 0), (50, 2, 0)])))
    osm.straight(1, [0, 200], rules=[osm.rule(9, "traffic_sign", members)])
    states = list(drive(Simulation(osm.write(tmp_path)), 25, 0.01))
    assert min(state.speed for state in states if 48 < state.x + NOSE < 50) < 0.05
    assert states[-1].x > 80


def test_it_stops_when_it_is_put_off_the_lanes():
    simulation = Simulation()
    simulation.teleport(-60, -60, 0, speed=5)
    simulation.step(5)
    assert (simulation.ego.speed, simulation.ego.lane_position) == (0, None)


@pytest.mark.parametrize("is_ego", [False, True])
def test_a_driver_stops_for_a_wide_wall_whose_middle_is_far_aside(tmp_path, is_ego):
    entities = {
        "a": (s.car(), s.teleport(s.lane(1, 10)), s.speed(8)),
        "wall": (s.obstacle(1, 120), s.teleport(s.world(70, 55))),
    }
    road, settings = Osm().straight(1, [0, 200]).write(tmp_path), {"step": 0.05, "ego": "a" * is_ego}
    simulation = s.play(tmp_path, entities, map=road, settings=settings)
    simulation.step(20)
    assert 55 < simulation.entities["a"].x + NOSE < 69.5
