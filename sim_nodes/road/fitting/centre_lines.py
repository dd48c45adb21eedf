"""Fits smooth centre lines to the lanes' rough ones, for the whole network at once.

    minimise  integral along the lanes of |p - p_map|^2 + l^6 |p'''|^2

The curves are quintic Hermite splines. Lanes that meet share the position, tangent and curvature of their joint, so
every route is C2. Each lane's inner unknowns are eliminated first, which leaves a small system for the joints.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.description import Lane, Outline
from sim_nodes.road.fitting.knots import PlanCurve, knots_along
from sim_nodes.road.lanes import Knot
from sim_nodes.road.polylines import along_centre, cross_sections, plan_lengths, resample
from sim_nodes.road.surface import Surface

SMOOTHING = 1.0  # m. This is l in the formula above.
_ELEMENT = 2.0  # m
_TOLERANCE = 0.017  # m. The fit may stray this far from a road lane whose outline is exact.
_ROUNDS = 12  # Each round shortens l by a ninth where the fit strays. A true kink would never stop.
_SAMPLES = 8  # Each element has this many.
_BRANCH_WEIGHT = 0.05  # Where lanes part or merge, those that turn give way, so that the straight one stays straight.

# Each row is a polynomial in t that has one of (p, p', p'' at t = 0; the same at t = 1) equal to 1, and the others 0.
_HERMITE = np.array(
    [
        [1, 0, 0, -10, 15, -6],
        [0, 1, 0, -6, 8, -3],
        [0, 0, 0.5, -1.5, 1.5, -0.5],
        [0, 0, 0, 10, -15, 6],
        [0, 0, 0, -4, 7, -3],
        [0, 0, 0, 0.5, -1, 0.5],
    ]
)
_GAUSS = np.polynomial.legendre.leggauss(3)
# On an element of length 1, these are the shape functions at the samples, and the two terms of the formula.
_VALUES = np.ascontiguousarray(polynomial.polyval((np.arange(_SAMPLES) + 0.5) / _SAMPLES, _HERMITE.T).T)
_JERKS = polynomial.polyval((_GAUSS[0] + 1) / 2, polynomial.polyder(_HERMITE.T, 3))
_MASS = _VALUES.T @ _VALUES / _SAMPLES
_STIFFNESS = (_JERKS * _GAUSS[1] / 2) @ _JERKS.T
# The front of the elimination has three unknowns, p, p' and p'', for each of three nodes, and then the loads.
_START = 0
_CURRENT = 3
_NEXT = 6
_LOADS = 9


class _Line(Row):
    """A lane's spline. Its nodes begin at the row `first` plus its own number."""

    first: int  # This is its first element.
    count: int
    size: float  # m along each element
    weight: float
    is_exact: bool


class _Splines(NamedTuple):
    lines: Table[_Line]
    targets: Array  # This is the map's line at each element's samples.
    pulls: Array  # This is the weight of each element's targets.
    pivots: Array  # These are the three equations that eliminated each element's first node.
    nodes: Array  # Each has p, p' and p'' for x and y.


def fit_centre_lines(
    lanes: Sequence[Lane], outlines: Sequence[Outline], surface: Surface
) -> list[tuple[Table[Knot], float]]:
    """Return each lane's knots and its length."""
    rough = [_rough_centre(outline) for outline in outlines]
    spans = np.array([max(plan_lengths(line)[-1], 0.01) for line in rough])
    joints = _joints(lanes)
    # Each lane is measured from its first joint. From farther away, a sliver's curvature would drown in rounding.
    places = np.zeros((joints.max() + 1, 2))
    places[joints] = [(line[0, :2], line[-1, :2]) for line in rough]
    origins = places[joints[:, 0]]
    lines = new_table(_Line, len(lanes))
    lines["count"] = np.ceil(spans / _ELEMENT)
    lines["first"] = np.cumsum(lines["count"]) - lines["count"]
    lines["size"] = spans / lines["count"]
    lines["weight"] = _weights(rough, joints) * [outline.weight for outline in outlines]
    lines["is_exact"] = [outline.stations is not None and outline.weight == 1 for outline in outlines]
    nodes = _solve(lines, _targets(rough, lines, origins), joints, places[joints[:, 1]] - origins)

    fitted = []
    for n, (first, count) in enumerate(lines[["first", "count"]].tolist()):
        own = nodes[first + n : first + n + count + 1]
        curve = PlanCurve(own, spans[n], origins[n], rough[n], plan_lengths(rough[n]))
        fitted.append(knots_along(curve, outlines[n], surface))
    return fitted


def _targets(rough: Sequence[Array], lines: Table[_Line], origins: Array) -> Array:
    targets = np.empty((lines["count"].sum(), _SAMPLES, 2))
    for line, (first, count) in zip(rough, lines[["first", "count"]].tolist(), strict=True):
        targets[first : first + count] = resample(line, 2 * count * _SAMPLES + 1)[1::2, :2].reshape(count, _SAMPLES, 2)
    targets -= np.repeat(origins, lines["count"], axis=0)[:, None]
    return targets


def _solve(lines: Table[_Line], targets: Array, joints: Array, chords: Array) -> Array:
    """Return the nodes. `chords` lead from each lane's first joint to its last, and the joints move from there.

    Elements of exact outlines are drawn ever harder to their targets, until they are near.
    """
    pulls = np.repeat(lines["weight"], lines["count"])
    nodes = np.zeros((len(targets) + len(lines), 3, 2))
    splines = _Splines(lines, targets, pulls, np.zeros((len(targets), 3, _LOADS + 2)), nodes)
    index = (3 * joints[..., None] + np.arange(3)).reshape(-1, 6)
    places = np.repeat(index, 6, axis=1).ravel(), np.tile(index, 6).ravel()
    count = int(index.max()) + 1
    for _ in range(_ROUNDS):
        fronts = np.zeros((len(lines), _LOADS, _LOADS + 2))
        _eliminate(splines, fronts)
        matrix = sparse.csc_matrix((fronts[:, :_NEXT, :_NEXT].ravel(), places), shape=(count, count))
        loads = np.zeros((count, 2))
        np.add.at(loads, index, fronts[:, :_NEXT, _LOADS:] - fronts[:, :_NEXT, _CURRENT, None] * chords[:, None])
        ends = np.ascontiguousarray(splu(matrix).solve(loads)[index])
        ends[:, _CURRENT] += chords
        _substitute(splines, ends)
        if not _pull_harder(splines):
            break
    return nodes


@kernel
def _eliminate(splines: _Splines, fronts: Array) -> None:
    """Go along each lane, and leave in its front the equations between its start and its end."""
    for lane in range(len(splines.lines)):
        line = splines.lines[lane]
        front = fronts[lane]
        for element in range(line.first, line.first + line.count):
            _add_element(splines, line, element, front)
            if element > line.first:
                for k in range(_CURRENT, _NEXT):
                    for column in range(_LOADS + 2):
                        splines.pivots[element, k - _CURRENT, column] = front[k, column]
                    _clear_column(front, k)
            _advance(front)


@inner
def _add_element(splines: _Splines, line: _Line, element: int, front: Array) -> None:
    size = line.size
    pull = splines.pulls[element] * size
    # A sliver of a lane would otherwise be so stiff that the solution loses all its digits.
    stiffness = line.weight * size * min(SMOOTHING / size, 10.0) ** 6
    powers = 1.0, size, size * size
    first = _START if element == line.first else _CURRENT
    for p in range(6):
        row = (first if p < 3 else _NEXT) + p % 3
        for q in range(6):
            column = (first if q < 3 else _NEXT) + q % 3
            front[row, column] += powers[p % 3] * powers[q % 3] * (pull * _MASS[p, q] + stiffness * _STIFFNESS[p, q])
        scale = powers[p % 3] * pull / _SAMPLES
        for sample in range(_SAMPLES):
            for axis in range(2):
                front[row, _LOADS + axis] += scale * _VALUES[sample, p] * splines.targets[element, sample, axis]


@inner
def _clear_column(front: Array, k: int) -> None:
    """Eliminate an unknown from the equations that are still in the front."""
    for row in range(_LOADS):
        if row < _CURRENT or row > k:
            factor = front[row, k] / front[k, k]
            for column in range(_LOADS + 2):
                front[row, column] -= factor * front[k, column]


@inner
def _advance(front: Array) -> None:
    """Make the next node the current one."""
    for k in range(3):
        for column in range(_LOADS + 2):
            front[_CURRENT + k, column] = front[_NEXT + k, column]
            front[_NEXT + k, column] = 0.0
    for k in range(3):
        for row in range(_LOADS):
            front[row, _CURRENT + k] = front[row, _NEXT + k]
            front[row, _NEXT + k] = 0.0


@kernel
def _substitute(splines: _Splines, ends: Array) -> None:
    """Work each lane's inner nodes out from its two ends, going backwards."""
    for lane in range(len(splines.lines)):
        line = splines.lines[lane]
        nodes = splines.nodes[line.first + lane :]
        for axis in range(2):
            for k in range(3):
                nodes[0, k, axis] = ends[lane, k, axis]
                nodes[line.count, k, axis] = ends[lane, 3 + k, axis]
            for node in range(line.count - 1, 0, -1):
                for k in range(2, -1, -1):
                    pivot = splines.pivots[line.first + node, k]
                    rest = pivot[_LOADS + axis]
                    for m in range(3):
                        rest -= pivot[_START + m] * nodes[0, m, axis] + pivot[_NEXT + m] * nodes[node + 1, m, axis]
                    for m in range(k + 1, 3):
                        rest -= pivot[_CURRENT + m] * nodes[node, m, axis]
                    nodes[node, k, axis] = rest / pivot[_CURRENT + k]


@kernel
def _pull_harder(splines: _Splines) -> bool:
    """Double the pull of each element that strays from an exact outline, and say whether any does."""
    any_strays = False
    for lane in range(len(splines.lines)):
        line = splines.lines[lane]
        if not line.is_exact:
            continue
        powers = 1.0, line.size, line.size * line.size
        for element in range(line.first, line.first + line.count):
            for sample in range(_SAMPLES):
                dx, dy = splines.targets[element, sample, 0], splines.targets[element, sample, 1]
                for p in range(6):
                    share = _VALUES[sample, p] * powers[p % 3]
                    dx -= share * splines.nodes[element + lane + p // 3, p % 3, 0]
                    dy -= share * splines.nodes[element + lane + p // 3, p % 3, 1]
                if dx * dx + dy * dy > _TOLERANCE**2:
                    splines.pulls[element] *= 2
                    any_strays = True
                    break
    return any_strays


def _rough_centre(outline: Outline) -> Array:
    if outline.stations is not None and outline.centre is not None:
        return along_centre(outline, outline.centre, max(math.ceil(plan_lengths(outline.centre)[-1] / 0.25), 4) + 1)
    left, right = cross_sections(outline, 0.25)
    middle = (left + right) / 2
    if outline.centre is None:
        return middle
    # Heights come from the bounds, as the surface's do. A drawn centre line that stops short is taken to the ends.
    centre = outline.centre
    for end, outward in ((0, middle[0] - middle[1]), (-1, middle[-1] - middle[-2])):
        if np.dot((middle[end] - centre[end])[:2], outward[:2]) > 0.5 * np.linalg.norm(outward[:2]):
            centre = np.vstack([middle[0], centre] if end == 0 else [centre, middle[-1]])
    return np.column_stack([resample(centre, len(middle))[:, :2], middle[:, 2]])


def _joints(lanes: Sequence[Lane]) -> Array:
    """Return the joint at the start and at the end of each lane."""
    links = np.array([(2 * n + 1, 2 * m) for n, lane in enumerate(lanes) for m in lane.successors], int).reshape(-1, 2)
    graph = sparse.coo_matrix((np.ones(len(links)), tuple(links.T)), shape=(2 * len(lanes), 2 * len(lanes)))
    return connected_components(graph, directed=False)[1].reshape(-1, 2)


def _weights(rough: Sequence[Array], joints: Array) -> Array:
    """Return each lane's weight, which is low if another lane at one of its joints turns less."""
    turning = np.array([_turning(line) for line in rough])
    weights = np.ones(len(rough))
    for side in joints.T:
        least = np.full(joints.max() + 1, np.inf)
        np.minimum.at(least, side, turning)
        weights[turning > least[side] + 0.1] = _BRANCH_WEIGHT
    return weights


@kernel
def _turning(line: Array) -> float:
    """Return the sum of the angles by which a line turns, to either side."""
    total = 0.0
    before = 0.0
    for n in range(1, len(line)):
        heading = math.atan2(line[n, 1] - line[n - 1, 1], line[n, 0] - line[n - 1, 0])
        if n > 1:
            total += abs(wrap(heading - before))
        before = heading
    return total
