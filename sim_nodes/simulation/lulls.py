"""Many ticks in one compiled call. core/lull.py has the idea, and step.py the tick whose phases these are."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import phase, run_ticks
from sim_nodes.core.tables import Array, Table
from sim_nodes.simulation.ego_lull import MOST_SUBSTEPS, EgoLog, ego_lull
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.state import State
from sim_nodes.simulation.step import end
from sim_nodes.world.entities import Entity

_MOST_ENTITY_STEPS = 100_000  # One call takes no more, so that Ctrl-C and the watchdogs are heard in time.
_SHORTEST = 4  # A lull of fewer ticks does not repay its making.
_MOST_PATIENCE = 64  # ticks


class Skipped(NamedTuple):
    """The ticks of which there is no frame."""

    ticks: int = 0
    entity_steps: int = 0
    ego: EgoLog | None = None  # It is given if somebody reads the ego's sensors.


class Backoff:
    """It spaces out the attempts at a lull while they come to nothing. No result depends on it."""

    def __init__(self) -> None:
        self._failures = 0
        self._waited = 0
        self._transitions = 0

    def is_due(self) -> bool:
        self._waited += 1
        return self._waited > min(self._failures**2 // 4, _MOST_PATIENCE)

    def note(self, state: State, ticks: int) -> None:
        """It starts afresh once the storyboard has moved on."""
        transitions = state.storyboard.transitions if state.storyboard else 0
        is_promising = ticks >= _SHORTEST or transitions != self._transitions
        self._transitions = transitions
        self._waited = 0
        self._failures = 0 if is_promising else self._failures + 1


def foresee(model: Model, state: State) -> Lull | None:
    """Call it just after the storyboard has acted. Return what would wake the run, if it can sleep after this tick."""
    if state.input_log.is_open:
        return None
    lull = Lull()
    lull.until(min(model.duration, model.timeout))
    if state.signal_cycle and len(state.world.signals):
        lull.until(state.signal_cycle.next_change(state.world.time))
    if state.storyboard and not state.storyboard.can_sleep(lull):
        return None
    return lull


def sleep(model: Model, state: State, lull: Lull, most: int, is_read: bool) -> Skipped:
    """Run the lull's ticks, or `most` of them. `is_read` says that somebody wants the ego's sensors and books."""
    world = state.world
    step = model.step
    most = _most_ticks(model, state, lull, most)
    if most <= 0 or not state.controllers.can_sleep(lull):
        return Skipped()
    ego = ego_lull(model, state, lull) if world.ego_present else None
    if world.ego_present and ego is None:
        return Skipped()
    ego_tick = ego.tick if ego else None
    measuring = state.evaluator.phases(ego_tick)
    if measuring is None:
        return Skipped()

    entity_steps = np.zeros(1, np.int64)
    deciding = [*lull.guards, *lull.actions, *state.controllers.deciding_phases()]
    moving = [
        *(ego.stage_phases() if ego else []),
        *world.collisions.beginning_phases(world.entities),
        *state.controllers.advancing_phases(),
        *(ego.following_phases(most, is_read) if ego else []),
        _count_present.bind(world.entities, entity_steps),
    ]
    checking = world.collisions.checking_phases(world.entities, to_seconds(step))
    ticks, stopped_by = run_ticks([*deciding, *moving, *checking, *measuring], world.time, step, most)

    has_moved = stopped_by >= len(deciding) + len(moving)
    is_out_of_room = has_moved and stopped_by < len(deciding) + len(moving) + len(checking)
    if has_moved:
        ticks += 1
    world.time += ticks * step
    state.stage_time = world.time
    state.controllers.count_lane_changes()
    if is_out_of_room:  # The collision check needs longer tables, which only Python can make.
        world.collisions.check(world.entities, to_seconds(step))
        state.evaluator.update(world.time - step, ego_tick)
    elif ticks:
        state.evaluator.judge(world.time - step, ego_tick)
    log = ego.wake(ticks, is_read) if ego and ticks else None
    if ego and stopped_by >= len(deciding) and not has_moved:
        try:
            ego.raise_fault()
        except ScenarioAbortedError as error:
            end(state, ("error", str(error)))
    return Skipped(ticks, entity_steps.item(), log)


def _most_ticks(model: Model, state: State, lull: Lull, most: int) -> int:
    world = state.world
    if state.sensors:
        lull.until(state.sensors.due - model.step)
    most = min(most, max(_MOST_ENTITY_STEPS // max(len(world.entities), 1), 1))
    if world.ego_present:
        most = min(most, max(MOST_SUBSTEPS // model.substeps, 1))
    return int(-(-min(lull.wakes_at - world.time, most * model.step) // model.step))


@phase
def _count_present(entities: Table[Entity], total: Array) -> None:
    for entity in entities:
        total[0] += entity.present
