"""Many steps in one call."""

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import store
from sim_nodes.vehicle.port_hamiltonian.exact_step import State, exact_step
from sim_nodes.vehicle.port_hamiltonian.four_wheel import FourWheelState, four_wheel_step
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact
from sim_nodes.vehicle.port_hamiltonian.running_gear import Input

Tables = tuple[Array, Array, Array, Array]  # the commands; the states and books to fill in; scratch


@kernel
def single_track(p: PlantParameters, contact: RoadContact, s: State, u: Input, h: float, tables: Tables) -> None:
    commands, states, books = tables[:3]
    for n in range(len(commands)):
        s, booked, _ = exact_step(p, contact, s, _commanded(u, commands[n]), h)
        store(states[n + 1], s)
        store(books[n], booked)


@kernel
def four_wheel(p: PlantParameters, contact: RoadContact, s: FourWheelState, u: Input, h: float, tables: Tables) -> None:
    commands, states, books, scratch = tables
    for n in range(len(commands)):
        s, booked, _ = four_wheel_step(p, contact, s, _commanded(u, commands[n]), h, scratch)
        store(states[n + 1], s)
        store(books[n], booked)


@kernel
def _commanded(u: Input, command: Array) -> Input:
    return Input(command[0], command[1], u.direction, u.load, u.friction, u.slope_gravity)
