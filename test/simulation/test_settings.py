import pytest
from support.data import ROOT

from sim_nodes import SimError, Simulation
from sim_nodes.ros.graph import plan
from sim_nodes.simulation.settings import Settings, load_settings


def test_no_two_sections_share_a_name():
    assert len(Settings().values()) == sum(len(section.specs()) for section in Settings().sections().values())


def test_arguments_win_over_the_file_which_wins_over_the_defaults():
    settings = load_settings(ROOT / "config/example.yaml", {"traffic": "2", "seed": None})
    assert (settings.run.traffic, settings.run.seed, settings.imu.update_rate) == (2, 0, 200)


def test_a_file_may_write_floats_in_any_way_and_name_a_map_beside_it(tmp_path):
    (tmp_path / "c.yaml").write_text("/**:\n  ros__parameters: {step: 2e-2, wheel_base: 3, map: m.osm}")
    settings = load_settings(tmp_path / "c.yaml", {})
    assert (settings.run.step, settings.vehicle.wheel_base, settings.run.map) == (0.02, 3.0, str(tmp_path / "m.osm"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/**: {ros__parameters: {weel_base: 3}}", "did you mean 'wheel_base'"),
        ("imu_fliter: {ros__parameters: {}}", "did you mean 'imu_filter'"),
        ("/**: {step: 1}", "ros__parameters"),
        ("/**: {ros__parameters: {step: .nan}}", "step: got nan"),
        ("/**: {ros__parameters: {traffic: 1.5}}", "whole number"),
        ("/**: {ros__parameters: {seed: true}}", "seed: got True"),
        ("gnss: {ros__parameters: {seed: 1}}\ndriver: {ros__parameters: {seed: 2}}", "both 1 and 2"),
        ("/**: {ros__parameters: {update_rate: 2000}}", "physics runs at 1000 Hz"),
        ("/**: {ros__parameters: {config_version: 2}}", "config_version 1 only"),
        ("/**: [", r"c\.yaml:1: not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(SimError, match=message):
        load_settings(tmp_path / "c.yaml", {})


def test_more_cars_than_fit_are_refused_with_the_number():
    with pytest.raises(SimError, match=r"room for \d+ cars"):
        Simulation(traffic=5000)


def test_a_value_that_undoes_a_preset_reaches_the_coordinator():
    graph = plan({"imu_preset": "bmi088", "gyroscope_noise_density": 0})
    (coordinator,) = (process for process in graph.processes() if process.name == "entity_simulator")
    assert coordinator.parameters["gyroscope_noise_density"] == 0
