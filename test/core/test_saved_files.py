"""Files as editors and people leave them."""

import pytest
from lanelet2.core import GPSPoint
from lanelet2.io import Origin
from lanelet2.projection import LocalCartesianProjector
from support.osm import Osm

from sim_nodes import SimError
from sim_nodes.core.yaml_reading import read_yaml
from sim_nodes.road.lanelet.reader import read_lanelet2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"/**:\n  a: 1\n/**:\n  b: 2\n", r":3: '/\*\*' is already on line 1"),
        (b"a:\n- {b: 1, b: 2}\n", ":2: 'b' is already on line 2"),
        ("a: 1\nb:\u00a02\nc: 3\n".encode(), "line 2 has a no-break space"),
        (b"a:\n\tb: 1\n", "line 2 has a tab"),
        ("a: 1\nb: Zürich\n".encode("latin-1"), ":2: not YAML, nor any text in UTF-8 .*; save the file as UTF-8"),
        (b"a: 1\n# 20 \xb0C\n", ":2: .*save the file as UTF-8"),
        ("a: 1\n".encode("utf-32"), "save the file as UTF-8"),
        (b"a: &x 1\nb: &x 2\n", ":2: .*this anchor is already on line 1"),
        (b"a: 1\nb: !!binary aGk=\n", ":2: the YAML tag !!binary"),
        (b"- " * 100_000 + b"a", ":1: nested more than 100"),
        (b"a: &a " + b"[" * 60 + b"]" * 60 + b"\nb: " + b"[" * 60 + b"*a" + b"]" * 60, ":2: nested more than 100"),
        (b"```yaml\na: 1\n```\n", "line 1 is a Markdown fence"),
        (b'map: "C:\\Users\\map.osm"\n', "line 1 has a backslash between double quotes"),
        (b"a: !include b.yaml\n", ":1: the YAML tag !include is not supported"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_faulty_yaml_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(SimError, match=message):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_merged_key_may_be_overridden(tmp_path, encoding):
    (tmp_path / "a.yaml").write_bytes("a: &a {x: 1, y: 2}\r\nb: {<<: *a, y: 3}\r\n".encode(encoding))
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": 1, "y": 3}


def test_far_out_on_a_tangent_plane_the_height_that_autoware_gets_is_reported(tmp_path):
    osm = Osm(lambda x, y, z: (47 + y / 111_000, 8 + x / 76_000)).straight(1, [3700, 3800])
    origin = "map_origin: {latitude: 47, longitude: 8, altitude: 400}"
    description, outlines = read_lanelet2(osm.write(tmp_path, f"projector_type: LocalCartesian\n{origin}"))
    theirs = LocalCartesianProjector(Origin(47, 8)).forward(GPSPoint(47, 8.05, 0))
    assert outlines[0].left[-1, [0, 2]] == pytest.approx((theirs.x, 0), abs=0.01)
    assert f"{-theirs.z:.2f} m lower" in description.warnings[0]
