"""The choice of runs, on functions that stand in for a simulation."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim_nodes.recording.result import Result
from sim_nodes.search.boundaries import brackets
from sim_nodes.search.findings import Findings
from sim_nodes.search.space import Range, Space, Trial
from sim_nodes.search.strategy import Strategy, mildest_failure

LINE = Space([Range("x", 0, 1, 0.1)])
CUBE = Space([Range(name, 0, 1, 0.1) for name in "abcd"])


def judged(margin, **others):
    if margin is None:
        return Result("", 0, "error", "")
    return Result("", 0, "success" if margin > 0 else "failure", "", margins={"collision": margin, **others})


def search(space, result_at, budget, seed=0, batch=1):
    strategy = Strategy(space, seed, batch)
    trials = []
    while len(trials) < budget and (points := strategy.next_points(trials)):
        trials += [Trial(point, result_at(*point)) for point in points]
    assert len({trial.point for trial in trials}) == len(trials)
    return trials[:budget]


@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e4), st.floats(0.001, 0.999), st.sampled_from([-1, 1]))
def test_any_boundary_is_bracketed_to_a_thousandth_in_fourteen_runs(low, span, share, sign):
    space = Space([Range("x", low, low + span, 0)])
    boundary = low + share * span
    (bracket,) = brackets(space, search(space, lambda x: judged(sign * (x - boundary)), 14))
    assert bracket.ends[0] <= boundary <= bracket.ends[1]
    assert bracket.width <= span / 1000


def test_a_batch_divides_the_bracket_evenly():
    (bracket,) = brackets(LINE, search(LINE, lambda x: judged(0.61 - x), 2 + 3 * 3, batch=3))
    assert bracket.width == pytest.approx(4**-3, abs=2e-5)


def test_whole_numbers_end_as_neighbours():
    space = Space([Range("cars", 0, 100, 0, is_whole=True)])
    trials = search(space, lambda cars: judged(36.5 - cars), 50)
    assert brackets(space, trials)[0].ends == [36, 37]
    assert len(trials) <= 9


def test_a_small_grid_is_used_up():
    space = Space([Range(name, 0, 2, 0, is_whole=True) for name in "ab"])
    assert len(search(space, lambda a, b: judged(1.0), 50, batch=4)) == 9


@pytest.mark.parametrize("sign", [1, -1])
def test_both_edges_of_a_band_between_the_ends_are_found(sign):
    near, far = brackets(LINE, search(LINE, lambda x: judged(sign * (abs(x - 0.7) - 0.02)), 35))
    assert near.ends == pytest.approx([0.68, 0.68], abs=1e-3)
    assert far.ends == pytest.approx([0.72, 0.72], abs=1e-3)


def test_runs_in_error_are_neither_side_of_a_boundary():
    trials = search(LINE, lambda x: judged(None if 0.45 < x < 0.55 else 0.8 - x), 20)
    assert brackets(LINE, trials)[0].ends == pytest.approx([0.8, 0.8], abs=1e-3)
    assert Findings(LINE, trials, None).verdict == "error"


def test_a_search_ends_if_all_its_first_runs_are_in_error():
    assert len(search(CUBE, lambda *_: judged(None), 50)) == 6


def test_a_constant_margin_does_not_hide_the_one_that_varies():
    # A ball of this radius has 0.5 % of the volume, which half of all random searches miss for 134 runs.
    def result_at(*point):
        return judged(100 * (math.dist(point, (0.7, 0.3, 0.6, 0.4)) - 0.18), off_road=0.3, red_light=None)

    assert any(trial.has_failed for trial in search(CUBE, result_at, 26, batch=4))


def test_a_plateau_does_not_hold_the_search_even_if_its_margin_is_the_least_so_far():
    def result_at(a, b):
        return judged(5.0 if a > 0.2 else 100 * (math.dist((a, b), (0.1, 0.7)) - 0.03))

    # Half of all random searches would miss that circle for 245 runs.
    assert any(trial.has_failed for trial in search(Space(CUBE.ranges[:2]), result_at, 40, batch=4))


def test_the_mildest_failure_is_the_nearest_to_the_scenarios_own_values():
    # The plane a + b + c + d = 3.4 is (3.4 - 0.4) / 2 from those.
    trials = search(CUBE, lambda *point: judged(3.4 - sum(point)), 30, batch=4)
    assert trials[0].point == CUBE.own
    assert CUBE.distance(mildest_failure(CUBE, trials).point, CUBE.own) == pytest.approx(1.5, abs=0.02)


def test_verdicts_alone_are_enough_to_make_a_failure_milder():
    plane = Space(CUBE.ranges[:2])
    trials = search(plane, lambda a, b: Result("", 0, "success" if a < 0.6 else "timeout", ""), 36)
    assert plane.distance(mildest_failure(plane, trials).point, plane.own) == pytest.approx(0.5, abs=0.05)


def test_the_seed_decides_the_runs():
    def points(seed):
        return [trial.point for trial in search(CUBE, lambda *point: judged(5 - sum(point)), 9, seed)]

    assert points(1) == points(1) != points(2)


def test_a_search_that_nothing_guided_says_so():
    findings = Findings(LINE, search(LINE, lambda x: judged(2.0), 6), None)
    assert findings.verdict == "success"
    assert "nothing guided the search" in findings.sentences()[-1]
