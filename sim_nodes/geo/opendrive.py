"""An OpenDRIVE header's geoReference and offset, by the standard's rules or by CARLA's."""

import contextlib
import dataclasses
import math
import os
import re
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from sim_nodes.core.errors import InvalidMapError, InvalidSettingError, UnreadableFileError, suggestion
from sim_nodes.core.xml_reading import read_xml
from sim_nodes.geo.carla_rules import read_as_carla
from sim_nodes.geo.projection import GeoLocation, GeoProjection, HeaderOffset
from sim_nodes.geo.standard_rules import read_as_standard

RULES = ("standard", "carla")
_SAME_PLACE = 0.01  # m
_SPAN = 1000.0  # m. The two sets of rules are compared this far from the map's middle.


class _Header(NamedTuple):
    text: str
    offset: HeaderOffset | None = None
    middle: tuple[float, float] = (0.0, 0.0)
    where: str = ""  # A message about the header starts with this.


def parse_geo_reference(
    xodr: str | os.PathLike[str] | None,
    offset: tuple[float, ...] | None = None,
    *,
    rules: str = "standard",
    near: tuple[float, float] | None = None,
) -> tuple[GeoProjection, GeoLocation]:
    """Return a map's projection and its reference location.

    `xodr` is an OpenDRIVE document as text or as a `Path`, or only the text of its geoReference. `offset` is
    (x, y, z, hdg), in place of the header's. `near` is a point on the map, where doubts are checked; by
    default the middle of the document's roads.
    """
    if rules not in RULES:
        raise InvalidSettingError(f"there are no geo-reference rules named '{rules}'; {suggestion(str(rules), RULES)}")
    if isinstance(xodr, os.PathLike):
        header = _header(read_xml(Path(xodr)), f"{xodr}:")
    else:
        text = re.sub(r"\A<!\[CDATA\[(.*)\]\]>\Z", r"\1", (xodr or "").strip("\ufeff \t\r\n"), flags=re.S)
        header = _header(_document(text), "line ") if text.startswith("<") else _Header(text)
    if offset is not None:
        header = header._replace(offset=HeaderOffset(*map(float, offset)))
    return _read(header._replace(middle=near or header.middle), rules)


def projection_of(root: Any, path: Path, rules: str = "standard") -> GeoProjection:
    """Return the projection of a file that is already parsed."""
    return _read(_header(root, f"{path}:"), rules)[0]


def _read(header: _Header, rules: str) -> tuple[GeoProjection, GeoLocation]:
    text = " ".join(header.text.split())
    shift = header.offset
    near = header.middle
    if shift and not all(map(math.isfinite, shift)):
        raise InvalidMapError(f"{header.where}the header's offset is {tuple(shift)}; expected finite numbers")

    def read(name: str) -> tuple[GeoProjection, GeoLocation]:
        return read_as_carla(text, shift) if name == "carla" else read_as_standard(text, shift or HeaderOffset(), near)

    try:
        projection, reference = read(rules)
    except InvalidMapError as error:
        raise InvalidMapError(f"{header.where}{error}") from error
    other = "carla" if rules == "standard" else "standard"
    try:
        gap = _gap(projection, read(other)[0], near)
        difference = ""
        if gap > _SAME_PLACE:
            difference = f"the '{other}' geo-reference rules would put this map {_in_words(gap)} away"
    except InvalidMapError as error:
        difference = f"the '{other}' geo-reference rules would refuse this map ({error})"
    if difference:
        projection = dataclasses.replace(projection, warnings=(*projection.warnings, difference))
    return projection, reference


def _in_words(distance: float) -> str:
    if math.isinf(distance):
        return "far"
    return f"{distance / 1000:.0f} km" if distance >= 1e4 else f"{distance:.2f} m"


def _document(text: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableFileError(f"line {error.lineno}: not XML, or cut short ({error.msg})") from error


def _header(root: Any, where: str) -> _Header:
    if root.tag.rpartition("}")[2] != "OpenDRIVE":
        raise UnreadableFileError(f"{where}{root.sourceline}: found <{root.tag}>; expected <OpenDRIVE>")
    reference = root.find("{*}header/{*}geoReference")
    shift = root.find("{*}header/{*}offset")
    offset = None
    if shift is not None:
        try:
            offset = HeaderOffset(*(float(shift.get(name, 0)) for name in HeaderOffset._fields))
        except ValueError as error:
            raise InvalidMapError(
                f"{where}{shift.sourceline}: <offset> has {shift.attrib}; expected numbers"
            ) from error
    line = next(element for element in (reference, shift, root) if element is not None).sourceline
    text = "" if reference is None else reference.text
    return _Header(text or "", offset, _middle(root), f"{where}{line}: ")


def _middle(root: Any) -> tuple[float, float]:
    points = []
    for start in root.iterfind("{*}road/{*}planView/{*}geometry"):
        with contextlib.suppress(ValueError):  # The reader of roads reports these.
            points.append((float(start.get("x", "")), float(start.get("y", ""))))
    finite = [point for point in points if math.isfinite(sum(point))]
    if not finite:
        return 0.0, 0.0
    xs, ys = zip(*finite, strict=True)
    return statistics.median(xs), statistics.median(ys)


def _gap(one: GeoProjection, other: GeoProjection, near: tuple[float, float]) -> float:
    """Return the greatest distance on the ground between where two projections put the same points."""
    import pyproj

    gaps = []
    for east, north in ((0, 0), (_SPAN, 0), (0, _SPAN)):
        x, y = near[0] + east, near[1] + north
        a = GeoLocation(*one.geo_reference.to_geo(x, y, 0.0))
        b = GeoLocation(*other.geo_reference.to_geo(x, y, 0.0))
        _, _, distance = pyproj.Geod(ellps="WGS84").inv(
            a.longitude_degrees, a.latitude_degrees, b.longitude_degrees, b.latitude_degrees
        )
        gaps.append(math.hypot(distance, a.altitude_meters - b.altitude_meters))
    return max(gaps) if all(map(math.isfinite, gaps)) else math.inf
