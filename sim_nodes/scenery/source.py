"""What the settings come to for one map. Light enough to import before any compiler is loaded."""

import contextlib
import filecmp
import json
import os
import urllib.parse
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import InvalidSettingError, MissingFileError, SimError, UnreadableFileError
from sim_nodes.core.files import change_stamp, expanded, locate, read_bytes
from sim_nodes.core.paths import bundled_map
from sim_nodes.core.yaml_reading import read_yaml
from sim_nodes.scenery.settings import AUTO, GENERATED, MAP, NO_CLOUD, ROADS, ScenerySettings

CLOUD_NAMES = ("pointcloud_map.pcd", "pointcloud_map")  # Autoware's divided maps have a folder of either name.
CLOUD_METADATA = "pointcloud_map_metadata.yaml"
GLTF_SUFFIXES = (".gltf", ".glb")
MESH_SUFFIXES = (".obj", ".ply", *GLTF_SUFFIXES)


class Scenery(NamedTuple):
    """What stands about a map's roads. Two that are equal give the same returns. Get one from `scenery_of`."""

    kind: str = ROADS  # This is the `scenery` setting, but never auto.
    seed: int = 0
    cloud_files: tuple[Path, ...] = ()
    mesh_files: tuple[Path, ...] = ()  # The mesh comes first, and then the files that hold its buffers.
    stamps: tuple[object, ...] = ()  # These differ once a file has been edited.


def scenery_of(settings: ScenerySettings, map_file: Path) -> Scenery:
    cloud = cloud_files(settings.point_cloud, map_file)
    mesh = mesh_files(settings.scenery_mesh)
    kind = settings.scenery
    if kind == AUTO and cloud:  # It has the real ground and roadside, which ours would only get in the way of.
        kind = ROADS
    elif kind == AUTO:
        kind = GENERATED if _is_bundled_town(map_file) else MAP
    return Scenery(kind, settings.scenery_seed, cloud, mesh, tuple(map(change_stamp, (*cloud, *mesh))))


def cloud_files(point_cloud: str, map_file: Path) -> tuple[Path, ...]:
    """Return the PCD files that this value of `point_cloud` stands for."""
    if point_cloud == NO_CLOUD:
        return ()
    if point_cloud:
        path = _existing("point_cloud", point_cloud)
    else:
        found = [path for name in CLOUD_NAMES if os.path.lexists(path := locate(map_file.parent, name))]
        if not found:
            return ()
        path = found[0].absolute()
    if not path.is_dir():
        return (path,)
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".pcd")
    if not files:
        raise UnreadableFileError(f"{path}: the folder holds no .pcd file; or run without it, with point_cloud:=none")
    return tuple(files)


def tile_warnings(files: tuple[Path, ...]) -> list[str]:
    """Name the files that a divided cloud's index lists and its folder lacks, as after a download that broke off."""
    if not files or files[0].parent.name not in CLOUD_NAMES:
        return []
    folder = files[0].parent
    try:
        index = read_yaml(folder.with_name(CLOUD_METADATA))
    except SimError:  # The cloud can do without an index.
        return []
    keys = map(str, index) if isinstance(index, dict) else ()
    missing = sorted({Path(key).name for key in keys if key.endswith(".pcd")} - {file.name for file in files})
    if not missing:
        return []
    return [f"{folder}: it lacks {len(missing)} of the files that {CLOUD_METADATA} lists, such as {missing[0]}"]


def mesh_files(scenery_mesh: str) -> tuple[Path, ...]:
    if not scenery_mesh:
        return ()
    file = _existing("scenery_mesh", scenery_mesh)
    if file.suffix.lower() not in MESH_SUFFIXES:
        raise InvalidSettingError(f"scenery_mesh: got {scenery_mesh}; expected a file in {', '.join(MESH_SUFFIXES)}")
    if file.suffix.lower() == ".gltf":
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # Reading it will say why.
            uris = [buffer["uri"] for buffer in json.loads(read_bytes(file))["buffers"]]
            return file, *(file.parent / urllib.parse.unquote(uri) for uri in uris if not uri.startswith("data:"))
    return (file,)


def _existing(name: str, value: str) -> Path:
    if not os.path.lexists(expanded(value)):
        raise MissingFileError(f"{name}: {value} does not exist")
    return expanded(value).absolute()


def _is_bundled_town(map_file: Path) -> bool:
    """A copy counts too, since a cluster's worker runs on one."""
    return map_file.is_file() and filecmp.cmp(map_file, bundled_map(), shallow=False)
