"""The values that a scenario's conditions read from topics, and the tick at which each takes effect."""

import functools
import time
from typing import Any, NamedTuple

from rclpy.serialization import serialize_message

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import StackLostError
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.message_fields import FieldReader
from sim_nodes.ros.nodes.poses import nanoseconds
from sim_nodes.ros.nodes.topic_watch import TopicWatch
from sim_nodes.scenario.stack_topics import Reading, StackTopics
from sim_nodes.simulation.input_log import InputLog
from sim_nodes.simulation.records import TopicMessage

_PATIENCE = 1.0  # The start waits this many seconds more for a topic's first message.
_MOST_WAITING = 10_000  # Messages would pile up while we are paused.


class _Heard(NamedTuple):
    stamp: int
    readings: dict[str, Reading]
    copy: TopicMessage | None  # It is for the bag.


class TopicValues:
    def __init__(self, node: SimNode, topics: StackTopics, input_log: InputLog) -> None:
        self._topics = topics
        self._input_log = input_log
        names = dict.fromkeys(field.topic for field in topics.fields.values())
        self._watches = {name: TopicWatch(node, name, functools.partial(self._hear, name)) for name in names}
        self._readers: dict[str, dict[str, FieldReader]] = {}  # They are by topic, and then by the condition's name.
        self._waiting: list[_Heard] = []
        self._of_hold: dict[tuple[str, ...], _Heard] = {}
        self._clock = 0
        self._problem = ""
        self._awaited_since: float | None = None

    def update(self, clock: int, lag: int, is_holding: bool) -> None:
        """Take in what is stamped `lag` or more before the clock, as is done with the stack's states.

        Of what comes while the world waits for the stack, only the last on each topic counts.
        """
        self._clock = clock
        for topic, watch in self._watches.items():
            watch.look()
            if watch.type and topic not in self._readers:
                self._readers[topic] = self._readers_of(topic, watch.type_name)
        if self._problem:
            raise StackLostError(self._problem)
        due = [heard for heard in self._waiting if not lag or heard.stamp <= clock - lag]
        self._waiting = [heard for heard in self._waiting if lag and heard.stamp > clock - lag]
        for heard in due:
            if is_holding:
                self._of_hold[tuple(heard.readings)] = heard
            else:
                self._take(heard)

    def missing_publishers(self) -> str:
        """Name the topics while none has a publisher. Without an ego, that is the only sign of the stack."""
        if any(watch.type for watch in self._watches.values()):
            return ""
        return f"a publisher of {' or '.join(self._watches)}" if self._watches else ""

    def awaited(self) -> str:
        """Name a topic for which the start should wait, since what it sends before DDS has joined us is lost."""
        self._awaited_since = self._awaited_since or time.monotonic()
        if time.monotonic() > self._awaited_since + _PATIENCE:
            return ""
        return next((f"a message on {name}" for name, watch in self._watches.items() if not watch.has_heard), "")

    def end_hold(self) -> None:
        for _, heard in sorted(self._of_hold.items()):
            self._take(heard)
        self._of_hold = {}

    def close(self) -> None:
        for watch in self._watches.values():
            watch.close()

    def _readers_of(self, topic: str, type_name: str) -> dict[str, FieldReader]:
        readers = {}
        for name, field in self._topics.fields.items():
            if field.topic == topic:
                try:
                    readers[name] = FieldReader(type_name, field.path)
                except ValueError as error:
                    raise StackLostError(self._unreadable(name, error)) from None
        return readers

    def _hear(self, topic: str, message: Any) -> None:
        """A problem is kept for `update` to raise, since this may be called in the middle of a tick."""
        readings = {}
        for name, reader in self._readers.get(topic, {}).items():
            try:
                readings[name] = reader.read(message)
            except ValueError as error:
                self._problem = self._problem or self._unreadable(name, error)
        copy = None
        # A message that is read by its fields may be a whole point cloud, so the bag gets only the others.
        if topic in readings and self._input_log.is_open:
            copy = TopicMessage(topic.lstrip("/"), self._watches[topic].type_name, serialize_message(message))
        self._waiting.append(_Heard(self._stamp_of(message), readings, copy))
        del self._waiting[:-_MOST_WAITING]

    def _stamp_of(self, message: Any) -> int:
        """Return the message's stamp if it has one by our clock, or else the time at which it came."""
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        time = nanoseconds(stamp) if hasattr(stamp, "nanosec") else 0
        return time if 0 < time <= self._clock + SECOND else self._clock

    def _take(self, heard: _Heard) -> None:
        self._topics.take({name: [reading] for name, reading in heard.readings.items()})
        if heard.copy:
            self._input_log.keep(heard.copy)

    def _unreadable(self, name: str, error: ValueError) -> str:
        return f"{self._topics.fields[name].where}: the condition on {name} cannot be read: {error}"
