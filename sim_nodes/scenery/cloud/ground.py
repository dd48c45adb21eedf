"""Tells a cloud's ground from what stands on it, so that the ground is no obstacle."""

import itertools
import math

import numpy as np

from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.grid import cell_keys, key_cells
from sim_nodes.road.surface import grounds_at
from sim_nodes.scenery.clearance import ROUGHNESS
from sim_nodes.scenery.cloud.covering import Site
from sim_nodes.scenery.cloud.patches import DISC, Patch
from sim_nodes.scenery.triangles import LEVEL

_CELL = 2.0  # m
_STEPS = range(-2, 3)  # The ground under a cell is sought this many cells to each side.
_SLOPE = 0.2  # The ground rises at most this steeply from one cell to another.
_FOUNDATION = 1.0  # m. No surface lies deeper than this below the ground.
_BATCH = 1 << 20


def are_ground(patches: Table[Patch], site: Site) -> Array:
    """Ground is what lies about as low as the lowest level patches nearby, or at the height of the road's surface."""
    centres = patches["centre"]
    is_level = patches["normal"][:, 2] > LEVEL
    # Of anything upright the top counts, so a kerb is ground and the foot of a wall is not.
    heights = np.where(is_level, centres[:, 2], patches["top"])
    floor = _lowest_nearby(centres, is_level)
    # Where the cloud has no ground, the lowest level patches are roofs, with walls below them.
    is_floor = floor < _lowest_nearby(centres, patches["kind"] == DISC) + _FOUNDATION
    is_ground = is_floor & (heights < floor + np.where(is_level, ROUGHNESS + _SLOPE * _CELL, ROUGHNESS))

    for first in range(0, len(patches), _BATCH):  # On a bridge, the lowest ground is another road's.
        rows = np.arange(first, min(first + _BATCH, len(patches)))
        points = np.column_stack([centres[rows, :2], heights[rows]]) + site.origin
        is_ground[rows] |= np.abs(points[:, 2] - grounds_at(site.lanes.surface, points).z) < ROUGHNESS
    return is_ground


def _lowest_nearby(centres: Array, counts: Array) -> Array:
    """Return for each centre the least height of those that count, each raised by a slope over its distance."""
    keys, cells = np.unique(cell_keys(*np.floor(centres[:, :2] / _CELL).T), return_inverse=True)
    own = np.full(len(keys), np.inf, np.float32)
    np.minimum.at(own, cells[counts], centres[counts, 2])
    lowest = own.copy()
    i, j = key_cells(keys)
    for di, dj in itertools.product(_STEPS, _STEPS):
        wanted = cell_keys(i + di, j + dj)
        rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        rise = _SLOPE * _CELL * math.hypot(di, dj)
        lowest = np.minimum(lowest, np.where(keys[rows] == wanted, own[rows] + rise, np.inf))
    return lowest[cells]
