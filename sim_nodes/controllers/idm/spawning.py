"""Cars that appear during a run: those that have left the map, and those that a scenario's traffic actions ask for."""

import math

from sim_nodes.controllers.idm.idm import STANDING_GAP, wanted_speed
from sim_nodes.controllers.idm.lane_choice import fits_between, start_route
from sim_nodes.controllers.idm.lane_samples import interpolated_pose
from sim_nodes.controllers.idm.network import Network, conflict_ahead
from sim_nodes.controllers.idm.occupancy import follower_of, leader_of
from sim_nodes.controllers.idm.state import ANYWHERE, NOWHERE, TrafficState
from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array
from sim_nodes.world.entities import NO_EGO, set_pose
from sim_nodes.world.routes import uniform

AT_THE_EDGE = 5.0  # s for which a car tries to come back where a road enters the map
_OUT_OF_SIGHT = 50.0  # m from the ego, for one that appears anywhere else
_HORIZON = 300.0  # m


@kernel
def arrive(net: Network, traffic: TrafficState, me: int, slots: Array, entrances: int, now: float) -> bool:
    """Let an absent car appear as asked, if that is safe. The first `entrances` slots are at the map's edge."""
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    if driver.spawn_lane != ANYWHERE:
        return _put(net, traffic, me, driver.spawn_lane, driver.spawn_s, driver.spawn_speed)
    at_edge = entrances > 0 and now < driver.rests_until
    k = int(uniform(control) * (entrances if at_edge else len(slots)))
    slot = slots[k]
    if k >= entrances and traffic.ego != NO_EGO:
        ego = traffic.entities[traffic.ego]
        if ego.present and math.hypot(slot.x - ego.x, slot.y - ego.y) < _OUT_OF_SIGHT:
            return False
    return _put(net, traffic, me, slot.lane, slot.s, math.inf)


@inner
def _put(net: Network, traffic: TrafficState, me: int, lane: int, s: float, speed: float) -> bool:
    entity = traffic.entities[me]
    control = traffic.controls[me]
    driver = traffic.drivers[me]
    distance_to_conflict = conflict_ahead(net, lane, s)
    if distance_to_conflict == 0 or net.lane_info[lane].route_weight[driver.size] == 0:
        return False
    start_route(net, traffic, me, lane)
    control.s = s
    leader = leader_of(net, traffic, me, lane, s, _HORIZON)
    gap = max(leader.clearance - driver.front_extent - STANDING_GAP, 0.0)
    speed = min(speed, wanted_speed(net, control, driver, 0.0, _HORIZON))
    speed = min(
        speed, math.sqrt(2 * driver.deceleration * max(distance_to_conflict - driver.front_extent - STANDING_GAP, 0.0))
    )
    speed = min(speed, math.sqrt(max(leader.speed, 0.0) ** 2 + driver.deceleration * gap))
    if not fits_between(driver, speed, leader, follower_of(net, traffic, me, lane, s)):
        return False
    set_pose(entity, interpolated_pose(net.samples, net.lane_info[lane], s))
    entity.present = 1
    entity.lane = lane
    entity.s = s
    entity.offset = 0.0
    entity.speed = speed
    entity.still_for = 0
    control.facing = 1.0
    control.lateral.start = 0.0
    control.lateral.end = 0.0
    control.lateral.progress = 1.0
    driver.spawn_lane = NOWHERE
    driver.waited = 0.0
    driver.passage = -1
    driver.inside = 0
    return True
