"""The controllers that a scenario gives its entities, checked for names and properties that would do nothing."""

import difflib
from collections.abc import Iterator

from sim_nodes.controllers.plugin import Controller as ControllerPlugin
from sim_nodes.controllers.registry import BuiltInController, Direct, controller_named
from sim_nodes.core.errors import suggestion
from sim_nodes.core.plugins import Plugins
from sim_nodes.scenario.dialect import TIER_IV, Dialect
from sim_nodes.scenario.entities import (
    KNOWN_PROPERTIES,
    LIMIT_PROPERTIES,
    NAVIGATOR_NAME,
    NAVIGATOR_PROPERTIES,
    ROUTE_PROPERTIES,
    SETTING_OF_PROPERTY,
    STACK_NAME,
    ScenarioEntities,
    is_stack,
    names_a_driver,
    navigation_of,
    route_options_of,
)
from sim_nodes.scenario.model.actions import ActivateControllerAction, AssignControllerAction
from sim_nodes.scenario.model.entities import Controller, Property
from sim_nodes.scenario.model.storyboard import Scenario
from sim_nodes.scenario.problems import Problems
from sim_nodes.scenario.stack_topics import PERMISSION_PROPERTY

# scenario_simulator_v2 takes a controller's name for a plug-in. These are its default ones, which our driver follows.
_DEFAULT_DRIVERS = ("behavior_tree_plugin/VehicleBehaviorTree", "behavior_tree_plugin/PedestrianBehaviorTree")
_DRIVER_PROPERTIES = (*LIMIT_PROPERTIES, "isBlind")
_RESEMBLANCE = 0.85  # By difflib's ratio, one wrong letter in a name as short as isBlind reaches this.


def controllers_of(scenario: Scenario, entities: ScenarioEntities) -> Iterator[tuple[str, Controller]]:
    """Yield each entity's name with its controllers under Entities, and then with each that an action may give it."""
    for entity in entities.objects:
        yield from ((entity.name, controller) for controller in entity.controllers if controller.domains)
    for action, by_trigger in scenario.actions():
        if isinstance(action.action, AssignControllerAction):
            names = list(action.actors)
            if by_trigger and entities.objects:
                # Which entity triggers an act is not known yet. Any ego stands for it, as all properties apply to it.
                names.append((entities.ego or entities.objects[0]).name)
            for name in dict.fromkeys(names):
                yield name, action.action.controller


def checked_controllers(
    scenario: Scenario,
    entities: ScenarioEntities,
    dialect: Dialect,
    plugins: Plugins,
    stack_drives: bool,
    problems: Problems,
) -> list[str]:
    """Refuse a property with a slip in its name. Return a warning for each controller or property that does nothing."""
    warnings = list(_never_activated(scenario, entities))
    for name, controller in controllers_of(scenario, entities):
        is_ego = entities.is_ego(name)
        route_options_of(controller)  # This refuses a value that is neither true nor false.
        navigates = navigation_of(controller) is not None
        has_driver = not dialect.direct_control or names_a_driver(controller, plugins)
        if has_driver:  # Otherwise they are the properties of another tool's controller.
            for prop in controller.properties:
                with problems.of_a_part():
                    _refuse_slip(prop)
        problem = "" if is_ego or names_a_driver(controller, plugins) else _unknown(name, controller, dialect, plugins)
        if problem:
            warnings.append(f"{controller.where}: {problem}")
            if dialect.direct_control:
                continue
        for prop in controller.properties:
            if need := _unmet_need(prop, is_ego, navigates, has_driver, stack_drives):
                warnings.append(
                    f"{prop.where}: the controller property '{prop.name}' has no effect on '{name}'; {need}"
                )
    return warnings


def missing_ego(scenario: Scenario, dialect: Dialect) -> str:
    """Say how a scenario that has no ego can be given one."""
    vehicles = [entity for entity in scenario.objects if entity.type == "vehicle"]
    for entity in vehicles:
        if entity.controller and not dialect.marks_ego and is_stack(entity.controller, TIER_IV):
            return f"in the ASAM dialect no controller marks it, so add --ego {entity.name}"
        if entity.controller and dialect.marks_ego and _resembles(entity.controller.name, STACK_NAME):
            return (
                f"the controller of '{entity.name}' is named '{entity.controller.name}'; did you mean '{STACK_NAME}'?"
            )
    marking = f", or name its controller {STACK_NAME}" if dialect.marks_ego else ""
    return f"name a vehicle with --ego{marking}; {suggestion('ego', [entity.name for entity in vehicles])}"


def _never_activated(scenario: Scenario, entities: ScenarioEntities) -> Iterator[str]:
    """An entity starts with one of its controllers, and only an action that names another gives it that."""
    actions = [each.action for each, _ in scenario.actions()]
    named = {action.controller_ref for action in actions if isinstance(action, ActivateControllerAction)} - {""}
    for entity in entities.objects:
        movers = [controller for controller in entity.controllers if controller.domains]
        for other in movers[1:]:
            if set(movers[0].domains) & set(other.domains) and not named & {other.label, other.name}:
                yield (
                    f"{other.where}: '{entity.name}' starts with its first controller, "
                    f"and no ActivateControllerAction names this one, so it has no effect"
                )


def _unknown(name: str, controller: Controller, dialect: Dialect, plugins: Plugins) -> str:
    """Say what becomes of an entity other than the ego whose controller we lack, or return nothing."""
    if is_stack(controller, dialect):
        return f"another entity is the ego, so '{name}' has the default driver"
    if not controller.name or (controller.name in _DEFAULT_DRIVERS and not dialect.direct_control):
        return ""
    registry = plugins.of(ControllerPlugin)
    own = registry.get(controller.name.strip())
    if own is Direct and dialect.direct_control:
        return ""
    if own and issubclass(own, BuiltInController):
        problem = f"the controller '{controller.name}' comes only with {own.chosen_by}"
        advice = ""
    else:
        problem = f"the controller '{controller.name}' is unknown"
        advice = "; if it is a plug-in, name its file with --plugin or `plugins`"
    names = [known for known in registry if controller_named(plugins, known)]
    if dialect.direct_control:
        outcome = "keeps its lane and speed; to have it driven, name it with --ego"
    else:
        outcome = "has the default driver"
        names.insert(0, STACK_NAME)
    hints = [f"; did you mean '{known}'?" for known in names if _resembles(controller.name, known)]
    return f"{problem}, so '{name}' {outcome}{advice}{''.join(hints)}"


def _unmet_need(prop: Property, is_ego: bool, navigates: bool, has_driver: bool, stack_drives: bool) -> str:
    """Say why a property has no effect on its entity, or return nothing."""
    if prop.name in SETTING_OF_PROPERTY:
        return "" if is_ego else "only the ego has sensors"
    if prop.name == PERMISSION_PROPERTY:
        return "" if is_ego and stack_drives else "only an outside stack asks for permission"
    if prop.name in NAVIGATOR_PROPERTIES:
        return "" if navigates else f"it is for a controller named {NAVIGATOR_NAME}"
    if prop.name in ROUTE_PROPERTIES:
        return "" if is_ego and stack_drives else "only an outside stack is given routes in that way"
    if prop.name in _DRIVER_PROPERTIES and is_ego:
        return "the outside stack is not told of it" if stack_drives and prop.name != "maxSpeed" else ""
    if not (is_ego or has_driver):
        return "in the ASAM dialect it has no driver; name it with --ego, or choose --dialect tier4"
    return ""


def _refuse_slip(prop: Property) -> None:
    if prop.name in KNOWN_PROPERTIES:
        return
    known = {name.lower(): name for name in KNOWN_PROPERTIES}
    given = "".join(filter(str.isalnum, prop.name)).lower()
    if given.startswith("min"):  # A lower limit is another property, and no slip for the upper one.
        return
    if nearest := difflib.get_close_matches(given, known, n=1, cutoff=_RESEMBLANCE):
        raise prop.error(f"'{prop.name}' is no controller property; did you mean '{known[nearest[0]]}'?")


def _resembles(name: str, own: str) -> bool:
    name = name.lower()
    own = own.lower()
    return own in name or difflib.SequenceMatcher(None, name, own).ratio() >= 0.8
