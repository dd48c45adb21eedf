"""The last line of a command that has done one run."""

from sim_nodes.recording.exit_status import EXIT_STATUS
from sim_nodes.recording.result import Result
from sim_nodes.ros.launch.console import say


def conclude(result: Result, status_if_interrupted: int = EXIT_STATUS["interrupted"]) -> int:
    """Say how the run ended, and return its exit status."""
    say(f"error: {result.reason}" if result.verdict == "error" else result.summary())
    return status_if_interrupted if result.verdict == "interrupted" else EXIT_STATUS[result.verdict]
