"""Waiting for the messages of a process's nodes: by rclpy's executor, or at a fraction of its cost.

The executor rebuilds its wait set in Python on every spin, which takes longer than any stage's work. The fast loop
keeps one wait set, and takes messages itself. It is the only code of ours that uses rclpy's private API, and
benchmarks/bench_graph.py shows what it gains.
"""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

INBOX_PREFIX = "_sim/"
_POLL = 0.003  # We poll for this many seconds, which is about a tick.
_DELAY = 0.02  # Polling may keep public topics and services waiting for this many seconds.
_DRAIN = 20  # The executor runs one callback a spin, and does not say whether there was one.


class Spinner:
    """It waits with rclpy's executor."""

    def __init__(self, context: Context) -> None:
        self.polls = False
        self.nodes: list[Node] = []
        self._context = context
        self.looked = 0.0  # It last looked at the public topics and services at this wall time.

    def add(self, node: Node) -> None:
        """Call this before the first spin."""
        self.nodes.append(node)

    def spin_once(self, timeout: float) -> None:
        """Wait up to about `timeout` seconds for anything to arrive, and run callbacks."""
        self._executor.spin_once(timeout)

    def keep_up(self) -> None:
        """Run callbacks between two ticks that wait for nothing. Flat out and with no stack, few ticks need that."""
        now = time.monotonic()
        if not self.polls or now >= self.looked + _DELAY:
            self.looked = now
            self._look()

    def drain(self) -> None:
        """Run the callbacks of all that has arrived."""
        for _ in range(_DRAIN):
            self.spin_once(0)

    def allow_polling(self, polls: bool) -> None:
        """Waking an idle core can take longer than a tick. But polling takes a core, which a stack would need."""

    @contextlib.contextmanager
    def attentive(self) -> Iterator[None]:
        """Within this block what we wait for comes from outside, so polling would only delay it."""
        polls = self.polls
        self.polls = False
        try:
            yield
        finally:
            self.polls = polls

    def close(self) -> None:
        self._executor.shutdown()

    @functools.cached_property
    def _executor(self) -> Any:
        executor = SingleThreadedExecutor(context=self._context)
        for node in self.nodes:
            executor.add_node(node)
        return executor

    def _look(self) -> None:
        """Run callbacks until the executor has found none. A drain would go on to build many wait sets in vain."""
        with contextlib.suppress(TimeoutException):
            for _ in range(_DRAIN):
                task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()  # This raises what the callback has raised.


class FastSpinner(Spinner):
    """If it may, it polls the tick's inboxes for a moment before it sleeps."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._wait_set: Any = None
        self._size = (0, 0, 0)

    def allow_polling(self, polls: bool) -> None:
        if polls != self.polls:
            self.polls = polls
            # Under SCHED_BATCH a woken thread waits for the one that woke it, which usually holds a lock that it needs.
            with contextlib.suppress(OSError):
                for thread in Path("/proc/self/task").iterdir():
                    policy = os.SCHED_BATCH if polls else os.SCHED_OTHER
                    os.sched_setscheduler(int(thread.name), policy, os.sched_param(0))

    def spin_once(self, timeout: float) -> None:
        now = time.monotonic()
        if self.polls and now < self.looked + _DELAY and self._poll(now + min(timeout, _POLL)):
            return
        self.looked = now
        self._sleep(timeout)

    def drain(self) -> None:
        self._sleep(0)

    def close(self) -> None:
        if self._wait_set is not None:
            self._wait_set.destroy_when_not_in_use()

    def _look(self) -> None:
        self._sleep(0)

    def _poll(self, until: float) -> bool:
        inboxes = [inbox for node in self.nodes for inbox in node.subscriptions if _is_inbox(inbox)]
        while inboxes and time.monotonic() < until:
            if sum(map(_take, inboxes)):
                return True
            os.sched_yield()
        return False

    def _sleep(self, timeout: float) -> None:
        subscriptions = [subscription for node in self.nodes for subscription in node.subscriptions]
        services = [service for node in self.nodes for service in node.services]
        clients = [client for node in self.nodes for client in node.clients]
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
        # Our timers are all slow, so it is enough to look at them whenever we wake.
        for timer in [timer for node in self.nodes for timer in node.timers]:
            if timer.is_ready():
                timer.reset()
                timer.callback()

    def _emptied_wait_set(self, subscriptions: int, clients: int, services: int) -> Any:
        if self._wait_set is None or self._size != (subscriptions, clients, services):
            self._size = subscriptions, clients, services
            self._wait_set = rclpy_implementation.WaitSet(
                subscriptions, 0, 0, clients, services, 0, self._context.handle
            )
        self._wait_set.clear_entities()
        return self._wait_set


def new_spinner(context: Context, wait_loop: str) -> Spinner:
    return FastSpinner(context) if wait_loop == "fast" else Spinner(context)


def _is_inbox(subscription: Any) -> bool:
    return subscription.topic.startswith(INBOX_PREFIX)


def _take(subscription: Any) -> bool:
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        subscription.callback(taken[0])
    return taken is not None


def _take_all(subscription: Any) -> None:
    """Take what has queued up, but no more than that, so that a flood cannot hold the tick."""
    for _ in range(1 if _is_inbox(subscription) else subscription.qos_profile.depth):
        if not _take(subscription):
            break


def _take_request(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        response = service.callback(request, service.srv_type.Response())
        with contextlib.suppress(rclpy_implementation.RCLError):  # The caller has gone.
            service.send_response(response, header)


def _take_response(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is not None:
        with contextlib.suppress(KeyError):  # The request was given up.
            client.get_pending_request(header.request_id.sequence_number).set_result(response)
