"""Cuts roads into pieces of lane. Along a piece the kind, the speed limit and the lane-change rules hold."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.opendrive import rules
from sim_nodes.road.opendrive.layout import KERB, Layout, T, Z, sample_lane
from sim_nodes.road.opendrive.roads import Section, SourceRoad
from sim_nodes.road.opendrive.signs import SignalPlacement

_SPACING = 0.25  # m between samples
_SHORTEST_CUT = 2.0  # m. A rule that changes this near another cut changes there.
_WIDEST = 500.0  # m from the reference line
_STEEPEST = 50.0  # m of height across a lane, or between samples

# In a piece's samples, the borders are the driver's left and right. MIDDLE lies between them.
LEFT = 0
RIGHT = 2


@dataclasses.dataclass(eq=False)
class Piece:
    """A stretch of one lane of one section, in one direction."""

    road: SourceRoad
    section: Section
    lane: int
    part: int  # This is its place among the pieces of its lane in its section.
    start: float
    end: float
    forward: bool  # It runs towards growing s.
    kind: LaneKind
    speed_limit: float | None
    may_inherit_limit: bool  # No speed sign of its road lies behind it, and the road has no speed of its own.
    last_sign: SignalPlacement | None  # This speed sign holds at its end.
    may_change: tuple[bool, bool]  # These are for the driver's left and right.
    stations: Array  # These and the samples run in the direction of travel.
    samples: Array  # These are as `sample_lane` returns them, with the lines LEFT, MIDDLE and RIGHT.
    reverse_of: "Piece | None" = None  # The second direction of a two-way lane names the first.
    beside: list["Piece | None"] = dataclasses.field(default_factory=lambda: [None, None])

    @property
    def id(self) -> str:
        section = f"{self.section.number}.{self.part}" if self.part else self.section.number
        return f"{self.road.id}/{section}/{self.lane}{':reverse' if self.reverse_of else ''}"

    @property
    def type(self) -> str:
        return self.section.lanes[self.lane].node.text("type", "none")

    def widths(self) -> Array:
        return np.abs(self.samples[LEFT, :, T] - self.samples[RIGHT, :, T])


def cut_road(layout: Layout, road: SourceRoad, signs: Sequence[SignalPlacement], forks: Sequence[float]) -> list[Piece]:
    """Return a road's pieces. `signs` are its speed signs, and `forks` the s at which other roads join it midway."""
    speeds = rules.road_speeds(road)
    pieces = []
    for section in road.sections:
        kinds = {id: rules.kind_of(lane.node) for id, lane in section.lanes.items() if id}
        limits = {id: rules.lane_speeds(section, id) for id in kinds}
        lines = {id: [rules.crossings(section, id, to_left) for to_left in (True, False)] for id in kinds}
        changes = [sign.s for sign in signs] + _changes(speeds)
        for id, kind in kinds.items():
            if kind != LaneKind.ROAD:
                continue
            changes += _changes(limits[id])
            for other, line in zip((id + 1, id - 1), lines[id], strict=True):
                if kinds.get(other) == LaneKind.ROAD and not road.junction:
                    changes += _changes(line)
        for part, (start, end) in enumerate(itertools.pairwise(_cuts(section, forks, changes))):
            middle = (start + end) / 2
            side_by_side = []
            for id in sorted(kinds, reverse=True):
                stations, samples = _samples(layout, road, section, id, (start, end))
                left, right = (next(allowed for s, allowed in reversed(line) if s <= middle) for line in lines[id])
                usual_direction = None
                for forward in rules.directions(road, id, section.lanes[id].node):
                    sign = _last_sign(signs, id, forward, middle)
                    limit = _posted(sign) or rules.speed_at(limits[id], middle)
                    step = 1 if forward else -1
                    piece = Piece(
                        road=road,
                        section=section,
                        lane=id,
                        part=part,
                        start=start,
                        end=end,
                        forward=forward,
                        kind=kinds[id],
                        speed_limit=limit or rules.speed_at(speeds, middle),
                        may_inherit_limit=not (sign or limit or road.node.all("type/speed")),
                        last_sign=_last_sign(signs, id, forward, end if forward else start),
                        may_change=(left, right) if forward else (right, left),
                        stations=stations[::step],
                        samples=samples[::step, ::step],
                        reverse_of=usual_direction,
                    )
                    side_by_side.append(piece)
                    usual_direction = piece
            _link_neighbours(side_by_side)
            pieces += side_by_side
    return pieces


def _changes(records: Sequence[tuple[float, object]]) -> list[float]:
    """Return the s of each record whose value differs from the one before."""
    before = [None, *(value for _, value in records)]
    return [s for (s, value), last in zip(records, before, strict=False) if value != last]


def _cuts(section: Section, forks: Iterable[float], changes: Iterable[float]) -> list[float]:
    cuts = [section.start, section.end, *{s for s in forks if section.start < s < section.end}]
    for s in sorted(changes):
        if section.start < s < section.end and min(abs(s - cut) for cut in cuts) >= _SHORTEST_CUT:
            cuts.append(s)
    return sorted(cuts)


def _last_sign(signs: Sequence[SignalPlacement], lane: int, forward: bool, s: float) -> SignalPlacement | None:
    """Return the last speed sign that a driver has passed on this road."""
    passed = [sign for sign in signs if (sign.s <= s if forward else sign.s >= s) and sign.applies(lane, forward)]
    return min(passed, key=lambda sign: (abs(sign.s - s), sign.kind != "speed_limit"), default=None)


def _posted(sign: SignalPlacement | None) -> float | None:
    """Return the limit that a sign sets, in m/s, or None if it ends one."""
    if sign is None or sign.kind != "speed_limit":
        return None
    return rules.speed_of(sign.signal, "value", "mph" if sign.signal.text("type") == "R2-1" else "km/h")


def carry_limits(successors: Mapping[Piece, Sequence[Piece]]) -> None:
    """Let each speed sign hold beyond the end of its road, as far as the next junction."""
    waiting = [(piece, _posted(piece.last_sign)) for piece in successors if _posted(piece.last_sign)]
    for piece, limit in waiting:
        for onward in successors[piece]:
            if onward.may_inherit_limit and not onward.road.junction:
                onward.speed_limit = limit
                onward.may_inherit_limit = False
                if not onward.last_sign:
                    waiting.append((onward, limit))


def _samples(
    layout: Layout, road: SourceRoad, section: Section, id: int, span: tuple[float, float]
) -> tuple[Array, Array]:
    """Return the stations and the samples of a lane, facing along the road."""
    start, end = span
    count = max(math.ceil((end - start) / _SPACING) + 1, 2)
    stations = np.linspace(start, end, count)
    margin = min(1e-6, (end - start) / 2)  # With it, no record of the next section is read.
    inside = stations.clip(start + margin, end - margin)
    samples = sample_lane(layout, road.row, section.row, section.lanes[id].row, inside)
    if not _is_sound(samples):
        raise section.lanes[id].node.error(
            f"{id} strays by over {_WIDEST:.0f} m, or has a step of over {_STEEPEST:.0f} m; "
            "check the road's geometry, widths, offsets and heights"
        )
    return stations, samples[::-1] if id > 0 else samples


@kernel
def _is_sound(samples: Array) -> bool:
    """Say whether a lane's samples are finite and near to each other. Each comparison fails for NaN."""
    for line in range(samples.shape[0]):
        for n in range(samples.shape[1]):
            here = samples[line, n]
            before = samples[line, max(n - 1, 0)]
            if not (
                abs(here[0]) + abs(here[1]) + abs(here[Z]) < 1e9
                and math.hypot(here[0] - before[0], here[1] - before[1]) < _WIDEST
                and abs(here[KERB]) < _WIDEST
                and abs(here[T]) < _WIDEST
                and abs(here[Z] - before[Z]) < _STEEPEST
                and abs(here[Z] - samples[max(line - 1, 0), n, Z]) < _STEEPEST
            ):
                return False
    return True


def _link_neighbours(row: Sequence[Piece]) -> None:
    """Tell each piece its neighbours. `row` is one cross-section from left to right."""
    ids = list(dict.fromkeys(piece.lane for piece in row if piece.widths().max() > 0))
    pieces = {(piece.lane, piece.forward): piece for piece in row}
    for (a, b), forward in itertools.product(itertools.pairwise(ids), (True, False)):
        if (a, forward) in pieces and (b, forward) in pieces:
            left = pieces[a if forward else b, forward]
            right = pieces[b if forward else a, forward]
            left.beside[1] = right
            right.beside[0] = left
