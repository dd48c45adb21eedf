"""Triggers: groups of conditions with their edges and delays. Every condition is evaluated every time."""

from collections import deque

from sim_nodes.core.clock import to_ns
from sim_nodes.scenario.conditions import by_entity, by_value
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.outcome import Incident


class _EntityChecks:
    """A selection satisfies a condition when all its members do."""

    def __init__(self, condition: model.ByEntityCondition, context: Context) -> None:
        self._rule = condition.triggering_entities_rule
        self._members = [[context.index[name] for name in names] for names in condition.triggering_entities]
        self._checks = [[by_entity.check_of(condition.condition, context, n) for n in group] for group in self._members]
        self._held: list[bool] = []
        self._only = self._checks[0][0] if list(map(len, self._checks)) == [1] else None  # the usual case, and quicker

    def __call__(self) -> bool:
        if self._only:
            self._held = [held := self._only()]
            return held != (self._rule == "none")
        self._held = [bool(group) and all([check() for check in group]) for group in self._checks]  # noqa: C419
        return all(self._held) if self._rule == "all" else any(self._held) == (self._rule == "any")

    def satisfying(self) -> list[int]:
        return [n for members, held in zip(self._members, self._held, strict=True) if held for n in members]

    def incidents(self) -> set[Incident]:
        checks = [check for group in self._checks for check in group if isinstance(check, by_entity.IncidentCheck)]
        return set() if self._rule == "none" else {incident for check in checks for incident in check.seen}

    def describe(self) -> str:
        telling = [group for group, held in zip(self._checks, self._held, strict=True) if held] or self._checks
        return ", ".join(check.describe() for group in telling for check in group)


class _Condition:
    def __init__(self, condition: model.Condition, context: Context) -> None:
        inner = condition.condition
        by_entities = isinstance(inner, model.ByEntityCondition)
        self.check = _EntityChecks(inner, context) if by_entities else by_value.check_of(inner, context)  # type: ignore[arg-type]
        self._model = condition
        self._world = context.world
        self._machines = context.machines
        self._edge, self._delay = condition.condition_edge, to_ns(condition.delay)
        self._last: bool | None = None
        self._changes: deque[tuple[int, bool]] = deque()  # results on their way through the delay
        self._delayed = False
        self.held: bool | None = None  # when it was last evaluated

    def __call__(self) -> bool:
        result = self.check()
        if self._edge != "none":
            result = self._through_edge(result)
        self.held = self._through_delay(result) if self._delay else result
        return self.held

    def incidents(self) -> set[Incident]:
        inner = self._model.condition
        if isinstance(inner, model.StoryboardElementStateCondition):
            return self._machines[inner.element].incidents
        return self.check.incidents() if isinstance(self.check, _EntityChecks) else set()

    def describe(self) -> str:
        c = self._model
        name = f"'{c.name}' " if c.name else ""
        when = (f", on a {self._edge} edge" if self._edge != "none" else "") + (
            f", {c.delay:g} s ago" if c.delay else ""
        )
        return f"{name}[{self.check.describe()}{when}]"

    def _through_edge(self, now: bool) -> bool:
        last = self._last
        self._last = now or (self._edge == "sticky" and bool(self._last))
        if self._edge == "sticky":
            return self._last
        return last is not None and now != last and self._edge != ("falling" if now else "rising")

    def _through_delay(self, now: bool) -> bool:
        if now != (self._changes[-1][1] if self._changes else self._delayed):
            self._changes.append((self._world.time + self._delay, now))
        due = []
        while self._changes and self._changes[0][0] <= self._world.time:
            due.append(self._changes.popleft()[1])
        self._delayed = due[-1] if due else self._delayed
        return self._delayed or any(due)


class Trigger:
    def __init__(self, trigger: model.Trigger, context: Context) -> None:
        self._groups = [[_Condition(condition, context) for condition in group] for group in trigger]
        self._fired: list[list[_Condition]] = []

    def __bool__(self) -> bool:
        return bool(self._groups)

    def __call__(self) -> bool:
        self._fired = []
        for group in self._groups:
            holds = True
            for condition in group:
                if not condition():
                    holds = False
            if holds:
                self._fired.append(group)
        return bool(self._fired)

    def describe(self) -> str:
        """Return the conditions that fired, with their values."""
        return " or ".join(" and ".join(condition.describe() for condition in group) for group in self._fired)

    def incidents(self) -> set[Incident]:
        """Return the ego's collisions, and its leaving the road, if it fired on those."""
        return {incident for group in self._fired for condition in group for incident in condition.incidents()}

    def standing(self) -> list[list[tuple[str, bool]]]:
        """Return every condition as it was last evaluated, and whether it held."""
        groups = [[(c.describe(), c.held) for c in group if c.held is not None] for group in self._groups]
        return [group for group in groups if group]

    def triggering_entities(self) -> list[int]:
        checks = [condition.check for group in self._fired for condition in group]
        return [n for check in checks if isinstance(check, _EntityChecks) for n in check.satisfying()]
