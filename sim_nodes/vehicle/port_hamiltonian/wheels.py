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
from sim_nodes.vehicle.port_hamiltonian.running_gear import Actuation, Input, pedal_demand, secant, share_grip

Six = tuple[float, float, float, float, float, float]
LEAST_LOAD = 1e-6  # This is a share of the weight. With it, a lifted tyre does not divide by zero.


class Corner(NamedTuple):
    """Where a wheel meets the road. Wheels 0 and 1 are in front, and the even ones on the left."""

    x: float  # x and y are in the body's axes.
    y: float
    rate: float  # k_i
    spring: float  # N_i
    away: Six  # e_i
    point: tuple[float, float, float]  # This is the point of contact in the map frame.


class Wheel(NamedTuple):
    roll: Six  # t_i
    side: Six  # n_i
    away: Six  # e_i
    load: float  # Z_i
    force: float  # This is X_i when driving, and the brake's capacity when braking.
    grip: float  # P_i
    secant: float  # S_i
    damper: float  # This is c_i, less what would pull the wheel off the road.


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
    """Return the diagonal of M."""
    return p.mass, p.mass, p.yaw_inertia, p.mass, p.roll_inertia, p.pitch_inertia


@kernel
def corners_at(p: PlantParameters, contact: RoadContact, q: Six) -> Corners:
    """Return the four corners of a body at (x, y, heading, z, roll, pitch)."""
    facing = math.cos(q[2]), math.sin(q[2])
    side = p.track / 2
    return (
        _corner(p, contact, q, facing, p.to_front, side),
        _corner(p, contact, q, facing, p.to_front, -side),
        _corner(p, contact, q, facing, -p.to_rear, side),
        _corner(p, contact, q, facing, -p.to_rear, -side),
    )


class _WheelInput(NamedTuple):
    steering: float  # rad. This is the angle of a wheel in the middle of the axle.
    demand: float  # N
    friction: float  # This is the road-wide factor.


@kernel
def wheels_at(
    p: PlantParameters, contact: RoadContact, corners: Corners, v: Six, u: Input, actuation: Actuation
) -> Wheels:
    """Return the four wheels at the twist `v`, under this tyre angle and push."""
    demand, front_share = pedal_demand(p, actuation.push, u.direction)
    front = _WheelInput(actuation.steering, front_share * p.mass * demand / 2, u.friction)
    rear = _WheelInput(0.0, (1 - front_share) * p.mass * demand / 2, u.friction)
    return (
        _wheel(p, contact, corners[0], v, front),
        _wheel(p, contact, corners[1], v, front),
        _wheel(p, contact, corners[2], v, rear),
        _wheel(p, contact, corners[3], v, rear),
    )


@kernel
def static_load(p: PlantParameters, x: float) -> float:
    """Return what a wheel `x` ahead of the centre of gravity carries at rest on level ground."""
    return p.mass * p.gravity * (1 - abs(x) / (p.to_front + p.to_rear)) / 2


@kernel
def _corner(
    p: PlantParameters, contact: RoadContact, q: Six, facing: tuple[float, float], x: float, y: float
) -> Corner:
    centre_x, centre_y, _, centre_z, roll, pitch = q
    cos, sin = facing
    east = centre_x + x * cos - y * sin
    north = centre_y + x * sin + y * cos
    height = centre_z + y * roll - x * pitch
    ground = ground_at(contact.surface, east, north, height)
    slope_ahead = ground.x * cos + ground.y * sin
    slope_left = ground.y * cos - ground.x * sin
    rate = p.front_spring if x > 0 else p.rear_spring
    spring = max(static_load(p, x) + rate * (ground.z - height), 0.0)
    away = (-slope_ahead, -slope_left, y * slope_ahead - x * slope_left, 1.0, y, -x)
    return Corner(x, y, rate, spring, away, (east, north, ground.z))


@kernel
def _wheel(p: PlantParameters, contact: RoadContact, corner: Corner, v: Six, given: _WheelInput) -> Wheel:
    x, y = corner.x, corner.y
    is_front = x > 0

    # c and s are the cosine and sine of this wheel's own angle, by Ackermann's geometry.
    wheel_base = p.to_front + p.to_rear
    c = wheel_base * math.cos(given.steering) - y * math.sin(given.steering)
    s = wheel_base * math.sin(given.steering)
    norm = math.sqrt(c * c + s * s)
    c, s = c / norm, s / norm
    roll = (c, s, x * s - y * c, 0.0, p.cg_height * s, -p.cg_height * c)
    side = (-s, c, x * c + y * s, 0.0, p.cg_height * c, p.cg_height * s)

    rising = dot6(corner.away, v)
    damper = p.front_damper if is_front else p.rear_damper
    if corner.spring == 0:
        damper = 0.0
    elif damper * rising > corner.spring:
        damper = corner.spring / rising
    load = max(corner.spring - damper * rising, 0.0)

    east, north, height = corner.point
    friction = p.friction * friction_scale(contact, given.friction, east, north, height)
    force, grip = share_grip(given.demand, friction * max(load, LEAST_LOAD * p.mass * p.gravity))
    speed = math.sqrt(dot6(roll, v) ** 2 + p.speed_floor**2)
    stiffness = p.front_stiffness if is_front else p.rear_stiffness
    side_secant = secant(grip, stiffness, p.tyre_shape, speed, dot6(side, v))
    return Wheel(roll, side, corner.away, load, force, grip, side_secant, damper)
