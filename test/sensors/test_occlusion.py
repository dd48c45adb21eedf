import numpy as np
import pytest
from support import osm
from support.scenarios import car, obstacle, pedestrian, teleport, world, write
from support.street import street

from sim_nodes.scenery.source import Scenery
from sim_nodes.sensors.objects.occlusion import Occlusion
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.sources import load_scenario, settled


def seen(folder, map, others, **given):
    """Return who the ego sees from (20, 0), where its LiDAR is at x = 21 and 2 m up."""
    entities = {
        name: (body, teleport(world(x, y)))
        for name, (body, x, y) in {"ego": (car(isEgo="true"), 20, 0), **others}.items()
    }
    settings, frames = load_settings(None, {"scenario": write(folder, entities, map=map), **given}), []
    script = load_scenario(settings.run)
    road_map = observed_simulation(settled(settings, script), script, [frames.append], print).map
    rows = np.arange(1, len(entities))
    names = frames[0].names
    visible = Occlusion(road_map, settings.lidar, Scenery()).visible(frames[0].entities, names.index("ego"), rows)
    return {names[n] for n in rows[visible]}


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return osm.plane(tmp_path_factory.mktemp("flat"))


def test_a_wall_hides_what_is_wholly_in_its_shadow(tmp_path, flat):
    others = {
        "wall": (obstacle(0.1, 4, 3), 31, 0),  # at x = 41 its shadow is 4 m to each side, and 4 m high
        "inside": (pedestrian(), 41, 3.6),
        "peeping": (pedestrian(), 41, -3.9),
        "low mast": (obstacle(0.1, 0.1, 3.9), 41, 0),
        "high mast": (obstacle(0.1, 0.1, 4.2), 41, 1),
        "far": (
            pedestrian(),
            -99,
            0.1,
        ),  # smaller than the gap between two beams, and across the azimuth of 180 degrees
        "speck": (obstacle(0, 0, 0), 21, 10),
    }
    assert seen(tmp_path, flat, others) == {"wall", "peeping", "high mast", "far", "speck"}
    assert seen(tmp_path, flat, others, lidar_z=20) == set(others)


def test_what_encloses_the_sensor_is_seen_and_hides_nothing(tmp_path, flat):
    assert seen(tmp_path, flat, {"fog": (obstacle(9, 9, 9), 20, 0), "walker": (pedestrian(), 50, 0)}) == {
        "fog",
        "walker",
    }


def test_a_building_hides_and_so_does_a_crest(tmp_path):
    others = {"behind": (pedestrian(), 80, 18), "beside": (pedestrian(), 80, 3)}
    assert seen(tmp_path, street(tmp_path), others) == {"beside"}
    hill = osm.Osm().straight(1, range(0, 202, 2), lambda x, y: 8 - (x - 100) ** 2 / 1000, width=12).write(tmp_path)
    assert seen(tmp_path, hill, {"on top": (car(), 100, 3), "beyond": (car(), 160, -3)}) == {"on top"}
