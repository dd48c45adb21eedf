"""Where a point is with respect to the lanes. Scenery keeps out of the space in which vehicles drive."""

import dataclasses
import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.geometry.vectors import Vector
from sim_nodes.road.description import LaneKind
from sim_nodes.road.drivable import DrivableArea, distance_outside, drivable_area
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface, ground_at

CLEARANCE = 3.75  # m. A lane for vehicles is kept free up to this height.
HEADROOM = 3.0  # m. What is higher than this above the road, such as a sign, is driven under.
ROUGHNESS = 0.3  # m. Another survey's ground may lie this far above a lane.
_DEPTH = 0.5  # m. It may lie this far below.
_CELL = 2.0  # m
_OVERHANG = 1.0  # m. What hangs this near to a lane counts as over it.

# These are the places of a point.
BESIDE = 0
ON_PAVING = 1  # It is at the level of a lane that is not for vehicles, such as a pavement.
IN_LANE = 2


class Lanes(NamedTuple):
    surface: Surface
    driven: DrivableArea  # It has the lanes for vehicles, without the car parks.
    paved: DrivableArea  # It has every lane, which is all that the road's mesh covers.
    cells: Table[Slot]  # These are the cells that a lane may touch. Most of a cloud's points are in none.


@lru_cache(maxsize=2)
def lanes_of(road_map: RoadMap) -> Lanes:
    driven = dataclasses.replace(road_map.description, areas=())
    as_roads = tuple(dataclasses.replace(lane, kind=LaneKind.ROAD) for lane in driven.lanes)
    paved = dataclasses.replace(driven, lanes=as_roads)
    driven_area, paved_area = (drivable_area(each, road_map.outlines) for each in (driven, paved))
    return Lanes(road_map.tables.surface, driven_area, paved_area, _cells_under(paved_area))


def _cells_under(area: DrivableArea) -> Table[Slot]:
    first, last = (np.floor(area.polygons[corner][:, :2] / _CELL).astype(int).tolist() for corner in ("low", "high"))
    cells: set[tuple[int, int]] = set()
    for (i0, j0), (i1, j1) in zip(first, last, strict=True):
        cells.update(itertools.product(range(i0, i1 + 1), range(j0, j1 + 1)))
    return index_cells(cell_keys(*np.reshape(sorted(cells), (-1, 2)).T))


def places_of(lanes: Lanes, points: Array) -> Array:
    """Return the place of each point. `points` has x, y and z along its last axis."""
    places = np.empty(points.shape[:-1], np.uint8)
    _fill_places(lanes, np.ascontiguousarray(points.reshape(-1, 3), float), places.reshape(-1))
    return places


def are_overhead(road_map: RoadMap, points: Array) -> Array:
    """Say which points hang over the drivable area, out of the way of vehicles."""
    overhead = np.empty(len(points), bool)
    _fill_overhead(road_map.tables.surface, road_map.drivable, np.ascontiguousarray(points, float), overhead)
    return overhead


@kernel
def place_of(lanes: Lanes, point: Vector) -> int:
    x, y, z = point
    first, stop = rows_in_cell(lanes.cells, math.floor(x / _CELL), math.floor(y / _CELL))
    if first == stop:
        return BESIDE
    # Of several layers, this hint picks the one that the point stands on.
    ground = ground_at(lanes.surface, x, y, z - HEADROOM / 2).z
    height = z - ground
    if not -_DEPTH < height < CLEARANCE or distance_outside(lanes.paved, (x, y, ground)) > 0:
        return BESIDE
    if distance_outside(lanes.driven, (x, y, ground)) == 0:
        return IN_LANE
    return ON_PAVING if height < ROUGHNESS else BESIDE


@kernel
def _fill_places(lanes: Lanes, points: Array, places: Array) -> None:
    for n in range(len(points)):
        places[n] = place_of(lanes, (points[n, 0], points[n, 1], points[n, 2]))


@kernel
def _fill_overhead(surface: Surface, drivable: DrivableArea, points: Array, overhead: Array) -> None:
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        ground = ground_at(surface, x, y, z - HEADROOM / 2).z
        gap = distance_outside(drivable, (x, y, ground)) if z - ground >= HEADROOM else math.inf
        overhead[n] = gap < _OVERHANG
