"""The runs that were asked for: each variant of each file, with its arguments and its output files."""

import contextlib
import dataclasses
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import InvalidSettingError, SimError, UnreadableFileError
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.output.provenance import input_files
from sim_nodes.output.result import Result
from sim_nodes.road.source import maps_in
from sim_nodes.simulation.scenario_paths import is_scenario_path, scenarios_in
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.sources import scenario_file
from sim_nodes.sweep.runner import Manner
from sim_nodes.wire.graph import OUTPUT_SUFFIXES, Graph, OutputSettings, plan

_BARE_MAP_DURATION = 60.0  # s
SCANS = "lidar_folder"  # the one output that is a setting


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    is_map: bool
    variants: int = 1
    opened: frozenset[Path] = frozenset()  # what was read to count them


class Job(NamedTuple):
    number: int  # in its sweep, from 0
    source: Source
    variant: int
    arguments: dict[str, object]  # of the graph
    outputs: dict[str, str]  # where each goes

    def graph(self, manner: Manner) -> Graph:
        namespace = "" if manner.stack else f"run_{os.getpid()}"  # a stack gets a whole domain
        return plan({**self.arguments, **self.outputs, "namespace": namespace})

    def error(self, reason: str) -> Result:
        return Result(str(self.source.path), self.variant, "error", reason)


class Outcome(NamedTuple):
    number: int
    result: Result
    log: Sequence[str] = ()


class Sweep:
    def __init__(self, paths: Sequence[str], given: Mapping[str, str | None], manner: Manner) -> None:
        if "" in paths:  # as from a variable that is not set; it would stand for all that is under this folder
            raise InvalidSettingError("a path is empty; expected a scenario, a map or a folder")
        self.given = {name: value for name, value in given.items() if value}
        self.report = self.given.pop("report", "")  # one file for all runs, and no part of what a resume must match
        if manner.stack:
            self.given |= {"driver": "external", "wait_for_stack": "true"}
        # A bad flag is one error, not one for each file.
        shared = {name: value for name, value in self.given.items() if name not in ("config", *OutputSettings.specs())}
        self.settings = load_settings(self.given.get("config"), shared)
        if "duration" in self.given and self.settings.pace.duration == 0:
            raise InvalidSettingError(f"duration: got {self.given['duration']}; expected more than 0 s")
        paced = manner.stack and not self.settings.stack.lockstep  # nothing else makes us wait for it
        self.given.setdefault("real_time_factor", str(self.settings.pace.real_time_factor if paced else 0))
        self.manner = manner._replace(stall_timeout=self.settings.pace.stall_timeout)
        self.sources = [self._counted(source) for path in paths for source in _sources(Path(path))]
        self.total = sum(source.variants for source in self.sources)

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

    def inputs(self) -> set[Path]:
        """Return the files that the first variant of each source reads."""
        found: set[Path] = set()
        for source in self.sources:
            found |= {source.path, *source.opened}
            with contextlib.suppress(SimError):
                found |= planned(Job(0, source, 0, self._arguments(source, 0), {}), self.manner)[1]
        return set(filter(os.path.isfile, found))

    def _counted(self, source: Source) -> Source:
        with contextlib.suppress(SimError), noting_inputs() as opened:  # it will be raised again, as this file's result
            if not source.is_map:
                file = scenario_file(self.settings.run.updated({"scenario": source.path}))
                return Source(source.path, False, file.variants, frozenset(opened))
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


def planned(job: Job, manner: Manner) -> tuple[Graph, set[Path]]:
    """Return the job's graph, with the files that its run will read and the folders of the packages that it names."""
    with noting_inputs() as noted:
        graph = job.graph(manner)
    cloud = [Path(graph.settings.run.map).with_name("pointcloud_map.pcd")] if manner.stack else []
    return graph, set(filter(os.path.exists, {*noted, *input_files(graph.settings), *cloud, *job.source.opened}))


def _sources(path: Path) -> list[Source]:
    if not path.is_dir():
        return [Source(path, is_map=not is_scenario_path(path))]
    files = scenarios_in(path)
    if not files and not maps_in(path):
        raise UnreadableFileError(f"{path}: the folder holds no scenario and no map")
    return [Source(file, is_map=False) for file in files] or [Source(path, is_map=True)]
