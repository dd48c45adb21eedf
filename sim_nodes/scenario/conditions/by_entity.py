"""The conditions on an entity: one class for each of the standard's, and one instance for each triggering entity."""

from collections.abc import Callable
from typing import Any

from sim_nodes.scenario.conditions import incidents, own_motion, to_target
from sim_nodes.scenario.conditions.check import EntityCheck
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import conditions as model

_CHECKS: dict[type, Callable[[Any, Context, int], EntityCheck]] = {
    model.SpeedCondition: own_motion.SpeedCondition,
    model.AccelerationCondition: own_motion.AccelerationCondition,
    model.StandStillCondition: own_motion.StandStillCondition,
    model.TraveledDistanceCondition: own_motion.TraveledDistanceCondition,
    model.AngleCondition: own_motion.AngleCondition,
    model.RelativeAngleCondition: own_motion.AngleCondition,
    model.ReachPositionCondition: to_target.ReachPositionCondition,
    model.DistanceCondition: to_target.DistanceCondition,
    model.RelativeDistanceCondition: to_target.DistanceCondition,
    model.TimeHeadwayCondition: to_target.TimeHeadwayCondition,
    model.TimeToCollisionCondition: to_target.TimeToCollisionCondition,
    model.RelativeSpeedCondition: to_target.RelativeSpeedCondition,
    model.RelativeClearanceCondition: to_target.RelativeClearanceCondition,
    model.CollisionCondition: incidents.CollisionCondition,
    model.EndOfRoadCondition: incidents.EndOfRoadCondition,
    model.OffroadCondition: incidents.OffroadCondition,
}


def entity_check(condition: model.EntityCondition, context: Context, entity: int) -> EntityCheck:
    return _CHECKS[type(condition)](condition, context, entity)
