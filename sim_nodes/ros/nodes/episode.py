"""One run in the graph, from its first frame to its verdict, with the holds in which it waits for a stack."""

import contextlib
import time

from sim_nodes.core.clock import Pacer, to_ns
from sim_nodes.core.errors import ScenarioAbortedError, StackLostError
from sim_nodes.messages.graph import OutputSettings
from sim_nodes.messages.publishers.world import WorldPublisher
from sim_nodes.recording.recorder import Recorder
from sim_nodes.recording.result import Result
from sim_nodes.road.lanes import Pose
from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.links import Links
from sim_nodes.ros.nodes.operator import Operator
from sim_nodes.ros.nodes.stack_states import StackStates
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.simulation.coordinator import Coordinator
from sim_nodes.simulation.director import Director
from sim_nodes.simulation.models import vehicle_model
from sim_nodes.simulation.records import AWAITS, HELD, LOCKED, SILENT, Frame
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.sources import Script
from sim_nodes.simulation.stages import sensor_stages

_STANDING = 0.01  # m/s
_NOTICE = 0.5  # s of waiting for one thing before the log says so


def rehearse(settings: Settings, script: Script | None) -> None:
    """Raise now what would end the graph once the run had begun: a stage or an entity that the map cannot take."""
    road_map = load_map(settings.run.map)
    vehicle_model(road_map, settings)
    sensor_stages(road_map, settings)
    with contextlib.suppress(ScenarioAbortedError):  # which is that run's verdict
        Director(road_map, settings, script, lambda _: None).start()


class Episode:
    """Making one checks the scenario and touches nothing, so a bad one leaves the run before it going."""

    def __init__(self, node: SimNode, links: Links, settings: Settings, script: Script | None) -> None:
        self._node, self._links, self._settings, self._script = node, links, settings, script
        self.director = Director(load_map(settings.run.map), settings, script, node.log.info)
        self._world, self._period = self.director.world, to_ns(settings.stack.control_period)
        self._files = contextlib.ExitStack()
        self._operator: Operator | None = None
        self._prepared = self._holding = self._was_on_trajectory = False
        self._route: tuple[Pose, ...] = ()
        self._noticed = "", 0.0
        self.pace_afresh()

    @property
    def outcome(self) -> Outcome | None:
        return self._coordinator.outcome

    @property
    def waiting_for(self) -> str:
        return self._operator.waiting_for if self._operator and self._holding else ""

    def open(self, outputs: OutputSettings) -> None:
        self._recorder = self._files.enter_context(Recorder(outputs, self._settings, self._script, self._world.map))
        self._coordinator = Coordinator(self.director, self._links, [self._recorder])

    def begin(self, rewind: bool) -> None:
        node, stack = self._node, self.director.stack
        if stack:
            self._states = node.kept("stack states", lambda: StackStates(node))
            self._operator = Operator(node, stack, lambda: self._links.clock)
        self._begin_stages(rewind)
        self._publish(self._coordinator.start())

    def pace_afresh(self) -> None:
        """Count the pace from now. A hold goes at real time or less."""
        factor = self._settings.pace.real_time_factor
        self._pacer, self._paced = Pacer(min(factor or 1.0, 1.0) if self._holding else factor), 0

    def delay(self) -> float:
        """Return the wall seconds until the next tick is due."""
        return self._pacer.delay(self._paced)

    def advance(self) -> None:
        self._links.keep_up_with_wall()
        self._paced += self._world.step
        if self._operator and self.director.stack and not self.outcome:
            try:
                self._attend(self._operator, self.director.stack)
            except StackLostError as error:
                self._coordinator.end(("error", str(error)))
                self._holding = False
        if frame := self._coordinator.hold() if self._holding else self._coordinator.tick():
            self._publish(frame)

    def end(self, verdict: str, reason: str) -> Result:
        with self._files:
            return self._recorder.result(verdict, reason)

    def _attend(self, operator: Operator, stack: OutsideStack) -> None:
        """Give the operator what the last tick has brought, and start or end a hold."""
        settings, coordinator = self._settings.stack, self._coordinator
        self._states.update(self._links.clock, 0 if coordinator.first_deadline is None else 2 * self._period)
        stack.reported = self._states.reported
        if not self._prepared and self._world.ego_present:
            self._prepared = True
            if stack.expects_goal or settings.lockstep or settings.wait_for_stack:
                operator.prepare(self._world.pose(0) if self._script else None)
                self._hold()
        if stack.route is not self._route and stack.route:
            self._route, coordinator.first_deadline = stack.route, None
            operator.send(stack.route)
            if abs(self._world.entities["speed"][0]) < _STANDING:  # one that is under way cannot be frozen
                self._hold()
        on_trajectory = 0 in self._world.followers
        if self._was_on_trajectory and not on_trajectory:
            operator.hand_back()
        self._was_on_trajectory = on_trajectory
        if not operator.poll():
            self._notice(operator.waiting_for)
        elif self._holding:
            self._release(settings.lockstep and operator.engaged)
        elif settings.lockstep and operator.engaged and coordinator.first_deadline is None:
            coordinator.first_deadline = self._world.time + self._period

    def _hold(self) -> None:
        self._holding = True
        self.pace_afresh()

    def _release(self, lockstep: bool) -> None:
        coordinator = self._coordinator
        if lockstep:
            # One period as a rehearsal. The gear that comes with its command is then in, whatever the timing.
            self._begin_stages()
            self._publish(coordinator.resume(HELD))
            coordinator.hold(LOCKED | AWAITS | SILENT)
            coordinator.first_deadline = self._world.time
        self._begin_stages()
        self._publish(coordinator.resume())
        self._holding = False
        self.pace_afresh()

    def _begin_stages(self, rewind: bool = False) -> None:
        self._links.begin(self._settings, self._world.time, rewind)
        self._outputs = WorldPublisher(self._node, self.director)

    def _publish(self, frame: Frame) -> None:
        self.frame = frame
        if self._operator and frame.ego:
            self._operator.commanded = frame.ego.panel.commanded
        self._outputs.publish(frame)
        self._links.hand_round(frame)
        if not self._coordinator.flags & SILENT:
            self._links.publish_clock(frame.time)

    def _notice(self, waiting_for: str) -> None:
        what, since = self._noticed
        if waiting_for != what:
            self._noticed = waiting_for, time.monotonic()
        elif time.monotonic() > since + _NOTICE:
            self._node.log.info(f"waiting for {waiting_for}")
            self._noticed = what, float("inf")
