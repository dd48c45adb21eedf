"""People who cross a crosswalk, rest, and cross back. They take tickets as drivers do, and set off once it is clear."""

import math

from sim_nodes.controllers.idm.marks import add_claim
from sim_nodes.controllers.idm.minds import NO_TICKET, Crowd
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.passages import latest_rival, needed_first
from sim_nodes.controllers.idm.zones import KERBSIDE, LIGHT
from sim_nodes.core.compiled import Row, kernel
from sim_nodes.core.inner_kernels import inner
from sim_nodes.road.lanes import Road, pose_on_lane
from sim_nodes.world.entities import set_pose
from sim_nodes.world.routes import uniform

SHORTEST_REST, LONGEST_REST = 20.0, 80.0  # s
_PATIENCE = 30.0  # s for which it holds up the traffic while something stands in its way


@inner
def claim_crossing(net: Network, crowd: Crowd, me: int) -> None:
    control = crowd.controls[me]
    if crowd.minds[me].ticket != NO_TICKET:
        goal = _kerb_ahead(net.lanes[control.route[0]], control)
        add_claim(crowd, me, control.route[0], min(control.s, goal), max(control.s, goal))


@inner
def decide_to_cross(net: Network, crowd: Crowd, me: int, now: float) -> None:
    control, mind = crowd.controls[me], crowd.minds[me]
    run, clear, latest = net.courses[control.route[0]].zones[LIGHT], True, 0.0
    if mind.ticket == NO_TICKET:
        if now >= mind.rests_until:
            for zone in net.zones[run[0] : run[1]]:
                latest = max(latest, latest_rival(crowd, zone, math.inf))
            mind.ticket = latest + 1
            claim_crossing(net, crowd, me)  # or one that decides later in this tick would not know
    elif not mind.inside:
        for zone in net.zones[run[0] : run[1]]:
            clear = clear and not needed_first(crowd, me, zone)
        mind.inside = clear
        if not clear and now > mind.rests_until + _PATIENCE:
            _rest(control, mind, now)


@inner
def walk(road: Road, entity: Row, control: Row, mind: Row, clock: tuple[float, float]) -> None:
    lane, (now, dt) = control.route[0], clock
    entity.speed = mind.top_speed * mind.inside
    if mind.inside:
        goal = _kerb_ahead(road.lanes[lane], control)
        control.s += control.facing * entity.speed * dt
        if (goal - control.s) * control.facing <= 0:
            control.s, control.facing, entity.speed = goal, -control.facing, 0.0
            _rest(control, mind, now)
        stand(road, entity, control)


@kernel
def stand(road: Road, entity: Row, control: Row) -> None:
    lane, offset = control.route[0], control.lateral.end
    set_pose(entity, pose_on_lane(road, lane, control.s, offset, 0.0 if control.facing > 0 else math.pi))
    on_it = 0 <= control.s <= road.lanes[lane].length
    entity.lane, entity.s, entity.offset = (lane, control.s, offset) if on_it else (-1, 0.0, 0.0)


@inner
def _kerb_ahead(lane: Row, control: Row) -> float:
    return lane.length + KERBSIDE if control.facing > 0 else -KERBSIDE


@inner
def _rest(control: Row, mind: Row, now: float) -> None:
    mind.ticket, mind.inside = NO_TICKET, 0
    mind.rests_until = now + SHORTEST_REST + uniform(control) * (LONGEST_REST - SHORTEST_REST)
