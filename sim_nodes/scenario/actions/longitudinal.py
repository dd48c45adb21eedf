"""Actions that set an entity's speed."""

import math

from sim_nodes.core.clock import SECOND
from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import formula
from sim_nodes.scenario.actions.task import LONGITUDINAL_DOMAIN, PrivateTask
from sim_nodes.scenario.actors.direct import DirectActor
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.dynamics import SpeedTransition, transition_time
from sim_nodes.scenario.model import actions as model

_STIFFNESS = 0.4  # The spring's constant in 1/s², for each m/s² that it may use.
_STRONGEST = 25.0  # The acceleration in m/s² that the spring reckons with where there is no limit.


@formula
def stiffness(limit: float, dt: float) -> float:
    """Return the constant of a critically damped spring, within what the step can integrate."""
    return min(_STIFFNESS * min(limit, _STRONGEST), 0.25 / (dt * dt))


@formula
def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


class LongitudinalAction(PrivateTask):
    domains = (LONGITUDINAL_DOMAIN,)

    def __init__(self, action: model.PrivateAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self.dt = self.actor.dt
        constraints = getattr(action, "dynamic_constraints", None)
        self._max_speed = getattr(constraints, "max_speed", None) or math.inf

    def release(self) -> None:
        self.actor.hold(self.actor.speed)

    @property
    def top_speed(self) -> float:
        return float(min(self._max_speed, self.actor.max_speed))

    def capped(self, speed: float) -> float:
        return within(speed, self.top_speed)


class SpeedAction(LongitudinalAction):
    def __init__(self, action: model.SpeedAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._dynamics = action.dynamics
        self._target = action.target
        self._continuous = action.is_continuous
        self._is_instant = action.is_instant
        self._is_relative_to_another = any(context.index[name] != n for name in action.entity_refs())

    def start(self) -> None:
        # In Init, an entity under direct control takes its starting speed even before a trajectory has placed it.
        direct = self.context.controllers.direct
        is_starting_speed = self._is_instant and self.context.initialising
        self.needs_presence = not (is_starting_speed and direct is not None and self.actor.n in direct)
        super().start()

    def begin(self) -> None:
        start = self.actor.speed
        target = self._target_speed()
        if self.abandoned:
            return
        self._began = self.world.time
        self._transition = SpeedTransition(
            start,
            target,
            duration=transition_time(self._dynamics, start, target) if abs(target - start) > 1e-9 else 0.0,
            shape=self._dynamics.dynamics_shape,
            within_limits=self._dynamics.following_mode == "follow",
            continuous=self._continuous,
        )
        if self._transition.duration == 0:
            self.actor.set_speed(target)
        else:
            self.actor.start_transition(self._transition)

    def proceed(self) -> bool:
        transition = self._transition
        elapsed = (self.world.time - self._began) / SECOND
        # Under direct control, a relative target moves until it is reached, as in esmini.
        is_direct = isinstance(self.actor, DirectActor)
        if self._continuous or (is_direct and self._is_relative_to_another and transition.duration):
            target = self._target_speed()
            if self.abandoned:
                return False
            transition.retarget(target, elapsed, is_direct and self._dynamics.dynamics_dimension == "rate")
        return self.actor.track(transition, elapsed)

    def can_sleep(self, lull: Lull) -> bool:
        if isinstance(self._target, model.RelativeTargetSpeed):
            other = self.context.index[self._target.entity_ref]
            if not self.world.entities["present"].item(other) or self._target_speed() != self._transition.target:
                return False
            lull.keep(self.world.entities["speed"], other)
        return self.actor.can_track_asleep(lull, self._transition, self._began)

    def _target_speed(self) -> float:
        target = self._target
        if isinstance(target, model.AbsoluteTargetSpeed):
            return self.capped(target.value)
        other = self.context.index[target.entity_ref]
        if not self.world.entities["present"].item(other):  # Reading two columns is quicker than a whole view.
            self.lose_reference(target.entity_ref)
            return self.actor.speed
        speed = self.world.entities["speed"].item(other)
        if target.speed_target_value_type == "factor":
            return self.capped(speed * target.value)
        return self.capped(speed + target.value)


class SpeedProfileAction(LongitudinalAction):
    def __init__(self, action: model.SpeedProfileAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._relative_to = action.entity_ref
        self._profile = action
        self._tracking = False

    def begin(self) -> None:
        self._tracking = False
        if not self._relative_to or self.reference(self._relative_to):
            self._tracker = self.actor.profile_tracker(self._profile, self._speed_of)
            self._tracker.start()
            self._tracking = True

    def proceed(self) -> bool:
        return self._tracker.advance()

    def can_sleep(self, lull: Lull) -> bool:
        return self._tracker.can_sleep(lull)

    def release(self) -> None:
        super().release()
        if self._tracking:
            self._tracker.release()

    def _speed_of(self, entry: model.SpeedProfileEntry) -> float:
        other = self.reference(self._relative_to) if self._relative_to else None
        return self.capped(entry.speed + (other.speed if other else 0.0))
