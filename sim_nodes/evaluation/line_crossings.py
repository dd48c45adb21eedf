"""When the ego's front crosses the line of a light or a stop sign. What that means is decided in `stop_lines`."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.evaluation.ego_path import box_point, next_look
from sim_nodes.evaluation.lane_keeping import ALIGNED
from sim_nodes.geometry.vectors import Vector, store, vector
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road, centre_at, knot_near
from sim_nodes.world.signals import RED

OVERSHOOT = 0.3  # m by which a car may stop beyond a line
_BESIDE = 3.5  # m beside its lane within which a line is crossed too, as by a car that overtakes the queue
_SIGHT = 30.0  # m
_STOREY = 2.0  # m
_STANDING = 0.1  # m/s, as in CARLA's leaderboard
_ROAD = int(LaneKind.ROAD)

_LINE = table(x="f8", y="f8", z="f8", cos="f8", sin="f8", left="f8", right="f8", s="f8", lane="i8", signal="i8")
_FRONT = table(point=("f8", 3), odometer="f8", stood_at="f8", nearest_red="f8")
_CROSSING = table(
    time="i8", aside="f8", line="i8", is_beyond="?", odometer="f8", since_standing="f8", heading="f8", speed="f8"
)


class Crossing(NamedTuple):
    time: int
    aside: float  # m to the left of the lane's middle
    line: int
    is_beyond: bool  # The front has passed the line by OVERSHOOT, and has not just reached it.
    odometer: float
    since_standing: float  # m
    heading: float
    speed: float


class LineCrossings:
    def __init__(self, road: Road) -> None:
        lines = np.zeros(len(road.stops), _LINE)
        self.lines = lines[: _find_lines(road, lines)]
        self._front = np.zeros(1, _FRONT)
        self._front["stood_at"] = -math.inf
        self._front["nearest_red"] = math.inf
        self._found = np.zeros(2 * len(self.lines), _CROSSING)

    @property
    def odometer(self) -> float:
        """How far the front has moved, teleports included."""
        return self._front["odometer"].item(0)

    @property
    def nearest_red(self) -> float:
        """The least distance that was left before a red light would have been run."""
        return self._front["nearest_red"].item(0)

    def update(self, entities: Array, me: int, motion: Array, signals: Array) -> list[Crossing]:
        count = _watch(self.lines, entities, me, motion, signals, self._front, self._found)
        return list(map(Crossing._make, self._found[:count].tolist())) if count else []


@kernel
def _find_lines(road: Road, lines: Array) -> int:
    count = 0
    for lane in range(len(road.lanes)):
        row = road.lanes[lane]
        for n in range(row.stops[0], row.stops[1]):
            stop = road.stops[n]
            if row.kind != _ROAD or stop.crosswalk >= 0:
                continue
            line, centre, knot = lines[count], centre_at(road, lane, stop.s), knot_near(road, lane, stop.s)
            heading = math.atan2(centre.dy, centre.dx)
            line.x, line.y, line.z = centre.x, centre.y, centre.z
            line.cos, line.sin = math.cos(heading), math.sin(heading)
            line.left, line.right = knot.left, knot.right
            line.lane, line.s = lane, stop.s
            line.signal = stop.signal
            count += 1
    return count


@kernel
def _watch(lines: Array, entities: Array, me: int, motion: Array, signals: Array, fronts: Array, found: Array) -> int:
    ego, front = entities[me], fronts[0]
    _move_front(front, ego, motion[0])
    count, row = 0, 0
    while row < len(motion) - 1:
        before, began = vector(front.point), motion[row].time
        row = next_look(motion, row)
        _move_front(front, ego, motion[row])
        for n in range(len(lines)):
            if abs(lines[n].x - before[0]) < _SIGHT and abs(lines[n].y - before[1]) < _SIGHT:
                count = _look_at(lines, n, (before, began), motion[row], front, signals, found, count)
    return count


@kernel
def _move_front(front: Row, ego: Row, row: Row) -> None:
    point = box_point(ego, row, 1.0, 0.0)
    front.odometer += math.hypot(point[0] - front.point[0], point[1] - front.point[1])
    store(front.point, point)
    if abs(row.velocity[0]) < _STANDING:
        front.stood_at = front.odometer


@kernel
def _look_at(
    lines: Array, n: int, last: tuple[Vector, int], row: Row, front: Row, signals: Array, found: Array, count: int
) -> int:
    """Add the crossings of one line since the `last` place and time of the front, and return the new count."""
    line, (before, began), heading = lines[n], last, row.euler[2]
    x, y = front.point[0] - line.x, front.point[1] - line.y
    past, aside = x * line.cos + y * line.sin, y * line.cos - x * line.sin
    is_facing = math.cos(heading) * line.cos + math.sin(heading) * line.sin > ALIGNED
    if not (is_facing and -line.right - _BESIDE < aside < line.left + _BESIDE and abs(before[2] - line.z) < _STOREY):
        return count
    if line.signal >= 0 and signals[line.signal] == RED and past < OVERSHOOT and -line.right < aside < line.left:
        front.nearest_red = min(front.nearest_red, OVERSHOOT - past)
    was_past = (before[0] - line.x) * line.cos + (before[1] - line.y) * line.sin
    for mark in (0.0, OVERSHOOT):
        if was_past <= mark < past and count < len(found):
            crossing = found[count]
            crossing.time = began + round((row.time - began) * (mark - was_past) / (past - was_past))
            crossing.line, crossing.aside = n, aside
            crossing.is_beyond = mark > 0
            crossing.odometer = front.odometer
            crossing.since_standing = front.odometer - front.stood_at - (past - mark)
            crossing.heading = heading
            crossing.speed = abs(row.velocity[0])
            count += 1
    return count
