import re

import pytest
from scenario.reading import documents as d

from sim_nodes.scenario.reading.reader import ScenarioFile

TIME = d.by_value("SimulationTimeCondition", rule="greaterThan", value=1)
DISTANCE = {"rule": "lessThan", "value": 1, "freespace": False, "entityRef": "lead"}


def teleport(tag="LanePosition", **content):
    return d.scenario(d.nest(f"PrivateAction/TeleportAction/Position/{tag}", content))


def distance(**changes):
    return d.scenario(condition=d.by_entity("RelativeDistanceCondition", **DISTANCE | changes))


def phase(controller, name):
    tag = "TrafficSignalControllerCondition"
    return d.scenario(condition=d.by_value(tag, trafficSignalControllerRef=controller, phase=name))


def objects(*items):
    return d.scenario(Entities={"ScenarioObject": list(items)})


def selections(**members):
    items = [{"name": name, **d.nest("Members/EntityRef/entityRef", member)} for name, member in members.items()]
    return d.scenario(Entities=d.ENTITIES | {"EntitySelection": items})


def signals(*controllers):
    return d.scenario(RoadNetwork=d.nest("TrafficSignals/TrafficSignalController", list(controllers)))


FLAT = d.BOX | {"Dimensions": {"length": 1, "width": -1, "height": 1}}
CASES = {
    "LanePostion: unknown element in Position; did you mean 'LanePosition'?": teleport("LanePostion"),
    "unknown attribute 'ofset'; did you mean 'offset'?": teleport(laneId=1, s=0, ofset=1),
    "LanePosition: needs the attribute 's'": teleport(laneId=1),
    "s: 'far' is not a number": teleport(laneId=1, s="far"),
    "s: 'NaN' is not a number": teleport(laneId=1, s="NaN"),
    "s must be finite": teleport(laneId=1, s="1e999"),
    "the latitude is 91 degrees": teleport("GeoPosition", latitudeDeg=91, longitudeDeg=0),
    "takes either ds or dsLane": teleport("RelativeLanePosition", entityRef="ego", dLane=0, ds=1, dsLane=1),
    "TeleportAction: needs Position": d.scenario(d.nest("PrivateAction/TeleportAction", None)),
    "Condition already has its ByValueCondition": d.scenario(condition=TIME | d.by_entity("StandStillCondition")),
    "unknown rule 'lesThan'; did you mean 'lessThan'?": distance(rule="lesThan"),
    "freespace: 'maybe' is neither true nor false": distance(freespace="maybe"),
    "unknown entity 'led'; did you mean 'lead'?": distance(entityRef="led"),
    "'cars' is a selection, but one entity is needed": distance(entityRef="cars"),
    "unknown routingAlgorithm 'fastst'": distance(routingAlgorithm="fastst"),
    "delay must be 0 or more": d.scenario(condition=TIME | {"delay": -1}),
    "unknown signal controller 'crosing'; did you mean 'crossing'?": phase("crosing", "go"),
    "unknown phase 'hallt'; did you mean 'halt'?": phase("crossing", "hallt"),
    "unknown signal controller 'nort'": signals({"name": "north"}, {"name": "east", "reference": "nort"}),
    "several signal controllers are named 'n'": signals({"name": "n"}, {"name": "n"}, {"reference": "n"}),
    "the name 'ego' is already used": objects({"name": "ego", "Vehicle": d.CAR}, {"name": "ego", "Vehicle": d.CAR}),
    "width must be 0 or more": objects({"name": "ego", "Pedestrian": d.WALKER | {"BoundingBox": FLAT}}),
    "unknown vehicleCategory 'truk'": objects({"name": "ego", "Vehicle": d.CAR | {"vehicleCategory": "truk"}}),
    "contains itself: a -> b -> a": selections(a="b", b="a"),
    "nested more than 50 levels": selections(**{f"s{index}": f"s{index + 1}" for index in range(60)}),
    "'1.5' is not a whole number": d.scenario(stories=d.story(maximumExecutionCount=1.5)),
}


@pytest.mark.parametrize("message", CASES)
def test_refusal_names_the_file_a_line_and_the_problem(read, tmp_path, suffix, message):
    assert re.match(rf"{tmp_path}/s\.{suffix}:\d+: .*{re.escape(message)}", d.refusal(read, CASES[message]))


@pytest.mark.parametrize(
    ("document", "word"), [(teleport("LanePostion"), "LanePostion"), (distance(entityRef="ledd"), "ledd")]
)
def test_the_line_is_that_of_the_mistake(tmp_path, suffix, document, word):
    path = d.write(tmp_path / f"s.{suffix}", document)
    line = next(number for number, text in enumerate(path.read_text().splitlines(), 1) if word in text)
    assert d.refusal(lambda: ScenarioFile(path).read()).startswith(f"{path}:{line}: ")
