"""The port-Hamiltonian plants as a library: their parts, rates, energy and steps. See docs/reference/vehicle.md."""

from sim_nodes.plant.exact import FourWheel, SingleTrack
from sim_nodes.plant.form import Parts, Rates
from sim_nodes.plant.reference import Reference
from sim_nodes.plant.steps import Rollout, Step
from sim_nodes.vehicle.port_hamiltonian.exact_step import State as SingleTrackState
from sim_nodes.vehicle.port_hamiltonian.four_wheel import FourWheelState
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters, load_parameters
from sim_nodes.vehicle.port_hamiltonian.reference_step import ReferenceBooks, ReferenceState
from sim_nodes.vehicle.ports import Port

__all__ = [
    "FourWheel",
    "FourWheelState",
    "Parts",
    "PlantParameters",
    "Port",
    "Rates",
    "Reference",
    "ReferenceBooks",
    "ReferenceState",
    "Rollout",
    "SingleTrack",
    "SingleTrackState",
    "Step",
    "load_parameters",
]
