"""Actions that set an entity's speed."""

import math

from sim_nodes.core.clock import SECOND
from sim_nodes.core.lull import Lull
from sim_nodes.scenario.actions.task import LONGITUDINAL_DOMAIN, PrivateTask
from sim_nodes.scenario.actors.direct import DirectActor
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.dynamics import SpeedTransition, transition_time
from sim_nodes.scenario.entity_view import LONGITUDINAL, EntityView, extent, nearest_of_combinations, view_of_entity
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.relative_pose import relative_pose

_SIDES = {"trailingReferencedEntity": 1.0, "leadingReferencedEntity": -1.0}  # 1 if the other entity is ahead.
_REACHED = 0.1  # m
_STIFFNESS = 0.4  # The spring's constant in 1/s², for each m/s² that it may use.
_STRONGEST = 25.0  # The acceleration in m/s² that the spring reckons with where there is no limit.


def stiffness(limit: float, dt: float) -> float:
    """Return the constant of a critically damped spring, within what the step can integrate."""
    return min(_STIFFNESS * min(limit, _STRONGEST), 0.25 / dt**2)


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

    def capped(self, speed: float) -> float:
        return within(speed, min(self._max_speed, self.actor.max_speed))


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


class LongitudinalDistanceAction(LongitudinalAction):
    """Without constraints the distance is kept rigidly. With them, a critically damped spring pulls towards it."""

    def __init__(self, action: model.LongitudinalDistanceAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        if context.index[action.entity_ref] == n:
            raise action.error(f"'{action.entity_ref}' cannot keep a distance to itself")

    def begin(self) -> None:
        self._side = _SIDES.get(self._action.displacement)  # Without one, it stays on the side where it is.
        self._limits = self.actor.limits(self._action.dynamic_constraints)
        self._acceleration = 0.0
        self._last_error = 0.0

    def proceed(self) -> bool:
        action = self._action
        actor = self.actor
        measured = self._measure()
        if measured is None:
            return False
        error, speed = measured
        if action.dynamic_constraints is None and actor.exact:
            return self._impose(error, speed)
        if not action.continuous and (abs(error) < _REACHED or error * self._last_error < 0):
            self.release()
            return True
        if not self.context.initialising:  # Otherwise time 0 would count twice.
            self._last_error = error
            acceleration = self._spring_acceleration(error, speed - actor.speed)
            actor.drive(self.capped(actor.speed + acceleration * self.dt))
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

    def _spring_acceleration(self, error: float, error_rate: float) -> float:
        """The two rates bound how quickly acceleration and braking build up."""
        limits = self._limits
        k = stiffness(limits.max_acceleration if error < 0 else limits.max_deceleration, self.dt)
        wanted = k * error + 2 * math.sqrt(k) * error_rate
        if wanted < 0:
            wanted = max(wanted, -limits.max_deceleration, self._acceleration - limits.max_deceleration_rate * self.dt)
        else:
            wanted = min(wanted, limits.max_acceleration, self._acceleration + limits.max_acceleration_rate * self.dt)
        self._acceleration = wanted
        return wanted

    def _measure(self) -> tuple[float, float] | None:
        """Return how much further ahead the actor should be, and the speed that would keep the distance."""
        action = self._action
        own = view_of_entity(self.world, self.actor.n)
        other = self.reference(action.entity_ref) if own else None
        if own is None or other is None:
            return None
        if action.freespace:
            own, other = nearest_of_combinations(self.world, own, other)
        pose = relative_pose(self.context, action.coordinate_system, own, other)
        if pose is None:
            self.release()
            self.give_up(f"there is no {action.coordinate_system} distance to '{action.entity_ref}'")
            return None
        if self._side is None:
            self._side = math.copysign(1.0, pose.along)
        side = self._side
        wanted = abs(action.distance if action.time_gap is None else action.time_gap * other.speed)
        if action.freespace:
            wanted += _overhang(own, pose.yaw_a, side) + _overhang(other, pose.yaw_b, -side)
        facing = math.copysign(1.0, math.cos(pose.yaw_a))
        others_facing = math.copysign(1.0, math.cos(pose.yaw_b))
        return facing * (pose.along - side * wanted), facing * others_facing * other.speed


def _overhang(entity: EntityView, yaw: float, side: float) -> float:
    """Return how far the box reaches ahead of the reference point, or with a `side` of -1 behind it."""
    rear, front = extent(entity, yaw, LONGITUDINAL)
    return front if side > 0 else -rear
