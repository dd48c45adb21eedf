"""UserDefinedValueCondition, which finds a plug-in by its name, and the values that TIER IV's dialect names."""

import math
import numbers
from abc import abstractmethod

import numpy as np

from sim_nodes.controllers.guidance import ego_to_goal
from sim_nodes.core.errors import suggestion
from sim_nodes.core.lull import Lull
from sim_nodes.road.matching import Match
from sim_nodes.scenario import frame_times
from sim_nodes.scenario.conditions.check import Check
from sim_nodes.scenario.conditions.topics import TopicCondition
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entity_view import view_of_entity
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.model.base import Value
from sim_nodes.scenario.plugin import Call, Condition, RunView, split_call
from sim_nodes.scenario.reading.values import boolean
from sim_nodes.scenario.stack_topics import is_topic
from sim_nodes.world.entities import IDLE
from sim_nodes.world.route_plan import ARRIVAL
from sim_nodes.world.world import World

_SIGNALLING = 30.0  # The built-in driver indicates from this many metres before a turn.


class UserDefinedValueCondition(Check):
    def __init__(self, condition: model.UserDefinedValueCondition, context: Context) -> None:
        plugin, arguments = _find_plugin(condition, context)
        self.call = Call(plugin, condition, condition.name, arguments, context)
        self.plugin = self.call.make(plugin)
        self.run = RunView(context)
        super().__init__(context, condition.name, condition.rule, self._threshold(condition.value))
        if plugin.update is not Condition.update:
            context.watchers.append(self)

    def watch(self) -> None:
        self.call.guarded(self.plugin.update, self.run)

    def can_watch_asleep(self, lull: Lull) -> bool:
        return False

    def can_sleep(self, lull: Lull) -> bool:
        return isinstance(self.plugin, _AutowareState) and self.plugin.can_sleep(lull, self.measured)

    def measure(self) -> Value:
        """A value of another type is an error, since a condition that could never hold might let a run pass."""
        value = self.call.guarded(self.plugin.value, self.run)
        value_type = self.plugin.value_type
        if type(value) is value_type:
            return value
        if value_type is float and isinstance(value, numbers.Real):
            return float(value)
        if value_type is bool and isinstance(value, np.bool_):
            return bool(value)
        if value_type is str and isinstance(value, str):
            return value
        raise self.call.failure(f"its value is {value!r:.80}, but its value_type is {value_type.__name__}")

    def _threshold(self, text: str) -> Value:
        value_type = self.plugin.value_type
        if value_type is str:
            return text.strip()
        if value_type is float:
            return _finite_number(self.call, text)
        if value_type is not bool:
            raise self.call.error(f"the value_type of '{self.plugin.name}' must be float, bool or str")
        try:
            return boolean(text)
        except ValueError:
            raise self.call.error(f"got '{text}' for {self.call.text}; expected true or false") from None


def user_defined_check(condition: model.UserDefinedValueCondition, context: Context) -> Check:
    """A plug-in may have a name that looks like a topic."""
    name, _ = split_call(condition.name)
    if is_topic(name) and name not in context.plugins.of(Condition):  # type: ignore[type-abstract]
        return TopicCondition(condition, context)
    return UserDefinedValueCondition(condition, context)


def _find_plugin(condition: model.UserDefinedValueCondition, context: Context) -> tuple[type[Condition], list[str]]:
    """Return the class that a condition names, and the arguments for it."""
    plugins = context.plugins.of(Condition)  # type: ignore[type-abstract]
    functions = {name: plugin for name, plugin in plugins.items() if not plugin.of_entity}
    states = {name: plugin for name, plugin in plugins.items() if plugin.of_entity}
    name, arguments = split_call(condition.name)
    if name in functions:
        return functions[name], arguments
    for state, plugin in states.items():
        entity = condition.name.removesuffix(f".{state}")
        if entity != condition.name and entity in context.index:
            return plugin, [entity]
    if condition.name.startswith(frame_times.TOPICS):
        part = condition.name.removeprefix(frame_times.TOPICS)
        raise condition.error(f"there is no timing '{part}'; {suggestion(part, frame_times.PARTS)}")
    known = [*functions, *(f"{entity}.{state}" for entity in context.index for state in states)]
    hint = suggestion(name or condition.name, known)
    raise condition.error(f"there is no value '{condition.name}', built in or among the `plugins`; {hint}")


def _finite_number(call: Call, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise call.error(f"got '{text}' for {call.text}; expected a number")
    return value


class RelativeHeadingCondition(Condition):
    """The size of the angle between an entity and its lane, or the lanelet that is given."""

    name = "RelativeHeadingCondition"

    def __init__(self, call: Call, *arguments: str) -> None:
        if len(arguments) not in (1, 3):
            raise call.error(f"got {call.text}; expected RelativeHeadingCondition(entity) or (entity, lanelet, s)")
        entity, *place = arguments
        self.world = call.context.world
        self.entity = call.context.index[call.entity(entity)]
        self.match: Match | None = None
        if place:
            lanelet, s = place
            self.match = Match(call.context.lane(call.element, lanelet), _finite_number(call, s), 0.0)

    def value(self, run: RunView) -> float:
        entity = view_of_entity(self.world, self.entity)
        if entity is None:
            return math.nan
        match = self.match or entity.match
        return abs(entity.yaw_to_lane(self.world.map.tables, match)) if match.lane >= 0 else math.nan


# The simulator's own timings.


class _ExecutionTime(Condition):
    def __init__(self, call: Call) -> None:
        call.context.warn(f"{frame_times.TOPICS}* are wall times, so this scenario's verdict may not repeat")
        self.part = self.name.removeprefix(frame_times.TOPICS)
        self.frame_times = call.context.frame_times
        self.frame_times.is_read = True

    def value(self, run: RunView) -> float:
        return self.frame_times.seconds[self.part]


class EvaluateTime(_ExecutionTime):
    name = f"{frame_times.TOPICS}evaluate"


class UpdateTime(_ExecutionTime):
    name = f"{frame_times.TOPICS}update"


class OutputTime(_ExecutionTime):
    name = f"{frame_times.TOPICS}output"


# The states that Autoware would report of the ego.


class _AutowareState(Condition):
    """An outside stack says what the state is. Where there is none, or it is silent, the built-in driver does."""

    of_entity = True
    value_type = str

    def __init__(self, call: Call, entity: str) -> None:
        self.world = call.context.world
        self.stack = call.context.outside_stack
        if not self.world.is_ego(call.context.index[entity]):
            raise call.error(f"only the ego has a {self.name}; give '{entity}' isEgo, or name it with --ego")

    @abstractmethod
    def of_built_in_driver(self, world: World) -> str: ...

    def value(self, run: RunView) -> str:
        reported = self.stack.state(self.name) if self.stack else None
        return reported or self.of_built_in_driver(self.world)

    def can_sleep(self, lull: Lull, last: Value | None) -> bool:
        """Have the lull end before the state could change from the last one. No stack reports during a lull."""
        return False


class CurrentState(_AutowareState):
    name = "currentState"

    def of_built_in_driver(self, world: World) -> str:
        if not world.ego_present:
            return "INITIALIZING"
        if _ego_waits(world):
            return "WAITING_FOR_ROUTE"
        followed_lane = world.controls[world.ego]["route"][0]
        at_goal = abs(ego_to_goal(world)) <= ARRIVAL and world.match(world.ego).lane == followed_lane
        return "ARRIVED_GOAL" if at_goal and world.entities["still_for"][world.ego] > 0 else "DRIVING"

    def can_sleep(self, lull: Lull, last: Value | None) -> bool:
        world = self.world
        if last != self.of_built_in_driver(world) or last == "ARRIVED_GOAL":
            return False
        if last == "DRIVING" and world.controls["goal_at"].item(world.ego) < 0:
            lull.keep(world.controls["goal_at"], world.ego)
        elif last == "DRIVING":
            lull.keep_within(world.entities["still_for"], world.ego, 0, 0)
        return True


class CurrentTurnIndicatorsState(_AutowareState):
    name = "currentTurnIndicatorsState"

    def of_built_in_driver(self, world: World) -> str:
        control = world.controls[world.ego]
        if world.changing_lanes(world.ego):
            to_left = control["facing"] * (control["lateral"]["end"] - control["lateral"]["start"])
            return "ENABLE_LEFT" if to_left > 0 else "ENABLE_RIGHT"
        if _ego_waits(world):
            return "DISABLE"
        lanes = world.map.description.lanes
        to_lane = -control["s"]
        for lane in control["route"].tolist():
            if lane < 0 or to_lane > _SIGNALLING:
                break
            if lanes[lane].turn in ("left", "right"):
                return f"ENABLE_{lanes[lane].turn.upper()}"
            to_lane += world.map.tables.lanes["length"][lane]
        return "DISABLE"


class CurrentEmergencyState(_AutowareState):
    """The built-in driver has no faults, and so never an emergency or a minimum-risk manoeuvre."""

    name = "currentEmergencyState"

    def of_built_in_driver(self, world: World) -> str:
        return "NORMAL"

    def can_sleep(self, lull: Lull, last: Value | None) -> bool:
        return True


class MinimumRiskManeuverState(CurrentEmergencyState):
    name = "currentMinimumRiskManeuverState.state"


class MinimumRiskManeuverBehavior(_AutowareState):
    name = "currentMinimumRiskManeuverState.behavior"

    def of_built_in_driver(self, world: World) -> str:
        return "NONE"


def _ego_waits(world: World) -> bool:
    control = world.controls[world.ego]
    return bool(control["mode"] == IDLE and not control["trajectory"])
