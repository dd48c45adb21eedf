"""A storyboard that is copied in mid-run goes on to the same bits, apart from the one that it was copied from."""

import copy
import io
import pickle

import pytest
from scenario.test_samples import arguments, rows
from support import scenarios as s
from support.data import DATA, ROOT, sample

from sim_nodes import Simulation
from sim_nodes.simulation.step import step

ASAM_SAMPLES = sorted(str(path.relative_to(DATA)) for path in DATA.glob("openscenario/**/*.xosc"))
ASAM_SAMPLES = [name for name in ASAM_SAMPLES if "catalog" not in name.lower()] or ["openscenario/absent.xosc"]
BUNDLED = ["crossing.xosc", "cut_in.xosc", "demo.yaml", "navigator/yard.yaml"]
PACE = {"step": 0.1, "timeout": 20}


def through_pickle(state):
    """What a deep copy shares is kept out of the pickle, and handed over as it is."""
    shared = []

    class Writer(pickle.Pickler):
        def persistent_id(self, value):
            if type(value).__module__.startswith("sim_nodes") and hasattr(type(value), "__deepcopy__"):
                shared.append(value)
                return len(shared) - 1
            return None

    class Reader(pickle.Unpickler):
        def persistent_load(self, index):
            return shared[index]

    file = io.BytesIO()
    Writer(file).dump(state)
    return Reader(io.BytesIO(file.getvalue())).load()


COPIERS = {1: copy.deepcopy, 14: through_pickle, 56: copy.deepcopy, 122: copy.deepcopy}  # The keys are ticks.


def moment(state):
    world = state.world
    return world.time, world.entities.tobytes(), world.signals.tobytes(), state.outcome


def assert_copies_go_on_alike(simulation):
    model = simulation._run.model
    state = simulation._state
    copies = []
    moments = [moment(state)]
    while state.outcome is None:
        ticks = len(moments)
        if ticks in COPIERS:
            copies.append((ticks, COPIERS[ticks](state)))
        step(model, state)
        moments.append(moment(state))
    for ticks, twin in copies:
        for expected in moments[ticks:]:
            step(model, twin)
            assert moment(twin) == expected, f"the copy of tick {ticks} differs at {twin.world.time} ns"
    assert moment(state) == moments[-1]


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_scenario(name):
    assert_copies_go_on_alike(Simulation(scenario=ROOT / "scenarios" / name, **PACE))


@pytest.mark.parametrize("name", ASAM_SAMPLES)
def test_sample_of_the_standard(name):
    assert_copies_go_on_alike(Simulation(scenario=sample(name), **PACE))


@pytest.mark.parametrize("name", [name for name, _ in rows()])
def test_sample_of_tier_iv(name):
    assert_copies_go_on_alike(Simulation(**arguments(name), **PACE))


def test_copies_share_the_log_and_the_observer_of_transitions(tmp_path, caplog):
    caplog.set_level("INFO")
    simulation = s.play(tmp_path, {}, s.act(s.event(s.command("test(late)"), s.after(0.05), name="it")))
    seen = []
    simulation._state.storyboard.watch(lambda machine, transition: seen.append((machine.name, transition)))
    twin = copy.deepcopy(simulation._state)
    for _ in range(10):
        step(simulation._run.model, twin)
    assert ("it", "endTransition") in seen
    assert "test(late)" in caplog.text
    assert simulation.time == 0
