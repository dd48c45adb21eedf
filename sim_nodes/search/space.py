"""The ranges that a search varies, and the runs that it has done in them."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_nodes.recording.result import Result

Point = tuple[float, ...]  # It has a value for each range.
Array = NDArray[np.float64]
_DIGITS = 5  # A value has about this many digits of its range, which keeps it short enough to read and to type.


@dataclasses.dataclass(frozen=True)
class Range:
    name: str
    low: float
    high: float
    own: float  # The value that a run has if nothing is varied. It may lie outside the range.
    is_whole: bool = False

    def rounded(self, value: float) -> float:
        """Return the nearest value that a run can be given."""
        if not self.low < value < self.high:
            return min(max(value, self.low), self.high)
        digits = 0 if self.is_whole else _DIGITS - math.ceil(math.log10(self.high - self.low))
        return min(max(round(float(value), digits), self.low), self.high)


class Trial(NamedTuple):
    """One run of a search. A run in error has neither passed nor failed."""

    point: Point
    result: Result

    @property
    def has_passed(self) -> bool:
        return self.result.verdict == "success"

    @property
    def has_failed(self) -> bool:
        return self.result.verdict in ("failure", "timeout")


class Space:
    """Distances are taken in the unit cube, where each range goes from 0 to 1, so that their units play no part."""

    def __init__(self, ranges: Sequence[Range]) -> None:
        self.ranges = ranges
        self.own = tuple(min(max(each.own, each.low), each.high) for each in ranges)
        self._low = np.array([each.low for each in ranges])
        self._high = np.array([each.high for each in ranges])

    def in_cube(self, points: Iterable[Point]) -> Array:
        return (np.array(list(points)).reshape(-1, len(self.ranges)) - self._low) / (self._high - self._low)

    def point_at(self, position: Array) -> Point:
        values = self._low * (1 - position) + self._high * position
        return tuple(each.rounded(float(value)) for each, value in zip(self.ranges, values, strict=True))

    def distance(self, first: Point, second: Point) -> float:
        return math.dist(*self.in_cube([first, second]))

    def texts(self, point: Point) -> dict[str, str]:
        return {each.name: number_text(value) for each, value in zip(self.ranges, point, strict=True)}

    def describe(self, point: Point) -> str:
        return ", ".join(f"{name}={text}" for name, text in self.texts(point).items())


def number_text(value: float) -> str:
    """Return the shortest text that is read back as this very number."""
    return repr(float(value) + 0.0).removesuffix(".0")
