"""Which piece of lane leads to which: within a road, from road to road, and through junctions."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.road.description import LaneKind
from sim_nodes.road.opendrive.layout import MIDDLE, XY, XYZ, Layout, reference_at
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.pieces import LEFT, RIGHT, Piece
from sim_nodes.road.opendrive.roads import Section, SourceRoad

_SLACK = 0.5  # m. The nearest borders of two linked lanes may be this far apart.
_NOTABLE_GAP = 0.1  # m


class _Place(NamedTuple):
    road: SourceRoad
    section: Section
    s: float


def forks_of(roads: Mapping[str, SourceRoad]) -> dict[str, list[float]]:
    """Return, for each road, the s at which the roads of virtual junctions join it."""
    forks = defaultdict(list)
    for road in roads.values():
        for link in road.node.all("link/*[@elementS]"):
            forks[link.text("elementId")].append(link.number("elementS"))
    return forks


class Links:
    def __init__(self, root: Node, roads: Mapping[str, SourceRoad], layout: Layout, pieces: Sequence[Piece]) -> None:
        self.successors: dict[Piece, list[Piece]] = {piece: [] for piece in pieces}
        self._roads = roads
        self._layout = layout
        self._junctions = {node.text("id"): node for node in map(Node.owned, root.all("junction"))}
        self._considered: set[tuple[Piece, Piece]] = set()
        self._pieces: dict[tuple[int, int], list[Piece]] = defaultdict(list)
        for piece in pieces:
            self._pieces[piece.section.row, piece.lane].append(piece)
        for parts in self._pieces.values():
            for a, b in itertools.product(parts, parts):
                if a.forward == b.forward and b.part - a.part == (1 if a.forward else -1):
                    self.successors[a].append(b)
        for road in roads.values():
            self._within(road)
            self._between(road)
        for junction in self._junctions.values():
            for grid in junction.all("elevationGrid"):
                grid.warn("is not read; the junction has the heights of its roads")
            for connection in junction.all("connection"):
                self._through(junction, connection)

    def _within(self, road: SourceRoad) -> None:
        for before, after in itertools.pairwise(road.sections):
            here = _Place(road, before, before.end)
            there = _Place(road, after, after.start)
            self._follow(here, "successor", there)
            self._follow(there, "predecessor", here)
            for id, lane in after.lanes.items():
                if lane.carried:
                    self._join(lane.node, (here, id), (there, id))
            self._join_unlinked(here, there)

    def _join_unlinked(self, here: _Place, there: _Place) -> None:
        """The standard wants lanes that go on to be linked. Where two sections have no link at all, see which do."""
        sides = ((here.section, "link/successor"), (there.section, "link/predecessor"))
        if any(lane.carried or lane.node.all(path) for side, path in sides for lane in side.lanes.values()):
            return
        for id in sorted((here.section.lanes.keys() & there.section.lanes.keys()) - {0}):
            a = self._pieces[here.section.row, id][-1]
            b = self._pieces[there.section.row, id][0]
            middles = a.samples[MIDDLE, -1 if a.forward else 0, XYZ], b.samples[MIDDLE, 0 if b.forward else -1, XYZ]
            if a.type == b.type and math.dist(*middles) < _NOTABLE_GAP:
                here.road.node.warn("has lane sections without links; lanes that meet there are joined")
                self._join(here.road.node, (here, id), (there, id))

    def _between(self, road: SourceRoad) -> None:
        if road.junction and road.junction not in self._junctions:
            road.node.warn(f"belongs to junction {road.junction}, which is not in the file")
        for role, here in zip(("predecessor", "successor"), _ends(road), strict=True):
            for link in road.node.all(f"link/{role}"):
                type = link.choice("elementType", ("road", "junction"), "road")
                id = link.text("elementId")
                if id not in (self._roads if type == "road" else self._junctions):
                    link.warn(f"names {type} {id}, which is not in the file; the road ends here")
                elif link.text("elementS") and type == "road":
                    other = self._roads[id]
                    s = link.number("elementS")
                    self._follow(here, role, _Place(other, other.section_at(s), s))
                    if s > 0 and other.section_at(s).start == s:  # The section before ends here too.
                        self._follow(here, role, _Place(other, other.section_at(s - 1e-9), s))
                elif type == "road":
                    self._follow(here, role, self._contact(link, self._roads[id], here))

    def _through(self, junction: Node, connection: Node) -> None:
        ids = connection.text("incomingRoad"), connection.text("connectingRoad") or connection.text("linkedRoad")
        if connection.text("type") == "virtual" or (junction.text("type") == "virtual" and ids[0] in ("", "-1")):
            return  # The first has no ground to drive on, and the second is linked by its own road.
        missing = [id for id in ids if id not in self._roads]
        if missing:
            connection.warn(f"names road {missing[0] or '(none)'}, which is not in the file; it is left out")
            return
        incoming, onward = (self._roads[id] for id in ids)
        ends = [
            end
            for role, end in zip(("predecessor", "successor"), _ends(incoming), strict=True)
            for link in incoming.node.all(f"link/{role}")
            if (link.text("elementType"), link.text("elementId")) == ("junction", junction.text("id"))
        ]
        if not ends and junction.text("type") == "virtual":
            return
        pairs = [(end, self._contact(connection, onward, end)) for end in ends or _ends(incoming)]
        here, there = min(pairs, key=lambda pair: self._distance(*pair))
        for link in connection.all("laneLink"):
            self._join(link, (here, link.integer("from")), (there, link.integer("to")))
        if not connection.all("laneLink") and connection.text("linkedRoad"):
            for id in here.section.lanes.keys() & there.section.lanes.keys():
                self._join(connection, (here, id), (there, id))

    def _contact(self, link: Node, road: SourceRoad, origin: _Place) -> _Place:
        """Return the end of `road` that a link names, or else the one that is nearer to `origin`."""
        if link.text("contactPoint"):
            start, end = _ends(road)
            return end if link.choice("contactPoint", ("start", "end")) == "end" else start
        return min(_ends(road), key=lambda end: self._distance(origin, end))

    def _distance(self, a: _Place, b: _Place) -> float:
        ax, ay, _, _ = reference_at(self._layout, a.road.row, a.s)
        bx, by, _, _ = reference_at(self._layout, b.road.row, b.s)
        return math.dist((ax, ay), (bx, by))

    def _follow(self, here: _Place, role: str, there: _Place) -> None:
        """Join the lanes of one section to those that they name as their predecessors or successors."""
        for id, lane in here.section.lanes.items():
            # A lane that is carried past a section has no link of its own at that boundary.
            if role == "predecessor":
                is_carried = lane.carried
            else:
                is_next = there.road is here.road and there.s == here.s
                is_carried = is_next and id in there.section.lanes and there.section.lanes[id].carried
            if id and not is_carried:
                for link in lane.node.all(f"link/{role}"):
                    self._join(link, (here, id), (there, link.integer("id")))

    def _join(self, link: Node, one: tuple[_Place, int], other: tuple[_Place, int]) -> None:
        """A link has no direction. Whichever of the two lanes ends here leads to the one that starts."""
        for place, id in (one, other):
            if id and id not in place.section.lanes:
                link.warn(f"names lane {id} of road {place.road.id}, which has none at s = {place.s:.2f}")
        for (a, lane_a), (b, lane_b) in ((one, other), (other, one)):
            ending = [p for p in self._pieces[a.section.row, lane_a] if (p.end if p.forward else p.start) == a.s]
            starting = [p for p in self._pieces[b.section.row, lane_b] if (p.start if p.forward else p.end) == b.s]
            for before, after in itertools.product(ending, starting):
                if (before, after) not in self._considered and _in_order(before, after, a.s, b.s):
                    self._considered.add((before, after))
                    if _meet(link, before, after):
                        self.successors[before].append(after)


def _ends(road: SourceRoad) -> tuple[_Place, _Place]:
    return _Place(road, road.sections[0], 0.0), _Place(road, road.sections[-1], road.length)


def _in_order(a: Piece, b: Piece, leaves_at: float, enters_at: float) -> bool:
    """A section without length starts and ends at one s, so there its place in the road tells its ends apart."""
    if a.road is b.road and leaves_at == enters_at and a.section is not b.section:
        return a.forward == b.forward == (a.section.number < b.section.number)
    return True


def _meet(link: Node, a: Piece, b: Piece) -> bool:
    """Say whether the end of one piece is at the start of the other. For road lanes, warn of a gap."""
    if (a.kind == LaneKind.WALKWAY) != (b.kind == LaneKind.WALKWAY):
        return False
    gap = float(np.linalg.norm(a.samples[MIDDLE, -1, XYZ] - b.samples[MIDDLE, 0, XYZ]))
    widths = a.widths()[-1], b.widths()[0]
    across = [(piece.samples[LEFT, n, XY] - piece.samples[RIGHT, n, XY]) for piece, n in ((a, -1), (b, 0))]
    turns_back = min(widths) > 0.1 and np.dot(*across) < 0
    meet = gap <= sum(widths) / 2 + _SLACK and not turns_back
    # Where a lane opens or closes, its middle is not that of the lane which it leaves or joins.
    if a.kind == b.kind == LaneKind.ROAD and (not meet or (gap > _NOTABLE_GAP and abs(widths[0] - widths[1]) < gap)):
        what = "which runs the other way" if turns_back else f"which starts {gap:.2f} m away"
        link.warn(f"joins lane {a.id} to {b.id}, {what}; " + ("the gap is bridged" if meet else "it is left out"))
    return bool(meet)
