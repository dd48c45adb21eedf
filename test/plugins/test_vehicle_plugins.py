import math

import numpy as np
import pytest
from support.data import ROOT
from support.osm import plane

from sim_nodes import Gear, SimError, Simulation

EXAMPLE = ROOT / "examples/plugins/four_wheel_steering.py"
CHOSEN = {"plugins": EXAMPLE, "model": "four_wheel_steering"}
WHEEL_BASE = 2.578913
GRAVITY = 9.80665


def on_a_plane(folder, grade=0.0, **settings):
    return Simulation(plane(folder, grade), driver="external", allow="off_road", **{**CHOSEN, **settings})


def test_the_car_circles_about_the_point_where_its_axles_meet(tmp_path):
    simulation = on_a_plane(tmp_path, rear_steering_ratio=0.5, front_steering_lag=0.001)
    simulation.teleport(100, -10, 0, speed=5)
    simulation.command(0.2, 0)
    simulation.step(0.1)
    left = WHEEL_BASE / (math.tan(0.2) + math.tan(0.1))
    ahead = left * math.tan(0.1)
    centres = []
    for _ in range(10):
        simulation.step(1)
        ego = simulation.ego
        centres.append(complex(ego.x, ego.y) + complex(ahead, left) * np.exp(1j * ego.heading))
    assert np.abs(np.diff(centres)).max() < 1e-6
    assert simulation.imu[-1].angular_velocity[2] == pytest.approx(5 / left, abs=1e-6)


def test_in_neutral_it_rolls_down_a_slope_and_in_park_it_stands(tmp_path):
    simulation = on_a_plane(tmp_path, grade=0.1)
    simulation.teleport(100, 0, 0)
    simulation.command(0, 0, Gear.PARK)
    simulation.step(1)
    assert simulation.ego.x == 100
    simulation.command(0, 0, Gear.NEUTRAL)
    simulation.step(2)
    angle = math.atan(0.1)
    assert 100 - simulation.ego.x == pytest.approx(GRAVITY * math.sin(angle) * 2 * math.cos(angle), abs=1e-3)
    assert simulation.ego.z == pytest.approx(0.1 * simulation.ego.x, abs=1e-6)


def test_the_built_in_driver_takes_it_round_the_town():
    simulation = Simulation(duration=40, step=0.05, physics_step=0.01, **CHOSEN)
    assert simulation.run() == "success"
    assert simulation.measures["ego_distance"] > 100
    assert simulation.measures["max_lane_offset"] < 0.6


def test_a_snapshot_restores_its_speed_and_steering(tmp_path):
    simulation = on_a_plane(tmp_path, front_steering_lag=1)
    simulation.teleport(0, 0, 0)
    simulation.command(0.3, 2)
    simulation.step(0.5)
    snapshot = simulation.snapshot()
    simulation.step(0.5)
    first = simulation.ego, simulation.steering
    simulation.restore(snapshot)
    simulation.step(0.5)
    assert (simulation.ego, simulation.steering) == first
    assert simulation.steering == pytest.approx(0.3 * (1 - math.exp(-1)))


def test_a_model_that_diverges_ends_the_run_with_its_name(tmp_path):
    broken = tmp_path / "broken.py"
    broken.write_text(EXAMPLE.read_text().replace("self.speed = speed", "self.speed = math.nan"))
    simulation = Simulation(plugins=broken, model="four_wheel_steering", duration=1)
    assert simulation.run() == "error"
    assert "the vehicle model 'four_wheel_steering' failed: ValueError: step returned" in simulation.reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plugins": EXAMPLE, "rear_steering_ratio": 0.5}, "applies only if model is four_wheel_steering"),
        ({"plugins": EXAMPLE, "model": "four_wheel_steer"}, "did you mean 'four_wheel_steering'"),
        ({"model": "four_wheel_steering"}, "model: 'four_wheel_steering' is unknown"),
        ({**CHOSEN, "steer_time_delay": 0.5}, "steer_time_delay: no effect"),
        ({**CHOSEN, "plant_parameters": "humvee"}, "plant_parameters: no effect"),
    ],
)
def test_settings_that_do_not_fit_the_model_are_refused(settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(**settings)


def test_its_commands_stay_within_the_vehicles_performance_and_the_roads_grip(tmp_path):
    simulation = on_a_plane(tmp_path, vehicle_max_acceleration=2, vehicle_max_speed=6)
    simulation.command(0, 9)
    simulation.step(2)
    assert simulation.ego.speed == pytest.approx(4)
    simulation.step(2)
    assert simulation.ego.speed == pytest.approx(6, abs=0.003)
    simulation.set_friction_scale(0.1)
    simulation.command(0, -9)
    simulation.step(1)
    assert simulation.ego.acceleration == pytest.approx(-0.1 * 1.0489 * 9.81)
