"""The learned model's mathematics, on a car with random weights."""

import math

import jax
import numpy as np
import pytest
from support.learned import MODEL_FILE

from sim_nodes.core.tables import new_table
from sim_nodes.vehicle.learned import dynamics
from sim_nodes.vehicle.learned.compiling import float64, jit
from sim_nodes.vehicle.learned.model import matern_features, noise_power
from sim_nodes.vehicle.learned.model_file import load_model
from sim_nodes.vehicle.learned.objectives import filter_scores
from sim_nodes.vehicle.learned.plant import LearnedPlant
from sim_nodes.vehicle.learned.windows import Windows
from sim_nodes.vehicle.motion import Motion
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS
from sim_nodes.vehicle.port_hamiltonian.running_gear import Input
from sim_nodes.vehicle.road_contact import flat_contact

COUNT = 64  # states in every batch, so that the step compiles once
step = jit(jax.vmap(dynamics.step, (None, 0, None, 0)))


@pytest.fixture(autouse=True)
def double():
    with float64(True):
        yield


@pytest.fixture(scope="module")
def model():
    random, m = np.random.default_rng(5), load_model(MODEL_FILE)
    shaken = {
        name: f._replace(weights=f.weights + size * random.standard_normal(f.weights.shape))
        for name, f, size in (("damping", m.damping, 0.02), ("gain", m.gain, 0.05), ("potential", m.potential, 10))
    }
    return m._replace(**shaken, limits=np.outer([-1e3, 1e3], np.ones(4)), noise=np.array([0.3, 0.2, 0.1]))


def states():
    return np.random.default_rng(1).uniform((-50, -50, -3, 4, -0.3, -0.4), (50, 50, 3, 15, 0.3, 0.4), (COUNT, 6))


def kinetic(model, s):
    return np.einsum("ni,ij,nj->n", s[:, 3:], model.inertia, s[:, 3:]) / 2


def test_the_features_approach_the_matern_kernel():
    random = np.random.default_rng(0)
    frequencies, phases = matern_features(random, 20_000, 4)
    points = random.standard_normal((12, 4)) * 0.6
    features = math.sqrt(2 / 20_000) * np.cos(points @ frequencies.T + phases)
    d = math.sqrt(5) * np.linalg.norm(points[:, None] - points, axis=2)
    assert np.abs(features @ features.T - (1 + d + d * d / 3) * np.exp(-d)).max() < 0.03


def test_the_drift_changes_the_energy_by_the_drive_less_the_damping(model):
    def balance(s):
        v, (rate, damping, drive, kept) = s[3:], dynamics.parts(model, s, 0.1, 1.5)
        flow = jax.numpy.append(rate, np.linalg.inv(model.inertia) @ (kept + drive - damping @ v))
        slope = jax.grad(lambda s: s[3:] @ model.inertia @ s[3:] / 2 + dynamics.potential(model, s[:2]))(s)
        return slope @ flow, v @ drive, v @ damping @ v, damping

    change, supplied, lost, damping = jit(jax.vmap(balance))(states())
    assert np.abs((change - supplied + lost) / np.maximum(np.abs(supplied), lost)).max() < 1e-11
    assert np.linalg.eigvalsh(damping).min() > 0


def test_the_step_is_of_second_order(model):
    def end(steps):
        s = states()
        for _ in range(steps):
            s = step(model, s, np.array([0.2 / steps, 0.1, 1.0, 0]), np.zeros((COUNT, 3)))
        return np.array(s)

    ends = [end(steps) for steps in (80, 160, 320, 640, 1280)]  # well below the 25 ms in which tyres settle
    errors = np.abs(np.diff(ends, axis=0)).mean(axis=(1, 2))
    assert errors[:-1] / errors[1:] == pytest.approx(4, abs=0.5)


def test_the_noise_adds_energy_at_the_noise_power(model):
    h, random, gains = 1e-4, np.random.default_rng(2), []
    for _ in range(100):
        noise = random.standard_normal((COUNT, 3))
        up, calm, down = (
            kinetic(model, step(model, states(), np.array([h, 0.1, 1, 0]), k * noise)) for k in (1, 0, -1)
        )
        gains.append(((up + down) / 2 - calm) * model.mass / (noise_power(model) * h))
    assert np.mean(gains) == pytest.approx(1, abs=0.02 + 4 * np.std(gains) / math.sqrt(np.size(gains)))


def test_the_filter_is_consistent_on_the_true_model_and_likes_it_best(model):
    random, truth = np.random.default_rng(3), [states()]
    for _ in range(50):
        truth.append(step(model, truth[-1], np.array([0.02, 0.05, 0.5, 0]), random.standard_normal((COUNT, 3))))
    logged = np.stack(truth, 1) + model.sensor_noise * random.standard_normal((COUNT, 51, 6))
    logged[..., 2] = (logged[..., 2] + math.pi) % math.tau - math.pi
    steps = np.tile([0.02, 0.05, 0.5, 1, 0], (COUNT, 50, 1))
    windows = Windows(np.zeros((COUNT, 2)), logged[:, 0], steps[..., :3], steps, logged[:, 1:], np.ones((COUNT, 50)))
    scores = jit(jax.vmap(filter_scores, (None, 0)))
    best, nis = np.mean(scores(model, windows), axis=1)
    assert 0.85 < nis < 1.15
    for name in ("noise", "sensor_noise"):
        for factor in (0.5, 2):
            assert scores(model._replace(**{name: factor * getattr(model, name)}), windows)[0].mean() > best


def test_the_compiled_plant_is_the_model_that_was_fitted(model):
    level = model._replace(potential=jax.tree.map(np.zeros_like, model.potential), input_scales=np.array([0.7, 0.2]))
    time = np.arange(1, 101) * 0.02
    steps = np.column_stack([0 * time + 0.02, 0.2 * np.sin(3 * time), 2 * np.cos(2 * time), 0 * time + 1, 0 * time])
    window = Windows(np.zeros(2), np.array([0, 0, 1, 9, 0.1, 0.2]), np.array([[0.02, 0, 0]]), steps, None, None)
    plant, state = LearnedPlant(level, SETS["sedan"], flat_contact()), State(heading=1.0, vx=9.0, vy=0.1, yaw_rate=0.2)
    for h, steering, acceleration, *_ in steps:
        state = plant.run(state, Input(steering, acceleration, 1.0), h, new_table(Motion, 2), np.zeros(11))
    assert np.abs(jit(dynamics.roll_out)(level, window)[-1] - np.array([*state[:2], *state[3:7]])).max() < 1e-9
