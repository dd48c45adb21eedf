"""A map and its scenery as one set of triangles, which is built once and then cached."""

import contextlib
import io
import zipfile
from collections.abc import Callable

import numpy as np

from sim_nodes.core.errors import UnwritableFileError
from sim_nodes.core.files import sha256_of, write_whole
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road import mesh
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery import cache
from sim_nodes.scenery.settings import GENERATED, ROADS
from sim_nodes.scenery.source import Scenery
from sim_nodes.scenery.terrain import terrain
from sim_nodes.scenery.triangles import Instances, Triangles, boxes, labelled, merged

_NOTICEABLE = 0.1  # m²
_SURFACES = {"walkway": Tag.SIDEWALK, "other": Tag.GROUND, mesh.ROAD_LINE: Tag.ROAD_LINE}


def scenery_triangles(road_map: RoadMap, scenery: Scenery) -> Triangles:
    """Return the roads with all their scenery but a point cloud."""
    own, _ = _cached(road_map, (scenery.kind, scenery.seed), lambda: (_built(road_map, scenery), 0.0))
    if not scenery.mesh_files:
        return own
    added, _ = _user_mesh(road_map, scenery)
    return merged([own, added])


def mesh_warnings(road_map: RoadMap, scenery: Scenery) -> list[str]:
    if not scenery.mesh_files:
        return []
    _, area = _user_mesh(road_map, scenery)
    if area < _NOTICEABLE:
        return []
    return [f"{scenery.mesh_files[0]}: {area:.1f} m² of it stood in lanes, and is left out; make an obstacle an entity"]


def _user_mesh(road_map: RoadMap, scenery: Scenery) -> tuple[Triangles, float]:
    def read() -> tuple[Triangles, float]:
        from sim_nodes.scenery.user_mesh import read_mesh  # Its library loads slowly.

        return read_mesh(road_map, scenery.mesh_files[0], roads.vertices)

    roads = scenery_triangles(road_map, Scenery())
    return _cached(road_map, [(file.suffix, sha256_of(file)) for file in scenery.mesh_files], read)


def _cached(road_map: RoadMap, inputs: object, build: Callable[[], tuple[Triangles, float]]) -> tuple[Triangles, float]:
    """Return the triangles, and the area that was left out of them."""
    entry = cache.entry_path(road_map, inputs, ".npz")
    with cache.held(entry):
        # A file that is absent or damaged is built again.
        with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(entry) as arrays:
            *columns, left_out = arrays.values()
            return labelled(*columns), float(left_out)
        triangles, left_out = build()
        vertices, faces, labels = triangles
        content = io.BytesIO()
        np.savez(content, vertices, faces, labels["tag"], labels["instance"], left_out)
        with contextlib.suppress(UnwritableFileError):
            write_whole(entry, content.getvalue())
    return triangles, left_out


def _built(road_map: RoadMap, scenery: Scenery) -> Triangles:
    description = road_map.description
    surface = road_map.tables.surface
    pieces = mesh.lane_parts(description, road_map.outlines, surface) + mesh.paint_parts(description.markings, surface)
    roads = merged([labelled(part.vertices, part.faces, _SURFACES.get(part.material, Tag.ROAD)) for part in pieces])
    instances = Instances()
    parts = [roads, boxes(description.objects, instances)]
    if scenery.kind == ROADS or not pieces:
        return merged(parts)
    # These two bring in the lanelet2 reader and scipy, which a run with a warm cache can do without.
    from sim_nodes.scenery.generated import buildings_and_trees
    from sim_nodes.scenery.lanelet2 import roadside

    if road_map.opendrive is None:
        parts.append(boxes(roadside(road_map), instances))
    if scenery.kind == GENERATED:
        parts.append(buildings_and_trees(road_map, merged(parts), scenery.seed, instances))
    return merged([*parts, terrain(surface, roads.vertices)])
