"""All of a run that never changes: its map, its settings and its scenario."""

import math

from sim_nodes.core.clock import to_ns
from sim_nodes.core.immutable import Immutable
from sim_nodes.road.lanes import Pose
from sim_nodes.road.road_map import load_map
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.sources import LoadedScenario


class Model(Immutable):
    """Its times are in ns."""

    def __init__(self, settings: Settings, scenario: LoadedScenario | None) -> None:
        """Without a scenario, the run is on a bare map."""
        self.settings = settings
        self.scenario = scenario
        self.map = load_map(settings.run.map)
        self.has_ego = scenario is None or scenario.entities.has_ego
        self.ego_driver = settings.run.driver if self.has_ego else "none"
        self.is_level = not settings.run.consider_pose_by_road_slope  # Entities are shown without roll and pitch.
        self.step = to_ns(settings.run.step)
        self.substeps = settings.run.substeps
        self.control_period = to_ns(settings.stack.control_period)
        self.duration = to_ns(settings.pace.duration) or math.inf
        # A run that has a duration ends by that alone.
        can_time_out = scenario is not None and not settings.pace.duration
        self.timeout = to_ns(settings.pace.timeout) if can_time_out else math.inf

    def shown(self, pose: Pose) -> Pose:
        """Return an entity's pose as users are to see it."""
        return pose._replace(roll=0.0, pitch=0.0) if self.is_level else pose
