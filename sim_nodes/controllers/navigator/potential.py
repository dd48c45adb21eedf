"""The navigator's potential: a bowl round the goal, and a barrier round each obstacle.

    U = (beta/2) |x - goal|² + sum_j alpha_j b(d_j),    b(d) = -(d - reach)² ln(d / reach) for d < reach, else 0

d_j is the clearance to obstacle j. The form is J. Rivera's, in "The Vehicle Plant in Port-Hamiltonian Form" (2026).
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Row, Table

Point = tuple[float, float]

_LEAST_CLEARANCE = 1e-6  # Below this many metres, the barrier goes on in a straight line.


class Obstacle(Row):
    """A rectangle that is grown by `radius` all round. With no length or width it is a disc."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float
    radius: float
    weight: float


class Field(NamedTuple):
    """The context of one step, during which it is frozen."""

    goal: Point
    stiffness: float  # This is beta.
    reach: float
    obstacles: Table[Obstacle]


@kernel
def potential(field: Field, at: Point) -> tuple[float, Point]:
    """Return U and its gradient."""
    dx, dy = at[0] - field.goal[0], at[1] - field.goal[1]
    value = field.stiffness * (dx * dx + dy * dy) / 2
    gx = field.stiffness * dx
    gy = field.stiffness * dy
    for obstacle in field.obstacles:
        d, (nx, ny) = clearance(obstacle, at)
        height, slope = barrier(d, field.reach)
        value += obstacle.weight * height
        gx += obstacle.weight * slope * nx
        gy += obstacle.weight * slope * ny
    return value, (gx, gy)


@kernel
def barrier(d: float, reach: float) -> tuple[float, float]:
    """Return b(d) and its derivative."""
    if d >= reach:
        return 0.0, 0.0
    at = max(d, _LEAST_CLEARANCE)
    short = at - reach
    log = math.log(at / reach)
    slope = -2 * short * log - short * short / at
    return -short * short * log + slope * (d - at), slope


@kernel
def clearance(obstacle: Obstacle, at: Point) -> tuple[float, Point]:
    """Return the distance from the obstacle, negative inside it, and the direction in which that grows."""
    along, across = in_axes_of(obstacle, at)
    a, b = abs(along) - obstacle.half_length, abs(across) - obstacle.half_width
    if max(a, b) > 0:
        a, b = max(a, 0.0), max(b, 0.0)
        d = math.sqrt(a * a + b * b)
        a, b = a / d, b / d
    elif a > b:  # The point is inside, and nearest to an end.
        d = a
        a, b = 1.0, 0.0
    else:
        d = b
        a, b = 0.0, 1.0
    a, b = math.copysign(a, along), math.copysign(b, across)
    return d - obstacle.radius, (a * obstacle.cos - b * obstacle.sin, a * obstacle.sin + b * obstacle.cos)


@kernel
def in_axes_of(obstacle: Obstacle, at: Point) -> Point:
    dx, dy = at[0] - obstacle.x, at[1] - obstacle.y
    return dx * obstacle.cos + dy * obstacle.sin, dy * obstacle.cos - dx * obstacle.sin


@kernel
def distance(a: Point, b: Point) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)
