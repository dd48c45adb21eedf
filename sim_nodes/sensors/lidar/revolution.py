"""Casts the rays of one revolution of a spinning LiDAR, each firing at its own time.

The ego's pose is interpolated between its sub-steps, and the other entities' boxes between ticks.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry import boxes as geometry
from sim_nodes.geometry.rotations import Quaternion, quaternion, rotate
from sim_nodes.geometry.vectors import Vector, dot, plus, scaled, store, vector
from sim_nodes.sensors import rays
from sim_nodes.sensors.raycast_scene import RaycastScene, Viewpoint, boxes_around
from sim_nodes.sensors.rays import Box, Fan, Hits
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.entities import Entity, box_of
from sim_nodes.world.view import WorldView

_FASTEST = 300.0  # No entity closes in on the ego at more metres a second.
_SLACK = 0.2  # An entity that gets this many metres further than twice its speed allows has been teleported.


class Revolution(NamedTuple):
    start: int  # It is the time of the first firing, in ns.
    worlds: tuple[WorldView, ...]  # They are the ends of successive ticks, from `start` or before to past the end.


class Firings(NamedTuple):
    """The time of each firing in ns, and where the LiDAR then is in the map. A matrix has its axes as columns."""

    times: Array
    positions: Array
    matrices: Array

    def to_map(self, firings: Array, points: Array) -> Array:
        """Return points of the LiDAR's frame in the map's. `firings` says which firing each is from."""
        return np.einsum("nij,nj->ni", self.matrices[firings], points) + self.positions[firings]


class _Tick(NamedTuple):
    """The entities at both ends of a tick, and the firings from `first` up to `stop`, which are in it."""

    start: int
    end: int
    before: Table[Entity]
    after: Table[Entity]
    first: int
    stop: int


def cast_revolution(
    scene: RaycastScene, fan: Fan, mount: Viewpoint, times: Array, worlds: tuple[WorldView, ...], reach: float
) -> tuple[Hits, Firings]:
    """Cast each of the fan's columns at one of `times`. Its hits are in the frame that the LiDAR then has."""
    firings = Firings(times, np.empty((len(times), 3)), np.empty((len(times), 3, 3)))
    mount = Viewpoint(mount.position, np.ascontiguousarray(mount.matrix))
    ticks = []
    for before, after in itertools.pairwise(worlds):
        first, stop = np.searchsorted(times, (before.time_ns, after.time_ns)).tolist()
        if stop > first:
            assert after.motion is not None
            ticks.append(_Tick(before.time_ns, after.time_ns, before.table, after.table, first, stop))
            _place_firings(ticks[-1], after.motion, mount, firings)
    hits = _meet_scenery(scene, fan, firings, reach)
    met = np.empty(len(fan.directions) // len(times), "i4")
    for tick in ticks:
        view = Viewpoint(firings.positions[tick.first], firings.matrices[tick.first])
        margin = _FASTEST * to_seconds(tick.end - tick.start)
        boxes = boxes_around(view, tick.after, worlds[-1].ego_row, reach + margin)
        _meet_entities(tick, fan, firings, boxes, met, hits)
    hits.distance[hits.distance > reach] = math.inf
    return hits, firings


def _meet_scenery(scene: RaycastScene, fan: Fan, firings: Firings, reach: float) -> Hits:
    """What stands still is met in one call, with the rays in the map's axes."""
    directions = fan.directions.copy()
    _turn_columns(directions, firings.matrices)
    origins = np.repeat(firings.positions, len(directions) // len(fan.columns), axis=0)
    hits = scene.cast(Fan(fan.columns, directions), Viewpoint(origins, np.eye(3)), new_table(Box, 0), reach)
    _turn_columns(hits.normal, np.ascontiguousarray(firings.matrices.transpose(0, 2, 1)))
    return hits


@kernel
def _turn_columns(vectors: Array, matrices: Array) -> None:
    rows = len(vectors) // len(matrices)
    for column in range(len(matrices)):
        own = vectors[column * rows : (column + 1) * rows]
        rays.turn(own, matrices[column], own)


@kernel
def _place_firings(tick: _Tick, motion: Table[Motion], mount: Viewpoint, firings: Firings) -> None:
    row = 0
    for n in range(tick.first, tick.stop):
        while row + 2 < len(motion) and motion[row + 1].time <= firings.times[n]:
            row += 1
        early = motion[row]
        late = motion[row + 1]
        share = (firings.times[n] - early.time) / (late.time - early.time)
        attitude = _attitude_between(quaternion(early.orientation), quaternion(late.orientation), share)
        position = _point_between(vector(early.position), vector(late.position), share)
        store(firings.positions[n], plus(position, rotate(attitude, vector(mount.position)), 1.0))
        for k in range(3):
            store(firings.matrices[n, :, k], rotate(attitude, vector(mount.matrix[:, k])))


@kernel
def _meet_entities(tick: _Tick, fan: Fan, firings: Firings, boxes: Table[Box], met: Array, hits: Hits) -> None:
    """Shorten the tick's rays to the boxes. Each of `boxes` is moved to where each firing finds it."""
    for b in range(len(boxes)):
        box = boxes[b]
        late = box_of(tick.after[box.entity])
        early = box_of(tick.before[box.entity]) if _has_travelled(tick, box.entity) else late
        radius = math.sqrt(dot(late.half_size, late.half_size))
        for column in range(tick.first, tick.stop):
            share = (firings.times[column] - tick.start) / (tick.end - tick.start)
            matrix = firings.matrices[column]
            offset = plus(_point_between(early.centre, late.centre, share), vector(firings.positions[column]), -1.0)
            x, y, z = _in_axes(matrix, offset)
            c, s = fan.columns[column, 0], fan.columns[column, 1]
            if abs(c * y - s * x) > radius or c * x + s * y < -radius:
                continue
            attitude = _attitude_between(early.orientation, late.orientation, share)
            axes = geometry.axes_of(geometry.Box(offset, attitude, late.half_size))
            store(box.centre, (x, y, z))
            for k in range(3):
                store(box.axes[k], _in_axes(matrix, axes[k]))
            _meet_box(fan, column, boxes[b : b + 1], met, hits)


@inner
def _meet_box(fan: Fan, column: int, only: Table[Box], met: Array, hits: Hits) -> None:
    first = column * len(met)
    stop = first + len(met)
    met[:] = -1
    own = Fan(fan.columns[column : column + 1], fan.directions[first:stop])
    rays.meet_boxes(own, only, hits.distance[first:stop], met)
    for n in range(first, stop):
        if met[n - first] == 0:
            direction = rays.row_of(fan.directions, n)
            side = rays.entry_side(only[0], direction)
            store(hits.normal[n], scaled(side, -math.copysign(1.0, dot(side, direction))))
            hits.tag[n] = only[0].tag
            hits.instance[n] = only[0].entity


@inner
def _has_travelled(tick: _Tick, n: int) -> bool:
    """An entity that was added or teleported has been in its new place all through the tick."""
    if n >= len(tick.before) or not tick.before[n].present:
        return False
    early = tick.before[n]
    late = tick.after[n]
    way = late.x - early.x, late.y - early.y, late.z - early.z
    seconds = (tick.end - tick.start) * 1e-9
    return math.sqrt(dot(way, way)) <= 2 * max(_speed(early), _speed(late)) * seconds + _SLACK


@inner
def _speed(entity: Entity) -> float:
    return math.sqrt(entity.speed**2 + entity.speed_y**2 + entity.speed_z**2)


@inner
def _in_axes(matrix: Array, v: Vector) -> Vector:
    return dot(vector(matrix[:, 0]), v), dot(vector(matrix[:, 1]), v), dot(vector(matrix[:, 2]), v)


@inner
def _point_between(a: Vector, b: Vector, share: float) -> Vector:
    return plus(a, plus(b, a, -1.0), share)


@inner
def _attitude_between(a: Quaternion, b: Quaternion, share: float) -> Quaternion:
    """Blend the two linearly, the short way. For a turn of 0.1 rad that is within 0.01 mrad of a steady one."""
    of_a = 1 - share
    of_b = math.copysign(share, a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])
    x, y, z = plus(scaled((a[0], a[1], a[2]), of_a), (b[0], b[1], b[2]), of_b)
    w = of_a * a[3] + of_b * b[3]
    norm = math.sqrt(x * x + y * y + z * z + w * w)
    return x / norm, y / norm, z / norm, w / norm
