"""Fits smooth centre lines to the lanes' rough ones, for the whole network at once.

    minimise  integral along the lanes of |p - p_map|^2 + l^6 |p'''|^2

The curves are quintic Hermite splines. Lanes that meet share the position, tangent and curvature of their joint, so
every route is C2. The result is then resampled by 3D arc length on the surface.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy import sparse
from scipy.interpolate import CubicHermiteSpline
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.road.description import Lane, Outline
from sim_nodes.road.lanes import Knot
from sim_nodes.road.polylines import along_centre, cross_sections, plan_lengths, resample
from sim_nodes.road.surface import Surface, grounds_at

SMOOTHING = 1.0  # m. This is l in the formula above.
_ELEMENT = 2.0  # m
_TOLERANCE = 0.017  # m. The fit may stray this far from a road lane whose outline is exact.
_ROUNDS = 12  # Each round shortens l by a ninth where the fit strays. A true kink would never stop.
_SAMPLES = 8  # Each element has this many.
_KNOT_SPACING = 0.5  # m at most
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


class _Elements(NamedTuple):
    """A row for each piece of spline."""

    sizes: Array
    targets: Array  # This is the map's line at the samples.
    values: Array  # These are the shape functions at the samples.
    stiffness: Array


def fit_centre_lines(
    lanes: Sequence[Lane], outlines: Sequence[Outline], surface: Surface
) -> list[tuple[Table[Knot], float]]:
    """Return each lane's knots and its length."""
    rough = [_rough_centre(outline) for outline in outlines]
    spans = [max(plan_lengths(line)[-1], 0.01) for line in rough]
    origin = rough[0][0, :2]
    joints = _joints(lanes)
    weights = _weights(rough, joints) * [outline.weight for outline in outlines]

    count = int(joints.max()) + 1
    unknowns = []
    parts = []
    for line, span, (start, end) in zip(rough, spans, joints, strict=True):
        elements = math.ceil(span / _ELEMENT)
        nodes = np.concatenate([[start], np.arange(count, count + elements - 1), [end]])
        count += elements - 1
        # Each node has three unknowns, p, p' and p'', and an element has those of its two nodes.
        unknowns.append((3 * np.column_stack([nodes[:-1], nodes[1:]])[..., None] + np.arange(3)).reshape(-1, 6))
        targets = resample(line, 2 * elements * _SAMPLES + 1)[1::2, :2] - origin
        parts.append(_elements(targets, span))
    counts = [len(index) for index in unknowns]
    is_exact = np.repeat([outline.stations is not None and outline.weight == 1 for outline in outlines], counts)
    all_elements = _Elements(*map(np.concatenate, zip(*parts, strict=True)))
    solution = _solve(all_elements, np.concatenate(unknowns), np.repeat(weights, counts), is_exact)
    return [
        _by_arc_length(_PlanCurve(solution[index], span, origin, line), outline, surface)
        for index, span, line, outline in zip(unknowns, spans, rough, outlines, strict=True)
    ]


def _solve(elements: _Elements, index: Array, weights: Array, is_exact: Array) -> Array:
    """Return the unknowns. Elements of exact outlines are drawn ever harder to their targets, until they are near."""
    rows = np.repeat(index, 6, axis=1).ravel()
    columns = np.tile(index, 6).ravel()
    count = int(index.max()) + 1
    transposed = elements.values.transpose(0, 2, 1) * elements.sizes[:, None, None] / _SAMPLES
    masses = transposed @ elements.values
    loads = transposed @ elements.targets
    pull = weights.copy()
    for _ in range(_ROUNDS):
        blocks = pull[:, None, None] * masses + weights[:, None, None] * elements.stiffness
        load = np.zeros((count, 2))
        np.add.at(load, index, pull[:, None, None] * loads)
        solution = splu(sparse.csc_matrix((blocks.ravel(), (rows, columns)), shape=(count, count))).solve(load)
        misses = np.linalg.norm(elements.values @ solution[index] - elements.targets, axis=2).max(axis=1)
        too_far = is_exact & (misses > _TOLERANCE)
        if not too_far.any():
            break
        pull[too_far] *= 2
    return solution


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
    steps = [np.diff(line[:, :2], axis=0) for line in rough]
    turning = np.array([np.abs(np.diff(np.unwrap(np.arctan2(d[:, 1], d[:, 0])))).sum() for d in steps])
    weights = np.ones(len(rough))
    for side in joints.T:
        least = np.full(joints.max() + 1, np.inf)
        np.minimum.at(least, side, turning)
        weights[turning > least[side] + 0.1] = _BRANCH_WEIGHT
    return weights


def _shapes(t: Array, size: float, order: int) -> Array:
    """Return the six shape functions' derivatives with respect to length, a row for each t."""
    values = polynomial.polyval(t, polynomial.polyder(_HERMITE.T, order)).T
    return values * size ** (np.array([0.0, 1, 2, 0, 1, 2]) - order)


def _elements(targets: Array, span: float) -> _Elements:
    count = len(targets) // _SAMPLES
    size = span / count
    values = _shapes((np.arange(_SAMPLES) + 0.5) / _SAMPLES, size, 0)
    jerks = _shapes((_GAUSS[0] + 1) / 2, size, 3)
    # A sliver of a lane would otherwise be so stiff that the solution loses all its digits.
    stiffness = size * min(SMOOTHING, 10 * size) ** 6 * jerks.T @ (jerks * _GAUSS[1][:, None] / 2)
    shared = (np.broadcast_to(each, (count, *each.shape)) for each in (values, stiffness))
    return _Elements(np.full(count, size), targets.reshape(count, _SAMPLES, 2), *shared)


class _PlanCurve:
    """A fitted centre line in plan view, against the length u along the rough one."""

    def __init__(self, elements: Array, span: float, origin: Array, rough: Array) -> None:
        self._elements = elements
        self._origin = origin
        self._rough = rough
        self.span = span

    def derivative(self, u: Array, order: int) -> Array:
        size = self.span / len(self._elements)
        element = np.minimum((u / size).astype(int), len(self._elements) - 1)
        return np.einsum("nk,nkd->nd", _shapes(u / size - element, size, order), self._elements[element])

    def on(self, surface: Surface, u: Array) -> tuple[Array, Array, Array]:
        """Return the 3D points and their first and second derivatives."""
        p = self.derivative(u, 0) + self._origin
        d = self.derivative(u, 1)
        dd = self.derivative(u, 2)
        hints = np.interp(u, plan_lengths(self._rough), self._rough[:, 2])
        g = grounds_at(surface, np.column_stack([p, hints]))
        dx, dy = d.T
        dz = g.x * dx + g.y * dy
        ddz = g.x * dd[:, 0] + g.y * dd[:, 1] + g.xx * dx * dx + 2 * g.xy * dx * dy + g.yy * dy * dy
        return np.column_stack([p, g.z]), np.column_stack([d, dz]), np.column_stack([dd, ddz])


def _by_arc_length(curve: _PlanCurve, outline: Outline, surface: Surface) -> tuple[Table[Knot], float]:
    """Return knots at even steps of 3D arc length, and the whole length."""
    u = np.linspace(0, curve.span, 2 * math.ceil(curve.span / 0.25) + 1)
    speed = np.maximum(np.linalg.norm(curve.on(surface, u)[1], axis=1), 1e-3)
    # This is Simpson's rule.
    s = np.concatenate([[0.0], np.cumsum((speed[:-2:2] + 4 * speed[1::2] + speed[2::2]) * u[1] / 3)])
    knots = new_table(Knot, math.ceil(s[-1] / _KNOT_SPACING) + 1)
    u = CubicHermiteSpline(s, u[::2], 1 / speed[::2])(np.linspace(0, s[-1], len(knots))).clip(0, curve.span)

    p, d, dd = curve.on(surface, u)
    speed = np.maximum(np.linalg.norm(d, axis=1, keepdims=True), 1e-3)
    tangent = d / speed
    bend = (dd - tangent * np.sum(tangent * dd, axis=1, keepdims=True)) / speed**2
    knots["x"], knots["y"], knots["z"] = p.T
    knots["dx"], knots["dy"] = tangent[:, :2].T
    knots["ddx"], knots["ddy"] = bend[:, :2].T
    level = np.maximum(np.hypot(tangent[:, 0], tangent[:, 1]), 1e-3)
    knots["curvature"] = (tangent[:, 0] * bend[:, 1] - tangent[:, 1] * bend[:, 0]) / level**3
    for side, sign, bound in (("left", 1, outline.left), ("right", -1, outline.right)):
        points = resample(bound, len(knots)) if outline.stations is None else along_centre(outline, bound, u)
        gap = points - p
        knots[side] = np.maximum(sign * (tangent[:, 0] * gap[:, 1] - tangent[:, 1] * gap[:, 0]) / level, 0.0)
    if outline.stations is not None and outline.kerbs is not None:
        knots["station"] = along_centre(outline, outline.stations, u)[:, 0]
        knots["left_kerb"], knots["right_kerb"] = along_centre(outline, outline.kerbs, u).T
    return knots, float(s[-1])
