"""What the settings come to for one map. Light enough to import before any compiler is loaded."""

import filecmp
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.paths import bundled_map
from sim_nodes.scenery.settings import AUTO, GENERATED, MAP, ROADS, ScenerySettings


class Scenery(NamedTuple):
    """What stands about a map's roads. Two that are equal give the same returns. Get one from `scenery_of`."""

    kind: str = ROADS  # This is the `scenery` setting, but never auto.
    seed: int = 0


def scenery_of(settings: ScenerySettings, map_file: Path) -> Scenery:
    kind = settings.scenery
    if kind == AUTO:
        kind = GENERATED if _is_bundled_town(map_file) else MAP
    return Scenery(kind, settings.scenery_seed)


def _is_bundled_town(map_file: Path) -> bool:
    """A copy counts too, since a cluster's worker runs on one."""
    return map_file.is_file() and filecmp.cmp(map_file, bundled_map(), shallow=False)
