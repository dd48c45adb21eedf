"""The distance from one entity to another, and how fast it shrinks, as a condition's metric defines them.

The standard measures along the axes of a coordinate system. scenario_simulator_v2 has its own way for the systems
`entity` and `lane`, which also gives both dialects their Euclidean distances.
"""

import math
from abc import ABC, abstractmethod

from sim_nodes.geometry.boxes import distance_between, gaps
from sim_nodes.geometry.vectors import Vector, plus
from sim_nodes.road.distances import Route
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entity_view import (
    LATERAL,
    LONGITUDINAL,
    VERTICAL,
    EntityView,
    relative_position,
    relative_velocity,
)
from sim_nodes.scenario.model.conditions import Metric
from sim_nodes.scenario.relative_pose import RelativePose, relative_pose
from sim_nodes.scenario.route_strategies import distances_by

_AXES = {"longitudinal": LONGITUDINAL, "lateral": LATERAL}


class DistanceMeasure(ABC):
    """What cannot be measured is NaN."""

    def __init__(self, context: Context, metric: Metric) -> None:
        self.context = context
        self.metric = metric
        self.axis = _AXES.get(metric.relative_distance_type)  # A Euclidean distance has none.

    @abstractmethod
    def distance(self, a: EntityView, b: EntityView) -> float:
        """Return the distance from `a` to `b`. One along an axis is negative behind and to the right."""

    @abstractmethod
    def closing_speed(self, a: EntityView, b: EntityView) -> float:
        """Return how fast the size of that distance shrinks."""

    def _closing_speed(self, gap: Vector, velocity: Vector) -> float:
        axes = (LONGITUDINAL, LATERAL, VERTICAL) if self.axis is None else (self.axis,)
        length = math.hypot(*(gap[axis] for axis in axes))
        if not length:
            return 0.0
        return -sum(gap[axis] * velocity[axis] for axis in axes) / length


class AlongAxis(DistanceMeasure):
    """The standard's longitudinal or lateral distance, in any of its coordinate systems."""

    axis: int

    def relative_pose(self, a: EntityView, b: EntityView) -> RelativePose | None:
        metric = self.metric
        return relative_pose(self.context, metric.coordinate_system, a, b, metric.routing_algorithm)

    def distance(self, a: EntityView, b: EntityView) -> float:
        pose = self.relative_pose(a, b)
        if pose is None:
            return math.nan
        return pose.free_space(self.axis, a, b) if self.metric.freespace else pose.distance(self.axis)

    def closing_speed(self, a: EntityView, b: EntityView) -> float:
        pose = self.relative_pose(a, b)
        if pose is None:
            return math.nan
        gain = a.speed_along(pose.yaw_a, self.axis) - b.speed_along(pose.yaw_b, self.axis)
        return math.copysign(1.0, pose.distance(self.axis)) * gain


class InEntityAxes(DistanceMeasure):
    """scenario_simulator_v2's distance in the axes of `a`. Between boxes it is measured in plan view."""

    def distance(self, a: EntityView, b: EntityView) -> float:
        if self.metric.freespace:
            if self.axis is None:
                return distance_between(a.footprint, b.footprint)
            return gaps(a.footprint, b.footprint)[self.axis]
        if self.axis is None:
            return math.dist((a.pose.x, a.pose.y, a.pose.z), (b.pose.x, b.pose.y, b.pose.z))
        return relative_position(a.pose, b.pose)[self.axis]

    def closing_speed(self, a: EntityView, b: EntityView) -> float:
        velocity = relative_velocity(a.pose, a.velocity, b.pose, b.velocity)
        return self._closing_speed(relative_position(a.pose, b.pose), velocity)


class AlongLanes(DistanceMeasure):
    """scenario_simulator_v2's distance along and across the lanes that lead from one entity to the other."""

    def distance(self, a: EntityView, b: EntityView) -> float:
        route = self._route(a, b)
        if route is None:
            return math.nan
        along = route.along
        across = route.across
        if self.metric.freespace:
            along = free_space(along, LONGITUDINAL, a, b)
            across = free_space(across, LATERAL, a, b)
        if self.axis is None:
            return math.hypot(along, across)
        return across if self.axis == LATERAL else along

    def closing_speed(self, a: EntityView, b: EntityView) -> float:
        route = self._route(a, b)
        if route is None:
            return math.nan
        velocity = plus(self._velocity_on_lane(b), self._velocity_on_lane(a), -1.0)
        return self._closing_speed((route.along, route.across, 0.0), velocity)

    def _route(self, a: EntityView, b: EntityView) -> Route | None:
        road_map = self.context.world.map
        routing = self.metric.routing_algorithm
        if routing in ("fastest", "leastIntersections") and min(a.match.lane, b.match.lane) >= 0:
            return distances_by(road_map, routing).separation(a.match, b.match, True)
        return lane_route(road_map, a, b, lane_changes=routing == "shortest")

    def _velocity_on_lane(self, entity: EntityView) -> Vector:
        yaw = entity.yaw_to_lane(self.context.world.map.tables, entity.match)
        return entity.speed_along(yaw, LONGITUDINAL), entity.speed_along(yaw, LATERAL), 0.0


def distance_measure(context: Context, metric: Metric) -> DistanceMeasure:
    if not context.dialect.standard_measures:
        if metric.coordinate_system == "entity":
            return InEntityAxes(context, metric)
        if metric.coordinate_system == "lane":
            return AlongLanes(context, metric)
    if metric.relative_distance_type == "euclidianDistance":  # The standard's is the same in every system.
        return InEntityAxes(context, metric)
    return AlongAxis(context, metric)


def lane_route(road_map: RoadMap, a: EntityView, b: EntityView, lane_changes: bool) -> Route | None:
    if a.match.lane < 0 or b.match.lane < 0:
        return None
    return road_map.distances.separation(a.match, b.match, lane_changes)


def free_space(gap: float, axis: int, a: EntityView, b: EntityView) -> float:
    """Return what is left of the gap between two reference points, if both boxes lie along the axis."""
    sign = math.copysign(1.0, gap)
    return sign * max(abs(gap) - a.reach(axis, sign) - b.reach(axis, -sign), 0.0)
