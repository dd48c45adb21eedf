"""The roads of a file: their numbers as a `Layout`, and beside it the elements that the numbers came from."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from sim_nodes.core.tables import Table, joined, new_table, table_of
from sim_nodes.road.opendrive.cross_section import CubicRecord, shapes_of
from sim_nodes.road.opendrive.layout import Clothoid, Cubic, Layout, RoadRow, SectionLaneRow, SectionRow, Shape
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.plan_view import LONGEST, SHORTEST, read_plan_view

_RowRange = tuple[int, int]


@dataclasses.dataclass(frozen=True)
class SectionLane:
    """One lane in one lane section."""

    node: Node
    row: int  # This is its row in the layout, or -1 for the centre lane.
    origin: float  # Its records count from this s.
    carried: bool = False  # It goes on from the section before, past a section that has only the other side.

    @cached_property
    def marks(self) -> list[tuple[float, Node]]:
        """Its road marks, which every lane beside it asks for too."""
        return self.records("roadMark")

    def records(self, path: str) -> list[tuple[float, Node]]:
        found = [(self.origin + node.number("sOffset", 0.0), node) for node in self.node.all(path)]
        return sorted(found, key=lambda record: record[0])


@dataclasses.dataclass(frozen=True)
class Section:
    number: int  # This is its place in its road.
    row: int  # This is its row in the layout.
    start: float
    end: float
    lanes: dict[int, SectionLane]


@dataclasses.dataclass(frozen=True)
class SourceRoad:
    node: Node
    row: int
    id: str
    length: float
    junction: str  # This is empty outside junctions.
    left_hand: bool
    sections: tuple[Section, ...]

    def section_at(self, s: float) -> Section:
        return next((section for section in reversed(self.sections) if section.start <= s), self.sections[0])


def read_roads(root: Node) -> tuple[dict[str, SourceRoad], Layout]:
    builder = _LayoutBuilder()
    roads: dict[str, SourceRoad] = {}
    for node in map(Node.owned, root.all("road")):
        id = node.text("id")
        if id in roads:
            raise node.error(f"has the id of the road on line {roads[id].node.xml.sourceline}; each needs its own")
        roads[id] = builder.add_road(node)
    return roads, builder.layout()


class _LayoutBuilder:
    """Collects the rows of a layout, road by road."""

    def __init__(self) -> None:
        self._roads: list[dict[str, Any]] = []
        self._clothoids: list[Table[Clothoid]] = [new_table(Clothoid, 0)]
        self._clothoid_count = 0
        self._cubics: list[dict[str, Any]] = []
        self._shapes: list[dict[str, Any]] = []
        self._sections: list[dict[str, Any]] = []
        self._lanes: list[dict[str, Any]] = []

    def layout(self) -> Layout:
        return Layout(
            roads=table_of(RoadRow, self._roads),
            clothoids=joined(Clothoid, self._clothoids),
            cubics=table_of(Cubic, self._cubics),
            shapes=table_of(Shape, self._shapes),
            sections=table_of(SectionRow, self._sections),
            lanes=table_of(SectionLaneRow, self._lanes),
        )

    def add_road(self, node: Node) -> SourceRoad:
        clothoids, drawn_length = read_plan_view(node)
        length = _length_of(node, drawn_length)
        if not node.all("lanes/laneSection"):
            raise node.error("has no <laneSection> in its <lanes>")
        for surface in node.all("surface/CRG"):
            surface.warn("is not read, so the road lacks its fine texture")

        first_section = len(self._sections)
        sections = self._add_sections(node, length)
        falls = [
            (fall.choice("side", ("left", "right", "both")), fall) for fall in node.all("lateralProfile/crossfall")
        ]
        row = {
            "length": length,
            "clothoids": self._add_clothoids(clothoids),
            "sections": (first_section, len(self._sections)),
            "shapes": self._add_shapes(node, length),
            "elevation": self._add_cubics(_cubics(node.all("elevationProfile/elevation"), "s")),
            "roll": self._add_profile(_cubics(node.all("lateralProfile/superelevation"), "s")),
            "offset": self._add_profile(_cubics(node.all("lanes/laneOffset"), "s")),
            "left_fall": self._add_profile(_cubics([fall for side, fall in falls if side != "right"], "s")),
            "right_fall": self._add_profile(_cubics([fall for side, fall in falls if side != "left"], "s")),
        }
        self._roads.append(row)
        junction = "" if node.text("junction") == "-1" else node.text("junction")
        left_hand = node.choice("rule", ("RHT", "LHT"), "RHT") == "LHT"
        return SourceRoad(node, len(self._roads) - 1, node.text("id"), length, junction, left_hand, sections)

    def _add_sections(self, road: Node, length: float) -> tuple[Section, ...]:
        nodes = sorted(road.all("lanes/laneSection"), key=lambda node: node.number("s"))
        starts = [0.0, *(min(max(node.number("s"), 0.0), length) for node in nodes[1:])]
        sections: list[Section] = []
        for node, (start, end) in zip(nodes, itertools.pairwise([*starts, length]), strict=True):
            if start == end:
                node.warn("has no length, and only passes its links on")
            centre = node.first("center/lane")
            lanes = {0: SectionLane(centre, -1, start)} if centre else {}
            row: dict[str, Any] = {"s": start}
            for side, sign in (("left", 1), ("right", -1)):
                on_side = [SectionLane(lane, -1, start) for lane in node.all(f"{side}/lane")]
                if not on_side and sections and node.flag("singleSide"):
                    before = (lane for id, lane in sections[-1].lanes.items() if id * sign > 0)
                    on_side = [dataclasses.replace(lane, carried=True) for lane in before]
                first = len(self._lanes)
                for lane in sorted(on_side, key=lambda lane: abs(lane.node.integer("id"))):
                    id = lane.node.integer("id")
                    if id * sign <= 0 or id in lanes:
                        raise lane.node.error(f"has id {id}; ids are unique, above 0 on the left, below on the right")
                    lanes[id] = dataclasses.replace(lane, row=self._add_lane(id, lane))
                row[side] = first, len(self._lanes)
            sections.append(Section(len(sections), len(self._sections), start, end, lanes))
            self._sections.append(row)
        return tuple(sections)

    def _add_lane(self, id: int, lane: SectionLane) -> int:
        widths = lane.node.all("width")
        borders = lane.node.all("border")
        if not widths and not borders:
            lane.node.warn(f"{id} has neither <width> nor <border>, and is left out")

        raised = lane.records("height")

        def heights(border: str) -> list[CubicRecord]:
            return [CubicRecord(s, node.number(border, 0.0)) for s, node in raised]

        row = {
            "id": id,
            "is_border": bool(borders and not widths),
            "level": lane.node.flag("level"),
            "edge": self._add_cubics(_cubics(widths or borders, "sOffset", lane.origin)),
            "inner_height": self._add_profile(heights("inner"), lane.origin),
            "outer_height": self._add_profile(heights("outer"), lane.origin),
        }
        self._lanes.append(row)
        return len(self._lanes) - 1

    def _add_shapes(self, road: Node, length: float) -> _RowRange:
        surface = road.first("lateralProfile/crossSectionSurface")
        if surface:
            shapes = list(shapes_of(surface, length))
        else:
            nodes = sorted(road.all("lateralProfile/shape"), key=lambda node: node.number("s"))
            groups = itertools.groupby(nodes, lambda node: node.number("s"))
            shapes = [(s, _cubics(group, "t")) for s, group in groups]
        first = len(self._shapes)
        self._shapes += [{"s": s, "cubics": self._add_cubics(cubics)} for s, cubics in shapes]
        return first, len(self._shapes)

    def _add_profile(self, cubics: Sequence[CubicRecord], start: float = 0.0) -> _RowRange:
        """Add a profile that is zero until its first record."""
        if cubics and cubics[0].s > start + 1e-3:
            cubics = [CubicRecord(start, 0.0), *cubics]
        return self._add_cubics(cubics)

    def _add_cubics(self, cubics: Iterable[CubicRecord]) -> _RowRange:
        first = len(self._cubics)
        self._cubics += [cubic._asdict() for cubic in cubics]
        return first, len(self._cubics)

    def _add_clothoids(self, clothoids: Table[Clothoid]) -> _RowRange:
        first = self._clothoid_count
        self._clothoids.append(clothoids)
        self._clothoid_count += len(clothoids)
        return first, self._clothoid_count


def _length_of(road: Node, drawn: float) -> float:
    """Return a road's own length, unless that is far from the length of its reference line."""
    length = road.number("length", drawn, LONGEST)
    if length < 0:
        raise road.error(f"has length='{road.text('length')}'; expected a length above zero")
    if abs(length - drawn) > 0.05:
        if not drawn:
            raise road.error(f"has length {length:.3f}, but its <planView> has no <geometry> with a length")
        road.warn(f"has length {length:.3f}, but its reference line ends at s = {drawn:.3f}, which is used")
        length = drawn
    elif not length:
        road.warn("has no length, and only passes its links on")
    return max(length, SHORTEST)  # Its two ends must differ.


def _cubics(nodes: Iterable[Node], start: str, origin: float = 0.0) -> list[CubicRecord]:
    """Return the records in order. `start` names the attribute that says where each begins."""
    found = []
    for node in nodes:
        # A very short record can have huge coefficients.
        b, c, d = (node.number(name, 0.0, math.inf) for name in "bcd")
        found.append(CubicRecord(origin + node.number(start, 0.0), node.number("a"), b, c, d))
    return sorted(found, key=lambda cubic: cubic.s)
