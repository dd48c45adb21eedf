"""The friction that a lane's <material> records give it."""

import itertools
import math
from collections.abc import Iterable

from sim_nodes.road.description import FrictionStretches
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.pieces import Piece

_MOST_FRICTION = 5.0


def friction_of(pieces: Iterable[Piece]) -> FrictionStretches:
    """Return where the pieces' friction is other than 1. A record holds until the next, or its section's end."""
    stretches = []
    for piece in pieces:
        records = [(s, _friction(node)) for s, node in piece.section.lanes[piece.lane].records("material")]
        for (start, friction), (end, _) in itertools.pairwise([*records, (math.inf, 1.0)]):
            first = max(start, piece.start)
            last = min(end, piece.end)
            if friction != 1 and first < last:
                stretches.append((first, last, friction))
    return tuple(sorted(stretches))


def _friction(material: Node) -> float:
    """Exporters write 0 where they know no friction, so a value that no road has is passed over."""
    friction = material.number("friction", 1.0)
    if 0 < friction <= _MOST_FRICTION:
        return friction
    material.warn(f"has friction={friction:g}; expected above 0 and up to {_MOST_FRICTION:g}, so 1 is used")
    return 1.0
