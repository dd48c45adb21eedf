"""Where messages go: to a node's publishers, or into a bag."""

from collections.abc import Callable
from typing import Any, Protocol

from sim_nodes.messages.topics import Topic
from sim_nodes.simulation.settings import Settings


class Output(Protocol):
    @property
    def heard(self) -> bool: ...

    def publish(self, view: Callable[..., bytes | None], *records: Any) -> None:
        """Send `view(*records)` unless that is None. It is not worked out while nobody listens."""


class Outlets(Protocol):
    settings: Settings

    def output(self, topic: Topic) -> Output: ...
