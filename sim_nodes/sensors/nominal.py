"""The variances that a sensor without noise reports under the Autoware profile.

A variance of zero means "unknown" in ROS, but Autoware's EKF takes it at its word. Its innovation covariance then
becomes singular, and it drops the update.
"""

from typing import NamedTuple


class NominalVariances(NamedTuple):
    """Each stands in for a true variance of zero."""

    position: float = 0.0  # m²
    attitude: float = 0.0  # rad²
    speed: float = 0.0  # m²/s²
    imu: float = 0.0  # It serves for each of the three quantities.
    state: float = 0.0  # It serves for the pose and twist of the ego's state.


# In order, these are what simple_planning_simulator gives a localiser for position and attitude, what Autoware's
# velocity converter assumes, the noise of scenario_simulator_v2's IMU, and the variance of the first one's odometry.
_AUTOWARE = NominalVariances(position=0.15**2, attitude=0.025**2, speed=0.2**2, imu=0.01**2, state=0.0001)


def nominal_variances(profile: str) -> NominalVariances:
    return _AUTOWARE if profile == "autoware" else NominalVariances()
