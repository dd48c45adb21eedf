"""The lanes that take an entity under direct control past its waypoints. Any lane abreast of a waypoint will do."""

from collections.abc import Sequence

from sim_nodes.road.distances import Route
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap

_DETOUR = 30.0  # It would rather change lanes than go more metres than this out of its way.
_PASSED = 1.0  # m


class DirectRoutePlan:
    def __init__(self, road_map: RoadMap, waypoints: Sequence[Match], closed: bool, start: Match) -> None:
        """If `start` lies on the route, the waypoints before it count as passed."""
        self._map = road_map
        self.closed = closed
        self.unreachable = ""  # This names the waypoint's lane that no route reaches, and says why.
        self.ahead = list(waypoints)
        for k in range(1, len(waypoints)):
            if self._is_between(start, waypoints[k - 1], waypoints[k]):
                self.ahead = list(waypoints[k:])
                if closed:
                    self.ahead += waypoints[:k]
                break
        self._goal_in_reach = False

    def set_off(self, here: Match) -> Match:
        """Return the direction in which to leave a two-way lane, and turn the waypoints the way they are passed."""
        distances = self._map.distances
        if not any(distances.is_two_way(place.lane) for place in (here, *self.ahead)):
            return here
        while len(self.ahead) > 1 and distances.is_at(here, self.ahead[0], _PASSED):
            self._pass()
        start = distances.best_start(here, self.ahead[0]) if self.ahead else here
        place = start
        for k, goal in enumerate(self.ahead):
            route = distances.route(place, goal, True)
            place = distances.arrival(route, goal) if route else goal
            self.ahead[k] = place
        return start

    def lanes_from(self, here: Match) -> list[int]:
        """Return `here`'s lane and all that are left, or two laps of them. Call it on entering each lane."""
        if self._goal_in_reach and self.ahead and here.lane not in self._abreast(self.ahead[0].lane):
            self._pass()
        for _ in range(len(self.ahead) - 1):
            if not (self._in_reach(here, self.ahead[0]) and self._in_reach(self.ahead[0], self.ahead[1])):
                break
            self._pass()
        self._goal_in_reach = bool(self.ahead) and self._in_reach(here, self.ahead[0])
        lanes = [here.lane]
        laps = 2 if self.closed else 1
        for goal in self.ahead * laps:
            leg = self._leg(here, goal)
            if leg is None:
                self.unreachable = self._map.breaks.unreachable(here, goal)
                break
            lanes += leg.lanes[1:]
            here = Match(lanes[-1], goal.s, 0.0)
        return lanes

    def _is_between(self, here: Match, first: Match, second: Match) -> bool:
        leg = self._leg(first, second)
        if leg is None:
            return False
        near = [n for n, lane in enumerate(leg.lanes) if here.lane in self._abreast(lane)]
        is_past = near == [len(leg.lanes) - 1] and here.s > second.s + _PASSED
        return bool(near) and not is_past

    def _pass(self) -> None:
        goal = self.ahead.pop(0)
        if self.closed:
            self.ahead.append(goal)

    def _in_reach(self, here: Match, goal: Match) -> bool:
        return here.lane in self._abreast(goal.lane) and here.s <= goal.s + _PASSED

    def _abreast(self, lane: int) -> list[int]:
        lanes = self._map.description.lanes
        found = [lane]
        for known in found:
            found += [n for n in (lanes[known].left, lanes[known].right) if n >= 0 and n not in found]
        return found

    def _leg(self, start: Match, goal: Match) -> Route | None:
        if self._in_reach(start, goal):
            return Route((start.lane,), goal.s - start.s, 0.0, 0)
        distances = self._map.distances
        direct = (distances.route(start, Match(lane, goal.s, 0.0), False) for lane in self._abreast(goal.lane))
        best = min(filter(None, direct), key=lambda route: route.along, default=None)
        changing = distances.route(start, goal, True)
        if changing and (best is None or changing.along + _DETOUR < best.along):
            return changing
        return best
