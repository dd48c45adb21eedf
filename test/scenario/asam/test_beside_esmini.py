"""Scenarios of esmini, ALKS and Euro NCAP, against esmini's traces."""

import pytest
from support.asam_samples import Sample, misses, samples
from support.data import sample

# docs/reference/scenarios.md explains both.
NEVER_ENDS = "test_action_dynamics"
JUMPS = "lane-change_clothoid_spline_based_trajectory"


@pytest.mark.parametrize("case", samples() or [Sample("absent.xosc", None, 0)], ids=lambda case: case.name[:40])
def test_trace_and_end(case):
    sample(f"openscenario/{case.file}")
    simulation, found = misses(case)
    assert len(found) > 10
    assert [row[1:] for row in found if row[0] > case.tolerance] == ([(14.5, "Car")] if case.name == JUMPS else [])
    assert max(found)[0] < max(case.tolerance, 0.75)
    if case.end is None or case.name == NEVER_ENDS:
        simulation.step(1)
        assert simulation.verdict is None
    else:
        assert simulation.run() == "success"
        assert simulation.time == pytest.approx(case.end, abs=0.1)
