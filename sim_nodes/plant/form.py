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
    floor_force: Array  # This is what R v leaves out of the tyres' side forces.
    # This is minus the Jacobian of the side forces in v, at fixed loads. It is indefinite when a tyre slides.
    tangent: Array
    resistance: float  # c_x
    u: Array  # These are the forces along the wheels, X.
    loads: Array  # Z
    grips: Array  # P
    rolling_speeds: Array  # These are floored by `speed_floor`.
    side_speeds: Array  # w
    slip_angles: Array
    side_forces: Array  # Y
    secants: Array  # S


class Rates(NamedTuple):
    """The rate of the momentum, and in watts the lines of its power:

    v . momentum = supplied + external - dissipated + floor + grade
    """

    momentum: Array
    supplied: float  # This is negative under braking.
    external: float
    dissipated: float
    floor: float
    grade: float  # This is the power of gravity and the springs.


class Contacts(NamedTuple):
    """A row for each axle or wheel, the front ones first."""

    roll: Array
    side: Array
    forces: Array
    loads: Array
    grips: Array


def axle_contacts(p: PlantParameters, a: Axles, loads: tuple[float, float]) -> Contacts:
    return Contacts(
        roll=np.array([a.front_roll, (1.0, 0.0, 0.0)]),
        side=np.array([a.front_side, (0.0, 1.0, -p.to_rear)]),
        forces=np.array([a.front_force, a.rear_force]),
        loads=np.array(loads),
        grips=np.array([a.front_grip, a.rear_grip]),
    )


def parts_of(p: PlantParameters, masses: tuple[float, ...], v: Array, contacts: Contacts, weight: float) -> Parts:
    """Assemble the form. `p` is the row that the kernels take, since the coefficients of R are theirs."""
    roll = contacts.roll
    side = contacts.side
    grips = contacts.grips
    b = np.repeat([p.front_stiffness, p.rear_stiffness], len(roll) // 2)
    c = p.tyre_shape
    u = np.hypot(roll @ v, p.speed_floor)
    w = side @ v
    slips = -np.arctan(w / u)
    side_forces = grips * np.sin(c * np.arctan(b * slips))
    secants = np.array([secant(grips[i], b[i], c, u[i], w[i]) for i in range(len(roll))])

    upper_j = np.zeros((len(v), len(v)))
    upper_j[:2, 2] = p.mass * v[1], -p.mass * v[0]
    drag = resistance(p, weight, v[0])
    r = side.T * secants @ side
    r[0, 0] += drag
    steepness = grips * c * b * np.cos(c * np.arctan(b * slips)) / (1 + (b * slips) ** 2) / (u**2 + w**2)
    return Parts(
        twist=v,
        M=np.diag(masses),
        J=upper_j - upper_j.T,
        R=r,
        G=roll.T,
        floor_force=side.T @ (side_forces + secants * w),
        tangent=side.T * steepness @ (side.T * u - roll.T * (w * (roll @ v) / u)).T,
        resistance=drag,
        u=contacts.forces,
        loads=contacts.loads,
        grips=grips,
        rolling_speeds=u,
        side_speeds=w,
        slip_angles=slips,
        side_forces=side_forces,
        secants=secants,
    )


def rates_of(parts: Parts, gravity: Array, ports: Vector) -> Rates:
    v = parts.twist
    drive = parts.G @ parts.u
    external = np.pad(ports, (0, len(v) - 3))
    damping = parts.R @ v
    return Rates(
        momentum=parts.J @ v + drive + external - damping + parts.floor_force + gravity,
        supplied=float(v @ drive),
        external=float(v @ external),
        dissipated=float(v @ damping),
        floor=float(v @ parts.floor_force),
        grade=float(v @ gravity),
    )
