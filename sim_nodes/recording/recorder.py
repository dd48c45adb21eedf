"""The observer that writes a run's files and sums it up."""

import dataclasses
import time
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_nodes.evaluation.evaluator import Evaluator
from sim_nodes.recording.outputs import OutputSettings
from sim_nodes.recording.result import Result
from sim_nodes.recording.tables import BooksTable, ImuTable, Table, TraceTable
from sim_nodes.road.road_map import RoadMap
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.sources import LoadedScenario
from sim_nodes.simulation.state import State

if TYPE_CHECKING:
    from sim_nodes.recording.bag import Bag
    from sim_nodes.recording.report.run import Report


class Recorder:
    """Use it in a `with` block. Whatever ends the block, the files hold every frame up to then."""

    def __init__(
        self, outputs: OutputSettings, settings: Settings, scenario: LoadedScenario | None, road_map: RoadMap
    ) -> None:
        self._result = dataclasses.replace(
            Result.before_start(settings.run, "", ""),
            driver=settings.run.driver if scenario is None or scenario.entities.has_ego else "none",
            modifiers=dict(scenario.definition.modifiers) if scenario else {},
        )
        self._tables: list[Table] = []
        self._bag: Bag | None = None
        self._report: Report | None = None
        self._evaluator: Evaluator | None = None
        self._frames = self._entity_steps = 0
        self._started = time.monotonic()
        try:
            if outputs.trace:
                self._tables.append(TraceTable(Path(outputs.trace), road_map.lane_ids))
            if outputs.imu:
                self._tables.append(ImuTable(Path(outputs.imu)))
            if outputs.books:
                self._tables.append(BooksTable(Path(outputs.books)))
            if outputs.record:
                from sim_nodes.recording import bag

                self._bag = bag.Bag(Path(outputs.record), settings)
            if outputs.report:
                from sim_nodes.recording.report import run

                self._report = run.Report(Path(outputs.report), self._result)
        except BaseException:
            self._discard()
            raise

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if self._frames == 0:  # a run that never began must not replace an earlier run's files
            self._discard()
        try:
            for table in self._tables:
                table.file.commit()
            if self._bag:
                self._bag.close()
            if self._report:
                self._report.close()
        except BaseException:
            self._discard()
            raise

    def __call__(self, frame: Frame) -> None:
        if self._frames == 0:
            self._started = time.monotonic()
        else:
            self._entity_steps += np.count_nonzero(frame.entities["present"])
        self._frames += 1
        for table in self._tables:
            table(frame)
        if self._bag:
            self._bag(frame)
        if self._report:
            self._report(frame)

    def watch(self, model: Model, state: State) -> None:
        self._evaluator = state.evaluator
        if self._bag:
            self._bag.watch(model, state)
        if self._report:
            self._report.watch(model, state)

    def result(self, verdict: str, reason: str) -> Result:
        """Sum the run up, in the bag and the report too."""
        result = dataclasses.replace(
            self._result,
            verdict=verdict,
            reason=reason,
            wall_time=time.monotonic() - self._started,
            steps=max(self._frames - 1, 0),
            entity_steps=int(self._entity_steps),
            **self._evaluation(),
        )
        if self._bag:
            self._bag.conclude(result)
        if self._report:
            self._report.conclude(result)
        return result

    def _evaluation(self) -> dict[str, Any]:
        if self._evaluator is None:
            return {}
        violations = [violation._asdict() for violation in self._evaluator.violations]
        return {**self._evaluator.measures, "violations": violations, "margins": self._evaluator.margins}

    def _discard(self) -> None:
        for table in self._tables:
            table.file.discard()
        if self._report:
            self._report.discard()
