"""Every source of friction and of gravity reaches the motion of every model."""

import math

import pytest
from support import asam
from support import scenarios as s
from support import xodr as x
from support.learned import MODEL_FILE
from support.osm import plane
from support.plants import SEDAN

from sim_nodes import Gear, Simulation, load_map
from sim_nodes.vehicle.road_contact import friction_scale, road_contact_of
from sim_nodes.vehicle.settings import KINEMATIC_MODELS, MODELS, PLANTS

GRIP = SEDAN.friction * SEDAN.gravity
MOON = 1.62


def material(friction, at=0):
    return x.tag("material", sOffset=at, friction=friction)


def icy_road(folder, friction=0.1):
    return x.write(folder, x.road(1, length=300, lanes=x.section(x.lane(1), x.lane(-1, material(friction)))))


def braking(simulation):
    """Return the deceleration under a full brake, without the air's share."""
    simulation.command(0.0, -7.0, speed=0.0)
    simulation.step(1.8)
    has_drag = simulation.books is not None
    return -simulation.ego.acceleration - (SEDAN.drag / SEDAN.mass * simulation.ego.speed**2 if has_drag else 0)


@pytest.mark.parametrize("model", MODELS)
def test_the_factors_of_the_material_the_lane_and_the_map_multiply(tmp_path, model):
    simulation = Simulation(icy_road(tmp_path, 0.4), model=model, driver="external", lane_friction="1/0/-1=0.5")
    simulation.set_friction_scale(0.6)
    simulation.teleport(10, -1.75, 0, speed=15)
    assert braking(simulation) == pytest.approx(0.4 * 0.5 * 0.6 * GRIP, rel=0.005)


@pytest.mark.parametrize("model", [*PLANTS, "DELAY_STEER_ACC_GEARED"])
@pytest.mark.parametrize("dialect", ["tier4", "asam"])
def test_a_scenarios_road_condition_counts_in_both_dialects(tmp_path, model, dialect):
    condition = {"name": "", "RoadCondition": {"frictionScaleFactor": 0.1}}
    ice = s.act(s.event(asam.nest("GlobalAction/EnvironmentAction/Environment", condition), s.after(0)))
    entities = {"a": asam.car(s.world(10, -1.75, h=0), 13)}
    settings = {"ego": "a", "dialect": dialect, "model": model}
    simulation = s.play(tmp_path, entities, ice, map=icy_road(tmp_path, 1), settings=settings)
    assert braking(simulation) == pytest.approx(0.1 * GRIP, rel=0.005)


@pytest.mark.parametrize("model", [*PLANTS, "DELAY_STEER_ACC_GEARED"])
@pytest.mark.parametrize("dialect", ["tier4", "asam"])
def test_told_to_stop_on_ice_the_built_in_driver_takes_the_distance_that_friction_sets(tmp_path, model, dialect):
    stop = s.act(s.event(s.speed(0, "linear", "rate", 6), s.after(0)), actors="a")
    entities = {"a": asam.car(s.world(10, -1.75, h=0), 13)}
    settings = {"ego": "a", "dialect": dialect, "model": model, "step": 0.05}
    simulation = s.play(tmp_path, entities, stop, map=icy_road(tmp_path), settings=settings)
    simulation.step(16)
    ego = simulation.ego
    assert (ego.speed, ego.y) == pytest.approx((0, -1.75), abs=0.01)
    assert ego.x - 10 == pytest.approx(13**2 / (2 * 0.1 * GRIP), rel=0.05)


def test_a_material_holds_from_its_offset_to_the_next_or_the_sections_end_on_either_side(tmp_path):
    records = material(0.2, 10.3), material(1, 20), material(0.5, 30.7)
    sections = x.section(x.lane(1, *records), x.lane(-1, *records)) + x.section(x.lane(1), x.lane(-1), s=50)
    contact = road_contact_of(x.load(tmp_path, x.road(1, lanes=sections)), {})
    expected = {10.28: 1, 10.32: 0.2, 19.9: 0.2, 20.1: 1, 30.68: 1, 30.72: 0.5, 49.9: 0.5, 50.1: 1}
    for y in (-3.4, 0.0, 3.4):
        assert {at: friction_scale(contact, 1.0, at, y, 0.0) for at in expected} == expected
    assert friction_scale(contact, 1.0, 15.0, 3.6, 0.0) == 1


@pytest.mark.parametrize("friction", [0, -1, 80])
def test_a_friction_that_no_road_has_is_named_and_passed_over(tmp_path, friction):
    description = load_map(icy_road(tmp_path, friction)).description
    assert any(f"<material> has friction={friction}" in warning for warning in description.warnings)
    assert not any(lane.friction for lane in description.lanes)


@pytest.mark.parametrize("model", KINEMATIC_MODELS)
def test_on_ice_a_kinematic_model_runs_wide_on_the_circle_that_friction_allows(tmp_path, model):
    simulation = Simulation(plane(tmp_path), model=model, driver="external")
    simulation.set_friction_scale(0.2)
    simulation.teleport(0, 0, 0, speed=10)
    simulation.command(0.3, 0.0, speed=10)
    simulation.step(2)
    assert simulation.imu[-1].angular_velocity[2] == pytest.approx(0.2 * GRIP / 10, rel=1e-6)
    simulation.command(0.3, -5.0, speed=0)
    simulation.step(1)
    assert math.hypot(*simulation.imu[-1].acceleration[:2]) == pytest.approx(0.2 * GRIP, rel=1e-3)


@pytest.mark.parametrize("model", KINEMATIC_MODELS)
@pytest.mark.parametrize("heading", [0, math.pi])
def test_a_parked_kinematic_model_slides_down_a_hill_that_friction_cannot_hold(tmp_path, model, heading):
    angle = math.atan(0.15)
    for scale in (0.1, 0.15):
        simulation = Simulation(plane(tmp_path, 0.15), model=model, driver="external", step=0.1)
        simulation.set_friction_scale(scale)
        simulation.teleport(100, 0, heading)
        simulation.step(5)
        pull = max(9.81 * math.sin(angle) - scale * GRIP * math.cos(angle), 0)
        assert 100 - simulation.ego.x == pytest.approx(pull * 5**2 / 2 * math.cos(angle), rel=0.03)


def test_the_learned_plant_drives_on_a_slippery_material_until_it_would_skid(tmp_path):
    simulation = Simulation(icy_road(tmp_path, 0.3), model="learned", learned_model=MODEL_FILE, driver="external")
    simulation.teleport(10, -1.75, 0, speed=15)
    simulation.command(0.0, -2.0)
    simulation.step(1)
    assert simulation.verdict is None
    simulation.command(0.0, -5.0)
    simulation.step(1)
    assert simulation.verdict == "error"
    assert "would skid" in simulation.reason


@pytest.mark.parametrize("model", [*PLANTS, "IDEAL_STEER_ACC", "DELAY_STEER_ACC_GEARED_WO_FALL_GUARD"])
def test_on_the_moon_a_coasting_car_gains_the_moons_pull_and_feels_none_of_it(tmp_path, model):
    simulation = Simulation(plane(tmp_path, 0.15), model=model, driver="external", gravity=MOON)
    simulation.teleport(200, 0, math.pi, speed=2)
    simulation.command(0.0, 0.0, Gear.NEUTRAL)
    simulation.step(3)
    resistance = SEDAN.rolling_resistance * MOON if model in PLANTS else 0
    assert simulation.ego.acceleration == pytest.approx(MOON * math.sin(math.atan(0.15)) - resistance, abs=0.004)
    assert simulation.imu[-1].acceleration[0] == pytest.approx(-resistance, abs=0.004)


@pytest.mark.parametrize("source", ["setting", "file"])
def test_gravity_from_either_source_gives_the_grip_and_the_imus_reading(tmp_path, source):
    (tmp_path / "rover.yaml").write_text(f"gravity: {MOON}\n")
    given = {"gravity": MOON} if source == "setting" else {"plant_parameters": tmp_path / "rover.yaml"}
    simulation = Simulation(plane(tmp_path), driver="external", **given)
    simulation.teleport(0, 0, 0, speed=10)
    assert braking(simulation) == pytest.approx(SEDAN.friction * MOON, rel=1e-3)
    assert simulation.imu[-1].acceleration[2] == pytest.approx(MOON)


def test_a_gravity_of_zero_only_takes_it_out_of_the_readings(tmp_path):
    simulation = Simulation(plane(tmp_path), driver="external", gravity=0)
    simulation.teleport(0, 0, 0, speed=20)
    assert braking(simulation) > 6.9
    assert simulation.imu[-1].acceleration[2] == pytest.approx(0, abs=1e-9)
