"""Lockstep with a stack that reads more than the ego's state."""

import contextlib
import json
import re
import shlex
import subprocess
import sys

from support import scenarios as s
from support.command import sim_nodes
from support.data import ROOT

STACK = shlex.join([sys.executable, str(ROOT / "test/support/perceiving_stack.py")])


@contextlib.contextmanager
def two_busy_processes():
    with contextlib.ExitStack() as scope:
        for _ in range(2):
            process = scope.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            scope.callback(process.kill)
        yield


def run(folder, flags="", *more):
    arrived = s.by_value("UserDefinedValueCondition", name="ego.currentState", rule="equalTo", value="ARRIVED_GOAL")
    entities = {"ego": (s.car(isEgo=True), s.teleport(s.world(20, -2))), "car": (s.car(), s.teleport(s.world(60, -2)))}
    scenario = s.write(folder, entities, s.act(s.succeed(arrived), actors="ego"))
    words = "--lockstep", "--param", "control_period=0.1", "--step", 0.05, "--timeout", 20, "--json", *more
    done = sim_nodes("run", scenario, "--stack", f"exec {STACK} {flags}", *words)
    result = json.loads(done.stdout)
    assert result["verdict"] == "success", done.stderr
    return result, done.stderr


def test_beside_busy_processes_a_stack_has_the_objects_and_lights_of_each_state_and_one_verdict_time(tmp_path):
    with two_busy_processes():
        ways = [[], [], ["--one-process"]]
        runs = [run(tmp_path, "", "--trace", tmp_path / f"{n}.csv", *flags) for n, flags in enumerate(ways)]
    assert len({(tmp_path / f"{n}.csv").read_bytes() for n in range(len(ways))}) == 1
    assert len({result["sim_time"] for result, _ in runs}) == 1
    for _, log in runs:
        ages = json.loads(re.search(r"^ages: (.*)", log, re.M)[1])
        assert list(ages) == ["[0, 0]"]
        assert ages["[0, 0]"] > 3


def test_a_command_with_an_older_stamp_does_not_stall_lockstep(tmp_path):
    _, log = run(tmp_path, "--older")
    assert re.search(r"ackermann_cmd is stamped 0.\d+ s behind the clock", log), log


def test_a_stack_that_never_rests_is_not_waited_for_again(tmp_path):
    _, log = run(tmp_path, "--restless", "--param", "idle_timeout=0.2")
    assert log.count("did not come to rest in 0.2 s") in (1, 2, 3)  # It is tried again at each of the run's resets.
