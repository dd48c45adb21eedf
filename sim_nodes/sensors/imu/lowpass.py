"""Anti-aliasing filters for six channels of unevenly spaced samples.

A Butterworth filter is a weighted sum of first-order modes, one for each of its poles p:

    z' = p (z - x),    y = sum of c z,    c = product of q / (q - p) over the other poles q

Each mode is solved exactly across each step, so the cutoff and the delay are the analogue filter's whatever the steps
are. An input is either its signal's mean over the step, as the simulator's are, or its value at the step's end, as a
recording's are; those are joined by straight lines. `first_order` is always y <- y + (1 - exp(-2 pi f_c dt)) (x - y).
"""

import cmath
import math

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array

Reading = tuple[float, ...]  # specific force, then angular velocity

_ORDERS = {"butterworth2": 2, "butterworth4": 4, "first_order": 1, "average": 0, "none": 0}
_NEGLIGIBLE = 1e-100  # a mode left to decay would end in denormal numbers, which are a hundred times slower
_FILTER = table(
    modes="i8",  # of each conjugate pair only one is kept
    poles=("c16", 2),
    weights=("c16", 2),
    joins="i8",  # 1 if inputs are joined by lines
    averages="i8",
    last=("f8", 6),
    lags=("c16", (2, 6)),  # z - x, so that a constant comes out to the bit
    area=("f8", 6),  # under the input since the last output, which was `span` seconds ago
    span="f8",
)


def design(name: str, cutoff_hz: float, *, instants: bool) -> Array:
    """Return a filter and its state, as a table of one row. `instants` says that inputs are values, not means."""
    order, filters = _ORDERS[name], np.zeros(1, _FILTER)
    poles = [cmath.rect(2 * math.pi * cutoff_hz, math.pi * (order + 1 + 2 * k) / (2 * order)) for k in range(order)]
    row = filters[0]
    row.modes, row.joins, row.averages = (order + 1) // 2, instants and order != 1, name == "average"
    for k, p in enumerate(poles[: row.modes]):
        row.poles[k], row.weights[k] = p, min(order, 2) * math.prod(q / (q - p) for q in poles if q != p)
    return filters


def noise_gain(name: str, cutoff_hz: float, rate: float, step: float) -> float:
    """Return the share of its variance that white noise keeps, when it is sampled every `step` seconds."""
    if name == "none" or not step:
        return 1.0
    angle = math.pi / (2 * _ORDERS[name]) if _ORDERS[name] else 0.0
    return min(1.0, step * (2 * cutoff_hz * angle / math.sin(angle) if angle else rate))


@kernel
def slot(time: int, rate: float) -> int:
    """Return which period of the output grid `time` is in. A sample is due whenever that has grown."""
    return math.floor((time + 1) * rate / SECOND)  # the nanosecond allows for rounded times


@kernel
def restart(state: Row, reading: Reading) -> None:
    """Settle at `reading`, since starting from zero would look like a jolt."""
    state.span = 0.0
    for channel in range(6):
        state.last[channel], state.area[channel] = reading[channel], 0.0
        state.lags[0, channel] = state.lags[1, channel] = 0.0


@kernel
def update(state: Row, reading: Reading, dt: float) -> None:
    for mode in range(state.modes):
        decay = cmath.exp(state.poles[mode] * dt)
        left = (decay - 1) / (state.poles[mode] * dt) if state.joins else decay  # of a change, at the step's end
        for channel in range(6):
            lag = decay * state.lags[mode, channel] - left * (reading[channel] - state.last[channel])
            state.lags[mode, channel] = lag if abs(lag.real) + abs(lag.imag) > _NEGLIGIBLE else 0j
    state.span += dt
    for channel in range(6):
        state.area[channel] += dt * ((reading[channel] + state.last[channel]) / 2 if state.joins else reading[channel])
        state.last[channel] = reading[channel]


@kernel
def take(state: Row, force: Array, spin: Array) -> None:
    """Copy the output, and begin the next average."""
    for channel in range(6):
        value = state.area[channel] / state.span if state.averages and state.span > 0 else state.last[channel]
        for mode in range(state.modes):
            value += (state.weights[mode] * state.lags[mode, channel]).real
        if channel < 3:
            force[channel] = value
        else:
            spin[channel - 3] = value
        state.area[channel] = 0.0
    state.span = 0.0
