"""Where two boxes may overlap without a collision: as they must for a hitch to meet a coupler."""

import math

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Row, Table
from sim_nodes.world.entities import Entity, front_extent

_PLAY = 0.5  # Two vehicles count as coupling from this many metres before their boxes must overlap.


class Hitches(Row):
    """The two ends of the entity with the same row. The table is empty in a run without trailers."""

    hitch: float  # This and the next are in metres ahead of the reference point, or NaN if it has none.
    coupler: float
    trailer: int  # The entity that is connected to its hitch, or -1.


@kernel
def are_coupling(entities: Table[Entity], hitches: Table[Hitches], a: int, b: int) -> bool:
    return max(a, b) < len(hitches) and (_meets(entities, hitches, a, b) or _meets(entities, hitches, b, a))


@inner
def _meets(entities: Table[Entity], hitches: Table[Hitches], tractor: int, trailer: int) -> bool:
    front = entities[tractor]
    back = entities[trailer]
    hitch = hitches[tractor].hitch
    coupler = hitches[trailer].coupler
    has_jack_knifed = math.cos(front.heading - back.heading) < 0
    if math.isnan(hitch + coupler) or has_jack_knifed:
        return False
    if hitches[tractor].trailer == trailer:
        return True
    behind_hitch = hitch - (front.box_centre[0] - front.box_size[0] / 2)
    overlap = behind_hitch + front_extent(back) - coupler  # The boxes share this length when connected in line.
    dx = front.x + hitch * math.cos(front.heading) - back.x - coupler * math.cos(back.heading)
    dy = front.y + hitch * math.sin(front.heading) - back.y - coupler * math.sin(back.heading)
    return overlap > 0 and math.hypot(dx, dy) <= overlap + _PLAY
