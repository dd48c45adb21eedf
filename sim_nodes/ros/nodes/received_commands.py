"""The commands that `ego_vehicle` has heard, on their way round the ring to the node that writes the bag."""

from collections import deque
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from sim_nodes.core.clock import SECOND
from sim_nodes.messages.topics import Topic
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.poses import by_another_clock, nanoseconds
from sim_nodes.simulation.records import RECORDED, RESUMES, Tick, TopicMessage

_MOST_WAITING = 1000  # They would pile up while we are paused.


class ReceivedCommands:
    def __init__(self, node: SimNode) -> None:
        self._node = node
        self._heard = deque[tuple[Topic, Any]](maxlen=_MOST_WAITING)

    def add(self, topic: Topic, message: Any) -> None:
        self._heard.append((topic, message))

    def attached_to(self, tick: Tick) -> Tick:
        """Return the tick with all that has come since the last one, if it is recorded."""
        if not self._heard:
            return tick
        if tick.ego and tick.flags & RECORDED:
            received = tuple(self._for_the_bag(topic, message, tick.end) for topic, message in self._heard)
            self._heard.clear()
            return tick._replace(ego=tick.ego._replace(received=received))
        # While the world waits for a stack, only the last on each topic can come to matter.
        last = dict(self._heard)
        self._heard.clear()
        begins_a_run = tick.start == tick.end and not tick.flags & RESUMES
        if not begins_a_run:
            self._heard += last.items()
        return tick

    def _for_the_bag(self, topic: Topic, message: Any, now: int) -> TopicMessage:
        data = serialize_message(message)
        if self._node.epoch:
            copy = deserialize_message(data, type(message))
            self._restamp(copy, now)
            data = serialize_message(copy)
        return TopicMessage(self._node.name_of(topic), topic.type, data)

    def _restamp(self, message: Any, now: int) -> None:
        """Move stamps onto the bag's clock, which leaves out the waits. A command must stay beside its state."""
        epoch = self._node.epoch
        for name, kind in message.get_fields_and_field_types().items():
            field = getattr(message, name)
            if kind == "builtin_interfaces/Time":
                if nanoseconds(field) and not by_another_clock(nanoseconds(field), now + epoch):
                    field.sec, field.nanosec = divmod(max(nanoseconds(field) - epoch, 0), SECOND)
            elif hasattr(field, "get_fields_and_field_types"):
                self._restamp(field, now)
