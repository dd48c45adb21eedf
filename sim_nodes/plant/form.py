"""A plant's equation at one state, as matrices:    dp/dt = (J - R) v + G u + floor_force + gravity + ports"""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import resistance, secant
from sim_nodes.vehicle.port_hamiltonian.single_track import Axles


class Parts(NamedTuple):
    """The port-Hamiltonian form at one state. From `u` on, each array has an entry for each axle or wheel."""

    twist: Array  # v
    M: Array
    J: Array
    R: Array
    G: Array
    floor_force: Array  # what R v leaves out of the tyres' side forces
    tangent: Array  # minus the Jacobian of the side forces in v, at fixed loads; indefinite when a tyre slides
    resistance: float  # c_x
    u: Array  # the forces along the wheels, X
    loads: Array  # Z
    grips: Array  # P
    rolling_speeds: Array  # floored by `speed_floor`
    side_speeds: Array  # w
    slip_angles: Array
    side_forces: Array  # Y
    secants: Array  # S


class Rates(NamedTuple):
    """The rate of the momentum, and in watts the lines of its power:

    v . momentum = supplied + external - dissipated + floor + grade
    """

    momentum: Array
    supplied: float  # negative under braking
    external: float
    dissipated: float
    floor: float
    grade: float  # by gravity and the springs


class Contacts(NamedTuple):
    """A row for each axle or wheel, the front ones first."""

    roll: Array
    side: Array
    forces: Array
    loads: Array
    grips: Array


def axle_contacts(p: PlantParameters, a: Axles, loads: tuple[float, float]) -> Contacts:
    rows = (a.front_roll, (1.0, 0.0, 0.0)), (a.front_side, (0.0, 1.0, -p.to_rear))
    return Contacts(*map(np.array, (*rows, (a.front_force, a.rear_force), loads, (a.front_grip, a.rear_grip))))


def parts_of(p: PlantParameters, masses: tuple[float, ...], v: Array, contacts: Contacts, weight: float) -> Parts:
    """Assemble the form. `p` is the row that the kernels take, since the coefficients of R are theirs."""
    roll, side, forces, loads, grips = contacts
    b, c = np.repeat([p.front_stiffness, p.rear_stiffness], len(roll) // 2), p.tyre_shape
    u, w = np.hypot(roll @ v, p.speed_floor), side @ v
    slips = -np.arctan(w / u)
    side_forces = grips * np.sin(c * np.arctan(b * slips))
    secants = np.array([secant(grips[i], b[i], c, u[i], w[i]) for i in range(len(roll))])

    j, r = np.zeros((len(v), len(v))), side.T * secants @ side
    j[:2, 2] = p.mass * v[1], -p.mass * v[0]
    r[0, 0] += (drag := resistance(p, weight, v[0]))
    steepness = grips * c * b * np.cos(c * np.arctan(b * slips)) / (1 + (b * slips) ** 2) / (u**2 + w**2)
    tangent = side.T * steepness @ (side.T * u - roll.T * (w * (roll @ v) / u)).T
    matrices = np.diag(masses), j - j.T, r, roll.T, side.T @ (side_forces + secants * w), tangent
    return Parts(v, *matrices, drag, forces, loads, grips, u, w, slips, side_forces, secants)


def rates_of(parts: Parts, gravity: Array, ports: Vector) -> Rates:
    v, external = parts.twist, np.pad(ports, (0, len(parts.twist) - 3))
    forces = parts.G @ parts.u, external, parts.R @ v, parts.floor_force, gravity
    momentum = parts.J @ v + forces[0] + external - forces[2] + parts.floor_force + gravity
    return Rates(momentum, *(float(v @ force) for force in forces))
