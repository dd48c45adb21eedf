"""One tick of background traffic: index everyone, let all decide on the world as it is, and then move all."""

import math

from sim_nodes.controllers.idm import idm, pedestrians
from sim_nodes.controllers.idm.conflict_zones import LIGHT, SIZES
from sim_nodes.controllers.idm.cruising import advance_cruisers, begin_cruising, choose_for_cruisers, occupy_cruisers
from sim_nodes.controllers.idm.junctions import find_junction_span, update_priority
from sim_nodes.controllers.idm.lane_choice import (
    CLEAR_AT,
    THRESHOLD,
    begin_change,
    exit_bias,
    extend_route,
    length_of_change,
    start_route,
)
from sim_nodes.controllers.idm.lane_samples import interpolated_pose, sample_at
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.occupancy import (
    Neighbour,
    Occupant,
    leader_of,
    occupy,
    occupy_branches,
    sort_occupancies,
)
from sim_nodes.controllers.idm.spawning import AT_THE_EDGE, try_spawn
from sim_nodes.controllers.idm.state import (
    ANYWHERE,
    CAR,
    NO_PRIORITY,
    NO_ROOM,
    NOWHERE,
    PEDESTRIAN,
    TOP_PRIORITY,
    UNMANAGED,
    DriverState,
    TrafficState,
)
from sim_nodes.controllers.idm.unmanaged import occupy_unmanaged, reserve_for_unmanaged
from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import inlined, inner, kernel
from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import IDM, Control, Entity, follows_route, front_extent
from sim_nodes.world.lookahead import next_line
from sim_nodes.world.motion import count_stillness, drive_on_lanes, step_along, turn_to

_LINE_GAP = 1.0  # m
_CHANGE_INTERVAL = 6.0  # At least this many seconds pass from the start of one lane change to that of the next.
_REROUTE_AFTER = 4.0  # A car waits this many seconds for room beyond a junction before it tries another way.
_LONGEST_FRONT = SIZES[LIGHT].front_extent  # The ego's conflict zones allow for this front extent.
_EGO = 3  # This is the role of an ego that takes its turn at junctions.


@kernel
def decide(road: Road, net: Network, traffic: TrafficState, signals: Array, time: int, step: int) -> int:
    """Let waiting cars appear, and make every choice for the tick that starts at `time`.

    Return how many lane changes begin.
    """
    now = time / SECOND
    if _index(road, net, traffic):
        for n in range(len(traffic.drivers)):
            if traffic.drivers[n].spawn_lane != NOWHERE and try_spawn(net, traffic, n, now):
                _index(road, net, traffic)
    before = traffic.counters[0].lane_changes
    _choose(road, net, traffic, signals, now, step / SECOND)
    return traffic.counters[0].lane_changes - before


@inner
def _index(road: Road, net: Network, traffic: TrafficState) -> int:
    """Make the occupancies and reservations. Return how many cars wait to appear."""
    counters = traffic.counters[0]
    waiting = 0
    before = traffic.occupancies[: counters.occupancies]
    counters.occupancies = occupy_cruisers(traffic.is_cruising, before, traffic.unsorted)
    counters.reservations = 0
    for lane in range(len(traffic.heads)):
        traffic.heads[lane] = -1
    for n in range(len(traffic.entities)):
        if traffic.is_cruising[n]:
            continue
        entity = traffic.entities[n]
        control = traffic.controls[n]
        driver = traffic.drivers[n]
        if not entity.present:
            driver.priority = NO_PRIORITY
            if driver.spawn_lane != NOWHERE:
                waiting += 1
            continue
        role = _role(control, driver, n == traffic.ego and traffic.ego_takes_part)
        if role == CAR:
            if control.route[len(control.route) - 1] < 0:
                extend_route(net, traffic, n)
            info = net.lane_info[control.route[0]]
            occupant = Occupant(entity.speed, driver.front_extent, driver.rear_extent)
            made = counters.occupancies
            occupy(traffic.unsorted, counters, info, n, control.s, occupant)
            if control.lateral.progress < 1 or info.diverges[0] < info.diverges[1]:
                _occupy_other_lanes(net, traffic, n, occupant)
            if counters.occupancies == made + 1 and control.lateral.progress >= 1 and driver.junction_span < 0:
                begin_cruising(net, traffic, n)
        elif role == PEDESTRIAN:
            pedestrians.reserve_crossing(net, traffic, n)
        else:
            _index_unmanaged(road, net, traffic, n, role == _EGO)
        if role in (CAR, _EGO):
            horizon = idm.horizon(driver, entity.speed)
            if driver.junction_span >= 0 or net.lane_info[control.route[0]].distance_to_conflict - control.s < horizon:
                find_junction_span(net, traffic, n, horizon)
    sort_occupancies(traffic.unsorted[: counters.occupancies], traffic.occupancies, traffic.cells)
    return waiting


@inner
def _role(control: Control, driver: DriverState, is_ego: bool) -> int:
    if is_ego and follows_route(control) and control.route[0] >= 0 and control.facing > 0 and not control.blind:
        return _EGO
    return driver.role if control.controller == IDM else UNMANAGED


@inner
def _occupy_other_lanes(net: Network, traffic: TrafficState, n: int, occupant: Occupant) -> None:
    control = traffic.controls[n]
    occupy_branches(net, traffic, n, control.route[0], control.s, occupant)
    if control.lateral.progress < 1:
        lane, s = _place_on_old_lane(net, control, traffic.drivers[n])
        if lane >= 0:
            occupy(traffic.unsorted, traffic.counters[0], net.lane_info[lane], n, s, occupant)
            occupy_branches(net, traffic, n, lane, s, occupant)


@inner
def _place_on_old_lane(net: Network, control: Control, driver: DriverState) -> tuple[int, float]:
    """Return where a car that is changing lanes is on the lane that it leaves."""
    info = net.lane_info[control.route[0]]
    ahead = sample_at(net.samples, info, control.s).abreast[driver.side]
    return info.beside[driver.side], control.s + (0.0 if math.isnan(ahead) else ahead)


@inner
def _index_unmanaged(road: Road, net: Network, traffic: TrafficState, n: int, takes_turns: bool) -> None:
    entity = traffic.entities[n]
    driver = traffic.drivers[n]
    driver.front_extent = front_extent(entity)
    driver.rear_extent = entity.box_size[0] - front_extent(entity)
    occupy_unmanaged(road, net, traffic, n)
    if takes_turns:
        if driver.priority == TOP_PRIORITY:
            driver.priority = NO_PRIORITY
    else:
        driver.priority = TOP_PRIORITY
        driver.junction_span = -1
        driver.size = 0
        traffic.controls[n].stop_distance = math.inf
        reserve_for_unmanaged(road, traffic, n)


@inner
def _choose(road: Road, net: Network, traffic: TrafficState, signals: Array, now: float, dt: float) -> None:
    """Set each car's next speed and begin its lane changes, and tell the ego's driver how far it may go."""
    counters = traffic.counters[0]
    # All look to one side in a tick, so that two never make for the same gap from either side of it.
    side = counters.ticks & 1
    counters.ticks += 1
    choose_for_cruisers(net, traffic, side, dt)
    for n in range(len(traffic.entities)):
        if traffic.is_cruising[n]:
            continue
        entity = traffic.entities[n]
        control = traffic.controls[n]
        driver = traffic.drivers[n]
        if not entity.present:
            continue
        role = _role(control, driver, n == traffic.ego and traffic.ego_takes_part)
        if role == PEDESTRIAN:
            pedestrians.decide_to_cross(net, traffic, n, now)
        if role not in (CAR, _EGO):
            continue
        horizon = idm.horizon(driver, entity.speed)
        info = net.lane_info[control.route[0]]
        leader = leader_of(net, traffic, n, control.route[0], control.s, horizon)
        stop_distance = math.inf
        if driver.junction_span >= 0 or info.distance_to_conflict - control.s < horizon:
            stop_distance = _stop_distance(net, traffic, signals, n, leader, dt)
        if role == _EGO:
            excess_length = max(driver.front_extent - _LONGEST_FRONT, 0.0)
            control.stop_distance = min(stop_distance - excess_length, _room_behind(traffic, driver, leader))
            continue
        braking = idm.interaction(driver, max(entity.speed, 0.0), leader.clearance - driver.front_extent, leader.speed)
        gain = braking + exit_bias(info, control.s)
        if control.lateral.progress < CLEAR_AT:
            braking = max(braking, _braking_on_old_lane(net, traffic, n, horizon))
        control.next_speed = _next_speed(net, entity, control, driver, leader, braking, stop_distance, dt)
        if gain > THRESHOLD / 2 and control.s < info.open_for[side] and now >= driver.rests_until:
            if _try_lane_change(road, net, traffic, n, side, leader, gain):
                driver.rests_until = now + _CHANGE_INTERVAL


@inlined
def _next_speed(
    net: Network,
    entity: Entity,
    control: Control,
    driver: DriverState,
    leader: Neighbour,
    braking: float,
    stop_distance: float,
    dt: float,
) -> float:
    """Return a car's speed at the end of the tick. `braking` is the deceleration that its leaders cause."""
    v = max(entity.speed, 0.0)
    horizon = idm.horizon(driver, entity.speed)
    wanted = idm.free_acceleration(driver, v, idm.wanted_speed(net, control, driver, v, horizon), dt) - braking
    if stop_distance < horizon:
        wanted = min(wanted, idm.stopping_within(v, stop_distance, driver.deceleration, dt))
    return idm.safe_speed(driver, v, wanted, leader.clearance - driver.front_extent, leader.speed, dt)


@inlined
def _try_lane_change(
    road: Road, net: Network, traffic: TrafficState, n: int, side: int, leader: Neighbour, gain: float
) -> bool:
    """Begin a lane change if MOBIL is in favour of one, and return whether it has begun."""
    control = traffic.controls[n]
    there = control.s + sample_at(net.samples, net.lane_info[control.route[0]], control.s).abreast[side]
    if control.lateral.progress < 1 or traffic.drivers[n].priority != NO_PRIORITY or math.isnan(there):
        return False
    length = length_of_change(net, traffic, n, side, there, leader, gain)
    return length > 0 and begin_change(road, net, traffic, n, side, there, length)


@inner
def _stop_distance(net: Network, traffic: TrafficState, signals: Array, n: int, leader: Neighbour, dt: float) -> float:
    """Return how far lights, signs and junctions let the reference point go."""
    entity = traffic.entities[n]
    control = traffic.controls[n]
    driver = traffic.drivers[n]
    line = next_line(net.lanes, net.stops, entity, control, signals, idm.horizon(driver, entity.speed))
    stop_distance = math.inf if driver.role == UNMANAGED else line.distance - driver.front_extent - _LINE_GAP
    if driver.junction_span >= 0:
        stop_distance = min(stop_distance, update_priority(net, traffic, n, leader, line, dt))
        if driver.state == NO_ROOM and entity.speed < 0.1 and control.controller == IDM and driver.role == CAR:
            if driver.waited % _REROUTE_AFTER < dt:
                start_route(net, traffic, n, control.route[0])
                driver.junction_span = -1
    return stop_distance


@inner
def _room_behind(traffic: TrafficState, driver: DriverState, leader: Neighbour) -> float:
    """The ego's driver sees only what is in its path, and not a car that is about to be."""
    if leader.entity < 0 or traffic.drivers[leader.entity].role != CAR:
        return math.inf
    return leader.clearance - driver.front_extent + leader.speed * (leader.speed / (2 * driver.deceleration) + 1.0)


@inner
def _braking_on_old_lane(net: Network, traffic: TrafficState, n: int, horizon: float) -> float:
    driver = traffic.drivers[n]
    lane, s = _place_on_old_lane(net, traffic.controls[n], driver)
    leader = leader_of(net, traffic, n, lane, s, horizon)
    return idm.interaction(driver, traffic.entities[n].speed, leader.clearance - driver.front_extent, leader.speed)


@kernel
def advance(road: Road, net: Network, traffic: TrafficState, time: int, step: int) -> None:
    """Move every car and pedestrian through the tick that starts at `time`."""
    now = time / SECOND
    dt = step / SECOND
    advance_cruisers(net, traffic, step, dt)
    for n in range(len(traffic.entities)):
        if traffic.is_cruising[n]:
            continue
        entity = traffic.entities[n]
        control = traffic.controls[n]
        driver = traffic.drivers[n]
        if driver.role == UNMANAGED or control.controller != IDM or not entity.present:
            continue
        if driver.role == PEDESTRIAN:
            pedestrians.walk(road, entity, control, driver, now, dt)
        elif control.lateral.progress < 1:
            drive_on_lanes(road, entity, control, 0.0, dt)
        else:
            _drive_in_the_middle(road, net, entity, control, dt)
        count_stillness(entity, step)
        if driver.role == CAR and control.route[1] < 0:
            if control.s + driver.front_extent >= net.lanes[control.route[0]].length:
                _leave_map(entity, driver, now)


@inlined
def _drive_in_the_middle(road: Road, net: Network, entity: Entity, control: Control, dt: float) -> None:
    """Nearly all cars keep to the middle of a lane, where the lane's samples give the pose more quickly."""
    control.s += (max(entity.speed, 0.0) + control.next_speed) / 2 * dt
    entity.acceleration = (control.next_speed - entity.speed) / dt
    entity.speed = control.next_speed
    if control.s > net.lanes[control.route[0]].length:
        step_along(road, control, 0.0)
    turn_to(entity, interpolated_pose(net.samples, net.lane_info[control.route[0]], control.s), dt)
    entity.lane = control.route[0]
    entity.s = control.s
    entity.offset = 0.0


@inner
def _leave_map(entity: Entity, driver: DriverState, now: float) -> None:
    entity.present = 0
    entity.speed = 0.0
    entity.acceleration = 0.0
    entity.lane = -1
    driver.spawn_lane = ANYWHERE if driver.returns else NOWHERE
    driver.rests_until = now + AT_THE_EDGE
