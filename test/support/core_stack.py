"""A stack that behaves as Autoware Core's sources do, for a process of its own: `python core_stack.py [...]`.

Its only service for the operation mode is the command gate's, which sends the gear once. It has no localiser, though
its API offers the service. Its controller commands as soon as there is a route, engaged or not.
"""

import argparse
import contextlib
import sys
import time

import rclpy
from autoware_adapi_v1_msgs.msg import MrmState, OperationModeState, RouteState
from autoware_adapi_v1_msgs.srv import ClearRoute, InitializeLocalization, SetRoute, SetRoutePoints
from autoware_control_msgs.msg import Control
from autoware_internal_planning_msgs.msg import VelocityLimit
from autoware_system_msgs.srv import ChangeOperationMode
from autoware_vehicle_msgs.msg import GearCommand
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def say(line):
    sys.stderr.write(f"stack: {line}\n")  # It is one write, so that no line of the simulator's log lands inside it.


class CoreStack(Node):
    def __init__(self, options):
        super().__init__("core")
        self.options = options
        self.goal = None
        self.speed_limit = 5.0
        self.control = self.create_publisher(Control, "/control/command/control_cmd", LATCHED)
        self.gear = self.create_publisher(GearCommand, "/control/command/gear_cmd", 1)
        self.route = self.create_publisher(RouteState, "/api/routing/state", LATCHED)
        self.mode = self.create_publisher(OperationModeState, "/api/operation_mode/state", LATCHED)
        self.create_subscription(Odometry, "/localization/kinematic_state", self.drive, 1)
        if options.misfit:
            self.estimate = self.create_publisher(Odometry, "/localization/kinematic_state", 1)
        else:
            self.create_subscription(VelocityLimit, "/planning/scenario_planning/max_velocity", self.limit, 1)
        # This is an early sign of life, such as an adaptor for RViz gives.
        self.create_subscription(PoseStamped, "/planning/mission_planning/goal", lambda _: say("goal on a topic"), 1)
        # Only a latched subscription can hear this.
        self.mrm = self.create_publisher(MrmState, "/api/fail_safe/mrm_state", LATCHED)
        self.mrm.publish(MrmState(state=MrmState.MRM_SUCCEEDED, behavior=MrmState.COMFORTABLE_STOP))
        self.start_up = self.create_timer(options.services_after, self.offer_services, autostart=False)
        self.has_state = False

    def offer_services(self):
        self.start_up.cancel()
        self.create_service(InitializeLocalization, "/api/localization/initialize", self.initialize)
        self.create_service(ClearRoute, "/api/routing/clear_route", self.clear_route)
        self.create_service(SetRoute, "/api/routing/set_route", self.set_route)
        self.create_service(SetRoutePoints, "/api/routing/set_route_points", self.set_route)
        if not self.options.no_gate:
            self.create_service(ChangeOperationMode, "/system/operation_mode/change_operation_mode", self.change_mode)

    def initialize(self, request, response):
        say("initialize REFUSED")
        return response

    def clear_route(self, request, response):
        self.goal = None
        self.route.publish(RouteState(state=RouteState.UNSET))
        response.status.success = True
        return response

    def set_route(self, request, response):
        if self.goal:
            response.status.code = 1
            response.status.message = "The route is already set."
            return response
        time.sleep(self.options.route_takes)
        lanelets = [(segment.preferred.type, segment.preferred.id) for segment in getattr(request, "segments", [])]
        say(f"route {lanelets} {request.option.allow_goal_modification}")
        self.goal = request.goal.position
        self.route.publish(RouteState(state=RouteState.SET))
        response.status.success = True
        return response

    def change_mode(self, request, response):
        say(f"mode {request.mode}")
        self.mode.publish(OperationModeState(mode=request.mode, is_autonomous_mode_available=True))
        if not self.options.misfit:
            drives = request.mode == request.AUTONOMOUS
            self.gear.publish(GearCommand(command=GearCommand.DRIVE if drives else GearCommand.PARK))
        response.status.success = True
        return response

    def limit(self, message):
        self.speed_limit = message.max_velocity

    def drive(self, state):
        """It drives straight along x."""
        if not self.has_state:
            self.has_state = True
            self.start_up.reset()
        if self.goal is None:
            return
        ahead = self.goal.x - state.pose.pose.position.x
        command = Control(stamp=state.header.stamp)
        command.longitudinal.acceleration = 1.5 * (min(self.speed_limit, 2 * ahead) - state.twist.twist.linear.x)
        self.control.publish(command)
        if ahead < 1:
            self.route.publish(RouteState(stamp=state.header.stamp, state=RouteState.ARRIVED))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--services-after", type=float, default=0.01, help="seconds from the first state")
    parser.add_argument("--route-takes", type=float, default=0.0, help="seconds")
    parser.add_argument("--no-gate", action="store_true")
    parser.add_argument("--misfit", action="store_true", help="no gear, no speed limit, and a state of its own")
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(CoreStack(parser.parse_args()))
