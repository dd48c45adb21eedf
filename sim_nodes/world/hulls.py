"""Rectangles in plan view that surely hold all that a box swept in a tick. They are made and compared cheaply."""

import math

from sim_nodes.core.jit import inlined
from sim_nodes.core.tables import Row
from sim_nodes.geometry.vectors import wrap
from sim_nodes.world.entities import Entity
from sim_nodes.world.swept_boxes import StartState, note_start

ROUGHNESS = 1e-3  # `rough_direction` is at most this far from the true unit vector.
_SIDESTEP = 5.0  # An entity may move this many m/s beyond twice its speed. A longer move is a jump, and sweeps nothing.


class Hull(Row):
    x: float  # It is NaN for an absent entity, which is then near no other.
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float


@inlined
def rough_direction(heading: float) -> tuple[float, float]:
    """Return a cosine and a sine in a tenth of the usual time, from the Taylor series of the half angle."""
    half = wrap(heading) * 0.5
    square = half * half
    sin = half * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
    cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320))))
    return 1 - 2 * sin * sin, 2 * sin * cos


@inlined
def enclose(hull: Hull, start: StartState, entity: Entity, dt: float) -> None:
    """Fill in the hull of an entity that is present. If it has jumped or appeared, its start becomes its end."""
    slip = (max(abs(start.speed_y), abs(entity.speed_y)) + max(abs(start.speed_z), abs(entity.speed_z))) * dt
    travel = max(abs(start.speed), abs(entity.speed)) * dt + slip
    dx = entity.x - start.x
    dy = entity.y - start.y
    if not (start.present and dx * dx + dy * dy <= (2 * travel + _SIDESTEP * dt) ** 2):
        note_start(start, entity)
        dx = 0.0
        dy = 0.0
    ahead = entity.box_centre[0]
    left = entity.box_centre[1]
    half_length = entity.box_size[0] * 0.5
    half_width = entity.box_size[1] * 0.5
    reach = abs(ahead) + abs(left) + half_length + half_width
    height = abs(entity.box_centre[2]) + entity.box_size[2] * 0.5
    tilt = max(abs(start.roll), abs(entity.roll)) + max(abs(start.pitch), abs(entity.pitch))
    turn = abs(wrap(entity.heading - start.heading)) + 4 * ROUGHNESS
    # The path of the reference point stays within a third of its tangents from the chord.
    bulge = travel * (1 / 3)
    margin = turn * (reach + bulge) + slip * (1 / 3) + tilt * (height + reach * tilt * 0.5) + ROUGHNESS * 8 * travel
    cos, sin = rough_direction(entity.heading)
    hull.x = entity.x + ahead * cos - left * sin - dx * 0.5
    hull.y = entity.y + ahead * sin + left * cos - dy * 0.5
    hull.cos = cos
    hull.sin = sin
    hull.half_length = half_length + abs(dx * cos + dy * sin) * 0.5 + bulge + margin
    hull.half_width = half_width + abs(dy * cos - dx * sin) * 0.5 + margin


@inlined
def may_touch(a: Hull, b: Hull) -> bool:
    """Say whether neither of a's axes separates two hulls. It has no branch, since which axis does is unforeseeable."""
    dx = b.x - a.x
    dy = b.y - a.y
    cos = abs(a.cos * b.cos + a.sin * b.sin)
    sin = abs(a.cos * b.sin - a.sin * b.cos)
    gap_ahead = abs(dx * a.cos + dy * a.sin) - a.half_length - cos * b.half_length - sin * b.half_width
    gap_aside = abs(dy * a.cos - dx * a.sin) - a.half_width - sin * b.half_length - cos * b.half_width
    return (gap_ahead + abs(gap_ahead)) + (gap_aside + abs(gap_aside)) <= 1e-6


@inlined
def radius_of(hull: Hull) -> float:
    return math.sqrt(hull.half_length * hull.half_length + hull.half_width * hull.half_width)
