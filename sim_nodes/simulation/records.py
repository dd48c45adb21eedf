"""The records that stages exchange. Arrays in a record are never changed once it is sent."""

from typing import NamedTuple

from sim_nodes.controllers.ego_driver.driver import Decision
from sim_nodes.core.packing import Packer
from sim_nodes.core.tables import Array, Table, dtype_of
from sim_nodes.sensors.gnss.receiver import GNSS_FIX
from sim_nodes.sensors.imu.errors import IMU_SAMPLE
from sim_nodes.vehicle.commands import AckermannCommand, Command, ControlCommand, Gear, Placement, SpeedCommand
from sim_nodes.vehicle.controls import VehicleStatus
from sim_nodes.vehicle.motion import ModelInput, ModelOutput, Motion
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.four_wheel import FourWheelState
from sim_nodes.vehicle.port_hamiltonian.ports import Port
from sim_nodes.world.entities import CONTROL, ENTITY, Entity, Scene
from sim_nodes.world.trajectory.follower import TrajectorySample

# The flags of a tick.
HELD = 1  # the world waits for a stack, with the ego at rest
LOCKED = 2  # in lockstep with a stack
AWAITS = 4  # the ego first waits for the command that is stamped with the tick's start
SILENT = 8  # it ends between two control periods, so neither clock nor state is published
SHADOWED = 16  # the override goes unreported, so that a stack stays engaged and can take over at once
RESUMES = 32  # it places the ego at the end of a hold, and not at the start of a run


class ExternalInputs(NamedTuple):
    """All that reaches the ego from outside in one tick, which is what a replay needs."""

    order: ControlCommand | None  # the one that counts, in its gear
    placement: Placement | None
    ports: tuple[Port, ...]
    engaged: bool
    panel: VehicleStatus  # as the levers stand
    commanded_at: int | None = None  # the time of a stack's last command


class EgoReport(NamedTuple):
    motion: Table[Motion]
    command: Command  # the one that it obeyed
    steering: float
    books: Books | None
    panel: VehicleStatus
    on_road: Table[Motion] | None = None  # the motion with its tilt, if `motion` is levelled
    outside: ExternalInputs | None = None  # if it is not as in the tick before
    commanded_at: int | None = None  # the time of a stack's last command, unless the ego is disengaged


class Tick(NamedTuple):
    """One tick on its way through the stages. `start` and `end` are equal once, to place the ego when a run begins."""

    start: int
    end: int
    ego_present: bool  # without an ego the stages only pass the tick on
    placement: Placement | None
    override: Array | None = None  # the ego's trajectory at the end of each sub-step, in place of its model
    scene: Scene | None = None  # at `start`, for the driver
    decision: Decision | None = None
    ego: EgoReport | None = None
    imu: Array | None = None
    flags: int = 0
    friction: float = 1.0  # the road-wide factor on the tyres' friction
    extra_imus: tuple[Array, ...] = ()
    gnss: Array | None = None


SensorChanges = tuple[tuple[str, str], ...]  # These are the settings that a scenario has changed, with their values.


class Frame(NamedTuple):
    """Everything about the end of one tick: what observers are given."""

    time: int
    names: tuple[str, ...]
    entities: Table[Entity]
    ego_row: int  # It is the ego's row in `names` and `entities`, or -1 if the run has none.
    signals: Array
    ego: EgoReport | None
    imu: Array | None
    extra_imus: tuple[Array, ...] = ()
    gnss: Array | None = None
    collisions: int = 0  # this and the next count from the start of the run
    lane_changes: int = 0
    sensor_changes: SensorChanges = ()


class Begin(NamedTuple):
    """Tells every node to start afresh, with these settings changed from those that it was started with."""

    changes: tuple[tuple[str, object], ...]


PACKER = Packer(
    [
        Begin,
        Frame,
        Scene,
        Decision,
        Tick,
        EgoReport,
        ModelInput,
        ModelOutput,
        State,
        Books,
        Command,
        Gear,
        Placement,
        FourWheelState,
        Port,
        VehicleStatus,
        ExternalInputs,
        SpeedCommand,
        AckermannCommand,
    ],
    [dtype_of(Motion), ENTITY, CONTROL, IMU_SAMPLE, GNSS_FIX, dtype_of(TrajectorySample)],
)
