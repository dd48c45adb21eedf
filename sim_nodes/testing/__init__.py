"""Helpers for your own tests against the running simulator. docs/guides/stack.md has an example."""

from sim_nodes.ros.network.domains import free_domain, isolate
from sim_nodes.testing.case import SimulationTestCase, launch_description
from sim_nodes.testing.probe import Probe, Verdict

__all__ = ["Probe", "SimulationTestCase", "Verdict", "free_domain", "isolate", "launch_description"]
