"""How background traffic sees the ego and a scenario's entities, which may be anywhere and keep no rules."""

import math

from sim_nodes.controllers.idm.marks import add_claim, add_mark, mark_branches
from sim_nodes.controllers.idm.minds import Crowd
from sim_nodes.controllers.idm.network import Network
from sim_nodes.core.compiled import Row
from sim_nodes.core.inner_kernels import inner
from sim_nodes.geometry.boxes import Rectangle
from sim_nodes.geometry.grid import rows_in_cell
from sim_nodes.road.lanes import Road, centre_at, foot_on
from sim_nodes.road.matching import NEARBY_CELL
from sim_nodes.world.entities import footprint, nose

_HALF_CORRIDOR = 1.3  # m either side of a lane's middle that must be free
_HEADROOM = 2.5  # m
_FORESIGHT = 4.0  # s for which a stranger is taken to keep its speed
_PROBE = 6.0  # m between the points of a long body at which lanes are looked up


@inner
def mark_stranger(road: Road, net: Network, crowd: Crowd, n: int) -> None:
    """Mark it on every lane whose corridor its outline reaches into."""
    entity = crowd.entities[n]
    box = footprint(entity)
    along, across = int(2 * box.half_length / _PROBE) + 1, int(2 * box.half_width / _PROBE) + 1
    length, width = box.half_length / along, box.half_width / across
    for tile in range(min(along * across, 64)):
        ahead, left = (2 * (tile % along) + 1 - along) * length, (2 * (tile // along) + 1 - across) * width
        x, y = box.x + ahead * box.cos - left * box.sin, box.y + ahead * box.sin + left * box.cos
        first, stop = rows_in_cell(road.nearby_slots, math.floor(x / NEARBY_CELL), math.floor(y / NEARBY_CELL))
        for near in road.nearby[first:stop]:
            if net.courses[near.lane].appeal[0] > 0:
                s, body = _seen_from(road, near, entity, Rectangle(x, y, box.cos, box.sin, length, width))
                if not math.isnan(s):
                    add_mark(crowd.loose, crowd.tally[0], net.courses[near.lane], n, s, body)
    if entity.lane >= 0:
        body = entity.speed, nose(entity), entity.box_size[0] - nose(entity)
        mark_branches(net, crowd, n, entity.lane, entity.s, body)


@inner
def _seen_from(road: Road, near: Row, entity: Row, box: Rectangle) -> tuple[float, tuple[float, float, float]]:
    """Return its s on a lane, or NaN if it is clear of that, and its speed and reach along the lane."""
    row = road.lanes[near.lane]
    s, _, centre = foot_on(road.knots, row, near.s, box.x, box.y)
    back, front, right, left = s, s, math.inf, -math.inf
    for corner in range(4):
        ahead, aside = (2 * (corner & 1) - 1) * box.half_length, ((corner & 2) - 1) * box.half_width
        x, y = box.x + ahead * box.cos - aside * box.sin, box.y + ahead * box.sin + aside * box.cos
        there, offset, _ = foot_on(road.knots, row, s, x, y)
        back, front, right, left = min(back, there), max(front, there), min(right, offset), max(left, offset)
    clear = right > _HALF_CORRIDOR or left < -_HALF_CORRIDOR or front < 0 or back > row.length
    speed = entity.speed * (centre.dx * box.cos + centre.dy * box.sin)
    return math.nan if clear or abs(entity.z - centre.z) > _HEADROOM else s, (speed, front - s, s - back)


@inner
def claim_for_stranger(road: Road, crowd: Crowd, n: int) -> None:
    """Claim what it will reach soon: along its route, and where it has none, into each branch."""
    entity, route = crowd.entities[n], crowd.controls[n].route
    lane, s = entity.lane, entity.s
    if lane < 0:
        return
    centre = centre_at(road, lane, s)
    reach = _FORESIGHT * entity.speed * (centre.dx * math.cos(entity.heading) + centre.dy * math.sin(entity.heading))
    add_claim(crowd, n, lane, s + min(reach, 0.0), s + max(reach, 0.0))
    for k in range(1, len(route)):
        row = road.lanes[lane]
        s -= row.length
        if s + reach < 0 or row.straight_on < 0:
            break
        known = route[k - 1] == lane and route[k] >= 0
        lane = route[k] if known else row.straight_on
        for link in range(row.successors[0], row.successors[1]):
            if road.links[link] == lane or not known:
                add_claim(crowd, n, road.links[link], s, s + reach)
