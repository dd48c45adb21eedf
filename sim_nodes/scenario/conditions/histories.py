"""What conditions need to know of an entity's past. It is kept from the start, even while no trigger is listening."""

import math
from collections.abc import Callable

from sim_nodes.core.clock import SECOND
from sim_nodes.scenario.context import Context
from sim_nodes.world.entities import DIRECT
from sim_nodes.world.trajectory.heights import on_lane

_AT_END = 1e-6  # m
_WAITING = 2.0  # m before the end of the road within which a driver stops


class Odometer:
    """Teleports do not count."""

    def __init__(self, context: Context, n: int) -> None:
        self._world = context.world
        self._n = n
        self._distance = 0.0
        context.watchers.append(self._update)

    def reading(self) -> float:
        return self._distance if self._world.entities["present"].item(self._n) else math.nan

    def _update(self) -> None:
        entities = self._world.entities
        dt = self._world.step / SECOND
        if self._world.time and entities["present"].item(self._n):
            speed = entities["speed"].item(self._n)
            acceleration = entities["acceleration"].item(self._n)
            self._distance += abs(speed - acceleration * dt / 2) * dt


class Stopwatch:
    """How long something has held without a break, or NaN if it does not hold."""

    def __init__(self, context: Context, n: int, holds: Callable[[Context, int], bool]) -> None:
        self._context = context
        self._n = n
        self._holds = holds
        self.seconds = math.nan
        self._since = -1
        context.watchers.append(self._update)

    def _update(self) -> None:
        world = self._context.world
        if not (world.entities["present"].item(self._n) and self._holds(self._context, self._n)):
            self.seconds = math.nan
            self._since = -1
            return
        self._since = world.time if self._since < 0 else self._since
        self.seconds = (world.time - self._since) / SECOND


def at_end_of_road(context: Context, n: int) -> bool:
    """Say whether it can go no further the way that it faces."""
    world = context.world
    coordinates = context.coordinates
    entities = world.entities
    lane = entities["lane"].item(n)
    s = entities["s"].item(n)
    if lane < 0:
        return False
    reach = _AT_END
    if world.controller(n) != DIRECT and entities["still_for"].item(n):
        reach = world.bodies[n].centre[0] + world.bodies[n].size[0] / 2 + _WAITING
    if reach < s < coordinates.lengths[lane] - reach:
        return False
    forward = math.cos(entities["heading"].item(n) - coordinates.heading(world.match(n))) >= 0
    ends = world.map.tables.lanes["straight_on" if forward else "straight_back"][lane] < 0
    return bool(ends) and (coordinates.lengths[lane] - s if forward else s) <= reach


def off_road(context: Context, n: int) -> bool:
    """Say whether its reference point is on no lane of any kind."""
    world = context.world
    match, (x, y, z, *_) = world.match(n), world.pose(n)
    return not (match.lane >= 0 and abs(match.offset) < 0.5) and not on_lane(world.map.tables, x, y, z, 0.0)
