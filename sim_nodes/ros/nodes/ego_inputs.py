"""What `ego_vehicle` is told on topics, and at which tick it takes effect.

Without lockstep that is the next one. With it, the stamps decide and the order of arrival does not: a command takes
effect at the time that it is stamped with, and a gear or a switch one control period later, since nothing says whether
one is still to come.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import InvalidCommandError, StackLostError
from sim_nodes.messages import topics
from sim_nodes.messages.topics import Topic
from sim_nodes.messages.vehicle_views import AUTONOMOUS, MANUAL
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.poses import by_another_clock, nanoseconds, read_pose
from sim_nodes.simulation.ego import Ego
from sim_nodes.simulation.records import AWAITS, LOCKED, Tick
from sim_nodes.vehicle.commands import AckermannCommand, Command, Placement, SpeedCommand
from sim_nodes.vehicle.controls import Source

_COMMANDS = (topics.CONTROL_CMD, topics.MANUAL_CONTROL_CMD, topics.ACKERMANN_CMD, topics.CMD_VEL)
_MOST_WAITING = 1000


class _Waiting(NamedTuple):
    stamp: int
    topic: Topic
    message: Any


class EgoInputs:
    def __init__(self, node: SimNode, ego: Ego) -> None:
        self._node, self._ego = node, ego
        self._waiting: list[_Waiting] = node.kept("waiting inputs", list)
        self.placed = False
        lever = ego.controls.set
        self._handlers: dict[Topic, Callable[[Any], str | None]] = {
            topics.CONTROL_CMD: lambda m: ego.command(Source.CONTROL, _control(m)),
            topics.MANUAL_CONTROL_CMD: lambda m: ego.command(Source.MANUAL, _control(m)),
            topics.ACKERMANN_CMD: lambda m: ego.command(Source.ACKERMANN, _ackermann(m.drive)),
            topics.CMD_VEL: lambda m: ego.command(Source.CMD_VEL, SpeedCommand(m.linear.x, m.angular.z)),
            topics.GEAR_CMD: lambda m: lever("gear", m.command),
            topics.MANUAL_GEAR_CMD: lambda m: lever("manual_gear", m.command),
            topics.TURN_CMD: lambda m: lever("turn", m.command),
            topics.HAZARD_CMD: lambda m: lever("hazard", m.command),
            topics.ENGAGE: self._engage,
            topics.INITIAL_POSE: self._place,
        }
        for topic in self._handlers:
            node.subscribe(topic, functools.partial(self._hear, topic))
        node.offer(topics.CONTROL_MODE_REQUEST, self._change_mode)

    def admit(self, tick: Tick) -> None:
        """Hand the ego what takes effect with this tick, waiting for it if the tick says so."""
        waiting, now = self._waiting, tick.start + self._node.epoch
        if tick.flags & AWAITS:
            command = self._await_command(now)
            due = [w for w in waiting if w.stamp < now and w.topic not in _COMMANDS]
            due = [*sorted(due, key=lambda w: w.stamp), command]
            waiting[:] = [w for w in waiting if w.stamp >= now and w is not command]
        elif tick.flags & LOCKED:
            return
        else:
            due, waiting[:] = waiting[:], []
        for _, topic, message in due:
            try:
                warning = self._handlers[topic](message)
            except InvalidCommandError as error:
                warning = str(error)
            if warning:
                self._node.warn_throttled(topic, warning)

    def _await_command(self, now: int) -> _Waiting:
        def first() -> _Waiting | None:
            return next((w for w in self._waiting if w.topic in _COMMANDS and w.stamp >= now), None)

        timeout = self._node.settings.stack.stack_timeout
        with self._node.spinner.attentive():
            self._node.wait(first, timeout)
        if (command := first()) is None:
            old = [w.stamp for w in self._waiting if w.topic in _COMMANDS]
            last = f"; its last was stamped {to_seconds(old[-1]):g} s, so check control_period" if old else ""
            raise StackLostError(f"the stack sent no command for the time {to_seconds(now):g} s in {timeout:g} s{last}")
        return command

    def _hear(self, topic: Topic, message: Any) -> None:
        now = self._ego.time + self._node.epoch
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        time = nanoseconds(stamp) if stamp else 0
        if (foreign := by_another_clock(time, now)) and topic in _COMMANDS:
            self._node.log.warning(
                f"{self._node.name_of(topic)} is stamped by a wall clock; give your stack use_sim_time:=true"
                + (", or its runs will not repeat" if self._node.settings.stack.lockstep else ", or us stamps:=wall"),
                once=True,
            )
        self._waiting.append(_Waiting(now if foreign or not time else time, topic, message))
        if len(self._waiting) > _MOST_WAITING:  # we are paused, and only the last on each topic can matter
            self._waiting[:] = {w.topic: w for w in self._waiting}.values()

    def _engage(self, message: Any) -> None:
        self._ego.controls.engaged = message.engage

    def _place(self, message: Any) -> None:
        pose = read_pose(message.header.frame_id, message.pose.pose)
        self._ego.place(Placement(*pose[:3], pose.heading))
        self.placed = True

    def _change_mode(self, request: Any, response: Any) -> Any:
        response.success = request.mode in (AUTONOMOUS, MANUAL)
        if response.success:
            self._ego.controls.manual = request.mode == MANUAL
        return response


def _control(message: Any) -> Command:
    along = message.longitudinal
    return Command(message.lateral.steering_tire_angle, along.acceleration, speed=along.velocity, raw=True)


def _ackermann(drive: Any) -> AckermannCommand:
    return AckermannCommand(drive.speed, drive.steering_angle, drive.acceleration)
