import math

import numpy as np
import pytest
from support.scenarios import (
    act,
    after,
    car,
    command,
    controller,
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
    state,
    succeed,
    teleport,
    world,
)

SHAPES = {
    "linear": lambda t: t,
    "cubic": lambda t: 3 * t**2 - 2 * t**3,
    "sinusoidal": lambda t: (1 - np.cos(np.pi * t)) / 2,
}
PEAKS = {"linear": 1, "cubic": 1.5, "sinusoidal": math.pi / 2}


def doing(folder, action, where=None, start=2.0, others=None):
    """Return a run in which the car `a` does `action`, and which succeeds when that is complete."""
    cars = {"a": (car(), teleport(where or lane(102, 0)), speed(start)), **(others or {})}
    return play(folder, cars, act(event(action, name="it"), succeed(state("it", "completeState")), actors="a"))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dimension", ["time", "distance", "rate"])
def test_a_speed_change_has_its_shape_and_extent(tmp_path, shape, dimension):
    value = {"time": 4, "distance": 4 * 6, "rate": 8 / 4 * PEAKS[shape]}[dimension]
    states = history(doing(tmp_path, speed(10, shape, dimension, value)), "a")
    np.testing.assert_allclose([s.speed for s in states], 2 + 8 * SHAPES[shape](np.linspace(0, 1, 401)), atol=1e-6)
    assert states[-1].lane_position.s == pytest.approx(24, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_followed_speed_change_keeps_near_its_shape_and_arrives(tmp_path, shape):
    action = speed(6, shape, "time", 4)
    action["LongitudinalAction"]["SpeedAction"]["SpeedActionDynamics"]["followingMode"] = "follow"
    simulation = doing(tmp_path, action)
    speeds = [s.speed for s in history(simulation, "a", 5)]
    assert (simulation.verdict, speeds[-1]) == ("success", pytest.approx(6))
    lag = 1**2 / (2 * 3)  # This speed is lost in building up 1 m/s² at the default 3 m/s³.
    np.testing.assert_allclose(speeds[:401], 2 + 4 * SHAPES[shape](np.linspace(0, 1, 401)), atol=lag)


@pytest.mark.parametrize(("kind", "continuous", "expected"), [("delta", False, 7), ("factor", True, 16)])
def test_a_relative_speed_is_taken_once_or_followed(tmp_path, kind, continuous, expected):
    target = {"entityRef": "b", "value": 2, "speedTargetValueType": kind, "continuous": continuous}
    cars = {"a": (car(), teleport(lane(102, 0))), "b": (car(), teleport(lane(152, 0)), speed(5))}
    simulation = play(tmp_path, cars, act(event(speed(target)), actors="a"), act(event(speed(8), after(1)), actors="b"))
    simulation.step(2)
    assert simulation.entities["a"].speed == expected


def test_a_later_speed_action_takes_over(tmp_path):
    events = event(speed(10, "linear", "rate", 1), name="first"), event(speed(1), after(2))
    cars = {"a": (car(), teleport(lane(102, 0)))}
    simulation = play(tmp_path, cars, act(*events, succeed(state("first", "completeState", delay=1)), actors="a"))
    assert ends_at(simulation) == 3.01
    assert simulation.entities["a"].speed == 1


def profile(mode, entries, **more):
    listed = [{"speed": v, **({"time": t} if t else {})} for v, t in entries]
    return {"LongitudinalAction": {"SpeedProfileAction": {"followingMode": mode, "SpeedProfileEntry": listed, **more}}}


def test_a_speed_profile_passes_through_its_entries(tmp_path):
    speeds = [s.speed for s in history(doing(tmp_path, profile("position", [(6, 2), (6, 1), (-2, 4)])), "a")]
    np.testing.assert_allclose(speeds, np.interp(np.arange(701) / 100, [0, 2, 3, 7], [2, 6, 6, -2]), atol=1e-6)


def test_a_followed_profile_keeps_to_its_constraints(tmp_path):
    limits = {"maxAcceleration": 1, "maxAccelerationRate": 0.5, "maxSpeed": 7}
    states = history(doing(tmp_path, profile("follow", [(9, 1)], DynamicConstraints=limits)), "a")
    accelerations = [s.acceleration for s in states]
    assert (states[-1].speed, max(accelerations), np.diff(accelerations).max()) == pytest.approx((7, 1, 0.005))


@pytest.mark.parametrize(
    ("interruption", "expected"),
    [
        (profile("follow", [(3, 1)], DynamicConstraints={"maxAcceleration": 2}), 9),
        ({"ControllerAction": {"AssignControllerAction": controller(maxSpeed=6)}}, 6),
    ],
)
def test_a_profiles_constraints_end_with_it(tmp_path, interruption, expected):
    slow = profile("position", [(4, 2)], DynamicConstraints={"maxSpeed": 4})
    events = event(slow), event(interruption, after(1)), event(speed(9), after(3))
    simulation = play(tmp_path, {"a": (car(), teleport(lane(102, 0)), speed(2))}, act(*events, actors="a"))
    assert history(simulation, "a", 3.5)[-1].speed == expected


def test_a_speed_that_takes_over_from_a_profile_is_free_of_its_constraints(tmp_path):
    events = event(profile("position", [(4, 2)], DynamicConstraints={"maxSpeed": 4})), event(speed(8), after(1))
    simulation = play(tmp_path, {"a": (car(), teleport(lane(102, 0)), speed(2))}, act(*events, actors="a"))
    assert history(simulation, "a", 1.5)[-1].speed == 8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dimension", ["time", "distance", "rate"])
def test_a_lane_change_has_its_shape_and_keeps_the_speed(tmp_path, shape, dimension):
    value = {"time": 3, "distance": 30, "rate": 3.5 / 3 * PEAKS[shape]}[dimension]
    states = history(doing(tmp_path, lane_change("301", shape, dimension, value), lane(205, 5), 10), "a")
    x, y, z = np.array([s[1:4] for s in states]).T
    progress = (y[0] - y) / 30 if dimension == "distance" else np.arange(len(x)) / 300
    np.testing.assert_allclose(x[0] - x, 3.5 * SHAPES[shape](np.minimum(progress, 1)), atol=0.01)
    np.testing.assert_allclose(np.linalg.norm(np.diff([x, y, z]), axis=0), 0.1, rtol=1e-3)
    assert states[-1].lane_position[::2] == ("301", 0)
    middle = len(x) // 2
    assert states[middle].heading == pytest.approx(math.atan2(np.diff(y)[middle], np.diff(x)[middle]), abs=2e-3)


def test_a_relative_lane_counts_to_the_left_and_must_exist(tmp_path):
    right = doing(
        tmp_path, lane_change({"entityRef": "a", "value": -1}, "step", "time", 0, targetLaneOffset=0.5), lane(205, 5)
    )
    right.run()
    assert right.entities["a"].lane_position == ("301", pytest.approx(5, abs=0.01), 0.5)
    left = doing(tmp_path, lane_change({"entityRef": "a", "value": 1}, "cubic", "time", 2), lane(205, 5))
    assert left.run() == "error"
    assert "no lane 1 to the left" in left.reason


def lanes_driven(simulation, seconds):
    ids = [s.lane_position.lane for s in history(simulation, "a", seconds)]
    return [id for n, id in enumerate(ids) if ids[n - 1 : n] != [id]]


def test_a_goal_picks_the_turns_and_then_the_car_drives_on(tmp_path):
    simulation = play(tmp_path, {"a": (car(), teleport(lane(104, 40)), speed(10), goal(lane(200, 20)))})
    assert lanes_driven(simulation, 15) == ["104", "401", "200", "201"]


def test_a_closed_route_is_driven_again_and_again(tmp_path):
    waypoints = [{"routeStrategy": "shortest", **lane(id, 10)} for id in (104, 200)]
    route = {"RoutingAction": {"AssignRouteAction": {"Route": {"name": "", "closed": True, "Waypoint": waypoints}}}}
    cars = {"a": (car(isBlind=True), teleport(lane(104, 10)), speed(40), route)}
    junction_lanes = [id for id in lanes_driven(play(tmp_path, cars), 70) if id.startswith("4")]
    assert junction_lanes[:5] == ["401", "412", "401", "412", "401"]


def test_a_lane_position_carries_over_and_reads_back_exactly(tmp_path, town):
    cars = {
        "a": (car(), teleport(lane(101, 12.3456789, -0.7, h=0.3)), speed(0)),
        "b": (car(), teleport(lane(104, 60)), speed(0)),
        "c": (car(), teleport(lane(102, -5)), speed(0)),
    }
    simulation = play(tmp_path, cars)
    simulation.step(1)
    assert [e.lane_position for e in simulation.entities.values()] == [
        ("101", 12.3456789, -0.7),
        ("400", 60 - town.length("104"), 0),
        ("101", town.length("101") - 5, 0),
    ]


@pytest.mark.parametrize("kind", ["RelativeObjectPosition", "RelativeWorldPosition"])
def test_relative_positions_turn_with_the_entity(tmp_path, kind):
    beside = {
        "Position": {kind: {"entityRef": "a", "dx": 10, "dy": 3.5, "Orientation": {"type": "relative", "h": 3.14}}}
    }
    b = play(tmp_path, {"a": (car(), teleport(lane(200, 10))), "b": (car(), teleport(beside))}).entities["b"]
    assert (b.x, b.y, b.heading) == pytest.approx((-1.75, 32, -1.572), abs=1e-3)
    assert b.lane_position.lane == "250"


def test_a_world_position_lands_on_a_lane_and_floats_off_it(tmp_path, town):
    things = {"a": (car(), teleport(world(60, -1.75, z=1.5))), "b": (obstacle(), teleport(world(60, 20, z=9, p=0.2)))}
    a, b = play(tmp_path, things).entities.values()
    assert (a.z, a.pitch < -0.05) == (pytest.approx(town.height(60, -1.75)), True)
    assert (b.z, b.pitch, b.lane_position) == (9, 0.2, None)


def test_entities_are_added_and_deleted(tmp_path):
    def entity_action(**action):
        return {"GlobalAction": {"EntityAction": {"entityRef": "a", **action}}}

    events = (
        event(entity_action(AddEntityAction=lane(102, 0)), after(1)),
        event(entity_action(DeleteEntityAction=None), after(2)),
    )
    simulation = play(tmp_path, {"a": (car(),)}, act(*events))
    present = []
    for _ in range(3):
        simulation.step(0.9)
        present.append(list(simulation.entities))
    assert present == [[], ["a"], []]


def test_a_new_controller_sets_new_limits(tmp_path):
    assign = {"ControllerAction": {"AssignControllerAction": controller(maxSpeed=4)}}
    simulation = play(
        tmp_path, {"a": (car(), teleport(lane(102, 0)), speed(9))}, act(event(assign, after(1)), actors="a")
    )
    assert [history(simulation, "a", seconds)[-1].speed for seconds in (1, 5)] == [9, 4]


def test_a_pedestrian_walks_straight_off_the_road_and_stays_on_the_ground(tmp_path, town):
    walker = {"p": (pedestrian(), teleport(lane(101, 5, h=-1.2)), speed(1.5))}
    states = history(play(tmp_path, walker, act(event(command("WalkStraightAction(p)")))), "p", 10)
    assert math.atan2(states[-1].y - states[0].y, states[-1].x - states[0].x) == pytest.approx(states[0].heading)
    assert np.linalg.norm(np.diff([s[1:4] for s in states], axis=0), axis=1).sum() == pytest.approx(15, rel=1e-3)
    assert states[-1].z == town.height(states[-1].x, states[-1].y)


@pytest.mark.parametrize(
    ("text", "actors", "walkers"),
    [("WalkStraightAction", "p", "p"), ("WalkStraightAction()", "p q", "pq"), ("WalkStraightAction(q)", "p car", "pq")],
)
def test_the_groups_actors_walk_straight_too(tmp_path, text, actors, walkers):
    entities = {name: (pedestrian(), teleport(lane(101, s, h=-1.2))) for name, s in (("p", 5), ("q", 15))}
    entities["car"] = (car(), teleport(lane(102, 5)))
    simulation = play(tmp_path, entities, act(event(command(text)), actors=actors))
    before = simulation.entities
    simulation.step(4)
    for name in "pq":
        start = before[name]
        end = simulation.entities[name]
        went_straight = math.atan2(end.y - start.y, end.x - start.x) == pytest.approx(start.heading)
        assert went_straight == (name in walkers)
