"""The four-wheel model in port-Hamiltonian form: the parts of its equation.

    M dv/dt = (J - R) v + sum of (t_i X_i + e_i N_i) - m g e_z,     v = (v_x, v_y, r, and the rates of z, roll, pitch)
    R = c_x e_x e_x' + sum of (S_i n_i n_i' + c_i e_i e_i'),        H = v' M v / 2 + m g z + sum of N_i^2 / (2 k_i)

t_i, n_i and e_i are the directions in which wheel i rolls, slides and leaves the road; N_i is its spring's force.
The tyres act cg_height below the centre of gravity. The same entries of t_i and n_i that turn their forces into load
transfer put the roll and pitch rates into their slip, which is why the balance holds. Roll and pitch are small.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.road.surface import ground_at
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact, friction_scale
from sim_nodes.vehicle.port_hamiltonian.running_gear import BRAKING, Input, secant, share_grip

Six = tuple[float, float, float, float, float, float]
LEAST_LOAD = 1e-6  # of the weight, so that a lifted tyre does not divide by zero


class Corner(NamedTuple):
    """Where a wheel meets the road. Wheels 0 and 1 are in front, and the even ones on the left."""

    x: float  # in the body
    y: float
    rate: float  # k_i
    spring: float  # N_i
    away: Six  # e_i
    spot: tuple[float, float, float]  # in the map


class Wheel(NamedTuple):
    roll: Six  # t_i
    side: Six  # n_i
    away: Six  # e_i
    load: float  # Z_i
    force: float  # X_i when driving, the brake's capacity when braking
    grip: float  # P_i
    secant: float  # S_i
    damper: float  # c_i, less what would pull the wheel off the road


Corners = tuple[Corner, Corner, Corner, Corner]
Wheels = tuple[Wheel, Wheel, Wheel, Wheel]


@kernel
def dot6(a: Six, b: Six) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4] + a[5] * b[5]


@kernel
def plus6(a: Six, b: Six, k: float) -> Six:
    """Return a + k b."""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2], a[3] + k * b[3], a[4] + k * b[4], a[5] + k * b[5]


@kernel
def times6(a: Six, b: Six) -> Six:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3], a[4] * b[4], a[5] * b[5]


@kernel
def masses(p: PlantParameters) -> Six:
    return p.mass, p.mass, p.yaw_inertia, p.mass, p.roll_inertia, p.pitch_inertia


@kernel
def corners_at(p: PlantParameters, contact: RoadContact, q: Six) -> Corners:
    """Return the four corners of a body at (x, y, heading, z, roll, pitch)."""
    turn, front, rear, side = (math.cos(q[2]), math.sin(q[2])), p.to_front, -p.to_rear, p.track / 2
    return (
        _corner(p, contact, q, turn, front, side),
        _corner(p, contact, q, turn, front, -side),
        _corner(p, contact, q, turn, rear, side),
        _corner(p, contact, q, turn, rear, -side),
    )


@kernel
def wheels_at(
    p: PlantParameters, contact: RoadContact, corners: Corners, v: Six, u: Input, actuated: tuple[float, float]
) -> Wheels:
    """Return the four wheels at the twist `v`, under this tyre angle and push."""
    steering, push = actuated
    demand, share = (-push, p.front_brake) if push < BRAKING else (u.direction * max(push, 0.0), p.front_drive)
    front, rear = share * p.mass * demand / 2, (1 - share) * p.mass * demand / 2
    return (
        _wheel(p, contact, corners[0], v, (steering, front, u.friction)),
        _wheel(p, contact, corners[1], v, (steering, front, u.friction)),
        _wheel(p, contact, corners[2], v, (0.0, rear, u.friction)),
        _wheel(p, contact, corners[3], v, (0.0, rear, u.friction)),
    )


@kernel
def static_load(p: PlantParameters, x: float) -> float:
    """Return what a wheel `x` ahead of the centre of gravity carries at rest on level ground."""
    return p.mass * p.gravity * (1 - abs(x) / (p.to_front + p.to_rear)) / 2


@kernel
def _corner(p: PlantParameters, contact: RoadContact, q: Six, turn: tuple[float, float], x: float, y: float) -> Corner:
    cos, sin = turn
    east, north, height = q[0] + x * cos - y * sin, q[1] + x * sin + y * cos, q[3] + y * q[4] - x * q[5]
    ground = ground_at(contact.surface, east, north, height)
    ahead, left = ground.x * cos + ground.y * sin, ground.y * cos - ground.x * sin
    rate = p.front_spring if x > 0 else p.rear_spring
    spring = max(static_load(p, x) + rate * (ground.z - height), 0.0)
    return Corner(x, y, rate, spring, (-ahead, -left, y * ahead - x * left, 1.0, y, -x), (east, north, ground.z))


@kernel
def _wheel(
    p: PlantParameters, contact: RoadContact, corner: Corner, v: Six, asked: tuple[float, float, float]
) -> Wheel:
    steering, demand, road_wide = asked
    x, y, high, length = corner.x, corner.y, p.cg_height, p.to_front + p.to_rear
    c, s = length * math.cos(steering) - y * math.sin(steering), length * math.sin(steering)  # Ackermann's angle
    norm = math.sqrt(c * c + s * s)
    c, s = c / norm, s / norm
    roll, side = (c, s, x * s - y * c, 0.0, high * s, -high * c), (-s, c, x * c + y * s, 0.0, high * c, high * s)

    rising = dot6(corner.away, v)
    damper = 0.0 if corner.spring == 0 else p.front_damper if x > 0 else p.rear_damper
    if damper * rising > corner.spring:
        damper = corner.spring / rising
    load = max(corner.spring - damper * rising, 0.0)

    friction = p.friction * friction_scale(contact, road_wide, corner.spot[0], corner.spot[1], corner.spot[2])
    force, grip = share_grip(demand, friction * max(load, LEAST_LOAD * p.mass * p.gravity))
    speed = math.sqrt(dot6(roll, v) ** 2 + p.speed_floor**2)
    stiffness = p.front_stiffness if x > 0 else p.rear_stiffness
    return Wheel(
        roll, side, corner.away, load, force, grip, secant(grip, stiffness, p.tyre_shape, speed, dot6(side, v)), damper
    )
