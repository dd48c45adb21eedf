import math

import numpy as np
import pytest
from support.osm import plane

from sim_nodes import Gear, SimError, Simulation
from sim_nodes.vehicle.settings import KINEMATIC_MODELS

BY_SPEED = ("IDEAL_STEER_VEL", "DELAY_STEER_VEL")
BY_ACCELERATION = [model for model in KINEMATIC_MODELS if model not in BY_SPEED]
NO_FALL_GUARD = "DELAY_STEER_ACC_GEARED_WO_FALL_GUARD"
MAPPED = "DELAY_STEER_MAP_ACC_GEARED"


def car(folder, model="DELAY_STEER_ACC_GEARED", grade=0.0, speed=0.0, **settings):
    simulation = Simulation(plane(folder, grade), model=model, driver="external", **settings)
    simulation.teleport(0, 0, 0, speed=speed)
    return simulation


def lagged(time, delay, constant):
    return -math.expm1(-max(time - delay, 0) / constant)


@pytest.mark.parametrize("model", KINEMATIC_MODELS)
@pytest.mark.parametrize("time", [0.1, 0.5, 2.0])
def test_step_responses_match_the_closed_form(tmp_path, model, time):
    simulation = car(tmp_path, model)
    simulation.command(0.25, 1.0, speed=2.0)
    simulation.step(time)
    ideal = model.startswith("IDEAL")
    if model in BY_SPEED:
        speed = 2.0 if ideal else 2.0 * lagged(time, 0.25, 0.5)
    else:
        speed = time if ideal else time - 0.1 - 0.1 * lagged(time, 0.1, 0.1)
    assert simulation.ego.speed == pytest.approx(speed, abs=1e-9)
    assert simulation.steering == pytest.approx(0.25 * (1 if ideal else lagged(time, 0.24, 0.27)), abs=1e-9)


@pytest.mark.parametrize("model", KINEMATIC_MODELS)
@pytest.mark.parametrize("speed", [2.0, -2.0])
def test_a_steady_turn_has_the_bicycles_radius(tmp_path, model, speed):
    understeer = 0.25 if model == NO_FALL_GUARD else 0.0
    simulation = car(tmp_path, model, speed=speed, wheel_base=3.0, k_us=understeer)
    simulation.command(0.25, 0.0, Gear.DRIVE if speed > 0 else Gear.REVERSE, speed=speed)
    simulation.step(6)
    before = simulation.ego
    simulation.step(2)
    radius = (3 + understeer * 4) / math.tan(0.25)
    assert simulation.ego.heading - before.heading == pytest.approx(2 * speed / radius, rel=1e-6)
    assert math.dist(simulation.ego[1:4], before[1:4]) == pytest.approx(2 * radius * math.sin(2 / radius), rel=1e-6)


@pytest.mark.parametrize("model", BY_ACCELERATION)
@pytest.mark.parametrize("grade", [0.1, -0.1])
def test_coasting_trades_speed_for_height(tmp_path, model, grade):
    simulation = car(tmp_path, model, grade, speed=10.0)
    simulation.command(0.0, 0.0)
    simulation.step(2)  # gravity too comes through the lag
    before = simulation.ego
    simulation.step(3)
    after = simulation.ego
    assert (after.speed**2 - before.speed**2) / 2 == pytest.approx(-9.81 * (after.z - before.z), rel=1e-4)
    assert after.z == pytest.approx(grade * after.x, abs=1e-4)


@pytest.mark.parametrize("model", KINEMATIC_MODELS)
def test_the_position_moves_as_the_speed_says_and_not_at_all_without_one(tmp_path, model):
    simulation = car(tmp_path, model, 0.1)
    parked = simulation.ego
    simulation.step(1)
    assert simulation.ego == parked
    simulation.command(0.1, 1.0, Gear.REVERSE, speed=-1.0)
    simulation.step()
    states = [simulation.step() or simulation.ego for _ in range(200)]
    speeds = np.array([state.speed for state in states])
    moved = np.linalg.norm(np.diff([state[1:4] for state in states], axis=0), axis=1)
    assert speeds[-1] < -0.9
    assert moved == pytest.approx(-(speeds[1:] + speeds[:-1]) / 2 * 0.01, abs=2e-6)


@pytest.mark.parametrize(("gear", "push", "sign"), [(Gear.REVERSE, 1, -1), (Gear.DRIVE, -1, 0), (Gear.PARK, 1, 0)])
def test_a_gear_allows_one_direction_only(tmp_path, gear, push, sign):
    simulation = car(tmp_path)
    simulation.command(0.0, push, gear)
    simulation.step(2.2)
    assert simulation.ego.speed == pytest.approx(2 * sign, abs=1e-6)
    assert simulation.ego.x == pytest.approx(2.005 * sign, abs=1e-3)


@pytest.mark.parametrize("model", BY_ACCELERATION)
def test_only_a_model_with_a_gear_rule_keeps_from_rolling_back(tmp_path, model):
    simulation = car(tmp_path, model, 0.1)
    simulation.command(0.0, 0.0)
    simulation.step(2)
    assert simulation.ego.speed == 0 if model.endswith("_GEARED") else simulation.ego.speed < -1.5


@pytest.mark.parametrize(("brake", "holds"), [(1.5, True), (0.5, False)])
def test_without_fall_guard_the_brake_must_outweigh_the_slope(tmp_path, brake, holds):
    simulation = car(tmp_path, NO_FALL_GUARD, 0.1, speed=2.0)
    simulation.command(0.0, -brake)
    simulation.step(4)
    expected = 0 if holds else brake - 9.81 * math.sin(math.atan(0.1))
    assert simulation.ego.acceleration == pytest.approx(expected, abs=1e-4)
    assert (simulation.ego.speed == 0) == holds


def test_the_dead_band_leaves_an_error_and_the_rate_is_limited(tmp_path):
    simulation = car(tmp_path, steer_dead_band=0.125, steer_rate_lim=0.1)
    simulation.command(0.5, 0.0)
    simulation.step(1.24)
    assert simulation.steering == pytest.approx(0.1)
    simulation.step(10)
    assert simulation.steering == pytest.approx(0.375)


def test_a_biased_car_reports_the_command_and_turns_by_less(tmp_path):
    simulation = car(tmp_path, speed=2.0, steer_bias=0.125, debug_steer_scaling_factor=0.5, wheel_base=2.0)
    simulation.command(0.5, 0.0)
    simulation.step(6)
    assert simulation.steering == pytest.approx(0.25)
    assert simulation.imu[-1].angular_velocity[2] == pytest.approx(math.tan(0.125), rel=1e-6)


def test_limits_cap_speed_and_acceleration(tmp_path):
    simulation = car(tmp_path, vel_lim=3, vel_rate_lim=2, debug_acc_scaling_factor=0.5)
    simulation.command(0.0, 9.0)
    simulation.step(2)
    assert simulation.ego.acceleration == pytest.approx(1.0)
    simulation.step(3)
    assert simulation.ego.speed == 3


@pytest.mark.parametrize(
    "text", ["default, 0, 10\n0, 0, 0\n4, 4, 0\n", "\ufeffMy car, 2026\r\n;0;10\r\n\r\n0,0;0;0\r\n4;4,0;0\r\n"]
)
def test_the_acceleration_map_is_interpolated_and_clamped(tmp_path, text):
    (tmp_path / "map.csv").write_text(text, encoding="utf-8", newline="")
    for command, achieved in ((1.0, 1.0), (6.0, 4.0)):
        simulation = car(tmp_path, MAPPED, acceleration_map_path=tmp_path / "map.csv", acc_time_constant=0.03)
        simulation.command(0.0, command)
        simulation.step(2)
        assert simulation.ego.acceleration == pytest.approx(achieved * (1 - simulation.ego.speed / 10), rel=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,0,1\n0,0\n", ":2: found 2 cells"),
        ("a,1,0\n0,0,0\n1,1,1\n", "rising"),
        ("a,0,1\n0,nan,0\n", "finite"),
        ("", "no table"),
    ],
)
def test_a_bad_acceleration_map_is_refused(tmp_path, text, message):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(SimError, match=message):
        car(tmp_path, MAPPED, acceleration_map_path=tmp_path / "map.csv")


@pytest.mark.parametrize("model", ["DELAY_STEER_ACC_GEARED", NO_FALL_GUARD])
def test_the_slopes_pull_can_be_switched_off(tmp_path, model):
    simulation = car(tmp_path, model, 0.2, speed=5.0, consider_acceleration_by_road_slope=False)
    simulation.command(0.0, 0.0)
    simulation.step(3)
    assert simulation.ego.speed == pytest.approx(5, abs=1e-12)


@pytest.mark.parametrize("model", ["ph_single_track", "IDEAL_STEER_ACC"])
def test_without_the_slopes_tilt_every_entity_is_level_and_still_on_the_road(model):
    level, tilted = (Simulation(model=model, traffic=8, consider_pose_by_road_slope=on) for on in (False, True))
    for simulation in (level, tilted):
        simulation.step(9)
    assert tilted.ego.pitch < -0.05
    assert {name: state._replace(roll=0, pitch=0) for name, state in tilted.entities.items()} == level.entities
    assert level.imu[-1].angular_velocity[:2] == pytest.approx((0, 0), abs=1e-9)
