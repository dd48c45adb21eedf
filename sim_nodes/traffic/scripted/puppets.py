"""The entities of a scenario that keep their lane and speed until they are told otherwise."""

import math
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.compiled import Array, copy_table
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import UNMATCHED, Match
from sim_nodes.traffic.entities import CARRIED, CUBIC, SCRIPTED
from sim_nodes.traffic.scripted import rails
from sim_nodes.traffic.scripted.rails import FREE, LANES_AHEAD, ON_LANES, ON_TRACK, RAIL
from sim_nodes.traffic.scripted.way import Way
from sim_nodes.traffic.trajectory.follower import SAMPLE
from sim_nodes.traffic.trajectory.path import PIECE
from sim_nodes.traffic.trajectory.track import Ride

if TYPE_CHECKING:
    from sim_nodes.traffic.world import World

_NO_PIECES = np.zeros(0, PIECE)


class DirectController:
    """It can take any of the world's first `count` entities. With the ego, it overrides the vehicle model."""

    def __init__(self, world: "World", count: int) -> None:
        self._world, self._road = world, world.map.tables
        self.rails = np.zeros(count, RAIL)
        self.rails["route"], self.rails["facing"], self.rails["shift"]["progress"] = -1, 1, 1
        self._kinds, self._routes, self._shifts = self.rails["kind"], self.rails["route"], self.rails["shift"]
        self._speeds, self._next_speeds = self.rails["speed"], self.rails["next_speed"]
        self.columns = {name: self.rails[name] for name in RAIL.names or ()}  # making a view each time is slow
        self._progress, self._free = self._shifts["progress"], set(range(int(world.has_ego), count))
        self.rides: dict[int, Ride] = {}
        self._ways: dict[int, Way | np.random.Generator] = {}  # the second picks its turns at random
        self._routed_from: dict[int, int] = {}
        self._ahead: dict[int, tuple[int, ...]] = {}
        self._sample = np.zeros(1, SAMPLE)

    def __contains__(self, n: int) -> bool:
        return n < len(self._kinds) and self._kinds.item(n) != FREE

    def take(self, n: int) -> None:
        """Take control of an entity, as and where it is."""
        self._world.set_mode(n, CARRIED)
        self._speeds[n] = self._next_speeds[n] = self._world.entities["speed"][n]
        self._kinds[n] = ON_LANES
        self._free.discard(n)
        if self._world.entities["present"][n]:
            self.mount(n)

    def release(self, n: int) -> None:
        """Hand it to its driver."""
        self._kinds[n] = FREE
        self.rides.pop(n, None)
        self._world.set_mode(n, SCRIPTED)

    def put(self, n: int, pose: Pose, match: Match = UNMATCHED) -> None:
        """Teleport it, and add it if it is absent. It keeps the speed that it last had."""
        self._world.place(n, pose, match)
        self._world.set_speed(n, self.speed(n))
        self.mount(n, match)

    def mount(self, n: int, match: Match = UNMATCHED) -> None:
        """Have it follow this lane, or else the nearest, from where it is. That ends any lane change or track."""
        self.rides.pop(n, None)
        rails.mount(self._road, self._world.entities, self.rails, n, match)
        self._routed_from.pop(n, None)

    def match(self, n: int) -> Match:
        """Return its place on the lane that it follows, or last followed."""
        return Match(self._routes.item(n, 0), self.columns["s"].item(n), self.columns["offset"].item(n))

    def speed(self, n: int) -> float:
        return self._speeds.item(n)

    def set_speed(self, n: int, speed: float) -> None:
        self._speeds[n] = self._next_speeds[n] = speed
        self._world.set_speed(n, speed)

    def drive(self, n: int, speed: float) -> None:
        """Have it reach this speed over the coming tick, and then hold it."""
        self._next_speeds[n] = speed

    def slide(self, n: int, ahead: float = 0.0, offset: float | None = None) -> None:
        """Move it at once along its way, or to another offset."""
        if n in self.rides:
            self.columns["along"][n] += ahead * self.columns["facing"][n]
            self.show_ride(n)
            return
        offset = self.match(n).offset if offset is None else offset
        pose = rails.slide(self._road, self._world.entities, self.rails, n, ahead, offset)
        self._world.place(n, pose, self._world.match(n))

    def shift(self, n: int, offset: float, shape: int, seconds: float = math.inf, metres: float = math.inf) -> None:
        self._shifts[n] = self.match(n).offset, offset, 0.0, 1 / seconds, 1 / metres, shape
        self.columns["yaw"][n] = self.columns["drift"][n] = 0.0

    def shifting(self, n: int) -> bool:
        return bool(self._progress.item(n) < 1)

    def drift(self, n: int, rate: float) -> None:
        """End any shift, and change its offset at this rate until told otherwise."""
        self._progress[n], self.columns["drift"][n], self.columns["yaw"][n] = 1.0, rate, 0.0

    def follow(self, n: int, ride: Ride, along: float) -> None:
        """Put it on a track, and add it if it is absent."""
        self.rides[n], self._kinds[n], self.columns["along"][n] = ride, ON_TRACK, along
        self._routes[n], self.columns["drift"][n], self._progress[n] = -1, 0.0, 1.0
        self.show_ride(n)

    def show_ride(self, n: int) -> None:
        """Put it where it is on its track."""
        ride, rail = self.rides[n], self.rails[n]
        if ride.schedule:
            rail["along"], speed = ride.due(self._world.time)
            self.set_speed(n, speed)
        self._aim(ride, n, float(rail["along"]), self._next_speeds.item(n))
        pose = rails.pose_on_track(self._road, self.rails, n, ride.track.pieces)
        self._world.place(n, pose, rails.nearest_lane(self._road, pose, self._world.matcher(n).kinds))
        self._world.set_speed(n, self.speed(n))

    def send(self, n: int, way: Way | np.random.Generator) -> None:
        self._ways[n] = way
        self._routed_from.pop(n, None)
        self._route(n)

    def lanes_ahead(self, n: int) -> tuple[int, ...]:
        """Return the lanes of the route that it has been given, from the one that it is on."""
        if n in self._ways:
            self._route(n)
        return self._ahead.get(n, ()) if self._routes.item(n, 0) >= 0 else ()

    def advance(self, step: int) -> bool:
        """Move all but the ego by `step` nanoseconds. Return whether that leaves no entity for others to move."""
        world = self._world
        first = int(world.has_ego)
        for n in self._ways:
            self._route(n)
        for n in self.rides:
            if n >= first and world.entities["present"].item(n):
                self._carry(world.entities, n, self._sample)
        alone = not self._free and len(world.entities) == len(self.rails)
        rails.advance(self._road, world.entities, self.rails, first, step, alone)
        return alone

    def ego_samples(self, count: int) -> Array:
        """Move the ego's rail by a tick, and return its motion in that many steps. Its model moves the entity."""
        samples = np.zeros(count, SAMPLE)
        self._carry(copy_table(self._world.entities[:1]), 0, samples)
        return samples

    def _carry(self, entities: Array, n: int, samples: Array) -> None:
        ride, dt = self.rides.get(n), to_seconds(self._world.step)
        if ride is not None:
            along = self.columns["along"].item(n)
            if ride.schedule:
                later, self._next_speeds[n] = ride.due(self._world.time + self._world.step)
            else:
                speed = self._next_speeds.item(n)
                later = along + ride.facing(speed) * (self._speeds.item(n) + speed) / 2 * dt
            if ride.closed and (laps := later // ride.track.length * ride.track.length):
                self.columns["along"][n], later = along - laps, later - laps
            self._aim(ride, n, later, self._next_speeds.item(n))
        rails.carry(self._road, entities, self.rails, n, ride.track.pieces if ride else _NO_PIECES, dt, samples)

    def _aim(self, ride: Ride, n: int, along: float, speed: float) -> None:
        table = self.columns
        table["next_along"][n], table["facing"][n] = along, ride.facing(speed)
        table["heading"][n] = ride.track.heading_given(along)

    def _route(self, n: int) -> None:
        """Keep the lanes ahead filled, and start any lane change that the route needs."""
        if self._routes.item(n, 0) in (self._routed_from.get(n), -1) or self._kinds.item(n) != ON_LANES:
            return
        way, here, lanes = self._ways[n], self.match(n), self._world.map.description.lanes
        if isinstance(way, Way):
            ahead = way.lanes_from(here)
            if way.unreachable:
                self._world.warn(f"no route takes '{self._world.names[n]}' to lane {lanes[way.unreachable.lane].id}")
        else:
            ahead = [here.lane]
            while len(ahead) < LANES_AHEAD and (choices := lanes[ahead[-1]].successors):
                ahead.append(choices[way.integers(len(choices))])
        joined = next((k for k in range(1, len(ahead)) if ahead[k] not in lanes[ahead[k - 1]].successors), len(ahead))
        self._routes[n] = (ahead[:joined] + [-1] * LANES_AHEAD)[:LANES_AHEAD]
        self._routed_from[n], self._ahead[n] = here.lane, tuple(ahead)
        if joined == 1 < len(ahead) and self.columns["facing"][n] > 0:
            if self.shifting(n) or self.columns["drift"][n]:
                del self._routed_from[n]  # to be tried again
            elif beside := self._world.place_beside(n, ahead[1]):
                self.mount(n, beside)
                room = self._road.lanes["length"][beside.lane] - beside.s
                self.shift(n, 0.0, CUBIC, metres=max(min(10 + 3 * abs(self.speed(n)), room), 8.0))
