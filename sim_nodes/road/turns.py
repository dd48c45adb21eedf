"""Which turn each lane stands for, as the arrow of a traffic light means it.

The map's own word counts first. Plain Lanelet2 has none, and Autoware's maps have none for the way back along a two-way
lane, so there the turn is read from the lane's shape. A lane that only leads to a turn stands for none.
"""

import math
from collections.abc import Sequence

from sim_nodes.core.tables import Table
from sim_nodes.road.description import TURNS, Lane, LaneKind
from sim_nodes.road.lanes import Knot

_LEAST_TURN = math.radians(30)
NO_TURN = -1
_JUNCTION_SIZE = 30.0  # m. A branch is followed this far to see where it leads.
_CORNER = math.radians(60)  # Without a fork, a short lane is a turn if it bends by this much.


def turns_of(
    lanes: Sequence[Lane], knots: Sequence[Table[Knot]], lengths: Sequence[float], predecessors: Sequence[Sequence[int]]
) -> list[int]:
    """Return an index into TURNS for each lane, or NO_TURN."""
    is_tagged = any(lane.turn for lane in lanes)

    def bend(n: int) -> float:
        return float(knots[n]["curvature"][1:].sum()) * lengths[n] / (len(knots[n]) - 1)

    def of_branch(n: int) -> int:
        angle = bend(n)
        length = lengths[n]
        while length < _JUNCTION_SIZE and abs(angle) < _LEAST_TURN and len(lanes[n].successors) == 1:
            n = lanes[n].successors[0]
            if lanes[n].turn:
                return NO_TURN
            angle += bend(n)
            length += lengths[n]
        return TURNS.index(turn_by(angle))

    def of_lane(n: int) -> int:
        lane = lanes[n]
        if lane.turn in ("left", "right"):
            return TURNS.index(lane.turn)
        is_branch = any(len(lanes[before].successors) > 1 for before in predecessors[n])
        if lane.turn == "straight":  # Some maps give every lane this tag.
            is_crossed = any(lanes[other].kind == LaneKind.ROAD for other in lane.conflicts)
            return TURNS.index(lane.turn) if is_branch or is_crossed else NO_TURN
        if is_branch:
            return of_branch(n)
        is_corner = not is_tagged and lengths[n] < 2 * _JUNCTION_SIZE and abs(bend(n)) > _CORNER
        return TURNS.index(turn_by(bend(n))) if is_corner else NO_TURN

    return [of_lane(n) for n in range(len(lanes))]


def turn_by(angle: float) -> str:
    """Return the word for a change of heading."""
    if abs(angle) < _LEAST_TURN:
        return "straight"
    return "left" if angle > 0 else "right"
