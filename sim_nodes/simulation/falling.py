"""The ego's fall, when it is driven over the edge of a bridge or a deck.

Every vehicle model keeps to the ground, and would be on the floor below from one sub-step to the next. So once a wheel
is about to leave its floor, the ego flies as a thrown stone does, in the attitude that it had, until it lands.
"""

import math
from typing import NamedTuple

from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import formula, phase
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.grid import rows_in_cell
from sim_nodes.geometry.rotations import quaternion, rotate, tilt_on_slope
from sim_nodes.geometry.vectors import Vector, vector
from sim_nodes.road.surface import CELL, Surface, ground_at
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.trajectory.follower import TrajectorySample

_LEDGE = 0.5  # m. The ground drops by more than this at an edge.
_STRIDE = 0.5  # m between the points at which the ground is probed, and beyond each axle
_HALF_TRACK = 1.1  # m. No wheel is farther to the side.
_SQUARE = 16  # cells. Edges are looked for in the ego's square of this size, and in those around it.
_UNWATCHED = SECOND // 5  # No car gets from a square without edges near it to an edge in this time.


class _Flight(NamedTuple):
    floor: float  # This is the height of the ground that it falls to.
    gravity: float
    dt: float


class _Square(Row):
    column: int
    row: int
    is_near_edges: bool


class Falling:
    def __init__(self, surface: Surface, wheel_base: float, gravity: float) -> None:
        self._surface = surface
        self._wheel_base = wheel_base
        self._gravity = gravity
        self._is_near_edges: dict[tuple[int, int], bool] = {}
        self._safe_until = 0
        self._floor = math.nan  # It is a number while the ego is in the air.

    def forget(self) -> None:
        """The ego has been put somewhere, or moves as something else says."""
        self._safe_until = 0
        self._floor = math.nan

    def samples(self, last: Table[Motion], start: int, end: int, count: int) -> Table[TrajectorySample] | None:
        """Return the motion of a tick in which the ego falls from its `last` row, or None if it is on the ground."""
        if start < self._safe_until:
            return None
        dt = to_seconds(end - start)
        if math.isnan(self._floor):
            if not self._near_edges(last):
                self._safe_until = start + _UNWATCHED
                return None
            self._floor = _floor_beyond_edge(self._surface, last, self._wheel_base, dt)
            if math.isnan(self._floor):
                return None
        samples = new_table(TrajectorySample, count)
        self._floor = _fly(self._surface, last, _Flight(self._floor, self._gravity, dt / count), samples)
        return samples

    def can_sleep(self, lull: Lull, last: Table[Motion], dt: float) -> bool:
        """Have the lull end before the ego falls. Each of its ticks writes to `last`."""
        square = new_table(_Square, 1)
        square[0] = *_square_of(last[0]["position"]), self._near_edges(last)
        lull.guard(_keeps_to_ground, self._surface, last, self._wheel_base, dt, square)
        return math.isnan(self._floor)

    def _near_edges(self, last: Table[Motion]) -> bool:
        square = _square_of(last["position"][0])
        if square not in self._is_near_edges:
            self._is_near_edges[square] = _has_edges(self._surface, *square)
        return self._is_near_edges[square]


@formula
def _square_of(position: Array) -> tuple[int, int]:
    return int(position[0] // (_SQUARE * CELL)), int(position[1] // (_SQUARE * CELL))


@phase
def _keeps_to_ground(
    surface: Surface, last: Table[Motion], wheel_base: float, dt: float, squares: Table[_Square]
) -> bool:
    square = squares[0]
    here = _square_of(last[0].position)
    if here != (square.column, square.row):
        square.column, square.row = here
        square.is_near_edges = _has_edges(surface, square.column, square.row)
    return not square.is_near_edges or math.isnan(_floor_beyond_edge(surface, last, wheel_base, dt))


@kernel
def _has_edges(surface: Surface, column: int, row: int) -> bool:
    """Say whether a square, or one beside it, has a cell with several layers, or two cells that do not join."""
    patches = surface.patches
    for i in range((column - 1) * _SQUARE, (column + 2) * _SQUARE):
        for j in range((row - 1) * _SQUARE, (row + 2) * _SQUARE):
            first, stop = rows_in_cell(surface.slots, i, j)
            if stop - first > 1:
                return True
            for di, dj in ((1, 0), (0, 1)):
                other, end = rows_in_cell(surface.slots, i + di, j + dj)
                if first < stop and other < end and patches[first, 1 + di, 1 + dj] != patches[other, 1, 1]:
                    return True
    return False


@kernel
def _floor_beyond_edge(surface: Surface, last: Table[Motion], wheel_base: float, dt: float) -> float:
    """Return the height of the ground that the ego is about to fall to, or NaN."""
    row = last[0]
    x, y, z = vector(row.position)
    turn = quaternion(row.orientation)
    for ahead in (-_STRIDE, wheel_base + _STRIDE):
        for left in (-_HALF_TRACK, _HALF_TRACK):
            floor = _drop_along(surface, (x, y, z), rotate(turn, (ahead, left, 0.0)))
            # With no floor below it, the car stands on its own until base_link itself comes to the edge.
            if not math.isnan(floor) and ground_at(surface, x, y, floor).z < z - _LEDGE:
                return floor
    vx, vy, _ = rotate(turn, vector(row.velocity))
    time = min(dt, 2 * _STRIDE / max(math.hypot(vx, vy), 1e-9))  # A long step would lead off any bend.
    return _drop_along(surface, (x, y, z), (vx * time, vy * time, 0.0))


@inner
def _drop_along(surface: Surface, start: Vector, way: Vector) -> float:
    """Follow the ground along a straight way. Return its height beyond the first edge, or NaN if there is none."""
    count = max(math.ceil(math.hypot(way[0], way[1]) / _STRIDE), 1)
    dx, dy = way[0] / count, way[1] / count
    here = ground_at(surface, start[0], start[1], start[2])
    for n in range(1, count + 1):
        there = ground_at(surface, start[0] + n * dx, start[1] + n * dy, here.z)
        if there.z < here.z + ((here.x + there.x) * dx + (here.y + there.y) * dy) / 2 - _LEDGE:
            return there.z
        here = there
    return math.nan


@kernel
def _fly(surface: Surface, last: Table[Motion], flight: _Flight, samples: Table[TrajectorySample]) -> float:
    """Fill in the sub-steps of a tick. Return the height of the ground below, or NaN if the ego has landed."""
    row = last[0]
    x, y, z = vector(row.position)
    roll, pitch, heading = vector(row.euler)
    vx, vy, vz = rotate(quaternion(row.orientation), vector(row.velocity))
    floor = flight.floor
    has_landed = False
    for sample in samples:
        x += vx * flight.dt
        y += vy * flight.dt
        z += (vz - flight.gravity * flight.dt / 2) * flight.dt
        vz -= flight.gravity * flight.dt
        ground = ground_at(surface, x, y, floor)
        floor = ground.z
        has_landed = z <= floor
        if has_landed:
            z = floor
            vz = ground.x * vx + ground.y * vy
            roll, pitch = tilt_on_slope(ground.x, ground.y, heading)
        sample.x, sample.y, sample.z = x, y, z
        sample.roll, sample.pitch, sample.heading = roll, pitch, heading
        sample.vx, sample.vy, sample.vz = vx, vy, vz
        sample.speed = vx * math.cos(heading) + vy * math.sin(heading)
    return math.nan if has_landed else floor
