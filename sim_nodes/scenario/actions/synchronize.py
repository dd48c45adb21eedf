"""SynchronizeAction: the actor reaches its position as the master reaches its own.

The plan is made afresh each tick, as the motion with the least peak acceleration. To cover s in the time t, from the
speed u to the speed w, that is one acceleration a and then its opposite:

    a = (2 d + sign(d) sqrt(4 d^2 + t^2 (w - u)^2)) / t^2,    d = s - t (u + w) / 2

Where that would mean reversing, the actor stops, waits and sets off again, at (u^2 + w^2) / 2 s.
"""

import math

from sim_nodes.scenario.actions.longitudinal import Longitudinal
from sim_nodes.scenario.conditions import frames, measures
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.positions.place import located

_STANDING = 1e-3  # m/s


class _Approach:
    """How far one entity has to go: along its trajectory, or else the lanes of its route, or else straight."""

    def __init__(self, context: Context, n: int, target: EntityView) -> None:
        self._context = context
        self._n = n
        self._target = target
        self._foot: tuple[object, float] = (None, 0.0)
        self._near: float | None = None

    def __call__(self) -> tuple[float, float]:
        """Return the distance, which is negative once it is past, and its speed towards the target."""
        context = self._context
        n = self._n
        direct = context.controllers.direct
        if (track := context.tracks.get(n)) is not None and direct:
            if self._foot[0] is not track:
                self._foot = (track, track.foot(self._target.pose.x, self._target.pose.y)[0])
                self._near = None
            if n in direct.followers:
                speed = direct.speed(n)
                return self._foot[1] - direct.along(n), direct.followers[n].facing(speed) * speed
            x, y, *_ = context.world.pose(n)
            self._near = track.foot(x, y, self._near)[0]
            return self._foot[1] - self._near, context.world.entities["speed"].item(n)
        if (me := measures.entity(context, n)) is None:
            return math.nan, 0.0
        found = frames.relative_pose(context, "lane", me, self._target, True) if me.match.lane >= 0 else None
        if found is None:
            found = frames.relative_pose(context, "entity", me, self._target)
            assert found
            return math.copysign(math.hypot(found.along, found.across), found.along), me.velocity[0]
        return found.along, me.velocity[0]


class Synchronize(Longitudinal):
    def __init__(self, action: model.SynchronizeAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        self._master = context.index[action.master_entity_ref]
        self._locators = [locator(context, p) for p in (action.target_position, action.target_position_master)]

    def begin(self) -> None:
        self._own, self._masters = (
            _Approach(self.context, n, EntityView(*located(self.context, self._action, locate, n)))
            for n, locate in zip((self.actor.n, self._master), self._locators, strict=True)
        )
        self._steady = False
        # One that is to back up to its position counts its way backwards.
        self._signs = [-1.0 if distance < 0 > speed else 1.0 for distance, speed in (self._own(), self._masters())]

    def proceed(self) -> bool:
        action = self._action
        actor = self.actor
        final = action.final_speed
        if not self.world.entities["present"].item(self._master):
            self.reference(action.master_entity_ref)
            return False
        (own, speed), (masters, master_speed) = self._own(), self._masters()
        own = self._signs[0] * own - action.target_tolerance
        speed = self._signs[0] * speed
        masters = self._signs[1] * masters - action.target_tolerance_master
        master_speed = self._signs[1] * master_speed
        last = self._final_speed(master_speed) if final else None
        sign = math.copysign(1.0, actor.speed) if actor.speed else 1.0
        if own <= 1e-6 or masters <= 1e-6:
            actor.hold(actor.speed if last is None else sign * last)
            return True
        time = masters / master_speed if master_speed > _STANDING else math.inf
        if final and last:
            steady = final.steady_distance + final.steady_time * last
            own = own - steady
            time = time - steady / last
            self._steady = self._steady or (steady > 0 and min(own, time) <= 1e-6)
        actor.drive(sign * self.capped(last if self._steady and last else speed_after(self.dt, own, time, speed, last)))
        return False

    def _final_speed(self, master_speed: float) -> float:
        final = self._action.final_speed
        assert final
        by_type = {None: final.value, "delta": master_speed + final.value, "factor": master_speed * final.value}
        return abs(by_type[final.speed_target_value_type])


def speed_after(dt: float, s: float, t: float, u: float, w: float | None) -> float:
    """Return the plan's speed after `dt`. Without a final speed `w` it has one acceleration throughout."""
    if w is None:
        end = 2 * s / t - u
        return u + (end - u) * min(dt / t, 1.0) if end >= 0 else max(u - u * u / (2 * s) * dt, 0.0)
    if t <= dt:
        return w
    if t < math.inf:
        d = s - t * (u + w) / 2
        a = (2 * d + math.copysign(math.hypot(2 * d, t * (w - u)), d)) / (t * t)
        turn = (t + (w - u) / a) / 2 if a else 0.0
        if u + a * turn >= 0:
            return u + a * dt if dt <= turn else w + a * (t - dt)
    a = (u * u + w * w) / (2 * s)
    return max(u - a * dt, w - a * (t - dt) if a else 0.0, 0.0)
