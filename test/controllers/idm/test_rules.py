import math

import numpy as np
import pytest
from support import scenarios
from support.osm import Osm
from support.referee import refereed
from support.ring import SPEED_LIMIT, write_ring

from sim_nodes import LanePosition, Simulation
from sim_nodes.controllers.idm.conflict_zones import SIZES
from sim_nodes.controllers.idm.fleet import VEHICLE_TYPES

QUICK = {"model": "DELAY_STEER_ACC_GEARED", "physics_step": 0.01, "step": 0.05, "driver": "external"}


def staged(path, *places):
    """Return a simulation with the ego out of the way, and a car at each lane, s and speed."""
    simulation = Simulation(path, traffic=len(places), **QUICK)
    simulation.teleport(-500, -500, 0)
    for n, (lane, s, speed) in enumerate(places, 1):
        simulation.set_state(f"car_{n}", simulation.map.pose(LanePosition(lane, s)), speed)
    return simulation, simulation._state.controllers.traffic.drivers


def crossroads(folder, major=None):
    """Lanes 1 to 3 run east and 4 to 6 north. 2 and 5 cross."""
    osm, cuts = Osm(), [(-300, -8), (-8, 8), (8, 300)]
    roles = [("relation", "right_of_way", major), ("relation", "yield", 7 - (major or 0))]
    rules = [osm.rule(9, "right_of_way", roles)] if major else []
    for n, ends in enumerate(cuts):
        ruled = rules if n == 1 else []
        osm.straight(1 + n, ends, rules=ruled, speed_limit=36)
        osm.lanelet(4 + n, *([(x, y, 0) for y in ends] for x in (-1.75, 1.75)), rules=ruled, speed_limit=36)
    return osm.write(folder)


def test_every_model_fits_the_outline_that_junctions_allow_for():
    for model in VEHICLE_TYPES.values():
        size = SIZES[model.size]
        assert model.box[0] - model.rear_extent < size.front_extent + 1e-9
        assert model.rear_extent <= size.rear_extent
        assert model.box[1] / 2 <= size.half_width


def test_a_follower_settles_at_the_gap_of_the_intelligent_driver_model(tmp_path):
    simulation, drivers = staged(Osm().straight(1, [0, 2000], speed_limit=72).write(tmp_path), ("1", 10, 0))
    simulation.spawn("leader", simulation.pose_on_ground(60, 0), 10.0)
    simulation.step(120)
    car, leader, driver_state = simulation.entities["car_1"], simulation.entities["leader"], drivers[1]
    expected = (2 + 10 * driver_state["headway"]) / math.sqrt(1 - (10 / (20 * driver_state["speed_factor"])) ** 4)
    assert car.speed == pytest.approx(10, abs=0.01)
    assert leader.x - 1.029 - car.x - driver_state["front_extent"] == pytest.approx(expected, abs=0.05)


def test_a_car_passes_a_slow_one_but_not_into_the_way_of_a_fast_one(tmp_path):
    simulation, _ = staged(write_ring(tmp_path, 3000), ("1/0/-1", 100, 15))
    simulation.spawn("slow", simulation.map.pose(LanePosition("1/0/-1", 140)), 15.0)
    simulation.spawn("fast", simulation.map.pose(LanePosition("1/0/-2", 50)), 30.0)
    while abs(simulation.entities["car_1"].lane_position.offset) < 1e-9 and simulation.time < 20:
        simulation.step()
    car, fast = (simulation.entities[name] for name in ("car_1", "fast"))
    assert fast.lane_position.s > car.lane_position.s
    assert fast.speed == 30
    simulation.step(25)
    car, slow = (simulation.entities[name].lane_position for name in ("car_1", "slow"))
    assert car.s > slow.s + 20
    assert simulation._world.collisions.count == 0


@pytest.mark.parametrize("step", [0.05, 0.5])
def test_a_busy_ring_keeps_its_limit_and_its_cars_apart(tmp_path, step):
    quick = QUICK | {"step": step, "driver": "builtin"}
    simulation, found = refereed(write_ring(tmp_path, 3000), traffic=200, **quick)
    simulation.step(120)
    assert (found.collisions, found.off_road) == (0, 0)
    assert found.lane_changes > 30
    assert 20 < max(e.speed for e in simulation.entities.values()) < SPEED_LIMIT + 0.4


@pytest.mark.parametrize(
    ("major", "ahead", "first"), [(None, "1", "car_1"), (None, "4", "car_2"), (2, "4", "car_1"), (5, "1", "car_2")]
)
def test_right_of_way_goes_first_and_otherwise_the_first_to_come(tmp_path, major, ahead, first):
    places = [(lane, 200 + 12 * (lane == ahead), 8) for lane in ("1", "4")]
    simulation, drivers = staged(crossroads(tmp_path, major), *places)
    drivers["speed_factor"] = 0.8  # of 10 m/s, so that both keep their speed
    order = []
    while len(order) < 2 and simulation.time < 40:
        simulation.step()
        order += [e.name for e in simulation.entities.values() if e.x + e.y > 0 and e.name not in order]
    assert (order[0], len(order), simulation._world.collisions.count) == (first, 2, 0)


def test_a_car_gives_way_to_an_entity_that_keeps_no_rules(tmp_path):
    simulation, drivers = staged(crossroads(tmp_path), ("1", 240, 8))
    simulation.spawn("rogue", simulation.pose_on_ground(0, -58, math.pi / 2), 9.0)
    simulation._world.controls["blind"][-1] = 1
    while simulation.entities["rogue"].y < 0:
        simulation.step()
    assert simulation.entities["car_1"].x + drivers["front_extent"][1] < -1
    simulation.step(10)
    assert (simulation.entities["car_1"].x > 10, simulation._world.collisions.count) == (True, 0)


def test_a_car_stays_out_of_a_junction_that_it_could_not_leave(tmp_path):
    simulation, drivers = staged(crossroads(tmp_path), ("1", 240, 8), ("4", 100, 8))
    simulation.spawn("wreck", simulation.pose_on_ground(7, 0), body="obstacle")
    simulation.step(40)
    assert simulation.entities["car_1"].x + drivers["front_extent"][1] < -1
    assert simulation.entities["car_2"].y > 20


def test_cars_that_leave_the_map_come_back_where_its_roads_begin(tmp_path):
    simulation, found = refereed(crossroads(tmp_path), traffic=20, **QUICK)
    simulation.teleport(-500, -500, 0)
    simulation.delete("car_20")
    before, returns = simulation.entities, []
    for _ in range(200):
        simulation.step(1)
        now = simulation.entities
        returns += [
            e.x + e.y for name, e in now.items() if name in before and math.dist(e[1:3], before[name][1:3]) > 50
        ]
        before = now
    assert len(returns) > 30
    assert np.median(returns) < -280
    assert (found.collisions, "car_20" in now) == (0, False)
    assert len(now) > 17


def test_an_ego_that_is_deleted_and_added_again_still_gets_through_a_junction(tmp_path):
    def entity_action(**action):
        return {"GlobalAction": {"EntityAction": {"entityRef": "ego", **action}}}

    start = scenarios.lane(1, 260)
    actions = entity_action(DeleteEntityAction=None), entity_action(AddEntityAction=start), scenarios.speed(8)
    events = [scenarios.event(action, scenarios.after(n)) for n, action in enumerate(actions, 1)]
    simulation = scenarios.play(
        tmp_path,
        {"ego": (scenarios.car(), scenarios.teleport(start))},
        scenarios.act(*events, actors="ego"),
        map=crossroads(tmp_path),
        settings={**QUICK, "driver": "builtin", "ego": "ego", "traffic": 1},
    )
    simulation.step(3)
    simulation.set_state("car_1", simulation.map.pose(LanePosition("4", 265)), 8)
    while simulation.time < 20:
        simulation.step()
        assert not simulation.collisions("ego")
    assert simulation.ego.x > 20
    assert simulation.entities["car_1"].y > 20
