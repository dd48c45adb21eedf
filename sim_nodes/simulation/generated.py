"""Scenarios and roads that the scenariogeneration package has built, written to files so that they can be read."""

import copy
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from xml.etree import ElementTree

from sim_nodes.core.errors import InvalidSettingError

_SUFFIXES = {"OpenSCENARIO": ".xosc", "OpenDRIVE": ".xodr"}
_PATH_ATTRIBUTES = {"LogicFile": "filepath", "ScenarioFile": "filepath", "Directory": "path"}


@runtime_checkable
class Document(Protocol):
    """An `xosc.Scenario`, an `xosc.ParameterValueDistribution` or an `xodr.OpenDrive`."""

    def get_element(self) -> ElementTree.Element: ...


@runtime_checkable
class Generator(Protocol):
    """A `ScenarioGenerator`, which has a road and a scenario for each of its permutations."""

    def generate(self, generation_folder: str) -> tuple[list[str], list[str]]: ...


class GeneratedFiles:
    """Its files last as long as it does."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def path_of(self, given: Any) -> Any:
        """Return the file or folder for what the package has built, and anything else as it is."""
        if isinstance(given, Generator):
            folder = self._new_folder()
            scenarios, _ = given.generate(str(folder))
            for number, file in enumerate(map(Path, filter(None, scenarios))):
                # A folder is played in the order of its names, in which 10 comes before 2.
                _write(ElementTree.parse(file).getroot(), file.with_name(f"{number:06}_{file.name}"), file.parent)
                file.unlink()
            return folder / "xosc"
        if not isinstance(given, Document):
            return given
        root = copy.deepcopy(given.get_element())
        if root.tag not in _SUFFIXES:
            raise InvalidSettingError(
                f"got the type {type(given).__name__}; expected an xosc.Scenario or an xodr.OpenDrive"
            )
        file = self._new_folder() / f"generated{_SUFFIXES[root.tag]}"
        _write(root, file, Path.cwd())
        return file

    def _new_folder(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="sim_nodes_"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return Path(tempfile.mkdtemp(dir=self._folder))


def _write(root: ElementTree.Element, file: Path, home: Path) -> None:
    """A relative path starts from `home` if it leads anywhere from there, and otherwise from the current folder."""
    for tag, name in _PATH_ATTRIBUTES.items():
        for element in root.iter(tag):
            text = element.get(name, "")
            if text and not text.startswith("$"):
                element.set(name, str(home / text if (home / text).exists() else Path.cwd() / text))
    for header in root.iter("header"):
        header.attrib.pop("date", None)  # The same road is then the same file, and is smoothed only once.
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
