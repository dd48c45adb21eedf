"""What the storyboard did: when each element ran and why, what ended the run, and what was still waiting."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from sim_nodes.core.clock import to_seconds
from sim_nodes.scenario.model import storyboard as model
from sim_nodes.scenario.model.actions import CustomCommandAction
from sim_nodes.scenario.runner import StoryboardRunner
from sim_nodes.scenario.storyboard import RUNNING, STANDBY, Act, Action, Event, Machine
from sim_nodes.world.world import World

MOST_SPANS = 200  # of one element: its first ones, and its last

Conditions = list[list[tuple[str, bool]]]  # any of these groups, with all its conditions


@dataclasses.dataclass
class _Span:
    start: float
    end: float | None  # None while it runs
    cause: Conditions
    how: str = ""  # it ended: end, stop or skip


@dataclasses.dataclass
class _Row:
    depth: int
    spans: list[_Span] = dataclasses.field(default_factory=list)
    count: int = 0


class Story:
    def __init__(self, play: StoryboardRunner, world: World) -> None:
        self._world = world
        machines, self._stop = play.watch(self._note)
        self._rows = {machine: _Row(depth) for machine, depth in _shown(machines, 0)}

    def content(self, reason: str) -> dict[str, Any]:
        stop = self._stop.standing()
        return {
            "rows": [_content(machine, row, reason) for machine, row in self._rows.items() if _matters(machine, row)],
            "stop": {"conditions": stop, "decisive": bool(_fired(stop))},
        }

    def _note(self, machine: Machine, transition: str) -> None:
        if (row := self._rows.get(machine)) is None or not transition:
            return
        now, how = to_seconds(self._world.time), transition.removesuffix("Transition")
        if how in ("start", "skip"):
            del row.spans[MOST_SPANS - 1 :]
            row.spans.append(_Span(now, None, _fired(machine.trigger.standing()) if machine.trigger else []))
            row.count += 1
        if how != "start" and row.spans and row.spans[-1].end is None:
            row.spans[-1].end, row.spans[-1].how = now, how


def _shown(machines: Sequence[Machine], depth: int) -> Iterator[tuple[Machine, int]]:
    """Stories, groups and maneuvers have no trigger and no work of their own, so they get no row."""
    for machine in machines:
        if has_row := isinstance(machine, Act | Event | Action):
            yield machine, depth
        yield from _shown(machine.children, depth + has_row)


def _matters(machine: Machine, row: _Row) -> bool:
    """An action's row would only repeat its event's, or Init's instant, unless it takes time."""
    if not isinstance(machine, Action):
        return True
    return not _verdict(machine) and any(span.end != span.start for span in row.spans)


def _content(machine: Machine, row: _Row, reason: str) -> dict[str, Any]:
    actions = machine.children if isinstance(machine, Event) else [machine]
    verdicts = {verdict: action for action in actions if (verdict := _verdict(action))}
    ended = any(action.state is RUNNING for action in verdicts.values()) and reason.startswith(tuple(verdicts))
    return {
        "kind": type(machine).__name__.lower(),
        "name": machine.name,
        "depth": row.depth,
        "where": machine.element.where,
        "does": ", ".join(_deed(a.element) for a in actions if isinstance(a.element, model.Action)),
        "verdict": next(iter(verdicts), "").removeprefix("exit").lower(),
        "decisive": ended,
        "count": row.count,
        "spans": [dataclasses.asdict(span) for span in row.spans],
        "waiting": machine.trigger.standing() if machine.trigger and machine.state is STANDBY else [],
    }


def _fired(conditions: Conditions) -> Conditions:
    return [group for group in conditions if all(held for _, held in group)]


def _verdict(machine: Machine) -> str:
    deed = _deed(machine.element) if isinstance(machine.element, model.Action) else ""
    return next((command for command in ("exitSuccess", "exitFailure") if deed.startswith(command)), "")


def _deed(element: model.Action) -> str:
    if isinstance(element.action, CustomCommandAction):
        return element.action.type.strip()
    kind = type(element.action).__name__
    return f"{kind} of {', '.join(element.actors)}" if element.actors else kind
