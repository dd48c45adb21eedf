"""The IMU's filter alone, for any fast sensor_msgs/Imu topic. `--show-args` lists its arguments."""

from launch import LaunchDescription

from sim_nodes.ros.launch.imu_launching import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description()
