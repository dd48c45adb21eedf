"""Meeting the times of vertices: leg by leg at a steady speed where that works, and else by one fit to them all."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.jit import table
from sim_nodes.core.tables import Array
from sim_nodes.world.trajectory.curve import SAME_PLACE
from sim_nodes.world.trajectory.fit import fit
from sim_nodes.world.trajectory.legs import ON_TIME, Legs
from sim_nodes.world.trajectory.ramps import SEGMENT, Rates, State

TARGET = table(t="f8", s="f8", vertex="i8")  # vertices count from 1

_DENSE = (4, 1.5)  # at least so many vertices, mostly at most so many seconds apart, are taken for a recording
_MET = (0.001, 0.001)  # m, and s at the speed there, by which a fit may miss a vertex
_NOTICED = (0.05, 0.01)  # the same for a recording, before there is a warning
_LOST = (0.5, 0.05)  # and before there is an error


class Timed(NamedTuple):
    segments: Array
    end: State  # at the time of the last vertex
    speed: float  # to hold from there
    warnings: list[str]


def steady(state: State) -> Array:
    """Return the segment that goes on from `state` at its speed."""
    return np.array([(state.t, state.s, state.v, 0.0, 0.0)], SEGMENT)


def harsh_stop(speed: float, distance: float) -> str:
    return f"it cannot stop from {speed:.3g} m/s in {distance:.3g} m within its limits, so it brakes harder"


class Timing:
    def __init__(self, legs: Legs, top: float, rates: Rates, end: float) -> None:
        """`end` is where the entity must be at rest, or inf."""
        self._legs = legs
        self._top = top
        self._rates = rates
        self._end = end

    def meet(self, state: State, targets: Array) -> Timed:
        """Return the drive that passes each target at its time, or raise `ScenarioAbortedError`."""
        targets = targets.copy()
        targets["t"] = np.maximum.accumulate(np.maximum(targets["t"], state.t))
        if len(targets) >= _DENSE[0] and 0.0 < np.median(np.diff(targets["t"], prepend=state.t)) <= _DENSE[1]:
            return self._recording(state, targets)
        plan = self._leg_by_leg(state, targets)
        if isinstance(plan, Timed):
            return (plan.warnings and self._exact_fit(state, targets)) or plan
        if fitted := self._exact_fit(state, targets):
            return fitted
        low, high = plan, len(targets) - 1  # the one to blame is the first that no fit can add to those before it
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self._exact_fit(state, targets[: middle + 1]) else (low, middle)
        raise self._unreachable(state, targets, low)

    def _leg_by_leg(self, state: State, targets: Array) -> Timed | int:
        """Return the plan, or the index of the first target for which it is late."""
        rows = targets.tolist()
        stops = [self._end] * len(rows)
        for k in reversed(range(len(rows) - 1)):
            waits = rows[k + 1][1] - rows[k][1] < SAME_PLACE and rows[k + 1][0] > rows[k][0] + ON_TIME
            stops[k] = rows[k][1] if waits else stops[k + 1]
        parts = [steady(state)[:0]]
        warnings = []
        speed = abs(state.v)
        for k, ((due, s, vertex), stop) in enumerate(zip(rows, stops, strict=True)):
            if s - state.s < SAME_PLACE and (due <= state.t + ON_TIME or state.v == state.a == 0):
                end = state
            else:
                exit = self._legs.exit_speed(s, stop)
                calm = min(exit, self._legs.bend_speed(s, min(stop, s + 100.0)))
                leg = self._legs.timed(state, s, calm, due)
                if calm < exit and abs(leg.end.t - due) > ON_TIME:
                    leg = self._legs.timed(state, s, exit, due)
                if leg.end.t > due + ON_TIME:
                    return k
                if leg.harshness > 1.001:
                    warnings.append(harsh_stop(state.v, s - state.s))
                elif leg.end.t < due - ON_TIME and exit > 0:
                    warnings.append(f"it is too fast to keep the time of vertex {vertex}, and passes it early")
                parts.append(leg.segments)
                end = leg.end
                speed = leg.cruise if leg.end.t >= due - ON_TIME else leg.end.v
            if end.v == 0 and end.t < due:
                parts.append(steady(end))
                end = end._replace(t=due)
            state = end
        return Timed(np.concatenate(parts), state, speed, warnings)

    def _fitted(self, state: State, targets: Array, exit: float) -> tuple[Timed, Array, Array]:
        """Return the fit, how far it is short of each target when that is due, and its speed then."""
        segments = fit(state, targets["t"], targets["s"], self._top, self._rates, exit)
        rows = segments[np.maximum(np.searchsorted(segments["t"], targets["t"], "right") - 1, 0)]
        h = np.maximum(targets["t"] - rows["t"], 0.0)
        reached = rows["s"] + h * (rows["v"] + h * (rows["a"] / 2 + h * rows["jerk"] / 6))
        end = State(*segments[-1].tolist()[:4])
        speed = end.v if end.v > 0.01 else 0.0
        return Timed(segments[:-1], end, speed, []), targets["s"] - reached, np.abs(rows["v"])

    def _exit(self, targets: Array) -> float:
        exit = self._legs.exit_speed(float(targets["s"][-1]), self._end)
        return exit if exit == self._top else 0.98 * exit

    def _exact_fit(self, state: State, targets: Array) -> Timed | None:
        if targets["t"][-1] < state.t + 0.01:
            return None
        exit = self._exit(targets)
        plan, short, speeds = self._fitted(state, targets, exit)
        met = (np.abs(short) <= _MET[0] + _MET[1] * speeds).all() and plan.end.v <= 1.01 * exit + 1e-9
        return plan if met else None

    def _recording(self, state: State, targets: Array) -> Timed:
        exit = self._exit(targets)
        plan, short, speeds = self._fitted(state, targets, exit)
        if exit < self._top and (np.abs(short) > _NOTICED[0] + _NOTICED[1] * speeds)[-len(targets) // 4 :].any():
            free = self._fitted(state, targets, self._top)  # it may have been cut off in motion
            if free[0].end.v > exit + 0.2:
                plan, short, speeds = free
                plan = plan._replace(segments=plan.segments[plan.segments["s"] < self._end])
                plan = _cut_at(plan, self._end)
        lost = np.abs(short) > _LOST[0] + _LOST[1] * speeds
        if (lost & (short > 0)).any():
            late = int(np.argmax(lost & (short > 0)))
            paces = np.diff(targets["s"], prepend=state.s) / np.maximum(np.diff(targets["t"], prepend=state.t), 1e-9)
            raise self._unreachable(state, targets, int(np.argmax(paces)) if paces.max() > self._top else late)
        if (np.abs(short) > _NOTICED[0] + _NOTICED[1] * speeds).any():
            worst = int(np.argmax(np.abs(short)))
            vertex = targets["vertex"][worst]
            miss = abs(short[worst])
            plan.warnings.append(f"within its limits it is {miss:.2f} m from vertex {vertex} when that is due")
        return plan

    def _unreachable(self, start: State, targets: Array, k: int) -> ScenarioAbortedError:
        due, s, vertex = targets[k].tolist()
        since, begin = targets[k - 1].tolist()[:2] if k else start[:2]
        distance = s - begin
        time = due - since
        need = f"a mean speed of {distance / time:.4g} m/s" if time > ON_TIME else "an infinite speed"
        origin = f"vertex {targets['vertex'][k - 1]}" if k else f"a start at {start.v:.3g} m/s"
        return ScenarioAbortedError(
            f"vertex {vertex} cannot be reached in time: {distance:.2f} m in {time:.2f} s from {origin}"
            f"{' to a stop' if s >= self._end - SAME_PLACE else ''} would need {need}; the limits are "
            f"{self._top:g} m/s, {self._rates.up:g} m/s² and {self._rates.jerk_up:g} m/s³"
        )


def _cut_at(plan: Timed, end: float) -> Timed:
    """Return the plan without the little by which smoothing takes it past `end`."""
    if plan.end.s <= end:
        return plan
    t, s, v, a, _ = plan.segments[-1].tolist()
    h = 2 * (end - s) / max(v + math.sqrt(max(v * v + 2 * a * (end - s), 0.0)), 1e-9)
    return plan._replace(end=State(min(t + h, plan.end.t), end, plan.end.v, 0.0))
