"""A queue of records from one process to another, in a folder of files.

Unlike a pipe it never fills up, so the writer does not wait for the reader, not even when it has finished.
"""

import itertools
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

LENGTH = struct.Struct("<I")  # This goes before each record.
_SEGMENT = 1 << 22  # After this many bytes the next file is begun, so that the reader can delete the last.


class SpoolWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._number = 0
        self._file = self._next_file()

    def put(self, record: bytes) -> None:
        if self._file.tell() >= _SEGMENT:
            self._file.close()
            self._number += 1
            self._file = self._next_file()
        self._file.write(LENGTH.pack(len(record)) + record)
        self._file.flush()

    def is_ahead_by(self, size: int) -> bool:
        """Say whether about this many bytes, or more, are still unread."""
        number = self._number - size // _SEGMENT
        return number >= 0 and _segment(self._folder, number).exists()

    def close(self) -> None:
        self._file.close()

    def _next_file(self) -> IO[bytes]:
        return _segment(self._folder, self._number).open("wb")


def read_spool(folder: Path, has_ended: Callable[[], bool]) -> Iterator[bytes]:
    """Yield each record. When there is none for now, call `has_ended`, which waits a little for the writer to end."""
    is_last = False
    for number in itertools.count():
        path = _segment(folder, number)
        following = _segment(folder, number + 1)
        with path.open("rb") as file:
            while True:
                is_whole = is_last or following.exists()  # This is asked first, since the writer may add to it.
                yield from _whole_records(file)
                if is_whole:
                    break
                is_last = has_ended()
        path.unlink()
        if not following.exists():
            return


def _whole_records(file: IO[bytes]) -> Iterator[bytes]:
    """Read on until the end, or until a record that is only half written."""
    while True:
        start = file.tell()
        head = file.read(LENGTH.size)
        if len(head) == LENGTH.size:
            (length,) = LENGTH.unpack(head)
            record = file.read(length)
            if len(record) == length:
                yield record
                continue
        file.seek(start)
        return


def _segment(folder: Path, number: int) -> Path:
    return folder / str(number)
