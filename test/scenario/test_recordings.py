"""Logs with noise are played as the motion that was recorded, in both dialects."""

import math

import numpy as np
import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s

TIMES = np.arange(0, 16.01, 0.1)


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return a.write_map(tmp_path_factory.mktemp("roads"))


def stop_and_go(t):
    """It brakes from 6 m/s to a stop at x = 62 by 4 s, and sets off again at 10 s."""
    return 62 - 0.75 * np.maximum(4 - t, 0) ** 2 + 0.5 * np.maximum(t - 10, 0) ** 2


def there_and_back(t):
    """It drives 12 m, stands from 6 s to 8 s, and backs 6 m."""
    there, back = (share**3 * (10 - 15 * share + 6 * share**2) for share in np.clip([t / 6, (t - 8) / 6], 0, 1))
    return 50 + 12 * there - 6 * back


def log(motion, seed, noise=0.02, headings=True, mode="position"):
    errors = np.random.default_rng(seed).normal(0, noise, (len(TIMES), 3))
    vertices = []
    for t, x, (dx, dy, dh) in zip(TIMES.tolist(), motion(TIMES).tolist(), errors.tolist(), strict=True):
        heading = {"h": dh / 2} if headings else {}
        vertices.append((s.world(x + dx, -1.75 + dy, z=0, **heading), round(t, 2)))
    return s.trajectory(*vertices, mode=mode)


def play(folder, roads, trajectory, speed, **settings):
    entities = {"a": (s.car(), s.teleport(a.at(50)), s.speed(speed), trajectory)}
    return s.play(folder, entities, map=roads, settings=settings)


def columns(states, *names):
    return (np.array([getattr(state, name) for state in states]) for name in names)


@pytest.mark.parametrize(
    ("seed", "noise", "headings", "mode"),
    [(1, 0.02, False, "position"), (2, 0.02, True, "follow"), (3, 0.005, False, "follow"), (4, 0.05, True, "position")],
)
def test_a_log_stands_still_at_its_stop_and_never_spins(tmp_path, roads, seed, noise, headings, mode):
    states = s.history(play(tmp_path, roads, log(stop_and_go, seed, noise, headings, mode), 0), "a", 15.9)
    x, heading, speed = columns(states, "x", "heading", "speed")
    assert x == approx(stop_and_go(0.01 * np.arange(len(x))), abs=0.02 + 2 * noise)
    assert np.abs(heading).max() < 0.01 + 3 * noise
    assert not speed[450:950].any()
    assert np.ptp(heading[450:950]) == 0
    assert speed[0] == approx(6, abs=0.1 + 10 * noise)


def test_the_imu_of_an_ego_on_a_log_reads_the_recorded_acceleration(tmp_path, roads):
    simulation = play(tmp_path, roads, log(stop_and_go, 5, mode="follow"), 0, ego="a")
    simulation.step(15.5)
    acceleration = np.array([sample.acceleration for sample in simulation.imu])
    count = len(acceleration) / 15.5
    assert np.abs(acceleration[:, :2]).max() < 3.5
    assert acceleration[int(count) : int(3 * count), 0].mean() == approx(-1.5, abs=0.1)


@pytest.mark.parametrize("dialect", ["asam", "tier4"])
@pytest.mark.parametrize("mode", ["position", "follow"])
def test_a_log_that_backs_up_keeps_its_heading(tmp_path, roads, dialect, mode):
    states = s.history(play(tmp_path, roads, log(there_and_back, 6, mode=mode), 0, dialect=dialect), "a", 15.9)
    x, heading = columns(states, "x", "heading")
    assert x == approx(there_and_back(0.01 * np.arange(len(x))), abs=0.12)
    assert np.abs(heading).max() < 0.3


def test_the_log_of_a_parked_car_keeps_it_parked(tmp_path, roads):
    states = s.history(play(tmp_path, roads, log(lambda t: 50 + 0 * t, 7, headings=False), 0), "a", 15.9)
    x, heading = columns(states, "x", "heading")
    assert np.ptp(x) < 0.002
    assert np.ptp(heading) == 0


def test_a_dense_polyline_without_noise_is_followed_to_the_letter(tmp_path, roads):
    corner = [(s.world(50 + min(t, 5), -1.75 + max(t - 5, 0) / 2), t) for t in np.arange(0, 9, 0.25).tolist()]
    simulation = play(tmp_path, roads, s.trajectory(*corner), 0)
    simulation.step(5.25)
    car = simulation.entities["a"]
    assert (car.x, car.y, car.heading) == approx((55, -1.625, math.pi / 2), abs=1e-6)
