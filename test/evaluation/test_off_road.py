import math

import pytest
from pytest import approx
from support import scenarios as s
from support import xodr as x
from support.judged import broken, coasting, front_of, scripted, two_way_road
from support.osm import Osm

from sim_nodes import load_map


def half_width(simulation):
    return simulation.bounds("ego").size[1] / 2


def is_blamed_at(path, x_, y, start=(20, -1.75)):
    """Drive straight from the road to a point, and say whether that leaves the road."""
    dx, dy = x_ - start[0], y - start[1]
    simulation = coasting(path, *start, math.atan2(dy, dx), speed=10, step=0.1)
    simulation.step(math.hypot(dx, dy) / 10)
    return broken(simulation) == ["off_road"]


@pytest.mark.parametrize("step", [0.01, 1.0])
def test_the_violation_comes_when_a_corner_is_30_cm_over_the_edge(road, step):
    slant = 0.05
    simulation = coasting(road, 10, -1.75, -slant, speed=10, step=step, duration=4)
    corner = -1.75 - front_of(simulation) * math.sin(slant) - half_width(simulation) * math.cos(slant)
    assert simulation.run() == "failure"
    (violation,) = simulation.violations
    assert (violation.name, violation.what) == ("off_road", "1")
    assert violation.time == approx((corner + 3.8) / (10 * math.sin(slant)), abs=0.01)
    assert simulation.margins["off_road"] == approx(corner - 40 * math.sin(slant) + 3.8)
    assert simulation.reason.startswith("off_road at ")


def test_a_corner_within_the_tolerance_only_narrows_the_margin(road):
    simulation = coasting(road, 10, 0, speed=10, duration=1)
    simulation.teleport(10, -3.7 + half_width(simulation), 0.0, speed=10)
    assert (simulation.run(), simulation.margins["off_road"]) == ("success", approx(0.1))


def test_a_gap_that_lies_between_two_ticks_is_found(tmp_path):
    path = Osm().straight(1, [0, 50]).straight(2, [52, 200]).write(tmp_path)
    simulation = coasting(path, 10, 0, speed=30, step=1)
    simulation.step(3)
    assert broken(simulation) == ["off_road"]


def ring(left, right, low, high, z=0):
    return [(left, low, z), (right, low, z), (right, high, z), (left, high, z)]


def lot(osm):
    osm.way(ring(20, 100, -30, -3.5), type="parking_lot", area="yes")


def space(osm):
    osm.way([(20, -16.75, 0), (100, -16.75, 0)], type="parking_space", width=26.5)


def area(osm, *holes):
    a, b, c, d = ring(20, 100, -30, -3.5)
    members = [("way", "outer", osm.way([a, b, c])), ("way", "outer", osm.way([a, d, c]))]
    members += [("way", "inner", osm.way([*hole, hole[0]])) for hole in holes]
    osm.relation(9, members, type="multipolygon", subtype="parking")


def beside(subtype):
    return lambda osm: osm.straight(3, [20, 100], y=-16.75, width=26.5, subtype=subtype)


@pytest.mark.parametrize(
    ("add", "is_drivable"),
    [
        (lot, True),
        (space, True),
        (area, True),
        (beside("road_shoulder"), True),
        (beside("bus_lane"), True),
        (beside("walkway"), False),
        (beside("crosswalk"), False),
        (lambda osm: area(osm, ring(40, 50, -14, -6)), False),
        (lambda osm: osm.way(ring(20, 100, -30, -3.5, z=6), type="parking_lot", area="yes"), False),
        (lambda osm: osm.way(ring(20, 100, -30, -3.5), type="detection_area", area="yes"), False),
    ],
)
def test_what_a_vehicle_may_drive_on_in_lanelet2(tmp_path, add, is_drivable):
    osm = two_way_road()
    add(osm)
    assert is_blamed_at(osm.write(tmp_path), 70, -20) != is_drivable


def test_a_broken_area_is_left_out_with_a_warning(tmp_path):
    osm = two_way_road()
    osm.relation(9, [("way", "outer", osm.way(ring(20, 100, -30, -3.5)))], type="multipolygon", subtype="parking")
    osm.relation(10, [("way", "outer", 404)], type="multipolygon", subtype="parking")
    assert load_map(osm.write(tmp_path)).description.warnings[-2:] == (
        "relation 9 has ways that do not close, so the area is left out",
        "relation 10 uses way 404, which is not in the file, so the area is left out",
    )


def parking(*children, **attributes):
    return x.tag("objects", x.tag("object", *children, id=1, type="parkingSpace", zOffset=0, **attributes))


def corners(kind, *points):
    names = ("u", "v") if kind == "cornerLocal" else ("s", "t")
    return x.tag("outline", *(x.tag(kind, **dict(zip(names, point, strict=True))) for point in points))


NARROW = corners("cornerLocal", (-1.25, -5), (1.25, -5), (1.25, 5), (-1.25, 5))


@pytest.mark.parametrize(
    ("objects", "type", "is_drivable"),
    [
        ("", "parking", True),
        ("", "shoulder", True),
        ("", "sidewalk", False),
        ("", "median", False),
        (parking(s=60, t=-8.5, length=80, width=10), "none", True),
        (parking(corners("cornerRoad", (20, -3.5), (99, -3.5), (99, -14), (20, -14)), s=0, t=0), "none", True),
        (parking(x.tag("repeat", s=20, length=70, distance=2.5), s=20, t=-8.5, length=2.5, width=10), "none", True),
        (parking(x.tag("repeat", s=20, length=70, distance=2.5), NARROW, s=20, t=-8.5), "none", True),
        (parking(x.tag("repeat", s=20, length=70, distance=0), s=20, t=-8.5, width=10), "none", True),
        (parking(x.tag("repeat", s=20, length=70, distance=9), s=20, t=-8.5, length=2.5, width=10), "none", False),
    ],
    ids=lambda value: value[:8] if isinstance(value, str) else None,
)
def test_what_a_vehicle_may_drive_on_in_opendrive(tmp_path, objects, type, is_drivable):
    lanes = x.section(x.lane(-1), x.lane(-2, width=10, type=type))
    assert is_blamed_at(x.write(tmp_path, x.road(1, objects, lanes=lanes)), 70, -9) != is_drivable


def test_the_road_below_a_bridge_does_not_widen_it(tmp_path):
    osm = Osm().straight(1, [0, 100], lambda *_: 6.0).straight(2, [0, 100], width=40)
    simulation = coasting(osm.write(tmp_path), 10, 0)
    simulation.teleport(10, 0, 0.1, z=6, speed=10)
    simulation.step(1.2)
    assert (broken(simulation), simulation.ego.z) == (["off_road"], approx(6, abs=0.1))


@pytest.mark.parametrize(
    ("y", "heading", "expected"),
    [
        *((y, 0, []) for y in (-3.5, -20, -200)),
        *((y, -0.1, ["off_road"]) for y in (-3.5, -7, -20, -200)),
        (-12, 0.25, []),
        (-12, 0.8, ["off_road"]),
    ],
)
def test_an_ego_that_was_put_off_the_road_is_blamed_only_for_driving_away_from_it(tmp_path, road, y, heading, expected):
    simulation = scripted(tmp_path, road, (s.teleport(s.world(50, y, h=heading)), s.speed(10)))
    simulation.step(4)
    assert broken(simulation) == expected


@pytest.mark.parametrize("y", [-8, -30, -200])
def test_the_margin_far_from_the_road_is_the_distance_driven_away_from_it(tmp_path, road, y):
    simulation = scripted(tmp_path, road, (s.teleport(s.world(50, y, h=-math.pi / 2)), s.speed(10)))
    simulation.step(1)
    assert simulation.margins["off_road"] == approx(0.3 - 10)


def test_an_ego_that_the_scenario_carries_off_the_road_is_not_blamed(tmp_path, road):
    detour = s.act(s.event(s.trajectory((s.world(70, -20), 8), domain="relative")), actors="ego")
    simulation = scripted(tmp_path, road, (s.teleport(s.world(50, -1.75)),), {}, detour, settings={"duration": 9})
    assert (simulation.run(), simulation.ego.y < -19) == ("success", True)
