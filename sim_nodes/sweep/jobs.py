"""The runs that were asked for: each variant of each file, with its arguments and its output files."""

import contextlib
import dataclasses
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import InvalidSettingError, SimError, UnreadableFileError
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.core.outputs import Output, check_files
from sim_nodes.messages.graph import OUTPUT_SUFFIXES, Graph, OutputSettings, named_outputs, plan
from sim_nodes.recording.result import Result
from sim_nodes.road.source import maps_in
from sim_nodes.simulation.playlist import variants_of
from sim_nodes.simulation.run_files import files_among, input_files, map_files, named_inputs, scan_outputs
from sim_nodes.simulation.scenario_paths import is_scenario_path, scenarios_in
from sim_nodes.simulation.settings import load_settings
from sim_nodes.sweep.runner import RunOptions

_BARE_MAP_DURATION = 60.0  # s
SCANS = "lidar_folder"  # the one output that is a setting


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    is_map: bool
    variants: int = 1


class Job(NamedTuple):
    number: int  # in its sweep, from 0
    source: Source
    variant: int
    arguments: dict[str, object]  # of the graph
    outputs: dict[str, str]  # where each goes

    def graph(self, options: RunOptions) -> Graph:
        namespace = "" if options.stack else f"run_{os.getpid()}"  # a stack gets a whole domain
        return plan({**self.arguments, **self.outputs, "namespace": namespace})

    def error(self, reason: str) -> Result:
        return Result(str(self.source.path), self.variant, "error", reason)


class Outcome(NamedTuple):
    number: int
    result: Result
    log: Sequence[str] = ()
    inputs: dict[str, str] | None = None  # a digest for each file that the run read


class Sweep:
    def __init__(self, paths: Sequence[str], given: Mapping[str, str | None], options: RunOptions) -> None:
        if "" in paths:  # as from a variable that is not set; it would stand for all that is under this folder
            raise InvalidSettingError("a path is empty; expected a scenario, a map or a folder")
        self.given = {name: value for name, value in given.items() if value}
        self.report = self.given.pop("report", "")  # one file for all runs, and no part of what a resume must match
        if options.stack:
            self.given |= {"driver": "external", "wait_for_stack": "true"}
        # A bad flag is one error, not one for each file.
        shared = {name: value for name, value in self.given.items() if name not in ("config", *OutputSettings.specs())}
        self.settings = load_settings(self.given.get("config"), shared)
        if "duration" in self.given and self.settings.pace.duration == 0:
            raise InvalidSettingError(f"duration: got {self.given['duration']}; expected more than 0 s")
        paced = options.stack and not self.settings.stack.lockstep  # nothing else makes us wait for it
        self.given.setdefault("real_time_factor", str(self.settings.pace.real_time_factor if paced else 0))
        self.options = options._replace(stall_timeout=self.settings.pace.stall_timeout)
        self.sources = [self._counted(source) for path in paths for source in _sources(Path(path))]
        self.total = sum(source.variants for source in self.sources)
        self._first_variants: dict[Source, tuple[set[Path], dict[str, str]]] = {}

    def jobs(self) -> Iterator[Job]:
        number, taken = 0, Counter[str]()
        for source in self.sources:
            for variant in range(source.variants):
                name = source.path.stem + (f"_{variant}" if source.variants > 1 else "")
                while taken[name]:  # files of one name in two folders
                    taken[name] += 1
                    name += f".{taken[name]}"
                taken[name] = 1
                yield Job(number, source, variant, self._arguments(source, variant), self._outputs(name))
                number += 1

    def check_outputs(self, shared: Sequence[Output]) -> None:
        """Check every run's files, together with those that are for all runs."""
        outputs = itertools.chain(shared, self._outputs_of_runs())
        if first := next(outputs, None):
            check_files(itertools.chain([first], outputs), self._inputs())

    def not_done(self, job: Job, verdict: str, reason: str) -> Result:
        """Return the result of a run that has none. A first variant has its modifiers, as its name depends on them."""
        modifiers = self._first_variant(job.source)[1] if job.variant == 0 else {}
        return Result(str(job.source.path), job.variant, verdict, f"not done: {reason}", modifiers=modifiers)

    def _outputs_of_runs(self) -> Iterator[Output]:
        if not self._outputs("").keys() - {"report"}:
            return
        for job in self.jobs():
            yield from scan_outputs(
                job.outputs.get(SCANS, ""), "" if job.source.is_map else job.source.path, job.variant
            )
            yield from named_outputs({name: job.outputs.get(name) for name in OUTPUT_SUFFIXES})

    def _inputs(self) -> Iterator[Path]:
        """Reading a million variants would take hours, so only each source's first is read.

        Another can only add a catalog, a map or a projector file. No output is of those kinds, so none replaces one.
        """
        yield from named_inputs(self.settings.run, self.given.get("config", ""))
        for source in self.sources:
            yield from map_files(source.path) if source.is_map else [source.path]
            yield from self._first_variant(source)[0]

    def _first_variant(self, source: Source) -> tuple[set[Path], dict[str, str]]:
        """Return the files that it reads, and its modifiers."""
        if source not in self._first_variants:
            files, graph = files_read(Job(0, source, 0, self._arguments(source, 0), {}), self.options)
            modifiers = dict(graph.script.scenario.modifiers) if isinstance(graph, Graph) and graph.script else {}
            self._first_variants[source] = files, modifiers
        return self._first_variants[source]

    def _counted(self, source: Source) -> Source:
        with contextlib.suppress(SimError):  # It will be raised again, as this file's result.
            if not source.is_map and not os.path.isdir(source.path):  # noqa: PTH112
                return Source(source.path, False, variants_of(self.settings.run.updated({"scenario": source.path})))
        return source

    def _arguments(self, source: Source, variant: int) -> dict[str, object]:
        arguments: dict[str, object] = {name: v for name, v in self.given.items() if name not in OUTPUT_SUFFIXES}
        arguments |= {"paused": False, "keep_alive": False}
        if source.is_map:
            return arguments | {"map": source.path, "duration": self.settings.pace.duration or _BARE_MAP_DURATION}
        return arguments | {"scenario": source.path, "variant": variant}

    def _outputs(self, name: str) -> dict[str, str]:
        """With several runs, what was given names a folder."""
        given = {**self.given, SCANS: self.settings.lidar.lidar_folder}
        names = {output: name + suffix for output, suffix in OUTPUT_SUFFIXES.items()} | {SCANS: name}
        if self.total == 1:
            given["report"], names["report"] = self.report, name
        return {
            output: str(Path(given[output], file)) if self.total > 1 else given[output]
            for output, file in names.items()
            if given.get(output)
        }


def planned(job: Job, options: RunOptions) -> tuple[Graph, set[Path]]:
    """Return the job's graph, with the files that its run will read and the folders of the packages that it names."""
    with noting_inputs() as noted:
        graph = job.graph(options)
    cloud = [Path(graph.settings.run.map).with_name("pointcloud_map.pcd")] if options.stack else []
    return graph, input_files(graph.settings, [*noted, *cloud]) | set(filter(os.path.isdir, noted))


def files_read(job: Job, options: RunOptions) -> tuple[set[Path], Graph | Exception]:
    """Return the files that the job reads, and its graph. If it is refused, return those read until then, and why."""
    with noting_inputs() as noted:
        try:
            graph, paths = planned(job, options)
        except Exception as error:
            return files_among([job.source.path, *noted]), error
    return set(filter(os.path.isfile, paths)), graph


def _sources(path: Path) -> list[Source]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
        return [Source(path, is_map=not is_scenario_path(path))]
    files = scenarios_in(path)
    if not files and not maps_in(path):
        raise UnreadableFileError(f"{path}: the folder holds no scenario and no map")
    return [Source(file, is_map=False) for file in files] or [Source(path, is_map=True)]
