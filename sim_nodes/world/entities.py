"""Entities as rows of two tables: the true state of each, and its control state."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.geometry.boxes import Box, Rectangle, overlap
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import plus, scaled, vector
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Pose, Road
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Match, Matcher, match_onward
from sim_nodes.world.bodies import LIMIT_NAMES, Body, Kind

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

# An entity's `controller` is what moves it.
TIER4 = 0  # The driver of a scenario's entities, after scenario_simulator_v2's.
DIRECT = 1  # The entity does exactly as the scenario says.
IDM = 2  # Background traffic.
NAVIGATOR = 3
VEHICLE_MODEL = 4  # The ego's, which the built-in driver or a stack commands.

# Its `mode` is what its driver does. The direct controller has no driver, and ignores it.
FOLLOWING_LANES = 0  # It does as a scenario says, and otherwise goes straight on.
IDLE = 1  # It stands, as an object does, or an ego that waits for a goal.
ROAMING = 2  # It picks its turns at random and avoids dead ends, as background traffic and the ego on a bare map do.
WALKING = 3  # It goes straight ahead, whatever the lanes do. This suspends the navigator.

# A `trajectory` goes before both, which resume when it ends.
NO_TRAJECTORY = 0
UNTIMED = 1
TIMED = 2

# A sideways move from one offset to another. `progress` runs from 0 to 1, by time or by distance.
LATERAL_TRANSITION = table(start="f8", end="f8", progress="f8", per_second="f8", per_metre="f8", shape="i8")
LINEAR, CUBIC, SINUSOIDAL = 0, 1, 2

ROUTE_LENGTH = 24
# These are the columns that the lane integrator works on.
LANE_FOLLOWING = {
    "route": ("i8", ROUTE_LENGTH),  # The lane that it follows and those that it will take, then -1.
    "s": "f8",  # Its place on the first of them. During a lane change the entity may still be matched to another.
    "lateral": LATERAL_TRANSITION,
    "facing": "f8",  # 1 along the lanes, -1 against them.
    "goal_at": "i8",  # The index in `route` of the lane on which to stop, or -1.
}
CONTROL = table(
    controller="i1",
    mode="i1",
    first_mode="i1",  # The mode to which it returns when it is removed.
    trajectory="i1",
    blind="i1",
    **LANE_FOLLOWING,
    goal_s="f8",
    target_speed="f8",  # NaN stands for the speed limit.
    ramp="f8",  # The acceleration that a scenario asked for, or NaN.
    max_speed="f8",
    max_acceleration="f8",
    max_deceleration="f8",
    max_acceleration_rate="f8",
    max_deceleration_rate="f8",
    next_speed="f8",  # The speed that its driver has chosen for the end of the tick.
    stop_distance="f8",  # How far background traffic lets the ego go.
    cleared_stop="i8",  # The stop sign that it has already stood at.
    random="u8",
)

_VEHICLE_LANES = int(LaneKind.ROAD | LaneKind.SHOULDER | LaneKind.BICYCLE | LaneKind.OTHER)
_ALL_LANES = _VEHICLE_LANES | int(LaneKind.CROSSWALK | LaneKind.WALKWAY)


class Scene(NamedTuple):
    """The world at one time, as drivers see it."""

    time: int
    entities: Array
    controls: Array
    signals: Array  # the aspect of each


def new_tables(bodies: Sequence[Body], seed: int) -> tuple[Array, Array]:
    """Return the rows of entities that are nowhere yet."""
    entities = np.zeros(len(bodies), ENTITY)
    controls = np.zeros(len(bodies), CONTROL)
    for entity, control, body in zip(entities, controls, bodies, strict=True):
        entity["kind"] = body.kind
        entity["box_centre"] = body.centre
        entity["box_size"] = body.size
        entity["category"] = body.category
        entity["matching_distance"] = min(body.matching_distance, MAX_MATCHING_DISTANCE)
        entity["lane_kinds"] = _VEHICLE_LANES if body.kind == Kind.VEHICLE else _ALL_LANES
        control["random"] = stream_seed(seed, body.name)
    entities["lane"] = -1
    for column in ("route", "cleared_stop", "goal_at"):
        controls[column] = -1
    for column in ("stop_distance", *LIMIT_NAMES):
        controls[column] = math.inf
    controls["target_speed"] = controls["ramp"] = math.nan
    controls["facing"] = controls["lateral"]["progress"] = 1
    return entities, controls


@kernel
def follows_route(control: Row) -> bool:
    """Say whether a driver is under way along the lanes of its route, or the navigator towards its goal."""
    return control.mode in (FOLLOWING_LANES, ROAMING) and not control.trajectory and control.controller != DIRECT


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
def front_extent(entity: Row) -> float:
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
    ahead = entity.box_centre[0]
    left = entity.box_centre[1]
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
