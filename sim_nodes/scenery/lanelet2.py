"""What a Lanelet2 map draws beside its lanes, as boxes: kerbs, fences, guard rails, walls, poles, signs and lights.

The map gives only a line or a point for each, so sizes are usual ones unless there is a `height` tag. Only ray sensors
need these, so the road model does not hold them.
"""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import MapObject
from sim_nodes.road.lanelet.osm import Element, Osm, read_osm
from sim_nodes.road.lanelet.projection import locate_nodes
from sim_nodes.road.polylines import plan_lengths
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import ground_at, grounds_at
from sim_nodes.scenery.clearance import CLEARANCE, IN_LANE, Lanes, lanes_of, places_of


class _Size(NamedTuple):
    thickness: float
    height: float


_BARRIERS = {
    "curbstone": _Size(0.15, 0.15),
    "guard_rail": _Size(0.1, 0.75),
    "jersey_barrier": _Size(0.4, 0.8),
    "fence": _Size(0.05, 1.5),
    "wall": _Size(0.2, 2.5),
}
_BOARDS = {"traffic_sign": _Size(0.05, 0.6), "traffic_light": _Size(0.3, 0.9)}
_POLE = _Size(0.15, 4.0)
_LOW_KERB = 0.04  # m
_POST = 0.08  # m. A board stands on a post of this width.
_DRAWN_ON_THE_GROUND = 1.0  # m. A board that is lower than this has no true height in the map.
_BESIDE_A_LANE = 2.2  # m. Such a board is put up this high.
_OVER_A_LANE = 5.0  # m
_TALLEST = 100.0  # m
_LONGEST = 50_000.0  # m. A longer line has a misplaced node.
_PIECE = 1.5  # m. A barrier is a row of boxes, none longer than this.
_FOOTING = 0.1  # m. Things reach this far into the ground, so that no ray passes below them.
_GAP = 0.01  # m. A barrier on a lane's bound stands this far outside it.
_SLACK = 0.3  # m. A barrier that is drawn this far inside a lane is moved out. One that is farther in is left out.


def roadside(road_map: RoadMap) -> list[MapObject]:
    osm = _with_poles_as_ways(read_osm(road_map.path))
    ways = [way for way in osm.ways.values() if way.tags.get("type") in (*_BARRIERS, *_BOARDS, "pole")]
    if not ways:
        return []
    points, _ = locate_nodes(osm, [])
    lanes = lanes_of(road_map)
    objects: list[MapObject] = []
    for way in ways:
        line = np.array([points[ref] for ref in way.refs("", "node") if ref in points])
        if not len(line) or plan_lengths(line)[-1] > _LONGEST:
            continue
        if way.tags["type"] in _BARRIERS:
            objects += _barrier(lanes, way, line)
        elif way.tags["type"] in _BOARDS:
            objects += _board(lanes, way, line)
        else:
            height = _height(way, np.ptp(line[:, 2]) if np.ptp(line[:, 2]) > 1 else _POLE.height)
            objects += _pole(lanes, way.id, line[line[:, 2].argmin()], _POLE.thickness, height)
    return objects


def _with_poles_as_ways(osm: Osm) -> Osm:
    """Only the nodes of ways are located, and a pole may be a lone node."""
    poles = [node for node in osm.nodes.values() if node.tags.get("type") == "pole"]
    ways = [dataclasses.replace(node, id=f"node {node.id}", members=(("", "node", node.id),)) for node in poles]
    return dataclasses.replace(osm, ways=osm.ways | {way.id: way for way in ways})


def _height(way: Element, usual: float) -> float:
    """Editors write 0 or nothing for a height that they do not know."""
    with contextlib.suppress(InvalidMapError):
        if (height := way.number("height", _TALLEST)) > 0:
            return height
    return usual


def _barrier(lanes: Lanes, way: Element, line: Array) -> Iterator[MapObject]:
    kind = way.tags["type"]
    thickness, height = _BARRIERS[kind]
    height = _height(way, _LOW_KERB if (kind, way.tags.get("subtype")) == ("curbstone", "low") else height)
    if way.tags.get("area") in ("yes", "true"):
        line = np.vstack([line, line[:1]])
    for start, end in itertools.pairwise(line):
        length = math.dist(start[:2], end[:2])
        if length < 1e-3:
            continue
        joints = np.linspace(start, end, math.ceil(length / _PIECE) + 1)
        joints[:, 2] = grounds_at(lanes.surface, joints).z
        heading = math.atan2(end[1] - start[1], end[0] - start[0])
        left = np.array([-math.sin(heading), math.cos(heading), 0.0])
        for a, b in itertools.pairwise(joints):
            shift = _shift_out_of_lanes(lanes, a, b, left, thickness)
            if shift is not None:
                x, y, z = ((a + b) / 2 + shift * left).tolist()
                pitch = math.atan2(a[2] - b[2], math.dist(a[:2], b[:2]))
                size = math.dist(a, b), thickness, height + _FOOTING
                yield MapObject(way.id, kind, (x, y, z + (height - _FOOTING) / 2), size, (0.0, pitch, heading))


def _shift_out_of_lanes(lanes: Lanes, a: Array, b: Array, left: Array, thickness: float) -> float | None:
    """Return the least move to the left that takes a piece of a barrier out of the lanes, if a small one does."""
    outside = thickness / 2 + _GAP
    shifts = np.array([0, outside, -outside, outside + _SLACK, -outside - _SLACK])
    sides = shifts[:, None] + np.array([-thickness, thickness]) / 2
    outline = np.linspace(a, b, 5) + sides[..., None, None] * left
    is_free = np.all(places_of(lanes, outline) != IN_LANE, axis=(1, 2))
    return float(shifts[is_free][0]) if is_free.any() else None


def _board(lanes: Lanes, way: Element, line: Array) -> Iterator[MapObject]:
    """The line is the lower edge of a sign or a light, from left to right."""
    kind = way.tags["type"]
    thickness, height = _BOARDS[kind]
    height = _height(way, height)
    edge = np.linspace(line[0], line[-1], 9)
    edge[:, 2] = grounds_at(lanes.surface, edge).z
    x, y, ground = edge[len(edge) // 2].tolist()
    bottom = float(line[:, 2].mean()) - ground
    if bottom < CLEARANCE and np.any(places_of(lanes, edge) == IN_LANE):
        bottom = _OVER_A_LANE
    elif bottom < _DRAWN_ON_THE_GROUND:
        bottom = _BESIDE_A_LANE
    dx, dy, _ = line[-1] - line[0]
    size = max(math.hypot(dx, dy), 0.2), thickness, height
    yield MapObject(way.id, kind, (x, y, ground + bottom + height / 2), size, (0.0, 0.0, math.atan2(dy, dx)))
    yield from _pole(lanes, way.id, np.array([x, y, ground]), _POST, bottom)


def _pole(lanes: Lanes, id: str, foot: Array, width: float, height: float) -> Iterator[MapObject]:
    x, y, hint = foot.tolist()
    ground = ground_at(lanes.surface, x, y, hint).z
    corners = np.array([(x + dx, y + dy, ground) for dx, dy in itertools.product((-width, width), repeat=2)])
    if not np.any(places_of(lanes, corners) == IN_LANE):
        yield MapObject(id, "pole", (x, y, ground + (height - _FOOTING) / 2), (width, width, height + _FOOTING))
