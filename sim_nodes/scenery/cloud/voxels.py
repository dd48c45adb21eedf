"""A cloud's spacing and noise, and its points in the order of their voxels, so that neighbours are found quickly."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.grid import cell_keys

SIDE = 3  # A voxel's side is this many spacings.
_SPLIT = 6  # A voxel keeps one point in each of this many slices along each axis, which bounds the work.
MOST_NEIGHBOURS = 27 * _SPLIT**3
_BITS = 21  # A voxel's key has this many bits for each of x, y and z.
_MIDDLE = 1 << (_BITS - 1)

_SPACING = 0.2, 1.0  # m. A cloud is taken to have a spacing in this range.
_TOLERANCE = 0.012, 0.1  # m
_SAMPLE = 60_000  # Spacing and noise are measured on about this many points.
_TILE = 8.0  # m. The sample is made of whole tiles, in which points keep their neighbours.
_NEAREST = 13


class Scale(NamedTuple):
    spacing: float  # This is from one point of a surface to the next.
    tolerance: float  # A point this near to a plane may lie on it.


class Voxels(NamedTuple):
    points: Array  # They are float32, voxel after voxel.
    keys: Array  # Each voxel that has points has one, in rising order.
    starts: Array  # These are each voxel's first point, and then the number of points.


def scale_of(points: Array) -> Scale:
    from scipy.spatial import KDTree  # It loads slowly, and a cloud that is cached needs none.

    sample = _sample(points)
    if len(sample) < _NEAREST:
        return Scale(_SPACING[0], _TOLERANCE[0])
    distances, rows = KDTree(sample).query(sample, _NEAREST)
    # On a surface, a disc that holds n points has the area of n squares of the spacing.
    spacing = np.median(distances[:, -1]) * math.sqrt(math.pi / _NEAREST)
    near = sample[rows] - sample[rows].mean(axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(near.transpose(0, 2, 1) @ near)[:, 0] / _NEAREST
    # The flattest parts show the noise alone. By the chi-squared law, this quantile is 0.56 of its variance.
    noise = math.sqrt(max(np.quantile(variances, 0.3), 0) / 0.56)
    # Rounding keeps the last bits of LAPACK, which differ among machines, out of the result.
    return Scale(round(float(np.clip(spacing, *_SPACING)), 3), round(float(np.clip(3 * noise, *_TOLERANCE)), 3))


def _sample(points: Array) -> Array:
    tiles = cell_keys(np.floor(points[:, 0] / _TILE), np.floor(points[:, 1] / _TILE))
    order = np.random.default_rng(0).permutation(np.unique(tiles[:: max(len(tiles) // _SAMPLE, 1)]))
    sample = points[np.isin(tiles, order[: math.ceil(len(order) * _SAMPLE / len(points))])].astype(float)
    # In a dense cloud the nearest points would lie within the noise, which would then not show.
    _, rows = np.unique(np.floor(sample / (_SPACING[0] / 2)).astype(np.int64), axis=0, return_index=True)
    return sample[rows]


def sorted_into_voxels(points: Array, scale: Scale) -> Voxels:
    keys = np.empty(len(points), np.int64)
    _fill_keys(points, SIDE * scale.spacing, keys)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    points = points[order]
    del order
    count = _thin(points, keys, SIDE * scale.spacing, np.full((_SPLIT, _SPLIT, _SPLIT), -1))
    starts = np.flatnonzero(np.diff(keys[:count], prepend=-1))
    return Voxels(points[:count], keys[starts], np.append(starts, count))


@inner
def column_beside(voxels: Voxels, voxel: int, di: int, dj: int) -> tuple[int, int]:
    """Return the range of the points in three voxels, one on top of another, at this offset from a voxel."""
    key = voxels.keys[voxel] + (di << 2 * _BITS) + (dj << _BITS)
    first = 0
    stop = len(voxels.keys)
    while first < stop:
        middle = (first + stop) // 2
        if voxels.keys[middle] < key - 1:
            first = middle + 1
        else:
            stop = middle
    while stop < len(voxels.keys) and voxels.keys[stop] <= key + 1:
        stop += 1
    return voxels.starts[first], voxels.starts[stop]


@kernel
def _fill_keys(points: Array, side: float, keys: Array) -> None:
    for n in range(len(points)):
        key = 0
        for axis in range(3):
            key = (key << _BITS) + math.floor(points[n, axis] / side) + _MIDDLE
        keys[n] = key


@kernel
def _thin(points: Array, keys: Array, side: float, last_keys: Array) -> int:
    """Move the first point of each part of a voxel to the front, and return how many those are."""
    count = 0
    for n in range(len(points)):
        i = math.floor(points[n, 0] / side * _SPLIT) % _SPLIT
        j = math.floor(points[n, 1] / side * _SPLIT) % _SPLIT
        k = math.floor(points[n, 2] / side * _SPLIT) % _SPLIT
        if last_keys[i, j, k] != keys[n]:
            last_keys[i, j, k] = keys[n]
            keys[count] = keys[n]
            for axis in range(3):
                points[count, axis] = points[n, axis]
            count += 1
    return count
