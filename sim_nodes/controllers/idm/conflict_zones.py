"""Conflict zones: where two road users on different lanes could touch. Their outlines are swept along the lanes.

The lanes' own bounds would not do: in a bend a vehicle's front swings well outside its lane. All places are those of
the reference point.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.boxes import Rectangle, gaps
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.road.description import STOREY, LaneKind
from sim_nodes.road.road_map import RoadMap


class Size(NamedTuple):
    """The outline that holds all vehicles of a class, and the sharpest bend that they take."""

    front_extent: float
    rear_extent: float
    half_width: float
    max_curvature: float


LIGHT = 0
HEAVY = 1
SIZES = Size(3.9, 1.1, 1.0, 0.36), Size(7.4, 3.0, 1.25, 0.075)
KERBSIDE = 2.5  # People wait this many metres beyond each end of a crosswalk.

_MARGIN = 0.2  # Each outline is this many metres wider on both sides.
_CELL = 13.0  # Two outlines whose middles are more metres apart than this cannot touch.
_IN_LINE = 3.5  # Two samples on one way may overlap if their bumpers are within this many metres.
_DOWNSTREAM = 15.0  # Lanes are followed for this many metres to find those that are in line.
_BRANCH = 50.0  # Lanes are followed for this many metres to find those that diverge.


class ConflictZone(Row):
    """One of `size` between `first` and `last` on `lane` may touch one of `other_size` in that part of `other_lane`."""

    lane: int
    size: int
    first: float
    last: float
    other_lane: int
    other_size: int
    other_first: float
    other_last: float
    yields: int


class Diverge(Row):
    """Just after a fork, as far as `last`, a driver follows whoever is ahead on either branch."""

    lane: int
    last: float
    other_lane: int
    s_offset: float  # What to add to s to get the place on the other lane.


class _Sample(Row):
    """A road user's outline at one place on a lane."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float
    z: float
    s: float
    half_step: float
    lane: int
    size: int
    walked: int


def find_zones(road_map: RoadMap, swept: Sequence[Sequence[int]]) -> tuple[Table[ConflictZone], Table[Diverge]]:
    """Return the zones and the diverges, in the order of their lanes. `swept` has the lanes of each size."""
    parts = [_samples(road_map, lane, size) for size, lanes in enumerate(swept) for lane in lanes]
    samples = joined(_Sample, [new_table(_Sample, 0), *parts])
    first, second = _overlapping(samples)
    apart = ~_in_line(road_map, samples, first, second)
    first = first[apart]
    second = second[apart]
    zones = _grouped(samples, np.append(first, second), np.append(second, first))

    s_offsets = _branches(road_map)
    lasts: dict[tuple[int, int], float] = {}
    crossing = np.ones(len(zones), bool)
    columns = zones[["lane", "first", "last", "other_lane", "other_first"]]
    for n, (lane, start, last, other, other_start) in enumerate(columns.tolist()):
        if (lane, other) in s_offsets and min(start, other_start) < 1.0:
            crossing[n] = False
            lasts[lane, other] = max(last, lasts.get((lane, other), 0.0))
    diverges = new_table(Diverge, len(lasts))
    for diverge, (lane, other) in zip(diverges, sorted(lasts), strict=True):
        diverge["lane"] = lane
        diverge["other_lane"] = other
        diverge["s_offset"] = s_offsets[lane, other]
        # It ends level on both branches. Otherwise one could overtake beyond the other's end, and stand in its way.
        diverge["last"] = max(lasts[lane, other], lasts.get((other, lane), -math.inf) - s_offsets[lane, other])
    zones = zones[crossing]
    zones["yields"] = [_yields(road_map, a, b) > _yields(road_map, b, a) for a, b in zones[["lane", "other_lane"]]]
    return zones, diverges


def _samples(road_map: RoadMap, lane: int, size: int) -> Table[_Sample]:
    row = road_map.tables.lanes[lane]
    knots = road_map.knots(lane)
    walked = row["kind"] == LaneKind.CROSSWALK
    beyond = KERBSIDE if walked else 0.0
    if walked or row["max_curvature"] > 0.05:
        stride = 1
    elif row["max_curvature"] > 0.01:
        stride = 2
    else:
        stride = 4
    extra = math.ceil(beyond / row["spacing"])
    steps = np.unique(np.append(np.arange(-extra, len(knots) + extra, stride), len(knots) - 1))
    inside = np.clip(steps, 0, len(knots) - 1)
    knots = knots[inside]
    out = new_table(_Sample, len(steps))
    outline = Size(0.3, 0.3, 0.0, math.inf) if walked else SIZES[size]
    front_extent = outline.front_extent
    rear_extent = outline.rear_extent
    half_width = np.minimum(knots["left"], knots["right"]) if walked else outline.half_width
    level = np.hypot(knots["dx"], knots["dy"])
    out["cos"] = knots["dx"] / level
    out["sin"] = knots["dy"] / level
    out["z"] = knots["z"]
    ahead = (front_extent - rear_extent) / 2 + (steps - inside) * row["spacing"]
    out["x"] = knots["x"] + ahead * out["cos"]
    out["y"] = knots["y"] + ahead * out["sin"]
    out["s"] = steps * row["spacing"]
    out["half_step"] = stride * row["spacing"] / 2
    out["half_length"] = (front_extent + rear_extent) / 2 + out["half_step"]
    out["half_width"] = half_width + _MARGIN
    out["lane"] = lane
    out["size"] = size
    out["walked"] = walked
    return out


def _overlapping(samples: Table[_Sample]) -> tuple[Array, Array]:
    keys = cell_keys(np.floor(samples["x"] / _CELL), np.floor(samples["y"] / _CELL))
    order = np.argsort(keys, kind="stable")
    slots = index_cells(keys[order])
    pairs = np.zeros((1 << 20, 2), np.int32)
    found = _find_pairs(samples, order, slots, pairs)
    if found > len(pairs):
        pairs = np.zeros((found, 2), np.int32)
        _find_pairs(samples, order, slots, pairs)
    return pairs[:found, 0], pairs[:found, 1]


@kernel
def _find_pairs(samples: Table[_Sample], order: Array, slots: Table[Slot], pairs: Array) -> int:
    found = 0
    for n in range(len(samples)):
        i, j = math.floor(samples[n].x / _CELL), math.floor(samples[n].y / _CELL)
        for cell in range(9):
            first, stop = rows_in_cell(slots, i + cell % 3 - 1, j + cell // 3 - 1)
            for k in range(first, stop):
                if order[k] > n and _touch(samples[n], samples[order[k]]):
                    if found < len(pairs):
                        pairs[found, 0] = n
                        pairs[found, 1] = order[k]
                    found += 1
    return found


@inner
def _touch(a: _Sample, b: _Sample) -> bool:
    if (a.lane == b.lane and abs(a.s - b.s) < _DOWNSTREAM) or (a.walked and b.walked) or abs(a.z - b.z) > STOREY:
        return False
    one = Rectangle(a.x, a.y, a.cos, a.sin, a.half_length, a.half_width)
    other = Rectangle(b.x, b.y, b.cos, b.sin, b.half_length, b.half_width)
    return gaps(one, other) == (0.0, 0.0) and gaps(other, one) == (0.0, 0.0)


def _in_line(road_map: RoadMap, samples: Table[_Sample], first: Array, second: Array) -> Array:
    """Say of each pair whether one is simply just ahead of the other, so that following keeps them apart."""
    lanes = road_map.description.lanes
    lengths = road_map.tables.lanes["length"].tolist()
    # This is how far each lane starts from the start of one shortly before it. The first key ends every search.
    starts = {len(lanes) ** 2: math.inf}
    for origin in np.unique(samples["lane"]).tolist():
        waiting = [(origin, lengths[origin])]
        while waiting:
            lane, end = waiting.pop()
            if end >= lengths[origin] + _DOWNSTREAM:
                continue
            for onward in lanes[lane].successors:
                key = origin * len(lanes) + onward
                if end < starts.get(key, math.inf):
                    starts[key] = end
                    waiting.append((onward, end + lengths[onward]))
    keys = np.array(sorted(starts))
    distances = np.array([starts[key] for key in keys.tolist()])
    fronts = np.array([size.front_extent for size in SIZES])[samples["size"]]
    rears = np.array([size.rear_extent for size in SIZES])[samples["size"]]
    result = np.zeros(len(first), bool)
    for behind, ahead in ((first, second), (second, first)):
        wanted = samples["lane"][behind] * len(lanes) + samples["lane"][ahead]
        at = np.searchsorted(keys, wanted)
        gap = distances[at] + samples["s"][ahead] - samples["s"][behind] - fronts[behind] - rears[ahead]
        result |= (keys[at] == wanted) & (gap < _IN_LINE)
    return result


def _grouped(samples: Table[_Sample], mine: Array, theirs: Array) -> Table[ConflictZone]:
    """Return a zone for each unbroken run of samples that touch one other lane."""
    path = 2 * samples["lane"] + samples["size"]
    order = np.lexsort((mine, path[theirs], path[mine]))
    mine = mine[order]
    theirs = theirs[order]
    new = (np.diff(mine, prepend=-9) > 2) | (np.diff(path[mine], prepend=-1) != 0)
    starts = np.flatnonzero(new | (np.diff(path[theirs], prepend=-1) != 0))
    zones = new_table(ConflictZone, len(starts))
    if len(starts) == 0:
        return zones
    for prefix, rows in (("", mine), ("other_", theirs)):
        s = samples["s"][rows]
        half_step = samples["half_step"][rows]
        zones[f"{prefix}first"] = np.minimum.reduceat(s - half_step, starts)
        zones[f"{prefix}last"] = np.maximum.reduceat(s + half_step, starts)
        for column in ("lane", "size"):
            zones[prefix + column] = samples[column][rows[starts]]
    return zones


def _branches(road_map: RoadMap) -> dict[tuple[int, int], float]:
    """Return, for pairs of lanes on two branches of a fork, how much farther from it the first one starts."""
    lanes = road_map.description.lanes
    rows = road_map.tables.lanes
    is_merge = np.diff(rows["predecessors"])[:, 0] > 1
    s_offsets: dict[tuple[int, int], float] = {}
    for fork in (lane for lane in lanes if len(lane.successors) > 1):
        found = [(branch, branch, 0.0) for branch in fork.successors]
        for branch, lane, start in found:  # The list grows as it is walked.
            end = start + float(rows["length"][lane])
            if end < _BRANCH:
                found += [(branch, onward, end) for onward in lanes[lane].successors if not is_merge[onward]]
        s_offsets |= {(a, b): at - bt for one, a, at in found for other, b, bt in found if one != other}
    return s_offsets


def _yields(road_map: RoadMap, lane: int, other: int) -> bool:
    """Maps put right of way on the lanes that cross, or on those that lead to them."""
    rows = road_map.tables.lanes
    links = road_map.tables.links
    mine = {lane, *links[slice(*rows["predecessors"][lane])].tolist()}
    theirs = {other, *links[slice(*rows["predecessors"][other])].tolist()}
    return any(theirs.intersection(road_map.description.lanes[n].yields_to) for n in mine)
