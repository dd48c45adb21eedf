"""How fast to drive: the law of the ego's built-in driver.

Every limit ahead is a speed v_i at a distance d_i, and allows sqrt(v_i^2 + 2 b d) at the distance d before it. The
driver aims for the least allowed speed one reaction time ahead, which is Gipps's model (1981) in continuous time.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.junctions import wait_at_junction
from sim_nodes.controllers.lookahead import nearest_obstacle, next_stop, route_end
from sim_nodes.core.jit import Row, kernel
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import Scene, front_extent

_REACTION, QUICK_REACTION = 0.7, 0.45  # s
_HEADWAY = 0.6  # s, on top of the reaction time
_STANDING_GAP = 2.5  # m behind another entity
_LINE_GAP = 1.0  # m before a line
_HOLD_GAP = 0.5  # m
_HARDEST_BRAKING = 8.0  # m/s²


class Style(NamedTuple):
    max_speed: float
    acceleration: float
    deceleration: float
    lateral_acceleration: float
    curvature_rate: float  # 1/(m s): how fast the steering can follow a tightening bend


@kernel
def wanted_acceleration(road: Road, scene: Scene, me: int, style: Style) -> float:
    entity = scene.entities[me]
    control = scene.controls[me]
    v = max(entity.speed, 0.0)
    front = front_extent(entity)
    rates = min(style.acceleration, control.max_acceleration), clip(control.max_deceleration, 0.1, style.deceleration)
    style = Style(style.max_speed, rates[0], rates[1], style.lateral_acceleration, style.curvature_rate)
    horizon = front + v * v / (2 * style.deceleration) + v * (_REACTION + _HEADWAY) + 8.0
    wanted = min((_road_speed(road, entity, control, style, horizon) - v) / _REACTION, _as_told(control, v, style))
    if control.goal_at >= 0:
        to_goal = control.goal_s - control.s
        for n in range(control.goal_at):
            to_goal += road.lanes[control.route[n]].length
        wanted = min(wanted, _approach(v, to_goal, 0.0, style.deceleration))
    if control.stop_distance < horizon:
        wanted = min(wanted, _approach(v, control.stop_distance - _HOLD_GAP, 0.0, style.deceleration))
    if control.blind:
        return max(wanted, -_HARDEST_BRAKING)

    leader = nearest_obstacle(road, scene, me, horizon, True)
    if leader.entity >= 0:
        gap = leader.distance - front - _STANDING_GAP - _HEADWAY * max(min(v, leader.speed), 0.0)
        wanted = min(wanted, _approach(v, gap, max(leader.speed, 0.0), style.deceleration))
    stop = next_stop(road, scene, me, horizon)
    line = min(stop, wait_at_junction(road, scene, me, horizon, stop))
    if control.goal_at < 0:
        line = min(line, route_end(road, control))
    if line < horizon:
        wanted = min(wanted, _approach(v, line - front - _LINE_GAP, 0.0, style.deceleration))
    return max(wanted, -_HARDEST_BRAKING)


@kernel
def _as_told(control: Row, v: float, style: Style) -> float:
    """Return the acceleration towards the speed that a scenario has set, at its rate."""
    if math.isnan(control.target_speed):
        return style.acceleration
    up, down = (style.acceleration, style.deceleration) if math.isnan(control.ramp) else (control.ramp, control.ramp)
    if control.target_speed <= 0 and v < 0.3:
        return -min(max(down, 0.5), style.deceleration)
    return clip((control.target_speed - v) / QUICK_REACTION, -down, up)


@kernel
def _approach(v: float, gap: float, target: float, b: float) -> float:
    """Return the acceleration that brings the speed down to `target` within `gap`."""
    if gap < 0.3 and v < 0.3 and target < 0.1:
        return -b  # near enough: stand, where the law below would inch up for ever
    allowed = math.sqrt(max(target * target + 2 * b * (gap - v * _REACTION), 0.0))
    needed = (target * target - v * v) / (2 * max(gap + 0.5, 0.1))
    return min((allowed - v) / _REACTION, needed if needed < -b else math.inf)


@kernel
def _road_speed(road: Road, entity: Row, control: Row, style: Style, horizon: float) -> float:
    """Return the speed that the limits and bends of the route allow."""
    told = not math.isnan(control.target_speed)  # a scenario's speed takes the place of the limits
    least = min(style.max_speed, control.max_speed) ** 2
    start = -control.s
    preview = max(entity.speed, 0.0) * _REACTION + 1.0
    for lane in control.route:
        if lane < 0 or start > horizon:
            break
        row = road.lanes[lane]
        if not told:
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
