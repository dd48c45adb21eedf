"""A node's ends of its public topics and services: their QoS, subscriptions that suit it, and answers that can wait."""

import contextlib
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from sim_nodes.messages.topics import Topic
from sim_nodes.simulation.interface_settings import QOS_POLICIES


def qos_of(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=topic.depth, reliability=ReliabilityPolicy.RELIABLE, durability=durability)


def overridable(*but: str) -> QoSOverridingOptions:
    """Return the options that make a topic's QoS parameters, named as ROS names them."""
    return QoSOverridingOptions([QoSPolicyKind[name.upper()] for name in QOS_POLICIES if name not in but])


class Listener:
    """A reliable subscription, which loses nothing, unless a publisher is best effort and would never match it.

    A latched one likewise becomes volatile beside a volatile publisher. A policy that the user has set stays.
    """

    def __init__(self, node: Node, type: Any, topic: Topic, raw: bool) -> None:
        self.callback: Callable[[Any], None] = lambda _: None
        self._node = node
        self._type = type
        self._topic = topic
        self._raw = raw
        self._resolved = node.resolve_topic_name(topic.name)
        prefix = f"qos_overrides.{self._resolved}.subscription."
        self._free = [policy for policy in ("reliability", "durability") if not node.has_parameter(prefix + policy)]
        self._publishers = 0
        self.subscription = self._subscribe(qos_of(topic))

    def suit_publishers(self) -> None:
        count = self._node.count_publishers(self._resolved)
        if count == self._publishers:
            return
        self._publishers = count
        offered = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self._resolved)]
        wanted = qos_of(self._topic)
        if any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered):
            wanted.reliability = ReliabilityPolicy.BEST_EFFORT
        if any(qos.durability == DurabilityPolicy.VOLATILE for qos in offered):
            wanted.durability = DurabilityPolicy.VOLATILE
        present = self.subscription.qos_profile
        if offered and any(getattr(wanted, policy) != getattr(present, policy) for policy in self._free):
            self._node.destroy_subscription(self.subscription)
            self.subscription = self._subscribe(wanted)

    def _subscribe(self, qos: QoSProfile) -> Any:
        options = overridable(*self._free)
        return self._node.create_subscription(
            self._type, self._topic.name, self._hear, qos, raw=self._raw, qos_overriding_options=options
        )

    def _hear(self, message: Any) -> None:
        self.callback(message)


class Call:
    """One request to a service of ours."""

    def __init__(self, request: Any, response: Any, send: Callable[[Any], None]) -> None:
        self.request = request
        self.response = response
        self._send = send

    def answer(self, response: Any) -> None:
        with contextlib.suppress(RuntimeError):  # The caller has gone.
            self._send(response)


class DeferredService:
    """rclpy answers as soon as a callback returns. We take the answer's place, and send it when it is ready."""

    def __init__(self, node: Node, type: Any, name: str) -> None:
        self.take: Callable[[Call], None] = lambda _: None
        self.service = node.create_service(type, name, self._note)
        self._send = self.service.send_response
        self.service.send_response = self._hand_over

    def _note(self, request: Any, response: Any) -> Any:
        self._request = request
        return response

    def _hand_over(self, response: Any, header: Any) -> None:
        self.take(Call(self._request, response, lambda answer: self._send(answer, header)))
