"""Conditions on time, the storyboard, parameters, lights, and the values that TIER IV's dialect names."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, singledispatch

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import suggestion
from sim_nodes.scenario import frame_times
from sim_nodes.scenario.conditions import measures, stack_states
from sim_nodes.scenario.conditions.rules import Check
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.lights import Bulb, describe
from sim_nodes.scenario.model import conditions as model


@singledispatch
def check_of(condition: object, context: Context) -> Check:
    raise TypeError(condition)


@check_of.register
def _time(c: model.SimulationTimeCondition, context: Context) -> Check:
    world = context.world
    return Check("time", lambda: world.time / SECOND, c.rule, c.value)


@check_of.register
def _time_of_day(c: model.TimeOfDayCondition, context: Context) -> Check:
    def beyond() -> float:
        """Before an EnvironmentAction has set one, there is no time of day."""
        then, since, runs = context.time_of_day
        return round(then - c.value + runs * (context.world.time - since) / SECOND, 6)

    return Check("time of day, beyond the one given", beyond, c.rule, 0.0)


@check_of.register
def _element_state(c: model.StoryboardElementStateCondition, context: Context) -> Check:
    """An element may pass through a state within one tick, so any time since the last look counts."""
    looked = 0

    def state() -> str:
        nonlocal looked
        machine = context.machines[c.element]
        since = max(looked, context.serial_a_tick_ago)
        looked = context.serial
        return c.state if machine.left.get(c.state, 0) > since else machine.state

    return Check(f"state of {c.storyboard_element_ref}", state, "equalTo", c.state)


@check_of.register
def _parameter(c: model.ParameterCondition, context: Context) -> Check:
    return Check(c.parameter.name, lambda: context.values.get(c.parameter, c.parameter.value), c.rule, c.value)


@check_of.register
def _signal(c: model.TrafficSignalCondition, context: Context) -> Check:
    lights = context.lights
    lamps, bulbs = lights.setting(c, c.name, c.state)

    def shown() -> str:
        return _described(frozenset(map(lights.bulbs, lamps)))

    return Check(f"light {c.name}", shown, "equalTo", describe(bulbs))


@lru_cache(maxsize=256)
def _described(states: frozenset[frozenset[Bulb]]) -> str:
    return " / ".join(sorted(map(describe, states)))


@check_of.register
def _phase(c: model.TrafficSignalControllerCondition, context: Context) -> Check:
    cycle = context.lights.controllers[c.traffic_signal_controller_ref]
    return Check(f"phase of {c.traffic_signal_controller_ref}", lambda: str(cycle.phase), "equalTo", c.phase)


@check_of.register
def _user_defined(c: model.UserDefinedValueCondition, context: Context) -> Check:
    if call := re.fullmatch(r"RelativeHeadingCondition\((.*)\)", c.name.strip()):
        heading = _relative_heading(c, context, [word.strip() for word in call[1].split(",")])
        return Check(c.name, heading, c.rule, _number(c, c.value))
    if c.name.startswith(frame_times.TOPICS):
        return Check(c.name, _frame_time(c, context), c.rule, _number(c, c.value))
    if c.name.startswith("/"):
        raise c.error(f"the topic condition {c.name} needs a real Autoware, and is not supported")
    return Check(c.name, stack_states.reader(c, context), c.rule, c.value.strip())


def _frame_time(c: model.UserDefinedValueCondition, context: Context) -> Callable[[], float]:
    part = c.name.removeprefix(frame_times.TOPICS)
    if part not in frame_times.PARTS:
        raise c.error(f"there is no timing '{part}'; {suggestion(part, frame_times.PARTS)}")
    context.warn(f"{frame_times.TOPICS}* are wall times, so this scenario's verdict may not repeat")
    context.frame_times.is_read = True
    return lambda: context.frame_times.seconds[part]


def _relative_heading(
    c: model.UserDefinedValueCondition, context: Context, arguments: list[str]
) -> Callable[[], float]:
    if len(arguments) not in (1, 3):
        raise c.error(f"got {c.name}; expected RelativeHeadingCondition(entity) or (entity, lanelet, s)")
    if arguments[0] not in context.index:
        raise c.error(f"there is no entity '{arguments[0]}'; {suggestion(arguments[0], context.index)}")
    n = context.index[arguments[0]]
    given = (context.lane(c, arguments[1]), _number(c, arguments[2])) if arguments[1:] else None

    def angle() -> float:
        thing = measures.entity(context, n)
        if thing is None or (given is None and thing.match.lane < 0):
            return math.nan
        return abs(measures.heading_on_lane(context, thing.pose, *(given or thing.match[:2])))

    return angle


def _number(c: model.UserDefinedValueCondition, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise c.error(f"got '{text}' for {c.name}; expected a number")
    return value
