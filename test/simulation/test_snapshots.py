import io
import itertools
import pickle

import numpy as np
import pytest
from support.data import ROOT

from sim_nodes import SimError, Simulation
from sim_nodes.core.immutable import Immutable

NOISY = {"imu_preset": "bmi088", "sensors": "gnss", "step": 0.05}


def future(simulation, seconds):
    simulation.step(seconds)
    return simulation.time, simulation.entities, simulation.imu, simulation.books, simulation.verdict, simulation.reason


@pytest.mark.parametrize("model", ["ph_single_track", "ph_four_wheel", "DELAY_STEER_ACC_GEARED"])
def test_a_restored_run_has_the_same_future(model):
    simulation = Simulation(model=model, traffic=8, **NOISY)
    simulation.step(3)
    snapshot = simulation.snapshot()
    expected = future(simulation, 20)
    for detour in (lambda: simulation.spawn("a", simulation.pose_on_ground(40, -1.75)), simulation.reset):
        detour()
        simulation.command(0.3, 1.0)
        simulation.step(1)
        simulation.restore(snapshot)
        assert future(simulation, 20) == expected


@pytest.mark.parametrize("scenario", sorted((ROOT / "scenarios").rglob("[!v]*.*")), ids=lambda path: path.name)
def test_a_storyboard_is_restored_at_any_point(scenario):
    simulation, snapshots = Simulation(scenario=scenario, **NOISY), []
    while simulation.verdict is None:
        snapshots.append((simulation.snapshot(), future(simulation, 3)))
    for snapshot, expected in reversed(snapshots):
        simulation.restore(snapshot)
        assert future(simulation, 3) == expected


def test_a_snapshot_belongs_to_its_simulation():
    with pytest.raises(SimError, match="another simulation"):
        Simulation().restore(Simulation().snapshot())


class Inspector(pickle.Pickler):
    """Pickling fails on a closure, which a deep copy would silently share. This also collects the arrays."""

    def __init__(self):
        super().__init__(io.BytesIO())
        self.arrays = {}

    def persistent_id(self, value):
        if isinstance(value, np.ndarray | np.void):
            self.arrays[id(value)] = value
        is_shared = isinstance(value, Immutable) or (isinstance(value, tuple) and hasattr(value, "__deepcopy__"))
        return id(value) if is_shared else None


@pytest.mark.parametrize(
    "settings",
    [{"traffic": 8, "sensors": "gnss,lidar,camera", "lidar_delay": 0.5}, {"scenario": ROOT / "scenarios/cut_in.xosc"}],
)
def test_the_state_holds_no_closure_and_no_view_of_the_worlds_tables(settings):
    simulation = Simulation(**settings)
    simulation.step(2)
    inspector = Inspector()
    inspector.dump(simulation._state)
    tables = simulation._world.entities, simulation._world.controls
    for table, array in itertools.product(tables, inspector.arrays.values()):
        assert array is table or not np.may_share_memory(array, table)


def test_a_snapshot_does_not_copy_the_map_or_the_settings():
    simulation = Simulation(traffic=8)
    copied = simulation.snapshot()._run.state
    assert copied.world.map is simulation.map
    assert copied.world.entities is not simulation._world.entities


def test_a_plugin_that_cannot_be_copied_is_named_as_the_cause(tmp_path):
    radar = (ROOT / "examples/plugins/radar.py").read_text()
    (tmp_path / "radar.py").write_text(radar.replace("= {}\n", "= {}\n        self.lines = (line for line in '')\n"))
    with pytest.raises(SimError, match=r"a plug-in keeps something that a snapshot cannot copy: .*generator"):
        Simulation(plugins=tmp_path / "radar.py", sensors="radar").snapshot()
