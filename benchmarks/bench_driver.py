"""The built-in driver as a baseline: seeded encounters beside a reference driver, and ten minutes in each town."""

import tempfile
from pathlib import Path

from harness import DATA, expect, need, options, support, table

from sim_nodes import Simulation

encounters = support("encounters")
referee = support("referee")


def meet_others(variants: int) -> dict[str, bool]:
    rows = []
    met = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        road = encounters.write_road(folder)
        for title, kind in (("A crossing pedestrian", encounters.crossing_pedestrian), ("A cut-in", encounters.cut_in)):
            ours = set()
            references = set()
            for seed in range(variants):
                simulation, would_collide = encounters.play(folder, road, kind(seed))
                if simulation.violations:
                    ours.add(seed)
                if would_collide:
                    references.add(seed)
            rows.append([title, len(references), len(ours), len(ours - references)])
            met[title] = ours <= references
    table([f"{variants} variants", "The reference collides", "The driver fails", "Only the driver fails"], rows)
    return met


def drive_in_towns(seeds: int) -> dict[str, bool]:
    towns = {"The bundled town": (None, 20)} | {
        name: (DATA / file, cars) for name, (file, cars) in referee.TOWNS.items()
    }
    rows = []
    met = {}
    for name, (path, cars) in towns.items():
        if path:
            need(path)
        violations = 0
        distance = 0.0
        for seed in range(seeds):
            simulation = Simulation(path, traffic=cars, seed=seed, duration=600, step=0.05, physics_step=0.005)
            simulation.run()
            violations += len(simulation.violations)
            distance += simulation.measures["ego_distance"] or 0.0
        rows.append([f"{name}, {cars} cars", violations, f"{distance / 1000:.1f}"])
        met[name] = violations == 0
    table([f"{seeds} seeds of 600 s", "Violations", "Distance, km"], rows)
    return met


def main() -> None:
    given = options(__doc__, variants=100, seeds=2)
    expect(meet_others(given.variants) | drive_in_towns(given.seeds))


if __name__ == "__main__":
    main()
