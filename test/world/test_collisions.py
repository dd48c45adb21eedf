import itertools
import math

import numpy as np
import pytest

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.boxes import overlap
from sim_nodes.simulation.spawnables import BUILT_IN
from sim_nodes.world.collisions import Collisions
from sim_nodes.world.entities import box_of, new_tables
from sim_nodes.world.hulls import ROUGHNESS, rough_direction
from sim_nodes.world.swept_boxes import first_touch, sweep_of


@pytest.mark.parametrize("seed", range(4))
def test_the_grid_finds_the_pairs_that_comparing_all_finds(seed):
    rng = np.random.default_rng(seed)
    bodies = [BUILT_IN[name] for name in rng.choice(["car", "bus", "truck", "pedestrian", "motorcycle"], 150)]
    bodies[::50] = [BUILT_IN["bus"]._replace(size=(60.0, 3.0, 4.0))] * 3
    entities, _ = new_tables(bodies, 0)
    for column, spread in {
        "x": 45,
        "y": 45,
        "z": 2,
        "roll": 0.3,
        "pitch": 0.3,
        "heading": 3.1 if seed else 0.1,
    }.items():
        entities[column] = rng.uniform(-spread, spread, len(bodies))
    entities["present"] = rng.random(len(bodies)) < 0.9
    boxes = {n: box_of(entity) for n, entity in enumerate(entities) if entity["present"]}
    expected = {(a, b) for a, b in itertools.combinations(boxes, 2) if overlap(boxes[a], boxes[b])}
    collisions = Collisions()
    collisions.begin(entities)
    collisions.check(entities, 0.0)
    assert collisions.touching == expected
    assert collisions.count == len(expected) > 16


def test_a_contact_counts_once_for_as_long_as_it_lasts():
    entities, _ = new_tables([BUILT_IN["car"], BUILT_IN["obstacle"], BUILT_IN["obstacle"]], 0)
    entities["present"] = 1
    collisions, counts = Collisions(), []
    for x in (-10, -1, 0, 10, 0):
        entities["x"][0] = x
        collisions.begin(entities)
        collisions.check(entities, 0.01)
        counts.append(collisions.count)
    assert counts == [0, 2, 2, 2, 4]


def drive(entities, controls, time):
    """Put each on its arc, along which it accelerates evenly."""
    x, y, heading, speed, acceleration, curvature = controls
    distance = speed * time + acceleration * time**2 / 2
    entities["heading"] = heading + curvature * distance
    entities["x"] = x + (np.sin(entities["heading"]) - np.sin(heading)) / curvature
    entities["y"] = y - (np.cos(entities["heading"]) - np.cos(heading)) / curvature
    entities["speed"] = speed + acceleration * time


def first_contacts(bodies, controls, step, grown=0.0, swept=True):
    """Return the time at which each pair first touches in 2 s, with every side of every box moved out by `grown`."""
    entities, _ = new_tables(bodies, 0)
    entities["present"] = 1
    entities["box_size"] += 2 * grown
    collisions, found = Collisions(), {}
    drive(entities, controls, 0.0)
    for tick in range(round(2 / step)):
        collisions.begin(entities)
        drive(entities, controls, (tick + 1) * step)
        if not swept:
            collisions.begin(entities)
        collisions.check(entities, step)
        for first, second, share in collisions.contacts:
            found.setdefault((first, second), (tick + (share if swept else 1)) * step)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_swept_collisions_agree_with_a_step_of_1_ms(seed):
    """Boxes 2 cm smaller and 2 cm larger, looked at only at the ticks of 1 ms, bracket each contact and its time."""
    rng, count = np.random.default_rng(seed), 120
    bodies = [BUILT_IN[name] for name in rng.choice(["car", "bus", "pedestrian", "motorcycle"], count)]
    speed = rng.uniform(8, 60, count)
    curvature = rng.uniform(1, 6, count) * rng.choice([-1, 1], count) / np.maximum(speed, 20) ** 2
    controls = *rng.uniform(-60, 60, (2, count)), rng.uniform(-3, 3, count), speed, rng.uniform(-4, 3, count), curvature
    surely, perhaps = (first_contacts(bodies, controls, 0.001, grown, swept=False) for grown in (-0.02, 0.02))
    assert len(surely) > 100
    for step in (0.01, 0.1, 0.5):
        found = first_contacts(bodies, controls, step)
        assert surely.keys() <= found.keys() <= perhaps.keys()
        assert all(perhaps[pair] - 0.001 <= time <= surely.get(pair, 2) for pair, time in found.items())
    assert len(first_contacts(bodies, controls, 0.5, swept=False)) < len(surely) / 2


@pytest.mark.parametrize("seed", range(3))
def test_an_old_list_of_neighbours_misses_nothing(seed):
    """Entities swerve, jump, come and go. The boxes at the end of each tick are compared pair by pair."""
    rng, count, step = np.random.default_rng(seed), 40, 0.05
    entities, _ = new_tables([BUILT_IN[name] for name in rng.choice(["car", "bus", "pedestrian"], count)], 0)
    entities["x"], entities["y"], entities["heading"] = rng.uniform(-30, 30, (3, count))
    entities["speed"] = rng.uniform(0, 12, count)
    entities["present"] = 1
    collisions = Collisions()
    for _ in range(100):
        if rng.random() < 0.1:
            entities["x"][rng.integers(count)] = rng.uniform(-30, 30)
            entities["present"][rng.integers(count)] ^= 1
        collisions.begin(entities)
        entities["heading"] += step * np.linspace(-0.4, 0.4, count) * seed
        entities["x"] += step * entities["speed"] * np.cos(entities["heading"])
        entities["y"] += step * entities["speed"] * np.sin(entities["heading"])
        collisions.check(entities, step)
        boxes = {n: box_of(entity) for n, entity in enumerate(entities) if entity["present"]}
        near = [(a, b) for a, b in itertools.combinations(boxes, 2) if math.dist(boxes[a].centre, boxes[b].centre) < 14]
        assert collisions.touching == {(a, b) for a, b in near if overlap(boxes[a], boxes[b])}
    assert collisions.count > 20


@kernel
def roughness(heading):
    cos, sin = rough_direction(heading)
    return math.hypot(cos - math.cos(heading), sin - math.sin(heading))


def test_a_rough_direction_is_as_near_as_the_hulls_allow_for():
    assert max(map(roughness, np.linspace(-10, 10, 4001))) < ROUGHNESS


@kernel
def swept_pairs(starts, entities, dt, touched):
    for a in range(len(entities)):
        for b in range(a + 1, len(entities)):
            touched[a, b] = first_touch(sweep_of(starts[a], entities[a], dt), sweep_of(starts[b], entities[b], dt)) <= 1


@pytest.mark.parametrize("wildness", [0.01, 0.1, 1.0])
def test_no_hull_hides_a_contact_of_boxes_that_tumble_and_slide(wildness):
    rng, count, step = np.random.default_rng(1), 300, 0.3
    entities, _ = new_tables([BUILT_IN[name] for name in rng.choice(["car", "bus", "pedestrian"], count)], 0)
    entities["present"] = 1
    entities["x"], entities["y"], entities["heading"] = rng.uniform(-50, 50, (3, count))
    collisions = Collisions()
    for is_end in (False, True):
        entities["speed"] = rng.uniform(-5, 25, count)
        entities["speed_y"], entities["speed_z"] = rng.normal(0, 5 * wildness, (2, count))
        entities["roll"], entities["pitch"], turn = rng.normal(0, wildness, (3, count))
        entities["heading"] += turn
        if not is_end:
            collisions.begin(entities)
    entities["x"] += step * entities["speed"] * np.cos(entities["heading"])
    entities["y"] += step * entities["speed"] * np.sin(entities["heading"])
    collisions.check(entities, step)
    touched = np.zeros((count, count), bool)
    swept_pairs(collisions.tables_for(entities).starts, entities, step, touched)
    assert [contact[:2] for contact in collisions.contacts] == [*map(tuple, np.argwhere(touched).tolist())]
    assert collisions.count > 300
