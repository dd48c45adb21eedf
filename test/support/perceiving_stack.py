"""A stack whose command rests on objects and lights: `python perceiving_stack.py [--older] [--restless]`.

It subscribes to the state first, so an executor that finds everything waiting runs it before the objects. As it ends
it prints how old the objects and lights were at each command, in ms. It shares no code with the simulator.
"""

import argparse
import collections
import contextlib
import json
import sys
import threading

import rclpy
from ackermann_msgs.msg import AckermannDriveStamped
from autoware_adapi_v1_msgs.msg import RouteState
from autoware_perception_msgs.msg import DetectedObjects, TrafficLightGroupArray
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile


def ms(stamp):
    return stamp.sec * 1000 + stamp.nanosec // 10**6


class Stack(Node):
    def __init__(self, options):
        super().__init__("stack", parameter_overrides=[Parameter("use_sim_time", value=True)])
        self.options = options
        self.ages = collections.Counter()
        self.states = collections.deque(maxlen=2)
        self.seen = {}
        self.command = self.create_publisher(AckermannDriveStamped, "ackermann_cmd", 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.route = self.create_publisher(RouteState, "api/routing/state", latched)
        self.create_subscription(Odometry, "kinematic_state", self.drive, 1)
        self.create_subscription(DetectedObjects, "objects/detected", lambda m: self.see("objects", m.header), 1)
        self.create_subscription(TrafficLightGroupArray, "traffic_lights", lambda m: self.see("lights", m), 1)

    def see(self, what, stamped):
        self.seen[what] = ms(stamped.stamp)

    def drive(self, state):
        if len(self.seen) < 2:
            return
        self.states.append(state)
        ages = [ms(state.header.stamp) - self.seen[what] for what in ("objects", "lights")]
        is_under_way = state.twist.twist.linear.x > 0.1
        if is_under_way:
            self.ages[str(ages)] += 1
        # Behind Autoware's EKF, the controller has the odometry of the period before.
        command = AckermannDriveStamped(header=self.states[0 if self.options.older else -1].header)
        command.drive.speed = 1.0 + (sum(ages) / 1000 if is_under_way else 0.0)
        self.command.publish(command)
        if state.twist.twist.linear.x > 0.9:
            # Like Autoware's mission planner, it stamps its state by a clock that races the odometry.
            self.route.publish(RouteState(stamp=self.get_clock().now().to_msg(), state=RouteState.ARRIVED))


def never_rest():
    while True:
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--older", action="store_true", help="stamp each command with the state before")
    parser.add_argument("--restless", action="store_true", help="keep a thread busy")
    options = parser.parse_args()
    if options.restless:
        threading.Thread(target=never_rest, daemon=True).start()
    rclpy.init()
    stack = Stack(options)
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException, RuntimeError):
        rclpy.spin(stack)
    sys.stderr.write(f"ages: {json.dumps(stack.ages)}\n")
