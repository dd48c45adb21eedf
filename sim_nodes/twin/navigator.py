"""The navigator's potential, in arrays: a bowl round the goal, and a barrier round each obstacle.

U = (stiffness / 2) |x - goal|^2 + sum of weight_j b(d_j),    b(d) = -(d - reach)^2 ln(d / reach) for d < reach, else 0
"""

from collections.abc import Sequence
from typing import NamedTuple

from sim_nodes.twin.arrays import Arrays, Tensor

_LEAST_CLEARANCE = 1e-6  # m. Below this, the barrier goes on in a straight line.


class Obstacle(NamedTuple):
    """A rectangle grown by `radius` all round. With no length or width it is a disc."""

    x: Tensor
    y: Tensor
    radius: Tensor = 0.0
    weight: Tensor = 1.0
    heading: Tensor = 0.0
    length: Tensor = 0.0
    width: Tensor = 0.0


class Potential(NamedTuple):
    goal: tuple[Tensor, Tensor]
    stiffness: Tensor
    reach: Tensor
    obstacles: Sequence[Obstacle] = ()

    def __call__(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return U and its derivatives in x and y. The navigation force is minus those."""
        a = Arrays(self, x, y)
        x = a.batch(x)
        y = a.batch(y)
        stiffness = a.array(self.stiffness)
        reach = a.array(self.reach)
        dx, dy = x - a.array(self.goal[0]), y - a.array(self.goal[1])
        total = stiffness * a.stack((dx * dx + dy * dy) / 2, dx, dy)
        if self.obstacles:
            obstacles = Obstacle._make(a.stack(*field) for field in zip(*self.obstacles, strict=True))
            clearance, east, north = _clearance(a, obstacles, x, y)
            at = a.clip(clearance, _LEAST_CLEARANCE, reach)
            short = at - reach
            log = a.xp.log(at / reach)
            slope = -2 * short * log - short * short / at
            height = slope * (clearance - at) - short * short * log
            total = total + a.combine(a.stack(height, slope * east, slope * north), obstacles.weight)
        return total[0], total[1], total[2]


def _clearance(a: Arrays, o: Obstacle, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the distance from each obstacle, negative inside it, and the direction in which that grows."""
    cos, sin = a.xp.cos(o.heading), a.xp.sin(o.heading)
    offset = a.stack((x - o.x) * cos + (y - o.y) * sin, (y - o.y) * cos - (x - o.x) * sin)
    signs = a.where(a.real(offset) >= 0, 1.0, -1.0)
    gaps = signs * offset - a.stack(o.length, o.width) / 2
    beyond = a.at_least(gaps, 0.0)
    outside = a.xp.any(a.real(gaps) > 0, axis=0)
    distance = a.xp.sqrt(a.where(outside, a.dot(beyond, beyond), 1.0))
    lengthwise = a.where(a.real(gaps[0] - gaps[1]) > 0, 1.0, 0.0)
    nearest = a.stack(lengthwise, 1 - lengthwise)
    along, across = signs * a.where(outside, beyond / distance, nearest)
    clearance = a.where(outside, distance, a.dot(nearest, gaps)) - o.radius
    return clearance, along * cos - across * sin, along * sin + across * cos
