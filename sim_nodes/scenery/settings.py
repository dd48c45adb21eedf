"""The settings that choose the scenery."""

import dataclasses

from sim_nodes.core.settings import Section, When, setting

AUTO = "auto"
ROADS = "roads"
MAP = "map"
GENERATED = "generated"
NO_CLOUD = "none"


def casts_rays(sensors: str) -> bool:
    """Say whether a run with this value of `sensors` may look at the scenery. Any plug-in may."""
    return bool(set(sensors.strip("[] ").replace(",", " ").split()) - {"gnss"})


@dataclasses.dataclass(frozen=True)
class ScenerySettings(Section):
    """The [scenery](scenery.md), which the LiDAR and the camera see."""

    WHEN = When(
        "with `lidar`, `camera` or a plug-in in `sensors`, or in Python",
        lambda values: casts_rays(values["sensors"]) or values["on_demand"],
    )

    scenery: str = setting(
        AUTO,
        "`roads` alone; with the `map`'s ground and roadside; or with `generated` buildings and trees too",
        choices=(AUTO, ROADS, MAP, GENERATED),
    )
    scenery_seed: int = setting(
        0,
        "Seed of the buildings and trees, which `seed` leaves alone",
        "",
        0,
        2**32 - 1,
        when=When("if `scenery` is set to generated", lambda values: values["scenery"] == GENERATED),
    )
    point_cloud: str = setting("", "A PCD file, a folder of them, or `none`; if empty, the map folder's own")
    scenery_mesh: str = setting("", "An OBJ, PLY or glTF file to add")
