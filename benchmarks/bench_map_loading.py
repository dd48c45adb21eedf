"""The first load of large maps. docs/explanation/performance.md gives the method."""

import itertools
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import DATA, ROOT, Cost, cost, expect, need, options, support, table

TOWN03 = DATA / "opendrive/Town03.xodr"
BLOCK = 100.0  # m between streets
JUNCTION = 10.0  # m from a junction's middle to its edge
WIDTH = 3.5  # m
DIRECTIONS = (1, 1j, -1, -1j)
LOAD = """
import sys
sys.path.insert(0, sys.argv[1])
from sim_nodes import load_map
from sim_nodes.road.source import cached_map_path, map_file
cached = cached_map_path(map_file(sys.argv[2]))
cached.unlink(missing_ok=True)
load_map(sys.argv[2])
cached.unlink()
"""


def on_hills(points: np.ndarray) -> list[tuple[float, float, float]]:
    x, y = points.real.round(3), points.imag.round(3)
    return list(zip(x, y, (5 * np.sin(x / 300) + 3 * np.cos(y / 200)).round(3), strict=True))


def through_junction(middle: complex, arriving: complex, leaving: complex, aside: float) -> np.ndarray:
    """Return a quadratic Bézier curve that is `aside` to the right of both streets' middles."""
    start = middle + arriving * (-JUNCTION - 1j * aside)
    end = middle + leaving * (JUNCTION - 1j * aside)
    corner = (start + end) / 2 if arriving == leaving else middle - 1j * aside * (arriving + leaving)
    t = np.linspace(0, 1, 7)
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * corner + t * t * end


def city(folder: Path, streets: int) -> Path:
    osm = support("osm").Osm()
    ids = itertools.count(10**8)
    crossings = {complex(i, j) for i in range(streets) for j in range(streets)}
    for at, arriving in itertools.product(sorted(crossings, key=lambda p: (p.real, p.imag)), DIRECTIONS):
        if at - arriving not in crossings:
            continue
        along = np.linspace(JUNCTION - BLOCK, -JUNCTION, 9)
        osm.lanelet(next(ids), *(on_hills(BLOCK * at + arriving * (along - 1j * aside)) for aside in (0, WIDTH)))
        for leaving in DIRECTIONS:
            if leaving != -arriving and at + leaving in crossings:
                bounds = (through_junction(BLOCK * at, arriving, leaving, aside) for aside in (0, WIDTH))
                osm.lanelet(next(ids), *map(on_hills, bounds))
    return osm.write(folder / f"city_{streets}", "projector_type: Local\n")


def long_road(folder: Path) -> Path:
    xodr = support("xodr")
    lanes = xodr.section(*(xodr.lane(id) for id in (4, 3, 2, 1, -1, -2, -3, -4)))
    crest = xodr.tag("elevationProfile", xodr.tag("elevation", s=0, a=0, b=0.03, c=-5e-6, d=0))
    return xodr.write(folder, xodr.road(1, crest, length=6000, lanes=lanes))


def first_load(checkout: object, path: Path) -> Cost:
    return cost(sys.executable, "-c", LOAD, checkout, path)


def main() -> None:
    release = options(__doc__, release="").release
    need(TOWN03)
    rows = []
    met = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Each has the share of the other version's time, and the MB, that it must stay under. A child's peak is
        # never below ours, so each map is written only in its turn.
        maps: dict[str, tuple[Callable[[], Path], float | None, float]] = {
            "A road of 6 km": (lambda: long_road(folder), math.inf, math.inf),
            "Town03": (lambda: TOWN03, 1 / 3, math.inf),
            "A city of 5,848 lanelets": (lambda: city(folder, 20), 1 / 4, 700),
            "A city of 61,496 lanelets": (lambda: city(folder, 63), None, 4000),
        }
        for checkout in filter(None, (ROOT, release)):  # This compiles the kernels.
            first_load(checkout, TOWN03)
        for title, (write, share, memory) in maps.items():
            path = write()
            ours = first_load(ROOT, path)
            rows.append([title, f"{path.stat().st_size / 1e6:.1f}", f"{ours.cpu:.1f}", f"{ours.memory:.0f}"])
            met[f"memory of {title}"] = ours.memory < memory
            if release and share:
                theirs = first_load(release, path)
                rows[-1] += [f"{theirs.cpu:.1f}", f"{theirs.memory:.0f}", f"{ours.cpu / theirs.cpu:.2f}"]
                met[f"time of {title}"] = ours.cpu <= share * theirs.cpu
            elif release:
                rows[-1] += ["-"] * 3
    compared = ["The release: CPU s", "Its MB", "Time / the release's"] if release else []
    table(["First load", "File, MB", "CPU s", "Peak MB", *compared], rows)
    expect(met)


if __name__ == "__main__":
    main()
