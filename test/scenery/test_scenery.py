"""The ground, the roadside and the generated buildings and trees."""

import shutil

import numpy as np
import pytest
import trimesh
from pytest import approx
from support import osm
from support.data import ROOT, town_or_sample

from sim_nodes import Simulation, load_map
from sim_nodes.geometry import SemanticTag as Tag
from sim_nodes.road.drivable import is_drivable
from sim_nodes.road.polylines import cross_sections
from sim_nodes.scenery.building import scenery_triangles
from sim_nodes.scenery.source import Scenery


def extent(triangles, tag):
    """Return the least and the greatest corner of all that has this tag."""
    points = triangles.corners[triangles.labels["tag"] == tag].reshape(-1, 3)
    return np.array([points.min(axis=0), points.max(axis=0)])


def roadside_of(folder, *ways):
    """Return the scenery of a level lane from x = 0 to 100 and y = -1.75 to 1.75, with these ways."""
    document = osm.Osm()
    for points, tags in ways:
        document.way(points, **tags)
    return scenery_triangles(load_map(document.straight(1, [0, 100]).write(folder)), Scenery("map"))


def test_the_town_has_ground_buildings_trees_and_lights_and_so_has_a_copy_of_it(tmp_path):
    scan = Simulation(lidar_elevation=0).lidar()
    assert {Tag.ROAD, Tag.TERRAIN, Tag.BUILDING, Tag.VEGETATION} <= set(scan.tag)
    assert not scan.is_obstacle()[scan.tag == Tag.TERRAIN].any()
    copy = shutil.copytree(ROOT / "maps/hill_town", tmp_path / "town")
    assert Simulation(copy, lidar_elevation=0).lidar().points.tobytes() == scan.points.tobytes()
    assert extent(scenery_triangles(load_map(), Scenery("map")), Tag.TRAFFIC_LIGHT)[:, 2] == approx([5, 5.45], abs=0.01)


def test_another_map_gets_buildings_when_asked_and_they_follow_their_own_seed(tmp_path):
    road = osm.Osm().straight(1, [0, 200]).write(tmp_path)

    def scan(**settings):
        simulation = Simulation(road, **settings)
        simulation.teleport(100, 0, 0)
        return simulation.lidar()

    assert set(scan().tag) == {Tag.ROAD, Tag.TERRAIN}
    assert set(scan(scenery="roads").tag) == {Tag.ROAD}
    first = scan(scenery="generated")
    assert {Tag.BUILDING, Tag.VEGETATION} < set(first.tag)
    assert scan(scenery="generated", seed=5).points.tobytes() == first.points.tobytes()
    assert scan(scenery="generated", scenery_seed=5).points.tobytes() != first.points.tobytes()


def test_the_ground_follows_a_slope_and_leaves_no_gap_beside_the_road(tmp_path):
    simulation = Simulation(osm.Osm().straight(1, [0, 200], lambda x, y: 0.08 * x).write(tmp_path), lidar_beams="-20")
    simulation.teleport(100, 0, 0)
    scan = simulation.lidar()
    x, y, z = scan.in_map().T
    assert len(x) == 900
    assert np.abs(z - 0.08 * x).max() < 0.05
    assert set(scan.tag[np.abs(y) < 1.7]) == {Tag.ROAD}


@pytest.mark.parametrize("name", ["town", "lanelet2/ss2_test_maps/intersection", "opendrive/fabriksgatan.xodr"])
def test_from_above_a_lane_only_the_road_is_seen(name):
    """trimesh drops rays from 3.4 m onto points all over the lanes."""
    road_map = load_map(town_or_sample(name))
    triangles = scenery_triangles(road_map, Scenery("generated"))
    random = np.random.default_rng(0)
    points = []
    for lane, outline in zip(road_map.description.lanes, road_map.outlines, strict=True):
        if is_drivable(lane):
            left, right = cross_sections(outline, 0.5)
            across = left + random.uniform(0.03, 0.97, (len(left), 1)) * (right - left)
            points.append(0.37 * across[1:] + 0.63 * across[:-1])  # Its rays can slip through the triangles' edges.
    points = np.concatenate(points)
    origin = points.mean(axis=0)
    added = triangles.labels["instance"] < 65535 - len({(o.kind, o.id) for o in road_map.description.objects}) + 1
    mesh = trimesh.Trimesh(triangles.vertices - origin, triangles.faces[added], process=False)
    faces = mesh.ray.intersects_first(points - origin + (0, 0, 3.4), np.tile((0, 0, -1.0), (len(points), 1)))
    assert len(faces) > 1000
    assert set(triangles.labels["tag"][added][faces]) <= {Tag.ROAD, Tag.ROAD_LINE}
    assert Tag.BUILDING in triangles.labels["tag"][added]


def test_no_obstacle_lies_over_a_lane_of_the_empty_town(town):
    simulation = Simulation(step=0.05, lidar_elevation=10, lidar_resolution=0.5)
    seen = set()
    for _ in range(20):
        simulation.step(3)
        scan = simulation.lidar()
        seen |= set(scan.tag)
        points = scan.in_map()[scan.is_obstacle()]
        assert len(points) > 1000
        assert (town.match_many(points[:, :2]).lane < 0).all()
    assert Tag.TRAFFIC_LIGHT in seen


@pytest.mark.parametrize(
    ("tags", "tag", "height"),
    [
        ({"type": "curbstone", "subtype": "high"}, Tag.SIDEWALK, 0.15),
        ({"type": "curbstone", "subtype": "low"}, Tag.SIDEWALK, 0.04),
        ({"type": "fence"}, Tag.FENCE, 1.5),
        ({"type": "fence", "height": "tall"}, Tag.FENCE, 1.5),
        ({"type": "guard_rail"}, Tag.GUARD_RAIL, 0.75),
        ({"type": "wall", "height": 4}, Tag.WALL, 4),
    ],
)
def test_a_barrier_on_a_lanes_bound_stands_just_outside_it(tmp_path, tags, tag, height):
    low, high = extent(roadside_of(tmp_path, ([(0, -1.75, 0), (100, -1.75, 0)], tags)), tag)
    assert (low[0], high[0], high[2]) == approx((0, 100, height))
    assert -1.77 < high[1] < -1.75


def test_a_fence_across_a_lane_has_a_gate(tmp_path):
    triangles = roadside_of(tmp_path, ([(50, -10, 0), (50, 10, 0)], {"type": "fence"}))
    y = triangles.corners[triangles.labels["tag"] == Tag.FENCE][..., 1]
    assert (y.min(), y.max()) == approx((-10, 10))
    assert np.abs(y).min() > 1.75


def test_signs_and_lights_are_put_up_where_the_map_draws_them_on_the_ground(tmp_path):
    sign = [(30, 3, 0), (30, 3.6, 0)], {"type": "traffic_sign"}
    light = [(60, 1, 0), (60, 0, 0)], {"type": "traffic_light", "height": 0.4}
    triangles = roadside_of(tmp_path, sign, light)
    assert extent(triangles, Tag.TRAFFIC_SIGN)[:, 1:] == approx(np.array([(3, 2.2), (3.6, 2.8)]))
    assert extent(triangles, Tag.TRAFFIC_LIGHT)[:, 2] == approx([5, 5.4])
    assert extent(triangles, Tag.POLE).mean(axis=0)[:2] == approx((30, 3.3))  # The light has none, in the lane.


def test_a_node_may_be_a_pole(tmp_path):
    file = osm.Osm().straight(1, [0, 100]).write(tmp_path)
    tags = {"type": "pole", "local_x": 20, "local_y": 4, "ele": 0, "height": 7}
    node = '<node id="7" lat="" lon="">' + "".join(f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()) + "</node>"
    file.write_text(file.read_text().replace("</osm>", node + "</osm>"))
    box = extent(scenery_triangles(load_map(file), Scenery("map")), Tag.POLE)
    assert (*box.mean(axis=0)[:2], box[1, 2]) == approx((20, 4, 7))


def test_buildings_stand_beyond_a_wide_pavement(tmp_path):
    document = osm.Osm().straight(1, [0, 200])
    for id, y in ((2, 11.75), (3, -11.75)):
        document.straight(id, [0, 200], y=y, width=20, subtype="walkway")
    triangles = scenery_triangles(load_map(document.write(tmp_path)), Scenery("generated"))
    assert np.abs(triangles.corners[triangles.labels["tag"] == Tag.BUILDING][..., 1]).min() > 25


def test_nothing_is_built_on_a_car_park(tmp_path):
    document = osm.Osm()
    document.way([(0, 2, 0), (200, 2, 0), (200, 40, 0), (0, 40, 0)], type="parking_lot", area="yes")
    triangles = scenery_triangles(load_map(document.straight(1, [0, 200]).write(tmp_path)), Scenery("generated"))
    assert extent(triangles, Tag.BUILDING)[1, 1] < 0
    assert extent(triangles, Tag.VEGETATION)[1, 1] < 0
