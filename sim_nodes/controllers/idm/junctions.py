"""Who goes first where lanes cross or merge.

A junction span is a run of conflict zones along a route, with no room to wait between them. Nobody enters one without
a priority, which is a place in an order. Within it, each stops short of any zone that somebody earlier in the order has
yet to clear. A driver takes a priority only when its light lets it, the car in front has one, and there is room for it
beyond. It comes after all who are in front, so the earliest can always go on, and nobody waits in a circle.
"""

import math

from sim_nodes.controllers.idm.conflict_zones import ConflictZone
from sim_nodes.controllers.idm.idm import STANDING_GAP
from sim_nodes.controllers.idm.lane_samples import SLOWING
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.occupancy import Neighbour, first_after, reserve
from sim_nodes.controllers.idm.state import (
    AT_LIGHT,
    FREE,
    NO_PRIORITY,
    NO_ROOM,
    PEDESTRIAN,
    QUEUED,
    TOP_PRIORITY,
    UNMANAGED,
    YIELDING,
    TrafficState,
)
from sim_nodes.core.jit import inlined, inner
from sim_nodes.world.lookahead import Line

_WAITING_PLACE = 10.0  # Conflict spans that are this many metres apart belong to two junction spans.
_APPROACH = 12.0  # A driver takes a priority this many metres before its braking distance.
_HEAD_START = 6.0  # To go before one who could stop for a zone, a driver must be this many metres nearer to it.
_LONG = 40.0  # Before a span of more metres than this, a driver waits without a priority, which would block all of it.
_STORAGE = 80.0  # Room is looked for within this many metres beyond a junction span.
_SHORT_OF = 0.5  # A driver stops this many metres before a zone.
_FIRM_BRAKING = 3.5  # A driver keeps its priority if stopping at the entry would take more m/s² than this.
_SAFETY_TIME = 1.5  # A driver clears a zone this many seconds before one with right of way arrives.
_PATIENCE = 30.0  # After waiting this many seconds a driver goes first all the same, and others leave it room.
_MOVING = 1.0  # m/s
_PARKED = 3 * 10**9  # ns


@inner
def find_junction_span(net: Network, traffic: TrafficState, me: int, horizon: float) -> None:
    """Find the junction span that `me` is in or nears, and reserve its lanes."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    start = -control.s
    junction_span = -1
    first = entry = end = onward = math.inf
    for lane in control.route:
        if lane < 0 or onward < math.inf or start > (horizon if junction_span < 0 else max(end + _STORAGE, horizon)):
            break
        for k in range(net.lane_info[lane].spans[0], net.lane_info[lane].spans[1]):
            span = net.spans[k]
            if start + span.first > (horizon if junction_span < 0 else end + _WAITING_PLACE):
                onward = min(onward, start + span.first)
            elif start + span.last > 0:
                first = min(first, start + span.first)
                entry = min(entry, start + span.start[driver.size])
                end = start + span.last
                junction_span = k
        start += net.lanes[lane].length
    if entry == math.inf:
        entry = first
    if junction_span != driver.junction_span and not (driver.inside and entry <= 0):
        driver.priority = NO_PRIORITY
        driver.inside = 0
        driver.state = FREE
    driver.junction_span = junction_span
    driver.entry = entry
    driver.exit = end
    driver.onward = onward
    start = -control.s
    for lane in control.route:
        if lane < 0 or junction_span < 0 or start > end:
            break
        reserve(traffic, me, lane, -start, end - start)
        start += net.lanes[lane].length


@inner
def update_priority(net: Network, traffic: TrafficState, me: int, leader: Neighbour, line: Line, dt: float) -> float:
    """Take, keep or give up a priority. Return how far the reference point may go."""
    driver = traffic.drivers[me]
    v = max(traffic.entities[me].speed, 0.0)
    if driver.entry <= 0:
        driver.inside = 1
    if driver.inside:
        if driver.priority == NO_PRIORITY:
            driver.priority = _place_in_order(net, traffic, me)
    elif driver.priority == NO_PRIORITY or v * v <= 2 * _FIRM_BRAKING * (driver.entry - _SHORT_OF / 2):
        driver.state = _approach(net, traffic, me, leader, line, dt)
        if driver.state != FREE:
            driver.priority = NO_PRIORITY
    if driver.priority == NO_PRIORITY:
        if driver.state in (NO_ROOM, YIELDING):
            driver.waited += dt
        return driver.entry - _SHORT_OF
    if driver.inside:
        driver.waited = 0.0
    return min(_first_blocked(net, traffic, me, False), driver.onward) - _SHORT_OF


@inlined
def _approach(net: Network, traffic: TrafficState, me: int, leader: Neighbour, line: Line, dt: float) -> int:
    """Return the state of a driver that can still stop before its junction span. It takes a priority if it may."""
    entity = traffic.entities[me]
    driver = traffic.drivers[me]
    last_line = driver.entry + driver.front_extent
    if line.light:
        last_line += 15.0
    if line.distance < last_line:
        return AT_LIGHT
    parked = driver.role == UNMANAGED and entity.still_for > _PARKED and driver.entry > driver.front_extent + 4.0
    if _queued(traffic, me, leader) or parked:
        return QUEUED
    v = max(entity.speed, 0.0)
    near = v * v / (2 * driver.deceleration) + v * dt + _APPROACH
    if driver.role == UNMANAGED:  # The ego's driver needs a second more.
        near += v
    if driver.priority != NO_PRIORITY or driver.entry > near:
        return FREE
    if not _room_beyond(net, traffic, me):
        return NO_ROOM
    is_patient = driver.waited < _PATIENCE
    if is_patient and _first_blocked(net, traffic, me, True) < math.inf:
        return YIELDING
    driver.priority = _place_in_order(net, traffic, me)
    if is_patient and driver.exit - driver.entry > _LONG:
        if _first_blocked(net, traffic, me, False) < driver.entry + _LONG / 2:
            return YIELDING
    return FREE


@inner
def goes_first(traffic: TrafficState, one: int, other: int) -> bool:
    a = traffic.drivers[one].priority
    b = traffic.drivers[other].priority
    return a < b or (a == b and one < other)


@inner
def _place_in_order(net: Network, traffic: TrafficState, me: int) -> float:
    """Return the earliest priority that comes after all who are ahead of `me`, or near to crossing its way.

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
            priority = traffic.drivers[occupancy.entity].priority
            if start + occupancy.s < driver.exit + _WAITING_PLACE and priority != NO_PRIORITY:
                latest = max(latest, priority)
        for zone in net.zones[info.zones[driver.size, 0] : info.zones[driver.size, 1]]:
            if start + zone.last > 0 and start + zone.first < driver.exit:
                lead = math.inf if zone.yields else start + zone.first + _HEAD_START
                latest = max(latest, latest_conflicting(traffic, zone, lead))
        start += net.lanes[lane].length
    return (latest + _priority_after(net, traffic, me, latest)) / 2


@inner
def _priority_after(net: Network, traffic: TrafficState, me: int, latest: float) -> float:
    """Return the next priority after `latest` on the lanes that cross those of `me`."""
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
                priority = traffic.drivers[traffic.reservations[k].entity].priority
                if latest + 1e-6 < priority:
                    following = min(following, priority)
                k = traffic.reservations[k].next
        start += net.lanes[lane].length
    return following


@inner
def latest_conflicting(traffic: TrafficState, zone: ConflictZone, lead: float) -> float:
    """Return the latest priority of those that need a zone, and could not stop for it with `lead` metres to spare."""
    latest = 0.0
    k = traffic.heads[zone.other_lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[reservation.entity]
        v = abs(traffic.entities[reservation.entity].speed)
        if other.priority != NO_PRIORITY and reservation.s < zone.other_last and reservation.until > zone.other_first:
            needed = max(lead, 0.0) + v * (v / (2 * SLOWING) + 1.0)
            if other.role == PEDESTRIAN or zone.other_first - reservation.s < needed:
                latest = max(latest, other.priority)
        k = reservation.next
    return latest


@inner
def _queued(traffic: TrafficState, me: int, leader: Neighbour) -> bool:
    """A priority taken from behind one that may yet stop would block the junction span for all."""
    if leader.entity < 0 or leader.distance > traffic.drivers[me].exit:
        return False
    ahead = traffic.drivers[leader.entity]
    if (
        ahead.junction_span < 0
        or ahead.priority == TOP_PRIORITY
        or leader.distance + ahead.entry > traffic.drivers[me].exit
    ):
        return leader.speed < _MOVING
    return ahead.priority == NO_PRIORITY or not goes_first(traffic, leader.entity, me)


@inner
def _room_beyond(net: Network, traffic: TrafficState, me: int) -> bool:
    """Say whether `me` would be clear of the span if all before it closed up where they may next have to stop."""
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
            if occupancy.entity != me:
                needed += occupancy.front_extent + occupancy.rear_extent + STANDING_GAP
        start = end
    return reach >= needed


@inner
def _reserved_length(traffic: TrafficState, me: int, lane: int, s: float) -> float:
    """Return the room that those on their way to this place will take, and those who have long waited for it."""
    length = 0.0
    k = traffic.heads[lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[reservation.entity]
        starved = other.state == NO_ROOM and other.waited > traffic.drivers[me].waited + _PATIENCE
        if reservation.entity != me and reservation.s <= s < reservation.until + _WAITING_PLACE:
            if other.priority != NO_PRIORITY or starved:
                length += other.front_extent + other.rear_extent + STANDING_GAP
        k = reservation.next
    return length


@inner
def _first_blocked(net: Network, traffic: TrafficState, me: int, giving_way: bool) -> float:
    """Return the distance to the first zone that somebody earlier needs, or else one with right of way soon will."""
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
                distance = start + zone.last
                time = (math.sqrt(v * v + 2 * driver.acceleration * distance) - v) / driver.acceleration
                blocked = zone.yields and _approached(traffic, zone, max(time, distance / net.lanes[lane].speed_limit))
            else:
                blocked = needed_first(traffic, me, zone)
            if blocked:
                nearest = start + zone.first
        start += net.lanes[lane].length
    return nearest


@inner
def needed_first(traffic: TrafficState, me: int, zone: ConflictZone) -> bool:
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
def _approached(traffic: TrafficState, zone: ConflictZone, time: float) -> bool:
    """Say whether one that is free to come will be at the zone's other lane too soon after `time`."""
    k = traffic.heads[zone.other_lane]
    while k >= 0:
        reservation = traffic.reservations[k]
        other = traffic.drivers[reservation.entity]
        speed = traffic.entities[reservation.entity].speed
        if other.priority == NO_PRIORITY and other.state in (FREE, QUEUED) and speed > _MOVING:
            is_near = 0 < zone.other_first - reservation.s < speed * (time + _SAFETY_TIME)
            if is_near and reservation.until > zone.other_first:
                return True
        k = reservation.next
    return False
