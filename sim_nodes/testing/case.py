"""One test class for launch_testing and for plain pytest or unittest."""

import os
import subprocess
import sys
import unittest
from collections.abc import Mapping
from typing import Any, ClassVar

from sim_nodes.ros.graph import argument_specs
from sim_nodes.ros.launch.verdict_files import guarded_plan
from sim_nodes.ros.launch.warm import prepare
from sim_nodes.ros.network.domains import isolate, release_domain
from sim_nodes.testing.probe import Probe


def launch_description(**arguments: object) -> Any:
    """Return a launch_testing description of the simulator, which takes the launch file's arguments.

    It moves this process to a free domain on loopback, so the nodes that you add to it and your tests land there too.
    """
    from launch import LaunchDescription
    from launch_testing.actions import ReadyToTest
    from launch_testing.util import KeepAliveProc

    from sim_nodes.ros.launch.descriptions import tested_graph_actions

    graph = guarded_plan(arguments)
    isolate(graph.settings.network.domains, graph.settings.network.discovery)
    # The tests go on after a verdict, and launch_testing would give up once every process had ended.
    return LaunchDescription([*tested_graph_actions(graph, arguments), KeepAliveProc(), ReadyToTest()])


class SimulationTestCase(unittest.TestCase):
    """Tests against one running simulator, through `self.probe`.

    launch_testing starts it if the module's `generate_test_description` returns `launch_description()` of this class.
    Under any other runner the class starts `sim-nodes up` itself.
    """

    arguments: ClassVar[Mapping[str, object]] = {}
    probe: ClassVar[Probe]
    _launched = False
    _domain: ClassVar[int]
    _starter: ClassVar["subprocess.Popen[bytes]"]

    @classmethod
    def launch_description(cls) -> Any:
        cls._launched = True
        return launch_description(**cls.arguments)

    @classmethod
    def setUpClass(cls) -> None:
        graph = guarded_plan(cls.arguments)  # Bad arguments raise here.
        network = graph.settings.network
        if not cls._launched:
            prepare(graph)  # A cold start then uses up no timeout.
            isolate(network.domains, network.discovery)
        cls._domain = int(os.environ["ROS_DOMAIN_ID"])
        cls.probe = Probe(str(cls.arguments.get("namespace", "")), cls._domain, network.discovery)
        if not cls._launched:
            specs = argument_specs(graph.settings.plugins)
            given = {name: value for name, value in cls.arguments.items() if name != "domains"}
            for name, value in given.items():
                if isinstance(value, list | tuple):
                    given[name] = specs[name].check(name, value)
            words = [f"{name}:={value}" for name, value in given.items()]
            cls._starter = subprocess.Popen([sys.executable, "-m", "sim_nodes", "up", *words])
        try:
            cls.probe.wait_until_ready()
        except TimeoutError:
            cls.tearDownClass()
            raise

    @classmethod
    def tearDownClass(cls) -> None:
        if cls._launched:
            cls.probe.close_and_check()
            return
        try:
            cls.probe.close_and_check(has_exited=bool(cls._starter.poll()))
        finally:
            cls._starter.terminate()
            cls._starter.wait()
            release_domain(cls._domain)
