"""When the ego's front crosses the line of a light or a stop sign. What that means is decided in `stop_lines`."""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.evaluation.ego_path import box_point, next_check
from sim_nodes.evaluation.lane_keeping import ALIGNED
from sim_nodes.geometry.vectors import Vector, store, vector
from sim_nodes.road.description import STOREY, LaneKind
from sim_nodes.road.lanes import Road, centre_at, knot_near
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.entities import Entity
from sim_nodes.world.signals import RED

OVERSHOOT = 0.3  # A car may stop this many metres beyond a line.
_BESIDE = 3.5  # A line is also crossed within this many metres beside its lane, as by a car that overtakes the queue.
_SIGHT = 30.0  # m
_STANDING = 0.1  # This many m/s count as standing, as in CARLA's leaderboard.
_ROAD = int(LaneKind.ROAD)


class _Line(Row):
    x: float
    y: float
    z: float
    cos: float
    sin: float
    left: float
    right: float
    s: float
    lane: int
    stop: int  # Its row among the road's stops.
    signal: int  # It is -1 for a stop sign.


class _Front(Row):
    """The middle of the ego's front edge."""

    point: Annotated[Array, "f8", 3]
    odometer: float
    stood_at: float  # The odometer's reading when the ego last stood.
    nearest_red: float
    crossings: int  # It made this many in the last tick.


class Crossing(Row):
    time: int
    aside: float  # How far the front was to the left of the lane's middle.
    line: int
    is_beyond: bool  # The front has passed the line by OVERSHOOT, and has not just reached it.
    odometer: float
    since_standing: float  # m
    heading: float
    speed: float


class CrossingTables(NamedTuple):
    lines: Table[_Line]
    front: Table[_Front]  # It has one row.
    found: Table[Crossing]


class LineCrossings:
    def __init__(self, road: Road) -> None:
        lines = new_table(_Line, len(road.stops))
        self.lines = lines[: _find_lines(road, lines)]
        self._front = new_table(_Front, 1)
        self._front["stood_at"] = -math.inf
        self._front["nearest_red"] = math.inf
        self._found = new_table(Crossing, 2 * len(self.lines))
        self.tables = CrossingTables(self.lines, self._front, self._found)

    @property
    def odometer(self) -> float:
        """How far the front has moved, teleports included."""
        return self._front["odometer"].item(0)

    @property
    def nearest_red(self) -> float:
        """The least distance that was left before a red light would have been run."""
        return self._front["nearest_red"].item(0)

    def latest(self) -> list[Crossing]:
        """Return the crossings of the last tick. The next one writes over them."""
        return [self._found[n] for n in range(self._front["crossings"].item(0))]


@kernel
def _find_lines(road: Road, lines: Table[_Line]) -> int:
    count = 0
    for lane in range(len(road.lanes)):
        row = road.lanes[lane]
        for n in range(row.stops[0], row.stops[1]):
            stop = road.stops[n]
            if row.kind != _ROAD or stop.crosswalk >= 0:
                continue
            line = lines[count]
            centre = centre_at(road, lane, stop.s)
            knot = knot_near(road, lane, stop.s)
            heading = math.atan2(centre.dy, centre.dx)
            line.x, line.y, line.z = centre.x, centre.y, centre.z
            line.cos, line.sin = math.cos(heading), math.sin(heading)
            line.left = knot.left
            line.right = knot.right
            line.lane = lane
            line.s = stop.s
            line.stop = n
            line.signal = stop.signal
            count += 1
    return count


@kernel
def find_crossings(tables: CrossingTables, ego: Entity, motion: Table[Motion], signals: Array) -> int:
    """Take in one tick, and return the number of its crossings."""
    lines, fronts, found = tables
    if len(lines) == 0:
        return 0
    front = fronts[0]
    _move_front(front, ego, motion[0])
    count = 0
    row = 0
    while row < len(motion) - 1:
        before = vector(front.point)
        began = motion[row].time
        row = next_check(motion, row)
        _move_front(front, ego, motion[row])
        for n in range(len(lines)):
            if abs(lines[n].x - before[0]) < _SIGHT and abs(lines[n].y - before[1]) < _SIGHT:
                count = _add_crossings(lines, n, (before, began), motion[row], front, signals, found, count)
    front.crossings = count
    return count


@kernel
def _move_front(front: _Front, ego: Entity, row: Motion) -> None:
    point = box_point(ego, row, 1.0, 0.0)
    front.odometer += math.hypot(point[0] - front.point[0], point[1] - front.point[1])
    store(front.point, point)
    if abs(row.velocity[0]) < _STANDING:
        front.stood_at = front.odometer


@kernel
def _add_crossings(
    lines: Table[_Line],
    n: int,
    last: tuple[Vector, int],
    row: Motion,
    front: _Front,
    signals: Array,
    found: Table[Crossing],
    count: int,
) -> int:
    """Add the crossings of one line since the `last` place and time of the front, and return the new count."""
    line = lines[n]
    before, began = last
    heading = row.euler[2]
    x, y = front.point[0] - line.x, front.point[1] - line.y
    past = x * line.cos + y * line.sin
    aside = y * line.cos - x * line.sin
    is_facing = math.cos(heading) * line.cos + math.sin(heading) * line.sin > ALIGNED
    if not (is_facing and -line.right - _BESIDE < aside < line.left + _BESIDE and abs(before[2] - line.z) < STOREY):
        return count
    if line.signal >= 0 and signals[line.signal] == RED and past < OVERSHOOT and -line.right < aside < line.left:
        front.nearest_red = min(front.nearest_red, OVERSHOOT - past)
    was_past = (before[0] - line.x) * line.cos + (before[1] - line.y) * line.sin
    for threshold in (0.0, OVERSHOOT):
        if was_past <= threshold < past and count < len(found):
            crossing = found[count]
            crossing.time = began + round((row.time - began) * (threshold - was_past) / (past - was_past))
            crossing.line = n
            crossing.aside = aside
            crossing.is_beyond = threshold > 0
            crossing.odometer = front.odometer
            crossing.since_standing = front.odometer - front.stood_at - (past - threshold)
            crossing.heading = heading
            crossing.speed = abs(row.velocity[0])
            count += 1
    return count
