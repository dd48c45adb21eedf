"""Where prepared scenery is kept. A name covers the inputs and the code, so an entry is never stale."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sim_nodes.core.paths import PACKAGE, cache_dir, digest
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.source import cached_map_path

_LIFETIME = 30 * 24 * 3600  # An entry is deleted after this many seconds without use, since a cloud's is large.


def entry_path(road_map: RoadMap, inputs: object, suffix: str) -> Path:
    """Return the place of what follows from this map and from `inputs`, which count by their `repr`."""
    # The file may have been edited since it was loaded, so the lanes in memory count too.
    lanes = digest(road_map.tables.knots[axis].tobytes() for axis in "xyz")
    parts = cached_map_path(road_map.path).name, lanes, repr(inputs), _code()
    return cache_dir() / "scenery" / (digest(part.encode() for part in parts) + suffix)


@contextlib.contextmanager
def held(entry: Path) -> Iterator[None]:
    """Wait until no other process works on this entry, so that many nodes or workers prepare it only once."""
    entry.parent.mkdir(exist_ok=True)
    is_new = not entry.exists()
    with entry.with_suffix(".lock").open("w") as lock:  # Opening the lock dates the entry's last use.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_new:
            _drop_unused(entry.parent)
        yield


def _drop_unused(folder: Path) -> None:
    for lock in folder.glob("*.lock"):
        with contextlib.suppress(OSError):
            if time.time() - lock.stat().st_mtime > _LIFETIME:
                for file in folder.glob(f"{lock.stem}.*"):
                    file.unlink()


@cache
def _code() -> str:
    return digest(path.read_bytes() for path in sorted((PACKAGE / "scenery").rglob("*.py")))
