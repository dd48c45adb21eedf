"""Keeping the entities that have goals on their route_plans, with the lane changes that those need."""

import math

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.road.matching import Match
from sim_nodes.world.entities import CUBIC
from sim_nodes.world.route_plan import PULLING_OVER
from sim_nodes.world.routes import lane_change_length
from sim_nodes.world.world import World


def update_routes(world: World) -> None:
    for n, random in world.roamers.items():
        _pick_turns(world, n, random)
    for n, route_plan in list(world.route_plans.items()):
        if n in world.followers:
            continue
        control = world.controls[n]
        speed = abs(float(world.entities["speed"][n]))
        beside = route_plan.update(control, speed)
        if beside >= 0 and not world.changing_lanes(n) and world.start_lane_change(n, beside, 0.0) is not None:
            route_plan.update(control, speed)
            room = world.map.tables.lanes["length"][beside] - control["s"]
            room = min(room, 0.75 * ego_to_goal(world)) if world.is_ego(n) else room
            world.pace_lane_change(n, CUBIC, metres=lane_change_length(speed, room))
        if world.is_ego(n):
            _bring_ego_in(world, route_plan.goal)
        if route_plan.unreachable is not None:
            problem = f"no route takes '{world.names[n]}' to lane {world.map.lane_ids[route_plan.unreachable.lane]}"
            if world.is_ego(n):
                raise ScenarioAbortedError(problem)
            world.warn(problem)
        if route_plan.finished:
            del world.route_plans[n]


def _pick_turns(world: World, n: int, random: np.random.Generator) -> None:
    """Fill the end of the route before the driver does, which would go straight on."""
    route = world.controls["route"][n]
    if route[-1] >= 0:
        return
    lanes = world.map.description.lanes
    for k in range(1, len(route)):
        if route[k] < 0 <= route[k - 1] and (choices := lanes[route[k - 1]].successors):
            route[k] = choices[random.integers(len(choices))]


def ego_to_goal(world: World) -> float:
    """Return the distance along the lanes to the ego's goal, or infinity while that is not in sight."""
    control = world.controls[world.ego]
    if (at := control["goal_at"]) < 0:
        return math.inf
    return float(world.map.tables.lanes["length"][control["route"][:at]].sum() + control["goal_s"] - control["s"])


def _bring_ego_in(world: World, goal: Match) -> None:
    """Ease over to the offset of a goal that is near."""
    control = world.controls[world.ego]
    if control["route"][0] < 0 or control["facing"] < 0:
        world.warn(f"'{world.names[world.ego]}' has a goal, but is not on a lane and facing along it")
    elif goal.offset and control["lateral"]["end"] != goal.offset and not world.changing_lanes(world.ego):
        if 5 < (room := ego_to_goal(world)) < PULLING_OVER:
            world.start_lane_change(world.ego, int(control["route"][0]), goal.offset)
            world.pace_lane_change(world.ego, CUBIC, metres=0.8 * room)
