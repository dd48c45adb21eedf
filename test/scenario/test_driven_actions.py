"""The standard's offsets, distances and synchronisation on entities that have a driver, on a straight road along x."""

import math

import numpy as np
import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support import xodr
from support.asam import at, car, nest

from sim_nodes import SimError

SPRING = {"maxAcceleration": 2.5, "maxDeceleration": 2.5}  # Its stiffness is 1 /s².
EGOS = [{"ego": "a"}, {"ego": "a", "dialect": "asam"}]


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return a.write_map(tmp_path_factory.mktemp("roads"))


@pytest.fixture
def play(tmp_path, roads):
    def start(*content, map=roads, **settings):
        return s.play(tmp_path, *content, map=map, settings={"dialect": "tier4", **settings})

    return start


def after(seconds, simulation):
    simulation.step(seconds)
    assert simulation.verdict is None, simulation.reason
    return simulation.entities


def until_done(action):
    return s.act(s.event(action, name="it"), s.succeed(s.state("it", "completeState")), actors="a")


def synchronize(**more):
    ends = {"TargetPositionMaster": at(100)["Position"], "TargetPosition": at(70, -2)["Position"]}
    return {"SynchronizeAction": {"masterEntityRef": "b", **ends, **more}}


def test_a_lane_offset_is_half_a_cosine_that_peaks_at_its_acceleration(play):
    simulation = play({"a": car(at(0), 20)}, until_done(a.lane_offset(1, "sinusoidal", 0.8)))
    ys = [state.y for state in s.history(simulation, "a")]
    duration = math.pi * math.sqrt(1 / (2 * 0.8))
    shares = np.minimum(np.arange(len(ys)) * 0.01 / duration, 1)
    assert ys == approx(-1.75 + (1 - np.cos(np.pi * shares)) / 2, abs=1e-3)
    assert (simulation.verdict, simulation.time) == ("success", approx(duration, abs=0.011))


def test_a_lane_offset_on_a_lanelet_reads_back_exactly(tmp_path):
    simulation = s.play(tmp_path, {"a": car(s.lane(204, 5), 7, a.lane_offset(0.5))})
    assert after(2, simulation)["a"].lane_position[1:] == (approx(19, abs=0.1), 0.5)


def test_a_lane_offset_that_is_stopped_stays_where_it_was(play):
    move = s.act(s.event(a.lane_offset(1, "cubic", 1.5)), actors="a", StopTrigger=s.trigger(s.after(1)))
    assert after(3, play({"a": car(at(0), 10)}, move))["a"].y == approx(-1.75 + 0.5, abs=1e-3)


def test_a_continuous_relative_offset_follows_the_other(play):
    follower = car(at(0), 10, a.lane_offset(0.5, of="b", continuous=True))
    now = after(3, play({"a": follower, "b": car(at(60), 10, a.lane_offset(-1, "linear", 2))}))
    assert (now["a"].y, now["b"].y) == approx((-2.25, -2.75), abs=1e-3)


@pytest.mark.parametrize(
    ("distance", "limits", "y"),
    [(2, None, -3.75), (0, {"maxSpeed": 0.5}, -5.25 + 1), (2.5, SPRING, -4.25 - (1 + 2) * math.exp(-2))],
)
def test_a_lateral_distance_is_rigid_steady_or_a_spring(play, distance, limits, y):
    action = a.keep("Lateral", "b", limits, distance=distance)
    assert after(2, play({"a": car(at(0, -2), 10, action), "b": car(at(60), 10)}))["a"].y == approx(y, abs=0.01)


def test_a_rigid_time_gap_holds_while_the_leader_speeds_up_and_the_follower_changes_lanes(play):
    follower = car(at(0), 3, a.keep("Longitudinal", "b", timeGap=3, coordinateSystem="road", continuous=True))
    leader = car(at(100), 10, s.speed(14, "linear", "time", 2))
    aside = s.act(s.event(s.lane_change({"entityRef": "a", "value": -1}, "cubic", "time", 2)), actors="a")
    now = after(3, play({"a": follower, "b": leader}, aside))
    assert (now["b"].x - now["a"].x, now["a"].y, now["a"].speed) == approx((3 * 14, -5.25, 14), abs=1e-3)


def test_a_rigid_distance_beyond_the_end_of_the_road_ends_the_run_in_error(play):
    simulation = play({"a": car(at(5)), "b": car(at(20))}, until_done(a.keep("Longitudinal", "b", distance=50)))
    assert simulation.run() == "error"
    assert "the lanes do not take 'a' to this distance" in simulation.reason


def test_a_constrained_distance_closes_like_a_critically_damped_spring(play):
    action = a.keep("Longitudinal", "b", SPRING, distance=40, continuous=True)
    now = after(2, play({"a": car(at(0), 10, action), "b": car(at(42), 10)}))
    assert now["b"].x - now["a"].x - 40 == approx(2 * (1 + 2) * math.exp(-2), abs=0.01)


@pytest.mark.parametrize("blind", [False, True])
def test_only_a_blind_driver_is_pulled_into_the_entity_ahead(play, blind):
    action = a.keep("Longitudinal", "b", SPRING, distance=1, continuous=True)
    follower = (s.car(isBlind=blind), *car(at(0), 10, action)[1:])
    now = after(20, play({"a": follower, "b": car(at(16), 10)}))
    gap = now["b"].x - now["a"].x
    assert gap == approx(1, abs=0.01) if blind else gap > s.NOSE + s.TAIL


@pytest.mark.parametrize(
    ("more", "last"), [({}, 2 * 70 / 10 - 5), ({"FinalSpeed": {"AbsoluteSpeed": {"value": 4}}}, 4)]
)
def test_synchronize_arrives_with_the_master(play, more, last):
    simulation = play({"a": car(at(0, -2), 5), "b": car(at(0), 10)}, until_done(synchronize(**more)))
    assert s.ends_at(simulation) == approx(10, abs=0.021)
    assert (simulation.entities["a"].x, simulation.entities["a"].speed) == approx((70, last), abs=0.05)


@pytest.mark.parametrize("ego", EGOS)
def test_the_egos_driver_arrives_with_the_master(play, ego):
    simulation = play({"a": car(at(0, -2), 5), "b": car(at(0), 10)}, until_done(synchronize()), **ego)
    assert s.ends_at(simulation) == approx(10, abs=0.05)
    assert (simulation.ego.x, simulation.ego.speed) == approx((70, 9), abs=0.3)


@pytest.mark.parametrize("ego", EGOS)
def test_the_egos_driver_keeps_both_distances(play, ego):
    behind = a.keep("Longitudinal", "b", SPRING, distance=30, continuous=True)
    beside = a.keep("Lateral", "b", SPRING, distance=3, continuous=True)
    keeping = s.act(s.event(behind), s.event(beside), actors="a")
    now = after(12, play({"a": car(at(0, -2), 8), "b": car(at(35), 8)}, keeping, step=0.02, **ego))
    assert (now["b"].x - now["a"].x, now["b"].y - now["a"].y) == approx((30, 3), abs=0.1)


@pytest.mark.parametrize("ego", EGOS)
@pytest.mark.parametrize("shape", ["step", "cubic"])
def test_the_egos_driver_keeps_an_offset(play, ego, shape):
    move = s.act(s.event(a.lane_offset(0.6, shape, 1)), actors="a")
    assert after(6, play({"a": car(at(0), 8)}, move, step=0.05, **ego))["a"].y == approx(-1.15, abs=0.02)


@pytest.mark.parametrize("settings", [{}, EGOS[1]])
def test_a_driver_takes_every_turn_of_a_random_route_for_some_seed(play, tmp_path, settings):
    roads = xodr.write(tmp_path, xodr.crossroads())
    free = {"a": (s.car(isBlind=True), *car(at(5, 1, road=0), 4, nest("RoutingAction/RandomRouteAction"))[1:])}
    ends = {after(20, play(free, map=roads, seed=n, step=0.1, **settings))["a"].lane_position.lane for n in range(10)}
    assert ends == {"1/0/-1", "2/0/-1", "3/0/-1"}


def test_a_walker_on_a_trajectory_without_times_arrives_with_the_master(play):
    across = s.trajectory(s.world(120, 8), s.world(120, 20), domain=None)
    ends = {"TargetPositionMaster": at(50)["Position"], "TargetPosition": s.world(120, 15)["Position"]}
    walker = (s.pedestrian(), s.teleport(s.world(120, 7, h=math.pi / 2)), s.speed(1), across)
    action = {"SynchronizeAction": {"masterEntityRef": "b", **ends}}
    simulation = play({"a": walker, "b": car(at(0), 10)}, until_done(action), step=0.05)
    assert s.ends_at(simulation) == approx(5, abs=0.051)
    assert (simulation.entities["a"].y, simulation.entities["a"].speed) == approx((15, 2 * 8 / 5 - 1), abs=0.12)


def test_a_trajectorys_times_go_before_a_distance(play):
    timed = s.trajectory((at(50), 5), (at(100), 14))
    simulation = play({"a": car(at(0), 10, timed), "b": car(at(60), 5)}, until_done(synchronize()))
    assert simulation.run() == "error"
    assert "'a' follows a trajectory whose times set its speed" in simulation.reason


FOUR = [a.lane_offset(1), a.keep("Lateral", "b", distance=2), a.keep("Longitudinal", "b", distance=9), synchronize()]


@pytest.mark.parametrize("action", FOUR)
def test_an_outside_stack_and_the_navigator_refuse_them_by_name(play, action):
    entities = {"a": car(at(0), 5), "b": car(at(50), 5)}
    with pytest.raises(SimError, match="Action: the ego cannot be told this"):
        play(entities, until_done(action), ego="a", driver="external")
    navigating = (s.car() | nest("ObjectController/Controller/name", "navigator"), *entities["a"][1:])
    simulation = play(entities | {"a": navigating}, until_done(action))
    assert simulation.run() == "error"
    assert "Action: 'a' has the navigator" in simulation.reason


def test_a_distance_to_an_absent_entity_ends_the_run_in_error(play):
    simulation = play({"a": car(at(0), 5), "b": (s.car(),)}, until_done(a.keep("Longitudinal", "b", distance=9)))
    assert simulation.run() == "error"
    assert "'b' is not in the world" in simulation.reason


def test_walking_straight_is_refused_without_a_driver(play):
    walker = {"p": (s.pedestrian(), s.teleport(at(10)))}
    with pytest.raises(SimError, match="'p' has no driver to walk it"):
        play(walker, s.act(s.event(s.command("WalkStraightAction(p)"))), dialect="asam")
