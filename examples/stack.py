"""A stack in one node: it heads for the goal, and brakes for anything that it sees within 20 m."""

import contextlib
import math

import rclpy
from ackermann_msgs.msg import AckermannDriveStamped
from autoware_perception_msgs.msg import DetectedObjects
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node


class Stack(Node):
    def __init__(self) -> None:
        super().__init__("stack")
        self.braking = self.declare_parameter("braking", 3.0).value  # m/s²
        self.goal: PoseStamped | None = None
        self.seen = DetectedObjects()
        self.commands = self.create_publisher(AckermannDriveStamped, "ackermann_cmd", 1)
        self.create_subscription(PoseStamped, "goal_pose", lambda goal: setattr(self, "goal", goal), 1)
        self.create_subscription(DetectedObjects, "objects/detected", lambda seen: setattr(self, "seen", seen), 1)
        self.create_subscription(Odometry, "kinematic_state", self.drive, 1)

    def drive(self, state: Odometry) -> None:
        if self.goal is None:
            return
        at, q, goal = state.pose.pose.position, state.pose.pose.orientation, self.goal.pose.position
        others = [o.kinematics.pose_with_covariance.pose.position for o in self.seen.objects]
        near = any(math.hypot(other.x - at.x, other.y - at.y) < 20 for other in others)
        command = AckermannDriveStamped(header=state.header)  # lockstep waits for this stamp
        command.drive.steering_angle = 0.2 * math.sin(
            math.atan2(goal.y - at.y, goal.x - at.x) - 2 * math.atan2(q.z, q.w)
        )
        command.drive.speed = 0.0 if near else 8.0
        command.drive.acceleration = self.braking if near else 0.0  # 0 leaves it to the car
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Stack())
