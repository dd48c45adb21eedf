"""Fits the surface to the lanes' outlines.

    minimise  integral over the lanes of (z - z_map)^2 + l^6 |third derivatives of z|^2

The penalty leaves grades, banks and parabolic crests alone, and spreads a kink over about 3 l. Lanes are cut into
short strips. Two strips share the grid nodes that both need if they meet at about one height; a bridge and the road
below it do not, and so each gets coefficients of its own.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, key_cells
from sim_nodes.road.description import Outline
from sim_nodes.road.polylines import cross_sections
from sim_nodes.road.surface import CELL, Surface, basis, terrain_height

SMOOTHING = 1.0  # m. This is l in the formula above.
_SPACING = 0.5  # m between cross-sections
_STRIP = 8  # A strip has this many cross-sections.
_MARGIN = 0.75  # m. This much beyond a lane's edge still counts as its own.
# Two strips meet if their heights differ by less than _KERB + _BANK * distance.
_KERB = 0.4  # m
_BANK = 0.15
_HEADROOM = 1.5  # m. Closer than this to a road, no second layer is made up.
_STEPS = np.arange(-1, 3)


class _Samples(NamedTuple):
    points: Array  # (n, 3)
    weights: Array  # Each is the area that its point stands for, and 0 in the margin.
    strips: Array
    strip_points: Array  # Each strip has nine: its corners, the middles of its edges and its centre.


class _FringeNodes(NamedTuple):
    """Each array has a row for each patch of the fringe, and a column for each of its 16 nodes."""

    first: Array  # The fitted heights at a node run from here to `stop`.
    stop: Array
    i: Array
    j: Array


def fit_surface(outlines: Sequence[Outline]) -> Surface:
    levels = np.concatenate([line[:, 2] for outline in outlines for line in (outline.left, outline.right)])
    if np.all(levels == levels[0]):
        return Surface(index_cells(np.zeros(0, np.int64)), np.zeros((0, 4, 4)), np.full((2, 2), levels[0]), np.ones(3))
    samples = _sample(outlines)
    cells = cell_keys(*np.floor(samples.points[:, :2] / CELL).T)
    tiles, tile_of_sample = _unique_pairs(cells, samples.strips)  # A tile is one strip's part of one cell.
    node_keys, tile_nodes = _share_nodes(tiles, samples.strip_points)
    heights = _solve(samples, tile_nodes, tile_of_sample, len(node_keys))
    terrain_only = Surface(new_table(Slot, 0), np.zeros((0, 4, 4)), *_terrain(node_keys, heights))
    keys, patches = _patches(terrain_only, node_keys, heights, tile_nodes)
    return terrain_only._replace(slots=index_cells(keys), patches=patches)


def _sample(outlines: Sequence[Outline]) -> _Samples:
    points = []
    weights = []
    strips = []
    strip_points: list[Array] = []
    for outline in outlines:
        left, right = cross_sections(outline, _SPACING)
        width = np.maximum(np.linalg.norm((right - left)[:, :2], axis=1), 1e-3)[:, None]
        across = np.linspace(0, 1, max(math.ceil(width.max() / 0.9), 2) + 1)
        fractions = np.hstack([-_MARGIN / width, np.tile(across, (len(left), 1)), 1 + _MARGIN / width])
        grid = left[:, None] + fractions[..., None] * (right - left)[:, None]
        step = np.linalg.norm(np.gradient(grid[..., :2], axis=0), axis=2)
        area = outline.weight * step * width * np.pad(_trapezoid(len(across)), 1) / (len(across) - 1)
        edges = np.linspace(0, len(grid) - 1, math.ceil((len(grid) - 1) / _STRIP) + 1).round().astype(int)
        for start, end in itertools.pairwise(edges):
            rows = slice(start, end + 1)
            points.append(grid[rows].reshape(-1, 3))
            weights.append((area[rows] * _trapezoid(end + 1 - start)[:, None]).ravel())
            strips.append(np.full(len(points[-1]), len(strip_points)))
            strip_points.append(grid[[start, (start + end) // 2, end]][:, [1, grid.shape[1] // 2, -2]].reshape(9, 3))
    return _Samples(np.concatenate(points), np.concatenate(weights), np.concatenate(strips), np.array(strip_points))


def _trapezoid(count: int) -> Array:
    return np.concatenate([[0.5], np.ones(count - 2), [0.5]])


def _unique_pairs(major: Array, minor: Array) -> tuple[Array, Array]:
    """Return the distinct (major, minor) in order, and which of them each input is."""
    values, rank = np.unique(major, return_inverse=True)
    span = int(minor.max()) + 1
    codes, which = np.unique(rank * span + minor, return_inverse=True)
    return np.column_stack([values[codes // span], codes % span]), which


def _nodes_of(cells: Array) -> Array:
    """Return the keys of the 16 nodes that each cell uses."""
    i, j = key_cells(cells)
    return cell_keys(i[:, None, None] + _STEPS[:, None], j[:, None, None] + _STEPS).reshape(-1, 16)


def _share_nodes(tiles: Array, strip_points: Array) -> tuple[Array, Array]:
    """Return the grid key of each unknown, in order, and the 16 unknowns of each tile."""
    uses, use_of = _unique_pairs(_nodes_of(tiles[:, 0]).ravel(), np.repeat(tiles[:, 1], 16))
    candidates = [np.zeros((0, 2), int)]
    for gap in range(1, len(uses)):
        same_node = np.flatnonzero(uses[gap:, 0] == uses[:-gap, 0])
        if not len(same_node):
            break
        candidates.append(np.column_stack([same_node, same_node + gap]))
    a, b = np.concatenate(candidates).T
    if len(a):
        strip_pairs, pair_of = _unique_pairs(uses[a, 1], uses[b, 1])
        chunks = np.array_split(strip_pairs, len(strip_pairs) // 20_000 + 1)
        meet = np.concatenate([_meet(strip_points[c[:, 0]], strip_points[c[:, 1]]) for c in chunks])[pair_of]
        a = a[meet]
        b = b[meet]
    links = sparse.coo_matrix((np.ones(len(a)), (a, b)), shape=(len(uses), len(uses)))
    # They are numbered by their first use, and so are still in the order of the keys.
    count, unknown = connected_components(links, directed=False)
    keys = np.zeros(count, np.int64)
    keys[unknown] = uses[:, 0]
    return keys, unknown[use_of].reshape(-1, 16)


def _meet(a: Array, b: Array) -> Array:
    """Say, for pairs of strips, whether they are at about one height where they come closest."""
    gaps = (a[:, :, None] - b[:, None, :]).reshape(len(a), -1, 3)
    distance = np.hypot(gaps[..., 0], gaps[..., 1])
    closest = distance <= distance.min(axis=1, keepdims=True) + 1.0
    return np.any(closest & (np.abs(gaps[..., 2]) < _KERB + _BANK * distance), axis=1)


def _solve(samples: _Samples, tile_nodes: Array, tile_of_sample: Array, count: int) -> Array:
    """Return the height of each of the `count` unknowns."""
    # Solving for the difference from this keeps the digits at any altitude.
    level = float(np.median(samples.points[:, 2]))
    patch_nodes, patch_of_tile = np.unique(tile_nodes, axis=0, return_inverse=True)
    patches = patch_of_tile.ravel()[tile_of_sample]
    rows = np.repeat(patch_nodes, 16, axis=1).ravel()
    columns = np.tile(patch_nodes, 16).ravel()
    penalty = SMOOTHING**6 * _roughness(3) + 1e-3 * _roughness(2) + 1e-7 * _roughness(1)
    blocks = np.tile(penalty, (len(patch_nodes), 1, 1))
    loads = np.zeros((len(patch_nodes), 16))
    _add_samples(samples.points - [0, 0, level], samples.weights + 1e-9, patches, blocks, loads)
    matrix = sparse.csc_matrix((blocks.ravel(), (rows, columns)), shape=(count, count))
    factors = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return level + factors.solve(np.bincount(patch_nodes.ravel(), loads.ravel(), count))


def _roughness(order: int) -> Array:
    """Return K such that c K c is the integral over a cell of the squared derivatives of this order."""
    at = np.linspace(0, 1, 4)
    splines = [Polynomial.fit(at, column, 3).convert() for column in np.array([basis(t)[0] for t in at]).T]

    def gram(n: int) -> Array:
        return np.array([[(p.deriv(n) * q.deriv(n)).integ()(1.0) for q in splines] for p in splines])

    terms = [math.comb(order, n) * np.kron(gram(n), gram(order - n)) for n in range(order + 1)]
    return np.sum(terms, axis=0) * CELL ** (2 - 2 * order)


@kernel
def _add_samples(points: Array, weights: Array, patches: Array, blocks: Array, loads: Array) -> None:
    """Add each sample to the normal equations of its patch."""
    for n in range(len(points)):
        u, v = points[n, 0] / CELL, points[n, 1] / CELL
        bu = basis(u - math.floor(u))[0]
        bv = basis(v - math.floor(v))[0]
        for p in range(16):
            share = weights[n] * bu[p // 4] * bv[p % 4]
            loads[patches[n], p] += share * points[n, 2]
            for q in range(16):
                blocks[patches[n], p, q] += share * bu[q // 4] * bv[q % 4]


def _terrain(node_keys: Array, heights: Array) -> tuple[Array, Array]:
    """Return a coarse grid that follows the lowest roads and is smooth between them, and its frame."""
    ij = np.column_stack(key_cells(node_keys))
    stride = max(1, math.ceil(np.ptp(ij, axis=0).max() / 400))
    corner = ij.min(axis=0) - 8 * stride
    at = np.rint((ij - corner) / stride).astype(int)
    lowest = np.full(at.max(axis=0) + 9, np.inf)
    np.minimum.at(lowest, tuple(at.T), heights)
    known = np.isfinite(lowest)
    level = lowest.min()
    terrain = lowest[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))] - level
    for sigma in np.repeat([8.0, 4.0, 2.0, 1.0], 3):
        terrain = np.where(known, lowest - level, ndimage.gaussian_filter(terrain, sigma, mode="nearest"))
    return level + terrain, np.array([*corner, stride], float)


def _patches(terrain_only: Surface, node_keys: Array, heights: Array, tile_nodes: Array) -> tuple[Array, Array]:
    """Return the cell and the coefficients of every patch: the roads' own, and a fringe that meets the terrain."""
    own_nodes = np.unique(tile_nodes, axis=0)
    own_cells = node_keys[own_nodes[:, 5]]
    own = heights[own_nodes]
    i, j = key_cells(node_keys)
    touched = cell_keys(i[:, None, None] - _STEPS[:, None], j[:, None, None] - _STEPS).ravel()
    # A road's own patch counts with every coefficient, since on a steep bank they are farther apart than layers.
    cells = np.concatenate([np.repeat(own_cells, 16), touched])
    levels = np.concatenate([own.ravel(), np.repeat(heights, 16)])
    order = np.lexsort((levels, cells))
    cells = cells[order]
    levels = levels[order]
    is_own = order < own.size
    # In each cell, heights with no gap of _HEADROOM between them are one layer. It needs a fringe if no road has it.
    starts = np.flatnonzero((np.diff(cells, prepend=-1) != 0) | (np.diff(levels, prepend=0) > _HEADROOM))
    needed = ~np.logical_or.reduceat(is_own, starts)
    layer_levels = np.add.reduceat(levels, starts) / np.diff(starts, append=len(levels))
    fringe_cells = cells[starts[needed]]
    hints = layer_levels[needed]

    wanted = _nodes_of(fringe_cells)
    fringe = np.empty(wanted.shape)
    first = np.searchsorted(node_keys, wanted)
    stop = np.searchsorted(node_keys, wanted, side="right")
    _fill_fringe(terrain_only, heights, _FringeNodes(first, stop, *key_cells(wanted)), hints, fringe)
    # Beside a bridge, a fringe would ramp up to the other layer, and a car there could slip from one to the other.
    layered = np.isin(fringe_cells, cells[starts[1:]][np.diff(cells[starts]) == 0])
    fringe[layered] = np.clip(fringe, hints[:, None] - _HEADROOM / 4, hints[:, None] + _HEADROOM / 4)[layered]
    keys = np.concatenate([own_cells, fringe_cells])
    order = np.argsort(keys, kind="stable")
    return keys[order], np.concatenate([own, fringe])[order].reshape(-1, 4, 4)


@kernel
def _fill_fringe(terrain_only: Surface, heights: Array, nodes: _FringeNodes, hints: Array, out: Array) -> None:
    """Give each node the fitted height that is nearest to its patch's hint, or else the terrain's."""
    first, stop, i, j = nodes
    for n in range(len(out)):
        for k in range(16):
            best = heights[first[n, k]] if first[n, k] < stop[n, k] else terrain_height(terrain_only, i[n, k], j[n, k])
            for other in range(first[n, k] + 1, stop[n, k]):
                if abs(heights[other] - hints[n]) < abs(best - hints[n]):
                    best = heights[other]
            out[n, k] = best
