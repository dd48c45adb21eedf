"""We act as the stack's operator: stop it, tell it where it is and where to go, and engage it.

Each job is a generator that yields what it is waiting for. It is resumed once a tick, so the clock never stops for it.
"""

import collections
import functools
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

from sim_nodes.core.errors import StackLostError
from sim_nodes.messages import topics, vehicle_views, views
from sim_nodes.messages.layouts import interface
from sim_nodes.messages.topics import Topic
from sim_nodes.road.lanes import Pose
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.poses import fill_header, fill_pose
from sim_nodes.scenario.stack import OutsideStack, RouteOptions

Job = Iterator[str]
_Fill = Callable[[Any], None]

_GRACE = 2.0  # Outside the Autoware profile, a stack's services may show up this many seconds after its topics.
_RETRY = 0.1  # We ask again this many seconds after a refusal.
# The first answer of a new server can get lost, so we also ask again after this many seconds of silence.
_PATIENCE = 5.0
_PATIENCE_WITH_LOCALISER = 30.0  # A second request would make it begin its search again.
_NO_EFFECT = 60001  # This is the code of a request that was not needed.
_SYSTEM_MODES = {topics.STOP: 1, topics.GO: 2}  # These are the numbers of STOP and AUTONOMOUS.
# In each motion_publish_mode we publish this in a localiser's place, and in the mode beside it we do not.
_ESTIMATES = {"full_motion": (topics.KINEMATIC_STATE, "pose_only"), "pose_only": (topics.POSE_ESTIMATE, "sensors_only")}
_SERVICES = (
    topics.STOP,
    topics.INITIALIZE,
    topics.CLEAR_ROUTE,
    topics.SET_ROUTE,
    topics.SET_LANELET_ROUTE,
    topics.ENABLE_CONTROL,
    topics.GO,
    topics.CHANGE_MODE,
)


class Operator:
    def __init__(self, node: SimNode, stack: OutsideStack, clock: Callable[[], int]) -> None:
        self.commanded = False  # The ego has heard a command, as our owner tells us.
        self.engaged = False
        self.waiting_for = ""
        self._node = node
        self._stack = stack
        self._clock = clock
        self._settings = node.settings.stack
        self._clients = {service: node.client(service) for service in _SERVICES}
        self._goal = node.output(topics.GOAL)
        self._velocity_limit = node.output(topics.VELOCITY_LIMIT)
        self._smoother_limit = node.output(topics.SMOOTHER_VELOCITY_LIMIT)
        self._jobs = collections.deque[Job]()
        self._by_services = False
        self._has_route = False
        self._start: Pose | None = None  # We keep the ego's first pose for as long as the stack may come to need it.
        self._max_speed: float | None = None  # It is the one that the stack was told last.
        self._waited = 0.0
        self._polled = time.monotonic()

    def prepare(self, pose: Pose | None) -> None:
        """Find the stack and, given the ego's pose, localise it."""
        self._jobs.append(self._prepare(pose))

    def wait_for(self, awaited: Callable[[], str]) -> None:
        """Wait for as long as `awaited` names something."""
        self._jobs.append(iter(awaited, ""))

    def send(self, route: tuple[Pose, ...]) -> None:
        """Any earlier route has the stack engaged by the time that this one has its turn."""
        self._jobs.append(self._send(route, self._stack.route_options, stop_first=self._has_route))
        self.engaged = False
        self._has_route = True

    def hand_back(self) -> None:
        """A stack gives up control when the vehicle reports manual mode, as it does on a trajectory."""
        if self._by_services and self.engaged:
            self._jobs.append(self._engage())

    def poll(self) -> bool:
        """Get on with the jobs, and say whether all are done."""
        now = time.monotonic()
        self._waited += min(now - self._polled, 1.0)  # A pause does not count.
        self._polled = now
        while self._jobs:
            waiting_for = next(self._jobs[0], None)
            if waiting_for is not None:
                self.waiting_for = waiting_for
                timeout = self._settings.engage_timeout
                if self._waited > timeout:
                    raise StackLostError(f"waited {timeout:g} s (engage_timeout) for {waiting_for}")
                return False
            self._jobs.popleft()
            self._waited = 0.0
        self._waited = 0.0
        self.waiting_for = ""
        if self._max_speed is not None and self._max_speed != self._stack.max_speed:
            self._limit_speed()
        return True

    # These are the jobs and their steps.

    def _prepare(self, pose: Pose | None) -> Job:
        if pose:
            yield from self._find_stack()
        if pose and self._by_services:
            self._start = pose
            yield from self._change_mode(topics.STOP)
            yield from self._localise()
        if not self._stack.expects_goal and (self._settings.lockstep or not self._by_services):
            yield from self._first_command()

    def _find_stack(self) -> Job:
        choice = self._settings.operator
        if choice == "auto" and self._node.settings.run.profile == "autoware":
            choice = "services"  # Autoware's nodes come up in any order, and many seconds apart.
        name = self._node.name_of
        signs = {"services": name(topics.SET_ROUTE), "topic": f"a command, or a subscriber to {name(topics.GOAL)}"}
        first_seen = self._node.kept("stack without services", list[float])  # It need only be found in one run.
        while choice == "topic" or not self._ready(topics.SET_ROUTE):
            is_alive = self.commanded or self._goal.heard
            if is_alive and choice != "services":
                if not first_seen:
                    first_seen.append(time.monotonic())
                if choice == "topic" or time.monotonic() > first_seen[0] + _GRACE:
                    return
            awaited = ", or ".join(sign for way, sign in signs.items() if choice in (way, "auto"))
            advice = "; if it has no such service, set operator to topic" if is_alive and choice == "services" else ""
            yield f"the stack: {awaited}{advice}"
        self._by_services = True

    def _localise(self) -> Job:
        """Give the stack the ego's pose once, if it has a localiser.

        Autoware Core offers the service even without one, and then refuses for ever. It needs none if we publish the
        state, so then it is asked only if it says that it is waiting.
        """
        pose = self._start
        we_publish_state = self._node.settings.reports.motion_publish_mode == "full_motion"
        is_core = not (self._ready(topics.STOP) or self._ready(topics.GO))
        is_waiting = self._stack.reported.get("currentState") == "INITIALIZING"
        if pose and (is_waiting or not (is_core and we_publish_state)):
            self._start = None
            yield from self._call(topics.INITIALIZE, functools.partial(self._fill_pose, pose))

    def _send(self, route: tuple[Pose, ...], options: RouteOptions, stop_first: bool) -> Job:
        if self._by_services:
            yield from self._send_by_services(route, options, stop_first)
        else:
            if options != RouteOptions():
                self._node.log.warning(f"the route's options have no effect on {self._node.name_of(topics.GOAL)}")
            self._limit_speed()
            self._goal.publish(views.pose_stamped, self._clock() - self._node.epoch, route[-1])
        # One that never commands must not pass by standing still. Lockstep also needs the topics joined both ways.
        yield from self._first_command()
        self._start = None
        self._warn_of_misfits()

    def _send_by_services(self, route: tuple[Pose, ...], options: RouteOptions, stop_first: bool) -> Job:
        if stop_first:
            yield from self._change_mode(topics.STOP)
        yield from self._call(topics.CLEAR_ROUTE)
        service = topics.SET_LANELET_ROUTE if options.lanelet_ids else topics.SET_ROUTE
        yield from self._call(service, functools.partial(self._fill_route, route, options))
        self._limit_speed()
        yield from self._localise()
        yield from self._engage()
        while self._stack.reported.get("currentState", "DRIVING") != "DRIVING" and not self._stack.at_goal():
            yield f"the stack's state, which is {self._stack.reported['currentState']}, to be DRIVING"
            yield from self._localise()

    def _engage(self) -> Job:
        # Not every stack has the first service, and one may refuse either until it has had the other.
        is_to_enable = self._ready(topics.ENABLE_CONTROL)
        if is_to_enable:
            is_to_enable = not (yield from self._call(topics.ENABLE_CONTROL, insist=False))
        yield from self._change_mode(topics.GO)
        if is_to_enable:
            yield from self._call(topics.ENABLE_CONTROL)

    def _change_mode(self, service: Topic) -> Job:
        """Universe has a service for each mode. Core has only the one behind them, which Universe has too."""
        name = self._node.name_of
        while not (self._ready(service) or self._ready(topics.CHANGE_MODE)):
            yield (
                f"{name(service)} or {name(topics.CHANGE_MODE)}, which nobody offers; "
                "Autoware Core needs launch_command_gate:=true"
            )
        if self._ready(service):
            yield from self._call(service)
        else:
            yield from self._call(topics.CHANGE_MODE, lambda request: setattr(request, "mode", _SYSTEM_MODES[service]))

    def _first_command(self) -> Job:
        while not self.commanded:
            yield "the stack's first command"
        self.engaged = True

    def _limit_speed(self) -> None:
        node = self._node
        self._max_speed = self._stack.max_speed
        outputs = [self._velocity_limit]
        # In Universe a selector stands between the two topics, and we must not overrule it. Core has none.
        if not self._has_other_publisher(topics.SMOOTHER_VELOCITY_LIMIT):
            outputs.append(self._smoother_limit)
        for output in outputs:
            output.publish(vehicle_views.velocity_limit, self._clock() - node.epoch, self._max_speed)

    def _warn_of_misfits(self) -> None:
        """Name what would otherwise spoil the run in silence. By now the stack's topics have been discovered."""
        node = self._node
        if self._stack.has_own_max_speed and not (self._velocity_limit.heard or self._smoother_limit.heard):
            topic = node.name_of(topics.VELOCITY_LIMIT)
            node.log.warning(f"the ego's maxSpeed has no effect, as the stack does not subscribe to {topic}")
        mode = node.settings.reports.motion_publish_mode
        if mode in _ESTIMATES:
            estimate, other_mode = _ESTIMATES[mode]
            if self._has_other_publisher(estimate):
                node.log.warning(
                    f"the stack publishes {node.name_of(estimate)}, and so do we; "
                    f"set motion_publish_mode to {other_mode} to leave it to your localiser"
                )

    def _has_other_publisher(self, topic: Topic) -> bool:
        node = self._node
        return bool(node.count_publishers(node.resolve_topic_name(node.name_of(topic))) > 1)

    # These call the services.

    def _call(self, service: Topic, fill: _Fill | None = None, insist: bool = True) -> Generator[str, None, bool]:
        """Ask until the stack agrees, or without `insist` until it answers. Say whether it agreed.

        A late answer counts too. Once Autoware has planned a slow route, it refuses to be asked for it again.
        """
        client = self._clients[service]
        name = self._node.name_of(service)
        patience = _PATIENCE_WITH_LOCALISER if service == topics.INITIALIZE else _PATIENCE
        unanswered: list[Any] = []
        problem = ""
        ask_at = 0.0
        try:
            while True:
                for future in [future for future in unanswered if future.done()]:
                    unanswered.remove(future)
                    status = future.result().status
                    if status.success or status.code == _NO_EFFECT:
                        return True
                    if not insist:
                        return False
                    problem = f", which refuses: {status.message or status.code}"
                    ask_at = time.monotonic() + _RETRY
                if not self._ready(service):
                    yield f"{name}, which nobody offers"
                    continue
                if time.monotonic() >= ask_at:
                    if unanswered and not problem:
                        problem = ", which does not answer"
                    request = client.srv_type.Request()
                    if fill:
                        fill(request)
                    unanswered.append(client.call_async(request))
                    ask_at = time.monotonic() + patience
                yield name + problem
        finally:
            for future in unanswered:
                client.remove_pending_request(future)

    def _ready(self, service: Topic) -> bool:
        return bool(self._clients[service] and self._clients[service].service_is_ready())

    def _fill_pose(self, pose: Pose, request: Any) -> None:
        located = interface("geometry_msgs/msg/PoseWithCovarianceStamped")()
        fill_header(located.header, self._clock())
        fill_pose(located.pose.pose, pose)
        located.pose.covariance[::7] = vehicle_views.POSE_VARIANCES  # A scan matcher searches as far as these say.
        request.pose = [located]

    def _fill_route(self, route: tuple[Pose, ...], options: RouteOptions, request: Any) -> None:
        *waypoints, goal = (fill_pose(interface("geometry_msgs/msg/Pose")(), pose) for pose in route)
        fill_header(request.header, self._clock())
        request.option.allow_goal_modification = options.allows_goal_modification
        request.goal = goal
        if options.lanelet_ids:
            request.segments = [_segment(id) for id in options.lanelet_ids]
        else:
            request.waypoints = waypoints


def _segment(lanelet_id: int) -> Any:
    segment = interface("autoware_adapi_v1_msgs/msg/RouteSegment")()
    segment.preferred.id = lanelet_id
    segment.preferred.type = "lane"
    return segment
