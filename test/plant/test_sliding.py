"""Braked and sliding tyres, against a block under Coulomb's friction."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support.osm import plane
from support.plants import NO_RESISTANCE, SEDAN, booked, constant, landscape, measured, row

from sim_nodes import Gear, Simulation
from sim_nodes.plant import FourWheel, SingleTrack, load_parameters
from sim_nodes.vehicle.settings import PLANTS

BOTH = pytest.mark.parametrize("kind", [SingleTrack, FourWheel])
SLOPES = {slope: landscape(lambda x, y, slope=slope: -slope * x) for slope in (0.05, 0.15, 0.3, 0.6, 0.84)}


def block_slides(p, slope, friction, seconds):
    """Return how far a block with the car's mass and drag slides from rest, in plan."""
    angle = math.atan(slope)
    pull = p.gravity * (math.sin(angle) - friction * math.cos(angle))
    path = solve_ivp(lambda t, s: [s[1], pull - p.drag / p.mass * s[1] ** 2], (0, seconds), [0, 0], rtol=1e-9)
    return path.y[0, -1] * math.cos(angle)


def parked(kind, p, slope, friction, heading, h=0.001, seconds=5):
    plant = kind(p, SLOPES[slope], friction_scale=friction / p.friction)
    return plant.rollout(plant.place(-100, 0, heading), 0.0, constant(0.0, seconds, h), h, gear=Gear.PARK)


@BOTH
def test_a_locked_car_slides_down_any_slope_at_any_heading_as_a_block_does(kind):
    rng = np.random.default_rng(17)
    errors = []
    for n in range(60):
        p = load_parameters(("sedan", "humvee", "bus")[n % 3])
        slope = rng.choice(list(SLOPES))
        friction = slope * rng.uniform(0.05, 0.85)
        heading = rng.choice([rng.uniform(-math.pi, math.pi), math.pi / 2 * rng.integers(4)])
        states, books = parked(kind, p, slope, friction, heading, h=rng.choice([0.001, 0.005]))
        expected = block_slides(p, slope, friction, 5)
        errors.append(math.dist((states.x[-1] - states.x[0], states.y[-1] - states.y[0]), (expected, 0)) / expected)
        assert books.dH == pytest.approx(booked(books), abs=1e-6)
        assert min(books.dissipated.min(), books.brake.min()) > -1e-12
    assert measured("error over distance", max(errors)) < 0.03


@BOTH
@pytest.mark.parametrize("slope", SLOPES)
def test_it_stands_at_any_heading_where_a_block_would(kind, slope):
    for heading in np.linspace(0, math.pi, 7):
        states, _ = parked(kind, SEDAN, slope, 1.02 * slope, heading, seconds=1)
        assert math.dist(row(states)[:2], row(states, 0)[:2]) < 1e-6


@BOTH
@pytest.mark.parametrize(("angle", "brake"), [(90, 0), (90, -1), (-90, -8), (0, -8), (30, -8), (135, -8), (180, -8)])
def test_a_skid_slows_at_mu_g_along_its_own_line_and_stops(kind, angle, brake):
    plant = kind(SEDAN.changed(drag=0), friction_scale=0.3)
    along = np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
    start = plant.place()._replace(vx=10 * along[0], vy=10 * along[1], push=brake)
    states, _ = plant.rollout(start, 0.0, constant(brake, 6, 0.001), 0.001)
    grip = 0.3 * SEDAN.friction * SEDAN.gravity
    assert np.hypot(states.vx, states.vy)[2000] == pytest.approx(10 - 2 * grip, rel=0.005)
    assert (states.x[-1] - start.x, states.y[-1] - start.y) == pytest.approx(50 / grip * along, abs=0.1)
    assert math.hypot(states.vx[-1], states.vy[-1]) < 1e-3


@BOTH
def test_no_tyre_pushes_harder_than_its_friction_or_along_its_slip(kind):
    plant = kind(SEDAN.changed(**NO_RESISTANCE))
    rng = np.random.default_rng(0)
    locked = 0
    for vx, vy, yaw_rate, steering, push in rng.uniform((-20, -20, -2, -0.6, -12), (20, 20, 2, 0.6, 3), (500, 5)):
        parts = plant.parts(plant.place()._replace(vx=vx, vy=vy, yaw_rate=yaw_rate, steering=steering, push=push))
        along = parts.u - parts.skids * (parts.G.T @ parts.twist)
        used = np.hypot(along, parts.side_forces) / (SEDAN.friction * parts.loads)
        assert used.max() < 1.002
        assert used[parts.skids > 0] == pytest.approx(1, abs=1e-6)
        assert (parts.side_forces * parts.side_speeds).max() <= 0
        locked += parts.skids.any()
    assert 100 < locked < 400


@BOTH
@pytest.mark.parametrize("scale", [0.2, 0.5, 0.7, 1.0])
def test_a_car_brakes_as_it_is_asked_to_or_with_all_its_grip(kind, scale):
    plant = kind(SEDAN.changed(**NO_RESISTANCE), friction_scale=scale)
    speeds = plant.rollout(plant.place(speed=40), 0.0, constant(-8.0, 4, 0.001), 0.001).states.vx
    assert speeds[3000] - speeds[4000] == pytest.approx(min(8, scale * SEDAN.friction * SEDAN.gravity), rel=1e-3)


@BOTH
def test_locked_wheels_do_not_steer(kind):
    plant = kind(SEDAN, friction_scale=0.3)
    start = plant.place(speed=15)._replace(push=-8.0)
    end = row(plant.rollout(start, 0.5, constant(-8.0, 3, 0.001), 0.001).states)
    assert (end.steering, end.y, end.heading) == pytest.approx((0.5, 0, 0), abs=1e-6)


@pytest.mark.parametrize("model", PLANTS)
def test_a_parked_ego_slides_sideways_off_an_icy_hill(tmp_path, model):
    simulation = Simulation(plane(tmp_path, 0.15), model=model, driver="external")
    simulation.set_friction_scale(0.1)
    simulation.teleport(100, 0, math.pi / 2)
    simulation.step(5)
    assert 100 - simulation.ego.x == pytest.approx(block_slides(SEDAN, 0.15, 0.1 * SEDAN.friction, 5), rel=0.01)
