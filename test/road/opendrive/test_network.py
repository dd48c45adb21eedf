"""Links, junctions and the rules of lanes."""

import math

import numpy as np
import pytest
from support.xodr import (
    connection,
    crossroads,
    cubic,
    geometry,
    lane,
    lane_named,
    link,
    load,
    road,
    section,
    signal,
    successors,
    tag,
)

from sim_nodes import LanePosition
from sim_nodes.road.description import LaneKind


def named(road_map, indices):
    return {road_map.lane_ids[n] for n in indices}


@pytest.mark.parametrize(("rule", "inward", "side"), [("RHT", 1, 1.75), ("LHT", -1, -1.75)])
def test_a_junction_joins_its_arms_on_either_side_of_the_road(tmp_path, rule, inward, side):
    road_map = load(tmp_path, crossroads(rule=rule))
    through = {b: f"0{b}/0/{-inward}" for b in (1, 2, 3)}
    assert road_map.description.warnings == ()
    assert successors(road_map)[f"0/0/{inward}"] == list(through.values())
    assert all(successors(road_map)[id] == [f"{b}/0/{-inward}"] for b, id in through.items())
    assert [lane_named(road_map, id).turn for id in through.values()] == ["right", "straight", "left"]
    assert {lane_named(road_map, id).junction for id in through.values()} == {"J"}
    start = road_map.pose(LanePosition(f"0/0/{inward}", 0))
    assert (start.x, start.y, abs(start.heading)) == pytest.approx((70, side, math.pi), abs=1e-3)
    conflicts = named(road_map, lane_named(road_map, through[2]).conflicts)
    assert {f"13/0/{-inward}", f"31/0/{-inward}", f"12/0/{-inward}"} <= conflicts
    assert f"20/0/{-inward}" not in conflicts
    assert not lane_named(road_map, f"0/0/{inward}").conflicts
    assert road_map.opendrive.roads["01"].successor == ("road", "1", "start")


def test_roads_that_meet_head_to_head_swap_their_lanes(tmp_path):
    first = road(1, links=[link("successor", 2, "end")], lanes=section(lane(1, after=-1), lane(-1, after=1)))
    road_map = load(tmp_path, first, road(2, plan=geometry(100, x=200, hdg=math.pi)))
    assert successors(road_map) == {"1/0/-1": ["2/0/1"], "2/0/-1": ["1/0/1"]}


def test_a_direct_junction_needs_no_road_of_its_own(tmp_path):
    ends = [link("predecessor", 9)]
    main = road(1, links=[link("successor", 9)], lanes=section(lane(-1), lane(-2)))
    onward = road(2, plan=geometry(100, x=100), links=ends, lanes=section(lane(-1)))
    ramp = road(3, plan=geometry(100, tag("arc", curvature=-0.01), x=100, y=-3.5), links=ends, lanes=section(lane(-1)))
    joins = [connection(1, to, "start", pair, key="linkedRoad") for to, pair in ((2, (-1, -1)), (3, (-2, -1)))]
    road_map = load(tmp_path, main, onward, ramp, tag("junction", *joins, id=9, type="direct"))
    assert successors(road_map) == {"1/0/-1": ["2/0/-1"], "1/0/-2": ["3/0/-1"]}
    assert road_map.opendrive.junctions == {"9": "direct"}
    assert road_map.route(LanePosition("1/0/-1", 0), LanePosition("3/0/-1", 5)).lanes == ("1/0/-1", "1/0/-2", "3/0/-1")


def test_a_virtual_junction_leaves_a_road_midway(tmp_path):
    plan, ends = geometry(10, tag("arc", curvature=-0.1), x=40), [link("predecessor", 1, elementS=40, elementDir="+")]
    drive = road(2, length=10, plan=plan, links=ends, lanes=section(lane(-1, before=-1)), junction=9)
    road_map = load(tmp_path, road(1), drive, tag("junction", connection(-1, 2, "start"), id=9, type="virtual"))
    assert successors(road_map) == {"1/0/-1": ["1/0.1/-1", "2/0/-1"], "1/0.1/1": ["1/0/1"]}
    assert road_map.description.warnings == ()


def test_a_lane_that_closes_eases_into_the_one_that_goes_on(tmp_path):
    closing = lane(-2, cubic("width", 3.5, -0.1, sOffset=25), after=-1)
    road_map = load(tmp_path, road(1, lanes=section(lane(-1, after=-1), closing) + section(lane(-1), s=60)))
    assert successors(road_map) == {"1/0/-1": ["1/1/-1"], "1/0/-2": ["1/1/-1"]}
    assert np.abs(road_map.knots(road_map.lane_index("1/0/-1"))["y"] + 1.75).max() < 0.02
    assert road_map.pose(LanePosition("1/0/-2", road_map.length("1/0/-2")))[:2] == pytest.approx((60, -1.75), abs=0.02)
    assert road_map.description.warnings == ()


def test_slivers_pass_their_links_on_and_a_junctions_sections_are_one_lane(tmp_path):
    lanes = "".join(section(lane(1, after=1), lane(-1, after=-1), s=s) for s in (0, 30, 30, 30.0000001, 60))
    road_map = load(tmp_path, road(1, lanes=lanes))
    assert successors(road_map) == {"1/0/-1": ["1/3/-1"], "1/3/-1": ["1/4/-1"], "1/4/1": ["1/3/1"], "1/3/1": ["1/0/1"]}
    assert road_map.opendrive.lane_position("1", -1, 30.00000005)[:2] == ("1/3/-1", pytest.approx(0, abs=1e-6))
    inside = load(tmp_path, road(1, lanes=lanes, junction=9), tag("junction", id=9))
    assert set(inside.lane_ids) == {"1/0/-1", "1/4/1"}
    assert inside.opendrive.road_position(LanePosition("1/4/1", 80.0))[1:] == pytest.approx((20, 1.75, 1))


def test_a_section_of_one_side_leaves_the_other_as_it_was(tmp_path):
    lanes = section(lane(1, cubic("width", 3, 0.01, sOffset=0), width=None), lane(-1, after=-1))
    road_map = load(tmp_path, road(1, lanes=lanes + section(lane(-1), lane(-2), s=50, singleSide="true")))
    assert road_map.opendrive.borders("1", 1, 80) == pytest.approx((0, 3.8))
    assert successors(road_map) == {"1/0/-1": ["1/1/-1"], "1/1/1": ["1/0/1"]}


def test_types_and_directions(tmp_path):
    types = ["onRamp", "stop", "biking", "sidewalk", "median"]
    right = [lane(-n, type=type) for n, type in enumerate(types, 1)]
    road_map = load(
        tmp_path, road(1, lanes=section(lane(2, direction="reversed"), lane(1, type="bidirectional"), *right))
    )
    kinds = [lane_named(road_map, f"1/0/{-n}").kind.name for n in range(1, 6)]
    assert kinds == ["ROAD", "SHOULDER", "BICYCLE", "WALKWAY", "OTHER"]
    assert [road_map.opendrive.runs_forward(id) for id in ("1/0/2", "1/0/1", "1/0/1:reverse")] == [True, False, True]
    back = lane_named(road_map, "1/0/1:reverse")
    assert [road_map.lane_ids[n] for n in (back.reverse_of, back.left, back.right)] == ["1/0/1", "1/0/2", "1/0/-1"]


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("mark", "outwards", "inwards"),
    [
        ({"type": "broken"}, True, True),
        ({"type": "solid"}, False, False),
        ({"type": "solid", "laneChange": "both"}, True, True),
        ({"type": "solid broken"}, False, True),
        ({"type": "broken solid"}, True, False),
        ({"type": "broken", "laneChange": "increase"}, "left", "right"),
    ],
)
def test_road_marks_say_where_lanes_may_be_changed(tmp_path, sign, mark, outwards, inwards):
    road_map = load(tmp_path, road(1, lanes=section(lane(sign, tag("roadMark", sOffset=0, **mark)), lane(2 * sign))))
    inner, outer = (lane_named(road_map, f"1/0/{n * sign}") for n in (1, 2))
    side = "left" if sign > 0 else "right"  # ids grow to the left
    assert (inner.may_change_right, outer.may_change_left) == (outwards in (True, side), inwards in (True, side))


def test_lanes_are_cut_where_a_line_turns_solid_and_the_paint_is_kept(tmp_path):
    marks = tag("roadMark", sOffset=0, type="broken", width=0.2), tag("roadMark", sOffset=70, type="solid")
    centre = tag("roadMark", sOffset=0, type="solid broken", color="yellow", width=0.1)
    road_map = load(tmp_path, road(1, lanes=section(lane(-1, *marks), lane(-2), centre=centre)))
    assert [lane_named(road_map, id).may_change_right for id in ("1/0/-1", "1/0.1/-1")] == [True, False]
    painted = [(m.colour, m.width, m.gap > 0, *m.points[-1, :2].round(3)) for m in road_map.description.markings]
    assert painted == [
        ("yellow", 0.1, False, 100, 0.1),
        ("yellow", 0.1, True, 100, -0.1),
        ("white", 0.2, True, 70, -3.5),
        ("white", 0.12, False, 100, -3.5),
    ]


def test_a_sign_outranks_a_lanes_speed_and_that_the_roads(tmp_path):
    types = tag("type", s=0, type="rural"), tag("type", tag("speed", max=40, unit="mph"), s=30, type="town")
    lanes = section(lane(1), lane(-1, tag("speed", sOffset=50, max=5), after=-1))
    signs = tag("signals", signal(1, 274, 80, value=30, unit="km/h"))
    first = road(1, *types, signs, lanes=lanes, links=[link("successor", 2, "start")])
    road_map = load(tmp_path, first, road(2, tag("signals", signal(2, 278, 50)), plan=geometry(100, x=100)))

    def limit(road, id, s):
        return 3.6 * lane_named(road_map, road_map.opendrive.lane_position(road, id, s).lane).speed_limit

    assert [limit("1", -1, s) for s in (29, 31, 51, 81)] == pytest.approx([100, 64.37376, 18, 30])
    assert [limit("1", 1, 81), limit("2", -1, 49), limit("2", -1, 51)] == pytest.approx([64.37376, 30, 50])


def stops(road_map, id):
    rows = road_map.tables.stops[slice(*road_map.tables.lanes["stops"][road_map.lane_index(id)])]
    return rows[["s", "signal", "crosswalk"]].tolist()


def test_lights_stop_the_lanes_that_they_face_at_their_lines(tmp_path):
    def on_arm(arm):
        line = [signal("line", 294, 4, orientation="-", zOffset=0, height=0)] * (arm == 0)
        return tag("signals", signal(arm, 1000001, 1, t=5, orientation="-"), *line)

    controller = tag("controller", tag("control", signalId=0), tag("control", signalId=2), id="a", name="east-west")
    road_map = load(tmp_path, crossroads(tag("controller", id="a", sequence=2), on_arm=on_arm), controller)
    assert [each.id for each in road_map.signals] == ["0", "1", "2", "3"]
    assert stops(road_map, "0/0/1") == [pytest.approx((56, 0, -1), abs=0.01)]
    assert stops(road_map, "1/0/1") == [pytest.approx((59, 1, -1), abs=0.01)]
    assert stops(road_map, "0/0/-1") == []
    np.testing.assert_allclose(road_map.signals[0].stop_line, [(14, 0, 0), (14, 3.5, 0)], atol=1e-6)
    (found,) = road_map.description.controllers
    assert found.signals == ("0", "2")
    assert road_map.opendrive.signals[0][3:] == ("1000001", "", "", "", True, "0", 1, 5)


def test_validity_and_references_choose_the_lanes(tmp_path):
    sign = signal(7, 206, 90, tag("validity", fromLane=-2, toLane=-2))
    reference = tag("signalReference", id=7, s=10, t=0, orientation="-")
    road_map = load(tmp_path, road(1, tag("signals", sign, reference), lanes=section(lane(1), lane(-1), lane(-2))))
    assert stops(road_map, "1/0/-1") == []
    assert stops(road_map, "1/0/-2") + stops(road_map, "1/0/1") == [pytest.approx((90, -1, -1))] * 2


def test_priorities_and_give_way_signs_give_right_of_way(tmp_path):
    ranked = load(tmp_path, crossroads(tag("priority", high="02", low="13")))
    assert {e.id: named(ranked, e.yields_to) for e in ranked.description.lanes if e.yields_to} == {
        "13/0/-1": {"02/0/-1"}
    }
    signed = load(tmp_path, crossroads(on_arm=lambda a: tag("signals", signal(a, 205, 0, orientation="-")) * (a % 2)))
    assert {"02/0/-1", "20/0/-1"} <= named(signed, lane_named(signed, "13/0/-1").yields_to)
    assert not lane_named(signed, "02/0/-1").yields_to


@pytest.mark.parametrize(
    "drawn",
    [
        tag("objects", tag("object", id=1, type="crosswalk", s=52, t=0, length=4, width=9)),
        tag("objects", tag("object", id=1, type="crosswalk", s=52, t=0, length=9, width=4, hdg=math.pi / 2)),
        tag("signals", signal(1, 1000003, 50, t=0, value=4)),
    ],
)
def test_a_crosswalk_is_a_lane_across_the_road(tmp_path, drawn):
    road_map = load(tmp_path, road(1, drawn))
    index = road_map.lane_index("1/crosswalk/0")
    assert road_map.description.lanes[index].kind == LaneKind.CROSSWALK
    assert road_map.length("1/crosswalk/0") == pytest.approx(9)
    assert stops(road_map, "1/0/-1") == [pytest.approx((50, -1, index))]
    assert stops(road_map, "1/0/1") == [pytest.approx((46, -1, index))]
