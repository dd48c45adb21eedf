"""Maps that a scenario names by a path on somebody else's machine."""

import pytest
from scenario.reading import documents as d

from sim_nodes.scenario.reading.reader import ScenarioFile

MAPS = ("odd/kashiwa/lanelet2_map.osm", "odd/shinjuku/lanelet2_map.osm", "site_map/map/lanelet2_map.osm", "Town04.xodr")


@pytest.fixture
def find(tmp_path):
    for name in MAPS:
        (tmp_path / "maps" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "maps" / name).write_text(name)

    def read(text, folder="maps"):
        path = d.write(tmp_path / "s.yaml", d.scenario(RoadNetwork={"LogicFile": {"filepath": text}}))
        return ScenarioFile(path, map_paths=[tmp_path / folder]).read()

    return read


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("/home/someone/autoware_map/shinjuku/lanelet2_map.osm", MAPS[1]),
        (r"C:\Users\someone\Kashiwa\lanelet2_map.osm", MAPS[0]),
        ("/home/someone/kashiwa", MAPS[0]),
        ("/home/someone/kashiwa/v2/lanelet2_map.osm", MAPS[0]),
        ("$(find-pkg-share site_map)/map", MAPS[2]),
        ("$(ros2 pkg prefix --share site_map)/map/lanelet2_map.osm", MAPS[2]),
        ("Town04", MAPS[3]),
        ("../xodr/Town04.xodr", MAPS[3]),
    ],
)
def test_the_map_whose_path_ends_most_alike_is_taken(find, tmp_path, text, found):
    scenario = find(text)
    assert scenario.logic_file == tmp_path / "maps" / found
    assert scenario.warnings == ()


def test_several_that_fit_equally_are_refused(find):
    assert "give --map, or a narrower --map-path" in d.refusal(find, "/home/someone/odaiba/lanelet2_map.osm")


def test_a_name_that_every_map_has_fits_with_a_warning(find):
    (warning,) = find("/home/someone/odaiba/lanelet2_map.osm", "maps/site_map").warnings
    assert "only its file's name fits" in warning


def test_a_map_that_is_where_the_scenario_says_is_kept(find, tmp_path):
    (tmp_path / "Town04.xodr").write_text("its own")
    assert find("Town04.xodr").logic_file == tmp_path / "Town04.xodr"


def test_a_map_beside_the_scenario_is_taken_with_a_warning(find, tmp_path):
    (tmp_path / "ring.xodr").write_text("ring")
    scenario = find("/home/someone/ring.xodr")
    assert scenario.logic_file == tmp_path / "ring.xodr"
    assert "beside the scenario is taken" in scenario.warnings[0]
