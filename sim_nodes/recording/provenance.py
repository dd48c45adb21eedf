"""What went into a run and what came out, by which a replay or a resumed sweep knows that it is the same run."""

import functools
import hashlib
import importlib.metadata
import os
import platform
import re
from pathlib import Path
from typing import TYPE_CHECKING

from sim_nodes.core.files import sha256_of
from sim_nodes.core.paths import PACKAGE, digest
from sim_nodes.simulation.run_files import input_files
from sim_nodes.simulation.settings import Settings

if TYPE_CHECKING:  # A sweep plans its runs before it loads a compiler.
    from sim_nodes.simulation.records import Frame

_NUMERIC_PACKAGES = ("numpy", "scipy", "numba", "llvmlite", "pyproj")
# The first two keys are x86's, and the others ARM's.
_CPU_FACTS = re.compile(r"^(?:model name|flags|CPU part|Features)\s*:.*", re.MULTILINE)


@functools.cache
def release() -> str:
    """Return a digest of our code. Unlike a version number, it changes with every edit."""
    files = sorted(PACKAGE.rglob("[!.]*.py"))
    return digest(part for file in files for part in (bytes(file.relative_to(PACKAGE)), file.read_bytes()))


def machine() -> dict[str, str]:
    """Return all, apart from our code, that can change the last bits of a result. None of it names the host."""
    cpuinfo = Path("/proc/cpuinfo")
    facts = sorted(set(_CPU_FACTS.findall(cpuinfo.read_text(errors="replace")))) if cpuinfo.exists() else []
    return {
        "CPU": f"{platform.machine()} {digest(fact.encode() for fact in facts)}",
        "core count": str(os.cpu_count()),
        "C library": " ".join(platform.libc_ver()),
        "Python": platform.python_version(),
        **{name: _version(name) for name in _NUMERIC_PACKAGES},
    }


@functools.cache
def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def file_hashes(settings: Settings) -> dict[str, str]:
    """Return the SHA-256 of each input file, catalogs included, by its path."""
    return {str(file): sha256_of(file) for file in sorted(input_files(settings))}


class PathDigest:
    """Of every entity's position in every frame."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def __call__(self, frame: "Frame") -> None:
        for column in "xyz":
            self._hash.update(frame.entities[column].tobytes())

    def text(self) -> str:
        return self._hash.hexdigest()
