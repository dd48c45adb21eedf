"""The single-track model in port-Hamiltonian form: the parts of its equation.

    dp/dt = (J(p) - R) v + sum of t_i X_i - m g (slope, 0),     p = M v,     v = (v_x, v_y, r) at the centre of gravity
    R = c_x e_x e_x' + sum of S_i n_i n_i'

t_i and n_i are the rolling and side directions of axle i, X_i its drive force, and S_i = -Y_i / w_i the secant of its
side force Y_i over its side speed w_i. S_i is never negative, so R only ever takes energy out.
After J. Rivera, "The Vehicle Plant in Port-Hamiltonian Form" (2026).
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import Vector, dot, plus
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import resistance, secant, share_grip
from sim_nodes.vehicle.ports import Pair


class Axles(NamedTuple):
    """What stays fixed through a step."""

    front_roll: Vector  # t_f
    front_side: Vector  # n_f
    front_force: float  # This is X_i when driving, and the brakes' capacity when braking.
    rear_force: float
    front_grip: float  # This is P_i, what the friction circle leaves for cornering.
    rear_grip: float
    weight: float  # This is the part of the weight that presses on the road.


class Damping(NamedTuple):
    """The three coefficients of R."""

    longitudinal: float
    front: float
    rear: float


@kernel
def axle_loads(p: PlantParameters, g: float, acceleration: float) -> Pair:
    """Return the loads on the front and the rear axle, where gravity presses on the road with `g`."""
    length = p.to_front + p.to_rear
    least = p.min_load * (p.mass * g)
    return (
        max(p.mass * (g * p.to_rear - acceleration * p.cg_height) / length, least),
        max(p.mass * (g * p.to_front + acceleration * p.cg_height) / length, least),
    )


@kernel
def axles(p: PlantParameters, steering: float, g: float, limits: Pair, demand: float, front_share: float) -> Axles:
    """Return the axles for a force per unit mass of `demand`, where friction allows each the force in `limits`."""
    front, front_grip = share_grip(front_share * p.mass * demand, limits[0])
    rear, rear_grip = share_grip((1 - front_share) * p.mass * demand, limits[1])
    c, s = math.cos(steering), math.sin(steering)
    return Axles((c, s, p.to_front * s), (-s, c, p.to_front * c), front, rear, front_grip, rear_grip, p.mass * g)


@kernel
def rear_side(p: PlantParameters) -> Vector:
    """Return n_r."""
    return 0.0, 1.0, -p.to_rear


@kernel
def rolling_speeds(p: PlantParameters, a: Axles, v: Vector) -> Pair:
    """Return the front and the rear axle's speed along its wheels, floored by `speed_floor`."""
    return math.sqrt(dot(a.front_roll, v) ** 2 + p.speed_floor**2), math.sqrt(v[0] ** 2 + p.speed_floor**2)


@kernel
def damping(p: PlantParameters, a: Axles, v: Vector) -> Damping:
    front_speed, rear_speed = rolling_speeds(p, a, v)
    return Damping(
        resistance(p, a.weight, v[0]),
        secant(a.front_grip, p.front_stiffness, p.tyre_shape, front_speed, dot(a.front_side, v)),
        secant(a.rear_grip, p.rear_stiffness, p.tyre_shape, rear_speed, dot(rear_side(p), v)),
    )


@kernel
def dissipation(p: PlantParameters, a: Axles, r: Damping, v: Vector) -> float:
    """Return v' R v."""
    return r.longitudinal * v[0] ** 2 + r.front * dot(a.front_side, v) ** 2 + r.rear * dot(rear_side(p), v) ** 2


@kernel
def wheel_force(a: Axles) -> Vector:
    """Return G u, the sum of t_i X_i."""
    return plus((a.rear_force, 0.0, 0.0), a.front_roll, a.front_force)


@kernel
def momentum(p: PlantParameters, v: Vector) -> Vector:
    return p.mass * v[0], p.mass * v[1], p.yaw_inertia * v[2]


@kernel
def kinetic_gain(p: PlantParameters, old: Vector, new: Vector) -> float:
    """Return the change of kinetic energy, in a form that does not subtract two large numbers."""
    return dot(plus(new, old, -1.0), momentum(p, plus(new, old, 1.0))) / 2
