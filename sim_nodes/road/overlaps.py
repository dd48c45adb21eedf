"""Which lanes share some of their ground, for formats that do not say."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.spatial import cKDTree

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.vectors import plus, vector
from sim_nodes.road.description import STOREY, Lane, LaneKind, Outline
from sim_nodes.road.polylines import cross_sections

_SPACING = 0.5  # m
_TOUCH = 0.3  # m. Lanes side by side may overlap this much.
_WIDEST = 6.0  # m. Of a wider lane, only this much counts.
_USED = LaneKind.ROAD | LaneKind.BICYCLE | LaneKind.CROSSWALK


class _CrossSection(Row):
    """The middle of a short stretch of lane."""

    centre: Annotated[Array, "f8", 3]
    cos: float
    sin: float
    half_width: float


def find_overlaps(lanes: Sequence[Lane], outlines: Sequence[Outline]) -> list[tuple[int, ...]]:
    """Return, for each road lane, cycle lane and crosswalk, the others that it overlaps and does not lead to."""
    samples = {n: _samples(outline) for n, outline in enumerate(outlines) if lanes[n].kind & _USED}
    found: list[set[int]] = [set() for _ in lanes]
    if any(map(len, samples.values())):
        owner = np.repeat(list(samples), [len(rows) for rows in samples.values()])
        rows = joined(_CrossSection, list(samples.values()))
        reach = 2 * rows["half_width"].max() + _SPACING
        pairs = cKDTree(rows["centre"][:, :2]).query_pairs(reach, output_type="ndarray")
        overlapping = np.zeros(len(pairs), bool)
        _find_overlapping(rows, owner, pairs, overlapping)
        for code in np.unique(owner[pairs[overlapping]] @ (len(lanes), 1)).tolist():
            m, n = divmod(code, len(lanes))
            if not (n in lanes[m].successors or m in lanes[n].successors):
                found[m].add(n)
                found[n].add(m)
    return [tuple(sorted(others)) for others in found]


@kernel
def _find_overlapping(rows: Table[_CrossSection], owner: Array, pairs: Array, overlapping: Array) -> None:
    """Two cross-sections of different lanes overlap if neither one's direction separates them."""
    for n in range(len(pairs)):
        a, b = pairs[n, 0], pairs[n, 1]
        overlapping[n] = owner[a] != owner[b] and _reaches(rows[a], rows[b]) and _reaches(rows[b], rows[a])


@inner
def _reaches(one: _CrossSection, other: _CrossSection) -> bool:
    dx, dy, dz = plus(vector(other.centre), vector(one.centre), -1.0)
    cos = abs(one.cos * other.cos + one.sin * other.sin)
    sin = math.sqrt(max(1 - cos * cos, 0.0))
    return (
        abs(dz) < STOREY
        and abs(dx * one.cos + dy * one.sin) < other.half_width * sin + _SPACING / 2
        and abs(dy * one.cos - dx * one.sin) < one.half_width + other.half_width * cos
    )


def _samples(outline: Outline) -> Table[_CrossSection]:
    left, right = cross_sections(outline, _SPACING)
    centre = (left + right) / 2
    step = np.diff(centre[:, :2], axis=0)
    length = np.maximum(np.hypot(*step.T), 1e-9)
    rows = new_table(_CrossSection, len(step))
    rows["centre"] = (centre[1:] + centre[:-1]) / 2
    rows["cos"], rows["sin"] = step.T / length
    rows["half_width"] = (np.minimum(np.hypot(*(left - right)[1:, :2].T), _WIDEST) - _TOUCH) / 2
    along = np.cumsum(length) - length / 2
    # Lanes that only touch end to end share no ground.
    return rows[(rows["half_width"] > 0) & (along > _TOUCH) & (along < length.sum() - _TOUCH)]
