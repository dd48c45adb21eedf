"""The simulator as a Gymnasium environment, `sim_nodes/Drive-v0`. It needs the `gym` extra."""

import math
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sim_nodes.core.errors import InvalidCommandError, InvalidSettingError
from sim_nodes.gym.picture import from_above
from sim_nodes.gym.route import RouteAhead
from sim_nodes.gym.starts import StartingPlaces
from sim_nodes.simulation.api import Simulation
from sim_nodes.simulation.vehicle_plugin import handling_of
from sim_nodes.vehicle.commands import Gear
from sim_nodes.world.routes import lane_reach
from sim_nodes.world.signals import AMBER, GREEN, RED, STOP_SIGN

__all__ = ["DriveEnv"]

_Floats = NDArray[np.float32]
# An action at its limit commands these.
_MAX_STEERING = 0.6  # rad
_MAX_ACCELERATION = 3.0  # m/s²
_MAX_DECELERATION = 6.0  # m/s²

_LOOKAHEAD = (5.0, 10.0, 20.0, 40.0)  # The route is observed at these distances ahead, in metres.
_NEIGHBOURS = 4
_LARGEST = 200.0  # Every number in an observation is clipped to this.
_TERMINAL_REWARDS = {"success": 100.0, "failure": -100.0}
_EPISODE = 60.0  # On a bare map, an episode lasts this many seconds unless `duration` says otherwise.


class _Neighbour(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float


_NOBODY = _Neighbour(_LARGEST, 0.0, 0.0, 0.0)


class _Ending(NamedTuple):
    verdict: str
    reason: str
    is_terminal: bool  # The agent has brought it about. Otherwise the episode is only cut short.


class DriveEnv(gymnasium.Env[_Floats, _Floats]):
    """The task is to make progress along the route. Override `observe` and `reward` for a task of your own.

    `period` is the simulated time of one action. All arguments after `random_start` are those of `Simulation`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012, since Gymnasium declares it so.

    def __init__(
        self, period: float = 0.1, render_mode: str | None = None, random_start: bool = True, **settings: Any
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InvalidSettingError(f"render_mode: got {render_mode!r:.40}; expected 'rgb_array' or None")
        if not 0 < period < math.inf:
            raise InvalidSettingError(f"period: got {period}; expected a positive number of seconds")
        settings = {"driver": "external", **settings}
        self.simulation = Simulation(**settings)
        given = self.simulation._settings
        self._is_bare = not given.run.scenario
        if self._is_bare and not given.pace.duration:
            settings["duration"] = _EPISODE
            self.simulation = Simulation(**settings)
        self._period = period
        self._reach = lane_reach(self.simulation.map, handling_of(given).max_curvature)
        self._starts = StartingPlaces(self.simulation.map, self._reach) if self._is_bare and random_start else None
        self._begin_route()
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": 1 / period}
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, self.observe().shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Floats, dict[str, Any]]:
        if options:
            raise InvalidSettingError(f"options: got {next(iter(options))!r:.40}; reset takes none")
        super().reset(seed=seed)
        self.simulation.reset(seed=int(self.np_random.integers(2**32)))
        if self._starts and (pose := self._starts.draw(self.simulation._world, self.np_random)):
            self.simulation.teleport(pose.x, pose.y, pose.heading, z=pose.z)
        self._begin_route()
        return self.observe(), {}

    def step(self, action: _Floats) -> tuple[_Floats, float, bool, bool, dict[str, Any]]:
        if np.shape(action) != (2,):
            raise InvalidCommandError(f"refused: the action has the shape {np.shape(action)}; expected (2,)")
        steering, pedal = np.clip(action, -1.0, 1.0).tolist()
        acceleration = pedal * (_MAX_ACCELERATION if pedal > 0 else _MAX_DECELERATION)
        self.simulation.command(steering * _MAX_STEERING, acceleration, Gear.DRIVE)
        self.simulation.step(self._period)
        self._route.update(self._period)
        ending = self._ending()
        if ending is None:
            return self.observe(), self.reward(None), False, False, {}
        reward = self.reward(ending.verdict if ending.is_terminal else None)
        info = {"verdict": ending.verdict, "reason": ending.reason}
        return self.observe(), reward, ending.is_terminal, not ending.is_terminal, info

    def render(self) -> Any:
        """Return the ego's surroundings from above, with its heading up, or None without a `render_mode`."""
        return from_above(self.simulation._world, self._route) if self.render_mode else None

    def observe(self) -> _Floats:
        """Return the ego's own state, the route ahead, the nearest entities, and then the rules that lie ahead.

        Positions and velocities are in the ego's axes.
        """
        ego = self.simulation.ego
        cos = math.cos(ego.heading)
        sin = math.sin(ego.heading)

        def in_ego_axes(x: float, y: float) -> tuple[float, float]:
            return (x - ego.x) * cos + (y - ego.y) * sin, (y - ego.y) * cos - (x - ego.x) * sin

        route = self._route
        place = ego.lane_position
        values = [ego.speed, self.simulation.steering, ego.pitch, place.offset if place else 0.0]
        for distance in _LOOKAHEAD:
            values += in_ego_axes(*route.point(distance)) if route.is_known else (0.0, 0.0)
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
        values.append(route.line.gap)
        values += [float(route.line.aspect == aspect) for aspect in (GREEN, AMBER, RED, STOP_SIGN)]
        values += route.speed_limit, route.distance_left
        return np.clip(np.array(values, np.float32), -_LARGEST, _LARGEST)

    def reward(self, verdict: str | None) -> float:
        """Return the metres driven, less for being off the middle of the lane, and 100 either way for a verdict."""
        ego = self.simulation.ego
        offset = ego.lane_position.offset if ego.lane_position else 1.0
        return ego.speed * self._period * (1 - min(offset**2, 1.0)) + _TERMINAL_REWARDS.get(verdict or "", 0.0)

    def _begin_route(self) -> None:
        self._route = RouteAhead(self.simulation._state, self._reach, roams=self._is_bare)
        self._route.update(0.0)

    def _ending(self) -> _Ending | None:
        """A violation ends the episode at once, although the run would go on."""
        simulation = self.simulation
        is_out_of_time = simulation._world.time >= simulation._run.model.duration
        if is_out_of_time:
            simulation.step()  # Nothing moves in this tick, which only gives the run its verdict.
        if simulation.verdict is not None:
            is_terminal = simulation.verdict == "failure" or (simulation.verdict == "success" and not is_out_of_time)
            return _Ending(simulation.verdict, simulation.reason, is_terminal)
        if violations := simulation.violations:
            return _Ending("failure", violations[0].reason, True)
        if self._is_bare and self._route.is_at_end:
            return _Ending("success", "reached the end of the lanes", False)
        return None


gymnasium.register("sim_nodes/Drive-v0", DriveEnv)
