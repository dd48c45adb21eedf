"""How the ego's driver gives way to a scenario's entities, which take no turns where lanes cross or merge.

Its turn among background traffic is settled in `idm.passages`, and reaches it as its `stop_distance`.
"""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road
from sim_nodes.world.entities import IDM, Scene, front_extent

_ROAD = int(LaneKind.ROAD)


@kernel
def wait_at_junction(road: Road, scene: Scene, me: int, approach: float, stop: float) -> float:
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
                break  # it is too late to give way
            if entry == math.inf and stop < start + road.lanes[lane].length:
                return start if stop > start + 2 else math.inf  # a light or sign comes first
            entry = min(entry, start)
            if _crossed(road, scene, me, lane):
                return entry
        elif entry < math.inf:
            break
        start += road.lanes[lane].length
    return math.inf


@kernel
def _crossed(road: Road, scene: Scene, me: int, lane: int) -> bool:
    for n in range(len(scene.entities)):
        other = scene.entities[n]
        if n != me and scene.controls[n].controller != IDM and abs(other.speed) > 0.1:
            for k in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
                if road.links[k] == other.lane and _rivals(road, lane, other.lane):
                    return True
    return False


@kernel
def _contested(road: Road, lane: int) -> bool:
    for n in range(road.lanes[lane].conflicts[0], road.lanes[lane].conflicts[1]):
        if _rivals(road, lane, road.links[n]):
            return True
    return False


@kernel
def _rivals(road: Road, lane: int, other: int) -> bool:
    """Lanes that part from one another overlap too, but there it is enough to follow the car in front."""
    a, b = road.lanes[lane].predecessors, road.lanes[other].predecessors
    parting = a[0] < a[1] and b[0] < b[1] and road.links[a[0]] == road.links[b[0]]
    return road.lanes[other].kind == _ROAD and not parting
