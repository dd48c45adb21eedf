"""Which entities can be seen from the LiDAR's position.

Each gets a small fan of rays of its own, so the answer does not depend on where a scan's beams happen to fall.
"""

import math

import numpy as np

from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.bounding_box import CORNERS
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.source import Scenery
from sim_nodes.scenery.triangles import LAST_INSTANCE
from sim_nodes.sensors.lidar.settings import LidarSettings
from sim_nodes.sensors.objects.detector import ObjectList
from sim_nodes.sensors.raycast_scene import Viewpoint, boxes_around, fan_of, raycast_scene
from sim_nodes.world.entities import Entity

# These are the shares of the angles that a box fills, at which rays are cast.
_ACROSS = np.linspace(0.01, 0.99, 16)
_UP = np.linspace(0.01, 0.99, 8)
_THINNEST = 0.01  # A flat or empty box is given twice this size, in m.


class Occlusion:
    """The map goes into Embree when the first entity is looked for."""

    def __init__(self, road_map: RoadMap, settings: LidarSettings, scenery: Scenery) -> None:
        self._map = road_map
        self._scenery = scenery
        self._mount = np.array(settings.mount[:3])

    def unhidden(self, listing: ObjectList) -> ObjectList:
        if listing.scene is None:
            return listing
        visible = self.visible(listing.scene.entities, listing.scene.ego, listing.objects["entity"])
        return listing._replace(objects=listing.objects[visible])

    def visible(self, entities: Table[Entity], ego: int, rows: Array) -> Array:
        """Say for each of these rows whether a ray from the ego meets that entity before anything else."""
        if not len(rows):
            return np.zeros(0, bool)
        view = Viewpoint(Viewpoint.of_entity(entities, ego).outward(self._mount), np.eye(3))
        boxes = boxes_around(view, entities, ego, math.inf)
        boxes["half"] = np.maximum(boxes["half"], _THINNEST)
        targets = boxes[np.searchsorted(boxes["entity"], rows)]
        centres = targets["centre"]
        # The middle comes first, and then the corners.
        points = centres[:, None] + (np.vstack([(0, 0, 0), CORNERS]) * targets["half"][:, None]) @ targets["axes"]
        azimuths = np.arctan2(points[..., 1], points[..., 0])
        azimuths = azimuths[:, :1] + (azimuths - azimuths[:, :1] + math.pi) % math.tau - math.pi
        elevations = np.arctan2(points[..., 2], np.hypot(points[..., 0], points[..., 1]))
        fan = fan_of(_spread(azimuths, _ACROSS).ravel(), np.repeat(_spread(elevations, _UP), len(_ACROSS) + 1, axis=0))

        reach = float(np.linalg.norm(points, axis=2).max())
        near = np.linalg.norm(boxes["centre"], axis=1) - np.linalg.norm(boxes["half"], axis=1) <= reach
        boxes["entity"] += LAST_INSTANCE  # They stay apart from the map's objects, however many there are.
        met = raycast_scene(self._map, self._scenery).cast(fan, view, boxes[near], reach).instance
        around_us = np.all(np.abs(np.einsum("nkj,nj->nk", targets["axes"], centres)) <= targets["half"], axis=1)
        return np.isin(rows + LAST_INSTANCE, met) | around_us


def _spread(angles: Array, shares: Array) -> Array:
    """Return each row's first angle, and others from its least to its greatest."""
    low = angles.min(axis=1, keepdims=True)
    high = angles.max(axis=1, keepdims=True)
    return np.hstack([angles[:, :1], low + shares * (high - low)])
