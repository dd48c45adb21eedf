import math

import pytest
from support.data import ROOT
from support.osm import plane

from sim_nodes import SimError, Simulation
from sim_nodes.plant import (
    FourWheel,
    FourWheelState,
    PlantParameters,
    Port,
    Reference,
    ReferenceState,
    SingleTrack,
    load_parameters,
)
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.vehicle_models import plant_parameters


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mass": -1}, "mass: got -1; expected 0.1 to"),
        ({"mass": math.nan}, "mass: got nan"),
        ({"mass": "heavy"}, "mass: got 'heavy'"),
        ({"friction": 0}, "friction: got 0.*friction coefficient"),
        ({"tyre_shape": 2}, "tyre_shape: got 2.*a sliding tyre would add energy"),
        ({"speed_floor": 0}, "speed_floor: got 0.*slip angles"),
        ({"drag": -0.1}, "drag: got -0.1"),
        ({"front_brake": 85}, "front_brake: got 85; expected 0 to 1"),
        ({"min_acceleration": 8}, "min_acceleration: got 8"),
        ({"passes": 2.5}, "passes: got 2.5; expected a whole number"),
        ({"to_front": 0.01, "to_rear": 0.01}, r"to_front \+ to_rear: got 0.02"),
        ({"mass": 1.5}, "yaw_inertia: .* a mass of 1.5 kg is a radius of gyration of 34.6 m"),
        ({"front_spring": 24.5}, "front_spring: 24.5 N/m would sag by .* expected at least 5917"),
        ({"roll_inertia": 1}, "roll_inertia: .* radius of gyration"),
        ({"masss": 1000}, "'masss' is no plant parameter; did you mean 'mass'"),
    ],
)
def test_unphysical_parameters_are_refused_with_the_cause(values, message):
    with pytest.raises(SimError, match=message):
        FourWheel(PlantParameters().changed(**values))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: hummer", "did you mean 'humvee'"),
        ("version: 2", "reads version 1 only"),
        ("- 1", "expected lines such as"),
        ("mass: 1000\nmass: 2000", "mass"),
        ("friction: -1", "friction: got -1"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "car.yaml").write_text(text)
    with pytest.raises(SimError, match=f"car.yaml.*{message}"):
        Simulation(plant_parameters=tmp_path / "car.yaml")


def test_an_unknown_set_suggests_the_nearest():
    with pytest.raises(SimError, match="did you mean 'bmw320i'"):
        Simulation(plant_parameters="bmw")


def test_a_saved_car_reads_back_exactly_and_a_config_finds_it_beside_itself(tmp_path):
    car = load_parameters("humvee").changed(mass=3000 + 1 / 3, min_load=1e-5)
    car.save(tmp_path / "car.yaml")
    (tmp_path / "sim.yaml").write_text("/**:\n  ros__parameters:\n    plant_parameters: car.yaml\n")
    assert plant_parameters(load_settings(tmp_path / "sim.yaml", {})) == car


def test_the_example_file_changes_its_base():
    van = load_parameters(ROOT / "config/van.yaml")
    assert (van.mass, van.tyre_shape) == (2100, load_parameters("sedan").tyre_shape)
    simulation = Simulation(model="ph_four_wheel", plant_parameters=ROOT / "config/van.yaml")
    simulation.step(3)
    assert simulation.ego.speed > 3


def test_a_set_sizes_the_vehicle_unless_the_vehicle_is_sized():
    settings = load_settings(None, {"plant_parameters": "humvee"})
    assert (settings.vehicle.wheel_base, settings.vehicle.wheel_tread, settings.vehicle.max_steer_angle) == (
        3.3,
        1.82,
        0.6,
    )
    assert plant_parameters(settings) == load_parameters("humvee")
    sized = plant_parameters(
        load_settings(None, {"plant_parameters": "humvee", "wheel_base": 2.79, "wheel_tread": 1.64})
    )
    assert (sized.wheel_base, sized.track, sized.mass) == pytest.approx((2.79, 1.64, 2676))
    assert sized.to_front / sized.to_rear == pytest.approx(1.537 / 1.763)


@pytest.mark.parametrize("model", ["ph_single_track", "ph_four_wheel"])
def test_autowares_vehicle_info_sets_the_turning_circle(tmp_path, model):
    info = "/**:\n  ros__parameters: {wheel_radius: 0.383, wheel_base: 3.6, wheel_tread: 1.64, max_steer_angle: 0.3}"
    (tmp_path / "vehicle_info.param.yaml").write_text(info)
    simulation = Simulation(
        plane(tmp_path), config=tmp_path / "vehicle_info.param.yaml", model=model, driver="external"
    )
    simulation.command_speed(1.5, 1.0)
    simulation.step(6)
    radius = simulation.ego.speed / simulation.imu[-1].angular_velocity[2]
    assert radius == pytest.approx(3.6 / math.tan(0.3), rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.step(p.place(), math.nan, 0, 0.01), "steering is nan"),
        (lambda p: p.step(p.place()._replace(vy=math.inf), 0, 0, 0.01), "vy is inf"),
        (lambda p: p.step(p.place(), 0, 0, 0), "h is 0"),
        (lambda p: p.step(p.place(), 0, 0, 0.01, gear=7), "gear is 7"),
        (lambda p: p.step(p.place(), 0, 0, 0.01, ports=[Port(math.nan)]), "force_x is nan"),
        (lambda p: p.step(FourWheelState(), 0, 0, 0.01), "got a FourWheelState"),
        (lambda p: p.rollout(p.place(), [0, 0], [0, math.nan], 0.01), r"acceleration\[1\] is nan"),
        (lambda p: p.rollout(p.place(), [0, 0], [0, 0, 0], 0.01), r"\(2,\) and \(3,\)"),
        (lambda _: Reference().step(ReferenceState(), 0, 0, 0.01, grade=5), "grade is 5"),
        (lambda _: SingleTrack(lane_friction={"1": 0.5}), "flat ground has no lanes"),
    ],
)
def test_bad_input_to_a_step_is_refused(call, message):
    with pytest.raises(SimError, match=message):
        call(SingleTrack())
