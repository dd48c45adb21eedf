"""The lanes that an entity must take to reach its goals, fed to its control state as it goes."""

import dataclasses
from collections.abc import Sequence

from sim_nodes.road.description import LaneKind
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.entities import ROUTE_LENGTH, Control

ARRIVAL = 1.0  # The ego has arrived within this many metres of its goal, as in Autoware.
PULLING_OVER = 30.0  # The ego leaves the middle of the road this many metres before a goal that is aside.
_GENTLE_BRAKING = 2.0  # m/s²


@dataclasses.dataclass
class _Leg:
    goal: Match
    lanes: list[int]  # The lanes that are still to be entered on the way to the goal.


class RoutePlan:
    """It is worked out when the entity is first on a lane, and again whenever the entity has strayed from it."""

    def __init__(self, road_map: RoadMap, goals: Sequence[Match], closed: bool, stops: bool) -> None:
        """A `closed` plan begins again after its last goal. An entity that `stops` comes to rest at that goal."""
        self._map = road_map
        self.closed = closed
        self._stops = stops
        self.goals = tuple(goals)
        self._legs = [_Leg(goal, []) for goal in goals]
        self._lane = -1
        self.unreachable: Match | None = None

    @property
    def goal(self) -> Match:
        return self.goals[-1]

    @property
    def finished(self) -> bool:
        return not self._legs

    @property
    def on_last_lane(self) -> bool:
        return not self.closed and not any(leg.lanes for leg in self._legs)

    @property
    def goals_ahead(self) -> list[Match]:
        return [leg.goal for leg in self._legs]

    def forget_place(self) -> None:
        self._lane = -1

    def update(self, control: Control, speed: float) -> int:
        """Follow the entity, and keep its route right. Return the lane to change to now, or -1."""
        lane = int(control["route"][0])
        s = float(control["s"])
        if lane != self._lane and lane >= 0:
            if not self._pass_to(lane):
                self._plan_from(Match(lane, s, 0.0))
            self._lane = lane
            self._write(control)
        if lane == self._lane:
            self._pass_goals(control, s)
        upcoming = next((leg.lanes[0] for leg in self._legs if leg.lanes), -1)
        lanes = self._map.description.lanes
        if lane < 0 or upcoming in (-1, *lanes[lane].successors):
            return -1
        if upcoming == self.goal.lane and lanes[upcoming].kind == LaneKind.SHOULDER:
            room = min(self.goal.s, self._map.length(lanes[lane].id)) - s
            return upcoming if room < max(PULLING_OVER, speed**2 / (2 * _GENTLE_BRAKING)) else -1
        return upcoming

    def _lanes_ahead(self) -> list[int]:
        return [lane for leg in self._legs for lane in leg.lanes]

    def _pass_goals(self, control: Control, s: float) -> None:
        """Drop the goals that the entity has passed on its present lane."""
        while self._legs and not self._legs[0].lanes and s >= self._legs[0].goal.s:
            if self._stops and self.on_last_lane and len(self._legs) == 1:
                if s > self._legs[0].goal.s + ARRIVAL:  # It could not stop in time, and must come round again.
                    self.forget_place()
                return
            self._drop_leg()
            self._write(control)

    def _pass_to(self, lane: int) -> bool:
        """Drop what lies before a lane that the entity has entered. Return False if the plan no longer holds."""
        ahead = self._lanes_ahead()[:8]
        if self._lane < 0 or (ahead and lane not in ahead):
            return False
        if not ahead:  # It has left the goal's lane between two ticks. Only one that must stop there comes back.
            if self._stops:
                return False
            self._legs = []
            return True
        while True:
            lanes = self._legs[0].lanes
            if not lanes:
                self._drop_leg()
            elif lanes.pop(0) == lane:
                return True

    def _drop_leg(self) -> None:
        """On a closed route, the leg's goal goes to the end."""
        goal = self._legs.pop(0).goal
        if not self.closed:
            return
        route = self._map.distances.route(self._legs[-1].goal, goal, True) if self._legs else None
        if route and (route.along > 0 or len(self._legs) > 1):
            self._legs.append(_Leg(goal, list(route.lanes[1:])))
        self.closed = any(leg.lanes for leg in self._legs)

    def _plan_from(self, start: Match) -> None:
        distances = self._map.distances
        goals = self.goals_ahead
        self._legs = []
        for goal in goals:
            near = distances.separation(start, goal, False) if self._stops else None
            if near is not None and -ARRIVAL <= near.along <= 0:
                self._legs.append(_Leg(Match(start.lane, start.s + near.along, goal.offset), []))
                continue
            # As in scenario_simulator_v2, only an entity that has no other way changes lanes for a goal.
            route = None if self._stops else distances.route(start, goal, False)
            if route is None:
                route = distances.route(start, goal, True)
            if route is None:
                self.unreachable = goal
                break
            self._legs.append(_Leg(goal, list(route.lanes[1:])))
            start = goal

    def _write(self, control: Control) -> None:
        """Give the driver the lanes as far as the next lane change, and the goal if it is on the last of them."""
        ahead = self._lanes_ahead()
        route = [self._lane]
        for lane in ahead[: ROUTE_LENGTH - 1]:
            if lane not in self._map.description.lanes[route[-1]].successors:
                break
            route.append(lane)
        control["route"] = route + [-1] * (ROUTE_LENGTH - len(route))
        if self._stops and not self.closed and self._legs and len(route) == len(ahead) + 1:
            control["goal_at"] = len(route) - 1
            control["goal_s"] = self._legs[-1].goal.s
        else:
            control["goal_at"] = -1
            control["goal_s"] = 0.0
