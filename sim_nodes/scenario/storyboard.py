"""The storyboard's state machine.

    standby --start--> running --end--> complete, or standby while executions are left
    standby --skip--> standby          standby or running --stop--> complete

An element can start, run and end within one tick. Children are updated in the file's order.
"""

from collections.abc import Sequence

from sim_nodes.scenario.actions.build import global_tasks, private_task
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.conditions.triggers import Trigger
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import storyboard as model
from sim_nodes.scenario.model.actions import PrivateAction
from sim_nodes.scenario.outcome import Exit, Incident

STANDBY, RUNNING, COMPLETE = "standbyState", "runningState", "completeState"


class EventExit(Exit):
    def __init__(self, verdict: str, reason: str, incidents: set[Incident]) -> None:
        super().__init__(verdict, reason)
        self.incidents = incidents


class Machine:
    """An element whose work is that of its children. As it stands it serves for stories and maneuver groups."""

    def __init__(
        self, element: model.StoryboardElement, context: Context, children: Sequence["Machine"], executions: int = 1
    ) -> None:
        self.name = element.name
        self.state = STANDBY
        self.children = children
        self.element = element
        self.trigger: Trigger | None = None  # that starts it
        self.incidents: set[Incident] = set()  # those of the ego that started it, or an element above it
        self.left: dict[str, int] = {}  # the serial at which it last left each state or transition
        self._context = context
        self._executions = executions
        self._count = 0
        context.machines[element.key] = self

    def update(self) -> None:
        if self.state is STANDBY and self.may_start():
            self._count += 1
            if self.trigger:
                self.incidents = self.incidents | self.trigger.incidents()
            self.pass_through("startTransition", RUNNING)
            self.begin()
        if self.state is RUNNING and self.run():
            self.pass_through("endTransition", STANDBY if self._count < self._executions else COMPLETE)

    def stop(self) -> None:
        if self.state is not COMPLETE:
            for child in self.children:
                child.stop()
            self.pass_through("stopTransition", COMPLETE)

    def may_start(self) -> bool:
        return self._executions > 0

    def begin(self) -> None:
        for child in self.children:
            child.reset()
            child.incidents = self.incidents

    def run(self) -> bool:
        complete = True
        for child in self.children:
            if child.state is not COMPLETE:
                child.update()
                complete = complete and child.state is COMPLETE
        if complete or len(self.children) == 1:
            return complete
        return all(child.state is COMPLETE for child in self.children)  # a later one may have stopped an earlier one

    def reset(self) -> None:
        self._count = 0
        if self.state is not STANDBY:
            self.pass_through("", STANDBY)

    def pass_through(self, transition: str, state: str) -> None:
        self._context.serial += 1
        self.left[self.state] = self.left[transition] = self._context.serial
        self.state = state
        self._context.on_transition(self, transition)


class Action(Machine):
    def __init__(self, element: model.Action, context: Context, also: Sequence[int] = ()) -> None:
        """`also` is a list that holds the triggering entities by the time the action starts."""
        super().__init__(element, context, ())
        self._action = element.action
        self._also = also
        self._actors = [context.index[name] for name in element.actors]
        self._by_actor: dict[int, Task] = {}
        self._tasks = self._all_tasks()
        self._running: list[Task] = []

    def begin(self) -> None:
        self._started = self._running = self._all_tasks() if self._also else list(self._tasks)
        for task in self._running:
            task.start()

    def run(self) -> bool:
        if len(self._running) == 1 and not self._running[0].advance():  # the usual case, and quicker
            return False
        self._running = [task for task in self._running if not task.advance()] if len(self._running) > 1 else []
        if not self._running and any(task.stopped for task in self._started):
            super().stop()
        return not self._running and self.state is RUNNING

    def stop(self) -> None:
        for task in self._running if self.state is RUNNING else ():
            task.stop()
        super().stop()

    def _all_tasks(self) -> list[Task]:
        if not isinstance(self._action, PrivateAction):
            return global_tasks(self._action, self._context)
        actors = dict.fromkeys([*self._actors, *self._also])
        for n in actors:
            if n not in self._by_actor:
                self._by_actor[n] = private_task(self._action, self._context, n)
        return [self._by_actor[n] for n in actors]


class Event(Machine):
    def __init__(self, element: model.Event, context: Context, siblings: list["Event"], also: Sequence[int]) -> None:
        actions = [Action(action, context, also) for action in element.actions]
        super().__init__(element, context, actions, element.maximum_execution_count)
        self._priority = element.priority
        self._siblings = siblings
        self._trigger = self.trigger = Trigger(element.start_trigger, context)

    def may_start(self) -> bool:
        if (self._trigger and not self._trigger()) or not super().may_start():
            return False
        running = [event for event in self._siblings if event.state is RUNNING]
        if running and self._priority == "skip":
            self.pass_through("skipTransition", STANDBY)
            return False
        for event in running if self._priority == "override" else ():
            event.stop()
        return True

    def run(self) -> bool:
        try:
            return super().run()
        except Exit as exit:
            event = f" in event '{self.name}'" if self.name else ""
            cause = f", on {self._trigger.describe()}" if self._trigger else ""
            raise EventExit(exit.verdict, exit.reason + event + cause, self.incidents) from None


class Act(Machine):
    def __init__(self, element: model.Act, context: Context) -> None:
        self._triggering: list[int] = []
        groups = [
            _group(g, context, self._triggering if g.select_triggering_entities else ())
            for g in element.maneuver_groups
        ]
        super().__init__(element, context, groups)
        self._start, self._stop = Trigger(element.start_trigger, context), Trigger(element.stop_trigger, context)
        self.trigger = self._start

    def update(self) -> None:
        if self._stop and self._stop() and self.state is RUNNING:
            self.stop()
        super().update()

    def may_start(self) -> bool:
        if self._start and not self._start():
            return False
        self._triggering[:] = self._start.triggering_entities()
        return True


def story(element: model.Story, context: Context) -> Machine:
    return Machine(element, context, [Act(act, context) for act in element.acts])


def _group(element: model.ManeuverGroup, context: Context, also: Sequence[int]) -> Machine:
    maneuvers = []
    for maneuver in element.maneuvers:
        events: list[Event] = []
        events += [Event(event, context, events, also) for event in maneuver.events]
        maneuvers.append(Machine(maneuver, context, events))
    return Machine(element, context, maneuvers, element.maximum_execution_count)
