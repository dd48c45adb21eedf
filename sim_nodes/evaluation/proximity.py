"""How near to a collision a run comes, in plan view: the gap between boxes, and two times to collision.

The first time is that until the boxes would touch if each kept its velocity and did not turn, as in nuPlan. The second
is OpenSCENARIO's, the gap over the closing speed, which is finite for two cars that will pass each other too.
"""

import math
from collections.abc import Iterable

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.evaluation.measures import Values
from sim_nodes.geometry.boxes import Rectangle, distance_between
from sim_nodes.world.bodies import Kind
from sim_nodes.world.entities import Entity, are_connected, extent, footprint
from sim_nodes.world.world import World

_OBJECT = int(Kind.OBJECT)
_CLOSING = 1e-6  # A closing speed of fewer m/s than this is only rounding.


class _Least(Row):
    least_distance: float
    least_time_to_collision: float
    least_closing_time_to_collision: float


class Proximity:
    """The least values between any of the `subjects` and any other entity."""

    def __init__(self, subjects: Iterable[int]) -> None:
        self._subjects = np.array(sorted(subjects), np.int64)
        self._least = new_table(_Least, 1)
        self.forget()

    def forget(self) -> None:
        self._least[0] = math.inf

    def update(self, world: World) -> None:
        if len(world.entities) > 1:
            _update_least(world.entities, self._subjects, self._least)
        for contact in world.collisions.contacts:  # It may have come and gone between two ticks.
            if contact.first in self._subjects or contact.second in self._subjects:
                self._least[0] = 0.0

    def values(self) -> Values:
        least = zip(self._least.dtype.names or (), self._least.item(0), strict=True)
        return {name: value if value < math.inf else None for name, value in least}


@kernel
def _update_least(entities: Table[Entity], subjects: Array, least: Table[_Least]) -> None:
    for k in range(len(subjects)):
        subject = subjects[k]
        if not entities[subject].present:
            continue
        earlier = 0  # The subjects are in order, and those before this one have been compared with it already.
        for n in range(len(entities)):
            if earlier <= k and n == subjects[earlier]:
                earlier += 1
            elif entities[n].present and _can_collide(entities[subject], entities[n]):
                _compare(entities[subject], entities[n], least[0])


@kernel
def _can_collide(a: Entity, b: Entity) -> bool:
    return not ((a.kind == _OBJECT and b.kind == _OBJECT) or are_connected(a, b))


@kernel
def _compare(a: Entity, b: Entity, least: _Least) -> None:
    apart = math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)
    surely_free = apart - extent(a) - extent(b)
    fastest = abs(a.speed) + abs(a.speed_y) + abs(b.speed) + abs(b.speed_y)
    longest = max(least.least_time_to_collision, least.least_closing_time_to_collision)
    if not (surely_free < least.least_distance or surely_free < longest * fastest) or _one_over_the_other(a, b, apart):
        return
    box_a = footprint(a)
    box_b = footprint(b)
    (ax, ay) = _velocity(a, box_a)
    (bx, by) = _velocity(b, box_b)
    vx, vy = bx - ax, by - ay
    least.least_time_to_collision = min(least.least_time_to_collision, _time_to_touch(box_a, box_b, vx, vy))
    closing = -((b.x - a.x) * vx + (b.y - a.y) * vy) / max(apart, 1e-9)
    if surely_free < least.least_distance or surely_free < least.least_closing_time_to_collision * closing:
        gap = distance_between(box_a, box_b)
        least.least_distance = min(least.least_distance, gap)
        if closing > _CLOSING:
            least.least_closing_time_to_collision = min(least.least_closing_time_to_collision, gap / closing)


@kernel
def _one_over_the_other(a: Entity, b: Entity, apart: float) -> bool:
    """Say whether they differ in height by more than their slopes explain, as on a bridge and under it."""
    slope = max(abs(a.pitch) + abs(a.roll), abs(b.pitch) + abs(b.roll))
    rise = abs(a.z + a.box_centre[2] - b.z - b.box_centre[2])
    return rise > (a.box_size[2] + b.box_size[2]) / 2 + slope * apart


@kernel
def _velocity(entity: Entity, box: Rectangle) -> tuple[float, float]:
    forward = entity.speed * math.cos(entity.pitch)
    return forward * box.cos - entity.speed_y * box.sin, forward * box.sin + entity.speed_y * box.cos


@kernel
def _time_to_touch(a: Rectangle, b: Rectangle, vx: float, vy: float) -> float:
    """They touch while they overlap on all four of their axes. `vx` and `vy` are b's velocity less a's."""
    begins = 0.0
    ends = math.inf
    for x, y in ((a.cos, a.sin), (-a.sin, a.cos), (b.cos, b.sin), (-b.sin, b.cos)):
        gap = (b.x - a.x) * x + (b.y - a.y) * y
        rate = vx * x + vy * y
        reach = 0.0
        for box in (a, b):
            reach += box.half_length * abs(box.cos * x + box.sin * y) + box.half_width * abs(box.cos * y - box.sin * x)
        if abs(rate) > _CLOSING:
            begins = max(begins, -gap / rate - reach / abs(rate))
            ends = min(ends, -gap / rate + reach / abs(rate))
        elif abs(gap) > reach:
            return math.inf
    return begins if begins <= ends else math.inf
