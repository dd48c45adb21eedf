"""Actions that say where an entity is and where it goes: teleports, routes and trajectories."""

import itertools
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.seeds import stream_seed
from sim_nodes.scenario.actions.literal.actor import LATERAL, LONGITUDINAL, Command
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.model.positions import Position
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.positions.place import goal_on_lane, located
from sim_nodes.scenario.positions.tracks import TrackMaker
from sim_nodes.traffic.scripted.way import Way
from sim_nodes.traffic.trajectory.track import Ride


class Teleport(Command):
    """It ends any lateral action. Adding an entity that is there already does nothing."""

    domains = (LATERAL,)

    def __init__(self, action: model.TeleportAction | model.AddEntityAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action, self._locate, self._needs_presence = action, locator(context, action.position), False

    def start(self) -> None:
        if isinstance(self._action, model.AddEntityAction) and self.actor.present:
            self.give_up(f"'{self.actor.name}' is in the world already")
        else:
            super().start()

    def begin(self) -> None:
        place = located(self.context, self._action, self._locate, self.actor.n)
        if self.actor.is_puppet and self.world.puppets:
            self.world.puppets.put(self.actor.n, *place)
        else:
            self.world.place(self.actor.n, *place)


class Route(Command):
    domains = ()

    def __init__(self, action: Element, waypoints: Sequence[Position], closed: bool, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._waypoints, self._closed = waypoints, closed
        self._locators = [locator(context, position) for position in waypoints]

    def begin(self) -> None:
        context, world, n = self.context, self.world, self.actor.n
        places = [located(context, self._element, locate, n) for locate in self._locators]
        goals = [goal_on_lane(context, place, world.matcher(n)) for place in places]
        for goal, position in zip(goals, self._waypoints, strict=True):
            if goal.lane < 0:
                raise aborted(position, f"this goal of '{self.actor.name}' is on no lane")
        assert world.puppets
        way = Way(world.map, goals, self._closed, self.actor.match)
        if context.ego_control and world.is_ego(n):
            context.ego_control.send_to(way.ahead, self._closed)
        world.puppets.send(n, way)


class RandomRoute(Task):
    def __init__(self, context: Context, n: int) -> None:
        self._world, self._n = context.world, n
        self._random = np.random.default_rng(stream_seed(context.world.seed, f"{context.world.names[n]} route"))

    def start(self) -> None:
        assert self._world.puppets
        self._world.puppets.send(self._n, self._random)


class FollowTrajectory(Command):
    """The entity is put at the start. With times it is in charge of the speed too, and without it leaves that be."""

    reaches_a_stack = True

    def __init__(self, action: model.FollowTrajectoryAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._action, self._needs_presence = action, False
        self._make = TrackMaker(context, action, action.shape, action.closed, locator)
        timed = [(k, time) for k, time in enumerate(self._make.times) if time is not None and action.timing]
        if any(later < time for (_, time), (_, later) in itertools.pairwise(timed)):
            raise action.error("the times of its trajectory must not fall")
        if action.timing and (len(timed) < 2 or timed[0][1] == timed[-1][1]):
            context.warn(
                f"{action.error('it has a Timing, but its trajectory has no span of times')}; it keeps its speed"
            )
            timed = []
        self._timed = timed
        self.domains = (LATERAL, LONGITUDINAL) if timed else (LATERAL,)

    def begin(self) -> None:
        action, world, n, control = self._action, self.world, self.actor.n, self.context.ego_control
        track = self._make(world.matcher(n), world.pose(n) if self.actor.present else None)
        if track is None:
            raise aborted(action, "its trajectory is relative to an entity that is not in the world")
        ride = self._ride = Ride(track, action.closed)
        along = min(action.initial_distance_offset, track.length)
        if action.timing and self._timed:
            times = [action.timing.offset + action.timing.scale * time for _, time in self._timed]
            times, stations = track.timetable([k for k, _ in self._timed], times)
            if action.timing.domain_absolute_relative == "relative":
                skipped = float(np.interp(along, stations, times)) - times[0] if along else 0.0
                times = [time + to_seconds(world.time) - skipped for time in times]
            eases = action.following_mode == "follow" and isinstance(action.shape, tuple)
            ride.keep_times(times, stations, self.actor.speed if eases else None)
        self.context.tracks[n], self._near = track, along
        assert world.puppets
        if control and world.is_ego(n) and not control.begin_ride(ride):
            return
        world.puppets.follow(n, ride, along)

    def proceed(self) -> bool:
        ride, n, puppets = self._ride, self.actor.n, self.world.puppets
        assert puppets
        if puppets.rides.get(n) is ride:
            if self.context.initialising:  # it may have been given a speed since, which says how it faces
                puppets.show_ride(n)
            along, onward = puppets.columns["along"].item(n), ride.facing(self.actor.speed) * self.actor.speed
        elif self.actor.is_puppet:  # it has been put somewhere else
            self.stop()
            return False
        else:
            x, y, *_ = self.world.pose(n)
            along = self._near = ride.track.foot(x, y, self._near)[0]
            onward = self.actor.speed
        if ride.closed:
            return False
        if ride.schedule:
            done = to_seconds(self.world.time) >= ride.schedule[-1] - 1e-9
        else:
            done = along >= ride.track.length - 1e-9 if onward >= 0 else along <= 0
        if done:
            self.let_go()
        return done

    def let_go(self) -> None:
        n, puppets = self.actor.n, self.world.puppets
        self.context.tracks.pop(n, None)
        if puppets and puppets.rides.get(n) is self._ride:
            puppets.mount(n)
        if self.context.ego_control and self.world.is_ego(n):
            self.context.ego_control.end_ride()
