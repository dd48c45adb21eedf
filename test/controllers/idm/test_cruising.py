"""Cruising only saves time: a run has the same bits as one in which every car takes the full rules."""

import pytest
from support.data import sample
from support.referee import TOWNS
from support.ring import write_ring

from sim_nodes import LanePosition, Simulation

QUICK = {"model": "DELAY_STEER_ACC_GEARED", "physics_step": 0.01}


def twins(path, **settings):
    """Return two runs. In the second no lane is known to be free of bends, so nobody cruises."""
    runs = [Simulation(path, **settings, **QUICK) for _ in range(2)]
    traffic = runs[1]._state.controllers.traffic
    traffic.net = traffic.net._replace(lane_info=traffic.net.lane_info.copy())
    traffic.net.lane_info["least_speed_squared"] = 0.0
    return runs


def cruisers(run):
    return int(run._state.controllers.traffic.tables.is_cruising.sum())


def step_alike(runs, seconds):
    for run in runs:
        run.step(seconds)
    assert runs[0]._world.entities.tobytes() == runs[1]._world.entities.tobytes()
    assert cruisers(runs[1]) == 0


@pytest.mark.parametrize(("cars", "step"), [(60, 0.05), (300, 0.05), (150, 0.5)])
def test_on_a_ring_whose_cars_are_moved_stopped_and_deleted(tmp_path_factory, cars, step):
    runs = twins(write_ring(tmp_path_factory.getbasetemp(), 3000), traffic=cars, step=step)
    for n in range(1, 7):
        step_alike(runs, 5)
        assert cruisers(runs[0]) > cars / 3
        for run in runs:
            run.set_state(f"car_{n}", run.map.pose(LanePosition(run.map.lane_ids[0], 400.0 * n)), 2.0 * (n - 1))
            run.delete(f"car_{n + 10}")
            if n == 3:
                run.spawn("crate", run.map.pose(LanePosition(run.map.lane_ids[1], 700.0)), body="obstacle")
    assert runs[0].measures["lane_changes"] > 10


def test_in_a_town():
    path, cars = TOWNS["Town03"][:2]
    runs = twins(sample(path), traffic=cars, step=0.05)
    most = 0
    for _ in range(60):
        step_alike(runs, 1)
        most = max(most, cruisers(runs[0]))
    assert most > 0
