"""A condition plug-in: `TimeTailgating(entity)` is the time in seconds that an entity has spent tailgating so far.

It tailgates while the free space to something straight ahead is less than it covers in `tailgating_headway`.

    sim-nodes run examples/plugins/tailgating.yaml --plugin examples/plugins/tailgating.py
"""

import math

from sim_nodes.plugins import Call, Condition, EntityState, RunView, Section, setting


class TailgatingSettings(Section):
    tailgating_headway: float = setting(1.0, "The time gap below which an entity tailgates", "s", 0, 10)


class TimeTailgating(Condition):
    name = "TimeTailgating"
    Settings = TailgatingSettings

    def __init__(self, call: Call, entity: str) -> None:
        self.entity = call.entity(entity)
        self.headway: float = call.settings.tailgating_headway
        self.ticks = 0

    def update(self, run: RunView) -> None:
        follower = run.entity(self.entity)
        if follower is None or run.time == 0:
            return
        others = [other for other in run.entities.values() if other.name != self.entity]
        gaps = [free_space_ahead(run, follower, other) for other in others]
        if min(gaps, default=math.inf) < self.headway * follower.speed:
            self.ticks += 1

    def value(self, run: RunView) -> float:
        return self.ticks * run.step


def free_space_ahead(run: RunView, own: EntityState, other: EntityState) -> float:
    """Return the space from our own front to the other's rear, or infinity if that is not in our way."""
    dx, dy = other.x - own.x, other.y - own.y
    ahead = dx * math.cos(own.heading) + dy * math.sin(own.heading)
    left = dy * math.cos(own.heading) - dx * math.sin(own.heading)

    own_box = run.bounds(own.name)
    other_box = run.bounds(other.name)
    own_length, own_width, _ = own_box.size
    other_length, other_width, _ = other_box.size
    if ahead <= 0 or abs(left) > (own_width + other_width) / 2:
        return math.inf
    front = own_box.centre[0] + own_length / 2
    rear = other_box.centre[0] - other_length / 2
    return ahead + rear - front
