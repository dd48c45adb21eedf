"""Actions that say where an entity is and where it goes: teleports, routes and trajectories."""

from sim_nodes.core.errors import InvalidScenarioError, ScenarioAbortedError
from sim_nodes.core.lull import Lull
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.scenario.actions.task import LATERAL_DOMAIN, LONGITUDINAL_DOMAIN, PrivateTask, stop_refused
from sim_nodes.scenario.actions.trailers import bring_trailers_along
from sim_nodes.scenario.actor import Actor
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.entities import route_options_of
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.positions.place import Place, goal_on_lane
from sim_nodes.scenario.route_strategies import detour
from sim_nodes.scenario.stack import OutsideStack, RouteOptions


class TeleportAction(PrivateTask):
    """It adds an entity that is absent, and so serves for AddEntityAction too. It ends any lateral action."""

    domains = (LATERAL_DOMAIN,)
    needs_presence = False
    moves_a_trailer = True

    def __init__(self, action: model.TeleportAction | model.AddEntityAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._position = locator(context, action.position)

    def start(self) -> None:
        if isinstance(self.element, model.AddEntityAction) and self.actor.present:
            self.give_up(f"'{self.actor.name}' is in the world already")
        else:
            super().start()

    def begin(self) -> None:
        place = self._position.require(self.element, self.actor.n)
        self.actor.teleport(place.pose, place.match)
        bring_trailers_along(self.context)


class AssignRouteAction(PrivateTask):
    """It serves for AcquirePositionAction too, whose goal is a route of one waypoint."""

    def __init__(self, action: model.AcquirePositionAction | model.AssignRouteAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        positions = action.waypoints if isinstance(action, model.AssignRouteAction) else (action.position,)
        self._closed = isinstance(action, model.AssignRouteAction) and action.closed
        self._waypoints = [(position, locator(context, position)) for position in positions]
        self._strategies = action.strategies if isinstance(action, model.AssignRouteAction) else ()
        self._options = action.options

    def begin(self) -> None:
        actor = self.actor
        places = []
        for position, waypoint in self._waypoints:
            place = waypoint.require(self.element, actor.n)
            if actor.follows_lanes:
                place = place._replace(match=goal_on_lane(self.context, place, self.world.matcher(actor.n)))
                if place.match.lane < 0:
                    raise aborted(position, f"this goal of '{actor.name}' is on no lane")
            places.append(place)
        if self._strategies:
            places = self._with_detours(places)
        actor.assign_route(places, self._closed)
        stack = self.context.outside_stack
        if stack and self.world.is_ego(actor.n):
            stack.route_options = self._route_options(stack, places)

    def _with_detours(self, places: list[Place]) -> list[Place]:
        """Add waypoints, so that whoever takes the shortest way through them all keeps to the strategies."""
        road_map = self.world.map
        matcher = self.world.matcher(self.actor.n)
        goals = [goal_on_lane(self.context, place, matcher) for place in places]
        found = []
        for k, place in enumerate(places):
            found.append(place)
            onward = (k + 1) % len(places)
            if onward or self._closed:
                matches = detour(road_map, goals[k], goals[onward], self._strategies[onward], self.world.seed)
                found += [Place(pose_on_lane(road_map.tables, *match, 0.0), match) for match in matches]
        return found

    def _route_options(self, stack: OutsideStack, places: list[Place]) -> RouteOptions:
        given = {parameter.name: bool(self.context.value_of(parameter)) for parameter in self._options}
        given |= route_options_of(stack.controller)
        lanelet_ids = self._lanelet_ids(places) if given.get(model.ROUTING_BY_LANE_IDS) else ()
        return RouteOptions(given.get(model.GOAL_MODIFICATION, False), lanelet_ids)

    def _lanelet_ids(self, places: list[Place]) -> tuple[int, ...]:
        """Return the shortest way from the ego's lanelet through those of the places."""
        road_map = self.world.map
        option = model.ROUTING_BY_LANE_IDS
        if road_map.opendrive:
            raise aborted(self.element, f"{option} needs a Lanelet2 map")
        matcher = self.world.matcher(self.actor.n)
        lanes = [self.actor.match.lane]
        stops = [*places, places[0]] if self._closed else places
        for place in stops:
            goal = goal_on_lane(self.context, place, matcher).lane
            if lanes[-1] < 0 or goal < 0:
                raise aborted(self.element, f"{option} needs the ego and each waypoint to be on a lanelet")
            chain = road_map.router.chain(lanes[-1], goal, lane_changes=True)
            if chain is None:
                raise aborted(self.element, f"{option}: no way leads to lanelet {road_map.description.lanes[goal].id}")
            lanes += chain[1:]
        # A two-way lanelet is two lanes of ours.
        return tuple(int(road_map.description.lanes[lane].id.removesuffix(":reverse")) for lane in lanes)


class RandomRouteAction(PrivateTask):
    def begin(self) -> None:
        self.actor.roam()


class FollowTrajectoryAction(PrivateTask):
    reaches_a_stack = True

    def __init__(self, action: model.FollowTrajectoryAction, context: Context, n: int) -> None:
        super().__init__(action, context, n)
        self._trajectory = action
        self._prepare(self.actor)

    def _prepare(self, actor: Actor) -> None:
        self._tracker = actor.trajectory_tracker(self._trajectory)
        self.needs_presence = not self._tracker.adds_entity
        self.domains = (LATERAL_DOMAIN, LONGITUDINAL_DOMAIN) if self._tracker.sets_speed else (LATERAL_DOMAIN,)

    def start(self) -> None:
        actor = self.context.actors[self.actor.n]
        if actor.has_driver != self.actor.has_driver:  # It has come under direct control, or has left it.
            try:
                self._prepare(actor)
            except InvalidScenarioError as error:
                raise ScenarioAbortedError(str(error)) from None
        super().start()

    def begin(self) -> None:
        self._tracker.start()
        stop_refused(self.context, self.actor.n)

    def proceed(self) -> bool:
        done = self._tracker.advance()
        if self._tracker.interrupted:
            self.stop()
        return done

    def can_sleep(self, lull: Lull) -> bool:
        return self._tracker.can_sleep(lull)

    def release(self) -> None:
        self._tracker.release()
