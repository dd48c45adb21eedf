"""A Lanelet2 file as a map description."""

from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.road.description import Lane, LaneKind, MapDescription, Outline
from sim_nodes.road.lanelet.areas import read_areas
from sim_nodes.road.lanelet.network import Network
from sim_nodes.road.lanelet.osm import Element, Osm, read_osm
from sim_nodes.road.lanelet.projection import locate_nodes
from sim_nodes.road.lanelet.rules import Rules

_LONGEST = 50_000.0  # m
_WIDEST = 200.0  # m


def read_lanelet2(path: Path) -> tuple[MapDescription, list[Outline]]:
    return describe(read_osm(path))


def describe(osm: Osm) -> tuple[MapDescription, list[Outline]]:
    if not osm.relations_of_type("lanelet"):
        raise InvalidMapError(f"{osm.path}: no lanelets; a Lanelet2 map has relations tagged type=lanelet")
    warnings: list[str] = []
    points, geo_reference = locate_nodes(osm, warnings)
    network = Network(osm, points)
    rules = Rules(osm, points, network.sources, warnings)
    priorities = rules.priorities()

    lanes = []
    outlines = []
    for n, source in enumerate(network.sources):
        outlines.append(_checked(network.outline(n), source))
        left, may_change_left = network.neighbour(n, "left")
        right, may_change_right = network.neighbour(n, "right")
        lanes.append(
            Lane(
                id=source.id if network.reverse_of[n] < 0 else f"{source.id}:reverse",
                kind=network.kinds[n],
                speed_limit=rules.speed_limit(source) or network.default_speed_limit(n) or 10 / 3.6,
                turn=source.tags.get("turn_direction", "") if network.reverse_of[n] < 0 else "",
                successors=network.successors(n),
                left=left,
                right=right,
                may_change_left=may_change_left,
                may_change_right=may_change_right,
                no_passing_left=network.no_passing(n, "left"),
                no_passing_right=network.no_passing(n, "right"),
                conflicts=network.conflicts(n),
                yields_to=tuple(sorted(priorities[n])),
                reverse_of=network.reverse_of[n],
                type=source.tags.get("subtype", "") if network.kinds[n] == LaneKind.OTHER else "",
            )
        )
    areas = read_areas(osm, points, warnings)
    description = MapDescription(
        "Lanelet2", tuple(lanes), rules.regulations(), geo_reference, tuple(warnings), areas=areas
    )
    return description, outlines


def _checked(outline: Outline, source: Element) -> Outline:
    lines = [line[:, :2] for line in (outline.left, outline.right, outline.centre) if line is not None]
    lengths = [np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines]
    left_length, right_length, *centre_length = lengths
    if max(left_length, right_length) < 0.01 or any(length < 0.01 for length in centre_length):
        raise InvalidMapError(f"{source.where} has no length; its bounds or its centre line stay at one point")
    width = np.linalg.norm(outline.left[[0, -1], :2] - outline.right[[0, -1], :2], axis=1).max()
    if max(lengths) > _LONGEST or width > _WIDEST:
        raise InvalidMapError(
            f"{source.where} is {max(lengths):.0f} m long and {width:.0f} m wide; "
            f"the limits are {_LONGEST:.0f} m and {_WIDEST:.0f} m, so look for a misplaced node"
        )
    return outline
