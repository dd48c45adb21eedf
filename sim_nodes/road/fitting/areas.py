"""The heights of ground that is no lane, such as a car park, as a strip for each of its cells.

An area has heights only along its outline, and is spanned between them by triangles. The lanes that cross it, and the
smaller areas on it, know the ground better. It leaves their cells to them, and ramps up or down to meet them.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from sim_nodes.core.tables import Array, new_table
from sim_nodes.road.description import STOREY, Area
from sim_nodes.road.drivable import depths_inside
from sim_nodes.road.fitting.strips import MARGIN, Strip, Strips, joined_strips, outlined, points_of
from sim_nodes.road.polylines import plan_lengths
from sim_nodes.road.surface import CELL

AREA_WEIGHT = 0.03  # Where an area meets a lane at an angle, most of the rounding falls to the area.
_RAMP = 0.15  # This is the grade at which an area rises or falls to a lane on it.
# An area goes this far to meet a lane. If a lane passes through it to another storey, it goes only the second.
_FARTHEST_MET = 1.5  # m
_FARTHEST_MET_BY_A_DECK = 0.4  # m
_COVERED = 0.9  # m. A cell whose middle is this near to a lane's sample is the lane's.
_INSIDE = 0.3  # m. A lane that comes less far into an area only borders on it.
_STRIP_RADIUS = 6.0  # m
_GAUSS = CELL / math.sqrt(12) * np.array([[(-1, -1), (-1, 1)], [(1, -1), (1, 1)]])  # These sample a cell.


class _Span:
    """An area's own height anywhere. Beyond its outline it runs on at the slope of the whole."""

    def __init__(self, area: Area) -> None:
        points = np.concatenate([_dense(np.array(line)) for line in area.lines])
        self._origin = points[0]
        points = points - self._origin
        self._mean = points.mean(axis=0)
        centred = points - self._mean
        self._slope, _, rank, _ = np.linalg.lstsq(centred[:, :2], centred[:, 2], rcond=1e-4)
        self._warps = centred[:, 2] - centred[:, :2] @ self._slope
        self._triangles = None
        if rank == 2 and np.abs(self._warps).max() > 1e-6:
            from scipy.interpolate import LinearNDInterpolator  # It loads slowly, and most areas are planes.

            self._triangles = LinearNDInterpolator(points[:, :2], self._warps)
            self._outline = cKDTree(points[:, :2])

    def __call__(self, points: Array) -> Array:
        xy = points[:, :2] - self._origin[:2]
        heights = self._origin[2] + self._mean[2] + (xy - self._mean[:2]) @ self._slope
        if self._triangles is None:
            return heights
        warps = self._triangles(xy)
        outside = np.isnan(warps)
        warps[outside] = self._warps[self._outline.query(xy[outside])[1]]
        return heights + warps


def with_areas(lanes: Strips, areas: Sequence[Area]) -> Strips:
    """Return the lanes' strips together with those of the areas."""
    strips = lanes
    for _, of_one_size in itertools.groupby(sorted(areas, key=_size_class), _size_class):
        centres = cKDTree(strips.rows["outline"][:, 4, :2])
        strips = joined_strips([strips, *(_area_strips(area, strips, centres) for area in of_one_size)])
    return strips


def _size_class(area: Area) -> int:
    """Return a number that is greater for an area whose outline is twice as long."""
    return math.frexp(sum(plan_lengths(np.array(line))[-1] for line in area.lines))[1]


def _area_strips(area: Area, others: Strips, centres: cKDTree) -> Strips:
    corners = np.concatenate(area.lines)[:, :2]
    low = corners.min(axis=0) - MARGIN
    high = corners.max(axis=0) + MARGIN
    first, last = np.floor([low / CELL, high / CELL])
    axes = (CELL * (np.arange(a, b + 1) + 0.5) for a, b in zip(first, last, strict=True))
    middles = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    depths = depths_inside(area, middles)
    span = _Span(area)

    near = centres.query_ball_point((low + high) / 2, math.dist(low, high) / 2 + _STRIP_RADIUS, return_sorted=True)
    known = points_of(others, np.array(near, np.int64))
    rises = known[:, 2] - span(known)
    is_level = np.abs(rises) < STOREY
    known = known[is_level, :2]
    rises = rises[is_level]
    is_own = (depths > -MARGIN - CELL / math.sqrt(2)) & (cKDTree(known).query(middles)[0] > _COVERED)

    points = (middles[is_own, None, None] + _GAUSS).reshape(-1, 2)
    is_inside = depths_inside(area, known) > _INSIDE
    heights = span(points) + _ramps(points, known[is_inside], rises[is_inside])
    rows = new_table(Strip, len(points) // 4)
    rows["first"] = 2 * np.arange(len(rows))
    rows["last"] = rows["first"] + 1
    rows["steps"] = 1
    rows["right"] = 1
    rows["is_area"] = True
    # The four samples span a third of their cell, and stand for as much of it as the area covers.
    rows["weight"] = 3 * AREA_WEIGHT * np.clip(0.5 + depths[is_own] / CELL, 1e-3, 1.0)
    return outlined(Strips(rows, np.column_stack([points, heights]).reshape(-1, 2, 3)))


def _ramps(points: Array, known: Array, rises: Array) -> Array:
    """Return how far an area is lifted at some points, to meet the known ground that is `rises` above it."""
    is_deck = np.any(np.abs(rises) > _FARTHEST_MET)
    is_met = np.abs(rises) <= (_FARTHEST_MET_BY_A_DECK if is_deck else _FARTHEST_MET)
    if not is_met.any():
        return np.zeros(len(points))
    distances, nearest = cKDTree(known[is_met]).query(points)
    rise = rises[is_met][nearest]
    return np.sign(rise) * np.maximum(np.abs(rise) - _RAMP * distances, 0.0)


def _dense(line: Array) -> Array:
    """Return a line with a point in every cell, so that no triangle crosses it."""
    along = plan_lengths(line)
    at = np.union1d(along, np.arange(0, along[-1], CELL))
    return np.column_stack([np.interp(at, along, column) for column in line.T])
