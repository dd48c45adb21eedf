"""Who goes first where lanes cross or merge.

A passage is a run of zones along a route, with no room to wait between them. Nobody enters one without a ticket, and
within it each stops short of any zone that the holder of an earlier ticket has yet to clear. A driver takes a ticket
only when its light lets it, the car in front has one, and there is room for it beyond, and the ticket is later than
those of all in front. So the earliest holder can always go on, and nobody waits in a circle.
"""

import math

from sim_nodes.controllers.idm.idm import STANDING_GAP
from sim_nodes.controllers.idm.marks import Neighbour, add_claim, first_after
from sim_nodes.controllers.idm.minds import (
    AT_LIGHT,
    FIRST_TICKET,
    FREE,
    NO_ROOM,
    NO_TICKET,
    QUEUED,
    STRANGER,
    WALKER,
    YIELDING,
    Crowd,
)
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.rails import SLOWING
from sim_nodes.controllers.lookahead import Line
from sim_nodes.core.compiled import Row
from sim_nodes.core.inner_kernels import inner

_WAITING_PLACE = 10.0  # m between two spans that make them two passages
_APPROACH = 12.0  # m beyond its braking distance at which it takes a ticket
_HEAD_START = 6.0  # m by which one must be nearer to a zone to go before a holder that could stop for it
_LONG = 40.0  # m; one that waited before such a passage with a ticket would hold up all along it, so it waits without
_STORAGE = 80.0  # m beyond a passage in which room is looked for
_SHORT_OF = 0.5  # m before a zone at which it stops
_FIRM_BRAKING = 3.5  # m/s²; if stopping at the entry takes more, it keeps its ticket
_SAFETY_TIME = 1.5  # s between clearing a zone and the arrival of one that has right of way
_PATIENCE = 30.0  # s after which it goes first all the same, and others leave it room
_MOVING = 1.0  # m/s
_PARKED = 3 * 10**9  # ns


@inner
def survey(net: Network, crowd: Crowd, me: int, horizon: float) -> None:
    """Find the passage that `me` is in or nears, and claim its lanes."""
    control, mind = crowd.controls[me], crowd.minds[me]
    start, passage = -control.s, -1
    first = entry = end = onward = math.inf
    for lane in control.route:
        if lane < 0 or onward < math.inf or start > (horizon if passage < 0 else max(end + _STORAGE, horizon)):
            break
        for k in range(net.courses[lane].spans[0], net.courses[lane].spans[1]):
            span = net.spans[k]
            if start + span.first > (horizon if passage < 0 else end + _WAITING_PLACE):
                onward = min(onward, start + span.first)
            elif start + span.last > 0:
                first, entry = min(first, start + span.first), min(entry, start + span.start[mind.size])
                end, passage = start + span.last, k
        start += net.lanes[lane].length
    entry = entry if entry < math.inf else first
    if passage != mind.passage and not (mind.inside and entry <= 0):
        mind.ticket, mind.inside, mind.state = NO_TICKET, 0, FREE
    mind.passage, mind.entry, mind.exit, mind.onward = passage, entry, end, onward
    start = -control.s
    for lane in control.route:
        if lane < 0 or passage < 0 or start > end:
            break
        add_claim(crowd, me, lane, -start, end - start)
        start += net.lanes[lane].length


@inner
def negotiate(net: Network, crowd: Crowd, me: int, leader: Neighbour, line: Line, dt: float) -> float:
    """Take, keep or give up a ticket. Return how far the reference point may go."""
    entity, mind = crowd.entities[me], crowd.minds[me]
    v = max(entity.speed, 0.0)
    parked = mind.role == STRANGER and entity.still_for > _PARKED and mind.entry > mind.nose + 4.0
    near = v * v / (2 * mind.deceleration) + v * dt + _APPROACH
    mind.inside |= mind.entry <= 0
    if mind.inside:
        mind.ticket = mind.ticket if mind.ticket != NO_TICKET else _place_in_order(net, crowd, me)
    elif mind.ticket == NO_TICKET or v * v <= 2 * _FIRM_BRAKING * (mind.entry - _SHORT_OF / 2):
        if line.distance < (mind.entry + mind.nose + 15.0 if line.light else mind.entry + mind.nose):
            mind.state = AT_LIGHT
        elif _queued(crowd, me, leader) or parked:
            mind.state = QUEUED
        elif mind.ticket != NO_TICKET or mind.entry > near + v * (mind.role == STRANGER):
            mind.state = FREE
        elif not _room_beyond(net, crowd, me):
            mind.state = NO_ROOM
        elif mind.waited < _PATIENCE and _first_blocked(net, crowd, me, True) < math.inf:
            mind.state = YIELDING
        else:
            mind.state, mind.ticket = FREE, _place_in_order(net, crowd, me)
            if mind.exit - mind.entry > _LONG and mind.waited < _PATIENCE:
                if _first_blocked(net, crowd, me, False) < mind.entry + _LONG / 2:
                    mind.state = YIELDING
        if mind.state != FREE:
            mind.ticket = NO_TICKET
    if mind.ticket == NO_TICKET:
        mind.waited += dt * (mind.state >= NO_ROOM)
        return mind.entry - _SHORT_OF
    mind.waited *= 1 - mind.inside
    return min(_first_blocked(net, crowd, me, False), mind.onward) - _SHORT_OF


@inner
def goes_first(crowd: Crowd, one: int, other: int) -> bool:
    a, b = crowd.minds[one].ticket, crowd.minds[other].ticket
    return a < b or (a == b and one < other)


@inner
def _place_in_order(net: Network, crowd: Crowd, me: int) -> float:
    """Return the earliest ticket that is later than those of all who are ahead of `me`, or near to crossing its way.

    Taking the very last would leave a roundabout to one car at a time.
    """
    control, mind = crowd.controls[me], crowd.minds[me]
    start, latest = -control.s, 0.0
    for lane in control.route:
        if lane < 0 or start > mind.exit + _WAITING_PLACE:
            break
        course = net.courses[lane]
        first = first_after(crowd.marks, crowd.cells, course, -start)
        for mark in crowd.marks[first : crowd.cells[course.cells[1]]]:
            if start + mark.s < mind.exit + _WAITING_PLACE and crowd.minds[mark.entity].ticket != NO_TICKET:
                latest = max(latest, crowd.minds[mark.entity].ticket)
        for zone in net.zones[course.zones[mind.size, 0] : course.zones[mind.size, 1]]:
            if start + zone.last > 0 and start + zone.first < mind.exit:
                lead = math.inf if zone.yields else start + zone.first + _HEAD_START
                latest = max(latest, latest_rival(crowd, zone, lead))
        start += net.lanes[lane].length
    return (latest + _ticket_after(net, crowd, me, latest)) / 2


@inner
def _ticket_after(net: Network, crowd: Crowd, me: int, latest: float) -> float:
    """Return the next ticket after `latest` on the lanes that cross those of `me`."""
    control, mind = crowd.controls[me], crowd.minds[me]
    start, following = -control.s, latest + 2
    for lane in control.route:
        if lane < 0 or start > mind.exit:
            break
        run = net.courses[lane].zones[mind.size]
        for zone in net.zones[run[0] : run[1]]:
            k = crowd.heads[zone.other_lane]
            while k >= 0:
                if latest + 1e-6 < crowd.minds[crowd.claims[k].entity].ticket:
                    following = min(following, crowd.minds[crowd.claims[k].entity].ticket)
                k = crowd.claims[k].next
        start += net.lanes[lane].length
    return following


@inner
def latest_rival(crowd: Crowd, zone: Row, lead: float) -> float:
    """Return the latest ticket of those that need a zone, and could not stop for it with `lead` metres to spare."""
    latest, k = 0.0, crowd.heads[zone.other_lane]
    while k >= 0:
        claim = crowd.claims[k]
        other, v = crowd.minds[claim.entity], abs(crowd.entities[claim.entity].speed)
        if other.ticket != NO_TICKET and claim.s < zone.other_last and claim.until > zone.other_first:
            if other.role == WALKER or zone.other_first - claim.s < max(lead, 0.0) + v * (v / (2 * SLOWING) + 1.0):
                latest = max(latest, other.ticket)
        k = claim.next
    return latest


@inner
def _queued(crowd: Crowd, me: int, leader: Neighbour) -> bool:
    """A ticket taken from behind one that may yet stop would block the passage for all."""
    if leader.entity < 0 or leader.distance > crowd.minds[me].exit:
        return False
    ahead = crowd.minds[leader.entity]
    if ahead.passage < 0 or ahead.ticket == FIRST_TICKET or leader.distance + ahead.entry > crowd.minds[me].exit:
        return leader.speed < _MOVING
    return ahead.ticket == NO_TICKET or not goes_first(crowd, leader.entity, me)


@inner
def _room_beyond(net: Network, crowd: Crowd, me: int) -> bool:
    """Say whether `me` would be clear of the passage if all before it closed up where they may next have to stop."""
    control, mind = crowd.controls[me], crowd.minds[me]
    reach, needed, start = min(mind.onward - _SHORT_OF, mind.exit + _STORAGE), mind.exit + _SHORT_OF, -control.s
    for lane in control.route:
        if lane < 0 or start > reach + 10.0:
            break
        course, end = net.courses[lane], start + net.lanes[lane].length
        if start <= mind.exit <= end:
            needed += _claimed_length(crowd, me, lane, mind.exit - start)
        first = first_after(crowd.marks, crowd.cells, course, mind.exit - start)
        for mark in crowd.marks[first : crowd.cells[course.cells[1]]]:
            if mark.entity != me and mark.speed < _MOVING:
                return min(reach, start + mark.s - mark.tail - STANDING_GAP - mind.nose) >= needed
            if start + mark.s > reach + _SHORT_OF:
                break
            needed += (mark.nose + mark.tail + STANDING_GAP) * (mark.entity != me)
        start = end
    return reach >= needed


@inner
def _claimed_length(crowd: Crowd, me: int, lane: int, s: float) -> float:
    """Return the room that those on their way to this place will take, and those who have long waited for it."""
    length, k = 0.0, crowd.heads[lane]
    while k >= 0:
        claim, other = crowd.claims[k], crowd.minds[crowd.claims[k].entity]
        starved = other.state == NO_ROOM and other.waited > crowd.minds[me].waited + _PATIENCE
        if claim.entity != me and claim.s <= s < claim.until + _WAITING_PLACE:
            length += (other.nose + other.tail + STANDING_GAP) * (other.ticket != NO_TICKET or starved)
        k = claim.next
    return length


@inner
def _first_blocked(net: Network, crowd: Crowd, me: int, giving_way: bool) -> float:
    """Return the distance to the first zone that an earlier ticket needs, or else one with right of way soon will."""
    control, mind = crowd.controls[me], crowd.minds[me]
    v, start, nearest = max(crowd.entities[me].speed, 0.0), -control.s, math.inf
    for lane in control.route:
        if lane < 0 or start > min(mind.exit, nearest):
            break
        run = net.courses[lane].zones[mind.size]
        for zone in net.zones[run[0] : run[1]]:
            if not -2 * _SHORT_OF < start + zone.first < min(mind.exit, nearest):
                continue
            if giving_way:
                way = start + zone.last
                time = (math.sqrt(v * v + 2 * mind.acceleration * way) - v) / mind.acceleration
                blocked = zone.yields and _approached(crowd, zone, max(time, way / net.lanes[lane].speed_limit))
            else:
                blocked = needed_first(crowd, me, zone)
            nearest = start + zone.first if blocked else nearest
        start += net.lanes[lane].length
    return nearest


@inner
def needed_first(crowd: Crowd, me: int, zone: Row) -> bool:
    k = crowd.heads[zone.other_lane]
    while k >= 0:
        claim = crowd.claims[k]
        if claim.s < zone.other_last and claim.until > zone.other_first and claim.entity != me:
            if crowd.minds[claim.entity].size == zone.other_size and goes_first(crowd, claim.entity, me):
                return True
        k = claim.next
    return False


@inner
def _approached(crowd: Crowd, zone: Row, time: float) -> bool:
    """Say whether one that is free to come will be at the zone's other lane too soon after `time`."""
    k = crowd.heads[zone.other_lane]
    while k >= 0:
        claim = crowd.claims[k]
        other, speed = crowd.minds[claim.entity], crowd.entities[claim.entity].speed
        if other.ticket == NO_TICKET and other.state in (FREE, QUEUED) and speed > _MOVING:
            if 0 < zone.other_first - claim.s < speed * (time + _SAFETY_TIME) and claim.until > zone.other_first:
                return True
        k = claim.next
    return False
