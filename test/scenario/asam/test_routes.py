"""An entity keeps to its route through whatever else it is told to do."""

import math

import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support import xodr as x
from support.asam import at, car


@pytest.fixture(scope="module")
def crossroads(tmp_path_factory):
    return x.write(tmp_path_factory.mktemp("crossroads"), x.crossroads())


def towards(arm):
    return a.nest("RoutingAction/AssignRouteAction", a.route(at(50, 1, road=0), at(50, -1, road=arm)))


@pytest.mark.parametrize("arm", [1, 2, 3])
def test_one_that_overtakes_into_a_junction_takes_its_turn_on_the_oncoming_lanes(after, crossroads, caplog, arm):
    out = s.event(s.lane_change(-1, "sinusoidal", "time", 2), s.after(0.5))
    entities = {"a": car(at(40, 1, road=0), 10, towards(arm))}
    found = after(8, entities, s.act(out, actors="a"), map=crossroads)["a"]
    assert math.remainder(found.heading - arm * math.pi / 2, math.tau) == approx(0, abs=1e-3)
    assert found.lane_position.lane == f"{arm}/0/1"
    assert not caplog.records


def test_it_goes_on_along_its_route_when_it_is_back_in_its_own_lane(after, crossroads):
    out = s.event(s.lane_change(-1, "linear", "time", 1), s.after(0.2))
    back = s.event(s.lane_change(1, "linear", "time", 1), s.after(2))
    found = after(8, {"a": car(at(45, 1, road=0), 10, towards(3))}, s.act(out, back, actors="a"), map=crossroads)
    assert found["a"].lane_position.lane == "3/0/-1"


def test_a_trajectory_that_ends_in_a_junction_leaves_it_on_its_route(after, crossroads):
    """The trajectory ends nearer to the middle of the lane that turns right."""
    path = a.follow(a.polyline(s.world(30, 1.75), s.world(6, 2.7)))
    found = after(6, {"a": car(at(20, 1, road=0), 10, towards(2), path)}, map=crossroads)
    assert found["a"].lane_position.lane == "2/0/-1"


def test_a_goal_that_it_has_passed_gives_no_warning(after, caplog):
    offset = s.event(a.lane_offset(0.5), s.after(3))
    assert after(4, {"a": car(at(10), 10, s.goal(at(20)))}, s.act(offset, actors="a"))["a"].x == approx(50)
    assert not caplog.records


def test_a_teleport_along_its_route_passes_the_waypoints_on_the_way(after, crossroads, caplog):
    route = a.route(at(50, 1, road=0), at(20, 1, road=0), at(50, -1, road=3))
    jump = s.act(s.event(s.teleport(at(5, -1, road="03")), s.after(0.5)), actors="a")
    assign = a.nest("RoutingAction/AssignRouteAction", route)
    found = after(4, {"a": car(at(45, 1, road=0), 10, assign)}, jump, map=crossroads)
    assert found["a"].lane_position.lane == "3/0/-1"
    assert not caplog.records


@pytest.mark.parametrize("hand_over", [5, 99])
def test_an_ego_under_direct_control_may_pass_waypoints_on_the_oncoming_lane(after, hand_over):
    route = a.nest("RoutingAction/AssignRouteAction", a.route(at(10), at(35), at(300)))
    back = s.event(s.lane_change(-1, "linear", "time", 1), s.after(3.5))
    drive = s.event(a.activate(lateral=True, longitudinal=True), s.after(hand_over))
    entities = {"ego": car(at(10, 1, h=math.pi), 10, route)}
    ego = after(7, entities, s.act(back, drive, actors="ego"), settings={"ego": "ego"})["ego"]
    assert (ego.x, ego.y) == approx((79, -1.75), rel=0.05)


@pytest.mark.parametrize(("back_at", "lane"), [(3.5, "1/0/-1"), (99, "1/0/1")])
def test_an_ego_under_direct_control_takes_its_turn_on_the_oncoming_lanes(after, crossroads, back_at, lane):
    out = s.event(s.lane_change(-1, "linear", "time", 1), s.after(0.2))
    back = s.event(s.lane_change(1, "linear", "time", 1), s.after(back_at))
    later = s.event(a.activate(lateral=True, longitudinal=True), s.after(99))
    entities = {"ego": car(at(40, 1, road=0), 10, towards(1))}
    found = after(8, entities, s.act(out, back, later, actors="ego"), map=crossroads, settings={"ego": "ego"})
    assert found["ego"].lane_position.lane == lane
