"""Cars that appear during a run: those that have left the map, and those that a scenario's traffic actions ask for."""

import math

from sim_nodes.controllers.idm.choices import fits_between, start_route
from sim_nodes.controllers.idm.idm import STANDING_GAP, wanted_speed
from sim_nodes.controllers.idm.marks import follower_of, leader_of
from sim_nodes.controllers.idm.minds import ANYWHERE, NOWHERE, STRANGER, Crowd
from sim_nodes.controllers.idm.network import Network, calm_ahead
from sim_nodes.controllers.idm.rails import pose_on_rails
from sim_nodes.core.compiled import Array, kernel
from sim_nodes.core.inner_kernels import inner
from sim_nodes.world.entities import set_pose
from sim_nodes.world.routes import uniform

AT_THE_EDGE = 5.0  # s for which a car tries to come back where a road enters the map
_OUT_OF_SIGHT = 50.0  # m from the ego, for one that appears anywhere else
_HORIZON = 300.0  # m


@kernel
def arrive(net: Network, crowd: Crowd, me: int, slots: Array, entrances: int, now: float) -> bool:
    """Put an absent car where it wishes to be, if that is safe. The first `entrances` slots are at the map's edge."""
    control, mind = crowd.controls[me], crowd.minds[me]
    if mind.wish != ANYWHERE:
        return _put(net, crowd, me, mind.wish, mind.wish_s, mind.wish_speed)
    at_edge = entrances > 0 and now < mind.rests_until
    k = int(uniform(control) * (entrances if at_edge else len(slots)))
    slot, ego = slots[k], crowd.entities[0]
    if k >= entrances and crowd.minds[0].role == STRANGER and ego.present:
        if math.hypot(slot.x - ego.x, slot.y - ego.y) < _OUT_OF_SIGHT:
            return False
    return _put(net, crowd, me, slot.lane, slot.s, math.inf)


@inner
def _put(net: Network, crowd: Crowd, me: int, lane: int, s: float, speed: float) -> bool:
    entity, control, mind = crowd.entities[me], crowd.controls[me], crowd.minds[me]
    calm = calm_ahead(net, lane, s)
    if calm == 0 or net.courses[lane].appeal[mind.size] == 0:
        return False
    start_route(net, crowd, me, lane)
    control.s = s
    leader = leader_of(net, crowd, me, lane, s, _HORIZON)
    gap = max(leader.clearance - mind.nose - STANDING_GAP, 0.0)
    speed = min(speed, wanted_speed(net, control, mind, 0.0, _HORIZON))
    speed = min(speed, math.sqrt(2 * mind.deceleration * max(calm - mind.nose - STANDING_GAP, 0.0)))
    speed = min(speed, math.sqrt(max(leader.speed, 0.0) ** 2 + mind.deceleration * gap))
    if not fits_between(mind, speed, leader, follower_of(net, crowd, me, lane, s)):
        return False
    set_pose(entity, pose_on_rails(net.rails, net.courses[lane], s))
    entity.present, entity.lane, entity.s, entity.offset, entity.speed, entity.still_for = 1, lane, s, 0.0, speed, 0
    control.facing, control.lateral.start, control.lateral.end, control.lateral.progress = 1.0, 0.0, 0.0, 1.0
    mind.wish, mind.waited, mind.passage, mind.inside = NOWHERE, 0.0, -1, 0
    return True
