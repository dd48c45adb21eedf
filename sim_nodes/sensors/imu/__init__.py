"""The IMU."""
