"""`sim-nodes map pointcloud`, and a localiser that uses its cloud."""

import runpy

import numpy as np
import pytest
from pypcd4 import PointCloud
from scipy.spatial import KDTree
from support import osm
from support.data import ROOT

from sim_nodes import Simulation
from sim_nodes.cli.main import build_parser
from sim_nodes.core.errors import SimError


def export(*words):
    arguments = build_parser().parse_args(["map", "pointcloud", *map(str, words)])
    assert arguments.command(arguments) == 0


@pytest.fixture
def street(tmp_path):
    document = osm.Osm()
    document.way([(20, 3, 0), (20, 3.6, 0)], type="traffic_sign")
    return document.straight(1, [0, 40], lambda x, y: 0.05 * x).write(tmp_path)


def test_small_gicp_tracks_a_minutes_drive_through_the_town_within_10_cm(tmp_path):
    export(ROOT / "maps/hill_town", "--output", tmp_path / "town.pcd")
    score = runpy.run_path(str(ROOT / "examples/localiser.py"))["score"](
        tmp_path / "town.pcd", 60, traffic=10, step=0.05
    )
    assert score.distance > 400
    assert score.rms < 0.1


def test_every_return_has_a_point_of_the_cloud_beside_it(street, tmp_path):
    export(street, "-o", tmp_path / "map.pcd", "--scenery=generated", "--scenery-seed=4")
    cloud = PointCloud.from_path(tmp_path / "map.pcd").numpy(("x", "y", "z"))
    simulation = Simulation(street, scenery="generated", scenery_seed=4, lidar_elevation=0)
    simulation.teleport(15, 0, 0)
    scan = simulation.lidar()
    assert len(set(scan.tag)) == 6  # These are road, ground, buildings, trees, the sign and its post.
    assert KDTree(cloud).query(scan.in_map())[0].max() < 0.25
    on_lane = cloud[(np.abs(cloud[:, 1]) < 1.6) & (np.abs(cloud[:, 0] - 20) < 10)]
    assert len(on_lane) == 100 * 16
    assert np.abs(on_lane[:, 2] - 0.05 * on_lane[:, 0]).max() < 1e-4


def test_it_replaces_its_own_file_and_no_other(street, tmp_path):
    output = tmp_path / "pointcloud_map.pcd"
    export(street, "-o", output, "--spacing=1")
    size = output.stat().st_size
    export(street, "-o", output, "--spacing=2")
    assert output.stat().st_size == pytest.approx(size / 4, rel=0.05)
    survey = output.read_bytes().partition(b"\n")[2]
    output.write_bytes(survey)
    with pytest.raises(SimError, match="exists and is not a point cloud map of sim_nodes"):
        export(street, "-o", output)
    assert output.read_bytes() == survey


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--spacing=0"], "--spacing: got '0'; expected 0.02 to 2 m"),
        (["--scenery=trees"], "scenery: 'trees' is unknown"),
        (["--scenery-seed=1"], "scenery_seed: no effect"),
        (["-o", "cloud.ply"], r"expected a \.pcd file"),
    ],
)
def test_bad_flags_are_refused(street, tmp_path, words, message):
    with pytest.raises(SimError, match=message):
        export(street, "-o", tmp_path / "map.pcd", *words)
