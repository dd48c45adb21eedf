"""Waiting until a stack has done all that our last messages gave it to do.

DDS keeps no order between topics, and an executor that finds two messages waiting picks one by its own rule. So in
lockstep we let the stack come to rest between the sensors, the state and the clock. A message that is on its way always
has a thread that is ready to run. The stack is therefore at rest if none of its threads is ready, and if none of its
processes has used the CPU while we looked.
"""

import contextlib
import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_REFRESH = 0.5  # We look for new processes and threads this often, in seconds.
_SHORTEST_SLEEP = 1e-4  # s
_LONGEST_SLEEP = 2e-3  # s
_WORKING = (b"R", b"D")  # These are the states of a thread that runs, is ready to, or waits for a disk.
_libc = ctypes.CDLL(None)


class IdleStack:
    """It watches a process with its descendants, and this process's other threads, which deliver what they send."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._stat_files: list[str] = []
        self._cpu_clocks: list[int] = []
        self._refreshed = -_REFRESH

    def wait(self, timeout: float, show_life: Callable[[], None]) -> bool:
        """Say whether it came to rest in time. We sleep meanwhile, so that it has the cores."""
        if time.monotonic() > self._refreshed + _REFRESH:
            self._refresh()
        waited = 0.0
        while not self._is_idle():
            show_life()
            if waited > timeout:
                return False
            began = time.monotonic()
            time.sleep(min(max(waited / 4, _SHORTEST_SLEEP), _LONGEST_SLEEP))
            waited += min(time.monotonic() - began, 0.1)  # A time for which we were suspended does not count.
        return True

    def _is_idle(self) -> bool:
        before = self._cpu_time()
        return not any(map(_is_working, self._stat_files)) and self._cpu_time() == before

    def _cpu_time(self) -> int:
        total = 0
        for clock in self._cpu_clocks:
            with contextlib.suppress(OSError):  # The process has ended.
                total += time.clock_gettime_ns(clock)
        return total

    def _refresh(self) -> None:
        processes = list(_tree(self._root))
        threads = [thread for process in processes for thread in _threads(process)]
        threads += [thread for thread in _threads(os.getpid()) if thread.name != str(threading.get_native_id())]
        self._stat_files = [str(thread / "stat") for thread in threads]
        self._cpu_clocks = []
        for process in processes:
            clock = ctypes.c_int()
            if _libc.clock_getcpuclockid(process, ctypes.byref(clock)) == 0:
                self._cpu_clocks.append(clock.value)
        self._refreshed = time.monotonic()


def _threads(process: int) -> list[Path]:
    try:
        return list(Path(f"/proc/{process}/task").iterdir())
    except OSError:
        return []


def _tree(root: int) -> Iterator[int]:
    yield root
    for thread in _threads(root):
        with contextlib.suppress(OSError):
            for child in (thread / "children").read_text().split():
                yield from _tree(int(child))


def _is_working(stat_file: str) -> bool:
    try:
        descriptor = os.open(stat_file, os.O_RDONLY)
        try:
            stat = os.read(descriptor, 64)
        finally:
            os.close(descriptor)
    except OSError:  # The thread has ended.
        return False
    return stat.rpartition(b")")[2][1:2] in _WORKING
