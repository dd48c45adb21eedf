"""A point cloud map of 20 million points: preparing, loading and scanning it. See docs/explanation/performance.md."""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import cost, cpu_time, expect, one_core, options, support, table

from sim_nodes import Simulation, load_map
from sim_nodes.core.paths import cache_dir
from sim_nodes.core.tables import Array
from sim_nodes.scenery.export import point_cloud_map
from sim_nodes.scenery.source import Scenery

BLOCK = 100.0  # m from one street to the next
FOLIAGE = 0.25  # This share of the points is scattered through the crowns of trees, and lies on no surface.
CROWN = 2.0  # m
NOISE = 0.02  # m
LIDAR: dict[str, Any] = {"lidar_beams": "vlp32c", "lidar_resolution": 0.2}
FIRST_SCAN = "import sys, sim_nodes; sim_nodes.Simulation(sys.argv[1]).lidar()"
NO_SCAN = "import sys, sim_nodes; sim_nodes.Simulation(sys.argv[1]).step(1)"


def write_city(folder: Path, count: int) -> list[tuple[float, float]]:
    """Write parallel streets with buildings, trees and a noisy cloud of them all, and return places on the streets."""
    streets = max(round((count / 45) ** 0.5 / BLOCK), 1)
    length = streets * BLOCK
    document = support("osm").Osm()
    for n in range(streets):
        document.straight(n + 1, np.linspace(0, length, 60), lambda x, _: 3 * np.sin(x / 90), y=n * BLOCK, width=7)
    surfaces = point_cloud_map(load_map(document.write(folder)), Scenery("generated"), 0.2)
    random = np.random.default_rng(0)
    surfaces = surfaces[np.argsort(surfaces[:, 0], kind="stable")[: round(count * (1 - FOLIAGE))]]
    length = float(surfaces[-1, 0])
    points = np.concatenate([surfaces, foliage(random, count - len(surfaces), streets, length)])
    points += NOISE * random.standard_normal(points.shape, np.float32)
    support("clouds").write_pcd(folder / "pointcloud_map.pcd", points[random.permutation(len(points))])
    return [(random.uniform(0.2, 0.8) * length, random.integers(streets) * BLOCK) for _ in range(21)]


def foliage(random: np.random.Generator, count: int, streets: int, length: float) -> Array:
    """Return balls of points, each with one in about every third voxel of 0.2 m."""
    trees = count // 1400 + 1
    x = random.uniform(0, length, trees)
    y = random.integers(streets, size=trees) * BLOCK + random.choice((-1, 1), trees) * random.uniform(6, 50, trees)
    centres = np.column_stack([x, y, 3 * np.sin(x / 90) + random.uniform(4, 10, trees)])
    offsets = random.standard_normal((count, 3), np.float32)
    offsets *= (CROWN * np.cbrt(random.random(count)) / np.linalg.norm(offsets, axis=1))[:, None]
    return (centres[np.arange(count) % trees] + offsets).astype(np.float32)


def main() -> None:
    arguments = options(__doc__, points=20_000_000, write="")
    if arguments.write:
        np.save(Path(arguments.write, "places.npy"), write_city(Path(arguments.write), arguments.points))
        return
    one_core()
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory counts its parent's, so the city is written by another process.
        cost(sys.executable, __file__, "--points", arguments.points, "--write", scratch)
        without = cost(sys.executable, "-c", NO_SCAN, scratch)
        entries = set(cache_dir().glob("scenery/*"))
        cold = cost(sys.executable, "-c", FIRST_SCAN, scratch)
        warm = cost(sys.executable, "-c", FIRST_SCAN, scratch)
        simulation = Simulation(scratch, **LIDAR)
        seconds = []
        for x, y in np.load(Path(scratch, "places.npy")):
            simulation.teleport(x, y, 0)
            seconds.append(cpu_time(simulation.lidar))
        added = max(set(cache_dir().glob("scenery/*.cloud")) - entries, key=lambda entry: entry.stat().st_size)
        size = added.stat().st_size
        added.unlink()
    costs = {"A run with no ray sensor": without, "To the first scan, cold": cold, "To the first scan, warm": warm}
    rows = [[name, f"{each.wall:.1f}", f"{each.cpu:.1f}", f"{each.memory:.0f}"] for name, each in costs.items()]
    table([f"{arguments.points:,} points, one core", "Wall s", "CPU s", "Peak MB"], rows)
    scans = [f"{1000 * value:.0f}" for value in (statistics.median(seconds[1:]), max(seconds[1:]))]
    table(["Median ms for 32 x 1800 rays", "Slowest of 20", "MB in the cache"], [[*scans, f"{size / 1e6:.0f}"]])
    expect(
        {
            "prepared in two minutes": cold.wall < 120,
            "prepared in 4 GB": cold.memory < 4e9 / 2**20,
            "loaded in 5 s": warm.wall < 5,
            "10 Hz": max(seconds[1:]) < 0.1,
        }
    )


if __name__ == "__main__":
    main()
