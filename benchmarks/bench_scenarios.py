"""The cost of TIER IV's test scenarios, beside the lanelet2 library. See docs/explanation/performance.md."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import lanelet2
from harness import COMMAND, DATA, expect, in_turn, need, one_core, options, spread, table

from sim_nodes import Simulation

SAMPLES = DATA / "tier4_scenarios"
PACKAGES = [SAMPLES, DATA / "lanelet2"]


def six_cars() -> Simulation:
    scenario = SAMPLES / "scenario_test_runner/scenario/execution_time_test.yaml"
    return Simulation(scenario=scenario, package_path=os.pathsep.join(map(str, PACKAGES)))


def tick() -> float:
    simulation = six_cars()
    began = time.perf_counter()
    if simulation.run() != "success":
        sys.exit(simulation.reason)
    return 1000 * (time.perf_counter() - began) / round(simulation.time / 0.01)


def lanelet2_tick() -> float:
    """Move six points along their lanelets and match them again: the least that a simulator on this library does."""
    simulation = six_cars()
    geometry = lanelet2.geometry
    projector = lanelet2.projection.UtmProjector(lanelet2.io.Origin(35.9, 139.9))
    layer = lanelet2.io.load(str(simulation.map.path), projector).laneletLayer
    places = [entity.lane_position for entity in simulation.entities.values()]
    cars = [(layer[int(place.lane)], place.s) for place in places if place]
    began = time.perf_counter()
    for n in range(1000):
        for lanelet, s in cars:
            point = geometry.interpolatedPointAtDistance(geometry.to2D(lanelet.centerline), s + 0.02 * n)
            geometry.toArcCoordinates(geometry.to2D(geometry.findNearest(layer, point, 1)[0][1].centerline), point)
    return time.perf_counter() - began


def suite() -> float:
    paths = [f"--package-path={folder}" for folder in PACKAGES]
    began = time.perf_counter()
    command = [*COMMAND, "run", str(SAMPLES), "--step=0.05", "--json", *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    if len(done.stdout.splitlines()) < 39:
        sys.exit(done.stderr)
    return time.perf_counter() - began


def main() -> None:
    runs = options(__doc__, runs=3).runs
    need(SAMPLES)
    one_core()
    figures: dict[str, Callable[[], float]] = {
        "Six cars with their storyboard, ms a tick": tick,
        "Six points moved and matched by lanelet2, ms a tick": lanelet2_tick,
        "All samples at `--step 0.05`, start to exit, s": suite,
    }
    samples = in_turn(figures, runs)
    table(["One core", f"Median (range) of {runs} runs"], ([name, spread(samples[name])] for name in samples))
    a_tick, _, all_samples = map(statistics.median, samples.values())
    expect({"0.15 ms a tick": a_tick <= 0.15, "all samples in 15 s": all_samples < 15})


if __name__ == "__main__":
    main()
