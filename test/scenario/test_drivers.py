"""The default driver of a scenario's entities, and the built-in driver of its ego."""

import numpy as np
import pytest
from support.osm import Osm
from support.scenarios import (
    NOSE,
    TAIL,
    act,
    after,
    by_entity,
    by_value,
    car,
    ends_at,
    event,
    goal,
    history,
    lane,
    lane_change,
    obstacle,
    pedestrian,
    play,
    speed,
    succeed,
    teleport,
    trajectory,
    world,
)

from sim_nodes import SimError
from sim_nodes.vehicle.settings import MODELS

EITHER = pytest.mark.parametrize("settings", [{}, {"ego": "a"}], ids=["default driver", "ego"])


def red_until(seconds, signal):
    listed = [("red", seconds), ("green", 1000)]
    phases = [
        {"name": s, "duration": d, "TrafficSignalState": [{"trafficSignalId": signal, "state": s}]} for s, d in listed
    ]
    return [{"name": "light", "Phase": phases}]


def test_it_builds_up_to_the_speed_limit_within_its_limits_and_lands_on_it(tmp_path):
    cars = {"a": (car(maxAcceleration=2, maxAccelerationRate=4), teleport(lane(101, 0)))}
    states = history(play(tmp_path, cars), "a", 10)
    np.testing.assert_allclose([s.acceleration for s in states[:100]], np.minimum(np.arange(100) * 0.04, 2), atol=1e-9)
    assert max(s.speed for s in states) == states[-1].speed == pytest.approx(40 / 3.6, abs=1e-12)


@pytest.mark.parametrize("offset", [0.0, -1.2])
def test_it_holds_a_commanded_speed_through_bends_and_over_hills(tmp_path, offset):
    states = history(play(tmp_path, {"a": (car(), teleport(lane(200, 50, offset)), speed(20))}), "a", 20)
    assert {s.speed for s in states} == {20}
    np.testing.assert_allclose(np.linalg.norm(np.diff([s[1:4] for s in states], axis=0), axis=1), 0.2, rtol=5e-3)


@EITHER
def test_it_waits_at_a_red_light(tmp_path, settings):
    simulation = play(tmp_path, {"a": (car(), teleport(lane(104, 0)))}, signals=red_until(25, "500"), settings=settings)
    waiting = history(simulation, "a", 25)[-1]
    assert (waiting.speed, waiting.x + NOSE) == (0, pytest.approx(-13, abs=0.8))
    assert history(simulation, "a", 8)[-1].x > 0


@EITHER
def test_it_stops_behind_an_obstacle_unless_it_is_blind(tmp_path, settings):
    def last_s(blind):
        things = {"a": (car(isBlind=blind), teleport(lane(102, 0))), "box": (obstacle(), teleport(lane(102, 70, 0.8)))}
        return history(play(tmp_path, things, settings=settings), "a", 13)[-1].lane_position.s

    assert 55 < last_s(False) + NOSE < 68
    assert last_s(True) > 80


@EITHER
def test_it_follows_a_leader(tmp_path, settings):
    cars = {"a": (car(), teleport(lane(101, 0))), "b": (car(), teleport(lane(101, 60)), speed(3))}
    simulation = play(tmp_path, cars, settings=settings)
    states = history(simulation, "a", 45)
    assert np.mean([s.speed for s in states[-1000:]]) == pytest.approx(3, abs=0.1)
    assert (
        2 < simulation.map.distance(states[-1].lane_position, simulation.entities["b"].lane_position) - NOSE - TAIL < 15
    )


@EITHER
def test_it_waits_for_a_pedestrian_on_a_crosswalk(tmp_path, settings):
    things = {"a": (car(), teleport(lane(209, 20))), "p": (pedestrian(), teleport(lane(601, 5)), speed(0))}
    leave = act(event(teleport(world(-20, -28)), after(20)), actors="p")
    simulation = play(tmp_path, things, leave, settings=settings)
    waiting = history(simulation, "a", 20)[-1]
    assert (waiting.speed, waiting.y + NOSE) == (0, pytest.approx(-31, abs=0.8))
    assert history(simulation, "a", 6)[-1].y > -26


def test_it_gives_way_to_oncoming_traffic_when_turning_left(tmp_path):
    cars = {"a": (car(), teleport(lane(104, 30)), goal(lane(200, 20))), "b": (car(), teleport(lane(420, 0)), speed(2))}
    simulation = play(tmp_path, cars)
    assert history(simulation, "a", 11)[-1].x + NOSE < -12
    assert history(simulation, "a", 8)[-1].lane_position.lane == "200"


def test_it_stands_at_a_stop_sign_and_stops_where_the_lanes_end(tmp_path):
    osm = Osm()
    members = [("way", "refers", osm.way([(50, 3, 2), (50, 4, 2)], subtype="stop_sign"))]
    members.append(("way", "ref_line", osm.way([(50, -2, 0), (50, 2, 0)])))
    road = osm.straight(1, [0, 90], rules=[osm.rule(9, "traffic_sign", members)]).write(tmp_path)
    states = history(play(tmp_path, {"a": (car(), teleport(lane(1, 0)))}, map=road), "a", 30)
    assert min(s.speed for s in states if 48 < s.x + NOSE < 50) < 0.05
    assert (states[-1].x, states[-1].speed) == (pytest.approx(90), 0)


def ego_is(state, name="currentState"):
    return by_value("UserDefinedValueCondition", name=f"a.{name}", rule="equalTo", value=state)


@pytest.mark.parametrize("model", MODELS)
def test_the_ego_waits_for_a_goal_signals_its_turn_and_arrives(tmp_path, model):
    send = event(goal(lane(200, 30)), ego_is("WAITING_FOR_ROUTE"), after(2))
    seen = [ego_is("DRIVING") | {"conditionEdge": "sticky"}, ego_is("ARRIVED_GOAL")]
    seen.append(ego_is("ENABLE_LEFT", "currentTurnIndicatorsState") | {"conditionEdge": "sticky"})
    cars = {"a": (car(isEgo=True), teleport(lane(104, 5)), speed(0))}
    simulation = play(tmp_path, cars, act(send, succeed(*seen), actors="a"), settings={"model": model})
    assert history(simulation, "a", 2)[-1].lane_position == ("104", 5, 0)
    assert ends_at(simulation) < 40
    assert simulation.ego.lane_position[:2] == ("200", pytest.approx(30, abs=0.5))


@pytest.mark.parametrize("model", MODELS)
def test_the_ego_changes_lanes_for_its_goal_or_when_told(tmp_path, model):
    for action in (goal(lane(301, 60)), lane_change("301", "cubic", "distance", 30)):
        simulation = play(
            tmp_path, {"a": (car(), teleport(lane(205, 2)), speed(5), action)}, settings={"model": model, "ego": "a"}
        )
        states = history(simulation, "a", 10)
        assert states[-1].lane_position[::2] == ("301", pytest.approx(0, abs=0.15))
        assert min(s.x for s in states) > 144.75 - 0.4


def test_the_ego_has_the_scenarios_size_and_there_is_at_most_one(tmp_path):
    van = {"CatalogReference": {"catalogName": "vehicles", "entryName": "van"}}
    settings = {"ego": "a", "driver": "external", "model": "DELAY_STEER_ACC_GEARED"}
    simulation = play(tmp_path, {"a": (van, teleport(world(0, 0)), speed(1))}, settings=settings)
    simulation.command(0.25, 0.0)
    before, after = history(simulation, "a", 5)[-101::100]
    assert after.heading - before.heading == pytest.approx(np.tan(0.25) / 3.4, rel=1e-2)
    with pytest.raises(SimError, match="both egos"):
        play(tmp_path, {"a": (car(isEgo=True),), "b": (car(isEgo=True),)})
    with pytest.raises(SimError, match="did you mean 'abc'"):
        play(tmp_path, {"abc": (car(),)}, settings={"ego": "abd"})


@EITHER
def test_a_pedestrian_holds_it_up_only_until_across(tmp_path, settings):
    things = {"a": (car(), teleport(lane(210, 0))), "p": (pedestrian(), teleport(lane(601, 0)), speed(1))}
    simulation = play(tmp_path, things, settings=settings)
    assert history(simulation, "a", 8)[-1].y + NOSE < -30
    assert history(simulation, "a", 8)[-1].y > -26


@EITHER
@pytest.mark.parametrize(
    ("state", "stands", "passes"),
    [("red, green left", False, True), ("red, green up", True, False), ("red flashing", True, True)],
)
def test_arrows_and_flashing_red_when_turning_left(tmp_path, settings, state, stands, passes):
    phase = {"name": "only", "duration": 99, "TrafficSignalState": [{"trafficSignalId": "500", "state": state}]}
    cars = {"a": (car(), teleport(lane(104, 10)), goal(lane(200, 90)))}
    states = history(play(tmp_path, cars, signals=[{"name": "light", "Phase": [phase]}], settings=settings), "a", 25)
    assert any(s.speed < 0.05 for s in states[200:] if s.x < -12) == stands
    assert any(s.lane_position.lane == "200" for s in states) == passes


@pytest.mark.parametrize("model", MODELS)
def test_the_ego_slows_at_the_rate_that_it_is_told_and_stands(tmp_path, model):
    cars = {"a": (car(), teleport(lane(200, 0)), speed(8))}
    slow = act(event(speed(0, "linear", "time", 8)), actors="a")
    states = history(play(tmp_path, cars, slow, settings={"ego": "a", "model": model}), "a", 11)
    assert (states[400].speed, states[-1].speed) == (pytest.approx(4, abs=0.3), 0)


def test_the_ego_keeps_to_its_controllers_acceleration_and_reverses(tmp_path):
    cars = {"a": (car(isEgo=True, maxAcceleration=0.4), teleport(lane(200, 0)), goal(lane(200, 90)))}
    simulation = play(tmp_path, cars, act(event(speed(-1), after(6)), actors="a"))
    assert history(simulation, "a", 5)[-1].speed == pytest.approx(2, abs=0.2)
    assert history(simulation, "a", 7)[-1].speed == pytest.approx(-1, abs=0.15)


def test_the_ego_does_not_change_lanes_through_the_car_in_front(tmp_path):
    cars = {
        "a": (car(isEgo=True), teleport(lane(205, 1)), goal(lane(301, 60))),
        "b": (car(), teleport(lane(205, 8)), speed(0)),
    }
    hit = by_entity("a", "CollisionCondition", EntityRef={"entityRef": "b"})
    assert play(tmp_path, cars, act(succeed(hit)), settings={"timeout": 15}).run() == "timeout"


@pytest.mark.parametrize(
    ("actions", "laps"),
    [
        ([goal(lane(100, 19.7))], 0),
        ([goal(lane(100, 50, -0.9))], 0),
        ([goal(lane(100, 40)), trajectory((lane(100, 40), 8))], 0),
        ([speed(12), goal(lane(100, 22))], 1),
    ],
    ids=["just behind", "to one side", "by trajectory", "too near to stop"],
)
def test_the_ego_arrives_at_an_awkward_goal(tmp_path, actions, laps):
    (wanted,) = [a["RoutingAction"]["AcquirePositionAction"] for a in actions if "AcquirePositionAction" in str(a)]
    cars = {"a": (car(isEgo=True), teleport(lane(100, 20)), *actions)}
    simulation = play(tmp_path, cars, act(succeed(ego_is("ARRIVED_GOAL"))))
    assert round(ends_at(simulation) / 70) == laps
    position = wanted["Position"]["LanePosition"]
    assert simulation.ego.lane_position[1:] == pytest.approx((position["s"], position["offset"]), abs=0.35)


def test_the_ego_pulls_over_only_near_its_goal_and_an_unreachable_one_is_an_error(tmp_path):
    osm = Osm().straight(1, [0, 60]).straight(2, [60, 160]).straight(5, [0, 50], y=30)
    osm.straight(3, [0, 60], y=-3.5, subtype="road_shoulder").straight(4, [60, 160], y=-3.5, subtype="road_shoulder")

    def sent_to(position):
        cars = {"a": (car(isEgo=True), teleport(lane(1, 2)), goal(position))}
        return play(tmp_path, cars, act(succeed(ego_is("ARRIVED_GOAL"))), map=osm.write(tmp_path))

    states = history(sent_to(lane(4, 70)), "a")
    assert min(s.x for s in states if s.y < -0.2) > 80
    assert (states[-1].x, states[-1].y) == pytest.approx((130, -3.5), abs=0.5)
    lost = sent_to(lane(5, 10))
    assert lost.run() == "error"
    assert lost.reason.startswith("no route takes 'a' to lane 5: ")


@pytest.mark.parametrize("who", [car(), car(isEgo=True)], ids=["other", "ego"])
def test_after_a_trajectory_it_waits_for_a_goal(tmp_path, who):
    cars = {"a": (who, teleport(lane(200, 0)), trajectory((lane(200, 10), 5)))}
    states = history(play(tmp_path, cars, act(event(goal(lane(200, 80)), after(10)), actors="a")), "a", 14)
    assert (states[1000].speed, states[1000].lane_position.s) == (0, pytest.approx(10))
    assert states[-1].speed > 4
