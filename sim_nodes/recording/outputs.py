"""The files that a run is to write."""

import dataclasses
from pathlib import Path

from sim_nodes.core.files import expanded, is_stream
from sim_nodes.core.settings import Section, setting


@dataclasses.dataclass(frozen=True)
class OutputSettings(Section):
    """Files that `entity_simulator` writes."""

    trace: str = setting("", "CSV with a row for each entity and tick")
    imu: str = setting("", "CSV with the IMU's samples")
    books: str = setting("", "CSV with the energy books of each tick")
    record: str = setting("", "MCAP bag with the topics, from which `run --replay` repeats the run")
    report: str = setting("", "HTML page with the verdict, a replay and plots")

    def of_run(self, number: int) -> "OutputSettings":
        """Return the files of a graph's run, counted from 1. After the first, a name has the number in it."""
        files = {name: Path(path) for name, path in self.values().items() if path and not is_stream(expanded(path))}
        numbered = {name: file.parent / f"{file.stem}.{number}{file.suffix}" for name, file in files.items()}
        return self.updated(numbered) if number > 1 else self


# What follows the run's name in each file of a sweep.
OUTPUT_SUFFIXES = {"trace": ".trace.csv", "imu": ".imu.csv", "books": ".books.csv", "record": ".mcap"}
