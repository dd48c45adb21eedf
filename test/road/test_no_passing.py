"""Where a lane's lines may be crossed, whichever way the lane beyond them runs."""

import pytest
from support import xodr as x
from support.osm import Osm

from sim_nodes import load_map

WHOLE = ((0.0, 1.0),)


def test_an_opendrive_centre_line_that_changes_along_the_road(tmp_path):
    kinds = {0: "broken", 20: "solid", 50: "solid broken", 90: "broken"}  # A double line is named from left to right.
    centre = "".join(x.tag("roadMark", sOffset=s, type=kind) for s, kind in kinds.items())
    edge = x.tag("roadMark", sOffset=0, type="solid")
    road_map = x.load(tmp_path, x.road(1, lanes=x.section(x.lane(1), x.lane(-1, edge), centre=centre)))
    east = x.lane_named(road_map, "1/0/-1")
    west = x.lane_named(road_map, "1/0/1")
    assert (east.no_passing_left, east.no_passing_right) == (((0.2, 0.5),), WHOLE)
    assert (west.no_passing_left, west.no_passing_right) == (((0.1, 0.5), (0.5, 0.8)), ())


@pytest.mark.parametrize(
    ("tags", "from_right", "from_left"),
    [
        ({"subtype": "dashed"}, (), ()),
        ({"subtype": "solid"}, WHOLE, WHOLE),
        ({"subtype": "solid_dashed"}, (), WHOLE),
        ({"subtype": "solid", "lane_change": "yes"}, (), ()),
    ],
)
def test_a_lanelet_line_between_two_directions(tmp_path, tags, from_right, from_left):
    osm = Osm()
    middle = [(0, 0, 0), (100, 0, 0)]
    osm.way(middle, type="line_thin", **tags)
    osm.lanelet(1, middle, [(0, -3.5, 0), (100, -3.5, 0)]).lanelet(2, middle, [(100, 3.5, 0), (0, 3.5, 0)])
    east, west = load_map(osm.write(tmp_path)).description.lanes
    assert (east.no_passing_left, west.no_passing_left, east.no_passing_right) == (from_right, from_left, WHOLE)
