"""Which settings are refused for having no effect, which are let through, and what a replay makes of them."""

import pytest
from support import scenarios as s
from support.data import ROOT

from sim_nodes import SimError, Simulation
from sim_nodes.ros.graph import plan
from sim_nodes.simulation.settings import Settings, load_settings
from sim_nodes.simulation.sources import load_scenario, replayable, settled
from sim_nodes.vehicle.settings import MODELS

# This has the keys of simple_planning_simulator's default file, most of them off our defaults.
SIMULATOR_MODEL = """simulated_frame_id: base_link, origin_frame_id: map, vehicle_model_type: DELAY_STEER_ACC_GEARED,
    initialize_source: INITIAL_POSE_TOPIC, timer_sampling_time_ms: 25, add_measurement_noise: False, vel_lim: 30.0,
    vel_rate_lim: 30.0, steer_lim: 0.6, steer_rate_lim: 6.28, acc_time_delay: 0.1, acc_time_constant: 0.1,
    vel_time_delay: 0.25, vel_time_constant: 0.61, steer_time_delay: 0.1, steer_time_constant: 0.1,
    steer_dead_band: 0.0, pos_noise_stddev: 0.02, x_stddev: 0.0001, y_stddev: 0.0001"""
VEHICLE_INFO = """wheel_radius: 0.383, wheel_width: 0.235, wheel_base: 2.79, wheel_tread: 1.64, front_overhang: 1.0,
    rear_overhang: 1.1, left_overhang: 0.128, right_overhang: 0.128, vehicle_height: 2.5, max_steer_angle: 0.70"""
PLACE = s.teleport(s.lane(100, 5))


def config(folder, text, name="config.yaml"):
    (folder / name).write_text(f"/**:\n  ros__parameters: {{{text}}}")
    return folder / name


def settle(config=None, **values):
    given = load_settings(config, values)
    return settled(given, load_scenario(given.run), on_demand=False)


@pytest.fixture
def scenario(tmp_path):
    van = {"CatalogReference": {"catalogName": "vehicles", "entryName": "van"}}
    ego = s.car(isEgo=True, pointcloudChannels=4, detectionSensorRange=40) | van
    return s.write(tmp_path, {"ego": (ego, PLACE)})


def test_an_actuator_fault_that_the_model_cannot_have_is_refused_with_the_models_that_can(tmp_path):
    fault = config(tmp_path, "steer_bias: 0.3, acc_time_delay: 2.0")
    with pytest.raises(SimError, match=r"acc_time_delay, steer_bias: no effect.* only if model is one of the DELAY"):
        load_settings(fault, {})
    assert load_settings(fault, {"model": "DELAY_STEER_ACC"}).kinematic.steer_bias == 0.3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"driver": "external", "max_speed": 5}, "max_speed: .*driver is builtin"),
        ({"operator": "topic"}, "operator: .*driver is external"),
        ({"wait_for_stack": True}, "wait_for_stack: .*driver is external"),
        ({"perception": "none", "detection_dropout": 0.5}, "detection_dropout: .*perception is not none"),
        ({"lidar_beams": "vlp16", "lidar_channels": 64}, "lidar_channels: .*without lidar_beams"),
        ({"extra_imus": {"rear": {"orientation_noise": 0.1}}}, "extra_imus: rear: orientation_noise: .*noisy"),
        ({"profile": "autoware", "plant_parameters": "humvee"}, "plant_parameters: .*ph_single_track"),
    ],
)
def test_a_refusal_says_what_would_make_the_setting_apply(values, message):
    with pytest.raises(SimError, match=message):
        settle(**values)


@pytest.mark.parametrize("model", [None, *MODELS])
@pytest.mark.parametrize("profile", ["default", "autoware"])
def test_autowares_files_load_under_every_model_and_what_is_unused_is_named(tmp_path, scenario, model, profile):
    files = f"{config(tmp_path, VEHICLE_INFO, 'vehicle.yaml')}:{config(tmp_path, SIMULATOR_MODEL, 'model.yaml')}"
    settings = settle(files, model=model, profile=profile, scenario=scenario)
    delayed = settings.run.model.startswith("DELAY")
    (note,) = [note for note in settings.warnings() if "model.yaml" in note]
    assert settings.kinematic.vel_lim == (30 if delayed else 50)
    assert ("vel_lim" in note) != delayed
    assert "pos_noise_stddev" in note


def test_a_fault_is_refused_even_in_autowares_file_and_so_is_an_argument_beside_it(tmp_path):
    with pytest.raises(SimError, match="steer_bias: no effect"):
        load_settings(config(tmp_path, f"{SIMULATOR_MODEL}, steer_bias: 0.1"), {"model": "ph_four_wheel"})
    with pytest.raises(SimError, match="vel_lim: no effect"):
        load_settings(config(tmp_path, SIMULATOR_MODEL), {"model": "ph_four_wheel", "vel_lim": 3})


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"profile": "autoware"},
        {"profile": "autoware", "perception": "none", "model": "ph_single_track"},
        {"plant_parameters": ROOT / "config/van.yaml"},
        {"imu_preset": "bmi088", "extra_imus": {"rear": {"imu_preset": "bmi088"}}},
        {"perception": "none"},
        {"wheel_base": 3, "front_overhang": 2, "ego_size": "scenario"},
    ],
)
def test_what_a_profile_a_set_or_a_scenario_derives_is_accepted_when_it_is_passed_on(scenario, values):
    settings = settle(scenario=scenario, **values)
    assert settle(**settings.values()) == settings


def test_a_sensors_property_that_nothing_reads_is_named(scenario):
    (note,) = settle(scenario=scenario).warnings()
    assert "pointcloudChannels: no effect" in note and "lidar in sensors" in note
    assert settle(scenario=scenario, sensors="lidar").warnings() == []


def test_the_graph_refuses_the_settings_of_a_sensor_that_only_python_could_use():
    with pytest.raises(SimError, match=r"camera_width: no effect.*camera in sensors"):
        plan({"camera_width": 8})
    assert Simulation(camera_width=8).camera().depth.shape[1] == 8


def test_python_warns_of_what_the_scenario_gives_to_no_effect(tmp_path):
    with pytest.warns(UserWarning, match="detectionSensorRange: no effect"):
        s.play(tmp_path, {"ego": (s.car(isEgo=True, detectionSensorRange=9), PLACE)}, settings={"perception": "none"})


def test_the_egos_settings_are_named_where_a_scenario_has_none(tmp_path):
    scenario = s.write(tmp_path, {"van": (s.car(), PLACE)})
    assert settle(scenario=scenario).warnings() == []
    (note,) = settle(scenario=scenario, model="ph_four_wheel", max_speed=3).warnings()
    assert note.startswith("model, max_speed: no effect") and "--ego" in note


def test_the_rate_in_kalibrs_file_outranks_the_profiles(tmp_path):
    terms = [f"{triad}_{term}" for triad in ("accelerometer", "gyroscope") for term in ("noise_density", "random_walk")]
    text = "".join(f"{term}: 0.01\n" for term in terms)
    for more, rate in (("", 40), ("update_rate: 200", 200)):
        (tmp_path / "imu.yaml").write_text(text + more)
        assert settle(profile="autoware", imu_yaml=tmp_path / "imu.yaml").imu.update_rate == rate


def test_a_bags_settings_without_effect_are_reset_and_the_others_kept(scenario):
    kept = {"scenario": str(scenario), "seed": 7, "max_speed": 4.0, "duration": 2.0, "lidar_z": 3.0}
    idle = {"steer_bias": 0.3, "timeout": 1.0, "camera_fov": 20.0, "lidar_files": "semantic", "gnss_wander_time": 1.0}
    idle |= {"gnss_vertical_wander": 1.0, "rear_overhang": 3.0}
    imus = {"rear": {"imu_x": -1, "orientation_noise": 0.1}}
    recorded = Settings().updated(kept | idle | {"extra_imus": imus}).values()
    values = replayable(recorded | {"trace": "out.csv"})
    assert values.pop("trace") == "out.csv"
    assert values == Settings().updated(kept | {"extra_imus": {"rear": {"imu_x": -1}}}).values()
    assert Simulation(**values).run() == "success"


def test_a_bag_of_a_stack_that_had_no_ego_can_be_replayed(tmp_path):
    scenario = s.write(tmp_path, {"van": (s.car(), PLACE)}, s.act(s.succeed(s.after(0.1))))
    stack = {"driver": "external", "lockstep": True, "wait_for_stack": True}
    assert Simulation(**replayable(Settings().updated({"scenario": scenario, **stack}).values())).run() == "success"
