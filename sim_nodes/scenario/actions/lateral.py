"""Actions that move an entity sideways. It needs speed for that, unless the move is a step."""

import math

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.scenario.actions.longitudinal import stiffness
from sim_nodes.scenario.actions.private import LATERAL, PrivateTask
from sim_nodes.scenario.conditions import frames, histories, measures
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.transitions import PEAK_RATES, SHAPES, require_a_rate
from sim_nodes.world.entities import LINEAR
from sim_nodes.world.world import FARTHEST_LANE_CHANGE

_REACHED = 0.01  # m
# The peak acceleration of a move of 1 m in 1 s. A linear one has none to speak of, and takes the time of a cubic.
_PEAK_ACCELERATIONS = {"step": 0.0, "linear": 6.0, "cubic": 6.0, "sinusoidal": math.pi**2 / 2}


class _Lateral(PrivateTask):
    domains = (LATERAL,)

    def let_go(self) -> None:
        if self.actor.present:
            self.actor.drift(0.0)
            self.actor.keep_lane()

    @property
    def response_time(self) -> float:
        """The seconds in which the entity can make up a small error in its offset."""
        return self.actor.dt if self.actor.exact else 1.0

    def on_lane(self) -> bool:
        if self.actor.match.lane < 0:
            self.give_up(f"'{self.actor.name}' is on no lane")
        return not self.abandoned

    def beside(self, name: str, system: model.CoordinateSystem) -> tuple[EntityView, EntityView, float, float] | None:
        """Return both entities, how far the actor is to the other's left, and 1 if its own offset grows that way."""
        me = measures.entity(self.context, self.actor.n)
        other = self.reference(name)
        if me is None or other is None:
            return None
        if (found := frames.relative_pose(self.context, system, other, me)) is None:
            self.let_go()
            self.give_up(f"there is no {system} distance to '{name}'")
            return None
        return me, other, found.across, self.actor.facing * math.copysign(1.0, math.cos(found.yaw_b))


class LaneChange(_Lateral):
    """The standard's target is a lane of the road that the entity is on. TIER IV's is a lanelet, which it waits for."""

    def __init__(self, action: model.LaneChangeAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        self._by_road = context.dialect.lane_changes_by_road
        self._awaited_lane: int | None = None
        if isinstance(action.target, model.AbsoluteTargetLane) and not self._by_road:
            context.lane(action.target, action.target.value)
        require_a_rate(action.dynamics, "lane")

    def begin(self) -> None:
        if not self._by_road:
            self._awaited_lane = self._lanelet()
            return
        try:
            lane = self._lane_of_road() if self.on_lane() else None
        except NotOnMapError as error:
            self.give_up(str(error))
            return
        if lane is not None and not self._set_off(lane, math.inf):
            self.give_up(f"'{self.actor.name}' is not beside the target lane")

    def proceed(self) -> bool:
        actor = self.actor
        if self._awaited_lane is not None:
            if not self._set_off(self._awaited_lane, FARTHEST_LANE_CHANGE):
                self.context.warn(f"{self._action.where}: '{actor.name}' is not beside the target lane")
                return False
            self._awaited_lane = None
        if not actor.moving_over:
            return True
        if self._by_road and not actor.speed and histories.at_end_of_road(self.context, actor.n):
            actor.drift(0.0)
            return not actor.moving_over
        return False

    def let_go(self) -> None:
        if self.actor.present:
            self.actor.keep_lane()

    def _set_off(self, lane: int, farthest: float) -> bool:
        """Begin the move, unless the entity is not beside the lane."""
        match = self.world.place_beside(self.actor.n, lane, farthest)
        if match is None:
            return False
        offset = self._action.target_lane_offset
        if self._by_road:
            offset *= self.context.coordinates.sense(match.lane)
        dynamics = self._action.dynamics
        shape = dynamics.dynamics_shape
        aside = abs(offset - match.offset)
        if shape == "step":
            self.actor.move_over(match, offset, LINEAR, 0.0)
        elif dynamics.dynamics_dimension == "distance":
            self.actor.move_over(match, offset, SHAPES[shape], math.inf, dynamics.value)
        elif aside <= 1e-9:
            self.actor.move_over(match, offset, SHAPES[shape], 0.0)
        elif dynamics.dynamics_dimension == "time":
            self.actor.move_over(match, offset, SHAPES[shape], dynamics.value)
        else:
            self.actor.move_over(match, offset, SHAPES[shape], aside * PEAK_RATES[shape] / dynamics.value)
        return True

    def _lane_of_road(self) -> int | None:
        coordinates = self.context.coordinates
        target = self._action.target
        here = self.world.match(self.actor.n)
        if here.lane < 0:
            here = self.actor.match
        if isinstance(target, model.AbsoluteTargetLane):
            return coordinates.abreast(here, target.value).lane
        if (other := self.reference(target.entity_ref)) is None:
            return None
        there = other.match if other.match.lane >= 0 else coordinates.nearest(other.pose)
        left = math.copysign(1.0, math.cos(other.pose.heading - coordinates.heading(there)))
        if (apart := coordinates.apart(there, here)) and coordinates.road(there.lane) != coordinates.road(here.lane):
            followed = coordinates.moved(there, apart[0])[0]  # Its lane may have another id where the actor is.
            if coordinates.road(followed.lane) == coordinates.road(here.lane):
                there = followed
        return coordinates.abreast(
            here, coordinates.lane_id(there, int(left * coordinates.sense(there.lane)) * target.value)
        ).lane

    def _lanelet(self) -> int | None:
        target = self._action.target
        if isinstance(target, model.AbsoluteTargetLane):
            return self.context.lane(target, target.value)
        if (other := self.reference(target.entity_ref)) is None:
            return None
        lanes = self.world.map.description.lanes
        lane = other.match.lane
        for _ in range(abs(target.value)):
            if lane >= 0:
                lane = lanes[lane].left if target.value > 0 else lanes[lane].right
        if lane < 0:
            side = "left" if target.value > 0 else "right"
            raise aborted(target, f"there is no lane {abs(target.value)} to the {side} of '{target.entity_ref}'")
        return lane


class LaneOffset(_Lateral):
    def __init__(self, action: model.LaneOffsetAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        if action.dynamics_shape != "step" and action.max_lateral_acc == 0:
            raise action.error("with a maxLateralAcc of 0 the offset would never change")

    def begin(self) -> None:
        action = self._action
        actor = self.actor
        if self.on_lane() and (offset := self._wanted()) is not None:
            peak = abs(offset - actor.match.offset) * _PEAK_ACCELERATIONS[action.dynamics_shape]
            seconds = math.sqrt(peak / (action.max_lateral_acc or math.inf))
            actor.move_over(actor.match, offset, SHAPES.get(action.dynamics_shape, LINEAR), seconds)

    def proceed(self) -> bool:
        action = self._action
        actor = self.actor
        if not action.continuous:
            return not actor.moving_over
        if action.entity_ref not in (None, actor.name) and (offset := self._wanted()) is not None:
            if actor.moving_over and actor.exact:
                actor.retarget(offset)
            else:
                actor.drift((offset - actor.match.offset) / self.response_time)
        return False

    def _wanted(self) -> float | None:
        action = self._action
        match = self.actor.match
        if action.entity_ref is None:
            return self.context.coordinates.sense(match.lane) * action.value
        if (found := self.beside(action.entity_ref, "road")) is None:
            return None
        _, _, across, sense = found
        return match.offset + sense * (action.value - across)


class Distance(_Lateral):
    """It is rigid without constraints, runs at `maxSpeed` if that is the only one, and is otherwise a spring."""

    def __init__(self, action: model.LateralDistanceAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action = action
        given = action.dynamic_constraints or model.DynamicConstraints()
        self._top = given.max_speed or math.inf
        self._most = given.max_acceleration or given.max_deceleration or math.inf
        self._jerk = given.max_acceleration_rate or given.max_deceleration_rate or math.inf
        if context.index[action.entity_ref] == n:
            raise action.error(f"'{action.entity_ref}' cannot keep a distance to itself")

    def begin(self) -> None:
        self._side = {"leftToReferencedEntity": 1.0, "rightToReferencedEntity": -1.0}.get(self._action.displacement)
        self._rate = self._acceleration = 0.0
        if self.on_lane() and self._action.dynamic_constraints is None and (error := self._error()) is not None:
            self.actor.move_over(self.actor.match, self.actor.match.offset + error, LINEAR, 0.0)

    def proceed(self) -> bool:
        if (error := self._error()) is None or self.context.initialising:
            return False
        if not self._action.continuous and abs(error) < _REACHED:
            self.let_go()
            return True
        dt = self.actor.dt
        top = min(self._top, abs(self.actor.speed))
        if math.isinf(self._most) and math.isinf(self._jerk):
            self._rate = error / self.response_time
        else:
            k = stiffness(self._most, dt)
            change = k * error - 2 * math.sqrt(k) * self._rate - self._acceleration
            self._acceleration += min(max(change, -self._jerk * dt), self._jerk * dt)
            self._acceleration = min(max(self._acceleration, -self._most), self._most)
            self._rate += self._acceleration * dt
        self._rate = min(max(self._rate, -top), top)
        self.actor.drift(self._rate)
        return False

    def _error(self) -> float | None:
        """Return how much its offset should change. Boxes count as if parallel, or swerving would feed back."""
        action = self._action
        if (found := self.beside(action.entity_ref, action.coordinate_system)) is None:
            return None
        me, other, across, sense = found
        side = self._side = self._side or math.copysign(1.0, across)
        wanted = abs(action.distance) + (other.reach(1, side) + me.reach(1, -side) if action.freespace else 0.0)
        return sense * (side * wanted - across)
