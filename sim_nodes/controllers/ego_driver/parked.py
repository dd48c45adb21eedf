"""What may be parked in the ego's way, and when the driver looks for that."""

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.phases import formula, phase
from sim_nodes.core.tables import Array, Table
from sim_nodes.world.bodies import Kind
from sim_nodes.world.entities import IDM, Control, Entity

_LOOKS_EVERY = SECOND // 2
_PEDESTRIAN = int(Kind.PEDESTRIAN)


@kernel
def find_parked(entities: Table[Entity], controls: Table[Control], me: int, is_parked: Array) -> bool:
    """Fill in `is_parked`, and say whether any is. Background traffic never parks, and a pedestrian may step aside."""
    any_is = False
    for n in range(len(entities)):
        stands = n != me and entities[n].still_for > 0
        is_parked[n] = stands and entities[n].kind != _PEDESTRIAN and controls[n].controller != IDM
        any_is |= is_parked[n]
    return any_is


@formula
def takes_a_look(next_look: Array, time: int) -> bool:
    """`next_look` has one cell, which is moved on if its time has come."""
    if time < next_look[0]:
        return False
    next_look[0] = time + _LOOKS_EVERY
    return True


@phase
def would_see_none_parked(
    entities: Table[Entity], controls: Table[Control], me: int, is_parked: Array, next_look: Array, time: int
) -> bool:
    return time < next_look[0] or not find_parked(entities, controls, me, is_parked)


@phase
def look_in_vain(next_look: Array, time: int) -> None:
    takes_a_look(next_look, time)
