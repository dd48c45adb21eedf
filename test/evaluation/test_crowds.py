"""The least distance and times of a crowd, which come from a spatial index, against those of its pairs one by one."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from sim_nodes.evaluation.criteria import requirements_of
from sim_nodes.evaluation.proximity import Proximity
from sim_nodes.simulation.spawnables import BUILT_IN
from sim_nodes.world.collisions import Collisions
from sim_nodes.world.entities import new_tables


def measured(entities, subjects, requirements=()):
    proximity = Proximity(subjects, requirements)
    collisions = Collisions()
    collisions.begin(entities)
    collisions.check(entities, 0.0)
    proximity.update(SimpleNamespace(entities=entities, collisions=collisions))
    return proximity.values()


@pytest.mark.parametrize("seed", range(6))
def test_a_crowd_has_the_least_values_of_its_pairs(seed):
    rng = np.random.default_rng(seed)
    count, subjects = 70, 55
    entities, _ = new_tables([BUILT_IN[name] for name in rng.choice(["car", "bus", "obstacle"], count)], 0)
    spread = 600 * (1 + seed)
    entities["x"], entities["y"] = rng.uniform(-spread, spread, (2, count))
    entities["heading"] = rng.uniform(-math.pi, math.pi, count)
    entities["speed"] = rng.uniform(-5, 30, count)
    entities["present"] = rng.random(count) < 0.9
    pairs = [[a, b] for a, b in itertools.combinations(range(count), 2) if a < subjects]
    alone = [measured(entities[pair], [0]) for pair in pairs]
    for name, found in measured(entities, range(subjects)).items():
        least = min((values[name] for values in alone if values[name] is not None), default=math.inf)
        assert found == (least if name == "least_distance" or least < 10 else None)


def test_a_crowd_looks_as_far_ahead_as_a_requirement_needs():
    entities, _ = new_tables([BUILT_IN["car"]] * 60, 0)
    entities["present"] = 1
    entities["x"] = np.arange(60) * (30 + entities["box_size"][0, 0])
    entities["speed"][17] = 2.0
    assert measured(entities, range(60))["least_time_to_collision"] is None
    strict = requirements_of("least_time_to_collision >= 20")
    assert measured(entities, range(60), strict)["least_time_to_collision"] == approx(15)
