"""Positions in the coordinates of lanes, roads and routes.

A relative orientation counts from a lane's direction of travel, or else from the way that `s` grows.
"""

import itertools
import math
from collections.abc import Sequence

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.road.matching import Match, Matcher
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import positions as model
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.positions.place import Locator, LocatorOf, Place, goal_on_lane, last_place, on_lane


def lane(context: Context, position: model.LanePosition) -> Locator:
    road_map = context.world.map
    if road_map.opendrive and "/" not in position.lane_id:
        try:
            match = context.coordinates.on_lane(position.road_id, position.lane_id, position.s, position.offset)
        except NotOnMapError as error:
            raise position.error(str(error)) from None
    else:
        match = _on_named_lane(context, position)
    place = on_lane(context, match, position.orientation)
    return lambda _: place


def road(context: Context, position: model.RoadPosition) -> Locator:
    try:
        match = context.coordinates.on_road(position.road_id, position.s, position.t)
    except NotOnMapError as error:
        raise position.error(str(error)) from None
    place = on_lane(context, match, position.orientation, _along_s(context, match))
    return lambda _: place


def beside_entity(context: Context, position: model.RelativeRoadPosition | model.RelativeLanePosition) -> Locator:
    coordinates = context.coordinates
    n = context.index[position.entity_ref]
    ds_lane = position.ds_lane if isinstance(position, model.RelativeLanePosition) else None
    by_lane = ds_lane is not None

    def locate(_: Matcher) -> Place | None:
        if (origin := last_place(context, position.entity_ref)) is None:
            return None
        here = origin.match if origin.match.lane >= 0 else coordinates.nearest(origin.pose)
        route = context.controllers.direct.lanes_ahead(n) if context.controllers.direct else ()
        if ds_lane is not None:
            there = _along_lane(context, position, here, ds_lane, route)
        else:
            there = _along_road(context, position, here, coordinates.sense(here.lane) * position.ds, route)
        # The axes are those of the road that the entity is on, although the next one may run the other way.
        left = 1.0 if by_lane else coordinates.sense(here.lane)
        sense = left * coordinates.sense(there.lane)
        try:
            if isinstance(position, model.RelativeRoadPosition):
                match = there._replace(offset=here.offset + left * position.dt)
                match = coordinates.on_road(
                    coordinates.road(there.lane), coordinates.station(there), coordinates.t(match)
                )
            else:
                id = coordinates.lane_id(there, int(sense) * position.d_lane)
                match = coordinates.abreast(there, id, sense * position.offset)
        except NotOnMapError as error:
            raise aborted(position, str(error)) from None
        turned = not by_lane and coordinates.sense(match.lane) != sense
        return on_lane(context, match, position.orientation, math.pi * turned)

    return locate


def in_route(context: Context, position: model.RoutePosition, locator: LocatorOf) -> Locator:
    coordinates = context.coordinates
    locators = [locator(context, waypoint) for waypoint in position.waypoints]

    def locate(matcher: Matcher) -> Place | None:
        if position.entity_ref is not None:
            origin = last_place(context, position.entity_ref)
            if origin is None or origin.match.lane < 0 or position.orientation is None:
                return origin
            return on_lane(context, origin.match, position.orientation)
        places = [place for find in locators if (place := find(matcher))]
        if len(places) < len(locators):
            return None
        goals = [goal_on_lane(context, place, matcher) for place in places + places[: position.closed]]
        there = _along_road(context, position, goals[0], position.path_s, _lanes_through(context, position, goals))
        try:
            if position.lane_id is not None:
                match = coordinates.abreast(there, position.lane_id, position.lane_offset)
                return on_lane(context, match, position.orientation)
            sense = coordinates.sense(there.lane)
            match = coordinates.on_road(coordinates.road(there.lane), coordinates.station(there), sense * position.t)
        except NotOnMapError as error:
            raise aborted(position, str(error)) from None
        return on_lane(context, match, position.orientation, math.pi * (coordinates.sense(match.lane) != sense))

    return locate


def _lanes_through(context: Context, position: Element, goals: list[Match]) -> list[int]:
    if min(goal.lane for goal in goals) < 0:
        raise aborted(position, "a waypoint of its route is on no lane")
    lanes = [goals[0].lane]
    ids = context.world.map.lane_ids
    for start, goal in itertools.pairwise(goals):
        if (leg := context.world.map.distances.route(start, goal, True)) is None:
            context.warn(f"{position.where}: no route leads from lane {ids[start.lane]} to lane {ids[goal.lane]}")
            break
        lanes += leg.lanes[1:]
    return lanes


def _along_s(context: Context, match: Match) -> float:
    return 0.0 if context.coordinates.sense(match.lane) > 0 else math.pi


def _along_road(context: Context, position: Element, start: Match, ds: float, route: Sequence[int]) -> Match:
    match, left = context.coordinates.moved(start, ds, route)
    if abs(left) > 0.1:
        context.warn(f"{position.where}: the position lies beyond the end of the road, and is put there")
    return match


def _along_lane(context: Context, position: Element, start: Match, ds: float, route: Sequence[int]) -> Match:
    lanes = context.world.map.description.lanes
    lane = start.lane
    s = start.s + ds
    for onward in route[1:]:
        if s <= context.coordinates.lengths[lane] or onward not in lanes[lane].successors:
            break
        lane, s = onward, s - context.coordinates.lengths[lane]
    found = context.world.map.distances.carried_over(lane, s)
    # Where the lanes end first, twice the distance is sure to reach that end, although the road's s is not the lane's.
    return Match(*found, 0.0) if found else _along_road(context, position, start, 2 * ds, route)


def _on_named_lane(context: Context, position: model.LanePosition) -> Match:
    road_map = context.world.map
    lane = context.lane(position, position.lane_id)
    if found := road_map.distances.carried_over(lane, position.s):
        return Match(*found, position.offset)
    length = road_map.length(position.lane_id.strip())
    # Our centre lines are a little smoother than the one that the author measured on.
    if not -0.1 <= position.s <= length + 0.1 + 1e-3 * length:
        raise position.error(f"s = {position.s:g} is off lane {position.lane_id} ({length:.2f} m), and none goes on")
    return Match(lane, min(max(position.s, 0.0), length), position.offset)
