"""How the surface turns a car that does not turn within it, which geometry calls parallel transport.

A car that goes straight on a banked bend climbs the bank, and the slope that it meets swings it round. Seen from above,

    d heading = -(slope to its left) (change of the slope ahead of it) / (1 + |gradient|^2)

Without this term, a car on a bank of the angle b would need 1 / cos^2 b times the true yaw rate to follow the bend.
"""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import Vector
from sim_nodes.road.surface import Ground
from sim_nodes.vehicle.motion import frame_on, pose_rates


@kernel
def turn_by_surface(gradient: tuple[float, float], change: tuple[float, float], heading: float) -> float:
    """Return the change of heading that comes with a small change of the gradient under the car."""
    cos, sin = math.cos(heading), math.sin(heading)
    left = gradient[1] * cos - gradient[0] * sin
    return -left * (change[0] * cos + change[1] * sin) / (1 + gradient[0] ** 2 + gradient[1] ** 2)


@kernel
def rates_on(ground: Ground, heading: float, twist: Vector) -> Vector:
    """Return the rates of x, y and heading for a twist within the surface."""
    dx, dy, turn = pose_rates(frame_on(ground.x, ground.y, heading), twist)
    change = ground.xx * dx + ground.xy * dy, ground.xy * dx + ground.yy * dy
    return dx, dy, turn + turn_by_surface((ground.x, ground.y), change, heading)
