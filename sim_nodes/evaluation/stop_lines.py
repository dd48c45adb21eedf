"""Red lights and stop signs that the ego runs.

Whether a line holds the ego can depend on the route that it takes: lanes that overlap at a junction have their own
lights, and an arrow frees one turn. Nobody knows where a stack will go. So each route onward is judged at the line,
and the ego has offended once every route that it may still be on has.
"""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.tables import Array, new_table
from sim_nodes.evaluation.criteria import RED_LIGHT, Violation
from sim_nodes.evaluation.lane_keeping import ALIGNED, MOST_LANES_UNDER, LaneUnder, lanes_under
from sim_nodes.evaluation.line_crossings import OVERSHOOT, Crossing, LineCrossings
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import RULE_REACH, Pose
from sim_nodes.world.lookahead import aspect_for
from sim_nodes.world.signals import ASPECTS, RED, STOP_SIGN
from sim_nodes.world.world import World

_STOP_WITHIN = 5.0  # A stop counts within this many metres before a stop sign's line.
_BEFORE_LINE = 0.5  # The routes begin this many metres before the line, since lanes may diverge there.
_SAME_APPROACH = 10.0  # Lines within this many metres belong together.
_ROUTE_LENGTH = RULE_REACH + 30.0  # m
_MOST_ROUTES = 64
_NO_FORK = (-1, -1)  # These routes are long enough to hold every fork that matters.
_OFF_ROUTE = 1.5  # A route that is this many metres farther from the ego than the nearest one is not the ego's.
_OFF_ROUTE_AT_THE_END = 0.25  # This takes its place when there is no more to wait for.


class _Offence(NamedTuple):
    time: int
    signal: int
    speed: float


@dataclasses.dataclass
class _Route:
    lanes: list[int]
    points: Array  # The points of its centre line, as x + iy.
    offences: dict[int, _Offence] = dataclasses.field(default_factory=dict)  # The keys are RED and STOP_SIGN.


@dataclasses.dataclass
class _Approach:
    odometer: float
    routes: list[_Route]
    counted: set[int] = dataclasses.field(default_factory=set)  # The aspects that the ego has been found to run here.

    @property
    def is_open(self) -> bool:
        return any(route.offences.keys() - self.counted for route in self.routes)


class StopLines:
    def __init__(self, world: World) -> None:
        self._world = world
        self.crossings = LineCrossings(world.map.tables)
        self._reached: dict[int, tuple[int, Array]] = {}  # The time and the signals as the front reached each line.
        self._approaches: list[_Approach] = []
        self._fastest_on_red = -math.inf
        self.stop_signs_run = 0

    @property
    def margin(self) -> float:
        return -self._fastest_on_red if self._fastest_on_red >= 0 else self.crossings.nearest_red

    @property
    def is_settled(self) -> bool:
        """No offence is waiting for the ego to show which route it takes."""
        return not any(approach.is_open for approach in self._approaches)

    def update(self, is_driven: bool) -> list[Violation]:
        """Judge the crossings of the last tick."""
        crossings = self.crossings.latest()
        if crossings and is_driven:
            for crossing in sorted(crossings, key=lambda crossing: (crossing.is_beyond, abs(crossing.aside))):
                self._judge(crossing)
        return self._settle(_OFF_ROUTE) if self._approaches else []

    def conclude(self) -> list[Violation]:
        return self._settle(_OFF_ROUTE_AT_THE_END)

    def _judge(self, crossing: Crossing) -> None:
        signals = self._world.signals
        if not crossing.is_beyond:
            self._reached[crossing.line] = int(crossing.time), signals.copy()
            return
        time, signals_then = self._reached.pop(crossing.line, (int(crossing.time), signals))
        if crossing.since_standing < OVERSHOOT:  # It stopped on the line, so what it saw before that is past.
            time = int(crossing.time)
            signals_then = signals
        line = self.crossings.lines[crossing.line]
        lane = int(line["lane"])
        signal = int(line["signal"])
        shown = [int(signals_then[signal]), int(signals[signal])] if signal >= 0 else [STOP_SIGN]
        has_stopped = crossing.since_standing <= _STOP_WITHIN + OVERSHOOT
        forbidding = {RED} if has_stopped else {RED, STOP_SIGN}
        if shown[0] & ASPECTS not in forbidding:
            return
        road = self._world.map.tables
        for route in self._approach_of(crossing).routes:
            if lane in route.lanes:
                onward = np.array(route.lanes[route.lanes.index(lane) :], np.int64)
                aspects = {aspect_for(road.lanes, road.stops[line["stop"]], onward, _NO_FORK, each) for each in shown}
                if len(aspects) == 1 and aspects <= forbidding:
                    route.offences.setdefault(aspects.pop(), _Offence(time, signal, float(crossing.speed)))

    def _approach_of(self, crossing: Crossing) -> _Approach:
        if not self._approaches or crossing.odometer > self._approaches[-1].odometer + _SAME_APPROACH:
            routes = [_Route(lanes, self._points_along(lanes)) for lanes in self._routes_from(self._starts(crossing))]
            self._approaches.append(_Approach(float(crossing.odometer), routes))
        return self._approaches[-1]

    def _starts(self, crossing: Crossing) -> list[tuple[int, float]]:
        """Return the lanes, with s, that the ego may have come along. Off them, a line beside it holds all the same."""
        road = self._world.map.tables
        line = self.crossings.lines[crossing.line]
        x = line["x"] - _BEFORE_LINE * line["cos"] - crossing.aside * line["sin"]
        y = line["y"] - _BEFORE_LINE * line["sin"] + crossing.aside * line["cos"]
        pose = Pose(float(x), float(y), float(line["z"]), 0.0, 0.0, float(crossing.heading))
        found = new_table(LaneUnder, MOST_LANES_UNDER)
        under = found[: lanes_under(road, pose, found)]
        own = under[(under["alignment"] > ALIGNED) & (road.lanes["kind"][under["lane"]] == LaneKind.ROAD)]
        is_in_line = -line["right"] < crossing.aside < line["left"]
        if len(own) == 0 and (len(under) or is_in_line):
            return [(int(line["lane"]), float(line["s"]))]
        return list(zip(own["lane"].tolist(), own["s"].tolist(), strict=True))

    def _routes_from(self, starts: list[tuple[int, float]]) -> Iterator[list[int]]:
        lanes = self._world.map.description.lanes
        lengths = self._world.map.tables.lanes["length"]
        waiting = [([lane], lengths[lane] - s) for lane, s in starts]
        count = len(waiting)
        while waiting:
            route, length = waiting.pop(0)
            onward = [lane for lane in lanes[route[-1]].successors if lane not in route]
            if length > _ROUTE_LENGTH or not onward or count > _MOST_ROUTES:
                yield route
            else:
                waiting += [([*route, lane], length + lengths[lane]) for lane in onward]
                count += len(onward) - 1

    def _points_along(self, lanes: list[int]) -> Array:
        knots = [self._world.map.knots(lane) for lane in lanes]
        return np.concatenate([each["x"] + 1j * each["y"] for each in knots])

    def _settle(self, tolerance: float) -> list[Violation]:
        """Drop the routes that the ego has not taken, and count what all the others agree on."""
        violations = []
        pose = self._world.pose(self._world.ego)
        for approach in self._approaches:
            if not approach.is_open:
                continue
            distances = [np.abs(route.points - complex(pose.x, pose.y)).min() for route in approach.routes]
            farthest = min(distances) + tolerance
            approach.routes = [route for route, d in zip(approach.routes, distances, strict=True) if d <= farthest]
            first = approach.routes[0]
            for aspect in first.offences.keys() - approach.counted:
                if all(aspect in route.offences for route in approach.routes):
                    approach.counted.add(aspect)
                    if aspect == RED:
                        violations.append(self._red_light_run(first.offences[RED]))
                    else:
                        self.stop_signs_run += 1
        oldest = self.crossings.odometer - _ROUTE_LENGTH
        self._approaches = [approach for approach in self._approaches if approach.odometer > oldest]
        return violations

    def _red_light_run(self, offence: _Offence) -> Violation:
        self._fastest_on_red = max(self._fastest_on_red, offence.speed)
        light = self._world.map.signals[offence.signal].id
        return Violation(RED_LIGHT, to_seconds(offence.time), light, f"the ego ran the red light {light}")
