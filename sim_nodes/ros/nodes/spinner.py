"""Waiting for a node's messages, at a fraction of the cost of rclpy's executor.

The executor rebuilds its wait set in Python on every spin, which takes longer than any stage's work. We keep one
wait set, and take messages, requests and responses ourselves.
"""

import contextlib
import inspect
import os
import time
from collections.abc import Iterator
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation

_POLL = 0.003  # s, about a tick
_DELAY = 0.02  # s that polling may keep public topics and services waiting


class Call:
    """One request to a service of ours."""

    def __init__(self, service: Any, request: Any, header: Any) -> None:
        self._service, self._header = service, header
        self.request, self.response = request, service.srv_type.Response()

    def answer(self, response: Any) -> None:
        with contextlib.suppress(rclpy_implementation.RCLError):  # the caller has gone
            self._service.send_response(response, self._header)


class Spinner:
    """With `eager` it polls the tick's inboxes for a moment before it sleeps.

    Waking an idle core can take longer than a tick.
    """

    def __init__(self, node: Any) -> None:
        self.eager = False
        self._node = node
        self._wait_set: Any = None
        self._size = (0, 0, 0)
        self._slept = 0.0

    @contextlib.contextmanager
    def attentive(self) -> Iterator[None]:
        """Within this block what we wait for comes from outside, so polling would only delay it."""
        eager, self.eager = self.eager, False
        try:
            yield
        finally:
            self.eager = eager

    def spin_once(self, timeout: float) -> None:
        """Wait up to about `timeout` seconds for anything to arrive, and run the callbacks of all that has."""
        subscriptions, now = list(self._node.subscriptions), time.monotonic()
        if self.eager and now < self._slept + _DELAY:
            inboxes = [subscription for subscription in subscriptions if subscription.raw]
            while time.monotonic() < now + min(timeout, _POLL):
                if sum(map(_take, inboxes)):
                    return
                os.sched_yield()
        self._slept = now
        services, clients = list(self._node.services), list(self._node.clients)
        wait_set = self._emptied_wait_set(len(subscriptions), len(clients), len(services))
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        for service in services:
            wait_set.add_service(service.handle)
        for client in clients:
            wait_set.add_client(client.handle)
        wait_set.wait(int(timeout * 1e9))
        for kind, entities, take in (
            ("subscription", subscriptions, _take_all),
            ("service", services, _take_request),
            ("client", clients, _take_response),
        ):
            if ready := wait_set.get_ready_entities(kind):
                for entity in entities:
                    if entity.handle.pointer in ready:
                        take(entity)

    def close(self) -> None:
        if self._wait_set is not None:
            self._wait_set.destroy_when_not_in_use()

    def _emptied_wait_set(self, subscriptions: int, clients: int, services: int) -> Any:
        if self._wait_set is None or self._size != (subscriptions, clients, services):
            self._size = subscriptions, clients, services
            self._wait_set = rclpy_implementation.WaitSet(
                subscriptions, 0, 0, clients, services, 0, self._node.context.handle
            )
        self._wait_set.clear_entities()
        return self._wait_set


def _take(subscription: Any) -> bool:
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        subscription.callback(taken[0])
    return taken is not None


def _take_all(subscription: Any) -> None:
    """Take what has queued up, but no more than that, so that a flood cannot hold the tick."""
    for _ in range(1 if subscription.raw else subscription.qos_profile.depth):
        if not _take(subscription):
            break


def _take_request(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        call = Call(service, request, header)
        if len(inspect.signature(service.callback).parameters) == 1:
            service.callback(call)
        else:  # one of rclpy's own, for parameters
            call.answer(service.callback(request, call.response))


def _take_response(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is not None:
        with contextlib.suppress(KeyError):  # it was given up
            client.get_pending_request(header.request_id.sequence_number).set_result(response)
