"""The plant's books and their audit as `diagnostic_msgs/DiagnosticArray`, in CDR."""

from collections.abc import Mapping
from typing import Any

from sim_nodes.messages.cdr import serialise
from sim_nodes.messages.fields import diagnostic_msgs, header, key_values
from sim_nodes.messages.views import ERROR, OK
from sim_nodes.vehicle.books import Ledger


def energy_books(time: int, ledger: Ledger) -> bytes:
    tick = _status("tick", ledger.tick_problem, "joules", ledger.tick._asdict())
    run = _status("run", ledger.run_problem, "joules", ledger.run._asdict())
    return serialise(diagnostic_msgs.DiagnosticArray(header=header(time, ""), status=[tick, run]))


def audit(time: int, ledger: Ledger) -> bytes:
    figures = {"failed_ticks": ledger.failures, "residual": ledger.run.residual}
    status = _status("ph_plant: energy books", ledger.run_problem, "they close", figures)
    return serialise(diagnostic_msgs.DiagnosticArray(header=header(time, ""), status=[status]))


def _status(name: str, problem: str, otherwise: str, figures: Mapping[str, float]) -> Any:
    return diagnostic_msgs.DiagnosticStatus(
        level=ERROR if problem else OK,
        name=name,
        message=problem or otherwise,
        hardware_id="ph_plant",
        values=key_values((key, repr(figure)) for key, figure in figures.items()),
    )
