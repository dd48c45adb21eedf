"""A large map is fitted in tiles, built by one process, and says what it is doing."""

import math
import subprocess
import sys

import numpy as np
from support import xodr as x
from support.osm import Osm

from sim_nodes import load_map
from sim_nodes.road import reading
from sim_nodes.road.fitting import heights
from sim_nodes.road.fitting.skyline import solve_blocks
from sim_nodes.road.source import cached_map_path
from sim_nodes.road.surface import grounds_at


def rough_streets(folder):
    """Six streets of 600 m that are level at first, and then kink every 10 m, and one that crosses them all."""
    rng = np.random.default_rng(0)
    xs = np.arange(0, 601, 10.0)
    profile = np.where(xs > 200, rng.uniform(-0.3, 0.3, len(xs)), 0.0) + 25
    osm = Osm()
    for n in range(6):
        osm.straight(n + 1, xs, lambda px, _: np.interp(px, xs, profile), y=30 * n, width=9)
    return osm.lanelet(9, *([(px, y, np.interp(px, xs, profile)) for y in (0, 150)] for px in (403, 407))).write(folder)


def test_tiles_give_the_surface_of_one_fit_and_leave_level_ground_level(tmp_path, monkeypatch):
    path = rough_streets(tmp_path)
    tiled = reading.read_map(path)[1].surface
    monkeypatch.setattr(heights, "_WHOLE", math.inf)
    whole = reading.read_map(path)[1].surface
    points = np.array([(px, 30 * n + y, 25) for n in range(6) for y in (-4, 0) for px in np.arange(0, 600, 0.25)])
    difference = np.array(grounds_at(tiled, points)) - np.array(grounds_at(whole, points))
    assert 0 < np.abs(difference).max() < 2e-4
    assert np.all(grounds_at(tiled, points[points[:, 0] < 150]).z == 25)


def test_the_skyline_solver_agrees_with_numpy():
    rng = np.random.default_rng(0)
    unknowns = np.array([rng.choice(40, 6, replace=False) for _ in range(60)])
    roots = rng.normal(size=(60, 6, 6))
    blocks = roots @ roots.transpose(0, 2, 1)
    loads = rng.normal(size=(60, 6))
    matrix = np.zeros((40, 40))
    np.add.at(matrix, (unknowns[:, :, None], unknowns[:, None, :]), blocks)
    expected = np.linalg.solve(matrix, np.bincount(unknowns.ravel(), loads.ravel()))
    np.testing.assert_allclose(solve_blocks(unknowns, blocks, loads), expected, atol=1e-12)


def test_a_sliver_of_a_straight_lane_is_straight_far_from_the_first_lane(tmp_path):
    road_map = load_map(Osm().straight(1, [0, 10]).straight(2, [9000.3, 9000.35], y=7000).write(tmp_path))
    assert np.abs(road_map.knots(1)["curvature"]).max() < 1e-3


def test_one_process_builds_a_large_map_and_reports_while_the_other_waits(tmp_path):
    path = x.write(tmp_path, x.road(1, length=51_000, name=tmp_path))  # The name makes it new to the cache.
    script = "import sys, sim_nodes; print(round(sim_nodes.load_map(sys.argv[1]).length('1/0/1')))"
    command = [sys.executable, "-c", script, path]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    outputs, reports = zip(*(process.communicate() for process in processes), strict=True)
    cached_map_path(path).unlink()
    assert outputs == ("51000\n", "51000\n")
    assert sorted(reports) == ["", f"Preparing the map {path}, once: the centre lines\n"]


def test_a_map_that_needs_more_memory_than_there_is_says_so(tmp_path):
    lanes = x.section(*(x.lane(-n) for n in range(1, 100)))
    path = x.write(tmp_path, x.road(1, length=99_000, lanes=lanes))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)); "
    script = limit + "import sys; from sim_nodes.cli.main import main; sys.exit(main(['map', 'info', sys.argv[1]]))"
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert "out of memory while loading the map" in result.stderr
    assert "Traceback" not in result.stderr
