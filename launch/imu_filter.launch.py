"""The IMU's filter alone, for any fast sensor_msgs/Imu topic. `--show-args` lists its arguments."""

from launch import LaunchDescription

from sim_nodes.ros.launch.descriptions import imu_filter_description


def generate_launch_description() -> LaunchDescription:
    return imu_filter_description()
