"""Cholesky's method for a sum of small symmetric blocks, in skyline storage.

Each row is kept from its first entry to the diagonal. A road is narrow, so with its unknowns numbered along it the rows
are short. This is several times as fast as a general sparse solver, and uses no threads that could change the bits.
"""

import math

import numpy as np

from sim_nodes.core.jit import inlined, kernel
from sim_nodes.core.tables import Array


def solve_blocks(unknowns: Array, blocks: Array, loads: Array) -> Array:
    """Return x with A x = b. Each block and each row of loads adds to A and b at its row of `unknowns`."""
    count = int(unknowns.max()) + 1
    firsts = np.arange(count)
    np.minimum.at(firsts, unknowns.ravel(), np.repeat(unknowns.min(axis=1), unknowns.shape[1]))
    ends = np.cumsum(np.arange(count) - firsts + 1)
    starts = ends - 1 - np.arange(count)  # Entry (i, j) is at starts[i] + j.
    matrix = np.zeros(ends[-1])
    x = np.bincount(unknowns.ravel(), loads.ravel(), count)
    _assemble(unknowns, blocks, starts, matrix)
    _solve(firsts, starts, matrix, x)
    return x


@kernel
def _assemble(unknowns: Array, blocks: Array, starts: Array, matrix: Array) -> None:
    for n in range(len(blocks)):
        for p in range(unknowns.shape[1]):
            for q in range(unknowns.shape[1]):
                if unknowns[n, q] <= unknowns[n, p]:
                    matrix[starts[unknowns[n, p]] + unknowns[n, q]] += blocks[n, p, q]


@kernel
def _solve(firsts: Array, starts: Array, matrix: Array, x: Array) -> None:
    """Factor the matrix as L Lᵀ in place, and turn the loads in `x` into the solution."""
    for i in range(len(x)):
        row = starts[i]
        for j in range(firsts[i], i):
            first = max(firsts[i], firsts[j])
            known = _dot(matrix[row + first : row + j], matrix[starts[j] + first : starts[j] + j])
            matrix[row + j] = (matrix[row + j] - known) / matrix[starts[j] + j]
        left = matrix[row + firsts[i] : row + i]
        # Rounding may eat the last pivot of a scrap of ground that has next to no weight.
        matrix[row + i] = math.sqrt(max(matrix[row + i] - _dot(left, left), 1e-14 * matrix[row + i]))
        x[i] = (x[i] - _dot(left, x[firsts[i] : i])) / matrix[row + i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= matrix[starts[i] + i]
        for j in range(firsts[i], i):
            x[j] -= matrix[starts[i] + j] * x[i]


@inlined
def _dot(a: Array, b: Array) -> float:
    """Four sums run side by side, since the compiler may not reorder one."""
    first = second = third = fourth = 0.0
    for n in range(len(a) // 4):
        first += a[4 * n] * b[4 * n]
        second += a[4 * n + 1] * b[4 * n + 1]
        third += a[4 * n + 2] * b[4 * n + 2]
        fourth += a[4 * n + 3] * b[4 * n + 3]
    for n in range(len(a) // 4 * 4, len(a)):
        first += a[n] * b[n]
    return (first + second) + (third + fourth)
