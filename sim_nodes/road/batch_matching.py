"""The lane matcher for many points at once. The answers are those of `match_afresh`.

A finer index lists each cell's lanes nearest first, and the knots alone give a lane's offset to a few millimetres. So
the costly exact projection is seldom needed for more than one lane.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.lanes import Knot, LaneRow, Road, foot_on
from sim_nodes.road.matching import END_SLACK, Match, Matcher, cost_of
from sim_nodes.road.surface import ground_at

_CELL = 1.0  # m
_CLOSE = 1e-3  # m


class _Pass(Row):
    """A place where a lane comes closest to a cell."""

    s: float
    least: Annotated[float, "f4"]  # No point of the cell is nearer to the lane than this.
    lane: Annotated[int, "i4"]


class LaneMatches(NamedTuple):
    """Arrays with a row for each point. `lane` is an index into the map's `lane_ids`, or -1 with NaN for the rest."""

    lane: Array
    s: Array
    offset: Array


class _Index(NamedTuple):
    slots: Table[Slot]  # These give each cell's rows of `passes`.
    passes: Table[_Pass]


class BatchMatcher(Immutable):
    def __init__(self, road: Road, matcher: Matcher) -> None:
        self._road = road
        self._matcher = matcher
        count = _list_passes(road, matcher, np.zeros((0, 2), np.int64), new_table(_Pass, 0))
        cells = np.zeros((count, 2), np.int64)
        passes = new_table(_Pass, count)
        _list_passes(road, matcher, cells, passes)
        keys = cell_keys(*cells.T)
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
def _list_passes(road: Road, matcher: Matcher, cells: Array, passes: Table[_Pass]) -> int:
    """Count the places where a lane comes closest to a cell's middle, and store them if there is room."""
    count = 0
    span = math.ceil((matcher.distance + 0.5) / _CELL)
    for lane in range(len(road.lanes)):
        row = road.lanes[lane]
        if not row.kind & matcher.kinds:
            continue
        knots = road.knots[row.knots[0] : row.knots[1]]
        for n in range(len(knots)):
            here = knots[n]
            before = knots[max(n - 1, 0)]
            after = knots[min(n + 1, len(knots) - 1)]
            for i in range(math.floor(here.x / _CELL) - span, math.floor(here.x / _CELL) + span + 1):
                for j in range(math.floor(here.y / _CELL) - span, math.floor(here.y / _CELL) + span + 1):
                    square = _squared_distance(here, i, j)
                    if square > _squared_distance(after, i, j) or (n > 0 and square >= _squared_distance(before, i, j)):
                        continue
                    least = math.sqrt(max(square - row.spacing**2 / 2, 0.0)) - _CELL * 0.71
                    if least > matcher.distance:
                        continue
                    if count < len(passes):
                        cells[count, 0] = i
                        cells[count, 1] = j
                        passes[count].s = n * row.spacing
                        passes[count].least = least
                        passes[count].lane = lane
                    count += 1
    return count


@kernel
def _squared_distance(knot: Knot, i: int, j: int) -> float:
    """Return the squared distance from a knot to the middle of cell (i, j)."""
    return (knot.x - (i + 0.5) * _CELL) ** 2 + (knot.y - (j + 0.5) * _CELL) ** 2


@kernel
def _match_all(road: Road, index: _Index, places: Array, headings: Array, matcher: Matcher, out: LaneMatches) -> None:
    for n in range(len(places)):
        x, y = places[n, 0], places[n, 1]
        if not (abs(x) + abs(y) < 1e9 and math.isfinite(headings[n])):
            continue
        z = places[n, 2] if places.shape[1] == 3 else ground_at(road.surface, x, y, -1e5).z
        facing = (1.0, 0.0) if headings[n] == 0 else (math.cos(headings[n]), math.sin(headings[n]))
        first, stop = rows_in_cell(index.slots, math.floor(x / _CELL), math.floor(y / _CELL))
        least = matcher.distance + 1
        for near in index.passes[first:stop]:
            if near.least >= least:
                break
            row = road.lanes[near.lane]
            bound, s = _estimate(road.knots, row, near.s, x, y)
            if bound < least:
                s, offset, centre = foot_on(road.knots, row, s, x, y, _CLOSE)
                cost = cost_of(Match(near.lane, s, offset), row.length, centre, (x, y, z), facing, matcher, END_SLACK)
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
