"""A graph that is stopped before its verdict, or whose coordinator hangs, is never green."""

import os
import signal
import subprocess
import sys
import time
import unittest
from xml.etree import ElementTree

import pytest
from support import scenarios as s
from support.command import alive, eventually, started

from sim_nodes.messages.layouts import interface
from sim_nodes.testing import Probe, SimulationTestCase, free_domain

SLOW = "step:=0.05"  # It leaves the cores to other tests.


def lasting(folder, seconds, name="scenario.yaml"):
    ego = {"ego": (s.car(isEgo=True), s.teleport(s.world(14, -1.75)))}
    return s.write(folder, ego, s.act(s.succeed(s.after(seconds))), name=name)


def wait_for_clock(probe):
    clock = probe.collect("clock")
    probe.wait_until(lambda: len(clock) > 2, 60)


def marks(junit):
    cases = ElementTree.parse(junit).iter("testcase")
    return {case.get("name"): [mark.get("type") for mark in case if mark.tag != "properties"] for case in cases}


def test_a_folder_that_is_stopped_halfway_lists_the_runs_not_done(tmp_path):
    suite = tmp_path / "suite"
    suite.mkdir()
    for name, seconds in (("a", 0.1), ("b", 500), ("c", 0.1)):
        lasting(suite, seconds, f"{name}.yaml")
    with started(tmp_path, "up", f"scenario:={suite}", f"junit:={tmp_path}/junit.xml", SLOW) as run:
        eventually(lambda: "b.yaml on" in run.log, 60)
        assert all(marks(tmp_path / "junit.xml").values())  # This is what SIGKILL would leave.
        run.process.terminate()
        assert run.process.wait(10) == 130
    assert marks(tmp_path / "junit.xml") == {"a": [], "b": ["interrupted"], "c": ["interrupted"]}


@pytest.mark.parametrize(
    ("words", "how"), [(("up", SLOW), signal.SIGHUP), (("demo", "--report", "{}/demo.html"), signal.SIGINT)]
)
def test_a_signal_before_the_verdict_is_not_status_0(tmp_path, words, how):
    with started(tmp_path, *(word.format(tmp_path) for word in words)) as run:
        eventually(lambda: "running" in run.log, 60)
        run.process.send_signal(how)
        assert run.process.wait(20) == 130


def test_pausing_and_ctrl_z_are_no_stall_and_quitting_before_the_duration_is_not_status_0(tmp_path):
    with started(tmp_path, "up", "paused:=true", "duration:=5", "stall_timeout:=2") as run:
        eventually(lambda: "running" in run.log, 60)
        everyone = [run.process.pid, *run.nodes().values()]
        for how in (signal.SIGSTOP, signal.SIGCONT):
            for pid in everyone:
                os.kill(pid, how)
            time.sleep(2.5)
        service = interface("simulation_interfaces/srv/SetSimulationState")
        request = service.Request()
        request.state.state = 3
        run.probe.call("set_simulation_state", service, request)
        assert run.process.wait(10) == 130
        assert "interrupted: asked to quit" in run.log


def test_a_stopped_coordinator_is_an_error_and_nothing_is_left_running(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {stall_timeout: 1.5}}")
    words = "--nodes", "--config", tmp_path / "config.yaml", "--real-time-factor", 1, "--step", 0.05
    with started(tmp_path, "run", lasting(tmp_path, 500), *words) as run:
        eventually(lambda: "running" in run.log, 60)
        nodes = run.nodes()
        os.kill(nodes["entity_simulator"], signal.SIGSTOP)
        assert run.process.wait(20) == 2
        assert run.log.splitlines()[-1] == "error: entity_simulator stopped answering for 1.5 s"
        assert not any(map(alive, nodes.values()))


@pytest.mark.parametrize("words", [("entity_simulator",), ("ph_plant", "-p", "alone:=true")])
def test_a_node_alone_that_is_stopped_before_its_duration_is_not_status_0(words):
    domain = free_domain()
    command = [sys.executable, "-m", "sim_nodes.cli.node", words[0], "--ros-args", "-p", "duration:=500", *words[1:]]
    environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
    with Probe(domain=domain) as probe, subprocess.Popen(command, env=environment) as node:
        try:
            probe.wait_until(lambda: probe.node.count_publishers("clock"), 60)
        finally:
            node.terminate()
    assert node.returncode == 130


def test_a_test_case_fails_if_its_simulator_is_stopped_under_it():
    before = dict(os.environ)

    class Careless(SimulationTestCase):
        arguments = {"step": 0.05, "domains": "13-16"}

        def test_nothing_much(self):
            assert self.probe.node.context.get_domain_id() in range(13, 17)
            wait_for_clock(self.probe)
            self._starter.terminate()
            self._starter.wait()

    try:
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(Careless).run(result)
    finally:
        os.environ.clear()
        os.environ.update(before)
    ((_, problem),) = result.errors + result.failures
    assert "the simulator ended while the tests ran" in problem
