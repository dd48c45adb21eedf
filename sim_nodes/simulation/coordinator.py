"""The tick: the one sequence that runs the stages, in this process or across nodes."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from sim_nodes.core.clock import to_ns, to_seconds
from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.tables import copy_table
from sim_nodes.evaluation.evaluator import EgoTick
from sim_nodes.scenario.frame_times import FrameTimes
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.simulation.director import Director
from sim_nodes.simulation.records import AWAITS, HELD, LOCKED, RESUMES, SHADOWED, SILENT, Frame, Tick
from sim_nodes.simulation.stages import Stage
from sim_nodes.vehicle.motion import pose_of

Observer = Callable[[Frame], None]
_RATES = ["speed", "speed_y", "speed_z", "acceleration", "acceleration_y", "acceleration_z"]


@runtime_checkable
class Watcher(Protocol):
    """An observer that needs more of the run than its frames."""

    def watch(self, director: Director) -> None: ...


class Chain(Protocol):
    """The stages after the coordinator. Sending and receiving are apart, so that it can work while nodes do."""

    def send(self, tick: Tick) -> None: ...

    def receive(self) -> Tick: ...


class LocalChain:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages

    def send(self, tick: Tick) -> None:
        for stage in self.stages:
            tick = stage(tick)
        self._tick = tick

    def receive(self) -> Tick:
        return self._tick


class Coordinator:
    def __init__(self, director: Director, chain: Chain, observers: Sequence[Observer]) -> None:
        self._director = director
        self._world = director.world
        self._chain = chain
        self._observers = observers
        self._controllers = director.controllers
        settings = director.settings
        self._substeps, self._period = settings.run.substeps, to_ns(settings.stack.control_period)
        self._level = not settings.run.consider_pose_by_road_slope
        self._stage_time = 0  # ahead of the world's during a hold
        self.outcome: Outcome | None = None
        self.first_deadline: int | None = None  # from then on, the ego awaits a command each control period
        self.flags = 0  # of the last tick
        self._states: dict[str, str] = {}
        self._frame_times = director.play.frame_times if director.play else FrameTimes()
        for observer in observers:
            if isinstance(observer, Watcher):
                observer.watch(director)

    def start(self) -> Frame:
        """Place every entity and return the frame at time 0."""
        outcome: Outcome | None
        try:
            outcome = self._director.start()
        except ScenarioAbortedError as error:
            outcome = "error", str(error)
        frame = self._exchange(Tick(0, 0, self._world.ego_present, self._world.take_ego_placement()))
        self._show(frame)
        self.end(outcome)
        return frame

    def end(self, outcome: Outcome | None) -> None:
        """End the run, unless it has ended or there is no outcome. Its criteria may turn a success into a failure."""
        if outcome and not self.outcome:
            self.outcome = self._director.conclude(outcome)

    def tick(self) -> Frame | None:
        """Take the world one step on and return the new frame, unless the run ends now, with an `outcome`."""
        began = time.perf_counter()
        if self.decide():
            return None
        decided = time.perf_counter()
        try:
            frame = self._exchange(self._next_tick())
        except ScenarioAbortedError as error:
            self.end(("error", str(error)))
            return None
        moved = time.perf_counter()
        self._show(frame)
        if self._frame_times.is_read:
            self._frame_times.add(decided - began, moved - decided, time.perf_counter() - moved)
            self._director.journal.add("frame_times", seconds=dict(self._frame_times.seconds))
        return frame

    def decide(self) -> Outcome | None:
        """The first part of a tick: let the scenario act on the world as it is."""
        if (stack := self._director.stack) and stack.reported != self._states:
            self._states = stack.reported
            self._director.journal.add("states", states=stack.reported)
        try:
            self.end(self.outcome or self._director.update())
        except ScenarioAbortedError as error:
            self.end(("error", str(error)))
        return self.outcome

    def hold(self, flags: int = 0) -> Frame:
        """Let a step pass for the clock and the sensors alone. The ego stands, and the observers see nothing of it."""
        world = self._world
        start = self._stage_time
        tick = self._pass(
            Tick(start, start + world.step, world.ego_present, world.take_ego_placement(), flags=HELD | flags)
        )
        if tick.ego is not None and tick.ego.motion["jump"][0] and not self._director.settings.run.scenario:
            # The jump has come from `initialpose`.
            self._director.editor.set_state(world.names[world.ego], pose_of(tick.ego.motion[-1]), 0.0)
            world.take_ego_placement()
        return self._frame(tick)

    def resume(self, flags: int = 0) -> Frame:
        """End a hold: show stages that have started afresh the world as it is."""
        world = self._world
        self._director.journal.add("resume")
        placement = world.ego_placement() if world.ego_present else None
        tick = Tick(world.time, world.time, world.ego_present, placement, flags=RESUMES | flags)
        return self._frame(self._pass(tick))

    def _next_tick(self) -> Tick:
        world = self._world
        start = world.time
        end = world.time + world.step
        if not world.ego_present:
            return Tick(start, end, False, None)
        override = self._controllers.ego_override(self._substeps)
        scene = self._controllers.scene_for_ego() if self._director.stack is None else None
        placement = world.take_ego_placement()
        flags = self._lockstep(start, end)
        if override is not None and world.ego not in world.followers:
            flags |= SHADOWED
        return Tick(start, end, True, placement, override, scene, friction=world.friction_scale, flags=flags)

    def _lockstep(self, start: int, end: int) -> int:
        if (first := self.first_deadline) is None:
            return 0
        awaits = start >= first and (start - first) % self._period == 0
        return LOCKED | (AWAITS if awaits else 0) | (SILENT if (end - first) % self._period else 0)

    def _pass(self, tick: Tick) -> Tick:
        self._chain.send(tick)
        return self._chain.receive()

    def _exchange(self, tick: Tick) -> Frame:
        world = self._world
        is_driven = tick.override is None
        self._chain.send(tick)
        world.collisions.begin(world.entities)
        if tick.end > tick.start:
            self._controllers.advance(tick.end)
        tick = self._chain.receive()
        ego_tick = None
        if (ego := tick.ego) is not None:
            motion = ego.motion if ego.on_road is None else ego.on_road
            world.follow_ego(motion, tick.decision.control if tick.decision else None, tick.placement is not None)
            ego_tick = EgoTick(motion, is_driven, ego.commanded_at, ego.panel.commanded)
            if self._director.stack:
                self._director.stack.turn_lever = ego.panel.turn
        world.collisions.check(world.entities, to_seconds(tick.end - tick.start))
        self._director.evaluator.update(tick.start, ego_tick)
        return self._frame(tick)

    def _show(self, frame: Frame) -> None:
        for observer in self._observers:
            observer(frame)

    def _frame(self, tick: Tick) -> Frame:
        world = self._world
        entities = copy_table(self._world.entities)
        self._stage_time = tick.end
        self.flags = tick.flags
        if self._level:
            entities["roll"] = entities["pitch"] = 0.0
        if tick.flags & HELD:
            for column in _RATES:
                entities[column] = 0.0
        return Frame(
            tick.end,
            world.names,
            entities,
            world.signals,
            tick.ego,
            tick.imu,
            tick.extra_imus,
            tick.gnss,
            world.collisions.count,
            world.lane_changes,
            self._director.sensor_changes,
        )
