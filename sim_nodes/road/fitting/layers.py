"""Which strips share the nodes of the surface's grid, and so are one piece of ground.

Two strips share a node that both need if they meet at about one height. A bridge and the road below it do not, and so
each gets a coefficient of its own there. Meeting is passed on from strip to strip, which on a ramp or a helix could
lead from one storey to the next. So where storeys lie above each other, the strips are joined in order of how surely
they belong together, and never so that two storeys become one.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, key_cells, rows_in_cell
from sim_nodes.road.description import STOREY
from sim_nodes.road.fitting.strips import MOST_SAMPLES, Sample, Strip, Strips, sample_strip
from sim_nodes.road.surface import CELL

HEADROOM = 1.5  # m. Ground that is this far above other ground is a layer of its own.
# Two strips meet if their heights differ by less than _KERB + _BANK * distance.
_KERB = 0.4  # m
_BANK = 0.15
_ABOVE = 1.5  # m. Strips that are this near in plan view may be one above the other.
# These are the rounds of joining among storeys: the farthest in plan view, the step, and whether areas take part.
_ROUNDS = ((0.1, 0.05, 0.0), (5.0, _KERB, 0.0), (1.0, 0.2, 1.0), (5.0, _KERB, 1.0))
_ANY_DISTANCE = (math.inf, _KERB, 1.0)


class Footprints(NamedTuple):
    """A footprint is one strip's part of one cell. They are in the order of the strips."""

    firsts: Array  # This is each strip's first footprint, and then the number of all.
    cells: Array  # Each row has i and j.
    patches: Array


class Layers(NamedTuple):
    """The surface's unknowns and its patches, both in the order of their keys."""

    node_keys: Array
    patch_keys: Array
    patch_nodes: Array  # These are the 16 unknowns of each patch.
    footprints: Footprints


class _Uses(NamedTuple):
    """The footprints in the order of their cells."""

    slots: Table[Slot]
    strips: Array
    nodes: Array


def find_layers(strips: Strips) -> Layers:
    firsts = np.zeros(len(strips.rows) + 1, np.int64)
    samples = new_table(Sample, MOST_SAMPLES)
    _find_footprints(strips, samples, firsts, np.zeros((MOST_SAMPLES, 2), np.int32), False)
    cells = np.zeros((firsts[-1] + MOST_SAMPLES, 2), np.int32)
    _find_footprints(strips, samples, firsts, cells, True)
    cells = cells[: firsts[-1]]

    keys = cell_keys(*cells.T)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    owners = np.repeat(np.arange(len(strips.rows), dtype=np.int32), np.diff(firsts))
    uses = _Uses(index_cells(keys), owners[order], np.zeros((len(keys), 16), np.int32))
    places = widened(keys, -1, 2)
    counts = np.zeros(len(places), np.int64)
    most = 16 * int((uses.slots["stop"] - uses.slots["first"]).max())
    scratch = np.zeros((3, most), np.int64)
    _share_nodes(strips.rows, uses, *key_cells(places), scratch, np.full(len(strips.rows), -1), counts)

    in_order = np.zeros(len(keys), np.int32)
    count = _merge_equal_patches(keys, uses.nodes, in_order)
    patches = np.empty_like(in_order)
    patches[order] = in_order
    footprints = Footprints(firsts, cells, patches)
    return Layers(np.repeat(places, counts), keys[:count].copy(), uses.nodes[:count].copy(), footprints)


def widened(keys: Array, first: int, last: int) -> Array:
    """Return, in order, the keys that are from `first` to `last` steps from any of these along both axes."""
    steps = np.arange(first, last + 1)
    zeros = np.zeros_like(steps)
    keys = _distinct(keys)
    for shifts in (cell_keys(steps, zeros), cell_keys(zeros, steps)):
        keys = _distinct(np.sort((keys + (shifts - cell_keys(zeros, zeros))[:, None]).ravel()))
    return keys


def _distinct(sorted_keys: Array) -> Array:
    return sorted_keys[np.append(True, sorted_keys[1:] != sorted_keys[:-1])]


@kernel
def _find_footprints(strips: Strips, samples: Table[Sample], firsts: Array, cells: Array, is_kept: bool) -> None:
    """Count each strip's cells. Unless they are kept, each strip writes over those of the one before."""
    for n in range(len(strips.rows)):
        own = cells[firsts[n] if is_kept else 0 :]
        count = 0
        for sample in samples[: sample_strip(strips, n, samples)]:
            i, j = math.floor(sample.x / CELL), math.floor(sample.y / CELL)
            if find_cell(own[:count], i, j) < 0:
                own[count, 0] = i
                own[count, 1] = j
                count += 1
        firsts[n + 1] = firsts[n] + count


@inner
def find_cell(cells: Array, i: int, j: int) -> int:
    for n in range(len(cells) - 1, -1, -1):
        if cells[n, 0] == i and cells[n, 1] == j:
            return n
    return -1


@kernel
def _share_nodes(
    strips: Table[Strip], uses: _Uses, i: Array, j: Array, scratch: Array, member_of: Array, counts: Array
) -> None:
    """Number the unknowns at each node (i, j), and give each footprint those of its strip."""
    members, groups, entries = scratch[0], scratch[1], scratch[2]
    total = 0
    for node in range(len(i)):
        size = 0
        used = 0
        for k in range(16):
            first, stop = rows_in_cell(uses.slots, i[node] + 1 - k // 4, j[node] + 1 - k % 4)
            for footprint in range(first, stop):
                entries[used] = 16 * footprint + k
                used += 1
                if member_of[uses.strips[footprint]] < 0:
                    member_of[uses.strips[footprint]] = size
                    members[size] = uses.strips[footprint]
                    size += 1
        counts[node] = _group(strips, members[:size], groups[:size])
        for entry in entries[:used]:
            uses.nodes[entry // 16, entry % 16] = total + groups[member_of[uses.strips[entry // 16]]]
        for strip in members[:size]:
            member_of[strip] = -1
        total += counts[node]


@inner
def _group(strips: Table[Strip], members: Array, groups: Array) -> int:
    """Sort the strips at one node into groups, which are numbered from 0. Return their number."""
    lowest = math.inf
    highest = -math.inf
    for n in range(len(members)):
        lowest = min(lowest, strips[members[n]].lowest)
        highest = max(highest, strips[members[n]].highest)
        groups[n] = 0
    if highest - lowest < _KERB:
        return 1
    has_storeys = highest - lowest > HEADROOM and _any_stacked(strips, members, groups, 0, 0)
    for n in range(len(members)):
        groups[n] = n
    if has_storeys:
        for limits in _ROUNDS:
            _join(strips, members, groups, limits, has_storeys)
    else:
        _join(strips, members, groups, _ANY_DISTANCE, has_storeys)
    count = 0
    for n in range(len(members)):  # Each group still has the number of its first member.
        if groups[n] == n:
            groups[n] = count
            count += 1
        else:
            groups[n] = groups[groups[n]]
    return count


@inner
def _join(
    strips: Table[Strip], members: Array, groups: Array, limits: tuple[float, float, float], has_storeys: bool
) -> None:
    farthest, step, with_areas = limits
    for a in range(len(members)):
        for b in range(a + 1, len(members)):
            one = strips[members[a]]
            other = strips[members[b]]
            if groups[a] == groups[b] or (not with_areas and (one.is_area or other.is_area)):
                continue
            kept = min(groups[a], groups[b])
            dropped = max(groups[a], groups[b])
            if _meet(one, other, farthest, step):
                if not (has_storeys and _any_stacked(strips, members, groups, kept, dropped)):
                    for n in range(len(groups)):
                        if groups[n] == dropped:
                            groups[n] = kept


@inner
def _any_stacked(strips: Table[Strip], members: Array, groups: Array, lower: int, upper: int) -> bool:
    """Say whether a strip of one group lies above or below a strip of another."""
    for a in range(len(members)):
        if groups[a] != lower:
            continue
        for b in range(len(members)):
            one = strips[members[a]]
            other = strips[members[b]]
            if groups[b] == upper and max(one.highest - other.lowest, other.highest - one.lowest) > HEADROOM:
                distance, rise = _closest(one, other)
                if distance < _ABOVE and rise - max(one.slope, other.slope) * distance > HEADROOM:
                    return True
    return False


@inner
def _meet(one: Strip, other: Strip, farthest: float, step: float) -> bool:
    """Say whether two strips are at about one height where they come closest."""
    if max(one.lowest - other.highest, other.lowest - one.highest) > STOREY:
        return False
    reach = min(_closest(one, other)[0] + 1.0, farthest)
    for a in one.outline:
        for b in other.outline:
            distance = math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)
            if distance <= reach and abs(a[2] - b[2]) < min(step + _BANK * distance, STOREY):
                return True
    return False


@inner
def _closest(one: Strip, other: Strip) -> tuple[float, float]:
    """Return the least distance in plan view between the outlines of two strips, and their heights' gap there."""
    least = math.inf
    rise = 0.0
    for a in one.outline:
        for b in other.outline:
            square = (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2
            if square < least:
                least = square
                rise = abs(a[2] - b[2])
    return math.sqrt(least), rise


@kernel
def _merge_equal_patches(keys: Array, nodes: Array, patches: Array) -> int:
    """Move the distinct rows of both tables to their fronts. Store which each row is, and return their number."""
    count = 0
    for n in range(len(keys)):
        patch = count - 1
        while patch >= 0 and keys[patch] == keys[n] and not _are_equal(nodes[patch], nodes[n]):
            patch -= 1
        if patch < 0 or keys[patch] != keys[n]:
            patch = count
            count += 1
            keys[patch] = keys[n]
            for k in range(16):
                nodes[patch, k] = nodes[n, k]
        patches[n] = patch
    return count


@inner
def _are_equal(one: Array, other: Array) -> bool:
    for k in range(len(one)):  # noqa: SIM110
        if one[k] != other[k]:
            return False
    return True
