"""The simulator. `ros2 launch sim_nodes sim.launch.py --show-args` lists its arguments."""

from launch import LaunchDescription

from sim_nodes.ros.launch.descriptions import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description()
