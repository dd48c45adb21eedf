"""The ego's place on the lanes that it follows. Between lanes, or beside its own, it is matched to another."""

import math

from sim_nodes.core.jit import inner, kernel
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Pose, Road, centre_at, project
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Match, Matcher, facing_along, match_afresh
from sim_nodes.world.entities import Control, Entity
from sim_nodes.world.lookahead import on_route
from sim_nodes.world.routes import drop_lanes, move_up, offset_at

_ROAD = int(LaneKind.ROAD)
_LONGEST_STEP = 10.0  # A place that is more metres than this from the last, beyond what it drove, comes of a jump.
_ASKEW = 0.3  # It has left its lane if the cosine of its angle to that is less than this.
_LANE_WIDTH = 3.5  # m


@inner
def keep_place(road: Road, ego: Entity, control: Control, progress_per_metre: float, dt: float) -> bool:
    """Follow the ego along its route, or take the lane that it has come to. Return False if it has lost the lanes."""
    lateral = control.lateral
    if lateral.start == lateral.end:  # Unlike other entities, the ego returns to the middle from where it was put.
        _keep_middle(control)
    is_ring = control.route[1] == control.route[0]
    if control.route[0] >= 0 and (lateral.progress < 1 or is_ring or not on_route(control.route, ego.lane)):
        s, offset = project(road, control.route[0], control.s, ego.x, ego.y)
        error = abs(offset - offset_at(lateral, lateral.progress)[0])
        is_near = error < (ego.matching_distance if ego.lane >= 0 else MAX_MATCHING_DISTANCE)
        is_aligned = control.facing * alignment(road, control.route[0], s, ego.heading) > _ASKEW
        if is_near and is_aligned and abs(s - control.s) < _LONGEST_STEP + abs(ego.speed) * dt:
            if lateral.progress < 1:
                lateral.progress += progress_per_metre * abs(s - control.s)
            _move_to(road, control, s)
            return True
        if ego.lane < 0:
            return False
    take_matched_lane(road, ego, control)
    return True


@inner
def take_matched_lane(road: Road, ego: Entity, control: Control) -> None:
    match = Match(ego.lane, ego.s, ego.offset)
    if ego.lane >= 0:
        match = facing_along(road, match, ego.heading)
        control.facing = -1.0 if alignment(road, match.lane, match.s, ego.heading) < 0 else 1.0
    if not on_route(control.route, match.lane):
        _keep_middle(control)
    move_up(control, match.lane)
    control.s = match.s


@inner
def _keep_middle(control: Control) -> None:
    control.lateral.start = 0.0
    control.lateral.end = 0.0
    control.lateral.progress = 1.0


@inner
def _move_to(road: Road, control: Control, s: float) -> None:
    route = control.route
    control.s = s
    while control.s > road.lanes[route[0]].length and route[1] >= 0:
        control.s -= road.lanes[route[0]].length
        drop_lanes(control, 1)
    while control.s < 0 and road.lanes[route[0]].straight_back >= 0:
        for n in range(len(route) - 1, 0, -1):
            route[n] = route[n - 1]
        route[0] = road.lanes[route[1]].straight_back
        control.s += road.lanes[route[0]].length
        if control.goal_at >= 0:
            control.goal_at = control.goal_at + 1 if control.goal_at + 1 < len(route) else -1


@kernel
def alignment(road: Road, lane: int, s: float, heading: float) -> float:
    """Return the cosine of the angle between a heading and a lane."""
    centre = centre_at(road, lane, s)
    return math.cos(heading - math.atan2(centre.dy, centre.dx))


@kernel
def lane_for_heading(road: Road, pose: Pose) -> Match:
    """Return the nearest place, up to two lanes aside, on a lane that runs the way that the pose faces."""
    for lanes_aside in (0.0, -1.0, 1.0, -2.0, 2.0):
        left = lanes_aside * _LANE_WIDTH
        x, y = pose.x - left * math.sin(pose.heading), pose.y + left * math.cos(pose.heading)
        match = match_afresh(road, Pose(x, y, pose.z, 0.0, 0.0, pose.heading), Matcher(_LANE_WIDTH, _ROAD, False))
        if match.lane >= 0 and alignment(road, match.lane, match.s, pose.heading) > 0:
            return Match(match.lane, match.s, match.offset - left)
    return Match(-1, 0.0, 0.0)
