"""Where the ego's box was during a tick. It is checked every 10 ms, so that a long step hides nothing."""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Table
from sim_nodes.geometry.rotations import quaternion, rotate
from sim_nodes.geometry.vectors import Vector, dot, plus, vector
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.entities import Entity

_INTERVAL = 10_000_000  # ns


@kernel
def next_check(motion: Table[Motion], row: int) -> int:
    """Return the row of the motion to check after this one. The last always has its turn."""
    due = motion[row].time + _INTERVAL
    while row < len(motion) - 1 and motion[row].time < due:
        row += 1
    return row


@kernel
def box_point(ego: Entity, row: Motion, ahead: float, left: float) -> Vector:
    """Return a point on the ground under the box. `ahead` and `left` run from -1 to 1 between its edges."""
    x = ego.box_centre[0] + ahead * ego.box_size[0] / 2
    y = ego.box_centre[1] + left * ego.box_size[1] / 2
    return plus(vector(row.position), rotate(quaternion(row.orientation), (x, y, 0.0)), 1.0)


@kernel
def path_length(motion: Table[Motion]) -> float:
    """Return how far `base_link` moved. A placement comes before the first row, and so adds nothing."""
    length = 0.0
    for n in range(1, len(motion)):
        step = plus(vector(motion[n].position), vector(motion[n - 1].position), -1.0)
        length += math.sqrt(dot(step, step))
    return length
