"""The storyboard, and the scenario as a whole."""

from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import Literal

from sim_nodes.scenario.model.actions import GlobalAction, PrivateAction
from sim_nodes.scenario.model.base import Element, Parameter
from sim_nodes.scenario.model.conditions import Trigger
from sim_nodes.scenario.model.entities import ScenarioObject


class StoryboardElement(Element):
    name: str
    key: int  # No other element of the scenario has it.


class Action(StoryboardElement):
    action: PrivateAction | GlobalAction
    actors: tuple[str, ...] = ()  # They are those of its ManeuverGroup, or of its Private in Init.


class Event(StoryboardElement):
    priority: Literal["override", "skip", "parallel"]
    actions: tuple[Action, ...]
    start_trigger: Trigger = ()
    maximum_execution_count: int = 1


class Maneuver(StoryboardElement):
    events: tuple[Event, ...]


class ManeuverGroup(StoryboardElement):
    maneuvers: tuple[Maneuver, ...]
    maximum_execution_count: int = 1
    select_triggering_entities: bool = False


class Act(StoryboardElement):
    maneuver_groups: tuple[ManeuverGroup, ...]
    start_trigger: Trigger = ()
    stop_trigger: Trigger = ()


class Story(StoryboardElement):
    acts: tuple[Act, ...]


class TrafficSignalState(Element):
    traffic_signal_id: str
    state: str


class Phase(Element):
    name: str
    duration: float  # It may be infinite.
    states: tuple[TrafficSignalState, ...]
    group_state: str | None = None  # It applies to all the signals of the map's controller of this name.


class TrafficSignalController(Element):
    name: str
    phases: tuple[Phase, ...]
    delay: float = 0.0
    reference: str | None = None


class PassCriterion(Element):
    """One of CARLA's. It judges the ego, and stops nothing."""

    name: str
    requirement: str | None  # As `require` takes it. It is empty for a built-in criterion, and None if we have none.


class Scenario(Element):
    path: Path
    variant: int
    modifiers: tuple[tuple[str, str], ...]  # The name of each, and its value in this variant.
    logic_file: Path | None  # It is a file or a folder, and need not exist.
    signal_controllers: tuple[TrafficSignalController, ...]
    objects: tuple[ScenarioObject, ...]
    init: tuple[Action, ...]  # Global actions come first, then user-defined and private ones, each in file order.
    stories: tuple[Story, ...]
    stop_trigger: Trigger
    map_name: str = ""  # The LogicFile's name without its folder and suffix, even if the caller has a map.
    is_xml: bool = field(default=False, compare=False)
    pass_criteria: tuple[PassCriterion, ...] = ()
    pedestrians_walk_straight: bool = False  # As in CARLA, they go the way that they face and follow no lane.
    warnings: tuple[str, ...] = ()
    minor_revision: int = 3
    dialect: str = ""  # The header may name the dialect and the ego. The settings of these names outrank it.
    ego: str = ""
    parameters: tuple[Parameter, ...] = field(default=(), compare=False)  # The top-level ones, then the variables.

    def actions(self) -> Iterator[tuple[Action, bool]]:
        """Yield every action in order, and whether its actors include its act's triggering entities."""
        for action in self.init:
            yield action, False
        groups = (group for story in self.stories for act in story.acts for group in act.maneuver_groups)
        for group in groups:
            for event in (event for maneuver in group.maneuvers for event in maneuver.events):
                for action in event.actions:
                    yield action, group.select_triggering_entities
