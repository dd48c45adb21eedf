"""The runs that resets step through: each variant of each scenario, and then the first again."""

from pathlib import Path

from sim_nodes.core.errors import SimError, UnreadableFileError
from sim_nodes.core.files import expanded
from sim_nodes.simulation.scenario_paths import is_scenario_path, scenarios_in
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.sources import Script, scenario_file, script_of, settled


class Playlist:
    def __init__(self, given: Settings) -> None:
        self._given, self._at, self._variant = given, 0, given.run.variant
        folder = expanded(given.run.scenario)
        self.is_folder = bool(given.run.scenario) and folder.is_dir()
        self._files = [str(file) for file in scenarios_in(folder)] if self.is_folder else [given.run.scenario]
        if not self._files:
            raise UnreadableFileError(f"{folder}: the folder holds no scenario")

    @property
    def given(self) -> Settings:
        """The settings of the current run, before its scenario has had its say."""
        return self._given.updated({"scenario": self._files[self._at], "variant": self._variant})

    def current(self) -> tuple[Settings, Script | None]:
        script = script_of(self.given.run)
        return settled(self.given, script), script

    def advance(self) -> bool:
        """Move on, and say whether that is to a run that has not had its turn."""
        self._variant += 1
        if self._variant >= self._variants():
            self._at, self._variant = (self._at + 1) % len(self._files), 0
        return (self._at, self._variant) != (0, 0)

    def loaded(self, path: Path) -> "Playlist":
        """Return the playlist of another map, scenario or folder of scenarios, with the same settings otherwise."""
        is_map = not scenarios_in(path) if path.is_dir() else not is_scenario_path(path)
        own: dict[str, object] = {"map": path, "scenario": "", "ego": ""} if is_map else {"scenario": path}
        if not is_map and not self._given.run.scenario:
            own["map"] = ""  # it was the world, and no stand-in for the scenarios' own
        return Playlist(self._given.updated({"variant": 0, "set": "", **own}))

    def _variants(self) -> int:
        try:
            return scenario_file(self.given.run).variants if self._files[self._at] else 1
        except SimError:  # which has been this file's result
            return 1
