"""One stretch of driving at one cruise speed, which slows for the bends of a smooth path."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.world.trajectory.path import Path
from sim_nodes.world.trajectory.ramps import (
    SEGMENTS_PER_ZONE,
    Rates,
    Segment,
    SpeedZone,
    State,
    cruise_for,
    drive,
    entry_speed,
)

LATERAL_ACCELERATION = 3.0  # m/s²
ON_TIME = 1e-6  # s
_BEND_FACTORS = (1.0, 1.2, 1.5, 2.0, 3.0)  # These factors on the speed in bends are tried until a time can be met.
_SAME_BEND = 1.3  # A speed is held for as long as the bend allows less than this many times as much.


class Leg(NamedTuple):
    segments: Table[Segment]
    end: State
    overload: float
    cruise: float


class Legs:
    def __init__(self, path: Path, top: float, rates: Rates) -> None:
        self._path = path
        self._top = top
        self._rates = rates
        self._curved = bool(path.pieces["curvature"].any())

    def cruising(self, state: State, end: float, cruise: float, gentle: Rates) -> Leg:
        """Return the drive to a stop at `end`."""
        return self._slowed(state, end, 0.0, 1.0, cruise, gentle, None)

    def timed(self, state: State, end: float, exit: float, due: float) -> Leg:
        """Return the drive that passes `end`, no faster than `exit`, as near to the time `due` as it can."""
        if self._curved:
            for bend_factor in _BEND_FACTORS:
                leg = self._slowed(state, end, exit, bend_factor, self._top, self._rates, due)
                if abs(leg.end.t - due) <= ON_TIME and leg.overload == 1:
                    return leg
        return self._through(state, self._zones(end, exit, []), self._top, self._rates, due)

    def exit_speed(self, s: float, stop: float) -> float:
        """Return the highest speed at `s` that leaves room to halt at `stop`."""
        return entry_speed(stop - s, 0.0, self._top, self._rates)

    def bend_speed(self, s: float, end: float) -> float:
        """Return the highest speed at `s` that leaves room to slow for the bends before `end`."""
        speed = self._top
        if self._curved and end > s:
            joints, allowed = self._allowed(s, end, 1.0)
            for k in np.flatnonzero(allowed <= np.minimum.accumulate(allowed)).tolist():
                speed = entry_speed(float(joints[k] - s), float(allowed[k]), speed, self._rates)
        return speed

    def _allowed(self, begin: float, end: float, bend_factor: float) -> tuple[Array, Array]:
        joints, curvature = self._path.bends(begin, end)
        return joints, bend_factor * np.sqrt(LATERAL_ACCELERATION / np.maximum(curvature, 1e-9))

    def _slowed(
        self, state: State, end: float, exit: float, bend_factor: float, cruise: float, gentle: Rates, due: float | None
    ) -> Leg:
        """Give a zone only to bends that would be taken too fast, since braking lets up at the edge of each zone."""
        leg = self._through(state, self._zones(end, exit, []), cruise, gentle, due)
        if not self._curved or end <= max(state.s, 0.0):
            return leg
        joints, allowed = self._allowed(state.s, end, bend_factor)
        tops = np.full(len(allowed), math.inf)
        while len(leg.segments):
            speeds = _speeds(leg, joints)
            fast = (np.maximum(speeds[:-1], speeds[1:]) > 1.002 * allowed) & (tops > allowed)
            if not fast.any():
                break
            for first, stop in np.flatnonzero(np.diff(fast, prepend=False, append=False)).reshape(-1, 2).tolist():
                k = first + int(np.argmin(allowed[first:stop]))
                outside = np.flatnonzero(allowed[first:stop] > _SAME_BEND * allowed[k]) + first
                bend = slice(outside[outside < k].max(initial=first - 1) + 1, outside[outside > k].min(initial=stop))
                tops[bend] = allowed[k]
            last = np.flatnonzero(np.append(tops[1:] != tops[:-1], True))
            zones = self._zones(end, exit, list(zip(joints[last + 1], tops[last], strict=True)))
            leg = self._through(state, zones, cruise, gentle, due)
        return leg

    def _zones(self, end: float, exit: float, limits: list[tuple[float, float]]) -> Table[SpeedZone]:
        limits = limits or [(end, self._top)]
        zones = new_table(SpeedZone, len(limits))
        for k in reversed(range(len(limits))):
            stop = float(limits[k][0])
            top = float(min(limits[k][1], self._top))
            zones["end"][k] = stop
            zones["top"][k] = top
            zones["exit"][k] = min(exit, top)
            if k:
                exit = entry_speed(stop - float(limits[k - 1][0]), min(exit, top), top, self._rates)
        return zones

    def _through(self, state: State, zones: Table[SpeedZone], cruise: float, gentle: Rates, due: float | None) -> Leg:
        out = new_table(Segment, SEGMENTS_PER_ZONE * len(zones))
        if due is not None:
            cruise = cruise_for(state, zones, due, self._top, self._rates, out)
        count, end, overload = drive(state, zones, cruise, gentle, self._rates, out)
        return Leg(out[:count], end, overload, cruise)


def _speeds(leg: Leg, stations: Array) -> Array:
    rows = leg.segments
    spans = np.diff(rows["t"], append=leg.end.t if leg.end.t < math.inf else rows["t"][-1])
    h = spans[:, None] * np.linspace(0, 1, 33)
    s, v, a, jerk = (rows[name][:, None] for name in ("s", "v", "a", "jerk"))
    at = s + h * (v + h * (a / 2 + h * jerk / 6))
    speed = v + h * (a + h * jerk / 2)
    return np.sqrt(np.interp(stations, np.maximum.accumulate(at.ravel()), np.maximum(speed.ravel(), 0.0) ** 2))
