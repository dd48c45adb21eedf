"""What the built-in driver knows of its car, and how it likes to drive it."""

import math
from typing import NamedTuple


class Handling(NamedTuple):
    """What the driver knows of its car."""

    wheel_base: float
    max_steering: float
    steering_rate: float
    steering_lag: float  # The dead time and the time constant together.
    understeer: float  # The extra steering in rad for each m/s² sideways.
    resistance: float  # The deceleration that rolling costs.
    gravity: float  # The gravity that acts on a slope, or 0 if that is switched off.
    slip: float = 0.0  # The rear axle's slip angle in rad for each m/s² sideways.
    drag: float = 0.0  # The deceleration that the air costs, over the square of the speed.
    max_braking: float = math.inf  # The hardest deceleration that the brakes give, in m/s².
    # A body on springs leans over by this height. Its wheels steer in plan view, and a dip presses them on the road.
    sprung_height: float = 0.0

    @property
    def max_curvature(self) -> float:
        """The sharpest bend worth entering. A brief peak a little beyond the steering lock only widens the line."""
        return 1.1 * math.tan(self.max_steering) / self.wheel_base


class Style(NamedTuple):
    max_speed: float
    acceleration: float
    deceleration: float
    lateral_acceleration: float
    curvature_rate: float  # How fast the steering can follow a tightening bend, in 1/(m s).
