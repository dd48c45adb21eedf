import numpy as np
import pytest
import trimesh
from pytest import approx
from rclpy.serialization import deserialize_message
from support.data import KASHIWANOHA, TOWN, sample, town_or_sample
from support.osm import Osm, bend
from support.street import GRADE, street
from visualization_msgs.msg import MarkerArray

from sim_nodes import LanePosition, load_map
from sim_nodes.cli.main import main
from sim_nodes.simulation.publishers.markers import road_mesh_markers


def parts(mesh):
    faces = mesh.faces()
    return {
        name: trimesh.Trimesh(mesh.vertices, faces[a // 3 : b // 3], process=False) for name, a, b in mesh.materials
    }


def heights_below(mesh, points):
    """Return the height of the mesh under each point, from half a metre above it, or NaN."""
    origin = mesh.vertices.mean(axis=0)
    found, rays, _ = trimesh.Trimesh(mesh.vertices - origin, mesh.faces(), process=False).ray.intersects_location(
        points + (0, 0, 0.5) - origin, np.tile((0, 0, -1.0), (len(points), 1)), multiple_hits=False
    )
    heights = np.full(len(points), np.nan)
    heights[rays] = found[:, 2] + origin[2]
    return heights


@pytest.mark.parametrize("name", ["town", KASHIWANOHA, "opendrive/curves_elevation.xodr"])
def test_the_mesh_is_under_every_lane_at_the_height_of_the_surface(name):
    road_map = load_map(town_or_sample(name))
    lanes = [lane.id for lane in road_map.description.lanes if lane.kind == 1]
    places = [LanePosition(id, f * road_map.length(id), 0.1) for id in lanes for f in np.linspace(0.15, 0.85, 12)]
    points = np.array([road_map.pose(place)[:3] for place in places])
    assert heights_below(road_map.mesh(), points) == approx(points[:, 2], abs=0.01)


def test_neighbours_meet_without_a_crack_and_cover_just_their_ground(tmp_path):
    angles = np.array([0, 0.1, 0.45, 0.5, 1.2, 1.5])
    inner, outer = bend((0, 0), 10, angles), bend((0, 0), 13.5, angles)
    road_map = load_map(
        Osm().lanelet(1, *inner).lanelet(2, outer[1][::-1], outer[0][::-1], one_way="no").write(tmp_path)
    )
    road = parts(road_map.mesh())["road"]
    assert road.area == approx((15.25**2 - 8.25**2) * np.sin(np.diff(angles)).sum() / 2)
    assert (road.face_normals[:, 2] > 0.999).all()
    road.merge_vertices()
    assert road.euler_number == 1  # one sheet, with no hole


def test_an_opendrive_street_has_its_kerbs_dashes_and_objects(tmp_path):
    found, slant = parts(load_map(street(tmp_path)).mesh(objects=True)), np.hypot(1, GRADE)
    assert list(found) == ["road", "walkway", "road_line", "object_building", "object_gantry"]
    assert found["road"].area == approx(200 * 8 * slant, rel=1e-4)
    assert found["road_line"].area == approx(20 * 4 * 0.2 * slant, rel=1e-4)
    walkway = found["walkway"]
    assert walkway.area == approx(200 * (2 * slant + 2 * 0.15), rel=1e-4)
    assert walkway.triangles_center[walkway.face_normals[:, 1] > 0.99, 1] == approx(-4)  # the kerb faces the road
    assert found["object_building"].volume == approx(20 * 8 * 10)
    assert found["object_building"].center_mass == approx((60, 12, 60 * GRADE + 5))


def test_simplifying_keeps_the_shape_far_from_the_origin():
    road_map = load_map(sample(KASHIWANOHA))
    whole, half = road_map.mesh(), road_map.mesh(simplify=0.5)
    assert len(half.indices) == approx(len(whole.indices) / 2, rel=0.01)
    assert parts(half)["road"].area == approx(parts(whole)["road"].area, rel=1e-3)


def test_the_marker_has_the_roads_triangles(tmp_path):
    road, walkway = deserialize_message(road_mesh_markers(load_map(street(tmp_path))), MarkerArray).markers
    assert (road.ns, walkway.ns, road.type, road.header.frame_id) == ("road", "walkway", road.TRIANGLE_LIST, "map")
    triangles = np.array([(p.x, p.y, p.z) for p in road.points]).reshape(-1, 3, 3)
    assert trimesh.triangles.area(triangles).sum() == approx(200 * 8 * np.hypot(1, GRADE), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "flags", "axes"),
    [
        ("a.obj", [], np.eye(3)),
        ("a.PLY", [], np.eye(3)),
        ("a.ply", ["--frame", "carla"], np.diag([1, -1, 1])),
        ("a.obj", ["--format", "recast"], np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])),
    ],
)
def test_trimesh_opens_what_the_command_writes(town, tmp_path, name, flags, axes):
    assert main(["map", "mesh", str(TOWN), "--output", str(tmp_path / name), "--simplify", "0.5", *flags]) == 0
    opened, whole = trimesh.load_mesh(tmp_path / name, process=False), town.mesh()
    assert len(opened.faces) == approx(len(whole.faces()) / 2, rel=0.01)
    assert opened.area == approx(sum(part.area for part in parts(whole).values()), rel=1e-3)
    moved = whole.vertices @ axes
    assert opened.bounds == approx(np.array([moved.min(axis=0), moved.max(axis=0)]), abs=0.01)
    assert (opened.face_normals @ axes[2] > 0.9).all()


@pytest.mark.parametrize(
    "flags",
    [["--simplify", "-1"], ["--simplify", "nan"], ["-o", "a.stl"], ["-o", "street.xodr", "--format", "obj"]],
)
def test_bad_flags_are_refused_and_nothing_is_written(tmp_path, monkeypatch, capsys, flags):
    monkeypatch.chdir(tmp_path)
    before = street(tmp_path).read_text()
    assert main(["map", "mesh", "street.xodr", *flags]) == 2
    assert capsys.readouterr().err.startswith("error: --")
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]
