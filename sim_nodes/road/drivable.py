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
from sim_nodes.road.polylines import piece_at, plan_lengths, value_at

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
    shapes = [(edges, np.array([len(edges)])) for edges in map(_area_edges, description.areas)]
    for lane, outline in zip(description.lanes, outlines, strict=True):
        if is_drivable(lane) and lane.reverse_of < 0:
            shapes.append(_lane_pieces(outline))
    ends = np.concatenate([np.zeros((0, 2, 3)), *(edges for edges, _ in shapes)])
    counts = np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in shapes)])

    polygons = new_table(Polygon, len(counts))
    polygons["stop_edge"] = np.cumsum(counts)
    polygons["first_edge"] = polygons["stop_edge"] - counts
    polygons["low"] = np.minimum.reduceat(ends.min(axis=1), polygons["first_edge"])
    polygons["high"] = np.maximum.reduceat(ends.max(axis=1), polygons["first_edge"])
    return DrivableArea(polygons, _edge_table(ends), *_index(polygons))


def depths_inside(area: Area, points: Array) -> Array:
    """Return how far each point is inside an area in plan view, which is negative outside it."""
    depths = np.empty(len(points))
    _measure_depths(_edge_table(_area_edges(area)), np.ascontiguousarray(points), depths)
    return depths


def _edge_table(ends: Array) -> Table[Edge]:
    edges = new_table(Edge, len(ends))
    edges["x0"], edges["y0"] = ends[:, 0, :2].T
    edges["x1"], edges["y1"] = ends[:, 1, :2].T
    return edges


def _edges_of(line: Array) -> Array:
    """Return the two ends of each edge of a polyline, as an (n, 2, 3) array."""
    return np.stack([line[:-1], line[1:]], axis=1)


def _area_edges(area: Area) -> Array:
    return np.concatenate([_edges_of(np.array(line)) for line in area.lines])


def _lane_pieces(outline: Outline) -> tuple[Array, Array]:
    """Cut a lane across, so that each polygon has few edges and lies at one height. Return all edges, and how many."""
    bounds = np.ascontiguousarray(outline.left), np.ascontiguousarray(outline.right)
    lengths = plan_lengths(outline.left), plan_lengths(outline.right)
    counts = np.zeros(max(math.ceil(lengths[0][-1] / _PIECE), 1), np.int64)
    ends = np.empty((len(outline.left) + len(outline.right) + 4 * len(counts), 2, 3))
    return ends[: _cut_lane(bounds, lengths, ends, counts)], counts


@kernel
def _cut_lane(bounds: tuple[Array, Array], lengths: tuple[Array, Array], ends: Array, counts: Array) -> int:
    """Store each polygon's edges: two across the lane, and then those along each bound. Return their number."""
    total = 0
    for polygon in range(len(counts)):
        across = total
        total += 2
        for side in range(2):
            points = bounds[side]
            along = lengths[side]
            near = max((len(along) - 1) * polygon // len(counts) - 1, 0)
            first, begin = piece_at(along, along[len(along) - 1] * (polygon / len(counts)), near)
            last, end = piece_at(along, along[len(along) - 1] * ((polygon + 1) / len(counts)), first)
            for piece in range(first, last + 1):
                for axis in range(3):
                    ends[total, 0, axis] = points[piece, axis]
                    ends[total, 1, axis] = points[min(piece + 1, len(points) - 1), axis]
                total += 1
            for axis in range(3):
                ends[across, side, axis] = value_at(points, first, begin, axis)
                ends[across + 1, side, axis] = value_at(points, last, end, axis)
                ends[total - 1 - last + first, 0, axis] = ends[across, side, axis]
                ends[total - 1, 1, axis] = ends[across + 1, side, axis]
        counts[polygon] = total - across
    return total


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
def is_inside(area: DrivableArea, point: Vector) -> bool:
    """Say whether a point is on the drivable area of its own level."""
    x, y, _ = point
    first, stop = rows_in_cell(area.slots, math.floor(x / _CELL), math.floor(y / _CELL))
    for n in range(first, stop):
        polygon = area.polygons[area.nearby[n]]
        if _is_near(polygon, point, 0.0) and _contains(area.edges[polygon.first_edge : polygon.stop_edge], x, y):
            return True
    return False


@kernel
def distance_outside(area: DrivableArea, point: Vector) -> float:
    """Return how far a point is from the drivable area of its own level in plan view, which is 0 inside it."""
    if is_inside(area, point):
        return 0.0
    x, y, _ = point
    first, stop = rows_in_cell(area.slots, math.floor(x / _CELL), math.floor(y / _CELL))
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
    level = max(-_depth(edges[polygon.first_edge : polygon.stop_edge], x, y), 0.0)
    above = max(polygon.low[2] - z, z - polygon.high[2], _MAX_HEIGHT_GAP) - _MAX_HEIGHT_GAP
    return min(math.hypot(level, above), limit)


@kernel
def _measure_depths(edges: Table[Edge], points: Array, depths: Array) -> None:
    for n in range(len(points)):
        depths[n] = _depth(edges, points[n, 0], points[n, 1])


@kernel
def _depth(edges: Table[Edge], x: float, y: float) -> float:
    least = math.inf
    for edge in edges:
        least = min(least, _distance_to_edge(edge, x, y))
    return least if _contains(edges, x, y) else -least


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
def _contains(edges: Table[Edge], x: float, y: float) -> bool:
    """A ray from a point inside crosses an odd number of edges. That holds with holes too, in any order of edges."""
    inside = False
    for edge in edges:
        if (edge.y0 > y) != (edge.y1 > y):
            if x < edge.x0 + (y - edge.y0) / (edge.y1 - edge.y0) * (edge.x1 - edge.x0):
                inside = not inside
    return inside


@kernel
def _distance_to_edge(edge: Edge, x: float, y: float) -> float:
    dx, dy = edge.x1 - edge.x0, edge.y1 - edge.y0
    share = clip(((x - edge.x0) * dx + (y - edge.y0) * dy) / max(dx * dx + dy * dy, 1e-18), 0.0, 1.0)
    return math.sqrt((x - edge.x0 - share * dx) ** 2 + (y - edge.y0 - share * dy) ** 2)
