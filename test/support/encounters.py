"""Seeded encounters of the ego with a crossing pedestrian or a cut-in, and a reference driver to judge it by.

The reference keeps its speed for 0.75 s after the other begins to move across, and then brakes at 0.77 g to rest.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.geometry.boxes import Rectangle, distance_between
from support import asam as a
from support import scenarios as s
from support import xodr as x

REACTION = 0.75
BRAKING = 0.77 * 9.81
START = 1.0  # The other begins to move across at this time.
QUICK = {"ego": "a", "step": 0.02, "physics_step": 0.005}


class Encounter(NamedTuple):
    speed: float
    other: tuple
    events: tuple
    seconds: float


def write_road(folder):
    return x.write(folder, x.road(1, length=800, lanes=x.section(x.lane(1), x.lane(-1), x.lane(-2), x.lane(-3))))


def crossing_pedestrian(seed):
    """It is timed to be hit, give or take a second, by an ego that does not brake."""
    random = np.random.default_rng([1, seed])
    speed = random.uniform(5, 22)
    pace = random.uniform(0.8, 3.0)
    aside = int(random.choice([-1, 1])) * random.uniform(2.0, 8.0)
    slant = random.uniform(-0.5, 0.5)  # It goes this far along the road for each metre across.
    across = pace / math.hypot(1, slant)
    meeting = max(abs(aside) / across + random.uniform(-1, 1), 0.5)
    ahead = 10 + s.NOSE + speed * (START + meeting)
    begin = s.world(ahead - slant * abs(aside), -5.25 + aside)
    end = s.world(ahead + slant * 12, -5.25 - math.copysign(12, aside))
    walk = a.follow(a.polyline((begin, 0), (end, (abs(aside) + 12) / across)), "relative")
    return Encounter(speed, (s.pedestrian(), s.teleport(begin)), (s.event(walk, s.after(START)),), START + meeting + 4)


def cut_in(seed):
    """A slower car moves over from either side, and in one case of three it also brakes."""
    random = np.random.default_rng([2, seed])
    speed = random.uniform(12, 36)
    closing = random.uniform(0, min(speed - 4, 15))
    gap = random.uniform(0, 5 + 3 * closing)
    shape = str(random.choice(["sinusoidal", "cubic", "linear"]))
    seconds = random.uniform(1.5, 6)
    place = a.at(10 + s.NOSE + s.TAIL + gap + closing * START, int(random.choice([-1, -3])))
    events = [s.event(s.lane_change(-2, shape, "time", seconds), s.after(START))]
    if random.random() < 1 / 3:
        events.append(s.event(s.speed(0, "linear", "rate", random.uniform(1, 6)), s.after(START)))
    return Encounter(speed, a.car(place, speed - closing), tuple(events), START + 9)


def play(folder, road, encounter, **settings):
    """Return the simulation at its end, and whether the reference driver would have collided."""
    entities = {"a": a.car(a.at(10, -2), encounter.speed), "b": encounter.other}
    simulation = s.play(folder, entities, s.act(*encounter.events, actors="b"), map=road, settings=QUICK | settings)
    would_collide = False
    while simulation.time < encounter.seconds:
        simulation.step(0.04)
        braking = min(max(simulation.time - START - REACTION, 0), encounter.speed / BRAKING)
        driven = encounter.speed * (min(simulation.time, START + REACTION) + braking) - BRAKING * braking**2 / 2
        other = simulation.entities["b"]
        reference = _footprint(simulation.bounds("a"), 10 + driven, -5.25, 0.0)
        would_collide |= (
            distance_between(reference, _footprint(simulation.bounds("b"), *other[1:3], other.heading)) == 0
        )
    return simulation, would_collide


def _footprint(bounds, x, y, heading):
    cos, sin = math.cos(heading), math.sin(heading)
    ahead = bounds.centre[0]
    return Rectangle(x + ahead * cos, y + ahead * sin, cos, sin, bounds.size[0] / 2, bounds.size[1] / 2)
