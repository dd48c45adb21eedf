"""SynchronizeAction: the actor reaches its position as the master reaches its own.

The plan is made afresh each tick, as the motion with the least peak acceleration. To cover s in the time t, from the
speed u to the speed w, that is one acceleration a and then its opposite:

    a = (2 d + sign(d) sqrt(4 d^2 + t^2 (w - u)^2)) / t^2,    d = s - t (u + w) / 2

Where that would mean reversing, the actor stops, waits and sets off again, at (u^2 + w^2) / 2 s.
"""

import math

from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.scenario.actions.longitudinal import LongitudinalAction
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entity_view import view_of_entity, view_of_place
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.positions.place import Place
from sim_nodes.scenario.relative_pose import relative_pose
from sim_nodes.world.trajectory.exact import ExactPath

_STANDING = 1e-3  # m/s
_ARRIVED = 1e-6  # This little of a distance in m, or of a time in s, counts as none.


class _Approach:
    """How far one entity has to go: along its trajectory, or else the lanes of its route, or else straight."""

    def __init__(self, context: Context, n: int, target: Place, tolerance: float) -> None:
        self._context = context
        self._n = n
        self._target = view_of_place(target.pose, target.match)
        self._tolerance = tolerance
        self._path: ExactPath | None = None
        self._target_s = 0.0  # The target's place on that path.
        self._own_s: float | None = None
        distance, speed = self._ahead()
        # One that is to back up to its position counts its way backwards.
        self._sign = -1.0 if distance < 0 and speed < 0 else 1.0

    def remaining(self) -> tuple[float, float]:
        """Return the distance to the tolerance, which is negative once it is within, and its speed towards that."""
        distance, speed = self._ahead()
        return self._sign * distance - self._tolerance, self._sign * speed

    def _ahead(self) -> tuple[float, float]:
        context = self._context
        path = context.paths.get(self._n)
        if path is not None and context.controllers.direct:
            return self._ahead_on_path(path, context.controllers.direct)
        entity = view_of_entity(context.world, self._n)
        if entity is None:
            return math.nan, 0.0
        if entity.match.lane >= 0:
            pose = relative_pose(context, "lane", entity, self._target, "assignedRoute")
            if pose is not None:
                return pose.along, entity.speed
        pose = relative_pose(context, "entity", entity, self._target)
        assert pose
        return math.copysign(math.hypot(pose.along, pose.across), pose.along), entity.speed

    def _ahead_on_path(self, path: ExactPath, direct: DirectController) -> tuple[float, float]:
        n = self._n
        if path is not self._path:
            self._path = path
            self._target_s, _, _ = path.foot(self._target.pose.x, self._target.pose.y)
            self._own_s = None
        if n in direct.followers:
            speed = direct.speed(n)
            return self._target_s - direct.along(n), direct.followers[n].facing(speed) * speed
        world = self._context.world
        pose = world.pose(n)
        self._own_s, _, _ = path.foot(pose.x, pose.y, self._own_s)
        return self._target_s - self._own_s, world.entities["speed"].item(n)


class SynchronizeAction(LongitudinalAction):
    def __init__(self, action: model.SynchronizeAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        self._master = context.index[action.master_entity_ref]
        self._position = locator(context, action.target_position)
        self._masters_position = locator(context, action.target_position_master)

    def begin(self) -> None:
        action = self._action
        target = self._position.require(action, self.actor.n)
        masters_target = self._masters_position.require(action, self._master)
        self._approach = _Approach(self.context, self.actor.n, target, action.target_tolerance)
        self._masters_approach = _Approach(self.context, self._master, masters_target, action.target_tolerance_master)
        self._is_steady = False  # It has begun the last stretch, on which it has its final speed.

    def proceed(self) -> bool:
        actor = self.actor
        if not self.world.entities["present"].item(self._master):
            self.lose_reference(self._action.master_entity_ref)
            return False
        distance, speed = self._approach.remaining()
        masters_distance, masters_speed = self._masters_approach.remaining()
        final = self._action.final_speed
        final_speed = _final_speed(final, masters_speed) if final else None
        sign = -1.0 if actor.speed < 0 else 1.0
        if distance <= _ARRIVED or masters_distance <= _ARRIVED:
            actor.hold(actor.speed if final_speed is None else sign * final_speed)
            return True

        time = masters_distance / masters_speed if masters_speed > _STANDING else math.inf
        if final and final_speed:
            steady_distance = final.steady_distance + final.steady_time * final_speed
            distance -= steady_distance
            time -= steady_distance / final_speed
            if steady_distance > 0 and min(distance, time) <= _ARRIVED:
                self._is_steady = True
        if self._is_steady and final_speed:
            next_speed = final_speed
        else:
            next_speed = speed_after(self.dt, distance, time, speed, final_speed)
        actor.drive(sign * self.capped(next_speed))
        return False


def _final_speed(final: model.FinalSpeed, masters_speed: float) -> float:
    if final.speed_target_value_type == "delta":
        return abs(masters_speed + final.value)
    if final.speed_target_value_type == "factor":
        return abs(masters_speed * final.value)
    return abs(final.value)


def speed_after(dt: float, s: float, t: float, u: float, w: float | None) -> float:
    """Return the plan's speed after `dt`. Without a final speed `w` it has one acceleration throughout."""
    if w is None:
        end_speed = 2 * s / t - u
        if end_speed >= 0:
            return u + (end_speed - u) * min(dt / t, 1.0)
        return max(u - u * u / (2 * s) * dt, 0.0)
    if t <= dt:
        return w
    if t < math.inf:
        d = s - t * (u + w) / 2
        a = (2 * d + math.copysign(math.hypot(2 * d, t * (w - u)), d)) / (t * t)
        switch_time = (t + (w - u) / a) / 2 if a else 0.0
        if u + a * switch_time >= 0:
            return u + a * dt if dt <= switch_time else w + a * (t - dt)
    a = (u * u + w * w) / (2 * s)
    setting_off = w - a * (t - dt) if a else 0.0
    return max(u - a * dt, setting_off, 0.0)
