"""The LiDAR."""
