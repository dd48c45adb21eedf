"""Which lanes share some of their ground, for formats that do not say."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.spatial import cKDTree

from sim_nodes.core.tables import Array, Row, Table, joined, new_table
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
        pairs = pairs[owner[pairs[:, 0]] != owner[pairs[:, 1]]]
        pairs = pairs[_overlap(rows[pairs[:, 0]], rows[pairs[:, 1]])]
        for m, n in np.unique(owner[pairs], axis=0).tolist():
            if not (n in lanes[m].successors or m in lanes[n].successors):
                found[m].add(n)
                found[n].add(m)
    return [tuple(sorted(others)) for others in found]


def _overlap(a: Table[_CrossSection], b: Table[_CrossSection]) -> Array:
    """Two cross-sections overlap if neither one's direction separates them."""
    dx, dy, dz = (b["centre"] - a["centre"]).T
    cos = np.abs(a["cos"] * b["cos"] + a["sin"] * b["sin"])
    sin = np.sqrt(np.maximum(1 - cos * cos, 0))
    meet = np.abs(dz) < STOREY
    for one, other in ((a, b), (b, a)):
        along = dx * one["cos"] + dy * one["sin"]
        across = dy * one["cos"] - dx * one["sin"]
        meet &= np.abs(along) < other["half_width"] * sin + _SPACING / 2
        meet &= np.abs(across) < one["half_width"] + other["half_width"] * cos
    return meet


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
