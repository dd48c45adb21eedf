"""From a cloud's files to its tree of patches, which is prepared once and then mapped from the cache."""

import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core import limits
from sim_nodes.core.errors import InvalidMapError, UnreadableFileError, UnwritableFileError
from sim_nodes.core.files import OutputFile, sha256_of
from sim_nodes.core.jit import compiling
from sim_nodes.core.tables import Array, dtype_of
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery import cache
from sim_nodes.scenery.alignment import check_near_lanes, ground_offset, lane_points
from sim_nodes.scenery.clearance import ROUGHNESS, lanes_of
from sim_nodes.scenery.cloud.covering import Site, patches_of
from sim_nodes.scenery.cloud.ground import are_ground
from sim_nodes.scenery.cloud.patches import Cut, Patch
from sim_nodes.scenery.cloud.tree import Node, PatchTree, patch_tree
from sim_nodes.scenery.cloud.voxels import scale_of, sorted_into_voxels

_SAMPLE = 300_000  # A cloud's place is judged by at most twice this many of its points.
_FARTHEST = 1e4  # m. No ray reaches a point that is farther from the lanes.
_BATCH = 1 << 20
_QUIET = 1.0  # s. A step that is done sooner shows no progress.
_HEADER_BYTES = 4096  # A cache entry has this much JSON, and then the tables.
_TABLES = Node, Patch, Cut
_REMEDY = "or run without it, with point_cloud:=none"


class PreparedCloud(NamedTuple):
    tree: PatchTree
    ground_offset: float  # This is how far its ground lies above the lanes.


def prepared_cloud(road_map: RoadMap, files: Sequence[Path]) -> PreparedCloud:
    try:
        entry = cache.entry_path(road_map, [sha256_of(file) for file in files], ".cloud")
        with cache.held(entry):
            # An entry that is absent or damaged is made again.
            with contextlib.suppress(OSError, ValueError, LookupError):
                return _load(entry)
            with compiling("point clouds"):
                cloud = _prepare(road_map, files)
            try:
                _save(entry, cloud)
            except UnwritableFileError:
                return cloud
            return _load(entry)
    except (UnreadableFileError, InvalidMapError) as error:
        raise type(error)(f"{error}; {_REMEDY}") from error


def cloud_warnings(cloud: PreparedCloud, files: Sequence[Path]) -> list[str]:
    if abs(cloud.ground_offset) <= ROUGHNESS:
        return []
    side = "above" if cloud.ground_offset > 0 else "below"
    return [
        f"{_name(files)}: its ground lies {abs(cloud.ground_offset):.1f} m {side} the lanes; check the map's heights"
    ]


def _name(files: Sequence[Path]) -> Path:
    return files[0] if len(files) == 1 else files[0].parent


def _prepare(road_map: RoadMap, files: Sequence[Path]) -> PreparedCloud:
    lanes = lane_points(road_map)
    origin = np.round((lanes.min(axis=0) + lanes.max(axis=0)) / 2)
    points, sample = _read(files, origin, np.ptp(lanes, axis=0) / 2 + _FARTHEST)
    check_near_lanes(road_map, _name(files), sample)
    x, y, z = origin.tolist()
    site = Site(lanes_of(road_map), (x, y, z), scale_of(points))
    voxels = sorted_into_voxels(points, site.scale)
    del points
    with _progress("Finding its surfaces", len(voxels.keys)) as bar:
        patches, cuts = patches_of(voxels, site, bar.update)
    del voxels
    patches["tag"] = np.where(are_ground(patches, site), np.uint8(Tag.GROUND), np.uint8(Tag.STATIC))
    tree = patch_tree(patches, cuts, site.origin, site.scale.tolerance / 4)
    return PreparedCloud(tree, ground_offset(road_map, sample))


def _read(files: Sequence[Path], origin: Array, reach: Array) -> tuple[Array, Array]:
    """Return the points within reach of the origin, from there and as float32, and a sample of all in the map frame."""
    from sim_nodes.scenery.cloud import pcd  # Its library loads slowly, and a cloud that is cached needs none.

    counts = [pcd.point_count(file) for file in files]
    total = sum(counts)
    if total > limits.CLOUD_POINTS:
        raise UnreadableFileError(
            f"{_name(files)}: the cloud has {total} points, and {limits.CLOUD_POINTS} is the most; thin it or crop it"
        )
    print(f"Preparing {_name(files)}, once: {total:,} points", file=sys.stderr, flush=True)
    kept = [np.zeros((0, 3), np.float32)]
    sample = [np.zeros((0, 3))]
    with _progress("Reading it", total) as bar:
        for file, count in zip(files, counts, strict=True):
            points = pcd.read_points(file)
            for first in range(0, len(points), _BATCH):
                batch = points[first : first + _BATCH]
                batch = batch[np.isfinite(batch).all(axis=1)] - origin
                sample.append(batch[:: max(total // _SAMPLE, 1)] + origin)
                kept.append(batch[np.all(np.abs(batch) <= reach, axis=1)].astype(np.float32))
            bar.update(count)
    if not any(map(len, sample)):
        raise UnreadableFileError(f"{_name(files)}: the cloud has no points, or only ones that are not numbers")
    return np.concatenate(kept), np.concatenate(sample)


def _progress(what: str, total: int) -> Any:
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10.0  # A log keeps every line.
    layout = "{desc}: {percentage:3.0f} % |{bar:20}| {remaining} left"
    return tqdm(desc=what, total=total, delay=_QUIET, mininterval=interval, bar_format=layout)


def _save(entry: Path, cloud: PreparedCloud) -> None:
    tree = cloud.tree
    tables = tree.nodes, tree.patches, tree.cuts
    header = {
        "lengths": [len(table) for table in tables],
        "origin": tree.origin,
        "thickness": tree.thickness,
        "ground_offset": cloud.ground_offset,
    }
    file = OutputFile(entry)
    try:
        file.write(json.dumps(header).encode().ljust(_HEADER_BYTES))
        for table in tables:
            file.write(table.tobytes())
        file.commit()
    finally:
        file.discard()


def _load(entry: Path) -> PreparedCloud:
    # Copy-on-write makes the tables writable, since to numba a read-only array is another type.
    content = np.asarray(np.memmap(entry, mode="c"))
    header = json.loads(content[:_HEADER_BYTES].tobytes())
    tables: list[Any] = []
    start = _HEADER_BYTES
    for row, length in zip(_TABLES, header["lengths"], strict=True):
        tables.append(np.frombuffer(content.data, dtype_of(row), length, start))
        start += tables[-1].nbytes
    nodes, patches, cuts = tables
    tree = PatchTree(nodes, patches, cuts, tuple(header["origin"]), header["thickness"])
    return PreparedCloud(tree, header["ground_offset"])
