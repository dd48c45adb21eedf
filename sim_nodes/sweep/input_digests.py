"""What each run of a sweep has read, so that `--resume` can tell whether its row still holds."""

import functools
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from sim_nodes.core.files import change_stamp

_EDITED = "edited during the run"  # This stands in place of a digest, and so matches none.
_CHUNK_SIZE = 1 << 20  # bytes


class InputDigests:
    """Make one just before a run begins, so that it can tell which files were edited during the run."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._stamps = {file: change_stamp(file) for file in sorted(files)}

    def now(self) -> dict[str, str]:
        """Return each file's digest, by its path from the current folder. One that has been edited since has none."""
        return {
            os.path.relpath(file): _file_digest(file.absolute(), stamp) if change_stamp(file) == stamp else _EDITED
            for file, stamp in self._stamps.items()
        }


def content_digest(chunks: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for chunk in chunks:
        total.update(chunk)
    return total.hexdigest()[:20]


@functools.lru_cache(maxsize=4096)
def _file_digest(file: Path, _stamp: object) -> str:
    """The stamp is an argument only so that the cache misses once the file has changed."""
    try:
        with file.open("rb") as stream:
            return content_digest(iter(lambda: stream.read(_CHUNK_SIZE), b""))
    except OSError:  # The run will meet the same error, and report it.
        return ""
