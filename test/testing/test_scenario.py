"""A scenario through the graph. Runs under launch_testing, or else on `sim-nodes up`."""

import pytest

from sim_nodes.core.paths import share_dir
from sim_nodes.testing import SimulationTestCase


class TestTrajectory(SimulationTestCase):
    arguments = {"scenario": share_dir() / "scenarios/hill_climb.yaml", "real_time_factor": 3, "step": 0.02}

    def test_the_state_follows_the_trajectory_and_the_scenario_passes(self):
        states = self.probe.collect("kinematic_state")
        assert self.probe.wait_for_verdict(timeout=120).verdict == "success"
        # The second vertex is the start of the bend, and is due at 8 s.
        (due,) = [s.pose.pose.position for s in states if (s.header.stamp.sec, s.header.stamp.nanosec) == (8, 0)]
        assert (due.x, due.y, due.z) == pytest.approx((70, -1.75, 2.139), abs=0.02)


@pytest.mark.launch_test
def generate_test_description():
    return TestTrajectory.launch_description()
