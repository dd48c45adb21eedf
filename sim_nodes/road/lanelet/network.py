"""Hands located lanelets to the lanelet2 library, and reads its traffic rules and routing graph back."""

from collections.abc import Mapping
from typing import Any

import lanelet2
import numpy as np
from lanelet2 import core, geometry, traffic_rules

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import ON_FOOT, STOREY, LaneKind, Outline, Stretches
from sim_nodes.road.lanelet.osm import Element, Osm

_KINDS = {
    "road_shoulder": LaneKind.SHOULDER,
    "crosswalk": LaneKind.CROSSWALK,
    "walkway": LaneKind.WALKWAY,
    "shared_walkway": LaneKind.WALKWAY,
    "stairs": LaneKind.WALKWAY,
    "bicycle_lane": LaneKind.BICYCLE,
}


class Network:
    """The lanes of a map as library objects: one for each lanelet, and then the way back along each two-way one."""

    def __init__(self, osm: Osm, points: Mapping[str, Array]) -> None:
        self._osm = osm
        self._positions = points
        self._points: dict[str, Any] = {}
        self._lines: dict[str, Any] = {}
        self._vehicle = traffic_rules.create(traffic_rules.Locations.Germany, traffic_rules.Participants.Vehicle)
        self._pedestrian = traffic_rules.create(traffic_rules.Locations.Germany, traffic_rules.Participants.Pedestrian)

        self.sources = osm.relations_of_type("lanelet")
        self._lanelets = [self._lanelet(source) for source in self.sources]
        self.kinds = [self._kind(lanelet) for lanelet in self._lanelets]
        self.reverse_of = [-1] * len(self.sources)
        self._default_limits = [self._vehicle.speedLimit(lanelet).speedLimit / 3.6 for lanelet in self._lanelets]
        for lane, lanelet in enumerate(list(self._lanelets)):
            two_way = self._is_two_way(lanelet, self.kinds[lane])
            # The library links only what a vehicle may drive on. We want shoulders and walkways linked too.
            lanelet.attributes = core.AttributeMap({"subtype": "road", "one_way": "no" if two_way else "yes"})
            if two_way:
                self.sources.append(self.sources[lane])
                self._lanelets.append(lanelet.invert())
                self.kinds.append(self.kinds[lane])
                self.reverse_of.append(lane)
                self._default_limits.append(self._default_limits[lane])
        self._index = {(lanelet.id, lanelet.inverted()): lane for lane, lanelet in enumerate(self._lanelets)}
        self._map = core.createMapFromLanelets([lanelet for lanelet in self._lanelets if not lanelet.inverted()])
        self._graph = lanelet2.routing.RoutingGraph(self._map, self._vehicle)

    def outline(self, lane: int) -> Outline:
        lanelet = self._lanelets[lane]
        source = self.sources[lane]
        left = _array(lanelet.leftBound)
        right = _array(lanelet.rightBound)
        if not source.refs("centerline", "way"):
            return Outline(left, right)
        centre = _array(self._line(source, "centerline"))
        start = (left[0] + right[0]) / 2
        backwards = np.linalg.norm(centre[-1] - start) < np.linalg.norm(centre[0] - start)
        return Outline(left, right, centre[::-1] if backwards else centre)

    def default_speed_limit(self, lane: int) -> float:
        """Return the limit that the kind of road implies, in m/s."""
        return self._default_limits[lane]

    def successors(self, lane: int) -> tuple[int, ...]:
        following = self._lanes(self._graph.following(self._lanelets[lane], False))
        return tuple(n for n in following if bool(self.kinds[n] & ON_FOOT) == bool(self.kinds[lane] & ON_FOOT))

    def neighbour(self, lane: int, side: str) -> tuple[int, bool]:
        """Return the lane beside `lane` on the "left" or "right", or -1, and whether the line may be crossed."""
        lanelet = self._lanelets[lane]
        reachable = self._graph.left(lanelet) if side == "left" else self._graph.right(lanelet)
        if reachable is not None:
            return self._lanes([reachable])[0], True
        adjacent = self._graph.adjacentLeft(lanelet) if side == "left" else self._graph.adjacentRight(lanelet)
        if adjacent is not None:
            return self._lanes([adjacent])[0], False
        return -1, False

    def no_passing(self, lane: int, side: str) -> Stretches:
        """Return all of the lane if its line on that side may not be crossed, and otherwise none of it."""
        lanelet = self._lanelets[lane]
        line = lanelet.leftBound if side == "left" else lanelet.rightBound
        # The library judges only lanes that run the same way, so it is shown one that has this line for both bounds.
        beyond = core.Lanelet(core.getId(), line, line, core.AttributeMap({"subtype": "road"}))
        return () if self._vehicle.canChangeLane(lanelet, beyond) else ((0.0, 1.0),)

    def conflicts(self, lane: int) -> tuple[int, ...]:
        if self._is_way_back_on_foot(lane):
            return ()
        lanelet = self._lanelets[lane]
        # The graph looks from above, and would have a bridge conflict with the road below it.
        level = [other for other in self._graph.conflicting(lanelet) if geometry.overlaps3d(lanelet, other, STOREY)]
        return tuple(n for n in self._lanes(level) if n != lane and not self._is_way_back_on_foot(n))

    def _is_way_back_on_foot(self, lane: int) -> bool:
        """Pedestrians are matched to the lane as it is drawn, so that one alone has conflicts."""
        return self.reverse_of[lane] >= 0 and bool(self.kinds[lane] & ON_FOOT)

    def _is_two_way(self, lanelet: Any, kind: LaneKind) -> bool:
        if kind & ON_FOOT:
            return not self._pedestrian.isOneWay(lanelet)
        return kind in (LaneKind.ROAD, LaneKind.BICYCLE) and not self._vehicle.isOneWay(lanelet)

    def _lanes(self, lanelets: Any) -> list[int]:
        return sorted({self._index[lanelet.id, lanelet.inverted()] for lanelet in lanelets})

    def _kind(self, lanelet: Any) -> LaneKind:
        subtype = dict(lanelet.attributes).get("subtype", "")
        return _KINDS.get(subtype) or (LaneKind.ROAD if self._vehicle.canPass(lanelet) else LaneKind.OTHER)

    def _lanelet(self, source: Element) -> Any:
        left = self._line(source, "left")
        right = self._line(source, "right")
        # A file lists each bound in either direction. Turn them so that each has the other on its proper side.
        if _side_of(left, right) > 0:
            left = left.invert()
        if _side_of(right, left) < 0:
            right = right.invert()
        tags = {key: value for key, value in source.tags.items() if not key.startswith("speed_limit")}
        # The ids are fresh, since a file's may be negative, not numbers, or close to the library's largest.
        return core.Lanelet(core.getId(), left, right, core.AttributeMap(tags))

    def _line(self, source: Element, role: str) -> Any:
        refs = source.refs(role, "way")
        if len(refs) != 1:
            raise InvalidMapError(f"{source.where} has {len(refs)} ways with the role '{role}'; expected one")
        if refs[0] not in self._lines:
            way = self._osm.way(refs[0], source)
            nodes = way.refs("", "node")
            if not nodes:
                raise InvalidMapError(f"{way.where} has no nodes, yet lanelet {source.id} uses it")
            for node in nodes:
                if node not in self._points:
                    self._points[node] = core.Point3d(core.getId(), *self._positions[node].tolist())
            points = [self._points[node] for node in nodes]
            self._lines[way.id] = core.LineString3d(core.getId(), points, core.AttributeMap(way.tags))
        return self._lines[refs[0]]


def _side_of(line: Any, other: Any) -> float:
    """Return how far the middle of `other` lies to the left of `line`."""
    if len(line) < 2:
        return 0.0
    points = _array(other)
    middle = points[len(points) // 2] if len(points) > 2 else points.mean(axis=0)
    return geometry.toArcCoordinates(geometry.to2D(line), core.BasicPoint2d(*middle[:2].tolist())).distance


def _array(line: Any) -> Array:
    return np.array([(point.x, point.y, point.z) for point in line])
