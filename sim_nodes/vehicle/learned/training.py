"""The fit: rollouts first, and from there the filter's objective, each with the KL term of a variational bound."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.bicycle import best_wheel_base, bicycle_states
from sim_nodes.vehicle.learned.compiling import float64, jit
from sim_nodes.vehicle.learned.dynamics import roll_out
from sim_nodes.vehicle.learned.model import LearnedModel
from sim_nodes.vehicle.learned.objectives import filter_scores, rollout_loss
from sim_nodes.vehicle.learned.settings import FitSettings
from sim_nodes.vehicle.learned.unknowns import FUNCTIONS, Unknowns, Values, divergence
from sim_nodes.vehicle.learned.windows import STEP_LENGTH, STEPS, LoggedDrive, Windows

Progress = Callable[[str, int, int, float], None]  # It gets the stage, its steps done and in all, and the last loss.
_RAMP = 1000  # The KL term comes in over this many steps.
_BATCH = 16  # windows
_MOST_SCORED = 512  # windows


class _Stage(NamedTuple):
    name: str
    loss: Callable[[LearnedModel, Windows], Any]
    precision: type
    steps: int
    window: int  # steps
    rate: float


class Score(NamedTuple):
    """On held-out windows. Errors are root mean squares at a window's end: of position, heading, v_x and yaw rate."""

    windows: int
    seconds: float
    errors: tuple[float, ...]
    bicycle_errors: tuple[float, ...]
    loss: float
    nis: float  # This is the mean over the six channels, and is near 1 if the noise levels are right.


def fit(drive: LoggedDrive, settings: FitSettings, progress: Progress) -> LearnedModel:
    random = np.random.default_rng(settings.seed)
    unknowns = Unknowns(drive, settings.mass, settings.form == "modulated", settings.features, random)
    stages = (
        _Stage("rollout", rollout_loss, np.float32, settings.steps, STEPS, 3e-3),
        _Stage("filter", lambda m, window: filter_scores(m, window)[0], np.float64, settings.filter_steps, 50, 1e-3),
    )
    values = unknowns.start
    done = 0
    with float64(True):
        for stage in stages:
            if stage.steps:
                values = _descend(stage, unknowns, values, drive, random, done, progress)
            done += stage.steps
        return jax.tree.map(np.array, jit(unknowns.model)(values))._replace(mass=settings.mass)


def _descend(
    stage: _Stage, unknowns: Unknowns, values: Values, drive: LoggedDrive, random: Any, done: int, progress: Progress
) -> Values:
    """Return the values after one stage. `done` counts the steps of the stages before it."""
    observations = 6 * int(drive.seen[drive.training].sum())

    def objective(values: Values, draws: Values, windows: Windows, beta: Any) -> Any:
        losses = jax.vmap(stage.loss, (None, 0))(unknowns.model(values, draws), windows)
        return losses.mean() + beta * divergence(values) / observations, losses

    compiled = jit(jax.grad(objective, has_aux=True))

    def evaluated(starts: Array, draws: Values, beta: float) -> Any:
        given = values, draws, drive.windows(starts, stage.window), beta
        return jax.device_get(compiled(*jax.tree.map(lambda a: np.asarray(a, stage.precision), given)))

    optimiser = _optimiser(stage, values)

    @jit
    def stepped(values: Values, gradient: Values, state: Any) -> Any:
        # Prodigy divides by the sum of its gradients, and the rollouts have none for the noise levels.
        gradient = jax.tree.map(lambda part: part.astype(float) + 1e-100, gradient)
        updates, state = optimiser.update(gradient, state, values)
        return optax.apply_updates(values, updates), state

    state = jit(optimiser.init)(values)
    for n in range(stage.steps):
        starts = random.choice(drive.training_starts, _BATCH)
        beta = min((done + n) / _RAMP, 1.0)
        draws = {name: random.standard_normal(values[f"{name}.mean"].shape) for name in FUNCTIONS}
        gradient, losses = evaluated(starts, draws, beta)
        finite = np.isfinite(losses)
        if not finite.any():
            raise UnusableLogError(
                f"the fit diverged in step {n + 1} of the {stage.name} stage; are the logs of one car?"
            )
        if not finite.all():  # Masking the loss would still leave NaN in the gradient.
            gradient, losses = evaluated(np.resize(starts[finite], _BATCH), draws, beta)
        if all(np.isfinite(part).all() for part in gradient.values()):
            values, state = stepped(values, gradient, state)
        progress(stage.name, n + 1, stage.steps, float(losses.mean()))
    return values


def _optimiser(stage: _Stage, values: Values) -> Any:
    """Return Adam for the GPs' weights, and for each level, which may have far to go, a Prodigy of its own.

    Prodigy (Mishchenko and Defazio, 2023) is Adam with a step size that it estimates from the distance covered.
    """

    def falling(rate: float) -> Any:
        return optax.cosine_decay_schedule(rate, stage.steps, alpha=0.1)

    def level_rate(step: Any) -> Any:
        # This cancels the bias correction that optax adds to Prodigy, which would slow a short stage down.
        return falling(0.25)(step) * (1 - 0.9 ** (step + 1)) / (1 - 0.999 ** (step + 1)) ** 0.5

    labels = {name: "weights" if "." in name else name for name in values}
    parts = {label: optax.contrib.prodigy(level_rate, estim_lr0=1e-3) for label in labels.values()}
    parts["weights"] = optax.adam(falling(stage.rate))
    return optax.chain(optax.clip_by_global_norm(1.0), optax.partition(parts, labels))


def score(model: LearnedModel, drive: LoggedDrive) -> Score:
    starts = drive.held_out_starts
    windows = drive.windows(starts[:: math.ceil(len(starts) / _MOST_SCORED)])
    with float64(True):
        states, losses, nis = jax.device_get(jit(_scored)(model, windows))
    bicycle = bicycle_states(windows, best_wheel_base(drive))
    seconds = float(windows.steps[..., STEP_LENGTH].sum(axis=1).mean())
    return Score(len(states), seconds, _errors(states, windows), _errors(bicycle, windows), losses.mean(), nis.mean())


def _scored(model: LearnedModel, windows: Windows) -> Any:
    return jax.vmap(lambda w: (roll_out(model, w), rollout_loss(model, w), filter_scores(model, w)[1]))(windows)


def _errors(states: Any, windows: Windows) -> tuple[float, ...]:
    x, y, heading, vx, _, yaw_rate = np.mean((states - windows.states)[:, -1] ** 2, axis=0)
    return tuple(np.sqrt([x + y, heading, vx, yaw_rate]).tolist())
