"""The message packages that the ROS wheels lack."""
