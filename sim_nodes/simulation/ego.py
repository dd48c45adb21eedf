"""The stage of `ego_vehicle`: it owns the ego's state, picks the command, and steps the vehicle model."""

from typing import Any

from sim_nodes.core.clock import SECOND, to_ns, to_seconds
from sim_nodes.core.jit import Row, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.road.lanes import Pose
from sim_nodes.simulation.records import HELD, RESUMES, SHADOWED, EgoReport, ExternalInputs, Tick
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.vehicle_models import VehicleStep, slope_gravity
from sim_nodes.vehicle import commands
from sim_nodes.vehicle.commands import Command, ControlCommand, Gear, Placement, SpeedController, gear_for
from sim_nodes.vehicle.controls import Controls, Source, VehicleStatus
from sim_nodes.vehicle.kinematic import MAX_STEERING
from sim_nodes.vehicle.levelling import levelled
from sim_nodes.vehicle.motion import ModelInput, ModelOutput, Motion, move_to, spread_times
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.ports import Port
from sim_nodes.vehicle.settings import KINEMATIC_MODELS


class Ego:
    """Commands and poses from outside take effect at the next tick, and outrank the built-in driver."""

    def __init__(self, settings: Settings, model: VehicleStep, controls: Controls | None = None) -> None:
        self._model, self._run = model, settings.run
        self._substeps, self._max_steering = settings.run.substeps, settings.vehicle.max_steer_angle
        self._timeout = to_ns(settings.commands.command_timeout)
        gravity = slope_gravity(settings)
        self._speed_controller = SpeedController(settings.vehicle.wheel_base, self._max_steering, gravity)
        self.controls = controls or Controls(settings.commands.initial_engage_state)
        self.steering, self._aloft = 0.0, False
        self.ports: tuple[Port, ...] = ()  # forces from outside, which hold until they are replaced
        self.recorded: ExternalInputs | None = None  # in a replay, this takes the place of all of these
        self._outside: ExternalInputs | None = None
        self._state: Any = None
        self._last = self._last_level = new_table(Motion, 0)
        self._obeyed = Command(0.0, 0.0, Gear.PARK)
        self._own_gear = False  # the gear is our choice, and not the lever's
        self._placement: Placement | None = None

    @property
    def time(self) -> int:
        return self.controls.time

    def command(self, source: Source, order: ControlCommand) -> str:
        """Take a command from outside. Return a warning if it had to be clipped."""
        # Autoware's models have limits of their own, or none.
        unlimited = isinstance(order, Command) and self._run.model in KINEMATIC_MODELS
        order, warning = commands.clip_command(order, MAX_STEERING if unlimited else self._max_steering)
        self.controls.take(source, order)
        return warning

    def place(self, placement: Placement) -> None:
        self._placement = commands.checked(placement)

    def __call__(self, tick: Tick) -> EgoReport:
        if tick.start == tick.end:
            self._state = self._outside = None
            if not tick.flags & RESUMES:  # The command that ended a hold may be the only one that ever comes.
                self.controls.forget()
        if tick.start != self.controls.time:
            self.controls.set_clock(tick.start)
        outside = self.recorded or self._gather(tick)
        placement = tick.placement or outside.placement
        if placement is not None:
            self._obeyed, self._speed_controller.integral = Command(0.0, 0.0, gear_for(placement.speed)), 0.0
        if tick.override is not None:
            return self._report(tick, *self._overridden(tick, tick.override, placement), outside)
        if self._aloft and placement is None:  # a trajectory has left it off the ground, where no model can drive
            placement = _placement_at(self._last[0])
        substeps = self._substeps if tick.end > tick.start else 0
        if tick.flags & HELD or not outside.engaged:
            placement = self._at_rest(placement)
        elif substeps:
            self._obeyed = self._pick(tick, placement, outside)
        given = self._state, self._last, placement, self._obeyed, tick.start, tick.end, substeps
        output = self._model(ModelInput(*given, outside.ports, tick.friction))
        self._state, self.steering, self._aloft = output.state, output.steering, False
        outside = outside._replace(ports=outside.ports + output.ports) if output.ports else outside
        return self._report(tick, output.motion, output.books, outside)

    def _gather(self, tick: Tick) -> ExternalInputs:
        # A stack echoes the pose that we initialise it with, and a scenario's ego must not move for that.
        placement, self._placement = None if tick.flags & HELD and self._run.scenario else self._placement, None
        controls = self.controls
        order = controls.pick(self._timeout)
        return ExternalInputs(order, placement, self.ports, controls.engaged, controls.status(), controls.commanded_at)

    def _report(self, tick: Tick, motion: Table[Motion], books: Books | None, outside: ExternalInputs) -> EgoReport:
        self.controls.time = tick.end
        self._last = motion[-1:]
        panel, overridden = outside.panel, tick.override is not None
        if self._own_gear or overridden:
            manual = panel.manual or (overridden and not tick.flags & SHADOWED)
            panel = VehicleStatus(int(self._obeyed.gear), panel.turn, panel.hazard, manual, panel.commanded)
        news = None
        if outside != self._outside and tick.end > tick.start:
            news = self._outside = outside
        commanded_at = outside.commanded_at if outside.engaged else None
        if self._run.consider_pose_by_road_slope:
            return EgoReport(motion, self._obeyed, self.steering, books, panel, None, news, commanded_at)
        level = levelled(motion, self._last_level)
        self._last_level = level[-1:]
        return EgoReport(level, self._obeyed, self.steering, books, panel, motion, news, commanded_at)

    def _at_rest(self, placement: Placement | None) -> Placement | None:
        self._obeyed, self._own_gear = commands.stop(self._obeyed.steering, 0.0), False
        if placement is None and self._last["velocity"][0, 0] != 0:
            placement = _placement_at(self._last[0])
        return placement._replace(speed=0.0) if placement else None

    def _overridden(
        self, tick: Tick, samples: Array, placement: Placement | None
    ) -> tuple[Table[Motion], Books | None]:
        """Move as the samples say, and put the model where they end, which books the energy as an override."""
        before = self._put_model(placement, tick.start) if placement else None
        motion = new_table(Motion, len(samples) + 1)
        motion[:1] = before.motion if before else self._last
        _trace(motion, samples, tick.start, tick.end)
        self._obeyed = Command(0.0, 0.0, Gear.REVERSE if samples["speed"][-1] < 0 else Gear.DRIVE)
        after = self._put_model(_placement_at(motion[-1]), tick.end)
        self._aloft = abs(after.motion["position"][0, 2] - samples["z"][-1]) > 1e-4
        return motion, before.books.then(after.books) if before and before.books else after.books

    def _put_model(self, placement: Placement, time: int) -> ModelOutput:
        output = self._model(ModelInput(self._state, self._last, placement, self._obeyed, time, time, 0))
        self._state, self.steering = output.state, output.steering
        return output

    def _pick(self, tick: Tick, placement: Placement | None, outside: ExternalInputs) -> Command:
        order, panel = outside.order, outside.panel
        if order is None and tick.decision is not None and not panel.manual:
            order = commands.clip_command(tick.decision.command, self._max_steering)[0]
        if isinstance(order, Command):
            self._own_gear = order.speed is None  # a stack's command always has a speed
            return order
        self._own_gear = order is not None
        last = self._last[0]
        speed = placement.speed if placement else float(last["velocity"][0])
        if order is not None:
            dt = to_seconds(tick.end - tick.start)
            return self._speed_controller.update(order, speed, float(last["euler"][1]), self._obeyed, dt)
        return commands.stop(self._obeyed.steering, speed) if panel.commanded or panel.manual else self._obeyed


def _placement_at(row: Row) -> Placement:
    x, y, z = row["position"].tolist()
    return Placement(x, y, z, float(row["euler"][2]), float(row["velocity"][0]))


@kernel
def _trace(motion: Table[Motion], samples: Array, start: int, end: int) -> None:
    spread_times(motion, start, end)
    for n in range(len(samples)):
        at, h = samples[n], (motion[n + 1].time - motion[n].time) / SECOND
        move_to(
            motion[n + 1], motion[n], h, Pose(at.x, at.y, at.z, at.roll, at.pitch, at.heading), (at.vx, at.vy, at.vz)
        )
