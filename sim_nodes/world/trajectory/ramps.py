"""Motion along a line in segments of constant jerk: change to a cruise speed, hold it, and slow down in time."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Row, Table

SEGMENTS_PER_ZONE = 8
_SLACK = 1e-6  # m
_HARDEST = 1e5  # An entity that would have to brake more than this many times its limits stops dead.


class Segment(Row):
    """A time of constant jerk, which lasts until the next begins."""

    t: float
    s: float
    v: float
    a: float
    jerk: float


class SpeedZone(Row):
    """A stretch of a path that has one speed limit."""

    end: float
    top: float
    exit: float  # The speed limit at its end.


class State(NamedTuple):
    t: float
    s: float
    v: float
    a: float


class Rates(NamedTuple):
    """Limits on acceleration and on jerk, all positive and finite."""

    up: float
    down: float
    jerk_up: float
    jerk_down: float


class Ramp(NamedTuple):
    """A change of speed: acceleration builds, is held, and eases to zero."""

    goal: float
    build_jerk: float
    build: float  # This, `hold` and `ease` are durations.
    hold: float
    ease_jerk: float
    ease: float


class Drive(NamedTuple):
    segments: int
    end: State  # Its time is infinite if the entity comes to rest on the way.
    overload: float  # The factor by which a stop broke the limits, or 1.


@kernel
def start_of(segment: Segment) -> State:
    return State(segment.t, segment.s, segment.v, segment.a)


@kernel
def set_start(segment: Segment, state: State) -> None:
    segment.t = state.t
    segment.s = state.s
    segment.v = state.v
    segment.a = state.a


@kernel
def settled(state: State, rates: Rates) -> float:
    """Return the speed at which the acceleration is gone, if it is eased off at once."""
    return state.v + state.a * abs(state.a) / (2 * (rates.jerk_down if state.a > 0 else rates.jerk_up))


@kernel
def ramp_to(state: State, goal: float, rates: Rates) -> Ramp:
    """Return the quickest change to a steady speed."""
    if goal >= settled(state, rates):
        sign = 1.0
        top = rates.up
        build = rates.jerk_up
        ease = rates.jerk_down
    else:
        sign = -1.0
        top = rates.down
        build = rates.jerk_down
        ease = rates.jerk_up
    a = sign * state.a
    gain = sign * (goal - state.v)
    peak = min(math.sqrt(max((2 * gain + a * a / build) / (1 / build + 1 / ease), 0.0)), top)
    jerk = build if peak >= a else -ease
    first = (peak - a) / jerk
    last = peak / ease
    hold = max(gain - (peak + a) * first / 2 - peak * last / 2, 0.0) / peak if peak == top else 0.0
    return Ramp(goal, sign * jerk, first, hold, -sign * ease, last)


@kernel
def duration(ramp: Ramp) -> float:
    return ramp.build + ramp.hold + ramp.ease


@kernel
def advanced(state: State, jerk: float, h: float) -> State:
    t, s, v, a = state
    return State(t + h, s + h * (v + h * (a / 2 + h * jerk / 6)), v + h * (a + h * jerk / 2), a + h * jerk)


@kernel
def state_at(segments: Table[Segment], t: float) -> State:
    low = 0
    high = len(segments)
    while high - low > 1:
        middle = (low + high) // 2
        if segments[middle].t <= t:
            low = middle
        else:
            high = middle
    segment = segments[low]
    return advanced(start_of(segment), segment.jerk, max(t - segment.t, 0.0))


@kernel
def entry_speed(distance: float, exit: float, top: float, rates: Rates) -> float:
    """Return the highest steady speed, up to `top`, that can be brought down to `exit` within `distance`."""
    low = min(exit, top)
    high = top
    speed = top
    for _ in range(50):
        state = State(0.0, 0.0, speed, 0.0)
        if speed <= exit or _released(state, exit, rates).s <= distance:
            low = speed
        else:
            high = speed
        if low == high:
            break
        speed = (low + high) / 2
    return low


@kernel
def drive(
    state: State, zones: Table[SpeedZone], cruise: float, gentle: Rates, rates: Rates, out: Table[Segment]
) -> Drive:
    """Write the segments through the zones. Changes toward the cruise speed keep to `gentle`, others to `rates`."""
    n = 0
    top = math.inf
    overload = 1.0
    for k in range(len(zones)):
        zone = zones[k]
        top = min(top, zone.top)
        ramp = ramp_to(state, min(cruise, top), gentle)
        braking = rates
        if _released(state, zone.exit, rates).s <= zone.end + _SLACK:
            span = _latest_release(state, ramp, zone.end, zone.exit, rates)
            state, n = _write(state, ramp, span, out, n)
            if span == math.inf:
                return Drive(n, state, 1.0)
        elif k < len(zones) - 1:
            continue  # It is too fast for this bend already, so it aims for what lies beyond.
        elif zone.exit > 0.0:
            ramp = ramp_to(state, min(cruise, zone.exit), rates)
            state, n = _write(state, ramp, _time_to(state, ramp, zone.end), out, n)
            return Drive(n, state, 1.0)
        else:
            overload = _overload(state, zone.end, rates)
            if overload == math.inf:
                return Drive(n, State(state.t, state.s, 0.0, 0.0), overload)
            braking = _scaled(rates, overload)
        ramp = _release(state, zone.exit, braking)
        state, n = _write(state, ramp, duration(ramp), out, n)
        state = State(state.t, zone.end, state.v, 0.0)
        top = math.inf
    return Drive(n, state, overload)


@kernel
def cruise_for(
    state: State, zones: Table[SpeedZone], due: float, top: float, rates: Rates, out: Table[Segment]
) -> float:
    """Return the lowest cruise speed that ends the zones by the time `due`, or `top` if none does."""
    low = 0.0
    high = top
    for _ in range(64):
        cruise = (low + high) / 2
        spare = due - drive(state, zones, cruise, rates, rates, out).end.t
        if spare >= 0.0:
            high = cruise
        else:
            low = cruise
        if 0.0 <= spare < 1e-10:
            break
    return high


@kernel
def _after(state: State, ramp: Ramp, span: float) -> State:
    left = span
    for jerk, time in ((ramp.build_jerk, ramp.build), (0.0, ramp.hold), (ramp.ease_jerk, ramp.ease)):
        state = advanced(state, jerk, min(time, left))
        left -= min(time, left)
    if span < duration(ramp):
        return state
    return advanced(State(state.t, state.s, ramp.goal, 0.0), 0.0, left)


@kernel
def _write(state: State, ramp: Ramp, span: float, out: Table[Segment], n: int) -> tuple[State, int]:
    begin = 0.0
    for jerk, time in ((ramp.build_jerk, ramp.build), (0.0, ramp.hold), (ramp.ease_jerk, ramp.ease), (0.0, math.inf)):
        if time > 0.0 and begin < span:
            set_start(out[n], _after(state, ramp, begin))
            out[n].jerk = jerk
            n += 1
        begin += time
    if span == math.inf:
        return State(span, out[n - 1].s, 0.0, 0.0), n
    return _after(state, ramp, span), n


@kernel
def _release(state: State, exit: float, rates: Rates) -> Ramp:
    """Return the quickest change to any steady speed between 0 and `exit`."""
    return ramp_to(state, min(max(settled(state, rates), 0.0), exit), rates)


@kernel
def _released(state: State, exit: float, rates: Rates) -> State:
    ramp = _release(state, exit, rates)
    return _after(state, ramp, duration(ramp))


@kernel
def _latest_release(state: State, ramp: Ramp, end: float, exit: float, rates: Rates) -> float:
    """Return for how long `ramp` and its speed can be kept, if the release is to finish at `end`."""
    low = 0.0
    high = duration(ramp)
    spare = end - _released(_after(state, ramp, high), exit, rates).s
    if spare >= 1e-9:
        return high + spare / ramp.goal if ramp.goal > 0.0 else math.inf
    if spare >= 0.0:
        return high
    for _ in range(50):
        span = (low + high) / 2
        if _released(_after(state, ramp, span), exit, rates).s < end:
            low = span
        else:
            high = span
    return low


@kernel
def _time_to(state: State, ramp: Ramp, end: float) -> float:
    low = 0.0
    high = duration(ramp)
    for _ in range(50):
        span = (low + high) / 2
        if _after(state, ramp, span).s < end:
            low = span
        else:
            high = span
    return high


@kernel
def _scaled(rates: Rates, factor: float) -> Rates:
    return Rates(rates.up, rates.down * factor, rates.jerk_up * factor**2, rates.jerk_down * factor**2)


@kernel
def _overload(state: State, end: float, rates: Rates) -> float:
    low = 1.0
    high = _HARDEST
    if _released(state, 0.0, _scaled(rates, high)).s > end:
        return math.inf
    for _ in range(50):
        factor = math.sqrt(low * high)
        if _released(state, 0.0, _scaled(rates, factor)).s > end:
            low = factor
        else:
            high = factor
    return high
