"""An entity's state as plain Python values, for the conditions and actions that measure between entities."""

import itertools
import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.boxes import Rectangle, distance_between
from sim_nodes.geometry.rotations import from_euler, inverse, rotate
from sim_nodes.geometry.vectors import Vector, plus
from sim_nodes.road.lanes import Pose, Road, pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.world.columns import row_reader
from sim_nodes.world.entities import ENTITY
from sim_nodes.world.world import World

# These index the axes of an entity, or of one of the standard's coordinate systems.
LONGITUDINAL = 0
LATERAL = 1
VERTICAL = 2

_ZERO = (0.0, 0.0, 0.0)
_read_point = row_reader(ENTITY, "present", "x", "y", "z")
_read_entity = row_reader(ENTITY, "present", *Pose._fields, *Match._fields, "speed", "speed_y", "speed_z")
_new = tuple.__new__  # Views are made several times a tick, and this is much quicker than a NamedTuple's constructor.


class EntityView(NamedTuple):
    """An entity, or a position as an entity of no size that stands still."""

    pose: Pose
    match: Match
    velocity: Vector  # In its own axes.
    centre: Vector  # The middle of its box, from the reference point.
    size: Vector
    row: int  # A position has -1.

    @property
    def speed(self) -> float:
        return self.velocity[LONGITUDINAL]

    @property
    def footprint(self) -> Rectangle:
        cos = math.cos(self.pose.heading)
        sin = math.sin(self.pose.heading)
        ahead, left, _ = self.centre
        length, width, _ = self.size
        x = self.pose.x + ahead * cos - left * sin
        y = self.pose.y + ahead * sin + left * cos
        return Rectangle(x, y, cos, sin, length / 2, width / 2)

    def reach(self, axis: int, sign: float) -> float:
        """Return how far the box extends forwards or to the left, or with a `sign` of -1 the other way."""
        return self.size[axis] / 2 + sign * self.centre[axis]

    def extent(self, yaw: float, axis: int) -> tuple[float, float]:
        """Return where the box begins and ends on an axis to which it has this yaw, from its reference point."""
        if axis == LATERAL:
            x, y = math.sin(yaw), math.cos(yaw)
        else:
            x, y = math.cos(yaw), -math.sin(yaw)
        ahead, left, _ = self.centre
        length, width, _ = self.size
        middle = x * ahead + y * left
        half = (abs(x) * length + abs(y) * width) / 2
        return middle - half, middle + half

    def speed_along(self, yaw: float, axis: int) -> float:
        """Return the speed along an axis to which it has this yaw."""
        forward, left, _ = self.velocity
        if axis == LATERAL:
            return forward * math.sin(yaw) + left * math.cos(yaw)
        return forward * math.cos(yaw) - left * math.sin(yaw)

    def yaw_to_lane(self, road: Road, match: Match) -> float:
        """Return the angle from the lane's direction at `match` to the entity's heading."""
        lane_heading = pose_on_lane(road, match.lane, match.s, 0.0, 0.0).heading
        return math.remainder(self.pose.heading - lane_heading, math.tau)


def view_of_entity(world: World, n: int) -> EntityView | None:
    """Return None if the entity is absent."""
    present, x, y, z, roll, pitch, heading, lane, s, offset, vx, vy, vz = _read_entity(world.entities, n)
    if not present:
        return None
    body = world.bodies[n]
    pose = _new(Pose, (x, y, z, roll, pitch, heading))
    match = _new(Match, (lane, s, offset))
    return _new(EntityView, (pose, match, (vx, vy, vz), body.centre, body.size, n))


def nearest_of_combinations(world: World, a: EntityView, b: EntityView) -> tuple[EntityView, EntityView]:
    """Return the two vehicles whose boxes are nearest, if either entity tows or is towed. The free space is theirs."""
    rows_a = world.combination(a.row) if a.row >= 0 else [a.row]
    rows_b = world.combination(b.row) if b.row >= 0 else [b.row]
    if len(rows_a) == len(rows_b) == 1 or b.row in rows_a:
        return a, b
    views_a = [a, *filter(None, (view_of_entity(world, n) for n in rows_a[1:]))]
    views_b = [b, *filter(None, (view_of_entity(world, n) for n in rows_b[1:]))]
    pairs = itertools.product(views_a, views_b)
    return min(pairs, key=lambda pair: distance_between(pair[0].footprint, pair[1].footprint))


def view_of_place(pose: Pose, match: Match) -> EntityView:
    return _new(EntityView, (pose, match, _ZERO, _ZERO, _ZERO, -1))


def reference_point(world: World, n: int) -> Vector | None:
    """Return only the entity's x, y and z, which is quicker than a view, or None if it is absent."""
    present, x, y, z = _read_point(world.entities, n)
    return (x, y, z) if present else None


@kernel
def relative_position(a: Pose, b: Pose) -> Vector:
    """Return where `b` is in a's axes."""
    return rotate(inverse(from_euler(a.roll, a.pitch, a.heading)), (b.x - a.x, b.y - a.y, b.z - a.z))


@kernel
def relative_velocity(a: Pose, a_velocity: Vector, b: Pose, b_velocity: Vector) -> Vector:
    """Return b's velocity less a's, in a's axes. Each is given in its own axes."""
    in_world = rotate(from_euler(b.roll, b.pitch, b.heading), b_velocity)
    return plus(rotate(inverse(from_euler(a.roll, a.pitch, a.heading)), in_world), a_velocity, -1.0)
