"""Objects and signals as posed boxes, crosswalks as outlines, and parking spaces as areas."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.road.description import LARGEST_AREA, Area, LaneKind, MapObject, Outline
from sim_nodes.road.opendrive import rules
from sim_nodes.road.opendrive.layout import Layout, edges_of, point_at, reference_at, station_at
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.roads import SourceRoad
from sim_nodes.road.opendrive.signs import SignalPlacement

_THIN = 0.1  # m. This is the size of a wall, and any size that the file leaves out.
_PANEL = 2.0  # m. A continuous object is a row of boxes this long.
_LARGEST_CROSSWALK = 200.0  # m
_MOST_REPEATS = 100_000
_HEIGHT = 3  # A corner of an outline has x, y and z, and then the object's height there.
_PAINT = ("crosswalk", "parkingSpace", "roadMark", "patch", "roadSurface")


class _Rectangle(NamedTuple):
    centre: Array
    size: tuple[float, float]
    heading: float


class Roadside:
    """What stands on and beside one road."""

    def __init__(self, layout: Layout, road: SourceRoad) -> None:
        self._layout = layout
        self._road = road

    def boxes(self) -> Iterator[MapObject]:
        for node in self._road.node.all("objects/object"):
            if node.text("type") in _PAINT:
                continue
            if node.all("repeat"):
                for repeat in node.all("repeat"):
                    yield from self._repeated(node, repeat)
            elif _outlines(node):
                for outline in _outlines(node):
                    yield from self._outlined(node, outline)
            elif node.number("height", 0.0) > 0:
                yield self._upright(node, node.number("s"), {})

    def signal_box(self, node: Node, kind: str, roads: Mapping[str, SourceRoad]) -> MapObject:
        length = node.number("length", 0.0)
        width = node.number("width", 0.0)
        height = node.number("height", 0.0)
        size = (max(length, _THIN), width if width > 0 else 0.5, height if height > 0 else 0.5)
        if place := node.first("positionInertial"):
            foot = np.array([place.number(axis) for axis in "xyz"])
            heading = place.number("hdg", 0.0)
        else:
            place = node.first("positionRoad") or node
            side = Roadside(self._layout, roads.get(place.text("roadId"), self._road))
            foot = side._point(place.number("s"), place.number("t"), place.number("zOffset", 0.0))
            heading = side._heading(place.number("s")) + place.number("hOffset", 0.0)
            if node.text("orientation") == "+":  # A signal faces the traffic that it is for.
                heading += math.pi
        kind = "traffic_light" if kind.endswith("_light") else "traffic_sign"
        return _box(node.text("id"), kind, foot, size, (place.number("roll", 0.0), place.number("pitch", 0.0), heading))

    def crosswalks(self) -> Iterator[Outline]:
        for node in self._road.node.all("objects/object[@type='crosswalk']"):
            s = node.number("s")
            corners = self._crosswalk_corners(node)
            rectangle = _rectangle(corners) if len(corners) >= 3 else None
            if rectangle is None or min(rectangle.size) < _THIN:
                node.warn("is a crosswalk without an area, and is left out")
                continue
            length, width = rectangle.size
            heading = rectangle.heading
            if max(length, width, np.abs(corners - self._ground(s, 0.0)).max()) > _LARGEST_CROSSWALK:
                raise node.error(
                    f"is a crosswalk that reaches over {_LARGEST_CROSSWALK:.0f} m; check its size and place"
                )
            if abs(math.cos(heading - self._heading(s))) > math.sqrt(0.5):  # People walk across the road.
                length, width = width, length
                heading += math.pi / 2
            along = np.array([math.cos(heading), math.sin(heading)])
            aside = np.array([-math.sin(heading), math.cos(heading)])
            ends = rectangle.centre + np.outer([-0.5, 0.5], length * along)
            heights = [corners[np.argmin(np.hypot(*(corners[:, :2] - end).T)), 2] for end in ends]
            left, right = (np.column_stack([ends + side * width * aside, heights]) for side in (0.5, -0.5))
            yield Outline(left, right, weight=1e-4)

    def parking_areas(self) -> Iterator[Area]:
        for node in self._road.node.all("objects/object[@type='parkingSpace']"):
            for ring in self._parking_rings(node):
                if len(ring) < 3 or np.ptp(ring, axis=0).max() > LARGEST_AREA:
                    node.warn("is a parking space without a usable outline, and is left out")
                else:
                    yield Area(node.text("id"), (tuple(map(tuple, np.vstack([ring, ring[:1]]).tolist())),))

    def painted_crosswalk(self, marking: SignalPlacement) -> Outline | None:
        """Return the crosswalk of a marking, whose value is its width, over the lanes that are driven."""
        width = marking.signal.number("value", 4.0) * (-1 if marking.node.text("orientation") == "-" else 1)
        ends = np.clip(sorted((marking.s, marking.s + width)), 0, self._road.length).tolist()
        at = station_at(self._layout, self._road.row, marking.s)
        lanes = self._road.section_at(marking.s).lanes
        driven = [lane for id, lane in lanes.items() if id and rules.kind_of(lane.node) == LaneKind.ROAD]
        edges = [t for lane in driven for t in edges_of(self._layout, at, lane.row)]
        if not edges or ends[1] - ends[0] < _THIN:
            return None
        left, right = (np.array([self._ground(s, t) for t in (min(edges) - 1, max(edges) + 1)]) for s in ends)
        return Outline(left, right, weight=1e-4)

    def _crosswalk_corners(self, node: Node) -> Array:
        """Return the corners of an object's first outline, or else of its rectangle."""
        outlines = [self._corners(node, outline)[:, :3] for outline in _outlines(node)]
        if outlines:
            return outlines[0]
        half_length = node.number("length", 0.0) / 2
        half_width = node.number("width", 0.0) / 2
        signs = itertools.product((-1, 1), repeat=2)
        return np.array([self._local(node, u * half_length, v * half_width, 0.0) for u, v in signs])

    def _parking_rings(self, node: Node) -> Iterator[Array]:
        if not node.all("repeat"):
            yield from self._rings_at(node, node.number("s"), {})
        for repeat in node.all("repeat"):
            places = self._repeats(node, repeat)
            if repeat.number("distance", 0.0):
                for s, given in places:
                    yield from self._rings_at(node, s, given)
                continue
            left = [self._ground(s, given["t"] + given["width"] / 2) for s, given in places]
            right = [self._ground(s, given["t"] - given["width"] / 2) for s, given in places]
            yield np.array([*left, *reversed(right)])

    def _rings_at(self, node: Node, s: float, given: Mapping[str, float]) -> Iterator[Array]:
        """Yield an object's outlines or else its rectangle, at its own place or at that of a repeat."""
        foot = self._point(s, given.get("t", node.number("t", 0.0)), 0.0)
        turn = from_euler(0.0, 0.0, self._heading(s) - self._heading(node.number("s", s)))
        for outline in _outlines(node):
            corners = self._corners(node, outline)[:, :3]
            if given:
                offsets = (corners - self._local(node, 0.0, 0.0, 0.0)).tolist()
                corners = np.array([foot + rotate(turn, tuple(offset)) for offset in offsets])
            yield corners
        if not _outlines(node):
            length, width = (given.get(name, node.number(name, 0.0)) for name in ("length", "width"))
            turn = from_euler(0.0, 0.0, self._heading(s) + node.number("hdg", 0.0))
            signs = (1, 1), (-1, 1), (-1, -1), (1, -1)
            yield np.array([foot + rotate(turn, (u * length / 2, v * width / 2, 0.0)) for u, v in signs])

    def _repeats(self, node: Node, repeat: Node) -> list[tuple[float, dict[str, float]]]:
        """Return s and the values there: of each object, or of each joint between a continuous one's panels."""
        start = repeat.number("s", node.number("s", 0.0))
        gap = repeat.number("distance", 0.0)
        span = max(repeat.number("length"), 0.0)
        length = max(min(span, self._road.length - start), 0.0)
        if gap < 0 or length / (gap or _PANEL) > _MOST_REPEATS:
            raise repeat.error(f"has distance='{repeat.text('distance')}'; expected 0, or room between the objects")

        def values(s: float) -> dict[str, float]:
            found = {}
            for name in ("t", "zOffset", "length", "width", "height", "radius"):
                first = repeat.number(f"{name}Start", node.number(name, 0.0))
                found[name] = first + (repeat.number(f"{name}End", first) - first) * (s - start) / (span or 1)
            return found

        if gap:
            stations = [start + n * gap for n in range(int(length / gap + 1e-9) + 1)]
        else:
            stations = np.linspace(start, start + length, math.ceil(length / _PANEL) + 1).tolist()
        return [(s, values(s)) for s in stations]

    def _repeated(self, node: Node, repeat: Node) -> Iterator[MapObject]:
        places = self._repeats(node, repeat)
        if repeat.number("distance", 0.0):
            yield from (self._upright(node, s, given) for s, given in places if given["height"] > 0)
            return
        for (s_a, at_a), (s_b, at_b) in itertools.pairwise(places):
            a = self._point(s_a, at_a["t"], at_a["zOffset"])
            b = self._point(s_b, at_b["t"], at_b["zOffset"])
            middle = {name: (at_a[name] + at_b[name]) / 2 for name in at_a}
            yield from _wall(node, a, b, middle["width"] or 2 * middle["radius"], middle["height"])

    def _upright(self, node: Node, s: float, given: Mapping[str, float]) -> MapObject:
        def value(name: str) -> float:
            return given[name] if name in given else node.number(name, 0.0)

        length, width = (value(name) if value(name) > 0 else 2 * value("radius") for name in ("length", "width"))
        size = (length if length > 0 else _THIN, width if width > 0 else _THIN, value("height"))
        angles = (value("roll"), value("pitch"), self._heading(s) + value("hdg"))
        return _box(
            node.text("id"), node.text("type", "none"), self._point(s, value("t"), value("zOffset")), size, angles
        )

    def _outlined(self, node: Node, outline: Node) -> Iterator[MapObject]:
        """A rectangle is one box. Any other outline is a wall along each edge."""
        corners = self._corners(node, outline)
        closed = len(corners) > 2 and outline.text("closed", "true") != "false"
        if closed and corners[:, _HEIGHT].min() > 0:
            centre, size, heading = _rectangle(corners)
            x, y = (corners[:, :2] - centre).T
            area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
            if area > 0.98 * size[0] * size[1] > 0:
                bottom = corners[:, 2].min()
                top = (corners[:, 2] + corners[:, _HEIGHT]).max()
                foot = np.append(centre, bottom)
                kind = node.text("type", "none")
                yield _box(node.text("id"), kind, foot, (*size, float(top - bottom)), (0.0, 0.0, heading))
                return
        path = [*corners, corners[0]] if closed else list(corners)
        for a, b in itertools.pairwise(path):
            yield from _wall(node, a[:3], b[:3], _THIN, (a[_HEIGHT] + b[_HEIGHT]) / 2)

    def _corners(self, node: Node, outline: Node) -> Array:
        """Return x, y, z and the height at each corner."""
        rows = []
        for corner in outline.all("*"):
            height = corner.number("height", node.number("height", 0.0))
            if corner.xml.tag == "cornerRoad":
                rows.append([*self._point(corner.number("s"), corner.number("t"), corner.number("dz", 0.0)), height])
            elif corner.xml.tag == "cornerLocal":
                rows.append(
                    [*self._local(node, corner.number("u"), corner.number("v"), corner.number("z", 0.0)), height]
                )
        return np.array(rows).reshape(-1, 4)

    def _local(self, node: Node, u: float, v: float, z: float) -> Array:
        s = node.number("s")
        turn = from_euler(
            node.number("roll", 0.0), node.number("pitch", 0.0), self._heading(s) + node.number("hdg", 0.0)
        )
        return self._point(s, node.number("t", 0.0), node.number("zOffset", 0.0)) + rotate(turn, (u, v, z))

    def _ground(self, s: float, t: float) -> tuple[float, float, float]:
        return point_at(self._layout, station_at(self._layout, self._road.row, s), t)

    def _point(self, s: float, t: float, above: float) -> Array:
        return np.add(self._ground(s, t), (0.0, 0.0, above))

    def _heading(self, s: float) -> float:
        return reference_at(self._layout, self._road.row, s)[2]


def _outlines(node: Node) -> list[Node]:
    return [each for each in node.all("outline") + node.all("outlines/outline") if each.text("outer") != "false"]


def _box(
    id: str, kind: str, foot: Array, size: tuple[float, float, float], angles: tuple[float, float, float]
) -> MapObject:
    x, y, z = (foot + rotate(from_euler(*angles), (0.0, 0.0, size[2] / 2))).tolist()
    return MapObject(id, kind, (x, y, z), size, (angles[0], angles[1], math.remainder(angles[2], math.tau)))


def _wall(node: Node, a: Array, b: Array, width: float, height: float) -> Iterator[MapObject]:
    dx, dy, dz = (b - a).tolist()
    if height > 0 and math.hypot(dx, dy) > 1e-6:
        size = (math.hypot(dx, dy, dz), width if width > 0 else _THIN, float(height))
        angles = (0.0, -math.atan2(dz, math.hypot(dx, dy)), math.atan2(dy, dx))
        yield _box(node.text("id"), node.text("type", "none"), (a + b) / 2, size, angles)


def _rectangle(corners: Array) -> _Rectangle:
    """Return the least rectangle round the corners that lies along one of the edges."""
    points = corners[:, 0] + 1j * corners[:, 1]
    headings = np.angle(np.roll(points, -1) - points)
    turned = np.exp(-1j * headings)[:, None] * (points - points[0])
    n = int(np.argmin(np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)))
    u, v = turned[n].real, turned[n].imag
    centre = points[0] + complex(u.min() + u.max(), v.min() + v.max()) / 2 * np.exp(1j * headings[n])
    size = float(np.ptp(u)), float(np.ptp(v))
    return _Rectangle(np.array([centre.real, centre.imag]), size, float(headings[n]))
