"""Entities as rows of two tables: what anyone can see of each, and what its driver has in mind."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.compiled import Array, Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.geometry.boxes import Box, Rectangle, overlap
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import plus, scaled, vector
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Pose, Road
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Match, Matcher, match_onward
from sim_nodes.traffic.bodies import Body, Kind

ENTITY = table(
    x="f8",  # the reference point: for a vehicle, the middle of the rear axle on the ground
    y="f8",
    z="f8",
    roll="f8",
    pitch="f8",
    heading="f8",
    speed="f8",  # this and the next are along the entity's x axis
    acceleration="f8",
    s="f8",
    offset="f8",
    lane="i8",  # -1 off the lanes
    present="i8",  # 0 before it is added and after it is deleted
    kind="i8",
    speed_y="f8",
    speed_z="f8",
    acceleration_y="f8",
    acceleration_z="f8",
    still_for="i8",  # ns
    lane_kinds="i8",  # that it can match
    matching_distance="f8",
    box_centre=("f8", 3),  # from the reference point, in the entity's axes
    box_size=("f8", 3),
    category="i8",
)

# Who moves an entity.
IDLE = 0  # nobody: an object, or an ego that waits for a goal
ROAMING = 1  # a driver that picks its turns at random: background traffic, or the ego on a bare map
SCRIPTED = 2  # a driver that does as a scenario says, and otherwise goes straight on
WALKING = 3  # straight ahead, whatever the lanes do
CARRIED = 4  # a trajectory

# A sideways move from one offset to another. `progress` runs from 0 to 1, by time or by distance.
SHIFT = table(start="f8", end="f8", progress="f8", per_second="f8", per_metre="f8", shape="i8")
LINEAR, CUBIC, SINUSOIDAL = 0, 1, 2

ROUTE_LENGTH = 24
PLAN = table(
    mode="i8",
    route=("i8", ROUTE_LENGTH),  # the lane that it follows and those it will take, then -1
    s="f8",  # on the first of them; during a lane change the entity may still be matched to another
    shift=SHIFT,
    facing="f8",  # 1 along the lanes, -1 against them
    goal_at="i8",  # the place in `route` of the lane on which to stop, or -1
    goal_s="f8",
    target_speed="f8",  # NaN for the speed limit
    max_speed="f8",
    limits=("f8", 4),  # acceleration, deceleration, and the rate at which each may build up
    ramp="f8",  # the acceleration that a scenario asked for, or NaN
    blind="i8",
    navigates="i8",  # 1 if, when SCRIPTED, the navigator moves it
    next_speed="f8",
    hold="f8",  # how far background traffic lets the ego go
    cleared_stop="i8",  # the stop sign that it has already stood at
    random="u8",
)

_VEHICLE_LANES = int(LaneKind.ROAD | LaneKind.SHOULDER | LaneKind.BICYCLE | LaneKind.OTHER)
_ALL_LANES = _VEHICLE_LANES | int(LaneKind.CROSSWALK | LaneKind.WALKWAY)


class Scene(NamedTuple):
    """The world at one time, as drivers see it."""

    time: int
    entities: Array
    plans: Array
    signals: Array  # the aspect of each


def new_tables(bodies: Sequence[Body], seed: int) -> tuple[Array, Array]:
    """Return the rows of entities that are nowhere yet."""
    entities, plans = np.zeros(len(bodies), ENTITY), np.zeros(len(bodies), PLAN)
    for entity, plan, body in zip(entities, plans, bodies, strict=True):
        entity["kind"], entity["box_centre"], entity["box_size"] = body.kind, body.centre, body.size
        entity["category"] = body.category
        entity["matching_distance"] = min(body.matching_distance, MAX_MATCHING_DISTANCE)
        entity["lane_kinds"] = _VEHICLE_LANES if body.kind == Kind.VEHICLE else _ALL_LANES
        plan["random"] = stream_seed(seed, body.name)
    entities["lane"] = -1
    for column in ("route", "cleared_stop", "goal_at"):
        plans[column] = -1
    plans["hold"], plans["target_speed"], plans["ramp"], plans["max_speed"] = math.inf, math.nan, math.nan, math.inf
    plans["facing"], plans["shift"]["progress"], plans["limits"] = 1, 1, math.inf
    return entities, plans


@kernel
def pose_of(entity: Row) -> Pose:
    return Pose(entity.x, entity.y, entity.z, entity.roll, entity.pitch, entity.heading)


@kernel
def set_pose(entity: Row, pose: Pose) -> None:
    entity.x, entity.y, entity.z, entity.roll, entity.pitch, entity.heading = pose


@kernel
def rematch(road: Road, entity: Row, route: Array) -> None:
    matcher = Matcher(entity.matching_distance, entity.lane_kinds, False)
    last = Match(entity.lane, entity.s, entity.offset)
    entity.lane, entity.s, entity.offset = match_onward(road, pose_of(entity), matcher, last, route)


@kernel
def nose(entity: Row) -> float:
    """Return the distance from the reference point to the front."""
    return entity.box_centre[0] + entity.box_size[0] / 2


@kernel
def extent(entity: Row) -> float:
    """Return a cheap upper bound on how far a level box reaches from the reference point in plan view."""
    return abs(entity.box_centre[0]) + abs(entity.box_centre[1]) + (entity.box_size[0] + entity.box_size[1]) / 2


@kernel
def footprint(entity: Row) -> Rectangle:
    return footprint_at(entity, entity.x, entity.y, entity.heading)


@kernel
def footprint_at(entity: Row, x: float, y: float, heading: float) -> Rectangle:
    c, s = math.cos(heading), math.sin(heading)
    ahead, left = entity.box_centre[0], entity.box_centre[1]
    x, y = x + ahead * c - left * s, y + ahead * s + left * c
    return Rectangle(x, y, c, s, entity.box_size[0] / 2, entity.box_size[1] / 2)


@kernel
def box_of(entity: Row) -> Box:
    q = from_euler(entity.roll, entity.pitch, entity.heading)
    centre = plus((entity.x, entity.y, entity.z), rotate(q, vector(entity.box_centre)), 1.0)
    return Box(centre, q, scaled(vector(entity.box_size), 0.5))


@kernel
def first_collision(entities: Array, me: int, others: Array) -> int:
    """Return the first of `others` whose box touches that of `me`, or -1."""
    for n in others:
        if n != me and entities[me].present and entities[n].present:
            if overlap(box_of(entities[me]), box_of(entities[n])):
                return n
    return -1
