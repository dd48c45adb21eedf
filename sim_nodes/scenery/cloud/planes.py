"""Finds the planes and the poles among a few dozen points, by sample consensus and then least squares.

The one with the most points is taken first, and each next one is sought among the points that are left.
"""

import math
from typing import Annotated

from sim_nodes.core.jit import inlined, inner
from sim_nodes.core.tables import Array, Row, Table
from sim_nodes.geometry.vectors import Vector, cross, dot, plus, scaled, vector
from sim_nodes.scenery.cloud.neighbours import LINK, Fit, Neighbour, fit_chosen, position
from sim_nodes.scenery.cloud.poles import Pole, choose_pole
from sim_nodes.scenery.cloud.voxels import Scale

MOST_PLANES = 6
MOST_POLES = 2
_SLACK = 1.5  # A point within this many tolerances of a plane is explained by it.
_TRIALS = 10
_REFINEMENTS = 3
_FEWEST = 6  # A plane has at least this many points.
_FEWEST_ON_A_POLE = 4
_LEAST_SHARE = 0.12  # A plane has at least this share of those that were left.
_NARROWEST = 0.2  # Its points scatter at least this many spacings both ways, or they are a line.
_WIDE = 0.7  # Points that scatter this many spacings both ways are three rows or more.
CREASE = 0.4  # Planes meet at an edge if the sine of their angle is above this. Otherwise they are one bent surface.
PARALLEL = 0.03  # Below this sine, planes do not meet.
_EDGE = 0.8  # A point within this many spacings of both planes is a part of their edge.
_ON_AN_EDGE = 1 << MOST_PLANES
_ON_A_POLE = 2 << MOST_PLANES
_LARGE = 0.5  # A plane with this share of all the points is one, however the rest lie.
_BEND = 0.45  # A curved surface goes on within this many spacings of a plane that touches it.
_BENT_SHARE = 0.6  # A flat face has fewer points there than this share of its own.


class Plane(Row):
    """The points p with normal . p = offset."""

    normal: Annotated[Array, "f8", 3]
    offset: float
    is_wide: bool


@inner
def sine_between(a: Vector, b: Vector) -> float:
    return math.sqrt(max(1 - dot(a, b) ** 2, 0.0))


@inner
def find_shapes(points: Table[Neighbour], scale: Scale, planes: Table[Plane], poles: Table[Pole]) -> tuple[int, int]:
    """Fill in both tables, give each point its bits, and return the numbers of planes and of poles."""
    for n in range(len(points)):
        points[n].planes = 0
        points[n].is_chosen = True
    # Most of a map is flat, and needs no search.
    fit = fit_chosen(points)
    if len(points) >= _FEWEST and fit.thickness < scale.tolerance / 2.5 and fit.width > _NARROWEST * scale.spacing:
        _add_plane(points, fit, scale, planes, 0)
        return 1, 0
    plane_count = 0
    pole_count = 0
    left = len(points)
    while left and plane_count < MOST_PLANES:
        support, fit = _best_plane(points, left, scale)
        if pole_count < MOST_POLES and choose_pole(points, scale, poles[pole_count]) >= max(support, _FEWEST_ON_A_POLE):
            pole_count += 1
            for n in range(len(points)):
                if points[n].is_chosen:
                    points[n].planes = _ON_A_POLE
                    left -= 1
        elif support:
            left = _add_plane(points, fit, scale, planes, plane_count)
            plane_count += 1
        else:
            break
    return plane_count, pole_count


@inner
def _add_plane(points: Table[Neighbour], fit: Fit, scale: Scale, planes: Table[Plane], row: int) -> int:
    """Return how many points are still unexplained."""
    plane = planes[row]
    for axis in range(3):
        plane.normal[axis] = fit.normal[axis]
    plane.offset = dot(fit.normal, fit.centre)
    plane.is_wide = fit.width > _WIDE * scale.spacing
    for n in range(len(points)):
        if distance_from(plane, points[n]) <= _SLACK * scale.tolerance:
            points[n].planes |= 1 << row
    for other in range(row):
        _explain_edge(points, plane, planes[other], scale)
    left = 0
    for n in range(len(points)):
        left += int(points[n].planes == 0)
    return left


@inlined
def distance_from(plane: Plane, point: Neighbour) -> float:
    return abs(dot(vector(plane.normal), position(point)) - plane.offset)


@inner
def _explain_edge(points: Table[Neighbour], a: Plane, b: Plane, scale: Scale) -> None:
    """A voxel filter leaves a row of points inside each edge, and a thin wall has one on top. They need no patch."""
    if a.is_wide and b.is_wide and not PARALLEL < sine_between(vector(a.normal), vector(b.normal)) < CREASE:
        for n in range(len(points)):
            point = points[n]
            if point.planes == 0 and max(distance_from(a, point), distance_from(b, point)) < _EDGE * scale.spacing:
                point.planes = _ON_AN_EDGE


@inner
def _best_plane(points: Table[Neighbour], left: int, scale: Scale) -> tuple[int, Fit]:
    """Return the plane that most of the `left` unexplained points lie on, after their number, which is 0 for none."""
    best = Fit((0.0, 0.0, 0.0), (0.0, 0.0, 1.0), 0.0, 0.0)
    most = 0
    rank = 0
    trial = 0
    for n in range(len(points)):
        if points[n].planes != 0:
            continue
        rank += 1
        if rank * _TRIALS <= trial * left + left // 2:  # The trials are spread evenly over the points.
            continue
        trial += 1
        # A small triangle suits a narrow face, and a larger one is thrown off less by noise.
        shortest = 0.45 if trial % 2 else 1.7
        seed = position(points[n])
        normal = _triangle_normal(points, seed, shortest * scale.spacing, LINK * scale.spacing)
        support = _choose_near(points, seed, normal, scale.tolerance) if dot(normal, normal) > 0 else 0
        if support > most:
            most = support
            best = Fit(seed, normal, 0.0, 0.0)
    if most == 0:
        return 0, best
    for _ in range(_REFINEMENTS):
        most = _choose_near(points, best.centre, best.normal, scale.tolerance)
        best = fit_chosen(points)
    if most < max(_FEWEST, _LEAST_SHARE * left) or best.width < _NARROWEST * scale.spacing:
        return 0, best
    # In foliage any slab holds some points, but then one that is three times as thick holds three times as many.
    if _choose_near(points, best.centre, best.normal, 3 * scale.tolerance) > 2.2 * most:
        return 0, best
    beside = _choose_near(points, best.centre, best.normal, _BEND * scale.spacing) - most
    if most < _LARGE * len(points) and beside > _BENT_SHARE * most:
        return 0, best
    return most, best


@inner
def _triangle_normal(points: Table[Neighbour], seed: Vector, shortest: float, longest: float) -> Vector:
    """Return the normal of a well-shaped triangle of the seed and unexplained points near it, or zeros."""
    edge = 0.0, 0.0, 0.0
    nearest = longest * longest
    for n in range(len(points)):
        gap = plus(position(points[n]), seed, -1.0)
        if shortest * shortest <= dot(gap, gap) < nearest and points[n].planes == 0:
            nearest = dot(gap, gap)
            edge = gap
    normal = 0.0, 0.0, 0.0
    nearest = longest * longest
    for n in range(len(points)):
        gap = plus(position(points[n]), seed, -1.0)
        if dot(gap, gap) < nearest and points[n].planes == 0:
            across = cross(edge, gap)
            if dot(across, across) > 0.5 * shortest * shortest * dot(edge, edge):
                nearest = dot(gap, gap)
                normal = scaled(across, 1 / math.sqrt(dot(across, across)))
    return normal


@inner
def _choose_near(points: Table[Neighbour], centre: Vector, normal: Vector, reach: float) -> int:
    """Choose the unexplained points within reach of a plane, and return how many they are."""
    offset = dot(normal, centre)
    count = 0
    for n in range(len(points)):
        point = points[n]
        point.is_chosen = (abs(dot(normal, position(point)) - offset) <= reach) & (point.planes == 0)
        count += int(point.is_chosen)
    return count
