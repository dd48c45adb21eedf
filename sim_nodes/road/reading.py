"""From a file of either format to a smoothed map."""

import dataclasses
from pathlib import Path

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.xml_reading import read_xml
from sim_nodes.road.build import build_road, misfits
from sim_nodes.road.description import MapDescription, Outline
from sim_nodes.road.drivable import DrivableArea, drivable_area
from sim_nodes.road.lanes import Road
from sim_nodes.road.opendrive.reader import read_opendrive
from sim_nodes.road.opendrive.records import RoadRecords


def read_map(file: Path) -> tuple[MapDescription, Road, DrivableArea, tuple[Outline, ...], RoadRecords | None]:
    root = read_xml(file)
    records = None
    if root.tag == "OpenDRIVE":
        description, outlines, records = read_opendrive(file, root)
    elif root.tag == "osm":
        from sim_nodes.road.lanelet.reader import read_lanelet2  # The lanelet2 library loads slowly.

        description, outlines = read_lanelet2(file)
    else:
        raise InvalidMapError(
            f"{file}: not a Lanelet2 map, nor an OpenDRIVE one; "
            f"its root element is <{root.tag}>, not <osm> or <OpenDRIVE>"
        )
    tables = build_road(description, outlines)
    warnings = description.warnings + misfits(description, outlines, tables)
    drivable = drivable_area(description, outlines)
    return dataclasses.replace(description, warnings=warnings), tables, drivable, tuple(outlines), records
