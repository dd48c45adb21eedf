"""Driving logs: what a fit reads, and what can be wrong with it."""

import itertools
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.csv_columns import TIME, Column, mapped
from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array

_LENGTH = {"m": 1.0}
_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_SPEED = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
COLUMNS = (
    Column("x", (), _LENGTH, finite=False),
    Column("y", (), _LENGTH, finite=False),
    Column("heading", ("yaw", "psi"), _ANGLE, finite=False),
    Column("vx", ("speed",), _SPEED, finite=False),
    Column("vy", (), _SPEED, finite=False),
    Column("yaw_rate", ("r", "wz"), {f"{unit}/s": factor for unit, factor in _ANGLE.items()}, finite=False),
    Column("steering_cmd", ("steering", "steer", "delta_cmd"), _ANGLE, finite=False),
    Column("acceleration_cmd", ("acceleration", "accel", "a_cmd"), {"m/s²": 1.0, "g": 9.80665}, finite=False),
    Column("z", (), _LENGTH, required=False, finite=False),
)
_LONGEST_INTERVAL = 0.25  # s. The median interval between rows may be this long.
_GAP = 5  # A gap is this many usual intervals, and at least 0.1 s.
_JUMP = 5.0  # m. A jump is a move this much longer than the speed explains.
_LARGEST = np.array([1e8, 1e8, 1e6, 200, 200, 50, 1e3, 1e3, 1e8])  # Each column's values may be this large.

# These are places in `COLUMNS`. The state's places hold in every array of states, and in the models' own state.
X, Y, HEADING, VX, VY, YAW_RATE, STEERING, ACCELERATION, Z = range(len(COLUMNS))
POSITION = slice(X, Y + 1)
TWIST = slice(VX, YAW_RATE + 1)
STATE = slice(X, YAW_RATE + 1)
COMMANDS = slice(STEERING, ACCELERATION + 1)


class Log(NamedTuple):
    """A row's commands acted since the row before it."""

    name: str
    times: Array  # s since the first row
    values: Array  # This has a column for each of `COLUMNS`.
    lines: Array | None = None  # These say where the rows are in a text file.

    def place(self, row: int) -> str:
        return f"{self.name} at {self.times[row]:.2f} s" if self.lines is None else f"{self.name}:{self.lines[row]}"

    def rows(self, chosen: slice | Array) -> "Log":
        lines = None if self.lines is None else self.lines[chosen]
        return Log(self.name, self.times[chosen], self.values[chosen], lines)


def read_csv_log(path: Path, mapping: str = "", warn: Callable[[str], None] = warnings.warn) -> Log:
    """Read a log whose header `mapping`, the text of --columns, may explain."""
    from sim_nodes.core.csv_reading import read_table  # Arrow loads slowly, and a bag has no need of it.

    table = read_table(path, mapped((TIME, *COLUMNS), mapping), warn)
    stamps = table.nanoseconds
    values = np.column_stack([table[c.name] if c.name in table else np.zeros(len(table)) for c in COLUMNS])
    return Log(str(path), (stamps - stamps[0]) / SECOND, values, table.lines)


def unbroken_parts(log: Log, warn: Callable[[str], None] | None = None) -> list[Log]:
    """Return the stretches between gaps, jumps and NaN. Those are errors, unless there is a `warn` to tell of them."""
    goes_back = np.diff(log.times) < 0
    if goes_back.any():
        row = int(np.argmax(goes_back))
        back = log.times[row] - log.times[row + 1]
        raise UnusableLogError(f"{log.place(row + 1)}: time goes back by {back:g} s; give each run as a log of its own")
    log = log.rows(np.diff(log.times, prepend=-math.inf) > 0)
    if len(log.times) < 2:
        raise UnusableLogError(f"{log.name}: time stands still, or there is only one row")
    usual = float(np.median(np.diff(log.times)))
    if usual > _LONGEST_INTERVAL:
        raise UnusableLogError(
            f"{log.name}: the rows are {usual:g} s apart; expected at most {_LONGEST_INTERVAL} s. "
            "If time is in another unit, name that in the header, as in 'time [ms]'"
        )

    def report(rows: Array, cause: str) -> None:
        text = f"{log.place(rows[0])}: {cause}"
        if len(rows) > 1:
            text += f" (and {len(rows) - 1} more like it)"
        if warn is None:
            raise UnusableLogError(f"{text}; mend the log, or fit round it with --skip-gaps")
        warn(f"{text}; skipped")

    in_range = np.abs(log.values) <= _LARGEST
    if not in_range.all():
        rows = np.flatnonzero(~in_range.all(axis=1))
        column = int(np.argmin(in_range[rows[0]]))
        value = log.values[rows[0], column]
        found = "NaN or empty" if math.isnan(value) else f"{value:g}"
        report(rows, f"{COLUMNS[column].name} is {found}")
        log = log.rows(np.flatnonzero(in_range.all(axis=1)))
    steps = np.diff(log.times)
    moves = np.hypot(*np.diff(log.values[:, POSITION], axis=0).T)
    gaps = steps > max(_GAP * usual, 0.1)
    jumps = ~gaps & (moves > _JUMP + np.abs(log.values[1:, VX]) * steps)
    if gaps.any():
        rows = np.flatnonzero(gaps)
        report(rows + 1, f"a gap of {steps[rows[0]]:.3g} s, where rows are usually {usual:.3g} s apart")
    if jumps.any():
        rows = np.flatnonzero(jumps)
        report(rows + 1, f"the position jumps by {moves[rows[0]]:.1f} m")
    cuts = [0, *(np.flatnonzero(gaps | jumps) + 1), len(log.times)]
    return [log.rows(slice(a, b)) for a, b in itertools.pairwise(cuts) if b - a > 1]
