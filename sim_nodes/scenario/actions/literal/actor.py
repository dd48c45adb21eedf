"""The entity that an action acts on: a puppet, or the ego, which is a puppet until its controller is active."""

import math

from sim_nodes.road.matching import Match
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.actions.transitions import FASTEST
from sim_nodes.scenario.conditions import measures
from sim_nodes.scenario.conditions.measures import Thing
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model.actions import DynamicConstraints
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.model.entities import Performance
from sim_nodes.traffic.entities import LINEAR
from sim_nodes.traffic.trajectory.follower import Limits

LONGITUDINAL, LATERAL = "speed", "path"
_NO_LIMITS = Performance(max_speed=math.inf, max_acceleration=math.inf, max_deceleration=math.inf)


class Actor:
    """To the ego's driver, a speed or an offset is something to aim for."""

    def __init__(self, context: Context, n: int) -> None:
        assert context.world.puppets
        self.n, self.name = n, context.world.names[n]
        self._context, self._world, self._puppets = context, context.world, context.world.puppets
        self._is_ego, self._speeds = context.world.is_ego(n), self._puppets.columns["speed"]

    @property
    def present(self) -> bool:
        return bool(self._world.entities["present"].item(self.n))

    @property
    def is_puppet(self) -> bool:
        return not self._is_ego or self.n in self._puppets

    @property
    def speed(self) -> float:
        if self._is_ego and not self.is_puppet:
            return self._world.entities["speed"].item(0)
        return self._speeds.item(self.n)

    @property
    def thing(self) -> Thing | None:
        return measures.entity(self._context, self.n)

    @property
    def match(self) -> Match:
        """Its place on the lane that it follows."""
        return self._puppets.match(self.n) if self.is_puppet else self._world.match(self.n)

    @property
    def facing(self) -> float:
        """1 if it faces along that lane, and otherwise -1."""
        return self._puppets.columns["facing"].item(self.n) if self.is_puppet else 1.0

    def limits(self, given: DynamicConstraints | None = None) -> Limits:
        """Return what it can do, within any constraints. Files write 0 for "not limited"."""
        own = self._context.cast.objects[self.n].performance or _NO_LIMITS
        speed, *rest = (
            min(getattr(own, name) or math.inf, getattr(given, name, None) or math.inf) for name in Limits._fields[:5]
        )
        return Limits._make((min(speed, FASTEST), *rest, math.inf))

    def set_speed(self, speed: float) -> None:
        self._puppets.set_speed(self.n, speed)
        if self._is_ego:
            self._world.aim_for(0, speed)

    def drive(self, speed: float) -> None:
        self._puppets.drive(self.n, speed)
        if self._is_ego:
            self._world.aim_for(0, speed, math.inf)

    def hold(self, speed: float) -> None:
        self._puppets.drive(self.n, speed)
        if self._is_ego:
            self._world.aim_for(0, speed)

    def move_over(self, match: Match, offset: float, shape: int, seconds: float, metres: float = math.inf) -> None:
        """Follow the lane of `match`, which is where it is, and go to an offset from it."""
        world, puppets, n = self._world, self._puppets, self.n
        at_once = seconds <= 0 or metres <= 0
        if self.is_puppet:
            world.lane_changes += match.lane != puppets.match(n).lane
            puppets.mount(n, match)
            if at_once:
                puppets.drift(n, 0.0)
                puppets.slide(n, offset=offset)
            else:
                puppets.shift(n, offset, shape, seconds, metres)
        elif world.start_lane_change(n, match.lane, offset) is not None:
            if at_once:
                world.finish_lane_change(n)
            else:
                world.pace_lane_change(n, shape, seconds, metres)

    def retarget(self, offset: float) -> None:
        (self._puppets.rails if self.is_puppet else self._world.plans)["shift"]["end"][self.n] = offset

    @property
    def moving_over(self) -> bool:
        return self._puppets.shifting(self.n) if self.is_puppet else self._world.changing_lanes(self.n)

    def drift(self, rate: float) -> None:
        """Change its offset at this rate, in place of any move that is under way."""
        if self.is_puppet:
            self._puppets.drift(self.n, rate)
        elif (match := self.match).lane >= 0:  # a driver needs a little notice
            self.move_over(match, match.offset + rate, LINEAR, 1.0)


class Command(Task):
    """An action that is in charge of some of an entity's domains. A later one that needs any of them stops it."""

    domains: tuple[str, ...]
    reaches_a_stack = False  # It is imposed on the ego or becomes its route, even if it takes time.

    def __init__(self, action: Element, context: Context, n: int) -> None:
        self.context, self.world, self.actor = context, context.world, Actor(context, n)
        self._element, self._needs_presence = action, True
        self._stack_drives = False  # It did so when the action started.

    def begin(self) -> None:
        """Start the action's own work."""

    def proceed(self) -> bool:
        """Do this tick's share of it, and return whether the goal is reached."""
        return True

    def let_go(self) -> None:
        """Leave the entity to keep its lane and speed."""

    def start(self) -> None:
        context, actor = self.context, self.actor
        self.stopped = False
        self._stack_drives = context.outside_stack is not None and not actor.is_puppet
        if self._needs_presence and not actor.present:
            self.give_up(f"'{actor.name}' is not in the world")
            return
        for domain in self.domains:
            if isinstance(other := context.owners.get((actor.n, domain)), Command) and other is not self:
                other.stop()
            context.owners[actor.n, domain] = self
        self.begin()

    def advance(self) -> bool:
        if not self.stopped and not self.actor.present:
            self.stop()
        if self.stopped:
            return True
        if not self.proceed():
            if self._stack_drives and not (self.reaches_a_stack or self.stopped):
                raise aborted(self._element, "the ego cannot be told this while the outside stack drives it")
            return self.stopped
        self._resign()
        return True

    def stop(self) -> None:
        if not self.stopped and self._resign():
            self.let_go()
        self.stopped = True

    def give_up(self, problem: str) -> None:
        """An action that cannot be carried out is stopped, and the scenario goes on."""
        self.context.warn(f"{self._element.error(problem)}, so the action is stopped")
        self._resign()
        self.stopped = True

    def reference(self, name: str) -> Thing | None:
        thing = measures.entity(self.context, self.context.index[name])
        if thing is None:
            self.let_go()
            self.give_up(f"'{name}' is not in the world")
        return thing

    def _resign(self) -> bool:
        owners, keys = self.context.owners, [(self.actor.n, domain) for domain in self.domains]
        return bool([owners.pop(key) for key in keys if owners.get(key) is self])
