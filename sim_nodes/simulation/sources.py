"""A run's scenario file, and the settings that follow from it. Light enough to use before any compiler is loaded."""

import dataclasses
import os
from functools import lru_cache
from pathlib import Path

from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.files import expanded
from sim_nodes.core.inputs import note_inputs
from sim_nodes.road.source import is_opendrive, map_file
from sim_nodes.scenario.cast import SETTING_OF_PROPERTY, Cast, cast_of, steering_of
from sim_nodes.scenario.dialect import ASAM, DIALECTS, TIER_IV, Dialect
from sim_nodes.scenario.model.storyboard import Scenario
from sim_nodes.scenario.reading.reader import ScenarioFile
from sim_nodes.simulation.settings import RunSettings, Settings


@dataclasses.dataclass(frozen=True)
class Script:
    scenario: Scenario
    cast: Cast
    dialect: Dialect


def scenario_file(run: RunSettings) -> ScenarioFile:
    path = expanded(run.scenario)
    key = path, run.package_path, run.set, not run.map
    if not _opened(*key).is_current:
        _opened.cache_clear()
    file = _opened(*key)
    note_inputs(*file.paths)
    return file


def script_of(run: RunSettings) -> Script | None:
    if not run.scenario:
        for name in ("set", "ego", "variant"):
            if getattr(run, name):
                raise InvalidSettingError(f"{name}: it applies to a scenario, and there is none")
        return None
    file = scenario_file(run)
    if run.variant >= file.variants:
        raise InvalidSettingError(f"variant: got {run.variant}; {run.scenario} has {file.variants}, counted from 0")
    scenario = file.read(run.variant, run.seed)
    dialect = DIALECTS.get(run.dialect) or (ASAM if is_opendrive(run.map or scenario.logic_file or "") else TIER_IV)
    return Script(scenario, cast_of(scenario, dialect, run.ego), dialect)


def settled(settings: Settings, script: Script | None) -> Settings:
    """Return the settings with the map's file named, and the ego's size and sensors as the scenario says."""
    if script is None:
        return settings.updated({"map": map_file(settings.run.map)})
    scenario = script.scenario
    if not settings.run.map and (scenario.logic_file is None or not scenario.logic_file.exists()):
        found = f"{scenario.logic_file} does not exist" if scenario.logic_file else "it has no LogicFile"
        raise UnreadableFileError(f"{scenario.path}: there is no map: {found}; name one with --map")
    values: dict[str, object] = {"map": map_file(settings.run.map or str(scenario.logic_file))}
    if not script.cast.has_ego:
        return settings.updated(values)
    ego = script.cast.objects[0]
    if settings.vehicle.ego_size == "scenario":
        values["wheel_base"], values["max_steer_angle"] = steering_of(ego)
    for p in ego.controller.properties if ego.controller else ():
        try:
            if p.name in SETTING_OF_PROPERTY:
                settings = settings.updated({SETTING_OF_PROPERTY[p.name]: p.value})
        except InvalidSettingError as error:
            raise p.error(f"{p.name}, which sets {error}") from None
    return settings.updated(values)


@lru_cache(maxsize=1)  # the variants of a file are run one after another
def _opened(path: Path, package_path: str, assignments: str, own_map: bool) -> ScenarioFile:
    overrides = {}
    for assignment in filter(str.strip, assignments.split(";")):
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InvalidSettingError(f"set: got '{assignment}'; expected NAME=VALUE")
        overrides[name.strip()] = value
    folders = [expanded(folder) for folder in package_path.split(os.pathsep) if folder]
    for folder in folders:
        if not folder.is_dir():
            raise InvalidSettingError(f"package_path: {folder} is no folder")
    return ScenarioFile(path, folders, overrides, own_map=own_map)
