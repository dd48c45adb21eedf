"""The IMU's readings add up to the changes of velocity and attitude, wherever between two samples a jump falls."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import scenarios as s
from support import xodr
from support.imus import on_board
from support.inertial import G, table_of
from support.learned import MODEL_FILE
from support.osm import plane
from support.plants import measured
from support.responses import times_of

from sim_nodes import Gear, LanePosition, Simulation
from sim_nodes.messages import views
from sim_nodes.sensors.imu.settings import FILTERS
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.publishers.ego import EgoPublisher
from sim_nodes.simulation.settings import load_settings
from sim_nodes.vehicle.settings import LEARNED, MODELS

KEEPING = [name for name in FILTERS if name != "none"]
ARM = {"imu_x": 1.5, "imu_y": -0.4, "imu_z": 0.8}
# There is an IMU for each filter at `base_link`, and another on a lever arm.
IMUS = {name: {"lowpass_filter": name} for name in KEEPING}
IMUS |= {f"{name}_ahead": {"lowpass_filter": name, **ARM} for name in KEEPING}
PERIOD = 0.01


def reckoned(readings, attitude):
    """Return the change of velocity in the map, and the last attitude. Each reading holds for one period."""
    turns = Rotation.from_rotvec(readings[:, 4:] * PERIOD).as_matrix()
    # Simpson's rule takes the force round with the body.
    forces = sum(
        weight / 6 * Rotation.from_rotvec(readings[:, 4:] * PERIOD * share).apply(readings[:, 1:4])
        for share, weight in ((0, 1), (0.5, 4), (1, 1))
    )
    matrix = attitude.as_matrix()
    change = np.zeros(3)
    for force, turn in zip(forces, turns, strict=True):
        change += (matrix @ force - (0, 0, G)) * PERIOD
        matrix = matrix @ turn
    return change, Rotation.from_matrix(matrix)


class Drive:
    """A run that begins and ends without acceleration or turning, so that no filter has anything left to report."""

    def __init__(self, simulation):
        self.simulation = simulation
        self._start = self._state()
        self._readings = {name: [] for name in IMUS}

    def step(self, seconds):
        self.simulation.step(seconds)
        for name, readings in self._readings.items():
            readings += self.simulation.imu_readings(name)

    def errors(self):
        """Return the worst errors of velocity and attitude, each over its true change."""
        old_velocity, old_attitude = self._start
        velocity, attitude = self._state()
        change = velocity - old_velocity
        turn = (old_attitude.inv() * attitude).magnitude()
        assert np.linalg.norm(change) > 0.5
        assert turn > 0.03
        found = [reckoned(table_of(readings), old_attitude) for readings in self._readings.values()]
        return np.max(
            [
                (np.linalg.norm(dv - change) / np.linalg.norm(change), (end.inv() * attitude).magnitude() / turn)
                for dv, end in found
            ],
            axis=0,
        )

    def _state(self):
        ego = self.simulation.ego
        attitude = Rotation.from_euler("xyz", (ego.roll, ego.pitch, ego.heading))
        return attitude.apply((ego.speed, 0, 0)), attitude


@pytest.mark.parametrize("name", KEEPING)
@pytest.mark.parametrize(("rate", "ratio"), [(100, 2.5), (10, 2.5), (40, 1), (200, 10), (1000, 2.5)])
def test_a_pulse_keeps_its_area_wherever_it_falls(name, rate, ratio):
    stamps = times_of(0.001, 60 / rate, 0)
    per_sample = 1000 // rate
    cutoff = {} if name == "average" else {"lowpass_cutoff_frequency_ratio": ratio}
    for phase in range(0, per_sample, max(per_sample // 10, 1)):
        rows = np.zeros((len(stamps), 6))
        rows[2 * per_sample + phase] = 1000
        _, out = on_board(lowpass_filter=name, update_rate=rate, **cutoff)(stamps, rows)
        assert out.sum(0) / rate == pytest.approx([1] * 6, abs=1e-4)


@pytest.mark.parametrize("name", KEEPING[:3])
@pytest.mark.parametrize("rate", [30, 400])
def test_between_uneven_stamps_the_trapezoid_rule_keeps_it(name, rate):
    stamps = times_of(0.001, 2, 0.3)
    for at in range(100, 135, 3):
        rows = np.zeros((len(stamps), 6))
        rows[at] = 1e9 / (stamps[at] - stamps[at - 1])
        out_stamps, out = on_board(lowpass_filter=name, update_rate=rate)(stamps, rows)
        assert np.diff(out_stamps / 1e9) @ (out[1:] + out[:-1]) / 2 == pytest.approx([1] * 6, abs=1e-4)


def test_a_ramp_of_commanded_speeds_reads_its_slope(tmp_path):
    simulation = Simulation(plane(tmp_path), model="IDEAL_STEER_VEL", driver="external", extra_imus=IMUS)
    for tick in range(1, 51):
        simulation.command(0, 1, speed=tick * 0.01)
        simulation.step()
    assert [simulation.imu_readings(name)[-1].acceleration[0] for name in IMUS] == pytest.approx([1] * 8, abs=1e-4)
    assert simulation.ego.acceleration == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("model", [*MODELS, LEARNED])
def test_any_model_under_piecewise_commands(tmp_path, model):
    """Ticks of 7 or 13 ms put the jumps at every place between two samples. Parking stops some models dead."""
    rng = np.random.default_rng([*MODELS, LEARNED].index(model))
    learned = {"learned_model": MODEL_FILE} if model == LEARNED else {}
    road = plane(tmp_path)
    errors = []
    for step in (0.007, 0.013):
        simulation = Simulation(road, model=model, driver="external", step=step, extra_imus=IMUS, **learned)
        simulation.teleport(0, 0, 0, speed=4)
        simulation.step()
        drive = Drive(simulation)
        for _ in range(12):
            simulation.command(rng.uniform(-0.1, 0.4), rng.uniform(-2, 2), speed=rng.uniform(0, 6))
            drive.step(rng.uniform(0.01, 0.3))
        simulation.command_speed(0.0)
        drive.step(4)
        assert simulation.ego.speed == 0
        errors.append(drive.errors())
    assert measured("velocity and attitude", np.max(errors, 0)).max() < 0.005


@pytest.mark.parametrize("dialect", ["tier4", "asam"])
@pytest.mark.parametrize("seed", range(4))
def test_any_polyline_with_corners_and_steps_in_speed(tmp_path, dialect, seed):
    rng = np.random.default_rng(seed)
    headings = np.cumsum([0, *rng.uniform(0, (0.1, 0.4)[seed % 2], 5)])
    durations = np.array([*rng.uniform(0.2, 0.5, 5), 3])
    speeds = np.array([4, *rng.uniform(3, 7, 4), 7])
    points = np.cumsum((speeds * durations * [np.cos(headings), np.sin(headings)]).T, axis=0) + (10, -4)
    times = np.cumsum(durations)
    vertices = [(s.world(*point.tolist(), z=0), float(time)) for point, time in zip(points, times, strict=True)]
    start = s.world(10, -4, z=0, h=0)
    entities = {"a": (s.car(), s.teleport(start), s.speed(4), s.trajectory((start, 0), *vertices))}
    settings = {"ego": "a", "dialect": dialect, "extra_imus": IMUS}
    drive = Drive(s.play(tmp_path, entities, map=xodr.write(tmp_path, xodr.road(1, length=20)), settings=settings))
    drive.step(times[-2] + 0.5)
    while np.ptp([sample.acceleration[0] for sample in drive.simulation.imu[-30:]] + [0]) > 1e-3:
        drive.step(0.5)  # TIER IV's dialect changes speed gradually.
    assert measured("velocity and attitude", drive.errors()).max() < 0.005


@pytest.mark.parametrize("model", ["ph_single_track", "ph_four_wheel", "IDEAL_STEER_ACC"])
def test_a_scenarios_step_in_speed_is_felt_and_no_measure_blames_the_driver(tmp_path, model):
    entities = {"a": (s.car(), s.teleport(s.lane(1, 50)), s.speed(5))}
    step = s.act(s.event(s.speed(9), s.after(0.5)), actors="a")
    simulation = s.play(tmp_path, entities, step, map=plane(tmp_path), settings={"ego": "a", "model": model})
    simulation.step(1.5)
    gained = sum(sample.acceleration[0] for sample in simulation.imu) * PERIOD
    assert gained == pytest.approx(simulation.ego.speed - 5, rel=0.005)
    assert gained > 3.5
    assert simulation.measures["max_acceleration"] < 1


def test_a_step_in_yaw_rate_kicks_a_lever_arm_from_the_first_sub_step(tmp_path):
    simulation = Simulation(plane(tmp_path), model="IDEAL_STEER_VEL", driver="external", imu_x=2, wheel_base=2.5)
    simulation.teleport(0, 0, 0, speed=5)
    simulation.command(math.atan(0.25), 0.0, Gear.DRIVE, speed=5)
    simulation.step(0.5)
    readings = table_of(simulation.imu)
    centripetal = 5 * readings[:, 6].sum()
    assert (readings[:, 2].sum() - centripetal) * PERIOD == pytest.approx(2 * 0.5, rel=1e-3)


def test_a_teleport_onto_a_crest_does_not_kick_a_lever_arm():
    simulation = Simulation(driver="external", model="IDEAL_STEER_VEL", imu_x=3)
    rates = []
    for along in range(5, 120, 5):
        pose = simulation.map.pose(LanePosition("101", along))
        simulation.teleport(pose.x, pose.y, pose.heading, z=pose.z, speed=10)
        simulation.command(0.0, 0.0, speed=10)
        simulation.step(0.02)
        rates.append(abs(simulation.imu[-1].angular_velocity[1]))
        assert all(abs(math.hypot(*sample.acceleration) - G) < 10 * rates[-1] + 0.5 for sample in simulation.imu)
    assert max(rates) > 0.02


class Outlets:
    """It keeps the forward acceleration that `ego_vehicle` publishes, with the stamps."""

    def __init__(self, settings):
        self.settings = settings
        self.heard = []

    def output(self, topic):
        return self

    def publish(self, view, *records):
        if view is views.acceleration:
            self.heard.append((records[0]["time"] / 1e9, records[0]["acceleration"][0]))


def test_the_published_acceleration_adds_up_too_at_a_lower_rate(tmp_path):
    settings = load_settings(None, {"map": plane(tmp_path), "model": "IDEAL_STEER_VEL", "state_rate": 40})
    outlets = Outlets(settings)
    publisher = EgoPublisher(outlets)
    simulation = observed_simulation(settings, None, [lambda frame: publisher.publish(frame.ego, frame.time)], print)
    for speed in np.random.default_rng(0).uniform(0, 5, 20):
        simulation.command(0.0, 0.0, speed=speed)
        simulation.step(0.07)
    times, accelerations = np.transpose(outlets.heard)
    assert len(times) == 57
    assert np.diff(times) @ accelerations[1:] == pytest.approx(simulation.ego.speed, rel=1e-9)
