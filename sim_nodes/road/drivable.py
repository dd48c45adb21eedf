"""The drivable area: all the ground that a vehicle may be on, as polygons with the bounds that the map draws."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.geometry.vectors import Vector, clip
from sim_nodes.road.description import Area, Lane, LaneKind, MapDescription, Outline
from sim_nodes.road.polylines import plan_lengths

_NEAR = 4.0  # m. The index lists the polygons this close to each cell.
_CELL = 16.0  # m
_PIECE = 8.0  # m. One polygon holds this much of a lane.
_MAX_HEIGHT_GAP = 2.0  # m. A point this far above or below a polygon is on another level.
_DRIVABLE_KINDS = LaneKind.ROAD | LaneKind.SHOULDER | LaneKind.BICYCLE
_RESERVED_TYPES = ("bus", "taxi", "hov", "bus_lane", "emergency_lane")  # These are paved for some vehicles.


class Edge(Row):
    x0: float
    y0: float
    x1: float
    y1: float


class Polygon(Row):
    low: Annotated[Array, "f8", 3]  # This is the least corner of its bounding box.
    high: Annotated[Array, "f8", 3]
    first_edge: int
    stop_edge: int


class DrivableArea(NamedTuple):
    polygons: Table[Polygon]
    edges: Table[Edge]
    slots: Table[Slot]  # These give each cell's rows of `nearby`.
    nearby: Array  # These are the polygons within _NEAR of each cell.

    def __deepcopy__(self, memo: dict[int, Any]) -> "DrivableArea":
        return self  # A run never changes the map, so its snapshots share it.


def is_drivable(lane: Lane) -> bool:
    return bool(lane.kind & _DRIVABLE_KINDS) or lane.type.lower() in _RESERVED_TYPES


def drivable_area(description: MapDescription, outlines: Sequence[Outline]) -> DrivableArea:
    shapes = [_area_edges(area) for area in description.areas]
    for lane, outline in zip(description.lanes, outlines, strict=True):
        if is_drivable(lane) and lane.reverse_of < 0:
            shapes += _lane_pieces(outline)
    counts = np.array([len(shape) for shape in shapes], np.int64)
    ends = np.concatenate([np.zeros((0, 2, 3)), *shapes])

    polygons = new_table(Polygon, len(shapes))
    polygons["stop_edge"] = np.cumsum(counts)
    polygons["first_edge"] = polygons["stop_edge"] - counts
    polygons["low"] = np.minimum.reduceat(ends.min(axis=1), polygons["first_edge"])
    polygons["high"] = np.maximum.reduceat(ends.max(axis=1), polygons["first_edge"])

    edges = new_table(Edge, len(ends))
    edges["x0"], edges["y0"] = ends[:, 0, :2].T
    edges["x1"], edges["y1"] = ends[:, 1, :2].T
    return DrivableArea(polygons, edges, *_index(polygons))


def _edges_of(line: Array) -> Array:
    """Return the two ends of each edge of a polyline, as an (n, 2, 3) array."""
    return np.stack([line[:-1], line[1:]], axis=1)


def _area_edges(area: Area) -> Array:
    return np.concatenate([_edges_of(np.array(line)) for line in area.lines])


def _lane_pieces(outline: Outline) -> list[Array]:
    """Cut a lane across, so that each polygon has few edges and lies at one height."""
    count = max(math.ceil(plan_lengths(outline.left)[-1] / _PIECE), 1)
    cuts = np.linspace(0.0, 1.0, count + 1)
    sides = []
    corners = []
    for bound in (outline.left, outline.right):
        along = plan_lengths(bound)
        marks = cuts * along[-1]
        places = np.union1d(along, marks)
        points = np.column_stack([np.interp(places, along, column) for column in bound.T])
        at_cuts = np.searchsorted(places, marks)
        sides.append(np.split(_edges_of(points), at_cuts[1:-1]))
        corners.append(points[at_cuts])
    across = np.stack(corners, axis=1)
    return [np.concatenate([sides[0][n], sides[1][n], across[n : n + 2]]) for n in range(count)]


def _index(polygons: Table[Polygon]) -> tuple[Table[Slot], Array]:
    first = np.floor((polygons["low"][:, :2] - _NEAR) / _CELL).astype(np.int64)
    spans = np.floor((polygons["high"][:, :2] + _NEAR) / _CELL).astype(np.int64) - first + 1
    counts = spans.prod(axis=1)
    owners = np.repeat(np.arange(len(polygons)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    j, i = np.divmod(places, spans[owners, 0])
    keys = cell_keys(first[owners, 0] + i, first[owners, 1] + j)
    order = np.argsort(keys, kind="stable")
    return index_cells(keys[order]), owners[order]


@kernel
def distance_outside(area: DrivableArea, point: Vector) -> float:
    """Return how far a point is from the drivable area of its own level in plan view, which is 0 inside it."""
    x, y, _ = point
    first, stop = rows_in_cell(area.slots, math.floor(x / _CELL), math.floor(y / _CELL))
    for n in range(first, stop):
        polygon = area.polygons[area.nearby[n]]
        if _is_near(polygon, point, 0.0) and _contains(area.edges, polygon, x, y):
            return 0.0
    least = _NEAR
    for n in range(first, stop):
        polygon = area.polygons[area.nearby[n]]
        if _is_near(polygon, point, least):
            for k in range(polygon.first_edge, polygon.stop_edge):
                least = min(least, _distance_to_edge(area.edges[k], x, y))
    return least if least < _NEAR else max(_distance_from_afar(area, point), _NEAR)


@kernel
def _distance_from_afar(area: DrivableArea, point: Vector) -> float:
    """Return the distance to the drivable area in 3D. Far from the roads, the ground is on no road's level."""
    if len(area.polygons) == 0:
        return 0.0
    x, y, _ = point
    least = math.inf
    for span in (1, 4):  # Looking at the cells around it first spares a large map the search of every polygon.
        for i in range(math.floor(x / _CELL) - span, math.floor(x / _CELL) + span + 1):
            for j in range(math.floor(y / _CELL) - span, math.floor(y / _CELL) + span + 1):
                first, stop = rows_in_cell(area.slots, i, j)
                for n in range(first, stop):
                    least = _distance_below(area.edges, area.polygons[area.nearby[n]], point, least)
        if least <= span * _CELL + _NEAR:
            return least
    for n in range(len(area.polygons)):
        least = _distance_below(area.edges, area.polygons[n], point, least)
    return least


@kernel
def _distance_below(edges: Table[Edge], polygon: Polygon, point: Vector, limit: float) -> float:
    """Return the distance to a polygon, or `limit` if that is less. The first metres of height count as none."""
    x, y, z = point
    beside = max(polygon.low[0] - x, x - polygon.high[0], polygon.low[1] - y, y - polygon.high[1])
    if beside >= limit:
        return limit
    level = math.inf
    for k in range(polygon.first_edge, polygon.stop_edge):
        level = min(level, _distance_to_edge(edges[k], x, y))
    if beside <= 0 and _contains(edges, polygon, x, y):
        level = 0.0
    above = max(polygon.low[2] - z, z - polygon.high[2], _MAX_HEIGHT_GAP) - _MAX_HEIGHT_GAP
    return min(math.hypot(level, above), limit)


@kernel
def _is_near(polygon: Polygon, point: Vector, reach: float) -> bool:
    low = polygon.low
    high = polygon.high
    return (
        low[0] - reach <= point[0] <= high[0] + reach
        and low[1] - reach <= point[1] <= high[1] + reach
        and low[2] - _MAX_HEIGHT_GAP < point[2] < high[2] + _MAX_HEIGHT_GAP
    )


@kernel
def _contains(edges: Table[Edge], polygon: Polygon, x: float, y: float) -> bool:
    """A ray from a point inside crosses an odd number of edges. That holds with holes too, in any order of edges."""
    inside = False
    for n in range(polygon.first_edge, polygon.stop_edge):
        edge = edges[n]
        if (edge.y0 > y) != (edge.y1 > y):
            if x < edge.x0 + (y - edge.y0) / (edge.y1 - edge.y0) * (edge.x1 - edge.x0):
                inside = not inside
    return inside


@kernel
def _distance_to_edge(edge: Edge, x: float, y: float) -> float:
    dx, dy = edge.x1 - edge.x0, edge.y1 - edge.y0
    share = clip(((x - edge.x0) * dx + (y - edge.y0) * dy) / max(dx * dx + dy * dy, 1e-18), 0.0, 1.0)
    return math.sqrt((x - edge.x0 - share * dx) ** 2 + (y - edge.y0 - share * dy) ** 2)
