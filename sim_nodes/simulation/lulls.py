"""Many ticks in one compiled call. core/lull.py has the idea, and step.py the tick whose phases these are."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import phase, run_ticks
from sim_nodes.core.tables import Array, Table
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.state import State
from sim_nodes.world.entities import Entity

_MOST_ENTITY_STEPS = 100_000  # One call takes no more, so that Ctrl-C and the watchdogs are heard in time.
_SHORTEST = 4  # A lull of fewer ticks does not repay its making.
_MOST_PATIENCE = 64  # ticks


class Skipped(NamedTuple):
    """The ticks of which there is no frame."""

    ticks: int = 0
    entity_steps: int = 0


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
    if model.has_ego or state.stack or state.input_log.is_open or not state.evaluator.can_sleep:
        return None
    lull = Lull()
    lull.until(min(model.duration, model.timeout))
    if state.signal_cycle and len(state.world.signals):
        lull.until((state.world.time // SECOND + 1) * SECOND)
    if state.storyboard and not state.storyboard.can_sleep(lull):
        return None
    return lull


def sleep(model: Model, state: State, lull: Lull, most: int) -> Skipped:
    """Run the lull's ticks, or `most` of them."""
    world = state.world
    step = model.step
    if state.sensors:
        lull.until(state.sensors.due - step)
    most = min(most, max(_MOST_ENTITY_STEPS // max(len(world.entities), 1), 1))
    most = int(-(-min(lull.wakes_at - world.time, most * step) // step))
    if most <= 0 or not state.controllers.can_sleep(lull):
        return Skipped()

    entity_steps = np.zeros(1, np.int64)
    moving = [
        *lull.guards,
        *lull.actions,
        *state.controllers.deciding_phases(),
        *world.collisions.beginning_phases(world.entities),
        *state.controllers.advancing_phases(),
        _count_present.bind(world.entities, entity_steps),
    ]
    measuring = [*world.collisions.checking_phases(world.entities, to_seconds(step)), *state.evaluator.phases()]
    ticks, stopped_by = run_ticks([*moving, *measuring], world.time, step, most)

    is_out_of_room = stopped_by >= len(moving)
    if is_out_of_room:
        ticks += 1
    world.time += ticks * step
    state.stage_time = world.time
    state.controllers.count_lane_changes()
    if is_out_of_room:  # The collision check needs longer tables, which only Python can make.
        world.collisions.check(world.entities, to_seconds(step))
        state.evaluator.update(world.time - step, None)
    state.evaluator.catch_up()
    return Skipped(ticks, entity_steps.item())


@phase
def _count_present(entities: Table[Entity], total: Array) -> None:
    for entity in entities:
        total[0] += entity.present
