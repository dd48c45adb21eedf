"""What a subscriber sees of the default graph. Runs under launch_testing, or else on `sim-nodes up`."""

import numpy as np
import pytest
from nav_msgs.srv import GetPlan
from rcl_interfaces.srv import GetParameters
from rclpy.qos import QoSProfile, ReliabilityPolicy

from sim_nodes import load_map
from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.testing import SimulationTestCase


def stamp(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


class TestTopics(SimulationTestCase):
    arguments = {"traffic": 3}

    def test_imu_and_state_arrive_at_100_hz_with_either_reliability(self):
        best_effort = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
        lists = [
            self.probe.collect(name, qos=qos) for name in ("/imu", "/kinematic_state") for qos in (None, best_effort)
        ]
        self.probe.wait_until(lambda: min(map(len, lists)) >= 300)
        for n, messages in enumerate(lists):
            gaps = np.diff([stamp(message) for message in messages])
            assert gaps.min() == 10_000_000
            assert np.mean(gaps == 10_000_000) >= (0.95 if n % 2 else 1.0)

    def test_tf_is_the_states_pose(self):
        states = self.probe.collect("kinematic_state")
        transforms = self.probe.collect("tf")
        self.probe.wait_until(lambda: min(len(states), len(transforms)) > 100)
        xs = {stamp(state): state.pose.pose.position.x for state in states}
        shared = [t for message in transforms for t in message.transforms if stamp(t) in xs]
        assert len(shared) > 10
        assert all(t.transform.translation.x == xs[stamp(t)] for t in shared)

    def test_every_documented_topic_is_published(self):
        in_other_modes = (topics.PREDICTED_OBJECTS, topics.FINAL_TRAFFIC_LIGHTS, topics.GOAL, topics.POSE_ESTIMATE)
        in_other_modes += (topics.DEBUG_STATE, topics.DEBUG_ACCELERATION, topics.TURN_STATUS, topics.HAZARD_STATUS)
        in_other_modes += (topics.FAULTS, topics.VELOCITY_LIMIT, topics.SMOOTHER_VELOCITY_LIMIT)
        published = [t for t in topics.ALL if "/msg/" in t.type and not t.incoming and t not in in_other_modes]
        names = [t.name for t in published]
        lists = {name: self.probe.collect(name) for name in names}
        self.probe.wait_until(lambda: all(lists.values()))
        assert lists["geo_reference"][0].position.latitude == pytest.approx(47.05)
        assert {"ego", "car_3"} <= {marker.ns for marker in lists["entity_markers"][0].markers}

    def test_a_wrench_on_the_topic_does_work_in_books_that_close(self):
        books = self.probe.collect("energy_books")
        wrench = interface(topics.EXTERNAL_WRENCH.type)()
        wrench.header.frame_id = "base_link"
        wrench.wrench.force.x = 50.0

        def work():
            self.probe.publish("external_wrench", wrench)
            return books and {pair.key: float(pair.value) for pair in books[-1].status[1].values}["external"] > 1

        self.probe.wait_until(work)
        assert [status.message for status in books[-1].status] == ["joules"] * 2

    def test_the_map_server_converts_coordinates(self):
        to_ll = interface(topics.TO_LL.type)
        from_ll = interface(topics.FROM_LL.type)
        request = to_ll.Request()
        request.map_point.y = 111.172 * 0.9996  # That is a thousandth of a degree at this latitude.
        there = self.probe.call("toLL", to_ll, request).ll_point
        assert (there.latitude, there.longitude) == pytest.approx((47.051, 8.3), abs=1e-7)
        back = self.probe.call("fromLL", from_ll, from_ll.Request(ll_point=there)).map_point
        assert back.y == pytest.approx(request.map_point.y)

    def test_the_map_server_plans_a_route_with_a_lane_change(self):
        request = GetPlan.Request()
        for pose, x, y in ((request.start.pose, 148.25, 55.0), (request.goal.pose, 144.75, 0.0)):
            pose.position.x = x
            pose.position.y = y
            pose.orientation.z = -1.0
            pose.orientation.w = 1.0
        poses = self.probe.call("plan_route", GetPlan, request).plan.poses
        path = np.array([(pose.pose.position.x, pose.pose.position.y) for pose in poses])
        np.testing.assert_allclose(path[[0, -1]], [(148.25, 55), (144.75, 0)], atol=0.01)
        assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 1.1

    def test_the_map_server_matches_a_pose_to_its_lane(self):
        request = GetPlan.Request()
        pose = request.start.pose
        pose.position.x = 14.0
        pose.position.y = -1.25
        pose.orientation.z = np.sin(0.1)
        pose.orientation.w = np.cos(0.1)
        foot, in_lane = self.probe.call("match_lane", GetPlan, request).plan.poses
        assert (foot.pose.position.x, foot.pose.position.y) == pytest.approx((14, -1.75), abs=0.005)
        assert (in_lane.header.frame_id, in_lane.pose.position.x) == load_map().match(14.0, -1.25)[:2]
        assert (in_lane.pose.position.y, in_lane.pose.orientation.z) == pytest.approx((0.5, np.sin(0.1)), abs=0.005)
        pose.position.y = -500.0
        assert not self.probe.call("match_lane", GetPlan, request).plan.poses

    def test_settings_are_parameters(self):
        request = GetParameters.Request(names=["traffic", "step"])
        traffic, step = self.probe.call("entity_simulator/get_parameters", GetParameters, request).values
        assert (traffic.integer_value, step.double_value) == (3, 0.01)


@pytest.mark.launch_test
def generate_test_description():
    return TestTopics.launch_description()
