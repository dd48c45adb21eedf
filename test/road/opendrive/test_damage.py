"""What is wrong with a file is named with its line and road. What is harmless is a warning."""

import re

import numpy as np
import pytest
from support.data import ROOT
from support.xodr import crossroads, document, geometry, lane, link, load, road, section, successors, tag

from sim_nodes import SimError, load_map

SOUND = document(road("A7", lanes=section(lane(1), lane(-1, width=3.25))))


def line_of(text, marker):
    return text[: text.rindex(marker)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('x="0"', 'x="NaN"', "road A7: <geometry> has x='NaN'; expected a finite number"),
        ('hdg="0"', 'hdg="0,5"', "road A7: <geometry> has hdg='0,5'"),
        ('hdg="0" length="100"', 'hdg="0" length="-100"', "road A7: <geometry> has length='-100'"),
        ('x="0" y="0"', 'x="0"', "road A7: <geometry> has no y"),
        ('a="3.25"', 'a="inf"', "road A7: <width> has a='inf'"),
        ("<line/>", '<arc curvature="nan"/>', "road A7: <arc> has curvature='nan'"),
        ("<line/>", '<arc curvature="1e6"/>', "road A7: <arc> turns by"),
        ("<line/>", '<paramPoly3 bU="1" pRange="normalized"/>', "road A7: <paramPoly3> is 1 m long"),
        ('<lane id="-1"', '<lane id="-1.5"', "road A7: <lane> has id='-1.5'; expected a whole number"),
        ('junction="-1"', 'rule="left"', "road A7: <road> has rule='left'; expected one of RHT, LHT"),
        ("</OpenDRIVE>", '<road id="A7" /></OpenDRIVE>', "road A7: <road> has the id of the road on line 6"),
        ("</OpenDRIVE>", '<include file="b.xodr"/></OpenDRIVE>', "<include> names the file 'b.xodr'"),
        ("+proj=tmerc", "+proj=longlat", "geoReference: '+proj=longlat"),
    ],
)
def test_an_error_names_the_line_and_the_road(tmp_path, old, new, message):
    text = SOUND.replace(old, new)
    (tmp_path / "a.xodr").write_text(text)
    with pytest.raises(SimError, match=re.escape(f"a.xodr:{line_of(text, new)}: {message}")):
        load_map(tmp_path / "a.xodr")


def test_a_file_that_is_cut_short_names_the_road_where_it_ends(tmp_path):
    text = SOUND[: SOUND.index('a="3.25"')]
    (tmp_path / "a.xodr").write_text(text)
    with pytest.raises(SimError, match=rf"a.xodr:{line_of(text, '<width')}: not XML, or cut short"):
        load_map(tmp_path / "a.xodr")


def test_a_lane_that_is_no_road_is_refused_before_it_fills_the_memory(tmp_path):
    with pytest.raises(SimError, match="road 1: <lane> -1 strays by over 500 m, or has a step"):
        load(tmp_path, road(1, tag("lateralProfile", tag("shape", s=0, t=-3, a=0, b=1e7)), lanes=section(lane(-1))))


def test_a_map_needs_a_lane(tmp_path):
    for content in ("", road(1, lanes=section(lane(-1, width=0)))):
        with pytest.raises(SimError, match="no lanes"):
            load(tmp_path, content)


ONWARD = [link("successor", 2, "start")]


@pytest.mark.parametrize(
    ("content", "marker", "message"),
    [
        (road(1, links=ONWARD), "<successor", "road 1: <successor> names road 2, which is not in the file"),
        (road(1, links=[link("successor", 8)]), "<successor", "road 1: <successor> names junction 8"),
        (
            road(1, links=ONWARD, lanes=section(lane(-1, after=-4))) + road(2, plan=geometry(100, x=100)),
            '<successor id="-4"',
            "road 1: <successor> names lane -4 of road 2",
        ),
        (
            road(1, links=ONWARD, lanes=section(lane(-1, after=-1))) + road(2, plan=geometry(100, x=130)),
            '<successor id="-1"',
            "road 1: <successor> joins lane 1/0/-1 to 2/0/-1, which starts 30.00 m away; it is left out",
        ),
        (
            crossroads(tag("connection", incomingRoad=0, connectingRoad=77)),
            '<connection incomingRoad="0"',
            "junction J: <connection> names road 77",
        ),
        (road(1, plan=geometry(100) + geometry(0, s=100)), '<geometry s="100"', "road 1: <geometry> has no length"),
        (road(1, plan=geometry(50) + geometry(50, s=50, x=50.5)), '<geometry s="50"', "road 1: <geometry> starts 0.50"),
        (road(1, length=120, plan=geometry(100)), "<road", "road 1: <road> has length 120.000"),
        (road(1, lanes=section(lane(-1, type="canal"))), '<lane id="-1"', "road 1: <lane> has the unknown type"),
        (
            road(1, lanes=section(lane(-1)) + section(lane(-1), s=50)),
            "<road",
            "road 1: <road> has lane sections without",
        ),
        (road(1, tag("signals", tag("signalReference", id=3, s=1))), "<signalRef", "road 1: <signalReference> names"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_harmless_is_a_warning(tmp_path, content, marker, message):
    (warning,) = load(tmp_path, content).description.warnings
    assert warning.startswith(f"line {line_of(document(content), marker)}: {message}")


def test_a_road_of_no_length_passes_its_links_on(tmp_path):
    lanes = section(lane(1, before=1, after=1), lane(-1, before=-1, after=-1))
    ends = link("predecessor", 1, "end"), link("successor", 3, "start")
    between = road(2, length=0, plan=geometry(0, x=100), lanes=lanes, links=ends)
    road_map = load(tmp_path, road(1), between, road(3, plan=geometry(100, x=100)))
    assert successors(road_map) == {"1/0/-1": ["3/0/-1"], "3/0/1": ["1/0/1"]}
    assert "road 2: <road> has no length" in road_map.description.warnings[1]


@pytest.mark.filterwarnings("error")
def test_any_one_spoilt_attribute_gives_a_sound_map_or_a_message(tmp_path):
    text = (ROOT / "maps/oval.xodr").read_text()
    values, rng, refused = list(re.finditer(r'(?<==")[^"]*', text))[2:], np.random.default_rng(0), 0
    for n in rng.permutation(len(values))[:16]:
        spoilt = rng.choice(["", "nan", "-1", "0", "1e300", "1e7", "x"])
        (tmp_path / "a.xodr").write_text(text[: values[n].start()] + spoilt + text[values[n].end() :])
        try:
            assert np.isfinite(load_map(tmp_path / "a.xodr").tables.knots["z"]).all()
        except SimError as error:
            assert re.match(r".*a\.xodr:\d+: ", str(error))
            refused += 1
    assert 0 < refused < 16
