"""Each condition's measure, on a straight two-lane road where the answer is plain arithmetic."""

import math
import re

import pytest
from support.osm import Osm
from support.scenarios import (
    HALF_WIDTH,
    NOSE,
    TAIL,
    act,
    after,
    by_entity,
    by_value,
    car,
    command,
    ends_at,
    event,
    lane,
    obstacle,
    pedestrian,
    play,
    speed,
    succeed,
    teleport,
    world,
)


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """Lanes 1 and 2 in a row along x, 3 to the left of 1, and 4 oncoming beyond that."""
    osm = Osm()
    osm.way([(0, 1.75, 0), (100, 1.75, 0)], type="line_thin", subtype="dashed")
    osm.straight(1, [0, 100]).straight(2, [100, 200]).straight(3, [0, 100], y=3.5)
    return osm.lanelet(4, [(100, 5.25, 0), (0, 5.25, 0)], [(100, 8.75, 0), (0, 8.75, 0)]).write(
        tmp_path_factory.mktemp("road")
    )


CARS = {
    "a": (car(isBlind=True), teleport(lane(1, 50, -0.5)), speed(10)),
    "ahead": (car(isBlind=True), teleport(lane(2, 10, 1.0)), speed(4)),
    "behind": (car(isBlind=True), teleport(lane(3, 30)), speed(15)),
    "oncoming": (car(isBlind=True), teleport(lane(4, 40)), speed(5)),
    "absent": (car(),),
}


def test_an_absent_entity_has_travelled_no_distance(tmp_path, road):
    def verdict(*events):
        travelled = succeed(by_entity("a", "TraveledDistanceCondition", value=5), after(2))
        return play(tmp_path, CARS, act(*events, travelled), map=road, settings={"timeout": 3}).run()

    delete = event({"GlobalAction": {"EntityAction": {"entityRef": "a", "DeleteEntityAction": None}}}, after(1))
    assert (verdict(), verdict(delete)) == ("success", "timeout")


def measured(folder, road, condition, **attributes):
    """Return what the condition measures for `a` at time 0, as the verdict reports it, or None if it cannot."""
    watched = by_entity("a", condition, rule="notEqualTo", value=12345, **attributes)
    simulation = play(folder, CARS, act(succeed(watched)), map=road)
    simulation.step()
    return float(re.search(r"= (\S+) \(notEqualTo", simulation.reason)[1]) if simulation.verdict else None


@pytest.mark.parametrize(
    ("other", "system", "kind", "freespace", "routing", "expected"),
    [
        ("ahead", "entity", "euclidianDistance", False, "undefined", math.hypot(60, 1.5)),
        ("behind", "entity", "longitudinal", False, "undefined", 20),
        ("behind", "entity", "lateral", False, "undefined", 4),
        ("behind", "entity", "longitudinal", True, "undefined", 20 - NOSE - TAIL),
        ("behind", "entity", "lateral", True, "undefined", 4 - 2 * HALF_WIDTH),
        ("behind", "entity", "euclidianDistance", True, "undefined", math.hypot(20 - NOSE - TAIL, 4 - 2 * HALF_WIDTH)),
        ("oncoming", "entity", "longitudinal", True, "undefined", 10 - 2 * NOSE),
        ("ahead", "lane", "longitudinal", False, "undefined", 60),
        ("ahead", "lane", "lateral", False, "undefined", 1.5),
        ("ahead", "lane", "longitudinal", True, "undefined", 60 - NOSE - TAIL),
        ("ahead", "lane", "lateral", True, "undefined", 0),
        ("behind", "lane", "longitudinal", False, "undefined", None),
        ("behind", "lane", "longitudinal", False, "shortest", 20),
        ("behind", "lane", "lateral", True, "shortest", 4 - 2 * HALF_WIDTH),
        ("absent", "entity", "euclidianDistance", False, "undefined", None),
    ],
)
def test_relative_distance(tmp_path, road, other, system, kind, freespace, routing, expected):
    metric = {
        "coordinateSystem": system,
        "relativeDistanceType": kind,
        "freespace": freespace,
        "routingAlgorithm": routing,
    }
    assert measured(tmp_path, road, "RelativeDistanceCondition", entityRef=other, **metric) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("system", ["entity", "lane"])
@pytest.mark.parametrize(
    ("kind", "freespace", "expected"),
    [
        ("longitudinal", False, -30),
        ("longitudinal", True, TAIL - 30),
        ("lateral", False, -1),
        ("lateral", True, HALF_WIDTH - 1),
    ],
)
def test_the_distance_to_a_position_behind_and_to_the_right_is_negative(
    tmp_path, road, system, kind, freespace, expected
):
    metric = {"coordinateSystem": system, "relativeDistanceType": kind, "freespace": freespace}
    assert measured(tmp_path, road, "DistanceCondition", **metric, **world(20, -1.5)) == pytest.approx(
        expected, abs=1e-6
    )


def towards(name):
    return {"TimeToCollisionConditionTarget": {"EntityRef": {"entityRef": name}}}


ALONG = {"relativeDistanceType": "longitudinal"}


@pytest.mark.parametrize(
    ("condition", "attributes", "expected"),
    [
        ("TimeHeadwayCondition", {"entityRef": "ahead", "freespace": False, "alongRoute": True}, 6),
        ("TimeHeadwayCondition", {"entityRef": "ahead", "freespace": True, **ALONG}, (60 - NOSE - TAIL) / 10),
        ("TimeHeadwayCondition", {"entityRef": "behind", "freespace": False}, None),
        ("TimeToCollisionCondition", {**towards("ahead"), "freespace": False, "coordinateSystem": "lane", **ALONG}, 10),
        ("TimeToCollisionCondition", {**towards("behind"), "freespace": True, **ALONG}, (20 - NOSE - TAIL) / 5),
        ("TimeToCollisionCondition", {**towards("oncoming"), "freespace": False}, (10**2 + 7.5**2) / (10 * 15)),
        ("TimeToCollisionCondition", {"TimeToCollisionConditionTarget": lane(1, 20), "freespace": False}, math.inf),
        ("RelativeSpeedCondition", {"entityRef": "ahead"}, 6),
        ("RelativeSpeedCondition", {"entityRef": "oncoming", "direction": "longitudinal"}, -15),
        ("SpeedCondition", {}, 10),
        ("SpeedCondition", {"direction": "lateral"}, 0),
    ],
)
def test_times_and_speeds(tmp_path, road, condition, attributes, expected):
    assert measured(tmp_path, road, condition, **attributes) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("attributes", "clear"),
    [
        ({"distanceForward": 59, "distanceBackward": 19}, True),
        ({"distanceForward": 61}, False),
        ({"distanceForward": 59, "freeSpace": True}, False),
        ({"distanceBackward": 21, "RelativeLaneRange": [{"from": -1, "to": 0}]}, True),
        ({"distanceBackward": 21, "RelativeLaneRange": [{"from": 1}]}, False),
        ({"distanceBackward": 21, "EntityRef": [{"entityRef": "ahead"}]}, True),
        ({"distanceForward": 11, "oppositeLanes": True, "RelativeLaneRange": [{"from": 2, "to": 2}]}, False),
    ],
)
def test_relative_clearance(tmp_path, road, attributes, clear):
    condition = by_entity(
        "a", "RelativeClearanceCondition", **{"freeSpace": False, "oppositeLanes": False, **attributes}
    )
    simulation = play(tmp_path, CARS, act(succeed(condition)), map=road)
    simulation.step()
    assert (simulation.verdict == "success") == clear


@pytest.mark.parametrize(
    ("rule", "limit", "holds"),
    [("any", 12, True), ("all", 12, False), ("all", 3, True), ("none", 12, False), ("none", 20, True)],
)
def test_triggering_rules(tmp_path, road, rule, limit, holds):
    condition = by_entity("a ahead behind", "SpeedCondition", triggering=rule, rule="greaterThan", value=limit)
    assert (ends_at(play(tmp_path, CARS, act(succeed(condition)), map=road, settings={"timeout": 1})) == 0) == holds


def test_boxes_collide_when_they_touch(tmp_path, road):
    things = {"a": CARS["a"], "p": (pedestrian(), teleport(lane(1, 70)), speed(0))}
    hit = by_entity("a", "CollisionCondition", ByType={"type": "pedestrian"})
    assert ends_at(play(tmp_path, things, act(succeed(hit)), map=road)) == pytest.approx(
        (20 - NOSE - 0.25) / 10, abs=0.01
    )


@pytest.mark.parametrize(("z", "collides"), [(1.3, True), (1.5, False)])
def test_a_car_passes_under_what_is_above_its_roof(tmp_path, road, z, collides):
    things = {"a": CARS["a"], "beam": (obstacle(1, 30, 0.5), teleport(world(70, -12, z=z)))}
    hit = by_entity("a", "CollisionCondition", EntityRef={"entityRef": "beam"})
    assert (
        ends_at(play(tmp_path, things, act(succeed(hit)), map=road, settings={"timeout": 4})) is not None
    ) == collides


def test_standing_still_reaching_and_accelerating(tmp_path, road):
    brake = event(speed(0, "linear", "rate", 2), after(1))
    for condition, when in [
        (by_entity("a", "StandStillCondition", duration=2), 8),
        (by_entity("a", "ReachPositionCondition", tolerance=1.05, **lane(1, 56, -0.5)), 0.5),
        (by_entity("a", "AccelerationCondition", rule="lessThan", value=-1.9), 1),
    ]:
        simulation = play(tmp_path, {"a": CARS["a"]}, act(brake, succeed(condition), actors="a"), map=road)
        assert ends_at(simulation) == pytest.approx(when, abs=0.011)


def test_relative_heading(tmp_path, road):
    def value(name, rule, number):
        return by_value("UserDefinedValueCondition", name=name, rule=rule, value=number)

    conditions = [
        value("RelativeHeadingCondition(a)", "greaterThan", 0.299),
        value("RelativeHeadingCondition(a)", "lessThan", 0.301),
        value("RelativeHeadingCondition(a, 4, 10)", "greaterThan", math.pi - 0.301),
    ]
    assert (
        ends_at(play(tmp_path, {"a": (car(), teleport(lane(1, 5, h=-0.3)))}, act(succeed(*conditions)), map=road)) == 0
    )


def phases(name, signal, *listed, **more):
    states = [
        {"name": s, "duration": d, "TrafficSignalState": [{"trafficSignalId": signal, "state": s}]} for s, d in listed
    ]
    return {"name": name, "Phase": states, **more}


def shows(signal, state):
    return by_value("TrafficSignalCondition", name=signal, state=state)


def signal_action(**action):
    return {"GlobalAction": {"InfrastructureAction": {"TrafficSignalAction": action}}}


@pytest.mark.parametrize(
    ("events", "conditions", "when"),
    [
        ([], [shows("500", "amber solidOn circle")], 2),
        ([], [shows("500", "green"), after(1.5), shows("501", "red")], 3),
        ([], [by_value("TrafficSignalControllerCondition", trafficSignalControllerRef="side", phase="green")], 1.5),
        ([], [shows("502", "none")], 0),
        ([], [shows("500 conventional_detected", "yellow")], 2),
        ([], [shows("500 v2i", "yellow")], None),
        ([event(command("EnableTrafficSignalV2IFeatureAction@v1(500)"))], [shows("500 v2i", "yellow")], 2),
        ([event(command("V2ITrafficSignalStateAction(502, red flashing, 10)"))], [shows("502 v2i", "red flashing")], 0),
        (
            [event(signal_action(TrafficSignalStateAction={"name": "502", "state": "red, green right"}), after(1))],
            [shows("502", "right,red")],
            1,
        ),
        (
            [
                event(
                    signal_action(
                        TrafficSignalControllerAction={"trafficSignalControllerRef": "main", "phase": "yellow"}
                    )
                )
            ],
            [shows("500", "green")],
            1,
        ),
    ],
)
def test_signals(tmp_path, events, conditions, when):
    signals = [
        phases("main", "500", ("green", 2), ("yellow", 1)),
        phases("side", "501", ("red", 1), ("green", 1.5), reference="main", delay=0.5),
    ]
    simulation = play(tmp_path, {}, act(*events, succeed(*conditions)), signals=signals, settings={"timeout": 5})
    assert ends_at(simulation) == when
