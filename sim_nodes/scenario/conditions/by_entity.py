"""Conditions on an entity. An entity that is absent satisfies none."""

import math
from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import Any

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import pose_on_ground
from sim_nodes.scenario.conditions import frames, histories, measures
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.conditions.rules import Check
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entities import KINDS
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.model.base import Rule
from sim_nodes.scenario.model.positions import Position
from sim_nodes.scenario.outcome import Incident
from sim_nodes.scenario.positions.locators import locator

_AXES = {None: 0, "longitudinal": 0, "lateral": 1, "vertical": 2}
_STRAIGHT = model.Metric(freespace=False), model.Metric(freespace=True)
_ANGLES = {"roll": 3, "pitch": 4, "heading": 5}  # their places in a pose


class IncidentCheck(Check):
    def __init__(self, incidents: Callable[[], Iterable[Incident]], *check: Any) -> None:
        super().__init__(*check)
        self._incidents = incidents
        self.seen: set[Incident] = set()  # Those for which the check has held.

    def __call__(self) -> bool:
        holds = super().__call__()
        if holds:
            self.seen.update(self._incidents())
        return holds


@singledispatch
def check_of(condition: object, context: Context, n: int) -> Check:
    """Return the check of a condition on entity `n`."""
    raise TypeError(condition)


def _between(
    context: Context, n: int, target: Position | str, measure: Callable[[EntityView, EntityView], float]
) -> Callable[[], float]:
    find = measures.target_of(context, target)

    def measured() -> float:
        a, b = measures.entity(context, n), find(n)
        return measure(a, b) if a and b else math.nan

    return measured


def _of(context: Context, n: int, column: str) -> Callable[[], float]:
    world = context.world
    return lambda: world.entities[column].item(n) if world.entities["present"].item(n) else math.nan


def _label(context: Context, n: int, what: str) -> str:
    return f"{context.world.names[n]}: {what}"


def _distance_name(metric: model.Metric) -> str:
    kind = metric.relative_distance_type.removesuffix("Distance")
    system = "" if metric.coordinate_system == "entity" else f" {metric.coordinate_system}"
    return f"{kind}{system} {'free space' if metric.freespace else 'distance'}"


def _by_frames(context: Context, metric: model.Metric) -> bool:
    """The other way is scenario_simulator_v2's, for the two systems that it has."""
    return context.dialect.standard_measures or metric.coordinate_system not in ("entity", "lane")


def _distance_of(context: Context, metric: model.Metric, a: EntityView, b: EntityView) -> float:
    if not _by_frames(context, metric):
        return measures.distance(context, metric, a, b)
    if metric.relative_distance_type == "euclidianDistance":  # which is the same in every system
        return measures.distance(context, _STRAIGHT[metric.freespace], a, b)
    return frames.distance(context, metric, a, b)


def _closing_speed(context: Context, metric: model.Metric, a: EntityView, b: EntityView) -> float:
    if not _by_frames(context, metric):
        return measures.closing_speed(context, metric, a, b)
    if metric.relative_distance_type == "euclidianDistance":
        return measures.closing_speed(context, _STRAIGHT[metric.freespace], a, b)
    return frames.closing_speed(context, metric, a, b)


def _signed(context: Context, metric: model.Metric) -> bool:
    return context.dialect.signed_distances and metric.routing_algorithm != "shortest"


@check_of.register
def _reach(c: model.ReachPositionCondition, context: Context, n: int) -> Check:
    axes = 2 if context.dialect.standard_measures else 3  # the standard's tolerance is a circle
    find = locator(context, c.position)
    matcher = context.world.matcher(n)

    def measure() -> float:
        point = measures.point(context, n)
        place = find(matcher)
        return math.dist(point[:axes], place.pose[:axes]) if point and place else math.nan

    return Check(_label(context, n, "distance to the position"), measure, "lessThan", c.tolerance)


@check_of.register
def _distance(c: model.DistanceCondition, context: Context, n: int) -> Check:
    sign = float if _signed(context, c.metric) else abs
    measure = _between(context, n, c.position, lambda a, b: sign(_distance_of(context, c.metric, a, b)))
    return Check(_label(context, n, f"{_distance_name(c.metric)} to the position"), measure, c.rule, c.value)


@check_of.register
def _relative_distance(c: model.RelativeDistanceCondition, context: Context, n: int) -> Check:
    sign = float if _signed(context, c.metric) and c.metric.coordinate_system == "lane" else abs
    measure = _between(context, n, c.entity_ref, lambda a, b: sign(_distance_of(context, c.metric, a, b)))
    return Check(_label(context, n, f"{_distance_name(c.metric)} to {c.entity_ref}"), measure, c.rule, c.value)


@check_of.register
def _headway(c: model.TimeHeadwayCondition, context: Context, n: int) -> Check:
    ahead = model.Metric(
        freespace=False,
        coordinate_system=c.metric.coordinate_system,
        relative_distance_type="longitudinal",
        routing_algorithm=c.metric.routing_algorithm,
    )

    in_one_go = _by_frames(context, c.metric) and c.metric.relative_distance_type == "longitudinal"

    def headway(a: EntityView, b: EntityView) -> float:
        if in_one_go:
            found = frames.relative_pose(
                context, ahead.coordinate_system, a, b, ahead.routing_algorithm == "assignedRoute"
            )
            if found is None or found.along < 0:
                return math.nan
            gap = found.free(0, a, b) if c.metric.freespace else found.along
        elif _distance_of(context, ahead, a, b) >= 0:
            gap = _distance_of(context, c.metric, a, b)
        else:
            return math.nan
        return abs(gap) / a.velocity[0] if a.velocity[0] > 0 else math.inf

    return Check(
        _label(context, n, f"headway to {c.entity_ref}"), _between(context, n, c.entity_ref, headway), c.rule, c.value
    )


@check_of.register
def _time_to_collision(c: model.TimeToCollisionCondition, context: Context, n: int) -> Check:
    def time(a: EntityView, b: EntityView) -> float:
        gap = abs(_distance_of(context, c.metric, a, b))
        closing = _closing_speed(context, c.metric, a, b)
        return gap / closing if closing > 1e-9 or math.isnan(closing) else math.inf

    return Check(_label(context, n, "closing time to collision"), _between(context, n, c.target, time), c.rule, c.value)


@check_of.register
def _collision(c: model.CollisionCondition, context: Context, n: int) -> Check:
    world = context.world
    named = np.array([context.index[name] for name in c.entities], np.int64)
    kind = KINDS.get(c.by_type or "")

    def others() -> Array:
        return named if kind is None else np.flatnonzero(world.entities["kind"] == kind)

    def touched() -> str:
        other = world.first_met(n, others())
        return world.names[other] if other >= 0 else "nothing"

    def of_the_ego() -> list[Incident]:
        met = [k for k in others().tolist() if world.first_met(n, np.array([k])) >= 0]
        hit = met if world.is_ego(n) else [n for k in met if world.is_ego(k)]
        return [Incident("collision", world.names[k]) for k in hit]

    return IncidentCheck(of_the_ego, _label(context, n, "collides with"), touched, "notEqualTo", "nothing")


@check_of.register
def _speed(c: model.SpeedCondition, context: Context, n: int) -> Check:
    column = ("speed", "speed_y", "speed_z")[_AXES[c.direction]]
    return Check(_label(context, n, f"{c.direction or 'forward'} speed"), _of(context, n, column), c.rule, c.value)


@check_of.register
def _acceleration(c: model.AccelerationCondition, context: Context, n: int) -> Check:
    columns = "acceleration", "acceleration_y", "acceleration_z"
    if c.direction is None and context.dialect.standard_measures and context.revision >= 2:  # which brought directions
        x, y, z = (_of(context, n, column) for column in columns)

        def total() -> float:
            """It has the sign of the forward part. Rounding lets a steady course on a straight road read 0."""
            forward = round(x(), 6)
            return round(math.hypot(forward, y(), z()), 6) * (-1 if forward < 0 else 1)

        return Check(_label(context, n, "acceleration"), total, c.rule, c.value)
    column = columns[_AXES[c.direction]]
    return Check(
        _label(context, n, f"{c.direction or 'forward'} acceleration"), _of(context, n, column), c.rule, c.value
    )


@check_of.register
def _relative_speed(c: model.RelativeSpeedCondition, context: Context, n: int) -> Check:
    def relative(a: EntityView, b: EntityView) -> float:
        if c.direction is None:
            return a.velocity[0] - b.velocity[0]
        return measures.velocity_of(b.pose, b.velocity, a.pose, a.velocity)[_AXES[c.direction]]

    measure = _between(context, n, c.entity_ref, relative)
    return Check(_label(context, n, f"speed relative to {c.entity_ref}"), measure, c.rule, c.value)


@check_of.register
def _stand_still(c: model.StandStillCondition, context: Context, n: int) -> Check:
    still_for = _of(context, n, "still_for")
    rule: Rule = "greaterOrEqual" if c.duration > 0 else "greaterThan"
    return Check(_label(context, n, "time standing"), lambda: still_for() / SECOND, rule, c.duration)


@check_of.register
def _traveled(c: model.TraveledDistanceCondition, context: Context, n: int) -> Check:
    odometer = histories.Odometer(context, n)
    return Check(_label(context, n, "distance travelled"), odometer.reading, "greaterOrEqual", c.value)


@check_of.register
def _end_of_road(c: model.EndOfRoadCondition, context: Context, n: int) -> Check:
    watch = histories.Stopwatch(context, n, histories.at_end_of_road)
    return _leaving_the_road(context, n, "time at the end of the road", watch, c.duration)


@check_of.register
def _offroad(c: model.OffroadCondition, context: Context, n: int) -> Check:
    watch = histories.Stopwatch(context, n, histories.off_road)
    return _leaving_the_road(context, n, "time off the road", watch, c.duration)


def _leaving_the_road(context: Context, n: int, what: str, watch: histories.Stopwatch, duration: float) -> Check:
    check = _label(context, n, what), lambda: watch.seconds, "greaterOrEqual", duration
    return IncidentCheck(lambda: [Incident("off_road")] if context.world.is_ego(n) else [], *check)


@check_of.register
def _angle(c: model.AngleCondition, context: Context, n: int) -> Check:
    other = context.index[c.entity_ref] if isinstance(c, model.RelativeAngleCondition) else None

    def angle(k: int) -> float:
        """Return an entity's angle in the system. Between two entities, an entity's own axes cancel out."""
        if (thing := measures.entity(context, k)) is None:
            return math.nan
        system = "world" if c.coordinate_system == "entity" and other is not None else c.coordinate_system
        if c.angle_type == "heading":
            return thing.pose.heading - frames.axis_heading(context, system, thing)
        x, y, z, _, _, heading = thing.pose
        ground = (
            thing.pose if system == "entity" else pose_on_ground(context.world.map.tables.surface, x, y, z, heading)
        )
        return thing.pose[_ANGLES[c.angle_type]] - (0.0 if system == "world" else ground[_ANGLES[c.angle_type]])

    def miss() -> float:
        off = angle(n) - (0.0 if other is None else angle(other)) - c.angle
        return off if math.isnan(off) else abs(math.remainder(off, math.tau))

    return Check(_label(context, n, f"{c.angle_type}, away from {c.angle:g}"), miss, "lessOrEqual", c.angle_tolerance)


@check_of.register
def _clearance(c: model.RelativeClearanceCondition, context: Context, n: int) -> Check:
    named = [context.index[name] for name in c.entities]

    def intruder() -> str:
        if (a := measures.entity(context, n)) is None or a.match.lane < 0:
            return "unknown, as it is on no lane"
        others = named or range(len(context.world.names))
        found = (k for k in others if k != n and (b := measures.entity(context, k)) and _intrudes(context, c, a, b))
        return next((context.world.names[k] for k in found), "nothing")

    return Check(_label(context, n, "in its clearance"), intruder, "equalTo", "nothing")


def _intrudes(context: Context, c: model.RelativeClearanceCondition, a: EntityView, b: EntityView) -> bool:
    ahead, left, _ = measures.offset_of(a.pose, b.pose)
    route = measures.lane_route(context, a, b, lane_changes=True)
    if c.opposite_lanes and b.match.lane >= 0 and abs(measures.heading_on_lane(context, a.pose, *b.match[:2])) > 2.4:
        # No route joins an oncoming lane to ours, so it is counted in lane widths.
        knot = context.world.map.knots(a.match.lane)[0]
        along = ahead
        lanes_left = round((left + a.match.offset) / max(knot["left"] + knot["right"], 1.0))
    elif route is not None:
        facing = 1 if abs(measures.heading_on_lane(context, a.pose, *a.match[:2])) <= math.pi / 2 else -1
        along = facing * route.along
        lanes_left = facing * route.lanes_left
    else:
        return False
    if c.free_space:
        along = measures.free_space(along, 0, a, b)
    in_lanes = not c.lane_ranges or any(low <= lanes_left <= high for low, high in c.lane_ranges)
    return in_lanes and -c.distance_backward <= along <= c.distance_forward
