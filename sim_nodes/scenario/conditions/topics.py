"""A UserDefinedValueCondition whose name is a topic, or a field of a topic's messages, such as /debug.data[2]."""

import math
import re

from sim_nodes.core.lull import Lull
from sim_nodes.scenario.conditions.check import RULES, Check
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import conditions as model
from sim_nodes.scenario.model.base import Value
from sim_nodes.scenario.reading.values import boolean, date_time
from sim_nodes.scenario.stack_topics import Listening, TopicField, needs_a_stack

_NAME = re.compile(r"((?:/[A-Za-z_]\w*)+)((?:\.[A-Za-z]\w*(?:\[-?\d{1,9}\])?)*)", re.ASCII)
_LONGEST_TOPIC = 247  # ROS takes no longer name.


class TopicCondition(Check):
    """It holds if any value since the last tick satisfies the rule, so that a spike between two ticks is seen."""

    def __init__(self, condition: model.UserDefinedValueCondition, context: Context) -> None:
        name = condition.name.strip()
        field = _field_of(name, condition)
        if context.outside_stack is None:
            raise condition.error(needs_a_stack(f"the condition on {name}"))
        super().__init__(context, name, condition.rule, condition.value.strip())
        self._element = condition
        self._listening = Listening(name, condition.where)
        self._topics = context.outside_stack.topics
        self._topics.fields.setdefault(name, field)
        self._topics.conditions.append(self._listening)
        self._topics.first_use = self._topics.first_use or (condition, f"the condition on {name}")
        context.watchers.append(self)

    def can_watch_asleep(self, lull: Lull) -> bool:
        return False

    def watch(self) -> None:
        """End the run at a value that cannot be compared, even while no trigger is listening."""
        for reading in self._topics.news.get(self.label, ()):
            if reading is None:
                self.context.warn(f"{self.label} was NaN, empty or past its array's end, which satisfies no rule")
            else:
                self._threshold_for(reading)

    def measure(self) -> Value:
        """Return the first value that satisfies the rule, or else the last."""
        value: Value = math.nan
        for reading in self._topics.readings(self.label):
            if reading is not None:
                value = reading
                self._listening.has_read = True
                self.threshold = self._threshold_for(value)
                if RULES[self.rule](value, self.threshold):
                    break
        return value

    def evaluate(self) -> bool:
        self._listening.has_listened = True
        self.measured = self.measure()
        if isinstance(self.measured, float) and math.isnan(self.measured):
            return False
        return RULES[self.rule](self.measured, self.threshold)

    def _threshold_for(self, value: Value) -> Value:
        """Return the file's value, read as the type that the topic has turned out to have."""
        text = self._element.value.strip()
        try:
            if isinstance(value, bool):
                return boolean(text)
            if not isinstance(value, str):
                return _number(text)
            if self.rule not in ("equalTo", "notEqualTo"):
                # Only times are in order as text. The text "10" would be less than "5".
                date_time(value)
                date_time(text)
            return text
        except ValueError:
            problem = f"{self.label} is {_described(value)}, which cannot be {self.rule} '{text:.80}'"
            raise aborted(self._element, problem) from None


def _field_of(name: str, condition: model.UserDefinedValueCondition) -> TopicField:
    parts = _NAME.fullmatch(name)
    if parts is None or len(parts[1]) > _LONGEST_TOPIC:
        raise condition.error(f"got '{name:.80}'; expected a topic and any fields, such as /debug/values.data[2]")
    topic, fields = parts.groups()
    steps = re.findall(r"\.(\w+)|\[(-?\d+)\]", fields)
    return TopicField(topic, tuple(field or int(index) for field, index in steps), condition.where)


def _number(text: str) -> float:
    number = float(text)
    if math.isnan(number):
        raise ValueError(text)
    return number


def _described(value: Value) -> str:
    if isinstance(value, bool):
        return f"the boolean {str(value).lower()}"
    return f"the text '{value:.80}'" if isinstance(value, str) else f"the number {value}"
