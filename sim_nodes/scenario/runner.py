"""One variant of a scenario, played in a world."""

from collections.abc import Callable

from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.scenario import storyboard
from sim_nodes.scenario.actor import Actor
from sim_nodes.scenario.actors.direct import DirectActor
from sim_nodes.scenario.actors.driven import driven_actor
from sim_nodes.scenario.actors.handover import HandoverActor
from sim_nodes.scenario.conditions.triggers import Trigger
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.dialect import Dialect
from sim_nodes.scenario.entities import ScenarioEntities, driver_limits_of, navigation_of
from sim_nodes.scenario.lights import Lights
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
from sim_nodes.world.entities import FOLLOWING_LANES, IDLE

_PLACING = TeleportAction, FollowTrajectoryAction


def _turn(action: object, dialect: Dialect) -> int:
    """Return how early in Init an action goes."""
    if isinstance(action, FollowTrajectoryAction) and dialect.direct_control:  # It puts the entity at its start.
        return 1
    if isinstance(action, AssignControllerAction):  # it decides whether a goal must be on a lane
        return 0 if navigation_of(action.controller) else 2
    return 0 if isinstance(action, TeleportAction | AddEntityAction) else 2


def _after_their_references(init: list[Action], dialect: Dialect) -> list[Action]:
    """Put an action that refers to another entity after those that give this one its place or speed.

    TIER IV's dialect keeps the file's order for the actions that scenario_simulator_v2 has.
    """
    done: dict[int, Action] = {}
    begun: set[int] = set()

    def add(action: Action) -> None:
        if action.key not in begun:
            begun.add(action.key)
            own = action.action
            parts = own, getattr(own, "position", None), getattr(own, "target", None)
            names = {getattr(part, "entity_ref", None) for part in parts} - {None, *action.actors}
            needed = _PLACING if isinstance(own, _PLACING) else SpeedAction
            if names and (dialect.direct_control or isinstance(own, DistanceAction | LaneOffsetAction)):
                for other in init:
                    if names.intersection(other.actors) and isinstance(other.action, needed):
                        add(other)
            done[action.key] = action

    for action in init:
        add(action)
    return list(done.values())


def _take_control(context: Context, n: int) -> Actor:
    """Give an entity its first controller: the navigator if the file names it, or else the dialect's own."""
    world = context.world
    direct = context.controllers.direct
    entity = context.entities.objects[n]
    if direct is None or navigation_of(entity.controller):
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


class StoryboardRunner:
    """Making one checks the whole scenario against the map. The world's first entities are those of the cast."""

    def __init__(
        self,
        scenario: Scenario,
        entities: ScenarioEntities,
        dialect: Dialect,
        controllers: Controllers,
        outside_stack: OutsideStack | None,
        log: Callable[[str], None],
    ) -> None:
        world = controllers.world
        self.lights = Lights(world.map, scenario.signal_controllers)
        context = self._context = Context(controllers, entities, dialect, self.lights, outside_stack, log)
        self.sensor_changes = context.sensor_changes
        world.warn = context.warn
        self.frame_times = context.frame_times
        for warning in scenario.warnings:
            context.warn(warning)
        context.revision = scenario.minor_revision
        if dialect.direct_control:
            controllers.direct = DirectController(world, len(entities.objects))
        context.actors = [_take_control(context, n) for n in range(len(entities.objects))]
        # Init's actions happen together, so every entity is in place before any is told what to do.
        init = _after_their_references(sorted(scenario.init, key=lambda a: _turn(a.action, dialect)), dialect)
        self._machines: list[storyboard.Machine] = [storyboard.Action(action, context) for action in init]
        self._stories = [storyboard.story(story, context) for story in scenario.stories]
        self._stop = Trigger(scenario.stop_trigger, context)
        self._serial = 0
        self.awaited_incidents: set[Incident] = set()  # Those of the ego on which an exitSuccess has fired.

    def watch(
        self, on_transition: Callable[[storyboard.Machine, str], None]
    ) -> tuple[list[storyboard.Machine], Trigger]:
        """Call it before the start. Return Init's actions and the stories, and the stop trigger."""
        self._context.on_transition = on_transition
        return [*self._machines, *self._stories], self._stop

    def start(self) -> Outcome | None:
        context = self._context
        outcome = self._run()
        if context.dialect.direct_control:  # each action sees what the later ones have done
            outcome = outcome or self._run()
        context.initialising = False
        for actor in context.actors:
            actor.end_init()
        self._machines += self._stories
        return outcome

    def update(self) -> Outcome | None:
        """Read the world as it is now and act on it. Return the outcome if the run ends here."""
        context = self._context
        context.serial_a_tick_ago = self._serial
        self._serial = context.serial
        for watch in context.watchers:
            watch()
        return self._run()

    def _run(self) -> Outcome | None:
        context = self._context
        if self.lights.controllers:
            self.lights.update(context.world.time)
        try:
            if not context.initialising and self._stop and self._stop():
                verdict, reason = context.dialect.stop_verdict
                return verdict, f"{reason}, on {self._stop.describe()}"
            for machine in self._machines:
                if machine.state is not storyboard.COMPLETE:
                    machine.update()
        except Exit as exit:
            if isinstance(exit, storyboard.EventExit) and exit.verdict == "success":
                self.awaited_incidents = exit.incidents
            return exit.verdict, exit.reason
        finally:
            context.world.signals = self.lights.aspects()
        return None
