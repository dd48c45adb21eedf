"""CARLA's small vector functions on whole arrays, and its vector of integers.

In an array, a vector is the last axis, and the other axes broadcast.
"""

import dataclasses
import math
import numbers
import operator
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.arguments import finite, floats

_SHORTEST = 2 * 2.0**-23  # This is twice float32's epsilon.


def clamp(value: ArrayLike, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Array:
    return np.minimum(np.maximum(floats("value", value), low), high)


def lerp(a: ArrayLike, b: ArrayLike, fraction: ArrayLike) -> Array:
    fraction = floats("fraction", fraction)
    return floats("a", a) * (1 - fraction) + floats("b", b) * fraction


def dot_2d(a: ArrayLike, b: ArrayLike) -> Array:
    return np.sum(_plan("a", a) * _plan("b", b), axis=-1)


def length(vector: ArrayLike) -> Array:
    return np.hypot.reduce(floats("vector", vector, 3), axis=-1)


def length_2d(vector: ArrayLike) -> Array:
    return np.hypot.reduce(_plan("vector", vector), axis=-1)


def distance(a: ArrayLike, b: ArrayLike) -> Array:
    return length(floats("a", a, 3) - floats("b", b, 3))


def distance_2d(a: ArrayLike, b: ArrayLike) -> Array:
    return length_2d(_plan("a", a) - _plan("b", b))


def make_unit_vector(vector: ArrayLike) -> Array:
    """Return the direction. A vector no longer than 2**-22 has none, and comes back as it is."""
    size = length(vector)
    return floats("vector", vector) / np.where(size > _SHORTEST, size, 1.0)[..., None]


def rotate_point_on_origin_2d(point: ArrayLike, angle: ArrayLike) -> Array:
    """Turn by `angle` radians from +x toward +y. The result has z = 0."""
    x, y = np.moveaxis(_plan("point", point), -1, 0)
    c, s = np.cos(floats("angle", angle)), np.sin(floats("angle", angle))
    return np.stack(np.broadcast_arrays(x * c - y * s, x * s + y * c, 0.0), axis=-1)


def vector_angle(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the angle between two vectors in radians. Unlike an arc cosine it stays exact near 0 and pi."""
    a = finite("a", a, 3)
    b = finite("b", b, 3)
    if not (np.all(length(a)) and np.all(length(b))):
        raise InvalidGeometryError("a zero vector makes no angle with another")
    a = a / length(a)[..., None]
    b = b / length(b)[..., None]
    return 2 * np.arctan2(length(a - b), length(a + b))


def generate_range(first: int, last: int) -> list[int]:
    """Return the whole numbers from `first` to `last`, both included, in either direction."""
    step = 1 if operator.index(first) <= operator.index(last) else -1
    return list(range(first, last + step, step))


def distance_segment_to_point(point: ArrayLike, start: ArrayLike, end: ArrayLike) -> tuple[Array, Array]:
    """Return how far along the segment its nearest point is, and how far that is from `point`, in x and y alone."""
    start = _plan("start", start)
    gap = _plan("point", point) - start
    run = _plan("end", end) - start
    size = length_2d(run)
    direction = run / np.where(size > 0, size, 1.0)[..., None]
    along = clamp(dot_2d(gap, direction), 0.0, size)
    return along, distance_2d(gap, along[..., None] * direction)


def distance_arc_to_point(
    point: ArrayLike, start: ArrayLike, length: ArrayLike, heading: ArrayLike, curvature: ArrayLike
) -> tuple[Array, Array]:
    """Return the same pair for an arc. Positive `curvature` (1/m) makes `heading` (rad) grow, from +x toward +y."""
    length = finite("length", length)
    curvature = finite("curvature", curvature)
    if not np.all(curvature) or np.any(length < 0):
        raise InvalidGeometryError("an arc needs a curvature other than 0, and a length of 0 or more")
    local = rotate_point_on_origin_2d(_plan("point", point) - _plan("start", start), -finite("heading", heading))
    # Now the arc leaves the origin along +x and bends toward +y, about (0, radius).
    x = local[..., 0]
    y = local[..., 1] * np.sign(curvature)
    radius = 1 / np.abs(curvature)
    from_centre = np.hypot(x, radius - y)
    along = radius * (np.arctan2(x, radius - y) % math.tau)
    # This is |from_centre - radius|, in a form that is exact for a nearly flat arc too.
    off = np.abs(x * x + y * (y - 2 * radius)) / (from_centre + radius)

    sweep = length / radius
    to_start = np.hypot(x, y)
    to_end = np.hypot(x - radius * np.sin(sweep), y - 2 * radius * np.sin(sweep / 2) ** 2)
    rounding = 8 * np.finfo(float).eps
    along = np.where(from_centre <= rounding * radius, 0.0, along)
    nearer_end = np.where(to_start < to_end * (1 - rounding), 0.0, length)
    abreast = along <= length
    return np.where(abreast, along, nearer_end)[()], np.where(abreast, off, np.minimum(to_start, to_end))[()]


def _plan(name: str, vectors: ArrayLike) -> Array:
    """Return x and y of vectors with two or three components."""
    array = floats(name, vectors)
    return array if array.shape[-1:] == (2,) else floats(name, array, 3)[..., :2]


@dataclasses.dataclass(frozen=True)
class Vector3DInt:
    """Three int32 whose arithmetic never wraps around."""

    x: int = 0
    y: int = 0
    z: int = 0

    def __post_init__(self) -> None:
        for name, value in zip("xyz", self, strict=True):
            if not -(2**31) <= _whole(name, value) < 2**31:
                raise InvalidGeometryError(f"{name}: {value} does not fit in 32 bits")
            object.__setattr__(self, name, int(value))  # numpy's integers would overflow.

    def squared_length(self) -> int:
        return sum(value * value for value in self)

    def length(self) -> float:
        return math.sqrt(self.squared_length())

    def __iter__(self) -> Iterator[int]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: "Vector3DInt") -> "Vector3DInt":
        return Vector3DInt(*(a + b for a, b in zip(self, Vector3DInt(*other), strict=True)))

    def __sub__(self, other: "Vector3DInt") -> "Vector3DInt":
        return Vector3DInt(*(a - b for a, b in zip(self, Vector3DInt(*other), strict=True)))

    def __mul__(self, factor: int) -> "Vector3DInt":
        return Vector3DInt(*(value * _whole("factor", factor) for value in self))

    __rmul__ = __mul__

    def __truediv__(self, divisor: int) -> "Vector3DInt":
        """Divide as C does, truncating toward zero."""
        by = _whole("divisor", divisor)
        if by == 0:
            raise InvalidGeometryError("a vector cannot be divided by 0")
        return Vector3DInt(*(abs(value) // abs(by) * (1 if value * by > 0 else -1) for value in self))


def _whole(name: str, value: object) -> int:
    if not isinstance(value, numbers.Integral):
        raise InvalidGeometryError(f"{name}: got {value!r}; expected an integer")
    return int(value)
