"""Which hosts the graph's DDS traffic can reach."""

import os


def stay_on_this_host() -> None:
    """Keep DDS discovery on loopback unless the user has chosen: a simulator must not reach a real car by accident."""
    if not {"ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"} & set(os.environ):
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
