"""A sweep's report: the table of its runs, and replays of those that failed.

A run repeats to the bit, so only the failures are watched, in a second pass. With a stack it may not, and every run is
watched as it goes. Either way a run writes a page of its own, from which we take the replay.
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
ROOM = 8_000_000  # bytes for replays and their maps


class SweepPage:
    def __init__(self, sweep: Sweep) -> None:
        library_files()
        self._sweep = sweep
        self._folder = Path(tempfile.mkdtemp(prefix="sim_nodes_"))
        self._replays: dict[int, dict[str, str]] = {}
        self._maps: dict[str, str] = {}
        self._room = ROOM

    def first_pass(self, jobs: Iterator[Job]) -> Iterator[Job]:
        return (self._watched(job) if self._sweep.options.stack and self._has_room() else job for job in jobs)

    def to_repeat(self, results: Mapping[int, Result]) -> list[int]:
        """Return the failures to run again. Each way of failing has its turn before any has a second."""
        if self._sweep.options.stack:
            return []
        seen, turns = Counter[tuple[str, str]](), {}
        for number, result in sorted(results.items()):
            if _is_failure(result) and not result.reason.endswith("of wall time"):
                way = result.scenario, re.sub(r"\[.*?\]", "", result.reason)
                seen[way] += 1
                turns[number] = seen[way]
        return sorted(turns, key=turns.__getitem__)[:MOST_REPLAYS]

    def second_pass(self, numbers: list[int]) -> Iterator[Job]:
        jobs = {job.number: job for job in self._sweep.jobs() if job.number in numbers}
        for job in (jobs[number] for number in numbers if self._has_room()):
            # Its files are written already. Scans can only be sent elsewhere, as a configuration file may ask for them.
            scans = {SCANS: str(self._folder / str(job.number) / "scans")} if SCANS in job.outputs else {}
            yield self._watched(job._replace(outputs=scans))

    def collect(self, number: int, result: Result) -> None:
        """Take the replay of a run that has ended, if it shows the failure that the table has."""
        page = Page.read(self._page_of(number)) if _is_failure(result) and self._has_room() else None
        shutil.rmtree(self._page_of(number).parent, ignore_errors=True)
        if page and (page.results[0].verdict, page.results[0].steps) == (result.verdict, result.steps):
            new_maps = [text for key, text in page.maps.items() if key not in self._maps]
            self._room -= sum(map(len, [page.replays["0"]["content"], *new_maps]))
            if self._room >= 0 or not self._replays:
                self._replays[number] = page.replays["0"]
                self._maps |= page.maps

    def close(self, results: Sequence[Result]) -> None:
        """Write the page, given a result for every run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        replays = {str(number): self._replays[number] for number in sorted(self._replays)}
        write_whole(Path(self._sweep.report), Page(list(results), replays, self._maps, len(results)).html())

    def _has_room(self) -> bool:
        return self._room > 0 and len(self._replays) < MOST_REPLAYS

    def _watched(self, job: Job) -> Job:
        return job._replace(outputs=job.outputs | {"report": str(self._page_of(job.number))})

    def _page_of(self, number: int) -> Path:
        return self._folder / str(number) / "report.html"


def _is_failure(result: Result) -> bool:
    """An error before the first tick has nothing to show."""
    return result.verdict in ("failure", "timeout") or (result.verdict == "error" and result.steps > 0)
