"""Anti-aliasing filters for six channels of unevenly spaced samples.

A Butterworth filter is a weighted sum of first-order modes, one for each of its poles p:

    z' = p (z - x),    y = sum of c z,    c = product of q / (q - p) over the other poles q

Each mode is solved exactly across each step, so the cutoff and the delay are the analogue filter's whatever the steps
are. An input is either its signal's mean over the step, as the simulator's are, or its value at the step's end, as a
recording's are; those are joined by straight lines. `first_order` is always y <- y + (1 - exp(-2 pi f_c dt)) (x - y).

Samples of y alone would lose a part of a short pulse, or count it twice, by where between two samples it falls. So the
simulator's filters keep a balance: the integral of y, less the trapezoid rule over the samples that went out. Each
sample pays a share of it. A slow signal runs up no balance, so the response below the cutoff stays the analogue one.
"""

import cmath
import math
from typing import Annotated

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table

Reading = tuple[float, ...]  # It has the specific force, and then the angular velocity.

_ORDERS = {"butterworth2": 2, "butterworth4": 4, "first_order": 1, "average": 0, "none": 0}
_NEGLIGIBLE = 1e-100  # A mode left to decay would end in denormal numbers, which are a hundred times slower.
# Paying faster would raise the gain at the cutoff by more than 0.2 dB.
_PAID_SHARE = 0.4
# The trapezoid rule misses T^2 y' / 12 of a smooth signal's integral, which is no loss to make up for. Allowing for all
# of that would let more of a fast signal through.
_TRAPEZOID_ALLOWANCE = 0.045
_USUAL_RATIO = 2.5  # With a higher cutoff than this gives, y' is no longer smooth over a period.


class LowPass(Row):
    """A filter with its state."""

    modes: int  # Of each conjugate pair, only one is kept.
    poles: Annotated[Array, "c16", 2]
    weights: Annotated[Array, "c16", 2]
    interpolates: int  # It is 1 if inputs are joined by lines.
    averages: int
    last: Annotated[Array, "f8", 6]
    lags: Annotated[Array, "c16", 2, 6]  # These are z - x, so that a constant comes out to the bit.
    area: Annotated[Array, "f8", 6]  # It is the input's integral since the last output, `span` seconds ago.
    span: float
    payment_rate: float  # In 1/s, this is the share of the balance that a sample pays. It is 0 if none is kept.
    slope_weight: float  # s²
    sampled: Annotated[Array, "f8", 6]  # It is y at the last output.
    excess: Annotated[Array, "f8", 6]  # It is the integral of x - `sampled` since then.
    stored: Annotated[Array, "f8", 6]  # It is what `_stored` returned then.
    payment: Annotated[Array, "f8", 6]  # It is what the last output added to y.
    balance: Annotated[Array, "f8", 6]


def design(name: str, cutoff_hz: float, rate: float, *, instants: bool) -> Table[LowPass]:
    """Return a filter as a table of one row. `instants` says that inputs are values, not means."""
    order = _ORDERS[name]
    poles = [cmath.rect(2 * math.pi * cutoff_hz, math.pi * (order + 1 + 2 * k) / (2 * order)) for k in range(order)]
    filters = new_table(LowPass, 1)
    row = filters[0]
    row.modes = (order + 1) // 2
    row.interpolates = instants and order != 1
    row.averages = name == "average"
    if order and not instants:
        row.payment_rate = _PAID_SHARE * rate
        row.slope_weight = _TRAPEZOID_ALLOWANCE / max(rate, _USUAL_RATIO * cutoff_hz) ** 2
    for k, p in enumerate(poles[: row.modes]):
        row.poles[k] = p
        row.weights[k] = min(order, 2) * math.prod(q / (q - p) for q in poles if q != p)
    return filters


def noise_gain(name: str, cutoff_hz: float, rate: float, step: float) -> float:
    """Return the share of its variance that white noise keeps, when it is sampled every `step` seconds."""
    if name == "none" or not step:
        return 1.0
    angle = math.pi / (2 * _ORDERS[name]) if _ORDERS[name] else 0.0
    return min(1.0, step * (2 * cutoff_hz * angle / math.sin(angle) if angle else rate))


@kernel
def restart(state: LowPass, reading: Reading) -> None:
    """Settle at `reading`, since starting from zero would look like a jolt."""
    state.span = 0.0
    for channel in range(6):
        state.last[channel] = reading[channel]
        state.area[channel] = 0.0
        state.lags[0, channel] = state.lags[1, channel] = 0.0
        state.sampled[channel] = reading[channel]
        state.stored[channel] = _stored(state, channel)
        state.excess[channel] = state.payment[channel] = state.balance[channel] = 0.0


@kernel
def update(state: LowPass, reading: Reading, dt: float) -> None:
    for mode in range(state.modes):
        decay = cmath.exp(state.poles[mode] * dt)
        # This is the share of a change in the input that is left at the step's end.
        left = (decay - 1) / (state.poles[mode] * dt) if state.interpolates else decay
        for channel in range(6):
            lag = decay * state.lags[mode, channel] - left * (reading[channel] - state.last[channel])
            state.lags[mode, channel] = lag if abs(lag.real) + abs(lag.imag) > _NEGLIGIBLE else 0j
    state.span += dt
    for channel in range(6):
        mean = (reading[channel] + state.last[channel]) / 2 if state.interpolates else reading[channel]
        state.area[channel] += dt * mean
        state.excess[channel] += dt * (mean - state.sampled[channel])
        state.last[channel] = reading[channel]


@kernel
def take(state: LowPass, force: Array, spin: Array) -> None:
    """Copy the output, and begin the next average."""
    for channel in range(6):
        value = state.area[channel] / state.span if state.averages and state.span > 0 else state.last[channel]
        for mode in range(state.modes):
            value += (state.weights[mode] * state.lags[mode, channel]).real
        if state.payment_rate:
            value += _pay(state, channel, value)
        if channel < 3:
            force[channel] = value
        else:
            spin[channel - 3] = value
        state.area[channel] = 0.0
    state.span = 0.0


@kernel
def held(state: LowPass, channel: int, period: float) -> float:
    """Return the input's integral that the last output left unreported, if that counts for a whole period."""
    if not state.payment_rate:
        return 0.0
    output = state.sampled[channel] + state.payment[channel]
    return state.balance[channel] - state.stored[channel] - output * period / 2


@kernel
def _pay(state: LowPass, channel: int, value: float) -> float:
    """Bring the balance up to an output at which y is `value`, and return what that output is to add."""
    stored = _stored(state, channel)
    integral = state.excess[channel] + stored - state.stored[channel]
    reported = state.span * (value - state.sampled[channel] + state.payment[channel]) / 2
    balance = state.balance[channel] + integral - reported
    if abs(balance) < _NEGLIGIBLE:
        balance = 0.0
    payment = state.payment_rate * balance
    state.balance[channel] = balance - state.span * payment / 2
    state.payment[channel] = payment
    state.sampled[channel] = value
    state.stored[channel] = stored
    state.excess[channel] = 0.0
    return payment


@kernel
def _stored(state: LowPass, channel: int) -> float:
    """Return the integral of y - x, up to a constant, with the allowance for the trapezoid rule."""
    total = 0.0
    for mode in range(state.modes):
        pole = state.poles[mode]
        lag = state.lags[mode, channel]
        total += (state.weights[mode] * ((lag + state.last[channel]) / pole + state.slope_weight * pole * lag)).real
    return total
