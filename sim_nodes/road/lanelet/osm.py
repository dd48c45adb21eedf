"""The nodes, ways and relations of an OSM file, before any of them has a meaning."""

import dataclasses
import math
from pathlib import Path
from sys import intern
from typing import Any

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.xml_reading import read_xml


@dataclasses.dataclass(frozen=True, slots=True)
class Element:
    type: str
    id: str
    where: str  # Any message about it starts with this: the file, the line and its name.
    tags: dict[str, str]  # A node's lat and lon are among them.
    members: tuple[tuple[str, str, str], ...]  # Each is a role, a type and an id. A way's nodes have no role.

    def number(self, key: str, limit: float, default: float | None = None) -> float:
        text = self.tags.get(key, "").strip()
        if not text and default is not None:
            return default
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not abs(value) <= limit:
            found = f"{key}='{text}'" if text else f"no {key}"
            raise InvalidMapError(f"{self.where} has {found}; expected a number between {-limit:g} and {limit:g}")
        return value

    def refs(self, role: str, type: str) -> list[str]:
        return [ref for member_role, member_type, ref in self.members if (member_role, member_type) == (role, type)]


@dataclasses.dataclass(frozen=True)
class Osm:
    path: Path
    nodes: dict[str, Element]
    ways: dict[str, Element]
    relations: dict[str, Element]

    def relations_of_type(self, type: str) -> list[Element]:
        return [relation for relation in self.relations.values() if relation.tags.get("type") == type]

    def way(self, ref: str, user: Element) -> Element:
        if ref not in self.ways:
            raise InvalidMapError(f"{user.where} uses way {ref}, which is not in the file")
        way = self.ways[ref]
        for node in way.refs("", "node"):
            if node not in self.nodes:
                raise InvalidMapError(f"{way.where} uses node {node}, which is not in the file")
        return way


def read_osm(path: Path) -> Osm:
    return osm_of(path, read_xml(path))


def osm_of(path: Path, root: Any) -> Osm:
    if root.tag != "osm":
        raise InvalidMapError(f"{path}: not a Lanelet2 map; its root element is <{root.tag}>, not <osm>")
    layers: dict[str, dict[str, Element]] = {"node": {}, "way": {}, "relation": {}}
    for xml in root:
        if xml.tag in layers and xml.get("action") != "delete":  # JOSM keeps deleted elements in the file.
            element = _element(path, xml)
            if not element.id or element.id in layers[xml.tag]:
                raise InvalidMapError(f"{element.where} needs an id that no other {xml.tag} has")
            layers[xml.tag][element.id] = element
    return Osm(path, layers["node"], layers["way"], layers["relation"])


def _element(path: Path, xml: Any) -> Element:
    # A large map repeats the same few words and ids millions of times, and one copy of each is enough.
    tags = {intern(tag.get("k", "")): tag.get("v", "").strip() for tag in xml.iterchildren("tag")}
    if xml.tag == "node":
        tags.update(lat=xml.get("lat", ""), lon=xml.get("lon", ""))
    members = tuple(
        (intern(child.get("role", "")), intern(child.get("type", "node")), intern(child.get("ref", "").strip()))
        for child in xml.iterchildren("nd", "member")
    )
    id = intern(xml.get("id", "").strip())
    name = "lanelet" if tags.get("type") == "lanelet" else xml.tag
    return Element(intern(xml.tag), id, f"{path}:{xml.sourceline}: {name} {id}", tags, members)
