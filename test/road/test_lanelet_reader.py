import math

import pyproj
import pytest
from support.osm import Osm

from sim_nodes import LanePosition, SimError, load_map
from sim_nodes.road.description import LaneKind

ORIGIN = "map_origin: {latitude: 35.9, longitude: 139.9, altitude: 0.0}"
UTM = pyproj.Proj("EPSG:32654")
EAST, NORTH = UTM(139.9, 35.9)


def from_tangent_plane(x, y, z):
    longitude, latitude, _ = pyproj.Geod(ellps="WGS84").fwd(
        139.9, 35.9, math.degrees(math.atan2(x, y)), math.hypot(x, y)
    )
    return latitude, longitude


def from_tmerc(scale):
    return lambda x, y, z: pyproj.Proj(proj="tmerc", lat_0=35.9, lon_0=139.9, k=scale)(x, y, inverse=True)[::-1]


@pytest.mark.parametrize(
    ("projector", "to_geo"),
    [
        (None, None),
        ("projector_type: Local", None),
        (None, lambda x, y, z: UTM(400_000 + x, 3_900_000 + y, inverse=True)[::-1]),
        ("projector_type: MGRS\nmgrs_grid: 54SVE", lambda x, y, z: UTM(400_000 + x, 3_900_000 + y, inverse=True)[::-1]),
        (f"projector_type: LocalCartesianUTM\n{ORIGIN}", lambda x, y, z: UTM(EAST + x, NORTH + y, inverse=True)[::-1]),
        (f"projector_type: LocalCartesian\n{ORIGIN}", from_tangent_plane),
        (f"projector_type: TransverseMercator\n{ORIGIN}", from_tmerc(0.9996)),
        (f"projector_type: TransverseMercator\n{ORIGIN}\nscale_factor: 1", from_tmerc(1.0)),
    ],
)
def test_every_projector_puts_the_lane_where_it_was_drawn(tmp_path, projector, to_geo):
    road_map = load_map(Osm(to_geo).straight(1, [500, 600], lambda x, y: 3.0, y=200).write(tmp_path, projector))
    assert road_map.pose(LanePosition("1", 40.0)) == pytest.approx((540, 200, 3, 0, 0, 0), abs=1e-3)
    if to_geo:
        assert road_map.geo_reference.to_geo(540, 200, 3)[:2] == pytest.approx(to_geo(540, 200, 3), abs=1e-8)
    else:
        assert road_map.geo_reference is None


def test_a_changed_projector_file_is_not_hidden_by_the_cache(tmp_path):
    osm = Osm(from_tmerc(1.0)).straight(1, [5000, 5100])
    starts = [
        load_map(osm.write(tmp_path, f"projector_type: TransverseMercator\n{ORIGIN}\nscale_factor: {k}")).knots(0)["x"][
            0
        ]
        for k in (1, 0.99)
    ]
    assert starts == pytest.approx([5000, 4950], abs=1e-3)


@pytest.mark.parametrize("left_step", [1, -1])
@pytest.mark.parametrize("right_step", [1, -1])
def test_direction_follows_the_roles_of_the_bounds_and_not_their_order(tmp_path, left_step, right_step):
    left, right = [(0, 2, 0), (30, 2, 0)][::left_step], [(0, -2, 0), (30, -2, 0)][::right_step]
    road_map = load_map(Osm().lanelet(1, left, right).write(tmp_path))
    assert road_map.pose(LanePosition("1", 10.0)) == pytest.approx((10, 0, 0, 0, 0, 0), abs=1e-6)


def test_a_centre_line_member_is_used_whichever_way_it_is_drawn(tmp_path):
    road_map = load_map(Osm().straight(1, [0, 30], centre=[(30, 0.5, 0), (0, 0.5, 0)]).write(tmp_path))
    assert road_map.pose(LanePosition("1", 10.0))[:2] == pytest.approx((10, 0.5))


def test_kinds_limits_and_two_way_roads(tmp_path):
    osm = Osm().straight(1, [0, 30], speed_limit="36", one_way="no").straight(2, [30, 60], speed_limit="30 mph")
    osm.straight(3, [0, 30], y=-3.5, subtype="road_shoulder").straight(-4, [0, 5], y=20, subtype="crosswalk")
    osm.straight(5, [60, 90], rules=[osm.rule(50, "speed_limit", [], sign_type="de274-70")], speed_limit="10")
    osm.straight(2**63 - 1, [90, 120], location="urban")
    lanes = {lane.id: lane for lane in load_map(osm.write(tmp_path)).description.lanes}
    assert [lanes[id].kind for id in ("1", "3", "-4")] == [LaneKind.ROAD, LaneKind.SHOULDER, LaneKind.CROSSWALK]
    limits = [lanes[id].speed_limit for id in ("1", "1:reverse", "2", "5", str(2**63 - 1))]
    assert limits == pytest.approx([10, 10, 13.4112, 70 / 3.6, 50 / 3.6])
    assert lanes["1"].right == 2


def test_autowares_regulatory_elements_are_kept_beside_the_standard_ones(tmp_path):
    osm = Osm()
    line = [("way", "ref_line", osm.way([(25, -2, 0), (25, 2, 0)], type="stop_line"))]
    light = osm.way([(40, 0, 5), (40, 1, 5)], type="traffic_light")
    sign = osm.way([(55, 3, 2), (55, 4, 2)], type="traffic_sign", subtype="stop_sign")
    area = [("way", "refers", osm.way([(0, 0, 0), (5, 0, 0), (5, 5, 0)], area="yes"))]
    rules = [osm.rule(10, "traffic_light", [*line, ("way", "refers", light)])]
    rules += [osm.rule(11, "traffic_sign", [("way", "refers", sign)]), osm.rule(12, "detection_area", area + line)]
    osm.rule(13, "right_of_way", [("relation", "right_of_way", 1), ("relation", "yield", 2)])
    road_map = load_map(osm.straight(1, [0, 30]).straight(2, [30, 60], rules=rules).write(tmp_path))

    kinds = {rule.id: rule.kind for rule in road_map.description.regulations}
    assert kinds == {"10": "traffic_light", "11": "stop_sign", "12": "detection_area", "13": "right_of_way"}
    assert road_map.signals[0].members[0][0] == str(light)
    # The light's line is drawn on the lane before its own. The sign has none, so it means the lane's end.
    assert road_map.tables.stops.tolist() == [(pytest.approx(25), 0, -1, 1), (pytest.approx(30), -1, -1, -1)]
    assert road_map.description.lanes[1].yields_to == (0,)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<nd ref="1000"/>', '<nd ref="7"/>', r":\d+: way 1002 uses node 7"),
        ('role="left"', 'role="lift"', "lanelet 1 has 0 ways with the role 'left'"),
        ('k="local_x" v="30.0"', 'k="local_x" v="nan"', "local_x='nan'"),
        ('k="local_x" v="30.0"', 'k="local_x" v="0"', "lanelet 1 has no length"),
        ('k="local_x" v="30.0"', 'k="local_x" v="9e6"', "misplaced node"),
        ('k="local_y"', 'k="y"', "no local_y"),
        ('id="1001"', 'id="1000"', "an id that no other node has"),
        ('v="50"', 'v="fast"', "speed limit 'fast'"),
        ('v="lanelet"', 'v="multipolygon"', "no lanelets"),
    ],
)
def test_a_broken_map_is_refused_with_the_cause(tmp_path, old, new, message):
    path = Osm().straight(1, [0, 30], speed_limit=50).write(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SimError, match=message):
        load_map(path)


@pytest.mark.parametrize(
    ("projector", "message"),
    [
        ("projector_type: mgrs", "did you mean 'MGRS'"),
        ("projector_type: MGRS\nmgrs_grid: 54S", "no MGRS square"),
        ("projector_type: LocalCartesianUTM", "map_origin.latitude is missing"),
        ("projector_type: MGRS\nmgrs_grid: 54SVE", "has no lat"),
    ],
)
def test_a_wrong_projector_file_is_refused_with_the_cause(tmp_path, projector, message):
    with pytest.raises(SimError, match=message):
        load_map(Osm().straight(1, [0, 30]).write(tmp_path, projector))
