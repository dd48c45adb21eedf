"""The plant's books and their audit as `diagnostic_msgs/DiagnosticArray`, in CDR."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from sim_nodes.messages.bulk import BulkMessage
from sim_nodes.messages.views import ERROR, OK
from sim_nodes.vehicle.books import Ledger


class _Status(NamedTuple):
    name: str
    problem: str
    otherwise: str  # This is the message if there is no problem.
    figures: Mapping[str, float]


def energy_books(time: int, ledger: Ledger) -> bytes:
    tick = _Status("tick", ledger.tick_problem, "joules", ledger.tick._asdict())
    run = _Status("run", ledger.run_problem, "joules", ledger.run._asdict())
    return _diagnostic_array(time, tick, run)


def audit(time: int, ledger: Ledger) -> bytes:
    figures = {"failed_ticks": ledger.failures, "residual": ledger.run.residual}
    return _diagnostic_array(time, _Status("ph_plant: energy books", ledger.run_problem, "they close", figures))


def _diagnostic_array(time: int, *statuses: _Status) -> bytes:
    cdr = BulkMessage().header(time, "").i32(len(statuses))
    for name, problem, otherwise, figures in statuses:
        cdr.u8(ERROR if problem else OK).text(name, problem or otherwise, "ph_plant")
        key_values = zip(figures, map(repr, figures.values()), strict=True)
        cdr.i32(len(figures)).text(*itertools.chain.from_iterable(key_values))
    return cdr.done()
