"""A stack that tells of itself on topics, takes faults and asks for permission: `python topic_stack.py [DAWDLE]`.

It answers each state with commands, and with all that it has been told since. It shares no code with the simulator.
"""

import contextlib
import math
import random
import sys
import time

import rclpy
from autoware_control_msgs.msg import Control
from autoware_vehicle_msgs.msg import GearCommand
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Bool, Float32, Float64MultiArray
from tier4_rtc_msgs.msg import Command, CooperateResponse, CooperateStatus, CooperateStatusArray, Module
from tier4_rtc_msgs.srv import AutoModeWithModule, CooperateCommands
from tier4_simulation_msgs.msg import SimulationEvents, UserDefinedValue, UserDefinedValueType


def request(number, module, distance, command=Command.DEACTIVATE):
    status = CooperateStatus(module=Module(type=module), command_status=Command(type=command), finish_distance=distance)
    status.uuid.uuid[0] = number
    return status


# Of those at crosswalks, only 4 and 5 are still open to ACTIVATE. The list never shows an answer.
REQUESTS = [
    request(1, Module.TRAFFIC_LIGHT, 10.0),
    request(2, Module.CROSSWALK, -21.0),
    request(3, Module.CROSSWALK, 5.0, Command.ACTIVATE),
    request(4, Module.CROSSWALK, -19.0),
    request(5, Module.CROSSWALK, 30.0),
]


def say(line):
    sys.stderr.write(f"stack: {line}\n")  # One write, so that no line of the simulator's log lands inside this one.


class Stack(Node):
    def __init__(self, dawdle):
        super().__init__("stack")
        self.dawdle = dawdle
        self.faults = []
        self.approved = []
        self.spikes = False
        self.control = self.create_publisher(Control, "/control_cmd", 10)
        self.gear = self.create_publisher(GearCommand, "/gear_cmd", 10)
        self.told = self.create_publisher(UserDefinedValue, "/test/faults", 10)
        self.jerk = self.create_publisher(Float32, "/planner/jerk", 10)
        self.debug = self.create_publisher(Float64MultiArray, "/test/approved", qos_profile_sensor_data)
        self.requests = self.create_publisher(CooperateStatusArray, "/api/external/get/rtc_status", 1)
        self.lifecycle = self.create_publisher(State, "/test/lifecycle", 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.ready = self.create_publisher(Bool, "/test/ready", latched)
        self.ready.publish(Bool(data=True))
        self.events = self.create_subscription(SimulationEvents, "/simulation/events", self.take_faults, 10)
        self.create_service(CooperateCommands, "/api/external/set/rtc_commands", self.take_commands)
        self.create_service(AutoModeWithModule, "/api/external/set/rtc_auto_mode", self.take_mode)
        self.create_subscription(PoseStamped, "/goal_pose", lambda _: say("goal"), 1)
        self.create_subscription(Odometry, "/kinematic_state", self.drive, 1)

    def take_faults(self, message):
        self.faults = [f"{event.name}:{event.level}" for event in message.fault_injection_events]
        self.spikes = self.faults == ["jolt:1"]
        say(f"faults {' '.join(self.faults)}")
        if self.faults == ["deaf:2"]:
            self.destroy_subscription(self.events)

    def take_commands(self, request, response):
        (command,) = request.commands
        success = command.module.type == Module.CROSSWALK
        if success:
            self.approved.append(float(command.uuid.uuid[0]))
            say(f"command {command.command.type} for {command.uuid.uuid[0]}")
        response.responses = [CooperateResponse(uuid=command.uuid, module=command.module, success=success)]
        return response

    def take_mode(self, request, response):
        say(f"auto mode {request.enable} for {request.module.type}")
        response.success = True
        return response

    def drive(self, state):
        stamp = state.header.stamp
        command = Control(stamp=stamp)
        command.longitudinal.acceleration = 1.0
        self.gear.publish(GearCommand(stamp=stamp, command=GearCommand.DRIVE))
        self.control.publish(command)
        # The rest comes after the command, for which alone a simple lockstep would wait.
        busy_until = time.monotonic() + random.uniform(0, self.dawdle)
        while time.monotonic() < busy_until:
            math.sqrt(busy_until)
        kind = UserDefinedValueType(data=UserDefinedValueType.STRING)
        self.told.publish(UserDefinedValue(type=kind, value=" ".join(self.faults) or "none"))
        if self.spikes:
            self.spikes = False
            self.jerk.publish(Float32(data=9.0))
        self.jerk.publish(Float32(data=0.1))
        self.debug.publish(Float64MultiArray(data=[0.0, *self.approved]))
        self.requests.publish(CooperateStatusArray(stamp=stamp, statuses=REQUESTS))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(Stack(float(sys.argv[1]) if sys.argv[1:] else 0.0))
