"""Actions that set an entity's speed."""

import math

from sim_nodes.core.clock import SECOND
from sim_nodes.scenario.actions.private import LONGITUDINAL, PrivateTask
from sim_nodes.scenario.conditions import frames, measures
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.transitions import SpeedTransition, transition_time

_REACHED = 0.1  # m
_STIFFNESS = 0.4  # 1/m: the spring's constant for each m/s² that it may use
_STRONGEST = 25.0  # m/s² that the spring reckons with where there is no limit


def stiffness(limit: float, dt: float) -> float:
    """Return the constant of a critically damped spring, within what the step can integrate."""
    return min(_STIFFNESS * min(limit, _STRONGEST), 0.25 / dt**2)


class Longitudinal(PrivateTask):
    domains = (LONGITUDINAL,)

    def __init__(self, action: model.PrivateAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self.dt = self.actor.dt
        constraints = getattr(action, "dynamic_constraints", None)
        self._max_speed = getattr(constraints, "max_speed", None) or math.inf

    def let_go(self) -> None:
        self.actor.hold(self.actor.speed)

    def capped(self, speed: float) -> float:
        most = min(self._max_speed, self.actor.max_speed)
        return min(max(speed, -most), most)

    def checked(self, speed: float) -> float:
        """Return a speed that the scenario has asked for, within what the entity can do."""
        if speed < 0 and not self.actor.reverses:
            raise aborted(self.element, f"got {speed:g} m/s for the ego, but the built-in driver cannot reverse")
        return self.capped(speed)


class Speed(Longitudinal):
    def __init__(self, action: model.SpeedAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._dynamics = action.dynamics
        self._target = action.target
        self._continuous = isinstance(action.target, model.RelativeTargetSpeed) and action.target.continuous

    def begin(self) -> None:
        start = self.actor.speed
        target = self._wanted()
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
        if self._continuous:
            self._transition.target = self._wanted()
            if self.abandoned:
                return False
        return self.actor.track(self._transition, (self.world.time - self._began) / SECOND)

    def _wanted(self) -> float:
        target = self._target
        if isinstance(target, model.AbsoluteTargetSpeed):
            return self.checked(target.value)
        other = self.context.index[target.entity_ref]
        if not self.world.entities["present"].item(other):  # Reading two columns is quicker than a whole reference.
            self.reference(target.entity_ref)
            return self.actor.speed
        speed = self.world.entities["speed"].item(other)
        if target.speed_target_value_type == "factor":
            return self.checked(speed * target.value)
        return self.checked(speed + target.value)


class SpeedProfile(Longitudinal):
    def __init__(self, action: model.SpeedProfileAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._relative_to = action.entity_ref
        self._tracker = self.actor.profile_tracker(action, self._speed_of)
        self._tracking = False

    def begin(self) -> None:
        self._tracking = False
        if not self._relative_to or self.reference(self._relative_to):
            self._tracker.start()
            self._tracking = True

    def proceed(self) -> bool:
        return self._tracker.advance()

    def let_go(self) -> None:
        super().let_go()
        if self._tracking:
            self._tracker.let_go()

    def _speed_of(self, entry: model.SpeedProfileEntry) -> float:
        other = self.reference(self._relative_to) if self._relative_to else None
        return self.checked(entry.speed + (other.velocity[0] if other else 0.0))


class Distance(Longitudinal):
    """Without constraints the distance is kept rigidly. With them, a critically damped spring pulls towards it."""

    def __init__(self, action: model.LongitudinalDistanceAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        if context.index[action.entity_ref] == n:
            raise action.error(f"'{action.entity_ref}' cannot keep a distance to itself")

    def begin(self) -> None:
        self._side = {"trailingReferencedEntity": 1.0, "leadingReferencedEntity": -1.0}.get(self._action.displacement)
        self._limits = self.actor.limits(self._action.dynamic_constraints)
        self._acceleration = 0.0
        self._last_error = 0.0

    def proceed(self) -> bool:
        action = self._action
        actor = self.actor
        if (found := self._measure()) is None:
            return False
        error, speed = found
        if action.dynamic_constraints is None and actor.exact:
            return self._impose(error, speed)
        if not action.continuous and (abs(error) < _REACHED or error * self._last_error < 0):
            self.let_go()
            return True
        if not self.context.initialising:  # Otherwise time 0 would count twice.
            self._last_error = error
            actor.drive(self.capped(actor.speed + self._pull(error, speed - actor.speed) * self.dt))
        return False

    def _impose(self, error: float, speed: float) -> bool:
        for _ in range(8):  # In a bend, a metre along the lane is not quite a metre of this distance.
            if abs(error) < 1e-4:
                break
            self.actor.slide(error)
            error, speed = self._measure() or (0.0, speed)
        self.actor.set_speed(speed)
        if abs(error) > _REACHED:
            problem = f"the lanes do not take '{self.actor.name}' to this distance"
            if not self._action.continuous:
                self.give_up(problem)
                return False
            self.context.warn(str(self.element.error(problem)))  # The other entity may yet make room.
        return not self._action.continuous

    def _pull(self, error: float, opening: float) -> float:
        """The two rates bound how quickly acceleration and braking build up."""
        limits = self._limits
        k = stiffness(limits.max_acceleration if error < 0 else limits.max_deceleration, self.dt)
        wanted = k * error + 2 * math.sqrt(k) * opening
        if wanted < 0:
            wanted = max(wanted, -limits.max_deceleration, self._acceleration - limits.max_deceleration_rate * self.dt)
        else:
            wanted = min(wanted, limits.max_acceleration, self._acceleration + limits.max_acceleration_rate * self.dt)
        self._acceleration = wanted
        return wanted

    def _measure(self) -> tuple[float, float] | None:
        """Return how much further ahead the actor should be, and the speed that would keep the distance."""
        action = self._action
        me = measures.entity(self.context, self.actor.n)
        if me is None or (other := self.reference(action.entity_ref)) is None:
            return None
        found = frames.relative_pose(self.context, action.coordinate_system, me, other)
        if found is None:
            self.let_go()
            self.give_up(f"there is no {action.coordinate_system} distance to '{action.entity_ref}'")
            return None
        side = self._side = self._side or math.copysign(1.0, found.along)
        wanted = abs(action.distance if action.time_gap is None else action.time_gap * other.velocity[0])
        if action.freespace:
            wanted += _overhang(me, found.yaw_a, side) + _overhang(other, found.yaw_b, -side)
        forward = math.copysign(1.0, math.cos(found.yaw_a))
        other_forward = math.copysign(1.0, math.cos(found.yaw_b))
        return forward * (found.along - side * wanted), forward * other_forward * other.velocity[0]


def _overhang(thing: EntityView, yaw: float, side: float) -> float:
    return side * frames.extent(thing, yaw, 0)[side > 0]
