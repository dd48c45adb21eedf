"""A road's reference line. Each of the five kinds of geometry becomes a chain of short clothoids."""

import math

import numpy as np
from numpy.polynomial import Polynomial
from scipy.interpolate import CubicHermiteSpline

from sim_nodes.core.tables import Array
from sim_nodes.road.opendrive.node import Node

LONGEST = 100_000.0  # m
_KINDS = ("line", "arc", "spiral", "poly3", "paramPoly3")
_TURN = 0.2  # rad in one clothoid, over which four Gauss points are exact to rounding
_CUBIC_STEP = 0.5  # m; a clothoid this long follows a road's cubic to micrometres
SHORTEST = 1e-6  # m; exporters leave such crumbs by the dozen
_NOTABLE_GAP = 0.05  # m
_AT, _WEIGHTS = np.polynomial.legendre.leggauss(4)


def read_plan_view(road: Node) -> tuple[Array, float]:
    """Return rows with the columns of SEGMENT, and the s at which they end."""
    chains: list[Array] = []
    end, reached = 0j, 0.0
    crumbs = []
    for node in sorted(road.all("planView/geometry"), key=lambda node: node.number("s")):
        s, length = node.number("s", limit=LONGEST), node.number("length", limit=LONGEST)
        start, heading = complex(node.number("x"), node.number("y")), node.number("hdg")
        if length < 0:
            raise node.error(f"has length='{node.text('length')}'; expected a length above zero")
        if length == 0:
            node.warn("has no length, and is left out")
        if length < SHORTEST:
            crumbs.append([0.0, start.real, start.imag, heading, 0.0, 0.0, 1.0])
            continue
        if abs(s - reached) > _NOTABLE_GAP:
            node.warn(f"starts at s = {s:.3f}, but the reference line has come to s = {reached:.3f}")
        elif chains and abs(start - end) > _NOTABLE_GAP:
            node.warn(f"starts {abs(start - end):.2f} m from the end of the one before it")
        along, points, headings, bends, pace = _local(node, length)
        points = start + points * np.exp(1j * heading)
        columns = s + along[:-1], points.real[:-1], points.imag[:-1], heading + headings[:-1], *bends
        chains.append(np.column_stack([*columns, np.full(len(along) - 1, pace)]))
        end, reached = points[-1], s + length
    if not chains:
        if not crumbs:
            raise road.error("has no reference line; expected a <geometry> in its <planView>")
        return np.array(crumbs[:1]), 0.0
    rows = np.concatenate(chains)
    next_starts = np.repeat([*(chain[0, 0] for chain in chains[1:]), math.inf], [len(chain) for chain in chains])
    return rows[rows[:, 0] < next_starts], reached


_Chain = tuple[Array, Array, Array, tuple[Array, Array], float]


def _local(geometry: Node, length: float) -> _Chain:
    """Return s, u + iv and the heading at each joint, each clothoid's curvature and sharpness, and the pace."""
    node = next((child for child in geometry.all("*") if child.xml.tag in _KINDS), None)
    if node is None:
        raise geometry.error(f"holds none of {', '.join(_KINDS)}")
    if node.xml.tag == "poly3":
        return _cubic(node, Polynomial([0, 1]), _polynomial(node, ""), length, None)
    if node.xml.tag == "paramPoly3":
        by_length = node.choice("pRange", ("normalized", "arcLength"), "normalized") == "arcLength"
        return _cubic(node, _polynomial(node, "U"), _polynomial(node, "V"), length, length if by_length else 1.0)
    names = {"line": (), "arc": ("curvature", "curvature"), "spiral": ("curvStart", "curvEnd")}[node.xml.tag]
    first, last = [node.number(name) for name in names] or (0.0, 0.0)
    turn = max(abs(first), abs(last)) * length
    if turn > 1000:
        raise node.error(f"turns by up to {turn:.0f} rad; a curvature is in 1/m")
    along, sharpness = np.linspace(0, length, math.ceil(turn / _TURN) + 2), (last - first) / length
    inner = along[:-1, None] + along[1] * (_AT + 1) / 2
    steps = np.exp(1j * inner * (first + inner * sharpness / 2)) @ _WEIGHTS * along[1] / 2
    bends = first + along[:-1] * sharpness, np.full(len(steps), sharpness)
    return along, np.append(0, np.cumsum(steps)), along * (first + along * sharpness / 2), bends, 1.0


def _polynomial(node: Node, suffix: str) -> Polynomial:
    return Polynomial([node.number(name + suffix, 0.0, math.inf) for name in "abcd"])


def _cubic(node: Node, u: Polynomial, v: Polynomial, length: float, last: float | None) -> _Chain:
    """s is arc length, to which the parameter is seldom proportional. A poly3 has no `last`, and ends by length."""
    count = max(math.ceil(length / _CUBIC_STEP), 4)
    velocity = (u + 1j * v).deriv()
    p = np.linspace(0, last or length, 2 * count + 1)
    arc = np.append(0, np.cumsum(np.abs(velocity(p[:-1, None] + p[1] * (_AT + 1) / 2)) @ _WEIGHTS * p[1] / 2))
    total = arc[-1] if last else length
    if not (np.isfinite(arc[-1]) and np.all(np.diff(arc) > 0) and abs(total - length) < length / 2 + 0.01):
        raise node.error(f"is {arc[-1]:.6g} m long, but its geometry says {length:.6g} m; check pRange")
    rate = 1 / np.maximum(np.abs(velocity(p)), np.gradient(arc, p) / 3)  # the floor keeps a standing start monotonic
    joints = CubicHermiteSpline(arc, p, rate)(np.linspace(0, total, 2 * count + 1))
    tangents = velocity(joints + 1e-9 * (joints[-1] / 2 - joints))
    headings, step = np.unwrap(np.angle(tangents)), total / count
    start, middle, end = headings[:-2:2], headings[1::2], headings[2::2]
    bends = (4 * middle - 3 * start - end) / step, 4 * (start - 2 * middle + end) / step**2
    return np.linspace(0, length, count + 1), (u + 1j * v)(joints[::2]), headings[::2], bends, total / length
