"""Meeting the times of vertices: leg by leg at a steady speed where that works, and else by one fit to them all."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.world.trajectory.curve import SAME_PLACE
from sim_nodes.world.trajectory.fit import fit
from sim_nodes.world.trajectory.legs import ON_TIME, Legs
from sim_nodes.world.trajectory.ramps import Rates, Segment, State, set_start, start_of

# At least this many vertices that are mostly at most this far apart are taken for a recording.
_RECORDING_VERTICES = 4
_RECORDING_INTERVAL = 1.5  # s


class Target(Row):
    """A vertex that has a time."""

    t: float
    s: float
    vertex: int  # Vertices count from 1.


class _Tolerance(NamedTuple):
    """How far a fit may miss a vertex: a distance, and a time at the speed there."""

    metres: float
    seconds: float

    def at(self, speeds: Array) -> Array:
        return self.metres + self.seconds * speeds


_MET = _Tolerance(0.001, 0.001)
_NOTICED = _Tolerance(0.05, 0.01)  # A recording that is missed by more gives a warning.
_LOST = _Tolerance(0.5, 0.05)  # A recording that is missed by more gives an error.


class Timed(NamedTuple):
    segments: Table[Segment]
    end: State  # The state at the time of the last vertex.
    speed: float  # The speed to hold from there.
    warnings: list[str]


def steady(state: State) -> Table[Segment]:
    """Return the segment that goes on from `state` at its speed."""
    segments = new_table(Segment, 1)
    set_start(segments[0], state._replace(a=0.0))
    return segments


def harsh_stop(speed: float, distance: float) -> str:
    return f"it cannot stop from {speed:.3g} m/s in {distance:.3g} m within its limits, so it brakes harder"


class Timing:
    def __init__(self, legs: Legs, top: float, rates: Rates, end: float) -> None:
        """`end` is where the entity must be at rest, or inf."""
        self._legs = legs
        self._top = top
        self._rates = rates
        self._end = end

    def meet(self, state: State, targets: Table[Target]) -> Timed:
        """Return the drive that passes each target at its time, or raise `ScenarioAbortedError`."""
        targets = targets.copy()
        targets["t"] = np.maximum.accumulate(np.maximum(targets["t"], state.t))
        if _is_recording(targets, state.t):
            return self._recording(state, targets)
        plan = self._leg_by_leg(state, targets)
        if isinstance(plan, Timed) and not plan.warnings:
            return plan
        fitted = self._exact_fit(state, targets)
        if fitted:
            return fitted
        if isinstance(plan, Timed):
            return plan
        # The target to blame is the first that no fit can add to those before it.
        low = plan
        high = len(targets) - 1
        while low < high:
            middle = (low + high) // 2
            if self._exact_fit(state, targets[: middle + 1]):
                low = middle + 1
            else:
                high = middle
        raise self._unreachable(state, targets, low)

    def _leg_by_leg(self, state: State, targets: Table[Target]) -> Timed | int:
        """Return the plan, or the index of the first target for which it is late."""
        times = targets["t"].tolist()
        stations = targets["s"].tolist()
        stops = [self._end] * len(targets)  # Each is where the entity must next be at rest.
        for k in reversed(range(len(targets) - 1)):
            waits = stations[k + 1] - stations[k] < SAME_PLACE and times[k + 1] > times[k] + ON_TIME
            stops[k] = stations[k] if waits else stops[k + 1]
        parts = [new_table(Segment, 0)]
        warnings = []
        speed = abs(state.v)
        for k, (due, s, stop) in enumerate(zip(times, stations, stops, strict=True)):
            if s - state.s < SAME_PLACE and (due <= state.t + ON_TIME or state.v == state.a == 0):
                end = state
            else:
                exit = self._legs.exit_speed(s, stop)
                exit_for_bends = min(exit, self._legs.bend_speed(s, min(stop, s + 100.0)))
                leg = self._legs.timed(state, s, exit_for_bends, due)
                if exit_for_bends < exit and abs(leg.end.t - due) > ON_TIME:
                    leg = self._legs.timed(state, s, exit, due)
                if leg.end.t > due + ON_TIME:
                    return k
                if leg.overload > 1.001:
                    warnings.append(harsh_stop(state.v, s - state.s))
                elif leg.end.t < due - ON_TIME and exit > 0:
                    vertex = targets["vertex"][k]
                    warnings.append(f"it is too fast to keep the time of vertex {vertex}, and passes it early")
                parts.append(leg.segments)
                end = leg.end
                speed = leg.cruise if leg.end.t >= due - ON_TIME else leg.end.v
            if end.v == 0 and end.t < due:
                parts.append(steady(end))
                end = end._replace(t=due)
            state = end
        return Timed(joined(Segment, parts), state, speed, warnings)

    def _fitted(self, state: State, targets: Table[Target], exit: float) -> tuple[Timed, Array, Array]:
        """Return the fit, how far it is short of each target when that is due, and its speed then."""
        segments = fit(state, targets["t"], targets["s"], self._top, self._rates, exit)
        rows = segments[np.maximum(np.searchsorted(segments["t"], targets["t"], "right") - 1, 0)]
        h = np.maximum(targets["t"] - rows["t"], 0.0)
        reached = rows["s"] + h * (rows["v"] + h * (rows["a"] / 2 + h * rows["jerk"] / 6))
        end = start_of(segments[-1])
        speed = end.v if end.v > 0.01 else 0.0
        return Timed(segments[:-1], end, speed, []), targets["s"] - reached, np.abs(rows["v"])

    def _exit(self, targets: Table[Target]) -> float:
        exit = self._legs.exit_speed(float(targets["s"][-1]), self._end)
        return exit if exit == self._top else 0.98 * exit

    def _exact_fit(self, state: State, targets: Table[Target]) -> Timed | None:
        if targets["t"][-1] < state.t + 0.01:
            return None
        exit = self._exit(targets)
        plan, short, speeds = self._fitted(state, targets, exit)
        met = (np.abs(short) <= _MET.at(speeds)).all() and plan.end.v <= 1.01 * exit + 1e-9
        return plan if met else None

    def _recording(self, state: State, targets: Table[Target]) -> Timed:
        exit = self._exit(targets)
        plan, short, speeds = self._fitted(state, targets, exit)
        if exit < self._top and (np.abs(short) > _NOTICED.at(speeds))[-len(targets) // 4 :].any():
            # The recording may have been cut off in motion.
            free_plan, free_short, free_speeds = self._fitted(state, targets, self._top)
            if free_plan.end.v > exit + 0.2:
                plan = _cut_at(free_plan, self._end)
                short = free_short
                speeds = free_speeds
        lost = np.abs(short) > _LOST.at(speeds)
        if (lost & (short > 0)).any():
            late = int(np.argmax(lost & (short > 0)))
            mean_speeds = np.diff(targets["s"], prepend=state.s) / np.maximum(
                np.diff(targets["t"], prepend=state.t), 1e-9
            )
            raise self._unreachable(
                state, targets, int(np.argmax(mean_speeds)) if mean_speeds.max() > self._top else late
            )
        if (np.abs(short) > _NOTICED.at(speeds)).any():
            worst = int(np.argmax(np.abs(short)))
            vertex = targets["vertex"][worst]
            miss = abs(short[worst])
            plan.warnings.append(f"within its limits it is {miss:.2f} m from vertex {vertex} when that is due")
        return plan

    def _unreachable(self, start: State, targets: Table[Target], k: int) -> ScenarioAbortedError:
        due, s, vertex = targets[["t", "s", "vertex"]].item(k)
        since, begin = targets[["t", "s"]].item(k - 1) if k else (start.t, start.s)
        distance = s - begin
        time = due - since
        need = f"a mean speed of {distance / time:.4g} m/s" if time > ON_TIME else "an infinite speed"
        origin = f"vertex {targets['vertex'][k - 1]}" if k else f"a start at {start.v:.3g} m/s"
        return ScenarioAbortedError(
            f"vertex {vertex} cannot be reached in time: {distance:.2f} m in {time:.2f} s from {origin}"
            f"{' to a stop' if s >= self._end - SAME_PLACE else ''} would need {need}; the limits are "
            f"{self._top:g} m/s, {self._rates.up:g} m/s² and {self._rates.jerk_up:g} m/s³"
        )


def _is_recording(targets: Table[Target], start: float) -> bool:
    if len(targets) < _RECORDING_VERTICES:
        return False
    return bool(0.0 < np.median(np.diff(targets["t"], prepend=start)) <= _RECORDING_INTERVAL)


def _cut_at(plan: Timed, end: float) -> Timed:
    """Return the plan without the little by which smoothing takes it past `end`."""
    plan = plan._replace(segments=plan.segments[plan.segments["s"] < end])
    if plan.end.s <= end:
        return plan
    t, s, v, a = start_of(plan.segments[-1])
    h = 2 * (end - s) / max(v + math.sqrt(max(v * v + 2 * a * (end - s), 0.0)), 1e-9)
    return plan._replace(end=State(min(t + h, plan.end.t), end, plan.end.v, 0.0))
