"""The exact step, and what holds for both plants that take it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from support.plants import (
    HILLS,
    HUMVEE,
    IDEAL_ACTUATORS,
    NO_RESISTANCE,
    SEDAN,
    booked,
    constant,
    landscape,
    measured,
    random_four_wheel_state,
    row,
    swerve,
)

from sim_nodes import Gear
from sim_nodes.plant import FourWheel, Port, SingleTrack, SingleTrackState

P = SEDAN
BOTH = pytest.mark.parametrize("kind", [SingleTrack, FourWheel])
CAMBERED = landscape(lambda x, y: -0.1 * x + 0.05 * y)
ROUGH = landscape(lambda x, y: np.random.default_rng(0).normal(0, 0.3, x.shape) + 2.0 * (x > 0))


@BOTH
@pytest.mark.parametrize("ports", [(), [Port(3000, -2000, 1.0, 0.5, 800), Port(0, 500, -2, in_body=True)]])
def test_the_books_close_against_the_states_own_energy(kind, ports):
    worst = []
    for road, h, gravity in [(r, h, True) for r in (None, HILLS) for h in (0.01, 0.05)] + [(HILLS, 0.01, False)]:
        plant = kind(HUMVEE, road, slope_gravity=gravity)
        states, b = plant.rollout(plant.place(speed=15), *swerve(6, h), h, ports=ports)
        energies = np.array([plant.hamiltonian(row(states, n)) for n in range(len(states.x))])
        kinetic = HUMVEE.mass * (states.vx[1:] ** 2 + states.vy[1:] ** 2) / 2
        assert np.max(np.abs(np.diff(energies) - booked(b)) / kinetic) < 1e-12
        assert pytest.approx(energies[1:], rel=1e-14) == b.H
        assert min(b.brake.min(), b.dissipated.min(), b.numerical.min()) >= 0
        assert (np.ptp(states.z) > 1) == (road is HILLS)
        assert b.external.any() == bool(ports)
        worst.append([np.max(np.abs(b.residual) / kinetic), np.abs(b.residual).max()])
    assert (measured("residual over kinetic energy, and in J", np.max(worst, 0)) < (1e-12, 1e-6)).all()


def test_terrain_vanishes_with_the_passes():
    plants = [SingleTrack(HUMVEE.changed(passes=passes), HILLS) for passes in (3, 6)]
    worst = [np.abs(p.rollout(p.place(speed=15), *swerve(6, 0.01), 0.01).books.terrain).max() for p in plants]
    assert (measured("terrain", np.array(worst)) < (1e-5, 1e-9)).all()


def test_no_coasting_or_braking_step_on_the_flat_gains_energy():
    plant, rng, gains = SingleTrack(HUMVEE), np.random.default_rng(2), 0
    for _ in range(3000):
        state = SingleTrackState(0, 0, 0, *rng.uniform((-3, -10, -5, -1, -0.6, -8), (3, 40, 5, 1, 0.6, 0)))
        command = rng.uniform(-0.6, 0.6), rng.uniform(-8, 0)
        if rng.random() < 0.5:
            state, command = state._replace(push=0.0), (command[0], 0.0)
        step = plant.step(state, *command, 10 ** rng.uniform(-3, 0))
        gains += plant.hamiltonian(step.state) > plant.hamiltonian(state)
        assert step.books.limiter == 0 or abs(step.free_twist[0]) > 10  # so it is the step itself that is passive
    assert gains == 0


@given(st.integers(0, 10**6), st.sampled_from([HILLS, CAMBERED, ROUGH]), st.floats(1e-4, 1), st.floats(0, 1))
def test_without_drive_the_energy_never_rises_for_any_state_step_and_road(seed, road, h, friction):
    rng = np.random.default_rng(seed)
    plants = [kind(HUMVEE, road, friction_scale=friction) for kind in (SingleTrack, FourWheel)]
    for _ in range(5):
        s, gear = random_four_wheel_state(rng, road), Gear(rng.choice(list(Gear)))
        s = s._replace(push=min(s.push, 0.0) * rng.integers(2))
        rigid = SingleTrackState(s.x, s.y, road.ground(s.x, s.y).z, s.heading, *s[6:9], *s[12:])
        for plant, state in zip(plants, (rigid, s), strict=True):
            states, books = plant.rollout(state, rng.uniform(-1, 1, 5), s.push, h, gear=gear)
            energies = np.array([plant.hamiltonian(row(states, n)) for n in range(6)])
            assert np.diff(energies).max() <= 1e-6
            assert np.abs(np.diff(energies) - booked(books)).max() < 1e-6


def test_a_frictionless_car_in_a_bowl_keeps_its_energy():
    plant = SingleTrack(
        HUMVEE.changed(**NO_RESISTANCE), landscape(lambda x, y: 0.002 * (x**2 + y**2)), friction_scale=0
    )
    states, books = plant.rollout(
        plant.place(60, 0, 1.5, speed=9)._replace(yaw_rate=0.195), 0.0, constant(0.0, 60, 0.02), 0.02
    )
    assert states.z.max() - states.z.min() > 3
    assert not books.numerical.any()
    assert not books.limiter.any()
    assert measured("drift", np.ptp(books.H) / books.H[0]) < 1e-8


@BOTH
def test_it_is_of_second_order_on_hills(kind):
    plant, ends = kind(HUMVEE.changed(**IDEAL_ACTUATORS), HILLS), []
    for h in (0.004, 0.002, 0.001, 0.0005, 0.00025):
        steering, acceleration = swerve(2, h, lead=1.0)
        ends.append(row(plant.rollout(plant.place(speed=15), steering / 5, acceleration**2 / 2, h).states)[:2])
    errors = np.linalg.norm(np.diff(ends, axis=0), axis=1)
    assert measured("ratios", errors[:-1] / errors[1:]) == pytest.approx([4] * 3, abs=0.5)


def newton_euler(t, y, steering, push):
    """The single-track model in its textbook form: forces on a rigid body."""
    _, _, heading, vx, vy, r = y
    c, s = math.cos(steering), math.sin(steering)
    loads = (
        P.mass
        / P.wheel_base
        * np.array([P.gravity * P.to_rear - push * P.cg_height, P.gravity * P.to_front + push * P.cg_height])
    )
    drive = P.mass * push / (1 + (P.mass * push / (P.friction * loads[1])) ** 8) ** 0.125
    grips = P.friction * loads[0], math.sqrt((P.friction * loads[1]) ** 2 - 0.9975 * drive**2)
    front = vy + P.to_front * r
    rolling = math.hypot(vx * c + front * s, 0.5), math.hypot(vx, 0.5)
    slips = -math.atan((front * c - vx * s) / rolling[0]), -math.atan((vy - P.to_rear * r) / rolling[1])
    yf, yr = (
        grip * math.sin(P.tyre_shape * math.atan(b * slip))
        for grip, b, slip in zip(grips, (P.front_stiffness, P.rear_stiffness), slips, strict=True)
    )
    air = P.drag * math.hypot(vx, vy, 0.5)
    resistance = vx * (air + P.rolling_resistance * P.mass * P.gravity / rolling[1])
    return [
        vx * math.cos(heading) - vy * math.sin(heading),
        vx * math.sin(heading) + vy * math.cos(heading),
        r,
        (drive - yf * s - resistance) / P.mass + vy * r,
        (yf * c + yr - air * vy) / P.mass - vx * r,
        (P.to_front * yf * c - P.to_rear * yr) / P.yaw_inertia,
    ]


def test_it_converges_to_newton_euler_at_second_order():
    exact = solve_ivp(newton_euler, (0, 2), [0, 0, 0, 15, 0, 0], args=(0.06, 1.0), rtol=1e-11, atol=1e-12).y[:2, -1]
    start, errors = SingleTrackState(vx=15, steering=0.06, push=1.0), []
    for h in (0.02, 0.01, 0.005):
        errors.append(math.dist(row(SingleTrack(P).rollout(start, 0.06, constant(1.0, 2, h), h).states)[:2], exact))
    assert errors[1] < 2e-3
    assert [errors[0] / errors[1], errors[1] / errors[2]] == pytest.approx([4, 4], abs=0.5)


@BOTH
@pytest.mark.parametrize("h", [0.001, 0.01, 0.1])
def test_the_brake_stops_the_car_on_a_cambered_slope_and_holds_it(kind, h):
    plant = kind(HUMVEE, CAMBERED)
    s = plant.rollout(plant.place(speed=8), 0.0, constant(-4.0, 15, h), h).states
    tyres = s.vx - HUMVEE.cg_height * s.pitch_rate if kind is FourWheel else s.vx
    assert tyres.min() >= (-1e-8 if kind is FourWheel else 0)  # four brakes stop their sum, and each wheel nearly
    assert s.x[-1] - s.x[0] == pytest.approx(64 / 2 / (4 - 0.98 + 0.16) + 1.0, abs=0.4)  # and a metre of brake lag
    assert row(s)[:-1] == row(s, -round(3 / h))[:-1]


@BOTH
def test_a_parked_car_stands_a_gust_and_yields_to_a_tow(kind):
    plant = kind(P)
    gust, tow = (
        plant.rollout(plant.place(), 0.0, constant(0.0, 3, 0.01), 0.01, gear=Gear.PARK, ports=[port]).states
        for port in (Port(0, 500, at_x=1), Port(12 * P.mass))
    )
    assert gust.heading[-1] == 0
    assert gust.y[-1] == pytest.approx(0, abs=0.005 if kind is FourWheel else 0)  # the sprung body leans
    assert tow.vx[-1] > 3 * (12 - 8) - 1


@BOTH
def test_coasting_long_after_the_brake_stays_finite(kind):
    plant = kind(HUMVEE)
    states, books = plant.rollout(plant.place(speed=15)._replace(push=-4.0), 0.02, constant(0.0, 120, 0.01), 0.01)
    assert np.isfinite(states).all()
    assert np.isfinite(books).all()
    assert 0 <= states.vx[-1] < 0.1
