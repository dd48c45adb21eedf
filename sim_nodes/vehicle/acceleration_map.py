"""The table of DELAY_STEER_MAP_ACC_GEARED: the acceleration that each command achieves at each speed."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sim_nodes.core import limits
from sim_nodes.core.csv_text import NUMBER, cells_of, opened, separator_of
from sim_nodes.core.errors import UnreadableFileError

_SEPARATORS = ";\t|, "  # A comma comes late, since in a row of numbers it may be the decimal mark.
_HAS_NUMBER = re.compile(r"\d|\b(nan|inf)\b", re.I)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_acceleration_map(path: Path) -> NDArray[np.float64]:
    """Return the table with the speeds in its first row and the commands in its first column."""
    table = _numbers(path, _rows(path))
    for name, axis in (("speeds in the first row", table[0, 1:]), ("commands in the first column", table[1:, 0])):
        if len(axis) < 2 or (np.diff(axis) <= 0).any():
            raise UnreadableFileError(f"{path}: the {name} are {axis.tolist()!s:.80}; expected two or more, rising")
    return table


def _rows(path: Path) -> dict[int, list[str]]:
    """Return the table's cells by their line. The name in the first cell becomes 0."""
    with opened(path, limits.PARAMETER_BYTES) as stream:
        text = stream.read(limits.PARAMETER_BYTES).replace("\u2212", "-")
    lines = {
        number: line
        for number, line in enumerate(text.split("\n"), 1)
        if _HAS_NUMBER.search(line) and not line.lstrip().startswith("#")
    }
    last_line = lines[max(lines)] if lines else ""
    separator = separator_of(last_line, _SEPARATORS)
    rows: dict[int, list[str]] = {}
    for number, line in lines.items():
        cells = cells_of(line, separator)
        if rows or not _is_title(cells):
            rows[number] = cells
    if not rows:
        raise UnreadableFileError(f"{path}: there is no table of numbers")
    rows[min(rows)][0] = "0"
    return rows


def _is_title(cells: Sequence[str]) -> bool:
    """A first row with a spoilt cell must not pass for a title, or the second would take its place."""
    return len(cells) < 3 or not any(map(NUMBER.fullmatch, cells[1:]))


def _numbers(path: Path, rows: dict[int, list[str]]) -> NDArray[np.float64]:
    width = len(rows[min(rows)])
    has_both_marks = {".", ","} <= {letter for cells in rows.values() for cell in cells for letter in cell}
    for line, cells in rows.items():
        if len(cells) != width:
            raise UnreadableFileError(f"{path}:{line}: found {len(cells)} cells, where the first row has {width}")
        for cell in cells:
            if not (NUMBER.fullmatch(cell) and math.isfinite(float(cell.replace(",", ".")))):
                raise UnreadableFileError(f"{path}:{line}: found {cell!r:.40}; expected a finite number")
            if has_both_marks and _MAY_BE_THOUSANDS.fullmatch(cell):
                raise UnreadableFileError(
                    f"{path}:{line}: found {cell!r:.40}, which may be thousands; use one decimal mark"
                )
    return np.array([[float(cell.replace(",", ".")) for cell in cells] for cells in rows.values()])
