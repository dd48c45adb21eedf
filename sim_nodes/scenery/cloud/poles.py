"""Finds an upright cylinder, such as a pole or a trunk, which is too narrow for flat patches to follow."""

import math

from sim_nodes.core.jit import inner
from sim_nodes.core.tables import Row, Table
from sim_nodes.geometry.vectors import dot, plus, solve
from sim_nodes.scenery.cloud.neighbours import LINK, Neighbour
from sim_nodes.scenery.cloud.voxels import Scale

# These lengths are in spacings.
_THIN = 0.4  # Points that scatter less than this in plan show only where a pole is, and not how it curves.
_THINNEST = 0.125  # This is the radius of a pole that is one line of points.
_THICKEST = 3.5
_SHORTEST = 2.5

_LEAST_SHARE = 0.9  # This share of the points about the seed lie on its pole.


class Pole(Row):
    x: float
    y: float
    radius: float
    bottom: float
    top: float
    seed: int  # This is the row of one of its points.


@inner
def choose_pole(points: Table[Neighbour], scale: Scale, pole: Pole) -> int:
    """Fit a pole about the first unexplained point, choose its points, and return how many they are, or 0."""
    pole.seed = 0
    while points[pole.seed].planes != 0:
        pole.seed += 1
    seed = points[pole.seed]
    # Kasa's fit of a circle is linear: x^2 + y^2 = a x + b y + c. These are its normal equations.
    by_x = 0.0, 0.0, 0.0
    by_y = by_x
    by_one = by_x
    right = by_x
    for n in range(len(points)):
        x, y = points[n].x - seed.x, points[n].y - seed.y
        if points[n].planes == 0 and x * x + y * y < (LINK * scale.spacing) ** 2:
            by_x = plus(by_x, (x, y, 1.0), x)
            by_y = plus(by_y, (x, y, 1.0), y)
            by_one = plus(by_one, (x, y, 1.0), 1.0)
            right = plus(right, (x, y, 1.0), x * x + y * y)
    count = by_one[2]
    mean = by_one[0] / count, by_one[1] / count, 0.0
    spread = math.sqrt(max(right[2] / count - dot(mean, mean), 0.0))
    if spread < _THIN * scale.spacing:
        x, y = mean[0], mean[1]
        pole.radius = max(spread, _THINNEST * scale.spacing)
        tolerance = _THIN * scale.spacing
    else:
        a, b, c = solve((by_x, by_y, by_one), right)
        x, y = a / 2, b / 2
        pole.radius = math.sqrt(max(c + x * x + y * y, 0.0))
        tolerance = min(1.5 * scale.tolerance, pole.radius / 2)
    # A circle that is much larger than its points' spread is a guess. Points in a row give one that is not a number.
    if not pole.radius < min(_THICKEST * scale.spacing, max(3 * spread, scale.spacing)):
        return 0
    pole.x, pole.y = seed.x + x, seed.y + y
    support = _choose_on(points, pole, tolerance)
    is_tall = pole.top - pole.bottom > _SHORTEST * scale.spacing
    return support if is_tall and seed.is_chosen and support >= _LEAST_SHARE * count else 0


@inner
def _choose_on(points: Table[Neighbour], pole: Pole, tolerance: float) -> int:
    """Choose the unexplained points on a pole, make it as tall as they reach, and return how many they are."""
    pole.bottom = math.inf
    pole.top = -math.inf
    count = 0
    for n in range(len(points)):
        point = points[n]
        gap = math.sqrt((point.x - pole.x) ** 2 + (point.y - pole.y) ** 2) - pole.radius
        point.is_chosen = point.planes == 0 and abs(gap) <= tolerance
        if point.is_chosen:
            count += 1
            pole.bottom = min(pole.bottom, point.z)
            pole.top = max(pole.top, point.z)
    return count
