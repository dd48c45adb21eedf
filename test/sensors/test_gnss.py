import math

import numpy as np
import pyproj
import pytest
from scipy.spatial.transform import Rotation
from support.imus import level_motion
from support.osm import Osm, plane
from support.responses import times_of

from sim_nodes import SimError, Simulation
from sim_nodes.core.seeds import stream_seed
from sim_nodes.geo.reference import transverse_mercator
from sim_nodes.sensors.gnss.receiver import Receiver
from sim_nodes.sensors.gnss.settings import GnssSettings

EARTH = pyproj.Geod(ellps="WGS84")
ANTENNA = {"gnss_x": 1.2, "gnss_y": -0.5, "gnss_z": 1.8}
FIX = [("status", int), ("place", float, 3), ("variance", float, 3), ("velocity", float, 3), ("orientation", float, 4)]


def receive(motion, latitude=0.0, **values):
    reference = transverse_mercator(latitude, 0.0, 1.0)
    receiver = Receiver(GnssSettings().updated(values), reference, np.random.default_rng(stream_seed(0, "gnss")))
    fixes = receiver(motion[:1]) + receiver(motion)
    rows = [(f.status, (f.latitude, f.longitude, f.altitude), f.variance, f.velocity, f.orientation) for f in fixes]
    return np.array(rows, FIX)


def metres_from(fixes, latitude):
    east, north = pyproj.Proj(proj="aeqd", lat_0=latitude, ellps="WGS84")(*fixes["place"].T[1::-1])
    return np.column_stack([east, north, fixes["place"][:, 2]])


@pytest.mark.parametrize(
    ("latitude", "longitude", "epsg"), [(59.9, 17.7, 32633), (-33.9, 151.2, 32756), (-53.1, -70.9, 32719)]
)
def test_10_km_out_fixes_velocity_and_heading_agree_with_pyproj(tmp_path, latitude, longitude, epsg):
    utm = pyproj.Proj(f"EPSG:{epsg}")
    origin = np.array(utm(longitude, latitude))
    osm = Osm(lambda x, y, z: utm(*origin + (x, y), inverse=True)[::-1])
    info = f"projector_type: LocalCartesianUTM\nmap_origin: {{latitude: {latitude}, longitude: {longitude}}}"
    road = osm.straight(1, [8000, 8080], lambda x, y: 0.1 * (x - 8000), y=-6000, width=30).write(tmp_path, info)
    simulation = Simulation(road, sensors="gnss", driver="external", gnss_rate=100, **ANTENNA)
    simulation.teleport(8010, -6005, 0.1, speed=8)
    simulation.command(0.05, 1)
    simulation.step(2)
    (before, fix), ego = simulation.gnss[-2:], simulation.ego
    body = Rotation.from_euler("xyz", ego[4:7])
    x, y, z = ego[1:4] + body.apply(list(ANTENNA.values()))
    miss = EARTH.inv(*utm(*origin + (x, y), inverse=True), fix.longitude, fix.latitude)[2]
    print(miss)
    assert (fix.time, miss, fix.altitude) == pytest.approx((2, 0, z), abs=1e-6)

    azimuth, _, distance = EARTH.inv(before.longitude, before.latitude, fix.longitude, fix.latitude)
    step = distance * math.sin(math.radians(azimuth)), distance * math.cos(math.radians(azimuth)), z - before.altitude
    assert np.add(before.velocity, fix.velocity) / 2 == pytest.approx(np.array(step) / 0.01, abs=2e-4)
    convergence = math.radians(utm.get_factors(fix.longitude, fix.latitude).meridian_convergence)
    assert abs(convergence) > 0.01
    assert Rotation.from_quat(fix.orientation).as_euler("xyz") == pytest.approx(
        (ego.roll, ego.pitch, ego.heading - convergence), abs=1e-6
    )


def test_in_the_maps_axes_there_is_no_correction():
    motion = level_motion(times_of(0.1, 0.1, 0))
    motion["position"][:, 0], motion["velocity"][:, 0] = 200_000, 10
    true, grid = (receive(motion, 60, gnss_axes=axes)[0] for axes in ("enu", "map"))
    assert true["velocity"][1] < -0.5
    assert (*grid["velocity"], *grid["orientation"]) == (10, 0, 0, 0, 0, 0, 1)


@pytest.mark.parametrize("latitude", [0, -78])
def test_noise_is_in_metres_and_the_covariance_is_true(latitude):
    noise = {"gnss_horizontal_noise": 0.6, "gnss_vertical_noise": 1.2, "gnss_velocity_noise": 0.1}
    wander = {"gnss_horizontal_wander": 0.8, "gnss_vertical_wander": 1.6, "gnss_wander_time": 0.5}
    fixes = receive(level_motion(times_of(0.1, 400, 0)), latitude, gnss_orientation_noise=0.02, **noise, **wander)
    errors = metres_from(fixes, latitude)
    assert fixes["variance"][0] == pytest.approx([1, 1, 4])
    assert errors.std(axis=0) == pytest.approx([1, 1, 2], rel=0.07)
    assert np.mean(errors[5:] * errors[:-5] / [1, 1, 4]) == pytest.approx(0.64 / math.e, abs=0.05)
    assert fixes["velocity"].std() == pytest.approx(0.1, rel=0.03)
    assert Rotation.from_quat(fixes["orientation"]).as_rotvec().std() == pytest.approx(0.02, rel=0.03)


def test_a_fix_comes_late_and_carries_the_time_of_its_measurement():
    prompt, late = (Simulation(sensors="gnss", gnss_rate=8, gnss_latency=latency) for latency in (0, 0.3))
    expected, arrivals = prompt.gnss, []
    prompt.step(2)
    for _ in range(230):
        late.step()
        arrivals += [(late.time, fix) for fix in late.gnss]
    assert [fix for _, fix in arrivals] == expected + prompt.gnss
    assert [fix.time for _, fix in arrivals] == [n / 8 for n in range(17)]
    assert all(0.3 - 1e-9 < time - fix.time < 0.31 for time, fix in arrivals)


def test_outages_and_jumps_go_by_time_or_region_and_change_no_other_fix():
    motion = level_motion(times_of(1, 19, 0))
    motion["position"][:, 0] = 10 * np.arange(20)
    events = {
        "cold": {"end": 2},
        "tunnel": {"x": 50, "y": 3, "radius": 12},
        "unplugged": {"kind": "silence", "start": 18},
        "canyon": {"kind": "jump", "start": 10, "end": 15, "x": 150, "radius": 25, "east": 4, "north": -3, "up": 1},
    }
    values = {"gnss_rate": 1, "gnss_horizontal_wander": 1, "gnss_status": "gbas"}
    plain, fixes = receive(motion, **values)[:18], receive(motion, gnss_events=events, **values)
    expected = np.zeros((18, 3))
    expected[[0, 1, 4, 5, 6]], expected[[13, 14]] = math.nan, (4, -3, 1)
    good = ~np.isnan(expected[:, 0])
    assert list(fixes["status"]) == list(np.where(good, 2, -1))
    assert np.isnan(fixes["place"][~good]).all()
    assert metres_from(fixes[good], 0) - metres_from(plain[good], 0) == pytest.approx(expected[good], abs=1e-6)


def test_a_map_with_no_geo_reference_says_so_and_takes_an_origin(tmp_path):
    with pytest.raises(SimError, match=r"gnss_origin: .* has no geo-reference"):
        Simulation(plane(tmp_path), sensors="gnss")
    simulation = Simulation(plane(tmp_path), sensors="gnss", driver="external", gnss_origin=(-33.9, 151.2, 40))
    simulation.teleport(200, 20, 0)
    simulation.step(0.1)
    (fix,) = simulation.gnss
    enu = "+proj=pipeline +step +proj=cart +step +proj=topocentric +lat_0=-33.9 +lon_0=151.2 +h_0=40 +ellps=WGS84"
    x, y, _ = pyproj.Transformer.from_pipeline(enu).transform(fix.longitude, fix.latitude, fix.altitude)
    assert (x, y, fix.altitude) == pytest.approx((200, 20, 40), abs=1e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gnss_origin": "151.2,-33.9"}, "expected degrees"),
        ({"gnss_origin": "nan,0"}, "expected degrees"),
        ({"gnss_rate": 500, "physics_step": 0.005}, "gnss_rate: got 500 Hz; the physics"),
        ({"gnss_events": "{a: {start: 5, end: 4}}"}, "a: end: got 4"),
        ({"gnss_events": "{a: {x: 5}}"}, "a: radius"),
        ({"gnss_events": "{a: {east: 5}}"}, "only a jump"),
        ({"gnss_events": "{a: {kind: outtage}}"}, "did you mean 'outage'"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(values, message):
    with pytest.raises(SimError, match=message):
        Simulation(sensors="gnss", **values)
