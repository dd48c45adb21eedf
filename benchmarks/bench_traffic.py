"""Entity-steps a CPU second on a three-lane ring, beside libsumo. docs/explanation/performance.md gives the method."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import sumo_ring
from harness import COMMAND, cost, expect, in_turn, one_core, options, spread, support, table

from sim_nodes.recording.outputs import Outputs
from sim_nodes.recording.recorder import Recorder
from sim_nodes.simulation.api import Simulation, observed_simulation
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.sources import load_scenario, settled

rings = support("ring")
scenarios = support("scenarios")

STEP = 0.05  # s
WARM_UP = 400  # ticks
RING_PER_CAR = 10  # Each car has this many metres of the ring, which is 30 m of lane.
PEER = "libsumo, 1,000 cars, every pose read"
BARE_PEER = "The same, no pose read"
OURS = "sim_nodes, 1,000 cars"
SINGLY = "The same at one tick a call"
ALONE = "1,000 cars without an ego"
MANY = "sim_nodes, 10,000 cars"


def ours(ring: Path, cars: int) -> Simulation:
    """Return what `sim-nodes run` steps: the ego with its plant, driver and IMU, and the recorder."""
    settings = load_settings(None, {"map": ring, "traffic": cars, "step": STEP})
    return observed_simulation(settings, None, [Recorder(Outputs(), Model(settings, None))], print)


def without_ego(ring: Path, cars: int) -> Simulation:
    """Return what `sim-nodes run` steps for an empty scenario with traffic, which is all that the peer simulates."""
    path = scenarios.write(ring.parent, map=ring)
    settings = load_settings(None, {"scenario": path, "traffic": cars, "step": STEP, "duration": 100_000})
    scenario = load_scenario(settings.run)
    settings = settled(settings, scenario)
    return observed_simulation(settings, scenario, [Recorder(Outputs(), Model(settings, scenario))], print)


def same_cars(simulation: Simulation) -> list[sumo_ring.Car]:
    """Return the background traffic's cars and drivers as SUMO takes them."""
    world = simulation._world
    traffic = simulation._state.controllers.traffic
    assert traffic
    cars = []
    for row in range(len(world.entities)):
        if row == world.ego:
            continue
        entity = world.entities[row]
        driver = traffic.drivers[row]
        lane = world.map.lane_ids[entity["lane"]]
        car = sumo_ring.Car(
            lane=rings.LANES + int(lane.split("/")[-1]),
            share=(entity["s"] + driver["front_extent"]) / world.map.length(lane) % 1,
            length=entity["box_size"][0],
            speed_factor=driver["speed_factor"],
            top_speed=driver["top_speed"],
            acceleration=driver["acceleration"],
            deceleration=driver["deceleration"],
            headway=driver["headway"],
        )
        cars.append(car)
    return cars


def run(simulation: Simulation, steps: int) -> int:
    for _ in range(steps):
        simulation.step()
    return steps * (len(simulation._world.names) - 1)


def run_at_once(simulation: Simulation, steps: int) -> int:
    began = simulation.time
    simulation.step(steps * STEP)
    world = simulation._world
    return round((simulation.time - began) / STEP) * (len(world.names) - int(world.has_ego))


def rate(work: Callable[[], int]) -> Callable[[], float]:
    def measure() -> float:
        began = time.process_time()
        return work() / (time.process_time() - began)

    return measure


def main() -> None:
    runs = options(__doc__, runs=7).runs
    one_core()
    with tempfile.TemporaryDirectory() as name:
        paths = {cars: rings.write_ring(Path(name), cars * RING_PER_CAR) for cars in (1000, 10_000)}
        with paths[10_000].open("a") as file:
            file.write(f"<!-- {time.time()} -->")  # The map must not be in the cache from an earlier benchmark.
        # Memory is measured in another process, and before this one grows, since a child's peak would include ours.
        words = *COMMAND, "run", paths[10_000], "--traffic", 10_000, "--step", STEP, "--duration", 1
        first_memory = cost(*words).memory  # The first run also smooths the map.
        memory = cost(*words).memory
        few, many = (ours(ring, cars) for cars, ring in paths.items())
        alone = without_ego(paths[1000], 1000)
        sumo_ring.start(Path(name), 1000 * RING_PER_CAR, same_cars(few), STEP)
        warm_ups = run(few, WARM_UP), run(many, WARM_UP), run_at_once(alone, WARM_UP)
        for warm_up in (*warm_ups, sumo_ring.run(WARM_UP, read=False)):
            assert warm_up > 900 * WARM_UP
        works: dict[str, Callable[[], int]] = {
            PEER: lambda: sumo_ring.run(100),
            BARE_PEER: lambda: sumo_ring.run(100, read=False),
            OURS: lambda: run_at_once(few, 1000),
            SINGLY: lambda: run(few, 500),
            ALONE: lambda: run_at_once(alone, 1000),
            MANY: lambda: run_at_once(many, 200),
        }
        rates = in_turn({name: rate(work) for name, work in works.items()}, runs)
        sumo_ring.close()
    median = {name: statistics.median(values) for name, values in rates.items()}
    changes = {OURS: few._world.lane_changes, ALONE: alone._world.lane_changes, MANY: many._world.lane_changes}
    table(
        [f"One core, median (range) of {runs} runs", "Entity-steps a CPU second", "Times libsumo", "Lane changes"],
        ([n, spread(rates[n], ",.0f"), f"{median[n] / median[PEER]:.1f}", changes.get(n, "-")] for n in rates),
    )
    table(["10,000 cars", "Peak memory, MB"], [["A run", f"{memory:.0f}"], ["The map's first", f"{first_memory:.0f}"]])
    expect(
        {
            "40 times libsumo": median[OURS] >= 40 * median[PEER],
            "40 times libsumo without an ego": median[ALONE] >= 40 * median[PEER],
            "at most twice the cost at 10,000": 2 * median[MANY] >= median[OURS],
            "under 1 GB": memory < 1000,
            "no collision": not any(each._world.collisions.count for each in (few, alone, many)),
        }
    )


if __name__ == "__main__":
    main()
