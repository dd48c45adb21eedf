"""A sweep's report: the table of its runs, and replays of those that failed.

A run repeats to the bit, so only the failures are recorded, in a second pass. With a stack it may not repeat, so every
run is recorded in the first pass. Either way a run writes a page of its own, from which we take the replay.
"""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sim_nodes.core.files import write_whole
from sim_nodes.recording.report.page import Page, library_files
from sim_nodes.recording.result import Result
from sim_nodes.sweep.jobs import SCANS, Job, Sweep

MOST_REPLAYS = 100
MOST_BYTES = 8_000_000  # This limit is for all replays and their maps together.


class SweepPage:
    def __init__(self, sweep: Sweep) -> None:
        library_files()  # If Bokeh is missing, this raises before any run has begun.
        self._sweep = sweep
        self._folder = Path(tempfile.mkdtemp(prefix="sim_nodes_"))
        self._replays: dict[int, dict[str, str]] = {}
        self._maps: dict[str, str] = {}
        self._bytes_left = MOST_BYTES

    def first_pass(self, jobs: Iterator[Job]) -> Iterator[Job]:
        for job in jobs:
            yield self._with_report(job) if self._sweep.options.stack and self._has_room() else job

    def to_repeat(self, results: Mapping[int, Result]) -> list[int]:
        """Return the failures to run again. Each way of failing has its turn before any has a second."""
        if self._sweep.options.stack:
            return []
        seen = Counter[tuple[str, str]]()
        turns = {}
        for number, result in sorted(results.items()):
            if _is_failure(result) and not result.reason.endswith("of wall time"):
                way = result.scenario, re.sub(r"\[.*?\]", "", result.reason)  # The measured values are in brackets.
                seen[way] += 1
                turns[number] = seen[way]
        return sorted(turns, key=turns.__getitem__)[:MOST_REPLAYS]

    def second_pass(self, numbers: list[int]) -> Iterator[Job]:
        jobs = {job.number: job for job in self._sweep.jobs() if job.number in numbers}
        for number in numbers:
            if not self._has_room():
                return
            job = jobs[number]
            # Its files are written already. Scans can only be sent elsewhere, as a configuration file may ask for them.
            scans = {SCANS: str(self._folder / str(job.number) / "scans")} if SCANS in job.outputs else {}
            yield self._with_report(job._replace(outputs=scans))

    def collect(self, number: int, result: Result) -> None:
        """Take the replay of a run that has ended, if it shows the failure that the table has."""
        page = Page.read(self._page_of(number)) if _is_failure(result) and self._has_room() else None
        shutil.rmtree(self._page_of(number).parent, ignore_errors=True)
        if page is None or (page.results[0].verdict, page.results[0].steps) != (result.verdict, result.steps):
            return
        replay = page.replays["0"]
        new_maps = [text for key, text in page.maps.items() if key not in self._maps]
        self._bytes_left -= len(replay["content"]) + sum(map(len, new_maps))
        if self._bytes_left >= 0 or not self._replays:
            self._replays[number] = replay
            self._maps |= page.maps

    def close(self, results: Sequence[Result]) -> None:
        """Write the page, given a result for every run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        replays = {str(number): self._replays[number] for number in sorted(self._replays)}
        write_whole(Path(self._sweep.report), Page(list(results), replays, self._maps, len(results)).html())

    def _has_room(self) -> bool:
        return self._bytes_left > 0 and len(self._replays) < MOST_REPLAYS

    def _with_report(self, job: Job) -> Job:
        return job._replace(outputs=job.outputs | {"report": str(self._page_of(job.number))})

    def _page_of(self, number: int) -> Path:
        return self._folder / str(number) / "report.html"


def _is_failure(result: Result) -> bool:
    """Say whether the run failed in a way that a replay can show. An error before the first tick has no replay."""
    return result.verdict in ("failure", "timeout") or (result.verdict == "error" and result.steps > 0)
