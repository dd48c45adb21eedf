"""Init and the stories, and the variables and signal controllers to which they refer."""

from typing import Any, TypeVar

from sim_nodes.scenario.model import storyboard as model
from sim_nodes.scenario.model.actions import PrivateAction
from sim_nodes.scenario.model.base import Parameter
from sim_nodes.scenario.reading.actions import action
from sim_nodes.scenario.reading.catalogs import resolved
from sim_nodes.scenario.reading.conditions import trigger
from sim_nodes.scenario.reading.item import Item
from sim_nodes.scenario.reading.values import PARAMETER_TYPES

_Element = TypeVar("_Element", bound=model.StoryboardElement)


def read_variables(root: Item) -> None:
    """Make variables and monitors known to later references. Only actions and conditions see them."""
    known = root.context.variables
    for kind in ("variable", "monitor"):
        for item in root.all(f"{kind.title()}Declarations", f"{kind.title()}Declaration"):
            name = item.raw("name")
            type_name = item.one_of("variableType", PARAMETER_TYPES) if kind == "variable" else "boolean"
            if (kind, name) in known:
                raise item.error(f"the {kind} '{name}' is declared twice", "name")
            value = item.get("value", PARAMETER_TYPES[type_name])
            known[kind, name] = (Parameter(name=name, value=value), type_name)


def read_signal_controllers(root: Item) -> tuple[model.TrafficSignalController, ...]:
    """Return the controllers, and make them and their phases known to later references."""
    items = root.all("RoadNetwork", "TrafficSignals", "TrafficSignalController")
    known = root.context.phases
    for item in items:
        name = item.text("name", "")
        if name and name in known:
            raise item.error(f"the name {name!r} is used twice", "name")
        known[name] = [phase.text("name", "") for phase in item.children]
    return tuple(
        item.build(
            model.TrafficSignalController,
            name=item.text("name", ""),
            phases=tuple(map(_phase, item.children)),
            reference=item.one_of("reference", known, "signal controller") if item.text("reference", "") else None,
        )
        for item in items
    )


def _phase(item: Item) -> model.Phase:
    groups = [child.text("state") for child in item.children if child.tag.endswith("GroupState")]
    return item.build(
        model.Phase,
        group_state=groups[0] if groups else None,
        name=item.text("name", ""),
        duration=item.number("duration", infinite=True),
        states=tuple(state.build(model.TrafficSignalState) for state in item.all("TrafficSignalState")),
    )


def open_scopes(storyboard: Item) -> None:
    """Visit every storyboard element before any is read, since a reference may point forward."""
    for group in storyboard.all("Story", "Act", "ManeuverGroup"):
        group.children = [resolved(child, "Maneuver") for child in group.children]
        group.all("Maneuver", "Event", "Action")  # Making an item opens its scope.


def read_init(storyboard: Item) -> tuple[model.Action, ...]:
    items: list[tuple[Item, tuple[str, ...]]] = [
        (item, ()) for tag in ("GlobalAction", "UserDefinedAction") for item in storyboard.all("Init", "Actions", tag)
    ]
    for private in storyboard.all("Init", "Actions", "Private"):
        actors = private.entities()
        items += [(item, actors) for item in private.children]
    return tuple(
        item.build(model.Action, name="", key=next(item.context.keys), action=action(item), actors=actors)
        for item, actors in items
    )


def read_stories(storyboard: Item) -> tuple[model.Story, ...]:
    return tuple(
        _element(item, model.Story, acts=tuple(map(_act, item.all("Act")))) for item in storyboard.all("Story")
    )


def _element(item: Item, kind: type[_Element], **given: Any) -> _Element:
    return item.build(kind, name=item.scope.name, key=item.scope.key, **given)


def _act(item: Item) -> model.Act:
    return _element(
        item,
        model.Act,
        maneuver_groups=tuple(map(_group, item.all("ManeuverGroup"))),
        start_trigger=trigger(item, "StartTrigger"),
        stop_trigger=trigger(item, "StopTrigger"),
    )


def _group(item: Item) -> model.ManeuverGroup:
    references = [reference for reference in item.all("Actors", "EntityRef") if reference.text("entityRef")]
    actors = tuple(dict.fromkeys(name for reference in references for name in reference.entities()))
    select = any(child.flag("selectTriggeringEntities", False) for child in item.all("Actors"))

    maneuvers = []
    for maneuver in item.all("Maneuver"):
        events = tuple(_event(event, actors, select) for event in maneuver.all("Event"))
        maneuvers.append(_element(maneuver, model.Maneuver, events=events))
    return _element(item, model.ManeuverGroup, maneuvers=tuple(maneuvers), select_triggering_entities=select)


def _event(item: Item, actors: tuple[str, ...], selects_triggering_entities: bool) -> model.Event:
    actions = []
    for child in item.all("Action"):
        content = action(child)
        if isinstance(content, PrivateAction) and not actors and not selects_triggering_entities:
            raise content.error("has nobody to act on; name an entity in the Actors of its ManeuverGroup")
        actions.append(_element(child, model.Action, action=content, actors=actors))
    return _element(item, model.Event, actions=tuple(actions), start_trigger=trigger(item, "StartTrigger"))
