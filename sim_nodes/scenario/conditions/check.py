"""What every condition comes to: a measurement that is held against a threshold by a rule."""

import math
import sys
from abc import ABC, abstractmethod
from typing import Any

from sim_nodes.core.lull import Lull
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.base import Rule, Value
from sim_nodes.scenario.outcome import Incident
from sim_nodes.scenario.reading.values import COMPARISONS

_EPSILON = sys.float_info.epsilon
_ROUNDING = 1e-6  # By the standard's measures, numbers that are this close are equal, as in esmini.
_CLEAR = 1e-9  # A measurement is clear of a bound by this share of it, and at least by this much.


def _equal(a: Any, b: Any) -> bool:
    """Numbers may differ by machine epsilon, as in scenario_simulator_v2."""
    return a == b or (not isinstance(a, str) and math.isclose(a, b, rel_tol=_EPSILON, abs_tol=_EPSILON))


def _unequal(a: Any, b: Any) -> bool:
    """What cannot be measured is NaN, and satisfies no rule, not even this one."""
    is_measured = a == a
    return is_measured and not _equal(a, b)


RULES = COMPARISONS | {"equalTo": _equal, "notEqualTo": _unequal}


class Check(ABC):
    """The class says what is measured, and its attributes say of what. It keeps the value for a verdict's reason."""

    unit = ""

    def __init__(self, context: Context, label: str, rule: Rule, threshold: Value) -> None:
        self.context = context
        self.world = context.world
        self.label = label
        self.rule = rule
        self.threshold = threshold
        self.measured: Value | None = None
        self._equal_from = math.inf  # Measurements from this value to the next count as the threshold.
        self._equal_to = -math.inf
        if context.dialect.standard_measures and isinstance(threshold, float):
            self._equal_from = threshold - _ROUNDING
            self._equal_to = threshold + _ROUNDING

    @abstractmethod
    def measure(self) -> Value:
        """Return the value as it is now, or NaN if it cannot be measured."""

    def evaluate(self) -> bool:
        measured = self.measure()
        if isinstance(measured, float) and self._equal_from <= measured <= self._equal_to:
            measured = self.threshold
        self.measured = measured
        return RULES[self.rule](measured, self.threshold)

    def can_sleep(self, lull: Lull) -> bool:
        """Have the lull end before the result could change from the last one. Return False if that cannot be said."""
        return False

    def leeway(self) -> tuple[float, float]:
        """Return bounds within which every measurement has the last one's result. They are NaN if that was."""
        measured = float(self.measured)  # type: ignore[arg-type]
        threshold = float(self.threshold)
        clear = _CLEAR * max(abs(threshold), 1.0)
        first_equal = min(self._equal_from, threshold)
        last_equal = max(self._equal_to, threshold)
        below = last_equal if self.rule in ("greaterThan", "lessOrEqual") else first_equal
        above = first_equal if self.rule in ("lessThan", "greaterOrEqual") else last_equal
        if measured <= below - clear:
            return -math.inf, below - clear
        if measured >= above + clear:
            return above + clear, math.inf
        if self._equal_from <= measured <= self._equal_to:
            return self._equal_from + clear, self._equal_to - clear
        return measured, measured

    def restart(self) -> None:  # noqa: B027
        """Forget what has happened so far, as the element that it triggers has gone back to standby."""

    def incidents(self) -> set[Incident]:
        """Return the ego's incidents on which it has held."""
        return set()

    def describe(self, with_units: bool = False) -> str:
        unit = f" {self.unit}" if with_units and self.unit else ""
        return f"{self.label} = {_shown(self.measured)}{unit} ({self.rule} {_shown(self.threshold)}{unit})"


class EntityCheck(Check):
    """A condition on one of the triggering entities. An entity that is absent satisfies none."""

    def __init__(self, context: Context, entity: int, label: str, rule: Rule, threshold: Value) -> None:
        super().__init__(context, f"{context.world.names[entity]}: {label}", rule, threshold)
        self.entity = entity

    def can_sleep(self, lull: Lull) -> bool:
        """Nothing adds or removes a scenario's entity during a lull."""
        return not self.world.entities["present"].item(self.entity) or self.guard(lull)

    def guard(self, lull: Lull) -> bool:
        """Do what `can_sleep` does, for an entity that is present."""
        return False

    def read(self, column: str) -> float:
        """Return a column of the entity's row, or NaN if it is absent."""
        entities = self.world.entities
        return entities[column].item(self.entity) if entities["present"].item(self.entity) else math.nan


def _shown(value: Value | None) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
