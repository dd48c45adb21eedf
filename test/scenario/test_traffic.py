import math

import pytest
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
