"""Columns of numbers from a CSV log, as loggers, people and spreadsheets write them.

    log = read_table(path, [TIME, Column("speed", aliases=("v",), units={"m/s": 1, "km/h": 1 / 3.6})])
    log["speed"], log.nanoseconds, log.lines

Arrow splits the rows and parses the numbers, a few megabytes at a time. A file uses decimal points or decimal commas.
Thousands separators are refused, since 1,234 could mean either.
"""

import dataclasses
import math
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from sim_nodes.core import limits
from sim_nodes.core.clock import SECOND
from sim_nodes.core.csv_columns import TIME, Column, Columns, Header, find_header
from sim_nodes.core.csv_text import NUMBER, cells_of, opened
from sim_nodes.core.errors import UnreadableFileError

_BLOCK = 1 << 21  # characters
_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789"))
_MAY_PRECEDE_DIGIT = np.isin(np.arange(256), list(b'-" '))
_COMMENT = re.compile(r"```|#(?!(N/A|[A-Z/0]+[!?])$)")  # A spreadsheet's error, such as #DIV/0!, is no comment.
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d*)?")
_ROWS_COMPARED = 50  # The last line is compared with this many before it.
_LATEST = 4e18  # ns. The difference of two such times still fits in 64 bits.
_FLOAT_IS_EXACT = 2.0**50  # ns. Below this, a float is within an eighth of a nanosecond.
_DECIMAL_DIGITS = 38


@dataclasses.dataclass(frozen=True)
class Chunk:
    """Some rows of a file. `chunk[name]` is a column in SI units, and `name in chunk` says whether the file has it."""

    lines: NDArray[np.int64]  # These are the rows' lines, counted from 1.
    nanoseconds: NDArray[np.int64]  # This is the time column, exact even since 1970. It is 0 where there is no time.
    columns: dict[str, NDArray[np.float64]]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]


def read_table(path: Path, columns: Columns, warn: Callable[[str], None] = warnings.warn) -> Chunk:
    """Return all the rows at once."""
    chunks = list(read_chunks(path, columns, warn, limits.LOG_BYTES))
    return Chunk(
        np.concatenate([chunk.lines for chunk in chunks]),
        np.concatenate([chunk.nanoseconds for chunk in chunks]),
        {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0].columns},
    )


def read_chunks(
    path: Path, columns: Columns, warn: Callable[[str], None] = warnings.warn, most_bytes: int | None = None
) -> Iterator[Chunk]:
    """Yield the rows in order. No chunk is empty, and a file without rows is an error."""
    is_empty = True
    with opened(path, most_bytes) as stream:
        header = find_header(path, stream, columns)
        numbers = _Numbers(header)
        for lines, rows in _blocks_of_rows(header, stream, warn):
            is_empty = False
            yield numbers.chunk(lines, _split(header, lines, rows))
    if is_empty:
        raise UnreadableFileError(f"{path}: there are no rows below the header")


def _blocks_of_rows(
    header: Header, stream: IO[str], warn: Callable[[str], None]
) -> Iterator[tuple[NDArray[np.int64], bytes]]:
    """Yield the numbers of the lines that hold data, and those lines in UTF-8."""
    first, start = _first_row(header, stream)
    header.settle_units()
    previous = b""
    while text := "".join([start, stream.read(_BLOCK), stream.readline(limits.LINE_CHARACTERS + 1)]):
        start = ""
        has_line_end = text.endswith("\n")
        is_row, rows = _rows_in(header, first, (text if has_line_end else text + "\n").encode())
        if not has_line_end and is_row[-1]:
            last_rows = (previous + rows).decode().split("\n")[-_ROWS_COMPARED - 2 : -1]
            if _is_cut_short(header, last_rows):
                warn(f"{header.path}:{first + len(is_row) - 1}: the last line is cut short, and is left out")
                is_row[-1] = False
                rows = rows[: rows.rfind(b"\n", 0, -1) + 1]
        if rows:
            yield first + np.flatnonzero(is_row), rows
        first += len(is_row)
        previous = rows


def _rows_in(header: Header, first: int, block: bytes) -> tuple[NDArray[np.bool_], bytes]:
    """Return which lines hold data, and those lines. One that begins with a number does, and needs no closer look."""
    codes = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    first_digits = np.where(_MAY_PRECEDE_DIGIT[codes[starts]], starts + 1, starts)
    is_row = _IS_DIGIT[codes[first_digits]]
    for n in np.flatnonzero(~is_row | (ends - starts > limits.LINE_CHARACTERS)):
        line = block[starts[n] : ends[n]].decode()
        if len(line) > limits.LINE_CHARACTERS:
            raise header.error(first + n, f"the line has more than {limits.LINE_CHARACTERS} characters")
        is_row[n] = _is_row(header, first + n, line)
    if is_row.all():
        return is_row, block
    return is_row, codes[np.repeat(is_row, ends + 1 - starts)].tobytes()


def _first_row(header: Header, stream: IO[str]) -> tuple[int, str]:
    """Return the number and the text of the first line of data, or no text. The lines before it may state units."""
    line = header.line + 1
    has_units = False
    while text := stream.readline(limits.LINE_CHARACTERS + 1):
        if len(text) > limits.LINE_CHARACTERS:
            break
        if _is_row(header, line, text):
            if has_units or not header.take_row_of_units(line, text):
                break
            has_units = True
        line += 1
    return line, text


def _is_row(header: Header, line: int, text: str) -> bool:
    """Pass over empty rows, comments, and the header where logs were joined. A comment may state units."""
    cells = cells_of(text, header.separator)
    if cells and _COMMENT.match(cells[0]):
        header.take_comment(line, text)
        return False
    return bool(cells) and [cells[0].lstrip("\ufeff% "), *cells[1:]] != header.cells


def _is_cut_short(header: Header, rows: list[str]) -> bool:
    """Judge the last of the rows, which has no line end. Editors leave that off too, so it is no proof by itself."""
    *earlier, last = (cells_of(row, header.separator) for row in rows)
    width = len(header.cells)
    if len(last) < width:
        return rows[-1].count(header.separator) < width - 1 or header.separator == " " or width - 1 in header.columns
    if len(last) > width or width - 1 not in header.columns:
        return False
    cell = last[-1].rstrip("\0")
    if cell != last[-1] or not NUMBER.fullmatch(cell):
        return NUMBER.fullmatch(cell + "0") is not None
    if len(earlier) < _ROWS_COMPARED or any(len(cells) != width for cells in earlier):
        return False
    # What is left of a number is a number too. It shows by having fewer decimals than ever, as no other cell has.
    short = [n for n in header.columns if all(_decimals(last[n]) < _decimals(cells[n]) for cells in earlier)]
    return short == [width - 1]


def _decimals(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])


def _split(header: Header, lines: NDArray[np.int64], rows: bytes) -> dict[int, Any]:
    """Return the text of each of our columns, by its place."""
    if header.separator == " ":
        rows = b"\n".join(b" ".join(row.split()) for row in rows.split(b"\n"))
    width = len(header.cells)
    first_row = rows[: rows.index(b"\n")].decode()
    if first_row.endswith(header.separator):  # Some loggers end each cell with the separator.
        width = max(width, first_row.count(header.separator) + 1)
    types = {str(place): pa.string() for place in header.columns}
    types |= {str(place): pa.null() for place in range(len(header.cells), width)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(rows)),
            pyarrow.csv.ParseOptions(delimiter=header.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[""], check_utf8=False
            ),
        )
        # Arrow would let an open quote swallow the next rows, and takes no quote that follows padding for one.
        if len(table) == len(lines) and not (b'"' in rows and b' "' in rows):
            return {place: table[str(place)].combine_chunks() for place in header.columns}
    except pa.ArrowInvalid:
        pass
    # Going row by row is slower, but it bears uneven padding, and finds the line that is at fault.
    cells = [_cells_of_row(header, line, row) for line, row in zip(lines, rows.decode().split("\n")[:-1], strict=True)]
    return {place: pa.array([row[place] for row in cells], pa.string()) for place in header.columns}


def _cells_of_row(header: Header, line: int, row: str) -> list[str]:
    cells = cells_of(row, header.separator)
    width = len(header.cells)
    if len(cells) > width or (len(cells) < width and row.count(header.separator) < width - 1):
        hint = "; decimal commas need another separator" if len(cells) > width and header.separator == "," else ""
        raise header.error(line, f"found {len(cells)} cells, where the header has {width}{hint}")
    return cells + [""] * (width - len(cells))


class _Numbers:
    """Turns the text of columns into SI units, and holds a file to one decimal mark."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._decimal_mark = ""

    def chunk(self, lines: NDArray[np.int64], texts: dict[int, Any]) -> Chunk:
        factors = self._header.factors
        nanoseconds = np.zeros(len(lines), np.int64)
        columns = {}
        for place, column in self._header.columns.items():
            cells, values = self._parsed(lines, column, texts[place])
            columns[column.name] = factors[column.name] * values
            if column.name == TIME.name:
                nanoseconds = self._nanoseconds(lines, cells, values, round(factors[column.name] * SECOND))
        return Chunk(lines, nanoseconds, columns)

    def _parsed(self, lines: NDArray[np.int64], column: Column, written: Any) -> tuple[Any, NDArray[np.float64]]:
        """Return the cells as Arrow can parse them, and their values."""
        cells = written
        try:
            parsed = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            cells = pc.utf8_trim_whitespace(cells)
            cells = pc.replace_substring(pc.replace_substring(cells, "\u2212", "-"), ",", ".")
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
            try:
                parsed = cells.cast(pa.float64())
            except pa.ArrowInvalid as error:
                row = next(n for n, cell in enumerate(cells.to_pylist()) if cell and not NUMBER.fullmatch(cell))
                raise self._not_a_number(lines[row], column, written[row], "a number") from error
        if cells is not written or self._decimal_mark != ".":
            self._check_decimal_mark(lines, column, written)
        values = parsed.to_numpy(zero_copy_only=False)
        if column.finite and not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise self._not_a_number(lines[row], column, written[row], "a finite number")
        return cells, values

    def _not_a_number(self, line: int, column: Column, cell: Any, expected: str) -> UnreadableFileError:
        text = cell.as_py().strip()
        found = f"{text!r:.40}" if text else "empty"
        hint = " without thousands separators" if _GROUPED.fullmatch(text) else ""
        return self._header.error(line, f"{column.name} is {found}; expected {expected}{hint}")

    def _check_decimal_mark(self, lines: NDArray[np.int64], column: Column, written: Any) -> None:
        first_rows = {mark: pc.index(pc.match_substring(written, mark), True).as_py() for mark in ".,"}
        for row, mark in sorted((row, mark) for mark, row in first_rows.items() if row >= 0):
            if self._decimal_mark not in ("", mark):
                raise self._header.error(
                    lines[row],
                    f"{column.name} is '{written[row]}', but the decimal mark so far was '{self._decimal_mark}'",
                )
            self._decimal_mark = mark

    def _nanoseconds(
        self, lines: NDArray[np.int64], cells: Any, values: NDArray[np.float64], unit: int
    ) -> NDArray[np.int64]:
        """Return times, whose unit is `unit` nanoseconds, as integers."""
        values = np.where(np.isnan(values), 0, values)
        is_late = np.abs(values) >= _LATEST / unit
        if is_late.any():
            row = np.argmax(is_late)
            raise self._header.error(
                lines[row],
                f"time is {values[row] / SECOND * unit:g} s; "
                "if it is in another unit, name that in the header, as in 'time [ns]', or with --columns 'time=[ns]'",
            )
        whole = np.floor(values)
        times = whole.astype(np.int64) * unit + np.rint((values - whole) * unit).astype(np.int64)
        # Since 1970 a float's step is 238 ns, so such times are parsed again, as decimals with a last digit of 1 ns.
        again = (np.abs(times) > _FLOAT_IS_EXACT) & (pc.binary_length(cells).fill_null(0).to_numpy() <= _DECIMAL_DIGITS)
        if again.any():
            kind = pa.decimal128(_DECIMAL_DIGITS, round(math.log10(unit)))
            decimals = cells.filter(again).cast(kind, safe=False)
            # These are the low 64 bits.
            times[again] = np.frombuffer(decimals.buffers()[1], np.int64, 2 * len(decimals))[::2]
        return times
