"""Keeping the entities that have goals on their routes, with the lane changes that those need."""

import math

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.road.matching import Match
from sim_nodes.world.entities import CUBIC
from sim_nodes.world.route_plan import PULLING_OVER, RoutePlan
from sim_nodes.world.routes import lane_change_length
from sim_nodes.world.world import World


def update_routes(world: World) -> None:
    for n, random in world.random_routes.items():
        _pick_turns(world, n, random)
    for n, plan in list(world.route_plans.items()):
        if n not in world.followers:
            _follow_plan(world, n, plan)


def _follow_plan(world: World, n: int, plan: RoutePlan) -> None:
    speed = abs(float(world.entities["speed"][n]))
    target_lane = plan.update(world.controls[n], speed)
    if target_lane >= 0 and not world.changing_lanes(n):
        _change_lanes(world, n, plan, target_lane, speed)
    if world.is_ego(n):
        _pull_over(world, plan.goal)
    if plan.unreachable:
        problem = f"no route takes '{world.names[n]}' to {plan.unreachable}"
        if world.is_ego(n):
            raise ScenarioAbortedError(problem)
        world.warn(problem)
    if plan.finished:
        del world.route_plans[n]


def _change_lanes(world: World, n: int, plan: RoutePlan, lane: int, speed: float) -> None:
    if world.start_lane_change(n, lane, 0.0) is None:
        return
    control = world.controls[n]
    plan.update(control, speed)
    room = world.map.tables.lanes["length"][lane] - control["s"]
    if world.is_ego(n):
        room = min(room, 0.75 * ego_to_goal(world))
    world.pace_lane_change(n, CUBIC, metres=lane_change_length(speed, room))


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
    """Return the distance along the lanes to the ego's goal, or infinity while that is not in sight."""
    control = world.controls[world.ego]
    at = control["goal_at"]
    if at < 0:
        return math.inf
    return float(world.map.tables.lanes["length"][control["route"][:at]].sum() + control["goal_s"] - control["s"])


def _pull_over(world: World, goal: Match) -> None:
    """Ease over to the offset of a goal that is near."""
    control = world.controls[world.ego]
    if control["route"][0] < 0 or control["facing"] < 0:
        world.warn(f"'{world.names[world.ego]}' has a goal, but is not on a lane and facing along it")
    elif goal.offset and control["lateral"]["end"] != goal.offset and not world.changing_lanes(world.ego):
        room = ego_to_goal(world)
        if 5 < room < PULLING_OVER:
            world.start_lane_change(world.ego, int(control["route"][0]), goal.offset)
            world.pace_lane_change(world.ego, CUBIC, metres=0.8 * room)
