"""Cholesky's method for the banded systems that smooth a trajectory's curve and its speed.

scipy's takes 0.3 s to import, which makes a short run over 10 % longer, and it gives up at a pivot that is lost to
rounding, as some are in the last steps of `fit`.
"""

import math

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array


def solve_banded(bands: Array, right: Array) -> Array:
    """Return x with A x = right, for a positive definite A whose element (i, i + k) is bands[i, k]."""
    x = np.array(right, float)
    _solve(np.array(bands, float, order="C"), x)
    return x


@kernel
def _solve(bands: Array, x: Array) -> None:
    n, width = bands.shape
    for i in range(n):
        reach = min(width, n - i)
        # A pivot that is lost to rounding becomes so large that its unknown is left alone.
        pivot = math.sqrt(bands[i, 0]) if bands[i, 0] > 0.0 else 1e64
        bands[i, 0] = pivot
        x[i] /= pivot
        for k in range(1, reach):
            bands[i, k] /= pivot
        for k in range(1, reach):
            x[i + k] -= bands[i, k] * x[i]
            for m in range(k, reach):
                bands[i + k, m - k] -= bands[i, k] * bands[i, m]
    for i in range(n - 1, -1, -1):
        for k in range(1, min(width, n - i)):
            x[i] -= bands[i, k] * x[i + k]
        x[i] /= bands[i, 0]
