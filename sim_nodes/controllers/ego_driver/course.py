"""The course: the line that the ego's rear axle is about to take, as points in the direction of travel.

Steering, the choice of speed and looking out for others all work on it. So they are the same along the lanes and
against them, forwards and in reverse, on a trajectory and on open ground.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.survey import Terrain
from sim_nodes.core.jit import inlined, inner
from sim_nodes.core.tables import Row, Table
from sim_nodes.geometry.boxes import Rectangle
from sim_nodes.geometry.vectors import clip
from sim_nodes.road.description import STOREY
from sim_nodes.road.lanes import Knot, Road
from sim_nodes.world.entities import Entity, LaneFollowing, front_extent
from sim_nodes.world.routes import offset_at

SPACING = 0.5  # Points are at most this many metres apart, as a lane's knots are.
MOST_POINTS = 4096
OPEN_GROUND_SPEED = 10 / 3.6  # This is the speed limit in m/s where there is no lane.
_TOUCH = 0.02  # m


class CoursePoint(Row):
    """A point of a lane's centre line or of a trajectory. Left is the left of the direction of travel."""

    distance: float  # It counts from the ego's reference point.
    x: float
    y: float
    z: float
    cos: float
    sin: float
    offset: float  # The ego means to be this far to the left of the point.
    left: float  # m to the lane's bound
    right: float
    tightening: float  # The size of the curvature's change for each metre.
    speed_limit: float
    terrain: Terrain


class Course(NamedTuple):
    points: Table[CoursePoint]  # The first is abreast of the ego or just behind it. Beyond both ends it runs straight.
    end: float  # The distance at which the lanes end, or infinity.
    error: float  # The ego is this far to the left of where it means to be.
    settling: float  # It makes that up within this many metres.


class Spot(NamedTuple):
    """A place between two of a course's points."""

    before: int  # The index of the point before it.
    x: float
    y: float
    z: float
    cos: float
    sin: float
    offset: float


class Size(NamedTuple):
    """How far the ego reaches from its reference point. In reverse its tail is the front."""

    front: float
    rear: float
    half_width: float


class Contact(NamedTuple):
    """Where a box first reaches into a strip along the course."""

    near: float  # It is infinite if the box does not.
    far: float  # The distance of its other end.
    alignment: float  # The cosine of the angle between its heading and the course.
    aside: float  # How far its middle is from the middle of the strip.


@inner
def size_of(ego: Entity, direction: float) -> Size:
    nose = front_extent(ego)
    tail = ego.box_size[0] - nose
    half_width = ego.box_size[1] / 2 + abs(ego.box_centre[1])
    return Size(nose, tail, half_width) if direction > 0 else Size(tail, nose, half_width)


@inner
def along_lanes(
    road: Road, terrain: Table[Terrain], lanes: LaneFollowing, way: float, length: float, points: Table[CoursePoint]
) -> Course:
    """Lay a course along the route if `way` is 1, and otherwise straight back. `terrain` may be empty."""
    lane = lanes.route[0]
    entry = -lanes.s if way > 0 else lanes.s - road.lanes[lane].length
    count = 0
    lanes_entered = 1
    while True:
        row = road.lanes[lane]
        onward = row.straight_back
        if way > 0:
            onward = lanes.route[lanes_entered] if lanes_entered < len(lanes.route) else -1
        last = row.knots[1] - row.knots[0] - 1
        first = min(max(int(-entry / row.spacing), 0), last - 1)
        for step in range(first, last + 1 if onward < 0 else last):
            n = row.knots[0] + step if way > 0 else row.knots[1] - 1 - step
            point = points[count]
            _take_knot(point, road.knots[n], way)
            point.distance = entry + step * row.spacing
            point.speed_limit = row.speed_limit
            point.tightening = 0.0
            if step < last:
                point.tightening = abs(road.knots[n + int(way)].curvature - road.knots[n].curvature) / row.spacing
            if len(terrain):
                _take_terrain(point.terrain, terrain[n], way)
            count += 1
            if count == len(points) or (count > 1 and point.distance > length):
                return Course(points[:count], math.inf, 0.0, 1.0)
        entry += row.length
        if onward < 0:
            return Course(points[:count], entry, 0.0, 1.0)
        lane = onward
        lanes_entered += 1


@inlined
def _take_knot(point: CoursePoint, knot: Knot, way: float) -> None:
    unit = way / math.sqrt(knot.dx * knot.dx + knot.dy * knot.dy)
    point.x, point.y, point.z = knot.x, knot.y, knot.z
    point.cos, point.sin = knot.dx * unit, knot.dy * unit
    point.offset = 0.0
    point.left = knot.left if way > 0 else knot.right
    point.right = knot.right if way > 0 else knot.left


@inlined
def _take_terrain(mine: Terrain, surveyed: Terrain, way: float) -> None:
    mine.turning = way * surveyed.turning
    mine.dip = surveyed.dip
    mine.bank = way * surveyed.bank
    mine.grade = way * surveyed.grade
    mine.friction = surveyed.friction


@inner
def add_offsets(course: Course, lanes: LaneFollowing, way: float, progress_per_metre: float) -> None:
    """Move the course aside as the lateral transition will."""
    lateral = lanes.lateral
    if lateral.progress < 1 or lateral.end != 0:
        for n in range(len(course.points)):
            point = course.points[n]
            progress = lateral.progress + progress_per_metre * max(point.distance, 0.0)
            point.offset = way * offset_at(lateral, progress)[0]


@inner
def straight_on(ego: Entity, direction: float, points: Table[CoursePoint]) -> Course:
    """Lay a course over open ground, as if that went on as it is under the ego."""
    for n in range(2):
        point = points[n]
        point.distance = n * SPACING
        point.cos, point.sin = direction * math.cos(ego.heading), direction * math.sin(ego.heading)
        point.x, point.y, point.z = ego.x + point.distance * point.cos, ego.y + point.distance * point.sin, ego.z
        point.offset = 0.0
        point.left = math.inf
        point.right = math.inf
        point.tightening = 0.0
        point.speed_limit = OPEN_GROUND_SPEED
        point.terrain.turning = 0.0
        point.terrain.dip = 0.0
        point.terrain.bank = direction * math.sin(ego.roll)
        point.terrain.grade = -direction * math.sin(ego.pitch)
    return Course(points[:2], math.inf, 0.0, 1.0)


@inlined
def spot_at(points: Table[CoursePoint], distance: float, index: int) -> Spot:
    """Return the course at a distance. The search begins at the point `index`, which must not lie beyond it."""
    last = len(points) - 2
    while index < last and points[index + 1].distance <= distance:
        index = min(index + max(int((distance - points[index].distance) / SPACING), 1), last)
    a = points[index]
    b = points[index + 1]
    inside = clip(distance, a.distance, b.distance)
    share = (inside - a.distance) / (b.distance - a.distance)
    cos, sin = a.cos + share * (b.cos - a.cos), a.sin + share * (b.sin - a.sin)
    x = a.x + share * (b.x - a.x) + (distance - inside) * cos
    y = a.y + share * (b.y - a.y) + (distance - inside) * sin
    return Spot(index, x, y, a.z, cos, sin, a.offset + share * (b.offset - a.offset))


@inner
def first_contact(course: Course, box: Rectangle, z: float, half_width: float, start: float, end: float) -> Contact:
    """Return where a box first comes within `half_width` of the course, between two distances. `z` is at its middle."""
    distance = start
    index = 0
    while distance < end:
        spot = spot_at(course.points, distance, index)
        index = spot.before
        offset = spot.offset + course.error * clip(1 - distance / course.settling, 0.0, 1.0)
        dx, dy = box.x - spot.x + offset * spot.sin, box.y - spot.y - offset * spot.cos
        # These two lead to the box's nearest point, in its own axes.
        ahead = _beyond(dx * box.cos + dy * box.sin, box.half_length)
        left = _beyond(dy * box.cos - dx * box.sin, box.half_width)
        gap = math.sqrt(ahead * ahead + left * left) - half_width
        if gap > _TOUCH:
            distance += gap  # The box cannot reach into the strip any sooner.
        elif abs(z - spot.z) > STOREY:
            distance += 1.0
        else:
            cos = spot.cos * box.cos + spot.sin * box.sin
            sin = spot.cos * box.sin - spot.sin * box.cos
            middle = distance + dx * spot.cos + dy * spot.sin
            far = middle + box.half_length * abs(cos) + box.half_width * abs(sin)
            return Contact(distance + ahead * cos - left * sin, far, cos, abs(dy * spot.cos - dx * spot.sin))
    return Contact(math.inf, math.inf, 0.0, 0.0)


@inlined
def middle_height(entity: Entity) -> float:
    """Return the height of the ground under the middle of an entity's box."""
    return entity.z - entity.box_centre[0] * math.sin(entity.pitch)


@inlined
def _beyond(value: float, bound: float) -> float:
    return value - clip(value, -bound, bound)
