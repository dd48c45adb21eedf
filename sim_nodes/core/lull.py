"""A lull: a stretch of ticks in which Python would find nothing to do, so that one compiled call can run them all.

After a tick in which nothing began or ended, each part of the run is asked whether it `can_sleep`. One that can tells
the lull what would wake it: a time, or a guard that is tried at the start of every tick. It decides nothing there. The
tick at which a guard fails is an ordinary one, so waking too early costs only time. A part that cannot say what would
wake it answers False, and the run goes on a tick at a time.
"""

import math
from typing import Any

from sim_nodes.core.phases import BoundPhase, Phase, formula, phase
from sim_nodes.core.tables import Array

TINY = math.ulp(0.0)
EARLY = 1000  # Waking this many ns early covers any rounding of a time in seconds.


class Lull:
    def __init__(self) -> None:
        self.wakes_at = math.inf  # No tick that starts at this time in ns, or later, is part of it.
        self.guards: list[BoundPhase] = []
        self.actions: list[BoundPhase] = []  # These follow the guards, and do a running action's share of each tick.

    def until(self, time: float) -> None:
        self.wakes_at = min(self.wakes_at, time)

    def guard(self, holds: Phase[Any, bool], *arguments: Any) -> None:
        self.guards.append(holds.bind(*arguments, must_hold=True))

    def act(self, action: Phase[Any, None], *arguments: Any) -> None:
        self.actions.append(action.bind(*arguments))

    def steer(self, law: Phase[Any, bool], *arguments: Any) -> None:
        """Add a feedback law, which holds while it needs no help. It acts only if its last argument is True."""
        self.guard(law, *arguments, False)
        self.actions.append(law.bind(*arguments, True))

    def keep_within(self, column: Array, n: int, low: float, high: float) -> None:
        """Wake when a cell is outside these bounds. Bounds of NaN let it be nothing but NaN."""
        self.guard(_cell_is_within, column[n : n + 1], float(low), float(high))

    def keep(self, column: Array, n: int) -> None:
        """Wake when a cell changes."""
        self.keep_within(column, n, column.item(n), column.item(n))


@formula
def is_within(value: float, low: float, high: float) -> bool:
    return low <= value <= high or (math.isnan(value) and math.isnan(low))


@phase
def _cell_is_within(cell: Array, low: float, high: float) -> bool:
    return is_within(cell[0], low, high)
