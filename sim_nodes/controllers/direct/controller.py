"""The direct controller: its entities keep their lane and speed until they are told otherwise."""

import math

import numpy as np

from sim_nodes.controllers.direct import tick
from sim_nodes.controllers.direct.way import Way
from sim_nodes.core.clock import to_seconds
from sim_nodes.core.tables import Array, copy_table
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import UNMATCHED, Match
from sim_nodes.world.entities import CUBIC, DIRECT, NO_TRAJECTORY, ROUTE_LENGTH, TIMED, UNTIMED, VEHICLE_MODEL
from sim_nodes.world.routes import lane_change_length, set_lateral
from sim_nodes.world.trajectory.follower import SAMPLE
from sim_nodes.world.trajectory.path import PIECE
from sim_nodes.world.trajectory.track import Ride
from sim_nodes.world.world import World

_NO_PIECES = np.zeros(0, PIECE)
_RANDOM_LANES = 16  # A random route is drawn this many lanes ahead.


class DirectController:
    """It can take any of the world's first `count` entities. With the ego, it overrides the vehicle model."""

    def __init__(self, world: World, count: int) -> None:
        self._world = world
        self._road = world.map.tables
        self._states = np.zeros(count, tick.STATE)
        self.columns = {name: self._states[name] for name in tick.STATE.names or ()}  # Making a view is slow.
        self._routes = self.columns["route"]
        self._speeds = self.columns["speed"]
        self._next_speeds = self.columns["next_speed"]
        self._progress = self.columns["lateral"]["progress"]
        self._routes[:] = -1
        self._progress[:] = 1
        self.columns["facing"][:] = 1
        self.rides: dict[int, Ride] = {}
        self._ways: dict[int, Way | np.random.Generator] = {}  # A generator picks the turns at random.
        self._routed_from: dict[int, int] = {}
        self._ahead: dict[int, tuple[int, ...]] = {}
        self._sample = np.zeros(1, SAMPLE)

    def __contains__(self, n: int) -> bool:
        return self._world.controller(n) == DIRECT

    def take(self, n: int) -> None:
        """Take control of an entity, as and where it is."""
        self._world.set_controller(n, DIRECT)
        self._speeds[n] = self._next_speeds[n] = self._world.entities["speed"][n]
        if self._world.entities["present"][n]:
            self.mount(n)

    def release_ego(self) -> None:
        """Hand the ego to its vehicle model."""
        self._leave_track(self._world.ego)
        self._world.set_controller(self._world.ego, VEHICLE_MODEL)

    def put(self, n: int, pose: Pose, match: Match = UNMATCHED) -> None:
        """Teleport it, and add it if it is absent. It keeps the speed that it last had."""
        self._world.place(n, pose, match)
        self._world.set_speed(n, self.speed(n))
        self.mount(n, match)

    def mount(self, n: int, match: Match = UNMATCHED) -> None:
        """Have it follow this lane, or else the nearest, from where it is. That ends any lane change or track."""
        self._leave_track(n)
        tick.mount(self._road, self._world.entities, self._states, n, match)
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
        pose = tick.slide(self._road, self._world.entities, self._states, n, ahead, offset)
        self._world.place(n, pose, self._world.match(n))

    def move_over(self, n: int, offset: float, shape: int, seconds: float = math.inf, metres: float = math.inf) -> None:
        self.drift(n, 0.0)
        set_lateral(self._states[n], self.match(n).offset, offset, shape, seconds, metres)

    def moving_over(self, n: int) -> bool:
        return bool(self._progress.item(n) < 1)

    def drift(self, n: int, rate: float) -> None:
        """End any lateral transition, and change its offset at this rate until told otherwise."""
        self._progress[n] = 1.0
        self.columns["lateral_speed"][n] = rate
        self.columns["yaw"][n] = 0.0

    def follow(self, n: int, ride: Ride, along: float) -> None:
        """Put it on a track, and add it if it is absent."""
        self.rides[n] = ride
        self._world.controls["trajectory"][n] = TIMED if ride.schedule else UNTIMED
        self.columns["along"][n] = along
        self._routes[n] = -1
        self.drift(n, 0.0)
        self.show_ride(n)

    def show_ride(self, n: int) -> None:
        """Put it where it is on its track."""
        ride = self.rides[n]
        if ride.schedule:
            self.columns["along"][n], speed = ride.due(self._world.time)
            self.set_speed(n, speed)
        self._aim(ride, n, self.columns["along"].item(n), self._next_speeds.item(n))
        pose = tick.pose_on_track(self._road, self._states, n, ride.track.pieces)
        self._world.place(n, pose, tick.nearest_lane(self._road, pose, self._world.matcher(n).kinds))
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
        """Move all but the ego by `step` ns. Return whether TIER IV's driver or the navigator has any entity."""
        world = self._world
        for n in self._ways:
            self._route(n)
        for n in self.rides:
            if n != world.ego and world.entities["present"].item(n):
                self._carry(world.entities, n, self._sample)
        return tick.advance(self._road, world.entities, world.controls, self._states, world.ego, step)

    def ego_samples(self, count: int) -> Array:
        """Move the ego's state by a tick, and return its motion in that many steps. Its model moves the entity."""
        ego = self._world.ego
        samples = np.zeros(count, SAMPLE)
        self._carry(copy_table(self._world.entities[: ego + 1]), ego, samples)
        return samples

    def _leave_track(self, n: int) -> None:
        if self.rides.pop(n, None):
            self._world.controls["trajectory"][n] = NO_TRAJECTORY

    def _carry(self, entities: Array, n: int, samples: Array) -> None:
        ride = self.rides.get(n)
        dt = to_seconds(self._world.step)
        if ride is not None:
            along = self.columns["along"].item(n)
            if ride.schedule:
                later, self._next_speeds[n] = ride.due(self._world.time + self._world.step)
            else:
                speed = self._next_speeds.item(n)
                later = along + ride.facing(speed) * (self._speeds.item(n) + speed) / 2 * dt
            if ride.closed and (laps := later // ride.track.length * ride.track.length):
                self.columns["along"][n] = along - laps
                later -= laps
            self._aim(ride, n, later, self._next_speeds.item(n))
        tick.carry(self._road, entities, self._states, n, ride.track.pieces if ride else _NO_PIECES, dt, samples)

    def _aim(self, ride: Ride, n: int, along: float, speed: float) -> None:
        self.columns["next_along"][n] = along
        self.columns["facing"][n] = ride.facing(speed)
        self.columns["heading"][n] = ride.track.heading_given(along)

    def _route(self, n: int) -> None:
        """Keep the lanes ahead filled, and start any lane change that the route needs."""
        if self._routes.item(n, 0) in (self._routed_from.get(n), -1) or n not in self:
            return
        here = self.match(n)
        ahead = self._lanes_from(n, here)
        lanes = self._world.map.description.lanes
        joined = next((k for k in range(1, len(ahead)) if ahead[k] not in lanes[ahead[k - 1]].successors), len(ahead))
        self._routes[n] = (ahead[:joined] + [-1] * ROUTE_LENGTH)[:ROUTE_LENGTH]
        self._routed_from[n] = here.lane
        self._ahead[n] = tuple(ahead)
        if joined == 1 < len(ahead) and self.columns["facing"][n] > 0:
            if self.moving_over(n) or self.columns["lateral_speed"][n]:
                del self._routed_from[n]  # It tries again in the next tick.
            elif beside := self._world.place_beside(n, ahead[1]):
                self.mount(n, beside)
                room = self._road.lanes["length"][beside.lane] - beside.s
                self.move_over(n, 0.0, CUBIC, metres=lane_change_length(self.speed(n), room))

    def _lanes_from(self, n: int, here: Match) -> list[int]:
        way = self._ways[n]
        lanes = self._world.map.description.lanes
        if isinstance(way, Way):
            ahead = way.lanes_from(here)
            if way.unreachable:
                self._world.warn(f"no route takes '{self._world.names[n]}' to lane {lanes[way.unreachable.lane].id}")
            return ahead
        ahead = [here.lane]
        while len(ahead) < _RANDOM_LANES and (choices := lanes[ahead[-1]].successors):
            ahead.append(choices[way.integers(len(choices))])
        return ahead
