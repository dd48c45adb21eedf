"""The index of who is where along each lane. It is made anew each tick, by a counting sort, and has no memory."""

import math
from typing import NamedTuple

from sim_nodes.controllers.idm.minds import NO_TICKET, Crowd
from sim_nodes.controllers.idm.network import CELL, Network
from sim_nodes.core.compiled import Array, Row
from sim_nodes.core.inner_kernels import inlined, inner

_BEHIND = 120.0  # m that a driver looks back


class Neighbour(NamedTuple):
    entity: int  # -1 if there is none
    distance: float  # between reference points
    clearance: float  # from our reference point to its nearer bumper
    speed: float


@inner
def cell_of(course: Row, s: float) -> int:
    return min(course.cells[0] + int(max(s, 0.0) * (1 / CELL)), course.cells[1] - 1)


@inlined
def add_mark(loose: Array, tally: Row, course: Row, n: int, s: float, body: tuple[float, float, float]) -> None:
    """`body` is the speed along the lane, and how far it reaches ahead and back."""
    if tally.marks < len(loose):
        mark = loose[tally.marks]
        mark.s, mark.entity, mark.cell = s, n, cell_of(course, s)
        mark.speed, mark.nose, mark.tail = body
        tally.marks += 1


@inner
def mark_branches(net: Network, crowd: Crowd, n: int, lane: int, s: float, body: tuple[float, float, float]) -> None:
    for k in range(net.courses[lane].partings[0], net.courses[lane].partings[1]):
        parting = net.partings[k]
        if s < parting.last:
            add_mark(crowd.loose, crowd.tally[0], net.courses[parting.other_lane], n, s + parting.shift, body)


@inner
def add_claim(crowd: Crowd, n: int, lane: int, s: float, until: float) -> None:
    tally = crowd.tally[0]
    if tally.claims < len(crowd.claims):
        claim = crowd.claims[tally.claims]
        claim.s, claim.until, claim.entity, claim.next = s, until, n, crowd.heads[lane]
        crowd.heads[lane] = tally.claims
        tally.claims += 1


@inner
def sort_marks(loose: Array, marks: Array, cells: Array) -> None:
    for cell in range(len(cells)):
        cells[cell] = 0
    for mark in loose:
        cells[mark.cell + 2] += 1
    for cell in range(2, len(cells)):
        cells[cell] += cells[cell - 1]
    for k in range(len(loose)):
        marks[k].cell = -1
    for mark in loose:
        at = cells[mark.cell + 1]
        cells[mark.cell + 1] += 1
        while at > 0 and marks[at - 1].cell == mark.cell and marks[at - 1].s > mark.s:
            marks[at] = marks[at - 1]
            at -= 1
        marks[at] = mark


@inlined
def first_after(marks: Array, cells: Array, course: Row, s: float) -> int:
    """Return the first mark beyond `s`, or the one after the lane's last."""
    cell = cell_of(course, s)
    at, stop = cells[cell], cells[cell + 1]
    while at < stop and marks[at].s <= s:
        at += 1
    return at


@inlined
def leader_of(net: Network, crowd: Crowd, me: int, lane: int, s: float, horizon: float) -> Neighbour:
    """Return who is next ahead: along the route of `me` if that begins with `lane`, and otherwise straight on."""
    route, marks = crowd.controls[me].route, crowd.marks
    nearest, start, k = Neighbour(-1, horizon, math.inf, 0.0), -s, 0 if lane == route[0] else len(route)
    while lane >= 0 and start < nearest.distance:
        course = net.courses[lane]
        at, stop = first_after(marks, crowd.cells, course, -start), crowd.cells[course.cells[1]]
        while at < stop and marks[at].entity == me:
            at += 1
        if at < stop and start + marks[at].s < nearest.distance:
            mark = marks[at]
            nearest = Neighbour(mark.entity, start + mark.s, start + mark.s - mark.tail, mark.speed)
        start, k = start + net.lanes[lane].length, k + 1
        lane = route[k] if k < len(route) else net.lanes[lane].straight_on
    return nearest


@inlined
def follower_of(net: Network, crowd: Crowd, me: int, lane: int, s: float) -> Neighbour:
    """Return who is next behind. One that has a ticket counts as touching us, since it has counted on the room."""
    marks = crowd.marks
    while lane >= 0 and s - net.lanes[lane].length < _BEHIND:
        k = crowd.heads[lane]
        while k >= 0:
            claim = crowd.claims[k]
            if 0 <= s - claim.s < _BEHIND and abs(crowd.minds[claim.entity].ticket) != NO_TICKET:
                return Neighbour(claim.entity, 0.0, 0.0, 0.0)
            k = claim.next
        course = net.courses[lane]
        at, first = first_after(marks, crowd.cells, course, s) - 1, crowd.cells[course.cells[0]]
        while at >= first and marks[at].entity == me:
            at -= 1
        if at >= first:
            return Neighbour(marks[at].entity, s - marks[at].s, s - marks[at].s - marks[at].nose, marks[at].speed)
        lane = net.lanes[lane].straight_back
        s += net.lanes[lane].length
    return Neighbour(-1, math.inf, math.inf, 0.0)
