"""Who moves the ego: the scenario, or once its controller is active, its vehicle model and its driver."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model.actions import ActivateControllerAction
from sim_nodes.traffic.bodies import Manner
from sim_nodes.traffic.itinerary import Itinerary
from sim_nodes.traffic.scripted import rails
from sim_nodes.traffic.scripted.puppets import Puppets
from sim_nodes.traffic.trajectory.track import Ride

_SPACING = 5.0  # m between the points at which a trajectory is matched to the lanes
_FARTHEST_GOAL, _BEFORE_THE_END = 10_000.0, 10.0  # m


class EgoControl:
    def __init__(self, context: Context, puppets: Puppets) -> None:
        self._context, self._world, self._puppets = context, context.world, puppets
        self.awaits_activation = False  # the scenario has an action for it; otherwise it is active after Init
        self._lateral = self._longitudinal = False
        self._ride: Ride | None = None
        self._blind = False  # Its controller says so.
        self._last_activation: ActivateControllerAction | None = None
        if context.outside_stack:
            context.outside_stack.expects_goal = True
            context.watchers.append(self._require_both_domains)

    def assign(self, manner: Manner) -> None:
        """Give the ego's driver the limits of a controller."""
        self._blind = manner.blind
        self._world.set_manner(0, manner._replace(blind=manner.blind or (self._lateral and not self._longitudinal)))

    def activate(self, action: ActivateControllerAction) -> None:
        self._lateral = self._lateral if action.lateral is None else action.lateral
        self._longitudinal = self._longitudinal if action.longitudinal is None else action.longitudinal
        self._last_activation = action
        self.update()
        if not self._context.initialising:
            self._give_a_goal()

    def end_init(self) -> None:
        if not self.awaits_activation:
            self._lateral = self._longitudinal = True
        self.update()
        self._give_a_goal()

    def update(self) -> None:
        """A trajectory with times goes before the controller. One without them becomes its route."""
        world, puppets, ride = self._world, self._puppets, self._ride
        if self._context.initialising:
            return
        driven = (self._lateral or self._longitudinal) and not (ride and ride.schedule)
        if driven:
            world.set_manner(0, world.manner(0)._replace(blind=self._blind or not self._longitudinal))
        if driven and 0 in puppets:
            if puppets.speed(0):
                world.aim_for(0, puppets.speed(0))
            along = puppets.columns["along"].item(0)
            puppets.release(0)
            if ride:
                self._route_along(ride, along)
        elif not driven and 0 not in puppets:
            puppets.take(0)

    def begin_ride(self, ride: Ride) -> bool:
        """Return whether the ego is to be carried along it."""
        self._ride = ride
        self.update()
        if 0 not in self._puppets and not self._world.ego_present:
            self._world.place(0, ride.track.pose(0.0))
        if 0 not in self._puppets:
            self._route_along(ride, 0.0)
        return 0 in self._puppets

    def end_ride(self) -> None:
        self._ride = None
        self.update()

    def send_to(self, goals: Sequence[Match], closed: bool) -> None:
        """The built-in driver goes on from the last goal, as any entity does."""
        world = self._world
        if stack := self._context.outside_stack:
            stack.route = tuple(pose_on_lane(world.map.tables, *goal, 0.0) for goal in [*goals, *goals[:closed]])
        else:
            world.itineraries[0] = Itinerary(world.map, [goal._replace(offset=0.0) for goal in goals], closed, False)

    def _require_both_domains(self) -> None:
        """This is checked a tick later, since two actions may activate a domain each."""
        if self._last_activation and self._lateral != self._longitudinal:
            active = "lateral" if self._lateral else "longitudinal"
            raise aborted(self._last_activation, f"only {active} is active; an outside stack needs both, or neither")

    def _give_a_goal(self) -> None:
        """A stack such as Autoware does nothing without one, so "keep your lane" becomes a goal far along it."""
        stack, here, chart = self._context.outside_stack, self._world.match(0), self._context.chart
        if stack and not stack.route and here.lane >= 0:
            lanes, room = [here.lane], chart.lengths[here.lane] - here.s
            straight_on = self._world.map.tables.lanes["straight_on"].tolist()
            while room < _FARTHEST_GOAL and straight_on[lanes[-1]] not in (-1, *lanes):
                lanes.append(straight_on[lanes[-1]])
                room += chart.lengths[lanes[-1]]
            ahead = min(max(room - _BEFORE_THE_END, room / 2), _FARTHEST_GOAL)
            if goal := self._world.map.ruler.carried_over(here.lane, here.s + ahead):
                self.send_to([Match(*goal, 0.0)], False)

    def _route_along(self, ride: Ride, along: float) -> None:
        """Lanes overlap in a junction, so only those outside say where it goes."""
        road_map, last = self._world.map, {}
        for s in [*np.arange(along + _SPACING, ride.track.length, _SPACING), ride.track.length]:
            pose = ride.track.pose(s)
            match = rails.nearest_lane(road_map.tables, pose, self._world.matcher(0).kinds)
            lane = road_map.description.lanes[match.lane]
            with_it = match.lane >= 0 and np.cos(pose.heading - self._context.chart.heading(match)) > 0.7
            if with_it and not lane.junction and not lane.turn:
                last[match.lane] = match
        if last:
            self.send_to(list(last.values()), ride.closed)
