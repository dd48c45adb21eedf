"""The ground between and beside the roads: the lowest layer of the surface on which entities move."""

import itertools

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.grid import cell_keys, key_cells
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road.surface import CELL, Surface, grounds_at
from sim_nodes.scenery.triangles import Triangles, labelled

_REACH = 48.0  # m. The ground goes on for at least this far from the lanes.
_BLOCK = 16.0  # m. It is laid in squares of this size.
_MOST_CELLS = 400_000  # A larger map gets larger cells, so that Embree takes it in within a second.
_DROP = 0.02  # m. The ground is this far below the surface, so that the roads always lie on top.
_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))
_LOWEST = -1e5  # m. This hint picks the lowest layer.


def terrain(surface: Surface, road_points: Array) -> Triangles:
    """`road_points` lie on the lanes, about a metre apart."""
    cell, i, j = _cells_about(road_points)
    corner_keys = np.column_stack([cell_keys(i + a, j + b) for a, b in _CORNERS])
    keys, corners = np.unique(corner_keys, return_inverse=True)
    corners = corners.reshape(-1, 4)
    plan = cell * np.column_stack(key_cells(keys))
    vertices = np.column_stack([plan, lowest_heights(surface, plan)])

    # Flat triangles would cut through a road in a dip or a cutting, so corners stay under the roads' tangent planes.
    road = grounds_at(surface, road_points)
    for shift in itertools.product((-0.5, 0.5), repeat=2):
        i, j = np.floor((road_points[:, :2] + shift) / cell).T
        for a, b in _CORNERS:
            rows = np.searchsorted(keys, cell_keys(i + a, j + b))
            dx, dy = (vertices[rows, :2] - road_points[:, :2]).T
            np.minimum.at(vertices[:, 2], rows, road.z + road.x * dx + road.y * dy)
    vertices[:, 2] -= _DROP
    return labelled(vertices, corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), Tag.TERRAIN)


def lowest_heights(surface: Surface, plan: Array) -> Array:
    """Return the height of the surface's lowest layer at each row of x and y."""
    return np.asarray(grounds_at(surface, np.column_stack([plan, np.full(len(plan), _LOWEST)])).z)


def _cells_about(points: Array) -> tuple[float, Array, Array]:
    """Return the size of a cell, and the indices of those within reach of the points."""
    blocks = np.unique(cell_keys(*np.floor(points[:, :2] / _BLOCK).T))
    steps = np.arange(-round(_REACH / _BLOCK), round(_REACH / _BLOCK) + 1)
    i, j = key_cells(blocks)
    i, j = key_cells(np.unique(cell_keys(i[:, None, None] + steps[:, None], j[:, None, None] + steps)))
    side = round(_BLOCK / CELL)
    while side > 1 and len(i) * side**2 > _MOST_CELLS:
        side //= 2
    steps = np.arange(side)
    keys = cell_keys(side * i[:, None, None] + steps[:, None], side * j[:, None, None] + steps).ravel()
    return _BLOCK / side, *key_cells(keys)
