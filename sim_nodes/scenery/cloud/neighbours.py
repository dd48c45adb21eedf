"""The points in and about one voxel, and the plane that fits some of them best."""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.jit import inlined, inner
from sim_nodes.core.tables import Row, Table
from sim_nodes.geometry.vectors import Vector, clip, cross, dot, plus, scaled

LINK = 3.1  # Points that are at most this many spacings apart may belong to one surface.


class Neighbour(Row):
    """A point in or beside the voxel that is being worked on."""

    x: float
    y: float
    z: float
    planes: Annotated[int, "u1"]  # It has a bit for each plane that explains it, and for an edge and a pole.
    place: Annotated[int, "u1"]  # This is where it lies with respect to the lanes.
    is_chosen: bool  # Each step marks here the points that it works on.
    is_in_the_way: bool  # It would have been chosen, but its surface gives way to a lane there.


class Fit(NamedTuple):
    centre: Vector
    normal: Vector
    thickness: float  # This is the points' standard deviation along the normal.
    width: float  # This is their least one within the plane.


@inlined
def position(point: Neighbour) -> Vector:
    return point.x, point.y, point.z


@inlined
def squared_distance(a: Vector, b: Vector) -> float:
    gap = plus(a, b, -1.0)
    return dot(gap, gap)


@inner
def fit_chosen(points: Table[Neighbour]) -> Fit:
    """Return the least-squares plane of the chosen points. Its normal does not point down."""
    first = position(points[0])  # Sums of differences keep their digits far from the origin.
    count = 0
    total = 0.0, 0.0, 0.0
    x = total
    y = total
    z = total
    for n in range(len(points)):
        if points[n].is_chosen:
            p = plus(position(points[n]), first, -1.0)
            count += 1
            total = plus(total, p, 1.0)
            x = plus(x, p, p[0])
            y = plus(y, p, p[1])
            z = plus(z, p, p[2])
    share = 1 / max(count, 1)
    mean = scaled(total, share)
    # These are the rows of the covariance matrix.
    x = plus(scaled(x, share), mean, -mean[0])
    y = plus(scaled(y, share), mean, -mean[1])
    z = plus(scaled(z, share), mean, -mean[2])
    least, middle = _two_least_eigenvalues(x, y, z)
    normal = _null_vector((x[0] - least, x[1], x[2]), (y[0], y[1] - least, y[2]), (z[0], z[1], z[2] - least))
    return Fit(plus(first, mean, 1.0), normal, math.sqrt(max(least, 0.0)), math.sqrt(max(middle, 0.0)))


@inner
def _two_least_eigenvalues(x: Vector, y: Vector, z: Vector) -> tuple[float, float]:
    """Solve a symmetric matrix's characteristic cubic by the trigonometric method."""
    mean = (x[0] + y[1] + z[2]) / 3
    x = x[0] - mean, x[1], x[2]
    y = y[0], y[1] - mean, y[2]
    z = z[0], z[1], z[2] - mean
    size = math.sqrt((dot(x, x) + dot(y, y) + dot(z, z)) / 6)
    if size < 1e-12:
        return mean, mean
    angle = math.acos(clip(dot(x, cross(y, z)) / (2 * size * size * size), -1.0, 1.0)) / 3
    return mean + 2 * size * math.cos(angle + math.tau / 3), mean + 2 * size * math.cos(angle - math.tau / 3)


@inner
def _null_vector(x: Vector, y: Vector, z: Vector) -> Vector:
    """Return a unit vector across the rows of a singular matrix."""
    best = 0.0, 0.0, 1e-20
    for across in (cross(x, y), cross(y, z), cross(z, x)):
        if dot(across, across) > dot(best, best):
            best = across
    return scaled(best, math.copysign(1 / math.sqrt(dot(best, best)), best[2]))
