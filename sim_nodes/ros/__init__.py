"""All that needs ROS: the nodes, how they are launched and reach each other, and what a machine without ROS lacks."""
