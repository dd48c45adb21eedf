"""Where compiled kernels are kept, and how processes take turns at compiling one.

This builds on private parts of numba, which is why setup.py limits its version.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

from sim_nodes.core.kernel_compiler import Compiled, rebuilt_body, reduced_body
from sim_nodes.core.kernel_keys import key_of
from sim_nodes.core.locks import locked
from sim_nodes.core.paths import digest, kernel_cache_dir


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


class _EntryFormat(CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _BodyFormat(_EntryFormat):
    def get_filename_base(self, name: str, flags: str) -> str:
        return super().get_filename_base(f"{name}.body", flags)

    def reduce(self, body: Compiled) -> tuple[Any, ...]:
        return reduced_body(body)

    def rebuild(self, context: Any, payload: tuple[Any, ...]) -> Compiled:
        return rebuilt_body(context, *payload)


class EntryCache(FunctionCache):
    _impl_class = _EntryFormat

    def load_overload(self, signature: Any, context: Any) -> Compiled | None:
        """Start only numba's runtime. Its own method first imports all that it can compile, and scipy.linalg."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, code: Compiled) -> None:
        """Take turns, or two processes could give one file name to code for different argument types."""
        with locked(Path(self.cache_path, "lock")):
            super().save_overload(signature, code)

    def turn_to_compile(self, signature: Any) -> contextlib.AbstractContextManager[None]:
        """A caller's turn encloses those of the kernels that it calls, so two processes never wait for each other."""
        name = digest([self._impl.filename_base.encode(), str(signature).encode()])
        return locked(Path(self.cache_path, f"{name}.lock"))


class BodyCache(EntryCache):
    _impl_class = _BodyFormat
