"""A search's results file, which is a sweep's whose length is known only at its end."""

from typing import Any

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.files import is_stream
from sim_nodes.sweep.jobs import Outcome, Sweep
from sim_nodes.sweep.results_file import ResultRow, ResultsFile


class SearchResultsFile(ResultsFile):
    def __init__(self, sweep: Sweep, path: str | None, stack_version: str) -> None:
        super().__init__(sweep, path, stack_version)
        self._rows: dict[int, ResultRow] = {}

    def add(self, outcome: Outcome) -> None:
        super().add(outcome)
        self._rows[outcome.number] = ResultRow(outcome.result, outcome.inputs)

    def drop_from(self, number: int) -> None:
        """Drop this run and the later ones, which an earlier command chose from results that no longer hold."""
        self._rewrite({n: row for n, row in self._rows.items() if n < number})

    def finish(self, count: int) -> None:
        """Say that the search has ended after this many runs, so that the file does not look unfinished."""
        if count < self._header["runs"] and not is_stream(self.path):
            self._header["runs"] = count
            self.drop_from(count)

    def _check_earlier(self, header: dict[str, Any], rows: dict[int, ResultRow]) -> None:
        super()._check_earlier(header, rows)
        done = max(rows, default=-1) + 1
        if done > self._header["runs"]:
            raise InvalidSettingError(f"--budget: {self.path} has {done} runs already; give at least that many")

    def _rewrite(self, rows: dict[int, ResultRow]) -> None:
        self.results.clear()
        super()._rewrite(rows)
        self._rows = rows
