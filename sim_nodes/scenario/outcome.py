"""How a run ends: its verdict, and the ego's incidents that the scenario was waiting for."""

from collections.abc import Collection
from typing import NamedTuple

Outcome = tuple[str, str]  # A verdict and its reason.


class Incident(NamedTuple):
    """A collision of the ego, or its leaving the road. It fails a run, unless the scenario succeeds on it."""

    criterion: str
    entity: str = ""  # The entity that the ego collided with.


class Exit(Exception):
    """A command has ended the run."""

    def __init__(self, verdict: str, reason: str, incidents: Collection[Incident] = ()) -> None:
        self.verdict = verdict
        self.reason = reason
        self.incidents = incidents  # Those on which the command's event was started.
