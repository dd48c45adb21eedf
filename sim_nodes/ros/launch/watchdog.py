"""Watches the coordinator, which watches every other node."""

import time
from pathlib import Path

from sim_nodes.ros.graph import COORDINATOR
from sim_nodes.ros.nodes.pulse import COMPILING_TIMEOUT, LAYOUT, pulse_file

_LONGEST_GAP = 0.1  # A longer time between two looks, in seconds, means that we were suspended too.
_LOADING_FACTOR = 30


class Watchdog:
    """Make one before the coordinator starts, and call `stall` many times a second."""

    def __init__(self, result_file: Path, stall_timeout: float) -> None:
        self._file = pulse_file(result_file)
        self._file.write_bytes(bytes(LAYOUT.size))
        self._stall_timeout = stall_timeout
        self._loading_timeout = max(_LOADING_FACTOR * stall_timeout, COMPILING_TIMEOUT)
        self._count = 0
        self._silent_for = 0.0
        self._stopped_for = 0.0
        self._queued_at_beat = 0.0
        self._looked = time.monotonic()

    def stall(self, pid: int) -> str:
        """Return the reason to end the run if the coordinator, with this process id, has stalled."""
        now = time.monotonic()
        passed = min(now - self._looked, _LONGEST_GAP)
        self._looked = now
        count, prompt = LAYOUT.unpack(self._file.read_bytes())
        if count != self._count:
            self._count = count
            self._silent_for = 0.0
            self._stopped_for = 0.0
            self._queued_at_beat = _time_queued(pid)
            return ""
        self._silent_for += passed
        self._stopped_for = self._stopped_for + passed if _is_stopped(pid) else 0.0
        # A process that has been stopped is not loading anything.
        timeout = self._stall_timeout if prompt or self._stopped_for > self._stall_timeout else self._loading_timeout
        # On a crowded machine it may be waiting for a core, which is no fault of its own.
        queued = max(_time_queued(pid) - self._queued_at_beat, 0.0)
        return f"{COORDINATOR} stopped answering for {timeout:g} s" if self._silent_for - queued > timeout else ""


def _time_queued(pid: int) -> float:
    """Return the seconds for which the process's main thread has waited for a core, if the kernel counts them."""
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
    except OSError:
        return 0.0


def _is_stopped(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] in (b"T", b"t")
    except OSError:
        return False
