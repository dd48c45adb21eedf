"""Why no route joins two lanes."""

import pytest
from support import scenarios as s
from support import xodr as x
from support.osm import Osm

from sim_nodes import LanePosition, SimError, load_map
from sim_nodes.cli.main import main

UNJOINED = "lanelets 2 and 3 end 1 cm apart and share no nodes, at (60.0, 0.0)"


def street():
    return Osm().straight(1, [0, 30]).straight(2, [30, 60])


def why(path, start="1", goal="3", s=20):
    with pytest.raises(SimError) as raised:
        load_map(path).route(LanePosition(start, 10), LanePosition(goal, s))
    return str(raised.value).removeprefix(f"no route leads from lane {start} to lane {goal}: ")


@pytest.mark.parametrize(
    ("osm", "cause"),
    [
        (street().straight(3, [60.01, 90]), UNJOINED),
        (street().straight(3, [59.7, 90]), "lanelets 2 and 3 end 30 cm apart and share no nodes, at (60.0, 0.0)"),
        (
            street().straight(3, [60, 90], y=0.002, width=3.504),
            "lanelets 2 and 3 end 4 mm apart and do not share both nodes, at (60.0, 0.0)",
        ),
        (
            street().lanelet(3, [(90, -1.75, 0), (60, -1.75, 0)], [(90, 1.75, 0), (60, 1.75, 0)]),
            "lanelets 2 and 3 run against each other, at (60.0, 0.0)",
        ),
        (
            street().straight(3, [30, 60], y=3.5),
            "the line from lanelet 2 to lanelet 3 may not be crossed, from (30.0, 0.0) on",
        ),
        (
            street().straight(3, [-30, 0]),
            "lanelet 3 leads into the one-way lanelet 1, not out of it, at (0.0, 0.0)",
        ),
        (
            street().straight(4, [60, 70], subtype="bicycle_lane").straight(3, [70, 100]),
            "the way leads over lanelet 4, whose kind is bicycle",
        ),
        (
            street().straight(3, [65, 90]),
            "no lanelets join them; the nearest that can be reached is lanelet 2, which ends at (60.0, 0.0), "
            "5.0 m from the start of lanelet 3",
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_no_route_says_why_and_where(tmp_path, osm, cause):
    assert why(osm.write(tmp_path)) == cause


def test_a_goal_behind_on_a_dead_end(tmp_path):
    assert why(street().write(tmp_path), goal="1", s=5) == "the goal is behind, and no lanelets lead round to it"


def test_roads_that_opendrive_does_not_link(tmp_path):
    lanes = x.section(x.lane(-1))
    path = x.write(tmp_path, x.road(1, lanes=lanes), x.road(2, lanes=lanes, plan=x.geometry(100, x=100)))
    assert why(path, "1/0/-1", "2/0/-1").startswith("lanes 1/0/-1 and 2/0/-1 meet and are not linked, at (100.0, ")


def test_a_run_and_map_info_name_the_break(tmp_path, capsys):
    path = street().straight(3, [60.01, 90]).write(tmp_path)
    ego = s.car(isEgo=True), s.teleport(s.lane(1, 5)), s.goal(s.lane(3, 20))
    simulation = s.play(tmp_path, {"ego": ego}, map=path)
    assert (simulation.run(), simulation.reason) == ("error", f"no route takes 'ego' to lane 3: {UNJOINED}")
    assert main(["map", "info", str(path)]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split(maxsplit=1) == ["break:", UNJOINED]


def test_a_break_in_a_two_way_road_is_listed_once_and_a_whole_map_has_none(tmp_path, town):
    osm = Osm().straight(2, [30, 60], one_way="no").straight(3, [60.01, 90], one_way="no")
    assert load_map(osm.write(tmp_path)).breaks.messages() == [UNJOINED]
    assert town.breaks.messages() == []
