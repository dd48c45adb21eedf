"""Runs a shell command, and ends every process that it started once our standard input closes.

    python -m sim_nodes.ros.launch.supervisor COMMAND

The input closes however our parent dies. As a subreaper we inherit the orphans below us, so not even a daemon in a
session of its own gets away.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
# The signals are sent in this order, and each has this many seconds to work.
_ESCALATION = ((signal.SIGINT, 5.0), (signal.SIGTERM, 2.0), (signal.SIGKILL, 5.0))


def main(command: str) -> int:
    """Return the command's status, if it fails or leaves nothing running."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # If SIGINT were ignored here, the stack would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shell = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL)
    statuses: dict[int, int] = {}
    with contextlib.suppress(KeyboardInterrupt):
        while _reap(statuses) and not statuses.get(shell.pid):
            input_closed, _, _ = select.select([sys.stdin], [], [], 0.05)
            if input_closed:
                break
    status = statuses.get(shell.pid, 0)
    for number, seconds in _ESCALATION:
        told: set[int] = set()
        deadline = time.monotonic() + seconds
        while _reap(statuses) and time.monotonic() < deadline:
            for pid in _descendants() - told:
                told.add(pid)
                with contextlib.suppress(OSError):
                    os.kill(pid, number)
            time.sleep(0.02)
    return status if status >= 0 else 128 - status


def _reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any is left."""
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        if pid == 0:
            return True
        statuses[pid] = os.waitstatus_to_exitcode(status)


def _descendants() -> set[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            _, _, after_name = stat.read_text(errors="replace").rpartition(")")
            _state, parent_id, *_ = after_name.split()
            parents[int(stat.parent.name)] = int(parent_id)
    found = {os.getpid()}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {os.getpid()}


if __name__ == "__main__":
    os._exit(main(sys.argv[1]))
