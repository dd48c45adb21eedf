"""Areas, storeys and missing heights, against the shapes that they were drawn from."""

import math
import re

import numpy as np
import pytest
from pytest import approx
from support import scenarios as s
from support import xodr as x
from support.lulls import assert_same_bits
from support.osm import Osm, bend

from sim_nodes import LanePosition, Simulation, load_map
from sim_nodes.road.surface import grounds_at


def polygon(osm, corners, height, type="parking_lot"):
    osm.way([(x, y, height(x, y)) for x, y in corners], type=type, area="yes")
    return osm


def box(left, right, low, high):
    return [(left, low), (right, low), (right, high), (left, high)]


def walk(road_map, start, end, z):
    """Return x, y and z along a line, on the ground that one keeps to who sets off at the height `z`."""
    points = []
    for px, py in np.linspace(start, end, math.ceil(math.dist(start, end) / 0.1) + 1):
        z = road_map.height(px, py, z)
        points.append((px, py, z))
    return np.array(points).T


def test_a_lot_has_its_own_slope_and_leaves_the_lane_level(tmp_path):
    osm = Osm().straight(1, [0, 60], lambda *_: 10.0)
    road_map = load_map(polygon(osm, box(10, 50, 1.75, 31.75), lambda _, y: 10 + (y - 1.75) / 10).write(tmp_path))
    for across in (11, 30, 49):
        _, y, z = walk(road_map, (across, -1.75), (across, 31.75), 10)
        misses = np.abs(z - 10 - np.maximum(y - 1.75, 0) / 10)
        assert misses[y < 1].max() < 0.015
        assert misses.max() < 0.1
        assert misses[y > 15].max() < 0.003


def test_a_lot_that_is_no_plane_passes_through_its_outline(tmp_path):
    def height(px, _):
        return 0.08 * max(px - 30, 0)

    corners = [(0, 1.75), (30, 1.75), (30, 20), (60, 20), (60, 40), (30, 40), (0, 40)]
    road_map = load_map(polygon(Osm().straight(1, [0, 30]), corners, height).write(tmp_path))
    px, _, z = walk(road_map, (1, 30), (59, 30), 0)
    assert np.abs(z - [height(each, 30) for each in px]).max() < 0.1


def test_a_space_on_a_lot_has_its_own_height(tmp_path):
    osm = polygon(Osm().straight(1, [0, 60]), box(0, 60, 1.75, 40), lambda *_: 0.0)
    osm.way([(30, 20, 0.8), (30, 28, 0.8)], type="parking_space", width=6)
    _, y, z = walk(load_map(osm.write(tmp_path)), (30, 0), (30, 39), 0)
    assert z[np.abs(y - 24) < 2] == approx(0.8, abs=0.04)
    assert z[y < 10] == approx(0, abs=0.02)
    assert np.abs(np.diff(z)).max() < 0.02


def test_a_lot_rises_to_a_lane_that_crosses_it_on_a_hump(tmp_path):
    def height(px, _):
        return 1.2 * math.sin(math.pi * px / 100) ** 2

    osm = polygon(Osm().straight(1, np.arange(0, 101, 2.0), height), box(0, 100, -30, 30), lambda *_: 0.0)
    road_map = load_map(osm.write(tmp_path))
    px, _, z = walk(road_map, (0, 0), (100, 0), 0)
    assert z == approx([height(each, 0) for each in px], abs=0.02)
    _, _, z = walk(road_map, (50, 0), (50, 30), 1.2)
    assert (z[-1], np.abs(np.diff(z)).max()) == (approx(0, abs=0.01), approx(0.015, abs=0.005))


def test_an_area_left_at_zero_lies_on_the_ground(tmp_path):
    osm = polygon(Osm().straight(1, [0, 60], lambda *_: 40.0), box(0, 60, -9, 9), lambda *_: 0.0)
    road_map = load_map(osm.write(tmp_path))
    assert road_map.height(30, 5, -1e5) == 40
    assert "has ele 0, which is 40 m from the lanelets near it" in road_map.description.warnings[0]


def test_an_opendrive_parking_space_continues_the_bank(tmp_path):
    bank = x.tag("lateralProfile", x.tag("superelevation", s=0, a=0.05, b=0, c=0, d=0))
    ring = (x.tag("cornerRoad", s=along, t=t, dz=0) for along, t in box(30, 70, -33.5, -3.5))
    space = x.tag("objects", x.tag("object", x.tag("outline", *ring), id=1, type="parkingSpace", s=0, t=0, zOffset=0))
    road_map = load_map(x.write(tmp_path, x.road(1, bank, space)))
    assert road_map.height(50, -30) == approx(-30 * math.tan(0.05), abs=1e-3)


@pytest.mark.parametrize("dialect", ["tier4", "asam"])
def test_a_path_that_is_drawn_in_plan_view_lies_on_a_lot(tmp_path, dialect):
    osm = polygon(Osm().straight(1, [0, 60], lambda *_: 10.0), box(0, 60, 1.75, 60), lambda _, y: 10 + (y - 1.75) / 10)
    path = s.trajectory((s.world(30, 20), 0), (s.world(30, 50), 10))
    car = s.car(), s.teleport(s.world(30, 20, h=math.pi / 2)), s.speed(3)
    settings = {"dialect": dialect, "step": 0.1}
    simulation = s.play(
        tmp_path, {"a": car}, s.act(s.event(path), actors="a"), map=osm.write(tmp_path), settings=settings
    )
    for state in s.history(simulation, "a", 9)[1:]:
        assert (state.z, state.pitch) == approx((10 + (state.y - 1.75) / 10, -math.atan(0.1)), abs=0.005)


def car_park(folder, storey, decks=3, ramp_is_lane=True):
    """Decks of 60 m by 50 m with an aisle along y = 0. A ramp along y = 20 passes through the second to the first."""
    osm = Osm()
    for n in range(decks):
        polygon(
            osm.straight(n + 1, [0, 60], lambda *_, n=n: n * storey), box(0, 60, -20, 30), lambda *_, n=n: n * storey
        )

    def ramp(px, _):
        return storey * np.clip((px - 20) / 20, 0, 1)

    xs = [10, 20, 40, 50]
    if ramp_is_lane:
        return osm.straight(9, xs, ramp, y=20).write(folder)
    return polygon(osm, [(px, 18) for px in xs] + [(px, 22) for px in xs[::-1]], ramp).write(folder)


@pytest.mark.parametrize(("storey", "ramp_is_lane"), [(2.1, True), (3.0, True), (2.5, False)])
def test_the_decks_of_a_car_park_stay_apart_and_a_ramp_joins_them(tmp_path, storey, ramp_is_lane):
    road_map = load_map(car_park(tmp_path, storey, ramp_is_lane=ramp_is_lane))
    for level in storey * np.arange(3):
        assert walk(road_map, (30, -20), (30, 8), level)[2] == approx(level, abs=0.01)
        assert walk(road_map, (0, -10), (60, -10), level)[2] == approx(level, abs=1e-3)
    for start, end, z in (((0, 20), (60, 20), 0), ((60, 20), (0, 20), storey)):
        px, _, z = walk(road_map, start, end, z)
        assert z == approx(storey * np.clip((px - 20) / 20, 0, 1), abs=0.08)
        assert np.abs(np.diff(z, 2)).max() < 1e-3
    assert walk(road_map, (0, 20), (60, 20), 2 * storey)[2] == approx(2 * storey, abs=1e-3)


@pytest.mark.parametrize("model", ["DELAY_STEER_ACC_GEARED", "ph_single_track", "ph_four_wheel"])
def test_a_car_that_leaves_its_aisle_stays_on_its_deck(tmp_path, model):
    simulation = Simulation(car_park(tmp_path, 2.1), driver="external", model=model, step=0.05)
    simulation.teleport(30, 0, -math.pi / 2, z=2.1)
    simulation.command_speed(3)
    while simulation.ego.y > -15:
        simulation.step()
        assert simulation.ego.z == approx(2.1, abs=0.02)
    assert simulation.violations == []


def test_a_fall_ends_a_lull(tmp_path):
    def set_off(simulation):
        if simulation.time == 0:
            simulation.teleport(30, -5, -math.pi / 2, z=3, speed=8)
            simulation.command(0.0, 0.0)

    assert assert_same_bits(between=set_off, map=car_park(tmp_path, 3.0, decks=2), driver="external", duration=5) > 0.6


@pytest.mark.parametrize("model", ["DELAY_STEER_ACC_GEARED", "ph_single_track", "ph_four_wheel"])
@pytest.mark.parametrize(("heading", "speed"), [(-math.pi / 2, 8.0), (-1.0, 3.0), (math.pi / 2, -2.0)])
def test_a_car_that_is_driven_off_a_deck_falls_as_a_stone_does(tmp_path, model, heading, speed):
    simulation = Simulation(car_park(tmp_path, 3.0, decks=2), driver="external", model=model)
    simulation.teleport(30, -18, heading, z=3, speed=speed)
    simulation.command_speed(speed)
    heights = []
    felt = []
    while simulation.ego.y > -40:
        simulation.step()
        heights.append(simulation.ego.z)
        felt += [reading.acceleration[2] for reading in simulation.imu]
    in_air = [z for z in heights if 0.001 < z < 2.9999]
    assert len(in_air) * 0.01 == approx(math.sqrt(2 * 3 / 9.81), abs=0.015)
    assert np.diff(in_air, 2) == approx(-9.81 * 0.01**2, rel=0.01)
    assert (heights[-1], simulation.ego.speed) == approx((0, speed), abs=0.3)
    assert (min(felt) < 0.1, np.mean(felt)) == (True, approx(9.81, abs=0.05))
    assert [violation.name for violation in simulation.violations] == ["off_road"]


def helix(folder, storey, radius):
    osm = Osm()
    for n in range(12):
        angles = np.linspace(n, n + 1, 19) * math.pi / 2
        osm.lanelet(n + 1, *bend((0.3, 0.7), radius, angles, lambda angle, _: storey * angle / math.tau))
    return osm.write(folder)


@pytest.mark.parametrize(("storey", "radius"), [(2.1, 5.5), (2.1, 8.0), (2.4, 6.5), (2.1, 20.0), (3.0, 7.0)])
def test_the_storeys_of_a_helix_stay_apart(tmp_path, storey, radius):
    road_map = load_map(helix(tmp_path, storey, radius))
    angles = np.linspace(0, 3 * math.tau, 3000)
    for r in (radius - 1, radius, radius + 1.5):
        heights = storey * angles / math.tau
        points = np.column_stack([0.3 + r * np.cos(angles), 0.7 + r * np.sin(angles), heights])
        misses = grounds_at(road_map.tables.surface, points).z - heights
        assert np.abs(misses[150:-150]).max() < 0.02  # Smoothing rounds off the twist at its two open ends.
        assert np.abs(np.diff(misses)).max() < 2e-3
    assert all(not lane.conflicts for lane in road_map.description.lanes)


def test_a_car_climbs_a_helix_past_one_that_stands_a_storey_above(tmp_path):
    simulation = Simulation(helix(tmp_path, 2.1, 8.0), model="ph_four_wheel")
    simulation.spawn("above", simulation.map.pose(LanePosition("7", 5.0)), body="obstacle")
    simulation.step(4)
    readings = []
    while simulation.ego.z < 2.1:
        simulation.step()
        readings += [reading.acceleration[2] for reading in simulation.imu]
        assert simulation.time < 30
    assert simulation.violations == []
    assert readings == approx([9.81] * len(readings), abs=0.3)


def without_ele(path, is_missing):
    """Take the `ele` tag from each node for whose x and y `is_missing` is true."""

    def edit(node):
        return node[2] if is_missing(float(node[3]), float(node[4])) else node[0]

    tags = r'(<tag k="ele" v="[^"]*"/>)(<tag k="local_x" v="([^"]*)"/><tag k="local_y" v="([^"]*)"/>)'
    path.write_text(re.sub(tags, edit, path.read_text()))
    return path


def hill(px, py):
    return 40 + 0.05 * px + 0.02 * py


@pytest.mark.parametrize(
    ("is_missing", "count"),
    [
        (lambda px, _: px == 30, 2),
        (lambda px, py: px == 30 and py > 0, 1),
        (lambda px, _: 20 < px < 80, 10),
        (lambda px, py: 0 < px < 100 and py == 1.75, 9),
        (lambda _, py: abs(py) == 1.7, 4),
    ],
)
def test_a_node_without_ele_takes_the_height_of_its_neighbours(tmp_path, is_missing, count):
    osm = Osm().straight(1, np.arange(0, 51, 10), hill).straight(2, np.arange(50, 101, 10), hill)
    osm.lanelet(5, *([(px, py, hill(px, py)) for py in (-1.7, 1.7)] for px in (83, 87)), subtype="crosswalk")
    road_map = load_map(without_ele(osm.write(tmp_path), is_missing))
    for outline in road_map.outlines:
        for px, py, z in (*outline.left, *outline.right):
            assert z == approx(hill(px, py), abs=2e-3)
    (warning,) = road_map.description.warnings
    assert warning.startswith(f"{count} of the 26 nodes have no ele, and take their neighbours' height: 10")


def test_a_map_without_any_ele_lies_at_zero_without_a_warning(tmp_path):
    road_map = load_map(without_ele(Osm().straight(1, [0, 50], hill).write(tmp_path), lambda *_: True))
    assert (road_map.height(20, 0), road_map.description.warnings) == (0, ())
