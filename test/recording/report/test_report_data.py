"""What goes into a report, and the file itself. These need no browser."""

import base64
import importlib.util
import json
import os
import signal
import subprocess
import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from support import scenarios as s
from support.command import eventually, sim_nodes, started
from support.data import ROOT, TOWN

from sim_nodes.cli.main import main
from sim_nodes.core.clock import SECOND
from sim_nodes.recording.report.curves import MOST_POINTS, Curve
from sim_nodes.recording.report.packing import packed
from sim_nodes.recording.report.page import Page
from sim_nodes.recording.report.tracks import Tracks
from sim_nodes.simulation.records import Frame
from sim_nodes.sweep import page as sweep_page
from sim_nodes.vehicle.settings import VehicleSettings
from sim_nodes.world.bodies import vehicle_body
from sim_nodes.world.entities import new_tables

CUT_IN = ROOT / "scenarios/cut_in.xosc"
SWEEP = ROOT / "examples/cut_in_sweep.xosc", "--set=speed=10", "--step=0.05"


def run(*words):
    return main(["run", *map(str, words)])


def unpacked(text):
    def column(node):
        if "differences" not in node:
            return node
        values = np.array(node["differences"])
        for _ in range(node["order"]):
            values = np.cumsum(values)
        return values * node["step"]

    return json.loads(zlib.decompress(base64.b64decode(text)), object_hook=column)


def world_of(*names):
    return SimpleNamespace(bodies=tuple(vehicle_body(name, VehicleSettings()) for name in names))


def frame_of(world, seconds):
    """Each drives round a circle of its own, far from the origin as in UTM."""
    entities = new_tables(world.bodies, 0)[0]
    angle = seconds / (5 + np.arange(len(entities)))
    entities["x"] = 4e5 + 50 * np.cos(angle)
    entities["y"] = 5e6 + 50 * np.sin(angle)
    entities["present"] = 1
    entities["heading"] = np.angle(1j * np.exp(1j * angle))
    return Frame(round(seconds * SECOND), (), entities, 0, np.array([int(seconds // 100) % 3]), None, None)


def test_a_long_run_keeps_to_its_budget_and_its_ending_in_full():
    world = world_of("a", "b", "c")
    tracks = Tracks(world, budget=18_000)
    for tick in range(8001):
        tracks(frame_of(world, tick / 20))
    content = unpacked(packed(tracks.content()))
    times = content["time"]
    count = content["entities"][0]["count"]
    assert 400 < len(times) == count <= 1002
    assert (times[0], times[-1]) == pytest.approx((0, 400))
    assert np.diff(times[-200:]) == pytest.approx(0.05)
    assert np.diff(times).max() == pytest.approx(0.8)
    assert content["y"][:count] == pytest.approx(5e6 + 50 * np.sin(times / 5), abs=0.0051)
    # The heading has no jump at pi.
    assert content["heading"][:count] == pytest.approx(times / 5 + np.pi / 2, abs=0.0011)
    assert times[content["signals"][0]["frame"]] == pytest.approx([0, 100, 200, 300, 400], abs=0.8)


def test_an_entity_that_takes_the_row_of_a_deleted_one_has_a_track_of_its_own():
    world = world_of("a", "b")
    tracks = Tracks(world)
    for second, names in enumerate(["ab", "ab", "ac", "acd"]):
        world.bodies = world_of(*names).bodies
        tracks(frame_of(world, second))
    content = unpacked(packed(tracks.content()))
    assert {entity["name"]: entity["count"] for entity in content["entities"]} == {"a": 4, "b": 2, "c": 2, "d": 1}
    assert content["frame"].tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 3]


def test_an_hour_of_a_signal_is_thinned_without_losing_a_spike():
    times = np.arange(360_000) / 100
    values = np.random.default_rng(0).normal(size=len(times))
    spikes = np.arange(777, len(times), 9001)
    values[spikes] = 50 * (-1.0) ** spikes
    values[5000] = np.nan
    curve = Curve()
    for part in np.split(np.arange(len(times)), 180):
        curve.extend(times[part], values[part])
        assert len(curve.times) <= MOST_POINTS
    assert curve.times[np.abs(curve.values) == 50].tolist() == times[spikes].tolist()
    assert curve.values[-1000:].tolist() == values[-1000:].tolist()
    assert np.diff(curve.times).max() < 4


def test_the_nodes_write_the_same_replay_and_watching_changes_nothing(tmp_path):
    words = CUT_IN, "--set=gap=6", "--step=0.05"
    assert run(*words, "--trace", tmp_path / "plain.csv") == 1
    assert run(*words, "--trace", tmp_path / "watched.csv", "--report", tmp_path / "here.html") == 1
    assert (tmp_path / "plain.csv").read_bytes() == (tmp_path / "watched.csv").read_bytes()
    arguments = f"scenario:={CUT_IN}", "set:=gap=6", "step:=0.05", "real_time_factor:=0"
    assert sim_nodes("up", *arguments, f"report:={tmp_path / 'nodes.html'}").returncode == 1
    assert Page.read(tmp_path / "nodes.html").replays == Page.read(tmp_path / "here.html").replays


def test_the_commands_are_those_that_the_model_was_given(tmp_path):
    """IDEAL_STEER_ACC obeys at once, so the two curves of each plot must be one."""
    assert (
        run(ROOT / "scenarios/demo.yaml", "--model=IDEAL_STEER_ACC", "--duration=2", "--report", tmp_path / "r.html")
        == 0
    )
    curves = unpacked(Page.read(tmp_path / "r.html").replays["0"]["content"])["curves"]
    for name in ("steering", "acceleration"):
        commanded = curves[f"{name}_command"]["value"]
        achieved = curves[name]["value"]
        assert np.ptp(achieved) > 1e-3
        assert achieved == pytest.approx(commanded, abs=0.02 * np.ptp(commanded))
    assert "supplied" not in curves


@pytest.mark.parametrize("words", [[CUT_IN], SWEEP])
def test_a_report_that_cannot_be_written_is_refused_before_the_run(tmp_path, capfd, monkeypatch, words):
    (tmp_path / "file").touch()
    assert run(*words, "--trace", tmp_path / "trace", "--report", tmp_path / "file/r.html") == 2
    assert "r.html: cannot write" in capfd.readouterr().err
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *more: None if name == "bokeh" else find(name, *more))
    assert run(*words, "--trace", tmp_path / "trace", "--report", tmp_path / "r.html") == 2
    assert "pip install bokeh" in capfd.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_run_that_never_starts_leaves_no_earlier_verdict_in_the_report(tmp_path):
    assert run(TOWN, "--duration=0.1", "--report", tmp_path / "r.html") == 0
    path = s.write(tmp_path, {"a": (s.car(), s.teleport(s.lane(99999, 1)))})
    assert run(path, "--report", tmp_path / "r.html") == 2
    assert sorted(file.name for file in tmp_path.iterdir()) == ["r.html", "scenario.yaml"]
    assert [result.verdict for result in Page.read(tmp_path / "r.html").results] == ["error"]


def test_a_finished_sweep_gets_its_report_later_with_each_way_of_failing_first(tmp_path, monkeypatch):
    late = s.write(tmp_path, {"a": (s.car(), s.teleport(s.lane(204, 1)))})
    words = SWEEP[0], late, "--step=0.1", "--timeout=13", "--results", tmp_path / "r.jsonl"
    assert run(*words) == 1
    monkeypatch.setattr(sweep_page, "MOST_REPLAYS", 2)
    assert run(*words, "--resume", "--report", tmp_path / "r.html") == 1
    page = Page.read(tmp_path / "r.html")
    assert [result.verdict for result in page.results].count("failure") > 2
    assert sorted(page.results[int(place)].verdict for place in page.replays) == ["failure", "timeout"]
    assert len(page.maps) == 1


def test_a_sweep_with_a_stack_is_watched_as_it_goes(tmp_path):
    (tmp_path / "a.xosc").write_text("<OpenSCENARIO>")
    end = s.act(s.event(s.command("exitFailure"), s.after(0.1)))
    files = tmp_path / "a.xosc", s.write(tmp_path, {"a": (s.car(isEgo=True),)}, end)
    done = sim_nodes("run", *files, "--stack=sleep 600", "--report", tmp_path / "r.html")
    page = Page.read(tmp_path / "r.html")
    assert "Repeating" not in done.stderr
    assert ([result.verdict for result in page.results], list(page.replays)) == (["error", "failure"], ["1"])


def test_when_a_node_is_killed_the_report_has_the_run_so_far_and_names_the_node(tmp_path):
    with started(tmp_path, "up", f"report:={tmp_path / 'r.html'}") as graph:
        eventually(lambda: "running on" in graph.log, 120)
        os.kill(graph.nodes()["geo_map_server"], signal.SIGKILL)
        assert graph.process.wait(60) == 2
    page = Page.read(tmp_path / "r.html")
    assert (page.results[0].verdict, page.results[0].reason) == ("error", "geo_map_server was killed by SIGKILL")
    assert unpacked(page.replays["0"]["content"])["tracks"]["time"][-1] == pytest.approx(page.results[0].sim_time)


def test_only_a_report_loads_its_code_and_nothing_imports_bokeh(tmp_path):
    code = """
import sys
from sim_nodes.cli.main import main
for more in [], ["--report=r.html"]:
    main(["run", sys.argv[1], "--duration=0.1", *more])
    print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code, TOWN], cwd=tmp_path, capture_output=True, text=True)
    plain, reporting = (set(line.split()) for line in done.stdout.splitlines())
    assert "sim_nodes.recording.report" in reporting - plain
    assert "bokeh" not in reporting
