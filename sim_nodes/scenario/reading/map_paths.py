"""Finding a scenario's map, which the file may name by a path on somebody else's machine."""

import filecmp
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from sim_nodes.core.errors import InvalidScenarioError
from sim_nodes.core.files import locate
from sim_nodes.road.source import MAP_SUFFIXES, map_file
from sim_nodes.scenario.reading.item import Item

_PACKAGE = re.compile(r"\$\((?:find-pkg-share|ros2 pkg prefix)(?: --share)? +([\w-]+)(?: --share)?\)")
_Fit = tuple[int, int]  # How many names at the end of two paths agree, and how many of their folders do anywhere.


def logic_file_of(item: Item, folders: Sequence[Path]) -> Path:
    """Return the file or folder that a LogicFile means. If none is found, return the path that it gives."""
    try:
        path = item.path("filepath")
    except InvalidScenarioError:  # The map's package may be among the folders, without being installed.
        if found := _search(item, _PACKAGE.sub(r"\1", item.raw("filepath")), folders):
            return found
        raise
    if os.path.exists(path):  # noqa: PTH110 (Path's raises in a home folder that we may not enter)
        return path
    text = item.text("filepath")
    if found := _search(item, text, folders):
        return found
    beside = locate(item.context.substitutions.folder, PureWindowsPath(text).name)
    if beside.suffix.lower() in MAP_SUFFIXES and beside.is_file():
        item.warn(f"{path} does not exist, so the {beside.name} beside the scenario is taken", "filepath")
        return beside
    return path


def _search(item: Item, text: str, folders: Sequence[Path]) -> Path | None:
    """Return the map whose path ends most like `text`."""
    wanted = [name.lower() for name in PureWindowsPath(text).parts if name != ".."]
    if not wanted:
        return None
    fits: dict[Path, _Fit] = {}
    for folder in folders:
        for file in _maps_under(folder, folder.stat().st_mtime_ns):
            fits[file] = _fit(wanted, file)
    best = max(fits.values(), default=(0, 0))
    if not best[0]:
        return None
    first, *others = [file for file, fit in fits.items() if fit == best]
    for other in others:
        if not filecmp.cmp(first, other, shallow=False):
            raise item.error(f"both {first} and {other} fit {text}; give --map, or a narrower --map-path", "filepath")
    # Every map of Autoware's has this name, so it says little.
    if best == (1, 0) and len(wanted) > 1 and wanted[-1] == "lanelet2_map.osm":
        item.warn(f"{first} is taken for {text}, although only its file's name fits", "filepath")
    return first


def _fit(wanted: list[str], file: Path) -> _Fit:
    """What is wanted may be the file, its name without the suffix, as for CARLA's towns, or its folder."""
    *parents, name = [part.lower() for part in file.absolute().parts]
    spellings = [[*parents, name], [*parents, file.stem.lower()]]
    if wanted[-1] == parents[-1] and map_file(file.parent) == file:
        spellings.append(parents)
    return max(_common_end(wanted, parts) for parts in spellings), len(set(wanted[1:-1]) & set(parents[-3:]))


def _common_end(first: list[str], second: list[str]) -> int:
    agree = [a == b for a, b in zip(reversed(first), reversed(second), strict=False)]
    return [*agree, False].index(False)


@lru_cache(maxsize=16)
def _maps_under(folder: Path, _modified: int) -> list[Path]:
    """A suite asks once for each scenario. The time is only in the cache's key."""
    found = []
    seen = set()
    for parent, inner, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        inner[:] = [] if real in seen else sorted(name for name in inner if not name.startswith("."))
        if real not in seen:
            found += [Path(parent, name) for name in sorted(names) if _is_map_name(name)]
        seen.add(real)
    return found


def _is_map_name(name: str) -> bool:
    return name.lower().endswith(MAP_SUFFIXES) and not name.startswith(".")
