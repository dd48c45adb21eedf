"""The ego's stages during a lull. The driver and the vehicle model are phases, and the IMU filters afterwards."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from sim_nodes.controllers.ego_driver.sight import new_sight, take_control_state
from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import BoundPhase, formula, phase
from sim_nodes.core.tables import Array, Table, copy_table, dtype_of, new_table
from sim_nodes.evaluation.ego_monitors import EgoTick
from sim_nodes.sensors.imu.errors import ImuOutput
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.stages import LocalStages
from sim_nodes.simulation.state import State
from sim_nodes.vehicle.asleep import NOT_DECIDED, Decided, ModelAsleep, TickTables
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.commands import MAX_ACCELERATION, limited, require_finite
from sim_nodes.vehicle.motion import Motion, go_on_from

MOST_SUBSTEPS = 20_000  # One call takes no more, so that Ctrl-C is heard in time and the log stays small.

_limited = formula(limited)


class EgoLog(NamedTuple):
    """What the frames of a lull would have held of the ego."""

    motion: Table[Motion]  # The last row of each tick is the first of the next.
    substeps: int
    lines: Array  # It has a row for each tick's books, or none.
    imus: tuple[Table[ImuOutput], ...]

    def motions(self) -> Iterator[Table[Motion]]:
        for first in range(0, len(self.motion) - 1, self.substeps):
            yield self.motion[first : first + self.substeps + 1]

    def books(self) -> Iterator[Books]:
        return map(Books._make, self.lines.tolist())


class EgoLull:
    """It lasts for one lull, and is no part of the state."""

    def __init__(
        self, model: Model, state: State, stages: LocalStages, tables: TickTables, vehicle: ModelAsleep
    ) -> None:
        self._model = model
        self._state = state
        self._stages = stages
        self._tables = tables
        self._vehicle = vehicle
        self._sight = new_sight(len(state.world.entities))
        self._start = state.world.time
        self._log: tuple[Table[Motion], Array] | None = None
        self.tick = EgoTick(tables.motion, True, None, stages.ego.controls.commanded)

    def stage_phases(self) -> list[BoundPhase]:
        """Return the phases of the driver and the model. If one does not hold, `raise_fault` says why."""
        model = self._model
        world = self._state.world
        controllers = self._state.controllers
        tables = self._tables
        phases = []
        if driver := self._stages.driver:
            guidance = controllers.manoeuvres.guidance if controllers.manoeuvres else None
            phases.append(controllers.seeing_phase(self._sight))
            phases.append(driver.phase(self._sight, world.signals, guidance, world.friction_scale))
            if len(tables.decided):
                max_steering = model.settings.vehicle.max_steer_angle
                phases.append(_obey.bind(driver.decided, max_steering, tables.decided, must_hold=True))
        return [*phases, _begin_tick.bind(tables.motion, tables.books, model.step), self._vehicle.phase]

    def following_phases(self, most: int, is_read: bool) -> list[BoundPhase]:
        """Return the phases that bring the ego's motion into the world, and into a log of `most` ticks."""
        world = self._state.world
        tables = self._tables
        has_driver = self._stages.driver is not None
        phases = [take_control_state.bind(world.controls, world.ego, self._sight)] if has_driver else []
        phases.append(world.following_phase(tables.motion, has_driver))
        if is_read or self._model.is_level:
            motion = cast("Table[Motion]", np.empty(most * self._model.substeps + 1, dtype_of(Motion)))
            self._log = motion, np.empty((most, len(tables.books)))
            phases.append(_note_tick.bind(tables.motion, tables.books, *self._log, self._start, self._model.step))
        return phases

    def wake(self, ticks: int, is_read: bool) -> EgoLog | None:
        """Bring the stages up to date after at least one tick. An IMU that nobody reads is left behind."""
        ego = self._stages.ego
        ego.wake(self._vehicle, self._tables, self._start + ticks * self._model.step)
        if self._log is None:
            return None
        motion, lines = self._log
        motion = copy_table(motion[: ticks * self._model.substeps + 1])
        if self._model.is_level:
            motion = ego.level(motion)
        if not is_read:
            return None
        lines = lines[: ticks if self._vehicle.keeps_books else 0].copy()
        return EgoLog(motion, self._model.substeps, lines, self._stages.imu.samples(motion))

    def raise_fault(self) -> None:
        """Raise what a single tick would have."""
        if self._stages.driver and len(self._tables.decided):
            for name in ("steering", "acceleration"):
                require_finite(name, self._stages.driver.decided[name].item())
        assert self._vehicle.fault
        raise self._vehicle.fault()


def ego_lull(model: Model, state: State, lull: Lull) -> EgoLull | None:
    """Call it just after a tick. Return None if the ego's stages cannot sleep."""
    stages = state.stages
    world = state.world
    if not isinstance(stages, LocalStages) or world.ego_overrides or not stages.ego.can_sleep:
        return None
    is_decided = stages.driver is not None and not stages.ego.controls.commanded
    decided = new_table(Decided, 1) if is_decided else NOT_DECIDED
    tables = TickTables(decided, new_table(Motion, model.substeps + 1), np.zeros(len(Books._fields)))
    vehicle = stages.ego.model_asleep(lull, tables, model.step, world.friction_scale)
    return EgoLull(model, state, stages, tables, vehicle) if vehicle else None


@phase
def _obey(wanted: Table[Decided], max_steering: float, decided: Table[Decided]) -> bool:
    decided[0].steering = _limited(wanted[0].steering, max_steering)
    decided[0].acceleration = _limited(wanted[0].acceleration, MAX_ACCELERATION)
    decided[0].direction = wanted[0].direction
    return math.isfinite(wanted[0].steering) and math.isfinite(wanted[0].acceleration)


@phase
def _begin_tick(motion: Table[Motion], books: Array, step: int, time: int) -> None:
    go_on_from(motion, motion, time, time + step)
    for line in range(len(books)):
        books[line] = 0.0


@phase
def _note_tick(
    motion: Table[Motion], books: Array, all_motion: Table[Motion], all_books: Array, start: int, step: int, time: int
) -> None:
    tick = (time - start) // step
    for n in range(len(motion)):
        all_motion[tick * (len(motion) - 1) + n] = motion[n]
    for line in range(len(books)):
        all_books[tick, line] = books[line]
