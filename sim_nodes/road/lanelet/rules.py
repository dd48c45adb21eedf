"""Regulatory elements, read from the XML because the lanelet2 library drops Autoware's own."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import Polyline, Regulation
from sim_nodes.road.lanelet.osm import Element, Osm

_STOP_SIGNS = ("stop_sign", "de206", "usR1-1")
_SPEED_UNITS = {"": 1 / 3.6, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "mph": 0.44704, "m/h": 0.44704, "m/s": 1.0, "mps": 1.0}
_GERMAN_LIMITS = {"de274": 30, "de274_1": 30, "de274_1-20": 20, "de310": 50}  # km/h. The others are de274-<km/h>.


class Rules:
    """The regulatory elements of a map. `lanelets` gives the source of each lane; the two ways of one share it."""

    def __init__(self, osm: Osm, points: Mapping[str, Array], lanelets: Sequence[Element], warnings: list[str]) -> None:
        self._osm = osm
        self._points = points
        self._lanes_of: dict[str, list[int]] = defaultdict(list)
        self._users: dict[str, list[int]] = defaultdict(list)
        for lane, lanelet in enumerate(lanelets):
            self._lanes_of[lanelet.id].append(lane)
            if len(self._lanes_of[lanelet.id]) > 1:
                continue  # A rule is meant for the direction in which its lanelet is drawn.
            for ref in lanelet.refs("regulatory_element", "relation"):
                if ref in osm.relations:
                    self._users[ref].append(lane)
                else:
                    warnings.append(f"lanelet {lanelet.id} names regulatory element {ref}, which is not in the file")

    def regulations(self) -> tuple[Regulation, ...]:
        found = []
        for element in self._osm.relations_of_type("regulatory_element"):
            members = [self._osm.way(ref, element) for ref in element.refs("refers", "way")]
            members += [self._osm.way(ref, element) for ref in element.refs("crosswalk_polygon", "way")]
            lines = [self._osm.way(ref, element) for ref in element.refs("ref_line", "way")]
            kind = element.tags.get("subtype", "")
            if kind == "all_way_stop":
                found += self._all_way_stop(element, lines)
                continue
            if kind == "traffic_sign" and self._sign_types(element) & set(_STOP_SIGNS):
                kind = "stop_sign"
            shapes = tuple((way.id, self._shape(way)) for way in members)
            stop_line = self._shape(lines[0]) if lines else ()
            found.append(Regulation(element.id, kind, tuple(self._users[element.id]), stop_line, shapes))
        return tuple(found)

    def priorities(self) -> dict[int, set[int]]:
        """Return, for each lane, the lanes that have right of way over it."""
        yields: dict[int, set[int]] = defaultdict(set)
        for element in self._osm.relations_of_type("regulatory_element"):
            first = self._member_lanes(element, "right_of_way")
            for lane in self._member_lanes(element, "yield"):
                yields[lane] |= set(first) - {lane}
        return yields

    def speed_limit(self, lanelet: Element) -> float | None:
        """Return the limit in m/s that a sign or a tag sets. A sign wins, as in the lanelet2 library."""
        for ref in lanelet.refs("regulatory_element", "relation"):
            element = self._osm.relations.get(ref)
            if element and element.tags.get("subtype") == "speed_limit" and element.tags.get("dynamic") != "yes":
                for sign in sorted(self._sign_types(element)):
                    return _speed(str(_GERMAN_LIMITS.get(sign, sign.removeprefix("de274-"))), element)
        tag = lanelet.tags.get("speed_limit:vehicle") or lanelet.tags.get("speed_limit")
        return _speed(tag, lanelet) if tag else None

    def _all_way_stop(self, element: Element, lines: list[Element]) -> list[Regulation]:
        """Return a stop sign for each approach. The stop lines are listed in the order of the lanelets."""
        found = []
        for n, ref in enumerate(element.refs("yield", "relation")):
            if self._lanes_of[ref]:
                stop_line = self._shape(lines[n]) if n < len(lines) else ()
                found.append(Regulation(element.id, "stop_sign", (self._lanes_of[ref][0],), stop_line))
        return found

    def _member_lanes(self, element: Element, role: str) -> list[int]:
        return [lane for ref in element.refs(role, "relation") for lane in self._lanes_of[ref]]

    def _sign_types(self, element: Element) -> set[str]:
        signs = {self._osm.way(ref, element).tags.get("subtype", "") for ref in element.refs("refers", "way")}
        return (signs - {""}) or ({element.tags.get("sign_type", "")} - {""})

    def _shape(self, way: Element) -> Polyline:
        return tuple(tuple(self._points[ref].tolist()) for ref in way.refs("", "node"))


def _speed(text: str, owner: Element) -> float:
    parts = re.fullmatch(r"(\d+\.?\d*(?:[eE][+-]?\d+)?)\s*([a-z/]*)", text)
    if not parts or parts[2] not in _SPEED_UNITS or float(parts[1]) > 1000:
        raise InvalidMapError(f"{owner.where} has the speed limit '{text}'; expected km/h such as 50, or '30 mph'")
    return float(parts[1]) * _SPEED_UNITS[parts[2]]
