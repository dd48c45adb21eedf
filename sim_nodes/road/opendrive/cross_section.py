"""OpenDRIVE 1.8's cross-section surfaces, as the lateral shapes of earlier versions.

On each side an inner strip, and perhaps an outer one, give the height as a cubic in the distance from where the strip
begins. The coefficients and the widths are cubics in s.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from sim_nodes.road.opendrive.node import Node

_SPACING = 1.0  # m between shapes
_REACH = 200.0  # m. The first cubic of a shape begins this far to the right.
_TERMS = ("constant", "linear", "quadratic", "cubic")


class CubicRecord(NamedTuple):
    """A row of the layout's cubics, as it is read."""

    s: float
    a: float
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0


def shapes_of(surface: Node, length: float) -> Iterator[tuple[float, list[CubicRecord]]]:
    """Yield each s with its cubics in t, from right to left."""
    stations = np.linspace(0, length, math.ceil(length / _SPACING) + 1)

    def profile(node: Node | None, name: str) -> list[float]:
        values = np.zeros(len(stations))
        rows = node.all(f"{name}/coefficients") if node else []
        for row in sorted(rows, key=lambda row: row.number("s")):
            ds = stations - row.number("s")
            values = np.where(ds >= 0, Polynomial([row.number(key, 0.0) for key in "abcd"])(ds), values)
        return values.tolist()

    strips = {strip.integer("id"): strip for strip in surface.all("surfaceStrips/strip")}
    terms = {id: np.array([profile(strips.get(id), name) for name in _TERMS]).T for id in (-2, -1, 1, 2)}
    widths = {side: profile(strips.get(side), "width") for side in (-1, 1)}
    for n, (s, middle) in enumerate(zip(stations.tolist(), profile(surface, "tOffset"), strict=True)):
        cubics = []
        for side in (-1, 1):
            inner = Polynomial(terms[side][n])
            edge = middle + side * widths[side][n]
            reach = _REACH if side < 0 else 0.0
            if 2 * side not in strips:
                cubics.append(_from(inner, middle, middle - reach))
                continue
            outer = Polynomial(terms[2 * side][n])
            if strips[2 * side].choice("mode", ("independent", "relative"), "independent") == "relative":
                outer = outer + inner(edge - middle)
            inner_cubic = _from(inner, middle, min(middle, edge))
            outer_cubic = _from(outer, edge, edge - reach)
            cubics += [outer_cubic, inner_cubic] if side < 0 else [inner_cubic, outer_cubic]
        yield s, cubics


def _from(cubic: Polynomial, origin: float, start: float) -> CubicRecord:
    """Return a cubic in t - origin as one in t - start."""
    a, b, c, d = (float(cubic.deriv(n)(start - origin)) / math.factorial(n) for n in range(4))
    return CubicRecord(start, a, b, c, d)
