"""A plant's equation at one state, as matrices:    dp/dt = (J - R) v + G u + floor_force + gravity + ports"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import Vector
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.single_track import Axles, Damping
from sim_nodes.vehicle.port_hamiltonian.tyre import CREEP_SPEED, Slip, Tyre, curve_secant

_ROUND_OFF = 1e-12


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
    resistance: float  # This is drag and rolling resistance over the forward speed.
    u: Array  # These are the forces along the wheels, X. That of a locked wheel is in R.
    loads: Array  # Z
    grips: Array  # P
    rolling_speeds: Array  # These are floored by `speed_floor`.
    side_speeds: Array  # w
    slip_angles: Array
    side_forces: Array  # Y
    secants: Array  # S
    skids: Array  # K, which is -X over the rolling speed for a locked wheel, and otherwise 0.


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


class Contact(NamedTuple):
    """An axle or a wheel."""

    roll: tuple[float, ...]
    side: tuple[float, ...]
    load: float
    tyre: Tyre
    slip: Slip


def single_track_parts(p: PlantParameters, a: Axles, r: Damping, v: Array) -> Parts:
    contacts = [
        Contact(axle.roll, axle.side, axle.tyre.load, axle.tyre, slip)
        for axle, slip in ((a.front, r.front), (a.rear, r.rear))
    ]
    return parts_of(p, (p.mass, p.mass, p.yaw_inertia), v, contacts, (r.air + r.longitudinal, r.air, 0.0))


def parts_of(
    p: PlantParameters, masses: tuple[float, ...], v: Array, contacts: Sequence[Contact], drag: tuple[float, ...]
) -> Parts:
    """Assemble the form, with the front contacts first. `drag` is the diagonal that the resistances give R."""
    roll = np.array([contact.roll for contact in contacts])
    side = np.array([contact.side for contact in contacts])
    forces = np.array([contact.slip.force for contact in contacts])
    secants = np.array([contact.slip.secant for contact in contacts])
    skids = np.array([contact.slip.skid for contact in contacts])
    u = roll @ v
    w = side @ v
    floored = np.hypot(u, p.speed_floor)
    side_forces, by_u, by_w = np.transpose([_side_force(p, *each) for each in zip(contacts, u, w, strict=True)])
    if contacts[0].tyre.braking:  # A brake's capacity becomes a force against the motion.
        forces = -np.sign(forces @ u) * forces

    upper_j = np.zeros((len(v), len(v)))
    upper_j[:2, 2] = p.mass * v[1], -p.mass * v[0]
    return Parts(
        twist=v,
        M=np.diag(masses),
        J=upper_j - upper_j.T,
        R=np.diag(drag) + side.T * secants @ side + roll.T * skids @ roll,
        G=roll.T,
        floor_force=side.T @ (side_forces + secants * w),
        tangent=-side.T @ (roll.T * by_u + side.T * by_w).T,
        resistance=drag[0],
        u=forces,
        loads=np.array([contact.load for contact in contacts]),
        grips=np.array([contact.tyre.grip for contact in contacts]),
        rolling_speeds=floored,
        side_speeds=w,
        slip_angles=-np.arctan(w / floored),
        side_forces=side_forces,
        secants=secants,
        skids=skids,
    )


def _side_force(p: PlantParameters, contact: Contact, u: float, w: float) -> tuple[float, float, float]:
    """Return Y, and its derivatives in the speeds along the wheel and across it."""
    tyre = contact.tyre
    secant = contact.slip.secant
    b = tyre.stiffness
    c = p.tyre_shape
    floored = math.sqrt(u * u + p.speed_floor**2)
    if not contact.slip.skid and secant <= curve_secant(tyre.grip, b, c, floored, w) * (1 + _ROUND_OFF):
        slip = -b * math.atan(w / floored)
        steepness = tyre.grip * c * b * math.cos(c * math.atan(slip)) / (1 + slip**2) / (floored**2 + w**2)
        return tyre.grip * math.sin(c * math.atan(slip)), steepness * w * u / floored, -steepness * floored
    speed_squared = u * u + w * w + CREEP_SPEED**2
    if secant * math.sqrt(speed_squared) < tyre.limit * (1 - _ROUND_OFF):  # It uses all that the drive leaves.
        return -secant * w, 0.0, 0.0
    return -secant * w, secant * w * u / speed_squared, secant * (w * w / speed_squared - 1)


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
