"""The kinds of file that we write, each known by its content. The marks hold for every release's files too."""

import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Content = bytes | mmap.mmap
_HEAD = 1 << 18  # bytes. A report's style sheet comes before its mark.
_TAIL = 1 << 26  # bytes. A long bag's index comes after its mark.
_MCAP_HEADER = rb"\x89MCAP0\r\n\x01.{8}\x04\0\0\0ros2.{4}"
_IMU_COLUMNS = b"time,ax,ay,az,gx,gy,gz"
_WALL_STAMPS = 1e8  # s. No run lasts this long, and every stamp since 1970 is above it.


class FileKind(NamedTuple):
    name: str  # Messages call it this.
    marks: Callable[[Content], bool]  # This is true for the content of such a file.
    members: re.Pattern[str] | None = None  # If the output is a folder, its files get such names.

    def describes(self, path: Path) -> bool:
        """Say whether this is a regular file of this kind. One that cannot be read is of none."""
        try:
            if not path.is_file():
                return False
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return self.marks(content)
        except (OSError, ValueError):  # An empty file cannot be mapped, and a cell may be no number.
            return False


def _begins(pattern: bytes) -> Callable[[Content], bool]:
    return lambda content: bool(re.compile(pattern, re.DOTALL).match(content, 0, _HEAD))


def _imu_rows(content: Content) -> list[list[bytes]] | None:
    """A real IMU's log may have our columns, but seldom our numbers, which are as Python's `repr` writes them."""
    if content[: len(_IMU_COLUMNS) + 1] != _IMU_COLUMNS + b"\n":
        return None
    lines = content[:_HEAD].split(b"\n")
    rows = [line.split(b",") for line in lines[1:-1]]
    readings = (cell for row in rows for cell in row[1:])
    return rows if all(repr(float(cell)).encode() == cell for cell in readings) else None


def _is_filtered_imu(content: Content) -> bool:
    return _imu_rows(content) is not None


def _is_simulated_imu(content: Content) -> bool:
    rows = _imu_rows(content)
    return rows is not None and all(float(row[0]) < _WALL_STAMPS for row in rows)


def _is_filtered_bag(content: Content) -> bool:
    """rosbags wrote it in a folder with the file's own name, so its metadata names it with the suffix twice."""
    if not re.match(_MCAP_HEADER + rb"rosbags|SQLite format 3\0", content[:64], re.DOTALL):
        return False
    mark = re.compile(rb"path: [^\0]{1,600}?\.(mcap|db3)\.\1\b", re.IGNORECASE)
    return bool(mark.search(content, 0, _HEAD) or mark.search(content, max(len(content) - _TAIL, 0)))


def _is_map_plot(content: Content) -> bool:
    """Matplotlib drew it, and its longer side is 13 inches: 936 points, or 1950 pixels less any rounding."""
    pixels = rb"\0\0\x07[\x9d\x9e]"
    sizes = (
        rb"\x89PNG.{8}IHDR(.{4})?" + pixels,
        rb'<\?xml[^>]*>\s*<!DOCTYPE svg[^>]*>\s*<svg [^>]*(width|height)="936pt"',
        rb"%PDF.{0,1000}?/MediaBox \[ 0 0 ([\d.]+ )?936 ",
    )
    is_matplotlibs = b"Matplotlib v" in content[:_HEAD] or b"Matplotlib v" in content[-_HEAD:]
    return is_matplotlibs and any(_begins(size)(content) for size in sizes)


_PLY = rb"ply\nformat ascii 1\.0\nelement vertex \d+\n"
_OBJ = re.escape(b"# List of geometric vertices, with (x, y, z) coordinates.\n")
COMPARISON_MARK = "<!-- sim-nodes compare -->\n"
POINT_CLOUD_MARK = b"# .PCD v0.7 - written by sim_nodes\n"

TRACE = FileKind("a trace", _begins(rb"time,entity,x,y,z,roll,pitch,heading,speed,acceleration,lane,s,offset\n"))
IMU = FileKind("a run's IMU samples", _is_simulated_imu)
BOOKS = FileKind("a run's energy books", _begins(rb"time,H,dH,supplied,external,brake,dissipated,[a-z_,]*\n"))
BAG = FileKind("a run's bag", _begins(_MCAP_HEADER + rb"sim_nodes"))
REPORT = FileKind("a report", _begins(rb'<!DOCTYPE html>\n.*?<script type="application/json" id="data">{"format": '))
VIEW = FileKind("a run's view", _begins(rb"RRF2.{0,200}?\n\tsim_nodes"))
JUNIT = FileKind("a JUnit file", _begins(rb'<\?xml[^>]*>\n<testsuites [^>]*\bname="sim_nodes"'))
RESULTS = FileKind("a results file", _begins(rb'(\xef\xbb\xbf)?\s*{[^\n]*"format": ?"sim_nodes results"'))
COMPARISON = FileKind("a comparison", _begins(re.escape(COMPARISON_MARK.encode())))
SCANS = FileKind("a LiDAR scan", _begins(_PLY + rb"property float32 x\n"), re.compile(r"\d{6,}\.\d{9}\.ply"))
MESH = FileKind("a road mesh", _begins(_OBJ + rb"|" + _PLY + rb"(property double [xyz]\n){3}element face"))
POINT_CLOUD = FileKind("a point cloud map", _begins(re.escape(POINT_CLOUD_MARK)))
MAP_PLOT = FileKind("a map's plot", _is_map_plot)
FILTERED_IMU = FileKind("a filtered IMU log", _is_filtered_imu)
FILTERED_BAG = FileKind("a filtered bag", _is_filtered_bag)
LEARNED_MODEL = FileKind("a learned model", _begins(rb'{\n "format": "sim_nodes learned plant"'))

# These are what a run writes, by the name of the argument.
OF_A_RUN = {
    "trace": TRACE,
    "imu": IMU,
    "books": BOOKS,
    "record": BAG,
    "report": REPORT,
    "view_file": VIEW,
    "junit": JUNIT,
    "results": RESULTS,
    "lidar_folder": SCANS,
}
_ANY_OF_A_RUN = FileKind("a run's output", lambda content: any(kind.marks(content) for kind in OF_A_RUN.values()))


def is_from_a_run(path: Path) -> bool:
    return _ANY_OF_A_RUN.describes(path)
