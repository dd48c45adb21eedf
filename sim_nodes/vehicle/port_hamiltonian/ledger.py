"""The books of a run, added up and audited tick by tick."""

from sim_nodes.core.clock import to_seconds
from sim_nodes.vehicle.port_hamiltonian.books import Books

_RELATIVE, _ABSOLUTE = 1e-9, 1e-6  # of the energy at stake, and J


class Ledger:
    """It trusts no `residual`: the lines must add up to dH, and dH must be the change of H."""

    def __init__(self) -> None:
        self.tick = self.run = Books()
        self.tick_problem = self.run_problem = ""  # the run keeps its first
        self.failures, self._opened = 0, False

    def add(self, books: Books, time: int) -> None:
        b = self.tick = books
        lines = b.supplied, b.external, -b.brake, -b.dissipated, -b.numerical, b.terrain, b.limiter, b.override
        gaps = {"the lines miss dH": b.dH - sum(lines)}
        if self._opened:
            gaps["dH misses the change of H"] = b.H - self.run.H - b.dH
        allowed = _ABSOLUTE + _RELATIVE * (abs(b.H) + sum(map(abs, lines)))
        problems = [f"{what} by {gap:.3g} J" for what, gap in gaps.items() if not abs(gap) <= allowed]
        self.tick_problem = (
            problems[0] + f" at {to_seconds(time):g} s, where {allowed:.2g} J is round-off" if problems else ""
        )
        self.run_problem = self.run_problem or self.tick_problem
        self.failures += bool(problems)
        self.run, self._opened = self.run.then(books), True
