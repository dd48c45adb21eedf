"""Projections and geo-references. The names here are public; see docs/reference/maps.md."""

from sim_nodes.geo.opendrive import parse_geo_reference
from sim_nodes.geo.projection import Ellipsoid, GeoLocation, GeoProjection, HeaderOffset, ProjectionKind

__all__ = ["Ellipsoid", "GeoLocation", "GeoProjection", "HeaderOffset", "ProjectionKind", "parse_geo_reference"]
