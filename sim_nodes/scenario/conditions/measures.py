"""Distances and relative speeds between an entity and a target. What cannot be measured is NaN."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.boxes import Rectangle, distance_between, gaps
from sim_nodes.geometry.rotations import from_euler, inverse, rotate
from sim_nodes.geometry.vectors import Vector, plus
from sim_nodes.road.distances import Route
from sim_nodes.road.lanes import Pose, pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.conditions import Metric
from sim_nodes.scenario.model.positions import Position
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.world.columns import row_reader
from sim_nodes.world.entities import ENTITY

_ZERO = (0.0, 0.0, 0.0)
_read_point = row_reader(ENTITY, "present", "x", "y", "z")
_read_entity = row_reader(ENTITY, "present", *Pose._fields, *Match._fields, "speed", "speed_y", "speed_z")
_new = tuple.__new__


class EntityView(NamedTuple):
    """An entity, or a position as an entity of no size that stands still."""

    pose: Pose
    match: Match
    velocity: Vector = _ZERO  # in its own axes
    centre: Vector = _ZERO
    size: Vector = _ZERO
    n: int = -1  # its row

    @property
    def footprint(self) -> Rectangle:
        c, s = math.cos(self.pose.heading), math.sin(self.pose.heading)
        x, y = (
            self.pose.x + self.centre[0] * c - self.centre[1] * s,
            self.pose.y + self.centre[0] * s + self.centre[1] * c,
        )
        return Rectangle(x, y, c, s, self.size[0] / 2, self.size[1] / 2)

    def reach(self, axis: int, sign: float) -> float:
        """Return how far the box extends forwards (axis 0, sign 1), backwards, to the left (1, 1) or to the right."""
        return self.size[axis] / 2 + sign * self.centre[axis]


def point(context: Context, n: int) -> tuple[float, ...] | None:
    """Return only x, y and z, which is quicker."""
    present, x, y, z = _read_point(context.world.entities, n)
    return (x, y, z) if present else None


def entity(context: Context, n: int) -> EntityView | None:
    """Conditions call this several times a tick, so it fills its tuples directly."""
    present, x, y, z, roll, pitch, heading, lane, s, offset, vx, vy, vz = _read_entity(context.world.entities, n)
    if not present:
        return None
    body = context.world.bodies[n]
    pose = _new(Pose, (x, y, z, roll, pitch, heading))
    return _new(EntityView, (pose, _new(Match, (lane, s, offset)), (vx, vy, vz), body.centre, body.size, n))


def target_of(context: Context, target: Position | str) -> Callable[[int], EntityView | None]:
    """Return the function that finds the target for the entity that is measured from."""
    if isinstance(target, str):
        other = context.index[target]
        return lambda _: entity(context, other)
    locate = locator(context, target)
    matcher = cache(context.world.matcher)

    def find(n: int) -> EntityView | None:
        place = locate(matcher(n))
        return _new(EntityView, (*place, _ZERO, _ZERO, _ZERO, -1)) if place else None

    return find


def distance(context: Context, metric: Metric, a: EntityView, b: EntityView) -> float:
    """Return the distance from `a` to `b`. Longitudinal and lateral ones are negative behind and to the right."""
    if metric.coordinate_system == "lane":
        route = lane_route(context, a, b, metric.routing_algorithm == "shortest")
        if route is None:
            return math.nan
        along = route.along
        across = route.across
        if metric.freespace:
            along = free_space(along, 0, a, b)
            across = free_space(across, 1, a, b)
        straight = math.hypot(along, across)
    elif metric.freespace:
        (along, across), straight = gaps(a.footprint, b.footprint), distance_between(a.footprint, b.footprint)
    else:
        (along, across, _), straight = offset_of(a.pose, b.pose), math.dist(a.pose[:3], b.pose[:3])
    return {"longitudinal": along, "lateral": across}.get(metric.relative_distance_type, straight)


def lane_route(context: Context, a: EntityView, b: EntityView, lane_changes: bool) -> Route | None:
    if a.match.lane < 0 or b.match.lane < 0:
        return None
    return context.world.map.distances.separation(a.match, b.match, lane_changes)


def free_space(gap: float, axis: int, a: EntityView, b: EntityView) -> float:
    sign = math.copysign(1.0, gap)
    return sign * max(abs(gap) - a.reach(axis, sign) - b.reach(axis, -sign), 0.0)


def closing_speed(context: Context, metric: Metric, a: EntityView, b: EntityView) -> float:
    """Return how fast the distance from `a` to `b` shrinks."""
    if metric.coordinate_system == "lane":
        route = lane_route(context, a, b, metric.routing_algorithm == "shortest")
        if route is None:
            return math.nan
        gap = (route.along, route.across, 0.0)
        velocity = plus(_velocity_on_lane(context, b), _velocity_on_lane(context, a), -1.0)
    else:
        gap = offset_of(a.pose, b.pose)
        velocity = velocity_of(a.pose, a.velocity, b.pose, b.velocity)
    axes = {"longitudinal": [0], "lateral": [1]}.get(metric.relative_distance_type, [0, 1, 2])
    length = math.hypot(*(gap[k] for k in axes))
    return -sum(gap[k] * velocity[k] for k in axes) / length if length else 0.0


def heading_on_lane(context: Context, pose: Pose, lane: int, s: float) -> float:
    """Return the angle from the lane's direction at `s` to the pose's heading."""
    return math.remainder(pose.heading - pose_on_lane(context.world.map.tables, lane, s, 0.0, 0.0).heading, math.tau)


def _velocity_on_lane(context: Context, thing: EntityView) -> Vector:
    angle, (forward, left, _) = heading_on_lane(context, thing.pose, *thing.match[:2]), thing.velocity
    return forward * math.cos(angle) - left * math.sin(angle), forward * math.sin(angle) + left * math.cos(angle), 0.0


@kernel
def offset_of(a: Pose, b: Pose) -> Vector:
    """Return where `b` is in a's axes."""
    return rotate(inverse(from_euler(a.roll, a.pitch, a.heading)), (b.x - a.x, b.y - a.y, b.z - a.z))


@kernel
def velocity_of(a: Pose, a_velocity: Vector, b: Pose, b_velocity: Vector) -> Vector:
    """Return b's velocity less a's, in a's axes."""
    world = rotate(from_euler(b.roll, b.pitch, b.heading), b_velocity)
    return plus(rotate(inverse(from_euler(a.roll, a.pitch, a.heading)), world), a_velocity, -1.0)
