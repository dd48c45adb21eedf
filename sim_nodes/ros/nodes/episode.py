"""One run in the graph, from its first frame to its verdict, with the holds in which it waits for a stack."""

import contextlib
import math
import time

from sim_nodes.core.clock import Pacer
from sim_nodes.core.errors import ScenarioAbortedError, StackLostError
from sim_nodes.recording.outputs import Outputs
from sim_nodes.recording.recorder import Recorder
from sim_nodes.recording.result import Result
from sim_nodes.road.lanes import Pose
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.links import Links
from sim_nodes.ros.nodes.operator import Operator
from sim_nodes.ros.nodes.stack_requests import StackRequests
from sim_nodes.ros.nodes.stack_states import StackStates
from sim_nodes.ros.nodes.topic_values import TopicValues
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.simulation import step
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.publishers.world import WorldPublisher
from sim_nodes.simulation.records import AWAITS, HELD, LOCKED, SILENT, Frame
from sim_nodes.simulation.run import Run
from sim_nodes.simulation.sensors import new_scheduler
from sim_nodes.simulation.stages import LocalStages
from sim_nodes.simulation.state import new_state

_STANDING = 0.01  # m/s
_NOTICE = 0.5  # The log names what we wait for after this many seconds.


def rehearse(model: Model) -> None:
    """Raise now what would end the graph once the run had begun: a stage or an entity that the map cannot take."""
    new_scheduler(model.map, model.settings, model.settings.run.sensor_nodes)
    with contextlib.suppress(ScenarioAbortedError):  # That would be the run's verdict.
        step.place_entities(model, new_state(model, LocalStages(model), lambda _: None))


class Episode:
    """Making one checks the scenario and touches nothing, so a bad one leaves the run before it going."""

    def __init__(self, node: SimNode, links: Links, model: Model) -> None:
        self.model = model
        self.state = new_state(model, links, node.log.info)
        self._node = node
        self._links = links
        self._settings = model.settings
        self._world = self.state.world
        self._files = contextlib.ExitStack()
        self._operator: Operator | None = None
        self._is_prepared = False
        self._is_holding = False
        self._was_on_trajectory = False
        self._route: tuple[Pose, ...] = ()
        self._awaited = ""
        self._awaited_since = 0.0
        self.pace_afresh()

    @property
    def outcome(self) -> Outcome | None:
        return self.state.outcome

    @property
    def waiting_for(self) -> str:
        return self._awaited if self._is_holding else ""

    def open(self, outputs: Outputs) -> None:
        model = self.model
        self._recorder = self._files.enter_context(Recorder(outputs, model))
        if "record" in outputs.paths:  # A bag takes its messages from sensors of its own, which repeat the nodes' work.
            self.state.sensors = new_scheduler(model.map, model.settings, model.settings.run.sensor_nodes)
        self._run = Run(model, self.state, [self._recorder])

    def begin(self, rewind: bool) -> None:
        node = self._node
        if stack := self.state.stack:
            self._stack_states = node.kept("stack states", lambda: StackStates(node))
            self._values = TopicValues(node, stack.topics, self.state.input_log)
            self._requests = StackRequests(node, stack.topics, self.state)
            self._operator = Operator(node, stack, lambda: self._links.clock)
        self._begin_stages(rewind)
        self._publish(self._run.start())

    def pace_afresh(self) -> None:
        """Count the pace from now. A hold goes at real time or less."""
        factor = self._node.settings.pace.real_time_factor
        self._node.spinner.allow_polling(factor == 0 and self._settings.run.driver == "builtin")
        self._pacer = Pacer(min(factor or 1.0, 1.0) if self._is_holding else factor)
        self._paced = 0

    def delay(self) -> float:
        """Return the wall seconds until the next tick is due."""
        return self._pacer.delay(self._paced)

    def advance(self) -> None:
        self._links.keep_up_with_wall()
        self._paced += self.model.step
        if self._operator and self.state.stack and not self.outcome:
            try:
                self._attend(self._operator, self.state.stack)
            except StackLostError as error:
                step.end(self.state, ("error", str(error)))
                self._is_holding = False
        frame = step.hold(self.model, self.state) if self._is_holding else self._run.tick()
        if self._operator and not self._is_holding:
            self._deliver_requests()
        if frame:
            self._publish(frame)

    def end(self, verdict: str, reason: str) -> Result:
        if self._operator:
            self._values.close()
            self._requests.close()
        with self._files:
            return self._recorder.result(verdict, reason)

    def _attend(self, operator: Operator, stack: OutsideStack) -> None:
        """Give the operator what the last tick has brought, and start or end a hold."""
        settings = self._settings.stack
        state = self.state
        world = self._world
        period = self.model.control_period
        lag = 0 if state.first_deadline is None else 2 * period
        self._stack_states.update(self._links.clock, lag)
        stack.reported = self._stack_states.reported
        self._values.update(self._links.clock, lag, self._is_holding)

        if not self._is_prepared and not self.model.has_ego:
            self._is_prepared = True
            operator.wait_for(self._values.missing_publishers)
            self._hold()
        if not self._is_prepared and world.ego_present:
            self._is_prepared = True
            if stack.expects_goal or settings.lockstep or settings.wait_for_stack:
                operator.prepare(world.pose(world.ego) if self.model.scenario else None)
                self._hold()
        if self._is_holding and (awaited := self._requests.poll("engage_timeout")):
            self._notice(awaited)  # A module must be in manual mode before it has a route.
            return
        if stack.route is not self._route and stack.route:
            self._route = stack.route
            state.first_deadline = None
            operator.send(stack.route)
            if abs(world.entities["speed"][world.ego]) < _STANDING:  # An ego that is under way cannot be frozen.
                self._hold()
        on_trajectory = world.ego in world.followers
        if self._was_on_trajectory and not on_trajectory:
            operator.hand_back()
        self._was_on_trajectory = on_trajectory

        if not operator.poll():
            self._notice(operator.waiting_for)
        elif self._is_holding and (awaited := self._values.awaited()):
            self._notice(awaited)
        elif self._is_holding:
            self._values.end_hold()
            self._release(settings.lockstep and operator.engaged)
        elif settings.lockstep and operator.engaged and state.first_deadline is None:
            state.first_deadline = world.time + period

    def _deliver_requests(self) -> None:
        """Send what the storyboard has asked for in this tick, even if it has also called the run a success."""
        if self.outcome and self.outcome[0] != "success":
            return
        try:
            self._requests.flush()
        except StackLostError as error:
            step.end(self.state, ("error", str(error)))
            self.state.outcome = "error", str(error)  # It outranks a success of the same tick.

    def _hold(self) -> None:
        self._is_holding = True
        self.pace_afresh()

    def _release(self, lockstep: bool) -> None:
        if lockstep:
            # One period is a rehearsal. The gear that comes with its command is then in, whatever the timing.
            self._resume(HELD)
            step.hold(self.model, self.state, LOCKED | AWAITS | SILENT)
            self.state.first_deadline = self._world.time
        self._resume()
        self._is_holding = False
        self.pace_afresh()

    def _resume(self, flags: int = 0) -> None:
        self._begin_stages()
        self._publish(step.resume(self.model, self.state, flags))

    def _begin_stages(self, rewind: bool = False) -> None:
        self._links.begin(self._settings, self._world.time, rewind)
        self._outputs = WorldPublisher(self._node, self.model, self.state)

    def _publish(self, frame: Frame) -> None:
        self.frame = frame
        if self._operator and frame.ego:
            self._operator.commanded = frame.ego.status.commanded
        self._outputs.publish(frame)
        self._links.hand_round(frame)
        if self.state.flags & SILENT:
            return
        if self._settings.stack.lockstep:
            # A stack that is starting up is busy with that, and nothing rests on when it answers.
            self._links.release(frame.time, in_turn=bool(self._operator and self._operator.engaged))
        else:
            self._links.publish_clock(frame.time)

    def _notice(self, waiting_for: str) -> None:
        if waiting_for != self._awaited:
            self._awaited = waiting_for
            self._awaited_since = time.monotonic()
        elif time.monotonic() > self._awaited_since + _NOTICE:
            self._node.log.info(f"waiting for {waiting_for}")
            self._awaited_since = math.inf
