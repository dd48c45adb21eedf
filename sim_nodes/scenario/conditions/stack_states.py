"""The states that Autoware would report of the ego, as the built-in driver or an outside stack has them."""

from collections.abc import Callable

from sim_nodes.controllers.guidance import ego_to_goal
from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.conditions import UserDefinedValueCondition
from sim_nodes.world.entities import IDLE
from sim_nodes.world.route_plan import ARRIVAL
from sim_nodes.world.world import World

_SIGNALLING = 30.0  # m before a turn


def _waits(world: World) -> bool:
    control = world.controls[world.ego]
    return bool(control["mode"] == IDLE and not control["trajectory"])


def _state(world: World) -> str:
    if not world.ego_present:
        return "INITIALIZING"
    control = world.controls[world.ego]
    if _waits(world):
        return "WAITING_FOR_ROUTE"
    there = abs(ego_to_goal(world)) <= ARRIVAL and world.match(world.ego).lane == control["route"][0]
    return "ARRIVED_GOAL" if there and world.entities["still_for"][world.ego] > 0 else "DRIVING"


def _indicators(world: World) -> str:
    control = world.controls[world.ego]
    lanes = world.map.description.lanes
    if world.changing_lanes(world.ego):
        return "ENABLE_LEFT" if control["lateral"]["end"] > control["lateral"]["start"] else "ENABLE_RIGHT"
    if _waits(world):
        return "DISABLE"
    start = -control["s"]
    for lane in control["route"].tolist():
        if lane < 0 or start > _SIGNALLING:
            break
        if lanes[lane].turn in ("left", "right"):
            return f"ENABLE_{lanes[lane].turn.upper()}"
        start += world.map.tables.lanes["length"][lane]
    return "DISABLE"


# The built-in driver has no faults, and so never an emergency.
READERS: dict[str, Callable[[World], str]] = {
    "currentState": _state,
    "currentTurnIndicatorsState": _indicators,
    "currentEmergencyState": lambda _: "NORMAL",
    "currentMinimumRiskManeuverState.state": lambda _: "NORMAL",
    "currentMinimumRiskManeuverState.behavior": lambda _: "NONE",
}


def reader(c: UserDefinedValueCondition, context: Context) -> Callable[[], str]:
    names = {f"{o.name}.{state}": (n, state) for n, o in enumerate(context.entities.objects) for state in READERS}
    if c.name not in names:
        raise c.error(f"there is no value '{c.name}'; {suggestion(c.name, names)}")
    n, state = names[c.name]
    if not context.world.is_ego(n):
        raise c.error(f"only the ego has a {state}; give '{context.world.names[n]}' isEgo, or name it with --ego")
    if stack := context.outside_stack:
        return lambda: stack.state(state) or READERS[state](context.world)
    return lambda: READERS[state](context.world)
