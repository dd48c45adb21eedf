"""Cuts roads into pieces of lane. Along a piece the kind, the speed limit and the lane-change rules hold."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.opendrive import rules
from sim_nodes.road.opendrive.layout import Layout, trace_strip
from sim_nodes.road.opendrive.roads import Section, SourceRoad
from sim_nodes.road.opendrive.signs import Placement

_SPACING = 0.25  # m between samples
_SHORTEST_CUT = 2.0  # m; a rule that changes this near another cut changes there
_WIDEST = 500.0  # m from the reference line
_STEEPEST = 50.0  # m of height across a lane, or between samples


@dataclasses.dataclass(eq=False)
class Piece:
    """A stretch of one lane of one section, in one direction."""

    road: SourceRoad
    section: Section
    lane: int
    part: int  # of its section
    start: float
    end: float
    forward: bool  # towards growing s
    kind: LaneKind
    speed_limit: float | None
    unposted: bool  # no speed sign of its road lies behind it, and the road has no speed of its own
    last_sign: Placement | None  # the speed sign that holds at its end
    may_change: tuple[bool, bool]  # to the driver's left and right
    stations: Array  # in the direction of travel, like the next
    trace: Array  # (left border, middle, right border) by station by (x, y, z, kerb, t)
    twin: "Piece | None" = None  # of a two-way lane's second direction, the first
    beside: list["Piece | None"] = dataclasses.field(default_factory=lambda: [None, None])

    @property
    def id(self) -> str:
        section = f"{self.section.number}.{self.part}" if self.part else self.section.number
        return f"{self.road.id}/{section}/{self.lane}{':reverse' if self.twin else ''}"

    @property
    def type(self) -> str:
        return self.section.strips[self.lane].node.text("type", "none")

    def widths(self) -> Array:
        return np.abs(self.trace[0, :, 4] - self.trace[2, :, 4])


def cut_road(layout: Layout, road: SourceRoad, signs: Sequence[Placement], forks: Sequence[float]) -> list[Piece]:
    """Return a road's pieces. `signs` are its speed signs, and `forks` the s at which other roads join it midway."""
    speeds = rules.road_speeds(road)
    pieces = []
    for section in road.sections:
        kinds = {id: rules.kind_of(strip.node) for id, strip in section.strips.items() if id}
        limits = {id: rules.lane_speeds(section, id) for id in kinds}
        lines = {id: [rules.crossings(section, id, to_left) for to_left in (True, False)] for id in kinds}
        changes = [sign.s for sign in signs] + _changes(speeds)
        for id in (id for id, kind in kinds.items() if kind == LaneKind.ROAD):
            changes += _changes(limits[id])
            for other, line in zip((id + 1, id - 1), lines[id], strict=True):
                if kinds.get(other) == LaneKind.ROAD and not road.junction:
                    changes += _changes(line)
        for part, (start, end) in enumerate(itertools.pairwise(_cuts(section, forks, changes))):
            middle, row = (start + end) / 2, []
            for id in sorted(kinds, reverse=True):
                stations, trace = _trace(layout, road, section, id, (start, end))
                left, right = (next(ok for s, ok in reversed(line) if s <= middle) for line in lines[id])
                twin = None
                for forward in rules.directions(road, id, section.strips[id].node):
                    sign = _last_sign(signs, id, forward, middle)
                    limit = _posted(sign) or rules.speed_at(limits[id], middle)
                    step = 1 if forward else -1
                    twin = Piece(
                        *(road, section, id, part, start, end, forward, kinds[id]),
                        speed_limit=limit or rules.speed_at(speeds, middle),
                        unposted=not (sign or limit or road.node.all("type/speed")),
                        last_sign=_last_sign(signs, id, forward, end if forward else start),
                        may_change=(left, right) if forward else (right, left),
                        stations=stations[::step],
                        trace=trace[::step, ::step],
                        twin=twin,
                    )
                    row.append(twin)
            _introduce_neighbours(row)
            pieces += row
    return pieces


def _changes(records: Sequence[tuple[float, object]]) -> list[float]:
    before = [None, *(value for _, value in records)]
    return [s for (s, value), last in zip(records, before, strict=False) if value != last]


def _cuts(section: Section, forks: Iterable[float], changes: Iterable[float]) -> list[float]:
    cuts = [section.start, section.end, *{s for s in forks if section.start < s < section.end}]
    for s in sorted(changes):
        if section.start < s < section.end and min(abs(s - cut) for cut in cuts) >= _SHORTEST_CUT:
            cuts.append(s)
    return sorted(cuts)


def _last_sign(signs: Sequence[Placement], lane: int, forward: bool, s: float) -> Placement | None:
    """Return the last speed sign that a driver has passed on this road."""
    passed = [sign for sign in signs if (sign.s <= s if forward else sign.s >= s) and sign.applies(lane, forward)]
    return min(passed, key=lambda sign: (abs(sign.s - s), sign.kind != "speed_limit"), default=None)


def _posted(sign: Placement | None) -> float | None:
    if sign is None or sign.kind != "speed_limit":
        return None
    return rules.speed_of(sign.signal, "value", "mph" if sign.signal.text("type") == "R2-1" else "km/h")


def carry_limits(successors: Mapping[Piece, Sequence[Piece]]) -> None:
    """Let each speed sign hold beyond the end of its road, as far as the next junction."""
    waiting = [(piece, limit) for piece in successors if (limit := _posted(piece.last_sign))]
    for piece, limit in waiting:
        for onward in successors[piece]:
            if onward.unposted and not onward.road.junction:
                onward.speed_limit, onward.unposted = limit, False
                waiting += [] if onward.last_sign else [(onward, limit)]


def _trace(
    layout: Layout, road: SourceRoad, section: Section, id: int, span: tuple[float, float]
) -> tuple[Array, Array]:
    """Return stations and the trace of a lane, facing along the road."""
    start, end = span
    stations = np.linspace(start, end, math.ceil((end - start) / _SPACING) + 1 + (start == end))
    hair = min(1e-6, (end - start) / 2)  # so that no record of the next section is read
    trace = np.empty((3, len(stations), 5))
    trace_strip(layout, road.row, section.row, section.strips[id].row, stations.clip(start + hair, end - hair), trace)
    rises = max(np.abs(np.diff(trace[..., 2], axis=axis)).max() for axis in (0, 1))
    reach = max(np.abs(np.diff(trace[..., :2], axis=1)).max(), np.abs(trace[..., 3:]).max())
    if not (np.abs(trace).max() < 1e9 and reach < _WIDEST and rises < _STEEPEST):
        raise section.strips[id].node.error(
            f"{id} strays by over {_WIDEST:.0f} m, or has a step of over {_STEEPEST:.0f} m; "
            "check the road's geometry, widths, offsets and heights"
        )
    return stations, trace[::-1] if id > 0 else trace


def _introduce_neighbours(row: Sequence[Piece]) -> None:
    """`row` is one cross-section from left to right."""
    ids = list(dict.fromkeys(piece.lane for piece in row if piece.widths().max() > 0))
    pieces = {(piece.lane, piece.forward): piece for piece in row}
    for (a, b), forward in itertools.product(itertools.pairwise(ids), (True, False)):
        if (a, forward) in pieces and (b, forward) in pieces:
            left, right = (pieces[id, forward] for id in ((a, b) if forward else (b, a)))
            left.beside[1], right.beside[0] = right, left
