"""The learned plant in JAX, for one state (x, y, heading, v_x, v_y, r). `model` gives the equations.

The step is Lie-IMEX: Heun's method with the damping implicit, and so of second order and stable for stiff tyres. With f
the forces other than damping, eta = sqrt(h) Sigma N(0, I), and 1 and 2 for "at the old state" and "at the predictor":

    (M + h D_1) v_p = M (v + eta) + h f_1,      (M + h D_2 / 2) v' = M (v + eta) + h (f_1 + f_2 - D_1 v) / 2
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sim_nodes.vehicle.commands import GRAVITY
from sim_nodes.vehicle.learned.logs import HEADING, POSITION, TWIST
from sim_nodes.vehicle.learned.model import POTENTIAL_SCALE, Function, LearnedModel
from sim_nodes.vehicle.learned.windows import STEP_ACCELERATION, STEP_DIRECTION, STEP_LENGTH, STEP_SLOPE, Windows

_ABOVE = np.eye(9, dtype=np.float32)[[1, 2, 5]]  # These rows pick the places above the diagonal of a 3 x 3 matrix.


def value_of(f: Function, z: Array) -> Array:
    return f.level + z @ f.slopes + math.sqrt(2 / len(f.phases)) * jnp.cos(f.frequencies @ z + f.phases) @ f.weights


def positive_definite(entries: Array) -> Array:
    """Return U U'."""
    root = (jnp.eye(3, dtype=entries.dtype) + (entries[3:] @ _ABOVE).reshape(3, 3)) * jnp.exp(entries[:3])
    return (root[:, None] * root).sum(axis=2)


def potential(m: LearnedModel, position: Array) -> Array:
    return value_of(m.potential, (position - m.origin) / POTENTIAL_SCALE)[0]


def parts(m: LearnedModel, s: Array, angle: Array, push: Array) -> tuple[Array, Array, Array, Array]:
    """Return the pose's rate, D, G u, and the forces that conserve energy."""
    v = s[TWIST]
    cos, sin = jnp.cos(s[HEADING]), jnp.sin(s[HEADING])
    z = jnp.clip(jnp.append(v, angle), m.limits[0], m.limits[1]) * m.feature_scales
    drive = _times(value_of(m.gain, z).reshape(3, 2), jnp.stack([push, angle]) * m.input_scales)
    px, py, _ = _times(m.inertia, v)
    gx, gy = jax.grad(potential, 1)(m, s[POSITION])
    conservative = jnp.stack([py * v[2] - cos * gx - sin * gy, sin * gx - cos * gy - px * v[2], px * v[1] - py * v[0]])
    rate = jnp.stack([cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], v[2]])
    return rate, positive_definite(value_of(m.damping, z)), drive, conservative


def step(m: LearnedModel, s: Array, u: Array, unit_noise: Array) -> Array:
    """Return the next state. `u` is the step's length, the tyre angle, the push, and the sine of the logged slope."""
    h, angle, push, slope = u
    pose = s[: HEADING + 1]
    v = s[TWIST]
    momentum = _times(m.inertia, v + jnp.sqrt(h) * m.noise * unit_noise).at[0].add(-h * GRAVITY * slope)
    rate, damping, drive, conservative = parts(m, s, angle, push)
    guess = jnp.concatenate([pose + h * rate, _solve(m.inertia + h * damping, momentum + h * (drive + conservative))])
    new_rate, new_damping, new_drive, new_conservative = parts(m, guess, angle, push)
    impulse = h / 2 * (drive + conservative + new_drive + new_conservative - _times(damping, v))
    return jnp.concatenate(
        [pose + h / 2 * (rate + new_rate), _solve(m.inertia + h / 2 * new_damping, momentum + impulse)]
    )


def inputs(m: LearnedModel, window: Windows) -> Array:
    """Return `u` of each step: the commands, after the actuators that the other plants have too."""
    steering_lag, steering_rate, push_lag = m.actuators

    def lag(now: Array, row: Array) -> tuple[Array, Array]:
        h = row[0]
        gap = row[1:] - now
        turn = steering_rate * h * jnp.tanh(-jnp.expm1(-h / steering_lag) * gap[0] / (steering_rate * h))
        change = jnp.stack([turn, -jnp.expm1(-h / push_lag) * gap[1]])
        return now + change, now + change / 2

    commands = jnp.concatenate([window.lead_in, window.steps[:, : STEP_ACCELERATION + 1]])
    _, means = jax.lax.scan(lag, commands[0, 1:], commands)
    angle, push = means[len(window.lead_in) :].T
    return jnp.stack(
        [window.steps[:, STEP_LENGTH], angle, push * window.steps[:, STEP_DIRECTION], window.steps[:, STEP_SLOPE]],
        axis=1,
    )


def seen_from(m: LearnedModel, window: Windows) -> LearnedModel:
    """Return the model for positions that count from the window's start."""
    return m._replace(origin=m.origin - window.place)


def roll_out(m: LearnedModel, window: Windows) -> Array:
    """Return the state after each step, without noise."""
    m = seen_from(m, window)

    def advance(s: Array, u: Array) -> tuple[Array, Array]:
        s = step(m, s, u, jnp.zeros_like(s[TWIST]))
        return s, s

    return jax.lax.scan(advance, window.first, inputs(m, window))[1]


def _times(matrix: Array, v: Array) -> Array:
    return (matrix * v).sum(axis=1)  # At this size, XLA fuses a sum but calls a library for a product.


def _solve(a: Array, b: Array) -> Array:
    """Eliminate, which needs no pivots since `a` is positive definite."""
    rows = jnp.column_stack([a, b])
    for n, unit in enumerate(np.eye(3, dtype=np.float32)):
        rows -= (rows[:, n] - unit)[:, None] * (rows[n] / rows[n, n])
    return rows[:, 3]
