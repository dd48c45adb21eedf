"""All that background traffic knows of a map, as tables that are made once."""

import heapq
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.rails import LEFT, RAIL, RIGHT, rails_of
from sim_nodes.controllers.idm.zones import HEAVY, KERBSIDE, LIGHT, SIZES, find_zones
from sim_nodes.core.compiled import Array, table
from sim_nodes.core.inner_kernels import inner
from sim_nodes.road.description import Lane, LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.road.road_map import RoadMap

CELL = 24.0  # m of lane that share a place in the index of road users
_LONGEST_CHANGE = 200.0  # m
_EXIT_APPEAL = 0.3  # of a way that leads off the map, against one that does not
_HEAVY_NETWORK = 0.3  # the share of the roads that must suit buses and trucks for there to be any

COURSE = table(
    rails_a_metre="f8",
    rails=("i8", 2),  # this and the next four are runs of rows, as in LANE
    cells=("i8", 2),
    zones=("i8", (2, 2)),  # for each size
    spans=("i8", 2),
    partings=("i8", 2),
    calm="f8",  # how far from its start the first span or stop line is, by any way
    calm_after="f8",  # the same from its end
    pace="f8",  # the rails' at its start
    least_pace="f8",
    appeal=("f8", 2),  # for each size: how often it is chosen at a fork, and 0 if it is not driven
    beside=("i8", 2),  # the lanes to the left and right, or -1
    open_for=("f8", 2),  # how far from its start a change to each may go on
    dropped_in="f8",  # how far from its start it ends while a lane beside it goes on
    endless="i8",  # it leads to a loop
    walkable="i8",  # a crosswalk with a safe place to wait at each end
)
# An unbroken stretch of zones. `start` is where those of each size begin, or infinity.
SPAN = table(first="f8", last="f8", start=("f8", 2))


class Network(NamedTuple):
    lanes: Array  # these three are the road's
    links: Array
    stops: Array
    courses: Array  # a row a lane
    rails: Array
    zones: Array
    spans: Array
    partings: Array


@inner
def calm_ahead(net: Network, lane: int, s: float) -> float:
    """Return how far one can drive by any way before the next span or stop line: 0 within a span."""
    course, row = net.courses[lane], net.lanes[lane]
    nearest = row.length + course.calm_after
    for n in range(course.spans[0], course.spans[1]):
        if net.spans[n].last > s:
            nearest = min(nearest, net.spans[n].first)
    for n in range(row.stops[0], row.stops[1]):
        if net.stops[n].s > s:
            nearest = min(nearest, net.stops[n].s)
    return max(nearest - s, 0.0)


@lru_cache(maxsize=2)
def network_of(road_map: RoadMap) -> Network:
    road, lanes = road_map.tables, road_map.description.lanes
    courses = np.zeros(len(lanes), COURSE)
    cells = np.cumsum(road.lanes["length"] // CELL + 1)
    courses["cells"] = np.column_stack([np.append(0, cells[:-1]), cells])
    _choose_lanes(road_map, courses)

    driven = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.ROAD and lane.reverse_of < 0]
    crosswalks = [n for n, lane in enumerate(lanes) if lane.kind == LaneKind.CROSSWALK]
    zones, partings = find_zones(road_map, [driven + crosswalks, np.flatnonzero(courses["appeal"][:, HEAVY]).tolist()])
    courses["zones"] = _runs(2 * zones["lane"] + zones["size"], 2 * len(lanes)).reshape(-1, 2, 2)
    courses["partings"] = _runs(partings["lane"], len(lanes))
    spans = _spans(road_map, courses, zones)
    _shun_roundabouts(road_map, courses, spans)
    for n in crosswalks:
        own = zones[slice(*courses["zones"][n, LIGHT])]
        if len(own) and lanes[n].reverse_of < 0:
            beyond = max(-own["first"].min(), own["last"].max() - road.lanes["length"][n])
            courses["walkable"][n] = beyond < KERBSIDE - 0.3

    _pair_lanes(road_map, courses)
    rails = _rails(road, courses)
    _measure_calm(road_map, courses, spans)
    return Network(road.lanes, road.links, road.stops, courses, rails, zones, spans, partings)


def _rails(road: Road, courses: Array) -> Array:
    driven = courses["appeal"][:, LIGHT] > 0
    parts = [rails_of(road, n, row) if driven[n] else np.zeros(2, RAIL) for n, row in enumerate(courses["beside"])]
    rails, counts = np.concatenate(parts, dtype=RAIL), np.array([len(part) for part in parts])
    firsts = np.cumsum(counts) - counts
    courses["rails"], courses["rails_a_metre"] = np.c_[firsts, firsts + counts], (counts - 1) / road.lanes["length"]
    courses["pace"], courses["least_pace"] = rails["pace"][firsts], np.minimum.reduceat(rails["pace"], firsts)
    return rails


def _runs(sorted_owners: Array, count: int) -> Array:
    bounds = np.searchsorted(sorted_owners, np.arange(count + 1))
    return np.column_stack([bounds[:-1], bounds[1:]])


def _choose_lanes(road_map: RoadMap, courses: Array) -> None:
    """Keep each size to the lanes that it can turn through, and from which it can go on for ever or leave the map."""
    lanes, rows = road_map.description.lanes, road_map.tables.lanes
    for size, outline in enumerate(SIZES):
        fits = rows["max_curvature"] <= outline.max_curvature
        usable = [bool(fits[n]) and lane.kind == LaneKind.ROAD and lane.reverse_of < 0 for n, lane in enumerate(lanes)]
        usable = _pruned(lanes, usable)
        endless = np.isinf(road_map.router.reach(usable))
        courses["appeal"][:, size] = np.where(endless, 1.0, _EXIT_APPEAL * np.array(usable))
        courses["endless"] |= endless
    light, heavy = rows["length"] @ (courses["appeal"] == courses["appeal"].max(initial=_EXIT_APPEAL))
    if heavy < _HEAVY_NETWORK * light:
        courses["appeal"][:, HEAVY] = 0


def _pruned(lanes: Sequence[Lane], usable: list[bool]) -> list[bool]:
    while stuck := [n for n, lane in enumerate(lanes) if usable[n] and _leads_nowhere(lanes, lane, usable)]:
        for n in stuck:
            usable[n] = False
    return usable


def _leads_nowhere(lanes: Sequence[Lane], lane: Lane, usable: Sequence[bool]) -> bool:
    onward = [n for n in lane.successors if lanes[n].kind == LaneKind.ROAD and lanes[n].reverse_of < 0]
    return bool(onward) and not any(usable[n] for n in onward)


def _spans(road_map: RoadMap, courses: Array, zones: Array) -> Array:
    spans: list[tuple[float, float, list[float]]] = []
    owners: list[int] = []
    lengths = road_map.tables.lanes["length"].tolist()
    for lane, size, first, last, *_ in zones[np.lexsort((zones["first"], zones["lane"]))].tolist():
        if not owners or owners[-1] != lane or first > spans[-1][1]:
            spans.append((first, last, [math.inf, math.inf]))
            owners.append(lane)
        begin, end, starts = spans[-1]
        starts[size] = min(starts[size], first)
        spans[-1] = begin, min(max(end, last), lengths[lane]), starts
    courses["spans"] = _runs(np.array(owners), len(courses))
    return np.array(spans, SPAN)


def _shun_roundabouts(road_map: RoadMap, courses: Array, spans: Array) -> None:
    """On a loop with nowhere to wait, a car holds up every entrance that it passes. So most take the first exit."""
    covered = np.array([(spans["last"][a:b] - spans["first"][a:b]).sum() for a, b in courses["spans"]])
    crowded = (road_map.tables.lanes["length"] - covered < 10.0) & (courses["appeal"][:, LIGHT] > 0)
    looping = np.isinf(road_map.router.reach(crowded.tolist()))
    courses["appeal"][looping] *= 0.02
    # A truck may get in and find every exit too tight.
    usable = _pruned(road_map.description.lanes, ((courses["appeal"][:, HEAVY] > 0) & ~looping).tolist())
    courses["appeal"][:, HEAVY] *= usable


def _pair_lanes(road_map: RoadMap, courses: Array) -> None:
    """Find where cars may change lanes, and where they have to."""
    lanes, lengths = road_map.description.lanes, road_map.tables.lanes["length"].tolist()
    driven = (courses["appeal"][:, LIGHT] > 0).tolist()
    beside = [[n if n >= 0 and driven[n] else -1 for n in (lane.left, lane.right)] for lane in lanes]
    allowed = [(lane.may_change_left, lane.may_change_right) for lane in lanes]

    def open_for(lane: int, side: int) -> float:
        distance, enough = 0.0, lengths[lane] + _LONGEST_CHANGE
        while distance < enough and driven[lane] and (other := beside[lane][side]) >= 0 and allowed[lane][side]:
            distance, onward = distance + lengths[lane], lanes[lane].successors
            if len(onward) != 1 or lanes[other].successors != (beside[onward[0]][side],):
                break
            lane = onward[0]
        return distance if beside[lane][side] < 0 or beside[beside[lane][side]][1 - side] == lane else 0.0

    def dropped_in(lane: int) -> float:
        distance, enough = lengths[lane], lengths[lane] + 2 * _LONGEST_CHANGE
        while distance < enough and len(lanes[lane].successors) == 1:
            lane = lanes[lane].successors[0]
            distance += lengths[lane]
        others_go_on = any(n >= 0 and lanes[n].successors for n in beside[lane])
        return distance if others_go_on and not lanes[lane].successors else math.inf

    courses["beside"] = beside
    courses["open_for"] = [[open_for(n, side) for side in (LEFT, RIGHT)] for n in range(len(lanes))]
    courses["dropped_in"] = [dropped_in(n) if driven[n] else math.inf for n in range(len(lanes))]
    courses["appeal"][np.isfinite(courses["dropped_in"])] *= 0.01


def _measure_calm(road_map: RoadMap, courses: Array, spans: Array) -> None:
    """Dijkstra's search, upstream from every span and stop line."""
    road = road_map.tables
    queue = [(float(spans["first"][a]), n) for n, (a, b) in enumerate(courses["spans"]) if a < b]
    queue += [(float(road.stops["s"][a]), n) for n, (a, b) in enumerate(road.lanes["stops"]) if a < b]
    heapq.heapify(queue)
    calm, after = [math.inf] * len(courses), [math.inf] * len(courses)
    while queue:
        distance, lane = heapq.heappop(queue)
        if distance < calm[lane]:
            calm[lane] = distance
            for before in road.links[slice(*road.lanes["predecessors"][lane])].tolist():
                after[before] = min(after[before], distance)
                heapq.heappush(queue, (distance + float(road.lanes["length"][before]), before))
    courses["calm"], courses["calm_after"] = calm, after
