"""Who goes first where lanes cross or merge.

A passage is a run of zones along a route, with no room to wait between them. Nobody enters one without a ticket, and
within it each stops short of any zone that the holder of an earlier ticket has yet to clear. A driver takes a ticket
only when its light lets it, the car in front has one, and there is room for it beyond, and the ticket is later than
those of all in front. So the earliest holder can always go on, and nobody waits in a circle.
"""

import math

from sim_nodes.controllers.idm.idm import STANDING_GAP
from sim_nodes.controllers.idm.lane_samples import SLOWING
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.occupancy import Neighbour, first_after, reserve
from sim_nodes.controllers.idm.state import (
    AT_LIGHT,
    FIRST_TICKET,
    FREE,
    NO_ROOM,
    NO_TICKET,
    PEDESTRIAN,
    QUEUED,
    UNMANAGED,
    YIELDING,
    TrafficState,
)
from sim_nodes.controllers.lookahead import Line
from sim_nodes.core.jit import Row, inner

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
def survey(net: Network, traffic: TrafficState, me: int, horizon: float) -> None:
    """Find the passage that `me` is in or nears, and reserve its lanes."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    start = -control.s
    passage = -1
    first = entry = end = onward = math.inf
    for lane in control.route:
        if lane < 0 or onward < math.inf or start > (horizon if passage < 0 else max(end + _STORAGE, horizon)):
            break
        for k in range(net.lane_info[lane].spans[0], net.lane_info[lane].spans[1]):
            span = net.spans[k]
            if start + span.first > (horizon if passage < 0 else end + _WAITING_PLACE):
                onward = min(onward, start + span.first)
            elif start + span.last > 0:
                first = min(first, start + span.first)
                entry = min(entry, start + span.start[driver.size])
                end = start + span.last
                passage = k
        start += net.lanes[lane].length
    entry = entry if entry < math.inf else first
    if passage != driver.passage and not (driver.inside and entry <= 0):
        driver.ticket = NO_TICKET
        driver.inside = 0
        driver.state = FREE
    driver.passage = passage
    driver.entry = entry
    driver.exit = end
    driver.onward = onward
    start = -control.s
    for lane in control.route:
        if lane < 0 or passage < 0 or start > end:
            break
        reserve(traffic, me, lane, -start, end - start)
        start += net.lanes[lane].length


@inner
def negotiate(net: Network, traffic: TrafficState, me: int, leader: Neighbour, line: Line, dt: float) -> float:
    """Take, keep or give up a ticket. Return how far the reference point may go."""
    entity = traffic.entities[me]
    driver = traffic.drivers[me]
    v = max(entity.speed, 0.0)
    parked = driver.role == UNMANAGED and entity.still_for > _PARKED and driver.entry > driver.front_extent + 4.0
    near = v * v / (2 * driver.deceleration) + v * dt + _APPROACH
    driver.inside |= driver.entry <= 0
    if driver.inside:
        driver.ticket = driver.ticket if driver.ticket != NO_TICKET else _place_in_order(net, traffic, me)
    elif driver.ticket == NO_TICKET or v * v <= 2 * _FIRM_BRAKING * (driver.entry - _SHORT_OF / 2):
        if line.distance < (
            driver.entry + driver.front_extent + 15.0 if line.light else driver.entry + driver.front_extent
        ):
            driver.state = AT_LIGHT
        elif _queued(traffic, me, leader) or parked:
            driver.state = QUEUED
        elif driver.ticket != NO_TICKET or driver.entry > near + v * (driver.role == UNMANAGED):
            driver.state = FREE
        elif not _room_beyond(net, traffic, me):
            driver.state = NO_ROOM
        elif driver.waited < _PATIENCE and _first_blocked(net, traffic, me, True) < math.inf:
            driver.state = YIELDING
        else:
            driver.state, driver.ticket = FREE, _place_in_order(net, traffic, me)
            if driver.exit - driver.entry > _LONG and driver.waited < _PATIENCE:
                if _first_blocked(net, traffic, me, False) < driver.entry + _LONG / 2:
                    driver.state = YIELDING
        if driver.state != FREE:
            driver.ticket = NO_TICKET
    if driver.ticket == NO_TICKET:
        driver.waited += dt * (driver.state >= NO_ROOM)
        return driver.entry - _SHORT_OF
    driver.waited *= 1 - driver.inside
    return min(_first_blocked(net, traffic, me, False), driver.onward) - _SHORT_OF


@inner
def goes_first(traffic: TrafficState, one: int, other: int) -> bool:
    a, b = traffic.drivers[one].ticket, traffic.drivers[other].ticket
    return a < b or (a == b and one < other)


@inner
def _place_in_order(net: Network, traffic: TrafficState, me: int) -> float:
    """Return the earliest ticket that is later than those of all who are ahead of `me`, or near to crossing its way.

    Taking the very last would leave a roundabout to one car at a time.
    """
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    start = -control.s
    latest = 0.0
    for lane in control.route:
        if lane < 0 or start > driver.exit + _WAITING_PLACE:
            break
        info = net.lane_info[lane]
        first = first_after(traffic.occupancies, traffic.cells, info, -start)
        for occupancy in traffic.occupancies[first : traffic.cells[info.cells[1]]]:
            if (
                start + occupancy.s < driver.exit + _WAITING_PLACE
                and traffic.drivers[occupancy.entity].ticket != NO_TICKET
            ):
                latest = max(latest, traffic.drivers[occupancy.entity].ticket)
        for zone in net.zones[info.zones[driver.size, 0] : info.zones[driver.size, 1]]:
            if start + zone.last > 0 and start + zone.first < driver.exit:
                lead = math.inf if zone.yields else start + zone.first + _HEAD_START
                latest = max(latest, latest_rival(traffic, zone, lead))
        start += net.lanes[lane].length
    return (latest + _ticket_after(net, traffic, me, latest)) / 2


@inner
def _ticket_after(net: Network, traffic: TrafficState, me: int, latest: float) -> float:
    """Return the next ticket after `latest` on the lanes that cross those of `me`."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    start = -control.s
    following = latest + 2
    for lane in control.route:
        if lane < 0 or start > driver.exit:
            break
        run = net.lane_info[lane].zones[driver.size]
        for zone in net.zones[run[0] : run[1]]:
            k = traffic.heads[zone.other_lane]
            while k >= 0:
                if latest + 1e-6 < traffic.drivers[traffic.reservations[k].entity].ticket:
                    following = min(following, traffic.drivers[traffic.reservations[k].entity].ticket)
                k = traffic.reservations[k].next
        start += net.lanes[lane].length
    return following


@inner
def latest_rival(traffic: TrafficState, zone: Row, lead: float) -> float:
    """Return the latest ticket of those that need a zone, and could not stop for it with `lead` metres to spare."""
    latest = 0.0
    k = traffic.heads[zone.other_lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[reservation.entity]
        v = abs(traffic.entities[reservation.entity].speed)
        if other.ticket != NO_TICKET and reservation.s < zone.other_last and reservation.until > zone.other_first:
            if other.role == PEDESTRIAN or zone.other_first - reservation.s < max(lead, 0.0) + v * (
                v / (2 * SLOWING) + 1.0
            ):
                latest = max(latest, other.ticket)
        k = reservation.next
    return latest


@inner
def _queued(traffic: TrafficState, me: int, leader: Neighbour) -> bool:
    """A ticket taken from behind one that may yet stop would block the passage for all."""
    if leader.entity < 0 or leader.distance > traffic.drivers[me].exit:
        return False
    ahead = traffic.drivers[leader.entity]
    if ahead.passage < 0 or ahead.ticket == FIRST_TICKET or leader.distance + ahead.entry > traffic.drivers[me].exit:
        return leader.speed < _MOVING
    return ahead.ticket == NO_TICKET or not goes_first(traffic, leader.entity, me)


@inner
def _room_beyond(net: Network, traffic: TrafficState, me: int) -> bool:
    """Say whether `me` would be clear of the passage if all before it closed up where they may next have to stop."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    reach = min(driver.onward - _SHORT_OF, driver.exit + _STORAGE)
    needed = driver.exit + _SHORT_OF
    start = -control.s
    for lane in control.route:
        if lane < 0 or start > reach + 10.0:
            break
        info = net.lane_info[lane]
        end = start + net.lanes[lane].length
        if start <= driver.exit <= end:
            needed += _reserved_length(traffic, me, lane, driver.exit - start)
        first = first_after(traffic.occupancies, traffic.cells, info, driver.exit - start)
        for occupancy in traffic.occupancies[first : traffic.cells[info.cells[1]]]:
            if occupancy.entity != me and occupancy.speed < _MOVING:
                room = start + occupancy.s - occupancy.rear_extent - STANDING_GAP - driver.front_extent
                return min(reach, room) >= needed
            if start + occupancy.s > reach + _SHORT_OF:
                break
            needed += (occupancy.front_extent + occupancy.rear_extent + STANDING_GAP) * (occupancy.entity != me)
        start = end
    return reach >= needed


@inner
def _reserved_length(traffic: TrafficState, me: int, lane: int, s: float) -> float:
    """Return the room that those on their way to this place will take, and those who have long waited for it."""
    length = 0.0
    k = traffic.heads[lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[traffic.reservations[k].entity]
        starved = other.state == NO_ROOM and other.waited > traffic.drivers[me].waited + _PATIENCE
        if reservation.entity != me and reservation.s <= s < reservation.until + _WAITING_PLACE:
            length += (other.front_extent + other.rear_extent + STANDING_GAP) * (other.ticket != NO_TICKET or starved)
        k = reservation.next
    return length


@inner
def _first_blocked(net: Network, traffic: TrafficState, me: int, giving_way: bool) -> float:
    """Return the distance to the first zone that an earlier ticket needs, or else one with right of way soon will."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    v = max(traffic.entities[me].speed, 0.0)
    start = -control.s
    nearest = math.inf
    for lane in control.route:
        if lane < 0 or start > min(driver.exit, nearest):
            break
        run = net.lane_info[lane].zones[driver.size]
        for zone in net.zones[run[0] : run[1]]:
            if not -2 * _SHORT_OF < start + zone.first < min(driver.exit, nearest):
                continue
            if giving_way:
                way = start + zone.last
                time = (math.sqrt(v * v + 2 * driver.acceleration * way) - v) / driver.acceleration
                blocked = zone.yields and _approached(traffic, zone, max(time, way / net.lanes[lane].speed_limit))
            else:
                blocked = needed_first(traffic, me, zone)
            nearest = start + zone.first if blocked else nearest
        start += net.lanes[lane].length
    return nearest


@inner
def needed_first(traffic: TrafficState, me: int, zone: Row) -> bool:
    k = traffic.heads[zone.other_lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        if reservation.s < zone.other_last and reservation.until > zone.other_first and reservation.entity != me:
            same_size = traffic.drivers[reservation.entity].size == zone.other_size
            if same_size and goes_first(traffic, reservation.entity, me):
                return True
        k = reservation.next
    return False


@inner
def _approached(traffic: TrafficState, zone: Row, time: float) -> bool:
    """Say whether one that is free to come will be at the zone's other lane too soon after `time`."""
    k = traffic.heads[zone.other_lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[reservation.entity]
        speed = traffic.entities[reservation.entity].speed
        if other.ticket == NO_TICKET and other.state in (FREE, QUEUED) and speed > _MOVING:
            if (
                0 < zone.other_first - reservation.s < speed * (time + _SAFETY_TIME)
                and reservation.until > zone.other_first
            ):
                return True
        k = reservation.next
    return False
