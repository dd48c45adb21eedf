"""Positions in the world's coordinates, the Earth's, or an entity's."""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.rotations import compose, from_euler, rotate, to_euler
from sim_nodes.geometry.vectors import Vector, wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Matcher
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import positions as model
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.positions.place import Locator, Place, is_relative, last_place, matched
from sim_nodes.world.trajectory.heights import on_ground

_LOWEST = -1e5  # As a height in m, this picks the road under any bridge.
_HIGHEST = 1e5  # This picks the road on top.
_FARTHEST = 1e7  # m
_LEVEL_STEPS = 32  # The roads between the lowest and the highest are looked for in this many steps.


class _FixedPose(Locator):
    def __init__(self, context: Context, pose: Pose) -> None:
        super().__init__(context)
        self.pose = pose
        self._places: dict[Matcher, Place] = {}

    def locate(self, matcher: Matcher) -> Place:
        place = self._places.get(matcher)
        if place is None:
            place = matched(self.context, self.pose, matcher)
            self._places[matcher] = place
        return place


class WorldPosition(_FixedPose):
    def __init__(self, position: model.WorldPosition, context: Context) -> None:
        _require_near(position, position.x, position.y, position.z or 0.0)
        road_map = context.world.map
        lowest = road_map.height(position.x, position.y, _LOWEST)
        z = lowest if position.z is None else position.z
        # Tools that work in plan view write z = 0 on a map of any height.
        if z < lowest and context.dialect.lifts_onto_roads:
            if on_ground(road_map.tables, road_map.drivable, (position.x, position.y, lowest), MAX_MATCHING_DISTANCE):
                z = lowest
        super().__init__(context, Pose(position.x, position.y, z, position.r, position.p, wrap(position.h)))


class GeoPosition(_FixedPose):
    """A relative heading counts from true east, and an absolute one from the map's x axis."""

    def __init__(self, position: model.GeoPosition, context: Context) -> None:
        road_map = context.world.map
        reference = road_map.geo_reference
        if reference is None:
            raise position.error("the map has no geo-reference")
        x, y, _ = map(float, reference.from_geo(position.latitude_deg, position.longitude_deg, 0.0))
        _require_near(position, x, y)

        east = 0.0
        if is_relative(context, position.orientation):
            east_x, east_y, _ = reference.from_geo(position.latitude_deg, position.longitude_deg + 1e-5, 0.0)
            east = math.atan2(east_y - y, east_x - x)

        top = road_map.height(x, y, _HIGHEST)
        bottom = road_map.height(x, y, _LOWEST)
        heights = {road_map.height(x, y, bottom + (top - bottom) * k / _LEVEL_STEPS) for k in range(_LEVEL_STEPS + 1)}
        levels = sorted(heights, reverse=True)
        z = levels[min(abs(position.vertical_road_selection), len(levels) - 1)] + position.altitude

        angles = position.orientation or model.Orientation()
        super().__init__(context, Pose(x, y, z, angles.r, angles.p, wrap(east + angles.h)))


class RelativePosition(Locator):
    """A RelativeWorldPosition or a RelativeObjectPosition. They differ only in the axes of the displacement."""

    def __init__(self, position: model.RelativeWorldPosition | model.RelativeObjectPosition, context: Context) -> None:
        super().__init__(context)
        self.entity = context.index[position.entity_ref]
        self.displacement = (position.dx, position.dy, position.dz or 0.0)
        self.is_on_the_ground = position.dz is None and context.dialect.lifts_onto_roads
        self.in_entity_axes = (
            isinstance(position, model.RelativeObjectPosition) or context.dialect.relative_world_turns_with_entity
        )
        orientation = position.orientation or model.Orientation()
        self.angles = (orientation.r, orientation.p, orientation.h)
        self.angles_are_relative = is_relative(context, position.orientation)

    def locate(self, matcher: Matcher) -> Place | None:
        origin = last_place(self.context, self.entity)
        if origin is None:
            return None
        pose = _displaced(origin.pose, self.displacement, self.in_entity_axes, self.angles, self.angles_are_relative)
        if self.is_on_the_ground:
            pose = pose._replace(z=self.context.world.map.height(pose.x, pose.y, pose.z))
        return matched(self.context, pose, matcher)


def _require_near(position: Element, *coordinates: float) -> None:
    if not all(abs(value) <= _FARTHEST for value in coordinates):
        raise position.error(f"it lies beyond {_FARTHEST:g} m")


@kernel
def _displaced(origin: Pose, step: Vector, in_entity_axes: bool, angles: Vector, angles_are_relative: bool) -> Pose:
    attitude = from_euler(origin.roll, origin.pitch, origin.heading)
    roll, pitch, heading = angles
    turn = from_euler(roll, pitch, heading)
    dx, dy, dz = rotate(attitude, step) if in_entity_axes else step
    roll, pitch, heading = to_euler(compose(attitude, turn) if angles_are_relative else turn)
    return Pose(origin.x + dx, origin.y + dy, origin.z + dz, roll, pitch, heading)
