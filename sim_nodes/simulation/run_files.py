"""The files that a run reads, and the folder that gets its scans."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from sim_nodes.core import file_kinds
from sim_nodes.core.errors import SimError
from sim_nodes.core.files import expanded
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.core.outputs import Output
from sim_nodes.core.plugins import plugin_files
from sim_nodes.road.source import map_file, projector_info_path
from sim_nodes.scenery.settings import casts_rays
from sim_nodes.scenery.source import CLOUD_METADATA, cloud_files, scenery_of
from sim_nodes.simulation.settings import RunSettings, Settings
from sim_nodes.simulation.sources import load_scenario


def input_files(settings: Settings, noted: Iterable[Path] | None = None) -> set[Path]:
    """Return the files that a run with these settings reads.

    `noted` is what was opened while the run was planned. Without it the scenario is read again, for its catalogs.
    """
    if noted is None:
        with noting_inputs() as noted:
            load_scenario(settings.run)
    values = [*settings.values().values(), *(imu.imu_yaml for imu in settings.imu.devices.values())]
    named = [expanded(value) for value in values if isinstance(value, str) and value]
    named += plugin_files(settings.run.plugins)
    of_the_map = [*map_files(settings.run.map), *scenery_files(settings)]
    return files_among([*named, *noted]) | set(filter(os.path.isfile, of_the_map))


def scenery_files(settings: Settings) -> list[Path]:
    """Return the files of the point cloud and the mesh, if a sensor may look at them."""
    if not casts_rays(settings.run.sensors):
        return []
    scenery = scenery_of(settings.scenery, map_file(settings.run.map))
    return [*scenery.cloud_files, *scenery.mesh_files]


def has_scenery_to_prepare(settings: Settings) -> bool:
    """A plug-in may never cast a ray, so for one the scenery waits until it does."""
    return bool({"lidar", "camera"} & set(settings.run.sensor_nodes) and scenery_files(settings))


def localiser_files(map: str | Path) -> list[Path]:
    """Return the map folder's point cloud and its index, which a stack may read whether or not we do."""
    with contextlib.suppress(SimError):
        file = map_file(map)
        return [*cloud_files("", file), file.with_name(CLOUD_METADATA)]
    return []


def files_among(paths: Iterable[Path]) -> set[Path]:
    """Return the regular files, less what runs have written.

    No run reads that. It only lies among the catalogs, or has a name such as `lidar` that a setting has too.
    """
    files = set(filter(os.path.isfile, paths))  # Unlike pathlib, os.path never raises on odd text.
    return {file for file in files if not file_kinds.is_from_a_run(file)}


def map_files(map: str | Path) -> list[Path]:
    """Return a map's file, and its projector file whether or not that exists."""
    with contextlib.suppress(SimError, OSError, ValueError):  # Loading the map will say what is wrong with it.
        file = map_file(map)
        return [file, projector_info_path(file)]
    return []


def named_inputs(run: RunSettings, config: str = "") -> list[Path]:
    """Return the inputs that the user has named, whatever they hold and whether or not they exist."""
    paths = [expanded(name) for name in (run.scenario, config, *config.split(os.pathsep)) if name]
    paths += plugin_files(run.plugins)
    return [path for path in paths if not os.path.isdir(path)] + map_files(run.map)  # noqa: PTH112


def scan_outputs(folder: str, scenario: str | Path, variant: int) -> list[Output]:
    """Return where a run's scans go, given its `lidar_folder`."""
    if not folder:
        return []
    inner = f"{Path(scenario).stem}.{variant}" if scenario else ""
    return [Output("lidar_folder", Path(folder, inner), file_kinds.SCANS)]
