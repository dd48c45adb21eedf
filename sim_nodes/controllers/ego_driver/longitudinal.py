"""How fast to drive: the law of the ego's built-in driver.

Whatever is ahead allows a speed, from which the ego could slow to it in time. The driver aims for the least of these
one reaction time ahead, which is Gipps's model (1981) in continuous time. Speeds here are in the direction of travel.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.cornering import Tyres, road_speeds
from sim_nodes.controllers.ego_driver.course import Course, Size
from sim_nodes.controllers.ego_driver.foresight import FORESIGHT, Pace, giving_way, nearest_in_way
from sim_nodes.controllers.ego_driver.handling import Style
from sim_nodes.core.jit import inner
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import Scene

QUICK_REACTION = 0.45  # It closes in on a scenario's speed with this time constant, in s.
_REACTION = 0.7  # s
_HEADWAY = 0.6  # It follows by this many seconds more than its reaction time.
_STANDING_GAP = 2.5  # It stops this many metres behind another entity.
_RESERVE = 1.25  # For what it has seen late, it brakes this many times as hard as it must.


class Aim(NamedTuple):
    """What the driver wants, before it looks at the road or at others."""

    speed: float  # NaN stands for the speed limit.
    ramp: float  # The acceleration that a scenario asked for, or NaN.
    max_speed: float  # It eases down to this for a manoeuvre.
    stop_distance: float  # Its reference point stops there.


@inner
def horizon_of(v: float, deceleration: float, size: Size) -> float:
    """Return how far ahead anything can make the driver slow."""
    return size.front + v * v / (2 * deceleration) + v * (_REACTION + _HEADWAY) + 8.0


@inner
def course_length(v: float, deceleration: float, size: Size) -> float:
    return max(horizon_of(v, deceleration, size), size.front + (v + 2.0) * FORESIGHT)


@inner
def on_a_free_road(course: Course, v: float, aim: Aim, style: Style, tyres: Tyres) -> float:
    """Return the acceleration that the driver wants with nobody about."""
    speeds = road_speeds(course, style, tyres, v * _REACTION + 1.0)
    wanted = min((speeds.safe - v) / _REACTION, _towards_target(aim, v, style))
    if math.isnan(aim.speed):  # A scenario's speed takes the place of the limits.
        wanted = min(wanted, max((speeds.legal - v) / _REACTION, -_RESERVE * style.deceleration))
    wanted = min(wanted, max((aim.max_speed - v) / QUICK_REACTION, -style.deceleration))
    if speeds.least > 0 and aim.speed != 0:
        wanted = max(wanted, min((speeds.least - v) / _REACTION, style.acceleration))
    if aim.stop_distance < math.inf:
        wanted = min(wanted, _approach(v, aim.stop_distance, 0.0, style.deceleration))
    return wanted


@inner
def among_others(road: Road, scene: Scene, course: Course, size: Size, pace: Pace, style: Style) -> float:
    """Return the acceleration of `pace`, or less if somebody is in the way or soon will be."""
    v = pace.speed
    wanted = pace.acceleration
    leader = nearest_in_way(scene, course, size, horizon_of(v, style.deceleration, size))
    if leader.entity >= 0:
        onward = max(leader.speed, 0.0)
        gap = leader.distance - size.front - _STANDING_GAP
        following = _approach(v, gap - _HEADWAY * min(v, onward), onward, style.deceleration)
        # The room that a car takes by cutting in is won back gently, unless the ego is also closing in on it.
        closing = max(v - onward, 0.0)
        needed = closing * closing / (2 * max(gap - closing * QUICK_REACTION + 0.5, 0.1))
        wanted = min(wanted, max(following, -max(_RESERVE * needed, style.deceleration)))
    return min(wanted, giving_way(road, scene, course, size, Pace(v, wanted, pace.hardest_braking), leader.entity))


@inner
def _towards_target(aim: Aim, v: float, style: Style) -> float:
    """Return the acceleration towards the speed that a scenario has set, at its rate."""
    if math.isnan(aim.speed):
        return style.acceleration
    up = style.acceleration if math.isnan(aim.ramp) else aim.ramp
    down = style.deceleration if math.isnan(aim.ramp) else aim.ramp
    if aim.speed <= 0 and v < 0.3:
        return -min(max(down, 0.5), style.deceleration)
    return clip((aim.speed - v) / QUICK_REACTION, -down, up)


@inner
def _approach(v: float, gap: float, target: float, b: float) -> float:
    """Return the acceleration that brings the speed down to `target` within `gap`."""
    if gap < 0.3 and v < 0.3 and target < 0.1:
        return -b  # It is near enough, so it stands. The law below would inch up for ever.
    allowed = math.sqrt(max(target * target + 2 * b * (gap - v * _REACTION), 0.0))
    needed = (target * target - v * v) / (2 * max(gap + 0.5, 0.1))
    return min((allowed - v) / _REACTION, needed if needed < -b else math.inf)
