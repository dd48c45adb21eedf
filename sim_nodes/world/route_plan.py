"""The lanes that an entity must take to reach its goals, fed to its control state as it goes."""

from collections.abc import Sequence

from sim_nodes.core.jit import Row
from sim_nodes.road.description import LaneKind
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.entities import ROUTE_LENGTH

ARRIVAL = 1.0  # m from its goal within which the ego has arrived, as in Autoware
PULLING_OVER = 30.0  # m before a goal at which it leaves the middle of the road
_GENTLE_BRAKING = 2.0  # m/s²


class RoutePlan:
    """It is worked out when the entity is first on a lane, and again whenever the entity has strayed from it."""

    def __init__(self, road_map: RoadMap, goals: Sequence[Match], closed: bool, stops: bool) -> None:
        self._map = road_map
        self._closed = closed
        self._stops = stops
        self._all_goals = tuple(goals)
        self._legs: list[tuple[Match, list[int]]] = [(goal, []) for goal in goals]  # each without its first lane
        self._lane = -1
        self.unreachable: Match | None = None

    @property
    def goals(self) -> tuple[Match, ...]:
        return self._all_goals

    @property
    def goal(self) -> Match:
        return self._all_goals[-1]

    @property
    def finished(self) -> bool:
        return not self._legs

    @property
    def on_last_lane(self) -> bool:
        return not self._closed and not any(lanes for _, lanes in self._legs)

    def forget_place(self) -> None:
        self._lane = -1

    def update(self, control: Row, speed: float) -> int:
        """Follow the entity, and keep its route right. Return the lane to change to now, or -1."""
        lane = int(control["route"][0])
        s = float(control["s"])
        if lane != self._lane and lane >= 0:
            if not self._pass_to(lane):
                self._plan_from(Match(lane, s, 0.0))
            self._lane = lane
            self._write(control)
        while self._legs and not self._legs[0][1] and lane == self._lane and s >= self._legs[0][0].s:
            if self._stops and self.on_last_lane and len(self._legs) == 1:
                if s > self._legs[0][0].s + ARRIVAL:  # it could not stop in time, and must come round again
                    self.forget_place()
                break
            self._drop_leg()
            self._write(control)
        upcoming = next((lanes[0] for _, lanes in self._legs if lanes), -1)
        lanes = self._map.description.lanes
        if lane < 0 or upcoming in (-1, *lanes[lane].successors):
            return -1
        if upcoming == self.goal.lane and lanes[upcoming].kind == LaneKind.SHOULDER:
            room = min(self.goal.s, self._map.length(lanes[lane].id)) - s
            return upcoming if room < max(PULLING_OVER, speed**2 / (2 * _GENTLE_BRAKING)) else -1
        return upcoming

    def _pass_to(self, lane: int) -> bool:
        ahead = [n for _, lanes in self._legs for n in lanes][:8]
        if self._lane < 0 or (lane not in ahead and ahead):
            return False
        if not ahead:  # it has left the goal's lane between two ticks; only one that must stop there comes back
            self._legs = self._legs if self._stops else []
            return not self._stops
        while not self._legs[0][1] or self._legs[0][1].pop(0) != lane:
            if not self._legs[0][1]:
                self._drop_leg()
        return True

    def _drop_leg(self) -> None:
        goal, _ = self._legs.pop(0)
        if self._closed:
            route = self._map.distances.route(self._legs[-1][0], goal, True) if self._legs else None
            self._legs += [(goal, list(route.lanes[1:]))] if route and (route.along > 0 or len(self._legs) > 1) else []
            self._closed = any(lanes for _, lanes in self._legs)

    def _plan_from(self, start: Match) -> None:
        legs: list[tuple[Match, list[int]]] = []
        for goal, _ in self._legs:
            near = self._map.distances.separation(start, goal, False) if self._stops else None
            if near is not None and -ARRIVAL <= near.along <= 0:
                legs.append((Match(start.lane, start.s + near.along, goal.offset), []))
                continue
            # Like scenario_simulator_v2, only an entity that has no other way changes lanes for a goal.
            route = None if self._stops else self._map.distances.route(start, goal, False)
            if (route := route or self._map.distances.route(start, goal, True)) is None:
                self.unreachable = goal
                break
            legs.append((goal, list(route.lanes[1:])))
            start = goal
        self._legs = legs

    def _write(self, control: Row) -> None:
        ahead = [n for _, lanes in self._legs for n in lanes]
        route = [self._lane]
        for lane in ahead[: ROUTE_LENGTH - 1]:
            if lane not in self._map.description.lanes[route[-1]].successors:
                break
            route.append(lane)
        control["route"] = route + [-1] * (ROUTE_LENGTH - len(route))
        in_sight = self._stops and not self._closed and bool(self._legs) and len(route) == len(ahead) + 1
        control["goal_at"], control["goal_s"] = (len(route) - 1, self._legs[-1][0].s) if in_sight else (-1, 0.0)
