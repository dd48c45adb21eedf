"""How badly a model explains one window: by rolling it out, or by filtering it.

The filter's objective adapts the EKF-ELBO of McLennan, Rapolu and Bajaj's LieSPHGP to the plane. Unlike a rollout, it
tells the plant's noise from the sensors'.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from sim_nodes.vehicle.learned.dynamics import inputs, roll_out, seen_from, step
from sim_nodes.vehicle.learned.logs import HEADING
from sim_nodes.vehicle.learned.model import LearnedModel
from sim_nodes.vehicle.learned.windows import Windows


def rollout_loss(m: LearnedModel, window: Windows) -> Array:
    """Return the squared error, summed over the six channels and averaged over time."""
    return _mean((_wrapped(window.states - roll_out(m, window)) ** 2).sum(axis=1), window)


def filter_scores(m: LearnedModel, window: Windows) -> tuple[Array, Array]:
    """Return the negative log likelihood and the normalised innovation squared, as means over rows and channels."""
    m = seen_from(m, window)
    sensor = jnp.diag(m.sensor_noise**2)

    def advance(
        belief: tuple[Array, Array], row: tuple[Array, Any, Any]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        s, covariance = belief
        u, logged, seen = row
        # The prediction is linearised in the state and in the noise together.
        s, linear = jax.linearize(lambda both: step(m, both[:6], u, both[6:]), jnp.append(s, jnp.zeros(3)))
        transition, noise_gain = jnp.split(jax.vmap(linear, out_axes=1)(jnp.eye(9)), [6], axis=1)
        covariance = transition @ covariance @ transition.T + noise_gain @ noise_gain.T
        innovation = _wrapped(logged - s)
        inverse, log_det = _inverted(covariance + sensor)
        nis = innovation @ inverse @ innovation
        gain = seen * covariance @ inverse
        # Joseph's form of the update keeps the covariance positive definite.
        rest = jnp.eye(6) - gain
        covariance = rest @ covariance @ rest.T + gain @ sensor @ gain.T
        nll = (nis + log_det + 6 * math.log(math.tau)) / 2
        return (s + gain @ innovation, (covariance + covariance.T) / 2), (nll, nis)

    rows = inputs(m, window), window.states, window.seen
    nll, nis = jax.lax.scan(advance, (window.first, sensor), rows)[1]
    return _mean(nll, window) / 6, _mean(nis, window) / 6


def _inverted(a: Array) -> tuple[Array, Array]:
    """Return the inverse and the log determinant of a positive definite matrix."""
    root = jnp.linalg.cholesky(a)
    return jax.scipy.linalg.cho_solve((root, True), jnp.eye(len(a))), 2 * jnp.log(jnp.diag(root)).sum()


def _wrapped(error: Array) -> Array:
    return error.at[..., HEADING].add(-math.tau * jnp.round(error[..., HEADING] / math.tau))


def _mean(values: Array, window: Windows) -> Array:
    return values @ window.seen / window.seen.sum()
