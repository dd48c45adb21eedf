"""An entity's box between two ticks, and the moment at which two such boxes first touch.

Within a tick the reference point follows the cubic that has the position and velocity of both ends, which is exact
under constant acceleration. The angles change evenly. Contact is found by conservative advancement (Mirtich, 1996):
two boxes that are a gap apart along some axis cannot touch before the fastest possible motion has closed that gap.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Row
from sim_nodes.geometry.boxes import Box, axes_of, gap_along, separating_axis
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import Vector, dot, plus, scaled, vector, wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.world.entities import Entity

_RESOLUTION = 1e-3  # Boxes that nearly touch are checked again after this many metres of motion.
_MOST_CHECKS = 10_000


class StartState(Row):
    """An entity as it was when the tick's motion began. The names are those of its own row."""

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    heading: float
    speed: float
    speed_y: float
    speed_z: float
    present: int


class Sweep(NamedTuple):
    """One box's motion. Rates are for each tick, not for each second."""

    start: Vector
    tangents: tuple[Vector, Vector, Vector]  # The velocity is the quadratic Bezier curve of these.
    angles: Vector
    turns: Vector
    centre: Vector
    half_size: Vector


@kernel
def note_start(start: StartState, entity: Entity) -> None:
    start.x = entity.x
    start.y = entity.y
    start.z = entity.z
    start.roll = entity.roll
    start.pitch = entity.pitch
    start.heading = entity.heading
    start.speed = entity.speed
    start.speed_y = entity.speed_y
    start.speed_z = entity.speed_z
    start.present = entity.present


@kernel
def velocity_of(state: Entity | StartState) -> Vector:
    """Return the velocity in the map frame, of an entity or of its start."""
    return rotate(from_euler(state.roll, state.pitch, state.heading), (state.speed, state.speed_y, state.speed_z))


@kernel
def sweep_of(start: StartState, entity: Entity, dt: float) -> Sweep:
    chord = (entity.x - start.x, entity.y - start.y, entity.z - start.z)
    first = _tangent(scaled(velocity_of(start), dt), chord)
    last = _tangent(scaled(velocity_of(entity), dt), chord)
    middle = plus(plus(scaled(chord, 3.0), first, -1.0), last, -1.0)
    return Sweep(
        (start.x, start.y, start.z),
        (first, middle, last),
        (start.roll, start.pitch, start.heading),
        (wrap(entity.roll - start.roll), wrap(entity.pitch - start.pitch), wrap(entity.heading - start.heading)),
        vector(entity.box_centre),
        scaled(vector(entity.box_size), 0.5),
    )


@kernel
def _tangent(travel: Vector, chord: Vector) -> Vector:
    """A longer tangent would carry an entity that stops within the tick past its end (Fritsch and Carlson, 1980)."""
    length = _norm(travel)
    longest = 3 * _norm(chord)
    return scaled(travel, longest / length) if length > longest else travel


@kernel
def pose_at(sweep: Sweep, t: float) -> Pose:
    """Return the pose after the share `t` of the tick."""
    first, middle, last = sweep.tangents
    point = plus(sweep.start, first, t - t * t + t**3 / 3)
    point = plus(point, middle, t * t - 2 * t**3 / 3)
    x, y, z = plus(point, last, t**3 / 3)
    roll, pitch, heading = plus(sweep.angles, sweep.turns, t)
    return Pose(x, y, z, roll, pitch, heading)


@kernel
def first_touch(a: Sweep, b: Sweep) -> float:
    """Return the share of the tick after which the boxes first touch, or infinity."""
    relative = (
        plus(b.tangents[0], a.tangents[0], -1.0),
        plus(b.tangents[1], a.tangents[1], -1.0),
        plus(b.tangents[2], a.tangents[2], -1.0),
    )
    swing = _swing(a) + _swing(b)
    fastest = max(_norm(relative[0]), _norm(relative[1]), _norm(relative[2])) + swing
    least_advance = max(_RESOLUTION / max(fastest, _RESOLUTION), 1 / _MOST_CHECKS)
    t = 0.0
    while True:
        clear_for = _clear_for(_box_at(a, t), _box_at(b, t), relative, swing)
        if clear_for == 0:
            return t
        if t == 1 or t + clear_for > 1:
            return math.inf
        t = min(t + max(clear_for, least_advance), 1.0)


@kernel
def _clear_for(a: Box, b: Box, relative: tuple[Vector, Vector, Vector], swing: float) -> float:
    """Return the share of a tick for which two boxes are sure to stay apart, which is 0 if they touch."""
    axes = axes_of(a) + axes_of(b)
    longest = 0.0
    for n in range(15):
        axis = separating_axis(axes, n)
        gap = gap_along(a, b, axes, axis)
        if gap > 0:
            closing = max(abs(dot(relative[0], axis)), abs(dot(relative[1], axis)), abs(dot(relative[2], axis)))
            longest = max(longest, gap / max(closing + swing * _norm(axis), 1e-12))
            if longest > 1:
                break
    return longest


@kernel
def _box_at(sweep: Sweep, t: float) -> Box:
    pose = pose_at(sweep, t)
    orientation = from_euler(pose.roll, pose.pitch, pose.heading)
    centre = plus((pose.x, pose.y, pose.z), rotate(orientation, sweep.centre), 1.0)
    return Box(centre, orientation, sweep.half_size)


@kernel
def _swing(sweep: Sweep) -> float:
    """Return the farthest that turning can move a point of the box."""
    turned = abs(sweep.turns[0]) + abs(sweep.turns[1]) + abs(sweep.turns[2])
    return turned * (_norm(sweep.centre) + _norm(sweep.half_size))


@kernel
def _norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))
