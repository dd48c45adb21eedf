"""We act as the stack's operator: stop it, tell it where it is and where to go, and engage it.

Each job is a generator that yields what it is waiting for, and is resumed once a tick, so the clock never stops for it.
"""

import collections
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

from sim_nodes.core.errors import StackLostError
from sim_nodes.messages import topics, views
from sim_nodes.messages.topics import Topic
from sim_nodes.road.lanes import Pose
from sim_nodes.ros.nodes.base import SimNode, interface
from sim_nodes.ros.nodes.poses import fill_header, fill_pose
from sim_nodes.scenario.stack import OutsideStack

Job = Iterator[str]
_GRACE = 2.0  # s that a stack's services may show up later than its topics
_RETRY = 0.1  # s after a refusal
_ANSWER = 5.0  # s after which a request is taken for lost, as the first to a new server can be
_NO_EFFECT = 60001  # the code of a request that was not needed
_SERVICES = (topics.STOP, topics.INITIALIZE, topics.CLEAR_ROUTE, topics.SET_ROUTE, topics.ENABLE_CONTROL, topics.GO)


class Operator:
    def __init__(self, node: SimNode, stack: OutsideStack, clock: Callable[[], int]) -> None:
        self._node, self._stack, self._clock = node, stack, clock
        self._settings = node.settings.stack
        self._clients = {service: node.client(service) for service in _SERVICES}
        self._goal = node.output(topics.GOAL)
        self._jobs = collections.deque[Job]()
        self._by_services = self._has_route = False
        self._waited, self._polled = 0.0, time.monotonic()
        self.commanded = False  # the ego has heard a command, as its owner tells us
        self.engaged = False
        self.waiting_for = ""

    def prepare(self, pose: Pose | None) -> None:
        """Find the stack and, given the ego's pose, localise it."""
        self._jobs.append(self._prepare(pose))

    def send(self, route: tuple[Pose, ...]) -> None:
        """Any earlier route has the stack engaged by the time that this one has its turn."""
        self._jobs.append(self._send(route, stop_first=self._has_route))
        self.engaged, self._has_route = False, True

    def hand_back(self) -> None:
        """A stack gives up control when the vehicle reports manual mode, as it does on a trajectory."""
        if self._by_services and self.engaged:
            self._jobs.append(self._engage())

    def poll(self) -> bool:
        """Get on with the jobs, and say whether all are done."""
        now = time.monotonic()
        self._waited, self._polled = self._waited + min(now - self._polled, 1.0), now  # a pause does not count
        while self._jobs and (waiting_for := next(self._jobs[0], None)) is None:
            self._jobs.popleft()
            self._waited = 0.0
        if not self._jobs:
            self._waited, self.waiting_for = 0.0, ""
            return True
        self.waiting_for = waiting_for or ""
        if self._waited > self._settings.engage_timeout:
            raise StackLostError(f"waited {self._settings.engage_timeout:g} s (engage_timeout) for {waiting_for}")
        return False

    def _prepare(self, pose: Pose | None) -> Job:
        yield from self._find_stack() if pose else ()
        if self._by_services and pose:
            yield from self._call(topics.STOP)
            yield from self._call(topics.INITIALIZE, lambda request: self._locate(request, pose))
        if not self._stack.expects_goal and (self._settings.lockstep or not self._by_services):
            yield from self._first_command()

    def _find_stack(self) -> Job:
        choice, name = self._settings.operator, self._node.name_of
        signs = {"services": name(topics.SET_ROUTE), "topic": f"a command, or a subscriber to {name(topics.GOAL)}"}
        seen = self._node.kept("stack without services", list[float])  # when; it need only be found once
        while choice == "topic" or not self._ready(topics.SET_ROUTE):
            if choice != "services" and (self.commanded or self._goal.heard):
                seen += [] if seen else [time.monotonic()]
                if choice == "topic" or time.monotonic() > seen[0] + _GRACE:
                    return
            yield "the stack: " + ", or ".join(sign for way, sign in signs.items() if choice in (way, "auto"))
        self._by_services = True

    def _send(self, route: tuple[Pose, ...], stop_first: bool) -> Job:
        if not self._by_services:
            self._goal.publish(views.pose_stamped, self._clock() - self._node.epoch, route[-1])
            yield from self._first_command()
            return
        yield from self._call(topics.STOP) if stop_first else ()
        yield from self._call(topics.CLEAR_ROUTE)
        yield from self._call(topics.SET_ROUTE, lambda request: self._describe(request, route))
        yield from self._engage()
        while self._stack.reported.get("currentState", "DRIVING") != "DRIVING" and not self._stack.at_goal():
            yield f"the stack's state, which is {self._stack.reported['currentState']}, to be DRIVING"
        # One that never commands must not pass by standing still. Lockstep also needs the topics joined both ways.
        yield from self._first_command()

    def _engage(self) -> Job:
        # Not every stack has the first, and one may refuse either until it has had the other.
        optional = self._ready(topics.ENABLE_CONTROL)
        enabled = optional and not (yield from self._attempt(topics.ENABLE_CONTROL))
        yield from self._call(topics.GO)
        yield from self._call(topics.ENABLE_CONTROL) if optional and not enabled else ()

    def _first_command(self) -> Job:
        while not self.commanded:
            yield "the stack's first command"
        self.engaged = True

    def _call(self, service: Topic, fill: Callable[[Any], None] | None = None) -> Job:
        refusal = ""
        while refusal := (yield from self._attempt(service, fill, refusal)):
            again = time.monotonic() + _RETRY
            while time.monotonic() < again:
                yield self._node.name_of(service) + refusal

    def _attempt(
        self, service: Topic, fill: Callable[[Any], None] | None = None, refusal: str = ""
    ) -> Generator[str, None, str]:
        """Ask once. Return what went wrong, to be appended to the service's name, or nothing."""
        client, name = self._clients[service], self._node.name_of(service)
        while not self._ready(service):
            yield f"{name}, which nobody offers"
        request = client.srv_type.Request()
        if fill:
            fill(request)
        future, limit = client.call_async(request), time.monotonic() + _ANSWER
        while not future.done():
            if time.monotonic() > limit:
                client.remove_pending_request(future)
                return ", which does not answer"
            yield name + refusal
        status = future.result().status
        return (
            "" if status.success or status.code == _NO_EFFECT else f", which refuses: {status.message or status.code}"
        )

    def _ready(self, service: Topic) -> bool:
        return bool(self._clients[service] and self._clients[service].service_is_ready())

    def _locate(self, request: Any, pose: Pose) -> None:
        located = interface("geometry_msgs/msg/PoseWithCovarianceStamped")()
        fill_header(located.header, self._clock())
        fill_pose(located.pose.pose, pose)
        request.pose = [located]

    def _describe(self, request: Any, route: tuple[Pose, ...]) -> None:
        fill_header(request.header, self._clock())
        *request.waypoints, request.goal = (fill_pose(interface("geometry_msgs/msg/Pose")(), pose) for pose in route)
