import math

import allantools
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.imus import level_motion, rows_of, sense, settings
from support.inertial import G
from support.responses import times_of

from sim_nodes import SimError, Simulation
from sim_nodes.sensors.imu.errors import variances
from sim_nodes.sensors.imu.imu import Imu
from sim_nodes.simulation.settings import load_settings

KALIBR = """#Accelerometers
accelerometer_noise_density: 2e-3   #Noise density (continuous-time)
accelerometer_random_walk:   3.0e-03

gyroscope_noise_density: 0.00017
gyroscope_random_walk:   2.0e-04
rostopic: /imu0
update_rate: 200.0
"""


def parked(seconds, step=0.01, seed=0, **values):
    """Return the samples of a level IMU at rest, a minute of motion at a time."""
    imu, motion = Imu(settings(**values), seed), level_motion(times_of(step, min(seconds, 60), 0))
    parts = [imu(motion[:1])]
    for _ in range(math.ceil(seconds / 60)):
        parts.append(imu(motion).copy())
        motion["time"] += 60 * 10**9
    return np.concatenate(parts)


def allan(values, rate, tau):
    """Return the deviation over the three axes together."""
    return math.sqrt(np.mean([allantools.oadev(axis, rate, "freq", [tau])[1] ** 2 for axis in values.T]))


@pytest.mark.parametrize("rate", [100, 400])
def test_the_allan_deviation_of_an_hour_gives_back_kalibrs_densities(tmp_path, rate):
    (tmp_path / "imu.yaml").write_text(KALIBR)
    samples = parked(3600, 0.0025, imu_yaml=tmp_path / "imu.yaml", update_rate=rate)
    for field, white, walk in (("acceleration", 2e-3, 3e-3), ("angular_velocity", 1.7e-4, 2e-4)):
        taus = np.array([0.05, 10])
        measured = [allan(samples[field], rate, tau) ** 2 for tau in taus]
        found = np.sqrt(np.linalg.solve(np.column_stack([1 / taus, taus / 3]), measured))
        print(rate, field, found / (white, walk))
        assert found == pytest.approx((white, walk), rel=0.1)


@pytest.mark.parametrize("name", ["butterworth2", "first_order", "average"])
@pytest.mark.parametrize("step", [0.001, 0.003])
def test_white_noise_depends_on_neither_step_nor_filter(step, name):
    values = {"accelerometer_noise_density": 2e-3, "gyroscope_noise_density": 1e-4}
    rows = rows_of(sense(level_motion(times_of(step, 100, 0.3)), lowpass_filter=name, **values))[1]
    assert rows.std(axis=0) == pytest.approx([0.02] * 3 + [0.001] * 3, rel=0.03)
    assert abs(np.corrcoef(rows[1:, 0], rows[:-1, 0])[0, 1]) < 0.04  # it did not pass the filter
    assert variances(settings(**values)) == pytest.approx((0, 0.001**2, 0.02**2))


def test_a_gauss_markov_bias_settles_and_is_reported_truly():
    samples = parked(1200, gyroscope_random_walk=0.01, gyroscope_bias_correlation_time=0.5)
    bias = samples["gyroscope_bias"]
    assert np.array_equal(bias, samples["angular_velocity"])
    assert bias.std() == pytest.approx(0.01 * math.sqrt(0.5 / 2), rel=0.03)
    assert np.mean(bias[50:] * bias[:-50]) / bias.var() == pytest.approx(1 / math.e, abs=0.03)


def test_a_preset_has_its_datasheets_noise_and_stability():
    spin = parked(40_000, 1, imu_preset="adis16470", update_rate=1)["angular_velocity"]
    assert math.degrees(allan(spin, 1, 1)) == pytest.approx(0.008, rel=0.03)
    assert 3600 * math.degrees(allan(spin, 1, 190)) == pytest.approx(8, rel=0.15)


def test_errors_that_are_drawn_once_have_their_spread_and_stay():
    def errors(**values):
        runs = np.array([parked(0.02, seed=seed, **values)["acceleration"] for seed in range(300)])
        assert np.all(runs[:, 0] == runs[:, -1])
        return (runs[:, 0] - [0, 0, G]).std(axis=0)

    assert errors(accelerometer_turn_on_bias=0.1) == pytest.approx([0.1] * 3, rel=0.15)
    gains = errors(accelerometer_scale_error=0.02, accelerometer_misalignment=0.001) / G
    assert gains == pytest.approx([0.001, 0.001, 0.02], rel=0.15)


def test_readings_are_rounded_and_then_clipped():
    force = parked(1, accelerometer_noise_density=0.1, accelerometer_range=4, accelerometer_bits=4)["acceleration"]
    assert np.all(force[:, 2] == 4)
    assert set(np.diff(np.unique(force[:, :2]))) == {0.5}


def test_orientation_is_exact_noisy_or_absent():
    noisy = Rotation.from_quat(parked(60, imu_orientation="noisy", orientation_noise=0.01)["orientation"])
    assert noisy.as_rotvec().std(axis=0) == pytest.approx([0.01] * 3, rel=0.05)
    reported = [variances(settings(imu_orientation=kind)).orientation for kind in ("exact", "noisy", "absent")]
    assert reported == [0, 0.005**2, -1]
    assert variances(settings(orientation_stddev=2, angular_velocity_stddev=3, linear_acceleration_stddev=4)) == (
        4,
        9,
        16,
    )


def test_each_imu_has_a_repeatable_stream_of_its_own():
    def readings(name="", **values):
        simulation = Simulation(imu_preset="mti630", **values)
        simulation.step(0.1)
        return simulation.imu_readings(name)

    twin = {"twin": {"imu_preset": "mti630"}}
    assert readings() == readings(extra_imus=twin, sensors="gnss", gnss_horizontal_noise=1)
    assert readings("twin", extra_imus=twin) != readings() != readings(seed=1)


@pytest.mark.parametrize("text", [KALIBR, "imu0:\n  model: calibrated\n  " + KALIBR.replace("\n", "\r\n  ")])
def test_a_name_outranks_kalibrs_file_which_outranks_a_preset(tmp_path, text):
    (tmp_path / "imu.yaml").write_text(text)
    (tmp_path / "c.yaml").write_text(
        "imu_filter: {ros__parameters: {gyroscope_noise_density: 0.5, imu_yaml: imu.yaml, imu_preset: bmi088,\n"
        "  extra_imus: {rear: {imu_yaml: imu.yaml}}}}"
    )
    imu = load_settings(tmp_path / "c.yaml", {}).imu
    assert (imu.gyroscope_noise_density, imu.update_rate, imu.devices["rear"].gyroscope_noise_density) == (
        0.5,
        200,
        1.7e-4,
    )
    assert imu.triad("accelerometer") == pytest.approx((2e-3, 3e-3, 0, 0.02 * G, 0, 0, 24 * G, 16))
    assert settings(**imu.values()) == imu  # as a node receives them


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cam0: {}", "not Kalibr's imu.yaml"),
        (KALIBR.replace("gyroscope_random", "gyro_random"), "lacks gyroscope_random_walk"),
        (KALIBR.replace("2e-3", "-1"), r"imu\.yaml: accelerometer_noise_density: got -1"),
    ],
)
def test_a_bad_kalibr_file_is_refused(tmp_path, text, message):
    (tmp_path / "imu.yaml").write_text(text)
    with pytest.raises(SimError, match=message):
        settings(imu_yaml=tmp_path / "imu.yaml")
