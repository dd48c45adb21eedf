"""How fast to drive: the law of the ego's built-in driver.

Every limit ahead is a speed v_i at a distance d_i, and allows sqrt(v_i^2 + 2 b d) at the distance d before it. The
driver aims for the least allowed speed one reaction time ahead, which is Gipps's model (1981) in continuous time.

Where lanes cross or merge it gives way to a scenario's entities, which take no turns. Its turn among background
traffic is settled in `idm.junctions`, and reaches it as its `stop_distance`.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import IDM, Control, Entity, Scene, front_extent
from sim_nodes.world.lookahead import nearest_obstacle, next_stop, route_end

_ROAD = int(LaneKind.ROAD)
_REACTION = 0.7  # s
QUICK_REACTION = 0.45  # It closes in on a scenario's speed with this time constant, in s.
_HEADWAY = 0.6  # It follows by this many seconds more than its reaction time.
# It stops this far behind another entity, before a line, and short of its `stop_distance`.
_STANDING_GAP = 2.5  # m
_LINE_GAP = 1.0  # m
_STOP_GAP = 0.5  # m
_HARDEST_BRAKING = 8.0  # m/s²


class Style(NamedTuple):
    max_speed: float
    acceleration: float
    deceleration: float
    lateral_acceleration: float
    curvature_rate: float  # How fast the steering can follow a tightening bend, in 1/(m s).


@kernel
def wanted_acceleration(road: Road, scene: Scene, me: int, style: Style) -> float:
    entity = scene.entities[me]
    control = scene.controls[me]
    v = max(entity.speed, 0.0)
    front = front_extent(entity)
    acceleration = min(style.acceleration, control.max_acceleration)
    deceleration = clip(control.max_deceleration, 0.1, style.deceleration)
    style = Style(style.max_speed, acceleration, deceleration, style.lateral_acceleration, style.curvature_rate)
    horizon = front + v * v / (2 * style.deceleration) + v * (_REACTION + _HEADWAY) + 8.0
    wanted = min(
        (_road_speed(road, entity, control, style, horizon) - v) / _REACTION, _towards_target(control, v, style)
    )
    if control.goal_at >= 0:
        to_goal = control.goal_s - control.s
        for n in range(control.goal_at):
            to_goal += road.lanes[control.route[n]].length
        wanted = min(wanted, _approach(v, to_goal, 0.0, style.deceleration))
    if control.stop_distance < horizon:
        wanted = min(wanted, _approach(v, control.stop_distance - _STOP_GAP, 0.0, style.deceleration))
    if control.blind:
        return max(wanted, -_HARDEST_BRAKING)

    leader = nearest_obstacle(road, scene, me, horizon, True)
    if leader.entity >= 0:
        gap = leader.distance - front - _STANDING_GAP - _HEADWAY * max(min(v, leader.speed), 0.0)
        wanted = min(wanted, _approach(v, gap, max(leader.speed, 0.0), style.deceleration))
    stop = next_stop(road, scene, me, horizon)
    line = min(stop, _wait_at_junction(road, scene, me, horizon, stop))
    if control.goal_at < 0:
        line = min(line, route_end(road, control))
    if line < horizon:
        wanted = min(wanted, _approach(v, line - front - _LINE_GAP, 0.0, style.deceleration))
    return max(wanted, -_HARDEST_BRAKING)


@kernel
def _towards_target(control: Control, v: float, style: Style) -> float:
    """Return the acceleration towards the speed that a scenario has set, at its rate."""
    if math.isnan(control.target_speed):
        return style.acceleration
    up = style.acceleration if math.isnan(control.ramp) else control.ramp
    down = style.deceleration if math.isnan(control.ramp) else control.ramp
    if control.target_speed <= 0 and v < 0.3:
        return -min(max(down, 0.5), style.deceleration)
    return clip((control.target_speed - v) / QUICK_REACTION, -down, up)


@kernel
def _approach(v: float, gap: float, target: float, b: float) -> float:
    """Return the acceleration that brings the speed down to `target` within `gap`."""
    if gap < 0.3 and v < 0.3 and target < 0.1:
        return -b  # It is near enough, so it stands. The law below would inch up for ever.
    allowed = math.sqrt(max(target * target + 2 * b * (gap - v * _REACTION), 0.0))
    needed = (target * target - v * v) / (2 * max(gap + 0.5, 0.1))
    return min((allowed - v) / _REACTION, needed if needed < -b else math.inf)


@kernel
def _road_speed(road: Road, entity: Entity, control: Control, style: Style, horizon: float) -> float:
    """Return the speed that the limits and bends of the route allow."""
    has_target = not math.isnan(control.target_speed)  # A scenario's speed takes the place of the limits.
    least = min(style.max_speed, control.max_speed) ** 2
    start = -control.s
    preview = max(entity.speed, 0.0) * _REACTION + 1.0
    for lane in control.route:
        if lane < 0 or start > horizon:
            break
        row = road.lanes[lane]
        if not has_target:
            least = min(least, row.speed_limit**2 + 2 * style.deceleration * max(start - preview, 0.0))
        first = row.knots[0]
        count = row.knots[1] - row.knots[0]
        for n in range(max(int(-start / row.spacing), 0), min(int((horizon - start) / row.spacing) + 1, count - 1)):
            here = road.knots[first + n].curvature
            onward = road.knots[first + n + 1].curvature
            steerable = style.curvature_rate * row.spacing / (abs(onward - here) + 1e-9)
            cornering = style.lateral_acceleration / (abs(here) + 1e-9)
            room = 2 * style.deceleration * max(start + n * row.spacing - preview, 0.0)
            least = min(least, max(min(cornering, steerable * steerable), 0.25) + room)
        start += row.length
    return math.sqrt(least)


@kernel
def _wait_at_junction(road: Road, scene: Scene, me: int, approach: float, stop: float) -> float:
    """Return the distance to the next run of junction lanes if `me` must wait there, or else infinity."""
    control = scene.controls[me]
    front = front_extent(scene.entities[me])
    entry = math.inf
    start = -control.s
    for lane in control.route:
        if lane < 0 or (entry == math.inf and start > approach):
            break
        if _contested(road, lane):
            if entry == math.inf and start < front:
                break  # It is too late to give way.
            if entry == math.inf and stop < start + road.lanes[lane].length:
                return start if stop > start + 2 else math.inf  # A light or sign comes first.
            entry = min(entry, start)
            if _crossed(road, scene, me, lane):
                return entry
        elif entry < math.inf:
            break
        start += road.lanes[lane].length
    return math.inf


@kernel
def _crossed(road: Road, scene: Scene, me: int, lane: int) -> bool:
    for n in range(len(scene.entities)):
        other = scene.entities[n]
        if n != me and scene.controls[n].controller != IDM and abs(other.speed) > 0.1:
            for k in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
                if road.links[k] == other.lane and _conflict(road, lane, other.lane):
                    return True
    return False


@kernel
def _contested(road: Road, lane: int) -> bool:
    for n in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
        if _conflict(road, lane, road.links[n]):
            return True
    return False


@kernel
def _conflict(road: Road, lane: int, other: int) -> bool:
    """Lanes that diverge overlap too, but there it is enough to follow the car in front."""
    a = road.lanes[lane].predecessors
    b = road.lanes[other].predecessors
    diverge = a[0] < a[1] and b[0] < b[1] and road.links[a[0]] == road.links[b[0]]
    return road.lanes[other].kind == _ROAD and not diverge
