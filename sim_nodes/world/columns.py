"""Reading several columns of one row by name, quickly. numpy takes about 100 ns for each column."""

import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from sim_nodes.core.tables import Array

_FORMATS = {"float64": "d", "int64": "q"}


def row_reader(table: np.dtype[Any], *names: str) -> Callable[[Array, int], tuple[Any, ...]]:
    """Return a function that reads two or more scalar columns of one row, as Python numbers in the order given."""
    assert table.fields
    offsets = {name: table.fields[name][1] for name in names}
    stored = sorted(names, key=offsets.__getitem__)
    layout = "="
    for name in stored:
        gap = offsets[name] - struct.calcsize(layout)
        layout += f"{gap}x{_FORMATS[table[name].name]}"
    unpack: Callable[[Any, int], tuple[Any, ...]] = struct.Struct(layout).unpack_from
    reorder = operator.itemgetter(*map(stored.index, names))
    size = table.itemsize
    return lambda rows, n: reorder(unpack(rows, n * size))
