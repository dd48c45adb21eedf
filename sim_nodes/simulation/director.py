"""The stage of `entity_simulator`: it fills the world, lets the scenario act on it, and says when the run is over."""

import math
from collections.abc import Callable

from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.core.clock import to_ns
from sim_nodes.evaluation.evaluator import Evaluator
from sim_nodes.evaluation.silence import Silence
from sim_nodes.road.lanes import Pose, pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenario.entities import body_of
from sim_nodes.scenario.lights import Bulb
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.scenario.runner import StoryboardRunner
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.simulation.editing import Editor
from sim_nodes.simulation.journal import Journal
from sim_nodes.simulation.models import handling_of
from sim_nodes.simulation.records import SensorChanges
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.sources import Script
from sim_nodes.world import starts
from sim_nodes.world.bodies import vehicle_body
from sim_nodes.world.entities import NO_EGO, ROAMING
from sim_nodes.world.routes import lane_reach
from sim_nodes.world.signals import AMBER, ASPECTS, GREEN, RED, DefaultCycle
from sim_nodes.world.world import World

EGO = "ego"
_BULBS = {aspect: frozenset([Bulb(name)]) for aspect, name in ((GREEN, "green"), (AMBER, "yellow"), (RED, "red"))}


class Director:
    def __init__(
        self, road_map: RoadMap, settings: Settings, script: Script | None, log: Callable[[str], None]
    ) -> None:
        run = settings.run
        self.settings = settings
        bodies = [body_of(o) for o in script.cast.objects] if script else [vehicle_body(EGO, settings.vehicle)]
        if script and script.cast.has_ego and settings.vehicle.ego_size == "settings":
            bodies[0] = vehicle_body(bodies[0].name, settings.vehicle)
        has_ego = not script or script.cast.has_ego
        ego_driver = settings.driving if has_ego and run.driver == "builtin" else None
        self._population = None
        if run.traffic:
            from sim_nodes.controllers.idm.population import Population  # its kernels take time to load

            self._population = Population(road_map, bodies, run.traffic, run.pedestrians_per_car, run.seed, ego_driver)
            bodies += self._population.bodies
        self.world = World(road_map, bodies, run.seed, to_ns(run.step), ego=0 if has_ego else NO_EGO)
        self.controllers = Controllers(self.world, ego_driver)
        if self._population:
            self.controllers.add_traffic(self._population.traffic)
        self.journal = Journal()
        self.editor = Editor(self.controllers, self.journal)
        self.stack = OutsideStack(self.world) if self.ego_driver == "external" else None
        self._play = None
        if script:
            self._play = StoryboardRunner(
                script.scenario, script.cast, script.dialect, self.controllers, self.stack, log
            )
        subjects = len(script.cast.objects) if script and not has_ego else 1
        self.evaluator = Evaluator(self.world, settings.criteria, subjects, self.stack, self._silence())
        self._cycle = DefaultCycle(road_map) if self.controllers.traffic or not script else None
        self._end = to_ns(settings.pace.duration) or math.inf
        self._timeout = to_ns(settings.pace.timeout) if script else math.inf

    @property
    def ego_driver(self) -> str:
        return self.settings.run.driver if self.world.has_ego else "none"

    @property
    def play(self) -> StoryboardRunner | None:
        return self._play

    @property
    def sensor_changes(self) -> SensorChanges:
        return tuple(self._play.sensor_changes.items()) if self._play else ()

    def seen_pose(self, n: int) -> Pose:
        pose = self.world.pose(n)
        return pose if self.settings.run.consider_pose_by_road_slope else pose._replace(roll=0.0, pitch=0.0)

    def lights(self, channel: str) -> list[tuple[frozenset[Bulb], float]]:
        """Return the bulbs of each of the map's signals on one channel, and a detector's confidence in them."""
        cycled = [(_BULBS.get(aspect & ASPECTS, frozenset()), 1.0) for aspect in self.world.signals.tolist()]
        if not self._play:
            return cycled
        shown = self._play.lights.shown(channel)
        if self._cycle and channel.startswith("conventional"):
            return [own if own[0] else other for own, other in zip(shown, cycled, strict=True)]
        return shown

    def start(self) -> Outcome | None:
        """Put every entity in its place."""
        world = self.world
        outcome = self._play.start() if self._play else None
        self._cycle_lights()
        if not self._play:
            reach = lane_reach(world.map, handling_of(self.settings).max_curvature)
            self._roam(world.ego, *starts.ego_start(world.map, reach))
        if self._population:
            self._population.settle(world)
        return outcome

    def update(self) -> Outcome | None:
        """Act on the world as it is now. Return the outcome if the run ends here."""
        world = self.world
        if self._play and (outcome := self._play.update()):
            return outcome
        self._cycle_lights()
        if world.time >= self._end:
            return "success", "ran for its duration"
        if world.time >= self._timeout and self._end == math.inf:
            return "timeout", f"nothing ended the scenario within {self.settings.pace.timeout:g} s"
        self.controllers.decide()
        return None

    def conclude(self, outcome: Outcome) -> Outcome:
        return self.evaluator.conclude(outcome, self._play.awaited_incidents if self._play else ())

    def _silence(self) -> Silence | None:
        settings = self.settings
        is_awaited = settings.stack.wait_for_stack or settings.stack.lockstep
        return Silence(self.stack, to_ns(settings.commands.command_timeout), is_awaited) if self.stack else None

    def _cycle_lights(self) -> None:
        if cycle := self._cycle:
            world = self.world
            world.signals = cycle.fill_in(world.signals, world.time) if self._play else cycle.aspects(world.time)

    def _roam(self, n: int, lane: int, s: float) -> None:
        self.world.place(n, pose_on_lane(self.world.map.tables, lane, s, 0.0, 0.0), Match(lane, s, 0.0))
        self.world.set_first_mode(n, ROAMING)
