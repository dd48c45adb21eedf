"""Each kind of input reads the same, however it was saved."""

import re
import shutil
import unicodedata

import pytest
from support.data import ROOT
from support.osm import Osm

from sim_nodes import SimError
from sim_nodes.core.csv_columns import Column
from sim_nodes.core.csv_reading import read_table
from sim_nodes.core.xml_reading import read_xml
from sim_nodes.core.yaml_reading import read_yaml
from sim_nodes.road.lanelet.osm import read_osm
from sim_nodes.road.source import map_file, projector_info_path
from sim_nodes.scenario.reading.reader import ScenarioFile
from sim_nodes.simulation.settings import load_settings
from sim_nodes.vehicle.acceleration_map import read_acceleration_map

DECLARATION = '<?xml version="1.0" encoding="{}"?>'
ANY_TEXT = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "macos": lambda text: unicodedata.normalize("NFD", text).encode(),
}
CR = {"cr": lambda text: text.replace("\n", "\r").encode()}
UTF_32 = {"utf-32": lambda text: text.encode("utf-32")}
XML = (
    ANY_TEXT
    | UTF_32
    | {
        "latin-1": lambda text: (DECLARATION.format("ISO-8859-1") + text).encode("latin-1"),
        "notepad": lambda text: (DECLARATION.format("UTF-8") + text).encode("utf-16"),
        "namespace": lambda text: re.sub(r"<(\w+)", r'<\1 xmlns="urn:a"', text, count=1).encode(),
        "prefixes": lambda text: re.sub(
            r"<(p:\w+)", r'<\1 xmlns:p="urn:a"', re.sub(r'(</?| )(\w+(?==")|(?<=[</])\w+)', r"\1p:\2", text), count=1
        ).encode(),
        "entity": lambda text: ('<!DOCTYPE a [<!ENTITY e "é">]>' + text.replace("é", "&e;")).encode(),
    }
)
YAML = ANY_TEXT | CR | {"opencv": lambda text: ("%YAML:1.0" + text).encode()}


def resaved(path, text, save, read):
    """Return what is read from the plain file and from the other, whose lines are the same."""
    results = []
    for content in (text.encode(), save(text)):
        path.write_bytes(content)
        results.append(repr(read(path)))
    assert "é" in results[0]
    return results


def bundled(name):
    return "\n" + re.sub(r"<\?xml.*?\?>", "", (ROOT / name).read_text()).encode("ascii", "ignore").decode()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "scenarios", tmp_path / "Mes scénarios (copie 2)")


def read_scenario(path):
    return ScenarioFile(path).read().objects


@pytest.mark.parametrize("how", XML)
def test_xml(folder, how):
    scenario = re.sub(r'"ego"', '"égo"', bundled("scenarios/cut_in.xosc"), flags=re.I)
    plain, other = resaved(folder / "s.xosc", scenario, XML[how], read_scenario)
    assert other == plain
    osm = Osm().straight(1, [0, 9], name="allée").write(folder).read_text().partition("?>")[2]
    plain, other = resaved(folder / "m.osm", osm, XML[how], lambda path: read_osm(path).relations)
    assert unicodedata.normalize("NFC", other) == plain


@pytest.mark.parametrize("how", YAML)
def test_yaml(folder, how):
    scenario = re.sub(r"(?<![&*])\bego\b", "égo", bundled("scenarios/demo.yaml"))
    plain, other = resaved(folder / "s.yaml", scenario, YAML[how], read_scenario)
    assert other == plain
    config = bundled("config/example.yaml") + "    ego: égo\n"
    plain, other = resaved(folder / "c.yaml", config, YAML[how], lambda path: load_settings(path, {}))
    assert other == plain


def test_an_entity_may_hold_elements(tmp_path):
    (tmp_path / "a.xml").write_text("""<!DOCTYPE a [<!ENTITY car '<b c="1"/>'>]><a>&car;&car;</a>""")
    assert [child.get("c") for child in read_xml(tmp_path / "a.xml")] == ["1", "1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'<a>\n<b c="\xe9"/></a>', ":2: not XML in its declared encoding .*; save the file as UTF-8"),
        (DECLARATION.format("klingon").encode() + b"<a/>", "encoding.*klingon"),
        (DECLARATION.format("utf-16").encode() + b"<a/>", "it declares UTF-16, but is not"),
        (b"<!-- a licence -->\n" + DECLARATION.format("UTF-8").encode() + b"<a/>", ":2: .* must come first"),
        (b'<!DOCTYPE a [<!ENTITY % p SYSTEM "b.dtd"> %p;]><a/>', "entity 'p' is outside the file"),
        (b'<!DOCTYPE a SYSTEM "b.dtd"><a b="&c;"/>', "Entity 'c' not defined"),
        (b'<!DOCTYPE a [<!ENTITY e "' + b"x" * 1000 + b'">]><a>' + b"&e;" * 600 + b"</a>", "expand to more than"),
        (b"```xml\n<a/>\n```", "Markdown fence"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_xml_that_cannot_be_settled_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.xml").write_bytes(content)
    with pytest.raises(SimError, match=message):
        read_xml(tmp_path / "a.xml")


def test_yaml_numbers_are_those_of_version_1_2(tmp_path):
    (tmp_path / "a.yaml").write_text("[1e3, 010, 0x10, -.inf, 1:30, 2020-01-01, '2', !!float '2.5', !!str 3, off, ~]")
    assert read_yaml(tmp_path / "a.yaml") == [1e3, 10, 16, -1e999, "1:30", "2020-01-01", "2", 2.5, "3", False, None]


def test_references_as_windows_and_macos_write_them(folder):
    maps = folder / unicodedata.normalize("NFD", "Cartes d'été")
    maps.mkdir()
    for name in ("._Town.OSM", "Town.OSM", "map_projector_info.YAML"):
        (maps / name).touch()
    reference = "..\\Mes scénarios (copie 2)\\cartes d'été\\town.osm"
    (folder / "c.yaml").write_text(f"/team:\n  sim:\n    driver:\n      ros__parameters:\n        map: {reference}")
    assert (maps / "Town.OSM").samefile(load_settings(folder / "c.yaml", {}).run.map)
    assert map_file(maps) == maps / "Town.OSM" and projector_info_path(map_file(maps)).exists()
    text = (folder / "demo.yaml").read_text()
    (folder / "s.yaml").write_text(
        text := re.sub(r"\$\(dirname\)/catalogs|(?<=path: )catalogs", r".\\Catalogs\\", text)
    )
    assert "\\Catalogs" in text and read_scenario(folder / "s.yaml")[0].category == "car"


def test_of_two_names_that_differ_in_case_neither_is_guessed(tmp_path):
    for name in ("Town.osm", "TOWN.osm"):
        (tmp_path / name).touch()
    (tmp_path / "c.yaml").write_text("/**: {ros__parameters: {map: town.osm}}")
    assert load_settings(tmp_path / "c.yaml", {}).run.map == str(tmp_path / "town.osm")


@pytest.mark.parametrize("save", [*(ANY_TEXT | CR | UTF_32).values(), lambda text: text.encode("cp1252")])
def test_csv(tmp_path, save):
    (tmp_path / "a.csv").write_bytes(save("Essai été;2024\nAX;N\n\nm/s²;-\n1,5;2\n"))
    log = read_table(tmp_path / "a.csv", [Column("ax", units={"m/s²": 2}), Column("n", units={"km": 1000})])
    assert (log["ax"].tolist(), log["n"].tolist(), log.lines.tolist()) == ([3], [2], [5])
    (tmp_path / "a.csv").write_bytes(save("Essai été;2024\n\ndefault;0;1,5\n-1;-1;-1,25\n;;\n1;1;0,5\n"))
    assert read_acceleration_map(tmp_path / "a.csv").tolist() == [[0, 0, 1.5], [-1, -1, -1.25], [1, 1, 0.5]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("default,n/a,5\n-1,1,2\n0,1,2\n1,1,2", ":1: found 'n/a'"),
        ("default,0,5\n-1,1,2\nnan,nan,nan\n1,1,2", ":3: found 'nan'"),
        ("default;0;5\n-1;1.5;2\n1;1,234;2", ":3: found '1,234', which may be thousands"),
    ],
)
def test_a_spoilt_row_of_a_table_is_not_passed_over(tmp_path, table, message):
    (tmp_path / "a.csv").write_text(table)
    with pytest.raises(SimError, match=message):
        read_acceleration_map(tmp_path / "a.csv")
