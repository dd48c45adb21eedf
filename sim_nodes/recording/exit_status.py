"""The exit status that follows from a run's verdict, or from those of a graph's runs."""

from collections.abc import Sequence

from sim_nodes.recording.result import Result
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.settings import Settings

EXIT_STATUS = {"success": 0, "failure": 1, "timeout": 1, "error": 2, "interrupted": 130}

# The reasons of an `interrupted` run.
STOPPED = "stopped from outside"
QUIT = "asked to quit"
NOT_BEGUN = "the simulator ended before this run began"
NORMAL_END = "ended by the user"  # Ctrl-C or the quit service ended a run that had no other end.

_LEAST_TO_MOST_SEVERE = (0, 130, 1, 2)


def is_open_ended(settings: Settings) -> bool:
    """Say whether the run has no verdict to reach, so that stopping it is its normal end."""
    return not (settings.run.scenario or settings.pace.duration)


def status_of(result: Result) -> int:
    """Return the exit status of `up`, of a launch file or of the coordinator, after this one run."""
    if result.verdict == "interrupted" and result.reason == NORMAL_END:
        return EXIT_STATUS["failure" if result.violations else "success"]
    return EXIT_STATUS[result.verdict]


def worst(results: Sequence[Result]) -> Result:
    """Return the result that gives a graph its exit status: the last of the most severe, if possible one that ran."""

    def rank(result: Result) -> tuple[int, bool]:
        return _LEAST_TO_MOST_SEVERE.index(status_of(result)), result.reason != NOT_BEGUN

    return max(reversed(results), key=rank)


def graph_status(results: Sequence[Result]) -> int:
    """Return the status with which the coordinator exits after these results."""
    return status_of(worst(results))


def runs_not_begun(given: Settings, results: Sequence[Result]) -> list[Result]:
    """Return a result for each run of a folder of scenarios that has none among `results`."""
    playlist = Playlist(given)
    if not playlist.is_folder:
        return []
    done = {(result.scenario, result.variant) for result in results}
    return [Result(*run, "interrupted", NOT_BEGUN) for run in playlist.runs() if run not in done]
