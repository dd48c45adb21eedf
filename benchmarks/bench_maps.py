"""Lane matching and map loading, beside lanelet2 and carla. docs/explanation/performance.md gives the method."""

import statistics
import sys
from collections.abc import Callable

import carla
import lanelet2
import numpy as np
from harness import DATA, cost, cpu_time, expect, need, options, table

from sim_nodes import RoadMap, load_map
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind

TOWN03 = DATA / "opendrive/Town03.xodr"
KASHIWANOHA = DATA / "lanelet2/kashiwanoha_map/map/lanelet2_map.osm"
POINTS = 20_000
TIMES_PEER = 20  # Matching must be this many times as fast as its peer.
WARM_LOAD = 2.0  # A warm load must take less than this many seconds.
Run = Callable[[], float]


def scattered(road_map: RoadMap) -> Array:
    roads = [road_map.knots(n) for n, lane in enumerate(road_map.description.lanes) if lane.kind == LaneKind.ROAD]
    rng = np.random.default_rng(0)
    knots = rng.choice(np.concatenate(roads), POINTS)
    return np.column_stack([knots["x"], knots["y"], knots["z"]]) + rng.uniform(-1.5, 1.5, (POINTS, 3)) * (1, 1, 0)


def per_point(work: Callable[[], object]) -> Run:
    return lambda: 1e6 * cpu_time(work) / POINTS


def beside_lanelet2() -> tuple[Run, Run]:
    road_map = load_map(KASHIWANOHA)
    geometry = lanelet2.geometry
    points = scattered(road_map)
    assert road_map.geo_reference
    origin = lanelet2.io.Origin(*road_map.geo_reference.to_geo(*points[0]))
    layer = lanelet2.io.loadRobust(str(KASHIWANOHA), lanelet2.projection.UtmProjector(origin))[0].laneletLayer
    given = [lanelet2.core.BasicPoint2d(x, y) for x, y, _ in (points - points[0]).tolist()]

    def theirs() -> list[float]:
        return [
            geometry.toArcCoordinates(geometry.to2D(geometry.findNearest(layer, p, 1)[0][1].centerline), p).distance
            for p in given
        ]

    check(road_map.match_many(points).offset, np.array(theirs()))
    return per_point(lambda: road_map.match_many(points)), per_point(theirs)


def beside_carla() -> tuple[Run, Run]:
    road_map = load_map(TOWN03)
    town = carla.Map("Town03", TOWN03.read_text())
    points = scattered(road_map)
    given = [carla.Location(x, -y, z) for x, y, z in points.tolist()]
    distances = [town.get_waypoint(p).transform.location.distance_2d(p) for p in given]
    check(road_map.match_many(points).offset, np.array(distances))
    return per_point(lambda: road_map.match_many(points)), per_point(lambda: [town.get_waypoint(p) for p in given])


def check(ours: Array, theirs: Array) -> None:
    """Both must do the same work. They may choose differently where lanes overlap."""
    if not np.median(np.nan_to_num(np.abs(np.abs(ours) - np.abs(theirs)), nan=1.0)) < 0.05:
        sys.exit("the two matchers disagree")


def process(script: str) -> float:
    return cost(sys.executable, "-c", script, TOWN03).wall


def warm_load() -> float:
    return process("import sys, sim_nodes; sim_nodes.load_map(sys.argv[1]).match(0, 20)")


def carla_load() -> float:
    return process("import sys, carla; carla.Map('', open(sys.argv[1]).read()).get_waypoint(carla.Location(0, -20, 0))")


def main() -> None:
    runs = options(__doc__, runs=5).runs
    need(TOWN03)
    need(KASHIWANOHA)
    pairs = {
        "Matching on Kashiwanoha beside lanelet2, µs a point": beside_lanelet2(),
        "Matching on Town03 beside carla, µs a point": beside_carla(),
        "Loading Town03 when warm beside carla, s": (warm_load, carla_load),
    }
    rows = []
    met = {}
    for name, pair in pairs.items():
        ours, theirs = map(statistics.median, zip(*([run() for run in pair] for _ in range(runs)), strict=True))
        rows.append([name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.3g}"])
        met[name] = ours < WARM_LOAD if pair[0] is warm_load else theirs >= TIMES_PEER * ours
    table([f"Median of {runs} runs", "sim_nodes", "Peer", "Peer / sim_nodes"], rows)
    expect(met)


if __name__ == "__main__":
    main()
