import math

import numpy as np
import pytest
from support.duals import dual_math, interpreted, value_and_jacobian
from support.golden import BODY_SLIP, WHEEL_SLIP, golden
from support.plants import HUMVEE, NO_RESISTANCE, error, measured, swerve

from sim_nodes.plant import Port, Reference, ReferenceBooks, ReferenceState
from sim_nodes.vehicle.port_hamiltonian import reference_step as kernels
from sim_nodes.vehicle.ports import NO_LOAD

WHEEL_TYRES = interpreted(kernels.tyres)
LINES = ("dH", "dissipated", "supplied", "floor", "grade", "limiter", "residual")


def stepped(case, x, **replacements):
    p = case["parameters"]
    u = kernels.ReferenceInput(*x[8:], case["grade"], -p.max_speed / 4 if case["reverse"] else 0.0, NO_LOAD)
    return interpreted(kernels.reference_step, **replacements)(p, ReferenceState(*x[:8]), u, case["h"])


def inputs(case, prefix=""):
    return [*case[f"{prefix}state"], case[f"{prefix}delta_cmd"], case[f"{prefix}a_cmd"]]


def test_it_reproduces_the_reference_files_next_states_and_gradients():
    file, values, gradients = golden(WHEEL_SLIP), [], []
    for case in file["cases"]:
        plant, x = Reference(case["parameters"], reverse=case["reverse"]), inputs(case)
        values.append(
            error(plant.step(ReferenceState(*x[:8]), *x[8:], case["h"], grade=case["grade"]).state, case["next"])
        )
        jacobian = value_and_jacobian(lambda x, case=case: stepped(case, x)[0], x)[1]
        gradients.append(error(file["g_out"] @ jacobian, inputs(case, "g_")))
    assert len(values) == 7
    assert measured("next state, gradient", np.max([values, gradients], 1)).max() < 1e-9


def body_slip(p, a, v):
    """The front tyre of the older file, whose slip is taken in the body's frame. Returns its parts by their names."""
    m, cos = dual_math, a.front.roll[0]
    u, steering = m.sqrt(v[0] ** 2 + p.speed_floor**2), m.atan(a.front.roll[1] / cos)
    w, root = v[1] + p.to_front * v[2], u * m.tan(v[0] / u * steering)
    slip = p.front_stiffness * (v[0] / u * steering - m.atan(w / u))
    force = a.front.tyre.grip * m.sin(p.tyre_shape * m.atan(slip))
    linear = a.front.tyre.grip * p.tyre_shape * p.front_stiffness * u / (u * u + w * w)
    secant = linear if slip * slip < 1e-8 else -force / (w - root)
    return {"sg": v[0] / u, "wf": w, "w0f": root, "Fyf": force, "Sf": secant, "cd": cos}


def body_slip_tyres(p, a, v):
    ours, front = WHEEL_TYRES(p, a, v), body_slip(p, a, v)
    slip = ours.r.front._replace(secant=front["Sf"] / front["cd"])
    return ours._replace(r=ours.r._replace(front=slip), front=front["Fyf"])


def test_with_the_older_front_tyre_it_reproduces_the_reference_files_books():
    file, errors = golden(BODY_SLIP), []
    for case in file["cases"]:
        p, state = case["parameters"], ReferenceState(*case["state"])
        ours, axles = Reference(p).parts(state), interpreted(kernels.reference_axles)(p, *state[6:])
        parts = body_slip(p, axles, state[3:6]) | {"Fxf": ours.u[0], "Fxr": ours.u[1], "Dx": ours.resistance}
        parts |= {
            "u": ours.rolling_speeds[1],
            "Fyr": ours.side_forces[1],
            "wr": ours.side_speeds[1],
            "Sr": ours.secants[1],
        }
        rates = interpreted(kernels.powers, tyres=body_slip_tyres)(p, axles, state[3:6], case["grade"])

        def outputs(x, case=case):
            after, books, free = stepped(case, x, tyres=body_slip_tyres)
            return [*(getattr(books, line) for line in LINES), *after, *free]

        values, jacobian = value_and_jacobian(outputs, inputs(case))
        errors.append(
            [
                error([parts[name] for name in case["parts"]], list(case["parts"].values())),
                error(rates, [case["rates"][name] for name in ("supplied", "dissipated", "floor", "grade")]),
                error(values, [*(case["books"][line] for line in LINES), *case["next"], *case["free"].values()]),
                error(file["g_books"] @ jacobian[:7], inputs(case, "g_")),
            ]
        )
    assert len(errors) == 8
    assert measured("parts, rates, books, gradient", np.max(errors, 0)).max() < 1e-9


def swerved(h, ports=()):
    plant, state, books = Reference(HUMVEE), ReferenceState(vx=15), []
    for command in zip(*swerve(2, h), strict=True):
        state, booked, _ = plant.step(state, *command, h, ports=ports)
        books.append(booked)
    return ReferenceBooks._make(np.transpose(books))


@pytest.mark.parametrize("ports", [(), [Port(2000, 1500, at_x=1.0)]])
def test_the_residual_is_of_second_order(ports):
    runs = [swerved(h, ports) for h in (0.02, 0.01, 0.005, 0.0025)]
    means = measured("mean residuals", np.array([np.abs(books.residual).mean() for books in runs]))
    assert measured("ratios", means[:-1] / means[1:]) == pytest.approx([4.25] * 3, abs=1.25)
    assert measured("over flow", abs(runs[1].residual.sum()) / runs[1].flow.sum()) < 5e-3
    if not ports:
        assert means[1] == pytest.approx(0.9207, abs=1e-4)  # as in the source's own run


def test_a_tick_is_equal_steps_and_splits_supplied_into_drive_and_brake():
    plant, state = Reference(HUMVEE.changed(**NO_RESISTANCE)), ReferenceState(vx=10, push=2.0)
    whole = plant.step(state, 0.1, -3.0, 0.25, max_step=0.01)
    first = plant.step(state, 0.1, -3.0, 0.1, max_step=0.01)
    second = plant.step(first.state, 0.1, -3.0, 0.15, max_step=0.01)
    assert (*whole.state, *whole.books) == pytest.approx((*second.state, *first.books.then(second.books)), abs=1e-9)
    until_zero = 0.1 * (2 - 3 * math.log(5 / 3))  # the integral of the lagging push while it is positive
    assert whole.books.drive == pytest.approx(HUMVEE.mass * 10 * until_zero, rel=0.25)
    assert whole.books.drive - whole.books.brake == pytest.approx(whole.books.supplied)
    assert whole.books.dH == pytest.approx(plant.hamiltonian(whole.state) - plant.hamiltonian(state))
