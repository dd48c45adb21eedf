"""The coordinator's sign of life: a count in a file that it shares with whatever started it.

Only the thread that runs the ticks counts, so the count stops when that thread hangs. It costs no system call.
"""

import contextlib
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

LAYOUT = struct.Struct("Q?")  # The count, and whether the next beat is due within `stall_timeout`.
COMPILING_TIMEOUT = 300.0  # Compiling takes this many seconds on a busy machine, whatever `stall_timeout` is.


def pulse_file(result_file: Path) -> Path:
    return result_file.with_name("pulse")


class Pulse:
    """Without a file, it beats for nobody."""

    def __init__(self, file: Path | None = None) -> None:
        self._shared: mmap.mmap | bytearray = bytearray(LAYOUT.size)
        self._count = 0
        self._slow_blocks = 0
        if file is not None:
            with file.open("r+b") as stream:
                self._shared = mmap.mmap(stream.fileno(), LAYOUT.size)

    def beat(self) -> None:
        self._write(prompt=self._slow_blocks == 0)

    def expect_delay(self) -> None:
        """Say that the next beat may be long in coming."""
        self._write(prompt=False)

    @contextlib.contextmanager
    def slow(self) -> Iterator[None]:
        """Put this round work that may take far longer than a tick, such as loading a map or writing a report."""
        self._slow_blocks += 1
        self.beat()
        try:
            yield
        finally:
            self._slow_blocks -= 1
            self.beat()

    def _write(self, prompt: bool) -> None:
        self._count += 1
        LAYOUT.pack_into(self._shared, 0, self._count, prompt)
