"""Our own writers. In the CSV files, numbers are written so that they read back to the same float."""

import importlib.util
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.core.file_kinds import OF_A_RUN, FileKind
from sim_nodes.recording.plugin import RunFile, Writer
from sim_nodes.recording.result import Result
from sim_nodes.vehicle.books import Books

if TYPE_CHECKING:
    from sim_nodes.simulation.records import Frame

_TRACED = ("x", "y", "z", "roll", "pitch", "heading", "speed", "acceleration", "lane", "s", "offset")
# Some spreadsheets begin a cell at a semicolon or tab too, whatever the quotes say.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[ "]*[-=+@\uff0b\uff0d\uff1d\uff20])')


class _OwnWriter(Writer):
    @classmethod
    def file_kind(cls) -> FileKind:
        return OF_A_RUN[cls.name]


class TraceWriter(_OwnWriter):
    """CSV with a row for each entity and tick"""

    name = "trace"
    suffix = ".trace.csv"
    header = ",".join(("time", "entity", *_TRACED)) + "\n"

    def start(self) -> None:
        self._lane_ids = [_cell(id) for id in self.map.lane_ids]

    def text_of_frame(self, frame: "Frame") -> str:
        time = to_seconds(frame.time)
        columns = (frame.entities[column].tolist() for column in (*_TRACED, "present"))
        rows = []
        for name, *state, lane, s, offset, present in zip(frame.names, *columns, strict=True):
            if present:
                position = f"{self._lane_ids[lane]},{s!r},{offset!r}" if lane >= 0 else ",,"
                rows.append(f"{time!r},{_cell(name)},{_numbers(state)},{position}\n")
        return "".join(rows)


class ImuWriter(_OwnWriter):
    """CSV with the IMU's samples"""

    name = "imu"
    suffix = ".imu.csv"
    header = "time,ax,ay,az,gx,gy,gz\n"

    def text_of_frame(self, frame: "Frame") -> str:
        if not frame.imus:
            return ""
        columns = (frame.imus[0][column].tolist() for column in ("time", "acceleration", "angular_velocity"))
        samples = zip(*columns, strict=True)
        return "".join(f"{_numbers([to_seconds(time), *force, *spin])}\n" for time, force, spin in samples)


class BooksWriter(_OwnWriter):
    """CSV with the energy books of each tick"""

    name = "books"
    suffix = ".books.csv"
    header = ",".join(("time", *Books._fields)) + "\n"

    def text_of_frame(self, frame: "Frame") -> str:
        books = frame.ego and frame.ego.books
        return f"{_numbers([to_seconds(frame.time), *books])}\n" if books else ""


class BagWriter(_OwnWriter):
    """MCAP bag with the topics, from which `run --replay` repeats the run"""

    name = "record"
    suffix = ".mcap"

    def open(self, path: Path) -> RunFile:
        from sim_nodes.recording.bag import Bag  # Its libraries take time to load.

        return Bag(path, self._model.settings)


class ReportWriter(_OwnWriter):
    """HTML page with the verdict, a replay and plots"""

    name = "report"
    suffix = ""  # A sweep has one page for all its runs.

    def open(self, path: Path) -> RunFile:
        from sim_nodes.recording.report.run import Report  # Its libraries take time to load.

        return Report(path, Result.undecided(self._model))


class _ViewWriter(Writer):
    @classmethod
    def check_installed(cls) -> None:
        if importlib.util.find_spec("rerun_bindings") is None:  # Another package on PyPI has the name `rerun`.
            raise MissingDependencyError("the view needs Rerun: install this package's [view] extra")


class LiveViewWriter(_ViewWriter):
    """Show the run in 3D, in a browser"""

    name = "view"
    is_live = True

    def connect(self) -> RunFile:
        from sim_nodes.recording.view.feed import LiveFeed  # It loads the compiler.

        return LiveFeed(self._model)


class ViewFileWriter(_ViewWriter, _OwnWriter):
    """The same view as a file of Rerun's, which `sim-nodes view` shows"""

    name = "view_file"
    suffix = ".rrd"

    def open(self, path: Path) -> RunFile:
        from sim_nodes.recording.view.feed import FileFeed  # It loads the compiler.

        return FileFeed(self._model, path)


def _numbers(values: Sequence[float]) -> str:
    return ",".join(map(repr, values))


@lru_cache(maxsize=1 << 17)
def _cell(text: str) -> str:
    """Keep a name from being a formula. A lane's id such as -12 is a number, and stays one."""
    if not re.fullmatch(r"-\d+", text):
        text = _FORMULA_START.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text
