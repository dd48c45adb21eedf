"""Boxes in space and rectangles in plan view, for kernels."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.rotations import Quaternion, rotate
from sim_nodes.geometry.vectors import Vector, cross, dot, plus


class Rectangle(NamedTuple):
    """A rectangle by its centre, and the cosine and sine of its heading."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float


class Box(NamedTuple):
    centre: Vector
    orientation: Quaternion
    half_size: Vector


@kernel
def overlap(a: Box, b: Box) -> bool:
    """Say whether two boxes touch: they do unless one of 15 axes separates them."""
    axes = axes_of(a) + axes_of(b)
    for n in range(15):  # noqa: SIM110, since numba compiles no generators.
        if gap_along(a, b, axes, separating_axis(axes, n)) > 0:
            return False
    return True


@kernel
def separating_axis(axes: tuple[Vector, ...], n: int) -> Vector:
    """Return one of the 15: the six `axes` of two boxes, and then the cross product of each pair."""
    return axes[n] if n < 6 else cross(axes[(n - 6) // 3], axes[3 + n % 3])


@kernel
def gap_along(a: Box, b: Box, axes: tuple[Vector, ...], axis: Vector) -> float:
    """Return the free space between two boxes along an axis, times its length. It is negative if there is none."""
    half_sizes = a.half_size + b.half_size
    reach = 0.0
    for k in range(6):
        reach += half_sizes[k] * abs(dot(axes[k], axis))
    return abs(dot(plus(b.centre, a.centre, -1.0), axis)) - (reach + 1e-9)  # A null axis gives no gap.


@kernel
def axes_of(box: Box) -> tuple[Vector, Vector, Vector]:
    q = box.orientation
    return rotate(q, (1.0, 0.0, 0.0)), rotate(q, (0.0, 1.0, 0.0)), rotate(q, (0.0, 0.0, 1.0))


@kernel
def gaps(a: Rectangle, b: Rectangle) -> tuple[float, float]:
    """Return the free space from `a` to `b` along a's axes: negative behind or to the right, and 0 on overlap."""
    dx, dy = b.x - a.x, b.y - a.y
    cos = abs(a.cos * b.cos + a.sin * b.sin)
    sin = abs(a.cos * b.sin - a.sin * b.cos)
    along = dx * a.cos + dy * a.sin
    across = dy * a.cos - dx * a.sin
    gap_ahead = max(abs(along) - a.half_length - cos * b.half_length - sin * b.half_width, 0.0)
    gap_aside = max(abs(across) - a.half_width - sin * b.half_length - cos * b.half_width, 0.0)
    return math.copysign(gap_ahead, along), math.copysign(gap_aside, across)


@kernel
def distance_between(a: Rectangle, b: Rectangle) -> float:
    if gaps(a, b) == (0.0, 0.0) and gaps(b, a) == (0.0, 0.0):
        return 0.0
    return min(_distance_to_corners(a, b), _distance_to_corners(b, a))


@kernel
def _distance_to_corners(a: Rectangle, b: Rectangle) -> float:
    least = math.inf
    for along in (-b.half_length, b.half_length):
        for across in (-b.half_width, b.half_width):
            x, y = b.x + along * b.cos - across * b.sin, b.y + along * b.sin + across * b.cos
            least = min(least, distance_to_point(a, x, y))
    return least


@kernel
def distance_to_point(box: Rectangle, x: float, y: float) -> float:
    """Return the distance from the rectangle to a point, which is 0 inside it."""
    dx, dy = x - box.x, y - box.y
    along = max(abs(dx * box.cos + dy * box.sin) - box.half_length, 0.0)
    across = max(abs(dy * box.cos - dx * box.sin) - box.half_width, 0.0)
    return math.sqrt(along * along + across * across)
