"""PCD files, in ASCII, binary or compressed form."""

import contextlib
import io
import itertools
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.file_kinds import POINT_CLOUD_MARK
from sim_nodes.core.files import chunks_of, write_whole
from sim_nodes.core.tables import Array

_HEADER_LINES = 100
_LINE_BYTES = 10_000
_SIZES = struct.Struct("<II")  # Compressed data begins with its own size, and then the size that it expands to.


def point_count(path: Path) -> int:
    """Return how many points the header promises."""
    with path.open("rb") as file:
        return _header(path, file).points


def read_points(path: Path) -> Array:
    """Return x, y and z of each point, as rows of the file's own type. Some may be NaN."""
    with path.open("rb") as file:
        header = _header(path, file)
        if header.points == 0:
            return np.zeros((0, 3))
        if header.data == Encoding.ASCII:
            return _ascii_points(path, file, header)
        _check_length(path, file, header)
        file.seek(0)
        with _damage_reported(path):
            rows = PointCloud.from_fileobj(file).pc_data
    return np.column_stack([rows[axis] for axis in "xyz"])


def write_points(path: Path, points: Array) -> None:
    """Write Autoware's PointXYZI, in binary form. Our surfaces have no material, so the intensity is 0."""
    content = io.BytesIO()
    content.write(POINT_CLOUD_MARK)
    PointCloud.from_xyzi_points(np.pad(points, ((0, 0), (0, 1)))).save(content, Encoding.BINARY)
    write_whole(path, content.getvalue())


def _header(path: Path, file: IO[bytes]) -> MetaData:
    """Read up to the first byte of the data."""
    lines: list[str] = []
    for line in itertools.islice(iter(lambda: file.readline(_LINE_BYTES), b""), _HEADER_LINES):
        lines.append(line.decode("utf-8-sig", "replace").strip())
        if lines[-1].startswith("DATA") and line.endswith(b"\n"):
            break
    else:
        if any(line.startswith(("# .PCD", "VERSION", "FIELDS")) for line in lines):
            raise UnreadableFileError(f"{path}: the file is truncated; it ends within its header")
        raise UnreadableFileError(f"{path}: not a PCD file, which begins with a header of VERSION, FIELDS and so on")
    try:
        header = MetaData.parse_header(lines)
        names = header.build_dtype().names or ()
    except (ValueError, LookupError) as error:
        problem = " ".join(str(error).splitlines()[1:3]).partition("[")[0] or str(error)
        raise UnreadableFileError(f"{path}: not a header of PCD 0.7 ({' '.join(problem.split()):.120})") from error
    if not {"x", "y", "z"} <= set(names):
        raise UnreadableFileError(f"{path}: its fields are {' '.join(header.fields):.120}; expected x, y and z")
    return header


def _ascii_points(path: Path, file: IO[bytes], header: MetaData) -> Array:
    """pypcd4 takes only single spaces, where PCL takes tabs and trailing spaces too."""
    columns = [(header.build_dtype().names or ()).index(axis) for axis in "xyz"]
    start = file.tell()
    try:
        with _damage_reported(path), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # numpy warns of a file without rows, which is refused below.
            points = np.loadtxt(file, usecols=columns, ndmin=2)
    except UnreadableFileError:
        rows = sum(chunk.count(b"\n") for chunk in chunks_of(path, start))
        if rows < header.points:
            raise _truncated(path, f"{rows} of its {header.points} points") from None
        raise
    if len(points) < header.points:
        raise _truncated(path, f"{len(points)} of its {header.points} points")
    return points


def _check_length(path: Path, file: IO[bytes], header: MetaData) -> None:
    """The library would return the points that are there, without a word."""
    size = path.stat().st_size - file.tell()
    point_size = header.build_dtype().itemsize
    if header.data == Encoding.BINARY:
        if size < header.points * point_size:
            raise _truncated(path, f"{size // point_size} of its {header.points} points")
        return
    if size < _SIZES.size:
        raise _truncated(path, "none of its points")
    compressed, expanded = _SIZES.unpack(file.read(_SIZES.size))
    if size - _SIZES.size < compressed:
        raise _truncated(path, f"{size - _SIZES.size} of its {compressed} compressed bytes")
    if expanded != header.points * point_size:
        raise UnreadableFileError(f"{path}: the file is damaged; its data is not that of {header.points} points")


def _truncated(path: Path, what: str) -> UnreadableFileError:
    return UnreadableFileError(f"{path}: the file is truncated; it has {what}, so copy or download it again")


@contextlib.contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RuntimeError) as error:
        raise UnreadableFileError(f"{path}: the file is damaged ({error!s:.120})") from error
