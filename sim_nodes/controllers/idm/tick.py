"""One tick of background traffic: index everyone, let all decide on the world as it is, and then move all."""

import math
from typing import NamedTuple

from sim_nodes.controllers.idm import idm, walkers
from sim_nodes.controllers.idm.arrivals import AT_THE_EDGE
from sim_nodes.controllers.idm.choices import (
    CLEAR_AT,
    THRESHOLD,
    begin_change,
    extend_route,
    length_of_change,
    start_route,
    urge_to_leave,
)
from sim_nodes.controllers.idm.marks import Neighbour, add_mark, leader_of, mark_branches, sort_marks
from sim_nodes.controllers.idm.minds import (
    ANYWHERE,
    CAR,
    FIRST_TICKET,
    NO_ROOM,
    NO_TICKET,
    NOWHERE,
    STRANGER,
    WALKER,
    Crowd,
)
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.passages import negotiate, survey
from sim_nodes.controllers.idm.rails import SLOWING, pose_on_rails, rail_at
from sim_nodes.controllers.idm.strangers import claim_for_stranger, mark_stranger
from sim_nodes.controllers.idm.zones import LIGHT, SIZES
from sim_nodes.controllers.lookahead import next_line
from sim_nodes.core.clock import SECOND
from sim_nodes.core.compiled import Array, Row, kernel
from sim_nodes.core.inner_kernels import inlined, inner
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import IDM, follows_route, nose
from sim_nodes.world.motion import count_stillness, drive_on_lanes, step_along, turn_to

_LINE_GAP = 1.0  # m
_SETTLING = 6.0  # s from the start of one lane change to that of the next
_SECOND_THOUGHTS = 4.0  # s that it waits for room beyond a junction before it tries another way
_LONGEST_NOSE = SIZES[LIGHT].nose  # that the zones of the ego allow for
_EGO = 3  # the role of an ego that takes tickets


class Moment(NamedTuple):
    time: int
    step: int
    ego_takes_part: bool  # the built-in driver has it


@kernel
def index(road: Road, net: Network, crowd: Crowd, moment: Moment) -> int:
    """Make the marks and claims. Return how many cars wait to appear."""
    tally, waiting = crowd.tally[0], 0
    tally.marks = tally.claims = 0
    for lane in range(len(crowd.heads)):
        crowd.heads[lane] = -1
    for n in range(len(crowd.entities)):
        entity, control, mind = crowd.entities[n], crowd.controls[n], crowd.minds[n]
        if not entity.present:
            mind.ticket = NO_TICKET
            waiting += mind.wish != NOWHERE
            continue
        role = _role(control, mind, n == 0 and moment.ego_takes_part)
        if role == CAR:
            if control.route[len(control.route) - 1] < 0:
                extend_route(net, crowd, n)
            course, body = net.courses[control.route[0]], (entity.speed, mind.nose, mind.tail)
            add_mark(crowd.loose, tally, course, n, control.s, body)
            if control.lateral.progress < 1 or course.partings[0] < course.partings[1]:
                _mark_other_lanes(net, crowd, n, body)
        elif role == WALKER:
            walkers.claim_crossing(net, crowd, n)
        else:
            _index_stranger(road, net, crowd, n, role == _EGO)
        if role in (CAR, _EGO):
            horizon = _horizon(entity, mind)
            if mind.passage >= 0 or net.courses[control.route[0]].calm - control.s < horizon:
                survey(net, crowd, n, horizon)
    sort_marks(crowd.loose[: tally.marks], crowd.marks, crowd.cells)
    return waiting


@inner
def _role(control: Row, mind: Row, is_ego: bool) -> int:
    if is_ego and follows_route(control) and control.route[0] >= 0 and control.facing > 0 and not control.blind:
        return _EGO
    return mind.role if control.controller == IDM else STRANGER


@inlined
def _horizon(entity: Row, mind: Row) -> float:
    return entity.speed * (abs(entity.speed) / (2 * min(mind.deceleration, SLOWING)) + 2.0) + mind.nose + 25.0


@inner
def _mark_other_lanes(net: Network, crowd: Crowd, n: int, body: tuple[float, float, float]) -> None:
    control = crowd.controls[n]
    mark_branches(net, crowd, n, control.route[0], control.s, body)
    if control.lateral.progress < 1:
        lane, s = _place_left(net, control, crowd.minds[n])
        if lane >= 0:
            add_mark(crowd.loose, crowd.tally[0], net.courses[lane], n, s, body)
            mark_branches(net, crowd, n, lane, s, body)


@inner
def _place_left(net: Network, control: Row, mind: Row) -> tuple[int, float]:
    """Return where a car that is changing lanes is on the lane that it leaves."""
    ahead = rail_at(net.rails, net.courses[control.route[0]], control.s).abreast[mind.side]
    return net.courses[control.route[0]].beside[mind.side], control.s + (0.0 if math.isnan(ahead) else ahead)


@inner
def _index_stranger(road: Road, net: Network, crowd: Crowd, n: int, takes_tickets: bool) -> None:
    entity, mind = crowd.entities[n], crowd.minds[n]
    mind.nose, mind.tail = nose(entity), entity.box_size[0] - nose(entity)
    mark_stranger(road, net, crowd, n)
    if takes_tickets:
        mind.ticket = NO_TICKET if mind.ticket == FIRST_TICKET else mind.ticket
    else:
        mind.ticket, mind.passage, mind.size, crowd.controls[n].stop_distance = FIRST_TICKET, -1, 0, math.inf
        claim_for_stranger(road, crowd, n)


@kernel
def decide(road: Road, net: Network, crowd: Crowd, signals: Array, moment: Moment) -> int:
    """Set each car's next speed and begin its lane changes, and tell the ego's driver how far it may go.

    Return the count of lane changes so far.
    """
    now, dt, tally = moment.time / SECOND, moment.step / SECOND, crowd.tally[0]
    # All look to one side in a tick, so that two never make for the same gap from either side of it.
    side, tally.ticks = tally.ticks & 1, tally.ticks + 1
    for n in range(len(crowd.entities)):
        entity, control, mind = crowd.entities[n], crowd.controls[n], crowd.minds[n]
        role = _role(control, mind, n == 0 and moment.ego_takes_part) if entity.present else STRANGER
        if role == WALKER:
            walkers.decide_to_cross(net, crowd, n, now)
        if role not in (CAR, _EGO):
            continue
        v, horizon, course = max(entity.speed, 0.0), _horizon(entity, mind), net.courses[control.route[0]]
        leader = leader_of(net, crowd, n, control.route[0], control.s, horizon)
        calm = mind.passage < 0 and course.calm - control.s >= horizon
        hold = math.inf if calm else _hold(net, crowd, signals, n, leader, dt)
        if role == _EGO:
            control.stop_distance = min(hold - max(mind.nose - _LONGEST_NOSE, 0.0), _room_behind(crowd, mind, leader))
            continue
        hindrance = idm.hindrance(mind, v, leader.clearance - mind.nose, leader.speed)
        gain = hindrance + urge_to_leave(course, control.s)
        if control.lateral.progress < CLEAR_AT:
            hindrance = max(hindrance, _old_hindrance(net, crowd, n, horizon))
        wanted = idm.free_acceleration(mind, v, idm.wanted_speed(net, control, mind, v, horizon), dt) - hindrance
        if hold < horizon:
            wanted = min(wanted, idm.stopping_within(v, hold, mind.deceleration, dt))
        if leader.clearance - mind.nose < 3 * (v + 1) * dt + 1:  # the model alone is not safe at a long step
            room = leader.clearance - mind.nose - 0.5 + max(leader.speed, 0.0) ** 2 / (2 * idm.HARDEST_BRAKING)
            wanted = min(wanted, idm.stopping_within(v, room, 2 * mind.deceleration, dt))
        control.next_speed = max(v + max(wanted, -idm.HARDEST_BRAKING) * dt, 0.0)

        if gain > THRESHOLD / 2 and control.s < course.open_for[side] and now >= mind.rests_until:
            there = control.s + rail_at(net.rails, net.courses[control.route[0]], control.s).abreast[side]
            if control.lateral.progress >= 1 and mind.ticket == NO_TICKET and not math.isnan(there):
                length = length_of_change(net, crowd, n, side, there, leader, gain)
                if length > 0 and begin_change(road, net, crowd, n, side, there, length):
                    mind.rests_until = now + _SETTLING
    return tally.lane_changes


@inner
def _hold(net: Network, crowd: Crowd, signals: Array, n: int, leader: Neighbour, dt: float) -> float:
    """Return how far lights, signs and junctions let the reference point go."""
    entity, control, mind = crowd.entities[n], crowd.controls[n], crowd.minds[n]
    line = next_line(net.lanes, net.stops, entity, control, signals, _horizon(entity, mind))
    hold = math.inf if mind.role == STRANGER else line.distance - mind.nose - _LINE_GAP
    if mind.passage >= 0:
        hold = min(hold, negotiate(net, crowd, n, leader, line, dt))
        if mind.state == NO_ROOM and entity.speed < 0.1 and control.controller == IDM and mind.role == CAR:
            if mind.waited % _SECOND_THOUGHTS < dt:
                start_route(net, crowd, n, control.route[0])
                mind.passage = -1
    return hold


@inner
def _room_behind(crowd: Crowd, mind: Row, leader: Neighbour) -> float:
    """The ego's driver sees only what is in its path, and not a car that is about to be."""
    if leader.entity < 0 or crowd.minds[leader.entity].role != CAR:
        return math.inf
    return leader.clearance - mind.nose + leader.speed * (leader.speed / (2 * mind.deceleration) + 1.0)


@inner
def _old_hindrance(net: Network, crowd: Crowd, n: int, horizon: float) -> float:
    mind = crowd.minds[n]
    lane, s = _place_left(net, crowd.controls[n], mind)
    leader = leader_of(net, crowd, n, lane, s, horizon)
    return idm.hindrance(mind, crowd.entities[n].speed, leader.clearance - mind.nose, leader.speed)


@kernel
def advance(road: Road, net: Network, crowd: Crowd, moment: Moment) -> None:
    now, dt = moment.time / SECOND, moment.step / SECOND
    for n in range(len(crowd.entities)):
        entity, control, mind = crowd.entities[n], crowd.controls[n], crowd.minds[n]
        if mind.role == STRANGER or control.controller != IDM or not entity.present:
            continue
        if mind.role == WALKER:
            walkers.walk(road, entity, control, mind, (now, dt))
        elif control.lateral.progress < 1:
            drive_on_lanes(road, entity, control, dt)
        else:
            control.s += (max(entity.speed, 0.0) + control.next_speed) / 2 * dt
            entity.speed, entity.acceleration = control.next_speed, (control.next_speed - entity.speed) / dt
            if control.s > net.lanes[control.route[0]].length:
                step_along(road, control, 0.0)
            turn_to(entity, pose_on_rails(net.rails, net.courses[control.route[0]], control.s), dt)
            entity.lane, entity.s, entity.offset = control.route[0], control.s, 0.0
        count_stillness(entity, moment.step)
        if mind.role == CAR and control.route[1] < 0 and control.s + mind.nose >= net.lanes[control.route[0]].length:
            entity.present, entity.speed, entity.acceleration, entity.lane = 0, 0.0, 0.0, -1
            mind.wish, mind.rests_until = ANYWHERE if mind.returns else NOWHERE, now + AT_THE_EDGE
