"""The lanes that take an entity under direct control past its waypoints. Any lane abreast of a waypoint will do."""

from collections.abc import Sequence

from sim_nodes.road.description import LaneKind
from sim_nodes.road.distances import Route
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.road.matching import UNMATCHED, Match, Matcher, match_afresh
from sim_nodes.road.road_map import RoadMap

_DETOUR = 30.0  # It would rather change lanes than go more metres than this out of its way.
_PASSED = 1.0  # m
_ACROSS = range(-20, 21, 2)  # The other lanes of a road are looked for at these offsets in m.


class DirectRoutePlan:
    def __init__(self, road_map: RoadMap, waypoints: Sequence[Match], closed: bool, start: Match) -> None:
        self._map = road_map
        self.closed = closed
        self.unreachable = ""  # This names the waypoint's lane that no route reaches, and says why.
        self.ahead = list(waypoints)
        self._goal_in_reach = False
        self._leg_lanes: Sequence[int] = ()  # These lanes were last known to lead to the next waypoint.
        if start.lane >= 0:
            self._skip_to(start)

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
        if self._goal_in_reach and self.ahead and not self._in_reach(here, self.ahead[0]):
            self._pass()
        elif not any(lane in self._leg_lanes for lane in self._abreast(here.lane)):
            self._skip_to(here)  # A teleport or a trajectory has taken it there.
        for _ in range(len(self.ahead) - 1):
            if not (self._in_reach(here, self.ahead[0]) and self._in_reach(self.ahead[0], self.ahead[1])):
                break
            self._pass()
        self._goal_in_reach = bool(self.ahead) and self._in_reach(here, self.ahead[0])
        lanes = [here.lane]
        laps = 2 if self.closed else 1
        for k, goal in enumerate(self.ahead * laps):
            leg = self._leg(here, goal)
            if leg is None:
                self.unreachable = self._map.breaks.unreachable(here, goal)
                break
            if k == 0:
                self._leg_lanes = leg.lanes
            lanes += leg.lanes[1:]
            here = Match(lanes[-1], goal.s, 0.0)
        return lanes

    def lane_behind(self, here: Match) -> int:
        """Return the next lane for an entity that drives against its own, as in overtaking, or -1 if any will do."""
        self._goal_in_reach = False
        for _ in range(len(self.ahead)):
            places = self._across_the_road(self.ahead[0])
            if all(place.lane != here.lane for place in places):
                legs = (self._map.distances.route(place, here, False) for place in places)
                leg = min(filter(None, legs), key=lambda route: route.along, default=None)
                return leg.lanes[-2] if leg and len(leg.lanes) > 1 else -1
            self._pass()
        return -1

    def _across_the_road(self, goal: Match) -> list[Match]:
        """Return the places beside a goal on the lanes of both directions."""
        road = self._map.tables
        poses = (pose_on_lane(road, goal.lane, goal.s, float(offset), 0.0) for offset in _ACROSS)
        places = (match_afresh(road, pose, Matcher(float(_ACROSS.step), int(LaneKind.ROAD), False)) for pose in poses)
        return [place for place in places if place.lane >= 0]

    def best_of(self, places: Sequence[Match]) -> Match:
        """Return the place with the shortest way to any waypoint, if any has a way."""
        ways = [(leg.along, place) for place in places for goal in self.ahead if (leg := self._leg(place, goal))]
        return min(ways)[1] if ways else UNMATCHED

    def _skip_to(self, here: Match) -> None:
        """If `here` lies on the route, the waypoints before it count as passed."""
        self._leg_lanes = (here.lane,)
        for k in range(1, len(self.ahead)):
            if self._is_between(here, self.ahead[k - 1], self.ahead[k]):
                for _ in range(k):
                    self._pass()
                return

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
