"""Simulated time is integer nanoseconds. Only `Pacer` reads a wall clock."""

import time

SECOND = 1_000_000_000


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND)


def to_seconds(ns: int) -> float:
    return ns / SECOND


class Periodic:
    """Fires at the first time at or after each deadline of a fixed grid, so that the mean rate never drifts."""

    def __init__(self, rate_hz: float) -> None:
        self._period = to_ns(1 / rate_hz)
        self._deadline = 0

    def due(self, now: int) -> bool:
        if now < self._deadline:
            return False
        self._deadline = (now // self._period + 1) * self._period
        return True


class Pacer:
    """Says how long to wait so that simulated time runs at `factor` times the wall clock (0 is flat out)."""

    MAX_BACKLOG = 0.25  # s. After a longer delay we carry on from here, since catching up would flood subscribers.

    def __init__(self, factor: float) -> None:
        self._factor = factor
        self._origin: float | None = None

    def delay(self, now: int) -> float:
        """Return the wall seconds left until simulated time `now` is due."""
        if self._factor == 0:
            return 0.0
        origin = time.monotonic() - to_seconds(now) / self._factor
        if self._origin is None or origin - self._origin > self.MAX_BACKLOG:
            self._origin = origin
        return max(0.0, self._origin - origin)
