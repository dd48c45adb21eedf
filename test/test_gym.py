import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import scenarios as s
from support.judged import two_way_road
from support.osm import Osm, bend

from sim_nodes import SimError
from sim_nodes.gym import DriveEnv, picture

QUICK = {"step": 0.05, "physics_step": 0.01}
GAP, GREEN, AMBER, RED, STOP_SIGN, LIMIT, LEFT = range(28, 35)


def pursuit(speed):
    return lambda o: (2 * 2.58 * o[5] / (o[4] ** 2 + o[5] ** 2) / 0.6, speed - o[0])


def obeying_lights(o):
    must_stop = o[RED] or (o[AMBER] and o[GAP] > 2)
    return pursuit(0 if must_stop and o[GAP] < 6 else 4)(o)


def drive(env, policy, steps, seed=0):
    """Return the total reward, the number of steps, and the last step's result."""
    observation = env.reset(seed=seed)[0]
    total = 0.0
    for count in range(1, steps + 1):  # noqa: B007
        observation, reward, terminated, truncated, info = env.step(np.array(policy(observation), np.float32))
        total += reward
        if terminated or truncated:
            break
    return total, count, terminated, truncated, info


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("sim_nodes/Drive-v0", traffic=5, render_mode="rgb_array").unwrapped)


def test_a_bare_map_truncates_after_a_minute_and_pays_the_metres_driven():
    env = DriveEnv(**QUICK)
    total, count, terminated, truncated, _ = drive(env, obeying_lights, 1000)
    assert (count, terminated, truncated) == (600, False, True)
    assert total == pytest.approx(env.simulation.measures["ego_distance"], rel=0.05)
    assert total > 120


def test_the_end_of_the_lanes_truncates(tmp_path):
    env = DriveEnv(map=Osm().straight(1, [0, 60]).write(tmp_path), **QUICK)
    assert drive(env, pursuit(5), 300)[2:4] == (False, True)
    assert env.simulation.ego.x + s.NOSE == pytest.approx(58, abs=0.6)


@pytest.mark.parametrize(
    ("settings", "policy", "criterion"),
    [
        ({}, lambda _: (-0.3, 1), "off_road"),
        ({"require": "max_acceleration <= 1"}, pursuit(9), "max_acceleration"),
    ],
)
def test_a_violation_ends_an_episode_at_once(settings, policy, criterion):
    env = DriveEnv(**QUICK, **settings)
    _, _, terminated, truncated, info = drive(env, policy, 2000)
    (violation,) = env.simulation.violations
    assert (terminated, truncated, violation.name) == (True, False, criterion)
    assert info["reason"].startswith(f"{criterion} at")
    assert env.simulation.time - violation.time < 1


def test_a_waived_criterion_ends_nothing():
    assert drive(DriveEnv(allow="off_road", **QUICK), lambda _: (-0.3, 0.3), 100)[2:4] == (False, False)


def test_seeds_spread_the_starts_along_the_lanes_and_repeat_them(tmp_path):
    env = DriveEnv(map=two_way_road().write(tmp_path), traffic=3, **QUICK)

    def start(seed):
        env.reset(seed=seed)
        ego = env.simulation.ego
        others = [each for each in env.simulation.entities.values() if each.name != "ego"]
        assert min(math.hypot(each.x - ego.x, each.y - ego.y) for each in others) > 15
        assert (ego.y, ego.speed) == pytest.approx((-1.75 * math.cos(ego.heading), 0), abs=0.01)
        return ego.lane_position

    places = [start(seed) for seed in range(30)]
    assert start(7) == places[7]
    assert {place.lane for place in places} == {"1", "2"}
    assert 5 <= min(place.s for place in places) < 50 < 150 < max(place.s for place in places) <= 200


def forking(tmp_path, state=None):
    """A lane forks at x = 0, straight on and into a left bend of 20 m radius, where the goal is."""
    osm = Osm()
    line = osm.way([(-2, -2, 0), (-2, 2, 0)], type="stop_line")
    lamp = osm.way([(0, 3, 4), (0, 4, 4)], type="traffic_light")
    light = osm.rule(9, "traffic_light", [("way", "ref_line", line), ("way", "refers", lamp)])
    osm.straight(1, [-50, 0], rules=[light], speed_limit=36).straight(2, [0, 80], turn_direction="straight")
    osm.lanelet(3, *bend((0, 20), 20, np.linspace(-math.pi / 2, 1.2, 60)), turn_direction="left")
    phase = {"name": "only", "duration": 99, "TrafficSignalState": [{"trafficSignalId": "9", "state": state}]}
    cars = {"ego": (s.car(isEgo=True), s.teleport(s.lane(1, 40)), s.goal(s.lane(3, 45)))}
    arrive = s.succeed(s.by_entity("ego", "ReachPositionCondition", tolerance=2, **s.lane(3, 45)))
    signals = [{"name": "light", "Phase": [phase]}] if state else []
    path = s.write(tmp_path, cars, s.act(arrive), map=osm.write(tmp_path), signals=signals)
    return DriveEnv(scenario=path, **QUICK)


def test_the_route_ahead_turns_towards_the_goal_and_leads_there(tmp_path):
    env = forking(tmp_path)
    observation, _ = env.reset(seed=0)
    on_the_arc = [(10 + 20 * math.sin(along / 20), 20 - 20 * math.cos(along / 20)) for along in (10, 30)]
    assert observation[8:12] == pytest.approx(np.ravel(on_the_arc), abs=0.15)
    assert observation[GAP:] == pytest.approx([200, 0, 0, 0, 0, 10, 55], abs=0.1)
    total, _, terminated, _, info = drive(env, pursuit(4), 300)
    assert (terminated, info["verdict"], total) == (True, "success", pytest.approx(100 + 53, abs=3))


@pytest.mark.parametrize(
    ("state", "shown"), [("red", RED), ("yellow", AMBER), ("red, green left", GREEN), ("red, green up", RED)]
)
def test_it_observes_what_the_light_means_for_its_turn(tmp_path, state, shown):
    observation, _ = forking(tmp_path, state).reset(seed=0)
    assert observation[GAP] == pytest.approx(8 - s.NOSE, abs=0.05)
    assert (GREEN + np.flatnonzero(observation[GREEN:LIMIT])).tolist() == [shown]


def test_running_the_red_light_ends_an_episode_at_the_line(tmp_path):
    env = forking(tmp_path, "red")
    _, _, terminated, _, info = drive(env, pursuit(4), 100)
    assert (terminated, info["reason"].split()[0]) == (True, "red_light")
    assert env.simulation.ego.x + s.NOSE == pytest.approx(-1.5, abs=0.3)


def test_the_picture_has_the_road_and_the_ego_at_their_sizes(tmp_path):
    env = DriveEnv(map=two_way_road().write(tmp_path), render_mode="rgb_array", random_start=False)
    env.reset(seed=0)
    pixels = env.render()
    is_ego = (pixels == picture.EGO).all(axis=2)
    assert is_ego.sum() * picture.PIXEL_SIZE**2 == pytest.approx((s.NOSE + s.TAIL) * 2 * s.HALF_WIDTH, rel=0.1)
    paved = np.flatnonzero((pixels[0] != picture.GROUND).any(axis=1))
    assert (128 - paved[[0, -1]] - 0.5) * picture.PIXEL_SIZE == pytest.approx([5.25, -1.75], abs=0.2)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(SimError, match="render_mode: got 'ansi'"):
        DriveEnv(render_mode="ansi")
    with pytest.raises(SimError, match="options: got 'start'"):
        DriveEnv().reset(options={"start": 1})
