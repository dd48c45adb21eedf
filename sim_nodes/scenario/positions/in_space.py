"""Positions in the world's coordinates, the Earth's, or an entity's."""

import math
from functools import cache

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.rotations import compose, from_euler, rotate, to_euler
from sim_nodes.geometry.vectors import Vector, wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import Matcher
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.model.positions import (
    GeoPosition,
    Orientation,
    RelativeObjectPosition,
    RelativeWorldPosition,
    WorldPosition,
)
from sim_nodes.scenario.positions.place import Locator, Place, is_relative, last_place, settled

_LOWEST, _HIGHEST = -1e5, 1e5  # m: as hints, they pick the road under any bridge and the one on top
_FARTHEST = 1e7  # m


def world(context: Context, position: WorldPosition) -> Locator:
    _require_near(position, position.x, position.y, position.z or 0.0)
    z = context.world.map.height(position.x, position.y, _LOWEST) if position.z is None else position.z
    return _fixed(context, Pose(position.x, position.y, z, position.r, position.p, wrap(position.h)))


def geo(context: Context, position: GeoPosition) -> Locator:
    """A relative heading counts from true east, and an absolute one from the map's x axis."""
    road_map = context.world.map
    turn = position.orientation or Orientation()
    if (reference := road_map.geo_reference) is None:
        raise position.error("the map has no geo-reference")
    x, y, _ = map(float, reference.from_geo(position.latitude_deg, position.longitude_deg, 0.0))
    _require_near(position, x, y)
    east_x, east_y, _ = reference.from_geo(position.latitude_deg, position.longitude_deg + 1e-5, 0.0)
    east = math.atan2(east_y - y, east_x - x) if is_relative(context, position.orientation) else 0.0
    top, bottom = (road_map.height(x, y, hint) for hint in (_HIGHEST, _LOWEST))
    levels = sorted({road_map.height(x, y, bottom + (top - bottom) * k / 32) for k in range(33)}, reverse=True)
    z = levels[min(abs(position.vertical_road_selection), len(levels) - 1)] + position.altitude
    return _fixed(context, Pose(x, y, z, turn.r, turn.p, wrap(east + turn.h)))


def beside_entity(context: Context, position: RelativeWorldPosition | RelativeObjectPosition) -> Locator:
    turn = position.orientation or Orientation()
    relative = is_relative(context, position.orientation)
    turns = isinstance(position, RelativeObjectPosition) or context.dialect.relative_world_turns_with_entity
    step = (position.dx, position.dy, position.dz)
    angles = (turn.r, turn.p, turn.h)

    def locate(matcher: Matcher) -> Place | None:
        if (origin := last_place(context, position.entity_ref)) is None:
            return None
        return Place(*settled(context.world.map.tables, _beside(origin.pose, step, turns, angles, relative), matcher))

    return locate


def _require_near(position: Element, *coordinates: float) -> None:
    if not all(abs(value) <= _FARTHEST for value in coordinates):
        raise position.error(f"it lies beyond {_FARTHEST:g} m")


def _fixed(context: Context, pose: Pose) -> Locator:
    road = context.world.map.tables
    return cache(lambda matcher: Place(*settled(road, pose, matcher)))


@kernel
def _beside(origin: Pose, step: Vector, turns: bool, angles: Vector, relative: bool) -> Pose:
    attitude = from_euler(origin.roll, origin.pitch, origin.heading)
    turn = from_euler(angles[0], angles[1], angles[2])
    dx, dy, dz = rotate(attitude, step) if turns else step
    roll, pitch, heading = to_euler(compose(attitude, turn) if relative else turn)
    return Pose(origin.x + dx, origin.y + dy, origin.z + dz, roll, pitch, heading)
