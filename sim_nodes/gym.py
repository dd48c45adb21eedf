"""The simulator as a Gymnasium environment, `sim_nodes/Drive-v0`. It needs the `gym` extra."""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.evaluation.criteria import COLLISION
from sim_nodes.road.road_map import LanePosition
from sim_nodes.simulation.api import Simulation
from sim_nodes.vehicle.commands import Gear

__all__ = ["DriveEnv"]

_Floats = NDArray[np.float32]
_STEERING, _PUSH, _BRAKE = 0.6, 3.0, 6.0  # rad and m/s² of an action at its limit
_AHEAD = (5.0, 10.0, 20.0, 40.0)  # m along the lanes
_NEIGHBOURS = 4
_LARGEST = 200.0  # of any number in an observation
_ENDINGS = {"success": 100.0, "failure": -100.0}


class DriveEnv(gymnasium.Env[_Floats, _Floats]):
    """Keep the ego on the lanes and get on. Override `observe` and `reward` for a task of your own.

    `period` is the simulated time of one action. All other arguments are those of `Simulation`.
    """

    def __init__(self, period: float = 0.1, **settings: Any) -> None:
        self.simulation = Simulation(**{"driver": "external", **settings})
        self._period = period
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, self.observe().shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.simulation.reset(seed=int(self.np_random.integers(2**32)))
        return self.observe(), {}

    def step(self, action: _Floats) -> tuple[_Floats, float, bool, bool, dict[str, Any]]:
        if np.shape(action) != (2,):
            raise InvalidCommandError(f"refused: the action has the shape {np.shape(action)}; expected (2,)")
        simulation, (steering, pedal) = self.simulation, np.clip(action, -1.0, 1.0).tolist()
        simulation.command(steering * _STEERING, pedal * (_PUSH if pedal > 0 else _BRAKE), Gear.DRIVE)
        simulation.step(self._period)
        verdict, reason = simulation.verdict, simulation.reason
        hit = [violation.what for violation in simulation.violations if violation.name == COLLISION]
        if verdict is None and (others := hit or simulation.collisions(simulation.ego.name)):
            verdict, reason = "failure", f"touched {others[0]}"
        elif verdict is None and simulation.ego.lane_position is None:
            verdict, reason = "failure", "left the lanes"
        info = {"verdict": verdict, "reason": reason} if verdict else {}
        return self.observe(), self.reward(verdict), verdict in _ENDINGS, verdict not in (None, *_ENDINGS), info

    def observe(self) -> _Floats:
        """Speed, tyre angle, pitch, lane offset; the lane ahead; and the nearest entities. All in the ego's axes."""
        ego = self.simulation.ego
        cos, sin = math.cos(ego.heading), math.sin(ego.heading)

        def seen(x: float, y: float) -> tuple[float, float]:
            return (x - ego.x) * cos + (y - ego.y) * sin, (y - ego.y) * cos - (x - ego.x) * sin

        place = ego.lane_position
        values = [ego.speed, self.simulation.steering, ego.pitch, place.offset if place else 0.0]
        for distance in _AHEAD:
            values += seen(*self._lane_ahead(place, distance)) if place else (0.0, 0.0)
        others = [
            (*seen(e.x, e.y), e.speed * math.cos(e.heading - ego.heading), e.speed * math.sin(e.heading - ego.heading))
            for e in self.simulation.entities.values()
            if e.name != ego.name
        ]
        others = sorted(others, key=lambda other: math.hypot(*other[:2])) + [(_LARGEST, 0.0, 0.0, 0.0)] * _NEIGHBOURS
        values += [value for other in others[:_NEIGHBOURS] for value in other]
        return np.clip(np.array(values, np.float32), -_LARGEST, _LARGEST)

    def reward(self, verdict: str | None) -> float:
        """The metres driven, less for being off the middle of the lane, and 100 either way for a verdict."""
        ego = self.simulation.ego
        offset = ego.lane_position.offset if ego.lane_position else 1.0
        return ego.speed * self._period * (1 - min(offset**2, 1.0)) + _ENDINGS.get(verdict or "", 0.0)

    def _lane_ahead(self, place: LanePosition, distance: float) -> tuple[float, float]:
        """At a fork it goes straight on."""
        road, lane, s = self.simulation.map, place.lane, place.s + distance
        while s > road.length(lane) and (after := road.tables.lanes["straight_on"][road.lane_index(lane)]) >= 0:
            lane, s = road.lane_ids[after], s - road.length(lane)
        return road.pose(LanePosition(lane, min(max(s, 0.0), road.length(lane))))[:2]


gymnasium.register("sim_nodes/Drive-v0", DriveEnv)
