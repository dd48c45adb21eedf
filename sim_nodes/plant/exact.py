"""The two plants that drive the ego, a step at a time."""

import abc
import math
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidCommandError, InvalidSettingError
from sim_nodes.core.tables import Array, new_table
from sim_nodes.plant import rollouts
from sim_nodes.plant.form import Contacts, Parts, Rates, axle_contacts, parts_of, rates_of
from sim_nodes.plant.steps import (
    Car,
    Rollout,
    Step,
    checked_gear,
    checked_load,
    checked_state,
    checked_step,
    parameters_of,
    require_finite,
)
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import ground_at
from sim_nodes.vehicle.commands import Gear, Placement, checked
from sim_nodes.vehicle.motion import Motion
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.exact_step import State, exact_step, frame_on, loaded_axles
from sim_nodes.vehicle.port_hamiltonian.four_wheel import SCRATCH, FourWheelState, four_wheel_step
from sim_nodes.vehicle.port_hamiltonian.four_wheel_plant import FourWheelPlant
from sim_nodes.vehicle.port_hamiltonian.ports import NO_LOAD, Port, wrench
from sim_nodes.vehicle.port_hamiltonian.road_contact import flat_contact, road_contact_of
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, Input
from sim_nodes.vehicle.port_hamiltonian.settings import FRICTION_SCALE
from sim_nodes.vehicle.port_hamiltonian.single_track_plant import SingleTrackPlant
from sim_nodes.vehicle.port_hamiltonian.wheels import corners_at, masses, wheels_at

_State = TypeVar("_State", State, FourWheelState)


class _Exact(abc.ABC, Generic[_State]):
    _kind: type[_State]
    _model: Any
    _loop: Any

    def __init__(
        self,
        parameters: Car = "sedan",
        road_map: RoadMap | None = None,
        *,
        lane_friction: Mapping[str, float] | None = None,
        friction_scale: float = 1.0,
        slope_gravity: bool = True,
    ) -> None:
        scales = {k: FRICTION_SCALE.check(f"lane_friction of lane {k}", v) for k, v in (lane_friction or {}).items()}
        if road_map is None and scales:
            raise InvalidSettingError("lane_friction: flat ground has no lanes; give a road_map")
        self.parameters = parameters_of(parameters)
        self._contact = flat_contact() if road_map is None else road_contact_of(road_map, scales)
        self._plant = self._model(self.parameters, self._contact, slope_gravity)
        self._p = self._plant.record
        self._friction, self._gravity = FRICTION_SCALE.check("friction_scale", friction_scale), float(slope_gravity)

    def place(
        self, x: float = 0.0, y: float = 0.0, heading: float = 0.0, *, z: float | None = None, speed: float = 0.0
    ) -> _State:
        """Return the state with `base_link` here, as `Simulation.teleport` puts it. At rest, the brake is on."""
        at = checked(Placement(x, y, -1e5 if z is None else z, heading, speed))
        return self._plant.placed(at, new_table(Motion, 1))

    def hamiltonian(self, state: _State) -> float:
        return self._plant.energy(checked_state(state, self._kind))

    def parts(self, state: _State, *, gear: Gear = Gear.DRIVE) -> Parts:
        """Return the form at this state. Under braking, `u` is the force of brakes that slip."""
        return self._form(checked_state(state, self._kind), self._input(0.0, 0.0, gear, ()))[0]

    def rates(self, state: _State, *, gear: Gear = Gear.DRIVE, ports: Sequence[Port] = ()) -> Rates:
        u = self._input(0.0, 0.0, gear, ports)
        parts, gravity, ahead, left = self._form(checked_state(state, self._kind), u)
        return rates_of(parts, gravity, wrench(u.load, ahead, left))

    def step(
        self,
        state: _State,
        steering: float,
        acceleration: float,
        h: float,
        *,
        gear: Gear = Gear.DRIVE,
        ports: Sequence[Port] = (),
    ) -> Step:
        """Make one step of `h` seconds. A negative acceleration brakes."""
        u = self._input(steering, acceleration, gear, ports)
        return Step(*self._step(checked_state(state, self._kind), u, checked_step(h)))

    def rollout(
        self,
        state: _State,
        steering: ArrayLike,
        acceleration: ArrayLike,
        h: float,
        *,
        gear: Gear = Gear.DRIVE,
        ports: Sequence[Port] = (),
    ) -> Rollout:
        """Make a step for each entry of the commands, of which one may be a constant, in compiled code."""
        commands = _commands(steering, acceleration)
        if gear == Gear.PARK:
            commands[:, 1] = self.parameters.min_acceleration
        states, books = np.zeros((len(commands) + 1, len(state))), np.zeros((len(commands), len(Books._fields)))
        states[0] = state = checked_state(state, self._kind)
        u = self._input(0.0, 0.0, gear, ports)
        self._loop(self._p, self._contact, state, u, checked_step(h), (commands, states, books, np.zeros(SCRATCH)))
        return Rollout(self._kind._make(states.T), Books._make(books.T))

    def _input(self, steering: float, acceleration: float, gear: Gear, ports: Sequence[Port]) -> Input:
        if not math.isfinite(steering + acceleration):
            require_finite(steering=steering, acceleration=acceleration)
        gear = checked_gear(gear)
        push = self.parameters.min_acceleration if gear is Gear.PARK else float(acceleration)
        load = checked_load(ports) if ports else NO_LOAD
        return Input(float(steering), push, gear.direction, load, self._friction, self._gravity)

    @abc.abstractmethod
    def _step(self, s: _State, u: Input, h: float) -> tuple[_State, Books, tuple[float, ...]]: ...

    @abc.abstractmethod
    def _form(self, s: _State, u: Input) -> tuple[Parts, Array, tuple[float, float], tuple[float, float]]:
        """Return the parts, the force of gravity and springs, and the horizontal parts of the body's axes."""


class SingleTrack(_Exact[State]):
    """`ph_single_track` on a map's surface, or else on flat ground."""

    _kind, _model, _loop = State, SingleTrackPlant, staticmethod(rollouts.single_track)

    def _step(self, s: State, u: Input, h: float) -> tuple[State, Books, tuple[float, ...]]:
        return exact_step(self._p, self._contact, s, u, h)

    def _form(self, s: State, u: Input) -> tuple[Parts, Array, tuple[float, float], tuple[float, float]]:
        p, ground, v = self._p, ground_at(self._contact.surface, s.x, s.y, s.z), np.array(s[4:7])
        a, loads = loaded_axles(p, self._contact, ground, s, u, (s.steering, s.push))
        parts = parts_of(p, masses(p)[:3], v, _slipping(axle_contacts(p, a, loads), v, s.push), a.weight)
        ahead, left, _ = frame_on(ground.x, ground.y, s.heading)
        uphill = np.array([ahead, left, (0.0, 0.0)]) @ (ground.x, ground.y)
        return parts, -u.slope_gravity * p.mass * p.gravity * uphill, ahead, left


class FourWheel(_Exact[FourWheelState]):
    """`ph_four_wheel` on a map's surface, or else on flat ground."""

    _kind, _model, _loop = FourWheelState, FourWheelPlant, staticmethod(rollouts.four_wheel)

    def _step(self, s: FourWheelState, u: Input, h: float) -> tuple[FourWheelState, Books, tuple[float, ...]]:
        return four_wheel_step(self._p, self._contact, s, u, h, self._plant.scratch)

    def _form(self, s: FourWheelState, u: Input) -> tuple[Parts, Array, tuple[float, float], tuple[float, float]]:
        p, v, weight = self._p, np.array(s[6:12]), self._p.mass * self._p.gravity
        corners = corners_at(p, self._contact, s[:6])
        wheels = wheels_at(p, self._contact, corners, s[6:12], u, (s.steering, s.push))
        roll, side, away, loads, forces, grips, _, dampers = map(np.array, zip(*wheels, strict=True))
        parts = parts_of(p, masses(p), v, _slipping(Contacts(roll, side, forces, loads, grips), v, s.push), weight)
        gravity = away.T @ [corner.spring for corner in corners] - (0.0, 0.0, 0.0, weight, 0.0, 0.0)
        gravity[:3] *= u.slope_gravity
        cos, sin = math.cos(s.heading), math.sin(s.heading)
        return parts._replace(R=parts.R + away.T * dampers @ away), gravity, (cos, sin), (-sin, cos)


def _slipping(contacts: Contacts, v: Array, push: float) -> Contacts:
    """Turn the brakes' capacities into forces against the motion."""
    sense = -np.sign(contacts.forces @ contacts.roll @ v) if push < BRAKING else 1.0
    return contacts._replace(forces=sense * contacts.forces)


def _commands(steering: ArrayLike, acceleration: ArrayLike) -> Array:
    columns = np.asarray(steering, float), np.asarray(acceleration, float)
    if len(shapes := {column.shape for column in columns} - {()}) != 1 or len(shapes.pop()) != 1:
        found = " and ".join(str(column.shape) for column in columns)
        raise InvalidCommandError(f"refused: the commands' shapes are {found}; expected (steps,), or one constant")
    commands = np.column_stack(np.broadcast_arrays(*columns))
    for n, column in np.argwhere(~np.isfinite(commands))[:1]:
        raise InvalidCommandError(f"refused: {('steering', 'acceleration')[column]}[{n}] is {commands[n, column]}")
    return commands
