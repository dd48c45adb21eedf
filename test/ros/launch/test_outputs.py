"""The check of outputs, and the JUnit file, at the entry points that go through the nodes or through Python."""

import os
import signal

import pytest
from support.command import eventually, started
from support.data import ROOT
from support.sweeps import sweep

from sim_nodes import Simulation
from sim_nodes.cli.main import main
from sim_nodes.core.errors import UnwritableFileError


def test_up_with_a_bad_argument_takes_back_an_earlier_verdict(tmp_path):
    junit = tmp_path / "junit.xml"
    junit.write_bytes((ROOT / "test/released/junit.xml").read_bytes())
    assert main(["up", f"junit:={junit}", "step:=0"]) == 2
    assert 'tests="1" failures="0" errors="1"' in junit.read_text()


def test_a_file_that_appears_under_a_later_runs_name_is_kept(tmp_path):
    folder = sweep(tmp_path / "suite", [3, 1]).parent
    with started(tmp_path, "up", f"scenario:={folder}", f"trace:={tmp_path / 't.csv'}") as run:
        eventually(lambda: "running" in run.log, 120)
        (tmp_path / "t.2.csv").write_text("mine")
        assert run.process.wait(120) == 2
    assert "t.2.csv exists and is not a trace" in run.log
    assert (tmp_path / "t.2.csv").read_text() == "mine"


def test_the_bag_of_a_run_in_which_a_node_died_replays_as_that_error(tmp_path, capfd):
    bag = tmp_path / "run.mcap"
    with started(tmp_path, "up", f"map:={ROOT / 'maps/oval.xodr'}", f"record:={bag}") as run:
        eventually(lambda: "running" in run.log, 120)
        os.kill(run.nodes()["geo_map_server"], signal.SIGKILL)
        assert run.process.wait(120) == 2
    assert main(["run", "--replay", str(bag)]) == 2
    assert "error: geo_map_server was killed by SIGKILL" in capfd.readouterr().err


def test_python_writes_no_scan_over_another_file(tmp_path):
    (tmp_path / "000000.000000000.ply").write_text("mine")
    with pytest.raises(UnwritableFileError, match="is not a LiDAR scan"):
        Simulation(sensors="lidar", lidar_folder=tmp_path)
    assert (tmp_path / "000000.000000000.ply").read_text() == "mine"
