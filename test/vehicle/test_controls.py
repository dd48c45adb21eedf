import numpy as np
import pytest
from support.osm import plane

from sim_nodes import Gear, SimError, load_map
from sim_nodes.simulation.ego import Ego
from sim_nodes.simulation.records import Tick
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.vehicle_plugin import chosen_model
from sim_nodes.vehicle.commands import AckermannCommand, Command, Placement, SpeedCommand
from sim_nodes.vehicle.controls import Source
from sim_nodes.vehicle.measurement import measured
from sim_nodes.vehicle.settings import ReportSettings

STEP = 10_000_000
GO = Command(0.125, 1.0, speed=0.0, raw=True)


def ego_on(folder, grade=0.0, **given):
    settings = load_settings(None, {"model": "IDEAL_STEER_ACC_GEARED", "driver": "external", **given})
    ego = Ego(settings, chosen_model(settings).on_map(load_map(plane(folder, grade))))
    ego(Tick(0, 0, True, Placement(0.0, 0.0, 0.0, 0.0)))
    return ego


def after(ego, seconds):
    reports = [ego(Tick(ego.time, ego.time + STEP, True, None)) for _ in range(round(100 * seconds))]
    return reports[-1]


def speed(report):
    return report.motion["velocity"][-1, 0]


@pytest.mark.parametrize(("gear", "expected"), [(None, 0), (0, 0), (1, 0), (2, 1), (7, 1), (23, 1), (21, -1), (22, 0)])
def test_each_of_autowares_gears_is_obeyed_and_echoed(tmp_path, gear, expected):
    ego = ego_on(tmp_path)
    if gear is not None:
        ego.controls.set("gear", gear)
    ego.command(Source.CONTROL, GO)
    report = after(ego, 1)
    assert (speed(report), report.status.gear) == (pytest.approx(expected), gear or 0)


def test_an_unknown_gear_is_refused(tmp_path):
    with pytest.raises(SimError, match="0 to 24"):
        ego_on(tmp_path).controls.set("gear", 25)


def test_each_command_gives_way_to_the_next_as_it_goes_stale_and_then_the_car_stops(tmp_path):
    ego = ego_on(tmp_path, command_timeout=1)
    ego.controls.set("gear", 2)
    ego.command(Source.CONTROL, GO)
    after(ego, 0.3)
    ego.command(Source.ACKERMANN, AckermannCommand(2.0, 0.25))
    after(ego, 0.3)
    ego.command(Source.CMD_VEL, SpeedCommand(2.0, 0.0))
    assert [after(ego, seconds).steering for seconds in (0.4, 0.3, 0.3)] == [0.125, 0.25, 0.0]
    assert speed(after(ego, 0.01)) > 1
    assert speed(after(ego, 1)) == 0


@pytest.mark.parametrize("model", ["IDEAL_STEER_VEL", "IDEAL_STEER_ACC", "DELAY_STEER_ACC"])
def test_a_model_without_gears_also_stays_stopped_on_a_hill(tmp_path, model):
    ego = ego_on(tmp_path, 0.1, model=model, command_timeout=1)
    ego.command(Source.ACKERMANN, AckermannCommand(-2.0, 0.0))
    assert speed(after(ego, 1)) < -1
    stopped = after(ego, 2).motion["position"][-1]
    assert after(ego, 1).motion["position"][-1].tolist() == stopped.tolist()


@pytest.mark.parametrize("model", ["IDEAL_STEER_VEL", "IDEAL_STEER_ACC"])
def test_an_ackermann_command_can_limit_the_acceleration(tmp_path, model):
    ego = ego_on(tmp_path, 0.1, model=model)
    ego.command(Source.ACKERMANN, AckermannCommand(10.0, 0.0, 0.5))
    assert speed(after(ego, 2)) == pytest.approx(1.0, rel=1e-4)


def test_in_manual_mode_only_the_manual_command_counts(tmp_path):
    ego = ego_on(tmp_path)
    ego.controls.set("gear", Gear.DRIVE)
    ego.controls.set("manual_gear", Gear.REVERSE)
    ego.command(Source.CONTROL, GO)
    ego.controls.manual = True
    assert speed(after(ego, 0.5)) == 0
    ego.command(Source.MANUAL, GO)
    report = after(ego, 1)
    assert (speed(report), report.status.manual, report.status.gear) == (pytest.approx(-1), True, Gear.REVERSE)


def test_it_stands_while_it_is_not_engaged(tmp_path):
    ego = ego_on(tmp_path, initial_engage_state=False)
    ego.command(Source.PYTHON, GO)
    assert speed(after(ego, 1)) == 0
    ego.controls.engaged = True
    moved = after(ego, 1).motion["position"][-1].tolist()
    ego.controls.engaged = False
    assert moved[0] > 0.4
    assert after(ego, 1).motion["position"][-1].tolist() == moved


def test_measurement_noise_has_its_deviations_and_follows_the_seed(tmp_path):
    ego, noisy = ego_on(tmp_path), ReportSettings(add_measurement_noise=True, vel_noise_stddev=0.5)
    states = [after(ego, 0.01).motion[-1:] for _ in range(1000)]

    def errors(seed):
        pairs = [measured(state, 0.0, noisy, seed) for state in states]
        return np.array([[*s["position"][0, :2], s["velocity"][0, 0], 2 * s["orientation"][0, 2], d] for s, d in pairs])

    assert errors(1).std(axis=0) == pytest.approx([0.01, 0.01, 0.5, 1e-4, 1e-4], rel=0.1)
    assert (errors(1) == errors(1)).all()
    assert (errors(1) != errors(2)).all()
    assert not states[-1]["position"].any()
