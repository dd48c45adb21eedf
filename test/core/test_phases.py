import gc

import numpy as np
import pytest

from sim_nodes.core.lull import Lull
from sim_nodes.core.phases import phase, run_ticks


@phase
def count(totals, gain, time):
    totals[0] += gain
    totals[1] = time


@phase
def fail_at(limit, time):
    if time >= limit:
        raise ValueError("too late")


def test_a_call_is_one_tick():
    totals = np.zeros(2)
    count(totals, 2.0, 70)
    assert totals.tolist() == [2, 70]


def test_the_loop_stops_before_the_phases_that_follow_a_guard():
    totals = np.zeros(2)
    lull = Lull()
    lull.keep_within(totals, 0, 0, 10)
    assert run_ticks([*lull.guards, count.bind(totals, 1.0)], 100, 10, 1000) == (11, 0)
    assert totals.tolist() == [11, 200]


def test_bounds_of_nan_allow_nothing_else():
    for value, ticks in ((np.nan, 5), (0.0, 0)):
        lull = Lull()
        lull.keep_within(np.array([value]), 0, np.nan, np.nan)
        gc.collect()
        assert run_ticks(lull.guards, 0, 1, 5).whole == ticks


def test_an_error_in_a_phase_reaches_python():
    with pytest.raises(ValueError, match="too late"):
        run_ticks([fail_at.bind(30)], 0, 10, 100)
