"""The point cloud map that matches what the LiDAR sees."""

import numpy as np

from sim_nodes.core import limits
from sim_nodes.core.errors import InvalidMapError, InvalidSettingError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.building import scenery_triangles
from sim_nodes.scenery.clearance import BESIDE, lanes_of, places_of
from sim_nodes.scenery.source import Scenery
from sim_nodes.scenery.triangles import GROUND_TAGS, along_slivers, area_vectors, spread_over


def point_cloud_map(road_map: RoadMap, scenery: Scenery, spacing: float) -> Array:
    """Return float32 points on the roads and their scenery, about `spacing` apart."""
    triangles = scenery_triangles(road_map, scenery)
    corners = triangles.corners
    tags = triangles.labels["tag"]
    count = np.linalg.norm(area_vectors(corners), axis=1).sum() / spacing**2
    if count > limits.CLOUD_POINTS:
        raise InvalidSettingError(
            f"--spacing: the cloud would have {count:.0f} points, and the most is {limits.CLOUD_POINTS}; raise it"
        )
    if count == 0:
        raise InvalidMapError(f"{road_map.path}: the map has no surface, since none of its lanes has a width")
    # Road marks would only double the road under them, and so would the ground that runs on below it.
    is_plain = (tags != Tag.TERRAIN) & (tags != Tag.ROAD_LINE)
    batches = [points.astype(np.float32) for points in spread_over(corners[is_plain], spacing)]
    for points in spread_over(corners[tags == Tag.TERRAIN], spacing):
        batches.append(points[places_of(lanes_of(road_map), points) == BESIDE].astype(np.float32))
    # A pole is what a localiser likes best, and it may be thinner than the spacing.
    slivers = along_slivers(corners[~np.isin(tags, GROUND_TAGS)], spacing)
    _, rows = np.unique(np.floor(slivers / spacing), axis=0, return_index=True)
    return np.concatenate([*batches, slivers[rows].astype(np.float32)])
