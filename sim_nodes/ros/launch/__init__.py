"""Starting the graph and a stack, with or without `ros2 launch`, and cause them together."""
