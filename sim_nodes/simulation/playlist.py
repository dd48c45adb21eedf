"""The runs that resets step through: each variant of each scenario, and then the first again."""

import os
from collections.abc import Iterator
from pathlib import Path

from sim_nodes.core.errors import SimError, UnreadableFileError
from sim_nodes.core.files import expanded
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.simulation.scenario_paths import check_reachable, is_scenario_path, scenarios_in
from sim_nodes.simulation.settings import RunSettings, Settings
from sim_nodes.simulation.sources import LoadedScenario, load_scenario, scenario_file, settled


class Playlist:
    def __init__(self, given: Settings) -> None:
        self._given = given
        self._at = 0
        self._variant = given.run.variant
        folder = expanded(given.run.scenario)
        self.is_folder = bool(given.run.scenario) and os.path.isdir(folder)  # noqa: PTH112 (Path's may raise)
        self._files = [str(file) for file in scenarios_in(folder)] if self.is_folder else [given.run.scenario]
        if not self._files:
            raise UnreadableFileError(f"{folder}: the folder holds no scenario")
        if self.is_folder:
            self._put_off_broken_files()

    @property
    def given(self) -> Settings:
        """The settings of the current run, before its scenario has had its say."""
        return self._given.updated({"scenario": self._files[self._at], "variant": self._variant})

    def current(self, on_demand: bool = True) -> tuple[Settings, LoadedScenario | None]:
        """`on_demand` says that the caller can measure with a LiDAR or a camera that is off, as Python's can."""
        return _read(self.given, on_demand)

    def runs(self) -> Iterator[tuple[str, int]]:
        """Yield the file and the variant of each run that follows from this one with no reset."""
        first = self._variant
        for file in self._files[self._at :]:
            end = max(self._variants(file), first + 1) if self.is_folder else first + 1
            yield from ((file, variant) for variant in range(first, end))
            first = 0

    def advance(self) -> bool:
        """Move on, and say whether that is to a run that has not had its turn."""
        self._variant += 1
        if self._variant >= self._variants(self._files[self._at]):
            self._at = (self._at + 1) % len(self._files)
            self._variant = 0
        return (self._at, self._variant) != (0, 0)

    def loaded(self, path: Path) -> "Playlist":
        """Return the playlist of another map, scenario or folder of scenarios, with the same settings otherwise."""
        is_map = not scenarios_in(path) if path.is_dir() else not is_scenario_path(path)
        own: dict[str, object] = {"map": path, "scenario": "", "ego": ""} if is_map else {"scenario": path}
        if not is_map and not self._given.run.scenario:
            own["map"] = ""  # It was the world, and no stand-in for the scenarios' own maps.
        return Playlist(self._given.updated({"variant": 0, "set": "", **own}))

    def _put_off_broken_files(self) -> None:
        """Whoever plays the list needs a first run to set itself up. The files before that get their errors last."""
        for place, file in enumerate(self._files):
            try:
                with noting_inputs(apart=True):
                    _read(self._given.updated({"scenario": file, "variant": 0}))
            except SimError:
                continue
            self._files = self._files[place:] + self._files[:place]
            return

    def _variants(self, file: str) -> int:
        try:
            return variants_of(self._given.run.updated({"scenario": file})) if file else 1
        except SimError:  # The error will be this file's result.
            return 1


def variants_of(run: RunSettings) -> int:
    check_reachable(expanded(run.scenario))
    return scenario_file(run).variants


def _read(given: Settings, on_demand: bool = True) -> tuple[Settings, LoadedScenario | None]:
    if given.run.scenario:
        check_reachable(expanded(given.run.scenario))
    scenario = load_scenario(given.run)
    return settled(given, scenario, on_demand), scenario
