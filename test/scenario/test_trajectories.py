"""FollowTrajectoryAction from the file to the trace, for other entities and for the ego with each model."""

import math
from itertools import pairwise

import numpy as np
import pytest
from support.command import read_csv
from support.data import SLOPE, TOWN, sample
from support.inertial import worst_drift
from support.scenarios import (
    act,
    after,
    car,
    ends_at,
    event,
    history,
    lane,
    pedestrian,
    play,
    speed,
    state,
    succeed,
    teleport,
    trajectory,
    write,
)

from sim_nodes import LanePosition
from sim_nodes.cli.main import main
from sim_nodes.vehicle.settings import MODELS

DONE = succeed(state("it", "completeState"))


def course(name):
    """Return a map and the lane positions of a start and some vertices."""
    if name == "town":
        return TOWN, [("100", 5.0), ("100", 50.0), *(("101", float(s)) for s in range(0, 125, 10)), ("102", 30.0)]
    return sample(SLOPE), [("7", 1.0), ("7", 45.0), ("147", 5.0), ("154", 9.0)]


@pytest.mark.parametrize("mode", ["position", "follow"])
@pytest.mark.parametrize("step", [0.01, 0.05])
@pytest.mark.parametrize("name", ["town", "slope"])
def test_it_rides_the_surface_at_a_steady_speed_and_the_ego_does_the_same(tmp_path, name, step, mode):
    road, (start, *vertices) = course(name)
    cars = {"a": (car(), teleport(lane(*start)), speed(10))}
    following = act(
        event(trajectory(*(lane(*v) for v in vertices), mode=mode, domain=None), name="it"), DONE, actors="a"
    )
    traces = []
    for settings in ({}, *({"ego": "a", "model": model} for model in MODELS)):
        simulation = play(tmp_path, cars, following, map=road, settings={"step": step, **settings})
        traces.append(history(simulation, "a"))
        assert simulation.verdict == "success"
    states = traces[0]
    road_map = simulation.map
    for ego in traces[1:]:
        np.testing.assert_allclose([s[1:7] for s in ego], [s[1:7] for s in states], atol=1e-9, rtol=0)
        np.testing.assert_allclose([s.speed for s in ego], [s.speed for s in states], atol=1e-3, rtol=0)

    def tangent(s):
        dx, dy = 0.01 * math.cos(s.heading), 0.01 * math.sin(s.heading)
        return math.atan((road_map.height(s.x + dx, s.y + dy, s.z) - road_map.height(s.x - dx, s.y - dy, s.z)) / 0.02)

    speeds = np.linalg.norm(np.diff([s[1:4] for s in states], axis=0), axis=1) / step
    # Mode position has corners, and the chord across one is shorter than the way driven.
    steady = [
        a.speed == b.speed == 10 and (mode == "follow" or abs(math.sin(a.heading - b.heading)) < 1e-6)
        for a, b in pairwise(states)
    ]
    cruising = speeds[steady]
    lanes = [s.lane_position.lane for s in states]
    measured = {
        "height": max(abs(s.z - road_map.height(s.x, s.y, s.z)) for s in states),
        "pitch": math.degrees(max(abs(s.pitch + tangent(s)) for s in states)),
        "speed": max(abs(v / 10 - 1) for v in cruising),
        "stop": math.dist(states[-1][1:4], road_map.pose(LanePosition(*vertices[-1]))[:3]),
    }
    print(measured)
    assert len(cruising) > 0.4 * len(states)
    assert measured["height"] < 0.01
    assert measured["pitch"] < 0.2
    assert measured["speed"] < 0.005
    assert measured["stop"] < 0.01
    assert sum(a != b for a, b in pairwise(lanes)) == len(set(lanes)) - 1


@pytest.mark.parametrize(
    ("timing", "due"),
    [
        ({"domain": "absolute"}, (10, 20)),
        ({"domain": "absolute", "scale": 1.5, "offset": 3}, (18, 33)),
        ({"domain": "relative"}, (12, 32)),
    ],
)
@pytest.mark.parametrize("who", [car(), pedestrian(), car(isEgo=True)], ids=["car", "pedestrian", "ego"])
def test_timed_vertices_are_met_within_a_step(tmp_path, who, timing, due):
    action = trajectory((lane(100, 30), 10), (lane(100, 55), 20), **timing)
    things = {"a": (who, teleport(lane(100, 5)), speed(0))}
    simulation = play(tmp_path, things, act(event(action, after(2), name="it"), DONE, actors="a"))
    states = history(simulation, "a")
    assert next(n for n, s in enumerate(states) if s.lane_position.s >= 30) / 100 == pytest.approx(due[0], abs=0.011)
    assert simulation.time == pytest.approx(due[1], abs=0.011)


def test_a_vertex_out_of_reach_is_an_error_that_gives_the_speed(tmp_path):
    simulation = play(
        tmp_path, {"a": (car(), teleport(lane(102, 0)))}, act(event(trajectory((lane(102, 100), 1))), actors="a")
    )
    assert simulation.run() == "error"
    assert "scenario.yaml:" in simulation.reason
    assert "100 m/s" in simulation.reason


def test_a_speed_action_changes_the_cruise(tmp_path):
    events = event(trajectory(lane(102, 130), domain=None)), event(speed(8, "linear", "rate", 2), after(3))
    states = history(play(tmp_path, {"a": (car(), teleport(lane(102, 0)), speed(4))}, act(*events, actors="a")), "a", 9)
    assert (states[300].speed, states[-1].speed) == pytest.approx((4, 8))
    assert np.abs(np.diff([s.speed for s in states])).max() < 0.021


@pytest.mark.parametrize("model", MODELS)
def test_control_returns_to_the_model_with_no_jump(tmp_path, model):
    events = event(trajectory(lane(101, 0), lane(101, 8), lane(101, 16), mode="follow", domain=None), after(1))
    stop = event({"RoutingAction": {"AcquirePositionAction": lane(102, 10)}}, after(5), priority="override")
    cars = {"a": (car(), teleport(lane(100, 10)), speed(8))}
    simulation = play(tmp_path, cars, act(events, stop, actors="a"), settings={"ego": "a", "model": model})
    states = history(simulation, "a", 9)
    assert np.abs(np.diff([s.speed for s in states])).max() < 0.03
    assert np.abs(np.diff([s[1:4] for s in states], 2, axis=0)).max() < 5e-4
    assert states[-1].lane_position.lane == "101"


def test_the_imu_and_the_books_follow_an_override(tmp_path):
    _, (start, *vertices) = course("town")
    following = event(trajectory(*(lane(*v) for v in vertices), mode="follow", domain=None), after(2), name="it")
    path = write(
        tmp_path, {"a": (car(), teleport(lane(*start)), speed(8))}, act(following, succeed(after(35)), actors="a")
    )
    assert main(["run", str(path), "--ego", "a", *(f"--{o}={tmp_path / o}" for o in ("trace", "imu", "books"))]) == 0
    assert worst_drift(read_csv(tmp_path / "trace"), read_csv(tmp_path / "imu")) < 0.01
    books = read_csv(tmp_path / "books")
    np.testing.assert_allclose(np.diff(books["H"]), books["dH"][1:], atol=1e-6)
    carried = read_csv(tmp_path / "trace")[np.flatnonzero(books["override"])[[0, -1]]]
    gained = 1093.295 * np.diff(9.81 * carried["z"] + carried["speed"] ** 2 / 2)[0]
    assert books["override"].sum() == pytest.approx(gained, rel=0.02)


def test_a_closed_trajectory_never_completes(tmp_path):
    action = trajectory(lane(102, 20), lane(102, 10, 1.0), closed=True, domain=None)
    cars = {"a": (pedestrian(), teleport(lane(102, 0)), speed(2))}
    assert ends_at(play(tmp_path, cars, act(event(action, name="it"), DONE, actors="a"))) is None


@pytest.mark.parametrize("gets_a_speed", [False, True])
def test_it_warns_of_staying_at_rest_only_if_no_speed_comes_in_the_same_tick(tmp_path, caplog, gets_a_speed):
    actions = [teleport(lane(102, 0)), trajectory(lane(102, 20), domain=None), *[speed(2)] * gets_a_speed]
    simulation = play(tmp_path, {"a": (car(), *actions)})
    simulation.step(1)
    assert (simulation.entities["a"].speed > 0) == gets_a_speed
    assert ("stay at rest" in caplog.text) != gets_a_speed
