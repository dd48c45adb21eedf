"""A subscription for one run to a topic whose type the graph tells us, once a publisher has appeared."""

import math
import re
import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy

from sim_nodes.core.errors import StackLostError
from sim_nodes.messages.layouts import interface
from sim_nodes.messages.topics import Topic
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.endpoints import Listener

_LOOK = 0.05  # We ask the graph at most this often, in seconds.


class TopicWatch:
    def __init__(self, node: SimNode, name: str, hear: Callable[[Any], None]) -> None:
        self.name = node.resolve_topic_name(name)
        self.type_name = ""
        self.type: Any = None
        self.has_heard = False
        self._given_name = name
        self._node = node
        self._callback = hear
        self._listener: Listener | None = None
        self._looked = -math.inf
        self._publishers = 0

    def look(self) -> None:
        """Follow the publishers that come and go. It raises if their messages cannot be read."""
        now = time.monotonic()
        if now < self._looked + _LOOK:
            return
        self._looked = now
        count = self._node.count_publishers(self.name)
        if count == self._publishers:
            return
        publishers = self._node.get_publishers_info_by_topic(self.name)
        self._publishers = len(publishers)
        if not publishers:
            self._node.log.warning(f"{self.name} has lost its publisher, so its last message stands")
            return
        types = {publisher.topic_type for publisher in publishers} | {self.type_name or publishers[0].topic_type}
        if len(types) > 1:
            raise StackLostError(f"{self.name} is published as {' and as '.join(sorted(types))}")
        self._listener = self._listener or self._listen(publishers)
        self._listener.suit_publishers()
        self._check_layouts(publishers)

    def close(self) -> None:
        if self._listener:
            self._node.destroy_subscription(self._listener.subscription)
            self._listener = None

    def _listen(self, publishers: list[Any]) -> Listener:
        self.type_name = publishers[0].topic_type
        self.type = installed_type(self.type_name, self.name)
        latched = all(info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for info in publishers)
        listener = Listener(self._node, self.type, Topic(self._given_name, self.type_name, latched=latched), raw=False)
        listener.callback = self._hear
        return listener

    def _hear(self, message: Any) -> None:
        self.has_heard = True
        self._callback(message)

    def _check_layouts(self, publishers: list[Any]) -> None:
        """DDS matches types by name alone, so another release's message would be read as wrong values."""
        node = self._node
        own = [
            info
            for info in node.get_subscriptions_info_by_topic(self.name)
            if (info.node_name, info.node_namespace) == (node.get_name(), node.get_namespace())
        ]
        # Before ROS 2 Iron there are no hashes, and a program that is no ROS node gives the version 0.
        hashes = [getattr(info, "topic_type_hash", None) for info in (*own, *publishers)]
        if len({bytes(found.value) for found in hashes if found and found.version > 0}) > 1:
            raise StackLostError(
                f"{self.name} is published with other fields than the {self.type_name} that is installed here; "
                "source the stack's workspace before you start the simulator"
            )


def installed_type(type_name: str, topic: str) -> Any:
    problem = (
        f"{topic} needs the type {type_name:.200}, which is not installed here; "
        "source the stack's workspace before you start the simulator"
    )
    if not re.fullmatch(r"\w+/(msg|srv)/\w+", type_name):
        raise StackLostError(problem)
    try:
        return interface(type_name)
    except (ImportError, AttributeError):
        raise StackLostError(problem) from None
