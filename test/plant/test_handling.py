"""The plants against linear theory, the kinematic bicycle and CommonRoad's single-track and drift models."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support.plants import HUMVEE, IDEAL_ACTUATORS, NO_RESISTANCE, constant, measured, row, swerve
from vehiclemodels.init_std import init_std
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st
from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

from sim_nodes import Gear
from sim_nodes.plant import FourWheel, Reference, ReferenceState, SingleTrack, load_parameters

BMW = load_parameters("bmw320i").changed(**NO_RESISTANCE, **IDEAL_ACTUATORS)


def ends(p, speed, steering, push, seconds, h, kinds=(Reference, SingleTrack, FourWheel)):
    """Return where each plant ends under a held command. A negative push drives backwards."""
    for kind in kinds:
        if kind is Reference:
            yield Reference(p, reverse=True).step(ReferenceState(vx=speed), steering, push, seconds, max_step=h).state
        else:
            plant, gear = kind(p), Gear.REVERSE if push < 0 else Gear.DRIVE
            start = plant.place(speed=speed)._replace(push=0.0)
            yield row(plant.rollout(start, steering, constant(abs(push), seconds, h), h, gear=gear).states)


@pytest.mark.parametrize("speeds", [(10.0, 20.0, 30.0), (-5.0,)])
def test_steady_yaw_rate_follows_linear_theory(speeds):
    errors = []
    for p in (load_parameters(name).changed(**NO_RESISTANCE) for name in ("humvee", "bmw320i", "sedan")):
        gradient = (1 / p.front_stiffness - 1 / p.rear_stiffness) / (p.friction * p.tyre_shape * p.gravity)
        for speed in speeds:
            for s in ends(p, speed, steering := 0.5 * (p.wheel_base / speed**2 + gradient), 0.0, 5, 0.02):
                errors.append(
                    s.yaw_rate * (p.wheel_base + gradient * s.vx * math.hypot(s.vx, 0.5)) / (s.vx * steering) - 1
                )
    assert measured("error", np.abs(errors).max()) < 5e-3


def test_from_rest_it_turns_as_the_kinematic_bicycle():
    cases = [s for push in (0.5, -0.5) for h in (0.01, 0.1) for s in ends(HUMVEE, 0.0, 0.4, push, 6, h)]
    assert min(abs(s.vx) for s in cases) > 1.5
    errors = [s.yaw_rate * HUMVEE.wheel_base / (s.vx * math.tan(0.4)) - 1 for s in cases]
    assert measured("error", np.abs(errors).max()) < 0.01


def test_both_steps_follow_a_swerve_at_10_ms():
    def reference(h):
        plant, state = Reference(HUMVEE), ReferenceState(vx=15)
        for command in zip(*swerve(2, 0.02), strict=True):
            state = plant.step(state, *command, 0.02, max_step=h).state
        return state[:2]

    def exact(h):
        plant = SingleTrack(HUMVEE)
        return row(plant.rollout(plant.place(speed=15), *swerve(2, h, hold=0.02), h).states)[:2]

    errors = [math.dist(end(0.01), end(0.0002)) for end in (reference, exact)]
    assert (measured("position errors", np.array(errors)) < (0.05, 0.01)).all()


def sideslip_under_braking(plant, speed, steering, braking):
    bend = row(plant.rollout(plant.place(speed=speed), steering, constant(0.0, 2, 0.02), 0.02).states)
    s = plant.rollout(bend, steering, constant(-braking, 8, 0.02), 0.02).states
    return np.degrees(np.abs(np.arctan2(s.vy, s.vx))[np.hypot(s.vx, s.vy) > 1].max())


@pytest.mark.parametrize("kind", [SingleTrack, FourWheel])
def test_the_sedan_brakes_straight_where_the_neutral_sets_spin(kind):
    bends = [(15, 0.05), (30, 0.01), (40, 0.005)]
    worst = max(sideslip_under_braking(kind("sedan"), *bend, braking) for bend in bends for braking in (2, 5, 8))
    assert measured("sideslip", worst) < 5
    assert min(sideslip_under_braking(SingleTrack(name), 30, 0.01, 5) for name in ("humvee", "bmw320i")) > 30


@pytest.fixture(scope="module")
def commonroad():
    car = parameters_vehicle2()

    def yaw_rates(steering, rate, times):
        start = [0, 0, steering, 15, 0, 0, 0]
        run = solve_ivp(
            lambda t, x: vehicle_dynamics_st(x, [rate(t), 0], car),
            (0, times[-1]),
            start,
            t_eval=times,
            rtol=1e-9,
            atol=1e-11,
        )
        return run.y[5]

    return yaw_rates


def test_steady_yaw_rate_is_commonroads(commonroad):
    (ours,) = ends(BMW, 15.0, 0.002, 0.0, 3, 0.01, [SingleTrack])
    assert measured("error", abs(ours.yaw_rate / commonroad(0.002, lambda t: 0, [3.0])[0] - 1)) < 1e-3


@pytest.mark.parametrize(("amplitude", "tolerance"), [(0.01, 0.005), (0.03, 0.02), (0.06, 0.05)])
def test_sine_steer_is_commonroads_until_the_tyres_saturate(commonroad, amplitude, tolerance):
    plant, times = SingleTrack(BMW), 0.01 * np.arange(1, 401)
    ours = plant.rollout(plant.place(speed=15), amplitude * np.sin(np.pi * times), 0.0, 0.01).states.yaw_rate[1:]
    theirs = commonroad(0.0, lambda t: amplitude * math.pi * math.cos(math.pi * t), times)
    measured("lateral acceleration", 15 * np.abs(theirs).max())
    assert measured("error over peak", np.abs(ours - theirs).max() / np.abs(theirs).max()) < tolerance


def step_steer(t):
    """The wheel is turned within 0.15 s and then held, as in ISO 7401."""
    return np.clip((t - 0.2) / 0.15, 0, 1)


def sine_with_dwell(t):
    """A sine of 0.7 Hz rests for 0.5 s at its second peak, as in FMVSS 126."""
    dwelt = np.clip(t - 0.2 - 0.75 / 0.7, 0, 0.5)
    return np.sin(math.tau * np.clip(0.7 * (t - 0.2 - dwelt), 0, 1))


@pytest.mark.parametrize("manoeuvre", [step_steer, sine_with_dwell])
@pytest.mark.parametrize("amplitude", [0.01, 0.02, 0.04])
def test_the_yaw_rate_is_that_of_commonroads_drift_model(manoeuvre, amplitude):
    """That model has wheel spin and Pacejka's combined slip. Both cars coast from 80 km/h."""
    car = parameters_vehicle2()
    times = 0.001 * np.arange(1, 4001)

    def rates(t, x):
        return vehicle_dynamics_std([x[0], x[1], amplitude * manoeuvre(t), *x[3:]], [0, 0], car)

    start = init_std([0, 0, 0, 80 / 3.6, 0, 0, 0], car)
    theirs = solve_ivp(rates, (0, 4), start, "LSODA", times, rtol=1e-7, atol=1e-9, max_step=0.02).y[5]
    plant = SingleTrack(BMW)
    ours = plant.rollout(plant.place(speed=80 / 3.6), amplitude * manoeuvre(times), 0.0, 0.001).states.yaw_rate[1:]
    assert measured("peak yaw rate", np.abs(theirs).max()) > 7 * amplitude
    assert measured("RMS error", np.sqrt(np.mean((ours - theirs) ** 2))) < 0.005
