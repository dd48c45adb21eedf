"""A node from which a test watches and commands the simulator."""

import contextlib
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sim_nodes.messages import topics
from sim_nodes.recording.exit_status import EXIT_STATUS, NORMAL_END, QUIT
from sim_nodes.ros.interfaces import packages as interfaces
from sim_nodes.ros.network.discovery import within_users_process
from sim_nodes.simulation.network_settings import LOCALHOST, NetworkSettings


class Verdict(NamedTuple):
    verdict: str  # This is success, failure, timeout, error or interrupted.
    reason: str
    sim_time: float


class Probe:
    """An rclpy node with a context of its own. Callbacks run only inside the methods that wait.

    Timeouts are wall seconds, and raise `TimeoutError`. `node` is there for anything that the methods do not cover.
    """

    def __init__(self, namespace: str = "", domain: int | None = None, discovery: str = LOCALHOST) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        interfaces.activate()
        stays_here = NetworkSettings(discovery).discovery == LOCALHOST
        self._context = rclpy.Context()
        with within_users_process() if stays_here else contextlib.nullcontext():
            no_handlers = SignalHandlerOptions.NO
            rclpy.init(args=[], context=self._context, domain_id=domain, signal_handler_options=no_handlers)
            self.node = rclpy.create_node("probe", namespace=namespace or None, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}
        self._statuses = self.collect(topics.STATUS.name)
        self._last_verdict: Verdict | None = None

    def __enter__(self) -> "Probe":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def collect(self, topic: str, type: Any = None, qos: Any = None) -> list[Any]:
        """Return a list that fills with the topic's messages. The simulator's own topics need no type or QoS."""
        from sim_nodes.messages.layouts import interface
        from sim_nodes.ros.nodes.endpoints import qos_of

        known = _known(topic, type)
        messages: list[Any] = []
        qos = qos or qos_of(known._replace(depth=1000))
        self.node.create_subscription(type or interface(known.type), topic, messages.append, qos)
        return messages

    def publish(self, topic: str, message: Any, timeout: float = 30.0) -> None:
        """Publish once somebody listens, so that the first message is not lost to discovery."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 10)
        self.wait_until(self._publishers[topic].get_subscription_count, timeout, f"a subscriber to {topic}")
        self._publishers[topic].publish(message)

    def call(self, service: str, type: Any, request: Any, timeout: float = 30.0) -> Any:
        client = self.node.create_client(type, service)
        try:
            self.wait_until(client.service_is_ready, timeout, f"the service {service}")
            future = client.call_async(request)
            self.wait_until(future.done, timeout, f"an answer from {service}")
            return future.result()
        finally:
            self.node.destroy_client(client)

    def wait_until(self, condition: Callable[[], object], timeout: float = 30.0, what: str = "the condition") -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                state = self._statuses[-1].message if self._statuses else "not heard from"
                raise TimeoutError(f"waited {timeout:g} s for {what}; the simulator is {state}")
            self._executor.spin_once(0.05)

    def wait_until_ready(self, timeout: float = 60.0) -> None:
        """Wait until every node is up."""
        self.wait_until(lambda: self._statuses, timeout, "the simulator to be ready")

    def wait_for_verdict(self, timeout: float = 600.0) -> Verdict:
        self.wait_until(lambda: self._statuses and self._statuses[-1].message in EXIT_STATUS, timeout, "a verdict")
        self._last_verdict = _verdict_of(self._statuses[-1])
        return self._last_verdict

    def close_and_check(self, has_exited: bool = False) -> None:
        """Close, and raise `AssertionError` if the run broke off and no test has had that from `wait_for_verdict`.

        `has_exited` says that the simulator is known to be gone, so that it should have left a verdict.
        """
        try:
            fault = self._unnoticed_end(has_exited)
        finally:
            self.close()
        if fault:
            raise AssertionError(f"the simulator ended while the tests ran: {fault}")

    def _unnoticed_end(self, has_exited: bool) -> str:
        for topic in list(self.node.subscriptions)[1:]:  # The first is the status, and the others would crowd it out.
            self.node.destroy_subscription(topic)
        heard = -1
        while heard < len(self._statuses):
            heard = len(self._statuses)
            self._executor.spin_once(0.05)
        if not self._statuses or self._statuses[-1].message not in EXIT_STATUS:
            return "it left no verdict" if has_exited else ""
        verdict = _verdict_of(self._statuses[-1])
        is_expected = verdict == self._last_verdict or verdict.reason in (QUIT, NORMAL_END)
        if is_expected or verdict.verdict not in ("error", "interrupted"):
            return ""
        return f"{verdict.verdict}: {verdict.reason}"


def _verdict_of(status: Any) -> Verdict:
    details = {pair.key: pair.value for pair in status.values}
    return Verdict(status.message, details["reason"], float(details["sim_time"]))


def _known(topic: str, type: Any) -> topics.Topic:
    if found := _matching(topics.ALL, topic, type):
        return found
    if type is not None:
        return topics.Topic(topic, "")
    from sim_nodes.simulation.publishers.sensors import all_topics  # The sensors take time to load.

    if found := _matching(all_topics(), topic, type):
        return found
    raise ValueError(f"{topic} is not one of the simulator's topics, so it needs a type")


def _matching(known: Iterable[topics.Topic], topic: str, type: Any) -> topics.Topic | None:
    by_name = {name: own for own in known for name in (own.name, own.autoware) if name}
    for name in sorted(by_name, key=len, reverse=True):
        # A user's topic may end as one of ours does, and would never match a latched subscription.
        if f"/{topic}".endswith(f"/{name}") and (type is None or by_name[name].type.endswith(f"/{type.__name__}")):
            return by_name[name]
    return None
