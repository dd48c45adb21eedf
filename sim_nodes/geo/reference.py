"""A map's place on the Earth, and the projections that Autoware's maps use."""

import dataclasses
import math
import re
from functools import cached_property
from typing import Any

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.immutable import Immutable

MGRS_SQUARE = 100_000.0  # m
ELLIPSOID = "WGS84"  # This is Autoware's name for that vertical datum.
_BANDS = "CDEFGHJKLMNPQRSTUVWX"
_COLUMNS = "ABCDEFGHJKLMNPQRSTUVWXYZ"
_ROWS = "ABCDEFGHJKLMNPQRSTUV"


@dataclasses.dataclass(frozen=True)
class GeoReference(Immutable):
    """Ties the map frame to WGS 84:  operation(longitude, latitude) = R(heading) (x, y) + offset.

    The altitude is z + offset_z, and counts from the vertical datum.
    """

    name: str
    operation: str
    offset_x: float = 0.0
    offset_y: float = 0.0
    offset_z: float = 0.0
    heading: float = 0.0  # rad
    vertical_datum: str = ELLIPSOID

    def from_geo(self, latitude: Any, longitude: Any, altitude: Any) -> tuple[Any, Any, Any]:
        """Return map x, y and z for degrees and metres, as numbers or arrays."""
        x, y, _ = self._transformer.transform(longitude, latitude, altitude)
        x, y = _turned(x - self.offset_x, y - self.offset_y, -self.heading)
        return x, y, altitude - self.offset_z

    def to_geo(self, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
        """Return latitude, longitude and altitude."""
        x, y = _turned(x, y, self.heading)
        x, y, z = x + self.offset_x, y + self.offset_y, z + self.offset_z
        east, north = x, y
        up = z
        longitude, latitude, altitude = self._transformer.transform(east, north, up, direction="INVERSE")
        if "proj=pipeline" not in self.operation:
            return latitude, longitude, z
        # A tangent plane's own z is not the altitude, and a datum shift's inverse is off by millimetres.
        for _ in range(3):
            up = up + z - altitude
            longitude, latitude, altitude = self._transformer.transform(east, north, up, direction="INVERSE")
            again = self._transformer.transform(longitude, latitude, altitude)
            east, north = east + x - again[0], north + y - again[1]
        return latitude, longitude, z

    def drop(self, latitude: Any, longitude: Any, altitude: Any) -> Any:
        """Return how far the projection's own z is below the altitude. Only a tangent plane's is."""
        return altitude - self._transformer.transform(longitude, latitude, altitude)[2]

    @cached_property
    def _transformer(self) -> Any:
        import pyproj

        return pyproj.Transformer.from_pipeline(self.operation)


def _turned(x: Any, y: Any, angle: float) -> tuple[Any, Any]:
    if not angle:
        return x, y
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def transverse_mercator(latitude: float, longitude: float, scale: float) -> GeoReference:
    return GeoReference(
        f"TransverseMercator about {latitude}, {longitude}",
        f"+proj=tmerc +lat_0={latitude!r} +lon_0={longitude!r} +k={scale!r} +ellps=WGS84",
    )


def local_cartesian(latitude: float, longitude: float, altitude: float) -> GeoReference:
    return GeoReference(
        f"LocalCartesian at {latitude}, {longitude}",
        "+proj=pipeline +step +proj=cart +ellps=WGS84 "
        f"+step +proj=topocentric +lat_0={latitude!r} +lon_0={longitude!r} +h_0={altitude!r} +ellps=WGS84",
    )


def local_utm(latitude: float, longitude: float) -> GeoReference:
    zone = _utm(_zone_of(latitude, longitude), latitude < 0)
    x, y, _ = zone.from_geo(latitude, longitude, 0.0)
    return GeoReference(f"LocalCartesianUTM at {latitude}, {longitude}", zone.operation, x, y)


def mgrs(grid: str) -> GeoReference:
    """Return the frame whose origin is the south-west corner of a 100 km square such as 54SUE."""
    parts = re.fullmatch(rf"(\d\d?)([{_BANDS}])([{_COLUMNS}])([{_ROWS}])", grid.strip().upper())
    zone = int(parts[1]) if parts else 0
    column = _COLUMNS.index(parts[3]) - (zone - 1) % 3 * 8 if parts else -1
    if not (parts and 1 <= zone <= 60 and 0 <= column < 8):
        raise InvalidMapError(f"'{grid}' is no MGRS square; expected a zone, a band and two letters, such as 54SUE")
    band_middle = 8.0 * _BANDS.index(parts[2]) - 76
    utm = _utm(zone, band_middle < 0)
    # Row letters repeat every 2000 km; the band says which repeat is meant.
    row = (_ROWS.index(parts[4]) - _row_shift(zone)) % 20
    band_row = utm.from_geo(band_middle, 6.0 * zone - 183, 0.0)[1] / MGRS_SQUARE
    row += 20 * round((band_row - row) / 20)
    return GeoReference(f"MGRS {parts[0]}", utm.operation, (column + 1) * MGRS_SQUARE, row * MGRS_SQUARE)


def mgrs_grid_of(latitude: float, longitude: float) -> str:
    if not -80 <= latitude <= 84:
        raise InvalidMapError(f"latitude {latitude} lies outside the UTM zones (80 S to 84 N), which MGRS maps use")
    zone = _zone_of(latitude, longitude)
    x, y, _ = _utm(zone, latitude < 0).from_geo(latitude, longitude, 0.0)
    band = _BANDS[min(int((latitude + 80) // 8), 19)]
    column = _COLUMNS[(zone - 1) % 3 * 8 + int(x // MGRS_SQUARE) - 1]
    return f"{zone:02d}{band}{column}{_ROWS[(int(y // MGRS_SQUARE) + _row_shift(zone)) % 20]}"


def _row_shift(zone: int) -> int:
    return 0 if zone % 2 else 5


def _utm(zone: int, south: bool) -> GeoReference:
    return GeoReference(f"UTM {zone}", f"+proj=utm +zone={zone} {'+south ' if south else ''}+ellps=WGS84")


def _zone_of(latitude: float, longitude: float) -> int:
    if 56 <= latitude < 64 and 3 <= longitude < 12:  # The standard's exceptions are Norway and then Svalbard.
        return 32
    if latitude >= 72 and 0 <= longitude < 42:
        return 31 + 2 * int((longitude + 3) // 12)
    return int((longitude + 180) // 6) % 60 + 1
