"""What an OpenDRIVE header says about the map's place on the Earth."""

import dataclasses
import enum
import math
from typing import Any, NamedTuple

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.geo.reference import GeoReference


class GeoLocation(NamedTuple):
    """Numbers, or arrays of them, in float64."""

    latitude_degrees: Any
    longitude_degrees: Any
    altitude_meters: Any = 0.0


class HeaderOffset(NamedTuple):
    """The attributes of `header/offset`, in metres and radians."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    hdg: float = 0.0


class Ellipsoid(NamedTuple):
    a: float  # m
    inverse_flattening: float  # This is infinite for a sphere.


class ProjectionKind(enum.Enum):
    TRANSVERSE_MERCATOR = "tmerc"
    UNIVERSAL_TRANSVERSE_MERCATOR = "utm"
    WEB_MERCATOR = "webmerc"
    LAMBERT_CONFORMAL_CONIC = "lcc"
    OTHER = "other"  # PROJ has this one, and CARLA lacks it.


@dataclasses.dataclass(frozen=True)
class GeoProjection:
    """Converts between the map frame (x east, y north, z up) and the Earth. Get one from `parse_geo_reference`."""

    kind: ProjectionKind
    ellipsoid: Ellipsoid
    geo_reference: GeoReference
    is_geo_referenced: bool = True  # If not, this is the default projection about latitude 0, longitude 0.
    warnings: tuple[str, ...] = ()
    rounds_to_float32: bool = False  # CARLA rounds a point so before it adds the header's offset.

    def transform_to_geo_location(self, point: Any) -> GeoLocation:
        """Return the place of a map point (x, y, z), or of each row of an array of them."""
        import numpy as np

        points = np.asarray(point, np.float64)
        if points.shape[-1:] != (3,):
            raise InvalidGeometryError(f"expected x, y and z, or rows of them; found the shape {points.shape}")
        with np.errstate(all="ignore"):
            if self.rounds_to_float32:
                points = points.astype(np.float32).astype(np.float64)
            found = self._finite(self.geo_reference.to_geo(*np.moveaxis(points, -1, 0)))
        return GeoLocation(*(found.tolist() if found.ndim == 1 else found))

    def geo_location_to_transform(self, location: GeoLocation) -> Any:
        """Return the map point as an array of x, y and z, or a row for each of many locations."""
        import numpy as np

        values = np.array(np.broadcast_arrays(*GeoLocation(*location)), np.float64)
        with np.errstate(all="ignore"):
            return np.moveaxis(self._finite(self.geo_reference.from_geo(*values)), 0, -1)

    def _finite(self, values: tuple[Any, Any, Any]) -> Any:
        import numpy as np

        if not np.isfinite(values).all():
            raise InvalidGeometryError(f"a point is not finite, or out of reach of '{self.geo_reference.name}'")
        return np.array(values, np.float64)


def is_sphere(ellipsoid: Ellipsoid) -> bool:
    return math.isinf(ellipsoid.inverse_flattening)
