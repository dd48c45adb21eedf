"""Hot loops are plain scalar Python over arrays, compiled by numba.

Kernels allocate nothing. That lets us turn numba's reference counting off, which otherwise costs more than the
arithmetic whenever a tuple of arrays is passed on.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from sim_nodes.core.kernel_cache import LazyCache

Array = NDArray[Any]
Row = Any  # one element of a structured array; kernels read and write its fields as attributes

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    compiled = numba.njit(error_model="numpy", _nrt=False)(function)
    if function.__module__.startswith("sim_nodes.") and not numba.config.DISABLE_JIT:
        compiled._cache = LazyCache(function)
    return cast(_Function, compiled)


def copy_table(rows: Array) -> Array:
    """Copy the bytes, since numpy would copy field by field, and would check a view in Python."""
    return np.ndarray(rows.shape, rows.dtype, np.frombuffer(rows, np.uint8).copy())


def with_row(rows: Array, n: int, row: Array) -> Array:
    """Return a copy in which `row` is row n, in place of the one there or after the last."""
    return np.concatenate([part.view(np.uint8) for part in (rows[:n], row, rows[n + 1 :])]).view(rows.dtype)


def table(**fields: Any) -> np.dtype[Any]:
    """Return the dtype of a table with these columns. Its rows have attributes with or without the compiler."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
