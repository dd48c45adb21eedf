"""The coordinator's ends of the graph: the chain of stages, the nodes that it only keeps informed, and the clock."""

import time

from sim_nodes.core.clock import SECOND, Periodic, to_ns
from sim_nodes.messages import topics, views
from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.transport import RemoteChain
from sim_nodes.simulation.records import AWAITS, Begin, Frame, Tick
from sim_nodes.simulation.settings import Settings

_MAP_RATE = 5.0  # Hz at which the map server must acknowledge the time
_REPEAT = 1.0  # s of a stack's silence after which it may have missed the clock, which it hears best-effort
_WALL_SLACK = SECOND // 20


class Links:
    def __init__(self, node: SimNode, started_with: Settings) -> None:
        self._node, self._started_with = node, started_with.values()
        settings, timeout = node.settings, node.settings.pace.stall_timeout
        self._chain = RemoteChain(node, tick_chain(settings), timeout)
        self._map_server, self._map_timer = RemoteChain(node, ["geo_map_server"], timeout), Periodic(_MAP_RATE)
        # Each sensor's node says when it needs its next frame.
        self._readers = {RemoteChain(node, [name], timeout): 0 for name in settings.run.sensor_nodes}
        self._clock = node.output(topics.CLOCK)
        self._map, self._fresh, self._awaits = started_with.run.map, True, False
        self._time = 0  # of the last clock, in its run

    @property
    def clock(self) -> int:
        return self._time + self._node.epoch

    def wait_until_ready(self) -> None:
        for chain in (self._chain, self._map_server, *self._readers):
            chain.wait_until_ready()
        if self._node.ros.count_publishers(self._clock.publisher.topic_name) > 1:
            self._node.log.warning(
                "something else publishes the clock here; give each simulation a namespace or a domain"
            )

    def begin(self, settings: Settings, at: int, rewind: bool = False) -> None:
        """Have the nodes start afresh at the run's time `at`. The clock goes on, or goes back to 0."""
        # It skips a control period, so that a stack's timer fires at once, and lands on the periods' grid.
        period = to_ns(settings.stack.control_period if settings.stack.lockstep else settings.run.step)
        clock = 0 if self._fresh or rewind else (self.clock // period + 2) * period
        self._node.epoch, self._time = clock - at, at
        self.keep_up_with_wall()
        begin = Begin(tuple(item for item in settings.values().items() if self._started_with[item[0]] != item[1]))
        if begin.changes or not self._fresh:
            chains = [self._chain, *self._readers, *([self._map_server] if settings.run.map != self._map else [])]
            for chain in chains:
                chain.send(begin)
            for chain in chains:
                chain.receive()
        self._map, self._fresh = settings.run.map, False
        self._map_timer, self._readers = Periodic(_MAP_RATE), dict.fromkeys(self._readers, 0)

    def rewind(self) -> None:
        self._node.epoch = -self._time
        self.publish_clock(self._time)

    def keep_up_with_wall(self) -> None:
        if self._node.settings.stack.stamps == "wall" and (behind := time.time_ns() - self.clock) > _WALL_SLACK:
            self._node.epoch += behind

    def send(self, tick: Tick) -> None:
        self._awaits = bool(tick.flags & AWAITS)
        self._chain.send(tick)

    def receive(self) -> Tick:
        for _ in range(int(self._node.settings.stack.stack_timeout / _REPEAT) + 1 if self._awaits else 0):
            with self._node.spinner.attentive():
                if self._chain.answered(_REPEAT):
                    break
            self.publish_clock(self._time)
        return self._chain.receive()

    def publish_clock(self, now: int) -> None:
        self._time = now
        self._clock.publish(views.clock, now)

    def hand_round(self, frame: Frame) -> None:
        for reader, due in self._readers.items():
            if frame.time >= due:
                self._readers[reader] = reader(frame._replace(samples=()))
        if self._map_timer.due(frame.time):
            self._map_server(frame.time)
