"""What ray sensors see: the roads, their scenery, and every entity's box but the ego's."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.geometry.transforms import euler_matrix
from sim_nodes.road.lanes import Pose
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.building import scenery_triangles
from sim_nodes.scenery.source import Scenery
from sim_nodes.sensors import rays
from sim_nodes.sensors.cloud_rays import MapRays, cloud_scene
from sim_nodes.sensors.rays import Box, Fan, Hits
from sim_nodes.world.bodies import Category, Kind
from sim_nodes.world.entities import Entity

_CATEGORIES = np.array(
    [{**Tag.__members__, "TRAILER": Tag.TRUCK}.get(category.name, Tag.DYNAMIC) for category in Category]
)


class Viewpoint(NamedTuple):
    """A frame within another: where its origin is, and its axes as the columns of a matrix."""

    position: Array
    matrix: Array

    @classmethod
    def at(cls, pose: Sequence[float]) -> "Viewpoint":
        """`pose` is x, y, z, roll, pitch and yaw."""
        return cls(np.array(pose[:3]), euler_matrix(*pose[3:6]))

    @classmethod
    def of_entity(cls, entities: Table[Entity], n: int) -> "Viewpoint":
        return cls.at([entities[column].item(n) for column in Pose._fields])

    def then(self, inner: "Viewpoint") -> "Viewpoint":
        return Viewpoint(self.outward(inner.position), self.matrix @ inner.matrix)

    def inverse(self) -> "Viewpoint":
        return Viewpoint(-self.position @ self.matrix, self.matrix.T)

    def outward(self, points: Array) -> Array:
        """Return points of this frame in the one that holds it."""
        return points @ self.matrix.T + self.position


def fan_of(azimuths: Array, elevations: Array) -> Fan:
    """Return a column for each azimuth. `elevations` has a row for each column, or one for all."""
    columns = np.column_stack([np.cos(azimuths), np.sin(azimuths)])
    directions = np.empty((len(azimuths), elevations.shape[-1], 3), np.float32)
    directions[..., :2] = columns[:, None] * np.cos(elevations)[..., None]
    directions[..., 2] = np.sin(elevations)
    return Fan(columns, directions.reshape(-1, 3))


def boxes_around(view: Viewpoint, entities: Table[Entity], carrier: int, reach: float) -> Table[Box]:
    """Return the boxes within reach, in the frame of `view`. That of the sensor's `carrier` is left out."""
    rows = np.flatnonzero(entities["present"])
    rows = rows[rows != carrier]
    x, y, z, *angles = (entities[name][rows] for name in ("x", "y", "z", "roll", "pitch", "heading"))
    axes = euler_matrix(*angles).transpose(0, 2, 1)
    centres = np.column_stack([x, y, z]) + np.einsum("nk,nkj->nj", entities["box_centre"][rows], axes)
    boxes = new_table(Box, len(rows))
    boxes["centre"] = (centres - view.position) @ view.matrix
    boxes["axes"] = axes @ view.matrix
    boxes["half"] = entities["box_size"][rows] / 2
    boxes["entity"] = rows
    boxes["tag"] = np.where(entities["kind"][rows] == Kind.OBJECT, Tag.STATIC, _CATEGORIES[entities["category"][rows]])
    return boxes[np.linalg.norm(boxes["centre"], axis=1) - np.linalg.norm(boxes["half"], axis=1) <= reach]


class RaycastScene:
    """A map and its scenery in Embree. Get one from `raycast_scene`."""

    def __init__(self, road_map: RoadMap, scenery: Scenery) -> None:
        try:
            from embreex import mesh_construction, rtcore_scene
        except ImportError as error:
            raise MissingDependencyError(f"ray casting needs Embree: pip install embreex ({error})") from error
        vertices, faces, self._labels = scenery_triangles(road_map, scenery)
        if not len(faces):  # No lane has a width, and Embree needs a face.
            vertices = np.zeros((1, 3))
            faces = np.zeros((1, 3), int)
        self._origin = (vertices.min(axis=0) + vertices.max(axis=0)) / 2  # Embree works in float32.
        self._scene = rtcore_scene.EmbreeScene(robust=True)  # Otherwise rays slip between triangles.
        mesh_construction.TriangleMesh(self._scene, (vertices - self._origin).astype("f4"), faces.astype("i4"))
        self._scene.run(np.zeros((1, 3), "f4"), np.ones((1, 3), "f4"))  # The first ray builds its tree.
        self._cloud = cloud_scene(road_map, scenery)

    def cast(self, fan: Fan, view: Viewpoint, boxes: Table[Box], reach: float) -> Hits:
        """Without boxes, the view's `position` may have a row for each ray, as a spinning LiDAR needs."""
        count = len(fan.directions)
        matrix = np.ascontiguousarray(view.matrix)
        hits = Hits(
            np.full(count, reach, "f4"), np.zeros((count, 3), "f4"), np.zeros(count, "u1"), np.zeros(count, "u4")
        )
        met = np.full(count, -1, "i4")
        directions = np.empty_like(fan.directions)
        rays.meet_boxes(fan, boxes, hits.distance, met)
        rays.turn(fan.directions, matrix, directions)
        origins = np.broadcast_to((view.position - self._origin).astype("f4"), directions.shape)
        found = self._scene.run(origins, directions, dists=hits.distance, output=True)
        triangles = rays.Triangles(found["primID"], found["tfar"], found["Ng"])
        rays.describe(fan, boxes, met, triangles, self._labels, matrix, hits)
        if self._cloud:
            self._cloud.meet(MapRays(view.position, directions, matrix.T, len(fan.columns), reach), hits)
        return hits


@lru_cache(maxsize=2)
def raycast_scene(road_map: RoadMap, scenery: Scenery) -> RaycastScene:
    return RaycastScene(road_map, scenery)
