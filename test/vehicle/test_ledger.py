import math

import pytest

from sim_nodes import Simulation
from sim_nodes.core.clock import to_ns
from sim_nodes.vehicle.books import Ledger


@pytest.fixture(scope="module")
def ticks():
    simulation, books = Simulation(model="ph_four_wheel"), []
    for n in range(600):
        if n == 300:
            simulation.teleport(67.0, -1.75, 0.0, speed=8)
        simulation.step()
        books.append(simulation.books)
    return books


def audited(ticks):
    ledger = Ledger()
    for n, books in enumerate(ticks, 1):
        ledger.add(books, to_ns(0.01 * n))
    return ledger


def test_a_drive_with_a_teleport_passes_and_adds_up(ticks):
    ledger = audited(ticks)
    assert (ledger.failures, ledger.run_problem) == (0, "")
    assert ledger.run.dH == pytest.approx(ticks[-1].H - ticks[0].H + ticks[0].dH, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "fault", "message"),
    [
        ("dissipated", 1e-3, "the lines miss dH by 0.001 J"),
        ("H", 1e-3, "change of H by 0.001 J"),
        ("dH", math.nan, "nan J"),
    ],
)
def test_a_millijoule_that_the_residual_hides_is_found_and_remembered(ticks, line, fault, message):
    wrong = ticks[199]._replace(**{line: getattr(ticks[199], line) + fault})
    ledger = audited([*ticks[:199], wrong, *ticks[200:]])
    assert f"{message} at 2 s" in ledger.run_problem
    assert ledger.tick_problem == ""
