"""One number for each run that says how near it came to failing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sim_nodes.search.space import Array, Trial

_NOISE = 1e-6  # A margin that varies by less than this does not vary.
_PLATEAU_RUNS = 3  # This many runs with one margin are no coincidence.
_UNEXPLAINED_FAILURE = -0.5  # A run gets this if it failed by its scenario's own conditions, and broke no criterion.


def least_margins(trials: Sequence[Trial], keeps_plateaus: bool = False) -> Array:
    """Return each run's least margin, which is negative if and only if the run failed.

    Margins have different units, so each is divided by its standard deviation over the runs that passed. One that does
    not vary is left out: a car that keeps to the road has an `off_road` margin of 0.3 m, which would hide every gap.
    A run in error gets the greatest value of all, which keeps the search away from it.
    """
    varying = _scaled_margins(trials, keeps_plateaus)
    least = np.min(varying, axis=0) if varying else np.ones(len(trials))
    least = np.arcsinh(least)  # A far miss or a hard crash would otherwise bend the whole surrogate.
    for n, trial in enumerate(trials):
        if trial.has_passed:
            least[n] = max(least[n], 0.0)
        elif trial.has_failed and least[n] >= 0:
            least[n] = _UNEXPLAINED_FAILURE
    is_judged = np.array([trial.has_passed or trial.has_failed for trial in trials])
    return np.where(is_judged, least, least[is_judged].max(initial=0.0))


def has_guidance(trials: Sequence[Trial]) -> bool:
    """Say whether any margin differs between the runs. If none does, a search can only spread its runs."""
    return bool(_scaled_margins(trials))


def _scaled_margins(trials: Sequence[Trial], keeps_plateaus: bool = False) -> list[Array]:
    has_passed = np.array([trial.has_passed for trial in trials])
    is_typical = has_passed
    if is_typical.sum() < 2:
        is_typical = np.array([trial.has_passed or trial.has_failed for trial in trials])
    scaled = []
    for name in sorted({name for trial in trials for name in trial.result.margins}):
        margins = np.array([trial.result.margins.get(name) for trial in trials], dtype=float)
        is_measured = np.isfinite(margins)
        if not (is_measured & is_typical).any():
            continue
        is_telling = is_measured
        if not keeps_plateaus:
            is_telling = is_measured & ~_is_on_plateau(margins, has_passed & is_measured)
        # A run with nothing to measure, as when it was never on a collision course, is the safest of all.
        margins[~is_telling] = margins[is_measured].max() + np.abs(margins[is_measured]).mean()
        spread = margins[is_typical].std()
        if spread > _NOISE:
            scaled.append(margins / spread)
    return scaled


def _is_on_plateau(margins: Array, is_counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Say which runs have the commonest margin, if that is common.

    The values have no effect there, as on the gap to a pedestrian who never leaves the kerb. Such runs count as having
    nothing to measure, which draws the search to where the values matter, even if the margin is greater there.
    """
    levels = np.round(margins / _NOISE)
    values, counts = np.unique(levels[is_counted], return_counts=True)
    if counts.max(initial=0) < _PLATEAU_RUNS:
        return np.zeros_like(is_counted)
    return is_counted & (np.abs(levels - values[counts.argmax()]) <= 1)
