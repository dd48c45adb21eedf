"""What background traffic keeps of each entity beside its two rows in the world, and the tables of one tick."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.network import Network
from sim_nodes.core.compiled import Array, table
from sim_nodes.world.entities import ROUTE_LENGTH

STRANGER, CAR, WALKER = 0, 1, 2  # a stranger is the ego, or moved by a scenario
FREE, AT_LIGHT, QUEUED, NO_ROOM, YIELDING = range(5)  # why it has no ticket for the passage ahead
NO_TICKET, FIRST_TICKET = math.inf, -math.inf
NOWHERE, ANYWHERE = -1, -2

MIND = table(
    role="i1",
    size="i1",
    side="i1",  # on which the lane that it is leaving lies
    state="i1",
    inside="i1",  # it has entered its passage
    returns="i1",  # once it has left the map
    passage="i4",  # the last span of the passage that it is in or nears, or -1
    wish="i8",  # the lane on which an absent car waits to appear, NOWHERE or ANYWHERE
    nose="f8",
    tail="f8",
    eagerness="f8",  # the share of the speed limit that it aims for
    top_speed="f8",
    acceleration="f8",
    deceleration="f8",
    headway="f8",
    caution="f8",  # 1 / (2 sqrt(acceleration deceleration))
    rests_until="f8",  # the time before which it does not change lanes, cross, or appear away from the map's edge
    ticket="f8",  # its place in the order of that passage
    entry="f8",  # this and the next two are distances: to the passage, to its end, and to the one after it
    exit="f8",
    onward="f8",
    waited="f8",
    wish_s="f8",
    wish_speed="f8",
)
# A road user on a lane. One that is changing lanes, just past a fork, or a stranger may have several marks.
MARK = table(s="f8", speed="f8", nose="f4", tail="f4", entity="i8", cell="i8")
# The stretch of a lane that a road user is about to drive. `s` is negative before it gets there.
CLAIM = table(s="f8", until="f8", entity="i8", next="i8")
TALLY = table(marks="i8", claims="i8", lane_changes="i8", ticks="i8")


class Crowd(NamedTuple):
    entities: Array
    controls: Array
    minds: Array
    loose: Array  # marks as they were made
    marks: Array  # in order of lane and s
    cells: Array  # the first mark of each cell
    claims: Array
    heads: Array  # the first claim on each lane, or -1
    tally: Array  # one row


def new_minds(count: int) -> Array:
    minds = np.zeros(count, MIND)
    minds["passage"], minds["wish"], minds["ticket"] = -1, NOWHERE, NO_TICKET
    return minds


def new_crowd(net: Network, entities: Array, controls: Array, before: Crowd | None) -> Crowd:
    """Return the tables for a world of this size, with what was known `before` it grew."""
    minds, tally = new_minds(len(entities)), np.zeros(1, TALLY)
    if before:
        minds[: len(before.minds)], tally = before.minds, before.tally
    loose, marks = (np.zeros(8 * len(entities) + 256, MARK) for _ in range(2))
    cells = np.zeros(net.courses["cells"].max() + 2, np.int32)
    claims, heads = np.zeros(ROUTE_LENGTH * len(entities) + 256, CLAIM), np.full(len(net.lanes), -1, np.int64)
    return Crowd(entities, controls, minds, loose, marks, cells, claims, heads, tally)
