"""Where the ego starts when no scenario says."""

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.road_map import RoadMap


def ego_start(road_map: RoadMap, reach: Array) -> tuple[int, float]:
    """Return the lane and s from which one can drive farthest: the first long lane that is no part of a junction."""
    lanes = road_map.tables.lanes
    if not reach.any():
        raise InvalidMapError(f"{road_map.path}: no lane is a road that the ego can drive")
    free = [not _crossed(road_map, n) for n in range(len(lanes))]
    lane = max(range(len(lanes)), key=lambda n: (reach[n], free[n], min(lanes["length"][n], 30.0)))
    return lane, min(2.0, float(lanes["length"][lane]) / 2)


def _crossed(road_map: RoadMap, lane: int) -> bool:
    lanes = road_map.description.lanes
    return any(lanes[other].kind == LaneKind.ROAD for other in lanes[lane].conflicts)
