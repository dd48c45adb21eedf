"""Where cars appear: in slots at the start, and later when they have left the map or a scenario asks for them."""

import math
from collections.abc import Sequence

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, LIGHT
from sim_nodes.controllers.idm.idm import STANDING_GAP, wanted_speed
from sim_nodes.controllers.idm.lane_choice import fits_between, start_route
from sim_nodes.controllers.idm.lane_samples import interpolated_pose
from sim_nodes.controllers.idm.network import Network, conflict_ahead
from sim_nodes.controllers.idm.occupancy import follower_of, leader_of
from sim_nodes.controllers.idm.state import ANYWHERE, NOWHERE, SpawnSlot, TrafficState
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Array, Table, joined, new_table
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.entities import NO_EGO, Entity, set_pose
from sim_nodes.world.routes import uniform
from sim_nodes.world.spatial_index import SpatialIndex, build_index, find_near, new_index, set_disc

AT_THE_EDGE = 5.0  # For this many seconds a car tries to come back where a road enters the map.
_OUT_OF_SIGHT = 50.0  # Anywhere else, it appears at least this many metres from the ego.
_HORIZON = 300.0  # m
_PITCH = 8.0  # Each car has this many metres of lane.
# Slots keep this far from a lane's start and end, which leaves a pitch across a joint.
_FROM_START = 2.0  # m
_FROM_END = 6.0  # m
_FROM_CONFLICTS = 0.7  # m
_FROM_OTHERS = 8.0  # Slots within this many metres of an entity's outline are taken.
_POINTS_ON_WAY = 16


class SpawnSlots(Immutable):
    def __init__(self, road_map: RoadMap, net: Network) -> None:
        self.all = _find_slots(road_map, net)
        slots = self.all[self.all["endless"]] if self.all["endless"].any() else self.all
        self.for_returns = slots[np.argsort(~slots["entrance"], kind="stable")]


def _find_slots(road_map: RoadMap, net: Network) -> Table[SpawnSlot]:
    found = []
    for lane in np.flatnonzero(net.lane_info["route_weight"][:, LIGHT]).tolist():
        info = net.lane_info[lane]
        row = net.lanes[lane]
        start = net.diverges["last"][slice(*info["diverges"])].max(initial=_FROM_START)
        entrance = row["straight_back"] < 0
        spans = net.spans[["first", "last"]][slice(*info["spans"])].tolist()
        for first, last in [*spans, (np.inf, np.inf)]:
            places = np.arange(start, min(first - _FROM_CONFLICTS, row["length"] - _FROM_END), _PITCH)
            slots = new_table(SpawnSlot, len(places))
            knots = road_map.knots(lane)[(places / row["spacing"]).astype(int)]
            slots["lane"] = lane
            slots["s"] = places
            slots["x"] = knots["x"]
            slots["y"] = knots["y"]
            slots["heading"] = np.arctan2(knots["dy"], knots["dx"])
            slots["roomy"][:-1] = info["route_weight"][HEAVY] > 0
            slots["endless"] = info["endless"]
            slots["entrance"][:1] = entrance and road_map.description.lanes[lane].type != "bidirectional"
            found.append(slots)
            start = max(start, last + _FROM_CONFLICTS)
            entrance = False
    return joined(SpawnSlot, [new_table(SpawnSlot, 0), *found])


def free_slots(slots: Table[SpawnSlot], others: Table[Entity]) -> Array:
    """Say of each slot whether it is clear of these entities."""
    free = np.ones(len(slots), bool)
    _take_slots(slots, others, new_index(len(slots)), free)
    return free


@kernel
def _take_slots(slots: Table[SpawnSlot], others: Table[Entity], near: SpatialIndex, free: Array) -> None:
    for k in range(len(slots)):
        set_disc(near.discs[k], slots[k].x, slots[k].y, 0.0)
    build_index(near, 2 * _FROM_OTHERS)
    for other in others:
        along = abs(other.box_centre[0]) + other.box_size[0] / 2
        across = abs(other.box_centre[1]) + other.box_size[1] / 2
        reach = _FROM_OTHERS + math.hypot(along, across)
        way = other.speed * (3 + abs(other.speed) / 6)  # A moving entity also takes the slots on its way.
        for point in range(_POINTS_ON_WAY):
            ahead = way * point / (_POINTS_ON_WAY - 1)
            x = other.x + ahead * math.cos(other.heading)
            y = other.y + ahead * math.sin(other.heading)
            for k in near.found[: find_near(near, x, y, reach, 0)]:
                free[k] = False


def choose_slots(slots: Table[SpawnSlot], free: Array, sizes: Sequence[int], rng: np.random.Generator) -> list[int]:
    """Take a free slot for each size, or -1 if a heavy one finds none. Endless lanes fill first."""
    spare = int(free.sum()) - len(sizes)
    order = rng.permutation(len(slots))
    order = order[np.argsort(~slots["endless"][order], kind="stable")]
    chosen = [-1] * len(sizes)
    heavy = [n for n, size in enumerate(sizes) if size == HEAVY][:spare]
    for k in order[slots["roomy"][order]].tolist():
        if heavy and free[k] and free[k + 1]:
            chosen[heavy.pop()] = k
            free[k : k + 2] = False
    light = [n for n, size in enumerate(sizes) if size == LIGHT]
    for n, k in zip(light, order[free[order]].tolist(), strict=False):
        chosen[n] = k
    return chosen


@inner
def try_spawn(net: Network, traffic: TrafficState, me: int, now: float) -> bool:
    """Let an absent car appear as asked, if that is safe."""
    slots = traffic.return_slots
    entrances = traffic.entrances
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
    room = max(distance_to_conflict - driver.front_extent - STANDING_GAP, 0.0)
    speed = min(speed, math.sqrt(2 * driver.deceleration * room))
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
    driver.junction_span = -1
    driver.inside = 0
    return True
