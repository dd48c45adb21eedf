"""One variant of a scenario, run in a world."""

from collections.abc import Callable

from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.core.plugins import Plugins
from sim_nodes.scenario import storyboard
from sim_nodes.scenario.actor import Actor
from sim_nodes.scenario.actors.direct import DirectActor
from sim_nodes.scenario.actors.driven import driven_actor
from sim_nodes.scenario.actors.handover import HandoverActor
from sim_nodes.scenario.conditions.triggers import Trigger
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.dialect import Dialect
from sim_nodes.scenario.entities import ScenarioEntities, driver_limits_of, names_a_driver, refuse_plugin_for_ego
from sim_nodes.scenario.model.actions import (
    AddEntityAction,
    AssignControllerAction,
    DistanceAction,
    FollowTrajectoryAction,
    LaneOffsetAction,
    SpeedAction,
    TeleportAction,
)
from sim_nodes.scenario.model.storyboard import Action, Scenario
from sim_nodes.scenario.outcome import Exit, Incident, Outcome
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.scenario.storyboard import COMPLETE, Machine
from sim_nodes.world.entities import FOLLOWING_LANES, IDLE

_PLACING = (TeleportAction, FollowTrajectoryAction)


class StoryboardRunner:
    """Making one checks the whole scenario against the map. The world's first entities are the scenario's.

    A deep copy of it goes on as it would have, in a copy of the world.
    """

    def __init__(
        self,
        scenario: Scenario,
        entities: ScenarioEntities,
        dialect: Dialect,
        controllers: Controllers,
        outside_stack: OutsideStack | None,
        plugins: Plugins,
        log: Callable[[str], None],
    ) -> None:
        context = Context(scenario, entities, dialect, controllers, outside_stack, plugins, log)
        self._context = context
        self.lights = context.lights
        self.sensor_changes = context.sensor_changes
        self.frame_times = context.frame_times
        self.awaited_incidents: set[Incident] = set()  # Those of the ego on which an exitSuccess has fired.

        context.world.warn = context.warn
        for warning in scenario.warnings:
            context.warn(warning)
        if dialect.direct_control:
            controllers.direct = DirectController(context.world, len(entities.objects))
        context.actors = [_first_actor(context, n) for n in range(len(entities.objects))]

        init = _in_order(scenario, dialect, plugins)
        self._machines: list[Machine] = [storyboard.Action(action, context) for action in init]
        self._stories = [storyboard.story(story, context) for story in scenario.stories]
        self._stop_trigger = Trigger(scenario.stop_trigger, context)
        self._transitions_at_update = 0

    def watch(self, on_transition: Callable[[Machine, str], None]) -> tuple[list[Machine], Trigger]:
        """Call it before the start. Return Init's actions and the stories, and the stop trigger."""
        self._context.listeners.on_transition = on_transition
        return [*self._machines, *self._stories], self._stop_trigger

    def start(self) -> Outcome | None:
        """Carry out Init. Return the outcome if the run ends there."""
        context = self._context
        outcome = self._run()
        if outcome is None and context.dialect.direct_control:
            # In a second pass, each action sees what the later ones have done.
            outcome = self._run()
        context.initialising = False
        for actor in context.actors:
            actor.end_init()
        self._machines += self._stories
        return outcome

    def update(self) -> Outcome | None:
        """Read the world as it is now and act on it. Return the outcome if the run ends here."""
        context = self._context
        context.transitions_a_tick_ago = self._transitions_at_update
        self._transitions_at_update = context.transitions
        for watcher in context.watchers:
            watcher.watch()
        return self._run()

    def _run(self) -> Outcome | None:
        context = self._context
        if self.lights.controllers:
            self.lights.update(context.world.time)
        try:
            if not context.initialising and self._stop_trigger.groups and self._stop_trigger.evaluate():
                verdict, reason = context.dialect.stop_outcome
                return verdict, f"{reason}, on {self._stop_trigger.describe()}"
            for machine in self._machines:
                if machine.state != COMPLETE:
                    machine.update()
        except Exit as exit:
            if exit.verdict == "success":
                self.awaited_incidents = set(exit.incidents)
            return exit.verdict, exit.reason
        finally:
            context.world.signals = self.lights.aspects()
        return None


def _first_actor(context: Context, n: int) -> Actor:
    """Give an entity its first controller: the driver that the file names, or else the dialect's own."""
    world = context.world
    direct = context.controllers.direct
    entity = context.entities.objects[n]
    if world.is_ego(n):
        refuse_plugin_for_ego(entity.controller, context.plugins)
        if context.outside_stack:
            context.outside_stack.controller = entity.controller
        if context.outside_stack and entity.controller:
            topics = context.outside_stack.topics
            topics.outbox += topics.plan_manual_modes(entity.controller)
    if direct is None or (not world.is_ego(n) and names_a_driver(entity.controller, context.plugins)):
        context.controllers.assign(n, driver_limits_of(entity, entity.controller, context.warn))
        idle = entity.type == "miscellaneous" or (world.is_ego(n) and context.entities.ego_waits)
        world.set_first_mode(n, IDLE if idle else FOLLOWING_LANES)
        return driven_actor(context, n)
    world.set_driver_limits(n, driver_limits_of(entity, None, context.warn))
    direct.take(n)
    if not world.is_ego(n):
        return DirectActor(context, n, direct)
    ego = HandoverActor(context, n, direct)
    ego.assign(driver_limits_of(entity, entity.controller, context.warn))
    return ego


def _in_order(scenario: Scenario, dialect: Dialect, plugins: Plugins) -> list[Action]:
    """Return Init's actions. They happen together, so every entity is in place before any is told what to do."""
    init = sorted(scenario.init, key=lambda action: _rank(action, dialect, plugins))
    ordered: list[Action] = []
    visited: set[int] = set()

    def add(action: Action) -> None:
        if action.key not in visited:
            visited.add(action.key)
            for other in _prerequisites(action, init, dialect):
                add(other)
            ordered.append(action)

    for action in init:
        add(action)
    return ordered


def _rank(element: Action, dialect: Dialect, plugins: Plugins) -> int:
    """Return how early in Init an action goes."""
    action = element.action
    if isinstance(action, TeleportAction | AddEntityAction):
        return 0
    if isinstance(action, AssignControllerAction) and names_a_driver(action.controller, plugins):
        return 0  # It decides who carries out the other actions, and whether a goal must be on a lane.
    if isinstance(action, FollowTrajectoryAction) and dialect.direct_control:
        return 1  # It puts the entity at its start.
    return 2


def _prerequisites(element: Action, init: list[Action], dialect: Dialect) -> list[Action]:
    """Return the actions that give their place or speed to the other entities to which this one refers.

    TIER IV's dialect keeps the file's order for the actions that scenario_simulator_v2 has.
    """
    action = element.action
    if not (dialect.direct_control or isinstance(action, DistanceAction | LaneOffsetAction)):
        return []
    parts = (action, getattr(action, "position", None), getattr(action, "target", None))
    names = {getattr(part, "entity_ref", None) for part in parts} - {None, *element.actors}
    if not names:
        return []
    needed = _PLACING if isinstance(action, _PLACING) else SpeedAction
    return [other for other in init if names.intersection(other.actors) and isinstance(other.action, needed)]
