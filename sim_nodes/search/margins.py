"""One number for each run that says how near it came to failing."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.search.space import Array, Trial

_NOISE = 1e-6  # A margin that varies by less than this does not vary.
_UNEXPLAINED_FAILURE = -0.5  # A run gets this if it failed by its scenario's own conditions, and broke no criterion.


def least_margins(trials: Sequence[Trial]) -> Array:
    """Return each run's least margin, which is negative if and only if the run failed.

    Margins have different units, so each is divided by its standard deviation over the runs that passed. One that does
    not vary is left out: a car that keeps to the road has an `off_road` margin of 0.3 m, which would hide every gap.
    A run in error gets the greatest value of all, which keeps the search away from it.
    """
    varying = _scaled_margins(trials)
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


def _scaled_margins(trials: Sequence[Trial]) -> list[Array]:
    is_typical = np.array([trial.has_passed for trial in trials])
    if is_typical.sum() < 2:
        is_typical = np.array([trial.has_passed or trial.has_failed for trial in trials])
    scaled = []
    for name in sorted({name for trial in trials for name in trial.result.margins}):
        margins = np.array([trial.result.margins.get(name) for trial in trials], dtype=float)
        is_measured = np.isfinite(margins)
        if not (is_measured & is_typical).any():
            continue
        # A run with nothing to measure, as when it was never on a collision course, is the safest of all.
        margins[~is_measured] = margins[is_measured].max() + np.abs(margins[is_measured]).mean()
        spread = margins[is_typical].std()
        if spread > _NOISE:
            scaled.append(margins / spread)
    return scaled
