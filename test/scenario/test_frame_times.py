"""The conditions on the simulator's own timings."""

import json
import time

import pytest
from support import scenarios as s

from sim_nodes import SimError, Simulation
from sim_nodes.cli.main import main
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.settings import load_settings


def scenario(folder, part, seconds):
    name = f"/simulation/interpreter/execution_time/{part}"
    slow = s.by_value("UserDefinedValueCondition", name=name, rule="greaterThan", value=seconds)
    return s.write(folder, {}, s.act(s.event(s.command("exitFailure"), slow, s.after(0.3)), s.succeed(s.after(0.4))))


@pytest.mark.parametrize("part", ["evaluate", "update", "output"])
def test_each_part_of_a_tick_takes_some_time_and_a_replay_reads_the_same(tmp_path, part, capfd):
    assert main(["run", str(scenario(tmp_path, part, 0)), "--json", "--record", str(tmp_path / "run.mcap")]) == 1
    assert main(["run", "--json", "--replay", str(tmp_path / "run.mcap")]) == 1
    live, replayed = map(json.loads, capfd.readouterr().out.splitlines())
    assert (live["reason"], live["sim_time"]) == (replayed["reason"], 0.3)


def test_a_slow_writer_shows_in_the_output_time(tmp_path):
    settings, script = Playlist(load_settings(None, {"scenario": scenario(tmp_path, "output", 0.004)})).current()
    assert observed_simulation(settings, script, [lambda _: time.sleep(0.005)], print).run() == "failure"


def test_an_unknown_timing_is_refused(tmp_path):
    with pytest.raises(SimError, match="did you mean 'update'"):
        Simulation(scenario=scenario(tmp_path, "updates", 0))
