"""Where two road users on different lanes could touch, found by sweeping their outlines along the lanes.

The lanes' own bounds would not do: in a bend a vehicle's nose swings well outside its lane. All places are those of
the reference point.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Row, inner, kernel, table
from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.boxes import Rectangle, gaps
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.road.description import LaneKind
from sim_nodes.road.road_map import RoadMap


class Size(NamedTuple):
    """The outline that holds all vehicles of a class, and the sharpest bend that they take."""

    front_extent: float
    rear_extent: float
    half_width: float
    max_curvature: float


LIGHT, HEAVY = 0, 1
SIZES = Size(3.9, 1.1, 1.0, 0.36), Size(7.4, 3.0, 1.25, 0.075)
KERBSIDE = 2.5  # m beyond each end of a crosswalk, where people wait

# One of `size` between `first` and `last` on `lane` may touch one of `other_size` in that stretch of `other_lane`.
ZONE = table(
    lane="i8",
    size="i8",
    first="f8",
    last="f8",
    other_lane="i8",
    other_size="i8",
    other_first="f8",
    other_last="f8",
    yields="i8",
)
# Just after a fork one follows whoever is ahead on either branch. Up to `last`, s is s + shift on the other lane.
DIVERGE = table(lane="i8", last="f8", other_lane="i8", shift="f8")

_SAMPLE = table(
    **dict.fromkeys(("x", "y", "cos", "sin", "half_length", "half_width", "z", "s", "half_step"), "f8"),
    lane="i8",
    size="i8",
    walked="i8",
)
_MARGIN = 0.2  # m beside each outline
_HEADROOM = 3.0  # m
_CELL = 13.0  # m; two outlines whose middles are farther apart cannot touch
_IN_LINE = 3.5  # m between bumpers, within which two samples on one way may overlap
_DOWNSTREAM, _BRANCH = 15.0, 50.0  # m for which lanes are followed, to find those in line and those that part


def find_zones(road_map: RoadMap, swept: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """Return the zones and the diverges, in the order of their lanes. `swept` has the lanes of each size."""
    parts = [_samples(road_map, lane, size) for size, lanes in enumerate(swept) for lane in lanes]
    samples = np.concatenate([np.zeros(0, _SAMPLE), *parts], dtype=_SAMPLE)
    first, second = _overlapping(samples)
    apart = ~_in_line(road_map, samples, first, second)
    first = first[apart]
    second = second[apart]
    zones = _grouped(samples, np.append(first, second), np.append(second, first))

    shifts = _branches(road_map)
    lasts = dict[tuple[int, int], float]()
    crossing = np.ones(len(zones), bool)
    columns = zones[["lane", "first", "last", "other_lane", "other_first"]]
    for n, (lane, start, last, other, other_start) in enumerate(columns.tolist()):
        if (lane, other) in shifts and min(start, other_start) < 1.0:
            crossing[n], lasts[lane, other] = False, max(last, lasts.get((lane, other), 0.0))
    # Both branches end theirs level. Otherwise one could overtake beyond the other's end, and then stand in its way.
    diverges = [
        (a, max(last, lasts.get((b, a), -math.inf) - shifts[a, b]), b, shifts[a, b])
        for (a, b), last in sorted(lasts.items())
    ]
    zones = zones[crossing]
    zones["yields"] = [_yields(road_map, a, b) > _yields(road_map, b, a) for a, b in zones[["lane", "other_lane"]]]
    return zones, np.array(diverges, DIVERGE)


def _samples(road_map: RoadMap, lane: int, size: int) -> Array:
    row = road_map.tables.lanes[lane]
    knots = road_map.knots(lane)
    walked = row["kind"] == LaneKind.CROSSWALK
    beyond = KERBSIDE if walked else 0.0
    stride = 1 if walked or row["max_curvature"] > 0.05 else 2 if row["max_curvature"] > 0.01 else 4
    extra = math.ceil(beyond / row["spacing"])
    steps = np.unique(np.append(np.arange(-extra, len(knots) + extra, stride), len(knots) - 1))
    inside = np.clip(steps, 0, len(knots) - 1)
    knots = knots[inside]
    out = np.zeros(len(steps), _SAMPLE)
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


def _overlapping(samples: Array) -> tuple[Array, Array]:
    keys = cell_keys(np.floor(samples["x"] / _CELL), np.floor(samples["y"] / _CELL))
    order = np.argsort(keys, kind="stable")
    slots = index_cells(keys[order])
    pairs = np.zeros((1 << 20, 2), np.int32)
    while (found := _find_pairs(samples, order, slots, pairs)) > len(pairs):
        pairs = np.zeros((found, 2), np.int32)
    return pairs[:found, 0], pairs[:found, 1]


@kernel
def _find_pairs(samples: Array, order: Array, slots: Table[Slot], pairs: Array) -> int:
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
def _touch(a: Row, b: Row) -> bool:
    if (a.lane == b.lane and abs(a.s - b.s) < _DOWNSTREAM) or (a.walked and b.walked) or abs(a.z - b.z) > _HEADROOM:
        return False
    one = Rectangle(a.x, a.y, a.cos, a.sin, a.half_length, a.half_width)
    other = Rectangle(b.x, b.y, b.cos, b.sin, b.half_length, b.half_width)
    return gaps(one, other) == (0.0, 0.0) and gaps(other, one) == (0.0, 0.0)


def _in_line(road_map: RoadMap, samples: Array, first: Array, second: Array) -> Array:
    """Say of each pair whether one is simply just ahead of the other, so that following keeps them apart."""
    lanes = road_map.description.lanes
    lengths = road_map.tables.lanes["length"].tolist()
    starts = {len(lanes) ** 2: math.inf}  # of each lane, from the start of one shortly before it
    for origin in np.unique(samples["lane"]).tolist():
        waiting = [(origin, lengths[origin])]
        while waiting:
            lane, end = waiting.pop()
            for onward in lanes[lane].successors if end < lengths[origin] + _DOWNSTREAM else ():
                if end < starts.get(key := origin * len(lanes) + onward, math.inf):
                    starts[key] = end
                    waiting.append((onward, end + lengths[onward]))
    keys, distances = map(np.array, zip(*sorted(starts.items()), strict=True))
    fronts, rears = np.array(SIZES)[samples["size"], :2].T
    result = np.zeros(len(first), bool)
    for behind, ahead in ((first, second), (second, first)):
        wanted = samples["lane"][behind] * len(lanes) + samples["lane"][ahead]
        at = np.searchsorted(keys, wanted)
        gap = distances[at] + samples["s"][ahead] - samples["s"][behind] - fronts[behind] - rears[ahead]
        result |= (keys[at] == wanted) & (gap < _IN_LINE)
    return result


def _grouped(samples: Array, mine: Array, theirs: Array) -> Array:
    """Return a zone for each unbroken run of samples that touch one other lane."""
    path = 2 * samples["lane"] + samples["size"]
    order = np.lexsort((mine, path[theirs], path[mine]))
    mine = mine[order]
    theirs = theirs[order]
    new = (np.diff(mine, prepend=-9) > 2) | (np.diff(path[mine], prepend=-1) != 0)
    starts = np.flatnonzero(new | (np.diff(path[theirs], prepend=-1) != 0))
    zones = np.zeros(len(starts), ZONE)
    for prefix, rows in (("", mine), ("other_", theirs)) if len(starts) else ():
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
    joined = np.diff(rows["predecessors"])[:, 0] > 1
    shifts: dict[tuple[int, int], float] = {}
    for fork in (lane for lane in lanes if len(lane.successors) > 1):
        found = [(branch, branch, 0.0) for branch in fork.successors]
        for branch, lane, start in found:  # which grows as it is walked
            if (end := start + float(rows["length"][lane])) < _BRANCH:
                found += [(branch, onward, end) for onward in lanes[lane].successors if not joined[onward]]
        shifts |= {(a, b): at - bt for one, a, at in found for other, b, bt in found if one != other}
    return shifts


def _yields(road_map: RoadMap, lane: int, other: int) -> bool:
    """Maps put right of way on the lanes that cross, or on those that lead to them."""
    rows = road_map.tables.lanes
    links = road_map.tables.links
    mine, theirs = ({n, *links[slice(*rows["predecessors"][n])].tolist()} for n in (lane, other))
    return any(theirs.intersection(road_map.description.lanes[n].yields_to) for n in mine)
