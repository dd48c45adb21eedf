"""Which lanes an entity takes next, and its offset from them during a lateral transition."""

import math

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.entities import CUBIC, ROAMING, SINUSOIDAL, Control, LaneFollowing, LateralTransition


def lane_reach(road_map: RoadMap, max_curvature: float) -> Array:
    """Return how far a vehicle that can turn this sharply can drive from the start of each lane."""
    lanes = road_map.tables.lanes
    usable = (lanes["kind"] == LaneKind.ROAD) & (lanes["max_curvature"] <= max_curvature)
    return np.array(road_map.router.reach(usable.tolist()))


def ego_start(road_map: RoadMap, reach: Array) -> tuple[int, float]:
    """Return the lane and s at which the ego starts when no scenario says.

    It is the first long lane that is no part of a junction, among those from which one can drive farthest.
    """
    lanes = road_map.tables.lanes
    if not reach.any():
        raise InvalidMapError(f"{road_map.path}: no lane is a road that the ego can drive")
    free = [not is_crossed(road_map, n) for n in range(len(lanes))]
    lane = max(range(len(lanes)), key=lambda n: (reach[n], free[n], min(lanes["length"][n], 30.0)))
    return lane, min(2.0, float(lanes["length"][lane]) / 2)


def is_crossed(road_map: RoadMap, lane: int) -> bool:
    lanes = road_map.description.lanes
    return any(lanes[other].kind == LaneKind.ROAD for other in lanes[lane].conflicts)


def lane_change_length(speed: float, room: float) -> float:
    """Return the metres over which an entity makes a lane change that its route needs."""
    return max(min(10 + 3 * abs(speed), room), 8.0)


def set_lateral(
    lanes: LaneFollowing, start: float, end: float, shape: int, seconds: float = math.inf, metres: float = math.inf
) -> None:
    """Begin a lateral transition that takes a time or a distance. With neither it makes no progress."""
    lateral = lanes["lateral"]
    lateral["start"] = start
    lateral["end"] = end
    lateral["shape"] = shape
    lateral["progress"] = 0.0
    lateral["per_second"] = 1 / seconds
    lateral["per_metre"] = 1 / metres


@kernel
def move_up(control: LaneFollowing, lane: int) -> None:
    """Make `lane` the first of the route. If it is not on the route, the route is dropped."""
    route = control.route
    passed = 0
    while passed < len(route) and route[passed] != lane:
        passed += 1
    if passed > 0:
        drop_lanes(control, passed)
        route[0] = lane


@kernel
def drop_lanes(control: LaneFollowing, count: int) -> None:
    """Take the first lanes off the route."""
    route = control.route
    control.goal_at = max(control.goal_at - count, -1)
    for n in range(len(route)):
        route[n] = route[n + count] if n + count < len(route) else -1


@kernel
def fill_route(road: Road, reach: Array, control: Control) -> None:
    """Choose more lanes: straight on, or when roaming at random, but into a dead end only if there is no other way."""
    if control.mode != ROAMING:
        fill_straight_on(road, control)
        return
    route = control.route
    for n in range(1, len(route)):
        if route[n] < 0 <= route[n - 1]:
            route[n] = _choose_successor(road, reach, control, route[n - 1])


@kernel
def fill_straight_on(road: Road, control: LaneFollowing) -> None:
    route = control.route
    for n in range(1, len(route)):
        if route[n] < 0 <= route[n - 1]:
            route[n] = road.lanes[route[n - 1]].straight_on


@kernel
def offset_at(lateral: LateralTransition, progress: float) -> tuple[float, float]:
    """Return the offset of a sideways move at some progress, and its derivative with respect to that."""
    if progress >= 1:
        return lateral.end, 0.0
    share, rate = eased(lateral.shape, progress)
    return lateral.start + share * (lateral.end - lateral.start), rate * (lateral.end - lateral.start)


@kernel
def eased(shape: int, t: float) -> tuple[float, float]:
    """Return a transition from 0 to 1, and its derivative."""
    if shape == CUBIC:
        return t * t * (3 - 2 * t), 6 * t * (1 - t)
    if shape == SINUSOIDAL:
        return (1 - math.cos(math.pi * t)) / 2, math.pi / 2 * math.sin(math.pi * t)
    return t, 1.0


@kernel
def _choose_successor(road: Road, reach: Array, control: Control, lane: int) -> int:
    chosen = -1
    farthest = 0.0
    ties = 0
    for n in range(road.lanes[lane].successors[0], road.lanes[lane].successors[1]):
        onward = road.links[n]
        if reach[onward] > farthest:
            chosen = onward
            farthest = reach[onward]
            ties = 1
        elif reach[onward] == farthest and ties > 0:
            ties += 1
            if uniform(control) * ties < 1:
                chosen = onward
    return chosen


@kernel
def uniform(control: Control) -> float:
    """Return the next number in [0, 1) of the entity's own stream, a 64-bit linear congruential generator."""
    control.random = control.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (control.random >> np.uint64(11)) / 2.0**53
