"""Commanding the ego from outside, in a namespace. Runs under launch_testing, or else on `sim-nodes up`."""

import math

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, Vector3

from sim_nodes.testing import SimulationTestCase


class TestCommands(SimulationTestCase):
    arguments = {"driver": "external", "namespace": "team/sim", "real_time_factor": 2}

    def place(self, x):
        """Put the ego on the lane that leaves the junction eastwards, and return the states from then on."""
        message = PoseWithCovarianceStamped()
        message.pose.pose.position.x = x
        message.pose.pose.position.y = -1.75
        states = self.probe.collect("/team/sim/kinematic_state")

        def arrived():
            self.probe.publish("initialpose", message)
            return states and states[-1].pose.pose.position.x == x

        self.probe.wait_until(arrived)
        self.let_pass(states, 0.5)
        states.clear()
        return states

    def let_pass(self, states, seconds):
        count = len(states) + round(100 * seconds)
        self.probe.wait_until(lambda: len(states) >= count)

    def test_parked_on_a_slope_it_reads_tilted_gravity_and_stays(self):
        states = self.place(67.0)
        imu = self.probe.collect("imu")
        self.let_pass(states, 2)
        assert all(state.pose.pose == states[0].pose.pose for state in states)
        # This is the derivative of the hill in make_hill_town.py.
        slope = math.atan(6 / 90 * 30 * (35 / 90) ** 2 * (55 / 90) ** 2)
        force = imu[-1].linear_acceleration
        expected = 9.80665 * math.sin(slope), 0, 9.80665 * math.cos(slope)
        assert (force.x, force.y, force.z) == pytest.approx(expected, abs=0.02)

    def test_cmd_vel_drives_and_its_silence_stops(self):
        states = self.place(14.0)
        for _ in range(30):
            self.probe.publish("cmd_vel", Twist(linear=Vector3(x=2.0)))
            self.let_pass(states, 0.2)
        assert states[-1].twist.twist.linear.x == pytest.approx(2.0, abs=0.1)
        self.let_pass(states, 4)
        assert states[-1].twist.twist.linear.x == 0


@pytest.mark.launch_test
def generate_test_description():
    return TestCommands.launch_description()
