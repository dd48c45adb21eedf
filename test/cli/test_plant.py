"""`sim-nodes plant fit`: one small fit, and the logs that it reads or refuses."""

import functools
import math
import re
import sys

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.data import ROOT
from support.drives import HEADER, SENSORS, drive, noisy, track_of, write_log

from sim_nodes import Simulation
from sim_nodes.cli.main import main
from sim_nodes.messages import fields, views
from sim_nodes.messages.cdr import Package, serialise
from sim_nodes.recording.drive_bags import read_bag_log
from sim_nodes.vehicle.learned.logs import Log, read_csv_log, unbroken_parts
from sim_nodes.vehicle.learned.model_file import load_model
from sim_nodes.vehicle.learned.settings import FitSettings
from sim_nodes.vehicle.learned.training import fit, score
from sim_nodes.vehicle.learned.windows import STEPS, LoggedDrive

EPOCH = 1_700_000_000 * 10**9
CONTROL = "autoware_control_msgs/msg/Control"
ACKERMANN = "ackermann_msgs/msg/AckermannDrive"


@functools.cache
def rows():
    return drive(120, 1)


def refusal(capfd, tmp_path, *words):
    assert main(["plant", "fit", *map(str, words), "--output", str(tmp_path / "car.json")]) == 2
    assert not list(tmp_path.glob("*car.json*"))
    return capfd.readouterr().err


def test_a_small_fit_beats_the_bicycle_finds_the_noise_and_drives(tmp_path, capfd):
    # This car gives 80 % of the acceleration asked for, so the fit has something to find.
    weak = rows() * (*[1] * 8, 1.25, 1)
    log = write_log(tmp_path / "log.csv", noisy(weak))
    file = tmp_path / "car.json"
    small = "--steps=300", "--filter-steps=20", "--features=16"
    assert main(["plant", "fit", str(log), "--output", str(file), *small]) == 0
    out, err = capfd.readouterr()
    assert "rollout 300/300" in err
    assert "warning" not in err
    ours, theirs = map(float, re.search(r"position, m +(\S+) +(\S+)", out).groups())
    assert ours < theirs / 2
    assert 0.8 < float(re.search(r"NIS/6: (\S+)", out)[1]) < 1.25

    model = load_model(file)
    truth = track_of(weak)
    assert model.sensor_noise == pytest.approx(SENSORS, rel=0.2)
    start = fit(track_of(noisy(weak)), FitSettings(steps=0, filter_steps=0, features=16), print)
    after = score(model, truth)
    before = score(start, truth)
    assert after.loss < 0.1 * before.loss
    # The bicycle is given the true commands.
    assert after.errors[0] < score(model, track_of(rows())).bicycle_errors[0] / 3
    assert Simulation(scenario=ROOT / "scenarios/demo.yaml", model="learned", learned_model=file).run() == "success"


def changed(column, value, where=slice(None)):
    def change(log):
        log[where, column] = value(log[where, column]) if callable(value) else value
        return log

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda log: np.delete(log, slice(500, 600), 0), r"log.csv:502: a gap of 2.02 s.*--skip-gaps"),
        (changed(5, math.nan, slice(70, 73)), r"log.csv:72: vy is NaN or empty \(and 2 more"),
        (changed(4, math.inf, 9), "log.csv:11: vx is inf"),
        (changed(1, lambda x: x + 50, slice(900, None)), "log.csv:902: the position jumps"),
        (changed(0, 1.0, 300), "log.csv:302: time goes back"),
        (changed(0, lambda t: t * 1000), "rows are 20 s apart"),
        (changed(0, 0.0), "time stands still"),
        (lambda log: log[:500], "too short: they have 10.0 s of driving"),
        (changed(slice(1, 7), 0.0), "no excitation: the car never moves"),
        (changed(7, 0.0), "no excitation: the steering command stays at 0 rad"),
        (changed(8, 0.3), "no excitation: the acceleration command stays at 0.3"),
        (changed(7, np.degrees), "expected the tyres' angle in rad"),
        (changed(7, np.negative), "positive to the left"),
        (changed(8, np.negative), "a positive command must speed the car up"),
        (changed(3, np.degrees), "the heading does not follow the yaw rate"),
        (changed(4, lambda v: v * 3.6), "the position does not follow the velocity"),
    ],
)
def test_a_bad_log_is_refused_by_its_cause(tmp_path, capfd, change, cause):
    assert re.search(cause, refusal(capfd, tmp_path, write_log(tmp_path / "log.csv", change(rows()[:3000].copy()))))


def test_other_mistakes_are_named_before_the_fit(tmp_path, capfd, monkeypatch):
    short = write_log(tmp_path / "short.csv", rows()[:9, :8], HEADER.rsplit(",", 2)[0])
    assert "the header lacks acceleration_cmd" in refusal(capfd, tmp_path, short)
    assert "--mass: got '0'" in refusal(capfd, tmp_path, short, "--mass=0")
    assert "is also the input" in refusal(capfd, tmp_path, tmp_path / "car.json")
    monkeypatch.setitem(sys.modules, "jax", None)
    assert "fitting needs JAX" in refusal(capfd, tmp_path, write_log(tmp_path / "log.csv", rows()))


def test_no_window_spans_a_skipped_gap_and_none_is_both_trained_on_and_held_out():
    log = np.delete(rows(), slice(1500, 1600), 0)
    warnings = []
    log[[200, *range(3000, 3020)], 2] = math.nan
    track = LoggedDrive(unbroken_parts(Log("log", log[:, 0], log[:, 1:]), warnings.append))
    assert len(warnings) == 2
    windows = track.windows(np.append(track.training_starts, track.held_out_starts))
    assert np.abs(np.diff(windows.states[..., :2], axis=1)).max() < 0.02 * 25
    assert np.abs(track.training_starts[:, None] - track.held_out_starts).min() > STEPS


def test_slow_and_fast_logs_become_the_same_steps_and_keep_their_own_rows():
    slow = track_of(rows()[::5])
    time = np.arange(24_001) * 0.005
    assert slow.lengths == pytest.approx(0.02)
    assert slow.states[slow.seen > 0, :2] == pytest.approx(rows()[::5, 1:3])
    assert slow.seen[slow.training_starts].all()
    fast = rows()[(np.arange(24_001) + 3) // 4]
    fast = track_of(np.column_stack([time, fast[:, 1:]]))
    assert fast.commands == pytest.approx(rows()[:, 7:9], abs=1e-9)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_slope_ahead_comes_from_noisy_heights(direction):
    time = np.arange(3000) * 0.02
    log = np.zeros((3000, 10))
    x = direction * 10 * time
    log[:, 0] = time
    log[:, 1] = x
    log[:, 4] = direction * 10
    log[:, 9] = 100 + 3 * np.sin(x / 25) + 0.05 * np.random.default_rng(0).standard_normal(3000)
    assert np.sqrt(np.mean((track_of(log).slopes - 0.12 * np.cos(x / 25)) ** 2)) < 0.005


def test_units_in_the_header_are_honoured(tmp_path):
    header = "t [ms],x,y,yaw [deg],vx [km/h],vy,yaw_rate [deg/s],steering [deg],acceleration"
    d = 180 / math.pi
    log = read_csv_log(write_log(tmp_path / "log.csv", rows()[:50, :9] * (1000, 1, 1, d, 3.6, 1, d, d, 1), header))
    assert np.column_stack([log.times, log.values]) == pytest.approx(rows()[:50], abs=1e-5)


def test_columns_maps_another_header_and_a_wrong_unit_is_refused(tmp_path, capfd):
    header = "Clock,East,North,yaw,Speed_kph,vy,r,steer,Pedal"
    log = write_log(tmp_path / "log.csv", rows()[:, :9] * (1, 1, 1, 1, 3.6, 1, 1, 1, 1), header)
    mapping = "time=Clock,x=East,y=North,acceleration_cmd=Pedal,vx=Speed_kph"
    assert read_csv_log(log, mapping + " [km/h]").values[:, :8] == pytest.approx(rows()[:, 1:9], abs=1e-5)
    assert "the position does not follow the velocity" in refusal(capfd, tmp_path, log, "--columns", mapping)
    assert "--columns is for CSV files" in refusal(capfd, tmp_path, tmp_path / "a.mcap", "--columns", mapping)


def write_bag(path, rows, odometry=("/kinematic_state",), kind=CONTROL, stamped=True):
    """Each command is sent with the row before the one that it acts until, and all is recorded on a slower clock."""
    messages = Package(kind.partition("/")[0])
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in (ROOT / "sim_nodes/messages/interfaces" / kind).parent.glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), f"{kind.rpartition('/')[0]}/{file.stem}"))
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP if stamped else StoragePlugin.SQLITE3) as bag:
        states = [bag.add_connection(name, "nav_msgs/msg/Odometry", typestore=types) for name in odometry]
        commands = bag.add_connection("/control_cmd", kind, typestore=types)
        for (time, x, y, heading, vx, vy, r, *_, z), (steering, push) in zip(rows[:-1], rows[1:, 7:9], strict=True):
            ns = round(time * 1e9)
            turn = (0, 0, math.sin(heading / 2), math.cos(heading / 2))
            state = views.nav_msgs.Odometry(
                header=fields.header(ns + 10**9, "map"),
                child_frame_id="base_link",
                pose=fields.pose_with_covariance((x, y, z, *turn)),
                twist=fields.twist_with_covariance((vx, vy, 0), (0, 0, r)),
            )
            for connection in states:
                bag.write(connection, EPOCH + 2 * ns, serialise(state))
            if kind == CONTROL:
                order = messages.Control(
                    stamp=fields.stamp((ns + 10**9) * stamped),
                    lateral=messages.Lateral(steering_tire_angle=steering),
                    longitudinal=messages.Longitudinal(acceleration=push, is_defined_acceleration=True),
                )
            else:
                order = messages.AckermannDrive(steering_angle=steering, acceleration=push)
            bag.write(commands, EPOCH + 2 * ns, serialise(order))
    return path


@pytest.mark.parametrize(("kind", "stamped"), [(CONTROL, True), (CONTROL, False), (ACKERMANN, False)])
def test_a_bag_gives_the_same_log_as_its_table(tmp_path, kind, stamped):
    table = rows()[:900] + np.eye(10)[9] * 7
    log = read_bag_log(write_bag(tmp_path / "bag", table, ("/wheels", "/kinematic_state"), kind, stamped))
    assert np.column_stack([log.times, log.values])[1:] == pytest.approx(table[1:-1], abs=1e-6)


def test_a_bad_bag_is_refused_by_its_cause(tmp_path, capfd):
    two = write_bag(tmp_path / "two", rows()[:50], ("/a", "/b"))
    assert "has odometry on /a, /b; choose one with --odometry" in refusal(capfd, tmp_path, two)
    assert "did you mean '/control_cmd'" in refusal(capfd, tmp_path, two, "--odometry=a", "--commands=control")
    assert "no odometry" in refusal(capfd, tmp_path, write_bag(tmp_path / "none", rows()[:50], ()))
    speeds = write_bag(tmp_path / "speeds", np.abs(rows()[:50]), kind=ACKERMANN)
    assert "so it commands speeds" in refusal(capfd, tmp_path, speeds)
    gap = write_bag(tmp_path / "gap", np.delete(rows()[:200], slice(50, 100), 0))
    assert "gap at 2.00 s: a gap of 1.02 s" in refusal(capfd, tmp_path, gap)
    cut = tmp_path / "cut.mcap"
    cut.write_bytes(next(two.glob("*.mcap")).read_bytes()[:5000])
    assert "damaged" in refusal(capfd, tmp_path, cut)
