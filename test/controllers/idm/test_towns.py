import numpy as np
import pytest
from support.data import TOWN, sample
from support.referee import TOWNS, refereed

from sim_nodes import LanePosition, Simulation
from sim_nodes.world.signals import GREEN

QUICK = {"model": "DELAY_STEER_ACC_GEARED", "physics_step": 0.01}


@pytest.mark.parametrize("name", [*TOWNS, "bundled"])
def test_a_town_flows_without_collisions_or_running_red_lights(name):
    path, cars = (sample(TOWNS[name][0]), TOWNS[name][1]) if name in TOWNS else (TOWN, 30)
    simulation, found = refereed(path, traffic=cars, seed=1, **QUICK)
    for _ in range(300):
        simulation.step(1)
    assert (found.collisions, found.red_lights_run, found.off_road) == (0, 0, 0)
    assert found.longest_stand < 150
    assert found.distance > 300 * cars
    assert found.lane_changes > 50 if name == "Town03" else found.lights_passed > 10 and found.crossings > 2


def test_the_referee_catches_cars_that_cannot_see_the_lights(monkeypatch):
    simulation, found = refereed(TOWN, traffic=30, **QUICK)
    traffic = simulation._state.controllers.traffic
    decide = traffic.decide
    monkeypatch.setattr(traffic, "decide", lambda signals, *when: decide(np.full_like(signals, GREEN), *when))
    simulation.step(60)
    assert found.red_lights_run > 3
    assert found.collisions == 0


def test_cars_queue_behind_a_parked_ego(town):
    simulation, _ = refereed(TOWN, traffic=25, driver="external", **QUICK)
    parked = town.pose(LanePosition("102", 100.0))
    simulation.teleport(parked.x, parked.y, parked.heading, z=parked.z)
    simulation.step(200)
    on_lane = [e for e in simulation.entities.values() if e.lane_position and e.lane_position.lane == "102"]
    first = max((e for e in on_lane if e.lane_position.s < 99), key=lambda e: e.lane_position.s)
    (ahead, *_), (length, *_) = simulation.bounds(first.name)
    assert 100 - 1.029 - (first.lane_position.s + ahead + length / 2) == pytest.approx(2.0, abs=0.3)
    assert first.speed < 0.01


def test_every_vehicle_has_the_pose_of_its_place_on_the_lane(town):
    simulation = Simulation(traffic=40, step=0.05, **QUICK)
    for _ in range(40):
        simulation.step(1)
        for name, state in simulation.entities.items():
            if name.startswith("car_") and state.lane_position.offset == 0:
                miss = np.subtract(state[1:7], town.pose(state.lane_position))
                assert np.abs(np.sin(miss / 2) * 2).max() < 1e-3
    assert len({simulation.bounds(name).size for name in simulation.entities}) > 5


def test_as_many_cars_as_the_refusal_names_do_fit():
    def room(cars):
        with pytest.raises(Exception, match=rf"got {cars}; this map has room for \d+ cars") as refusal:
            Simulation(traffic=cars)
        return int(str(refusal.value).split()[-2])

    most = room(100_000)
    assert room(most + 1) == most
    simulation, found = refereed(TOWN, traffic=most, **QUICK)
    assert sum(name.startswith("car_") for name in simulation.entities) == most
    simulation.step(30)
    assert found.collisions == 0
