"""Ground for vehicles that is no lanelet: Autoware's polygons and parking spaces, and Lanelet2's own areas."""

import itertools
from collections import Counter
from collections.abc import Mapping

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LARGEST_AREA, Area, Polyline
from sim_nodes.road.lanelet.osm import Element, Osm

POLYGON_TYPES = ("parking_lot", "parking_space", "intersection_area", "hatched_road_markings")
_AREA_SUBTYPES = ("parking", "freespace", "vehicle", "exit")
_SPACE_WIDTH = 2.5  # m. This holds for a parking space that gives none.


def read_areas(osm: Osm, points: Mapping[str, Array], warnings: list[str]) -> tuple[Area, ...]:
    """A broken area is left out with a warning, since the lanes can be driven without it."""
    ways = [way for way in osm.ways.values() if way.tags.get("type") in POLYGON_TYPES]
    relations = [area for area in osm.relations_of_type("multipolygon") if area.tags.get("subtype") in _AREA_SUBTYPES]
    areas = []
    for element in (*ways, *relations):
        try:
            lines = _way_lines(osm, points, element) if element.type == "way" else _relation_lines(osm, points, element)
            if np.ptp(np.concatenate(lines), axis=0).max() > LARGEST_AREA:
                raise InvalidMapError(f"{element.where} is over {LARGEST_AREA:.0f} m across")
        except InvalidMapError as error:
            _, _, problem = str(error).removeprefix(f"{osm.path}:").partition(": ")
            warnings.append(f"{problem}, so the area is left out")
        else:
            areas.append(Area(element.id, tuple(map(_polyline, lines))))
    return tuple(areas)


def _way_lines(osm: Osm, points: Mapping[str, Array], way: Element) -> list[Array]:
    nodes = osm.way(way.id, way).refs("", "node")
    is_ring = way.tags.get("area") in ("yes", "true") or nodes[:1] == nodes[-1:]
    is_centre_line = way.tags["type"] == "parking_space" and not is_ring
    if len(set(nodes)) < (2 if is_centre_line else 3):
        raise InvalidMapError(f"{way.where} has too few nodes")
    line = np.array([points[node] for node in nodes])
    if is_centre_line:
        line = _rectangle_round(line[0], line[-1], way.number("width", 100.0, _SPACE_WIDTH))
    return [np.vstack([line, line[:1]])]


def _rectangle_round(start: Array, end: Array, width: float) -> Array:
    heading = np.arctan2(end[1] - start[1], end[0] - start[0])
    aside = width / 2 * np.array([-np.sin(heading), np.cos(heading), 0.0])
    return np.array([start + aside, end + aside, end - aside, start - aside])


def _relation_lines(osm: Osm, points: Mapping[str, Array], area: Element) -> list[Array]:
    ways = [osm.way(ref, area).refs("", "node") for ref in (*area.refs("outer", "way"), *area.refs("inner", "way"))]
    ways = [nodes for nodes in ways if len(nodes) > 1]
    ends = Counter(itertools.chain.from_iterable((nodes[0], nodes[-1]) for nodes in ways))
    if not ways or any(count % 2 for count in ends.values()):
        raise InvalidMapError(f"{area.where} has ways that do not close")
    return [np.array([points[node] for node in nodes]) for nodes in ways]


def _polyline(line: Array) -> Polyline:
    return tuple(map(tuple, line.tolist()))
