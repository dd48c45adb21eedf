"""Looking along a strip beside the ego before moving into it, ahead and behind."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.ego_driver.course import (
    MOST_POINTS,
    SPACING,
    Course,
    CoursePoint,
    Size,
    along_lanes,
    first_contact,
    middle_height,
)
from sim_nodes.controllers.ego_driver.forecast import forecast_of, foreseen
from sim_nodes.controllers.ego_driver.survey import Terrain
from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.geometry.boxes import Rectangle
from sim_nodes.road.lanes import Road
from sim_nodes.road.matching import Match
from sim_nodes.world.entities import Control, Entity, Scene, are_connected, extent, footprint
from sim_nodes.world.routes import fill_straight_on
from sim_nodes.world.world import World

SIDE_CLEARANCE = 0.5  # This many metres beside the strip must be free too.
_FASTEST = 40.0  # The driver looks far enough to see those who come at this many m/s.
_JOINING = 3  # Those who will have entered the strip after so many seconds count as in it.
_FOLLOWER_TIME = 8.0  # A follower need not brake, so it must not catch up within this many seconds.
_HEADWAY = 0.5  # s
_GAP = 1.5  # m
_NO_TERRAIN = new_table(Terrain, 0)


class Strip(NamedTuple):
    """A strip as wide as the ego. It begins abreast of the ego, and follows its route if it is on that lane."""

    lane: int
    s: float
    offset: float  # It is to the lane's left.
    way: float  # It is 1 if the ego goes along the lane, and -1 if against.


class Sighting(Row):
    """Somebody in a strip. Distances are from the ego's reference point, in its direction of travel."""

    entity: int
    near: float  # The least distance of its box, which is negative behind.
    far: float
    right: float  # The least offset of its box from the lane's middle, to the left of the ego's travel.
    left: float
    speed: float


class Move(NamedTuple):
    """The ego means to be in a strip for this long."""

    seconds: float
    metres: float


def ego_size(world: World) -> Size:
    body = world.bodies[world.ego]
    front = body.centre[0] + body.size[0] / 2
    return Size(front, body.size[0] - front, body.size[1] / 2 + abs(body.centre[1]))


def own_strip(world: World, offset: float) -> Strip:
    control = world.controls[world.ego]
    return Strip(int(control["route"][0]), float(control["s"]), offset, float(control["facing"]))


def strip_on(world: World, place: Match, offset: float) -> Strip:
    """Return the strip at an offset from the lane on which the ego is abreast of `place`."""
    lane = world.map.tables.lanes[place.lane]
    knot = world.map.knots(place.lane)[round(place.s / lane["spacing"])]
    heading = world.entities["heading"].item(world.ego)
    way = math.copysign(1.0, knot["dx"] * math.cos(heading) + knot["dy"] * math.sin(heading))
    return Strip(place.lane, float(place.s), float(offset), way)


def sightings(world: World, strip: Strip, clearance: float, reach: float) -> Table[Sighting]:
    """Return all who are within `reach` metres in the strip, or about to enter it, the nearest ahead first."""
    half_width = ego_size(world).half_width + clearance
    points = new_table(CoursePoint, min(int(2 * reach / SPACING) + 2, MOST_POINTS))
    found = new_table(Sighting, len(world.entities))
    scratch = new_table(Control, 1)
    count = _look(
        world.map.tables, world.scene(), strip, (half_width, float(reach)), points, _NO_TERRAIN, scratch, found
    )
    return found[np.argsort(found["near"][:count], kind="stable")]


def first_in_the_way(world: World, strip: Strip, move: Move) -> Sighting | None:
    """Return somebody who makes it unsafe to move into the strip now, if all keep their speeds."""
    front, rear, half_width = ego_size(world)
    v = max(world.entities["speed"].item(world.ego), 0.0)
    seconds_behind = max(move.seconds, _FOLLOWER_TIME)
    here = strip.way * (world.place_beside(world.ego, strip.lane, math.inf) or Match(*strip[:3])).offset
    for other in sightings(world, strip, SIDE_CLEARANCE, move.metres + _FASTEST * seconds_behind):
        speed = other["speed"]
        if speed > -1 and other["right"] < here + half_width and other["left"] > here - half_width:
            continue  # It is in the ego's present strip too, where the driver minds it anyway.
        if other["far"] < -rear:
            gap = -rear - other["far"] - max(speed - v, 0.0) * seconds_behind - _HEADWAY * max(speed, 0.0)
        else:
            gap = other["near"] - front - max(move.metres - speed * move.seconds, 0.0) - _HEADWAY * v
        if gap < _GAP:
            return other
    return None


@kernel
def _look(
    road: Road,
    scene: Scene,
    strip: Strip,
    bounds: tuple[float, float],
    points: Table[CoursePoint],
    no_terrain: Table[Terrain],
    scratch: Table[Control],
    found: Table[Sighting],
) -> int:
    """Fill `found`, and return its count. `bounds` are the strip's half width, and its length each way."""
    half_width, reach = bounds
    ego = scene.entities[scene.ego]
    route = scene.controls[scene.ego].route
    lanes = scratch[0]
    for n in range(len(route)):
        lanes.route[n] = route[n] if route[0] == strip.lane else -1
    lanes.route[0] = strip.lane
    lanes.s = strip.s
    fill_straight_on(road, lanes)
    count = 0
    for sense in (1.0, -1.0):
        course = along_lanes(road, no_terrain, lanes, sense * strip.way, reach, points)
        for n in range(len(course.points)):
            course.points[n].offset = sense * strip.way * strip.offset
        for n in range(len(scene.entities)):
            other = scene.entities[n]
            is_near = max(abs(other.x - ego.x), abs(other.y - ego.y)) < reach + extent(other)
            if n != scene.ego and other.present and is_near and not are_connected(ego, other):
                if count < len(found) and _enters(road, other, course, half_width, min(reach, course.end + 10.0)):
                    _measure(other, course, sense, found[count])
                    found[count].entity = n
                    # One who is abreast of the ego is seen both ways.
                    if sense * (found[count].near + found[count].far) >= 0:
                        count += 1
    return count


@inner
def _enters(road: Road, other: Entity, course: Course, half_width: float, reach: float) -> bool:
    if first_contact(course, footprint(other), middle_height(other), half_width, 0.0, reach).near < math.inf:
        return True
    if other.speed == 0:
        return False
    forecast = forecast_of(road, other, False)
    for seconds in range(1, _JOINING + 1):
        then = foreseen(road, other, forecast, float(seconds))
        if first_contact(course, then.box, then.z, half_width, 0.0, reach).near < math.inf:
            return True
    return False


@inner
def _measure(other: Entity, course: Course, sense: float, sighting: Sighting) -> None:
    """Take a box's corners and the middles of its sides, since in a bend either may reach farthest."""
    box = footprint(other)
    sighting.near = sighting.right = math.inf
    sighting.far = sighting.left = -math.inf
    for ahead in (-1.0, 0.0, 1.0):
        for left in (-1.0, 1.0):
            x, y = _on_outline(box, ahead, left)
            point = _nearest_point(course.points, x, y)
            distance = sense * (point.distance + (x - point.x) * point.cos + (y - point.y) * point.sin)
            offset = sense * ((y - point.y) * point.cos - (x - point.x) * point.sin)
            sighting.near = min(sighting.near, distance)
            sighting.far = max(sighting.far, distance)
            sighting.right = min(sighting.right, offset)
            sighting.left = max(sighting.left, offset)
    point = _nearest_point(course.points, box.x, box.y)
    sighting.speed = sense * other.speed * (point.cos * box.cos + point.sin * box.sin)


@inner
def _on_outline(box: Rectangle, ahead: float, left: float) -> tuple[float, float]:
    along = ahead * box.half_length
    across = left * box.half_width
    return box.x + along * box.cos - across * box.sin, box.y + along * box.sin + across * box.cos


@inner
def _nearest_point(points: Table[CoursePoint], x: float, y: float) -> CoursePoint:
    """On a ring, a later lap is no nearer than the first."""
    nearest = 0
    least = math.inf
    n = 0
    while n < len(points):
        distance = math.hypot(x - points[n].x, y - points[n].y)
        if distance < least - 1e-6:
            nearest = n
            least = distance
        n += max(int((distance - least) / SPACING), 1)
    return points[nearest]
