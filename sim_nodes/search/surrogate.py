"""Chooses runs by a model of the least margin, which costs milliseconds where a run costs seconds or minutes.

The model is a cubic radial basis function with a linear tail, through the runs so far. SciPy fits it, and SciPy's
differential evolution finds the best point on it.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import differential_evolution
from scipy.spatial.distance import cdist

from sim_nodes.search.space import Array, Point, Space

# Runs take these in turn. With more, a run keeps farther from the earlier ones, and trusts the model less.
_EXPLORATION = (0.3, 1.0, 0.1)
# A run also keeps this share of the runs' mean spacing free around it, or a whole batch would go to one spot.
_ROOM = (0.3, 0.6, 0.1)
_SMOOTHING = 1e-7  # This keeps the fit solvable when two runs all but coincide.
_MOST_FITTED = 300  # A fit's cost grows with the cube of its runs.
_OVERSHOOT = 0.02  # A run that is meant to fail aims at this margin below zero.
_PENALTY = 10.0  # A unit of margin on the wrong side costs as much as this distance.
_ELBOW_ROOM = 0.01  # A run that is meant to fail keeps this distance from the earlier ones.


class Surrogate:
    def __init__(self, space: Space, points: Sequence[Point], margins: Array) -> None:
        self._space = space
        fitted = np.argsort(np.abs(margins), kind="stable")[:_MOST_FITTED]
        positions = space.in_cube(points)[fitted]
        self._spread = float(margins.std()) or 1.0
        self._model: Callable[[Array], Array]
        try:
            self._model = RBFInterpolator(positions, margins[fitted], kernel="cubic", smoothing=_SMOOTHING)
        except (np.linalg.LinAlgError, ValueError):  # The runs lie in one plane, so they fix no linear tail.
            self._model = RBFInterpolator(positions, margins[fitted], kernel="linear", smoothing=_SMOOTHING)

    def lowest(self, taken: Sequence[Point], random: np.random.Generator) -> Point:
        """Return where the margin may be least, given that the model is less sure far from the points `taken`."""
        weight = _EXPLORATION[len(taken) % len(_EXPLORATION)] * self._spread
        room = _ROOM[len(taken) % len(_ROOM)] * len(taken) ** (-1 / len(self._space.ranges))
        others = self._space.in_cube(taken)

        def cost(positions: Array) -> Array:
            gaps = cdist(positions, others).min(axis=1)
            crowding = np.maximum(1 - gaps / room, 0)
            return self._model(positions) - weight * np.sqrt(gaps) + _PENALTY * self._spread * crowding

        return self._minimum(cost, random)

    def nearest_failure(self, origin: Point, taken: Sequence[Point], random: np.random.Generator) -> Point:
        """Return the point nearest to `origin` at which the model expects a failure."""
        others = self._space.in_cube(taken)
        start = self._space.in_cube([origin])

        def cost(positions: Array) -> Array:
            shortfall = np.maximum(self._model(positions) + _OVERSHOOT, 0)
            crowding = np.maximum(_ELBOW_ROOM - cdist(positions, others).min(axis=1), 0)
            return cdist(positions, start)[:, 0] + _PENALTY * (shortfall + crowding)

        return self._minimum(cost, random)

    def _minimum(self, cost: Callable[[Array], Array], random: np.random.Generator) -> Point:
        found = differential_evolution(
            lambda columns: cost(columns.T),
            [(0, 1)] * len(self._space.ranges),
            maxiter=30,
            tol=0,
            seed=random,
            polish=False,
            updating="deferred",
            vectorized=True,
        )
        return self._space.point_at(found.x)
