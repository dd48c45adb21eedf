"""An OpenDRIVE file as a map description."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.geo.opendrive import projection_of
from sim_nodes.road.description import Lane, LaneKind, MapDescription, Outline, Regulation, Stretches
from sim_nodes.road.opendrive.chains import LaneChain, join_pieces
from sim_nodes.road.opendrive.layout import MIDDLE, XY, Layout
from sim_nodes.road.opendrive.links import Links, forks_of
from sim_nodes.road.opendrive.marks import read_marks
from sim_nodes.road.opendrive.materials import friction_of
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.objects import Roadside
from sim_nodes.road.opendrive.pieces import Piece, carry_limits, cut_road
from sim_nodes.road.opendrive.records import RoadInfo, RoadRecords, SignalInfo, Span
from sim_nodes.road.opendrive.regulations import Regulations, priorities, read_controllers
from sim_nodes.road.opendrive.roads import SourceRoad, read_roads
from sim_nodes.road.opendrive.rules import DEFAULT_SPEED, crossings
from sim_nodes.road.opendrive.signs import SignalPlacement, read_placements
from sim_nodes.road.overlaps import find_overlaps
from sim_nodes.road.turns import turn_by

_PAINTED = ("stop_line", "crosswalk_marking")
_WALKING_SPEED = 10 / 3.6


def read_opendrive(path: Path, xml: object) -> tuple[MapDescription, list[Outline], RoadRecords]:
    root = Node(xml, path, [])
    version = _version(root)
    projection = projection_of(xml, path)
    root.warnings.extend(projection.warnings)
    roads, layout = read_roads(root)
    placements = read_placements(roads)
    forks = forks_of(roads)
    speed_signs = [sign for sign in placements if sign.kind.startswith("speed_limit")]
    pieces = [
        piece
        for road in roads.values()
        for piece in cut_road(layout, road, [sign for sign in speed_signs if sign.road is road], forks[road.id])
    ]
    successors = Links(root, roads, layout, pieces).successors
    carry_limits(successors)
    chains, chain_of = join_pieces(successors)
    if not chains and not _is_open_ground(root):
        raise InvalidMapError(f"{path}: no lanes; an OpenDRIVE map has a <road> with a <lane> that has a width")
    chains.sort(key=lambda chain: (chain.first.reverse_of is not None, chain.first.kind != LaneKind.ROAD))
    index = {chain: n for n, chain in enumerate(chains)}
    lanes = [_lane(chain, index, chain_of) for chain in chains]
    outlines = [chain.outline() for chain in chains]

    roadsides = {id: Roadside(layout, road) for id, road in roads.items()}
    for id, outline in _crosswalks(roadsides, placements).items():
        lanes.append(Lane(id, LaneKind.CROSSWALK, _WALKING_SPEED, type="crosswalk"))
        outlines.append(outline)
    signals = [sign for sign in placements if sign.node is sign.signal]
    boxes = [roadsides[sign.road.id].signal_box(sign.signal, sign.kind, roads) for sign in signals]
    standing = [(sign, box) for sign, box in zip(signals, boxes, strict=True) if not _is_paint(sign)]
    rules = Regulations(chains, placements)
    regulations = tuple(rules.of_signal(sign.signal, sign.kind, box) for sign, box in standing)
    description = MapDescription(
        format=f"OpenDRIVE {version}".strip(),
        lanes=_with_right_of_way(root, lanes, outlines, chains, regulations),
        regulations=regulations,
        geo_reference=projection.geo_reference,
        warnings=(),  # Reading the rest adds to them, so they are filled in last.
        objects=(*(box for each in roadsides.values() for box in each.boxes()), *(box for _, box in standing)),
        markings=tuple(mark for road in roads.values() for mark in read_marks(layout, road)),
        controllers=read_controllers(root, {sign.signal.text("id") for sign in signals}),
        areas=tuple(area for each in roadsides.values() for area in each.parking_areas()),
    )
    records = _records(root, roads, layout, signals, {piece: index[chain] for piece, chain in chain_of.items()})
    return dataclasses.replace(description, warnings=tuple(dict.fromkeys(root.warnings))), outlines, records


def _is_open_ground(root: Node) -> bool:
    """Only a map that says so may have no lanes. In any other, that is a mistake."""
    return any(data.text("code", "") == "openGround" for data in root.all("header/userData"))


def _version(root: Node) -> str:
    include = root.first(".//include")
    if include:
        raise include.error(f"names the file '{include.text('file')}'; only maps in one file are supported")
    header = root.first("header")
    if header is None or not header.text("revMinor"):
        return ""
    version = f"{header.text('revMajor', '1')}.{header.text('revMinor')}"
    if version not in ("1.4", "1.5", "1.6", "1.7", "1.8"):
        header.warn(f"gives the version {version}; the file is read by the rules of 1.4 to 1.8")
    return version


def _lane(chain: LaneChain, index: Mapping[LaneChain, int], chain_of: Mapping[Piece, LaneChain]) -> Lane:
    first = chain.first

    def abreast(piece: Piece | None) -> int:
        """Return the lane of a piece beside this lane, if it is as long: a lane change must work all along."""
        other = chain_of.get(piece) if piece else None
        if other is None or other.first.road is not first.road:
            return -1
        is_as_long = all(abs(own - theirs) <= 0.5 for own, theirs in zip(chain.span, other.span, strict=True))
        return index[other] if is_as_long else -1

    longest = max(chain.pieces, key=lambda piece: piece.end - piece.start)
    left, right = map(abreast, longest.beside)
    may_change_left, may_change_right = (
        n >= 0 and allowed and beside is not None and beside.kind == first.kind
        for n, allowed, beside in zip((left, right), longest.may_change, longest.beside, strict=True)
    )
    return Lane(
        id=first.id,
        kind=first.kind,
        speed_limit=_speed_limit(chain),
        turn=_turn(chain) if first.road.junction else "",
        successors=tuple(sorted(index[other] for other in chain.successors)),
        left=left,
        right=right,
        may_change_left=may_change_left,
        may_change_right=may_change_right,
        no_passing_left=_no_passing(chain, on_left=True),
        no_passing_right=_no_passing(chain, on_left=False),
        reverse_of=abreast(longest.reverse_of),
        type=first.type,
        junction=first.road.junction,
        friction=friction_of(chain.pieces),
    )


def _no_passing(chain: LaneChain, on_left: bool) -> Stretches:
    """Return where the mark on the driver's left or right may not be crossed."""
    stretches = []
    length = 0.0
    for piece in chain.pieces:
        marks = crossings(piece.section, piece.lane, on_left == piece.forward)
        entry = piece.start if piece.forward else piece.end
        for (start, allowed), (end, _) in itertools.pairwise([*marks, (math.inf, True)]):
            first, last = sorted(length + abs(min(max(s, piece.start), piece.end) - entry) for s in (start, end))
            if not allowed and first < last:
                stretches.append((first, last))
        length += piece.end - piece.start
    return tuple((first / length, last / length) for first, last in sorted(stretches))


def _speed_limit(chain: LaneChain) -> float:
    """A junction's lane without a limit takes the lower of those before and after it."""
    around = chain.predecessors + chain.successors if chain.first.road.junction else []
    limits = [other.first.speed_limit or DEFAULT_SPEED for other in around if not other.first.road.junction]
    return chain.first.speed_limit or min(limits, default=DEFAULT_SPEED)


def _turn(chain: LaneChain) -> str:
    dx, dy = np.diff(chain.samples[MIDDLE, :, XY], axis=0).T
    headings = np.unwrap(np.arctan2(dy, dx))
    return turn_by(headings[-1] - headings[0])


def _is_paint(sign: SignalPlacement) -> bool:
    """Some exporters list arrows and other paint as signals that lie on the ground."""
    flat = sign.signal.number("zOffset", 0.0) + sign.signal.number("height", 0.0) < 0.1
    return sign.kind in _PAINTED or (sign.kind == "traffic_sign" and flat)


def _crosswalks(roadsides: Mapping[str, Roadside], placements: Sequence[SignalPlacement]) -> dict[str, Outline]:
    """Return the crosswalks by their ids, which count from 0 on each road."""
    found = [(road, outline) for road, roadside in roadsides.items() for outline in roadside.crosswalks()]
    for sign in placements:
        if sign.kind == "crosswalk_marking":
            painted = roadsides[sign.road.id].painted_crosswalk(sign)
            if painted:
                found.append((sign.road.id, painted))
    named = {}
    counts: Counter[str] = Counter()
    for road, outline in found:
        named[f"{road}/crosswalk/{counts[road]}"] = outline
        counts[road] += 1
    return named


def _with_right_of_way(
    root: Node,
    lanes: Sequence[Lane],
    outlines: Sequence[Outline],
    chains: Sequence[LaneChain],
    rules: Sequence[Regulation],
) -> tuple[Lane, ...]:
    conflicts = find_overlaps(lanes, outlines)
    yields = priorities(root, chains, conflicts, rules) + [()] * (len(lanes) - len(chains))
    return tuple(
        dataclasses.replace(lane, conflicts=others, yields_to=first)
        for lane, others, first in zip(lanes, conflicts, yields, strict=True)
    )


def _records(
    root: Node,
    roads: Mapping[str, SourceRoad],
    layout: Layout,
    signals: Sequence[SignalPlacement],
    lane_of: Mapping[Piece, int],
) -> RoadRecords:
    def link(road: SourceRoad, role: str) -> tuple[str, str, str] | None:
        if node := road.node.first(f"link/{role}"):
            return node.text("elementType", "road"), node.text("elementId"), node.text("contactPoint")
        return None

    def info(road: SourceRoad) -> RoadInfo:
        links = link(road, "predecessor"), link(road, "successor")
        return RoadInfo(road.id, road.node.text("name"), road.length, road.junction, road.left_hand, *links)

    def signal(sign: SignalPlacement) -> SignalInfo:
        node = sign.signal
        return SignalInfo(
            id=node.text("id"),
            name=node.text("name"),
            country=node.text("country"),
            type=node.text("type"),
            subtype=node.text("subtype"),
            value=node.text("value"),
            unit=node.text("unit"),
            dynamic=node.flag("dynamic"),
            road=sign.road.id,
            s=sign.s,
            t=node.number("t"),
        )

    spans = (
        Span(p.road.row, p.section.lanes[p.lane].row, p.start, p.end, p.forward, lane) for p, lane in lane_of.items()
    )
    junctions = tuple((node.text("id"), node.text("type", "default")) for node in root.all("junction"))
    return RoadRecords(layout, tuple(map(info, roads.values())), tuple(map(signal, signals)), tuple(spans), junctions)
