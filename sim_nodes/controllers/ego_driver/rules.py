"""Where the rules of the road make the built-in driver stop: lights, signs, crosswalks and junctions.

Where lanes cross or merge it gives way to a scenario's entities, which take no turns. Its turn among background
traffic is settled in `idm.junctions`, and reaches it as its `stop_distance`.
"""

import math

from sim_nodes.controllers.ego_driver.place import lane_for_heading
from sim_nodes.core.jit import inner
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import IDM, Control, Scene, front_extent, pose_of
from sim_nodes.world.lookahead import next_line, next_stop
from sim_nodes.world.routes import fill_straight_on

_ROAD = int(LaneKind.ROAD)


@inner
def line_to_stop_at(road: Road, scene: Scene, horizon: float) -> float:
    """Return the distance to the first line that the ego may not cross now, or infinity."""
    stop = next_stop(road, scene, scene.ego, range(len(scene.entities)), horizon)
    return min(stop, _wait_at_junction(road, scene, scene.ego, horizon, stop))


@inner
def line_beside(road: Road, scene: Scene, beside: Control, horizon: float) -> float:
    """Return the same for an ego in the oncoming lane, which the lines of its own side bind. `beside` is scratch."""
    ego = scene.entities[scene.ego]
    control = scene.controls[scene.ego]
    own = lane_for_heading(road, pose_of(ego))
    if own.lane < 0:
        return math.inf
    for n in range(len(beside.route)):
        beside.route[n] = -1
    beside.route[0] = own.lane
    beside.fork[0] = -1
    beside.s = own.s
    beside.cleared_stop = control.cleared_stop
    fill_straight_on(road, beside)
    line = next_line(road.lanes, road.stops, ego, beside, scene.signals, horizon)
    control.cleared_stop = beside.cleared_stop
    return line.distance


@inner
def _wait_at_junction(road: Road, scene: Scene, me: int, approach: float, stop: float) -> float:
    """Return the distance to the next run of junction lanes if `me` must wait there, or else infinity."""
    control = scene.controls[me]
    front = front_extent(scene.entities[me])
    entry = math.inf
    start = -control.s
    for lane in control.route:
        if lane < 0 or (entry == math.inf and start > approach):
            break
        if _contested(road, lane):
            if entry == math.inf and start < front:
                break  # It is too late to give way.
            if entry == math.inf and stop < start + road.lanes[lane].length:
                return start if stop > start + 2 else math.inf  # A light or sign comes first.
            entry = min(entry, start)
            if _crossed(road, scene, me, lane):
                return entry
        elif entry < math.inf:
            break
        start += road.lanes[lane].length
    return math.inf


@inner
def _crossed(road: Road, scene: Scene, me: int, lane: int) -> bool:
    for n in range(len(scene.entities)):
        other = scene.entities[n]
        if n != me and scene.controls[n].controller != IDM and abs(other.speed) > 0.1:
            for k in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
                if road.links[k] == other.lane and _conflict(road, lane, other.lane):
                    return True
    return False


@inner
def _contested(road: Road, lane: int) -> bool:
    for n in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
        if _conflict(road, lane, road.links[n]):
            return True
    return False


@inner
def _conflict(road: Road, lane: int, other: int) -> bool:
    """Lanes that diverge overlap too, but there it is enough to follow the car in front."""
    a = road.lanes[lane].predecessors
    b = road.lanes[other].predecessors
    diverge = a[0] < a[1] and b[0] < b[1] and road.links[a[0]] == road.links[b[0]]
    return road.lanes[other].kind == _ROAD and not diverge
