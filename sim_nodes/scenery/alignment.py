"""Whether a point cloud or a mesh is in the same frame as the lanes."""

from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.grid import cell_keys
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import grounds_at
from sim_nodes.scenery.clearance import IN_LANE, lanes_of, places_of

_NEAR = 100.0  # m. Some of it must lie this near to a lane, seen from above.
_SAME_LEVEL = 10.0  # m. Some of that must lie this near in height.
_CELL = 4.0  # m
_FEWEST_CELLS = 20  # Ground covers at least this many cells of the lanes, which a bridge or a tree does not.


def lane_points(road_map: RoadMap) -> Array:
    return np.column_stack([road_map.tables.knots[axis] for axis in "xyz"])


def check_near_lanes(road_map: RoadMap, file: Path, points: Array) -> None:
    from scipy.spatial import KDTree  # It loads slowly, and what is cached needs none.

    lanes = lane_points(road_map)
    distances, rows = KDTree(lanes[:, :2]).query(points[:, :2], distance_upper_bound=_NEAR)
    is_near = np.isfinite(distances)
    if not is_near.any():
        raise InvalidMapError(
            f"{file}: it lies nowhere near the lanes; it spans {_extent(points)}, and they span {_extent(lanes)}, "
            "so check that it belongs to this map and has the same projection and origin"
        )
    heights = points[is_near, 2] - lanes[rows[is_near], 2]
    gap = heights[np.abs(heights).argmin()]
    if abs(gap) > _SAME_LEVEL:
        raise InvalidMapError(
            f"{file}: it lies nowhere near the lanes, but at least {abs(gap):.0f} m {'above' if gap > 0 else 'below'} "
            "them, so check that both have heights and the same vertical datum"
        )


def ground_offset(road_map: RoadMap, points: Array) -> float:
    """Return how far the points' own ground lies above the lanes, or 0 if they have none there."""
    ground = np.asarray(grounds_at(road_map.tables.surface, points).z)
    is_over_lane = places_of(lanes_of(road_map), np.column_stack([points[:, :2], ground])) == IN_LANE
    heights = (points[:, 2] - ground)[is_over_lane]
    cells = cell_keys(*np.floor(points[is_over_lane, :2] / _CELL).T)
    order = np.argsort(np.abs(heights), kind="stable")
    _, nearest = np.unique(cells[order], return_index=True)
    return float(np.median(heights[order[nearest]])) if len(nearest) >= _FEWEST_CELLS else 0.0


def _extent(points: Array) -> str:
    return " and ".join(f"{axis} {points[:, n].min():.0f} to {points[:, n].max():.0f} m" for n, axis in enumerate("xy"))
