"""The learned plant as the ego's model, and its file."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from support.data import ROOT, TOWN
from support.learned import MODEL_FILE

from sim_nodes import Gear, SimError, Simulation
from sim_nodes.core.tables import new_table
from sim_nodes.plant import Port
from sim_nodes.vehicle.books import Ledger
from sim_nodes.vehicle.commands import Command, Placement
from sim_nodes.vehicle.learned.model import noise_power
from sim_nodes.vehicle.learned.model_file import encoded, load_model
from sim_nodes.vehicle.learned.plant import LearnedPlant
from sim_nodes.vehicle.motion import ModelInput, Motion
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS
from sim_nodes.vehicle.road_contact import flat_contact

LEARNED = {"model": "learned", "learned_model": MODEL_FILE}
WITHOUT_JAX = "import sys; sys.modules['jax'] = None; from sim_nodes.cli.main import main; sys.exit(main())"


def ticks(speed, commands, ports=(), noise_seed=None):
    """Yield the state and the books after each command has held for 50 ms on level ground."""
    plant = LearnedPlant(load_model(MODEL_FILE), SETS["sedan"], flat_contact(), True, noise_seed)
    state, last, at = None, new_table(Motion, 0), Placement(0.0, 0.0, 0.0, 0.0, speed)
    for n, command in enumerate(commands):
        out = plant(ModelInput(state, last, at, command, n * 50_000_000, (n + 1) * 50_000_000, 25, ports))
        state, last, at = out.state, out.motion[-1:], None
        yield state, out.books


def test_it_passes_a_scenario_on_hills_and_its_books_close():
    simulation, ledger = Simulation(scenario=ROOT / "scenarios/demo.yaml", step=0.05, **LEARNED), Ledger()
    simulation.step()
    while simulation.books:
        ledger.add(simulation.books, 0)
        assert simulation.books.dissipated >= 0
        simulation.step()
    assert simulation.verdict == "success"
    assert ledger.run_problem == ""
    assert ledger.run.brake > 0
    assert abs(ledger.run.numerical) + abs(ledger.run.terrain) < 1e-4 * ledger.run.supplied


def test_a_snapshot_brings_back_its_noise_too():
    simulation = Simulation(learned_noise=True, **LEARNED)
    simulation.step(2)
    snapshot, ends = simulation.snapshot(), []
    for _ in range(2):
        simulation.restore(snapshot)
        simulation.step(1)
        ends.append((simulation.entities, simulation.books))
    assert ends[0] == ends[1]


def test_the_nodes_give_the_same_bits_as_one_process_without_jax(tmp_path):
    (tmp_path / "car.json").write_bytes(MODEL_FILE.read_bytes())
    (tmp_path / "car.yaml").write_text("/**: {ros__parameters: {learned_model: car.json, learned_noise: true}}")
    run = "run", TOWN, "--model=learned", "--config", tmp_path / "car.yaml", "--duration=2"
    subprocess.run([sys.executable, "-c", WITHOUT_JAX, *run, "--books", tmp_path / "a.csv"], check=True, timeout=120)
    nodes = [sys.executable, "-m", "sim_nodes", *run, "--nodes", "--books", tmp_path / "b.csv"]
    subprocess.run(nodes, check=True, timeout=120)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


@pytest.mark.parametrize(("gear", "steering"), [(Gear.DRIVE, 0.3), (Gear.REVERSE, 0.3), (Gear.DRIVE, -0.7)])
def test_slowly_it_turns_like_a_bicycle_even_beyond_its_logs(gear, steering):
    *_, (state, _) = ticks(0.0, [Command(steering, 0.6, gear)] * 80)
    assert state.vx * gear.direction > 1
    assert state.yaw_rate / (state.vx * math.tan(steering) / SETS["sedan"].wheel_base) == pytest.approx(1, abs=0.1)


def test_the_brakes_stop_it_and_hold_it_against_a_pull():
    states = [state for state, _ in ticks(8.0, [Command(0.1, -4.0)] * 80, (Port(-1000.0),))]
    assert min(state.vx for state in states) == 0
    assert states[-20][:7] == states[-1][:7]


def test_a_force_pushes_it_as_newton_says():
    *_, (state, books) = ticks(5.0, [Command(0.0, 0.0)] * 20, (Port(1093.295),))
    *_, (coasting, _) = ticks(5.0, [Command(0.0, 0.0)] * 20)
    assert state.vx - coasting.vx == pytest.approx(1.0, rel=0.03)
    assert books.external == pytest.approx(1093.295 * state.vx * 0.05, rel=0.01)


def test_without_drive_no_steering_adds_energy():
    random = np.random.default_rng(0)
    for speed in (-5.0, 0.5, 10.0, 40.0):
        commands = [Command(float(angle), 0.0) for angle in np.repeat(random.uniform(-0.7, 0.7, 10), 10)]
        assert max(books.dH for _, books in ticks(speed, commands)) < 0


def test_its_noise_follows_the_seed_and_is_booked():
    a, again, b = (list(ticks(0.0, [Command(0.0, 0.0)] * 400, noise_seed=seed)) for seed in (1, 1, 2))
    assert a == again != b
    assert max(abs(books.residual) for _, books in a) < 1e-9
    power = sum(books.external for _, books in a + b) / 40
    assert power / noise_power(load_model(MODEL_FILE)) == pytest.approx(1, abs=0.3)


def test_the_file_reads_back_exactly():
    assert encoded(load_model(MODEL_FILE)) == MODEL_FILE.read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2; this release reads 1"),
        ({"format": None}, "not a model"),
        ({"mass": -1}, "'mass' is -1.0; expected more than 0"),
        ({"noise": [1, math.nan, 1]}, "'noise' is .* expected 3 finite numbers"),
        ({"gain.weights": [[0.0] * 6]}, "'gain.weights' is .* expected 16 by 6"),
        ({"damping.level": {"a": 1}}, "'damping.level' is"),
        ({"inertia": [[1, 0, 0], [0, 1, 2], [0, 2, 1]]}, "not symmetric and positive definite"),
    ],
)
def test_a_broken_file_is_refused_by_its_fault(tmp_path, change, cause):
    (file := tmp_path / "car.json").write_text(json.dumps(json.loads(MODEL_FILE.read_text()) | change))
    with pytest.raises(SimError, match=cause):
        Simulation(model="learned", learned_model=file)


def test_what_it_cannot_do_is_refused_by_name(tmp_path):
    (cut := tmp_path / "cut.json").write_bytes(MODEL_FILE.read_bytes()[:999])
    for settings, cause in (
        ({"model": "learned"}, "needs learned_model"),
        ({"learned_model": MODEL_FILE}, "only if model is learned"),
        (LEARNED | {"learned_model": cut}, "cut short"),
        (LEARNED | {"lane_friction": "102=0.5"}, "only the grip of its logs"),
    ):
        with pytest.raises(SimError, match=cause):
            Simulation(**settings)
    simulation = Simulation(duration=1, **LEARNED)
    simulation.set_friction_scale(0.5)
    assert simulation.run() == "error"
    assert "only the grip of its logs" in simulation.reason
