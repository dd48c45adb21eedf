"""Three-vectors and angles for kernels. Vectors are tuples, which the compiler keeps in registers."""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array

Vector = tuple[float, float, float]


@kernel
def vector(array: Array) -> Vector:
    return array[0], array[1], array[2]


@kernel
def store(array: Array, values: tuple[float, ...]) -> None:
    for i in range(len(values)):
        array[i] = values[i]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def plus(a: Vector, b: Vector, factor: float) -> Vector:
    """Return a + factor b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def solve(columns: tuple[Vector, Vector, Vector], b: Vector) -> Vector:
    """Return x with A x = b, by Cramer's rule."""
    c0, c1, c2 = columns
    r0 = cross(c1, c2)
    r1 = cross(c2, c0)
    r2 = cross(c0, c1)
    return scaled((dot(r0, b), dot(r1, b), dot(r2, b)), 1.0 / dot(r0, c0))


@kernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def wrap(angle: float) -> float:
    """Return the same direction in [-pi, pi]. An angle already there is returned untouched."""
    if abs(angle) <= math.pi:
        return angle
    return (angle + math.pi) % (2 * math.pi) - math.pi
