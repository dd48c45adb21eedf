import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.spatial.transform import Rotation
from support import osm
from support.data import KASHIWANOHA, town_or_sample
from support.street import BOXES, GRADE, distance_to_box, distance_to_mesh, street_scenario

from sim_nodes import SimError, Simulation
from sim_nodes.geometry import SemanticTag as Tag

MOUNT = {"lidar_x": 0.7, "lidar_y": -0.3, "lidar_z": 1.9, "lidar_roll": 0.05, "lidar_pitch": -0.04, "lidar_yaw": 2.0}


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return street_scenario(tmp_path_factory.mktemp("street"))


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return osm.plane(tmp_path_factory.mktemp("flat"))


def in_map(simulation, scan):
    """Go by the mount and the ego's pose, as a user of tf would."""
    mount, ego = list(MOUNT.values()), simulation.ego[1:7]
    in_base = Rotation.from_euler("xyz", mount[3:]).apply(scan.xyz) + mount[:3]
    assert scan.in_base_link() == approx(in_base, abs=1e-6)
    return Rotation.from_euler("xyz", ego[3:]).apply(in_base) + ego[:3]


def test_returns_lie_on_the_road_and_the_boxes_and_say_which(scenario):
    simulation = Simulation(**scenario, scenery="roads", lidar_channels=64, **MOUNT)
    simulation.step(1)
    scan = simulation.lidar()
    points = in_map(simulation, scan)
    ground = scan.instance == 0
    assert np.abs(scan.in_map() - points).max() < 1e-6 and scan.time == 1
    assert distance_to_mesh(simulation.map.mesh(), points[ground][::7]).max() < 1e-3
    for tag, height in ((Tag.ROAD, 0), (Tag.ROAD_LINE, 0.005)):
        x, _, z = points[scan.tag == tag].T
        assert len(x) > 20 and np.abs(z - GRADE * x - height).max() < 1e-3
    assert points[scan.tag == Tag.SIDEWALK, 1].max() == approx(-4, abs=1e-3)

    accounted = ground.copy()
    for name, tag in (("car", Tag.CAR), ("wall", Tag.STATIC), ("crate", Tag.STATIC), ("behind", Tag.PEDESTRIAN)):
        own = scan.instance == scan.names.index(name)
        assert set(scan.tag[own]) == {tag}
        assert distance_to_box(points[own], simulation.entities[name][1:7], *BOXES[name]).max() < 1e-3
        accounted |= own
    building, sign = scan.instance == 65535, scan.instance == 65534
    assert set(scan.tag[building]) == {Tag.BUILDING} and set(scan.tag[sign]) == {Tag.POLE}
    assert distance_to_box(points[building], (60, 12, 3, 0, 0, 0), (0, 0, 5), (20, 8, 10)).max() < 1e-3
    assert (accounted | building | sign).all()  # so neither the ego nor the hidden pedestrian is among them
    assert (scan.is_obstacle() == ~(ground | sign)).all()  # The sign hangs over the lane.


@pytest.mark.parametrize("name", ["town", KASHIWANOHA])
def test_returns_lie_on_the_mesh_of_a_real_map(name):
    simulation = Simulation(town_or_sample(name), scenery="roads", **MOUNT)
    simulation.step(8)
    points = in_map(simulation, simulation.lidar())
    assert len(points) > 3000 and distance_to_mesh(simulation.map.mesh(), points[::3]).max() < 1e-3


def test_a_scan_meets_what_trimesh_meets(scenario):
    simulation = Simulation(**scenario, scenery="roads", lidar_resolution=2, lidar_beams="-20,-6,-3,-1,2,9", lidar_x=0)
    road = simulation.map.mesh(objects=True)
    meshes = [trimesh.Trimesh(road.vertices, road.faces())]
    for name, (centre, size) in BOXES.items():
        state = simulation.entities[name]
        box = trimesh.creation.box(size).apply_translation(centre)
        meshes.append(
            box.apply_transform(trimesh.transformations.compose_matrix(angles=state[4:7], translate=state[1:4]))
        )
    world, scan = trimesh.util.concatenate(meshes), simulation.lidar()
    azimuth, elevation = np.radians(
        np.meshgrid(np.arange(-180, 180, 2), [-20, -6, -3, -1, 2, 9], indexing="ij")
    ).reshape(2, -1)
    turn = Rotation.from_euler("xyz", simulation.ego[4:7])
    rays = turn.apply(
        np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)[:, None]
    )
    origins = np.tile(turn.apply((0, 0, 2)) + simulation.ego[1:4], (len(rays), 1))
    faces, which, places = world.ray.intersects_id(origins, rays, multiple_hits=False, return_locations=True)
    assert scan.in_map() == approx(places, abs=1e-3)
    assert scan.cos_angle == approx(np.abs(np.sum(world.face_normals[faces] * rays[which], axis=1)), abs=1e-3)
    assert scan.points["azimuth"] == approx(azimuth[which], abs=1e-6)
    assert scan.points["channel"].tolist() == (which % 6).tolist()


@pytest.mark.parametrize(
    ("settings", "elevations", "columns"),
    [
        ({"lidar_beams": "vlp16"}, [-15, -13, -11, -9, -7, -5], 900),
        ({"lidar_beams": [-30, -10], "lidar_horizontal_fov": 90, "lidar_resolution": 1}, [-30, -10], 90),
        (
            {"lidar_channels": 3, "lidar_elevation": -60, "lidar_vertical_fov": 60, "lidar_min_range": 2.1},
            [-60, -30],
            900,
        ),
    ],
)
def test_on_a_plane_each_beam_in_range_draws_a_whole_circle(flat, settings, elevations, columns):
    simulation = Simulation(flat, lidar_range=25, **settings)
    simulation.teleport(100, 0, 0.3)
    points = simulation.lidar().points.reshape(columns, len(elevations))
    ranges = -2 / np.sin(np.radians(elevations))
    assert np.abs(points["distance"] - ranges).max() < 1e-4 and np.abs(points["z"] + 2).max() < 1e-4
    assert np.degrees(points["elevation"][0]) == approx(elevations)
    assert np.abs(points["azimuth"] - np.arctan2(points["y"], points["x"])).max() < 1e-5
    assert points["intensity"][0].tolist() == np.rint(255 * np.exp(-0.004 * ranges)).tolist()


def test_noise_is_along_the_ray_and_follows_the_seed_and_the_time(flat):
    def scans(**settings):
        simulation = Simulation(flat, lidar_beams="-30", lidar_resolution=0.04, driver="external", **settings)
        simulation.teleport(100, 0, 0)
        first, again = simulation.lidar().points, simulation.lidar().points
        simulation.step()
        return first, again, simulation.lidar().points

    first, again, later = scans(lidar_noise=0.03, lidar_dropout=0.25)
    assert len(first) == approx(0.75 * 9000, rel=0.03)
    assert first["distance"].mean() == approx(4, abs=0.002) and first["distance"].std() == approx(0.03, rel=0.05)
    assert np.abs(first["z"] / first["distance"] + 0.5).max() < 1e-6
    assert first.tobytes() == again.tobytes() != later.tobytes()
    assert scans(lidar_noise=0.03, lidar_dropout=0.25, seed=1)[0].tobytes() != first.tobytes()


def test_the_grid_is_free_up_to_an_obstacle_and_unseen_behind_it(scenario):
    grid = Simulation(**scenario, lidar_channels=64, occupancy_cells=240).lidar().occupancy_grid()
    assert (grid.origin[:2], grid.resolution, grid.cells.shape) == ((-40, -62), 0.5, (240, 240))

    def cell(x, y):
        return grid.cells[int((y + 62) / 0.5), int((x + 40) / 0.5)]

    assert [cell(x, -2.3) for x in (25, 33, 34.4, 38, 60)] == [0, 0, 100, 50, 50]
    assert (cell(8.3, -2.1), cell(0, -2.1), cell(20, 30)) == (100, 50, 0)
    assert set(grid.cells[117:123, 160:].ravel()) == {
        50
    }  # the shadow has no gaps, and the sign above it is no obstacle


def test_with_nothing_about_the_grid_is_free_as_far_as_the_lidar_looks(flat):
    simulation = Simulation(flat, lidar_range=30, lidar_horizontal_fov=90, lidar_yaw=1.0)
    cells = simulation.lidar().occupancy_grid().cells
    assert set(cells.ravel()) == {0, 50} and np.sum(cells == 0) * 0.25 == approx(np.pi * 30**2 / 4, rel=0.01)
    rows, columns = np.nonzero(cells == 0)
    assert np.arctan2(rows.mean() - 100, columns.mean() - 102) == approx(1.0, abs=0.05)


def test_a_map_with_no_area_gives_an_empty_scan_and_no_mesh(tmp_path):
    simulation = Simulation(osm.Osm().straight(1, [0, 50], width=0).write(tmp_path))
    assert simulation.lidar().in_map().shape == (0, 3)
    with pytest.raises(SimError, match="none of its lanes has a width"):
        simulation.map.mesh()


def test_a_run_writes_carlas_files(scenario, tmp_path):
    simulation = Simulation(
        **scenario, sensors="lidar", lidar_folder=tmp_path, lidar_files="semantic", lidar_channels=4
    )
    simulation.step(0.1)
    first, second = sorted(tmp_path.glob("scenario.0/*"))
    assert (first.name, second.name) == ("000000.000000000.ply", "000000.100000000.ply")
    scan = simulation.lidar()
    assert np.abs(trimesh.load(second).vertices - scan.xyz * (1, -1, 1)).max() < 1e-4
    assert np.loadtxt(second, skiprows=10)[:, 4:].tolist() == np.column_stack([scan.instance, scan.tag]).tolist()
    plain = np.loadtxt(scan.save_to_disk(tmp_path / "plain"), skiprows=8)
    assert plain[:, 3] == approx(np.exp(-0.004 * np.linalg.norm(plain[:, :3], axis=1)), abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lidar_beams": "vlp-16"}, "did you mean 'vlp16'"),
        ({"lidar_beams": "0,nan"}, "between -90 and 90"),
        ({"lidar_elevation": -80}, "between -90 and 90"),
        ({"lidar_channels": 1024, "lidar_resolution": 0.01}, "rays; the most is"),
        ({"lidar_min_range": 300}, "less than lidar_range"),
        ({"lidar_folder": "scans"}, "the LiDAR is off"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(**settings)
