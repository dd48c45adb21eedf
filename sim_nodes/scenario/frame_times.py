"""How long the simulator's own ticks take, which scenario_simulator_v2 offers to conditions as topics."""

import math
import statistics
from collections import deque
from collections.abc import Mapping

TOPICS = "/simulation/interpreter/execution_time/"
PARTS = ("evaluate", "update", "output")  # These are the storyboard, the motion and sensors, and the files.
_TICKS = 21  # A median of this many passes over the ticks in which the system gave our core to another program.


class FrameTimes:
    def __init__(self) -> None:
        self.is_read = False  # A condition reads them. Otherwise they are not kept.
        self.seconds = dict.fromkeys(PARTS, math.nan)
        self._recent = {part: deque[float](maxlen=_TICKS) for part in PARTS}
        self._is_replay = False

    def add(self, *seconds: float) -> None:
        """Take the wall time of each part of the tick that has just ended."""
        if self._is_replay:
            return
        for part, value in zip(PARTS, seconds, strict=True):
            self._recent[part].append(value)
            self.seconds[part] = statistics.median(self._recent[part])

    def replay(self, seconds: Mapping[str, float]) -> None:
        self._is_replay = True
        self.seconds = {part: float(seconds[part]) for part in PARTS}
