"""How a run ended."""

import dataclasses
import json
from pathlib import Path

from sim_nodes.simulation.settings import RunSettings


@dataclasses.dataclass(frozen=True)
class Result:
    scenario: str  # or the map, where there is no scenario
    variant: int
    verdict: str
    reason: str
    sim_time: float = 0.0
    wall_time: float = 0.0
    steps: int = 0
    entity_steps: int = 0
    driver: str = "none"  # of the ego: builtin, external, or none where there is no ego
    ego_distance: float = 0.0  # m
    modifiers: dict[str, str] = dataclasses.field(default_factory=dict)
    collisions: int = 0
    lane_changes: int = 0
    least_distance: float | None = None  # m, from the ego, or without one from any of the scenario's entities
    least_time_to_collision: float | None = None  # s

    @classmethod
    def before_start(cls, run: RunSettings, verdict: str, reason: str) -> "Result":
        return cls(run.scenario or run.map, run.variant, verdict, reason)

    @property
    def name(self) -> str:
        return Path(self.scenario).stem + (f"_{self.variant}" if self.modifiers or self.variant else "")

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    def summary(self) -> str:
        pace = f" ({self.sim_time / self.wall_time:.1f} times real time)" if self.sim_time and self.wall_time else ""
        ego = f"; the {self.driver} driver took the ego {self.ego_distance:.0f} m" if self.driver != "none" else ""
        run = f"{self.sim_time:g} s simulated in {self.wall_time:.2f} s{pace}{ego}"
        return f"{self.verdict}: {self.reason}. {run}.{self._margins()}"

    def _margins(self) -> str:
        if self.least_distance is None:
            return ""
        time = "none" if self.least_time_to_collision is None else f"{self.least_time_to_collision:.2f} s"
        distance = f"{self.least_distance:.2f} m"
        return f" Collisions {self.collisions}, least distance {distance}, least time to collision {time}."
