"""What the shapes and dimensions of TransitionDynamics come to."""

import dataclasses
import math

from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.speed_profiles import Profile
from sim_nodes.world.entities import CUBIC, LINEAR, SINUSOIDAL
from sim_nodes.world.routes import eased

SHAPES = {"linear": LINEAR, "cubic": CUBIC, "sinusoidal": SINUSOIDAL}
PEAK_RATES = {"linear": 1.0, "cubic": 1.5, "sinusoidal": math.pi / 2}  # Each shape's peak rate over its mean rate.
FASTEST = 1000.0  # m/s


@dataclasses.dataclass
class SpeedTransition:
    """The target that a SpeedAction gives: a way from one speed to another."""

    start: float
    target: float
    duration: float  # s
    shape: model.DynamicsShape
    within_limits: bool  # The entity's own limits go before the shape, as in mode follow.
    continuous: bool  # The target moves, and the transition never ends.
    rounded: Profile | None = None  # This replaces the shape where a controller has limited the jerk.

    @property
    def peak_rate(self) -> float:
        return abs(self.target - self.start) / self.duration * PEAK_RATES[self.shape]

    def at(self, elapsed: float) -> float:
        if self.rounded:
            return self.rounded.at(elapsed)
        if elapsed >= self.duration * (1 - 1e-12):
            return self.target
        share, _ = eased(SHAPES[self.shape], elapsed / self.duration)
        return self.start + (self.target - self.start) * share


def require_a_rate(dynamics: model.TransitionDynamics, what: str) -> None:
    if dynamics.dynamics_shape != "step" and dynamics.dynamics_dimension == "rate" and dynamics.value == 0:
        raise dynamics.error(f"with a rate of 0 the {what} would never change")


def transition_time(dynamics: model.TransitionDynamics, a: float, b: float) -> float:
    """Return the seconds from the speed `a` to the speed `b`."""
    shape = dynamics.dynamics_shape
    value = dynamics.value
    if shape == "step" or a == b:
        return 0.0
    if dynamics.dynamics_dimension == "time":
        return value
    if dynamics.dynamics_dimension == "rate":
        return abs(b - a) * PEAK_RATES[shape] / value if value else math.inf
    # Every shape is symmetric, so the mean speed lies half way; through a reversal both parts count.
    if a * b >= 0:
        return value / (abs(a + b) / 2)
    return value / ((a * a + b * b) / (2 * abs(a - b)))
