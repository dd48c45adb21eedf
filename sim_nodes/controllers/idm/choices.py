"""A background car's choice of lanes: at forks by chance, and between lanes side by side by MOBIL.

MOBIL (Kesting, Treiber and Helbing, 2007) changes lanes if the new follower need not brake harder than is safe, and

    own gain in acceleration + politeness (gains of the old and the new follower) > threshold

A driver takes the others to drive as it does.
"""

import math

from sim_nodes.controllers.idm.idm import STANDING_GAP, hindrance
from sim_nodes.controllers.idm.marks import Neighbour, cell_of, follower_of, leader_of
from sim_nodes.controllers.idm.minds import Crowd
from sim_nodes.controllers.idm.network import Network, calm_ahead
from sim_nodes.controllers.idm.rails import SLOWING
from sim_nodes.controllers.lookahead import on_route
from sim_nodes.core.compiled import Array, Row
from sim_nodes.core.inner_kernels import inlined, inner
from sim_nodes.road.lanes import Road, project
from sim_nodes.world.entities import CUBIC
from sim_nodes.world.routes import uniform

THRESHOLD = 0.2  # m/s²
CLEAR_AT = 0.75  # the share of a lane change after which a car can pass its old leader
_BUSY, _LOOKOUT = 5.0, 150.0  # so many road users within so many metres halve the appeal of a way
_POLITENESS = 0.3
_SAFE_BRAKING = 2.5  # m/s²
_URGE, _NOTICE = 2.0, 400.0  # m/s² in favour of leaving a lane that ends within so many metres
_CHANGE_TIME, _QUICKEST_CHANGE = 3.5, 1.8  # s
_SHORTEST_CHANGE = 5.0  # times the length from the rear axle to the nose, which would swing too far in less


@inner
def extend_route(net: Network, crowd: Crowd, me: int) -> None:
    control, size = crowd.controls[me], crowd.minds[me].size
    route = control.route
    for k in range(1, len(route)):
        if route[k - 1] < 0:
            break
        if route[k] < 0:
            total, run = 0.0, net.lanes[route[k - 1]].successors
            for onward in net.links[run[0] : run[1]]:
                appeal = net.courses[onward].appeal[size]
                if run[1] - run[0] > 1:
                    appeal /= 1 + (_users_ahead(net, crowd.cells, onward) / _BUSY) ** 3
                    appeal *= 0.01 if on_route(route, onward) else 1.0  # or it would go round and round a roundabout
                total += appeal
                if appeal > 0 and (appeal == total or uniform(control) * total < appeal):
                    route[k] = onward


@inner
def _users_ahead(net: Network, cells: Array, lane: int) -> int:
    """Return how many are on the way straight on. Blind chance would heap all the cars before the tightest junction."""
    count, left = 0, _LOOKOUT
    while lane >= 0 and left > 0:
        course = net.courses[lane]
        count += cells[cell_of(course, left) + 1] - cells[course.cells[0]]
        lane, left = net.lanes[lane].straight_on, left - net.lanes[lane].length
    return count


@inner
def start_route(net: Network, crowd: Crowd, me: int, lane: int) -> None:
    route = crowd.controls[me].route
    for k in range(len(route)):
        route[k] = -1
    route[0] = lane
    extend_route(net, crowd, me)


@inner
def urge_to_leave(course: Row, s: float) -> float:
    return _URGE if course.dropped_in - s < _NOTICE else 0.0


@inlined
def fits_between(mind: Row, v: float, leader: Neighbour, follower: Neighbour) -> bool:
    ahead, behind = leader.clearance - mind.nose, follower.clearance - mind.tail
    return (
        min(ahead, behind) > STANDING_GAP
        and hindrance(mind, v, ahead, leader.speed) < _SAFE_BRAKING
        and hindrance(mind, max(follower.speed, 0.0), behind, v) < _SAFE_BRAKING
    )


@inlined
def length_of_change(
    net: Network, crowd: Crowd, me: int, side: int, there: float, leader: Neighbour, gain: float
) -> float:
    """Return the metres over which to change lanes now, or 0. `gain` is that of being rid of `leader`."""
    control, mind, v = crowd.controls[me], crowd.minds[me], crowd.entities[me].speed
    lane = control.route[0]
    target = net.courses[lane].beside[side]
    new_leader = leader_of(net, crowd, me, target, there, 30.0 + 6.0 * v)
    gain -= hindrance(mind, v, new_leader.clearance - mind.nose, new_leader.speed)
    gain -= urge_to_leave(net.courses[target], there)
    if gain <= THRESHOLD / 2 or net.courses[target].appeal[mind.size] == 0:
        return 0.0
    new_follower = follower_of(net, crowd, me, target, there)
    if not fits_between(mind, v, new_leader, new_follower):
        return 0.0
    others = _burden(mind, v, leader, follower_of(net, crowd, me, lane, control.s))
    if gain + _POLITENESS * (others - _burden(mind, v, new_leader, new_follower)) <= THRESHOLD:
        return 0.0
    # It must not come to stand across both lanes.
    shortest = max(_SHORTEST_CHANGE * mind.nose, _QUICKEST_CHANGE * v)
    room = min(
        net.courses[lane].open_for[side] - control.s - mind.nose,
        calm_ahead(net, lane, control.s) - mind.nose,
        calm_ahead(net, target, there) - mind.nose - v * v / (2 * SLOWING),
        (_travel(leader) - mind.nose) / CLEAR_AT,
        _travel(new_leader) - mind.nose,
    )
    return min(max(_CHANGE_TIME * v, shortest), room) if room > shortest else 0.0


@inlined
def _burden(mind: Row, v: float, leader: Neighbour, follower: Neighbour) -> float:
    """Return how much harder a follower brakes with us before it than with our leader."""
    if follower.distance == 0:
        return 0.0
    speed = max(follower.speed, 0.0)
    without = hindrance(mind, speed, follower.clearance + leader.clearance, leader.speed)
    return hindrance(mind, speed, follower.clearance - mind.tail, v) - without


@inner
def _travel(leader: Neighbour) -> float:
    """Return how far a leader lets us go, even if it brakes now."""
    return leader.clearance - 2 * STANDING_GAP + max(leader.speed, 0.0) ** 2 / (2 * _SAFE_BRAKING)


@inner
def begin_change(road: Road, net: Network, crowd: Crowd, me: int, side: int, there: float, length: float) -> bool:
    entity, control, mind = crowd.entities[me], crowd.controls[me], crowd.minds[me]
    target = net.courses[control.route[0]].beside[side]
    s, aside = project(road, target, there, entity.x, entity.y)
    if not (0 <= s <= net.lanes[target].length and math.isfinite(aside)):
        return False
    start_route(net, crowd, me, target)
    lateral = control.lateral
    control.s, mind.side = s, 1 - side
    lateral.start, lateral.end, lateral.progress, lateral.shape = aside, 0.0, 0.0, CUBIC
    lateral.per_second, lateral.per_metre = 0.0, 1 / length
    crowd.tally[0].lane_changes += 1
    return True
