"""Scans whose firings have times of their own, against closed forms."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation
from support import scenarios as s
from support import xodr as x
from support.clouds import Rectangle, write_pcd

from sim_nodes import SimError, Simulation
from sim_nodes.geometry import SemanticTag as Tag
from sim_nodes.messages.cdr import typestore
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.settings import load_settings

WALL = 60.0  # A wall faces the ego at this x.
LEVEL = {"sensors": "lidar", "lidar_spin": "clockwise", "lidar_beams": "0", "lidar_z": 1.0, "lidar_resolution": 1}


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """Return a flat road along x, 80 m wide, with a wall across it."""
    wall = x.tag("object", id=1, type="building", s=WALL + 1, t=0, zOffset=0, hdg=0, length=2, width=80, height=9)
    lanes = x.section(x.lane(1, width=40), x.lane(-1, width=40))
    return x.write(tmp_path_factory.mktemp("yard"), x.road(1, x.tag("objects", wall), lanes=lanes))


def driving(yard, speed, yaw_rate=0.0, **settings):
    """Return a run whose ego leaves (20, -5) along x at time 0, at a steady speed and yaw rate."""
    simulation = Simulation(yard, model="IDEAL_STEER_VEL", driver="external", scenery="roads", **LEVEL | settings)
    simulation.teleport(20, -5, 0, speed=speed)
    simulation.command(math.atan(yaw_rate * simulation._settings.vehicle.wheel_base / speed), 0, speed=speed)
    return simulation


def firing_times(scan):
    return scan.time + scan.points["time_stamp"] / 1e9


@pytest.mark.parametrize("step", [0.01, 0.03, 0.25])
@pytest.mark.parametrize(("spin", "sign"), [("clockwise", -1), ("anticlockwise", 1)])
def test_each_range_to_a_wall_is_from_the_pose_on_the_arc_at_its_own_time(yard, step, spin, sign):
    v, w, mount = 12.0, 0.6, (1.5, 0.4, 0.3)
    simulation = driving(yard, v, w, step=step, lidar_spin=spin, lidar_x=mount[0], lidar_y=mount[1], lidar_yaw=mount[2])
    simulation.step(0.75)
    scan = simulation.readings("lidar")[-1]
    t, azimuth = firing_times(scan), scan.points["azimuth"].astype(float)
    assert scan.time == 0.6 and len(t) > 80
    assert np.diff(azimuth) / np.diff(t) == approx(sign * 2 * math.pi * 10, rel=1e-4)
    assert t[np.abs(azimuth) < 1e-6] == approx(0.65, abs=3e-4)  # A revolution begins and ends at the back.

    def lidar_at(time):
        base = 20 - 5j + v / w * (np.sin(w * time) + 1j * (1 - np.cos(w * time)))
        return base + complex(*mount[:2]) * np.exp(1j * w * time)

    bearing = w * t + mount[2] + azimuth
    assert scan.points["distance"] == approx((WALL - lidar_at(t).real) / np.cos(bearing), abs=1e-3)
    assert scan.cos_angle == approx(np.cos(bearing), abs=1e-4)
    assert np.arctan2(scan.xyz[:, 1], scan.xyz[:, 0]) == approx(azimuth, abs=1e-6)

    # Taken as one instant's, the scan would bend the wall. With the ego's motion taken out, it is straight.
    seen = lidar_at(scan.time) + (scan.xyz[:, 0] + 1j * scan.xyz[:, 1]) * np.exp(1j * (w * scan.time + mount[2]))
    assert np.ptp(seen.real) > 1
    assert scan.in_map()[:, 0] == approx(WALL, abs=1e-3)
    ahead = Rotation.from_euler("z", w * scan.time).apply(scan.in_base_link())[:, 0]
    assert ahead + 20 + v / w * math.sin(w * scan.time) == approx(WALL, abs=1e-3)


def test_a_maps_point_cloud_is_met_from_each_firings_pose_too(yard, tmp_path):
    write_pcd(tmp_path / "wall.pcd", Rectangle((-10, -35, 0.5), (0, 60, 0), (0, 0, 2)).lattice())
    rear = {"lidar_x": 0, "lidar_yaw": math.pi, "lidar_horizontal_fov": 80}
    simulation = driving(yard, 20, point_cloud=str(tmp_path / "wall.pcd"), **rear)
    simulation.step(0.2)
    scan = simulation.readings("lidar")[-1]
    assert len(scan.points) == 80 and scan.xyz[:, 0] == approx(30 + 20 * firing_times(scan), abs=0.03)
    assert scan.cos_angle == approx(np.cos(scan.points["azimuth"]), abs=1e-3)


@pytest.mark.parametrize("step", [0.01, 0.1])
def test_a_passing_car_is_met_where_it_is_at_each_firing(yard, tmp_path, step):
    """It passes 4 m to the left of a standing ego at 30 m/s, so its side is seen shorter or longer than it is."""
    entities = {
        "ego": (s.car(), s.teleport(s.world(30, -9))),
        "car": (s.car(), s.teleport(s.world(24.5, -5)), s.speed(30)),
    }
    scenario = s.write(tmp_path, entities, map=yard)
    lengths = {}
    for spin in ("clockwise", "anticlockwise"):
        settings = LEVEL | {"lidar_spin": spin, "lidar_x": 0, "lidar_resolution": 0.05, "step": step}
        simulation = Simulation(scenario=scenario, dialect="asam", ego="ego", scenery="roads", **settings)
        simulation.step(0.2)
        scan = simulation.readings("lidar")[-1]
        centre, size = simulation.bounds("car")
        on_car = scan.instance == scan.names.index("car")
        on_side = on_car & (np.abs(scan.xyz[:, 1] - (4 - size[1] / 2)) < 1e-4)
        along = scan.xyz[on_side, 0] + 30 - (24.5 + centre[0] + 30 * firing_times(scan)[on_side])
        assert (along.min(), along.max()) == approx((-size[0] / 2, size[0] / 2), abs=0.006)
        assert set(scan.tag[on_car]) == {Tag.CAR}
        assert scan.cos_angle[on_side] == approx(np.sin(scan.points["azimuth"][on_side]), abs=1e-5)
        lengths[spin] = np.ptp(scan.xyz[on_side, 0]) - size[0]
    assert lengths["clockwise"] > 0.4 and lengths["anticlockwise"] < -0.4


def test_a_teleported_or_new_entity_is_not_smeared_along_the_way(yard):
    simulation = driving(yard, 1e-6, step=0.1, lidar_x=0, lidar_range=30, lidar_z=0.5)
    simulation.spawn("moved", simulation.pose_on_ground(30, 10), body="obstacle")
    simulation.step()
    simulation.set_state("moved", simulation.pose_on_ground(30, -15))
    simulation.spawn("new", simulation.pose_on_ground(25, 5), body="obstacle")
    simulation.spawn("too far", simulation.pose_on_ground(52, -5), body="obstacle")
    simulation.step()
    (scan,) = simulation.readings("lidar")
    assert {scan.names[n] for n in scan.instance} == {"moved", "new"}
    for name, place in (("moved", (30, -15)), ("new", (25, 5))):
        points = scan.in_map()[scan.instance == scan.names.index(name), :2]
        assert np.abs(points - place).max(axis=1) == approx(simulation.bounds(name).size[0] / 2, abs=1e-3)


def test_at_rest_it_gives_the_points_of_an_instants_scan():
    settings = {"sensors": "lidar", "driver": "external", "lidar_resolution": 2, "lidar_roll": 0.2, "lidar_yaw": 1}
    scans = []
    for spin in ("none", "anticlockwise"):
        simulation = Simulation(lidar_spin=spin, model="IDEAL_STEER_VEL", **settings)
        ego = simulation.ego
        simulation.spawn("car", simulation.pose_on_ground(ego.x + 6, ego.y + 2, 1.0))
        simulation.step(0.2)
        scans.append(simulation.readings("lidar")[-1])
    instant, spinning = scans
    assert (spinning.tag == instant.tag).all() and (spinning.instance == instant.instance).all()
    assert Tag.CAR in instant.tag and not instant.points["time_stamp"].any()
    assert np.abs(spinning.in_map() - instant.in_map()).max() < 5e-3
    assert spinning.cos_angle == approx(instant.cos_angle, abs=1e-4)
    assert (spinning.occupancy_grid().cells != instant.occupancy_grid().cells).mean() < 1e-3


@pytest.mark.parametrize(("field", "published"), [(360, [0.13, 0.23, 0.33]), (90, [0.06, 0.16, 0.26, 0.36])])
def test_the_stamp_is_the_first_firing_and_the_cloud_comes_after_the_last(field, published):
    given = {"lidar_horizontal_fov": field, "lidar_delay": 0.03, "lidar_beams": "-30", "lidar_pitch": 0.0}
    frames = []
    observed_simulation(load_settings(None, LEVEL | given), None, [frames.append], print).step(0.4)
    samples = [(frame.time / 1e9, sample) for frame in frames for sample in frame.samples]
    assert [time for time, _ in samples] == published
    for n, (_, sample) in enumerate(samples):
        message = sample.sensor.message("points", sample.reading)
        cloud = typestore().deserialize_cdr(message, "sensor_msgs/msg/PointCloud2")
        assert (cloud.header.stamp.sec, cloud.header.stamp.nanosec) == (0, n * 10**8)
        (stamps,) = (one for one in cloud.fields if one.name == "time_stamp")
        offsets = cloud.data.reshape(field, -1)[:, stamps.offset :].copy().view("<u4").ravel()
        assert stamps.datatype == stamps.UINT32 and offsets == approx(np.arange(field) * 1e8 / 360, abs=0.5)


def test_a_snapshot_in_mid_revolution_gives_the_same_scan(yard):
    simulation = driving(yard, 10, 0.3, lidar_noise=0.02)
    simulation.step(0.14)
    snapshot = simulation.snapshot()
    simulation.step(0.1)
    (first,) = simulation.readings("lidar")
    simulation.restore(snapshot)
    simulation._state.sensors = pickle.loads(pickle.dumps(simulation._state.sensors))
    simulation.step(0.1)
    (again,) = simulation.readings("lidar")
    assert len(first.points) > 50 and first.points.tobytes() == again.points.tobytes()


def test_what_cannot_spin_is_refused_by_name():
    with pytest.raises(SimError, match=r"lidar_spin: no effect .* only with lidar in sensors"):
        Simulation(lidar_spin="clockwise")
    with pytest.raises(SimError, match=r"lidar_rate: got 0.2 Hz; with lidar_spin"):
        Simulation(**LEVEL, lidar_rate=0.2)
    with pytest.raises(SimError, match=r"lidar_spin: .*readings"):
        Simulation(**LEVEL).lidar()
