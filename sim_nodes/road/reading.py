"""From a file of either format to a smoothed map."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.xml_reading import read_xml
from sim_nodes.road.build import build_road, misfits
from sim_nodes.road.description import MapDescription, Outline
from sim_nodes.road.drivable import DrivableArea, drivable_area
from sim_nodes.road.lanelet.osm import osm_of
from sim_nodes.road.lanes import Road
from sim_nodes.road.opendrive.reader import read_opendrive
from sim_nodes.road.opendrive.records import RoadRecords
from sim_nodes.road.polylines import plan_lengths

_LARGE_FILE = 5e6  # bytes
_LONG_NETWORK = 100e3  # m of lanes


def _keep_quiet(_: str) -> None:
    pass


def read_map(
    file: Path, say: Callable[[str], None] = _keep_quiet
) -> tuple[MapDescription, Road, DrivableArea, tuple[Outline, ...], RoadRecords | None]:
    """`say` hears what is being worked on, if the map is so large that this takes a while."""
    is_large = file.is_file() and file.stat().st_size > _LARGE_FILE
    if is_large:
        say("the file")
    description, outlines, records = _describe(file)
    is_large = is_large or sum(plan_lengths(outline.left)[-1] for outline in outlines) > _LONG_NETWORK
    tables = build_road(description, outlines, say if is_large else _keep_quiet)
    warnings = description.warnings + misfits(description, outlines, tables)
    drivable = drivable_area(description, outlines)
    return dataclasses.replace(description, warnings=warnings), tables, drivable, tuple(outlines), records


def _describe(file: Path) -> tuple[MapDescription, list[Outline], RoadRecords | None]:
    root = read_xml(file)
    if root.tag == "OpenDRIVE":
        return read_opendrive(file, root)
    if root.tag != "osm":
        raise InvalidMapError(
            f"{file}: not a Lanelet2 map, nor an OpenDRIVE one; "
            f"its root element is <{root.tag}>, not <osm> or <OpenDRIVE>"
        )
    from sim_nodes.road.lanelet.reader import describe  # The lanelet2 library loads slowly.

    osm = osm_of(file, root)
    del root  # The tree takes over twenty times the file's size.
    return *describe(osm), None
