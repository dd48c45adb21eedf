"""What a run never changes, and its snapshots therefore share."""

from typing import Any, TypeVar

_Self = TypeVar("_Self")


class Immutable:
    """A snapshot is a deep copy of a run's state. It refers to an object of this class, and does not copy it.

    Such an object may keep a cache, as long as no result depends on what is in it.
    """

    def __deepcopy__(self: _Self, memo: dict[int, Any]) -> _Self:
        return self
