"""Which files a path or a folder offers as scenarios."""

from pathlib import Path

from sim_nodes.scenario.reading.reader import is_scenario

_SCENARIO_SUFFIXES = (".yaml", ".yml", ".xosc")


def is_scenario_path(path: Path) -> bool:
    return path.suffix.lower() in (*_SCENARIO_SUFFIXES, ".xml")


def scenarios_in(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in _SCENARIO_SUFFIXES and path.is_file())
    return sorted(filter(is_scenario, files))
