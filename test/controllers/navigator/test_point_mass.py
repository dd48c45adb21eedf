"""The navigator's energy identity and its two checks, on one goal and one obstacle."""

import math

import numpy as np
import pytest
from scipy.integrate import quad

from sim_nodes.controllers.navigator.point_mass import Mass, audit, expected_residual, take_step
from sim_nodes.controllers.navigator.potential import Field, Obstacle, barrier, potential
from sim_nodes.core.tables import dtype_of

DISC = Field((6.0, 1.0), 1.5, 2.0, np.array([(0, 0, 1, 0, 0, 0, 1.0, 3.0)], dtype_of(Obstacle)))
BOX = DISC._replace(obstacles=np.array([(0, 0, 0.6, 0.8, 0.5, 0.3, 0.2, 3.0)], dtype_of(Obstacle)))
FREE, CLAMPED = Mass(1.3, 0.8, math.inf), Mass(1.3, 0.8, 0.7)


def cases(count=400):
    """Yield a position within the barrier's reach, a velocity, and a force that does work."""
    random = np.random.default_rng(6)
    for _ in range(count):
        at, velocity, force = (
            random.uniform(*sizes) * np.exp(1j * random.uniform(0, math.tau)) for sizes in ((1.4, 2.9), (1, 2), (2, 5))
        )
        force = abs(force) * np.exp(1j * (np.angle(velocity) + random.uniform(-1, 1)))
        yield tuple((float(z.real), float(z.imag)) for z in (at, velocity, force))


@pytest.mark.parametrize("field", [DISC, BOX])
def test_the_gradient_is_that_of_the_potential(field):
    for (x, y), _, _ in cases(50):
        differences = [
            (potential(field, (x + dx, y + dy))[0] - potential(field, (x - dx, y - dy))[0]) / 2e-6
            for dx, dy in ((1e-6, 0.0), (0.0, 1e-6))
        ]
        assert potential(field, (x, y))[1] == pytest.approx(differences, abs=1e-6)


def test_the_barrier_ends_smoothly_and_goes_on_straight_inside_an_obstacle():
    assert barrier(1.0, 2.0)[0] == pytest.approx(math.log(2))
    assert barrier(2.0 - 1e-5, 2.0) == pytest.approx((0, 0), abs=1e-9)
    height, slope = barrier(1e-6, 2.0)
    assert barrier(-0.5, 2.0) == pytest.approx((height - slope * 0.500001, slope))


@pytest.mark.parametrize("mass", [FREE, CLAMPED])
def test_the_residual_is_exactly_what_the_identity_says(mass):
    h = 0.05
    for x, v, force in cases(20):
        step = take_step(DISC, mass, x, v, force, h)
        w, g = np.array(step.new_velocity), np.array(potential(DISC, x)[1])
        # By parts, the weighted mean of the Hessian needs gradients only.
        bending = quad(lambda s, x=x, w=w, g=g: (potential(DISC, tuple(x + s * h * w))[1] - g) @ w, 0, 1)[0] * 2 / h
        expected = h * h / 2 * (bending - g @ (g + mass.damping * np.array(v) - force) / mass.mass)
        assert audit(DISC, mass, step).residual == pytest.approx(expected, abs=1e-10)


def test_the_residual_is_of_second_order_and_the_sharp_error_of_third():
    def sizes(h):
        steps = [take_step(DISC, FREE, *case, h) for case in cases()]
        residuals = np.array([audit(DISC, FREE, step).residual for step in steps])
        return np.abs([residuals, residuals - [expected_residual(DISC, FREE, step) for step in steps]]).mean(axis=1)

    second, third = np.log2(sizes(0.002) / sizes(0.001))
    assert second == pytest.approx(2, abs=0.2)
    assert third == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("mass", [FREE, CLAMPED])
def test_a_correct_step_keeps_within_the_cheap_bound(mass):
    audits = [audit(DISC, mass, take_step(DISC, mass, *case, h)) for case in cases() for h in (0.02, 0.001)]
    assert max(abs(lines.residual) / lines.bound for lines in audits) < 1


def test_work_that_nobody_booked_breaks_the_bound():
    steps = [take_step(DISC, FREE, *case, 0.001)._replace(force=(0.0, 0.0)) for case in cases()]
    audits = [audit(DISC, FREE, step) for step in steps]
    assert sum(abs(lines.residual) > lines.bound for lines in audits) >= 0.95 * len(steps)


@pytest.mark.parametrize("mass", [FREE, CLAMPED])
def test_a_loss_of_speed_cannot_pass_for_the_clamp(mass):
    for case in cases(50):
        step = take_step(DISC, mass, *case, 0.001)
        lines = audit(DISC, mass, step._replace(new_velocity=tuple(0.99 * part for part in step.new_velocity)))
        assert abs(lines.residual) > lines.bound


def test_a_missing_cross_term_fails_the_sharp_check_under_a_gentle_clamp():
    h, errors = 0.001, []
    for x, v, force in cases():
        mass = FREE._replace(top_speed=math.hypot(*v))
        step = take_step(DISC, mass, x, v, force, h)
        lines, expected = audit(DISC, mass, step), expected_residual(DISC, mass, step)
        if lines.clamp > 0:
            assert abs(lines.residual + lines.cross) < 2 * lines.bound
            errors.append([abs(lines.residual + missing - expected) / lines.bound for missing in (0, lines.cross)])
    right, wrong = np.median(errors, axis=0)
    assert wrong > 100 * right


def test_explicit_euler_passes_the_bound_and_fails_the_sharp_check():
    h, errors = 0.001, []
    for x, v, force in cases():
        right = take_step(DISC, FREE, x, v, force, h)
        wrong = right._replace(new_position=(x[0] + h * v[0], x[1] + h * v[1]))
        audits = [audit(DISC, FREE, step) for step in (right, wrong)]
        assert abs(audits[1].residual) < audits[1].bound
        errors.append([abs(lines.residual - expected_residual(DISC, FREE, right)) / lines.bound for lines in audits])
    right, wrong = np.median(errors, axis=0)
    assert right < 1e-3
    assert wrong > 0.1
