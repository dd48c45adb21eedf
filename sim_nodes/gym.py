"""The simulator as a Gymnasium environment, `sim_nodes/Drive-v0`. It needs the `gym` extra."""

import math
from typing import Any, NamedTuple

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
# An action at its limit commands these.
_MAX_STEERING = 0.6  # rad
_MAX_ACCELERATION = 3.0  # m/s²
_MAX_DECELERATION = 6.0  # m/s²

_LOOKAHEAD = (5.0, 10.0, 20.0, 40.0)  # The lane is observed at these distances ahead, in metres.
_NEIGHBOURS = 4
_LARGEST = 200.0  # Every number in an observation is clipped to this.
_TERMINAL_REWARDS = {"success": 100.0, "failure": -100.0}


class _Neighbour(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float


_NOBODY = _Neighbour(_LARGEST, 0.0, 0.0, 0.0)


class DriveEnv(gymnasium.Env[_Floats, _Floats]):
    """The task is to make progress along the lanes. Override `observe` and `reward` for a task of your own.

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
        steering, pedal = np.clip(action, -1.0, 1.0).tolist()
        acceleration = pedal * (_MAX_ACCELERATION if pedal > 0 else _MAX_DECELERATION)
        self.simulation.command(steering * _MAX_STEERING, acceleration, Gear.DRIVE)
        self.simulation.step(self._period)
        verdict, reason = self._verdict()
        terminated = verdict in _TERMINAL_REWARDS
        truncated = verdict is not None and not terminated
        info = {"verdict": verdict, "reason": reason} if verdict else {}
        return self.observe(), self.reward(verdict), terminated, truncated, info

    def observe(self) -> _Floats:
        """Return the speed, tyre angle, pitch and lane offset, the lane ahead, and the nearest entities.

        Positions and velocities are in the ego's axes.
        """
        ego = self.simulation.ego
        cos = math.cos(ego.heading)
        sin = math.sin(ego.heading)

        def in_ego_axes(x: float, y: float) -> tuple[float, float]:
            return (x - ego.x) * cos + (y - ego.y) * sin, (y - ego.y) * cos - (x - ego.x) * sin

        place = ego.lane_position
        values = [ego.speed, self.simulation.steering, ego.pitch, place.offset if place else 0.0]
        for distance in _LOOKAHEAD:
            values += in_ego_axes(*self._lane_ahead(place, distance)) if place else (0.0, 0.0)
        neighbours = []
        for other in self.simulation.entities.values():
            if other.name != ego.name:
                x, y = in_ego_axes(other.x, other.y)
                angle = other.heading - ego.heading
                neighbours.append(_Neighbour(x, y, other.speed * math.cos(angle), other.speed * math.sin(angle)))
        neighbours.sort(key=lambda neighbour: math.hypot(neighbour.x, neighbour.y))
        neighbours += [_NOBODY] * _NEIGHBOURS
        for neighbour in neighbours[:_NEIGHBOURS]:
            values += neighbour
        return np.clip(np.array(values, np.float32), -_LARGEST, _LARGEST)

    def reward(self, verdict: str | None) -> float:
        """Return the metres driven, less for being off the middle of the lane, and 100 either way for a verdict."""
        ego = self.simulation.ego
        offset = ego.lane_position.offset if ego.lane_position else 1.0
        return ego.speed * self._period * (1 - min(offset**2, 1.0)) + _TERMINAL_REWARDS.get(verdict or "", 0.0)

    def _verdict(self) -> tuple[str | None, str]:
        """Return the simulation's verdict and reason. A touch or leaving the lanes is a failure at once."""
        simulation = self.simulation
        if simulation.verdict is not None:
            return simulation.verdict, simulation.reason
        hit = [violation.what for violation in simulation.violations if violation.name == COLLISION]
        touched = hit or simulation.collisions(simulation.ego.name)
        if touched:
            return "failure", f"touched {touched[0]}"
        if simulation.ego.lane_position is None:
            return "failure", "left the lanes"
        return None, ""

    def _lane_ahead(self, place: LanePosition, distance: float) -> tuple[float, float]:
        """Return x and y of the lane's centre at this distance ahead, going straight on at each fork."""
        road = self.simulation.map
        lane = place.lane
        s = place.s + distance
        while s > road.length(lane):
            successor = road.tables.lanes["straight_on"][road.lane_index(lane)]
            if successor < 0:
                break
            s -= road.length(lane)
            lane = road.lane_ids[successor]
        pose = road.pose(LanePosition(lane, min(max(s, 0.0), road.length(lane))))
        return pose.x, pose.y


gymnasium.register("sim_nodes/Drive-v0", DriveEnv)
