"""The conditions on an entity: one class for each of the standard's, and one instance for each triggering entity."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import NotOnMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import pose_on_ground
from sim_nodes.scenario.conditions.check import EntityCheck
from sim_nodes.scenario.conditions.distances import AlongAxis, distance_measure, free_space, lane_route
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entities import KINDS
from sim_nodes.scenario.entity_view import (
    LATERAL,
    LONGITUDINAL,
    VERTICAL,
    EntityView,
    nearest_of_combinations,
    reference_point,
    relative_position,
    relative_velocity,
    view_of_entity,
    view_of_place,
)
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.model.base import Rule
from sim_nodes.scenario.model.positions import Position
from sim_nodes.scenario.outcome import Incident
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.relative_pose import axis_heading
from sim_nodes.scenario.road_coordinates import length_tolerance
from sim_nodes.world.entities import DIRECT
from sim_nodes.world.trajectory.heights import on_lane

_AXES = {"longitudinal": LONGITUDINAL, "lateral": LATERAL, "vertical": VERTICAL}
_COLUMN_SUFFIXES = {None: "", "longitudinal": "", "lateral": "_y", "vertical": "_z"}
_NOTHING = "nothing"
_ONCOMING = 2.4  # A lane is an oncoming one if it is at more than this angle in rad to the entity.
_MOST_LANES = 16  # No road has more lanes to one side of an entity.
_AT_END = 1e-6  # m
_STOPPING_GAP = 2.0  # A driver stops within this many metres of the end of the road.


# An entity's own motion.


class SpeedCondition(EntityCheck):
    def __init__(self, condition: model.SpeedCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, f"{condition.direction or 'forward'} speed", condition.rule, condition.value)
        self.column = "speed" + _COLUMN_SUFFIXES[condition.direction]

    def measure(self) -> float:
        return self.read(self.column)


class AccelerationCondition(EntityCheck):
    def __init__(self, condition: model.AccelerationCondition, context: Context, entity: int) -> None:
        # Revision 1.2 brought directions, and since then a condition without one means the total.
        has_directions = context.dialect.standard_measures and context.scenario.minor_revision >= 2
        self.is_total = has_directions and condition.direction is None
        self.column = "acceleration" + _COLUMN_SUFFIXES[condition.direction]
        label = "acceleration" if self.is_total else f"{condition.direction or 'forward'} acceleration"
        super().__init__(context, entity, label, condition.rule, condition.value)

    def measure(self) -> float:
        """The total has the sign of the forward part. Rounding lets a steady course on a straight road read 0."""
        if not self.is_total:
            return self.read(self.column)
        forward = round(self.read("acceleration"), 6)
        total = round(math.hypot(forward, self.read("acceleration_y"), self.read("acceleration_z")), 6)
        return -total if forward < 0 else total


class StandStillCondition(EntityCheck):
    def __init__(self, condition: model.StandStillCondition, context: Context, entity: int) -> None:
        rule: Rule = "greaterOrEqual" if condition.duration > 0 else "greaterThan"
        super().__init__(context, entity, "time standing", rule, condition.duration)

    def measure(self) -> float:
        return self.read("still_for") / SECOND


class TraveledDistanceCondition(EntityCheck):
    """The distance counts from the start of the run, even while no trigger is listening. Teleports do not count."""

    def __init__(self, condition: model.TraveledDistanceCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "distance travelled", "greaterOrEqual", condition.value)
        self.distance = 0.0
        context.watchers.append(self)

    def watch(self) -> None:
        entities = self.world.entities
        if self.world.time and entities["present"].item(self.entity):
            dt = self.world.step / SECOND
            speed = entities["speed"].item(self.entity)
            acceleration = entities["acceleration"].item(self.entity)
            self.distance += abs(speed - acceleration * dt / 2) * dt

    def measure(self) -> float:
        return self.distance if self.world.entities["present"].item(self.entity) else math.nan


class AngleCondition(EntityCheck):
    """This serves for RelativeAngleCondition too. It measures how far the angle is from the one that is given."""

    def __init__(self, condition: model.AngleCondition, context: Context, entity: int) -> None:
        label = f"{condition.angle_type}, away from {condition.angle:g}"
        super().__init__(context, entity, label, "lessOrEqual", condition.angle_tolerance)
        self.angle_type = condition.angle_type
        self.angle = condition.angle
        self.system = condition.coordinate_system
        self.other: int | None = None
        if isinstance(condition, model.RelativeAngleCondition):
            self.other = context.index[condition.entity_ref]
            if self.system == "entity":  # Between two entities, an entity's own axes cancel out.
                self.system = "world"

    def measure(self) -> float:
        angle = self._angle_of(self.entity)
        if self.other is not None:
            angle -= self._angle_of(self.other)
        return abs(math.remainder(angle - self.angle, math.tau))

    def _angle_of(self, n: int) -> float:
        entity = view_of_entity(self.world, n)
        if entity is None:
            return math.nan
        pose = entity.pose
        if self.angle_type == "heading":
            return pose.heading - axis_heading(self.context, self.system, entity)
        if self.system == "entity":
            return 0.0
        if self.system == "world":
            return getattr(pose, self.angle_type)
        ground = pose_on_ground(self.world.map.tables.surface, pose.x, pose.y, pose.z, pose.heading)
        return getattr(pose, self.angle_type) - getattr(ground, self.angle_type)


# An entity and a target.


class ReachPositionCondition(EntityCheck):
    def __init__(self, condition: model.ReachPositionCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "distance to the position", "lessThan", condition.tolerance)
        self.in_plan_view = context.dialect.standard_measures  # The standard's tolerance is a circle.
        self.position = locator(context, condition.position)
        self.matcher = context.world.matcher(entity)

    def measure(self) -> float:
        point = reference_point(self.world, self.entity)
        place = self.position.locate(self.matcher)
        if point is None or place is None:
            return math.nan
        x, y, z = point
        if self.in_plan_view:
            return math.dist((x, y), (place.pose.x, place.pose.y))
        return math.dist((x, y, z), (place.pose.x, place.pose.y, place.pose.z))


class _ToTarget(EntityCheck):
    """A condition between the entity and a target, which is another entity or else a position."""

    def __init__(
        self, condition: model.Comparison, context: Context, entity: int, label: str, target: Position | str
    ) -> None:
        super().__init__(context, entity, label, condition.rule, condition.value)
        self.other = context.index[target] if isinstance(target, str) else -1
        self.position = None if isinstance(target, str) else locator(context, target)
        self.matcher = context.world.matcher(entity)
        metric = getattr(condition, "metric", None)
        self.counts_trailers = metric and metric.freespace and any(body.hitch for body in context.world.bodies)

    @abstractmethod
    def between(self, a: EntityView, b: EntityView) -> float:
        """Measure from the entity `a` to the target `b`."""

    def measure(self) -> float:
        entity = view_of_entity(self.world, self.entity)
        if self.position is None:
            target = view_of_entity(self.world, self.other)
        else:
            place = self.position.locate(self.matcher)
            target = None if place is None else view_of_place(place.pose, place.match)
        if entity is None or target is None:
            return math.nan
        if self.counts_trailers:
            entity, target = nearest_of_combinations(self.world, entity, target)
        return self.between(entity, target)


class DistanceCondition(_ToTarget):
    """This serves for RelativeDistanceCondition too."""

    def __init__(
        self, condition: model.DistanceCondition | model.RelativeDistanceCondition, context: Context, entity: int
    ) -> None:
        metric = condition.metric
        self.distances = distance_measure(context, metric)
        self.is_signed = context.dialect.signed_distances and metric.routing_algorithm != "shortest"
        name = _distance_name(metric)
        if isinstance(condition, model.DistanceCondition):
            super().__init__(condition, context, entity, f"{name} to the position", condition.position)
        else:
            super().__init__(condition, context, entity, f"{name} to {condition.entity_ref}", condition.entity_ref)
            self.is_signed = self.is_signed and metric.coordinate_system == "lane"

    def between(self, a: EntityView, b: EntityView) -> float:
        distance = self.distances.distance(a, b)
        return float(distance) if self.is_signed else abs(distance)


def _never(context: Context) -> float:
    """Return the time to reach what does not come nearer. By the standard, that satisfies no rule."""
    return math.nan if context.dialect.standard_measures else math.inf


class TimeHeadwayCondition(_ToTarget):
    """There is a headway only to an entity that is ahead. Between boxes, that to one alongside is 0."""

    def __init__(self, condition: model.TimeHeadwayCondition, context: Context, entity: int) -> None:
        super().__init__(condition, context, entity, f"headway to {condition.entity_ref}", condition.entity_ref)
        self.distances = distance_measure(context, condition.metric)
        by_boxes = condition.metric.freespace and context.dialect.standard_measures
        ahead = dataclasses.replace(condition.metric, freespace=by_boxes, relative_distance_type="longitudinal")
        self.distances_ahead = distance_measure(context, ahead)

    def between(self, a: EntityView, b: EntityView) -> float:
        distances = self.distances
        if isinstance(distances, AlongAxis) and distances.axis == LONGITUDINAL:
            # One relative pose gives both the side and the gap, which halves the work.
            pose = distances.relative_pose(a, b)
            if pose is None:
                return math.nan
            gap = pose.free_space(LONGITUDINAL, a, b) if distances.metric.freespace else pose.along
            if gap < 0:
                return math.nan
        elif self.distances_ahead.distance(a, b) >= 0:
            gap = distances.distance(a, b)
        else:
            return math.nan
        return abs(gap) / a.speed if a.speed > 0 else _never(self.context)


class TimeToCollisionCondition(_ToTarget):
    def __init__(self, condition: model.TimeToCollisionCondition, context: Context, entity: int) -> None:
        super().__init__(condition, context, entity, "closing time to collision", condition.target)
        self.distances = distance_measure(context, condition.metric)

    def between(self, a: EntityView, b: EntityView) -> float:
        closing_speed = self.distances.closing_speed(a, b)
        if closing_speed <= 1e-9:
            return _never(self.context)
        return abs(self.distances.distance(a, b)) / closing_speed


class RelativeSpeedCondition(_ToTarget):
    def __init__(self, condition: model.RelativeSpeedCondition, context: Context, entity: int) -> None:
        super().__init__(condition, context, entity, f"speed relative to {condition.entity_ref}", condition.entity_ref)
        self.axis = _AXES[condition.direction] if condition.direction else None

    def between(self, a: EntityView, b: EntityView) -> float:
        if self.axis is None:
            return a.speed - b.speed
        return relative_velocity(b.pose, b.velocity, a.pose, a.velocity)[self.axis]


class RelativeClearanceCondition(EntityCheck):
    """It measures the name of the first entity that is in the area."""

    def __init__(self, condition: model.RelativeClearanceCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "in its clearance", "equalTo", _NOTHING)
        self.area = condition
        self._sees_across_lines = context.dialect.standard_measures
        self.others = [context.index[name] for name in condition.entities]

    def measure(self) -> str:
        entity = view_of_entity(self.world, self.entity)
        if entity is None or entity.match.lane < 0:
            return "unknown, as it is on no lane"
        if self.context.dialect.standard_measures and not self._has_a_lane(entity):
            return "no lane to drive on"
        for n in self.others or range(len(self.world.names)):
            other = view_of_entity(self.world, n)
            if n != self.entity and other and self._is_in_area(entity, other):
                return self.world.names[n]
        return _NOTHING

    def _has_a_lane(self, entity: EntityView) -> bool:
        """Say whether any lane of the ranges is there. What is not a lane is not clear."""
        ranges = self.area.lane_ranges
        if not ranges:
            return True
        road_map = self.world.map
        coordinates = self.context.coordinates
        direction = coordinates.direction(entity.match.lane)
        facing = 1 if abs(entity.yaw_to_lane(road_map.tables, entity.match)) <= math.pi / 2 else -1
        for lanes_left in range(-_MOST_LANES, _MOST_LANES + 1):
            if not any(low <= lanes_left <= high for low, high in ranges):
                continue
            try:
                lane_id = coordinates.lane_id(entity.match, int(direction) * facing * lanes_left)
                lane = coordinates.abreast(entity.match, lane_id).lane
            except NotOnMapError:
                continue
            runs_our_way = coordinates.direction(lane) == direction
            is_for_driving = lanes_left == 0 or road_map.description.lanes[lane].kind == LaneKind.ROAD
            if is_for_driving and (runs_our_way or self.area.opposite_lanes):
                return True
        return False

    def _is_in_area(self, a: EntityView, b: EntityView) -> bool:
        area = self.area
        place = self._place_of(a, b)
        if place is None:
            return False
        along, lanes_left = place
        if area.free_space:
            along = free_space(along, LONGITUDINAL, a, b)
        in_lanes = not area.lane_ranges or any(low <= lanes_left <= high for low, high in area.lane_ranges)
        return in_lanes and -area.distance_backward <= along <= area.distance_forward

    def _place_of(self, a: EntityView, b: EntityView) -> tuple[float, int] | None:
        """Return how far `b` is ahead, and how many lanes to the left, if it is on any lane that counts."""
        if b.match.lane < 0:
            return None
        road_map = self.world.map
        if self.area.opposite_lanes and abs(a.yaw_to_lane(road_map.tables, b.match)) > _ONCOMING:
            along, left, _ = relative_position(a.pose, b.pose)
            return along, self._lane_widths(a, left)
        facing = 1 if abs(a.yaw_to_lane(road_map.tables, a.match)) <= math.pi / 2 else -1
        route = lane_route(road_map, a, b, lane_changes=True)
        by_road = self.context.coordinates.separation(a.match, b.match) if self._sees_across_lines else None
        if by_road:
            along, left, direction = by_road
            if direction > 0 and (route is None or abs(route.along - along) > length_tolerance(along)):
                return facing * along, facing * self._lane_widths(a, left)
        return None if route is None else (facing * route.along, facing * route.lanes_left)

    def _lane_widths(self, entity: EntityView, left: float) -> int:
        """Count the lanes to one that no lane change leads to, as it is oncoming or lies beyond a solid line."""
        knots = self.world.map.knots(entity.match.lane)
        knot = knots[int(entity.match.s / self.context.coordinates.lengths[entity.match.lane] * (len(knots) - 1))]
        return round((left + entity.match.offset) / max(knot["left"] + knot["right"], 1.0))


# What would fail the run if it befell the ego, unless the scenario succeeds on it.


class _IncidentCheck(EntityCheck):
    def __init__(self, context: Context, entity: int, label: str, rule: Rule, threshold: float | str) -> None:
        super().__init__(context, entity, label, rule, threshold)
        self.seen: set[Incident] = set()

    @abstractmethod
    def present_incidents(self) -> list[Incident]:
        """Return the ego's incidents on which it holds now."""

    def evaluate(self) -> bool:
        holds = super().evaluate()
        if holds:
            self.seen.update(self.present_incidents())
        return holds

    def incidents(self) -> set[Incident]:
        return self.seen


class CollisionCondition(_IncidentCheck):
    """It measures the name of the first entity that is touched."""

    def __init__(self, condition: model.CollisionCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "collides with", "notEqualTo", _NOTHING)
        self.named = np.array([context.index[name] for name in condition.entities], np.int64)
        self.kind = KINDS.get(condition.by_type or "")

    def measure(self) -> str:
        other = self.world.first_met(self.entity, self._others())
        return self.world.names[other] if other >= 0 else _NOTHING

    def present_incidents(self) -> list[Incident]:
        world = self.world
        touched = [n for n in self._others().tolist() if world.first_met(self.entity, np.array([n])) >= 0]
        if world.is_ego(self.entity):
            return [Incident("collision", world.names[n]) for n in touched]
        if world.ego in touched:
            return [Incident("collision", world.names[self.entity])]
        return []

    def _others(self) -> Array:
        return self.named if self.kind is None else np.flatnonzero(self.world.entities["kind"] == self.kind)


class _LeavingTheRoad(_IncidentCheck):
    """It measures how long the entity has been at the road's end or off it, even while no trigger was listening."""

    def __init__(self, context: Context, entity: int, label: str, duration: float) -> None:
        super().__init__(context, entity, label, "greaterOrEqual", duration)
        self.since = -1  # The time in ns at which it began, or -1.
        context.watchers.append(self)

    @abstractmethod
    def has_left(self) -> bool: ...

    def watch(self) -> None:
        if not (self.world.entities["present"].item(self.entity) and self.has_left()):
            self.since = -1
        elif self.since < 0:
            self.since = self.world.time

    def measure(self) -> float:
        return math.nan if self.since < 0 else (self.world.time - self.since) / SECOND

    def present_incidents(self) -> list[Incident]:
        return [Incident("off_road")] if self.world.is_ego(self.entity) else []


class EndOfRoadCondition(_LeavingTheRoad):
    def __init__(self, condition: model.EndOfRoadCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "time at the end of the road", condition.duration)

    def has_left(self) -> bool:
        return is_at_end_of_road(self.context, self.entity)


class OffroadCondition(_LeavingTheRoad):
    """An entity is off the road if its reference point is on no lane of any kind."""

    def __init__(self, condition: model.OffroadCondition, context: Context, entity: int) -> None:
        super().__init__(context, entity, "time off the road", condition.duration)

    def has_left(self) -> bool:
        match = self.world.match(self.entity)
        if match.lane >= 0 and abs(match.offset) < 0.5:  # Near the middle of a lane, the search can be spared.
            return False
        pose = self.world.pose(self.entity)
        return not on_lane(self.world.map.tables, pose.x, pose.y, pose.z, 0.0)


def is_at_end_of_road(context: Context, n: int) -> bool:
    """Say whether an entity can go no further the way that it faces."""
    world = context.world
    entities = world.entities
    lane = entities["lane"].item(n)
    if lane < 0:
        return False
    s = entities["s"].item(n)
    length = context.coordinates.lengths[lane]
    reach = _AT_END
    if world.controller(n) != DIRECT and entities["still_for"].item(n):
        body = world.bodies[n]
        reach = body.centre[LONGITUDINAL] + body.size[LONGITUDINAL] / 2 + _STOPPING_GAP
    if reach < s < length - reach:
        return False
    lanes = world.map.tables.lanes
    if math.cos(entities["heading"].item(n) - context.coordinates.heading(world.match(n))) >= 0:
        return lanes["straight_on"].item(lane) < 0 and length - s <= reach
    return lanes["straight_back"].item(lane) < 0 and s <= reach


def _distance_name(metric: model.Metric) -> str:
    kind = metric.relative_distance_type.removesuffix("Distance")
    system = "" if metric.coordinate_system == "entity" else f" {metric.coordinate_system}"
    return f"{kind}{system} {'free space' if metric.freespace else 'distance'}"


_CHECKS: dict[type, Callable[[Any, Context, int], EntityCheck]] = {
    model.SpeedCondition: SpeedCondition,
    model.AccelerationCondition: AccelerationCondition,
    model.StandStillCondition: StandStillCondition,
    model.TraveledDistanceCondition: TraveledDistanceCondition,
    model.AngleCondition: AngleCondition,
    model.RelativeAngleCondition: AngleCondition,
    model.ReachPositionCondition: ReachPositionCondition,
    model.DistanceCondition: DistanceCondition,
    model.RelativeDistanceCondition: DistanceCondition,
    model.TimeHeadwayCondition: TimeHeadwayCondition,
    model.TimeToCollisionCondition: TimeToCollisionCondition,
    model.RelativeSpeedCondition: RelativeSpeedCondition,
    model.RelativeClearanceCondition: RelativeClearanceCondition,
    model.CollisionCondition: CollisionCondition,
    model.EndOfRoadCondition: EndOfRoadCondition,
    model.OffroadCondition: OffroadCondition,
}


def entity_check(condition: model.EntityCondition, context: Context, entity: int) -> EntityCheck:
    return _CHECKS[type(condition)](condition, context, entity)
