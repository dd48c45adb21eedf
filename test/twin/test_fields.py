"""Surfaces, friction and the navigator's potential under the twin, and its example."""

import math
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.backends import LIBRARIES, differentiated
from support.data import ROOT
from support.duals import interpreted, value_and_jacobian
from support.osm import Osm
from support.plants import error, measured, row

from sim_nodes import SimError, load_map
from sim_nodes.controllers.navigator.potential import Field, potential
from sim_nodes.controllers.navigator.potential import Obstacle as ObstacleRow
from sim_nodes.core.tables import dtype_of
from sim_nodes.plant import FourWheel, Port, SingleTrack, SingleTrackState
from sim_nodes.twin import FourWheelTwin, MapSurface, Obstacle, Potential, SingleTrackTwin, complex_step_jacobian


@pytest.mark.parametrize(("kind", "twin"), [(SingleTrack, SingleTrackTwin), (FourWheel, FourWheelTwin)])
def test_braking_onto_an_icy_lane_under_a_bridge_follows_the_plant(tmp_path, kind, twin):
    osm = Osm().straight(1, [-20, 10], lambda x, y: 0.05 * x).straight(2, [10, 60], lambda x, y: 0.05 * x)
    road = load_map(osm.straight(3, [-20, 60], lambda x, y: 9.0).write(tmp_path))
    plant, ports = kind("sedan", road, lane_friction={"2": 0.2}), [Port(0, 300)]
    start = plant.place(speed=15)
    expected = plant.rollout(start, 0.01, np.full(30, -6.0), 0.04, ports=ports)
    ours = twin(surface=MapSurface(road, (-10, 50), (-6, 6)), friction=lambda x, y: np.where(x > 10, 0.2, 1.0))
    states, books = ours.rollout(start, lambda s, n: (0.01, -6.0), 30, 0.04, ports=ports)
    assert books.brake[-1] < books.brake[10] / 3
    assert error(states, expected.states) < 1e-9
    assert error(books.brake, expected.books.brake) < 1e-9


def test_a_maps_surface_is_the_layer_that_was_asked_for_and_level_beyond_its_rectangle(tmp_path):
    road = load_map(
        Osm().straight(1, [0, 40], lambda x, y: 0.05 * x).straight(2, [0, 40], lambda x, y: 9.0).write(tmp_path)
    )
    low, high = (MapSurface(road, (4, 20), (-2, 2), near) for near in (0, 10))
    assert np.ravel(low(np.array([11.0, 30.0]), 0.5)) == pytest.approx([0.55, 1, 0.05, 0, 0, 0], abs=1e-6)
    assert high(11.0, 0.5) == pytest.approx((9, 0, 0), abs=1e-6)


def obstacles(x):
    """A row is a point, the goal's x, the stiffness, the reach, and a box's x and weight."""
    return Obstacle(3.0, 1.0, 0.5, 2.0), Obstacle(x[5], -2.0, 0.2, x[6], 0.6, 4.0, 2.0)


def navigators(x, compiled):
    rows = [
        (o.x, o.y, math.cos(o.heading), math.sin(o.heading), o.length / 2, o.width / 2, *o[2:4]) for o in obstacles(x)
    ]
    table = (
        np.array(rows, dtype_of(ObstacleRow))
        if compiled
        else [SimpleNamespace(**dict(zip(dtype_of(ObstacleRow).names, r, strict=True))) for r in rows]
    )
    value, slope = (potential if compiled else interpreted(potential))(
        Field((x[2], 0.0), x[3], x[4], table), (x[0], x[1])
    )
    return value, *slope


@LIBRARIES
def test_the_potential_is_the_navigators_in_value_and_gradient(library):
    rows = np.random.default_rng(6).uniform((-5, -5, 6, 0.1, 1, -2, 1), (5, 5, 9, 1, 3, 0, 5), (100, 7))
    weights, expected = (1.0, 0.3, -0.7), np.array([navigators(x, True) for x in rows])
    assert 3 < np.sum(expected[:, 0] > 1e5) < 30  # some lie inside an obstacle
    slopes = [weights @ value_and_jacobian(lambda x: navigators(x, False), x)[1] for x in rows]
    ours = differentiated(
        library, lambda x: Potential((x[2], 0), x[3], x[4], obstacles(x))(x[0], x[1]), rows.T, weights
    )
    assert max(measured("values, gradients", [error(ours[0].T, expected), error(ours[1].T, slopes)])) < 1e-9


def test_the_navigation_force_as_a_port_does_the_work_that_the_potential_loses():
    field, h = Potential((60.0, 0.0), 40.0, 8.0, [Obstacle(20.0, 4.0, 1.0, 300.0)]), 0.02

    def navigation(s, _):
        halfway = s.x + 1j * s.y + h / 2 * (s.vx + 1j * s.vy) * np.exp(1j * s.heading)
        _, east, north = field(halfway.real, halfway.imag)
        return [Port(-east, -north)]

    states, books = SingleTrackTwin().rollout(SingleTrackState(vx=10.0), lambda s, n: (0, 0), 100, h, ports=navigation)
    assert row(states).x > 22
    assert books.external.sum() == pytest.approx(field(0.0, 0.0)[0] - field(*row(states)[:2])[0], rel=1e-4)


def test_the_gradient_in_a_parameter_is_the_physical_one():
    def lost(drag):
        return SingleTrackTwin(overrides={"drag": drag}).step(SingleTrackState(vx=20.0), 0, 0, 1e-4).books.dissipated

    assert complex_step_jacobian(lost, 0.36) == pytest.approx(20**3 * 1e-4, rel=1e-3)


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize(("kind", "twin"), [(SingleTrack, SingleTrackTwin), (FourWheel, FourWheelTwin)])
def test_a_command_that_is_nan_spoils_its_own_row_and_no_other(kind, twin):
    steering, acceleration = np.array([[math.nan, 0, 0], [0, math.nan, 0]])
    ours = twin(surface=MapSurface(load_map(), (-8, 8), (-8, 8)))
    states, books = ours.rollout(kind().place(speed=5), lambda s, n: (steering, acceleration), 2, 0.01)
    assert np.isnan(states.x[-1]).tolist() == np.isnan(books.dH[-1]).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SingleTrackTwin(overrides={"mas": np.ones(2)}), "did you mean 'mass'"),
        (lambda: SingleTrackTwin(overrides={"mass": -1.0}), "mass: got -1"),
        (lambda: SingleTrackTwin().step(SingleTrackState(vx=np.ones(2)), np.ones(3), 0, 0.01), "do not broadcast"),
        (lambda: FourWheelTwin().step(SingleTrackState(), 0, 0, 0.01), "expected a FourWheelState"),
        (lambda: SingleTrackTwin().rollout(SingleTrackState(), lambda s, n: (0, 0), 0, 0.01), "steps is 0"),
        (lambda: MapSurface(load_map(), (5, 0), (0, 5)), r"expected \(low, high\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(SimError, match=message):
        call()


def test_simulating_imports_neither_jax_nor_torch():
    code = "import sys, sim_nodes.twin; sim_nodes.Simulation().step(); assert not {'jax', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_example_tunes_a_controller_that_loses_less_on_the_compiled_plant():
    pytest.importorskip("jax")
    hasty = {"XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"}
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/tune_controller.py"], env=os.environ | hasty, text=True
    )
    (straight, _), (before, _), (after, miss) = np.array(
        re.findall(r"([\d.]+) kJ lost, ends within ([\d.]+) m", printed), float
    )
    assert after - straight < (before - straight) / 2
    assert miss < 0.2
