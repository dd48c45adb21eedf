"""A cloud is one of a run's inputs: for the nodes, for bags and replays, and for sweeps."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh
from support.clouds import house, road, write_pcd
from support.command import sim_nodes

from sim_nodes import SimError
from sim_nodes.ros.graph import plan
from sim_nodes.sweep.jobs import Sweep
from sim_nodes.sweep.remote_jobs import JobPacker
from sim_nodes.sweep.runner import RunOptions

POINTS = np.concatenate([surface.lattice() for surface in house(10, 9, (8, 6, 4))])
RUN = "--sensors=lidar", "--duration=0.1", "--param=lidar_resolution=5"


@pytest.fixture
def folder(tmp_path):
    road(tmp_path / "map")
    for n, tile in enumerate(np.array_split(POINTS, 2)):
        write_pcd(tmp_path / f"map/pointcloud_map.pcd/{n}.pcd", tile)
    return tmp_path / "map"


def test_the_nodes_scan_as_one_process_does_and_a_replay_needs_the_same_cloud(folder, tmp_path):
    bag = tmp_path / "run.mcap"
    for name, flag in (("nodes", "--nodes"), ("local", f"--record={bag}")):
        done = sim_nodes("run", folder, *RUN, flag, f"--param=lidar_folder={tmp_path / name}")
        assert done.returncode == 0, done.stderr
    by_nodes, local = (sorted((tmp_path / name).iterdir())[0] for name in ("nodes", "local"))
    assert by_nodes.read_bytes() == local.read_bytes()
    assert np.sum(trimesh.load(local).vertices[:, 2] > 0) > 10  # Only the house is higher than the LiDAR.

    moved = (folder / "pointcloud_map.pcd").rename(tmp_path / "moved")
    refused = sim_nodes("run", "--replay", bag)
    assert refused.returncode == 2
    assert "0.pcd; give the same cloud with --param point_cloud=PATH" in refused.stderr
    assert sim_nodes("run", "--replay", bag, f"--param=point_cloud={moved}").returncode == 0


def test_a_bad_cloud_stops_the_nodes_before_they_start(folder):
    tile = folder / "pointcloud_map.pcd/1.pcd"
    tile.write_bytes(tile.read_bytes()[:-16])
    done = sim_nodes("up", f"map:={folder}", "sensors:=camera", "duration:=0.1")
    assert done.returncode == 2
    assert f"error: {tile}: the file is truncated" in done.stderr
    assert "camera" not in done.stderr


def test_a_run_without_a_ray_sensor_reads_no_cloud(folder):
    (folder / "pointcloud_map.pcd/0.pcd").write_text("not a cloud")
    code = (
        "import sys; from sim_nodes.cli.main import main; sys.argv[1:1] = ['run']; status = main();"
        "print(status, {'embreex', 'pypcd4', 'trimesh', 'tqdm'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, folder, "--duration=0.1"], capture_output=True)
    assert done.stdout.endswith(b"0 set()\n"), done.stderr


@pytest.mark.parametrize(
    ("given", "stack", "expected"),
    [
        ({}, "", set()),
        ({"sensors": "camera"}, "", {"0.pcd", "1.pcd"}),
        ({"sensors": "lidar", "point_cloud": "none"}, "", set()),
        ({}, "localiser {map_dir}", {"0.pcd", "1.pcd", "pointcloud_map_metadata.yaml"}),
    ],
)
def test_a_worker_is_sent_the_cloud_and_a_row_has_its_digests_if_the_run_can_read_it(folder, given, stack, expected):
    (folder / "pointcloud_map_metadata.yaml").write_text("x_resolution: 20\n")
    sweep = Sweep([str(folder)], given, RunOptions(stack=stack))
    inputs = JobPacker("sweep", sweep.options).pack(next(sweep.jobs())).inputs
    assert {path.rpartition("/")[2] for path in inputs} == {"lanelet2_map.osm", *expected}


def test_no_output_may_replace_a_tile(folder):
    with pytest.raises(SimError, match="is also the input"):
        plan({"map": folder, "sensors": "lidar", "trace": folder / "pointcloud_map.pcd/0.pcd"})
