"""Settles where a map's nodes are, by Autoware's rules, before the lanelet2 library sees any geometry.

The library has no MGRS projector and reads an empty lat/lon as 0 without a word. It then orients every lanelet
from the collapsed points, which writing local_x and local_y into them afterwards does not undo.
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from sim_nodes.core.errors import InvalidMapError, suggestion
from sim_nodes.core.tables import Array
from sim_nodes.core.yaml_reading import read_yaml
from sim_nodes.geo import reference
from sim_nodes.geo.reference import GeoReference
from sim_nodes.road.lanelet.elevations import fill_heights, tagged_heights
from sim_nodes.road.lanelet.osm import Element, Osm
from sim_nodes.road.source import PROJECTOR_INFO, projector_info_path

_TYPES = ("MGRS", "Local", "LocalCartesianUTM", "LocalCartesian", "TransverseMercator")
_FARTHEST = 1e7  # m


def locate_nodes(osm: Osm, warnings: list[str]) -> tuple[dict[str, Array], GeoReference | None]:
    """Return the map position of each node that a way uses, and the geo-reference unless the map is local."""
    used = {ref for way in osm.ways.values() for ref in way.refs("", "node")}
    nodes = [node for node in osm.nodes.values() if node.id in used]
    if not nodes:
        raise InvalidMapError(f"{osm.path}: no way has a node, so there is no geometry")
    heights = tagged_heights(nodes)
    # A projection needs a height at once, and a few metres of it hardly move a point in plan view.
    z = np.nan_to_num(heights, nan=0.0 if np.isnan(heights).all() else np.nanmedian(heights))
    geo = _geo_reference(osm, nodes)
    if geo is None:
        x, y = _local_tags(nodes).T
    else:
        latitude, longitude = _degrees(nodes).T
        x, y, _ = geo.from_geo(latitude, longitude, z)
        for node, reach in zip(nodes, np.hypot(x - np.median(x), y - np.median(y)), strict=True):
            if not reach < 5 * reference.MGRS_SQUARE:
                raise InvalidMapError(f"{node.where} is over 500 km from the rest of the map; check its lat and lon")
        warnings += _warnings_about(nodes, np.column_stack([x, y]), geo)
        drop = geo.drop(latitude, longitude, z).max()
        if drop > 0.1:
            warnings.append(f"z is the ele tag here; Autoware's z, from the tangent plane, is up to {drop:.2f} m lower")
    ids = [node.id for node in nodes]
    points = np.column_stack([x, y, heights])
    fill_heights(osm, ids, points, warnings)
    return dict(zip(ids, points, strict=True)), geo


def _geo_reference(osm: Osm, nodes: list[Element]) -> GeoReference | None:
    path = projector_info_path(osm.path)
    if not path.exists():
        if all(node.number("lat", 90, 0.0) == 0 == node.number("lon", 180, 0.0) for node in nodes):
            return None
        return _mgrs_around(osm, nodes)
    info = read_yaml(path)
    kind = str(info.get("projector_type", "")) if isinstance(info, dict) else ""
    if kind in ("Local", "local"):  # Autoware still takes the older spelling.
        return None
    if kind not in _TYPES:
        raise InvalidMapError(f"{path}: projector_type '{kind}' is unknown; {suggestion(kind, _TYPES)}")
    datum = str(info.get("vertical_datum") or reference.ELLIPSOID)
    return dataclasses.replace(_projection(osm, nodes, path, info), vertical_datum=datum)


def _projection(osm: Osm, nodes: list[Element], path: Path, info: dict[str, Any]) -> GeoReference:
    kind = info["projector_type"]
    if kind == "MGRS":
        if not info.get("mgrs_grid"):
            return _mgrs_around(osm, nodes)
        try:
            return reference.mgrs(str(info["mgrs_grid"]))
        except InvalidMapError as error:
            raise InvalidMapError(f"{path}: {error}") from error
    origin = info.get("map_origin")  # Autoware ignores its altitude, and so do we.
    latitude = _entry(path, origin, "latitude", -90, 90)
    longitude = _entry(path, origin, "longitude", -180, 180)
    if kind == "LocalCartesianUTM":
        return reference.local_utm(latitude, longitude)
    if kind == "LocalCartesian":
        return reference.local_cartesian(latitude, longitude, 0.0)
    scale = _entry(path, {"scale_factor": 0.9996, **info}, "scale_factor", 0.5, 2)
    return reference.transverse_mercator(latitude, longitude, scale)


def _mgrs_around(osm: Osm, nodes: list[Element]) -> GeoReference:
    latitude, longitude = np.median(_degrees(nodes), axis=0)
    try:
        return reference.mgrs(reference.mgrs_grid_of(float(latitude), float(longitude)))
    except InvalidMapError as error:
        raise InvalidMapError(f"{osm.path}: {error}; name another projector in {PROJECTOR_INFO}") from error


def _entry(path: Path, mapping: Any, key: str, low: float, high: float) -> float:
    found = mapping.get(key) if isinstance(mapping, dict) else None
    try:
        value = float(str(found))
    except ValueError:
        value = np.nan
    if not low <= value <= high:
        name = key if key == "scale_factor" else f"map_origin.{key}"
        raise InvalidMapError(f"{path}: {name} is {'missing' if found is None else found}; expected {low} to {high}")
    return value


def _degrees(nodes: list[Element]) -> Array:
    return np.array([(node.number("lat", 90), node.number("lon", 180)) for node in nodes])


def _local_tags(nodes: list[Element]) -> Array:
    return np.array([(node.number("local_x", _FARTHEST), node.number("local_y", _FARTHEST)) for node in nodes])


def _warnings_about(nodes: list[Element], xy: Array, geo: GeoReference) -> list[str]:
    warnings = []
    tagged = [n for n, node in enumerate(nodes) if node.tags.get("local_x") and node.tags.get("local_y")]
    if tagged:
        gap = np.linalg.norm(_local_tags([nodes[n] for n in tagged]) - xy[tagged], axis=1).max()
        if gap > 0.1:
            warnings.append(
                f"local_x and local_y differ from lat and lon by up to {gap:.1f} m. As in Autoware, lat and lon count; "
                f"to use the tags, put 'projector_type: Local' in {PROJECTOR_INFO} beside the map"
            )
    if geo.name.startswith("MGRS") and not (xy.min() > -1e-3 and xy.max() < reference.MGRS_SQUARE):
        warnings.append(f"the map leaves the square {geo.name}; coordinates run on here, where Autoware's wrap around")
    return warnings
