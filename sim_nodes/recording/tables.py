"""The CSV files of a run. Numbers are written so that they read back to the same float."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.files import OutputFile
from sim_nodes.simulation.records import Frame
from sim_nodes.vehicle.port_hamiltonian.books import Books

_TRACED = ("x", "y", "z", "roll", "pitch", "heading", "speed", "acceleration", "lane", "s", "offset")
# Some spreadsheets begin a cell at a semicolon or tab too, whatever the quotes say.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[ "]*[-=+@\uff0b\uff0d\uff1d\uff20])')


class Table:
    """An observer that writes some rows for each frame."""

    columns: Sequence[str]

    def __init__(self, path: Path) -> None:
        self.file = OutputFile(path)
        self.file.write((",".join(self.columns) + "\n").encode())

    def __call__(self, frame: Frame) -> None:
        self.file.write("".join(self.rows(frame)).encode())

    def rows(self, frame: Frame) -> list[str]:
        return []


class TraceTable(Table):
    columns = ("time", "entity", *_TRACED)

    def __init__(self, path: Path, lane_ids: Sequence[str]) -> None:
        super().__init__(path)
        self._lane_ids = [_cell(id) for id in lane_ids]

    def rows(self, frame: Frame) -> list[str]:
        time, entities = to_seconds(frame.time), frame.entities
        rows = []
        columns = (entities[column].tolist() for column in (*_TRACED, "present"))
        for name, *state, lane, s, offset, present in zip(frame.names, *columns, strict=True):
            if not present:
                continue
            position = f"{self._lane_ids[lane]},{s!r},{offset!r}" if lane >= 0 else ",,"
            rows.append(f"{time!r},{_cell(name)},{_numbers(state)},{position}\n")
        return rows


class ImuTable(Table):
    columns = ("time", "ax", "ay", "az", "gx", "gy", "gz")

    def rows(self, frame: Frame) -> list[str]:
        samples = [] if frame.imu is None else frame.imu.tolist()
        return [f"{_numbers([to_seconds(t), *a.tolist(), *w.tolist()])}\n" for t, a, w, *_ in samples]


class BooksTable(Table):
    columns = ("time", *Books._fields)

    def rows(self, frame: Frame) -> list[str]:
        books = frame.ego and frame.ego.books
        return [f"{_numbers([to_seconds(frame.time), *books])}\n"] if books else []


def _numbers(values: Sequence[float]) -> str:
    return ",".join(map(repr, values))


@lru_cache(maxsize=1 << 17)
def _cell(text: str) -> str:
    """Keep a name from being a formula. A lane's id such as -12 is a number, and stays one."""
    if not re.fullmatch(r"-\d+", text):
        text = _FORMULA_START.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text
