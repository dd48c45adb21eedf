"""Reading the actions that make and remove traffic."""

from typing import Any

from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import ScenarioObject
from sim_nodes.scenario.reading.entities import template
from sim_nodes.scenario.reading.item import Item
from sim_nodes.scenario.reading.positions import position, position_in

_TRAFFIC_CATEGORIES = ("car", "van", "truck", "bus", "motorbike")
_OTHER_CATEGORIES = ("bicycle", "semitrailer", "trailer", "train", "tram")
_MOST_VEHICLES = 10_000


def traffic_action(outer: Item) -> model.TrafficAction:
    item = outer.choice
    given: dict[str, Any] = {"traffic_name": outer.text("trafficName", "")}
    if item.tag == "TrafficStopAction":
        if not given["traffic_name"]:
            raise outer.error("needs the attribute 'trafficName' to say which traffic stops")
        return item.build(model.TrafficStopAction, **given)
    for name in ("radius", "rate", "speed", "velocity", "innerRadius", "semiMajorAxis", "semiMinorAxis"):
        if item.has(name):
            item.amount(name)  # This refuses a negative one.
    speed = item.optional_number("speed", "velocity")
    given["mix"] = _mix(item)
    if item.tag == "TrafficSwarmAction":
        return item.build(model.TrafficSwarmAction, **given, **_swarm(item, speed))
    if item.tag == "TrafficAreaAction":
        return item.build(model.TrafficAreaAction, **given, **_area(item))
    if item.tag == "TrafficSourceAction":
        return item.build(model.TrafficSourceAction, **given, position=position(item), speed=speed)
    return item.build(model.TrafficSinkAction, **given, position=position(item))


def _check_count(item: Item, name: str) -> None:
    count = item.integer(name)
    if not 0 <= count <= _MOST_VEHICLES:
        raise item.error(f"{name} must be from 0 to {_MOST_VEHICLES}, not {count}", name)


def _area(item: Item) -> dict[str, Any]:
    _check_count(item, "numberOfEntities")
    area = item.child("TrafficArea")
    corners = tuple(map(position_in, area.all("Polygon", "Position")))
    ranges = tuple(map(_road_range, area.all("RoadRange")))
    if bool(corners) == bool(ranges):
        raise area.error("needs either a Polygon or RoadRanges")
    if 0 < len(corners) < 3:
        raise area.choice.error("needs at least three positions")
    return {"polygon": corners, "road_ranges": ranges}


def _road_range(item: Item) -> model.RoadRange:
    cursors = tuple(
        cursor.build(model.RoadCursor, lanes=tuple(str(lane.integer("id")) for lane in cursor.children))
        for cursor in item.children
    )
    if len(cursors) < 2:
        raise item.error("needs at least two RoadCursors")
    return item.build(model.RoadRange, cursors=cursors)


def _swarm(item: Item, speed: float | None) -> dict[str, Any]:
    _check_count(item, "numberOfVehicles")
    for name in ("semiMajorAxis", "semiMinorAxis"):
        if item.number(name) == 0:
            raise item.error(f"{name} must be more than 0", name)
    speeds = None if speed is None else (speed, speed)
    if limits := item.find("InitialSpeedRange"):
        low = limits.amount("lowerLimit")
        high = limits.amount("upperLimit")
        if low > high:
            raise limits.error(f"lowerLimit, {low:g}, is above upperLimit, {high:g}")
        speeds = (low, high)
    opposite = None
    if directions := item.find("DirectionOfTravelDistribution"):
        total = directions.amount("same") + directions.amount("opposite")
        if total == 0:
            raise directions.error("needs a weight above 0")
        opposite = directions.number("opposite") / total
    return {"central_object": item.child("CentralObject").entity(), "speeds": speeds, "opposite": opposite}


def _mix(item: Item) -> model.Mix:
    if distribution := item.find("TrafficDistribution"):
        return _distribution(distribution)
    definition = item.find("TrafficDefinition")
    if definition is None:
        return ()
    if controllers := definition.find("ControllerDistribution"):
        controllers.warn("is ignored; background traffic has its own drivers")
    mix = []
    for entry in definition.all("VehicleCategoryDistribution", "VehicleCategoryDistributionEntry"):
        category = entry.one_of("category", _TRAFFIC_CATEGORIES + _OTHER_CATEGORIES)
        weight = entry.amount("weight")
        if weight == 0:
            continue
        if category in _OTHER_CATEGORIES:
            supported = ", ".join(_TRAFFIC_CATEGORIES)
            raise entry.error(f"a {category} is not supported in traffic; use {supported}", "category")
        mix.append((category, weight))
    if not mix:
        raise definition.error("needs a vehicle category with a weight above 0")
    return tuple(mix)


def _distribution(item: Item) -> model.Mix:
    """An entry's weight is shared among its entities by theirs."""
    mix: list[tuple[ScenarioObject, float]] = []
    for entry in item.children:
        entities = [each for each in entry.child("EntityDistribution").children if each.amount("weight")]
        total = sum(each.number("weight") for each in entities)
        if entry.amount("weight") > 0:
            share = entry.number("weight") / (total or 1)
            mix += [(_vehicle(each.choice), share * each.number("weight")) for each in entities]
    if not mix:
        raise item.error("needs an entity with a weight above 0")
    return tuple(mix)


def _vehicle(item: Item) -> ScenarioObject:
    vehicle = template(item)
    if vehicle.type != "vehicle" or vehicle.trailer:
        raise item.error("only a Vehicle without a trailer is supported in traffic")
    for controller in vehicle.controllers:
        item.warn(f"its controller '{controller.name}' is ignored; background traffic has its own drivers")
    return vehicle
