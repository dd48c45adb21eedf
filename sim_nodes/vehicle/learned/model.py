"""What a fit learns, for a unit of mass. With v = (v_x, v_y, r) at `base_link` and H = v' M v / 2 + V(x, y):

    M dv = (J(M v) v - D(z) v + G(z) u - grad V) dt + M Sigma dW

z is the twist and the tyre angle, and u the push and the tyre angle, each over its RMS in training. The modulated form
leaves the angle out of u, and the other form leaves it out of z. After J. Rivera, "The Vehicle Plant in
Port-Hamiltonian Form" (2026).

D = U U' with the columns of U being exp(l_1) (1, 0, 0), exp(l_2) (l_4, 1, 0) and exp(l_3) (l_5, l_6, 1), so it is
positive definite whatever l is. In this order the columns can be the drag, the rear tyres and the front tyres, and l_5
is minus the curvature that the steering asks for. A lower triangle would need |steering| and its sign as entries.
"""

from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.tables import Array

POTENTIAL_SCALE = 50.0  # m. This is the length scale of V.
_SMOOTHNESS = 2.5  # This is nu of the Matérn kernel.


class Function(NamedTuple):
    """f(z) = level + z slopes + sqrt(2 / n) cos(frequencies z + phases) weights, with n random Fourier features."""

    level: Any
    slopes: Any
    frequencies: Any
    phases: Any
    weights: Any  # These are the posterior's means.
    spreads: Any  # These are its standard deviations.


class LearnedModel(NamedTuple):
    """Its fields are arrays, of NumPy or of JAX. Their shapes are in `model_file`."""

    mass: Any  # kg. It changes no motion, and turns J/kg into joules.
    inertia: Any  # M
    damping: Function  # It gives the six l of D.
    gain: Function  # It gives G, row by row.
    potential: Function  # It gives V, of (position - origin) / POTENTIAL_SCALE.
    origin: Any
    feature_scales: Any  # These turn (v, angle) into z.
    input_scales: Any  # These turn (push, angle) into u.
    limits: Any  # These are the least and the greatest (v, angle) in training. Beyond them, z stays put.
    actuators: Any  # These are the steering's lag and greatest rate, and the push's lag.
    noise: Any  # This is the diagonal of Sigma.
    sensor_noise: Any  # This is the standard deviation of each logged channel.
    handling: Any  # These are the wheel base, and the understeer in rad per m/s², of the bicycle that fits best.

    def __deepcopy__(self, memo: dict[int, Any]) -> "LearnedModel":
        return self  # A run never changes a fitted model, so its snapshots share it.


def matern_features(random: np.random.Generator, count: int, inputs: int) -> tuple[Array, Array]:
    """Return frequencies and phases. The kernel's spectrum is Student's t, and its length scale is 1."""
    stretch = np.sqrt(random.chisquare(2 * _SMOOTHNESS, (count, 1)) / (2 * _SMOOTHNESS))
    return random.standard_normal((count, inputs)) / stretch, random.uniform(0, 2 * np.pi, count)


def noise_power(model: LearnedModel) -> float:
    """Return tr(Sigma' M Sigma) / 2 in W: the mean rate at which the noise adds energy."""
    return float(model.mass * np.diag(model.inertia) @ model.noise**2 / 2)
