"""Keeping the entities that have goals on their routes, with the lane changes that those need."""

import math

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.entities import CUBIC, Control
from sim_nodes.world.route_plan import RoutePlan
from sim_nodes.world.routes import lane_change_length
from sim_nodes.world.world import World


def update_routes(world: World) -> None:
    """The ego's route plan is left to its driver's `Manoeuvres`."""
    for n, random in world.random_routes.items():
        _pick_turns(world, n, random)
    for n, plan in list(world.route_plans.items()):
        if n not in world.followers and not world.is_ego(n):
            target_lane = update_plan(world, n, plan)
            if target_lane >= 0 and not world.changing_lanes(n):
                begin_lane_change(world, n, plan, target_lane)


def update_plan(world: World, n: int, plan: RoutePlan) -> int:
    """Keep an entity's route right, and return the lane that it should change to now, or -1."""
    target_lane = plan.update(world.controls[n], abs(world.entities["speed"].item(n)))
    if plan.unreachable:
        problem = f"no route takes '{world.names[n]}' to {plan.unreachable}"
        if world.is_ego(n):
            raise ScenarioAbortedError(problem)
        world.warn(problem)
    if plan.finished:
        world.route_plans.pop(n, None)
    return target_lane


def begin_lane_change(world: World, n: int, plan: RoutePlan, lane: int) -> None:
    if world.start_lane_change(n, lane, 0.0) is None:
        return
    update_plan(world, n, plan)
    room = world.map.tables.lanes["length"][lane] - world.controls["s"][n]
    if world.is_ego(n):
        room = min(room, 0.75 * ego_to_goal(world))
    world.pace_lane_change(n, CUBIC, metres=lane_change_length(world.entities["speed"].item(n), room))


def _pick_turns(world: World, n: int, random: np.random.Generator) -> None:
    """Fill the end of the route before the driver does, which would go straight on."""
    route = world.controls["route"][n]
    if route[-1] >= 0:
        return
    lanes = world.map.description.lanes
    for k in range(1, len(route)):
        if route[k] < 0 <= route[k - 1]:
            choices = lanes[route[k - 1]].successors
            if choices:
                route[k] = choices[random.integers(len(choices))]


def ego_to_goal(world: World) -> float:
    return distance_to_goal(world.map, world.controls[world.ego])


def distance_to_goal(road_map: RoadMap, control: Control) -> float:
    """Return the distance along the lanes to an entity's goal, or infinity while that is not in sight."""
    at = control["goal_at"]
    if at < 0:
        return math.inf
    return float(road_map.tables.lanes["length"][control["route"][:at]].sum() + control["goal_s"] - control["s"])
