"""The ground as short strips, each a few metres each way and on one storey. They are what the surface is fitted to.

A strip is a grid of samples between some cross-sections. Only the cross-sections are kept, and the samples are worked
out when they are needed, since a city has tens of millions.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import inlined, inner, kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.vectors import Vector, store
from sim_nodes.road.description import Outline
from sim_nodes.road.polylines import cross_sections

MARGIN = 0.75  # m. This much beyond an edge still counts as the lane's or the area's own.
_SPACING = 0.5  # m between cross-sections
_PITCH = 0.9  # m at most between the samples of a cross-section
_MOST_STEPS = 8  # A strip has at most this many steps between its samples, along and across.
MOST_SAMPLES = (_MOST_STEPS + 1) * (_MOST_STEPS + 3)


class Strip(Row):
    first: int  # This and `last` are rows of the cross-sections.
    last: int
    steps: int  # The whole width has this many between its samples.
    left: int  # This and `right` count such steps from the left bound.
    right: int
    weight: float
    is_area: bool  # It is one cell of an area, which has cells of its own for a margin.
    outline: Annotated[Array, "f8", 9, 3]  # These are its corners, the middles of its edges and its centre.
    lowest: float
    highest: float
    slope: float  # This is the steepest rise from its centre to the rest of its outline.


class Sample(Row):
    x: float
    y: float
    z: float
    weight: float  # This is the area that it stands for, times its strip's weight. It is 0 in the margin.


class Strips(NamedTuple):
    rows: Table[Strip]
    sections: Array  # Each has its left and its right end, as (2, 3).


def lane_strips(outlines: Sequence[Outline]) -> Strips:
    parts = [np.stack(cross_sections(outline, _SPACING), axis=1) for outline in outlines]
    counts = np.array([len(part) for part in parts])
    sections = np.concatenate(parts)
    del parts
    firsts = np.cumsum(counts) - counts
    widths = np.hypot(*(sections[:, 1, :2] - sections[:, 0, :2]).T)
    steps = np.maximum(np.ceil(np.maximum.reduceat(widths, firsts) / _PITCH), 2).astype(int)
    along = -(-(counts - 1) // _MOST_STEPS)
    across = -(-steps // _MOST_STEPS)

    lane = np.repeat(np.arange(len(outlines)), along * across)
    place = np.arange(len(lane)) - (np.cumsum(along * across) - along * across)[lane]
    row, column = np.divmod(place, across[lane])
    rows = new_table(Strip, len(lane))
    rows["first"], rows["last"] = firsts[lane] + np.rint([row, row + 1] * ((counts - 1) / along)[lane])
    rows["left"], rows["right"] = np.rint([column, column + 1] * (steps / across)[lane])
    rows["steps"] = steps[lane]
    rows["weight"] = np.array([outline.weight for outline in outlines])[lane]
    return outlined(Strips(rows, sections))


def outlined(strips: Strips) -> Strips:
    """Fill in the columns that describe each strip's shape."""
    _outline(strips)
    return strips


def joined_strips(parts: Sequence[Strips]) -> Strips:
    if len(parts) == 1:
        return parts[0]
    rows = joined(Strip, [part.rows for part in parts])
    counts = np.array([len(part.sections) for part in parts])
    offsets = np.repeat(np.cumsum(counts) - counts, [len(part.rows) for part in parts])
    rows["first"] += offsets
    rows["last"] += offsets
    return Strips(rows, np.concatenate([part.sections for part in parts]))


def points_of(strips: Strips, chosen: Array) -> Array:
    """Return x, y and z of the samples of some strips, without those of the margins."""
    samples = new_table(Sample, MOST_SAMPLES * len(chosen))
    _sample_all(strips, chosen, samples)
    samples = samples[samples["weight"] > 0]
    return np.column_stack([samples["x"], samples["y"], samples["z"]])


@kernel
def _sample_all(strips: Strips, chosen: Array, samples: Table[Sample]) -> None:
    count = 0
    for n in chosen:
        count += sample_strip(strips, n, samples[count:])


@inner
def sample_strip(strips: Strips, n: int, samples: Table[Sample]) -> int:
    """Store a strip's samples, and return their number. The weights are those of the trapezoidal rule."""
    strip = strips.rows[n]
    sections = strips.sections
    count = 0
    for row in range(strip.first, strip.last + 1):
        dx, dy = sections[row, 1, 0] - sections[row, 0, 0], sections[row, 1, 1] - sections[row, 0, 1]
        width = max(math.sqrt(dx * dx + dy * dy), 1e-3)
        for column in range(strip.left, strip.right + 1):
            share = column / strip.steps
            before = _point(sections, max(row - 1, strip.first), share)
            after = _point(sections, min(row + 1, strip.last), share)
            area = math.sqrt((after[0] - before[0]) ** 2 + (after[1] - before[1]) ** 2) / 2 * width / strip.steps
            if column in (strip.left, strip.right):
                area /= 2
            _put(samples[count], _point(sections, row, share), strip.weight * area)
            count += 1
        if not strip.is_area and strip.left == 0:
            _put(samples[count], _point(sections, row, -MARGIN / width), 0.0)
            count += 1
        if not strip.is_area and strip.right == strip.steps:
            _put(samples[count], _point(sections, row, 1 + MARGIN / width), 0.0)
            count += 1
    return count


@inlined
def _point(sections: Array, row: int, share: float) -> Vector:
    """Return the point of a cross-section that is this share of the way from left to right."""
    return (
        sections[row, 0, 0] + share * (sections[row, 1, 0] - sections[row, 0, 0]),
        sections[row, 0, 1] + share * (sections[row, 1, 1] - sections[row, 0, 1]),
        sections[row, 0, 2] + share * (sections[row, 1, 2] - sections[row, 0, 2]),
    )


@inlined
def _put(sample: Sample, point: Vector, weight: float) -> None:
    sample.x, sample.y, sample.z = point
    sample.weight = weight


@kernel
def _outline(strips: Strips) -> None:
    for strip in strips.rows:
        points = strip.outline
        for a, row in enumerate((strip.first, (strip.first + strip.last) // 2, strip.last)):
            for b, column in enumerate((strip.left, (strip.left + strip.right + 1) // 2, strip.right)):
                store(points[3 * a + b], _point(strips.sections, row, column / strip.steps))
        for k in range(9):
            distance = math.hypot(points[k, 0] - points[4, 0], points[k, 1] - points[4, 1])
            strip.slope = max(strip.slope, abs(points[k, 2] - points[4, 2]) / max(distance, 1e-3))
        strip.lowest = math.inf
        strip.highest = -math.inf
        for row in range(strip.first, strip.last + 1):
            for column in (strip.left, strip.right):
                z = _point(strips.sections, row, column / strip.steps)[2]
                strip.lowest = min(strip.lowest, z)
                strip.highest = max(strip.highest, z)
