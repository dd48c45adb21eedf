"""The coordinator's ends of the graph: the ring of stages, the nodes that it only keeps informed, and the clock."""

import math
import time

from sim_nodes.core.clock import SECOND, Periodic, to_ns
from sim_nodes.messages import topics, views
from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.idle_stack import IdleStack
from sim_nodes.ros.nodes.transport import RemoteChain
from sim_nodes.simulation.records import AWAITS, Begin, Frame, Introduction, Release, Tick
from sim_nodes.simulation.settings import Settings

_MAP_RATE = 5.0  # The map server must acknowledge the time at this rate, in Hz.
_REPEAT = 1.0  # A stack that is silent for this many seconds may have missed the clock, which it hears best-effort.
_WALL_SLACK = SECOND // 20


class Links:
    def __init__(self, node: SimNode) -> None:
        settings = node.settings
        timeout = settings.pace.stall_timeout
        self._node = node
        self._ring = RemoteChain(node, tick_chain(settings), timeout)
        self._map_server = RemoteChain(node, ["geo_map_server"], timeout)
        self._map_timer = Periodic(_MAP_RATE)
        # Each sensor's node says at what time it needs its next frame.
        self._sensors = {RemoteChain(node, [name], timeout): 0 for name in settings.run.sensor_nodes}
        self._clock_output = node.output(topics.CLOCK)
        self._introductions: list[Introduction] = []
        self._idle_stack: IdleStack | None = None
        self._map = ""
        self._has_begun = False
        self._repeat_due = math.inf  # It is a wall time, while the ego waits for a command.
        self._time = 0  # It is that of the last clock, in its run.
        node.every(_REPEAT / 4, self._repeat_clock)

    @property
    def clock(self) -> int:
        return self._time + self._node.epoch

    def wait_until_ready(self) -> list[Introduction]:
        """Return what each node says of itself."""
        if not self._introductions:
            for chain in (self._ring, self._map_server, *self._sensors):
                self._introductions += chain.wait_until_ready()
            if self._node.count_publishers(self._clock_output.publisher.topic_name) > 1:
                self._node.log.warning(
                    "something else publishes the clock here; give each simulation a namespace or a domain"
                )
        return self._introductions

    def begin(self, settings: Settings, at: int, rewind: bool = False) -> None:
        """Have the nodes start afresh at the run's time `at`. The clock goes on, or goes back to 0."""
        # It skips a control period, so that a stack's timer fires at once, and lands on the periods' grid.
        period = to_ns(settings.stack.control_period if settings.stack.lockstep else settings.run.step)
        clock = (self.clock // period + 2) * period if self._has_begun and not rewind else 0
        self._node.epoch = clock - at
        self._time = at
        self.keep_up_with_wall()
        if self._has_begun or not self._were_started_with(settings):
            chains = [self._ring, *self._sensors]
            if settings.run.map != self._map:
                chains.append(self._map_server)
            for chain in chains:
                chain.send(Begin(settings.values()))
            for chain in chains:
                chain.receive()
        self._map = settings.run.map
        self._has_begun = True
        self._map_timer = Periodic(_MAP_RATE)
        self._sensors = dict.fromkeys(self._sensors, 0)
        stack = self._node.link.stack_pid
        self._idle_stack = IdleStack(stack) if stack and settings.stack.idle_timeout else None

    def rewind(self) -> None:
        self._node.epoch = -self._time
        self.publish_clock(self._time)

    def keep_up_with_wall(self) -> None:
        if self._node.settings.stack.stamps == "wall":
            behind = time.time_ns() - self.clock
            if behind > _WALL_SLACK:
                self._node.epoch += behind

    def send(self, tick: Tick) -> None:
        if tick.flags & AWAITS:
            self._repeat_due = time.monotonic() + _REPEAT
        self._ring.send(tick)

    def receive(self) -> Tick:
        if self._repeat_due < math.inf:
            self._ring.answered(self._node.settings.stack.stack_timeout + _REPEAT)
            self._repeat_due = math.inf
        return self._ring.receive()

    def publish_clock(self, now: int) -> None:
        self._time = now
        self._clock_output.publish(views.clock, now)

    def release(self, now: int, in_turn: bool) -> None:
        """In lockstep, publish the ego's state and then the clock. All else that has this stamp is out already.

        With `in_turn`, the stack finishes its work on each before it gets the next.
        """
        self._let_stack_rest(in_turn)
        self._ring(Release())
        self._let_stack_rest(in_turn)
        self.publish_clock(now)
        self._let_stack_rest(in_turn)

    def hand_round(self, frame: Frame) -> None:
        for sensor, due in self._sensors.items():
            if frame.time >= due:
                self._sensors[sensor] = sensor(frame._replace(samples=()))
        if self._map_timer.due(frame.time):
            self._map_server(frame.time)

    def _repeat_clock(self) -> None:
        if time.monotonic() >= self._repeat_due:
            self._repeat_due = time.monotonic() + _REPEAT
            self.publish_clock(self._time)

    def _were_started_with(self, settings: Settings) -> bool:
        values = settings.values()
        agree = (values.get(name) == value for node in self._introductions for name, value in node.settings.items())
        return bool(self._node.link.run_id) and all(agree)

    def _let_stack_rest(self, is_wanted: bool) -> None:
        if not is_wanted or self._idle_stack is None:
            return
        timeout = self._node.settings.stack.idle_timeout
        if not self._idle_stack.wait(timeout, self._node.show_life):
            self._idle_stack = None
            self._node.log.warning(
                f"the stack did not come to rest in {timeout:g} s (idle_timeout), so lockstep now waits only for its "
                "commands, and the run may not repeat"
            )
        self._node.spinner.drain()
