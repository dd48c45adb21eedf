"""Lays a fitted centre line on the surface, and samples it at even steps of 3D arc length."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.vectors import Vector, clip, dot, plus, scaled
from sim_nodes.road.description import Outline
from sim_nodes.road.lanes import Knot, quintic
from sim_nodes.road.polylines import along_centre, piece_at, resample, value_at
from sim_nodes.road.surface import Surface, ground_at

_KNOT_SPACING = 0.5  # m at most
_PANEL = 0.25  # m at most for each step of Simpson's rule


class PlanCurve(NamedTuple):
    """A fitted centre line in plan view, against the length u along the rough one."""

    nodes: Array  # Each has p, p' and p'' for x and y, measured from the origin.
    span: float
    origin: Array
    rough: Array  # Its heights tell the lane's layer from any other.
    rough_lengths: Array


def knots_along(curve: PlanCurve, outline: Outline, surface: Surface) -> tuple[Table[Knot], float]:
    """Return a lane's knots and its whole length."""
    s, speeds = np.zeros((2, math.ceil(curve.span / _PANEL) + 1))
    _measure_arc(curve, surface, s, speeds)
    knots = new_table(Knot, math.ceil(s[-1] / _KNOT_SPACING) + 1)
    u = np.empty(len(knots))
    _place_knots(curve, surface, s, speeds, u, knots)
    if outline.stations is None:
        _measure_bounds(knots, resample(outline.left, len(knots)), resample(outline.right, len(knots)))
    else:
        _measure_bounds(knots, along_centre(outline, outline.left, u), along_centre(outline, outline.right, u))
    if outline.stations is not None and outline.kerbs is not None:
        knots["station"] = along_centre(outline, outline.stations, u)[:, 0]
        knots["left_kerb"], knots["right_kerb"] = along_centre(outline, outline.kerbs, u).T
    return knots, float(s[-1])


@kernel
def _measure_arc(curve: PlanCurve, surface: Surface, s: Array, speeds: Array) -> None:
    """Store the arc length, and its derivative, at even steps of u."""
    step = curve.span / (len(s) - 1)
    piece = 0
    middle = 0.0
    for n in range(2 * len(s) - 1):
        _, d, _, piece = _on_surface(curve, surface, n * step / 2, piece)
        speed = max(math.sqrt(dot(d, d)), 1e-3)
        if n % 2:
            middle = speed
            continue
        speeds[n // 2] = speed
        if n > 0:
            s[n // 2] = s[n // 2 - 1] + (speeds[n // 2 - 1] + 4 * middle + speed) * step / 6


@kernel
def _place_knots(curve: PlanCurve, surface: Surface, s: Array, speeds: Array, u: Array, knots: Table[Knot]) -> None:
    step = curve.span / (len(s) - 1)
    panel = 0
    piece = 0
    for n in range(len(knots)):
        # A cubic Hermite piece gives u as a function of s.
        panel, t = piece_at(s, s[len(s) - 1] * (n / (len(knots) - 1)), panel)
        slopes = (s[panel + 1] - s[panel]) * ((1 - t) / speeds[panel] - t / speeds[panel + 1])
        u[n] = clip((panel + t * t * (3 - 2 * t)) * step + t * (1 - t) * slopes, 0.0, curve.span)

        p, d, dd, piece = _on_surface(curve, surface, u[n], piece)
        speed = max(math.sqrt(dot(d, d)), 1e-3)
        tangent = d[0] / speed, d[1] / speed, d[2] / speed
        bend = scaled(plus(dd, tangent, -dot(tangent, dd)), 1 / speed**2)
        knot = knots[n]
        knot.x, knot.y, knot.z = p
        knot.dx, knot.dy, _ = tangent
        knot.ddx, knot.ddy, _ = bend
        knot.curvature = (knot.dx * knot.ddy - knot.dy * knot.ddx) / max(math.hypot(knot.dx, knot.dy), 1e-3) ** 3


@inner
def _on_surface(curve: PlanCurve, surface: Surface, u: float, near: int) -> tuple[Vector, Vector, Vector, int]:
    """Return the 3D point, its two derivatives, and the rough line's piece there, which is looked for from `near`."""
    nodes = curve.nodes
    size = curve.span / (len(nodes) - 1)
    n = min(int(u / size), len(nodes) - 2)
    x, dx, ddx = quintic(_node(nodes, n, 0), _node(nodes, n + 1, 0), size, u / size - n)
    y, dy, ddy = quintic(_node(nodes, n, 1), _node(nodes, n + 1, 1), size, u / size - n)
    x += curve.origin[0]
    y += curve.origin[1]
    piece, share = piece_at(curve.rough_lengths, u, near)
    g = ground_at(surface, x, y, value_at(curve.rough, piece, share, 2))
    ddz = g.x * ddx + g.y * ddy + g.xx * dx * dx + 2 * g.xy * dx * dy + g.yy * dy * dy
    return (x, y, g.z), (dx, dy, g.x * dx + g.y * dy), (ddx, ddy, ddz), piece


@inner
def _node(nodes: Array, n: int, axis: int) -> Vector:
    return nodes[n, 0, axis], nodes[n, 1, axis], nodes[n, 2, axis]


@kernel
def _measure_bounds(knots: Table[Knot], left: Array, right: Array) -> None:
    for n in range(len(knots)):
        knot = knots[n]
        level = max(math.hypot(knot.dx, knot.dy), 1e-3)
        knot.left = max((knot.dx * (left[n, 1] - knot.y) - knot.dy * (left[n, 0] - knot.x)) / level, 0.0)
        knot.right = max((knot.dy * (right[n, 0] - knot.x) - knot.dx * (right[n, 1] - knot.y)) / level, 0.0)
