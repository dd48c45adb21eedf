"""Which way each measure gets worse, and by how much it may."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.evaluation.measures import MEASURES


class Tolerance(NamedTuple):
    """A measure may get worse by the greater of the two."""

    amount: float  # This is in the measure's unit.
    share: float  # This is a share of the old value.


_SHARE = 0.05
# A change that is smaller than this matters to nobody, however great a share of a small value it is.
_AMOUNT_BY_UNIT = {"m": 0.05, "s": 0.05, "m/s": 0.1, "m/s²": 0.1, "m/s³": 0.2, "rad/s": 0.02, "rad/s²": 0.05}
_SPECIAL = {
    "progress": Tolerance(0.01, 0.0),
    # These two catch a stack that passes by crawling, or by not moving at all.
    "sim_time": Tolerance(1.0, 0.25),
    "ego_distance": Tolerance(1.0, 0.25),
}
_NEUTRAL = ("lane_changes",)  # These are neither better nor worse when they grow.
_MORE_IS_BETTER = ("progress", "ego_distance")
_ONLY_OF_SUCCESSES = ("sim_time", "ego_distance")  # A run that crashes later is no worse.
_HORIZON = 10.0  # A time to collision or a headway is no danger beyond this many seconds, and is too noisy to compare.


class Tolerances:
    """Each of `given` is PERCENT% for all measures, NAME=PERCENT%, or NAME=AMOUNT."""

    def __init__(self, given: Sequence[str] = ()) -> None:
        share = _SHARE
        named = {}
        for text in given:
            name, equals, value = text.rpartition("=")
            if equals:
                named[_compared(name.strip())] = _parsed(text, value.strip())
            elif value.strip().endswith("%"):
                share = _parsed(text, value.strip()).share
            else:
                raise _refusal(text)
        usual = {name: _usual(name, share) for name in MEASURES if name not in _NEUTRAL}
        self.of_measure = usual | named

    def is_worse(self, name: str, old: float | None, new: float | None, has_passed: bool) -> bool:
        """Say whether the measure has got worse by more than it may, or can no longer be measured."""
        if name not in self.of_measure or (name in _ONLY_OF_SUCCESSES and not has_passed):
            return False
        before = _comparable(name, old)
        after = _comparable(name, new)
        if math.isnan(before) or before == after:
            return False
        # A least distance is infinite only if there is nobody else, so the scenario has lost its other entities.
        if math.isnan(after) or (name == "least_distance" and new is None):
            return True
        loss = before - after if MEASURES[name].falls or name in _MORE_IS_BETTER else after - before
        if math.isinf(loss):
            return loss > 0
        tolerance = self.of_measure[name]
        return loss > max(tolerance.amount, tolerance.share * abs(before))


def _usual(name: str, share: float) -> Tolerance:
    if name in _SPECIAL:
        return _SPECIAL[name]
    unit = MEASURES[name].unit
    return Tolerance(_AMOUNT_BY_UNIT[unit], share) if unit else Tolerance(0.0, 0.0)


def _comparable(name: str, value: float | None) -> float:
    """Return NaN for what could not be measured."""
    measure = MEASURES[name]
    if value is None:
        value = math.inf if measure.falls else math.nan
    return _HORIZON if measure.falls and measure.unit == "s" and value > _HORIZON else value


def _compared(name: str) -> str:
    known = [measure for measure in MEASURES if measure not in _NEUTRAL]
    if name not in known:
        raise InvalidSettingError(
            f"--tolerance: '{name:.80}' is no measure that is compared; {suggestion(name, known)}"
        )
    return name


def _parsed(text: str, value: str) -> Tolerance:
    try:
        number = float(value.removesuffix("%"))
    except ValueError:
        raise _refusal(text) from None
    if not 0 <= number < math.inf:
        raise _refusal(text)
    return Tolerance(0.0, number / 100) if value.endswith("%") else Tolerance(number, 0.0)


def _refusal(text: str) -> InvalidSettingError:
    return InvalidSettingError(
        f"--tolerance: got {text!r:.80}; expected a share such as 10%, or a measure's own, "
        "such as max_jerk=10% or max_jerk=0.5, and not below 0"
    )
