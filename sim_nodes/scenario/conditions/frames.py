"""How two things lie to each other in each of the standard's coordinate systems."""

import math
from typing import NamedTuple

from sim_nodes.road.lanes import project
from sim_nodes.road.matching import Match
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.actions import CoordinateSystem
from sim_nodes.scenario.model.conditions import Metric
from sim_nodes.scenario.road_coordinates import slack


class RelativePose(NamedTuple):
    """Where `b` is from `a`, on axes that point the way `a` faces and to its left, and the yaw of each on those."""

    along: float
    across: float
    yaw_a: float
    yaw_b: float

    def free(self, axis: int, a: EntityView, b: EntityView) -> float:
        """Return the space between the boxes on one axis, with the sign of the side that `b` is on."""
        (low_a, high_a), (low_b, high_b) = extent(a, self.yaw_a, axis), extent(b, self.yaw_b, axis)
        return max(self[axis] + low_b - high_a, 0.0) + min(self[axis] + high_b - low_a, 0.0)


def extent(thing: EntityView, yaw: float, axis: int) -> tuple[float, float]:
    """Return where a box begins and ends on an axis, from its reference point."""
    x, y = (math.sin(yaw), math.cos(yaw)) if axis else (math.cos(yaw), -math.sin(yaw))
    middle = x * thing.centre[0] + y * thing.centre[1]
    half = (abs(x) * thing.size[0] + abs(y) * thing.size[1]) / 2
    return middle - half, middle + half


def relative_pose(
    context: Context, system: CoordinateSystem, a: EntityView, b: EntityView, routed: bool = False
) -> RelativePose | None:
    """Return None where no road joins the two, or `a` has no trajectory. `routed` measures along a's own route."""
    (x, y, z, _, pitch, heading), there = a.pose, b.pose
    dx, dy = there.x - x, there.y - y
    if system == "entity":
        c, s = math.cos(heading), math.sin(heading)
        ahead = (dx * c + dy * s) * math.cos(pitch) - (there.z - z) * math.sin(pitch)
        return RelativePose(ahead, dy * c - dx * s, 0.0, there.heading - heading)
    if system == "world":
        return RelativePose(dx, dy, heading, there.heading)
    if system == "trajectory":
        return _on_track(context, a, b)
    return _on_roads(context, system == "lane", a, b, routed)


def axis_heading(context: Context, system: CoordinateSystem, thing: EntityView) -> float:
    """Return the heading of a system's first axis where an entity is, or NaN."""
    if system in ("world", "entity"):
        return thing.pose.heading if system == "entity" else 0.0
    if system == "trajectory":
        track = context.tracks.get(thing.n)
        return track.foot(thing.pose.x, thing.pose.y)[2] if track else math.nan
    coordinates = context.coordinates
    match = _match(context, thing)
    return coordinates.heading(match) + math.pi * (system == "road" and coordinates.sense(match.lane) < 0)


def distance(context: Context, metric: Metric, a: EntityView, b: EntityView) -> float:
    """Return a longitudinal or lateral distance, negative behind and to the right."""
    found = relative_pose(context, metric.coordinate_system, a, b, metric.routing_algorithm == "assignedRoute")
    if found is None:
        return math.nan
    axis = int(metric.relative_distance_type == "lateral")
    return found.free(axis, a, b) if metric.freespace else found[axis]


def closing_speed(context: Context, metric: Metric, a: EntityView, b: EntityView) -> float:
    """Return how fast a longitudinal or lateral distance shrinks."""
    found = relative_pose(context, metric.coordinate_system, a, b, metric.routing_algorithm == "assignedRoute")
    if found is None:
        return math.nan
    axis = int(metric.relative_distance_type == "lateral")
    return math.copysign(1.0, found[axis]) * (speed_on(a, found.yaw_a, axis) - speed_on(b, found.yaw_b, axis))


def speed_on(thing: EntityView, yaw: float, axis: int) -> float:
    (forward, left, _), c, s = thing.velocity, math.cos(yaw), math.sin(yaw)
    return forward * s + left * c if axis else forward * c - left * s


def _facing(along: float, across: float, yaw_a: float, yaw_b: float) -> RelativePose:
    if math.cos(yaw_a) < -1e-6:
        return RelativePose(-along, -across, yaw_a - math.pi, yaw_b - math.pi)
    return RelativePose(along, across, yaw_a, yaw_b)


def _match(context: Context, thing: EntityView) -> Match:
    return thing.match if thing.match.lane >= 0 else context.coordinates.nearest(thing.pose)


def _on_track(context: Context, a: EntityView, b: EntityView) -> RelativePose | None:
    if (track := context.tracks.get(a.n)) is None:
        return None
    direct = context.controllers.direct
    near = direct.along(a.n) if direct and a.n in direct.followers else None
    (s_a, t_a, h_a), (s_b, t_b, h_b) = track.foot(a.pose.x, a.pose.y, near), track.foot(b.pose.x, b.pose.y)
    return _facing(s_b - s_a, t_b - t_a, a.pose.heading - h_a, b.pose.heading - h_b)


def _on_roads(context: Context, by_lane: bool, a: EntityView, b: EntityView, routed: bool) -> RelativePose | None:
    coordinates = context.coordinates
    here = _match(context, a)
    there = _match(context, b)
    found = _on_route(context, by_lane, a.n, here, there) if routed else None
    if found is None:
        if (found := coordinates.apart(here, there)) is None:
            return None
        found = _on_lane(context, here, there, b, found) if by_lane else found
    along, across, same_way = found
    yaw_b = b.pose.heading - coordinates.heading(there) - math.pi * (same_way < 0)
    return _facing(along, across, a.pose.heading - coordinates.heading(here), yaw_b)


def _on_lane(
    context: Context, here: Match, there: Match, b: EntityView, by_road: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Measure on the centre line of a's lane and those that go on from it, if they pass `b`."""
    road_map = context.world.map
    coordinates = context.coordinates
    tolerance = slack(by_road[0])
    if here.lane == there.lane and abs(there.s - here.s - by_road[0]) < tolerance:
        return there.s - here.s, there.offset - here.offset, 1.0
    onward = 0.0
    reached = here.s + by_road[0]
    if here.lane != there.lane and 0 <= reached <= coordinates.lengths[here.lane]:  # it is beside this very lane
        abreast = Match(here.lane, reached, 0.0)
    else:
        route = road_map.distances.separation(here, there, False)
        if route and abs(route.along - by_road[0]) < tolerance:
            return route.along, route.across, 1.0
        abreast, left = coordinates.moved(here, by_road[0])
        if left or (route := road_map.distances.separation(here, abreast, False)) is None:
            return by_road
        onward = route.along - (abreast.s - here.s)
    s, offset = project(road_map.tables, abreast.lane, abreast.s, b.pose.x, b.pose.y)
    if abs(s - abreast.s) < tolerance:
        return onward + s - here.s, offset - here.offset, by_road[2]
    return by_road


def _on_route(context: Context, by_lane: bool, n: int, here: Match, there: Match) -> tuple[float, float, float] | None:
    coordinates = context.coordinates
    direct = context.controllers.direct
    lanes = direct.lanes_ahead(n) if direct and n in direct else ()
    if there.lane not in lanes:
        return None

    def run(lane: int, s: float) -> float:
        return (
            s if by_lane else abs(coordinates.station(Match(lane, s, 0.0)) - coordinates.station(Match(lane, 0.0, 0.0)))
        )

    along = run(there.lane, there.s) - run(here.lane, here.s)
    described = context.world.map.description.lanes
    for k in range(lanes.index(there.lane)):
        if lanes[k + 1] in described[lanes[k]].successors:
            along += run(lanes[k], coordinates.lengths[lanes[k]])
    return along, there.offset - here.offset, 1.0
