import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.imus import level_motion, sense
from support.inertial import G, drift, record, table_of
from support.osm import Osm, plane
from support.responses import times_of
from support.scenarios import act, after, car, event, lane, play, speed, teleport, trajectory

from sim_nodes import SimError, Simulation
from sim_nodes.sensors.imu.settings import FILTERS
from sim_nodes.vehicle.settings import MODELS, PH_FOUR_WHEEL

UNSPRUNG = [model for model in MODELS if model != PH_FOUR_WHEEL]  # its body leans, which its own tests cover

ARM, TURN = (1.5, -0.4, 0.8), (0.3, -0.5, 2.0)


def mounted(arm=ARM, turn=TURN):
    return dict(zip(("imu_x", "imu_y", "imu_z", "imu_roll", "imu_pitch", "imu_yaw"), (*arm, *turn), strict=True))


@pytest.mark.parametrize("model", UNSPRUNG)
def test_a_parked_car_reads_gravity_tilted_by_the_slope(tmp_path, model):
    simulation = Simulation(plane(tmp_path, 0.15, 0.05), driver="external", model=model)
    start, samples = simulation.ego, simulation.imu
    simulation.step(5)
    ahead, up = np.array([1, 0, 0.15]) / math.hypot(1, 0.15), np.array([-0.15, -0.05, 1]) / math.hypot(0.15, 0.05, 1)
    for sample in samples + simulation.imu:
        assert sample.acceleration == pytest.approx(G * np.array([ahead[2], np.cross(up, ahead)[2], up[2]]), abs=1e-3)
        assert math.hypot(*sample.acceleration) == pytest.approx(G, abs=1e-9)
        assert sample.angular_velocity == pytest.approx((0, 0, 0), abs=1e-12)
    assert simulation.ego[:9] == start[:9]


@pytest.mark.parametrize("model", UNSPRUNG)
def test_a_steady_left_turn_reads_its_centripetal_acceleration(tmp_path, model):
    simulation = Simulation(plane(tmp_path), driver="external", model=model)
    simulation.command_speed(5.0, 0.5)
    simulation.step(25)
    sample = simulation.imu[-1]
    assert sample.angular_velocity == pytest.approx((0, 0, 0.5), abs=0.02)
    assert sample.acceleration[1:] == pytest.approx((5 * sample.angular_velocity[2], G), abs=0.01)


def test_a_teleport_makes_no_spike(tmp_path):
    simulation = Simulation(plane(tmp_path, 0.1), driver="external")
    simulation.step(1)
    simulation.teleport(150, 5, 2.0, speed=10)
    simulation.step(0.1)
    assert all(abs(math.hypot(*sample.acceleration) - G) < 0.1 for sample in simulation.imu)


@pytest.mark.parametrize(("rate", "step"), [(100, 0.01), (200, 0.01), (400, 0.01), (100, 0.05), (5, 0.003), (30, 0.01)])
def test_samples_keep_to_a_fixed_grid(rate, step):
    simulation = Simulation(update_rate=rate, step=step)
    simulation.step(3)
    late = np.array([sample.time for sample in simulation.imu]) - np.arange(1, 3 * rate + 1) / rate
    assert late.min() > -2e-9
    assert late.max() < 0.001


def test_parked_in_any_mounting_the_magnitude_is_g_from_the_first_message(tmp_path):
    poses = np.random.default_rng(0).uniform(-3, 3, (10, 6))
    extra = {
        f"n{n}": {**mounted(pose[:3], pose[3:]), "lowpass_filter": FILTERS[n % 5], "gravity_after_filter": n > 4}
        for n, pose in enumerate(poses.tolist())
    }
    simulation = Simulation(plane(tmp_path, 0.15, 0.05), driver="external", gravity=3.71, extra_imus=extra)
    body = Rotation.from_euler("xyz", simulation.ego[4:7])
    for _ in range(5):
        for name, pose in zip(extra, poses, strict=True):
            (reading,), attitude = simulation.imu_readings(name), body * Rotation.from_euler("xyz", pose[3:])
            assert reading.acceleration == pytest.approx(attitude.inv().apply([0, 0, 3.71]), abs=1e-9)
            assert Rotation.from_quat(reading.orientation).as_matrix() == pytest.approx(attitude.as_matrix())
        simulation.step()


def test_ahead_of_the_axle_a_steady_turn_pulls_backwards():
    motion = level_motion(times_of(0.001, 0.5, 0))
    motion["acceleration"], motion["angular_velocity"] = (0, 5, 0), (0, 0, 0.5)
    assert sense(motion, imu_x=2)[-1]["acceleration"] == pytest.approx((-0.5, 5, G), abs=1e-12)


def test_gravity_after_the_filter_is_not_delayed():
    motion = level_motion(times_of(0.001, 4, 0))
    tilt = Rotation.from_euler("x", np.radians(2) * np.sin(math.pi * motion["time"][:, None] / 1e9))
    motion["orientation"] = tilt.as_quat()
    late, prompt = (sense(motion, gravity_after_filter=after)["acceleration"] for after in (False, True))
    assert prompt == pytest.approx(tilt[::10].inv().apply([0, 0, G]), abs=1e-12)
    assert np.abs(late - prompt)[20:].max() == pytest.approx(0.006, abs=3e-4)


@pytest.mark.parametrize("model", MODELS)
def test_a_mounted_imu_dead_reckons_a_drive_over_the_hills(tmp_path, model):
    (tmp_path / "map.csv").write_text("default,0,30\n-8,-8,-8\n0,0,-0.3\n4,4,3.5\n")
    pedals = {"acceleration_map_path": tmp_path / "map.csv"} if "_MAP_" in model else {}
    simulation = Simulation(model=model, step=0.05, **pedals, **mounted())
    if model.startswith("IDEAL"):  # its yaw rate would jump with each of the driver's commands, so hold one
        simulation.teleport(10, -2.5, 0, speed=1.3)
        simulation.command_speed(1.3, 0.002)
        simulation.step(3)
    poses, readings = record(simulation, 61)
    short, long = (drift(poses, readings, ARM, TURN, window=window)[0] for window in (10, 60))
    print(model, short, long)
    assert np.ptp(poses[:, 3]) > 3
    assert short < 0.01
    assert long < 0.25


def test_a_mounted_imu_dead_reckons_a_follow_trajectory(tmp_path):
    vertices = [lane(100, 50), *(lane(101, s) for s in range(0, 125, 10)), lane(102, 30)]
    following = act(event(trajectory(*vertices, mode="follow", domain=None), after(0)), actors="a")
    cars = {"a": (car(), teleport(lane(100, 5)), speed(3.2))}
    poses, readings = record(play(tmp_path, cars, following, settings={"ego": "a", "step": 0.05, **mounted()}), 61)
    short, long = (drift(poses, readings, ARM, TURN, window=window)[0] for window in (10, 60))
    print("follow", short, long)
    assert np.ptp(poses[:, 3]) > 3
    assert short < 0.01
    assert long < 0.25


@pytest.mark.parametrize("model", ["ph_single_track", "DELAY_STEER_ACC_GEARED"])
def test_the_same_drive_at_another_heading_reads_the_same(tmp_path, model):
    drives = []
    for heading in (0.0, 2.6):  # the second turns through 180 degrees, where the angle wraps
        turn = Rotation.from_euler("z", heading)
        bounds = (turn.apply([(x, y, 0.1 * x + 0.03 * y) for x in (-40.0, 80.0)]) for y in (40, -40))
        road = Osm().lanelet(1, *bounds).write(tmp_path / str(heading))
        simulation = Simulation(road, model=model, driver="external", step=0.05, **mounted())
        simulation.teleport(0, 0, heading, speed=5)
        simulation.command(0.15, 0.8)
        drives.append(record(simulation, 4)[1])
    print(np.abs(drives[0] - drives[1]).max())
    assert np.abs(drives[0][:, 4:]).max() > 0.1
    assert drives[1] == pytest.approx(drives[0], abs=1e-4)


def test_a_jolt_in_the_first_step_is_filtered_like_any_other():
    motion = level_motion(times_of(0.001, 0.5, 0))
    motion["jump"][0], motion["acceleration"][[1, 401], 0] = 1, 30
    forward = sense(motion)["acceleration"][:, 0]
    assert forward[:10] == pytest.approx(forward[40:50], abs=1e-6)


def test_engine_vibration_aliases_without_a_filter_and_not_with_one(tmp_path):
    extra = {"raw": {"lowpass_filter": "none"}}
    shaking = {"engine_vibration": 1, "engine_vibration_frequency": 205}
    simulation = Simulation(plane(tmp_path), driver="external", extra_imus=extra, **shaking)
    simulation.step(2)
    filtered, raw = (table_of(simulation.imu_readings(name))[20:, 3] - G for name in ("", "raw"))
    assert raw.std() == pytest.approx(np.sinc(0.205) / math.sqrt(2), rel=1e-3)  # the mean over a step
    assert filtered.std() / raw.std() < (40 / 205) ** 2  # This is what the analogue filter lets through.


@pytest.mark.parametrize("speed", [0, 20])
def test_road_vibration_grows_with_speed(speed):
    motion = level_motion(times_of(0.001, 20, 0))
    motion["velocity"][:, 0] = speed
    vertical = sense(motion, road_vibration=0.5, lowpass_filter="none", update_rate=1000)["acceleration"][:, 2]
    assert vertical.std() == pytest.approx(0.05 * speed, rel=0.03, abs=1e-12)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"update_rate": math.inf}, "update_rate: got inf"),
        ({"lowpass_cutoff_frequency_ratio": 0}, "ratio: got 0"),
        ({"lowpass_filter": "buterworth4"}, "did you mean 'butterworth4'"),
        ({"gyroscope_bits": 16}, "gyroscope_range"),
        ({"imu_frame": "base_link", "imu_x": 1}, "another frame"),
        ({"extra_imus": "rear"}, "expected {NAME"),
        ({"extra_imus": "{2nd: {}}"}, "the name '2nd'"),
        ({"extra_imus": "{rear: {imu_xx: 1}}"}, "rear: 'imu_xx' is no setting; did you mean 'imu_x'"),
        ({"extra_imus": "{rear: {update_rate: 2000}}"}, "rear: update_rate: got 2000 Hz; the physics"),
        ({"extra_imus": "{rear: {imu_frame: imu_link}}"}, "share an imu_frame"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(values, message):
    with pytest.raises(SimError, match=message):
        Simulation(**values)


def test_a_cutoff_above_nyquist_draws_a_warning():
    with pytest.warns(UserWarning, match="Nyquist"):
        Simulation(lowpass_cutoff_frequency_ratio=1.9)
