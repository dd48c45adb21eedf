"""The share of its route that the ego has covered, as CARLA's leaderboard counts route completion.

What is left is the shortest way along the lanes through the goals still to come, so a stack may choose its own route.
"""

import math
from collections.abc import Sequence

from sim_nodes.core.phases import BoundPhase, phase
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.road.matching import Match, match_afresh
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.world.entities import Entity
from sim_nodes.world.route_plan import ARRIVAL
from sim_nodes.world.world import World

_LEAP = 1.0  # An ego that is suddenly this many metres back on its lane may have lapped a ring.


class _Place(Row):
    lane: int
    s: float
    to_next: float  # The distance from the start of `lane` to the next goal.
    after_next: float  # The distance from that goal to the last.
    least_left: float  # The least that has been left of the route.


class Progress:
    """When a new route takes the place of another, what was covered of the old one still counts."""

    def __init__(self, world: World, stack: OutsideStack | None) -> None:
        self._world = world
        self._stack = stack
        self._given: object = None  # The stack's route, or the built-in driver's route plan.
        self._goals: list[Match] = []  # The goals that are still to come.
        self._covered_before = 0.0  # The distance that was covered of earlier routes.
        self._length = math.inf  # The length of this route.
        self._place = new_table(_Place, 1)
        self._place["lane"] = -1
        self._place["to_next"] = math.inf
        self._place["least_left"] = math.inf

    @property
    def share(self) -> float | None:
        """It is None until the ego has a goal that the lanes lead to."""
        if self._length == math.inf:
            return None
        if self._least_left <= ARRIVAL:
            return 1.0
        return 1 - self._least_left / (self._covered_before + self._length)

    def update(self) -> None:
        world = self._world
        given = self._stack.route if self._stack else world.route_plans.get(world.ego)
        if given and given is not self._given:
            self._given = given
            self._begin(self._stack_goals(self._stack) if self._stack else world.route_plans[world.ego].goals)
        if not self._goals:
            return
        lane, s, _ = world.match(world.ego)
        if lane < 0:
            return
        if lane != self._lane or world.map.distances.has_lapped(lane, self._place["s"].item(), s):
            self._enter(lane, s)
        self._place["s"] = s
        while self._goals and s >= self._to_next:
            self._pass_goal(lane, s)
        if self._goals:
            _follow(world.entities, world.ego, self._place)
        else:
            self._place["least_left"] = 0.0
        if self._length == math.inf:
            self._length = self._least_left

    def phases(self) -> list[BoundPhase]:
        """Return what `update` does during a lull. If that does not hold, `update` must finish the tick."""
        world = self._world
        return [_follow.bind(world.entities, world.ego, self._place, must_hold=True)] if self._goals else []

    @property
    def _lane(self) -> int:
        return self._place["lane"].item()

    @property
    def _to_next(self) -> float:
        return self._place["to_next"].item()

    @property
    def _least_left(self) -> float:
        return self._place["least_left"].item()

    def _stack_goals(self, stack: OutsideStack) -> list[Match]:
        return [
            match_afresh(self._world.map.tables, pose, self._world.matcher(self._world.ego)) for pose in stack.route
        ]

    def _begin(self, goals: Sequence[Match]) -> None:
        if self._length < math.inf:
            self._covered_before += self._length - self._least_left
        self._length = math.inf
        self._place["least_left"] = math.inf
        self._place["lane"] = -1
        self._goals = []
        if goals and goals[-1].lane >= 0:
            self._goals = [goal for goal in goals if goal.lane >= 0]
        here = self._world.match(self._world.ego)
        # A route's first waypoint is often where the ego was put, or just behind that.
        if len(self._goals) > 1 and self._goals[0].lane == here.lane and self._goals[0].s <= here.s:
            del self._goals[0]

    def _enter(self, lane: int, s: float) -> None:
        road_map = self._world.map
        if self._lane >= 0 and lane in road_map.description.lanes[self._lane].successors:
            if self._to_next <= road_map.tables.lanes["length"][self._lane]:  # It passed the goal between two ticks.
                del self._goals[0]
        self._aim_from(lane, s)

    def _pass_goal(self, lane: int, s: float) -> None:
        del self._goals[0]
        self._aim_from(lane, s)

    def _aim_from(self, lane: int, s: float) -> None:
        self._place["lane"] = lane
        places = [Match(lane, s, 0.0), *self._goals]
        legs = list(map(self._distance, places, self._goals))
        self._place["to_next"] = s + legs[0] if legs else math.inf
        self._place["after_next"] = sum(legs[1:])

    def _distance(self, start: Match, goal: Match) -> float:
        """A goal that is just behind has been reached, and is no reason to go round the block."""
        distances = self._world.map.distances
        near = distances.separation(start, goal, True)
        if near is not None and -ARRIVAL <= near.along <= 0:
            return 0.0
        route = distances.route(start, goal, True)
        return math.inf if route is None else route.along


@phase
def _follow(entities: Table[Entity], me: int, places: Table[_Place]) -> bool:
    """Follow the ego along one lane. Return False, and do nothing, if it has left that or passed a goal."""
    ego = entities[me]
    place = places[0]
    if ego.lane < 0:
        return True
    if ego.lane != place.lane or ego.s < place.s - _LEAP or ego.s >= place.to_next:
        return False
    place.s = ego.s
    place.least_left = min(place.least_left, place.to_next - ego.s + place.after_next)
    return True
