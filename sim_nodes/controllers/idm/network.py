"""All that background traffic knows of a map, as tables that are made once."""

import heapq
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, KERBSIDE, LIGHT, SIZES, ConflictZone, Diverge, find_zones
from sim_nodes.controllers.idm.lane_samples import LEFT, RIGHT, LaneInfo, LaneSample, samples_of
from sim_nodes.core.jit import inner
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.road.description import Lane, LaneKind
from sim_nodes.road.lanes import LaneRow, Road, StopLine
from sim_nodes.road.road_map import RoadMap

CELL = 24.0  # This many metres of a lane share a place in the index of road users.
_LONGEST_CHANGE = 200.0  # m
_EXIT_WEIGHT = 0.3  # A lane that leads off the map has this route weight, and one that does not has 1.
_HEAVY_NETWORK = 0.3  # There are buses and trucks only if this share of the roads suits them.


class ConflictSpan(Row):
    """An unbroken stretch of conflict zones on one lane."""

    first: float
    last: float
    start: Annotated[Array, "f8", 2]  # Where the zones of each size begin, or infinity.


class Network(NamedTuple):
    lanes: Table[LaneRow]  # This and the next two are the road's own tables.
    links: Array
    stops: Table[StopLine]
    lane_info: Table[LaneInfo]  # It has one row for each lane.
    samples: Table[LaneSample]
    zones: Table[ConflictZone]
    spans: Table[ConflictSpan]
    diverges: Table[Diverge]

    def __deepcopy__(self, memo: object) -> "Network":
        """A run never changes it, so snapshots share it."""
        return self


@inner
def conflict_ahead(net: Network, lane: int, s: float) -> float:
    """Return how far one can drive by any way before the next span or stop line: 0 within a span."""
    info = net.lane_info[lane]
    row = net.lanes[lane]
    nearest = row.length + info.conflict_beyond
    for n in range(info.spans[0], info.spans[1]):
        if net.spans[n].last > s:
            nearest = min(nearest, net.spans[n].first)
    for n in range(row.stops[0], row.stops[1]):
        if net.stops[n].s > s:
            nearest = min(nearest, net.stops[n].s)
    return max(nearest - s, 0.0)


@lru_cache(maxsize=2)
def network_of(road_map: RoadMap) -> Network:
    road = road_map.tables
    lanes = road_map.description.lanes
    lane_info = new_table(LaneInfo, len(lanes))
    cells = np.cumsum(road.lanes["length"] // CELL + 1)
    lane_info["cells"] = np.column_stack([np.append(0, cells[:-1]), cells])
    _choose_lanes(road_map, lane_info)

    driven = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.ROAD and lane.reverse_of < 0]
    crosswalks = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.CROSSWALK]
    driven_by_heavy = np.flatnonzero(lane_info["route_weight"][:, HEAVY]).tolist()
    zones, diverges = find_zones(road_map, [driven + crosswalks, driven_by_heavy])
    lane_info["zones"] = _runs(2 * zones["lane"] + zones["size"], 2 * len(lanes)).reshape(-1, 2, 2)
    lane_info["diverges"] = _runs(diverges["lane"], len(lanes))
    spans = _spans(road_map, lane_info, zones)
    _discourage_roundabouts(road_map, lane_info, spans)
    for n in crosswalks:
        own = zones[slice(*lane_info["zones"][n, LIGHT])]
        if len(own) and lanes[n].reverse_of < 0:
            beyond = max(-own["first"].min(), own["last"].max() - road.lanes["length"][n])
            lane_info["walkable"][n] = beyond < KERBSIDE - 0.3

    _pair_lanes(road_map, lane_info)
    samples = _lane_samples(road, lane_info)
    _measure_conflict_distances(road_map, lane_info, spans)
    return Network(road.lanes, road.links, road.stops, lane_info, samples, zones, spans, diverges)


def _lane_samples(road: Road, lane_info: Table[LaneInfo]) -> Table[LaneSample]:
    parts = []
    for n, beside in enumerate(lane_info["beside"]):
        is_driven = lane_info["route_weight"][n, LIGHT] > 0
        parts.append(samples_of(road, n, beside) if is_driven else new_table(LaneSample, 2))
    samples = joined(LaneSample, parts)
    counts = np.array([len(part) for part in parts])
    firsts = np.cumsum(counts) - counts
    lane_info["samples"] = np.c_[firsts, firsts + counts]
    lane_info["samples_per_metre"] = (counts - 1) / road.lanes["length"]
    lane_info["speed_squared"] = samples["speed_squared"][firsts]
    lane_info["least_speed_squared"] = np.minimum.reduceat(samples["speed_squared"], firsts)
    return samples


def _runs(sorted_owners: Array, count: int) -> Array:
    bounds = np.searchsorted(sorted_owners, np.arange(count + 1))
    return np.column_stack([bounds[:-1], bounds[1:]])


def _choose_lanes(road_map: RoadMap, lane_info: Table[LaneInfo]) -> None:
    """Keep each size to the lanes that it can turn through, and from which it can go on for ever or leave the map."""
    lanes = road_map.description.lanes
    rows = road_map.tables.lanes
    for size, outline in enumerate(SIZES):
        fits = rows["max_curvature"] <= outline.max_curvature
        usable = [bool(fits[n]) and lane.kind == LaneKind.ROAD and lane.reverse_of < 0 for n, lane in enumerate(lanes)]
        usable = _pruned(lanes, usable)
        endless = np.isinf(road_map.router.reach(usable))
        lane_info["route_weight"][:, size] = np.where(endless, 1.0, _EXIT_WEIGHT * np.array(usable))
        lane_info["endless"] |= endless
    weights = lane_info["route_weight"]
    light, heavy = rows["length"] @ (weights == weights.max(initial=_EXIT_WEIGHT))
    if heavy < _HEAVY_NETWORK * light:
        lane_info["route_weight"][:, HEAVY] = 0


def _pruned(lanes: Sequence[Lane], usable: list[bool]) -> list[bool]:
    """Take away the usable lanes that lead only to unusable ones, until there are none."""
    while True:
        stuck = [n for n, lane in enumerate(lanes) if usable[n] and _leads_nowhere(lanes, lane, usable)]
        if not stuck:
            return usable
        for n in stuck:
            usable[n] = False


def _leads_nowhere(lanes: Sequence[Lane], lane: Lane, usable: Sequence[bool]) -> bool:
    onward = [n for n in lane.successors if lanes[n].kind == LaneKind.ROAD and lanes[n].reverse_of < 0]
    return bool(onward) and not any(usable[n] for n in onward)


def _spans(road_map: RoadMap, lane_info: Table[LaneInfo], zones: Table[ConflictZone]) -> Table[ConflictSpan]:
    """Merge the zones that overlap on each lane."""
    spans = new_table(ConflictSpan, len(zones))
    spans["start"] = math.inf
    firsts = spans["first"]
    lasts = spans["last"]
    starts = spans["start"]
    owners: list[int] = []
    lengths = road_map.tables.lanes["length"].tolist()
    ordered = zones[np.lexsort((zones["first"], zones["lane"]))]
    n = -1
    for lane, size, first, last in ordered[["lane", "size", "first", "last"]].tolist():
        if n < 0 or owners[n] != lane or first > lasts[n]:
            n += 1
            owners.append(lane)
            firsts[n] = first
            lasts[n] = last
        starts[n, size] = min(starts[n, size], first)
        lasts[n] = min(max(lasts[n], last), lengths[lane])
    lane_info["spans"] = _runs(np.array(owners), len(lane_info))
    return spans[: len(owners)]


def _discourage_roundabouts(road_map: RoadMap, lane_info: Table[LaneInfo], spans: Table[ConflictSpan]) -> None:
    """On a loop with nowhere to wait, a car holds up every entrance that it passes. So most take the first exit."""
    covered = np.array([(spans["last"][a:b] - spans["first"][a:b]).sum() for a, b in lane_info["spans"]])
    crowded = (road_map.tables.lanes["length"] - covered < 10.0) & (lane_info["route_weight"][:, LIGHT] > 0)
    looping = np.isinf(road_map.router.reach(crowded.tolist()))
    lane_info["route_weight"][looping] *= 0.02
    # A truck may get in and find every exit too tight.
    usable = _pruned(road_map.description.lanes, ((lane_info["route_weight"][:, HEAVY] > 0) & ~looping).tolist())
    lane_info["route_weight"][:, HEAVY] *= usable


def _pair_lanes(road_map: RoadMap, lane_info: Table[LaneInfo]) -> None:
    """Find where cars may change lanes, and where they have to."""
    lanes = road_map.description.lanes
    lengths = road_map.tables.lanes["length"].tolist()
    driven = (lane_info["route_weight"][:, LIGHT] > 0).tolist()
    beside = [[n if n >= 0 and driven[n] else -1 for n in (lane.left, lane.right)] for lane in lanes]
    allowed = [(lane.may_change_left, lane.may_change_right) for lane in lanes]

    def open_for(lane: int, side: int) -> float:
        distance = 0.0
        enough = lengths[lane] + _LONGEST_CHANGE
        while distance < enough and driven[lane] and beside[lane][side] >= 0 and allowed[lane][side]:
            other = beside[lane][side]
            distance += lengths[lane]
            onward = lanes[lane].successors
            if len(onward) != 1 or lanes[other].successors != (beside[onward[0]][side],):
                break
            lane = onward[0]
        other = beside[lane][side]
        return distance if other < 0 or beside[other][1 - side] == lane else 0.0

    def dropped_in(lane: int) -> float:
        distance = lengths[lane]
        enough = lengths[lane] + 2 * _LONGEST_CHANGE
        while distance < enough and len(lanes[lane].successors) == 1:
            lane = lanes[lane].successors[0]
            distance += lengths[lane]
        others_go_on = any(n >= 0 and lanes[n].successors for n in beside[lane])
        return distance if others_go_on and not lanes[lane].successors else math.inf

    lane_info["beside"] = beside
    lane_info["open_for"] = [[open_for(n, side) for side in (LEFT, RIGHT)] for n in range(len(lanes))]
    lane_info["dropped_in"] = [dropped_in(n) if driven[n] else math.inf for n in range(len(lanes))]
    lane_info["route_weight"][np.isfinite(lane_info["dropped_in"])] *= 0.01


def _measure_conflict_distances(road_map: RoadMap, lane_info: Table[LaneInfo], spans: Table[ConflictSpan]) -> None:
    """Search upstream by Dijkstra's method, from every span and stop line."""
    road = road_map.tables
    queue = [(float(spans["first"][a]), n) for n, (a, b) in enumerate(lane_info["spans"]) if a < b]
    queue += [(float(road.stops["s"][a]), n) for n, (a, b) in enumerate(road.lanes["stops"]) if a < b]
    heapq.heapify(queue)
    distance_to_conflict = [math.inf] * len(lane_info)
    after = [math.inf] * len(lane_info)
    while queue:
        distance, lane = heapq.heappop(queue)
        if distance < distance_to_conflict[lane]:
            distance_to_conflict[lane] = distance
            for before in road.links[slice(*road.lanes["predecessors"][lane])].tolist():
                after[before] = min(after[before], distance)
                heapq.heappush(queue, (distance + float(road.lanes["length"][before]), before))
    lane_info["distance_to_conflict"] = distance_to_conflict
    lane_info["conflict_beyond"] = after
