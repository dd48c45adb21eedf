"""The simulator under Autoware's topic names, to be driven by your stack. It takes the arguments of sim.launch.py."""

from launch import LaunchDescription

from sim_nodes.ros.launch.descriptions import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(profile="autoware")
