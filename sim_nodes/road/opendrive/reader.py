"""An OpenDRIVE file as a map description."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.geo.opendrive import projection_of
from sim_nodes.road.description import Lane, LaneKind, MapDescription, Outline, Regulation
from sim_nodes.road.opendrive.courses import Course, join_pieces
from sim_nodes.road.opendrive.layout import Layout
from sim_nodes.road.opendrive.links import Links, forks_of
from sim_nodes.road.opendrive.marks import read_marks
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.objects import Roadside
from sim_nodes.road.opendrive.pieces import Piece, carry_limits, cut_road
from sim_nodes.road.opendrive.records import RoadInfo, RoadRecords, SignalInfo, Span
from sim_nodes.road.opendrive.regulations import Regulations, priorities, read_controllers
from sim_nodes.road.opendrive.roads import SourceRoad, read_roads
from sim_nodes.road.opendrive.rules import DEFAULT_SPEED
from sim_nodes.road.opendrive.signs import Placement, read_placements
from sim_nodes.road.overlaps import find_overlaps

_TURNING = math.radians(30)
_PAINTED = ("stop_line", "crosswalk_marking")
_WALKING_SPEED = 10 / 3.6


def read_opendrive(path: Path, xml: object) -> tuple[MapDescription, list[Outline], RoadRecords]:
    root = Node(xml, path, [])
    version = _version(root)
    projection = projection_of(xml, path)
    root.warnings.extend(projection.warnings)
    roads, layout = read_roads(root)
    placements, forks = read_placements(roads), forks_of(roads)
    speed_signs = [sign for sign in placements if sign.kind.startswith("speed_limit")]
    pieces = [
        piece
        for road in roads.values()
        for piece in cut_road(layout, road, [sign for sign in speed_signs if sign.road is road], forks[road.id])
    ]
    successors = Links(root, roads, layout, pieces).successors
    carry_limits(successors)
    courses, course_of = join_pieces(successors)
    if not courses:
        raise InvalidMapError(f"{path}: no lanes; an OpenDRIVE map has a <road> with a <lane> that has a width")
    courses.sort(key=lambda course: (course.first.twin is not None, course.first.kind != LaneKind.ROAD))
    index = {course: n for n, course in enumerate(courses)}
    lanes, outlines = [_lane(course, index, course_of) for course in courses], [course.outline() for course in courses]

    sides = {id: Roadside(layout, road) for id, road in roads.items()}
    for id, outline in _crosswalks(sides, placements).items():
        lanes.append(Lane(id, LaneKind.CROSSWALK, _WALKING_SPEED, type="crosswalk"))
        outlines.append(outline)
    signals = [sign for sign in placements if sign.node is sign.signal]
    boxes = [sides[sign.road.id].signal_box(sign.signal, sign.kind, roads) for sign in signals]
    standing = [(sign, box) for sign, box in zip(signals, boxes, strict=True) if not _is_paint(sign)]
    meanings = Regulations(courses, placements)
    regulations = tuple(meanings.of_signal(sign.signal, sign.kind, box) for sign, box in standing)
    description = MapDescription(
        f"OpenDRIVE {version}".strip(),
        _with_right_of_way(root, lanes, outlines, courses, regulations),
        regulations,
        projection.geo_reference,
        (),
        (*(box for side in sides.values() for box in side.boxes()), *(box for _, box in standing)),
        tuple(mark for road in roads.values() for mark in read_marks(layout, road)),
        read_controllers(root, {sign.signal.text("id") for sign in signals}),
        tuple(area for side in sides.values() for area in side.parking_areas()),
    )
    records = _records(root, roads, layout, signals, {piece: index[course] for piece, course in course_of.items()})
    return dataclasses.replace(description, warnings=tuple(dict.fromkeys(root.warnings))), outlines, records


def _version(root: Node) -> str:
    for include in root.all(".//include"):
        raise include.error(f"names the file '{include.text('file')}'; only maps in one file are supported")
    header = root.first("header")
    if header is None or not header.text("revMinor"):
        return ""
    version = f"{header.text('revMajor', '1')}.{header.text('revMinor')}"
    if version not in ("1.4", "1.5", "1.6", "1.7", "1.8"):
        header.warn(f"gives the version {version}; the file is read by the rules of 1.4 to 1.8")
    return version


def _lane(course: Course, index: Mapping[Course, int], course_of: Mapping[Piece, Course]) -> Lane:
    first = course.first

    def abreast(piece: Piece | None) -> int:
        """Return the lane of a piece beside this lane, if it is as long: a lane change must work all along."""
        other = course_of.get(piece) if piece else None
        if other is None or other.first.road is not first.road:
            return -1
        return index[other] if np.allclose(sorted(other.stations[[0, -1]]), span, rtol=0, atol=0.5) else -1

    span = sorted(course.stations[[0, -1]])
    longest = max(course.pieces, key=lambda piece: piece.end - piece.start)
    left, right = map(abreast, longest.beside)
    changes = [
        n >= 0 and allowed and beside is not None and beside.kind == first.kind
        for n, allowed, beside in zip((left, right), longest.may_change, longest.beside, strict=True)
    ]
    return Lane(
        id=first.id,
        kind=first.kind,
        speed_limit=_speed_limit(course),
        turn=_turn(course) if first.road.junction else "",
        successors=tuple(sorted(index[other] for other in course.successors)),
        left=left,
        right=right,
        may_change_left=changes[0],
        may_change_right=changes[1],
        reverse_of=abreast(longest.twin),
        type=first.type,
        junction=first.road.junction,
    )


def _speed_limit(course: Course) -> float:
    """A junction's lane without a limit takes the lower of those before and after it."""
    around = course.predecessors + course.successors if course.first.road.junction else []
    limits = [other.first.speed_limit or DEFAULT_SPEED for other in around if not other.first.road.junction]
    return course.first.speed_limit or min(limits, default=DEFAULT_SPEED)


def _turn(course: Course) -> str:
    dx, dy = np.diff(course.trace[1, :, :2], axis=0).T
    headings = np.unwrap(np.arctan2(dy, dx))
    turn = headings[-1] - headings[0]
    return "straight" if abs(turn) < _TURNING else "left" if turn > 0 else "right"


def _is_paint(sign: Placement) -> bool:
    """Some exporters list arrows and other paint as signals that lie on the ground."""
    flat = sign.signal.number("zOffset", 0.0) + sign.signal.number("height", 0.0) < 0.1
    return sign.kind in _PAINTED or (sign.kind == "traffic_sign" and flat)


def _crosswalks(sides: Mapping[str, Roadside], placements: Sequence[Placement]) -> dict[str, Outline]:
    found = [(road, outline) for road, side in sides.items() for outline in side.crosswalks()]
    for sign in placements:
        if sign.kind == "crosswalk_marking" and (painted := sides[sign.road.id].painted_crosswalk(sign)):
            found.append((sign.road.id, painted))
    named: dict[str, Outline] = {}
    for road, outline in found:
        named[next(id for n in range(len(found)) if (id := f"{road}/crosswalk/{n}") not in named)] = outline
    return named


def _with_right_of_way(
    root: Node,
    lanes: Sequence[Lane],
    outlines: Sequence[Outline],
    courses: Sequence[Course],
    rules: Sequence[Regulation],
) -> tuple[Lane, ...]:
    conflicts = find_overlaps(lanes, outlines)
    yields = priorities(root, courses, conflicts, rules) + [()] * (len(lanes) - len(courses))
    return tuple(
        dataclasses.replace(lane, conflicts=rivals, yields_to=first)
        for lane, rivals, first in zip(lanes, conflicts, yields, strict=True)
    )


def _records(
    root: Node,
    roads: Mapping[str, SourceRoad],
    layout: Layout,
    signals: Sequence[Placement],
    lane_of: Mapping[Piece, int],
) -> RoadRecords:
    def link(road: SourceRoad, role: str) -> tuple[str, str, str] | None:
        if node := road.node.first(f"link/{role}"):
            return node.text("elementType", "road"), node.text("elementId"), node.text("contactPoint")
        return None

    def info(road: SourceRoad) -> RoadInfo:
        links = link(road, "predecessor"), link(road, "successor")
        return RoadInfo(road.id, road.node.text("name"), road.length, road.junction, road.left_hand, *links)

    def signal(sign: Placement) -> SignalInfo:
        node = sign.signal
        id, name, country, type, subtype, value, unit = map(node.text, SignalInfo._fields[:7])
        place = sign.road.id, sign.s, node.number("t")
        return SignalInfo(id, name, country, type, subtype, value, unit, node.flag("dynamic"), *place)

    spans = (
        Span(p.road.row, p.section.strips[p.lane].row, p.start, p.end, p.forward, lane) for p, lane in lane_of.items()
    )
    junctions = tuple((node.text("id"), node.text("type", "default")) for node in root.all("junction"))
    return RoadRecords(layout, tuple(map(info, roads.values())), tuple(map(signal, signals)), tuple(spans), junctions)
