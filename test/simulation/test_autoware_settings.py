import pytest
from support import scenarios as s

from sim_nodes import SimError, Simulation
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.settings import load_settings


def config(folder, text, name="config.yaml"):
    (folder / name).write_text(f"/**:\n  ros__parameters: {{{text}}}")
    return folder / name


def test_autowares_own_names_and_its_table_beside_the_file_are_understood(tmp_path):
    text = "vehicle_model_type: DELAY_STEER_MAP_ACC_GEARED, enable_road_slope_simulation: false, "
    text += "timer_sampling_time_ms: 20, acceleration_map_path: $(var vehicle_model_pkg)/config/map.csv"
    settings = load_settings(config(tmp_path, text), {})
    assert (settings.run.model, settings.reports.state_rate) == ("DELAY_STEER_MAP_ACC_GEARED", 50)
    assert not settings.run.consider_acceleration_by_road_slope
    assert settings.kinematic.acceleration_map_path == str(tmp_path / "map.csv")


def test_the_profile_has_the_sample_vehicle_until_a_file_says_otherwise(tmp_path):
    assert Simulation(profile="autoware").bounds("ego").size == pytest.approx((4.89, 1.896, 2.5))
    files = f"{config(tmp_path, 'wheel_base: 2, seed: 1', 'a.yaml')}:{config(tmp_path, 'wheel_base: 3', 'b.yaml')}"
    assert Simulation(profile="autoware", config=files).bounds("ego").size[0] == pytest.approx(5.1)


@pytest.mark.parametrize(("given", "length"), [({}, s.NOSE + s.TAIL), ({"wheel_base": 4}, 4 + 0.9 + 1.029)])
def test_a_wheel_base_that_is_given_outranks_the_scenarios_vehicle(tmp_path, given, length):
    simulation = s.play(tmp_path, {"ego": (s.car(isEgo=True), s.teleport(s.world(14, -1.75)))}, settings=given)
    assert simulation.bounds("ego").size[0] == pytest.approx(length, abs=1e-3)


def test_the_egos_controller_sets_up_its_perception(tmp_path):
    def settled(**properties):
        scenario = s.write(tmp_path, {"ego": (s.car(isEgo=True, **properties),)}, name=f"{len(properties)}.yaml")
        return Playlist(load_settings(None, {"scenario": scenario})).current()[0].perception

    found = settled(detectionSensorRange=40, detectedObjectPublishingDelay=0.5)
    assert (found.detection_range, found.detection_delay) == (40, 0.5)
    with pytest.raises(SimError, match=r"yaml:\d+: .*detectedObjectMissingProbability.*0 to 1"):
        settled(detectedObjectMissingProbability=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("origin_frame_id: base_link", "is already the map_frame"),
        ("vehicle_model_type: ACTUATION_CMD", "'ACTUATION_CMD' is unknown"),
        ("lockstep: true, step: 0.02", "a multiple of step"),
        ("lockstep: true, driver: builtin", "driver:=external"),
        ("stamps: wall, real_time_factor: 2", "real_time_factor of 1"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, text, message):
    with pytest.raises(SimError, match=message):
        load_settings(config(tmp_path, text), {})
