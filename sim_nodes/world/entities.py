"""Entities are rows of two tables: the true state of each, and its control state."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array, Row, Table, dtype_of, new_table
from sim_nodes.geometry.boxes import Box, Rectangle, overlap
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import plus, scaled, vector
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Pose, Road
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Match, Matcher, match_onward
from sim_nodes.world.bodies import LIMIT_NAMES, Body, Kind

NO_EGO = -1  # The ego's handle in a world that has none.


class Entity(Row):
    """An entity's true state. The reference point of a vehicle is the middle of its rear axle, on the ground."""

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    heading: float
    speed: float  # The speed and the acceleration are along the entity's x axis.
    acceleration: float
    s: float
    offset: float
    lane: int  # It is -1 off the lanes.
    present: int  # It is 0 before the entity is added and after it is deleted.
    kind: int
    speed_y: float
    speed_z: float
    acceleration_y: float
    acceleration_z: float
    still_for: int  # ns
    lane_kinds: int  # The kinds of lane to which it can be matched.
    matching_distance: float
    box_centre: Annotated[Array, "f8", 3]  # It is measured from the reference point, in the entity's axes.
    box_size: Annotated[Array, "f8", 3]
    category: int
    combination: int  # A tractor and its trailers share a number above 0.


# An entity's `controller` is what moves it.
TIER4 = 0  # The driver of a scenario's entities, after scenario_simulator_v2's.
DIRECT = 1  # The entity does exactly as the scenario says.
IDM = 2  # Background traffic.
NAVIGATOR = 3
VEHICLE_MODEL = 4  # The ego's model, which the built-in driver or a stack commands.
PLUGIN = 5  # A user's controller.
TOWED = 6  # The entity is a trailer, and follows its tractor.

# Its `mode` is what its driver does. The direct controller has no driver, and ignores it.
FOLLOWING_LANES = 0  # It does as a scenario says, and otherwise goes straight on.
IDLE = 1  # It stands, as an object does, or an ego that waits for a goal.
ROAMING = 2  # It picks its turns at random and avoids dead ends, as background traffic and the ego on a bare map do.
WALKING = 3  # It goes straight ahead, whatever the lanes do. This suspends the navigator or a plug-in.

# A `trajectory` goes before both, which resume when it ends.
NO_TRAJECTORY = 0
UNTIMED = 1
TIMED = 2

# A lateral transition has one of these shapes.
LINEAR = 0
CUBIC = 1
SINUSOIDAL = 2

ALMOST_DONE = math.nextafter(1.0, 0.0)  # This is the most progress that it has while it is under way.

ROUTE_LENGTH = 24


class LateralTransition(Row):
    """A move from one offset to another. `progress` runs from 0 to 1, by time or by distance."""

    start: float
    end: float
    progress: float
    per_second: float
    per_metre: float
    shape: int


class LaneFollowing(Row):
    """The columns on which the lane integrator works."""

    route: Annotated[Array, "i8", ROUTE_LENGTH]  # The lane that it follows and those that it will take, then -1.
    s: float  # Its place on the first of them. During a lane change the entity may still be matched to another.
    lateral: LateralTransition
    facing: float  # It is 1 along the lanes, and -1 against them.
    goal_at: int  # The index in `route` of the lane on which to stop, or -1.


class Control(LaneFollowing):
    """An entity's control state: who is in charge of it, its targets and its limits."""

    controller: Annotated[int, "i1"]
    mode: Annotated[int, "i1"]
    first_mode: Annotated[int, "i1"]  # The mode to which it returns when it is removed.
    trajectory: Annotated[int, "i1"]
    blind: Annotated[int, "i1"]
    goal_s: float
    fork: Annotated[Array, "i8", 2]  # The first fork of its plan that `route` is too short for: a lane and the next.
    target_speed: float  # NaN stands for the speed limit.
    ramp: float  # The acceleration that a scenario asked for, or NaN.
    max_speed: float
    max_acceleration: float
    max_deceleration: float
    max_acceleration_rate: float
    max_deceleration_rate: float
    next_speed: float  # The speed that its driver has chosen for the end of the tick.
    stop_distance: float  # How far background traffic lets the ego go.
    cleared_stop: int  # The stop sign at which it has already stood.
    random: Annotated[np.uint64, "u8"]  # The state of its own random stream.


ENTITY = dtype_of(Entity)
CONTROL = dtype_of(Control)

_VEHICLE_LANES = int(LaneKind.ROAD | LaneKind.SHOULDER | LaneKind.BICYCLE | LaneKind.OTHER)
_ALL_LANES = _VEHICLE_LANES | int(LaneKind.CROSSWALK | LaneKind.WALKWAY)


class Scene(NamedTuple):
    """The world at one time, as drivers see it."""

    time: int
    entities: Table[Entity]
    controls: Table[Control]
    signals: Array  # The aspect of each of the map's signals.
    ego: int  # The ego's row in both tables, or NO_EGO.


def new_tables(bodies: Sequence[Body], seed: int) -> tuple[Table[Entity], Table[Control]]:
    """Return the rows of entities that are nowhere yet."""
    entities = new_table(Entity, len(bodies))
    controls = new_table(Control, len(bodies))
    for entity, control, body in zip(entities, controls, bodies, strict=True):
        entity["kind"] = body.kind
        entity["box_centre"] = body.centre
        entity["box_size"] = body.size
        entity["category"] = body.category
        entity["matching_distance"] = min(body.matching_distance, MAX_MATCHING_DISTANCE)
        entity["lane_kinds"] = _VEHICLE_LANES if body.kind == Kind.VEHICLE else _ALL_LANES
        control["random"] = stream_seed(seed, body.name)
    entities["lane"] = -1
    for column in ("route", "fork", "cleared_stop", "goal_at"):
        controls[column] = -1
    for column in ("stop_distance", *LIMIT_NAMES):
        controls[column] = math.inf
    controls["target_speed"] = math.nan
    controls["ramp"] = math.nan
    controls["facing"] = 1
    controls["lateral"]["progress"] = 1
    return entities, controls


@kernel
def follows_route(control: Control) -> bool:
    """Say whether a driver is under way along the lanes of its route, or the navigator towards its goal."""
    return control.mode in (FOLLOWING_LANES, ROAMING) and not control.trajectory and control.controller != DIRECT


@kernel
def are_connected(a: Entity, b: Entity) -> bool:
    """Say whether two entities belong to one combination of a tractor and its trailers."""
    return a.combination != 0 and a.combination == b.combination


@kernel
def pose_of(entity: Entity) -> Pose:
    return Pose(entity.x, entity.y, entity.z, entity.roll, entity.pitch, entity.heading)


@kernel
def set_pose(entity: Entity, pose: Pose) -> None:
    entity.x, entity.y, entity.z, entity.roll, entity.pitch, entity.heading = pose


@kernel
def rematch(road: Road, entity: Entity, route: Array) -> None:
    matcher = Matcher(entity.matching_distance, entity.lane_kinds, False)
    last = Match(entity.lane, entity.s, entity.offset)
    entity.lane, entity.s, entity.offset = match_onward(road, pose_of(entity), matcher, last, route)


@kernel
def front_extent(entity: Entity) -> float:
    """Return the distance from the reference point to the front."""
    return entity.box_centre[0] + entity.box_size[0] / 2


@kernel
def extent(entity: Entity) -> float:
    """Return a cheap upper bound on how far a level box reaches from the reference point in plan view."""
    return abs(entity.box_centre[0]) + abs(entity.box_centre[1]) + (entity.box_size[0] + entity.box_size[1]) / 2


@kernel
def footprint(entity: Entity) -> Rectangle:
    return footprint_at(entity, entity.x, entity.y, entity.heading)


@kernel
def footprint_at(entity: Entity, x: float, y: float, heading: float) -> Rectangle:
    c, s = math.cos(heading), math.sin(heading)
    ahead = entity.box_centre[0]
    left = entity.box_centre[1]
    x, y = x + ahead * c - left * s, y + ahead * s + left * c
    return Rectangle(x, y, c, s, entity.box_size[0] / 2, entity.box_size[1] / 2)


@kernel
def box_of(entity: Entity) -> Box:
    q = from_euler(entity.roll, entity.pitch, entity.heading)
    centre = plus((entity.x, entity.y, entity.z), rotate(q, vector(entity.box_centre)), 1.0)
    return Box(centre, q, scaled(vector(entity.box_size), 0.5))


@kernel
def first_collision(entities: Table[Entity], me: int, others: Array) -> int:
    """Return the first of `others` whose box touches that of `me`, or -1."""
    for n in others:
        if n != me and entities[me].present and entities[n].present:
            if _are_in_reach(entities[me], entities[n]) and overlap(box_of(entities[me]), box_of(entities[n])):
                return n
    return -1


@kernel
def _are_in_reach(a: Entity, b: Entity) -> bool:
    """Say cheaply whether two boxes could touch, however they are turned."""
    heights = abs(a.box_centre[2]) + a.box_size[2] + abs(b.box_centre[2]) + b.box_size[2]
    return (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= (extent(a) + extent(b) + heights + 1e-6) ** 2
