"""The ego is the scenario's vehicle, unless the user's configuration says otherwise."""

import math

import numpy as np
import pytest
from support import asam
from support import scenarios as s
from support import xodr as x
from support.learned import MODEL_FILE

from sim_nodes import Gear, Simulation
from sim_nodes.plant import load_parameters
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.settings import load_settings, settings_from
from sim_nodes.simulation.vehicle_models import plant_parameters
from sim_nodes.vehicle.settings import LEARNED, MODELS, PLANTS

BUS = {"category": "bus", "size": (12, 2.5, 3.2), "wheel_base": 6, "mass": 14000}
LORRY = {"category": "truck", "size": (9, 2.5, 3.5), "wheel_base": 5.2, "mass": 18000}


def vehicle(category="car", size=(4.5, 1.8, 1.5), wheel_base=2.7, limits=(25, 1, 4), rates=(), **more):
    names = "maxSpeed", "maxAcceleration", "maxDeceleration", "maxAccelerationRate", "maxDecelerationRate"
    axle = {"wheelDiameter": 0.6, "trackWidth": 0.85 * size[1], "positionZ": 0.3}
    box = {
        "Center": {"x": wheel_base / 2, "y": 0, "z": size[2] / 2},
        "Dimensions": dict(zip(("length", "width", "height"), size, strict=True)),
    }
    axles = {
        "FrontAxle": {"maxSteering": 0.6, "positionX": wheel_base, **axle},
        "RearAxle": {"maxSteering": 0, "positionX": 0, **axle},
    }
    performance = dict(zip(names, (*limits, *rates), strict=False))
    parts = {"BoundingBox": box, "Performance": performance, "Axles": axles}
    return {"Vehicle": {"name": "", "vehicleCategory": category, **parts, **more}}


def scenario(folder, speed=20, **description):
    road = x.write(folder, x.road(1, length=1500))
    return s.write(folder, {"a": (vehicle(**description), s.teleport(asam.at(20)), s.speed(speed))}, map=road)


def driven(path, model=PLANTS[0], **settings):
    learned = {"learned_model": MODEL_FILE} if model == LEARNED else {}
    return Simulation(scenario=path, ego="a", model=model, step=0.05, **learned, **settings)


def settled(path, **settings):
    return Playlist(load_settings(None, {"scenario": path, "ego": "a", **settings})).current()[0]


def speeds_under(simulation, acceleration, speed, seconds):
    simulation.command(0.0, acceleration, speed=speed)
    return np.array([state.speed for state in s.history(simulation, "a", seconds)])


@pytest.mark.parametrize("model", PLANTS)
@pytest.mark.parametrize("description", [BUS, LORRY, {"mass": 1900}])
def test_its_kinetic_energy_is_that_of_its_mass(tmp_path, model, description):
    path = scenario(tmp_path, **description)
    moving, standing = (driven(path, model) for _ in range(2))
    standing.teleport(50, -1.75, 0)
    standing.command(0.0, 0.0, Gear.PARK)
    for simulation in (moving, standing):
        simulation.step()
    assert pytest.approx(description["mass"] * moving.ego.speed**2 / 2, rel=1e-4) == moving.books.H - standing.books.H


@pytest.mark.parametrize("model", [*MODELS, LEARNED])
def test_its_performance_bounds_every_model(tmp_path, model):
    simulation = driven(scenario(tmp_path, speed=10, limits=(14, 1, 4)), model)
    faster = speeds_under(simulation, 5.0, 40.0, 7)
    slower = speeds_under(simulation, -9.0, 0.0, 2)
    resistance = 0.0 if model not in (*PLANTS, LEARNED) else 0.3
    assert np.diff(faster).max() / 0.05 == pytest.approx(1, abs=resistance + 1e-6)
    assert faster.max() == pytest.approx(14, abs=0.02)
    assert faster.max() < 14.001
    assert np.diff(slower).min() / 0.05 == pytest.approx(-4, abs=resistance + 1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("top", [70, "INF"])
def test_a_fast_car_keeps_a_speed_beyond_the_models_own_limit(tmp_path, model, top):
    simulation = driven(scenario(tmp_path, speed=60, limits=(top, 5, 9)), model)
    assert speeds_under(simulation, 2.0, 61.0, 2)[-1] > 60.5


@pytest.mark.parametrize("model", [*MODELS, LEARNED])
def test_a_speed_beyond_the_top_speed_is_shed_gently(tmp_path, model):
    simulation = driven(scenario(tmp_path, limits=(20, 3, 8)), model)
    simulation.teleport(20, -1.75, 0, speed=22)
    speeds = speeds_under(simulation, 3.0, 30.0, 14)
    assert speeds[0] == pytest.approx(22)
    assert np.diff(speeds).min() / 0.05 > (-1.001 if model != "DELAY_STEER_VEL" else -4)
    assert speeds[-1] == pytest.approx(20, abs=0.01)


def test_its_rates_bound_the_jerk(tmp_path):
    simulation = driven(scenario(tmp_path, limits=(50, 3, 8), rates=(2, 5)), "IDEAL_STEER_ACC")
    speeds = np.concatenate([speeds_under(simulation, 3.0, None, 2), speeds_under(simulation, -8.0, None, 3)[1:]])
    jerks = np.diff(speeds, 2) / 0.05**2
    assert (jerks.max(), jerks.min()) == pytest.approx((2, -5), abs=1e-3)


@pytest.mark.parametrize("model", PLANTS)
@pytest.mark.parametrize(("description", "name"), [(BUS, "bus"), (LORRY, "lorry")])
def test_a_heavy_vehicle_understeers_as_linear_theory_says_and_turns_in_late(tmp_path, model, description, name):
    def yaw_rates(**description):
        simulation = driven(scenario(tmp_path, **description), model, allow="off_road")
        simulation.command(0.01, 0.0)
        simulation.step(5)
        return np.array([sample.angular_velocity[2] for sample in simulation.imu]), simulation.ego.speed

    rates, speed = yaw_rates(**description)
    car, _ = yaw_rates()
    gradient = load_parameters(name).understeer
    assert rates[-1] == pytest.approx(0.01 * speed / (description["wheel_base"] + gradient * speed**2), rel=0.01)
    assert np.argmax(rates > 0.9 * rates[-1]) > 2 * np.argmax(car > 0.9 * car[-1])


def test_a_lorry_tips_over_where_a_car_slides(tmp_path):
    verdicts = []
    for description in (LORRY, {}):
        simulation = driven(scenario(tmp_path, **description), "ph_four_wheel")
        simulation.command(0.3, 1.0)
        simulation.step(4)
        verdicts.append("tipped over" in simulation.reason)
    assert verdicts == [True, False]


def test_what_the_user_has_chosen_stays(tmp_path):
    path = scenario(tmp_path, **BUS)

    def plant(**settings):
        p = plant_parameters(settled(path, **settings))
        return p.mass, p.max_speed, p.max_acceleration, p.min_acceleration, p.wheel_base

    (tmp_path / "own.yaml").write_text("friction: 0.7\nmax_speed: 33\n")
    assert plant() == pytest.approx((14000, 25, 1, -4, 6))
    assert plant(vehicle_mass=9000, vehicle_max_deceleration=6) == pytest.approx((9000, 25, 1, -6, 6))
    assert plant(plant_parameters="humvee") == pytest.approx((2676, 40, 3, -8, 6))
    assert plant(plant_parameters=tmp_path / "own.yaml") == pytest.approx((14000, 33, 1, -4, 6))
    assert plant(wheel_base=3) == pytest.approx((1093.295, 25, 1, -4, 3))
    assert settled(path, model="DELAY_STEER_ACC", vel_lim=40).vehicle.performance[:3] == (math.inf, 1, 4)


@pytest.mark.parametrize("model", [*PLANTS, "DELAY_STEER_ACC"])
@pytest.mark.parametrize("profile", ["default", "autoware"])
def test_the_settings_that_nodes_and_bags_pass_on_give_the_same_vehicle(tmp_path, model, profile):
    first = settled(scenario(tmp_path, **BUS), model=model, profile=profile)
    assert Playlist(settings_from(first.values()).checked()).current()[0] == first


def test_a_mass_may_be_a_property_or_missing_and_an_absurd_one_is_named(tmp_path):
    def mass(**description):
        return plant_parameters(settled(scenario(tmp_path, **description))).mass

    assert mass(Properties={"Property": [{"name": "Mass", "value": "1300.0"}]}) == 1300
    assert mass(**BUS | {"mass": 0}) == load_parameters("bus").mass
    assert mass(mass=1) == load_parameters("sedan").mass
    with pytest.warns(UserWarning, match="no vehicle of this size has a mass of 1 kg"):
        driven(scenario(tmp_path, mass=1))
