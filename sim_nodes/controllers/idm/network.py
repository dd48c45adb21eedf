"""All that background traffic knows of a map, as tables that are made once."""

import heapq
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, KERBSIDE, LIGHT, SIZES, find_zones
from sim_nodes.controllers.idm.lane_samples import LANE_SAMPLE, LEFT, RIGHT, samples_of
from sim_nodes.core.jit import inner, table
from sim_nodes.core.tables import Array
from sim_nodes.road.description import Lane, LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.road.road_map import RoadMap

CELL = 24.0  # m of lane that share a place in the index of road users
_LONGEST_CHANGE = 200.0  # m
_EXIT_WEIGHT = 0.3  # of a way that leads off the map, against one that does not
_HEAVY_NETWORK = 0.3  # the share of the roads that must suit buses and trucks for there to be any

LANE_INFO = table(
    samples_per_metre="f8",
    samples=("i8", 2),  # This and the next four are runs of rows, as in LaneRow.
    cells=("i8", 2),
    zones=("i8", (2, 2)),  # There is a run for each size.
    spans=("i8", 2),
    diverges=("i8", 2),
    distance_to_conflict="f8",  # How far from its start the first span or stop line is, by any way.
    conflict_beyond="f8",  # The same distance from its end.
    pace="f8",  # The pace of its first sample.
    least_pace="f8",
    route_weight=("f8", 2),  # How often each size chooses it at a fork, or 0 if that size does not drive it.
    beside=("i8", 2),  # The lanes to the left and right, or -1.
    open_for=("f8", 2),  # How far from its start a change to each of those may go on.
    dropped_in="f8",  # How far from its start it ends while a lane beside it goes on.
    endless="i8",  # It leads to a loop.
    walkable="i8",  # It is a crosswalk with a safe place to wait at each end.
)
# An unbroken stretch of zones. `start` is where those of each size begin, or infinity.
SPAN = table(first="f8", last="f8", start=("f8", 2))


class Network(NamedTuple):
    lanes: Array  # These three are the road's own tables.
    links: Array
    stops: Array
    lane_info: Array  # It has one row for each lane.
    samples: Array
    zones: Array
    spans: Array
    diverges: Array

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
    lane_info = np.zeros(len(lanes), LANE_INFO)
    cells = np.cumsum(road.lanes["length"] // CELL + 1)
    lane_info["cells"] = np.column_stack([np.append(0, cells[:-1]), cells])
    _choose_lanes(road_map, lane_info)

    driven = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.ROAD and lane.reverse_of < 0]
    crosswalks = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.CROSSWALK]
    zones, diverges = find_zones(
        road_map, [driven + crosswalks, np.flatnonzero(lane_info["route_weight"][:, HEAVY]).tolist()]
    )
    lane_info["zones"] = _runs(2 * zones["lane"] + zones["size"], 2 * len(lanes)).reshape(-1, 2, 2)
    lane_info["diverges"] = _runs(diverges["lane"], len(lanes))
    spans = _spans(road_map, lane_info, zones)
    _shun_roundabouts(road_map, lane_info, spans)
    for n in crosswalks:
        own = zones[slice(*lane_info["zones"][n, LIGHT])]
        if len(own) and lanes[n].reverse_of < 0:
            beyond = max(-own["first"].min(), own["last"].max() - road.lanes["length"][n])
            lane_info["walkable"][n] = beyond < KERBSIDE - 0.3

    _pair_lanes(road_map, lane_info)
    samples = _lane_samples(road, lane_info)
    _measure_conflict_distances(road_map, lane_info, spans)
    return Network(road.lanes, road.links, road.stops, lane_info, samples, zones, spans, diverges)


def _lane_samples(road: Road, lane_info: Array) -> Array:
    driven = lane_info["route_weight"][:, LIGHT] > 0
    parts = [
        samples_of(road, n, row) if driven[n] else np.zeros(2, LANE_SAMPLE) for n, row in enumerate(lane_info["beside"])
    ]
    samples = np.concatenate(parts, dtype=LANE_SAMPLE)
    counts = np.array([len(part) for part in parts])
    firsts = np.cumsum(counts) - counts
    lane_info["samples"] = np.c_[firsts, firsts + counts]
    lane_info["samples_per_metre"] = (counts - 1) / road.lanes["length"]
    lane_info["pace"], lane_info["least_pace"] = samples["pace"][firsts], np.minimum.reduceat(samples["pace"], firsts)
    return samples


def _runs(sorted_owners: Array, count: int) -> Array:
    bounds = np.searchsorted(sorted_owners, np.arange(count + 1))
    return np.column_stack([bounds[:-1], bounds[1:]])


def _choose_lanes(road_map: RoadMap, lane_info: Array) -> None:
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
    light, heavy = rows["length"] @ (lane_info["route_weight"] == lane_info["route_weight"].max(initial=_EXIT_WEIGHT))
    if heavy < _HEAVY_NETWORK * light:
        lane_info["route_weight"][:, HEAVY] = 0


def _pruned(lanes: Sequence[Lane], usable: list[bool]) -> list[bool]:
    while stuck := [n for n, lane in enumerate(lanes) if usable[n] and _leads_nowhere(lanes, lane, usable)]:
        for n in stuck:
            usable[n] = False
    return usable


def _leads_nowhere(lanes: Sequence[Lane], lane: Lane, usable: Sequence[bool]) -> bool:
    onward = [n for n in lane.successors if lanes[n].kind == LaneKind.ROAD and lanes[n].reverse_of < 0]
    return bool(onward) and not any(usable[n] for n in onward)


def _spans(road_map: RoadMap, lane_info: Array, zones: Array) -> Array:
    spans: list[tuple[float, float, list[float]]] = []
    owners: list[int] = []
    lengths = road_map.tables.lanes["length"].tolist()
    ordered = zones[np.lexsort((zones["first"], zones["lane"]))]
    for lane, size, first, last in ordered[["lane", "size", "first", "last"]].tolist():
        if not owners or owners[-1] != lane or first > spans[-1][1]:
            spans.append((first, last, [math.inf, math.inf]))
            owners.append(lane)
        begin, end, starts = spans[-1]
        starts[size] = min(starts[size], first)
        spans[-1] = begin, min(max(end, last), lengths[lane]), starts
    lane_info["spans"] = _runs(np.array(owners), len(lane_info))
    return np.array(spans, SPAN)


def _shun_roundabouts(road_map: RoadMap, lane_info: Array, spans: Array) -> None:
    """On a loop with nowhere to wait, a car holds up every entrance that it passes. So most take the first exit."""
    covered = np.array([(spans["last"][a:b] - spans["first"][a:b]).sum() for a, b in lane_info["spans"]])
    crowded = (road_map.tables.lanes["length"] - covered < 10.0) & (lane_info["route_weight"][:, LIGHT] > 0)
    looping = np.isinf(road_map.router.reach(crowded.tolist()))
    lane_info["route_weight"][looping] *= 0.02
    # A truck may get in and find every exit too tight.
    usable = _pruned(road_map.description.lanes, ((lane_info["route_weight"][:, HEAVY] > 0) & ~looping).tolist())
    lane_info["route_weight"][:, HEAVY] *= usable


def _pair_lanes(road_map: RoadMap, lane_info: Array) -> None:
    """Find where cars may change lanes, and where they have to."""
    lanes = road_map.description.lanes
    lengths = road_map.tables.lanes["length"].tolist()
    driven = (lane_info["route_weight"][:, LIGHT] > 0).tolist()
    beside = [[n if n >= 0 and driven[n] else -1 for n in (lane.left, lane.right)] for lane in lanes]
    allowed = [(lane.may_change_left, lane.may_change_right) for lane in lanes]

    def open_for(lane: int, side: int) -> float:
        distance = 0.0
        enough = lengths[lane] + _LONGEST_CHANGE
        while distance < enough and driven[lane] and (other := beside[lane][side]) >= 0 and allowed[lane][side]:
            distance = distance + lengths[lane]
            onward = lanes[lane].successors
            if len(onward) != 1 or lanes[other].successors != (beside[onward[0]][side],):
                break
            lane = onward[0]
        return distance if beside[lane][side] < 0 or beside[beside[lane][side]][1 - side] == lane else 0.0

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


def _measure_conflict_distances(road_map: RoadMap, lane_info: Array, spans: Array) -> None:
    """Dijkstra's search, upstream from every span and stop line."""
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
