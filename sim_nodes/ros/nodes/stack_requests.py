"""Delivering a scenario's faults and its answers to requests to cooperate, as scenario_simulator_v2 sends them.

Each delivery is a generator that yields what it is waiting for. They are made one by one, in the scenario's order.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.duration import Duration

from sim_nodes.core.errors import StackLostError, suggestion
from sim_nodes.messages import topics, views
from sim_nodes.messages.topics import Topic
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.topic_watch import TopicWatch, installed_type
from sim_nodes.scenario.stack_topics import CooperateCommand, Fault, ManualMode, Request, StackTopics
from sim_nodes.simulation.records import TopicMessage
from sim_nodes.simulation.state import State

_PASSED = -20.0  # A request whose section ended more metres ago than this is over. The figure is TIER IV's.
_RETRY = 0.1  # We ask again this many seconds after a refusal.
_ANSWER = 3.0  # After this many seconds a call is taken for lost, as the first to a new server can be.
_NAP = 0.002  # s


class StackRequests:
    def __init__(self, node: SimNode, stack_topics: StackTopics, state: State) -> None:
        self._node = node
        self._topics = stack_topics
        self._state = state
        self._is_open = False
        self._status_watch: TopicWatch | None = None
        self._statuses: Any = None
        self._answered: set[tuple[int, bytes, int]] = set()
        self._delivery: Iterator[str] | None = None
        self._waited = 0.0
        self._polled = 0.0

    def poll(self, timeout_setting: str) -> str:
        """Get on with the deliveries, and return what they wait for, or nothing if all are done."""
        if not self._is_open:
            self._open()
        if self._status_watch:
            self._status_watch.look()
        outbox = self._topics.outbox
        while outbox:
            now = time.monotonic()
            if self._delivery is None:
                self._delivery = self._deliver(outbox[0])
                self._waited = 0.0
            else:
                self._waited += min(now - self._polled, 1.0)  # A pause does not count.
            self._polled = now
            if awaited := next(self._delivery, ""):
                timeout = getattr(self._node.settings.stack, timeout_setting)
                if self._waited > timeout:
                    raise StackLostError(
                        f"{outbox[0].where}: {_described(outbox[0])} was not delivered: "
                        f"waited {timeout:g} s ({timeout_setting}) for {awaited}"
                    )
                return awaited
            self._node.log.info(f"delivered {_described(outbox.popleft())}")
            self._delivery = None
        return ""

    def flush(self) -> None:
        """Deliver all now. Simulated time stands still meanwhile, so the wait leaves no mark on the run."""
        while self.poll("stack_timeout"):
            self._node.wait(lambda: False, _NAP)

    def close(self) -> None:
        if self._status_watch:
            self._status_watch.close()

    def _open(self) -> None:
        """Check all that the scenario may ask for, and give DDS the time to join us to the stack before it does."""
        node = self._node
        self._is_open = True
        for request in self._topics.planned:
            topic = _topic_of(request)
            installed_type(topic.type, node.name_of(topic))
            if isinstance(request, Fault):
                node.output(topic)
            else:
                _module(request)
                node.client(topic)
            if isinstance(request, CooperateCommand) and self._status_watch is None:
                self._status_watch = TopicWatch(node, node.name_of(topics.RTC_STATUS), self._hear_statuses)

    def _hear_statuses(self, statuses: Any) -> None:
        self._statuses = statuses

    def _deliver(self, request: Request) -> Iterator[str]:
        if isinstance(request, Fault):
            return self._inject(request)
        if isinstance(request, CooperateCommand):
            return self._cooperate(request)
        return self._switch_to_manual(request)

    def _inject(self, fault: Fault) -> Iterator[str]:
        output = self._node.output(topics.FAULTS)
        name = self._node.name_of(topics.FAULTS)
        while not output.heard:
            yield f"a subscriber to {name}"
        content = self._state.world.time, fault.level, fault.names
        output.publish(views.faults, *content)
        while not output.publisher.wait_for_all_acked(Duration(seconds=_NAP)):
            yield f"the subscribers to {name} to acknowledge it"
        self._state.input_log.keep(TopicMessage(name, topics.FAULTS.type, views.faults(*content)))

    def _cooperate(self, request: CooperateCommand) -> Iterator[str]:
        module = _module(request)
        command = _rtc_type("Command")()
        command.type = getattr(command, request.command)
        while (status := self._open_request(module.type, command.type)) is None:
            yield f"a request on {self._node.name_of(topics.RTC_STATUS)} that this would answer"
        self._answered.add(_identity(status))
        answer = _rtc_type("CooperateCommand")(uuid=status.uuid, module=module, command=command)
        yield from self._call(topics.RTC_COMMANDS, _all_succeeded, stamp=self._statuses.stamp, commands=[answer])

    def _open_request(self, module: int, command: int) -> Any:
        """Return the module's first request that the command would change. The list may not show our last answer."""
        if self._statuses is None:
            return None
        for status in self._statuses.statuses:
            is_open = status.command_status.type != command and _identity(status) not in self._answered
            if status.module.type == module and is_open and status.finish_distance >= _PASSED:
                return status
        return None

    def _switch_to_manual(self, request: ManualMode) -> Iterator[str]:
        return self._call(
            topics.RTC_AUTO_MODE, lambda response: response.success, module=_module(request), enable=False
        )

    def _call(self, service: Topic, has_succeeded: Callable[[Any], bool], **fields: Any) -> Iterator[str]:
        client = self._node.client(service)
        name = self._node.name_of(service)
        awaited = f"{name}, which does not answer"
        while True:
            while not client.service_is_ready():
                yield f"{name}, which nobody offers"
            future = client.call_async(client.srv_type.Request(**fields))
            limit = time.monotonic() + _ANSWER
            while not future.done() and time.monotonic() < limit:
                yield awaited
            if not future.done():
                client.remove_pending_request(future)
            elif has_succeeded(future.result()):
                return
            else:
                awaited = f"{name}, which refuses"
                again = time.monotonic() + _RETRY
                while time.monotonic() < again:
                    yield awaited


def _topic_of(request: Request) -> Topic:
    if isinstance(request, Fault):
        return topics.FAULTS
    return topics.RTC_COMMANDS if isinstance(request, CooperateCommand) else topics.RTC_AUTO_MODE


def _described(request: Request) -> str:
    if isinstance(request, Fault):
        return f"the fault {', '.join(request.names)} ({request.level})"
    if isinstance(request, CooperateCommand):
        return f"{request.command} for {request.module}"
    return f"manual mode for {request.module}"


def _rtc_type(name: str) -> Any:
    return installed_type(f"tier4_rtc_msgs/msg/{name}", "a request to cooperate")


def _module(request: CooperateCommand | ManualMode) -> Any:
    """The names and numbers are those of the installed definition, as they differ between releases."""
    module = _rtc_type("Module")
    numbers = {name: value for name, value in vars(module).items() if name.isupper() and isinstance(value, int)}
    if request.module not in numbers:
        hint = suggestion(request.module, numbers)
        raise StackLostError(f"{request.where}: tier4_rtc_msgs has no module '{request.module}'; {hint}")
    return module(type=numbers[request.module])


def _identity(status: Any) -> tuple[int, bytes, int]:
    return status.module.type, bytes(status.uuid.uuid), status.command_status.type


def _all_succeeded(answer: Any) -> bool:
    """An empty list says that no module took the command."""
    return bool(answer.responses) and all(response.success for response in answer.responses)
