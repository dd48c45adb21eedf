"""From outlines to the surface: the ground's own patches, a terrain between them, and a fringe that joins the two."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.grid import Slot, index_cells, key_cells, rows_in_cell
from sim_nodes.road.description import Area, Outline
from sim_nodes.road.fitting.areas import with_areas
from sim_nodes.road.fitting.heights import fit_heights
from sim_nodes.road.fitting.layers import HEADROOM, find_layers, widened
from sim_nodes.road.fitting.strips import lane_strips
from sim_nodes.road.surface import Surface, terrain_height

_NEXT_NODE = 1.0  # m. On one layer, neighbouring coefficients differ by less than this.
_TO_TERRAIN = 0.4  # m. Among several layers, one joins the terrain only if that is this near.
_NEAREST_LAYER = 1.2  # m. No fringe is made up this near to other ground, since a car could slip from one to the other.
_NODES_BY_NEARNESS = (5, 6, 9, 10, 1, 2, 4, 7, 8, 11, 13, 14, 0, 3, 12, 15)  # A cell's corners come first.


class _Fitted(NamedTuple):
    slots: Table[Slot]  # These give each node's rows of `heights`.
    heights: Array
    patch_keys: Array
    patch_nodes: Array


def fit_surface(outlines: Sequence[Outline], areas: Sequence[Area], report: Callable[[float], None]) -> Surface:
    """`report` hears the share of the work that is done."""
    lines = [line for outline in outlines for line in (outline.left, outline.right)]
    levels = np.concatenate([*lines, *(line for area in areas for line in area.lines)])[:, 2]
    if np.all(levels == levels[0]):
        return Surface(index_cells(np.zeros(0, np.int64)), np.zeros((0, 4, 4)), np.full((2, 2), levels[0]), np.ones(3))
    node_keys, fitted = _fit(outlines, areas, report)
    terrain_only = Surface(new_table(Slot, 0), np.zeros((0, 4, 4)), *_terrain(node_keys, fitted.heights))
    keys, patches = _patches(terrain_only, fitted, widened(node_keys, -2, 1))
    del fitted
    return terrain_only._replace(slots=index_cells(keys), patches=patches)


def _fit(outlines: Sequence[Outline], areas: Sequence[Area], report: Callable[[float], None]) -> tuple[Array, _Fitted]:
    report(0.0)
    strips = with_areas(lane_strips(outlines), areas)
    layers = find_layers(strips)
    heights = fit_heights(strips, layers, report)
    return layers.node_keys, _Fitted(index_cells(layers.node_keys), heights, layers.patch_keys, layers.patch_nodes)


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


def _patches(terrain_only: Surface, fitted: _Fitted, cells: Array) -> tuple[Array, Array]:
    """Return the key and the coefficients of every patch in the cells that a fitted node reaches."""
    i, j = key_cells(cells)
    counts = np.zeros(len(cells), np.int64)
    room = len(cells) + len(fitted.patch_keys) // 16 + 64  # Few cells have more than one patch, except in a car park.
    while True:
        patches = np.empty((room, 4, 4))
        if _fill_cells(terrain_only, fitted, cells, i, j, np.zeros((16, 2), np.int64), patches, counts):
            return np.repeat(cells, counts), patches[: counts.sum()]
        room *= 2


@kernel
def _fill_cells(
    terrain: Surface, fitted: _Fitted, keys: Array, i: Array, j: Array, nodes: Array, patches: Array, counts: Array
) -> bool:
    """Store each cell's own patches, and a fringe for each other layer that reaches it. Say whether there was room."""
    own = 0
    count = 0
    for cell in range(len(keys)):
        first = count
        while own < len(fitted.patch_keys) and fitted.patch_keys[own] == keys[cell]:
            if count == len(patches):
                return False
            for k in range(16):
                patches[count, k // 4, k % 4] = fitted.heights[fitted.patch_nodes[own, k]]
            own += 1
            count += 1
        has_layers = False
        for k in range(16):
            nodes[k, 0], nodes[k, 1] = rows_in_cell(fitted.slots, i[cell] + k // 4 - 1, j[cell] + k % 4 - 1)
            has_layers = has_layers or nodes[k, 1] - nodes[k, 0] > 1
        for k in _NODES_BY_NEARNESS:
            for height in fitted.heights[nodes[k, 0] : nodes[k, 1]]:
                if count == len(patches):
                    return False
                if count == first and not has_layers:
                    _join_terrain(terrain, fitted.heights, nodes, (i[cell], j[cell]), patches[count])
                    count += 1
                elif has_layers and not _any_near(patches[first:count], k, height, HEADROOM):
                    patches[count, k // 4, k % 4] = height
                    _extend_layer(terrain, fitted.heights, nodes, (i[cell], j[cell]), k, patches[count])
                    if _is_clear_of(patches[count], patches[first:count]):
                        count += 1
        counts[cell] = count - first
    return True


@inner
def _join_terrain(terrain: Surface, heights: Array, nodes: Array, cell: tuple[int, int], patch: Array) -> None:
    """Give each node of a patch its one fitted height, or else the terrain's."""
    for k in range(16):
        if nodes[k, 0] < nodes[k, 1]:
            patch[k // 4, k % 4] = heights[nodes[k, 0]]
        else:
            patch[k // 4, k % 4] = terrain_height(terrain, cell[0] + k // 4 - 1, cell[1] + k % 4 - 1)


@inner
def _extend_layer(
    terrain: Surface, heights: Array, nodes: Array, cell: tuple[int, int], seed: int, patch: Array
) -> None:
    """Fill a patch outwards from one node, keeping to its layer. Where that ends, it runs on level."""
    for ring in range(1, 4):
        for k in range(16):
            da, db = k // 4 - seed // 4, k % 4 - seed % 4
            if max(abs(da), abs(db)) != ring:
                continue
            last = patch[k // 4 - np.sign(da), k % 4 - np.sign(db)]
            best = terrain_height(terrain, cell[0] + k // 4 - 1, cell[1] + k % 4 - 1)
            if abs(best - last) > _TO_TERRAIN:
                best = last
            least = _NEXT_NODE
            for height in heights[nodes[k, 0] : nodes[k, 1]]:
                if abs(height - last) < least:
                    best = height
                    least = abs(height - last)
            patch[k // 4, k % 4] = best


@inner
def _is_clear_of(patch: Array, others: Array) -> bool:
    for k in (5, 6, 9, 10):  # noqa: SIM110
        if _any_near(others, k, patch[k // 4, k % 4], _NEAREST_LAYER):
            return False
    return True


@inner
def _any_near(patches: Array, k: int, height: float, within: float) -> bool:
    """Say whether the coefficient `k` of any patch is near a height."""
    for n in range(len(patches)):  # noqa: SIM110
        if abs(patches[n, k // 4, k % 4] - height) < within:
            return True
    return False
