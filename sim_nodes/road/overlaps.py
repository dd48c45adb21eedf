"""Which lanes share some of their ground, for formats that do not say."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from sim_nodes.core.tables import Array
from sim_nodes.road.description import Lane, LaneKind, Outline
from sim_nodes.road.polylines import cross_sections

_SPACING = 0.5  # m
_TOUCH = 0.3  # m of overlap that lanes side by side may have
_HEADROOM = 2.5  # m
_WIDEST = 6.0  # m; of a wider lane, only this much counts
_USED = LaneKind.ROAD | LaneKind.BICYCLE | LaneKind.CROSSWALK


def find_overlaps(lanes: Sequence[Lane], outlines: Sequence[Outline]) -> list[tuple[int, ...]]:
    """Return, for each road lane, cycle lane and crosswalk, the others that it overlaps and does not lead to."""
    samples = {n: _samples(outline) for n, outline in enumerate(outlines) if lanes[n].kind & _USED}
    found: list[set[int]] = [set() for _ in lanes]
    if any(map(len, samples.values())):
        owner = np.repeat(list(samples), [len(rows) for rows in samples.values()])
        rows = np.concatenate(list(samples.values()))
        i, j = cKDTree(rows[:, :2]).query_pairs(2 * rows[:, 5].max() + _SPACING, output_type="ndarray").T
        i, j = i[owner[i] != owner[j]], j[owner[i] != owner[j]]
        a, b = rows[i], rows[j]
        gap = b[:, :3] - a[:, :3]
        # Two cross-sections overlap if neither one's direction separates them.
        cos = np.abs(a[:, 3] * b[:, 3] + a[:, 4] * b[:, 4])
        sin = np.sqrt(np.maximum(1 - cos * cos, 0))
        meet = np.abs(gap[:, 2]) < _HEADROOM
        for one, other in ((a, b), (b, a)):
            along, across = gap[:, 0] * one[:, 3] + gap[:, 1] * one[:, 4], gap[:, 1] * one[:, 3] - gap[:, 0] * one[:, 4]
            meet &= np.abs(along) < other[:, 5] * sin + _SPACING / 2
            meet &= np.abs(across) < one[:, 5] + other[:, 5] * cos
        for m, n in np.unique(np.column_stack([owner[i], owner[j]])[meet], axis=0).tolist():
            if not (n in lanes[m].successors or m in lanes[n].successors):
                found[m].add(n)
                found[n].add(m)
    return [tuple(sorted(others)) for others in found]


def _samples(outline: Outline) -> Array:
    """Return x, y, z, the direction and half the width, in the middle of each short stretch."""
    left, right = cross_sections(outline, _SPACING)
    centre = (left + right) / 2
    step = np.diff(centre[:, :2], axis=0)
    length = np.maximum(np.hypot(*step.T), 1e-9)
    half = (np.minimum(np.hypot(*(left - right)[1:, :2].T), _WIDEST) - _TOUCH) / 2
    rows = np.column_stack([(centre[1:] + centre[:-1]) / 2, step / length[:, None], half])
    along = np.cumsum(length) - length / 2
    # Lanes that only touch end to end share no ground.
    return rows[(half > 0) & (along > _TOUCH) & (along < length.sum() - _TOUCH)]
