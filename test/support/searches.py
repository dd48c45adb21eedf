"""Scenarios of four parameters whose verdict has a closed form. Neither has an ego, so they are quick."""

import numpy as np

from support import asam
from support import scenarios as s

FLAGS = "--require=least_distance > 0", "--step=0.1"
BRAKING = {"speed": (10, 25), "gap": (70, 130), "reaction": (0.3, 1.5), "deceleration": (5, 8)}
CROSSING = {"speed": (20, 30), "gap": (30, 200), "wait": (0, 80), "pace": (3, 6)}
_KERB = 8.0  # The runner starts this many metres to the right of the car's path.
_CROSSING_TIME = 11.0  # s


def _written(folder, entities, act, seconds, **own):
    parameters = [{"name": name, "parameterType": "double", "value": value} for name, value in own.items()]
    stop = s.trigger(s.after(seconds))
    return s.write(folder, entities, act, map=asam.write_map(folder), parameters=parameters, stop=stop)


def braking(folder):
    """A car drives towards one that stands, and brakes after its reaction time."""
    standing = asam.car(asam.at(f"${{$gap + {10 + s.NOSE + s.TAIL}}}"))
    brake = s.event(s.speed(0, "linear", "rate", "$deceleration"), s.after("$reaction"))
    entities = {"car": asam.car(asam.at(10), "$speed"), "standing": standing}
    return _written(folder, entities, s.act(brake, actors="car"), 7, speed=20, gap=60, reaction=0.5, deceleration=8)


def braking_gap(speed=20, gap=60, reaction=0.5, deceleration=8):
    """The brakes come on at the first tick after the reaction time."""
    return gap - speed * np.ceil(reaction * 10 - 1e-9) / 10 - speed**2 / (2 * deceleration)


def crossing(folder):
    """A runner waits beside the road, and then crosses it. In most runs the car has long gone by then."""
    runner = s.pedestrian(), s.teleport(asam.at(f"${{$gap + {10 + s.NOSE + 0.25}}}", offset=-_KERB, h=np.pi / 2))
    across = asam.polyline(*((asam.at(f"${{$gap + {10 + s.NOSE + 0.25}}}", offset=y)) for y in (-_KERB, 80)))
    start = s.after("$wait")
    act = s.act(s.event(asam.follow(across), start), s.event(s.speed("$pace"), start), actors="runner")
    entities = {"car": asam.car(asam.at(10), "$speed"), "runner": runner}
    return _written(folder, entities, act, _CROSSING_TIME, speed=25, gap=100, wait=40, pace=4)


def crossing_gap(speed, gap, wait, pace):
    """Return the seconds by which the two miss each other where their paths cross. It is negative if they meet."""
    start = np.ceil(wait * 10 - 1e-9) / 10
    half_width = s.HALF_WIDTH + 0.25
    car_arrives = gap / speed
    car_leaves = (gap + s.NOSE + s.TAIL + 0.5) / speed
    runner_arrives = start + (_KERB - half_width) / pace
    runner_leaves = start + (_KERB + half_width) / pace
    return np.maximum(runner_arrives - car_leaves, car_arrives - runner_leaves)


def vary(ranges):
    return [f"--vary={name}={low}:{high}" for name, (low, high) in ranges.items()]


def values_of(row):
    return {name: float(value) for name, value in row["modifiers"].items()}


def failing_share(gap_of, ranges):
    random = np.random.default_rng(0)
    return float(np.mean(gap_of(**{name: random.uniform(*ends, 10**6) for name, ends in ranges.items()}) <= 0))
