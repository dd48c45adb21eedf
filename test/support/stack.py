"""A small stack with Autoware's interfaces, for a process of its own: `python stack.py [--dawdle S] [...]`.

It refuses the operator's requests out of order, is silent until engaged, and then drives to the goal by pure pursuit.
It shares no code with the simulator.
"""

import argparse
import contextlib
import math
import random
import sys
import time

import rclpy
from autoware_adapi_v1_msgs.msg import MrmState, OperationModeState, RouteState
from autoware_adapi_v1_msgs.srv import ChangeOperationMode, ClearRoute, InitializeLocalization, SetRoutePoints
from autoware_control_msgs.msg import Control
from autoware_vehicle_msgs.msg import ControlModeReport, GearCommand
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Stack(Node):
    def __init__(self, options):
        super().__init__("stack")
        self.options = options
        self.stage = "started"
        self.goal = None
        self.commands = 0
        self.control = self.create_publisher(Control, "/control/command/control_cmd", 1)
        self.gear = self.create_publisher(GearCommand, "/control/command/gear_cmd", 1)
        self.listener = self.create_timer(0.5, self.listen, autostart=False)
        if not options.late:
            self.listen()
        if options.no_services:
            self.create_subscription(PoseStamped, "/planning/mission_planning/goal", self.take_goal, 1)
            return
        self.route = self.create_publisher(RouteState, "/api/routing/state", LATCHED)
        self.mode = self.create_publisher(OperationModeState, "/api/operation_mode/state", LATCHED)
        self.mrm = self.create_publisher(MrmState, "/api/fail_safe/mrm_state", 1)
        self.estimate = self.create_publisher(PoseWithCovarianceStamped, "/initialpose3d", 1)
        self.create_subscription(ControlModeReport, "/vehicle/status/control_mode", self.watch_mode, 1)
        self.offer(ChangeOperationMode, "operation_mode/change_to_stop", None, "stopped")
        self.offer(InitializeLocalization, "localization/initialize", ["stopped"], "located")
        self.offer(ClearRoute, "routing/clear_route", ["located", "stopped"], "cleared")
        self.offer(SetRoutePoints, "routing/set_route_points", ["cleared"], "routed")
        self.offer(ChangeOperationMode, "operation_mode/change_to_autonomous", ["routed"], "engaged")

    def offer(self, type, name, needs, stage):
        def serve(request, response):
            response.status.success = needs is None or self.stage in needs
            # One write, so that no line of the simulator's log lands inside this one.
            sys.stderr.write(f"stack: {name} {'done' if response.status.success else 'REFUSED'}\n")
            if response.status.success:
                self.stage = stage
                if stage == "engaged" and self.options.late:
                    self.listener.reset()
                self.goal = request.goal.position if stage == "routed" else self.goal
                self.route.publish(RouteState(state=RouteState.SET if stage in ("routed", "engaged") else 1))
                self.mode.publish(OperationModeState(mode=2 if stage == "engaged" else 1))
            return response

        self.create_service(type, f"/api/{name}", serve)

    def listen(self):
        self.listener.cancel()
        self.create_subscription(Odometry, "/localization/kinematic_state", self.drive, 1)

    def relocalise(self, stamp):
        """Publish a poor estimate, as a pose initialiser may."""
        estimate = PoseWithCovarianceStamped()
        estimate.header.stamp = stamp
        estimate.header.frame_id = "map"
        estimate.pose.pose.position.y = -5.0
        self.estimate.publish(estimate)

    def take_goal(self, message):
        self.stage = "engaged"
        self.goal = message.pose.position

    def watch_mode(self, report):
        if report.mode == ControlModeReport.MANUAL and self.stage == "engaged":
            self.stage = "routed"

    def drive(self, state):
        if self.stage != "engaged" or self.commands == self.options.commands:
            return
        time.sleep(random.uniform(0, self.options.dawdle))
        at = state.pose.pose.position
        q = state.pose.pose.orientation
        speed = state.twist.twist.linear.x
        heading = 2 * math.atan2(q.z, q.w)
        dx = self.goal.x - at.x
        dy = self.goal.y - at.y
        ahead = dx * math.cos(heading) + dy * math.sin(heading)
        left = dy * math.cos(heading) - dx * math.sin(heading)
        stamp = self.get_clock().now().to_msg() if self.options.wall_stamps else state.header.stamp
        command = Control(stamp=stamp)
        command.lateral.steering_tire_angle = math.atan(5 * left / max(ahead**2 + left**2, 4.0))
        command.longitudinal.acceleration = max(min(4 * ahead - 4 * speed, 3.0), -6.0)
        self.gear.publish(GearCommand(stamp=stamp, command=GearCommand.DRIVE))
        self.control.publish(command)
        self.commands += 1
        if self.commands == 10 and not self.options.no_services:
            self.relocalise(stamp)
        if ahead < 0.5 and not self.options.no_services:
            self.route.publish(RouteState(stamp=stamp, state=RouteState.ARRIVED))
            self.mrm.publish(MrmState(stamp=stamp, state=MrmState.MRM_SUCCEEDED, behavior=MrmState.PULL_OVER))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--dawdle", type=float, default=0.0, help="the most seconds that a command takes")
    parser.add_argument("--commands", type=int, help="fall silent after so many")
    parser.add_argument("--late", action="store_true", help="subscribe only a while after it is engaged")
    parser.add_argument("--no-services", action="store_true")
    parser.add_argument("--wall-stamps", action="store_true")
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(Stack(parser.parse_args()))
