"""What background traffic keeps of each entity beside its two rows in the world, and the tables of one tick."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.network import Network
from sim_nodes.core.jit import table
from sim_nodes.core.tables import Array
from sim_nodes.world.entities import ROUTE_LENGTH

UNMANAGED, CAR, PEDESTRIAN = 0, 1, 2  # An unmanaged entity is the ego, or one that a scenario moves.
FREE, AT_LIGHT, QUEUED, NO_ROOM, YIELDING = range(5)  # These say why a driver has no ticket for the passage ahead.
NO_TICKET, FIRST_TICKET = math.inf, -math.inf
NOWHERE, ANYWHERE = -1, -2

DRIVER = table(
    role="i1",
    size="i1",
    side="i1",  # The side on which the lane that it is leaving lies.
    state="i1",
    inside="i1",  # It has entered its passage.
    returns="i1",  # It comes back once it has left the map.
    passage="i4",  # The last span of the passage that it is in or nears, or -1.
    spawn_lane="i8",  # The lane on which an absent car waits to appear, or NOWHERE or ANYWHERE.
    front_extent="f8",
    rear_extent="f8",
    speed_factor="f8",  # The share of the speed limit that it aims for.
    top_speed="f8",
    acceleration="f8",
    deceleration="f8",
    headway="f8",
    caution="f8",  # 1 / (2 sqrt(acceleration deceleration))
    rests_until="f8",  # The time before which it does not change lanes, cross, or appear away from the map's edge.
    ticket="f8",  # Its place in the order of that passage.
    entry="f8",  # This and the next two are distances: to the passage, to its end, and to the one after it.
    exit="f8",
    onward="f8",
    waited="f8",
    spawn_s="f8",
    spawn_speed="f8",
)
# A road user on a lane. One that is changing lanes, is just past a fork, or is unmanaged may occupy several.
OCCUPANCY = table(s="f8", speed="f8", front_extent="f4", rear_extent="f4", entity="i8", cell="i8")
# The stretch of a lane that a road user is about to drive. `s` is negative before it gets there.
RESERVATION = table(s="f8", until="f8", entity="i8", next="i8")
TALLY = table(occupancies="i8", reservations="i8", lane_changes="i8", ticks="i8")


class TrafficState(NamedTuple):
    entities: Array
    controls: Array
    drivers: Array
    unsorted: Array  # The occupancies as they were made.
    occupancies: Array  # The same, in order of lane and s.
    cells: Array  # The first occupancy of each cell.
    reservations: Array
    heads: Array  # The first reservation on each lane, or -1.
    tally: Array  # It has one row.
    ego: int  # The ego's row, or NO_EGO.


def new_drivers(count: int) -> Array:
    drivers = np.zeros(count, DRIVER)
    drivers["passage"] = -1
    drivers["spawn_lane"] = NOWHERE
    drivers["ticket"] = NO_TICKET
    return drivers


def new_state(net: Network, entities: Array, controls: Array, ego: int, before: TrafficState | None) -> TrafficState:
    """Return the tables for a world of this size, with what was known `before` it grew."""
    drivers = new_drivers(len(entities))
    tally = np.zeros(1, TALLY)
    if before:
        drivers[: len(before.drivers)] = before.drivers
        tally = before.tally
    unsorted, occupancies = (np.zeros(8 * len(entities) + 256, OCCUPANCY) for _ in range(2))
    cells = np.zeros(net.lane_info["cells"].max() + 2, np.int32)
    reservations = np.zeros(ROUTE_LENGTH * len(entities) + 256, RESERVATION)
    heads = np.full(len(net.lanes), -1, np.int64)
    return TrafficState(entities, controls, drivers, unsorted, occupancies, cells, reservations, heads, tally, ego)
