"""`imu_filter` on its own, as a launch description."""

import sys
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sim_nodes.messages import topics
from sim_nodes.sensors.imu.devices import TRIADS
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.simulation.network_settings import NetworkSettings
from sim_nodes.simulation.settings import load_settings

_OWN = {
    "input_topic": ("imu/raw", "The fast sensor_msgs/Imu topic"),
    "output_topic": (topics.IMU.name, "The filtered one"),
    "namespace": ("", "Namespace of the node and of relative topics"),
    "config": ("", "A ROS parameter file with any of the settings"),
    "discovery": ("", NetworkSettings.specs()["discovery"].help),
}
_APPLY = ("update_rate", "lowpass", "imu_preset", "imu_yaml", *TRIADS, "linear_acceleration", "angular_velocity")


def launch_description() -> LaunchDescription:
    specs = {name: spec for name, spec in ImuSettings.specs().items() if name.startswith(_APPLY)}
    arguments = _OWN | {name: ("", spec.help) for name, spec in specs.items()}

    def start(context: Any) -> list[Any]:
        given = {name: context.launch_configurations[name] or default for name, (default, _) in arguments.items()}
        settings = load_settings(given["config"], {"discovery": given["discovery"] or None})
        imu = settings.imu.updated({name: given[name] for name in specs if given[name]})
        values = {name: getattr(imu, name) for name in specs if name != "imu_yaml"}
        values["output_topic"] = ParameterValue(given["output_topic"], value_type=str)
        values |= {"seed": settings.run.seed, "input_topic": ParameterValue(given["input_topic"], value_type=str)}
        values["discovery"] = settings.network.discovery
        node = Node(
            executable=sys.executable,
            arguments=["-m", "sim_nodes.cli.node", "imu_filter"],
            exec_name="imu_filter",
            namespace=given["namespace"] or None,
            parameters=[values],
            output="screen",
        )
        return [node]

    declared = [DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in arguments.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
