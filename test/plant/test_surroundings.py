"""Friction, forces from outside and the slope's pull, in a running simulation."""

import numpy as np
import pytest
from support.osm import Osm, plane
from support.plants import SEDAN, booked

from sim_nodes import Gear, SimError, Simulation
from sim_nodes.plant import Port
from sim_nodes.vehicle.settings import PH_FOUR_WHEEL, PH_SINGLE_TRACK

P = SEDAN
BOTH = pytest.mark.parametrize("model", [PH_SINGLE_TRACK, PH_FOUR_WHEEL])


def deceleration(simulation, x, y, z=None):
    simulation.teleport(x, y, 0, z=z, speed=15)
    simulation.command(0.0, -7.0)
    simulation.step(1)
    before = simulation.ego.speed
    simulation.step(0.5)
    return (before - simulation.ego.speed) / 0.5 - P.drag * before**2 / P.mass


@BOTH
def test_friction_bounds_the_braking_on_its_own_lane_and_level(tmp_path, model):
    osm = Osm().straight(1, [0, 100]).straight(2, [0, 100], y=3.5).straight(3, [100, 200])
    path = osm.straight(4, [0, 100], lambda x, y: 8.0).write(tmp_path)
    simulation = Simulation(path, model=model, driver="external", lane_friction="1=0.1; 3 = 0.05")
    dry = [deceleration(simulation, 10, 3.5), deceleration(simulation, 10, 0, z=8)]
    assert min(dry) > 6.5
    grip = P.friction * P.gravity
    assert [deceleration(simulation, x, 0) for x in (10, 110)] == pytest.approx([0.1 * grip, 0.05 * grip], rel=0.02)
    simulation.set_friction_scale(0.5)
    assert deceleration(simulation, 10, 0) == pytest.approx(0.05 * grip, rel=0.02)
    simulation.set_friction_scale(0)
    assert deceleration(simulation, 10, 3.5) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("100", "expected LANE=FACTOR"),
        ("100=-1", "lane 100: got '-1'"),
        ("9999=0.5", "lane_friction: the map has no lane"),
    ],
)
def test_bad_lane_friction_is_refused(text, message):
    with pytest.raises(SimError, match=message):
        Simulation(lane_friction=text)


@BOTH
def test_a_tow_does_its_force_times_the_distance_until_it_lets_go(tmp_path, model):
    simulation = Simulation(plane(tmp_path), model=model, driver="external")
    simulation.teleport(0, 0, 0.5, speed=5)
    simulation.command(0.0, 0.0, Gear.NEUTRAL)
    simulation.apply(Port(1000, 0), Port(200, 300))
    simulation.step(3)
    books, ego = simulation.books, simulation.ego
    moved = np.array([ego.x, ego.y]) + P.to_rear * np.array(
        [np.cos([ego.heading, 0.5]), np.sin([ego.heading, 0.5])]
    ) @ (1, -1)
    assert books.external == pytest.approx(moved @ (1200, 300), rel=1e-4)
    assert books.dH == pytest.approx(booked(books), abs=1e-6)
    simulation.apply()
    simulation.step()
    assert simulation.books.external == 0


def test_a_kinematic_model_refuses_forces():
    with pytest.raises(SimError, match="takes no forces"):
        Simulation(model="DELAY_STEER_ACC_GEARED").apply(Port(1.0))


@BOTH
def test_without_slope_gravity_a_climb_is_free_and_booked_as_terrain(tmp_path, model):
    speeds = []
    for grade, camber in ((0.0, 0.0), (0.1, 0.05)):
        road = plane(tmp_path / str(grade), grade, camber)
        simulation = Simulation(road, model=model, driver="external", consider_acceleration_by_road_slope=False)
        simulation.teleport(0, 0, 0, speed=10)
        simulation.command(0.0, 0.0, Gear.NEUTRAL)
        simulation.step(5)
        speeds.append(simulation.ego.speed)
    books = simulation.books
    assert speeds[1] == pytest.approx(speeds[0], abs=0.01)
    assert simulation.ego.y == pytest.approx(0, abs=1e-4)  # with gravity it drifts by decimetres
    assert books.terrain == pytest.approx(P.mass * P.gravity * simulation.ego.z, rel=0.002)
    assert books.dH == pytest.approx(booked(books), abs=1e-6)


@BOTH
def test_reverse_gear_backs_away_and_a_teleport_is_booked_as_override(tmp_path, model):
    simulation = Simulation(plane(tmp_path, 0.1), model=model, driver="external")
    before = simulation.ego
    simulation.teleport(100, 0, 0)
    simulation.step()
    assert simulation.books.override == pytest.approx(P.mass * P.gravity * (10 - before.z), rel=1e-5)
    assert simulation.books.dH == pytest.approx(simulation.books.override, abs=1e-9)
    simulation.command(0.0, 1.0, Gear.REVERSE)
    simulation.step(2)
    assert simulation.ego.speed < -3
    assert simulation.ego.x < 98
