"""The twin against the compiled plants, whose exact gradients come from dual numbers in their own source."""

import dataclasses
import functools
from types import SimpleNamespace

import numpy as np
import pytest
from support.backends import LIBRARIES, differentiated, evaluated, mixed
from support.duals import interpreted, value_and_jacobian
from support.golden import WHEEL_SLIP, golden
from support.plants import HILLS, HUMVEE, error, measured, random_four_wheel_state

from sim_nodes import Books, Gear
from sim_nodes.plant import (
    FourWheel,
    FourWheelState,
    Port,
    Reference,
    ReferenceState,
    SingleTrack,
    SingleTrackState,
)
from sim_nodes.twin import FourWheelTwin, MapSurface, ReferenceTwin, SingleTrackTwin
from sim_nodes.vehicle.port_hamiltonian.exact_step import exact_step
from sim_nodes.vehicle.port_hamiltonian.four_wheel import SCRATCH, four_wheel_step
from sim_nodes.vehicle.port_hamiltonian.reference_step import ReferenceInput, reference_step
from sim_nodes.vehicle.port_hamiltonian.running_gear import Input
from sim_nodes.vehicle.ports import load_of
from sim_nodes.vehicle.road_contact import uniform_contact

H, GRADE, ROWS = 0.02, 0.05, 10
SURFACE, CONTACT = MapSurface(HILLS, (-110, 110), (-110, 110)), uniform_contact(HILLS.tables.surface)
GEARS = [Gear.DRIVE, Gear.PARK, Gear.DRIVE, Gear.DRIVE, Gear.REVERSE, Gear.NEUTRAL, *[Gear.DRIVE] * (ROWS - 6)]
STATES = {"reference": ReferenceState, "single_track": SingleTrackState, "four_wheel": FourWheelState}
WEIGHTS = np.random.default_rng(5).uniform(-1, 1, 40)
KINDS = pytest.mark.parametrize("kind", STATES)


def ports_of(fx, fy):
    return [Port(1000 * fx, 1000 * fy, 1.0, 0.4, 100.0), Port(0.0, 200.0, -2.0, in_body=True)]


def split(kind, x):
    """A row is a state, the two commands, a force in kN, the mass in tonnes and a factor on the friction."""
    return STATES[kind](*x[:-6]), x[-6], x[-5], ports_of(x[-4], x[-3]), 1000 * x[-2], x[-1]


@functools.cache
def cases(kind):
    """Return random rows, among them a straight run, a hold, a stop within the step, the top speed and a skid."""
    rng, rows = np.random.default_rng(4), []
    for n in range(ROWS):
        s = random_four_wheel_state(rng, HILLS, 1.0 if n > 3 else 0.05)
        straight = {"vy": 0.0, "yaw_rate": 0.0, "steering": 0.0, "roll_rate": 0.0, "pitch_rate": 0.0}
        special = [
            straight,
            {**straight, "vx": 0.001, "push": -8.0},
            {"vx": 0.08, "push": -7.0},
            {**straight, "vx": 39.9999, "push": 3.0},
            {"vx": 41.0, "push": 3.0},
            {"vx": 3.0, "vy": 8.0, "push": -8.0},
        ]
        s = s._replace(**special[n]) if n < len(special) else s
        s = s if kind == "four_wheel" else s._replace(z=HILLS.ground(s.x, s.y).z)
        commands = (0.0 if n == 0 else rng.uniform(-0.7, 0.7)), s.push + rng.uniform(-1, 1)
        rows.append(
            [*(getattr(s, name) for name in STATES[kind]._fields), *commands, *rng.uniform(-2, 2, 2), 2.676, 0.8]
        )
    return np.array(rows).T


def outputs(step):
    """The exact steps' residual is the round-off of H, so it is compared in units of H."""
    state, books, free = step
    return [*state, *(books._replace(residual=books.residual / books.H) if isinstance(books, Books) else books), *free]


def compiled(kind, x, gear):
    state, steering, push, ports, mass, friction = split(kind, x)
    if kind == "reference":
        plant = Reference(HUMVEE.changed(mass=mass, friction=HUMVEE.friction * friction), reverse=True)
        return plant.step(state, steering, push, H, grade=GRADE, ports=ports)
    plant = (SingleTrack if kind == "single_track" else FourWheel)(
        HUMVEE.changed(mass=mass), HILLS, friction_scale=friction
    )
    return plant.step(state, steering, push, H, gear=gear, ports=ports)


STEPS = {"reference": reference_step, "single_track": exact_step, "four_wheel": four_wheel_step}


def source(kind, x, gear, h=H):
    state, steering, push, ports, mass, friction = split(kind, x)
    p = SimpleNamespace(**dataclasses.asdict(HUMVEE) | {"mass": mass, "friction": HUMVEE.friction * friction})
    if kind == "reference":
        return interpreted(reference_step)(p, state, ReferenceInput(steering, push, GRADE, -10.0, load_of(ports)), h)
    u = Input(steering, p.min_acceleration if gear == Gear.PARK else push, gear.direction, load_of(ports))
    return interpreted(STEPS[kind])(p, CONTACT, state, u, h, *[np.zeros(SCRATCH, object)] * (kind == "four_wheel"))


def twin_of(kind, mass, friction):
    more = {"overrides": {"mass": mass}, "friction": lambda x, y: friction}
    if kind == "reference":
        return ReferenceTwin(HUMVEE, reverse=True, **more)
    return (SingleTrackTwin if kind == "single_track" else FourWheelTwin)(HUMVEE, surface=SURFACE, **more)


def twin(kind, x, gear):
    state, steering, push, ports, mass, friction = split(kind, x)
    more = {"grade": GRADE} if kind == "reference" else {"gear": gear}
    return twin_of(kind, mass, friction).step(state, steering, push, H, ports=ports, **more)


@functools.cache
def expected(kind):
    rows = list(zip(cases(kind).T, GEARS, strict=True))
    values = np.transpose([outputs(compiled(kind, x, gear)) for x, gear in rows])
    duals = [value_and_jacobian(lambda x, g=gear: outputs(source(kind, x, g)), x) for x, gear in rows]
    assert error(np.transpose([same for same, _ in duals]), values) < 1e-9  # the source is the compiled plant
    return values, np.transpose([mixed(WEIGHTS, jacobian) for _, jacobian in duals])


def test_the_cases_reach_the_branches():
    for kind in ("single_track", "four_wheel"):
        _, hold, _, top, *_ = (compiled(kind, x, gear) for x, gear in zip(cases(kind).T, GEARS, strict=True))
        assert (hold.state.yaw_rate, top.state.vx) == (0, HUMVEE.max_speed)


@KINDS
@LIBRARIES
def test_in_double_precision_a_batch_is_the_plant_and_equals_its_rows(library, kind):
    x, gears = cases(kind).reshape(-1, 2, ROWS // 2), np.reshape(GEARS, (2, -1))
    values, gradients = differentiated(library, lambda x: outputs(twin(kind, x, gears)), x, WEIGHTS)
    values, gradients = values.reshape(-1, ROWS), gradients.reshape(-1, ROWS)
    rows = evaluated(library, lambda x: outputs(twin(kind, x[:-1], x[-1])), np.vstack([cases(kind), GEARS]).T)
    errors = error(values, expected(kind)[0]), error(gradients, expected(kind)[1]), error(values, rows.T)
    assert max(measured("values, gradients, rows", errors)) < 1e-9


ROLLED = 25


def rolled(kind, x):
    """Return the last and the first state of a rollout under yaw feedback."""
    state, steering, push, ports, mass, friction = split(kind, x)
    plant, more = twin_of(kind, mass, friction), {"grade": GRADE} if kind == "reference" else {}
    run = plant.rollout(state, lambda s, n: (steering - 0.2 * s.yaw_rate, push), ROLLED, H, ports=ports, **more)
    assert (len(run.states.x), len(run.books.dH)) == (ROLLED + 1, ROLLED)
    return [field[n] for n in (-1, 1) for field in run.states]


@functools.cache
def expected_rollout(kind):
    def end(x):
        state = STATES[kind](*x[:-6])
        for _ in range(ROLLED):
            state = source(kind, [*state, x[-6] - 0.2 * state.yaw_rate, *x[-5:]], Gear.DRIVE)[0]
        return state

    starts = cases(kind).astype(np.float32)
    starts[-6, 0] = 0.1
    return starts, *value_and_jacobian(end, starts[:, 0]), np.array(rolled(kind, starts))


@KINDS
@LIBRARIES
def test_in_single_precision_the_libraries_agree_and_a_rollout_follows_the_plant(library, kind):
    starts, end, jacobian, numpys = expected_rollout(kind)
    n = len(end)
    values, gradients = differentiated(library, lambda x: rolled(kind, x), starts, WEIGHTS[:n])
    assert values.dtype == np.float32
    assert np.isfinite(gradients).all()
    errors = error(values[n:], numpys[n:]), error(values[:n, 0], end), error(gradients[:, 0], mixed(WEIGHTS, jacobian))
    assert (measured("a step, a rollout, its gradient", np.array(errors)) < (1e-5, 1e-4, 1e-3)).all()


@pytest.mark.parametrize("library", ["numpy", "torch"])  # JAX would compile anew for each case
def test_it_reproduces_the_reference_file(library):
    file = golden(WHEEL_SLIP)
    for case in file["cases"]:

        def after(x, case=case):
            plant = ReferenceTwin(case["parameters"], reverse=case["reverse"])
            return plant.step(ReferenceState(*x[:8]), *x[8:], case["h"], grade=case["grade"]).state

        x = np.array([*case["state"], case["delta_cmd"], case["a_cmd"]], float)
        values, gradient = differentiated(library, after, x, file["g_out"])
        assert error(values, case["next"]) < 1e-9
        assert error(gradient, [*case["g_state"], case["g_delta_cmd"], case["g_a_cmd"]]) < 1e-9
