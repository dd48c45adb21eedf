"""Which files a path or a folder offers as scenarios."""

import collections
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

import yaml

from sim_nodes.core import limits
from sim_nodes.core.errors import SimError, UnreadableFileError
from sim_nodes.core.files import is_lfs_pointer, read_bytes
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.core.yaml_reading import compose
from sim_nodes.scenario.reading.reader import is_scenario

_YAML_SUFFIXES = (".yaml", ".yml")
_SCENARIO_SUFFIXES = (*_YAML_SUFFIXES, ".xosc")
_EXTENSION = re.compile(r"\.(?![vV]\d)[A-Za-z][A-Za-z0-9]{0,4}")  # A folder may have a version, as suite.v2 has.


def is_scenario_path(path: Path) -> bool:
    return path.suffix.lower() in (*_SCENARIO_SUFFIXES, ".xml")


def scenarios_in(folder: Path) -> list[Path]:
    """Return the scenarios in and under a folder, each once. What may be or hold one, but cannot be read, is there too.

    Links are followed last, so that a file goes by its own name if that is under the folder too.
    """
    check_reachable(folder)
    found: list[Path] = []
    seen: set[str] = set()
    links = collections.deque([folder])
    with noting_inputs(apart=True):  # A file that is only looked at is no input.
        while links:
            found += _walk(links.popleft(), seen, links)
    return sorted(found)


def check_reachable(path: Path) -> None:
    """Raise if `path` is a dangling link, lies where we may not look, or is a folder that we may not list."""
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            _entries(path)
    except (OSError, ValueError) as error:
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
            raise UnreadableFileError(f"{path}: the folder cannot be read (permission denied)") from error
        read_bytes(path)  # This names the cause.


def _walk(path: Path, seen: set[str], links: collections.deque[Path]) -> Iterator[Path]:
    if (real := os.path.realpath(path)) in seen:
        return
    try:
        entries = _entries(path) if stat.S_ISDIR(path.stat().st_mode) else None
    except OSError:
        # Without an extension, a link that leads nowhere may have led to a folder of scenarios.
        may_be_folder = os.path.isdir(path) or not _EXTENSION.fullmatch(path.suffix)  # noqa: PTH112
        if may_be_folder or path.suffix.lower() in _SCENARIO_SUFFIXES:
            seen.add(real)
            yield path
        return
    if entries is None:
        if _may_be_scenario(path):
            seen.add(real)
            yield path
        return
    seen.add(real)
    for entry in entries:
        if entry.is_symlink():
            links.append(entry)
        else:
            yield from _walk(entry, seen, links)


def _entries(folder: Path) -> list[Path]:
    """Return what a folder holds that is not hidden. It raises unless we may both list and enter the folder."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    if entries:
        entries[0].lstat()
    return entries


def _may_be_scenario(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix == ".xml":
        return _has_scenario_root(file) and is_scenario(file)
    if suffix in _YAML_SUFFIXES:
        return is_scenario(file) or _is_remnant(file)
    return suffix in _SCENARIO_SUFFIXES and is_scenario(file)


def _has_scenario_root(file: Path) -> bool:
    """Most XML files are something else, so a broken one counts only if it begins as a scenario."""
    try:
        content = read_bytes(file, limits.SCENARIO_BYTES)
    except SimError:
        return is_lfs_pointer(file)
    return b"<OpenSCENARIO" in content.replace(b"\0", b"")  # UTF-16 has zeros between the letters.


def _is_remnant(file: Path) -> bool:
    """Comments alone, or bare text, are valid YAML. They are also what is left of a scenario that was cut short."""
    document = compose(file, read_bytes(file, limits.SCENARIO_BYTES), limits.ALIASED_VALUES)
    if isinstance(document, yaml.SequenceNode):  # A stray dash makes a list of a scenario.
        entries = [item for item in document.value if isinstance(item, yaml.MappingNode)]
        return any(key.value == "OpenSCENARIO" for entry in entries for key, _ in entry.value)
    return not isinstance(document, yaml.MappingNode)
