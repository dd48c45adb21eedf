"""The area of a TrafficAreaAction: a polygon, or ranges of roads."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.distances import Route
from sim_nodes.road.matching import Match, Matcher
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.positions import Position
from sim_nodes.scenario.positions.locators import locator

ON_ROADS = Matcher(2.3, int(LaneKind.ROAD), True)


class Polygon:
    """Its corners may be relative to entities, and it then moves with them."""

    def __init__(self, corners: Sequence[Position], context: Context) -> None:
        self._corners = [locator(context, corner) for corner in corners]

    def holds(self, places: Array) -> Array:
        """Say of each row, which has an x and a y, whether it is inside."""
        corners = [corner.locate(ON_ROADS) for corner in self._corners]
        if not (all(corners) and len(places)):
            return np.zeros(len(places), bool)
        outline = Path([(corner.pose.x, corner.pose.y) for corner in corners if corner])
        return outline.contains_points(np.column_stack([places["x"], places["y"]]))


class _Stretch(NamedTuple):
    """A part of one road, from one station to another that may be lower."""

    road: str
    start: float
    end: float
    lanes: tuple[str, ...]  # If none is named, all are meant.


class RoadRanges:
    def __init__(self, ranges: Sequence[model.RoadRange], context: Context) -> None:
        self._context = context
        self._stretches: dict[str, list[_Stretch]] = {}
        for each in ranges:
            for stretch in self._cut_to_length(each):
                self._stretches.setdefault(stretch.road, []).append(stretch)

    def holds(self, places: Array) -> Array:
        """Say of each row, which has a lane and an s, whether it is inside."""
        return np.array([self._holds(Match(lane, s, 0.0)) for lane, s in places[["lane", "s"]].tolist()], bool)

    def _holds(self, match: Match) -> bool:
        coordinates = self._context.coordinates
        stretches = self._stretches.get(coordinates.road(match.lane), []) if match.lane >= 0 else []
        for stretch in stretches:
            is_within = min(stretch.start, stretch.end) <= coordinates.station(match) <= max(stretch.start, stretch.end)
            if is_within and (not stretch.lanes or coordinates.lane_id(match) in stretch.lanes):
                return True
        return False

    def _cut_to_length(self, road_range: model.RoadRange) -> list[_Stretch]:
        stretches = []
        left = road_range.length
        for first, second in itertools.pairwise(road_range.cursors):
            for stretch in self._between(first, second):
                span = stretch.end - stretch.start
                if left > 0:
                    stretches.append(stretch._replace(end=stretch.start + math.copysign(min(abs(span), left), span)))
                left -= abs(span)
        return stretches

    def _between(self, first: model.RoadCursor, second: model.RoadCursor) -> list[_Stretch]:
        """Return the roads of the shortest way from one cursor to the next, in either direction of travel."""
        starts = self._places_at(first)
        ends = self._places_at(second)
        if first.road_id.strip() == second.road_id.strip():
            return [_Stretch(first.road_id.strip(), first.s, second.s, first.lanes)]
        distances = self._context.world.map.distances
        ways = []
        for start, end in itertools.product(starts, ends):
            if forwards := distances.route(start, end, True):
                ways.append((forwards.along, self._along(forwards, start, end, first.lanes)))
            if backwards := distances.route(end, start, True):
                stretches = reversed(self._along(backwards, end, start, first.lanes))
                ways.append((backwards.along, [each._replace(start=each.end, end=each.start) for each in stretches]))
        if not ways:
            raise second.error(f"no way joins road {first.road_id} to road {second.road_id}")
        return min(ways)[1]

    def _along(self, route: Route, start: Match, end: Match, named: tuple[str, ...]) -> list[_Stretch]:
        coordinates = self._context.coordinates
        lanes = self._context.world.map.description.lanes
        # Lanes that the route leaves sideways would count a road twice.
        driven = [lane for lane, onward in itertools.pairwise(route.lanes) if onward in lanes[lane].successors]
        stretches = []
        for k, lane in enumerate([*driven, end.lane]):
            begin = start if k == 0 else Match(lane, 0.0, 0.0)
            finish = end if k == len(driven) else Match(lane, coordinates.lengths[lane], 0.0)
            stretches.append(
                _Stretch(coordinates.road(lane), coordinates.station(begin), coordinates.station(finish), named)
            )
        return stretches

    def _places_at(self, cursor: model.RoadCursor) -> list[Match]:
        """Return the middle of each lane for driving that is abreast of a cursor."""
        coordinates = self._context.coordinates
        lanes = self._context.world.map.description.lanes
        road = cursor.road_id.strip()
        try:
            for lane in cursor.lanes:
                coordinates.on_lane(road, lane, cursor.s, 0.0)
            places = {coordinates.on_road(road, cursor.s, float(t))._replace(offset=0.0) for t in range(-24, 25, 2)}
        except NotOnMapError as error:
            raise cursor.error(str(error)) from None
        return sorted(place for place in places if lanes[place.lane].kind == LaneKind.ROAD)
