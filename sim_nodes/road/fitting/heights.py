"""Fits the surface's coefficients to the strips.

    minimise  integral over the ground of (z - z_map)^2 + l^6 |third derivatives of z|^2

The penalty leaves grades, banks and parabolic crests alone, and spreads a kink over about 3 l. A point's influence dies
away within a few metres, so a large map is solved in tiles, each with a rim of its neighbours' ground. Every
coefficient comes from one tile, which keeps the surface C2 across their borders. Level ground needs no solving.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import cKDTree

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.grid import key_cells
from sim_nodes.road.fitting.areas import AREA_WEIGHT
from sim_nodes.road.fitting.layers import Footprints, Layers, find_cell
from sim_nodes.road.fitting.skyline import solve_blocks
from sim_nodes.road.fitting.strips import MOST_SAMPLES, Sample, Strips, sample_strip
from sim_nodes.road.surface import CELL, basis

SMOOTHING = 1.0  # m. This is l in the formula above.
_WHOLE = 8000  # A map with no more patches than this is one tile.
_TILE = 2500  # A tile of a larger map has about this many patches at most, with its rim.
_RIM = 10  # cells
_STRIP_REACH = 3  # A strip reaches this many cells from its centre.
_INNER_NODES = [5, 6, 9, 10]  # These are the corners of a patch's own cell.
# Each row is a cubic B-spline's piece as a polynomial in t, from the constant term on.
_PIECES = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6


class _Tile(NamedTuple):
    low: Array  # It owns the nodes from this (i, j) up to `high`, which is left out.
    high: Array
    patches: Array  # These and the strips reach into the tile or its rim.
    strips: Array


class _Equations(NamedTuple):
    """The normal equations of each patch of a tile."""

    blocks: Array
    loads: Array
    has_lane: Array


def fit_heights(strips: Strips, layers: Layers, report: Callable[[float], None]) -> Array:
    """Return the height of each unknown. `report` hears the share of them that is done."""
    heights = np.zeros(len(layers.node_keys))
    row_of_patch = np.full(len(layers.patch_keys), -1, np.int32)
    done = 0
    for tile in _tiles(layers):
        # Solving for the difference from this keeps the digits at any altitude.
        level = float(np.percentile(strips.rows["lowest"][tile.strips], 50, method="lower"))
        nodes = layers.patch_nodes[tile.patches].ravel()
        heights[nodes[_is_owned(tile, layers.node_keys[nodes])]] = level
        uneven = _uneven_part(strips, layers, tile, level)
        if len(uneven.patches):
            unknowns, rises = _solve(strips, layers, uneven, level, row_of_patch)
            is_owned = _is_owned(tile, layers.node_keys[unknowns])
            heights[unknowns[is_owned]] += rises[is_owned]
        done += np.count_nonzero(_is_owned(tile, layers.patch_keys[tile.patches]))
        report(done / len(layers.patch_keys))
    return heights


def _is_owned(tile: _Tile, keys: Array) -> Array:
    i, j = key_cells(keys)
    return (tile.low[0] <= i) & (i < tile.high[0]) & (tile.low[1] <= j) & (j < tile.high[1])


def _uneven_part(strips: Strips, layers: Layers, tile: _Tile, level: float) -> _Tile:
    """Return a tile without the ground that is all at one level, and far from any that is not."""
    is_uneven = (strips.rows["lowest"][tile.strips] != level) | (strips.rows["highest"][tile.strips] != level)
    if not is_uneven.any():
        return tile._replace(patches=tile.patches[:0])
    if is_uneven.all() or len(layers.patch_keys) <= _WHOLE:
        return tile
    centres = strips.rows["outline"][:, 4, :2][tile.strips] / CELL
    uneven = cKDTree(centres[is_uneven])
    cells = np.column_stack(key_cells(layers.patch_keys[tile.patches]))
    reach = _RIM + _STRIP_REACH
    is_near = np.isfinite(uneven.query(cells, distance_upper_bound=reach)[0])
    reaches_in = np.isfinite(uneven.query(centres, distance_upper_bound=reach + 2 * _STRIP_REACH)[0])
    return tile._replace(patches=tile.patches[is_near], strips=tile.strips[reaches_in])


def _tiles(layers: Layers) -> Iterator[_Tile]:
    """Halve the map across its longer side, again and again."""
    cells = np.array(key_cells(layers.patch_keys))
    footprints = layers.footprints
    lows = np.minimum.reduceat(footprints.cells, footprints.firsts[:-1]).T
    highs = np.maximum.reduceat(footprints.cells, footprints.firsts[:-1]).T
    most = _WHOLE if cells.shape[1] <= _WHOLE else _TILE
    waiting = [_Tile(cells.min(axis=1) - 1, cells.max(axis=1) + 3, np.arange(cells.shape[1]), np.arange(lows.shape[1]))]
    while waiting:
        tile = waiting.pop()
        axis = int(np.argmax(tile.high - tile.low))
        if len(tile.patches) <= most or tile.high[axis] - tile.low[axis] <= 4 * _RIM:
            if len(tile.patches):
                yield tile
            continue
        middle = (tile.low[axis] + tile.high[axis]) // 2
        is_cut = np.arange(2) == axis
        at = cells[axis, tile.patches]
        before = tile.patches[at < middle + _RIM], tile.strips[lows[axis, tile.strips] < middle + _RIM]
        after = tile.patches[at >= middle - _RIM], tile.strips[highs[axis, tile.strips] >= middle - _RIM]
        waiting.append(_Tile(tile.low, np.where(is_cut, middle, tile.high), *before))
        waiting.append(_Tile(np.where(is_cut, middle, tile.low), tile.high, *after))


def _solve(strips: Strips, layers: Layers, tile: _Tile, level: float, row_of_patch: Array) -> tuple[Array, Array]:
    """Return a tile's unknowns and their heights above `level`."""
    unknowns, numbers = _numbered(layers.patch_nodes[tile.patches])
    count = len(tile.patches)
    equations = _Equations(np.zeros((count, 16, 16)), np.zeros((count, 16)), np.zeros(count, bool))
    row_of_patch[tile.patches] = np.arange(count)
    samples = new_table(Sample, MOST_SAMPLES)
    _add_samples(strips, layers.footprints, tile.strips, row_of_patch, level, samples, equations)
    row_of_patch[tile.patches] = -1
    # An area is as smooth as a lane, since its penalty is lightened as much as its samples are.
    _add_penalty(_penalty(), np.where(equations.has_lane, 1.0, AREA_WEIGHT), equations.blocks)
    return unknowns, solve_blocks(numbers, equations.blocks, equations.loads)


def _numbered(patch_nodes: Array) -> tuple[Array, Array]:
    """Return some patches' unknowns in an order that runs along the roads, and each node's place in that order."""
    unknowns, nodes = np.unique(patch_nodes, return_inverse=True)
    nodes = nodes.reshape(-1, 16)
    corners = nodes[:, _INNER_NODES].ravel()
    touches = sparse.csr_matrix((np.ones(len(corners)), corners, np.arange(0, len(corners) + 1, 4)))
    in_turn = nodes[reverse_cuthill_mckee(touches @ touches.T, symmetric_mode=True)].ravel()
    first_uses = np.full(len(unknowns), len(in_turn))
    np.minimum.at(first_uses, in_turn, np.arange(len(in_turn)))
    order = np.argsort(first_uses)
    return unknowns[order], np.argsort(order)[nodes]


@cache
def _penalty() -> Array:
    """The two faint terms settle what no sample does, as far out in a margin."""
    return SMOOTHING**6 * _roughness(3) + 1e-3 * _roughness(2) + 1e-7 * _roughness(1)


def _roughness(order: int) -> Array:
    """Return K such that c K c is the integral over a cell of the squared derivatives of this order."""

    def gram(n: int) -> Array:
        derivatives = np.polynomial.polynomial.polyder(_PIECES, n, axis=1)
        powers = np.arange(4 - n)
        return derivatives @ (1 / (powers[:, None] + powers + 1)) @ derivatives.T

    terms = [math.comb(order, n) * np.kron(gram(n), gram(order - n)) for n in range(order + 1)]
    return np.sum(terms, axis=0) * CELL ** (2 - 2 * order)


@kernel
def _add_samples(
    strips: Strips,
    footprints: Footprints,
    chosen: Array,
    row_of_patch: Array,
    level: float,
    samples: Table[Sample],
    equations: _Equations,
) -> None:
    """Add each sample of the chosen strips to the normal equations of its patch, if that is in the tile."""
    for strip in chosen:
        first = footprints.firsts[strip]
        cells = footprints.cells[first : footprints.firsts[strip + 1]]
        for sample in samples[: sample_strip(strips, strip, samples)]:
            i, j = math.floor(sample.x / CELL), math.floor(sample.y / CELL)
            row = row_of_patch[footprints.patches[first + find_cell(cells, i, j)]]
            if row < 0:
                continue
            if not strips.rows[strip].is_area:
                equations.has_lane[row] = True
            along = basis(sample.x / CELL - i)[0]
            across = basis(sample.y / CELL - j)[0]
            block = equations.blocks[row]
            for p in range(16):
                share = (sample.weight + 1e-9) * (along[p // 4] * across[p % 4])
                equations.loads[row, p] += share * (sample.z - level)
                for q in range(16):
                    block[p, q] += share * (along[q // 4] * across[q % 4])


@kernel
def _add_penalty(penalty: Array, weights: Array, blocks: Array) -> None:
    for n in range(len(blocks)):
        for p in range(16):
            for q in range(16):
                blocks[n, p, q] += weights[n] * penalty[p, q]
