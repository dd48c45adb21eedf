"""What the storyboard needs of an action."""

from collections.abc import Callable


class Task:
    """It may be run again after it has ended."""

    stopped = False  # It has ended by its stopTransition, as when another action has overridden it.

    def start(self) -> None:
        """Begin, or for most actions do all that there is to do."""

    def advance(self) -> bool:
        """Called every tick from the one of the start. Return whether the goal is reached."""
        return True

    def stop(self) -> None:
        """Give up before the goal is reached."""


class Instant(Task):
    def __init__(self, effect: Callable[[], object]) -> None:
        self._effect = effect

    def start(self) -> None:
        self._effect()
