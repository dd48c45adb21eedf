"""The four-wheel model in port-Hamiltonian form: the parts of its equation.

    M dv/dt = (J - R) v + sum of (t_i X_i + e_i N_i) - m g e_z,     v = (v_x, v_y, r, and the rates of z, roll, pitch)
    R = c_a (e_x e_x' + e_y e_y' + e_z e_z') + c_x e_x e_x' + sum of (S_i n_i n_i' + K_i t_i t_i' + c_i e_i e_i')
    H = v' M v / 2 + m g z + sum of N_i^2 / (2 k_i)

t_i, n_i and e_i are the directions in which wheel i rolls, slides and leaves the road; N_i is its spring's force.
The twist is level and upright, so on a slope t_i and n_i rise with the road, and e_i leans with it.
The tyres act cg_height below the centre of gravity. The same entries of t_i and n_i that turn their forces into load
transfer put the roll and pitch rates into their slip, which is why the balance holds. Roll and pitch are small.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import inlined, kernel
from sim_nodes.geometry.vectors import Vector, cross, scaled
from sim_nodes.road.surface import ground_at
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.running_gear import Actuation, Input, pedal, resistances
from sim_nodes.vehicle.port_hamiltonian.tyre import Slip, Tyre, slip_of, tyre_pair
from sim_nodes.vehicle.road_contact import RoadContact, friction_scale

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
    load: float  # This is the upright force of the spring and the damper.
    damper: float  # This is c_i, less what would pull the wheel off the road.
    tyre: Tyre
    slip: Slip


class _Contact(NamedTuple):
    """How a corner presses on the road."""

    load: float
    damper: float
    steepness: float  # This is 1 over the cosine of the slope.
    normal_load: float  # Z_i
    limit: float  # F_i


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


@kernel
def wheels_at(
    p: PlantParameters, contact: RoadContact, corners: Corners, v: Six, u: Input, actuation: Actuation
) -> Wheels:
    """Return the four wheels at the twist `v`, under this tyre angle and push."""
    front_left, rear_left = _side(p, contact, (corners[0], corners[2]), v, u, actuation)
    front_right, rear_right = _side(p, contact, (corners[1], corners[3]), v, u, actuation)
    return front_left, front_right, rear_left, rear_right


@kernel
def body_resistances(p: PlantParameters, wheels: Wheels, v: Six) -> tuple[float, float]:
    """Return c_a and c_x."""
    rolling = wheels[0].slip.rolling + wheels[1].slip.rolling + wheels[2].slip.rolling + wheels[3].slip.rolling
    return resistances(p, rolling, v[0], v[1] ** 2 + v[3] ** 2)


@kernel
def friction_under(wheel: Wheel) -> float:
    return wheel.tyre.limit / wheel.tyre.load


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


@inlined
def _side(
    p: PlantParameters, contact: RoadContact, corners: tuple[Corner, Corner], v: Six, u: Input, actuation: Actuation
) -> tuple[Wheel, Wheel]:
    """Return the front and the rear wheel of one side, which has half of the push."""
    front = _contact(p, contact, corners[0], v, u.friction)
    rear = _contact(p, contact, corners[1], v, u.friction)
    loads = front.normal_load, rear.normal_load
    tyres = tyre_pair(p, loads, (front.limit, rear.limit), p.mass * pedal(actuation.push) / 2, u.direction)
    return _wheel(p, corners[0], front, tyres[0], v, actuation.steering), _wheel(p, corners[1], rear, tyres[1], v, 0.0)


@inlined
def _contact(p: PlantParameters, contact: RoadContact, corner: Corner, v: Six, road_wide: float) -> _Contact:
    rising = dot6(corner.away, v)
    damper = p.front_damper if corner.x > 0 else p.rear_damper
    if corner.spring == 0:
        damper = 0.0
    elif damper * rising > corner.spring:
        damper = corner.spring / rising
    load = max(corner.spring - damper * rising, 0.0)
    steepness = math.sqrt(1 + corner.away[0] ** 2 + corner.away[1] ** 2)
    normal_load = max(load, LEAST_LOAD * p.mass * p.gravity) * steepness
    east, north, height = corner.point
    friction = p.friction * friction_scale(contact, road_wide, east, north, height)
    return _Contact(load, damper, steepness, normal_load, friction * normal_load)


@inlined
def _wheel(p: PlantParameters, corner: Corner, pressed: _Contact, tyre: Tyre, v: Six, steering: float) -> Wheel:
    """`steering` is the angle of a wheel in the middle of the axle."""
    # The wheel points along (c, s) in plan, by Ackermann's geometry.
    wheel_base = p.to_front + p.to_rear
    c = wheel_base * math.cos(steering) - corner.y * math.sin(steering)
    s = wheel_base * math.sin(steering)
    rise = -corner.away[0] * c - corner.away[1] * s
    ahead = scaled((c, s, rise), 1 / math.sqrt(c * c + s * s + rise * rise))
    up = scaled((corner.away[0], corner.away[1], 1.0), 1 / pressed.steepness)
    roll = _at_road(p, corner, ahead)
    side = _at_road(p, corner, cross(up, ahead))
    slip = slip_of(p, tyre, dot6(roll, v), dot6(side, v))
    return Wheel(roll, side, corner.away, pressed.load, pressed.damper, tyre, slip)


@inlined
def _at_road(p: PlantParameters, corner: Corner, force: Vector) -> Six:
    """Return the wrench of a force that acts on a corner at the height of the road."""
    ahead, left, up = force
    x, y = corner.x, corner.y
    return ahead, left, x * left - y * ahead, up, p.cg_height * left + y * up, -p.cg_height * ahead - x * up
