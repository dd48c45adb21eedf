"""The files that a run is to write. Each is named by the argument that has its writer's name."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from sim_nodes.core.file_kinds import OF_A_RUN
from sim_nodes.core.files import expanded, is_stream
from sim_nodes.core.outputs import Output
from sim_nodes.core.plugins import Plugins
from sim_nodes.core.settings import Spec
from sim_nodes.recording.plugin import Writer

_NO_PLUGINS = Plugins()


@dataclasses.dataclass(frozen=True)
class Outputs:
    paths: Mapping[str, str] = dataclasses.field(default_factory=dict)  # They are by the writers' names.
    live: tuple[str, ...] = ()  # These writers are switched on, and have no file.

    @property
    def arguments(self) -> dict[str, object]:
        return {**self.paths, **dict.fromkeys(self.live, True)}

    def of_run(self, number: int) -> "Outputs":
        """Return the files of a graph's run, counted from 1. After the first, a name has the number in it."""
        if number == 1:
            return self
        return Outputs({name: _numbered(path, number) for name, path in self.paths.items()}, self.live)


def output_specs(plugins: Plugins = _NO_PLUGINS) -> dict[str, Spec]:
    """Return each writer's argument. Its help is the first line of the writer's docstring."""
    return {
        name: Spec(False if writer.is_live else "", (writer.__doc__ or "").partition("\n")[0], "", 0, 0, ())
        for name, writer in plugins.of(Writer).items()
    }


def outputs_among(arguments: Mapping[str, object], plugins: Plugins) -> Outputs:
    specs = output_specs(plugins)
    given = {name: spec.check(name, arguments[name]) for name, spec in specs.items() if arguments.get(name)}
    paths = {name: value for name, value in given.items() if isinstance(value, str)}
    return Outputs(paths, live=tuple(name for name, value in given.items() if value is True))


def named_outputs(paths: Mapping[str, str | None], plugins: Plugins = _NO_PLUGINS) -> list[Output]:
    """Return a command's output files, from their paths by the arguments' names."""
    kinds = OF_A_RUN | {name: writer.file_kind() for name, writer in plugins.of(Writer).items()}
    return [Output(name, path, kinds[name]) for name, path in paths.items() if path]


def _numbered(path: str, number: int) -> str:
    if is_stream(expanded(path)):
        return path
    file = Path(path)
    return str(file.parent / f"{file.stem}.{number}{file.suffix}")
