"""A port-Hamiltonian plant as a vehicle model: a tick of its steps, seen from `base_link`, with the tick's books."""

import abc
from typing import Generic, TypeVar

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.commands import Gear, Placement
from sim_nodes.vehicle.motion import ModelInput, ModelOutput, begin_motion
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.four_wheel import FourWheelState
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.ports import load_of
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact
from sim_nodes.vehicle.port_hamiltonian.running_gear import Input, record_of

_State = TypeVar("_State", State, FourWheelState)


class Plant(abc.ABC, Generic[_State]):
    def __init__(self, parameters: PlantParameters, contact: RoadContact, slope_gravity: bool = True) -> None:
        self.parameters, self.record = parameters, record_of(parameters)
        self.contact, self.slope_gravity = contact, float(slope_gravity)

    @abc.abstractmethod
    def energy(self, state: _State) -> float:
        """Return H."""

    @abc.abstractmethod
    def placed(self, at: Placement, row: Array | None = None) -> _State:
        """Return the state with `base_link` here. It may change the tilt in `row`, if that row of motion is given."""

    @abc.abstractmethod
    def run(self, state: _State, u: Input, h: float, motion: Array, sums: Array) -> _State:
        """Make a step for each row of `motion` after the first, and add the books to `sums`."""

    def __call__(self, given: ModelInput) -> ModelOutput:
        state, command, jump = given.state, given.command, 0.0
        motion = begin_motion(self.contact.surface, given)
        if given.placement is not None:
            overridden = given.state is not None and not given.substeps  # then the trajectory sets the tilt
            state = self.placed(given.placement, None if overridden else motion[:1])
            jump = 0.0 if given.state is None else self.energy(state) - self.energy(given.state)
        if not given.substeps:
            return ModelOutput(state, motion, state.steering, Books(self.energy(state), jump, override=jump))
        push = self.parameters.min_acceleration if command.gear == Gear.PARK else command.acceleration
        u = Input(
            command.steering,
            push,
            command.gear.direction,
            load_of(given.ports),
            float(given.friction),
            self.slope_gravity,
        )
        sums = np.zeros(len(Books._fields))
        state = self.run(state, u, to_seconds(given.end - given.start) / given.substeps, motion, sums)
        books = Books(*sums.tolist())
        if jump:
            books = books._replace(dH=books.dH + jump, override=jump)
        return ModelOutput(state, motion, state.steering, books)
