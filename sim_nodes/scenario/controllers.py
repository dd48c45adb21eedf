"""The controllers that a scenario gives its entities, checked for names and properties that would do nothing."""

import difflib
from collections.abc import Iterator

from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.dialect import TIER_IV, Dialect
from sim_nodes.scenario.entities import (
    KNOWN_PROPERTIES,
    LIMIT_PROPERTIES,
    NAVIGATOR_NAME,
    NAVIGATOR_PROPERTIES,
    SETTING_OF_PROPERTY,
    STACK_NAME,
    ScenarioEntities,
    is_stack,
    navigation_of,
)
from sim_nodes.scenario.model.actions import AssignControllerAction, InertAction
from sim_nodes.scenario.model.entities import Controller, Property
from sim_nodes.scenario.model.storyboard import Scenario

# scenario_simulator_v2 takes a controller's name for a plug-in. These are its default ones, which our driver follows.
_DEFAULT_DRIVERS = ("", "behavior_tree_plugin/VehicleBehaviorTree", "behavior_tree_plugin/PedestrianBehaviorTree")
_DRIVER_PROPERTIES = (*LIMIT_PROPERTIES, "isBlind")
_RESEMBLANCE = 0.85  # By difflib's ratio, one wrong letter in a name as short as isBlind reaches this.


def controllers_of(scenario: Scenario, entities: ScenarioEntities) -> Iterator[tuple[str, Controller]]:
    """Yield each entity's name with its controller under Entities, and then with each that an action may give it."""
    for o in entities.objects:
        if o.controller:
            yield o.name, o.controller
    for action, by_trigger in scenario.actions():
        if isinstance(action.action, AssignControllerAction):
            # Which entity triggers an act is not known yet. The ego stands for it, as every property can apply to that.
            triggering = (entities.objects[0].name,) if by_trigger and entities.objects else ()
            for name in dict.fromkeys((*action.actors, *triggering)):
                yield name, action.action.controller


def checked_controllers(
    scenario: Scenario, entities: ScenarioEntities, dialect: Dialect, stack_drives: bool
) -> list[str]:
    """Refuse a property with a slip in its name. Return a warning for each controller or property that does nothing."""
    _refuse_overrides(scenario, entities)
    warnings = []
    for name, controller in controllers_of(scenario, entities):
        is_ego = entities.has_ego and name == entities.objects[0].name
        navigates = navigation_of(controller) is not None
        if not dialect.direct_control or navigates:  # Otherwise they are the properties of another tool's controller.
            for p in controller.properties:
                _refuse_slip(p)
        if not is_ego and not navigates and (problem := _unknown(name, controller, dialect)):
            warnings.append(f"{controller.where}: {problem}")
            if dialect.direct_control:
                continue
        for p in controller.properties:
            if need := _unmet_need(p, is_ego, navigates, dialect, stack_drives):
                warnings.append(f"{p.where}: the controller property '{p.name}' has no effect on '{name}'; {need}")
    return warnings


def missing_ego(scenario: Scenario, dialect: Dialect) -> str:
    """Say how a scenario that has no ego can be given one."""
    vehicles = [o for o in scenario.objects if o.type == "vehicle"]
    for o in vehicles:
        if o.controller and not dialect.marks_ego and is_stack(o.controller, TIER_IV):
            return f"in the ASAM dialect no controller marks it, so add --ego {o.name}"
        if o.controller and dialect.marks_ego and _resembles(o.controller.name, STACK_NAME):
            return f"the controller of '{o.name}' is named '{o.controller.name}'; did you mean '{STACK_NAME}'?"
    marking = f", or name its controller {STACK_NAME}" if dialect.marks_ego else ""
    return f"name a vehicle with --ego{marking}; {suggestion('ego', [o.name for o in vehicles])}"


def _refuse_overrides(scenario: Scenario, entities: ScenarioEntities) -> None:
    """Only the ego has pedals and a steering wheel, so only there would an override change the run."""
    for action, _ in scenario.actions():
        own = action.action
        if isinstance(own, AssignControllerAction | InertAction) and own.overrides:
            if entities.has_ego and entities.objects[0].name in action.actors:
                raise own.error(f"OverrideControllerValueAction on the ego's {own.overrides[0]} is not supported")


def _unknown(name: str, controller: Controller, dialect: Dialect) -> str:
    if is_stack(controller, dialect):
        return f"another entity is the ego, so '{name}' has the default driver"
    if controller.name in _DEFAULT_DRIVERS[: 1 if dialect.direct_control else None]:
        return ""
    problem = f"the controller '{controller.name}' is unknown"
    if dialect.direct_control:
        return f"{problem}, so '{name}' keeps its lane and speed; to have it driven, name it with --ego"
    hints = [f"; did you mean '{own}'?" for own in (STACK_NAME, NAVIGATOR_NAME) if _resembles(controller.name, own)]
    return f"{problem}, so '{name}' has the default driver{''.join(hints)}"


def _unmet_need(p: Property, is_ego: bool, navigates: bool, dialect: Dialect, stack_drives: bool) -> str:
    if p.name in SETTING_OF_PROPERTY:
        return "" if is_ego else "only the ego has sensors"
    if p.name in NAVIGATOR_PROPERTIES:
        return "" if navigates else f"it is for a controller named {NAVIGATOR_NAME}"
    if p.name in _DRIVER_PROPERTIES and is_ego:
        return "the outside stack is not told of it" if stack_drives else ""
    if dialect.direct_control and not (is_ego or navigates):
        return "in the ASAM dialect it has no driver; name it with --ego, or choose --dialect tier4"
    return ""


def _refuse_slip(p: Property) -> None:
    if p.name in KNOWN_PROPERTIES:
        return
    known = {name.lower(): name for name in KNOWN_PROPERTIES}
    given = "".join(filter(str.isalnum, p.name)).lower()
    if given.startswith("min"):  # A lower limit is another property, and no slip for the upper one.
        return
    for nearest in difflib.get_close_matches(given, known, n=1, cutoff=_RESEMBLANCE):
        raise p.error(f"'{p.name}' is no controller property; did you mean '{known[nearest]}'?")


def _resembles(name: str, own: str) -> bool:
    name = name.lower()
    own = own.lower()
    return own in name or difflib.SequenceMatcher(None, name, own).ratio() >= 0.8
