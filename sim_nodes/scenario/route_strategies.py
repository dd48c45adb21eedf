"""The standard's other ways from one waypoint to the next: the fastest, that with the fewest junctions, or any."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sim_nodes.core.seeds import stream_seed
from sim_nodes.road.description import Lane
from sim_nodes.road.distances import LaneDistances
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.routing import Router

_USUAL_SPEED = 50 / 3.6  # Times are counted as metres at this many m/s, since a lane change costs metres.
_JUNCTION = 1e6  # A junction costs as much as this many metres.
_SPREAD = 2.0  # A random route is the shortest once each lane's length has a log-normal factor of this sigma.


@lru_cache(maxsize=16)
def distances_by(road_map: RoadMap, strategy: str, seed: int = 0) -> LaneDistances:
    """Return the map's routes, as this strategy chooses them. Only random ones depend on the seed."""
    lanes = road_map.description.lanes
    costs = road_map.tables.lanes["length"].copy()
    if strategy == "fastest":
        costs *= _USUAL_SPEED / np.maximum([lane.speed_limit for lane in lanes], 0.1)
    elif strategy == "leastIntersections":
        costs[_junction_entries(lanes)] += _JUNCTION
    elif strategy == "random":
        costs *= np.random.default_rng(stream_seed(seed, "route strategy")).lognormal(0.0, _SPREAD, len(costs))
    else:
        return road_map.distances
    return LaneDistances(lanes, road_map.tables, Router(lanes, costs.tolist()))


def detour(road_map: RoadMap, start: Match, goal: Match, strategy: str, seed: int) -> list[Match]:
    """Return further waypoints, through which the shortest way is the one that the strategy chooses."""
    if strategy == "shortest" or start.lane < 0 or goal.lane < 0:
        return []
    route = distances_by(road_map, strategy, seed).route(start, goal, True)
    if route is None or route == road_map.distances.route(start, goal, True):
        return []
    lanes = road_map.description.lanes
    lengths = road_map.tables.lanes["length"]
    # A lane counts where the route leaves it at its end. In a junction, a place would be on several lanes.
    left = [lane for lane, onward in itertools.pairwise(route.lanes) if onward in lanes[lane].successors]
    return [Match(lane, lengths.item(lane) / 2, 0.0) for lane in left[1:] if not _is_in_junction(lanes[lane])]


def _is_in_junction(lane: Lane) -> bool:
    """Lanelet2 has no junctions, but Autoware's maps give a turn direction to each lanelet in one."""
    return bool(lane.junction or lane.turn)


def _junction_entries(lanes: Sequence[Lane]) -> list[int]:
    onward = {n for lane in lanes if _is_in_junction(lane) for n in lane.successors}
    return [n for n, lane in enumerate(lanes) if _is_in_junction(lane) and n not in onward]
