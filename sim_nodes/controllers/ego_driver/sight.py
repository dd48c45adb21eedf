"""The driver's own copy of the world, in tables that each tick can fill anew."""

from typing import NamedTuple, cast

import numpy as np

from sim_nodes.core.phases import phase
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.world.entities import CONTROL, ENTITY, Control, Entity


class Seen(Row):
    count: int  # This many rows are in use.
    ego: int  # It is the ego's row among them.


class Sight(NamedTuple):
    entities: Table[Entity]
    controls: Table[Control]
    seen: Table[Seen]  # It has one row.


def new_sight(room: int) -> Sight:
    entities = cast("Table[Entity]", np.empty(room, ENTITY))
    controls = cast("Table[Control]", np.empty(room, CONTROL))
    return Sight(entities, controls, new_table(Seen, 1))


@phase
def see_all(entities: Table[Entity], controls: Table[Control], me: int, sight: Sight) -> None:
    for n in range(len(entities)):
        sight.entities[n] = entities[n]
        sight.controls[n] = controls[n]
    sight.seen[0].count = len(entities)
    sight.seen[0].ego = me


@phase
def take_control_state(controls: Table[Control], me: int, sight: Sight) -> None:
    """Copy the ego's control state into the world, as its driver has left that."""
    controls[me] = sight.controls[sight.seen[0].ego]
