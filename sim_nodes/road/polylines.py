"""Resampling the rough polylines of a map."""

import math

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector
from sim_nodes.road.description import Outline

_MAX_BULGE = 0.03  # m. A chord that would need more is taken to be drawn straight on purpose.
_ALONG = 3  # This column of the distinct points holds the distance from the first.


def plan_lengths(points: Array) -> Array:
    """Return the horizontal distance from the first point to each."""
    lengths = np.zeros(len(points))
    _measure(np.ascontiguousarray(points, float), lengths)
    return lengths


def resample(points: Array, count: int) -> Array:
    """Return `count` evenly spaced points.

    Where the vertices sample a smooth curve the result follows that curve, not its chords: each chord bulges by the
    smaller of the curvatures at its two ends, and stays straight if those differ in sign.
    """
    out = np.empty((count, 3))
    _resample(np.ascontiguousarray(points, float), np.empty((len(points), 4)), out)
    return out


def along_centre(outline: Outline, values: Array, at: int | Array) -> Array:
    """Return an exact outline's rows of `values` at some distances along its centre line, or at so many even ones."""
    assert outline.centre is not None
    along = plan_lengths(outline.centre)
    wanted = np.arange(at) * (along[-1] / (at - 1)) if isinstance(at, int) else at
    rows = np.ascontiguousarray(values.reshape(len(along), -1), float)
    out = np.empty((len(wanted), rows.shape[1]))
    _interpolate(along, rows, wanted, out)
    return out


def cross_sections(outline: Outline, spacing: float) -> tuple[Array, Array]:
    """Return matching points on the left and right bounds, at equal fractions of their lengths as in Autoware."""
    length = max(plan_lengths(outline.left)[-1], plan_lengths(outline.right)[-1])
    count = max(math.ceil(length / spacing), 4) + 1
    if outline.stations is not None:
        return along_centre(outline, outline.left, count), along_centre(outline, outline.right, count)
    return resample(outline.left, count), resample(outline.right, count)


@inner
def piece_at(along: Array, distance: float, near: int) -> tuple[int, float]:
    """Return the piece of a polyline that holds a distance, and how far through it that is. It looks from `near`."""
    piece = near
    while piece + 2 < len(along) and along[piece + 1] <= distance:
        piece += 1
    while piece > 0 and along[piece] > distance:
        piece -= 1
    size = along[min(piece + 1, len(along) - 1)] - along[piece]
    return piece, min(max((distance - along[piece]) / size, 0.0), 1.0) if size > 0 else 0.0


@inner
def value_at(rows: Array, piece: int, share: float, column: int) -> float:
    """Return a column's value at a place that `piece_at` has found."""
    return rows[piece, column] + share * (rows[min(piece + 1, len(rows) - 1), column] - rows[piece, column])


@kernel
def _measure(points: Array, lengths: Array) -> None:
    for n in range(1, len(points)):
        lengths[n] = lengths[n - 1] + _plan_step(points, n)


@inner
def _plan_step(points: Array, n: int) -> float:
    return math.sqrt((points[n, 0] - points[n - 1, 0]) ** 2 + (points[n, 1] - points[n - 1, 1]) ** 2)


@kernel
def _interpolate(along: Array, rows: Array, wanted: Array, out: Array) -> None:
    piece = 0
    for n in range(len(wanted)):
        piece, share = piece_at(along, wanted[n], piece)
        for column in range(rows.shape[1]):
            out[n, column] = value_at(rows, piece, share, column)


@kernel
def _resample(points: Array, scratch: Array, out: Array) -> None:
    count = 0
    for n in range(len(points)):
        if n == 0 or _plan_step(points, n) > 1e-6:
            for axis in range(3):
                scratch[count, axis] = points[n, axis]
            scratch[count, _ALONG] = scratch[count - 1, _ALONG] + _plan_step(scratch, count) if count else 0.0
            count += 1
    distinct = scratch[:count]
    piece = 0
    bulge = _bulge(distinct, 0)
    for n in range(len(out)):
        before = piece
        piece, t = piece_at(distinct[:, _ALONG], distinct[count - 1, _ALONG] * (n / (len(out) - 1)), piece)
        if piece != before:
            bulge = _bulge(distinct, piece)
        for axis in range(3):
            out[n, axis] = value_at(distinct, piece, t, axis) - 4 * t * (1 - t) * bulge[axis]


@inner
def _bulge(points: Array, piece: int) -> Vector:
    """Return how far the curve is from the middle of a chord. Plan and height bend on their own."""
    last = len(points) - 1
    if last < 3:
        return 0.0, 0.0, 0.0
    # An end has no curvature of its own, so it borrows that of the second vertex from it.
    a = piece if piece > 0 else 2
    b = piece + 1 if piece + 1 < last else last - 2
    chord = points[piece + 1, _ALONG] - points[piece, _ALONG]
    x, y = _sag((_bend(points, a, 0), _bend(points, a, 1)), (_bend(points, b, 0), _bend(points, b, 1)), chord)
    z, _ = _sag((_bend(points, a, 2), 0.0), (_bend(points, b, 2), 0.0), chord)
    return x, y, z


@inner
def _bend(points: Array, n: int, axis: int) -> float:
    """Return a coordinate's second derivative at a vertex."""
    before = points[n, _ALONG] - points[n - 1, _ALONG]
    after = points[n + 1, _ALONG] - points[n, _ALONG]
    change = (points[n + 1, axis] - points[n, axis]) / after - (points[n, axis] - points[n - 1, axis]) / before
    return 2 * change / (after + before)


@inner
def _sag(before: tuple[float, float], after: tuple[float, float], chord: float) -> tuple[float, float]:
    """Return the bulge of a chord that has these second derivatives at its ends."""
    first = math.hypot(*before)
    second = math.hypot(*after)
    scale = min(first, second) / max(first + second, 1e-30) * chord**2 / 8
    x, y = (before[0] + after[0]) * scale, (before[1] + after[1]) * scale
    if before[0] * after[0] + before[1] * after[1] > 0 and math.hypot(x, y) <= _MAX_BULGE:
        return x, y
    return 0.0, 0.0
