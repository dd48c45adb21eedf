"""All that we assume of numba: how kernels are compiled, where their code is kept, and how to hear of compiling.

A kernel is plain scalar Python over arrays, and allocates nothing. That lets us turn numba's reference counting off,
which otherwise costs more than the arithmetic whenever a tuple of arrays is passed on.

The cache builds on private parts of numba, which is why setup.py limits its version.
"""

import contextlib
import fcntl
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

from sim_nodes.core.kernel_keys import key_of
from sim_nodes.core.paths import kernel_cache_dir

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function that Python or another kernel may call."""
    return _compiled(function)


def inner(function: _Function) -> _Function:
    """Compile a function that only other kernels call. Python must never call it, unless the compiler is off.

    Most of the time that numba takes over a kernel with many tables goes into the code that lets Python call it.
    """
    return _compiled(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def inlined(function: _Function) -> _Function:
    """Compile an inner kernel into its callers. A call copies every table's header, which can outweigh the work."""
    return _compiled(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


def _compiled(function: _Function, **options: bool) -> _Function:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(error_model="numpy", _nrt=False, **options)(function)
    if function.__module__.startswith("sim_nodes."):
        compiled._cache = _LazyCache(function)
    return cast(_Function, compiled)


@contextlib.contextmanager
def compiling(what: str) -> Iterator[None]:
    """Say so on stderr if a kernel that is called within is not in the cache.

    This serves the kernels that `sim-nodes warm` leaves to their first use.
    """

    @functools.cache
    def say_once() -> None:
        print(f"Compiling the kernels, once for each version: {what}", file=sys.stderr, flush=True)

    with event.install_listener("numba:compile", _Listener(say_once)):
        yield


def on_compiling(callback: Callable[[], None]) -> None:
    """From now on, call this before any kernel is compiled."""
    event.register("numba:compile", _Listener(callback))


class _Listener(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback

    def on_start(self, _: object) -> None:
        self._callback()

    def on_end(self, _: object) -> None:
        pass


class _LazyCache:
    """A run calls a few dozen of some hundreds of kernels, and only those need their place on disk worked out."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    @functools.cached_property
    def _cache(self) -> "_Cache":
        return _Cache(self._function)


class _Locator:
    """Tells numba where a kernel's code is kept. The folder's name is the whole proof that it is fresh."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._folder = kernel_cache_dir() / key_of(function.__module__)
        self._py_file = file

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return ""


class _CacheFormat(CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(FunctionCache):
    _impl_class = _CacheFormat

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Start only numba's runtime. Its own method first imports all that it can compile, and scipy.linalg."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        """Take turns, or two processes could give one file name to code for different argument types."""
        Path(self.cache_path).mkdir(parents=True, exist_ok=True)
        with Path(self.cache_path, "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            super().save_overload(signature, code)
