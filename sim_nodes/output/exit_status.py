"""The exit status that follows from a run's verdict, or from those of a graph's runs."""

from collections.abc import Sequence

from sim_nodes.output.result import Result

EXIT_STATUS = {"success": 0, "failure": 1, "timeout": 1, "error": 2, "interrupted": 130}
QUIT = "asked to quit"  # the reason of a run that a service ended


def worst(results: Sequence[Result]) -> Result:
    """Return the result that gives a graph its exit status. Being stopped from outside is no fault."""
    return max(reversed(results), key=lambda result: EXIT_STATUS[result.verdict] % EXIT_STATUS["interrupted"])


def graph_status(results: Sequence[Result]) -> int:
    """Return the status with which the coordinator exits after these results."""
    return 0 if (verdict := worst(results).verdict) == "interrupted" else EXIT_STATUS[verdict]
