"""Smoothed maps on disk. One process builds a map, while any others that need it wait.

A file holds the length of a packed record, that record, and then the bytes of its large arrays. Those go straight
between the file and their tables, so that a large map is never in memory twice.
"""

import contextlib
import fcntl
import functools
import io
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sim_nodes.core.errors import InvalidMapError, UnwritableFileError
from sim_nodes.core.files import OutputFile
from sim_nodes.core.garbage import without_collecting
from sim_nodes.core.packing import Packer
from sim_nodes.core.tables import Array, dtype_of
from sim_nodes.geo.reference import GeoReference
from sim_nodes.geometry.grid import Slot
from sim_nodes.road.description import (
    Area,
    Controller,
    Lane,
    LaneKind,
    MapDescription,
    MapObject,
    Marking,
    Outline,
    Regulation,
)
from sim_nodes.road.drivable import DrivableArea, Edge, Polygon
from sim_nodes.road.lanes import Knot, LaneRow, NearbyLane, Road, StopLine
from sim_nodes.road.opendrive import layout
from sim_nodes.road.opendrive.records import RoadInfo, RoadRecords, SignalInfo, Span
from sim_nodes.road.surface import Surface

_LARGE_ARRAY = 1 << 16  # bytes
_ELSEWHERE = -1  # In a packed record, a list that begins with this stands for a large array.
_LENGTH_BYTES = 8

Parts = tuple[MapDescription, Road, DrivableArea, tuple[Outline, ...], RoadRecords | None]


class _MapPacker(Packer):
    def __init__(self) -> None:
        super().__init__(
            [
                *(
                    MapDescription,
                    Lane,
                    LaneKind,
                    Regulation,
                    MapObject,
                    Marking,
                    Controller,
                    GeoReference,
                    Road,
                    Surface,
                ),
                *(Outline, RoadRecords, layout.Layout, RoadInfo, SignalInfo, Span, Area, DrivableArea),
            ],
            [*map(dtype_of, (LaneRow, Knot, StopLine, NearbyLane, Slot, Edge, Polygon)), *map(dtype_of, layout.ROWS)],
        )
        self._large: list[Array] = []

    def write(self, parts: Parts, write: Callable[[Any], object]) -> None:
        self._large = []
        record = self.pack(parts)
        write(len(record).to_bytes(_LENGTH_BYTES, "little"))
        write(record)
        for array in self._large:
            write(_bytes_of(np.ascontiguousarray(array)))

    def read(self, file: io.BufferedIOBase) -> Parts:
        self._large = []
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        parts: Parts = self.unpack(file.read(min(int.from_bytes(file.read(_LENGTH_BYTES), "little"), size)))
        if file.tell() + sum(array.nbytes for array in self._large) != size:
            raise ValueError("the file is not as long as its record says")
        for array in self._large:
            file.readinto(_bytes_of(array))
        return parts

    def _to_list(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.nbytes >= _LARGE_ARRAY:
            self._large.append(value)
            return [_ELSEWHERE, value[:0], len(value)]
        return super()._to_list(value)

    def _from_list(self, items: list[Any]) -> Any:
        if items[0] != _ELSEWHERE:
            return super()._from_list(items)
        _, empty, length = items
        self._large.append(np.empty((length, *empty.shape[1:]), empty.dtype))
        return self._large[-1]


def _bytes_of(array: Array) -> Any:
    return array.reshape(-1).view(np.uint8).data


def smoothed_map(file: Path, cached: Path) -> Parts:
    """Return a map's parts from its place in the cache. If that is absent or damaged, it is built first."""
    try:
        parts = _read(cached)
        if parts is None:
            with _turn_to_build(cached), without_collecting():
                parts = _read(cached) or _build(file, cached)
    except MemoryError:
        raise InvalidMapError(
            f"{file}: out of memory while loading the map; give the process more, or cut out the part that you need"
        ) from None
    return parts


def _read(cached: Path) -> Parts | None:
    with contextlib.suppress(OSError, ValueError, TypeError, IndexError), cached.open("rb") as stream:
        return _MapPacker().read(stream)
    return None


def _build(file: Path, cached: Path) -> Parts:
    """The result is read back, so that the first run has the very same types and bits as those after it."""
    from sim_nodes.road.reading import read_map  # It brings in scipy, which loads slowly.

    @functools.cache
    def say_once(stage: str) -> None:
        print(f"Preparing the map {file}, once: {stage}", file=sys.stderr, flush=True)

    parts = read_map(file, say_once)
    try:
        _write(parts, cached)
    except UnwritableFileError:
        stream = io.BytesIO()
        _MapPacker().write(parts, stream.write)
        return _MapPacker().read(stream)
    del parts
    with cached.open("rb") as written:
        return _MapPacker().read(written)


def _write(parts: Parts, cached: Path) -> None:
    output = OutputFile(cached)
    try:
        _MapPacker().write(parts, output.write)
        output.commit()
    finally:
        output.discard()


@contextlib.contextmanager
def _turn_to_build(cached: Path) -> Iterator[None]:
    """Wait until no other process is building this map. Where the cache takes no lock, each builds its own."""
    path = cached.with_suffix(".lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(path.open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            stack.callback(path.unlink, missing_ok=True)
        yield
