"""The smoothest motion that meets many times at once, for recordings and for times that leave no room to cruise.

s(t) is a uniform cubic B-spline that minimises

    sum of weight (s(due) - station)^2  +  integral of (jerk^2 + acceleration^2) dt

Differences of its coefficients bound its speed, acceleration and jerk, so the limits are linear and the problem is a
banded quadratic programme. A primal-dual interior-point method solves it.
"""

import math
from typing import Annotated, TypeVar

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.world.trajectory.banded import solve_banded
from sim_nodes.world.trajectory.ramps import Rates, Segment, State, duration, ramp_to, set_start

_CUTOFF = 5.0  # Wobble in a recording of more rad/s than this is taken for noise.
_EXACT = 1e8  # This is the weight of a time that stands alone.
_GIVE = 1e-11  # A limit yields by this much to a unit of force, so that there always is a solution.


class _Stencil(Row):
    """A weighted sum of four neighbouring coefficients, and a value for it."""

    first: int
    stencil: Annotated[Array, "f8", 4]
    value: float


class _Term(_Stencil):
    """The sum should be near the value."""

    weight: float


class _Bound(_Stencil):
    """The sum must not be above the value."""

    slack: float
    force: float
    d_slack: float
    d_force: float


_Row = TypeVar("_Row", bound=_Stencil)


def fit(start: State, times: Array, stations: Array, top: float, rates: Rates, exit: float) -> Table[Segment]:
    """Return segments to the last time, and one more that begins there, at a speed of `exit` or less."""
    times = times - start.t
    stations = stations - start.s
    count = max(math.ceil(times[-1] / min(max(times[-1] / 600, 0.04), 0.2)), 8)
    count = min(count, max(20_000, 4 * len(times)))
    h = times[-1] / count
    c = np.interp(h * np.arange(-1, count + 2), np.append(0.0, times), np.append(0.0, stations))
    c[:3] = start.v * h * np.array([-1, 0, 1]) + start.a * h * h * np.array([1 / 3, -1 / 6, 1 / 3])
    terms = _terms(times, stations, h, count, exit == 0)
    _minimise(c, terms, _bounds(start, h, count, top, rates, exit))
    if exit == 0 and np.abs(c[-3:] - stations[-1]).max() < 1e-4:
        c[-3:] = stations[-1]
    segments = new_table(Segment, count + 1)
    segments["t"] = start.t + h * np.arange(count + 1)
    segments["s"] = start.s + c[1:-1] + np.diff(c, 2) / 6
    segments["v"] = (c[2:] - c[:-2]) / (2 * h)
    segments["a"] = np.diff(c, 2) / h**2
    segments["jerk"][:-1] = np.diff(c, 3) / h**3
    set_start(segments[0], start)
    return segments


def _differences(row: type[_Row], order: int, h: float, count: int) -> Table[_Row]:
    """Return a row for each difference of this order, leaving out those that the start has fixed."""
    rows = new_table(row, count)
    rows["first"] = np.arange(count)
    rows["stencil"] = np.array([(0, 0, -1, 1), (0, 1, -2, 1), (-1, 3, -3, 1)][order - 1]) / h**order
    return rows


def _terms(times: Array, stations: Array, h: float, count: int, stop: bool) -> Table[_Term]:
    meet = new_table(_Term, len(times))
    meet["first"] = np.clip(times // h, 0, count - 1)
    t = times / h - meet["first"]
    u = 1 - t
    meet["stencil"] = np.column_stack([u**3, 4 + t * t * (3 * t - 6), 4 + u * u * (3 * u - 6), t**3]) / 6
    gaps = np.diff(times, prepend=0.0)
    gaps = np.maximum(gaps, np.append(gaps[1:], 0.0))
    meet["value"] = stations
    meet["weight"] = np.minimum(_CUTOFF**6 * gaps * (1 + (gaps / 0.25) ** 6), _EXACT)
    smooth = np.concatenate([_differences(_Term, order, h, count) for order in (2, 3)])
    smooth["weight"] = h
    rest = new_table(_Term, 3 if stop else 0)
    rest["first"] = count - 1
    rest["value"] = stations[-1]
    rest["weight"] = 100 * _EXACT
    rest["stencil"] = np.eye(4)[1 : 1 + len(rest)]
    return joined(_Term, [meet, smooth, rest])


def _bounds(start: State, h: float, count: int, top: float, rates: Rates, exit: float) -> Table[_Bound]:
    low = np.zeros(count)
    high = np.full(count, top)
    if not 0 <= start.v <= top:
        recovery = math.ceil(duration(ramp_to(start, min(max(start.v, 0.0), top), rates)) / h) + 1
        low[:recovery] = min(2 * start.v - 1, 0.0)
        high[:recovery] = max(2 * start.v, top)
    up = np.full(count, rates.up)
    if 0 < exit < top:
        high[-2:] = exit
        up[-1] = 0.0
    bounds = []
    for order, least, most in ((1, low, high), (2, -rates.down, up), (3, -rates.jerk_down, rates.jerk_up)):
        for sign, value in ((-1, least), (1, most)):
            rows = _differences(_Bound, order, h, count)
            rows["stencil"] *= sign
            rows["value"] = sign * value
            bounds.append(rows)
    return joined(_Bound, bounds)


def _minimise(c: Array, terms: Table[_Term], bounds: Table[_Bound]) -> None:
    bounds["slack"] = np.maximum(np.abs(bounds["value"]), 1.0)
    bounds["force"] = 1e3 / bounds["slack"]
    gap = 1e3
    unmet = 1.0
    step = 0.0
    for _ in range(150):
        bands = np.zeros((len(c), 4))
        right = np.zeros(len(c))
        barrier = gap * max(0.5 * (1 - step), 0.03)
        _assemble(c, terms, bounds, barrier, bands, right)
        move = np.append(np.zeros(3), solve_banded(bands[3:], right[3:]))
        if not np.isfinite(move).all():
            break
        step, gap = _take_step(c, move, bounds, barrier)
        unmet *= 1 - step
        if gap < 1e-6 and unmet < 1e-9:
            break


@kernel
def _product(stencil: Array, c: Array, first: int) -> float:
    return stencil[0] * c[first] + stencil[1] * c[first + 1] + stencil[2] * c[first + 2] + stencil[3] * c[first + 3]


@kernel
def _add(stencil: Array, first: int, stiffness: float, push: float, bands: Array, right: Array) -> None:
    for i in range(4):
        right[first + i] += push * stencil[i]
        for k in range(4 - i):
            bands[first + i, k] += stiffness * stencil[i] * stencil[i + k]


@kernel
def _assemble(c: Array, terms: Table[_Term], bounds: Table[_Bound], barrier: float, bands: Array, right: Array) -> None:
    """Fill in Newton's equations. A bound keeps its stiffness in d_slack and its push in d_force until the step."""
    for term in terms:
        miss = term.value - _product(term.stencil, c, term.first)
        _add(term.stencil, term.first, term.weight, term.weight * miss, bands, right)
    for row in bounds:
        excess = _product(row.stencil, c, row.first) - row.value - _GIVE * row.force
        row.d_slack = 1 / (row.slack / row.force + _GIVE)
        row.d_force = row.d_slack * (excess + barrier / row.force)
        _add(row.stencil, row.first, row.d_slack, -row.force - row.d_force, bands, right)


@kernel
def _take_step(c: Array, move: Array, bounds: Table[_Bound], barrier: float) -> tuple[float, float]:
    """Go as far as keeps slacks and forces positive. Return that fraction, and the mean of their products."""
    worst = 1.0
    for row in bounds:
        row.d_force += row.d_slack * _product(row.stencil, move, row.first)
        row.d_slack = (barrier - row.slack * row.d_force) / row.force - row.slack
        worst = max(worst, -row.d_force / (0.99 * row.force), -row.d_slack / (0.99 * row.slack))
    step = 1 / worst
    gap = 0.0
    for row in bounds:
        row.slack += step * row.d_slack
        row.force += step * row.d_force
        gap += row.slack * row.force
    for k in range(len(c)):
        c[k] += step * move[k]
    return step, gap / len(bounds)
