"""Turns a reader's description and outlines into the tables that kernels use."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array, Table, joined, new_table, table_of
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells
from sim_nodes.road.centre_fit import fit_centre_lines
from sim_nodes.road.description import TURNS, Lane, LaneKind, MapDescription, Outline, Polyline
from sim_nodes.road.lanes import Knot, LaneRow, NearbyLane, Road, StopLine
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, NEARBY_CELL
from sim_nodes.road.polylines import cross_sections
from sim_nodes.road.surface import grounds_at
from sim_nodes.road.surface_fit import fit_surface

_NOTABLE_MISS = 0.15  # m
_FARTHEST_LINE = 50.0  # m. A stop line may lie this far before its rule's lane.


class _Stop(NamedTuple):
    """A row of `StopLine` that can be sorted and put in a set."""

    s: float
    signal: int = -1
    crosswalk: int = -1


def build_road(description: MapDescription, outlines: Sequence[Outline]) -> Road:
    lanes = description.lanes
    surface = fit_surface([outline for lane, outline in zip(lanes, outlines, strict=True) if lane.reverse_of < 0])
    knots, lengths = zip(*fit_centre_lines(lanes, outlines, surface), strict=True)

    rows = new_table(LaneRow, len(lanes))
    rows["length"] = lengths
    rows["spacing"] = rows["length"] / [len(line) - 1 for line in knots]
    rows["speed_limit"] = [lane.speed_limit for lane in lanes]
    rows["max_curvature"] = [np.abs(line["curvature"]).max() for line in knots]
    rows["kind"] = [lane.kind for lane in lanes]
    rows["turn"] = [TURNS.index(lane.turn) if lane.turn in TURNS else -1 for lane in lanes]
    rows["knots"] = _row_ranges(knots, 0)

    predecessors: list[list[int]] = [[] for _ in lanes]
    for n, lane in enumerate(lanes):
        for successor in lane.successors:
            predecessors[successor].append(n)
    rows["straight_on"] = [_straightest(lane, lane.successors, lanes, knots) for lane in lanes]
    rows["straight_back"] = [_straightest(lane, predecessors[n], lanes, knots) for n, lane in enumerate(lanes)]
    links: list[int] = []
    link_lists: dict[str, Sequence[Sequence[int]]] = {
        "successors": [lane.successors for lane in lanes],
        "predecessors": predecessors,
        "conflicts": [lane.conflicts for lane in lanes],
        "yields_to": [lane.yields_to for lane in lanes],
    }
    for column, lists in link_lists.items():
        rows[column] = _row_ranges(lists, len(links))
        links += [link for of_lane in lists for link in of_lane]

    stops = _stops(description, outlines, knots, rows)
    rows["stops"] = _row_ranges(stops, 0)
    all_stops = table_of(StopLine, [stop._asdict() for of_lane in stops for stop in of_lane])
    all_knots = joined(Knot, knots)
    return Road(rows, all_knots, np.array(links, np.int64), all_stops, *_nearby(knots, rows), surface)


def misfits(description: MapDescription, outlines: Sequence[Outline], road: Road) -> tuple[str, ...]:
    """Return a warning if the smooth surface is far from some of the map's points."""
    misses = []
    for outline in outlines:
        points = np.vstack([outline.left, outline.right, *cross_sections(outline, 2.0)])
        heights = grounds_at(road.surface, points).z
        misses.append(np.abs(heights - points[:, 2]).max() if outline.weight == 1 else 0.0)
    far = [description.lanes[n].id for n in np.argsort(misses)[::-1] if misses[n] > _NOTABLE_MISS]
    if not far:
        return ()
    return (
        f"the smooth surface is up to {max(misses):.2f} m from the points of {len(far)} lanes ({', '.join(far[:5])}), "
        "which have a sharp kink or overlap at different heights",
    )


def _row_ranges(lists: Sequence[Sequence[object] | Array], start: int) -> Array:
    """Return the first row of each list and the row after its last, if they lie end to end from `start`."""
    ends = start + np.cumsum([0, *map(len, lists)])
    return np.column_stack([ends[:-1], ends[1:]])


def _straightest(lane: Lane, choices: Sequence[int], lanes: Sequence[Lane], knots: Sequence[Table[Knot]]) -> int:
    """Return the choice that best continues a lane, or -1 if there is none."""

    def preference(n: int) -> tuple[bool, bool, float]:
        turning = abs(float(np.sum(knots[n]["curvature"])))
        return lanes[n].kind != lane.kind, lanes[n].turn != "straight", turning

    return min(choices, key=preference, default=-1)


def _stops(
    description: MapDescription, outlines: Sequence[Outline], knots: Sequence[Table[Knot]], rows: Table[LaneRow]
) -> list[list[_Stop]]:
    """Return each lane's stop lines and crosswalks in order."""
    stops = [_crosswalks(description, outlines, n, knots[n], rows["spacing"][n]) for n in range(len(knots))]
    signals = [rule for rule in description.regulations if rule.kind == "traffic_light"]
    signs = [rule for rule in description.regulations if rule.kind == "stop_sign"]
    for signal, rule in [*enumerate(signals), *((-1, sign) for sign in signs)]:
        for lane, station in zip(rule.lanes, rule.stations, strict=False):
            stations = knots[lane]["station"]
            along = np.linspace(0, rows["length"][lane], len(knots[lane]))
            order = np.argsort(stations)
            stops[lane].add(_Stop(float(np.interp(station, stations[order], along[order])), signal=signal))
        if rule.stations:
            continue
        for lane in rule.lanes:
            for n, s in _line_places(description, knots, rows, lane, rule.stop_line):
                stops[n].add(_Stop(float(np.clip(s, 0, rows["length"][n])), signal=signal))
    return [sorted(one) for one in stops]


def _line_places(
    description: MapDescription, knots: Sequence[Table[Knot]], rows: Table[LaneRow], lane: int, line: Polyline
) -> list[tuple[int, float]]:
    """Return the lanes, with s, on which a rule's line lies. It is often drawn before or after the rule's own lane."""

    def crossed(lanes: Iterable[int]) -> list[tuple[int, float]]:
        crossings = [(n, _crossing(knots[n], rows["spacing"][n], line)) for n in lanes]
        return [(n, s) for n, s in crossings if s is not None]

    def leading_to(ends: Collection[int]) -> list[int]:
        return [n for n, other in enumerate(description.lanes) if any(end in other.successors for end in ends)]

    earlier = leading_to([lane])
    found = crossed([lane]) or crossed([*earlier, *description.lanes[lane].successors])
    behind = 0.0
    while line and earlier and not found and behind < _FARTHEST_LINE:
        behind += max(rows["length"][earlier].min(), 1.0)
        earlier = leading_to(earlier)
        found = crossed(earlier)
    return found or [(lane, _abreast(knots[lane], rows["spacing"][lane], line))]


def _crosswalks(
    description: MapDescription, outlines: Sequence[Outline], lane: int, knots: Table[Knot], spacing: float
) -> set[_Stop]:
    """Return a stop at the near edge of each crosswalk that a lane crosses."""
    found: set[_Stop] = set()
    if description.lanes[lane].kind == LaneKind.CROSSWALK:
        return found
    for other in description.lanes[lane].conflicts:
        if description.lanes[other].kind != LaneKind.CROSSWALK:
            continue
        edges = outlines[other].left, outlines[other].right
        crossings = [_crossing(knots, spacing, tuple(map(tuple, edge))) for edge in edges]
        nearest = min((s for s in crossings if s is not None), default=None)
        if nearest is not None:
            found.add(_Stop(max(nearest, 0.0), crosswalk=other))
    return found


def _crossing(knots: Table[Knot], spacing: float, line: Polyline) -> float | None:
    """Return the s at which a centre line first crosses `line`, allowing half a knot beyond its ends."""
    p = np.column_stack([knots["x"], knots["y"]])
    d = np.diff(p, axis=0)
    for a, b in zip(np.array(line)[:-1], np.array(line)[1:], strict=True):
        e = (b - a)[:2]
        gap = a[:2] - p[:-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            area = d[:, 0] * e[1] - d[:, 1] * e[0]
            t = (gap[:, 0] * e[1] - gap[:, 1] * e[0]) / area
            u = (gap[:, 0] * d[:, 1] - gap[:, 1] * d[:, 0]) / area
        hits = np.flatnonzero((np.abs(t - 0.5) <= 1) & (np.abs(u - 0.5) <= 0.5))
        if len(hits):
            return float((hits[0] + t[hits[0]]) * spacing)
    return None


def _abreast(knots: Table[Knot], spacing: float, line: Polyline) -> float:
    """Return the s nearest to a line that the lane does not cross, or the lane's end if there is no line."""
    if not line:
        return math.inf
    x, y, _ = np.mean(line, axis=0)
    return float(np.argmin(np.hypot(knots["x"] - x, knots["y"] - y)) * spacing)


def _nearby(knots: Sequence[Table[Knot]], rows: Table[LaneRow]) -> tuple[Table[Slot], Table[NearbyLane]]:
    """Return an index of the lanes near each cell, with the s at which each pass comes closest to its middle."""
    reach = MAX_MATCHING_DISTANCE + NEARBY_CELL / math.sqrt(2) + 0.5
    steps = np.arange(-math.ceil(reach / NEARBY_CELL), math.ceil(reach / NEARBY_CELL) + 1)
    di, dj = (grid.ravel() for grid in np.meshgrid(steps, steps))
    keys = []
    entries = []
    for lane, line in enumerate(knots):
        x, y = line["x"][:, None] / NEARBY_CELL, line["y"][:, None] / NEARBY_CELL
        i, j = np.floor(x) + di, np.floor(y) + dj
        distance = np.hypot(i + 0.5 - x, j + 0.5 - y) * NEARBY_CELL
        knot, column = np.nonzero(distance <= reach)
        key = cell_keys(i, j)[knot, column]
        distance = distance[knot, column]
        order = np.lexsort((knot, key))
        key = key[order]
        knot = knot[order]
        distance = distance[order]
        # Keep every local minimum, since a hairpin passes one cell twice.
        apart = (np.diff(key) != 0) | (np.diff(knot) != 1)
        closest = np.append(True, apart | (np.diff(distance) < 0)) & np.append(apart | (np.diff(distance) >= 0), True)
        found = new_table(NearbyLane, int(np.count_nonzero(closest)))
        found["lane"] = lane
        found["s"] = knot[closest] * rows["spacing"][lane]
        keys.append(key[closest])
        entries.append(found)
    order = np.argsort(np.concatenate(keys), kind="stable")
    return index_cells(np.concatenate(keys)[order]), joined(NearbyLane, entries)[order]
