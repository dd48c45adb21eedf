"""Which files a run reads, and where they are on a worker that was sent copies."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

MIRROR = "SIM_NODES_MIRROR"  # This variable names a folder that stands for the root of the sender's disk.
_noted: ContextVar[set[Path] | None] = ContextVar("noted", default=None)


@contextlib.contextmanager
def noting_inputs(apart: bool = False) -> Iterator[set[Path]]:
    """Collect the paths that are read in the block. A block round this one gets them too, unless this is `apart`."""
    paths: set[Path] = set()
    token = _noted.set(paths)
    try:
        yield paths
    finally:
        _noted.reset(token)
        if not apart:
            note_inputs(*paths)


def note_inputs(*paths: Path) -> None:
    """`read_bytes` calls this. So must whatever answers from a cache in place of reading."""
    noted = _noted.get()
    if noted is not None:
        noted.update(paths)


def mirrored(path: Path) -> Path:
    """Return the copy of a file or folder that the sender knows by this absolute path, if there is one."""
    root = os.environ.get(MIRROR)
    if not root or not path.is_absolute():
        return path
    copy = Path(root + str(path))
    return copy if copy.exists() else path
