"""Reading triggers and conditions."""

import math
from collections.abc import Callable
from typing import Any

from sim_nodes.core.errors import InvalidScenarioError
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.reading import carla
from sim_nodes.scenario.reading.actions import signal_phase
from sim_nodes.scenario.reading.entities import object_type
from sim_nodes.scenario.reading.item import Item
from sim_nodes.scenario.reading.positions import position
from sim_nodes.scenario.reading.scopes import ELEMENT_KINDS
from sim_nodes.scenario.reading.values import PARAMETER_TYPES, timestamp


def trigger(parent: Item, tag: str) -> model.Trigger:
    groups = []
    for group in parent.all(tag, "ConditionGroup"):
        conditions = []
        for item in group.children:
            with parent.context.problems.of_a_part():
                if tag == "StopTrigger" and carla.is_pass_criterion(item):
                    parent.context.pass_criteria.append(carla.pass_criterion(item))
                else:
                    conditions.append(_condition(item))
        if conditions:
            groups.append(tuple(conditions))
    return tuple(groups)


def _condition(item: Item) -> model.Condition:
    by = item.choice
    if by.tag == "ByValueCondition":
        condition = _leaf(by.choice)
    else:
        entities = by.child("TriggeringEntities")
        condition = by.build(
            model.ByEntityCondition,
            triggering_entities=tuple(reference.entities() for reference in entities.children),
            triggering_entities_rule=entities.one_of("triggeringEntitiesRule", ("any", "all", "none")),
            condition=_leaf(by.child("EntityCondition").choice),
        )
    try:
        name = item.text("name", "")
    except InvalidScenarioError:  # The name is only a label.
        name = item.raw("name")
    return item.build(model.Condition, name=name, condition=condition)


def _leaf(item: Item) -> Any:
    kind = model.ParameterCondition if item.tag == "VariableCondition" else getattr(model, item.tag)
    given = _FIELDS[item.tag](item) if item.tag in _FIELDS else {}
    return item.build(kind, **given)


def _metric(item: Item) -> model.Metric:
    given = {}
    is_superseded = item.has("coordinateSystem") or item.has("relativeDistanceType")
    if item.flag("alongRoute", False) and not is_superseded:
        given = {"coordinate_system": "lane", "relative_distance_type": "longitudinal"}
    return item.build(model.Metric, **given)


def _element_state(item: Item) -> dict[str, Any]:
    kind = item.one_of("storyboardElementType", ELEMENT_KINDS)
    return {"element": item.get("storyboardElementRef", lambda name: item.scope.element(name, kind)).key}


def _parameter(item: Item) -> dict[str, Any]:
    parameter, kind = item.parameter()
    if isinstance(parameter.value, bool | str):
        return {"parameter": parameter, "value": item.get("value", PARAMETER_TYPES[kind])}
    return {"parameter": parameter, "value": item.number("value")}


def _time_to_collision(item: Item) -> dict[str, Any]:
    target = item.child("TimeToCollisionConditionTarget")
    return {"target": position(target) if target.find("Position") else target.choice.entity(), "metric": _metric(item)}


def _collision(item: Item) -> dict[str, Any]:
    other = item.choice
    return {"by_type": object_type(other)} if other.tag == "ByType" else {"entities": other.entities()}


def _clearance(item: Item) -> dict[str, Any]:
    ranges = tuple(
        (
            float(lanes.integer("from")) if lanes.has("from") else -math.inf,
            float(lanes.integer("to")) if lanes.has("to") else math.inf,
        )
        for lanes in item.all("RelativeLaneRange")
    )
    references = item.all("EntityRef")
    entities = tuple(dict.fromkeys(name for reference in references for name in reference.entities()))
    if references and not entities:  # To the model, none would mean all.
        raise references[0].error("the selection has no members", "entityRef")
    return {"lane_ranges": ranges, "entities": entities}


# These give the fields that are more than an attribute of the same name.
_FIELDS: dict[str, Callable[[Item], dict[str, Any]]] = {
    "StoryboardElementStateCondition": _element_state,
    "ParameterCondition": _parameter,
    "VariableCondition": _parameter,
    "TimeOfDayCondition": lambda item: {"value": item.get("dateTime", timestamp)},
    "TrafficSignalControllerCondition": signal_phase,
    "ReachPositionCondition": lambda item: {"position": position(item)},
    "DistanceCondition": lambda item: {"position": position(item), "metric": _metric(item)},
    "RelativeDistanceCondition": lambda item: {"metric": _metric(item)},
    "TimeHeadwayCondition": lambda item: {"metric": _metric(item)},
    "TimeToCollisionCondition": _time_to_collision,
    "CollisionCondition": _collision,
    "RelativeClearanceCondition": _clearance,
}
