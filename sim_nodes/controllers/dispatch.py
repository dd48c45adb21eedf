"""The controllers of one world, and the order in which they work in a tick."""

from typing import TYPE_CHECKING

from sim_nodes.controllers import tier4
from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.guidance import update_routes
from sim_nodes.controllers.navigator.navigators import Navigators, compile_navigator
from sim_nodes.core.clock import to_seconds
from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.world.bodies import DriverLimits
from sim_nodes.world.entities import NAVIGATOR, TIER4, Scene
from sim_nodes.world.world import World

if TYPE_CHECKING:  # A run without background traffic does not load its kernels.
    from sim_nodes.controllers.idm.traffic import Traffic


class Controllers:
    """The world's `controller` column says which of them has each entity."""

    def __init__(self, world: World, ego_driver: DriverSettings | None) -> None:
        """`ego_driver` is given if the built-in driver has the ego."""
        self.world = world
        self.ego_driver = ego_driver
        self.direct: DirectController | None = None
        self.navigators = Navigators()
        self.traffic: Traffic | None = None
        world.on_remove.append(self.navigators.halt)

    def add_traffic(self, traffic: "Traffic") -> None:
        self.traffic = traffic
        traffic.attach(self.world)

    def assign(self, n: int, driver_limits: DriverLimits) -> None:
        """Give an entity's driver these limits. They may put the navigator in charge, or take it off."""
        world = self.world
        world.set_driver_limits(n, driver_limits)
        self.navigators.assign(n, world.bodies[n], driver_limits.navigation)
        if driver_limits.navigation:
            world.set_controller(n, NAVIGATOR)
            compile_navigator(world.map.tables)
            if route_plan := world.route_plans.pop(n, None):
                self.navigators.send(n, [pose_on_lane(world.map.tables, *route_plan.goal, 0.0)], False)
        elif world.controller(n) == NAVIGATOR:
            world.set_controller(n, TIER4)
            world.rejoin_lanes(n)

    def decide(self) -> None:
        """Make the choices that the ego's driver must know of: routes, and who goes first at junctions."""
        world = self.world
        update_routes(world)
        if self.traffic:
            before = self.traffic.lane_changes
            self.traffic.decide(world.signals, world.time, world.step)
            world.lane_changes += self.traffic.lane_changes - before

    def scene_for_ego(self) -> Scene:
        """Return a copy of what the ego's driver needs to see."""
        return self.traffic.around_ego(self.world.scene()) if self.traffic else self.world.copy_scene()

    def ego_override(self, count: int) -> Array | None:
        """Return the ego's motion over the coming tick in that many steps, unless its model is to move it."""
        ego = self.world.ego
        if ego in self.world.followers:
            return self.world.trajectory_samples(ego, count)
        if self.direct and ego in self.direct:
            return self.direct.ego_samples(count)
        return None

    def advance(self, end: int) -> None:
        """Move everything but the ego to the time `end`."""
        world = self.world
        step = end - world.time
        has_drivers = len(world.entities) > 1 or not world.has_ego
        if self.direct:
            has_drivers = self.direct.advance(step)
        if has_drivers:
            scene = world.scene()
            for warning in self.navigators.advance(world.map.tables, scene, to_seconds(step)):
                world.warn(warning)
            tier4.advance(world.map.tables, scene, step)
        if self.traffic:
            self.traffic.advance(world.time, step)
        if world.followers:
            world.follow_trajectories(end)
        world.time = end
