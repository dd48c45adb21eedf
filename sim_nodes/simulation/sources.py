"""A run's scenario file, and the settings that follow from it. Light enough to use before any compiler is loaded."""

import dataclasses
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.files import expanded
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.inputs import note_inputs
from sim_nodes.core.named_settings import groups_in
from sim_nodes.core.plugins import load_plugins
from sim_nodes.core.settings import When
from sim_nodes.road.source import is_opendrive, map_file
from sim_nodes.scenario.controllers import checked_controllers, controllers_of, missing_ego
from sim_nodes.scenario.dialect import ASAM, DIALECTS, TIER_IV, Dialect
from sim_nodes.scenario.entities import SETTING_OF_PROPERTY, ScenarioEntities, entities_of, steering_of
from sim_nodes.scenario.model.entities import Controller, ScenarioObject
from sim_nodes.scenario.model.storyboard import Scenario
from sim_nodes.scenario.reading.reader import ScenarioFile
from sim_nodes.scenario.stack_topics import reads_topics
from sim_nodes.simulation.settings import RunSettings, Settings, describe, refuse, settings_from

_OF_THE_EGO = ("plant", "learned", "kinematic", "commands", "driving", "imu", "gnss", "lidar", "camera")


@dataclasses.dataclass(frozen=True)
class LoadedScenario(Immutable):
    """One variant of a scenario file, as it is to be played."""

    definition: Scenario
    entities: ScenarioEntities
    dialect: Dialect


def scenario_file(run: RunSettings) -> ScenarioFile:
    path = expanded(run.scenario)
    key = path, run.package_path, run.set, not run.map
    if not _opened(*key).is_current:
        _opened.cache_clear()
    file = _opened(*key)
    note_inputs(*file.paths)
    return file


def load_scenario(run: RunSettings) -> LoadedScenario | None:
    if not run.scenario:
        for name in ("set", "ego", "variant"):
            if getattr(run, name):
                raise InvalidSettingError(f"{name}: it applies to a scenario, and there is none")
        return None
    file = scenario_file(run)
    if run.variant >= file.variants:
        raise InvalidSettingError(f"variant: got {run.variant}; {run.scenario} has {file.variants}, counted from 0")
    definition = file.read(run.variant, run.seed)
    dialect = DIALECTS.get(run.dialect)
    if dialect is None:
        dialect = ASAM if is_opendrive(run.map or definition.logic_file or "") else TIER_IV
    entities = entities_of(definition, dialect, run.ego)
    plugins = load_plugins(run.plugins)
    warnings = checked_controllers(definition, entities, dialect, plugins, stack_drives=run.driver == "external")
    warnings += _checked_pass_criteria(definition, entities, dialect)
    definition = dataclasses.replace(definition, warnings=(*definition.warnings, *warnings))
    return LoadedScenario(definition, entities, dialect)


def settled(settings: Settings, scenario: LoadedScenario | None, on_demand: bool = True) -> Settings:
    """Return the settings with the map's file named, and the ego's size and sensors as the scenario says.

    They are refused if some have no effect on this run. `on_demand` is as for `Settings.without_effect`.
    """
    refuse(without_effect(settings, scenario, on_demand))
    if scenario is None:
        return settings.updated({"map": map_file(settings.run.map)})
    logic_file = scenario.definition.logic_file
    if not settings.run.map and (logic_file is None or not logic_file.exists()):
        found = f"{logic_file} does not exist" if logic_file else "it has no LogicFile"
        raise UnreadableFileError(f"{scenario.definition.path}: there is no map: {found}; name one with --map")
    file = map_file(settings.run.map, scenario.definition.map_name) if settings.run.map else map_file(str(logic_file))
    settings = settings.updated({"map": file})
    ego = scenario.entities.ego
    if ego is None:
        return _without_ego(settings, scenario)
    for controller in _egos_controllers(scenario):
        for name, when in _with_sensors_of(controller, settings).without_effect(on_demand=on_demand).items():
            for p in controller.properties:
                if SETTING_OF_PROPERTY.get(p.name) == name:
                    settings = settings.noting(f"{p.where}: {describe({p.name: when})}")
    return _as_the_ego_is(settings, ego)


def without_effect(settings: Settings, scenario: LoadedScenario | None, on_demand: bool = True) -> dict[str, When]:
    """Return the settings that are off their defaults to no effect, but for those whose values the scenario gives."""
    found = settings.without_effect(on_demand=on_demand)
    if not (found and scenario and scenario.entities.ego):
        return found
    ego = scenario.entities.ego
    given = settings.values()
    derived = _as_the_ego_is(settings.reset(found), ego).values()
    return {name: when for name, when in found.items() if given[name] != derived[name]}


def replayable(recorded: Mapping[str, object]) -> dict[str, object]:
    """Return a bag's settings, with those that had no effect on its run at their defaults.

    An earlier release may have accepted what this one refuses. `scenario` must be where the file now is, and
    `plugins` must be the user's and not the bag's. What is no setting is passed through.
    """
    known = settings_from({"plugins": recorded.get("plugins", "")}).values()
    settings = settings_from({name: value for name, value in recorded.items() if name in known})
    scenario = load_scenario(settings.run)
    if scenario and not scenario.entities.has_ego:
        driver = settings.run.driver if reads_topics(scenario.definition) else "builtin"
        settings = settings.updated({"driver": driver, "lockstep": False})
    # Resetting one setting may leave another without effect.
    while found := without_effect(settings, scenario, on_demand=False):
        settings = settings.reset(found)
    for section, idle in settings.extras_without_effect():
        if any(idle.values()):
            groups = groups_in(section.EXTRAS, getattr(section, section.EXTRAS))
            kept = {name: {k: v for k, v in (groups[name] or {}).items() if k not in idle[name]} for name in groups}
            settings = settings.updated({section.EXTRAS: kept})
    return {**recorded, **{name: value for name, value in settings.values().items() if name in recorded}}


def _checked_pass_criteria(definition: Scenario, entities: ScenarioEntities, dialect: Dialect) -> list[str]:
    """Refuse a criterion by which we cannot judge the ego. Return a warning if there is no ego to judge."""
    criteria = definition.pass_criteria
    if criteria and not entities.has_ego:
        return [f"{criteria[0].where}: its criteria judge an ego, and it has none: {missing_ego(definition, dialect)}"]
    for criterion in criteria:
        if criterion.requirement is None:
            raise criterion.error(f"{criterion.name} is not supported; remove it, and bound a measure with --require")
    return []


def _without_ego(settings: Settings, scenario: LoadedScenario) -> Settings:
    path = scenario.definition.path
    remedy = missing_ego(scenario.definition, scenario.dialect)
    # A stack that only publishes what the scenario reads needs no ego. Lockstep would wait for its commands.
    if settings.run.driver == "external" and (settings.stack.lockstep or not reads_topics(scenario.definition)):
        raise InvalidSettingError(f"{path}: there is a stack (driver:=external), but no ego for it to drive: {remedy}")
    # These are not refused, so that one configuration serves a folder in which only some scenarios have an ego.
    given = settings.values()
    defaults = settings.defaults().values()
    names = ["model", "sensors", *(name for section in _OF_THE_EGO for name in settings.sections()[section].specs())]
    if unused := [name for name in names if given[name] != defaults[name]]:
        return settings.noting(f"{', '.join(unused)}: no effect on {path}, as it has no ego: {remedy}")
    return settings


def _as_the_ego_is(settings: Settings, ego: ScenarioObject) -> Settings:
    if settings.vehicle.ego_size == "scenario":
        wheel_base, lock = steering_of(ego)
        settings = settings.updated({"wheel_base": wheel_base, "max_steer_angle": lock})
    return _with_sensors_of(ego.controller, settings) if ego.controller else settings


def _egos_controllers(scenario: LoadedScenario) -> list[Controller]:
    return [
        controller
        for name, controller in controllers_of(scenario.definition, scenario.entities)
        if scenario.entities.is_ego(name)
    ]


def _with_sensors_of(controller: Controller, settings: Settings) -> Settings:
    for p in controller.properties:
        try:
            if p.name in SETTING_OF_PROPERTY:
                settings = settings.updated({SETTING_OF_PROPERTY[p.name]: p.value})
        except InvalidSettingError as error:
            raise p.error(f"{p.name}, which sets {error}") from None
    return settings


@lru_cache(maxsize=1)  # The variants of a file are run one after another.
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
