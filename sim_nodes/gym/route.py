"""The way that an agent is to take, and the next light or sign on it."""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.place import keep_place
from sim_nodes.controllers.guidance import distance_to_goal
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table
from sim_nodes.evaluation.line_crossings import OVERSHOOT
from sim_nodes.road.lanes import Pose, Road
from sim_nodes.road.matching import match_afresh
from sim_nodes.simulation.state import State
from sim_nodes.world.entities import ROAMING, Control, Entity, front_extent, new_tables
from sim_nodes.world.lookahead import along_route, aspect_for, route_end
from sim_nodes.world.route_plan import RoutePlan
from sim_nodes.world.routes import fill_route
from sim_nodes.world.signals import DARK, STOP_SIGN

_AT_THE_END = 2.0  # m
_MOST_CHANGES = 8


class LineAhead(NamedTuple):
    gap: float  # The distance from the ego's front, which is infinite if there is no line.
    aspect: int  # What the light or the sign means to one who takes this route.


class RouteAhead:
    """It leads through the scenario's goals. Without any it goes straight on, or if it `roams` it turns by the seed.

    Where it needs a lane change, it lies on the lane to change to.
    """

    def __init__(self, state: State, reach: Array, roams: bool) -> None:
        self._state = state
        self._world = world = state.world
        self._reach = reach
        _, self._controls = new_tables([world.bodies[world.ego]], world.seed) if world.has_ego else new_tables([], 0)
        if roams:
            self._controls["mode"] = ROAMING
        self._waypoints: tuple[Pose, ...] = ()
        self._plan: RoutePlan | None = None
        self.is_known = False  # The ego is on the route, or on a lane from which a new one begins.
        self.line = LineAhead(math.inf, DARK)

    def update(self, dt: float) -> None:
        world = self._world
        road = world.map.tables
        self.is_known = world.ego_present and _keep_place(road, world.entities, world.ego, self._controls, dt)
        self.line = LineAhead(math.inf, DARK)
        if self.is_known:
            self._follow_plan()
            self.line = _look_ahead(road, self._reach, world.entities, world.ego, self._controls, world.signals)

    def point(self, distance: float) -> tuple[float, float]:
        """Return x and y of the route's centre line at this distance ahead. Beyond its end it runs straight on."""
        control = self._controls[0]
        centre = along_route(self._world.map.tables, control["route"], float(control["s"] + distance))
        return centre.x, centre.y

    @property
    def speed_limit(self) -> float:
        lanes = self._world.map.tables.lanes
        return lanes["speed_limit"].item(self._controls["route"].item(0, 0)) if self.is_known else 0.0

    @property
    def distance_left(self) -> float:
        """The distance to the goal, or else to where the lanes end. It is infinite while neither is in sight."""
        control = self._controls[0]
        if not self.is_known:
            return math.inf
        if control["goal_at"] < 0 and control["route"][-1] < 0:
            return route_end(self._world.map.tables, control)
        return distance_to_goal(self._world.map, control)

    @property
    def is_at_end(self) -> bool:
        world = self._world
        return self.distance_left < front_extent(world.entities[world.ego]) + _AT_THE_END

    def _follow_plan(self) -> None:
        world = self._world
        waypoints = self._state.stack.route if self._state.stack else ()
        if waypoints is not self._waypoints:
            self._waypoints = waypoints
            self._plan = self._plan_through(waypoints)
        control = self._controls[0]
        for _ in range(_MOST_CHANGES):
            lane = self._plan.update(control, abs(world.entities["speed"].item(world.ego))) if self._plan else -1
            beside = world.place_beside(world.ego, lane) if lane >= 0 else None
            if beside is None:
                return
            control["route"][0] = beside.lane
            control["s"] = beside.s

    def _plan_through(self, waypoints: tuple[Pose, ...]) -> RoutePlan | None:
        world = self._world
        goals = [match_afresh(world.map.tables, pose, world.matcher(world.ego)) for pose in waypoints]
        goals = [goal for goal in goals if goal.lane >= 0]
        here = world.match(world.ego)
        # A route's first waypoint is often where the ego was put, and not a place to go round the block for.
        if len(goals) > 1 and goals[0].lane == here.lane and goals[0].s <= here.s:
            del goals[0]
        return RoutePlan(world.map, goals, closed=False, stops=True) if goals else None


@kernel
def _keep_place(road: Road, entities: Table[Entity], me: int, controls: Table[Control], dt: float) -> bool:
    return keep_place(road, entities[me], controls[0], 0.0, dt) and controls[0].route[0] >= 0


@kernel
def _look_ahead(
    road: Road, reach: Array, entities: Table[Entity], me: int, controls: Table[Control], signals: Array
) -> LineAhead:
    """Fill the route, and return the first line on it that the ego's front has not yet left behind."""
    control = controls[0]
    fill_route(road, reach, control)
    start = -control.s - front_extent(entities[me])
    for k, lane in enumerate(control.route):
        if lane < 0:
            break
        for n in range(road.lanes[lane].stops[0], road.lanes[lane].stops[1]):
            stop = road.stops[n]
            if stop.crosswalk < 0 and start + stop.s > -OVERSHOOT:
                shown = signals[stop.signal] if stop.signal >= 0 else STOP_SIGN
                aspect = aspect_for(road.lanes, stop, control.route[k:], (control.fork[0], control.fork[1]), shown)
                if aspect != DARK:
                    return LineAhead(start + stop.s, aspect)
        start += road.lanes[lane].length
    return LineAhead(math.inf, DARK)
