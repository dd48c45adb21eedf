import csv

import pytest
from scenario.reading import documents as d
from support.data import sample

from sim_nodes.core.errors import SimError, UnreadableFileError
from sim_nodes.core.paths import share_dir
from sim_nodes.scenario.reading.reader import ScenarioFile, is_scenario

LOOSE = """\
anchors:
  - &first {type: first}
  - &second {type: second, '': some text}
OpenSCENARIO:
  CatalogLocations: {CatalogLocation: []}
  RoadNetwork:
    SceneGraphFile: {filepath: $(find-pkg-share absent)/map.pcd}
    TrafficSignals:
  Entities:
  Storyboard:
    Init:
      Actions:
        UserDefinedAction:
          - CustomCommandAction: {<<: [*first, *second]}
          - CustomCommandAction: {type: own, <<: *first}
          - CustomCommandAction: {type: 0012}
          - CustomCommandAction: {type: 1e3}
          - CustomCommandAction: {type: 2020-03-20T12:00:00}
          - CustomCommandAction: {type: null}
          - CustomCommandAction: {type: True}
          - CustomCommandAction: {type: 'True'}
          - CustomCommandAction: {type: once, type: twice}
    StopTrigger:
      ConditionGroup: [{Condition: []}]
"""


def test_loose_yaml(tmp_path):
    (tmp_path / "s.yaml").write_text(LOOSE)
    scenario = ScenarioFile(tmp_path / "s.yaml").read()
    types = " ".join(item.action.type for item in scenario.init)
    assert types == "first own 0012 1e3 2020-03-20T12:00:00 None true True twice"
    assert (scenario.init[0].action.content, scenario.stop_trigger) == ("some text", ())
    assert scenario.warnings == (f"{tmp_path}/s.yaml:22: 'type' is given twice; the last one counts",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_read_the_same(tmp_path, suffix, encoding):
    path = d.write(tmp_path / f"s.{suffix}", d.scenario(d.command("cafe")))
    text = path.read_text().replace("cafe", "café")
    path.write_bytes(text.encode())
    plain = ScenarioFile(path).read()
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    other = ScenarioFile(path).read()
    assert (other, d.action_of(other).where) == (plain, d.action_of(plain).where)
    assert d.action_of(other).type == "café"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CHAIN = "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: *a{n}}}\n" for n in range(300))
BROKEN = {
    "empty.yaml": ("", "the file is empty"),
    "cut.yaml": ("OpenSCENARIO: {a: [", "not valid YAML"),
    "binary.yaml": ("\0\1\2", "not YAML, nor any text"),
    "cut.xosc": ("<OpenSCENARIO><Story", "not XML"),
    "bomb.yaml": (BOMB, "aliases expand to more than"),
    "chain.yaml": (CHAIN, "nested more than"),
    "cycle.yaml": ("OpenSCENARIO: &a {Storyboard: *a}", "contains an alias of itself"),
    "deep.yaml": ("[" * 300 + "]" * 300, "nested more than"),
    "abyss.yaml": ("[" * 200_000, "nested more than"),
    "deep.xosc": ("<a>" * 5000 + "</a>" * 5000, "nested more than"),
    "two.yaml": ("a: 1\n---\nb: 2\n", "a second YAML document"),
    "misspelt.yaml": ("OpenScenario: {}", "did you mean 'OpenSCENARIO'"),
    "modifier.yaml": ("ScenarioModifier: {}\nOpenSCENARIO: {}", "did you mean 'ScenarioModifiers'"),
    "text.yaml": ("OpenSCENARIO: {Storyboard: hello}", "found the text 'hello'"),
    "lower.yaml": ("OpenSCENARIO: {storyboard: {Init: }}", "did you mean 'Storyboard'"),
    "list.yaml": ("OpenSCENARIO: {Storyboard: {Story: {name: [a]}}}", "one value, not a list"),
    "other.xosc": ("<OpenDRIVE/>", "not a scenario"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_file_counts_as_a_scenario_and_is_refused(tmp_path, name):
    text, message = BROKEN[name]
    (tmp_path / name).write_text(text)
    assert is_scenario(tmp_path / name)
    assert message in d.refusal(ScenarioFile, tmp_path / name, kind=SimError)


@pytest.mark.parametrize(
    ("name", "text"),
    [("p.yaml", "/**: {ros__parameters: {a: 1}}"), ("l.yml", "[1]"), ("package.xml", "<package/>"), ("n.md", "# x")],
)
def test_other_files_are_no_scenarios(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not is_scenario(tmp_path / name)
    assert "not a scenario" in d.refusal(ScenarioFile, tmp_path / name, kind=UnreadableFileError)


def modified(tmp_path, *modifiers, **options):
    document = d.scenario(d.command("A AB")) | d.nest("ScenarioModifiers/ScenarioModifier", list(modifiers))
    return ScenarioFile(d.write(tmp_path / "s.yaml", document), **options)


def commands(file):
    return [d.action_of(file.read(variant)).type for variant in range(file.variants)]


def test_last_modifier_varies_fastest_and_longest_name_goes_first(tmp_path):
    modifiers = {"name": "A", "list": ["x", "y"]}, {"name": "AB", "start": 0.1, "step": 0.1, "stop": 0.3}
    file = modified(tmp_path, *modifiers)
    assert commands(file) == ["x 0.1", "x 0.2", "x 0.3", "y 0.1", "y 0.2", "y 0.3"]
    assert file.read(4).modifiers == (("A", "y"), ("AB", "0.2"))
    assert "no variant 6" in d.refusal(file.read, 6)
    assert commands(modified(tmp_path, *modifiers, overrides={"AB": "7"})) == ["x 7", "y 7"]


@pytest.mark.parametrize(("start", "step", "stop", "values"), [(1, 0, 9, "1"), (3, -1, 1, "321"), (0, 2, 5, "024")])
def test_modifier_ranges(tmp_path, start, step, stop, values):
    file = modified(tmp_path, {"name": "AB", "start": start, "step": step, "stop": stop})
    assert commands(file) == [f"A {value}" for value in values]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"start": 1, "step": 1, "stop": 1e12}, "1000000000000 variants"),
        ({"start": 1, "step": 1, "stop": 0}, "never gets from"),
        ({"start": 1, "step": 1, "stop": "INF"}, "must be finite"),
        ({"list": []}, "needs a list"),
    ],
)
def test_bad_modifier(tmp_path, values, message):
    assert message in d.refusal(modified, tmp_path, {"name": "A", **values})


def on_map(path):
    return d.scenario(RoadNetwork=d.nest("LogicFile/filepath", path), **d.declare(("package", "string", "town")))


def test_paths_and_packages(read, tmp_path, monkeypatch):
    def found(path, *package_paths):
        return read(on_map(path), package_paths=package_paths).logic_file

    index = tmp_path / "install/share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "town").touch()
    (tmp_path / "src/town").mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/absent:{tmp_path}/install")
    assert found("map.osm") == found("$(dirname)/map.osm") == tmp_path / "map.osm"
    assert found("$(find-pkg-share $(var package))/map") == tmp_path / "install/share/town/map"
    assert found("$(ros2 pkg prefix --share town)", tmp_path / "src") == tmp_path / "src/town"
    assert found("$(find-pkg-share town)", tmp_path / "src/town") == tmp_path / "src/town"
    assert found("$(find-pkg-share sim_nodes)") == share_dir()
    assert "--package-path); did you mean 'town'" in d.refusal(found, "$(find-pkg-share twon)")
    assert "no command is ever run" in d.refusal(found, "$(ros2 topic list)")
    assert "not closed" in d.refusal(found, "$(dirname")
    assert read(on_map("$(find-pkg-share twon)"), own_map=False).logic_file is None


def test_every_sample_is_read():
    folder = sample("tier4_scenarios")
    maps = sample("lanelet2")
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert {path for path in folder.rglob("*.yaml") if is_scenario(path)} == {folder / row["scenario"] for row in rows}
    for row in rows:
        file = ScenarioFile(folder / row["scenario"], [folder, maps])
        if file.path.name == "success.yaml":  # Its actors are not declared.
            assert "unknown entity 'foo'" in d.refusal(file.read)
            continue
        for variant in range(file.variants):
            assert file.read(variant).logic_file in (maps / row["map"], (maps / row["map"]).parent)
