"""The lane matcher for many points at once. The answers are those of `match_afresh`.

A finer index lists each cell's lanes nearest first, and the knots alone give a lane's offset to a few millimetres. So
the costly exact projection is seldom needed for more than one lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.grid import Slot, index_cells, rows_in_cell
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.lanes import Knot, LaneRow, Road, foot_on
from sim_nodes.road.matching import END_SLACK, Match, Matcher, cost_of, reach_of
from sim_nodes.road.nearby import Pass, find_passes
from sim_nodes.road.surface import ground_at

_CELL = 1.0  # m
_CLOSE = 1e-3  # m


class LaneMatches(NamedTuple):
    """Arrays with a row for each point. `lane` is an index into the map's `lane_ids`, or -1 with NaN for the rest."""

    lane: Array
    s: Array
    offset: Array


class _Index(NamedTuple):
    slots: Table[Slot]  # These give each cell's rows of `passes`.
    passes: Table[Pass]


class BatchMatcher(Immutable):
    def __init__(self, road: Road, matcher: Matcher) -> None:
        self._road = road
        self._matcher = matcher
        keys, passes = find_passes(road.lanes, road.knots, matcher, _CELL)
        order = np.lexsort((passes["least"], keys))
        self._index = _Index(index_cells(keys[order]), passes[order])

    def __call__(self, points: Any, headings: Any) -> LaneMatches:
        try:
            places = np.require(points, np.float64, ["C", "W"])
            if places.ndim != 2 or places.shape[1] not in (2, 3):
                raise ValueError(f"the shape is {places.shape}")
            angles = np.full(len(places), 0.0 if headings is None else headings, np.float64)
        except (TypeError, ValueError) as error:
            raise InvalidGeometryError(f"expected rows of x, y and perhaps z, and a heading each ({error})") from error
        found = LaneMatches(np.full(len(places), -1), np.full(len(places), np.nan), np.full(len(places), np.nan))
        _match_all(self._road, self._index, places, angles, self._matcher._replace(any_heading=headings is None), found)
        return found


@kernel
def _match_all(road: Road, index: _Index, places: Array, headings: Array, matcher: Matcher, out: LaneMatches) -> None:
    for n in range(len(places)):
        x, y = places[n, 0], places[n, 1]
        if not (abs(x) + abs(y) < 1e9 and math.isfinite(headings[n])):
            continue
        z = places[n, 2] if places.shape[1] == 3 else ground_at(road.surface, x, y, -1e5).z
        facing = (1.0, 0.0) if headings[n] == 0 else (math.cos(headings[n]), math.sin(headings[n]))
        first, stop = rows_in_cell(index.slots, math.floor(x / _CELL), math.floor(y / _CELL))
        least = math.inf
        for near in index.passes[first:stop]:
            if near.least >= least:
                break
            row = road.lanes[near.lane]
            bound, s = _estimate(road.knots, row, near.s, x, y)
            if bound < least and bound <= reach_of(matcher, row, row.widest):
                s, offset, centre = foot_on(road.knots, row, s, x, y, _CLOSE)
                cost = cost_of(road, Match(near.lane, s, offset), centre, (x, y, z), facing, matcher, END_SLACK)
                if cost < least:
                    least = cost
                    out.lane[n] = near.lane
                    out.s[n] = clip(s, 0.0, row.length)
                    out.offset[n] = offset


@kernel
def _estimate(knots: Table[Knot], row: LaneRow, s: float, x: float, y: float) -> tuple[float, float]:
    """Return a lower bound on the point's offset from a lane, and nearly its s. Beyond the ends it is infinite."""
    per_metre = 1 / row.spacing
    last = row.knots[1] - row.knots[0] - 1
    for _ in range(4):
        n = min(max(int(s * per_metre + 0.5), 0), last)
        knot = knots[row.knots[0] + n]
        ex, ey = x - knot.x, y - knot.y
        speed_squared = knot.dx * knot.dx + knot.dy * knot.dy
        hessian = speed_squared - ex * knot.ddx - ey * knot.ddy
        step = (ex * knot.dx + ey * knot.dy) / max(hessian, 0.3 * speed_squared)
        s = n * row.spacing + step
        if (n == 0 and step < -0.5) or (n == last and step > 0.5):
            return (math.inf if hessian > 0.5 else 0.0), s
        if abs(step) < 0.6:
            offset = abs(knot.dx * ey - knot.dy * ex) / math.sqrt(speed_squared)
            return offset - step * step * row.max_curvature * (1 + 3 * offset * row.max_curvature) - 1e-4, s
    return 0.0, s
