"""An occupancy grid about the ego, from one scan's obstacles."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.surface import Surface, ground_along
from sim_nodes.scenery.clearance import HEADROOM
from sim_nodes.sensors.lidar.settings import LidarSettings
from sim_nodes.sensors.raycast_scene import Viewpoint

FREE = 0
UNSEEN = 50
OCCUPIED = 100


class OccupancyGrid(NamedTuple):
    """Square cells along the map's axes. `cells[row, column]` has the row along y and the column along x."""

    origin: tuple[float, float, float]  # It is the outer corner of cell (0, 0), at the ego's height.
    resolution: float
    cells: Array  # A cell is 0 if free, 50 if hidden or out of view, and 100 if occupied.


def occupancy_grid(
    s: LidarSettings, surface: Surface, base: Viewpoint, view: Viewpoint, obstacles: Array
) -> OccupancyGrid:
    """`obstacles` are points in the map frame, as seen from `view`."""
    count = s.occupancy_cells
    size = s.occupancy_resolution
    # It moves in whole cells, so that what stands does not flicker.
    corner = (np.round(base.position[:2] / size) - count // 2) * size
    ground = np.empty((len(obstacles), 6))
    ground_along(surface, np.ascontiguousarray(obstacles - (0, 0, HEADROOM / 2)), ground)
    height = obstacles[:, 2] - ground[:, 0]
    # A road that crosses above or below is another place.
    along = obstacles[:, :2] - base.position[:2]
    steep = np.abs(ground[:, 0] - base.position[2]) > HEADROOM + 0.2 * np.hypot(*along.T)
    points = obstacles[(height < HEADROOM) & ~steep, :2]

    x, y = (corner[:, None] + (np.arange(count) + 0.5) * size) - view.position[:2, None]
    ranges = np.hypot(x, y[:, None])
    bearings = np.arctan2(y[:, None], x)
    ahead = math.atan2(view.matrix[1, 0], view.matrix[0, 0])
    in_view = np.abs((bearings - ahead + math.pi) % math.tau - math.pi) <= math.radians(s.lidar_horizontal_fov) / 2
    clear = _clear_ranges(s, points - view.position[:2])
    seen = in_view & (ranges < clear[np.rint(bearings * len(clear) / math.tau).astype(int) % len(clear)])
    cells = np.where(seen, np.int8(FREE), np.int8(UNSEEN))

    indices = np.floor((points - corner) / size).astype(int)
    columns, rows = indices[np.all((indices >= 0) & (indices < count), axis=1)].T
    cells[rows, columns] = OCCUPIED
    return OccupancyGrid((float(corner[0]), float(corner[1]), float(base.position[2])), size, cells)


def _clear_ranges(s: LidarSettings, points: Array) -> Array:
    """Return the distance to the nearest point on each of a turn's bearings, which are a firing apart."""
    clear = np.full(max(round(s.columns * 360 / s.lidar_horizontal_fov), 1), s.lidar_range)
    place = np.arctan2(points[:, 1], points[:, 0]) * len(clear) / math.tau
    for nearest in (np.floor(place), np.ceil(place)):  # With only one, a shadow would have gaps.
        np.minimum.at(clear, nearest.astype(int) % len(clear), np.hypot(*points.T))
    return clear
