"""Runs users' controllers: tells each what its entities see, checks its answer, and moves them along their lanes."""

import math
import numbers
import traceback
from collections.abc import Sequence
from functools import cached_property

from sim_nodes.controllers.plugin import ControlledEntity, Controller, ControllerOutput, Leader
from sim_nodes.controllers.tier4 import lowest_speed_limit
from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.jit import compiling, kernel
from sim_nodes.core.plugins import Plugins
from sim_nodes.core.tables import Row, Table, copy_table, new_table
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import FOLLOWING_LANES, PLUGIN, Control, Entity, Scene, front_extent
from sim_nodes.world.motion import count_stillness, drive_on_lanes, drive_straight
from sim_nodes.world.routes import fill_straight_on
from sim_nodes.world.signals import AMBER, ASPECTS, DARK, GREEN, RED, STOP_SIGN
from sim_nodes.world.surroundings import Surroundings, obstacle_ahead, stop_ahead, survey
from sim_nodes.world.view import WorldView, entity_state
from sim_nodes.world.world import World

_HORIZON = 200.0  # m
_ASPECT_NAMES = {GREEN: "green", AMBER: "amber", RED: "red", DARK: "dark", STOP_SIGN: "flashing_red"}


class _Exchange(Row):
    """What passes between the kernels and a user's controller for one entity."""

    is_driven: bool  # The controller moves it in this tick. An entity that is idle or on a trajectory is not.
    target_speed: float
    leader: int
    gap: float
    leader_speed: float
    stop_distance: float
    lateral_speed: float


class _Input(WorldView):
    """A `ControllerInput`. It has a copy of the entities, and reads only what a controller asks for."""

    def __init__(self, world: World) -> None:
        super().__init__(world.map, world.time, world.names, copy_table(world.entities), world.ego)
        self.step = to_seconds(world.step)
        self._signals = world.signals.copy()

    @cached_property
    def signals(self) -> dict[str, str]:
        shown = zip(self.map.signals, self._signals.tolist(), strict=True)
        return {signal.id: _ASPECT_NAMES[value & ASPECTS] for signal, value in shown}


class PluginRunner:
    def __init__(self, world: World, plugins: Plugins) -> None:
        self._world = world
        self._plugins = plugins
        self._instances: dict[str, Controller] = {}
        self._chosen: dict[int, type[Controller]] = {}  # The last that each entity was given.
        self._exchange = new_table(_Exchange, 0)
        # The kernels are compiled now, since in mid-run that would look like a stall.
        with compiling("controller plug-ins"):
            _observe(world.map.tables, world.scene(), world.surroundings, self._exchange)
            _move(world.map.tables, world.scene(), self._exchange, world.step)

    def assign(self, n: int, controller: type[Controller]) -> None:
        self._world.set_controller(n, PLUGIN)
        self._chosen[n] = controller
        if n >= len(self._exchange):
            self._exchange = new_table(_Exchange, n + 1)

    def decide(self) -> None:
        """Ask each controller once for all of its entities. They all see the world as it was when the tick began."""
        world = self._world
        _observe(world.map.tables, world.scene(), world.surroundings, self._exchange)
        rows_of: dict[type[Controller], list[int]] = {}
        for n in self._driven():
            rows_of.setdefault(self._chosen[n], []).append(n)
        for controller, rows in rows_of.items():
            given = _Input(world)
            entities = tuple(self._controlled(n) for n in rows)
            outputs = self._ask(controller, entities, given)
            for n, entity, output in zip(rows, entities, outputs, strict=True):
                world.controls["next_speed"][n] = _next_speed(entity, output, given.step)
                self._exchange["lateral_speed"][n] = output.lateral_speed

    def advance(self, step: int) -> None:
        world = self._world
        _move(world.map.tables, world.scene(), self._exchange, step)
        for n in self._driven():
            self._follow_new_lane(n)

    def _driven(self) -> list[int]:
        return self._exchange["is_driven"].nonzero()[0].tolist()

    def _controlled(self, n: int) -> ControlledEntity:
        world = self._world
        control = world.controls[n]
        seen = self._exchange[n]
        leader = None
        if seen["leader"] >= 0:
            leader = Leader(world.names[seen["leader"]], float(seen["gap"]), float(seen["leader_speed"]))
        return ControlledEntity(
            state=entity_state(world.map, world.names[n], world.entities, n),
            target_speed=float(seen["target_speed"]),
            target_rate=None if math.isnan(control["ramp"]) else float(control["ramp"]),
            max_speed=float(control["max_speed"]),
            max_acceleration=float(control["max_acceleration"]),
            max_deceleration=float(control["max_deceleration"]),
            leader=leader,
            stop_distance=float(seen["stop_distance"]),
            changing_lanes=world.changing_lanes(n),
        )

    def _ask(
        self, controller: type[Controller], entities: Sequence[ControlledEntity], given: _Input
    ) -> Sequence[ControllerOutput]:
        name = controller.name
        try:
            if name not in self._instances:
                self._instances[name] = controller(self._plugins.settings_of(controller), self._world.seed)
            outputs = self._instances[name].decide(entities, given)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            problem = f"raised {type(error).__name__}: {error} ({frame.filename}:{frame.lineno})"
            raise ScenarioAbortedError(f"the controller '{name}' {problem}") from error
        problem = _problem_with(outputs, entities)
        if problem:
            raise ScenarioAbortedError(f"the controller '{name}' {problem}")
        return outputs

    def _follow_new_lane(self, n: int) -> None:
        """An entity that has come onto the lanes, or has moved over to the next one, follows that from now on."""
        world = self._world
        followed = world.controls["route"].item(n, 0)
        matched = world.entities["lane"].item(n)
        if matched in (followed, -1) or world.changing_lanes(n):
            return
        if followed < 0:
            world.rejoin_lanes(n)
            return
        lane = world.map.description.lanes[followed]
        if matched in (lane.left, lane.right):
            world.rejoin_lanes(n)
            world.lane_changes += 1


def _problem_with(outputs: object, entities: Sequence[ControlledEntity]) -> str:
    """Return what is wrong with a controller's answer, or nothing."""
    if not isinstance(outputs, Sequence) or isinstance(outputs, ControllerOutput):
        return f"returned {outputs!r:.80}; expected a list with a ControllerOutput for each entity"
    if len(outputs) != len(entities):
        return f"returned {len(outputs)} outputs for {len(entities)} entities"
    for entity, output in zip(entities, outputs, strict=True):
        if not isinstance(output, ControllerOutput):
            return f"returned {output!r:.80} for '{entity.name}'; expected a ControllerOutput"
        if (output.acceleration is None) == (output.speed is None):
            return f"returned {output} for '{entity.name}'; expected either an acceleration or a speed"
        longitudinal = output.speed if output.acceleration is None else output.acceleration
        for value in (longitudinal, output.lateral_speed):
            if not (isinstance(value, numbers.Real) and math.isfinite(value)):
                return f"returned {output} for '{entity.name}'; expected finite numbers"
    return ""


def _next_speed(entity: ControlledEntity, output: ControllerOutput, dt: float) -> float:
    """Return the speed that the controller has asked for, within the entity's limits."""
    now = entity.speed
    if output.speed is not None:
        wanted = float(output.speed)
    else:
        wanted = max(now + float(output.acceleration or 0.0) * dt, min(now, 0.0))
    wanted = min(max(wanted, -entity.max_speed), entity.max_speed)
    speeding_up = entity.max_acceleration * dt
    braking = entity.max_deceleration * dt
    if now < 0 or (now == 0 and wanted < 0):
        return min(max(wanted, now - speeding_up), now + braking)
    return min(max(wanted, now - braking), now + speeding_up)


@kernel
def _observe(road: Road, scene: Scene, surroundings: Surroundings, exchange: Table[_Exchange]) -> None:
    survey(surroundings, scene.entities, len(exchange), _HORIZON)
    for n in range(len(exchange)):
        entity = scene.entities[n]
        control = scene.controls[n]
        seen = exchange[n]
        seen.is_driven = _is_driven(entity, control)
        if not seen.is_driven:
            continue
        fill_straight_on(road, control)
        seen.target_speed = control.target_speed
        if math.isnan(control.target_speed):
            seen.target_speed = lowest_speed_limit(road, control) if control.route[0] >= 0 else 0.0
        seen.leader = -1
        seen.stop_distance = math.inf
        if control.blind or control.route[0] < 0 or control.facing < 0:
            continue
        front = front_extent(entity)
        leader = obstacle_ahead(road, scene, surroundings, n, front + _HORIZON)
        seen.leader = leader.entity
        seen.gap = leader.distance - front
        seen.leader_speed = leader.speed
        seen.stop_distance = stop_ahead(road, scene, surroundings, n, _HORIZON) - front


@kernel
def _is_driven(entity: Entity, control: Control) -> bool:
    if not entity.present or control.trajectory:
        return False
    return control.controller == PLUGIN and control.mode == FOLLOWING_LANES


@kernel
def _move(road: Road, scene: Scene, exchange: Table[_Exchange], step: int) -> None:
    for n in range(len(exchange)):
        entity = scene.entities[n]
        control = scene.controls[n]
        if exchange[n].is_driven:
            if control.route[0] < 0:
                drive_straight(road, entity, control, step / SECOND)
            else:
                drive_on_lanes(road, entity, control, exchange[n].lateral_speed, step / SECOND)
        if control.controller == PLUGIN:
            count_stillness(entity, step)
