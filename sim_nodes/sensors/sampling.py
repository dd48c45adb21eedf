"""The fixed grid of times on which a sensor's samples fall, at any rate and with no drift."""

import math

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel

_ROUNDING = 1000  # In ns, this is more than a float's error in any time of a run.


@kernel
def slot(time: int, rate: float) -> int:
    """Return which period of the grid `time` is in. A sample is due whenever that has grown."""
    return math.floor((time + 1) * rate / SECOND)  # The nanosecond allows for rounded times.


def next_slot_time(time: int, rate: float) -> int:
    """Return a time after this one, and no later than the start of the next slot."""
    return max(time + 1, math.floor((slot(time, rate) + 1) * SECOND / rate) - _ROUNDING)
