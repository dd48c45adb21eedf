import math

import pytest
from support import asam
from support import scenarios as s
from support.osm import Osm

from sim_nodes import SimError

QUICK = {"step": 0.05, "timeout": 600}


def traffic(kind, name="flow", **inner):
    return {"GlobalAction": {"TrafficAction": {"trafficName": name, f"Traffic{kind}Action": inner}}}


def mix(**weights):
    entries = [{"category": category, "weight": weight} for category, weight in weights.items()]
    return {"name": "", "VehicleCategoryDistribution": {"VehicleCategoryDistributionEntry": entries}}


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    osm = Osm().straight(1, [0, 2000], speed_limit=72).straight(2, [0, 2000], y=-3.5, speed_limit=72)
    osm.lanelet(3, *([(x, y, 0) for x in (2000, 0)] for y in (1.75, 5.25)), speed_limit=72)
    return osm.write(tmp_path_factory.mktemp("road"))


def test_a_source_keeps_its_rate_until_it_is_stopped_and_a_sink_takes_its_category(tmp_path, road):
    source = traffic("Source", radius=1, rate=0.2, speed=12, TrafficDefinition=mix(car=1, bus=1), **s.lane(1, 21))
    sink = traffic("Sink", "drain", radius=10, TrafficDefinition=mix(bus=1), **s.lane(1, 300))
    events = s.event(source), s.event(sink), s.event(traffic("Stop"), s.after(99))
    simulation = s.play(tmp_path, None, s.act(*events), map=road, settings=QUICK)
    before = {}
    births = []
    farthest = {}
    while simulation.time < 130:
        simulation.step()
        now = simulation.entities
        births += [(simulation.time, e.x, e.speed) for name, e in now.items() if name not in before]
        for name, e in now.items():
            length = simulation.bounds(name).size[0]
            farthest[length] = max(e.x, farthest.get(length, 0))
        before = now
    assert births == [pytest.approx((5 * n + 0.05, 21.6, 12), abs=0.11) for n in range(20)]
    assert farthest[10.4] == pytest.approx(290, abs=2)
    assert farthest[4.5] > 1000
    assert len(simulation._world.names) < 20


@pytest.mark.parametrize("opposite", [0, 1])
def test_a_swarm_stays_about_its_centre_and_is_restored_with_a_snapshot(tmp_path, road, opposite):
    shape = {"innerRadius": 30, "semiMajorAxis": 200, "semiMinorAxis": 40, "offset": 50, "numberOfVehicles": 8}
    directions = {"DirectionOfTravelDistribution": {"same": 1 - opposite, "opposite": opposite}}
    swarm = traffic("Swarm", CentralObject={"entityRef": "a"}, **shape, **directions)
    entities = {"a": (s.car(), s.teleport(s.lane(1, 300)), s.speed(12))}
    simulation = s.play(tmp_path, entities, s.act(s.event(swarm)), map=road, settings=QUICK)
    before = {}
    counts = []
    while simulation.time < 60:
        simulation.step()
        centre, *members = simulation.entities.values()
        counts.append(len(members))
        for e in members:
            assert abs(e.x - centre.x - 50) < 230
            assert e.name in before or abs(e.x - centre.x) > 28
            assert math.cos(e.heading) * (1 - 2 * opposite) > 0.9
        before = simulation.entities
    assert (max(counts), simulation._world.collisions.count) == (8, 0)
    assert sum(counts) > 7 * len(counts)  # Each vehicle that leaves takes a moment to replace.

    snapshot = simulation.snapshot()
    futures = []
    for _ in range(2):
        simulation.restore(snapshot)
        simulation.step(20)
        futures.append(simulation.entities)
    assert futures[0] == futures[1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rate": -1}, "rate must be 0 or more"),
        ({"TrafficDefinition": mix(tram=1)}, "a tram is not supported"),
        ({"TrafficDefinition": mix(car=0)}, "weight above 0"),
    ],
)
def test_a_bad_source_is_refused_when_the_file_loads(tmp_path, road, given, message):
    source = traffic("Source", **{"radius": 5, "rate": 1, **s.lane(1, 20), **given})
    with pytest.raises(SimError, match=message):
        s.play(tmp_path, None, s.act(s.event(source, s.after(50))), map=road)


def test_traffic_brings_the_default_cycle_to_lights_that_the_scenario_leaves_dark(tmp_path):
    def aspects(*acts, **settings):
        simulation = s.play(tmp_path, None, *acts, settings=QUICK | settings)
        simulation.step(1)
        return [{bulb.colour for bulb in bulbs} for bulbs, _ in simulation._state.lights("conventional")]

    lit = {"TrafficSignalAction": {"TrafficSignalStateAction": {"name": "500", "state": "red"}}}
    assert aspects() == [set()] * 4
    assert sorted(map(min, aspects(traffic=1))) == ["green", "green", "red", "red"]
    own = s.act(s.event({"GlobalAction": {"InfrastructureAction": lit}}))
    assert aspects(own, traffic=1) == [{"red"}, set(), set(), set()]


def template(length, weight=1):
    box = {"Center": {"x": 1, "y": 0, "z": 1}, "Dimensions": {"length": length, "width": 1.7, "height": 2}}
    axles = {"RearAxle": {"maxSteering": 0, "trackWidth": 1.5, "positionX": 0}}
    performance = {"maxSpeed": 9, "maxAcceleration": 3, "maxDeceleration": 8}
    vehicle = {"vehicleCategory": "car", "BoundingBox": box, "Performance": performance, "Axles": axles}
    return {"weight": weight, "ScenarioObjectTemplate": {"Vehicle": vehicle}}


def distribution(*entries):
    listed = [{"weight": weight, "EntityDistribution": {"EntityDistributionEntry": each}} for weight, each in entries]
    return {"TrafficDistributionEntry": listed}


def area(count, continuous, shape, mix=None):
    mix = mix or distribution((1, [template(4)]))
    return traffic("Area", numberOfEntities=count, continuous=continuous, TrafficDistribution=mix, TrafficArea=shape)


def box(low, high):
    corners = [s.world(x, y)["Position"] for x, y in ((low, -6), (high, -6), (high, 1), (low, 1))]
    return {"Polygon": {"Position": corners}}


def test_an_area_is_filled_once_with_the_distributions_own_vehicles(tmp_path, road):
    mix = distribution((3, [template(3)]), (1, [template(4, 5), template(3.5, 0)]))
    fill = s.event(area(120, False, box(100, 1900), mix), name="fill")
    simulation = s.play(
        tmp_path, None, s.act(fill, s.succeed(s.state("fill", "completeState"))), map=road, settings=QUICK
    )
    assert s.ends_at(simulation) < 2
    cars = simulation.entities
    lengths = [simulation.bounds(name).size[0] for name in cars]
    assert len(cars) == 120
    assert set(lengths) == {3, 4}
    assert lengths.count(3) == pytest.approx(90, abs=3 * math.sqrt(120 * 0.75 * 0.25))
    assert all(100 < car.x < 1920 and car.y < 1 and car.speed <= 9 for car in cars.values())


def test_a_continuous_area_replaces_those_that_leave_it(tmp_path, road):
    simulation = s.play(tmp_path, None, s.act(s.event(area(6, True, box(500, 700)))), map=road, settings=QUICK)
    for _ in range(6):
        simulation.step(10)
        assert 5 <= len(simulation.entities) <= 6
        assert all(500 < car.x < 703 for car in simulation.entities.values())


def test_an_area_with_too_little_room_says_so(tmp_path, road, caplog):
    s.play(tmp_path, None, s.act(s.event(area(50, False, box(1990, 2100)))), map=road, settings=QUICK).step(6)
    assert "of its 50 vehicles have found room" in caplog.text


def test_a_road_range_keeps_to_its_lanes_and_its_length_across_roads(tmp_path):
    cursors = [{"roadId": 1, "s": 300, "Lane": [{"id": -2}]}, {"roadId": 1, "s": 350}, {"roadId": 2, "s": 0}]
    action = area(8, True, {"RoadRange": [{"length": 160, "RoadCursor": cursors}]})
    simulation = s.play(tmp_path, None, s.act(s.event(action)), map=asam.write_map(tmp_path), settings=QUICK)
    places = []
    for _ in range(30):
        simulation.step(1)
        places += [(car.x, car.y) for car in simulation.entities.values()]
    assert all(297 < x < 463 for x, _ in places)
    assert max(x for x, _ in places) > 440
    assert all(y < -3.5 for x, y in places if x < 347)
    assert any(y > 0 for _, y in places)


def test_a_vehicle_that_is_too_long_for_traffic_is_refused(tmp_path, road):
    action = area(1, False, box(0, 100), distribution((1, [template(20)])))
    with pytest.raises(SimError, match="a vehicle in traffic may reach"):
        s.play(tmp_path, None, s.act(s.event(action)), map=road)
