"""The base of every model that `model` can choose for the ego, and how a user's model is moved over the surface."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.ego_driver.handling import Handling
from sim_nodes.core.clock import to_seconds
from sim_nodes.core.jit import kernel
from sim_nodes.core.plugins import Plugin, blaming
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.settings import When, when_one_of
from sim_nodes.core.tables import Table, new_table
from sim_nodes.geometry.vectors import Vector, plus, scaled
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.simulation.settings import Settings
from sim_nodes.vehicle.commands import GRAVITY, Command, Gear
from sim_nodes.vehicle.motion import ModelInput, ModelOutput, Motion, begin_motion, move_on_ground
from sim_nodes.vehicle.port_hamiltonian.parameters import DEFAULT_SET, SETS
from sim_nodes.vehicle.road_contact import Grip, grip_at, road_contact_of
from sim_nodes.vehicle.settings import Performance
from sim_nodes.vehicle.transport import rates_on

VehicleStep = Callable[[ModelInput], ModelOutput]
_FASTEST = 1000.0  # In m/s or rad/s, an answer beyond this comes from a model that has diverged.


class VehicleInput(NamedTuple):
    steering: float  # It is the commanded tyre angle in rad, positive to the left.
    acceleration: float  # It is commanded in the gear's direction, in m/s². A negative one brakes.
    gear: Gear
    gravity: float  # It is the forward acceleration that the slope gives, in m/s².
    speed: float | None  # A stack may command a speed too.
    grip: float = math.inf  # Where the friction is lowered, the tyres can give at most this many m/s².


class VehicleOutput(NamedTuple):
    """The motion of `base_link` along the ground at the end of a sub-step, in the car's axes and in SI units."""

    speed: float
    yaw_rate: float
    steering: float  # It is the tyre angle to report.
    lateral_speed: float = 0.0


class VehicleModel(Plugin):
    """A subclass has a `name`, and writes `start` and `step`. It keeps its state in attributes."""

    kind = "vehicle model"
    built_in = ("sim_nodes.simulation.vehicle_models",)

    def __init__(self, run_settings: Settings) -> None:
        self.settings = run_settings.plugins.settings_of(type(self))
        self.vehicle = run_settings.vehicle  # It has `wheel_base`, `max_steer_angle` and the rest of the ego's size.
        self.random = np.random.default_rng(stream_seed(run_settings.run.seed, self.name))
        self._run_settings = run_settings

    @classmethod
    def when(cls) -> When:
        return when_one_of("model", cls.name)

    def start(self, speed: float) -> None:
        """Set the state of a car that has just been put somewhere, at this forward speed."""

    def step(self, given: VehicleInput, dt: float) -> VehicleOutput:
        """Take one sub-step of `dt` seconds. It is not called while the car stands in PARK."""
        raise NotImplementedError(f"{type(self).__name__} has no method `step`")

    def handling(self) -> Handling:
        """Return what the built-in driver is to assume. By default, the car is an ideal bicycle."""
        return Handling(
            wheel_base=self.vehicle.wheel_base,
            max_steering=self.vehicle.max_steer_angle,
            steering_rate=math.inf,
            steering_lag=self._run_settings.run.step / 2,
            understeer=0.0,
            resistance=0.0,
            gravity=slope_gravity(self._run_settings),
            max_braking=self.vehicle.performance.max_deceleration,
        )

    def grip(self, road_map: RoadMap) -> Grip:
        """Return how hard the tyres can push on this map. By default, they set no limit on a dry road."""
        settings = self._run_settings
        contact = road_contact_of(road_map, settings.plant.lane_scales())
        return Grip(contact, SETS[DEFAULT_SET].friction * gravity_of(settings), limits_when_dry=False)

    def on_map(self, road_map: RoadMap) -> VehicleStep:
        """Return what moves the ego through each tick. Our own models do that in one compiled call."""
        return _SubStepper(self, self.grip(road_map), slope_gravity(self._run_settings))


def chosen_model(settings: Settings) -> VehicleModel:
    chosen = settings.plugins.of(VehicleModel)[settings.run.model]
    with blaming(chosen):
        return chosen(settings)


def handling_of(settings: Settings) -> Handling:
    model = chosen_model(settings)
    with blaming(model):
        return Handling._make(map(float, model.handling()))


def grip_of(settings: Settings, road_map: RoadMap) -> Grip:
    """Return the ego's grip. `grip_at` gives its value at a place, under a tick's road-wide `friction`."""
    model = chosen_model(settings)
    with blaming(model):
        return model.grip(road_map)


def gravity_of(settings: Settings) -> float:
    """Return the gravity of the motion. On Earth it is Autoware's, and a 0 only takes it out of the IMU's readings."""
    gravity = settings.imu.gravity
    return GRAVITY if gravity in (0, settings.imu.specs()["gravity"].default) else gravity


def slope_gravity(settings: Settings) -> float:
    return gravity_of(settings) if settings.run.consider_acceleration_by_road_slope else 0.0


def compile_sub_stepper(road_map: RoadMap) -> None:
    grip_at(Grip(road_contact_of(road_map, {}), 1.0, False), 1.0, 0.0, 0.0, 0.0)
    _integrate(road_map.tables.surface, new_table(Motion, 2), 1, 1.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0))


class _SubStepper:
    """Asks a model for its speeds at each sub-step, and integrates them over the surface."""

    def __init__(self, model: VehicleModel, grip: Grip, gravity: float) -> None:
        self._model = model
        self._grip = grip
        self._surface = grip.contact.surface
        self._performance = model.vehicle.performance
        self._gravity = gravity

    def __call__(self, given: ModelInput) -> ModelOutput:
        motion = begin_motion(self._surface, given)
        command = given.command
        dt = to_seconds(given.end - given.start) / max(given.substeps, 1)
        last: VehicleOutput = given.state
        with blaming(self._model):
            if given.placement is not None:
                self._model.start(given.placement.speed)
                last = VehicleOutput(given.placement.speed, 0.0, 0.0)
            for n in range(1, len(motion)):
                new = last
                if command.gear != Gear.PARK or any(_twist(last)):
                    gravity = self._gravity * math.sin(motion["euler"][n - 1, 1])
                    grip = grip_at(self._grip, float(given.friction), *motion["position"][n - 1])
                    acceleration, speed = _bounded(command, self._performance, grip, last.speed)
                    wanted = VehicleInput(command.steering, acceleration, command.gear, gravity, speed, grip)
                    new = _checked(self._model.step(wanted, dt))
                _integrate(self._surface, motion, n, dt, _twist(last), _twist(new))
                last = new
        return ModelOutput(last, motion, last.steering, None)


def _bounded(command: Command, performance: Performance, grip: float, speed: float) -> tuple[float, float | None]:
    """Return the commanded acceleration and speed, within what the vehicle and the road allow."""
    top = performance.max_speed
    most = min(performance.max_acceleration, grip) if abs(speed) < top else 0.0
    acceleration = min(max(command.acceleration, -min(performance.max_deceleration, grip)), most)
    return acceleration, None if command.speed is None else min(max(command.speed, -top), top)


def _twist(output: VehicleOutput) -> Vector:
    return output.speed, output.lateral_speed, output.yaw_rate


def _checked(output: VehicleOutput) -> VehicleOutput:
    if not isinstance(output, VehicleOutput) or not all(abs(value) < _FASTEST for value in output):
        raise ValueError(f"step returned {output!r:.200}; expected a VehicleOutput of numbers below {_FASTEST:g}")
    return VehicleOutput._make(map(float, output))


@kernel
def _integrate(surface: Surface, motion: Table[Motion], n: int, dt: float, old: Vector, new: Vector) -> None:
    """Fill row n by the midpoint rule, for a twist that changes evenly from `old` to `new`."""
    before = motion[n - 1]
    start = before.position[0], before.position[1], before.euler[2]
    z = before.position[2]
    mean = scaled(plus(old, new, 1.0), 0.5)
    middle = plus(start, _rates_at(surface, start, z, mean), dt / 2)
    end = plus(start, _rates_at(surface, middle, z, mean), dt)
    dx, dy, _ = _rates_at(surface, end, z, new)
    move_on_ground(motion[n], before, dt, ground_at(surface, end[0], end[1], z), end, (dx, dy))


@kernel
def _rates_at(surface: Surface, pose: Vector, z: float, twist: Vector) -> Vector:
    return rates_on(ground_at(surface, pose[0], pose[1], z), pose[2], twist)
