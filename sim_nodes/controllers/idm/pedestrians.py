"""People who cross a crosswalk, rest, and cross back. They take their turn as drivers do."""

import math

from sim_nodes.controllers.idm.conflict_zones import KERBSIDE, LIGHT
from sim_nodes.controllers.idm.junctions import latest_conflicting, needed_first
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.occupancy import reserve
from sim_nodes.controllers.idm.state import NO_PRIORITY, DriverState, TrafficState
from sim_nodes.core.jit import inner, kernel
from sim_nodes.road.lanes import LaneRow, Road, pose_on_lane
from sim_nodes.world.entities import Control, Entity, set_pose
from sim_nodes.world.routes import uniform

SHORTEST_REST = 20.0  # s
LONGEST_REST = 80.0  # s
_PATIENCE = 30.0  # It holds up the traffic for at most this many seconds while something stands in its way.


@inner
def reserve_crossing(net: Network, traffic: TrafficState, me: int) -> None:
    control = traffic.controls[me]
    if traffic.drivers[me].priority != NO_PRIORITY:
        goal = _kerb_ahead(net.lanes[control.route[0]], control)
        reserve(traffic, me, control.route[0], min(control.s, goal), max(control.s, goal))


@inner
def decide_to_cross(net: Network, traffic: TrafficState, me: int, now: float) -> None:
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    run = net.lane_info[control.route[0]].zones[LIGHT]
    clear = True
    latest = 0.0
    if driver.priority == NO_PRIORITY:
        if now >= driver.rests_until:
            for zone in net.zones[run[0] : run[1]]:
                latest = max(latest, latest_conflicting(traffic, zone, math.inf))
            driver.priority = latest + 1
            reserve_crossing(net, traffic, me)  # Otherwise one that decides later in this tick would not know.
    elif not driver.inside:
        for zone in net.zones[run[0] : run[1]]:
            clear = clear and not needed_first(traffic, me, zone)
        driver.inside = clear
        if not clear and now > driver.rests_until + _PATIENCE:
            _rest(control, driver, now)


@inner
def walk(road: Road, entity: Entity, control: Control, driver: DriverState, now: float, dt: float) -> None:
    if not driver.inside:
        entity.speed = 0.0
        return
    entity.speed = driver.top_speed
    goal = _kerb_ahead(road.lanes[control.route[0]], control)
    control.s += control.facing * entity.speed * dt
    if (goal - control.s) * control.facing <= 0:
        control.s = goal
        control.facing = -control.facing
        entity.speed = 0.0
        _rest(control, driver, now)
    stand(road, entity, control)


@kernel
def stand(road: Road, entity: Entity, control: Control) -> None:
    lane = control.route[0]
    offset = control.lateral.end
    set_pose(entity, pose_on_lane(road, lane, control.s, offset, 0.0 if control.facing > 0 else math.pi))
    if 0 <= control.s <= road.lanes[lane].length:
        entity.lane = lane
        entity.s = control.s
        entity.offset = offset
    else:
        entity.lane = -1
        entity.s = 0.0
        entity.offset = 0.0


@inner
def _kerb_ahead(lane: LaneRow, control: Control) -> float:
    return lane.length + KERBSIDE if control.facing > 0 else -KERBSIDE


@inner
def _rest(control: Control, driver: DriverState, now: float) -> None:
    driver.priority = NO_PRIORITY
    driver.inside = 0
    driver.rests_until = now + SHORTEST_REST + uniform(control) * (LONGEST_REST - SHORTEST_REST)
