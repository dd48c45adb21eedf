"""Casts rays at a map's point cloud, after they have met all else."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import compiling, inlined, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.vectors import dot
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.cloud.preparing import cloud_warnings, prepared_cloud
from sim_nodes.scenery.cloud.search import DEPTH, Ray, Waiting, meet_patches, normal_met, widened
from sim_nodes.scenery.cloud.tree import PatchTree
from sim_nodes.scenery.source import Scenery
from sim_nodes.sensors.rays import Hits

_BUNDLE = 16  # A bundle has at most this many rays.
_TOGETHER = 0.9994  # Their angles to its first have at least this cosine, which is that of 2 degrees.


class MapRays(NamedTuple):
    """A fan's rays in the map frame."""

    origins: Array  # There is one row for all, or one for each.
    directions: Array
    axes: Array  # The rows are the axes of the sensor.
    columns: int
    reach: float


class CloudScene:
    """A prepared cloud. Get one from `cloud_scene`."""

    def __init__(self, road_map: RoadMap, files: tuple[Path, ...]) -> None:
        cloud = prepared_cloud(road_map, files)
        self.warnings = cloud_warnings(cloud, files)
        self._tree = cloud.tree
        nothing = Hits(np.zeros(0, "f4"), np.zeros((0, 3), "f4"), np.zeros(0, "u1"), np.zeros(0, "u4"))
        with compiling("rays at point clouds"):
            self.meet(MapRays(np.zeros(3), np.zeros((0, 3), "f4"), np.eye(3), 1, 0.0), nothing)

    def meet(self, rays: MapRays, hits: Hits) -> None:
        """Replace each hit that has the cloud in front of it."""
        if len(self._tree.nodes):
            origins = np.ascontiguousarray(np.reshape(rays.origins, (-1, 3)) - self._tree.origin)
            rays = rays._replace(origins=origins, axes=np.array(rays.axes, float, order="C"), reach=float(rays.reach))
            _meet(self._tree, rays, hits, new_table(Ray, _BUNDLE), new_table(Waiting, DEPTH))


@lru_cache(maxsize=2)
def cloud_scene(road_map: RoadMap, scenery: Scenery) -> CloudScene | None:
    return CloudScene(road_map, scenery.cloud_files) if scenery.cloud_files else None


@kernel
def _meet(tree: PatchTree, rays: MapRays, hits: Hits, bundle: Table[Ray], stack: Table[Waiting]) -> None:
    """A bundle has one beam of several columns, since a LiDAR's columns are closer together than its beams."""
    beams = len(rays.directions) // rays.columns
    for beam in range(beams):
        first = beam
        while first < len(rays.directions):
            size = _fill_bundle(rays, hits, first, beams, bundle)
            meet_patches(tree, bundle[:size], stack)
            for k in range(size):
                ray = bundle[k]
                if ray.patch >= 0:
                    n = first + k * beams
                    normal = normal_met(tree, ray)
                    for axis in range(3):
                        hits.normal[n, axis] = dot(widened(rays.axes[axis]), normal)
                    hits.distance[n] = ray.reach
                    hits.tag[n] = tree.patches[ray.patch].tag
                    hits.instance[n] = 0
            first += size * beams


@inlined
def _fill_bundle(rays: MapRays, hits: Hits, first: int, step: int, bundle: Table[Ray]) -> int:
    """Return how many rays it has."""
    size = 0
    for n in range(first, min(first + len(bundle) * step, len(rays.directions)), step):
        if size and dot(widened(rays.directions[first]), widened(rays.directions[n])) < _TOGETHER:
            break
        ray = bundle[size]
        size += 1
        for axis in range(3):
            ray.start[axis] = rays.origins[min(n, len(rays.origins) - 1), axis]
            ray.direction[axis] = rays.directions[n, axis]
        ray.reach = min(hits.distance[n], rays.reach)
        ray.patch = -1
    return size
