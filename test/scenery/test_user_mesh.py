"""A user's mesh as scenery."""

import numpy as np
import pytest
import trimesh
from pytest import approx
from support.clouds import road

from sim_nodes import SimError, Simulation
from sim_nodes.geometry import SemanticTag as Tag
from sim_nodes.scenery.source import mesh_files

SHED = trimesh.creation.box(bounds=[(10, 6, 0), (20, 9, 4)])


def scan_with(folder, mesh, **settings):
    simulation = Simulation(road(folder), scenery_mesh=mesh, **settings)
    simulation.teleport(12, 0, 0)
    return simulation.lidar()


@pytest.mark.parametrize("suffix", ["obj", "ply", "glb", "gltf"])
def test_a_mesh_is_seen_where_it_stands(tmp_path, suffix):
    scene = trimesh.Scene()
    # The glTF specification has y up, and its nodes carry transforms.
    scene.add_geometry(SHED, transform=trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    file = tmp_path / f"shed.{suffix}"
    (scene if suffix.startswith("gl") else SHED).export(file)
    scan = scan_with(tmp_path, file)
    x, y, _ = scan.in_map()[scan.tag == Tag.STATIC].T
    assert y == approx(6, abs=1e-3)
    assert (x.min(), x.max()) == approx((10, 20), abs=0.15)
    assert set(mesh_files(str(file))) == {file, *tmp_path.glob("*.bin")}


def test_a_mesh_gives_way_to_the_lane_and_says_so(tmp_path):
    wall = [(30, -10, 0), (30, 10, 0), (30, 10, 3), (30, -10, 3)]
    ground = [(-50, -50, 0.05), (100, -50, 0.05), (100, 50, 0.05), (-50, 50, 0.05)]
    trimesh.Trimesh(wall + ground, [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]).export(tmp_path / "city.obj")
    with pytest.warns(UserWarning, match=r"city\.obj: 21\.\d m² of it stood in lanes"):
        scan = scan_with(tmp_path, tmp_path / "city.obj", scenery="roads")
    x, y, _ = scan.in_map().T
    assert set(scan.tag[(np.abs(y) < 3.4) & (x > 0.1) & (x < 59.9)]) == {Tag.ROAD}
    assert x[scan.is_obstacle()] == approx(30, abs=1e-3)
    assert np.abs(y[scan.is_obstacle()]).min() == approx(3.6, abs=0.1)
    assert Tag.GROUND in scan.tag


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.stl", b"solid", r"expected a file in \.obj, \.ply"),
        ("a.obj", b"", "the file is empty"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\n", "it has no faces"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "not finite"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", r"not a whole \.obj file"),
        ("a.obj", b"v 900 0 0\nv 901 0 0\nv 900 1 0\nf 1 2 3\n", "nowhere near the lanes"),
        ("a.ply", SHED.export(file_type="ply")[:-20], r"not a whole \.ply file"),
        ("a.glb", SHED.export(file_type="glb")[:-20], r"not a whole \.glb file"),
        ("a.gltf", b'{"buffers": [{"uri": "gone.bin"}]}', r"gone\.bin: no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mesh_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SimError, match=message):
        scan_with(tmp_path, tmp_path / name)
