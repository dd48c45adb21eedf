"""The road surface: height as a bicubic B-spline over a square grid.

One spline covers all lanes and areas, so the surface is C2 along any path: over joints, forks and lane changes alike.
Where one road passes over another a cell has a patch for each, and a height hint picks the nearest. Away from the
roads the coefficients come from a coarse terrain, which keeps the ground smooth for a car that leaves them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.grid import Slot, rows_in_cell
from sim_nodes.geometry.vectors import clip, store

CELL = 2.0  # m


class Surface(NamedTuple):
    slots: Table[Slot]  # These give each cell's rows of `patches`.
    patches: Array  # Each has 4 x 4 coefficients. Cell (i, j) uses the nodes i-1 .. i+2 and j-1 .. j+2.
    terrain: Array  # These are heights on a coarse grid.
    terrain_frame: Array  # It holds the node (i, j) of terrain[0, 0], and the nodes along one terrain cell.

    def __deepcopy__(self, memo: dict[int, Any]) -> "Surface":
        return self  # A run never changes the map, so its snapshots share it.


class Ground(NamedTuple):
    """The height z at one point. `x` is dz/dx, `xy` is d²z/dxdy, and so on."""

    z: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float


Weights = tuple[float, float, float, float]


@kernel
def basis(t: float) -> tuple[Weights, Weights, Weights]:
    """Return the four cubic B-splines at fraction `t` of a cell, with their first and second derivatives in t."""
    u = 1 - t
    return (
        (u * u * u / 6, (4 + t * t * (3 * t - 6)) / 6, (4 + u * u * (3 * u - 6)) / 6, t * t * t / 6),
        (-u * u / 2, t * (1.5 * t - 2), u * (2 - 1.5 * u), t * t / 2),
        (u, 3 * t - 2, 3 * u - 2, t),
    )


@kernel
def terrain_height(surface: Surface, i: int, j: int) -> float:
    """Return the coefficient of a node that no road fixes."""
    terrain = surface.terrain
    frame = surface.terrain_frame
    u = clip((i - frame[0]) / frame[2], 0.0, terrain.shape[0] - 1.0)
    v = clip((j - frame[1]) / frame[2], 0.0, terrain.shape[1] - 1.0)
    a = min(int(u), terrain.shape[0] - 2)
    b = min(int(v), terrain.shape[1] - 2)
    near = terrain[a, b] + (v - b) * (terrain[a, b + 1] - terrain[a, b])
    far = terrain[a + 1, b] + (v - b) * (terrain[a + 1, b + 1] - terrain[a + 1, b])
    return near + (u - a) * (far - near)


@kernel
def ground_at(surface: Surface, x: float, y: float, hint: float) -> Ground:
    """Return the surface at (x, y) whose height is nearest to `hint`."""
    if len(surface.patches) == 0:  # The map is level.
        return Ground(surface.terrain[0, 0], 0.0, 0.0, 0.0, 0.0, 0.0)
    i, j = math.floor(x / CELL), math.floor(y / CELL)
    u, v = x / CELL - i, y / CELL - j
    first, stop = rows_in_cell(surface.slots, i, j)
    best = _evaluate(surface, first if first < stop else -1, i, j, u, v)
    for patch in range(first + 1, stop):
        other = _evaluate(surface, patch, i, j, u, v)
        if abs(other.z - hint) < abs(best.z - hint):
            best = other
    return best


def grounds_at(surface: Surface, points: Array) -> Ground:
    """Return the ground at each row of x, y and a hint. Each of its fields is an array."""
    out = np.empty((len(points), len(Ground._fields)))
    ground_along(surface, points, out)
    return Ground(*out.T)


@kernel
def ground_along(surface: Surface, points: Array, out: Array) -> None:
    """Fill a row of `out` with the ground at each row of x, y and a hint."""
    for n in range(len(points)):
        store(out[n], ground_at(surface, points[n, 0], points[n, 1], points[n, 2]))


@kernel
def _evaluate(surface: Surface, patch: int, i: int, j: int, u: float, v: float) -> Ground:
    """Return the ground at the fractions (u, v) of cell (i, j). A `patch` of -1 stands for the terrain."""
    bu, du, ddu = basis(u)
    bv, dv, ddv = basis(v)
    # Summing differences from one coefficient makes level ground exactly level, at any altitude.
    level = surface.patches[patch, 1, 1] if patch >= 0 else terrain_height(surface, i, j)
    z = 0.0
    zx, zy = 0.0, 0.0
    zxx = 0.0
    zxy = 0.0
    zyy = 0.0
    for a in range(4):
        row = 0.0
        slope = 0.0
        bend = 0.0
        for b in range(4):
            node = surface.patches[patch, a, b] if patch >= 0 else terrain_height(surface, i + a - 1, j + b - 1)
            c = node - level
            row += bv[b] * c
            slope += dv[b] * c
            bend += ddv[b] * c
        z += bu[a] * row
        zx += du[a] * row
        zy += bu[a] * slope
        zxx += ddu[a] * row
        zxy += du[a] * slope
        zyy += bu[a] * bend
    return Ground(level + z, zx / CELL, zy / CELL, zxx / CELL**2, zxy / CELL**2, zyy / CELL**2)
