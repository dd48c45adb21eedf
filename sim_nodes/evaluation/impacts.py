"""The criterion `collision`: what the ego hit, how hard, and whether it was at fault by nuPlan's rules."""

import math

from sim_nodes.core.clock import to_seconds
from sim_nodes.evaluation.criteria import COLLISION, Violation
from sim_nodes.geometry.boxes import Rectangle, distance_between
from sim_nodes.road.lanes import knot_near, project
from sim_nodes.world.collisions import Contact, SweptState
from sim_nodes.world.world import World

_STANDING = 0.05  # m/s
_TOUCH = 0.02  # A contact within this many metres of a bumper is at that bumper.


class Impacts:
    def __init__(self, world: World) -> None:
        self._world = world
        self.impact_speed = 0.0
        self.hardest_driven = -math.inf  # The impact speed of those that broke the criterion.

    def judge(self, contact: Contact, own: int, start: int, is_driven: bool, was_placed: bool) -> Violation | None:
        """Take a contact of `own`, which is the ego or a trailer of its, in the tick that began at `start`."""
        if was_placed and contact.share == 0:
            return None
        world = self._world
        hit = contact.other_than(own)
        ego = world.collisions.state_at(world.entities, own, contact.share)
        other = world.collisions.state_at(world.entities, hit, contact.share)
        speed = math.dist(ego.velocity, other.velocity)
        self.impact_speed = max(self.impact_speed, speed)
        if not is_driven:
            return None
        self.hardest_driven = max(self.hardest_driven, speed)
        time = to_seconds(start + round(contact.share * (world.time - start)))
        name = world.names[hit]
        # A contact that is there when the tick begins is that of an entity which was put on top of the ego.
        at_fault = contact.share > 0 and self._is_at_fault(own, ego, other)
        who = "the ego" if world.is_ego(own) else f"the ego's trailer {world.names[own]}"
        message = f"{who} collided with {name} at {speed:.1f} m/s, and was {'' if at_fault else 'not '}at fault"
        return Violation(COLLISION, time, name, message, at_fault)

    def _is_at_fault(self, own: int, ego: SweptState, other: SweptState) -> bool:
        if math.hypot(*ego.velocity) <= _STANDING:
            return False
        if math.hypot(*other.velocity) <= _STANDING:
            return True
        box = ego.footprint
        leading = math.copysign(1.0, ego.velocity[0] * box.cos + ego.velocity[1] * box.sin)
        if distance_between(_bumper(box, -leading), other.footprint) <= _TOUCH:
            return False
        is_head_on = distance_between(_bumper(box, leading), other.footprint) <= _TOUCH
        return is_head_on or not self._is_in_one_lane(own, box)

    def _is_in_one_lane(self, own: int, box: Rectangle) -> bool:
        road = self._world.map.tables
        match = self._world.match(own)
        if match.lane < 0:
            return False
        for along in (-box.half_length, box.half_length):
            for across in (-box.half_width, box.half_width):
                x = box.x + along * box.cos - across * box.sin
                y = box.y + along * box.sin + across * box.cos
                s, offset = project(road, match.lane, match.s, x, y)
                knot = knot_near(road, match.lane, s)
                if not -knot["right"] <= offset <= knot["left"]:
                    return False
        return True


def _bumper(box: Rectangle, end: float) -> Rectangle:
    """Return the front edge for an `end` of 1, and the rear edge for -1."""
    along = end * box.half_length
    return box._replace(x=box.x + along * box.cos, y=box.y + along * box.sin, half_length=0.0)
