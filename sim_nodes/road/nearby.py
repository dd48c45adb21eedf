"""Indexes of the lanes that pass near each cell of a grid, from which matching starts."""

import math
from typing import Annotated

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells
from sim_nodes.road.lanes import Knot, LaneRow, NearbyLane
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, NEARBY_CELL, Matcher, reach_of

_ANY_KIND = -1


class Pass(Row):
    """A place where a lane comes closest to a cell. A hairpin passes one cell twice."""

    s: float
    least: Annotated[float, "f4"]  # No point of the cell is nearer to the lane than this.
    lane: Annotated[int, "i4"]


def nearby_lanes(lanes: Table[LaneRow], knots: Table[Knot]) -> tuple[Table[Slot], Table[NearbyLane]]:
    """Return the index that serves every matcher."""
    keys, passes = find_passes(lanes, knots, Matcher(MAX_MATCHING_DISTANCE, _ANY_KIND, True), NEARBY_CELL)
    order = np.argsort(keys, kind="stable")
    nearby = new_table(NearbyLane, len(passes))
    nearby["s"] = passes["s"][order]
    nearby["lane"] = passes["lane"][order]
    return index_cells(keys[order]), nearby


def find_passes(lanes: Table[LaneRow], knots: Table[Knot], matcher: Matcher, cell: float) -> tuple[Array, Table[Pass]]:
    """Return each pass that a point of a cell could be matched to, lane by lane, with the key of its cell."""
    count = _list_passes(lanes, knots, matcher, cell, np.zeros((0, 2), np.int64), new_table(Pass, 0))
    cells = np.zeros((count, 2), np.int64)
    passes = new_table(Pass, count)
    _list_passes(lanes, knots, matcher, cell, cells, passes)
    return cell_keys(*cells.T), passes


@kernel
def _list_passes(
    lanes: Table[LaneRow], all_knots: Table[Knot], matcher: Matcher, cell: float, cells: Array, passes: Table[Pass]
) -> int:
    """Count the places where a lane comes closest to a cell's middle, and store them if there is room."""
    count = 0
    for lane in range(len(lanes)):
        row = lanes[lane]
        if row.is_route_only or not row.kind & matcher.kinds:
            continue
        reach = reach_of(matcher, row, row.widest)
        span = math.ceil((reach + 0.5) / cell)
        knots = all_knots[row.knots[0] : row.knots[1]]
        for n in range(len(knots)):
            here = knots[n]
            before = knots[max(n - 1, 0)]
            after = knots[min(n + 1, len(knots) - 1)]
            for i in range(math.floor(here.x / cell) - span, math.floor(here.x / cell) + span + 1):
                for j in range(math.floor(here.y / cell) - span, math.floor(here.y / cell) + span + 1):
                    x, y = (i + 0.5) * cell, (j + 0.5) * cell
                    square = _squared_distance(here, x, y)
                    if square > _squared_distance(after, x, y) or (n > 0 and square >= _squared_distance(before, x, y)):
                        continue
                    least = math.sqrt(max(square - row.spacing**2 / 2, 0.0)) - cell * 0.71
                    if least > reach:
                        continue
                    if count < len(passes):
                        cells[count, 0] = i
                        cells[count, 1] = j
                        passes[count].s = n * row.spacing
                        passes[count].least = least
                        passes[count].lane = lane
                    count += 1
    return count


@inner
def _squared_distance(knot: Knot, x: float, y: float) -> float:
    return (knot.x - x) ** 2 + (knot.y - y) ** 2
