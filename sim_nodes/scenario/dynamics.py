"""How a value changes over time: the shapes and dimensions of TransitionDynamics, and speed profiles.

A speed profile is made of straight lines, whose corners may be rounded by a jerk.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sim_nodes.core.phases import formula
from sim_nodes.scenario.model import actions as model
from sim_nodes.world.entities import CUBIC, LINEAR, SINUSOIDAL
from sim_nodes.world.routes import eased
from sim_nodes.world.trajectory.follower import Limits

SHAPES = {"linear": LINEAR, "cubic": CUBIC, "sinusoidal": SINUSOIDAL}
PEAK_RATES = {"linear": 1.0, "cubic": 1.5, "sinusoidal": math.pi / 2}  # Each shape's peak rate over its mean rate.
FASTEST = 1000.0  # m/s


# A speed, and the time since the one before. Without a time, the speed is reached as soon as it can be.
Entry = tuple[float, float | None]


class _Corner(NamedTuple):
    time: float
    bend: float  # The change of acceleration.
    half: float  # Half of the time that this change takes.
    jump: float = 0.0  # The step in the speed.


class Profile(NamedTuple):
    speed: float
    acceleration: float
    corners: tuple[_Corner, ...]
    final: float

    @property
    def duration(self) -> float:
        return self.corners[-1].time + self.corners[-1].half

    def at(self, t: float) -> float:
        return speed_on_profile(self.speed, self.acceleration, self.corners, self.final, t)


@formula
def speed_on_profile(speed: float, acceleration: float, corners: Any, final: float, t: float) -> float:
    """`corners` are a profile's own, or an array with a row for each."""
    if t >= corners[-1][0] + corners[-1][2] - 1e-9:
        return final
    speed += acceleration * t
    for time, bend, half, jump in corners:
        since = t - time + half
        if t >= time + half - 1e-12:
            speed += jump + bend * (t - time)
        elif t > time - half:
            speed += bend * (since * since) / (4 * half)
    return speed


@formula
def speed_on_shape(start: float, target: float, duration: float, shape: int, elapsed: float) -> float:
    if elapsed >= duration * (1 - 1e-12):
        return target
    share, _ = eased(shape, elapsed / duration)
    return start + (target - start) * share


def straight_profile(speed: float, entries: Sequence[Entry], limits: Limits) -> Profile:
    """An entry with a time of 0 is a step. One that is beyond the limits is reached late."""
    corners = []
    t = 0.0
    v = speed
    slope = 0.0
    for target, time in entries:
        span = 0.0 if time == 0 else max(time or 0.0, abs(target - v) / _acceleration_limit(target - v, limits))
        new_slope = (target - v) / span if span else 0.0
        jump = 0.0 if span else target - v
        corners.append(_Corner(t, new_slope - slope, 0.0, jump))
        t = t + span
        v = target
        slope = new_slope
    return Profile(speed, 0.0, (*corners, _Corner(t, -slope, 0.0)), v)


def smooth_profile(speed: float, acceleration: float, entries: Sequence[Entry], limits: Limits) -> Profile:
    """Round the corners of the straight profile. If they would run into each other, settle at each speed in turn."""
    legs = [(target, time or None) for target, time in entries]
    lines = [c for c in straight_profile(speed, legs, limits).corners if c.bend or c.jump]
    if len(lines) > 2 and not any(corner.jump for corner in lines) and lines[0].time == 0:
        first = _rounded(0.0, lines[0].bend - acceleration, limits)
        lag = first.bend * first.half  # The second corner makes up for this loss of speed.
        corners = [
            first._replace(time=first.half),
            _rounded(lines[1].time - lag / lines[1].bend, lines[1].bend, limits),
        ]
        corners += [_rounded(corner.time, corner.bend, limits) for corner in lines[2:]]
        if all(a.time + a.half <= b.time - b.half for a, b in itertools.pairwise(corners)):
            final, _ = legs[-1]
            return Profile(speed, acceleration, tuple(corners), final)
    return _leg_by_leg(speed, acceleration, legs, limits)


def _leg_by_leg(speed: float, acceleration: float, legs: Sequence[Entry], limits: Limits) -> Profile:
    unwinding = _rounded(0.0, -acceleration, limits)
    corners = [unwinding._replace(time=unwinding.half)]
    t = 2 * unwinding.half
    due = 0.0
    v = speed + acceleration * unwinding.half
    # Building up and easing off cost this many seconds for each m/s² of the peak.
    lag = (1 / limits.max_acceleration_rate + 1 / limits.max_deceleration_rate) / 2
    for target, time in legs:
        gain = abs(target - v)
        due = due + (time or 0.0)
        room = max(due - t, 0.0)
        peak = min(_peak_acceleration(gain, room, lag), _acceleration_limit(target - v, limits))
        if gain and math.isinf(peak):
            corners.append(_Corner(t, 0.0, 0.0, target - v))
        elif gain:
            rise = _rounded(0.0, math.copysign(peak, target - v), limits)
            fall = _rounded(0.0, -rise.bend, limits)
            corners += [rise._replace(time=t + rise.half), fall._replace(time=t + rise.half + gain / peak)]
        due = max(corners[-1].time + corners[-1].half, due)
        t = due
        v = target
    return Profile(speed, acceleration, (*corners, _Corner(t, 0.0, 0.0)), v)


def _peak_acceleration(gain: float, room: float, lag: float) -> float:
    """Solve gain = peak (room - lag peak). Where that has no root, return the peak of the quickest way."""
    discriminant = room * room - 4 * lag * gain
    if discriminant > 0:
        return 2 * gain / (room + math.sqrt(discriminant))
    return math.sqrt(gain / lag) if lag else math.inf


def _acceleration_limit(gain: float, limits: Limits) -> float:
    return limits.max_acceleration if gain > 0 else limits.max_deceleration


def _rounded(time: float, bend: float, limits: Limits) -> _Corner:
    jerk = limits.max_acceleration_rate if bend > 0 else limits.max_deceleration_rate
    return _Corner(time, bend, abs(bend) / jerk / 2)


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
    has_moved: bool = False  # The target is no longer the one with which it began.

    def retarget(self, target: float, elapsed: float, keeps_rate: bool) -> None:
        """Follow the entity that the target is relative to. Unless it `keeps_rate`, it keeps its duration."""
        if target == self.target:
            return
        if keeps_rate and elapsed < self.duration < math.inf and not self.rounded:
            self.duration *= abs((target - self.start) / (self.target - self.start))
        self.target = target
        self.has_moved = True

    @property
    def peak_rate(self) -> float:
        return abs(self.target - self.start) / self.duration * PEAK_RATES[self.shape]

    def at(self, elapsed: float) -> float:
        if self.rounded:
            return self.rounded.at(elapsed)
        return speed_on_shape(self.start, self.target, self.duration, SHAPES.get(self.shape, LINEAR), elapsed)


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
