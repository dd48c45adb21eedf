"""Scans of clouds that were sampled from known surfaces."""

import numpy as np
import pytest
from pytest import approx
from support import osm
from support.clouds import Rectangle, house, road, voxel_filtered, write_pcd

from sim_nodes import Simulation
from sim_nodes.geometry import SemanticTag as Tag

GROUND = Rectangle((-10, -20, 0), (80, 0, 0), (0, 40, 0))
FREE_WALL = Rectangle((26, -6, 0), (14, -1, 0), (0, 0, 3))
STREET = [GROUND, *house(12, 12, (12, 8, 7)), *house(33, 12, (10, 9, 5), 0.5), *house(18, -9, (4.3, 1.8, 1.5), 0.1)]
STREET += [FREE_WALL]
LIDAR = {"lidar_x": 0, "lidar_elevation": 0, "lidar_resolution": 0.5}


def scans(folder, points, places=(8, 30), **settings):
    """Yield each scan with the LiDAR's position."""
    road(folder)
    write_pcd(folder / "pointcloud_map.pcd", points)
    simulation = Simulation(folder, **(LIDAR | settings))
    for x in places:
        simulation.teleport(x, 0, 0)
        yield simulation.lidar(), np.array([x, 0, 2.0])


def ends_of_all_rays(scan, origin):
    """Return where each ray ends, which for one without a return is far away."""
    azimuths, elevations = np.radians(np.meshgrid(np.arange(-180, 180, 0.5), np.linspace(-20, 20, 32), indexing="ij"))
    ends = origin + 200 * np.stack([np.cos(azimuths), np.sin(azimuths), np.tan(elevations)], axis=-1)
    columns = np.rint(np.degrees(scan.points["azimuth"]) / 0.5).astype(int) + 360
    ends[columns, scan.points["channel"]] = scan.in_map()
    return ends.reshape(-1, 3)


def on_lattice(surfaces):
    return np.concatenate([surface.lattice() for surface in surfaces])


def sampled(how):
    random = np.random.default_rng(1)
    if how == "at random":
        return np.concatenate([surface.scatter(random) for surface in STREET])
    if how == "through a voxel filter":
        return voxel_filtered(np.concatenate([surface.scatter(random, 0.06) for surface in STREET]) + 0.07) - 0.07
    points = on_lattice(STREET)
    return points + random.normal(0, 0.005, points.shape) if how == "with noise" else points


@pytest.mark.parametrize("how", ["on a lattice", "at random", "through a voxel filter", "with noise"])
def test_every_return_is_within_3_cm_of_a_surface_and_no_ray_passes_through_one(tmp_path, how):
    for scan, origin in scans(tmp_path, sampled(how)):
        distances = np.array([surface.distance(scan.in_map()) for surface in STREET])
        assert distances.min(axis=0).max() < 0.03
        assert np.sum(distances[1:].min(axis=0) < 0.03) > 3000
        ends = ends_of_all_rays(scan, origin)
        for surface in STREET:
            # The points do not show where between two of them a free edge lies. Corners are closed.
            margin = 0.4 if surface in (GROUND, FREE_WALL) else 0.03
            assert not surface.crossed(origin, ends, margin).any()
        is_clear = distances[1:].min(axis=0) > 0.05
        assert not scan.is_obstacle()[is_clear].any()
        assert scan.is_obstacle()[distances[0] > 0.4].all()


def test_a_noisy_wall_has_no_holes(tmp_path):
    wall = Rectangle((-20, 6, -1), (100, 0, 0), (0, 0, 12))
    points = wall.lattice()
    for scan, origin in scans(tmp_path, points + np.random.default_rng(0).normal(0, 0.03, points.shape)):
        ends = ends_of_all_rays(scan, origin)
        assert not Rectangle((-20, 6.15, -1), (100, 0, 0), (0, 0, 12)).crossed(origin, ends, 1).any()
        assert np.sqrt(np.mean(wall.distance(scan.in_map()[scan.tag == Tag.STATIC]) ** 2)) < 0.015


@pytest.mark.parametrize("height", [-0.1, 0.0, 0.1])
def test_the_road_alone_is_seen_on_the_lane_and_the_clouds_ground_meets_it(tmp_path, height):
    ground = Rectangle((-10, -20, height), (80, 0, 0), (0, 40, 0))
    ((scan, _),) = scans(tmp_path, ground.lattice(), [30], lidar_elevation=-25, lidar_vertical_fov=35)
    _, y, z = scan.in_map().T
    assert len(y) == 32 * 720
    assert set(scan.tag[np.abs(y) < 3.48]) == {Tag.ROAD}
    assert set(scan.tag[np.abs(y) > 3.52]) == {Tag.GROUND}
    assert z[np.abs(y) > 3.52] == approx(height, abs=0.005)


def test_what_stands_in_the_lane_is_left_out_and_what_hangs_over_it_is_no_obstacle(tmp_path):
    parked = house(20, 1, (4.3, 1.8, 1.5))
    gate = Rectangle((40, -10, 0), (0, 20, 0), (0, 0, 7))
    ((scan, _),) = scans(tmp_path, on_lattice([GROUND, *parked, gate]), [8], lidar_channels=128)
    x, y, z = scan.in_map().T
    is_over_lane = (np.abs(y) < 3.49) & (x > 0) & (x < 60)
    assert not scan.is_obstacle()[is_over_lane].any()
    assert z[is_over_lane & (scan.tag == Tag.STATIC)].min() == approx(3.4, abs=0.4)
    assert np.abs(y[scan.is_obstacle()]).min() == approx(3.6, abs=0.15)
    assert 100 not in scan.occupancy_grid().cells[94:106]


@pytest.mark.parametrize("radius", [0.1, 0.3, 1.0, 4.0])
def test_a_column_is_round_and_solid(tmp_path, radius):
    count = round(2 * np.pi * radius / 0.2)
    angles, heights = (
        grid.ravel() for grid in np.meshgrid(np.arange(count) * 2 * np.pi / count, np.arange(0.1, 8, 0.2))
    )
    x, y = 12.1, 5.3 + radius
    column = np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles), heights])
    ((scan, origin),) = scans(tmp_path, np.vstack([GROUND.lattice(), column]), [8])
    points = scan.in_map()
    off_column = np.abs(np.hypot(points[:, 0] - x, points[:, 1] - y) - radius)
    assert np.sum(off_column < 0.03) > 50
    assert np.quantile(np.minimum(off_column, np.abs(points[:, 2])), 0.999) < 0.03
    # No ray comes near the axis, below the top.
    rays = ends_of_all_rays(scan, origin) - origin
    share = np.clip(rays[:, :2] @ (x - 8, y) / np.sum(rays[:, :2] ** 2, axis=1), 0, 1)
    nearest = origin + share[:, None] * rays
    assert np.hypot(nearest[:, 0] - x, nearest[:, 1] - y).min() > radius - 0.05


def test_a_thin_pole_and_foliage_are_seen(tmp_path):
    pole = np.linspace((12, 5, 0), (12, 5, 6), 31)
    crown = np.random.default_rng(0).uniform(-1.5, 1.5, (1200, 3)) + (8, -9, 3)
    ((scan, _),) = scans(tmp_path, np.vstack([GROUND.lattice(), pole, crown]), [8])
    points = scan.in_map()[scan.is_obstacle()]
    on_pole = points[points[:, 1] > 0]
    assert np.hypot(*(on_pole[:, :2] - (12, 5)).T).max() < 0.03
    assert np.diff(np.sort(on_pole[:, 2])).max() < 0.2 and np.ptp(on_pole[:, 2]) > 3.5
    in_crown = points[points[:, 1] < 0]
    assert len(in_crown) > 400 and np.abs(in_crown - (8, -9, 3)).max() < 1.75


def test_the_camera_sees_the_cloud_with_its_normals_and_an_entity_in_front_of_it(tmp_path):
    road(tmp_path)
    write_pcd(tmp_path / "pointcloud_map.pcd", Rectangle((65, -30, 0), (0, 60, 0), (0, 0, 20)).lattice())
    simulation = Simulation(tmp_path, camera_width=64, camera_height=48)
    simulation.teleport(48, 0, 0)
    simulation.spawn("crate", simulation.pose_on_ground(55, 0), body="obstacle")
    images = simulation.camera()
    assert images.depth[:24] == approx(15, abs=0.01)
    assert images.normals[10, 10] == approx((0, 0, -1), abs=1e-3)
    assert images.instance[29, 32] == images.names.index("crate")


def test_a_cloud_far_from_the_origin_on_a_slope_keeps_its_accuracy(tmp_path):
    """These are coordinates as in an MGRS square, which float32 holds to 8 mm."""
    osm.Osm().straight(1, [81000, 81060], lambda x, y: 40 + 0.08 * (x - 81000), y=73000).write(tmp_path)
    surfaces = [Rectangle((81000, 72985, 40), (60, 0, 4.8), (0, 30, 0)), *house(81030, 73009, (9, 7, 12), 0.3, z=40)]
    write_pcd(tmp_path / "pointcloud_map.pcd", on_lattice(surfaces))
    simulation = Simulation(tmp_path)
    simulation.teleport(81022, 73000, 0)
    scan = simulation.lidar()
    assert set(scan.tag) == {Tag.ROAD, Tag.GROUND, Tag.STATIC}
    assert np.min([surface.distance(scan.in_map()) for surface in surfaces], axis=0).max() < 0.03


@pytest.mark.parametrize("points", [Rectangle((5, -2, 0), (50, 0, 0), (0, 4, 0)).lattice(), [(20, 30, 9)]])
def test_a_cloud_of_the_lane_alone_or_of_one_point_leaves_the_road(tmp_path, points):
    ((scan, _),) = scans(tmp_path, points, [8])
    assert set(scan.tag) == {Tag.ROAD}


def test_a_ray_meets_the_same_in_a_bundle_as_alone(tmp_path):
    """Columns that are 5 degrees apart go through the tree one by one."""
    crown = np.random.default_rng(0).uniform(-3, 3, (5000, 3)) + (8, -9, 3)
    points = np.vstack([on_lattice(STREET[1:]), crown])
    fine, coarse = (next(scans(tmp_path, points, [8], lidar_resolution=step))[0].points for step in (0.25, 5))
    shared = fine[np.isin(fine["azimuth"], coarse["azimuth"])]
    assert len(coarse) > 500
    assert shared["distance"] == approx(coarse["distance"], abs=1e-4)


def test_a_spinning_lidar_on_the_move_meets_the_same_walls(tmp_path):
    road(tmp_path)
    write_pcd(tmp_path / "pointcloud_map.pcd", on_lattice(STREET))
    simulation = Simulation(tmp_path, sensors="lidar", lidar_spin="clockwise")
    simulation.teleport(8, 0, 0, speed=12)
    simulation.step(0.3)
    scan = simulation.readings("lidar")[-1]
    assert np.ptp(scan.points["time_stamp"]) > 9e7
    assert np.min([surface.distance(scan.in_map()) for surface in STREET], axis=0).max() < 0.03
