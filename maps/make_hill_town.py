"""Writes hill_town/, the bundled Lanelet2 map. Run it after a change here: a test holds the two together.

Two two-way roads, with traffic on the right, leave one signalled junction and come back to it:

    the upper loop   leaves east, climbs to a bridge, and returns from the west
    the outer loop   leaves north under that bridge, crosses a hill, takes a banked bend and a stretch with two lanes
                     southbound, and returns from the south over a crosswalk
"""

import dataclasses
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geo.reference import transverse_mercator

LATITUDE, LONGITUDE = 47.05, 8.3
SCALE = 0.9996
WIDTH = 3.5  # A lane is this many metres wide.
MOUTH = 12.0  # Each stop line is this many metres from the junction's middle.
CROSSWALK = (-30.0, -26.0)  # The crosswalk lies between these values of y, on the south arm.


def eased(keys: Sequence[tuple[float, float]], s: float) -> float:
    """Return a value that passes through (s, value) keys, level at each and C2 throughout."""
    for (s0, a), (s1, b) in itertools.pairwise(keys):
        if s <= s1:
            t = max(s - s0, 0.0) / (s1 - s0)
            return a + (b - a) * t**3 * (10 - 15 * t + 6 * t * t)
    return keys[-1][1]


@dataclasses.dataclass
class Street:
    """A middle line of straights and arcs, with height and banking along it."""

    start: tuple[float, float, float]  # These are x, y and the heading.
    pieces: list[tuple[float, float]]  # Each has a length and a curvature.
    heights: Sequence[tuple[float, float]] = ((0.0, 0.0),)
    banks: Sequence[tuple[float, float]] = ((0.0, 0.0),)  # A bank is the rise for each metre to the left.

    @property
    def joints(self) -> list[float]:
        return [0.0, *itertools.accumulate(length for length, _ in self.pieces)]

    def point(self, s: float, offset: float) -> Array:
        x, y, heading = self.start
        rest = s
        for length, curvature in self.pieces:
            run = min(length, rest)
            chord = run * float(np.sinc(curvature * run / (2 * math.pi)))
            x += chord * math.cos(heading + curvature * run / 2)
            y += chord * math.sin(heading + curvature * run / 2)
            heading += curvature * run
            rest -= run
        z = eased(self.heights, s) + offset * eased(self.banks, s)
        return np.array([x - offset * math.sin(heading), y + offset * math.cos(heading), z])

    def line(self, start: float, end: float, offset: float | Callable[[float], float], spacing: float) -> list[Array]:
        stations = np.linspace(start, end, math.ceil((end - start) / spacing) + 1)
        return [self.point(s, offset(s) if callable(offset) else offset) for s in stations]


def arc(radius: float, degrees: float) -> tuple[float, float]:
    return radius * math.radians(abs(degrees)), math.copysign(1 / radius, degrees)


class Document:
    """Collects OSM elements. Equal points and equal lines are shared, which is what links lanelets."""

    def __init__(self) -> None:
        self._geo = transverse_mercator(LATITUDE, LONGITUDE, SCALE)
        self._nodes: dict[tuple[float, ...], int] = {}
        self._ways: dict[tuple[int, ...], int] = {}
        self._text: dict[str, list[str]] = {"node": [], "way": [], "relation": []}
        self._ids = itertools.count(10_000)

    def way(self, points: Sequence[Array], **tags: object) -> int:
        nodes = tuple(self._node(point) for point in points)
        if nodes not in self._ways:
            id = self._add("way", next(self._ids), "".join(f'<nd ref="{n}"/>' for n in nodes), tags)
            self._ways[nodes] = id
            self._ways[nodes[::-1]] = id
        return self._ways[nodes]

    def relation(self, id: int, members: Sequence[tuple[str, str, int]], **tags: object) -> int:
        body = "".join(f'<member type="{type}" role="{role}" ref="{ref}"/>' for type, role, ref in members)
        return self._add("relation", id, body, tags)

    def lanelet(self, id: int, left: int, right: int, rules: Sequence[int] = (), **tags: object) -> int:
        members = [("way", "left", left), ("way", "right", right)]
        members += [("relation", "regulatory_element", rule) for rule in rules]
        return self.relation(id, members, **{"type": "lanelet", "subtype": "road", "location": "urban", **tags})

    def text(self) -> str:
        head = ['<?xml version="1.0" encoding="UTF-8"?>', '<osm generator="sim_nodes">']
        head.append('  <MetaInfo format_version="1" map_version="1"/>')
        return "\n".join([*head, *itertools.chain(*self._text.values()), "</osm>", ""])

    def _node(self, point: Array) -> int:
        key = tuple(round(float(value), 4) + 0.0 for value in point)
        if key not in self._nodes:
            latitude, longitude, _ = self._geo.to_geo(*key)
            place = f' lat="{latitude:.10f}" lon="{longitude:.10f}"'
            self._nodes[key] = self._add("node", next(self._ids), "", {"ele": key[2]}, place)
        return self._nodes[key]

    def _add(self, type: str, id: int, body: str, tags: dict[str, object], attributes: str = "") -> int:
        body += "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        self._text[type].append(f'  <{type} id="{id}"{attributes}>{body}</{type}>')
        return id


UPPER = Street(
    (MOUTH, 0.0, 0.0),
    [(58, 0), arc(40, 180), (140, 0), arc(40, 180), (58, 0)],
    heights=[(20, 0.0), (110, 6.0), (175, 6.0), (253, 7.0), (310, 7.0), (400, 0.0)],
)
OUTER = Street(
    (0.0, MOUTH, math.pi / 2),
    [(98, 0), arc(30, -90), (70, 0), arc(50, -90), (30, 0), (70, 0), (30, 0), arc(40, -90), (80, 0), arc(30, -90)]
    + [(38, 0)],
    heights=[(100, 0.0), (160, 3.5), (175, 3.5), (235, -0.5), (420, -0.5), (480, -4.0), (500, -4.0), (570, 0.0)],
    banks=[(195, 0.0), (235, 0.07), (275, 0.07), (315, 0.0)],
)
TWO_LANE_PIECE = 5  # This piece of OUTER has a second lane, which tapers in the pieces before and after it.
SOLID = {"type": "line_thin", "subtype": "solid"}
VIRTUAL = {"type": "virtual"}


def add_street(document: Document, street: Street, first_id: int, speed: int) -> None:
    """Add a lane each way for each piece: first_id + n along the street, and first_id + 50 + n against it."""
    for n, (start, end) in enumerate(itertools.pairwise(street.joints)):
        middle, left = (document.way(street.line(start, end, offset, 2.0), **SOLID) for offset in (0.0, WIDTH))
        kind = "dashed" if street is OUTER and n == TWO_LANE_PIECE else "solid"
        right = document.way(street.line(start, end, -WIDTH, 2.0), type="line_thin", subtype=kind)
        rules = [600] if street is OUTER and n == len(street.pieces) - 1 else []
        document.lanelet(first_id + n, middle, right, rules, speed_limit=speed, one_way="yes")
        document.lanelet(first_id + 50 + n, middle, left, rules, speed_limit=speed, one_way="yes")


def add_second_lane(document: Document) -> None:
    joints = OUTER.joints[TWO_LANE_PIECE - 1 : TWO_LANE_PIECE + 3]
    shift = list(zip(joints, (0.0, -WIDTH, -WIDTH, 0.0), strict=True))
    for n, (start, end) in enumerate(itertools.pairwise(joints)):
        left = document.way(OUTER.line(start, end, lambda s: eased(shift, s), 2.0), **VIRTUAL)
        right = document.way(OUTER.line(start, end, lambda s: eased(shift, s) - WIDTH, 2.0), **SOLID)
        document.lanelet(300 + n, left, right, speed_limit=50, one_way="yes")


def add_junction(document: Document) -> None:
    """Add lanes 400 + 10 arm + (0 straight, 1 left, 2 right), for traffic from the west, south, east and north."""
    for arm in range(4):
        heading = arm * math.pi / 2
        start = (-MOUTH * math.cos(heading), -MOUTH * math.sin(heading), heading)
        across = Street(start, [(2 * MOUTH, 0)])
        stop_line = document.way([across.point(0, 0), across.point(0, -WIDTH)], type="stop_line")
        lamp = [across.point(2 * MOUTH, offset) + np.array([0, 0, 5.0]) for offset in (-1.15, -2.35)]
        light = document.way(lamp, type="traffic_light", subtype="red_yellow_green", height=0.45)
        members = [("way", "refers", light), ("way", "ref_line", stop_line)]
        signal = document.relation(500 + arm, members, type="regulatory_element", subtype="traffic_light")
        opposite = 400 + 10 * ((arm + 2) % 4)
        members = [("relation", "right_of_way", opposite), ("relation", "right_of_way", opposite + 2)]
        members.append(("relation", "yield", 401 + 10 * arm))
        oncoming_first = document.relation(510 + arm, members, type="regulatory_element", subtype="right_of_way")
        pieces = {"straight": (2 * MOUTH, 0.0), "left": arc(MOUTH, 90), "right": arc(MOUTH, -90)}
        for n, (turn, piece) in enumerate(pieces.items()):
            path = Street(start, [piece])
            left, right = (document.way(path.line(0, piece[0], offset, 1.0), **VIRTUAL) for offset in (0.0, -WIDTH))
            rules = [signal, oncoming_first] if turn == "left" else [signal]
            document.lanelet(400 + 10 * arm + n, left, right, rules, speed_limit=30, one_way="yes", turn_direction=turn)


def add_crosswalk(document: Document) -> None:
    right, left = (
        document.way([np.array([x, y, 0.0]) for x in (-WIDTH - 1.5, WIDTH + 1.5)], type="pedestrian_marking")
        for y in CROSSWALK
    )
    document.lanelet(601, left, right, (), subtype="crosswalk", one_way="no", **{"participant:pedestrian": "yes"})
    document.relation(600, [("relation", "refers", 601)], type="regulatory_element", subtype="crosswalk")


def write_town(folder: Path) -> None:
    document = Document()
    add_street(document, UPPER, 100, speed=40)
    add_street(document, OUTER, 200, speed=50)
    add_second_lane(document)
    add_junction(document)
    add_crosswalk(document)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lanelet2_map.osm").write_text(document.text(), encoding="utf-8")
    (folder / "map_projector_info.yaml").write_text(
        "projector_type: TransverseMercator\nvertical_datum: WGS84\n"
        f"map_origin:\n  latitude: {LATITUDE}\n  longitude: {LONGITUDE}\nscale_factor: {SCALE}\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    write_town(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("hill_town"))
