"""Distance along the path as a function of time: first the timed vertices, then the cruise to the end.

A closed path is planned a lap or so ahead. Each extension begins at a time that the plan itself fixed, so the motion
does not depend on when it is asked for.
"""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.tables import Table, joined, new_table
from sim_nodes.world.trajectory.curve import SAME_PLACE
from sim_nodes.world.trajectory.legs import Legs
from sim_nodes.world.trajectory.path import Path
from sim_nodes.world.trajectory.ramps import Rates, Segment, State, duration, ramp_to, settled, state_at
from sim_nodes.world.trajectory.timing import Target, Timing, harsh_stop, steady

_AT_REST = "it has no speed to cruise at and no timed vertex ahead, so it will stay at rest"
_MOST_EARLY_LAPS = 20  # Each lap is planned on its own, and a tiny loop would take thousands a second.
_HORIZON = 30.0  # This many seconds of untimed driving on a closed path are planned at a time.


class SpeedPlan:
    """Times are seconds since the start. `targets` gives the timed vertices of each lap, counted from 0."""

    def __init__(
        self,
        path: Path,
        targets: Callable[[int], Table[Target]],
        start: State,
        cruise: float | None,
        top: float,
        rates: Rates,
    ) -> None:
        self.segments = new_table(Segment, 0)
        self.known_until = 0.0
        self.arrival = math.inf
        self.warnings: list[str] = []
        self._targets = targets
        self._top = top
        self._rates = rates
        self._gentle = rates
        self._end = math.inf if path.period else path.length
        self._legs = Legs(path, top, rates)
        self._timing = Timing(self._legs, top, rates, self._end)
        self._cruise = cruise
        self._held = abs(start.v)
        self._lap = 0
        self._next = _within(start, rates)  # The plan goes on from this state.
        self._untimed = self._next  # The timed vertices end in this state.
        self._timed = True
        self._early_laps = 0
        self.extend(0.0, 0.0)

    def extend(self, since: float, until: float) -> None:
        """Plan beyond the time `until`, and forget what is over by `since`."""
        self.segments = self.segments[max(int(np.searchsorted(self.segments["t"], since, "right")) - 1, 0) :]
        while self.known_until <= until:
            if self._timed:
                self._plan_lap()
            else:
                self._plan_cruise()

    def set_cruise(self, time: float, speed: float, rate: float | None) -> None:
        if time >= self.known_until:
            self.extend(0.0, time)
        self._cruise = speed
        self._gentle = self._rates
        if rate is not None and 0 < rate < math.inf:
            self._gentle = self._rates._replace(up=min(rate, self._rates.up), down=min(rate, self._rates.down))
        if self._timed or time >= self.arrival:
            return
        state = self._untimed
        if time >= state.t:
            state = state_at(self.segments, time)._replace(t=time)
            if rate == math.inf:
                room = max(self._legs.exit_speed(state.s, self._end), 0.0)
                if min(speed, self._top) <= room or state.v < room:  # Otherwise it is braking for the end already.
                    state = State(time, state.s, min(max(speed, 0.0), room), 0.0)
        if _AT_REST in self.warnings:
            self.warnings.remove(_AT_REST)
        self._next = state
        self._plan_cruise()

    def _plan_lap(self) -> None:
        targets = self._targets(self._lap)
        following = self._targets(self._lap + 1) if self._end == math.inf else targets[:0]
        if len(targets):
            plan = None
            if len(following):
                with contextlib.suppress(ScenarioAbortedError):  # The next lap's trouble can wait for its turn.
                    plan = self._timing.meet(self._next, joined(Target, [targets, following]))
            if plan is None or plan.warnings:
                plan = self._timing.meet(self._next, targets)
                end = plan.end
            else:
                end = state_at(plan.segments, float(targets["t"].max()))
            self._early_laps = self._early_laps + 1 if end.t < targets["t"].max() - 0.1 else 0
            if self._early_laps > _MOST_EARLY_LAPS:
                raise ScenarioAbortedError(
                    f"the closed trajectory is too short to slow down on: after {self._lap} laps at {end.v:.3g} m/s "
                    f"vertex {targets['vertex'][-1]} is still passed before its time"
                )
            self._append(plan.segments, plan.warnings)
            self._next = end
            self._held = plan.speed
        self._lap += 1
        self._timed = len(following) > 0
        self._untimed = self._next
        self.known_until = self._next.t if self._timed else 0.0

    def _plan_cruise(self) -> None:
        state = self._next
        end = self._end
        cruise = min(max(self._held if self._cruise is None else self._cruise, 0.0), self._top)
        self.known_until = self.arrival = math.inf
        if end == math.inf:
            fastest = State(0.0, 0.0, max(cruise, state.v, settled(state, self._rates), 1.0), 0.0)
            end = state.s + fastest.v * (_HORIZON + 2 * duration(ramp_to(fastest, 0.0, self._rates)))
            self.known_until = state.t + _HORIZON
        if end - state.s < SAME_PLACE and abs(state.v) < 0.01 and abs(state.a) < 0.1:
            self._append(steady(state._replace(v=0.0)), [])
            self.arrival = state.t
            return
        leg = self._legs.cruising(state, end, cruise if end > 0 else max(cruise, 0.1), self._gentle)
        if leg.end.t == math.inf:
            self._append(leg.segments, [_AT_REST])
            self.known_until = math.inf
            return
        warnings = [harsh_stop(state.v, max(end - state.s, 0.0))] if leg.overload > 1.001 else []
        self._append(joined(Segment, [leg.segments, steady(leg.end)]), warnings)
        if self.known_until == math.inf:
            self.arrival = leg.end.t
        else:
            self._next = state_at(self.segments, self.known_until)

    def _append(self, segments: Table[Segment], warnings: list[str]) -> None:
        if len(segments):
            kept = self.segments[self.segments["t"] < segments["t"][0]]
            self.segments = joined(Segment, [kept, segments])
        self.warnings += [warning for warning in dict.fromkeys(warnings) if warning not in self.warnings]


def _within(state: State, rates: Rates) -> State:
    """Limit the acceleration, also to braking that can ease off before the entity would roll back."""
    least = -min(rates.down, math.sqrt(2 * rates.jerk_up * abs(state.v)))
    return state._replace(a=min(max(state.a, least), rates.up))
