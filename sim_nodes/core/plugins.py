"""Plug-ins: classes that are found by their kind and name, whether they are ours or a user's.

They come from our own modules, from the entry-point group `sim_nodes.plugins`, and from the `plugins` setting.
Nothing is registered globally, so a run sees the same plug-ins in every process that is given its settings.
"""

import contextlib
import dataclasses
import importlib
import importlib.metadata
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from sim_nodes.core.errors import InvalidSettingError, ScenarioAbortedError, SimError
from sim_nodes.core.files import expanded
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.inputs import note_inputs
from sim_nodes.core.paths import digest
from sim_nodes.core.settings import Section, When, items_of

ENTRY_POINTS = "sim_nodes.plugins"
PLUGIN_FAILURES = (Exception, SystemExit)  # A plug-in that calls sys.exit(0) must not make a run look green.
ROS_NAME = r"[A-Za-z](_?[A-Za-z0-9])*"  # A name of this form serves for a node, a parameter or a frame.


class Plugin:
    """The base of each kind. A subclass of a kind that has a `name` of its own is a plug-in."""

    kind: ClassVar[str]  # What messages call this kind, such as "sensor".
    built_in: ClassVar[tuple[str, ...]] = ()  # The modules that hold our own plug-ins of this kind.
    name_pattern: ClassVar[str] = r"\S(.*\S)?"
    name: ClassVar[str]
    Settings: ClassVar[type[Section]] = Section

    def __init_subclass__(cls) -> None:
        """Check the declaration while the error can still give its line, and spare users a decorator."""
        name = vars(cls).get("name", "unnamed")
        if not (isinstance(name, str) and re.fullmatch(cls.name_pattern, name)):
            raise TypeError(f"a {cls.kind} cannot be called {name!r:.40}; try a name such as my_part_2")
        if not (isinstance(cls.Settings, type) and issubclass(cls.Settings, Section)):
            raise TypeError(f"the Settings of {cls.__name__} must extend Section")
        if "__dataclass_fields__" not in vars(cls.Settings):
            dataclasses.dataclass(frozen=True)(cls.Settings)
        for field in dataclasses.fields(cls.Settings):
            if "spec" not in field.metadata:
                raise TypeError(f"declare it as `{field.name}: float = setting(1.0, 'What it does')`")

    @classmethod
    def when(cls) -> When | None:
        """Return the condition without which the plug-in takes no part in a run, if the settings alone tell."""
        return None


_Plugin = TypeVar("_Plugin", bound=Plugin)


@dataclasses.dataclass(frozen=True)
class Plugins(Immutable):
    """The plug-ins that one run can use. `sections` holds those that are not ours, with the run's settings for each."""

    sections: Mapping[type[Plugin], Section] = dataclasses.field(default_factory=dict)

    def of(self, kind: type[_Plugin]) -> dict[str, type[_Plugin]]:
        """Return the registry of one kind: its classes by name, our own first."""
        found: dict[str, type[_Plugin]] = {}
        for plugin in (*_built_in(kind.built_in), *self.sections):
            if issubclass(plugin, kind) and found.setdefault(plugin.name, plugin) is not plugin:
                raise InvalidSettingError(f"plugins: there are two of the {kind.kind} '{plugin.name}'; rename one")
        return found

    def settings_of(self, plugin: type[Plugin]) -> Any:
        return self.sections.get(plugin) or plugin.Settings()


class PluginError(ScenarioAbortedError):
    """A plug-in has raised an exception, or has given an answer that cannot be used."""


@contextlib.contextmanager
def blaming(plugin: Plugin | type[Plugin]) -> Iterator[None]:
    """Turn an exception in a user's plug-in into an error that names it, with the line of its file."""
    try:
        yield
    except PLUGIN_FAILURES as error:
        if isinstance(error, PluginError) or _is_ours(plugin):
            raise
        file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = f" at {file}:{own[-1].lineno}" if own else ""
        cause = str(error) if isinstance(error, SimError) else f"{type(error).__name__}: {error}"
        raise PluginError(f"the {plugin.kind} '{plugin.name}' failed{place}: {' '.join(cause.split())}") from error


def load_plugins(sources: str) -> Plugins:
    """Import the installed plug-ins and those of the `plugins` setting, and return them with default settings."""
    classes = list(_installed())
    for source in items_of(sources):
        module = _imported(source)
        for kind in vars(module).values():
            is_own = isinstance(kind, type) and issubclass(kind, Plugin) and kind.__module__ == module.__name__
            if is_own and "name" not in vars(kind) and not kind.__subclasses__():
                raise InvalidSettingError(f"plugins: {kind.__name__} in {source} has no `name`")
        found = _others_plugins(module)
        if not found:
            raise InvalidSettingError(f"plugins: {source} has no class with a `name` that extends sim_nodes.plugins")
        classes += found
    return Plugins({plugin: plugin.Settings() for plugin in classes})


def plugin_files(sources: str) -> Iterator[Path]:
    """Yield the file of each item of the `plugins` setting. The modules among them have been imported."""
    for source in items_of(sources):
        if source.endswith(".py"):
            yield expanded(source)
        elif file := getattr(sys.modules.get(source), "__file__", None):
            yield Path(file)


def _plugins_in(objects: Iterable[object]) -> list[type[Plugin]]:
    return [item for item in objects if isinstance(item, type) and issubclass(item, Plugin) and "name" in vars(item)]


def _others_plugins(module: ModuleType) -> list[type[Plugin]]:
    """A module may import one of our plug-ins to extend it, which does not make that one its own."""
    return [plugin for plugin in _plugins_in(vars(module).values()) if not _is_ours(plugin)]


def _is_ours(plugin: Plugin | type[Plugin]) -> bool:
    return plugin.__module__.startswith("sim_nodes.")


@cache
def _built_in(modules: tuple[str, ...]) -> list[type[Plugin]]:
    """A module may hold its plug-ins in a tuple, if it makes them from a table."""
    found = []
    for name in modules:
        for item in vars(importlib.import_module(name)).values():
            found += _plugins_in(item if isinstance(item, tuple) else [item])
    return found


@cache
def _installed() -> tuple[type[Plugin], ...]:
    classes: list[type[Plugin]] = []
    for entry in sorted(importlib.metadata.entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            target = entry.load()
        except PLUGIN_FAILURES as error:
            raise _failure(f"the installed plug-in {entry.value}", error) from error
        classes += _others_plugins(target) if isinstance(target, ModuleType) else _plugins_in([target])
    return tuple(classes)


def _imported(source: str) -> ModuleType:
    try:
        return _imported_file(expanded(source)) if source.endswith(".py") else importlib.import_module(source)
    except PLUGIN_FAILURES as error:
        raise _failure(source, error) from error


def _imported_file(path: Path) -> ModuleType:
    """The module is named for its content, so an edited file is run again, and a copy elsewhere is the same module."""
    note_inputs(path)
    code = path.read_bytes()
    name = f"_sim_nodes_plugin_{digest([code])}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _failure(source: str, error: BaseException) -> InvalidSettingError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = f" (line {frames[0].lineno})" if frames else ""
    hint = "; separate several with semicolons" if "," in source else ""
    return InvalidSettingError(f"plugins: cannot load {source}{place}: {type(error).__name__}: {error}{hint}")
