"""CARLA's reading of a geoReference: four projections, no datum shifts, and an offset for UTM alone."""

import math

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.geo.proj_text import number, utm_origin, words_of, zone_of
from sim_nodes.geo.projection import Ellipsoid, GeoLocation, GeoProjection, HeaderOffset, ProjectionKind, is_sphere
from sim_nodes.geo.reference import GeoReference

ELLIPSOIDS = {
    "wgs84": Ellipsoid(6378137.0, 298.257223563),
    "grs80": Ellipsoid(6378137.0, 298.257222101),
    "intl": Ellipsoid(6378388.0, 297.0),
    "bessel": Ellipsoid(6377397.155, 299.1528128),
    "clrk66": Ellipsoid(6378206.4, 294.9786982138),
    "airy": Ellipsoid(6377563.396, 299.3249646),
    "wgs72": Ellipsoid(6378135.0, 298.26),
    "wgs66": Ellipsoid(6378145.0, 298.25),
    "sphere": Ellipsoid(6370997.0, math.inf),
}
_WITH_ORIGIN = {
    "tmerc": {"lat_0": "0", "lon_0": "0", "k": "1", "x_0": "0", "y_0": "0"},
    "lcc": {"lat_0": "0", "lon_0": "0", "lat_1": "0", "lat_2": "0", "x_0": "0", "y_0": "0"},
}


def read_as_carla(text: str, offset: HeaderOffset | None) -> tuple[GeoProjection, GeoLocation]:
    import pyproj

    words = dict(words_of(text))  # The last of a repeated key counts.
    name = words.get("proj", "")
    ellipsoid = _ellipsoid(words)
    shape = (
        f"+R={ellipsoid.a!r}" if is_sphere(ellipsoid) else f"+a={ellipsoid.a!r} +rf={ellipsoid.inverse_flattening!r}"
    )
    kind = ProjectionKind.TRANSVERSE_MERCATOR
    origin = 0.0, 0.0
    shift = 0.0, 0.0, 0.0, 0.0
    operation = f"+proj=tmerc {shape}"
    if name in _WITH_ORIGIN:
        values = {key: number(key, words.get(key, default)) for key, default in _WITH_ORIGIN[name].items()}
        kind = ProjectionKind(name)
        origin = values["lat_0"], values["lon_0"]
        operation = f"+proj={name} {' '.join(f'+{key}={value!r}' for key, value in values.items())} {shape}"
    elif name == "utm":  # It is spelled out as tmerc, because PROJ's utm takes no sphere.
        kind = ProjectionKind.UNIVERSAL_TRANSVERSE_MERCATOR
        origin = utm_origin(words)
        northing = 10_000_000 if "south" in words else 0
        operation = f"+proj=tmerc +lon_0={6 * zone_of(words) - 183} +k=0.9996 +x_0=500000 +y_0={northing} {shape}"
        if offset:  # CARLA computes R(-hdg) (p + offset).
            cos, sin = math.cos(offset.hdg), math.sin(offset.hdg)
            shift = (cos * offset.x + sin * offset.y, cos * offset.y - sin * offset.x, offset.z, -offset.hdg)
    elif name == "merc":
        kind = ProjectionKind.WEB_MERCATOR
        operation = f"+proj=merc +R={ellipsoid.a!r}"
    try:
        pyproj.Transformer.from_pipeline(operation)
    except pyproj.exceptions.ProjError as error:
        cause = str(error).rpartition("): ")[2].rstrip(")")
        raise InvalidMapError(f"geoReference: '{operation}' is degenerate ({cause})") from error
    known = name in ("tmerc", "lcc", "utm", "merc")
    warnings = () if known else ("the map is not geo-referenced: CARLA's rules need +proj=tmerc, utm, merc or lcc",)
    projection = GeoProjection(
        kind,
        ellipsoid,
        GeoReference(operation, operation, *shift),
        is_geo_referenced=known,
        warnings=warnings,
        rounds_to_float32=name == "utm" and offset is not None,
    )
    return projection, GeoLocation(*origin)


def _ellipsoid(words: dict[str, str]) -> Ellipsoid:
    named = ELLIPSOIDS.get(words.get("ellps", words.get("datum", "")).lower())
    a, inverse = named or ELLIPSOIDS["wgs84"]
    given = {key: number(key, words[key]) for key in ("a", "b", "f", "rf") if key in words}
    if "a" in given:
        a = given["a"]
        inverse = inverse if named else math.inf
    if "b" in given:
        inverse = a / (a - given["b"]) if given["b"] != a else math.inf
    if "f" in given:
        inverse = 1 / given["f"] if given["f"] else math.inf
    inverse = given.get("rf", inverse)
    if not (a > 0 and inverse > 1):
        raise InvalidMapError(
            f"geoReference: a = {a:g} with 1/f = {inverse:g} is no ellipsoid; expected a > 0, 1/f > 1"
        )
    return Ellipsoid(a, inverse)
