"""A road's reference line. Each of the five kinds of geometry becomes a chain of short clothoids."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy.interpolate import CubicHermiteSpline

from sim_nodes.core.tables import Array, Table, joined, new_table
from sim_nodes.road.opendrive.layout import Clothoid
from sim_nodes.road.opendrive.node import Node

LONGEST = 100_000.0  # m
_KINDS = ("line", "arc", "spiral", "poly3", "paramPoly3")
_TURN = 0.2  # rad. Over this much, in one clothoid, four Gauss points are exact to rounding.
_CUBIC_STEP = 0.5  # m. A clothoid this long follows a road's cubic to micrometres.
SHORTEST = 1e-6  # m. Exporters leave shorter geometries by the dozen.
_NOTABLE_GAP = 0.05  # m
_AT, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class _Chain(NamedTuple):
    """One geometry in its own frame. The first three have an entry for each joint, the next two for each clothoid."""

    along: Array
    points: Array  # u + iv
    headings: Array
    curvatures: Array
    sharpnesses: Array
    stretch: float


def read_plan_view(road: Node) -> tuple[Table[Clothoid], float]:
    """Return the clothoids, and the s at which they end."""
    parts: list[Table[Clothoid]] = []
    too_short: list[Table[Clothoid]] = []
    end = 0j
    reached = 0.0
    for node in sorted(road.all("planView/geometry"), key=lambda node: node.number("s")):
        s = node.number("s", limit=LONGEST)
        length = node.number("length", limit=LONGEST)
        start = complex(node.number("x"), node.number("y"))
        heading = node.number("hdg")
        if length < 0:
            raise node.error(f"has length='{node.text('length')}'; expected a length above zero")
        if length == 0:
            node.warn("has no length, and is left out")
        if length < SHORTEST:
            too_short.append(_straight(start, heading))
            continue
        if abs(s - reached) > _NOTABLE_GAP:
            node.warn(f"starts at s = {s:.3f}, but the reference line has come to s = {reached:.3f}")
        elif parts and abs(start - end) > _NOTABLE_GAP:
            node.warn(f"starts {abs(start - end):.2f} m from the end of the one before it")
        chain = _local(node, length)
        points = start + chain.points * np.exp(1j * heading)
        rows = new_table(Clothoid, len(points) - 1)
        rows["s"] = s + chain.along[:-1]
        rows["x"], rows["y"] = points.real[:-1], points.imag[:-1]
        rows["heading"] = heading + chain.headings[:-1]
        rows["curvature"] = chain.curvatures
        rows["sharpness"] = chain.sharpnesses
        rows["stretch"] = chain.stretch
        parts.append(rows)
        end = points[-1]
        reached = s + length
    if not parts:
        if not too_short:
            raise road.error("has no reference line; expected a <geometry> in its <planView>")
        return too_short[0], 0.0
    # A geometry that runs on past the start of the next one is cut off there.
    next_starts = [*(rows["s"][0] for rows in parts[1:]), math.inf]
    kept = [rows[rows["s"] < next_start] for rows, next_start in zip(parts, next_starts, strict=True)]
    return joined(Clothoid, kept), reached


def _straight(start: complex, heading: float) -> Table[Clothoid]:
    rows = new_table(Clothoid, 1)
    rows["x"], rows["y"] = start.real, start.imag
    rows["heading"] = heading
    rows["stretch"] = 1.0
    return rows


def _local(geometry: Node, length: float) -> _Chain:
    node = next((child for child in geometry.all("*") if child.xml.tag in _KINDS), None)
    if node is None:
        raise geometry.error(f"holds none of {', '.join(_KINDS)}")
    if node.xml.tag == "line":
        return _spiral(node, 0.0, 0.0, length)
    if node.xml.tag == "arc":
        return _spiral(node, node.number("curvature"), node.number("curvature"), length)
    if node.xml.tag == "spiral":
        return _spiral(node, node.number("curvStart"), node.number("curvEnd"), length)
    if node.xml.tag == "poly3":
        return _cubic(node, Polynomial([0, 1]), _polynomial(node, ""), length, None)
    by_length = node.choice("pRange", ("normalized", "arcLength"), "normalized") == "arcLength"
    return _cubic(node, _polynomial(node, "U"), _polynomial(node, "V"), length, length if by_length else 1.0)


def _spiral(node: Node, first: float, last: float, length: float) -> _Chain:
    """Return a curve whose curvature runs evenly from `first` to `last`."""
    turn = max(abs(first), abs(last)) * length
    if turn > 1000:
        raise node.error(f"turns by up to {turn:.0f} rad; a curvature is in 1/m")
    along = np.linspace(0, length, math.ceil(turn / _TURN) + 2)
    sharpness = (last - first) / length
    gauss_points = along[:-1, None] + along[1] * (_AT + 1) / 2
    steps = np.exp(1j * gauss_points * (first + gauss_points * sharpness / 2)) @ _WEIGHTS * along[1] / 2
    return _Chain(
        along=along,
        points=np.append(0, np.cumsum(steps)),
        headings=along * (first + along * sharpness / 2),
        curvatures=first + along[:-1] * sharpness,
        sharpnesses=np.full(len(steps), sharpness),
        stretch=1.0,
    )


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
    rate = 1 / np.maximum(np.abs(velocity(p)), np.gradient(arc, p) / 3)  # The floor keeps a standing start monotonic.
    joints = CubicHermiteSpline(arc, p, rate)(np.linspace(0, total, 2 * count + 1))
    tangents = velocity(joints + 1e-9 * (joints[-1] / 2 - joints))
    headings = np.unwrap(np.angle(tangents))
    step = total / count
    start = headings[:-2:2]
    middle = headings[1::2]
    end = headings[2::2]
    return _Chain(
        along=np.linspace(0, length, count + 1),
        points=(u + 1j * v)(joints[::2]),
        headings=headings[::2],
        curvatures=(4 * middle - 3 * start - end) / step,
        sharpnesses=4 * (start - 2 * middle + end) / step**2,
        stretch=total / length,
    )
