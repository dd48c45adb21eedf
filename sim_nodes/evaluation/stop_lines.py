"""Red lights and stop signs that the ego runs.

Whether a line holds the ego can depend on the way that it takes: lanes that overlap at a junction have their own
lights, and an arrow frees one turn. Nobody knows where a stack will go. So each way onward is judged at the line, and
the ego has offended once every way that it may still be on has.
"""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.lookahead import ARROW_REACH, aspect_for
from sim_nodes.core.clock import to_seconds
from sim_nodes.core.tables import Array
from sim_nodes.evaluation.criteria import RED_LIGHT, Violation
from sim_nodes.evaluation.lane_keeping import ALIGNED, LANE_UNDER, MOST_LANES_UNDER, lanes_under
from sim_nodes.evaluation.line_crossings import OVERSHOOT, Crossing, LineCrossings
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Pose
from sim_nodes.world.signals import ASPECTS, RED, STOP_SIGN
from sim_nodes.world.world import World

_STOP_WITHIN = 5.0  # m before a stop sign's line
_BEFORE_LINE = 0.5  # m. The ways begin here, before lanes part at the line.
_SAME_APPROACH = 10.0  # m within which lines belong together
_WAY_LENGTH = ARROW_REACH + 30.0  # m
_MOST_WAYS = 64
_ASTRAY = 1.5  # m farther from the ego than the nearest way, at which a way is not the ego's
_ASTRAY_AT_THE_END = 0.25  # m, when there is no more to wait for


class _Offence(NamedTuple):
    time: int
    signal: int
    speed: float


@dataclasses.dataclass
class _Way:
    lanes: list[int]
    points: Array  # x + iy along its centre line
    offences: dict[int, _Offence] = dataclasses.field(default_factory=dict)  # By aspect: RED or STOP_SIGN.


@dataclasses.dataclass
class _Approach:
    odometer: float
    ways: list[_Way]
    counted: set[int] = dataclasses.field(default_factory=set)  # The aspects that the ego has been found to run here.


class StopLines:
    def __init__(self, world: World) -> None:
        self._world = world
        self._crossings = LineCrossings(world.map.tables)
        self._reached: dict[int, tuple[int, Array]] = {}  # The time and the signals as the front reached each line.
        self._approaches: list[_Approach] = []
        self._fastest_on_red = -math.inf
        self.stop_signs_run = 0

    @property
    def margin(self) -> float:
        return -self._fastest_on_red if self._fastest_on_red >= 0 else self._crossings.nearest_red

    def update(self, motion: Array, is_driven: bool) -> list[Violation]:
        if len(self._crossings.lines) == 0:
            return []
        crossings = self._crossings.update(self._world.entities, self._world.ego, motion, self._world.signals)
        if crossings and is_driven:
            for crossing in sorted(crossings, key=lambda crossing: (crossing.is_beyond, abs(crossing.aside))):
                self._judge(crossing)
        return self._settle(_ASTRAY) if self._approaches else []

    def conclude(self) -> list[Violation]:
        return self._settle(_ASTRAY_AT_THE_END)

    def _judge(self, crossing: Crossing) -> None:
        signals = self._world.signals
        if not crossing.is_beyond:
            self._reached[crossing.line] = crossing.time, signals.copy()
            return
        time, signals_then = self._reached.pop(crossing.line, (crossing.time, signals))
        if crossing.since_standing < OVERSHOOT:  # It stopped on the line, so what it saw on its way there is past.
            time, signals_then = crossing.time, signals
        line = self._crossings.lines[crossing.line]
        lane, signal = int(line["lane"]), int(line["signal"])
        shown = [int(signals_then[signal]), int(signals[signal])] if signal >= 0 else [STOP_SIGN]
        has_stopped = crossing.since_standing <= _STOP_WITHIN + OVERSHOOT
        forbidding = {RED} if has_stopped else {RED, STOP_SIGN}
        if shown[0] & ASPECTS not in forbidding:
            return
        for way in self._approach_of(crossing).ways:
            if lane in way.lanes:
                route = np.array(way.lanes, np.int64)
                aspects = {aspect_for(self._world.map.tables.lanes, route, way.lanes.index(lane), s) for s in shown}
                if len(aspects) == 1 and aspects <= forbidding:
                    way.offences.setdefault(aspects.pop(), _Offence(time, signal, crossing.speed))

    def _approach_of(self, crossing: Crossing) -> _Approach:
        if not self._approaches or crossing.odometer > self._approaches[-1].odometer + _SAME_APPROACH:
            ways = [_Way(lanes, self._points_along(lanes)) for lanes in self._ways_from(self._starts(crossing))]
            self._approaches.append(_Approach(crossing.odometer, ways))
        return self._approaches[-1]

    def _starts(self, crossing: Crossing) -> list[tuple[int, float]]:
        """Return the lanes, with s, that the ego may have come along. Off them, a line beside it holds all the same."""
        road, line = self._world.map.tables, self._crossings.lines[crossing.line]
        x = line["x"] - _BEFORE_LINE * line["cos"] - crossing.aside * line["sin"]
        y = line["y"] - _BEFORE_LINE * line["sin"] + crossing.aside * line["cos"]
        found = np.zeros(MOST_LANES_UNDER, LANE_UNDER)
        under = found[
            : lanes_under(road, Pose(float(x), float(y), float(line["z"]), 0.0, 0.0, crossing.heading), found)
        ]
        own = under[(under["alignment"] > ALIGNED) & (road.lanes["kind"][under["lane"]] == LaneKind.ROAD)]
        is_in_line = -line["right"] < crossing.aside < line["left"]
        if len(own) == 0 and (len(under) or is_in_line):
            return [(int(line["lane"]), float(line["s"]))]
        return list(zip(own["lane"].tolist(), own["s"].tolist(), strict=True))

    def _ways_from(self, starts: list[tuple[int, float]]) -> Iterator[list[int]]:
        lanes, lengths = self._world.map.description.lanes, self._world.map.tables.lanes["length"]
        waiting = [([lane], lengths[lane] - s) for lane, s in starts]
        count = len(waiting)
        while waiting:
            way, length = waiting.pop(0)
            onward = [lane for lane in lanes[way[-1]].successors if lane not in way]
            if length > _WAY_LENGTH or not onward or count > _MOST_WAYS:
                yield way
            else:
                waiting += [([*way, lane], length + lengths[lane]) for lane in onward]
                count += len(onward) - 1

    def _points_along(self, lanes: list[int]) -> Array:
        knots = [self._world.map.knots(lane) for lane in lanes]
        return np.concatenate([each["x"] + 1j * each["y"] for each in knots])

    def _settle(self, astray: float) -> list[Violation]:
        """Drop the ways that the ego has not taken, and count what all the others agree on."""
        violations = []
        x, y, *_ = self._world.pose(self._world.ego)
        for approach in self._approaches:
            if not any(way.offences.keys() - approach.counted for way in approach.ways):
                continue
            distances = [np.abs(way.points - complex(x, y)).min() for way in approach.ways]
            approach.ways = [
                way for way, d in zip(approach.ways, distances, strict=True) if d <= min(distances) + astray
            ]
            first = approach.ways[0]
            for aspect in first.offences.keys() - approach.counted:
                if all(aspect in way.offences for way in approach.ways):
                    approach.counted.add(aspect)
                    if aspect == RED:
                        violations.append(self._red_light_run(first.offences[RED]))
                    else:
                        self.stop_signs_run += 1
        oldest = self._crossings.odometer - _WAY_LENGTH
        self._approaches = [approach for approach in self._approaches if approach.odometer > oldest]
        return violations

    def _red_light_run(self, offence: _Offence) -> Violation:
        self._fastest_on_red = max(self._fastest_on_red, offence.speed)
        light = self._world.map.signals[offence.signal].id
        return Violation(RED_LIGHT, to_seconds(offence.time), light, f"the ego ran the red light {light}")
