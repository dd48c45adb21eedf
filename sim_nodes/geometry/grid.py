"""A hash table from the cells of an unbounded square grid to runs of rows in some other table."""

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table

_HALF = 1 << 30  # Adding this makes a cell's coordinates positive, so that both fit in one key.


class Slot(Row):
    key: int
    first: int  # This is the cell's first row.
    stop: int  # This is the row after the cell's last, or 0 in an empty slot.


def cell_keys(i: Array, j: Array) -> Array:
    return (i.astype(np.int64) + _HALF) << 31 | (j.astype(np.int64) + _HALF)


def key_cells(keys: Array) -> tuple[Array, Array]:
    return (keys >> 31) - _HALF, (keys & (2 * _HALF - 1)) - _HALF


def index_cells(sorted_keys: Array) -> Table[Slot]:
    """Return the hash table for rows whose cells have these keys."""
    keys, first, count = np.unique(sorted_keys, return_index=True, return_counts=True)
    slots = new_table(Slot, 1 << int(2 * len(keys) + 1).bit_length())
    _insert(slots, keys, first, first + count)
    return slots


@kernel
def rows_in_cell(slots: Table[Slot], i: int, j: int) -> tuple[int, int]:
    """Return the first row of cell (i, j) and the row after its last; the two are equal if it has none."""
    if abs(i) >= _HALF or abs(j) >= _HALF:
        return 0, 0
    slot = slots[_probe(slots, (i + _HALF) << 31 | (j + _HALF))]
    return slot.first, slot.stop


@kernel
def _probe(slots: Table[Slot], key: int) -> int:
    mask = len(slots) - 1
    at = ((key >> 31) * 73856093 + (key & (2 * _HALF - 1)) * 19349663) & mask
    while slots[at].stop != 0 and slots[at].key != key:
        at = (at + 1) & mask
    return at


@kernel
def _insert(slots: Table[Slot], keys: Array, first: Array, stop: Array) -> None:
    for n in range(len(keys)):
        slot = slots[_probe(slots, keys[n])]
        slot.key = keys[n]
        slot.first = first[n]
        slot.stop = stop[n]
