"""Casts rays at a map's point cloud, after they have met all else."""

from pathlib import Path

import numpy as np

from sim_nodes.core.jit import compiling, kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import dot, plus
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.cloud.preparing import cloud_warnings, prepared_cloud
from sim_nodes.scenery.cloud.tree import DEPTH, PatchTree, first_patch, normal_at, widened
from sim_nodes.sensors.rays import Hits


class CloudScene:
    def __init__(self, road_map: RoadMap, files: tuple[Path, ...]) -> None:
        cloud = prepared_cloud(road_map, files)
        self.warnings = cloud_warnings(cloud, files)
        self._tree = cloud.tree
        nothing = Hits(np.zeros(0, "f4"), np.zeros((0, 3), "f4"), np.zeros(0, "u1"), np.zeros(0, "u4"))
        with compiling("rays at point clouds"):
            self.meet(np.zeros(3), np.zeros((0, 3), "f4"), np.eye(3), 0.0, nothing)

    def meet(self, origins: Array, directions: Array, matrix: Array, reach: float, hits: Hits) -> None:
        """Replace each hit that has the cloud in front of it.

        The rays are in the map frame, with one origin for all or one for each. `matrix` has the sensor's axes.
        """
        origins = np.array(origins, float, order="C").reshape(-1, 3)
        axes = np.array(matrix.T, float, order="C")
        _meet(self._tree, origins, directions, axes, float(reach), hits, np.empty(DEPTH, np.int64))


@kernel
def _meet(
    tree: PatchTree, origins: Array, directions: Array, axes: Array, reach: float, hits: Hits, stack: Array
) -> None:
    for n in range(len(directions)):
        origin = widened(origins[min(n, len(origins) - 1)])
        direction = widened(directions[n])
        row, distance = first_patch(tree, origin, direction, min(hits.distance[n], reach), stack)
        if row < 0:
            continue
        patch = tree.patches[row]
        normal = normal_at(tree, patch, plus(origin, direction, distance), direction)
        for axis in range(3):
            hits.normal[n, axis] = dot(widened(axes[axis]), normal)
        hits.distance[n] = distance
        hits.tag[n] = patch.tag
        hits.instance[n] = 0
