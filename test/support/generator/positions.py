"""Positions of every type, and the routes and trajectories that are made of them."""

import math

from support.generator.draft import Kinds, xml

ABSOLUTE = Kinds()  # Each maker takes a spot.
RELATIVE = Kinds()  # Each maker takes a spot, and an entity that is at its own start.
NEARBY = Kinds()  # Each maker takes an entity that may be anywhere, and a distance ahead of it.
SHAPES = Kinds()  # Each maker takes an entity, the time of the start or None, and whether the entity is at its start.


def _orientation(draft, spot, counts_from_s):
    """Return an Orientation that faces along the lane. Before revision 1.3, one without a type is absolute."""
    relative = math.pi if counts_from_s and draft.roads.direction(spot) < 0 else 0.0
    if not relative and draft.chance(0.6):
        return None
    type = draft.pick("relative", "absolute", None)
    is_relative = type == "relative" or (type is None and draft.minor >= 3)
    heading = relative if is_relative else draft.roads.pose(spot).heading
    return xml("Orientation", type=type, h=round(heading, 5), p=draft.maybe(0, 0.2), r=draft.maybe(0, 0.2))


@ABSOLUTE.add(4, needs_map=True)
def lane(draft, spot):
    offset = spot.offset or draft.maybe(0)
    place = {"roadId": spot.road, "laneId": spot.lane, "s": draft.number(spot.s), "offset": offset}
    return xml("LanePosition", _orientation(draft, spot, False), **place)


@ABSOLUTE.add(2, needs_map=True)
def road(draft, spot):
    t = draft.number(draft.roads.t(spot))
    return xml("RoadPosition", _orientation(draft, spot, True), roadId=spot.road, s=spot.s, t=t)


@ABSOLUTE.add(3)
def world(draft, spot):
    pose = draft.roads.pose(spot)
    z = draft.maybe(round(pose.z + (draft.maybe(3, 0.03) or 0), 3))
    place = {"x": draft.number(pose.x), "y": round(pose.y, 3), "z": z}
    return xml("WorldPosition", **place, h=round(pose.heading, 5), p=draft.maybe(0, 0.2), r=draft.maybe(0, 0.2))


@ABSOLUTE.add(0.04, since=1, needs_map=True)
def geo(draft, spot):
    reference = draft.roads.map.geo_reference
    if reference is None:
        return None
    pose = draft.roads.pose(spot)
    latitude, longitude, _ = map(float, reference.to_geo(pose.x, pose.y, 0.0))
    orientation = xml("Orientation", type="absolute", h=round(pose.heading, 5))
    if draft.minor == 1:
        angles = {"latitude": math.radians(latitude), "longitude": math.radians(longitude)}
        return xml("GeoPosition", orientation, **angles, height=draft.maybe(0))
    level = {"altitude": draft.maybe(0), "verticalRoadSelection": draft.maybe(0, since=3)}
    return xml("GeoPosition", orientation, latitudeDeg=latitude, longitudeDeg=longitude, **level)


@ABSOLUTE.add(0.7, needs_map=True)
def on_route(draft, spot):
    roads = draft.roads
    start = roads.ahead(spot._replace(offset=0.0), -draft.between(2, 20))
    path_s = round(abs(spot.s - start.s), 3)
    if draft.chance(0.8):
        place = xml("FromLaneCoordinates", pathS=path_s, laneId=spot.lane, laneOffset=spot.offset or None)
        orientation = _orientation(draft, spot, False)
    else:
        place = xml("FromRoadCoordinates", pathS=path_s, t=round(roads.t(spot), 3))
        orientation = _orientation(draft, spot, True)
    return xml("RoutePosition", xml("RouteRef", route(draft, start, lane)), orientation, xml("InRoutePosition", place))


@ABSOLUTE.add(0.5, since=1)
def on_trajectory(draft, spot):
    pose = draft.roads.pose(spot)
    s = draft.between(1, 9)
    t = draft.maybe(draft.between(-1, 1))
    cos = math.cos(pose.heading)
    sin = math.sin(pose.heading)
    vertices = []
    for along in (-s, 10 - s):
        x = pose.x + along * cos + (t or 0) * sin
        y = pose.y + along * sin - (t or 0) * cos
        vertices.append(xml("Vertex/Position/WorldPosition", x=round(x, 3), y=round(y, 3)))
    line = draft.inline_or_entry("Trajectory", xml("Shape/Polyline", *vertices), closed=False)
    return xml("TrajectoryPosition", xml("TrajectoryRef", line), s=s, t=t)


def _displacement(draft, spot, entity):
    """Return the way to a spot in the world's axes, and an Orientation that faces along its lane."""
    there = draft.roads.pose(spot)
    here = draft.roads.pose(entity.spot)
    type = draft.pick("relative", "absolute")
    heading = there.heading - here.heading if type == "relative" else there.heading
    return complex(there.x - here.x, there.y - here.y), xml("Orientation", type=type, h=round(heading, 5))


@RELATIVE.add()
def relative_world(draft, spot, entity):
    way, orientation = _displacement(draft, spot, entity)
    step = {"dx": draft.number(way.real), "dy": round(way.imag, 3)}
    return xml("RelativeWorldPosition", orientation, entityRef=entity.name, **step)


@RELATIVE.add()
def relative_object(draft, spot, entity):
    way, orientation = _displacement(draft, spot, entity)
    heading = draft.roads.pose(entity.spot).heading
    way *= complex(math.cos(heading), -math.sin(heading))
    step = {"dx": draft.number(way.real), "dy": round(way.imag, 3)}
    return xml("RelativeObjectPosition", orientation, entityRef=entity.name, **step)


@RELATIVE.add(needs_map=True)
def relative_road(draft, spot, entity):
    step = {
        "ds": draft.number(spot.s - entity.spot.s),
        "dt": round(draft.roads.t(spot) - draft.roads.t(entity.spot), 3),
    }
    return xml("RelativeRoadPosition", _orientation(draft, spot, True), entityRef=entity.name, **step)


@RELATIVE.add(2, needs_map=True)
def relative_lane(draft, spot, entity):
    lanes = spot.lane - entity.spot.lane
    if spot.lane * entity.spot.lane < 0:  # The centre lane does not count.
        lanes -= 1 if lanes > 0 else -1
    ds = spot.s - entity.spot.s
    if draft.minor >= 1 and draft.chance():
        sign = draft.roads.direction(entity.spot)
        step = {"dLane": sign * lanes, "dsLane": draft.number(sign * ds), "offset": sign * spot.offset or None}
        return xml("RelativeLanePosition", _orientation(draft, spot, False), entityRef=entity.name, **step)
    step = {"dLane": lanes, "ds": draft.number(ds), "offset": spot.offset or None}
    return xml("RelativeLanePosition", _orientation(draft, spot, True), entityRef=entity.name, **step)


@NEARBY.add(2)
def in_front(draft, entity, distance):
    step = {"dx": round(distance, 3), "dy": draft.between(-0.6, 0.6), "dz": draft.maybe(0, 0.2)}
    return xml("RelativeObjectPosition", entityRef=entity.name, **step)


@NEARBY.add(since=1, needs_map=True)
def along_the_lane(draft, entity, distance):
    offset = draft.maybe(draft.between(-0.5, 0.5))
    return xml("RelativeLanePosition", entityRef=entity.name, dLane=0, dsLane=round(distance, 3), offset=offset)


@NEARBY.add(0.2, needs_map=True)
def at_the_entity(draft, entity, distance):
    place = xml("InRoutePosition/FromCurrentEntity", entityRef=entity.name)
    return xml("RoutePosition", xml("RouteRef", route(draft, entity.spot, lane)), place)


def absolute(draft, spot, tag="Position"):
    return xml(tag, ABSOLUTE.draw(draft, spot))


def nearby(draft, entity, distance):
    return xml("Position", NEARBY.draw(draft, entity, distance))


def route(draft, start, maker=None):
    spots = [start, draft.roads.onward(start, draft)]
    if draft.chance(0.3) and spots[-1].road != start.road:
        spots.append(draft.roads.onward(spots[-1], draft))
    waypoints = []
    for spot in spots:
        position = (maker or draft.pick(lane, lane, road, world))(draft, spot)
        strategy = draft.pick("shortest", "shortest", "shortest", "fastest", "leastIntersections", "random")
        waypoints.append(xml("Waypoint", xml("Position", position), routeStrategy=strategy))
    return draft.inline_or_entry("Route", *waypoints, closed=False)


def _points(draft, entity, start, is_at_start, count):
    """Return positions that lead on from an entity, and the time of each."""
    seconds = draft.between(0.8, 1.6)
    spacing = max(entity.speed, 1.0) * seconds
    maker = draft.pick(lane, road, world) if draft.has_map else world
    if is_at_start:
        spacing = min(spacing, (draft.roads.room(entity.spot) - 1) / count)
    points = []
    for k in range(count):
        distance = spacing * (k + draft.between(-0.2, 0.2)) if k else 0.0
        if is_at_start:
            spot = draft.roads.ahead(entity.spot, distance)
            position = maker(draft, spot._replace(offset=draft.between(-0.7, 0.7)) if k else spot)
        else:
            position = in_front(draft, entity, distance)
        time = round((start or 0) + k * seconds, 3)
        points.append((xml("Position", position), draft.optional_since(1, time) if start is None else time))
    return points


@SHAPES.add(4)
def polyline(draft, entity, start, is_at_start):
    points = _points(draft, entity, start, is_at_start, draft.randint(2, 5))
    return xml("Polyline", *(xml("Vertex", position, time=time) for position, time in points))


@SHAPES.add()
def nurbs(draft, entity, start, is_at_start):
    points = _points(draft, entity, start, is_at_start, draft.randint(4, 5))
    order = draft.randint(2, 4)
    spans = len(points) - order + 1
    knots = [0] * (order - 1) + list(range(spans + 1)) + [spans] * (order - 1)
    controls = [xml("ControlPoint", at, time=time, weight=draft.maybe(draft.between(0.7, 1.5))) for at, time in points]
    return xml("Nurbs", *controls, *(xml("Knot", value=knot) for knot in knots), order=order)


def _first_position(draft, entity, is_at_start):
    return ABSOLUTE.draw(draft, entity.spot) if is_at_start else in_front(draft, entity, 0)


@SHAPES.add()
def clothoid(draft, entity, start, is_at_start):
    length = draft.randint(10, 30)
    change = {"curvaturePrime" if draft.minor else "curvatureDot": draft.pick(-1e-4, 0, 2e-4)}
    times = {} if start is None else {"startTime": start, "stopTime": round(start + length / max(entity.speed, 2), 3)}
    position = xml("Position", _first_position(draft, entity, is_at_start))
    return xml("Clothoid", position, curvature=draft.between(-0.004, 0.004), length=length, **change, **times)


@SHAPES.add(since=3)
def clothoid_spline(draft, entity, start, is_at_start):
    segments = []
    time = start
    curvature = 0.0
    for k in range(draft.randint(1, 3)):
        has_start = k == 0 and (is_at_start or draft.chance())
        position = xml("PositionStart", _first_position(draft, entity, is_at_start)) if has_start else None
        shape = {
            "curvatureStart": curvature,
            "curvatureEnd": draft.between(-0.01, 0.01),
            "length": draft.randint(5, 15),
        }
        turn = draft.maybe(draft.between(-0.03, 0.03), 0.3)
        segments.append(xml("ClothoidSplineSegment", position, **shape, hOffset=turn, timeStart=time))
        curvature = shape["curvatureEnd"]
        if time is not None:
            time = round(time + shape["length"] / max(entity.speed, 2), 3)
    return xml("ClothoidSpline", *segments, timeEnd=time)
