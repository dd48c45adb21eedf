"""A geoReference as ASAM and PROJ mean it. The strings of real maps are mended first, since PROJ refuses many."""

import math
import re
import warnings as python_warnings
from typing import Any

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.geo.proj_text import number, utm_origin, words_of, zone_of
from sim_nodes.geo.projection import Ellipsoid, GeoLocation, GeoProjection, HeaderOffset, ProjectionKind
from sim_nodes.geo.reference import GeoReference

_DEFAULT = "+proj=tmerc +datum=WGS84"
_ANGLES = ("lat_0", "lon_0", "lat_1", "lat_2", "lat_ts")
_NUMBERS = ("k", "k_0", "x_0", "y_0", "a", "b", "f", "rf", "R")
# PROJ reads angles such as 8d30'W.
_SEXAGESIMAL = re.compile(r"[+-]?[\d.]+([dD°]([\d.]+')?([\d.]+\")?|[rR])?[NSEWnsew]?")
_DATUMS = ("WGS84", "GGRS87", "NAD83", "NAD27", "potsdam", "carthage", "hermannskogel", "ire65", "nzgd49", "OSGB36")
_UTM_EASTINGS = (100_000, 900_000)  # m. A zone reaches at most from 166 to 834 km.


def read_as_standard(text: str, offset: HeaderOffset, near: tuple[float, float]) -> tuple[GeoProjection, GeoLocation]:
    import pyproj

    warnings: list[str] = []
    words = dict(reversed(words_of(text)))  # The first of a repeated key counts.
    definition = _definition(text, words, warnings)
    crs = _crs(definition) if definition else None
    if crs is None:
        if "proj" in words and words["proj"] in pyproj.get_proj_operations_map():
            raise InvalidMapError(f"geoReference: PROJ refuses the parameters of '{definition}'")
        why = f"PROJ does not understand '{text[:80]}'" if text else "it has no geoReference"
        warnings = [f"the map is not geo-referenced ({why}); its origin is taken as latitude 0, longitude 0"]
    known = crs is not None
    crs = crs or _crs(_DEFAULT)
    if not crs.is_projected:
        raise InvalidMapError(
            f"geoReference: '{text[:80]}' is no projection to metres; expected +proj=tmerc or the like"
        )
    if crs.axis_info[0].unit_conversion_factor != 1:
        warnings.append(f"the geoReference takes x and y in {crs.axis_info[0].unit_name}, but OpenDRIVE is in metres")

    cos, sin = math.cos(offset.hdg), math.sin(offset.hdg)
    east = cos * near[0] - sin * near[1] + offset.x
    north = sin * near[0] + cos * near[1] + offset.y
    name = (definition or "") if known else _DEFAULT
    geo = GeoReference(name if name.startswith("+") else crs.name, _operation(crs, east, north), *offset)
    with python_warnings.catch_warnings():
        python_warnings.simplefilter("ignore")  # It warns that a PROJ string says less than a CRS. We need few keys.
        resolved = crs.to_dict()
    kind = next((kind for kind in ProjectionKind if kind.value == resolved.get("proj")), ProjectionKind.OTHER)
    if resolved.get("proj") == "merc" and resolved.get("nadgrids") == "@null":
        kind = ProjectionKind.WEB_MERCATOR  # This is PROJ's older spelling.
    origin = (float(resolved.get("lat_0", 0)), float(resolved.get("lon_0", 0)))
    if kind is ProjectionKind.UNIVERSAL_TRANSVERSE_MERCATOR:
        origin = utm_origin(words if words.get("proj") == "utm" else {"zone": str(resolved["zone"])})
        if not _UTM_EASTINGS[0] < east < _UTM_EASTINGS[1]:
            latitude, longitude, _ = geo.to_geo(*near, 0.0)
            warnings.append(
                f"an easting of {east:.0f} m is outside UTM zone {resolved['zone']} and puts the map at latitude "
                f"{latitude:.2f}, longitude {longitude:.2f}; the header may lack an offset"
            )
    ellipsoid = Ellipsoid(crs.ellipsoid.semi_major_metre, crs.ellipsoid.inverse_flattening or math.inf)
    return GeoProjection(kind, ellipsoid, geo, known, tuple(warnings)), GeoLocation(*origin)


def _definition(text: str, words: dict[str, str], warnings: list[str]) -> str | None:
    """Return what to give PROJ, or None if the text names no place."""
    if re.fullmatch(r"[A-Za-z]+:[\w:.+]+|[A-Z_]+\s*\[.*\]", text, re.DOTALL):  # It is an authority's code, or WKT.
        return text
    if "init" in words:  # Anything but a code would name a file.
        return words["init"].upper() if re.fullmatch(r"[A-Za-z]+:\d+", words["init"]) else None
    if not words.keys() & {"proj", "lat_0", "lon_0"}:
        return None
    clean = {"proj": "tmerc"} | dict(reversed(words.items()))
    clean.pop("vunits", None)
    if clean.pop("geoidgrids", None):
        warnings.append("the map's heights are above the geoid (+geoidgrids), and are given out as altitudes unchanged")
    if clean.get("nadgrids", "@null") != "@null":
        warnings.append(f"the geoReference's datum grid +nadgrids={clean.pop('nadgrids')} is not applied")
    for key in clean.keys() & {*_ANGLES, *_NUMBERS}:
        if not (key in _ANGLES and _SEXAGESIMAL.fullmatch(clean[key])):
            clean[key] = repr(number(key, clean[key]))
    if clean["proj"] == "utm":
        _repair_utm(clean, warnings)
    _repair_names(clean, warnings)
    return " ".join(f"+{key}={value}" if value else f"+{key}" for key, value in clean.items() if key)


def _repair_utm(words: dict[str, str], warnings: list[str]) -> None:
    zone = zone_of(words)
    if "zone" not in words:
        warnings.append(f"the geoReference names no UTM zone; zone {zone} is used")
    elif words["zone"].upper().endswith("S") and "south" not in words:
        warnings.append(f"+zone={words['zone']} is read as zone {zone} north; the southern one needs +south")
    words["zone"] = str(zone)
    unused = {key: words.pop(key) for key in ("lat_0", "lon_0", "x_0", "y_0") if key in words}
    ignored = [f"+{key}" for key, value in unused.items() if number(key, value)]
    if ignored:
        warnings.append(f"UTM ignores the geoReference's {' and '.join(ignored)}; zone {zone} alone places the map")


def _repair_names(words: dict[str, str], warnings: list[str]) -> None:
    """PROJ minds the case of names, and takes no ellipsoid's name as a datum."""
    import pyproj

    ellipsoids = {name.lower(): name for name in pyproj.get_ellps_map()}
    datums = {name.lower(): name for name in _DATUMS}
    datum = words.get("datum", "").lower()
    if datum in ellipsoids.keys() - datums.keys():
        del words["datum"]
        words.setdefault("ellps", datum)
    for key, names in (("ellps", ellipsoids), ("datum", datums)):
        if key in words and words[key].lower() in names:
            words[key] = names[words[key].lower()]
        elif key in words:
            warnings.append(f"the geoReference's +{key}={words.pop(key)} is unknown and ignored")
    if not words.keys() & {"ellps", "datum", "a", "R"}:
        words["ellps"] = "WGS84"


def _crs(definition: str) -> Any:
    import pyproj

    try:
        crs = pyproj.CRS.from_user_input(definition)
    except pyproj.exceptions.CRSError:
        return None
    return crs.sub_crs_list[0] if crs.is_compound else crs


def _operation(crs: Any, east: float, north: float) -> str:
    """Return the one operation from WGS 84 that PROJ picks at this point, so that the whole map shares it."""
    import pyproj

    online = pyproj.network.is_network_enabled()  # type: ignore[attr-defined]
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        transformer = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
        if "proj=" not in transformer.definition:
            transformer.transform(*transformer.transform(east, north, direction="INVERSE"))
            transformer = transformer.get_last_used_operation()
        return str(transformer.definition)
    except pyproj.exceptions.ProjError as error:
        raise InvalidMapError(f"geoReference: PROJ finds no way from WGS 84 to '{crs.srs[:80]}'") from error
    finally:
        pyproj.network.set_network_enabled(online)  # type: ignore[attr-defined]
