"""Comparing, and remembering what was compared so that a verdict can say why."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from sim_nodes.scenario.model.base import Rule

_EPSILON = sys.float_info.epsilon


def _equal(a: Any, b: Any) -> bool:
    """Numbers may differ by machine epsilon, as in scenario_simulator_v2."""
    return a == b or (not isinstance(a, str) and math.isclose(a, b, rel_tol=_EPSILON, abs_tol=_EPSILON))


RULES: dict[Rule, Callable[[Any, Any], bool]] = {
    "equalTo": _equal,
    "notEqualTo": lambda a, b: a == a and not _equal(a, b),  # what cannot be measured satisfies no rule
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
}


class Check:
    """A measurement held against a rule."""

    def __init__(self, what: str, measure: Callable[[], Any], rule: Rule, value: Any) -> None:
        self._what = what
        self.measure = measure
        self._rule = rule
        self._value = value
        self._holds = RULES[rule]
        self._measured: Any = None

    def __call__(self) -> bool:
        self._measured = self.measure()
        return self._holds(self._measured, self._value)

    def describe(self) -> str:
        return f"{self._what} = {_shown(self._measured)} ({self._rule} {_shown(self._value)})"


def _shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
