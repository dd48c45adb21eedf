"""What a scenario reads from a stack's topics and what it asks of the stack, as plain values. A node does the rest."""

import dataclasses
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sim_nodes.scenario import frame_times
from sim_nodes.scenario.model.base import Element, Value
from sim_nodes.scenario.model.conditions import UserDefinedValueCondition
from sim_nodes.scenario.model.entities import Controller
from sim_nodes.scenario.model.storyboard import Scenario

PERMISSION_PROPERTY = "featureIdentifiersRequiringExternalPermissionForAutonomousDecisions"
Reading = Value | None  # A message gives None if its value is NaN or empty, or its array is too short.


class TopicField(NamedTuple):
    topic: str
    path: tuple[str | int, ...]  # These are the names of fields and the indices of elements. It may be empty.
    where: str  # It is the first place in the scenario that names it.


class Fault(NamedTuple):
    level: str
    names: tuple[str, ...]
    where: str


class CooperateCommand(NamedTuple):
    """An answer to a module's request to cooperate, by which Autoware asks its operator for permission."""

    module: str
    command: str
    where: str


class ManualMode(NamedTuple):
    """It tells a module to ask for permission, and not to decide alone."""

    module: str
    where: str


Request = Fault | CooperateCommand | ManualMode


@dataclasses.dataclass
class Listening:
    """How one condition on a topic has fared."""

    name: str
    where: str
    has_listened: bool = False
    has_read: bool = False  # It had a value to compare while it listened.


class StackTopics:
    def __init__(self) -> None:
        self.fields: dict[str, TopicField] = {}  # They are all that conditions read, by the names that those use.
        self.planned: list[Request] = []  # They are all that the scenario may ask for.
        self.first_use: tuple[Element, str] | None = None  # It is an element that needs a stack, and its name.
        self.outbox: deque[Request] = deque()
        self.news: dict[str, list[Reading]] = {}  # These have come since the storyboard's last tick.
        self.conditions: list[Listening] = []
        self._latest: dict[str, Reading] = {}

    def take(self, news: Mapping[str, Sequence[Reading]]) -> None:
        for name, readings in news.items():
            self.news.setdefault(name, []).extend(readings)
            self._latest[name] = readings[-1]

    def readings(self, name: str) -> list[Reading]:
        """Return all that has come since the last tick, or else the last that came before."""
        return self.news.get(name) or [self._latest.get(name)]

    def end_tick(self) -> None:
        self.news = {}

    def plan(self, request: Request, element: Element, name: str) -> None:
        self.planned.append(request)
        self.first_use = self.first_use or (element, name)

    def plan_manual_modes(self, controller: Controller) -> list[ManualMode]:
        """Return the requests that the ego's controller makes when it is assigned."""
        requests = []
        for prop in controller.properties:
            if prop.name == PERMISSION_PROPERTY:
                for module in prop.value.replace(",", " ").split():
                    requests.append(ManualMode(module, prop.where))
                    self.plan(requests[-1], prop, prop.name)
        return requests


def is_topic(name: str) -> bool:
    """Say whether a UserDefinedValueCondition of this name reads a topic. Our own timings only look like topics."""
    return name.strip().startswith("/") and not name.strip().startswith(frame_times.TOPICS)


def reads_topics(scenario: Scenario) -> bool:
    return any(isinstance(part, UserDefinedValueCondition) and is_topic(part.name) for part in scenario.parts())


def needs_a_stack(name: str) -> str:
    return f"{name} needs a stack that speaks ROS; start one with --stack, or beside `sim-nodes up driver:=external`"
