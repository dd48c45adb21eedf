"""Where another road user will be, judged only by what can be seen of it: its pose, its speed and its acceleration.

A vehicle on a lane follows that lane, straight on at a fork, and goes on drifting across it as far as the middle of
the next lane. Anything else goes straight on.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.course import middle_height
from sim_nodes.core.jit import inner
from sim_nodes.geometry.boxes import Rectangle
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.lanes import Road, centre_at, curvature_of, knot_near
from sim_nodes.world.bodies import Kind
from sim_nodes.world.entities import Entity, footprint_at

_VEHICLE = int(Kind.VEHICLE)
_FOLLOWS_LANE = math.cos(math.radians(35))
_SURGE = 1.5  # It is taken to keep speeding up, or swerving harder, for this many seconds. It brakes until it stands.
_ONCOMING_DRIFT = 2.0  # An oncoming vehicle is taken to drift for no more seconds than this.
_DRIFTING = 0.02  # m/s
_SWERVING = 0.1  # m/s²
# A step in speed or heading shows as a spike of acceleration, which these bounds cut.
_MOST_ACCELERATION = 3.0  # m/s²
_MOST_BRAKING = 10.0  # m/s²
_MOST_LANES = 30


class Forecast(NamedTuple):
    speed: float  # Its size.
    acceleration: float  # It is negative when the entity slows.
    cos: float  # The direction in which it moves.
    sin: float
    way: float  # It is 1 if the entity moves along its lane, -1 if against, and 0 if it follows none.
    drift: float  # The size of its speed across the lane.
    swerve: float  # The rate at which that grows.
    shift: float  # It drifts at most this far to the lane's left.


class Foreseen(NamedTuple):
    box: Rectangle
    z: float
    speed: float  # It is along the box's heading.


@inner
def forecast_of(road: Road, other: Entity, is_oncoming: bool) -> Forecast:
    speed = math.hypot(other.speed, other.speed_y)
    course = other.heading + math.atan2(other.speed_y, other.speed)
    cos, sin = math.cos(course), math.sin(course)
    direction = math.copysign(1.0, other.speed)
    acceleration = clip(direction * other.acceleration, -_MOST_BRAKING, _MOST_ACCELERATION)
    straight = Forecast(speed, acceleration, cos, sin, 0.0, 0.0, 0.0, 0.0)
    if other.kind != _VEHICLE or other.lane < 0:
        return straight
    centre = centre_at(road, other.lane, other.s)
    level = math.hypot(centre.dx, centre.dy)
    along = (centre.dx * cos + centre.dy * sin) / level
    if abs(along) < _FOLLOWS_LANE:
        return straight

    way = math.copysign(1.0, along)
    drift = speed * (centre.dx * sin - centre.dy * cos) / level
    side = math.copysign(1.0, drift)
    curvature = curvature_of(centre)
    cornering = (speed * along) ** 2 * curvature / max(1 - curvature * other.offset, 0.2)
    swerve = min(side * (way * direction * other.acceleration_y - cornering), _MOST_ACCELERATION)
    if swerve < _SWERVING or is_oncoming:
        swerve = 0.0
    knot = knot_near(road, other.lane, other.s)
    room = knot.left + knot.right - side * other.offset
    if side * other.offset < 0 and swerve == 0:  # It is on its way to the middle of its own lane.
        room = abs(other.offset)
    if is_oncoming:
        room = min(room, abs(drift) * _ONCOMING_DRIFT)
    if abs(drift) < _DRIFTING:
        room = 0.0
    return Forecast(speed * abs(along), acceleration, cos, sin, way, abs(drift), swerve, side * max(room, 0.0))


@inner
def foreseen(road: Road, other: Entity, forecast: Forecast, seconds: float) -> Foreseen:
    distance, speed = travel(forecast.speed, forecast.acceleration, seconds)
    speed = math.copysign(speed, other.speed)
    if forecast.way == 0:
        box = footprint_at(other, other.x + distance * forecast.cos, other.y + distance * forecast.sin, other.heading)
        ahead = forecast.cos * box.cos + forecast.sin * box.sin
        return Foreseen(box, middle_height(other) - distance * ahead * math.sin(other.pitch), abs(speed) * ahead)
    drifted, _ = travel(forecast.drift, forecast.swerve, seconds)
    if forecast.acceleration < 0:  # A vehicle that stands cannot drift.
        drifted = min(drifted, distance)
    offset = other.offset + math.copysign(min(drifted, abs(forecast.shift)), forecast.shift)
    lane, s = _carried_over(road, other.lane, other.s + forecast.way * distance)
    centre = centre_at(road, lane, s)
    heading = math.atan2(centre.dy, centre.dx)
    x, y = centre.x - offset * math.sin(heading), centre.y + offset * math.cos(heading)
    if drifted < abs(forecast.shift):  # Its nose leads the way across.
        heading += forecast.way * math.copysign(math.atan2(forecast.drift, forecast.speed), forecast.shift)
    if forecast.way * other.speed < 0:
        heading += math.pi
    return Foreseen(footprint_at(other, x, y, heading), centre.z, speed)


@inner
def travel(speed: float, acceleration: float, seconds: float) -> tuple[float, float]:
    """Return the distance that is covered in this time, and the speed then."""
    changing = min(seconds, _SURGE if acceleration >= 0 else -speed / acceleration)
    final = max(speed + acceleration * changing, 0.0)
    return (speed + final) / 2 * changing + final * (seconds - changing), final


@inner
def _carried_over(road: Road, lane: int, s: float) -> tuple[int, float]:
    for _ in range(_MOST_LANES):
        row = road.lanes[lane]
        if s > row.length and row.straight_on >= 0:
            s -= row.length
            lane = row.straight_on
        elif s < 0 and row.straight_back >= 0:
            lane = row.straight_back
            s += road.lanes[lane].length
        else:
            break
    return lane, s
