"""A map's surface for the twin: the same bicubic pieces, in a dense table."""

import math

import numpy as np

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.grid import rows_in_cell
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import CELL, Surface, terrain_height
from sim_nodes.twin.arrays import Arrays, Tensor

_MAX_CELLS = 1 << 20


class MapSurface:
    """The surface within a rectangle of a map. Where roads cross, it is the one nearest to the height `near`.

    Beyond the rectangle it keeps the height of the edge.
    """

    def __init__(self, road_map: RoadMap, x: tuple[float, float], y: tuple[float, float], near: float = 0.0) -> None:
        if not (x[0] < x[1] and y[0] < y[1] and (x[1] - x[0]) * (y[1] - y[0]) <= _MAX_CELLS * CELL**2):
            area = f"{_MAX_CELLS * CELL**2 / 1e6:.1f} km²"
            raise InvalidSettingError(f"MapSurface: got x={x}, y={y}; expected (low, high) twice, at most {area}")
        self._cells = [(math.floor(low / CELL), math.ceil(high / CELL)) for low, high in (x, y)]
        table = np.zeros((4, 4, *(stop - first for first, stop in self._cells)))
        _copy_pieces(road_map.tables.surface, self._cells[0][0], self._cells[1][0], float(near), table)
        self._pieces = table.reshape(16, -1)
        self._columns = table.shape[3]

    def __call__(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the height and its derivatives in x and y."""
        a = Arrays(x, y)
        i, u, du = _splines(a, a.batch(x), *self._cells[0])
        j, v, dv = _splines(a, a.batch(y), *self._cells[1])
        index = a.xp.reshape(a.xp.astype(i * self._columns + j, a.xp.int32), (-1,))
        c = a.xp.reshape(a.xp.take(a.array(self._pieces), index, axis=1), (4, 4, *a.shape))
        differences = c - c[1, 1]  # These keep level ground exactly level.
        rows = a.combine(differences, v)
        slopes = a.combine(differences, dv)
        return c[1, 1] + a.dot(rows, u), a.dot(rows, du), a.dot(slopes, u)


def _splines(a: Arrays, at: Tensor, first: int, stop: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the cell along one axis, counted from `first`, its four cubic B-splines, and their slopes."""
    place = a.clip(at / CELL, first, stop)
    cell = a.xp.floor(a.real(a.where(a.real(place) < stop, place, stop - 1)))  # NaN too must get a cell.
    t = place - cell
    u = 1 - (place - cell)
    rate = a.where(a.real(at / CELL - place) == 0, 1 / CELL, 0.0)
    values = a.stack(u * u * u, 4 + t * t * (3 * t - 6), 4 + u * u * (3 * u - 6), t * t * t) / 6
    return cell - first, values, rate * a.stack(-u * u / 2, t * (1.5 * t - 2), u * (2 - 1.5 * u), t * t / 2)


@kernel
def _copy_pieces(surface: Surface, first_i: int, first_j: int, near: float, table: Array) -> None:
    for row in range(table.shape[2]):
        for column in range(table.shape[3]):
            i, j = first_i + row, first_j + column
            best, stop = rows_in_cell(surface.slots, i, j)
            for patch in range(best, stop):
                if abs(surface.patches[patch, 1, 1] - near) < abs(surface.patches[best, 1, 1] - near):
                    best = patch
            for m in range(4):
                for n in range(4):
                    node = surface.patches[best, m, n] if best < stop else terrain_height(surface, i + m - 1, j + n - 1)
                    table[m, n, row, column] = node
