"""Resampling the rough polylines of a map."""

import math

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.description import Outline

_MAX_BULGE = 0.03  # m. A chord that would need more is taken to be drawn straight on purpose.


def plan_lengths(points: Array) -> Array:
    """Return the horizontal distance from the first point to each."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1))])


def resample(points: Array, count: int) -> Array:
    """Return `count` evenly spaced points.

    Where the vertices sample a smooth curve the result follows that curve, not its chords: each chord bulges by the
    smaller of the curvatures at its two ends, and stays straight if those differ in sign.
    """
    points = points[np.diff(plan_lengths(points), prepend=-1.0) > 1e-6]
    if len(points) == 1:
        return np.repeat(points, count, axis=0)
    along = plan_lengths(points)
    chord = np.diff(along)[:, None]
    bulge = np.zeros((len(chord), 3))
    if len(points) > 3:
        bend = 2 * np.diff(np.diff(points, axis=0) / chord, axis=0) / (chord[1:] + chord[:-1])
        bend = np.concatenate([bend[1:2], bend, bend[-2:-1]])
        for axes in (slice(0, 2), slice(2, 3)):  # Plan and height bend on their own, whatever the map's heading.
            before = bend[:-1, axes]
            after = bend[1:, axes]
            sizes = np.linalg.norm(before, axis=1), np.linalg.norm(after, axis=1)
            share = 2 * np.minimum(*sizes) / np.maximum(sizes[0] + sizes[1], 1e-30)
            wanted = (before + after) / 2 * share[:, None] * chord**2 / 8
            smooth = (np.sum(before * after, axis=1) > 0) & (np.linalg.norm(wanted, axis=1) <= _MAX_BULGE)
            bulge[smooth, axes] = wanted[smooth]
    at = np.linspace(0, along[-1], count)
    piece = np.clip(np.searchsorted(along, at, side="right") - 1, 0, len(chord) - 1)
    t = (at - along[piece])[:, None] / chord[piece]
    return points[piece] + t * (points[piece + 1] - points[piece]) - 4 * t * (1 - t) * bulge[piece]


def along_centre(outline: Outline, values: Array, at: int | Array) -> Array:
    """Return an exact outline's rows of `values` at some distances along its centre line, or at so many even ones."""
    assert outline.centre is not None
    along = plan_lengths(outline.centre)
    wanted = np.linspace(0, along[-1], at) if isinstance(at, int) else at
    return np.column_stack([np.interp(wanted, along, column) for column in values.reshape(len(along), -1).T])


def cross_sections(outline: Outline, spacing: float) -> tuple[Array, Array]:
    """Return matching points on the left and right bounds, at equal fractions of their lengths as in Autoware."""
    length = max(plan_lengths(outline.left)[-1], plan_lengths(outline.right)[-1])
    count = max(math.ceil(length / spacing), 4) + 1
    if outline.stations is not None:
        return along_centre(outline, outline.left, count), along_centre(outline, outline.right, count)
    return resample(outline.left, count), resample(outline.right, count)
