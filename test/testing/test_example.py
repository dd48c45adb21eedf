import pytest

from sim_nodes.testing import SimulationTestCase


class TestFirstHill(SimulationTestCase):
    arguments = {"duration": 15, "real_time_factor": 2}

    def test_the_car_climbs(self):
        states = self.probe.collect("kinematic_state")
        assert self.probe.wait_for_verdict(timeout=120).verdict == "success"
        assert states[-1].pose.pose.position.z > 3


@pytest.mark.launch_test
def generate_test_description():
    return TestFirstHill.launch_description()
