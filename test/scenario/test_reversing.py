"""In TIER IV's dialect, a vehicle backs towards a vertex that faces against the way there."""

import math

import numpy as np
import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s

Y = -1.75


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return a.write_map(tmp_path_factory.mktemp("roads"))


@pytest.fixture
def play(tmp_path, roads):
    def start(*actions, events=(), body=s.car, **settings):
        acts = [s.act(*events, actors="a")] if events else []
        entities = {"a": (body(), s.teleport(a.at(50)), s.speed(0), *actions)}
        return s.play(tmp_path, entities, *acts, map=roads, settings={"dialect": "tier4", **settings})

    return start


def at(x, y=Y, h=0.0):
    return s.world(x, y, h=h)


PARKING = ((at(60), 5), (at(60), 6), (at(52), 12), (at(55), 16))


@pytest.mark.parametrize("settings", [{}, {"ego": "a"}, {"step": 0.05}], ids=["npc", "ego", "long step"])
@pytest.mark.parametrize("mode", ["position", "follow"])
def test_it_stops_backs_up_and_drives_on_at_the_times_of_its_vertices(play, settings, mode):
    simulation = play(s.trajectory(*PARKING, mode=mode), **settings)
    for seconds, x, sign in ((5.5, 60, 0), (3.5, 56, -1), (3, 52, 0), (2, 53.5, 1), (2, 55, 0)):
        simulation.step(seconds - 1e-6)
        car = simulation.entities["a"]
        assert (car.x, car.heading) == approx((x, 0), abs=0.01)
        assert np.sign(round(car.speed, 3)) == sign


def test_relative_times_are_durations_across_a_change_of_gear(play):
    simulation = play(s.trajectory((at(60), 5), (at(52), 6), domain="relative"))
    simulation.step(11)
    assert simulation.entities["a"].x == approx(52, abs=0.01)


@pytest.mark.parametrize("speed", [2, -2])
def test_without_times_it_backs_at_the_speed_that_it_is_given(play, speed):
    simulation = play(s.trajectory(at(56), at(40), domain=None), events=[s.event(s.speed(speed), s.after(1))])
    states = s.history(simulation, "a", 18)
    assert min(state.speed for state in states) == approx(-2)
    assert max(state.x for state in states) == approx(56, abs=0.01)
    assert (states[-1].x, states[-1].heading, states[-1].speed) == approx((40, 0, 0), abs=0.01)


def test_it_backs_round_a_corner_into_a_bay_with_its_tail_first(play):
    angles = np.linspace(0, math.pi / 2, 10)[1:].tolist()
    bay = [at(50 - 7 * math.sin(angle), Y - 7 * (1 - math.cos(angle)), angle) for angle in angles]
    states = s.history(play(s.speed(-1.5), s.trajectory(*bay, domain=None, mode="follow")), "a", 12)
    assert max(state.speed for state in states) <= 0
    assert np.abs(np.diff([state.heading for state in states])).max() < 0.01
    assert (states[-1].x, states[-1].y, states[-1].heading) == approx((43, Y - 7, math.pi / 2), abs=0.06)


def test_backing_down_a_hill_keeps_the_nose_up(play):
    simulation = play(s.teleport(a.at(50, road="hill")), s.trajectory((a.at(40, road="hill", h=0), 8)))
    simulation.step(4)
    car = simulation.entities["a"]
    assert car.speed < 0
    assert (car.pitch, car.heading) == approx((-math.atan(0.1), 0), abs=1e-3)


@pytest.mark.parametrize(
    ("body", "vertex"),
    [(s.car, s.world(45, Y)), (s.car, at(45, h=math.pi)), (s.pedestrian, at(45))],
    ids=["no heading", "a heading along the leg", "a pedestrian"],
)
def test_otherwise_it_turns_round(play, body, vertex):
    simulation = play(s.trajectory((vertex, 6)), body=body)
    simulation.step(3)
    entity = simulation.entities["a"]
    assert entity.speed > 0
    assert abs(entity.heading) == approx(math.pi, abs=1e-3)


def test_a_vertex_out_of_reach_in_reverse_is_named_at_the_start(play):
    simulation = play(s.trajectory((at(60), 5), (at(60), 6), (at(10), 7)))
    assert simulation.verdict == "error"
    assert "vertex 3 cannot be reached" in simulation.reason


def test_a_copy_goes_on_as_the_original_does(play):
    simulation = play(s.trajectory(*PARKING))
    simulation.step(3)
    snapshot = simulation.snapshot()
    simulation.step(10)
    first = simulation.entities["a"]
    simulation.restore(snapshot)
    simulation.step(10)
    assert simulation.entities["a"] == first
