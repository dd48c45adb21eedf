"""A user's mesh, in OBJ, PLY or glTF, as scenery."""

from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import grounds_at
from sim_nodes.scenery.alignment import check_near_lanes
from sim_nodes.scenery.clearance import BESIDE, IN_LANE, ROUGHNESS, Lanes, lanes_of, places_of
from sim_nodes.scenery.source import GLTF_SUFFIXES
from sim_nodes.scenery.triangles import LEVEL, Triangles, area_vectors, labelled, spread_over

_FROM_GLTF = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])  # glTF has y up. A row times this has z up.
_FARTHEST = 1e8  # m
_PROBED = 2.0  # m. A triangle with no longer side is judged by its probes, which are then at most 0.5 m apart.
_PROBES = np.array([(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]) / 4
_FINEST = 0.1  # m. A triangle that crosses a lane's edge is split until it is this small.
_ROAD_GAP = 2.0  # m. Every point of a lane is this near to a vertex of the road's mesh.
_HILLSIDE = 1.0  # m. A level face that is less high above the road's surface is ground.
_SAMPLE = 100_000


def read_mesh(road_map: RoadMap, file: Path, road_points: Array) -> tuple[Triangles, float]:
    """Return the mesh without what lies in the lanes, and the area of what stood in them."""
    corners = _corners_in(file)
    area = np.linalg.norm(area_vectors(corners), axis=1).sum()
    sample = [corners[:: len(corners) // _SAMPLE + 1, 0], *spread_over(corners, max(np.sqrt(area / _SAMPLE), 1.0))]
    check_near_lanes(road_map, file, np.concatenate(sample))
    lanes = lanes_of(road_map)
    kept, left_out = _parted(lanes, corners, road_points)
    in_the_way = left_out[~(_are_level(left_out) & _are_ground(lanes, left_out))]
    tags = np.where(_are_ground(lanes, kept), Tag.GROUND, Tag.STATIC)
    triangles = labelled(kept.reshape(-1, 3), np.arange(3 * len(kept)).reshape(-1, 3), tags)
    return triangles, float(np.linalg.norm(area_vectors(in_the_way), axis=1).sum())


def _corners_in(file: Path) -> Array:
    suffix = file.suffix.lower()
    try:
        mesh = trimesh.load_scene(file, file_type=suffix[1:], process=False, skip_materials=True).to_mesh()
        corners = np.asarray(mesh.vertices, float)[mesh.faces].reshape(-1, 3, 3)
    except Exception as error:  # The library's readers raise whatever a damaged file leads them into.
        raise UnreadableFileError(
            f"{file}: not a whole {suffix} file ({type(error).__name__}: {error!s:.80})"
        ) from error
    if not len(corners):
        raise UnreadableFileError(f"{file}: it has no faces; a cloud of points goes in point_cloud, as a PCD file")
    if not np.all(np.abs(corners) < _FARTHEST):
        raise UnreadableFileError(f"{file}: a vertex is not finite, or is over {_FARTHEST:g} m from the origin")
    return corners @ _FROM_GLTF if suffix in GLTF_SUFFIXES else corners


def _are_level(corners: Array) -> Array:
    normals = area_vectors(corners)
    return np.abs(normals[:, 2]) > LEVEL * np.linalg.norm(normals, axis=1)


def _are_ground(lanes: Lanes, corners: Array) -> Array:
    points = np.ascontiguousarray(corners.reshape(-1, 3))
    heights = (points[:, 2] - grounds_at(lanes.surface, points).z).reshape(-1, 3)
    return np.where(_are_level(corners), heights.min(axis=1) < _HILLSIDE, heights.max(axis=1) < ROUGHNESS)


def _parted(lanes: Lanes, corners: Array, road_points: Array) -> tuple[Array, Array]:
    """Return the triangles beside the lanes and those in them. One that is in both is halved again and again."""
    road = KDTree(road_points[:, :2])
    kept = []
    left_out = []
    while len(corners):
        sides = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
        size = sides.max(axis=1)
        distances, _ = road.query(corners[..., :2].mean(axis=1))
        is_near = distances < size + _ROAD_GAP
        is_probed = is_near & (size <= _PROBED)
        is_level = _are_level(corners)
        places = places_of(lanes, _PROBES @ corners[is_probed])
        gives_way = np.where(is_level[is_probed, None], places != BESIDE, places == IN_LANE)
        share = np.where(is_near, 0.5, 0.0)
        share[is_probed] = gives_way.mean(axis=1)
        # At the last, ground had better overlap the road than leave a crack, and a wall had better stay out of it.
        is_last = (size <= _FINEST) & (share > 0) & (share < 1)
        share[is_last] = np.where(is_level[is_last], 0, 1)
        kept.append(corners[share == 0])
        left_out.append(corners[share == 1])
        is_mixed = (share > 0) & (share < 1)
        corners = _halved(corners[is_mixed], sides[is_mixed].argmax(axis=1))
    return np.concatenate(kept), np.concatenate(left_out)


def _halved(corners: Array, side: Array) -> Array:
    """Split each triangle at the middle of the side that starts at this corner."""
    a, b, c = (corners[np.arange(len(corners)), (side + n) % 3] for n in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
