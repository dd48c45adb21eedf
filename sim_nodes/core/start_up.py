"""A quick start for our own processes. These measures reach the whole process, so a user's program gets none."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

_is_ours = False
_has_kernels = False


def own_process() -> None:
    """Declare that this process is one of ours, and no user's program."""
    global _is_ours
    _is_ours = True
    # numpy's threads would spin while we start, and a process that has threads cannot fork its nodes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def is_own_process() -> bool:
    return _is_ours


@contextlib.contextmanager
def importing(kernels: bool = True) -> Iterator[None]:
    """Put this round heavy imports. They make many objects and no garbage."""
    global _has_kernels
    if _has_kernels or not _is_ours:
        yield
        return
    gc.disable()
    try:
        if kernels:
            _has_kernels = True  # Nothing heavy is imported after them.
            _import_numba()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_numba() -> None:
    """Import numba without coverage, which it would load only to see whether that is on."""
    is_hidden = sys.modules.setdefault("coverage", None) is None  # type: ignore[arg-type]
    try:
        import numba  # noqa: F401
    finally:
        if is_hidden:
            del sys.modules["coverage"]
