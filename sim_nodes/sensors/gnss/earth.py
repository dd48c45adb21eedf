"""From the map frame to the Earth: places, true east and north, and offsets in metres.

A projected map's y axis is grid north, up to 3 degrees from true north in UTM, and its metres are slightly scaled. We
measure both from the projection itself, so they hold for any that PROJ has.
"""

import dataclasses
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.tables import Array
from sim_nodes.geo.reference import ELLIPSOID, GeoReference, local_cartesian
from sim_nodes.geometry.rotations import Quaternion, compose, from_euler
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.gnss.settings import GnssSettings

_PROBES = np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]], float)  # m


class Place(NamedTuple):
    latitude: float
    longitude: float
    altitude: float


@cache
def _wgs84() -> Any:
    import pyproj  # A run without a GNSS need not wait for it.

    return pyproj.Geod(ellps="WGS84")


def reference_for(road_map: RoadMap, settings: GnssSettings) -> GeoReference:
    """Return the geo-reference whose altitudes count from the ellipsoid, as those of a NavSatFix must."""
    if origin := settings.origin:
        return dataclasses.replace(local_cartesian(*origin), offset_z=origin[2])
    if road_map.geo_reference is None:
        raise InvalidSettingError(
            f"gnss_origin: {road_map.path} has no geo-reference, so the GNSS needs the place of its origin, "
            "such as gnss_origin:=47.05,8.3,436"
        )
    reference = road_map.geo_reference
    geoid_height = settings.geoid_height
    if geoid_height is None:
        if reference.vertical_datum == ELLIPSOID:
            return reference
        raise InvalidSettingError(
            f"gnss_geoid_height: the heights of {road_map.path} count from {reference.vertical_datum}, and those of a "
            "fix from the ellipsoid; give the geoid's height above it there, as GeographicLib's GeoidEval prints it"
        )
    return dataclasses.replace(reference, offset_z=reference.offset_z + geoid_height, vertical_datum=ELLIPSOID)


def locate(reference: GeoReference, point: Array) -> tuple[Place, Array] | None:
    """Return a map point's place, and the matrix that takes a small step there to metres east, north and up."""
    found = np.array(reference.to_geo(*(point + _PROBES).T))
    if not np.isfinite(found).all():
        return None
    sin_lat, sin_lon = np.sin(np.radians(found[:2]))
    cos_lat, cos_lon = np.cos(np.radians(found[:2]))
    normal = _wgs84().a / np.sqrt(1 - _wgs84().es * sin_lat**2)
    from_axis = (normal + found[2]) * cos_lat
    centred = np.array([from_axis * cos_lon, from_axis * sin_lon, (normal * (1 - _wgs84().es) + found[2]) * sin_lat])
    east = -sin_lon[0], cos_lon[0], 0
    north = -sin_lat[0] * cos_lon[0], -sin_lat[0] * sin_lon[0], cos_lat[0]
    axes = np.eye(3)
    axes[:2, :2] = np.array([east, north]) @ (centred[:, 1::2] - centred[:, 2::2]) / 2
    return Place(*found[:, 0].tolist()), axes


def grid_angle(axes: Array) -> float:
    """Return the angle from true east to the map's x axis, anticlockwise."""
    return math.atan2(axes[1, 0] - axes[0, 1], axes[0, 0] + axes[1, 1])


def in_map_axes(reference: GeoReference, place: Place, attitude: Quaternion) -> Quaternion:
    """Return an attitude that is given in east, north and up at a place."""
    located = locate(reference, np.array(reference.from_geo(*place)))
    if located is None:
        return attitude
    _, axes = located
    return compose(from_euler(0.0, 0.0, -grid_angle(axes)), attitude)


def moved(place: Place, east: float, north: float, up: float) -> Place:
    latitude, longitude, altitude = place
    if east or north:
        azimuth = math.degrees(math.atan2(east, north))
        longitude, latitude, _ = _wgs84().fwd(longitude, latitude, azimuth, math.hypot(east, north))
    return Place(latitude, longitude, altitude + up)
