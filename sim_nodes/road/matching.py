"""The one lane matcher: which lane an entity is on, and where.

A lane matches if its centre line is within the matching distance, its height within 1 m, and its direction within
45 degrees of the heading or the reverse. A wide lane matches as far as its bounds. The last lane and the route are
tried first; then the least offset wins.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import inlined, kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.grid import rows_in_cell
from sim_nodes.geometry.vectors import Vector, clip
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Centre, LaneRow, Pose, Road, centre_at, foot_on, knot_near, project
from sim_nodes.road.surface import ground_at

NEARBY_CELL = 4.0  # m
MAX_MATCHING_DISTANCE = 4.0  # m. The index lists the lanes this close to each cell.
_MAX_HEIGHT_GAP = 1.0  # m
_WIDE = 2.5  # m. A lane is wide where its bound is farther than this from its centre line.
_VERGE = int(LaneKind.OTHER)  # However wide it is, nobody follows it.
_JOINT_SLACK = 0.02  # m. An entity may be this far short of its lane's start before the match goes back.
END_SLACK = 1e-6  # m


class Match(NamedTuple):
    lane: int  # This is -1 if there is none.
    s: float
    offset: float


UNMATCHED = Match(-1, 0.0, 0.0)


class Matcher(NamedTuple):
    """How one entity is matched."""

    distance: float
    kinds: int  # These are flags of LaneKind.
    any_heading: bool


@kernel
def match_afresh(road: Road, pose: Pose, matcher: Matcher) -> Match:
    """Return the best match among all lanes near the pose."""
    best = Match(-1, 0.0, 0.0)
    least = math.inf
    first, stop = rows_in_cell(road.nearby_slots, math.floor(pose.x / NEARBY_CELL), math.floor(pose.y / NEARBY_CELL))
    point = pose.x, pose.y, pose.z
    facing = math.cos(pose.heading), math.sin(pose.heading)
    for n in range(first, stop):
        lane = road.nearby[n].lane
        row = road.lanes[lane]
        if row.kind & matcher.kinds:
            s, offset, centre = foot_on(road.knots, row, road.nearby[n].s, pose.x, pose.y)
            cost = cost_of(road, Match(lane, s, offset), centre, point, facing, matcher, END_SLACK)
            if cost < least:
                best = Match(lane, clip(s, 0.0, row.length), offset)
                least = cost
    return best


@kernel
def match_onward(road: Road, pose: Pose, matcher: Matcher, last: Match, route: Array) -> Match:
    """Return the match of an entity that was last at `last` and means to drive the lanes of `route`."""
    lane = last.lane
    s = last.s
    for _ in range(8):  # One step may pass several short lanes.
        if lane < 0:
            break
        row = road.lanes[lane]
        s, offset, centre = foot_on(road.knots, row, s, pose.x, pose.y)
        if s > row.length + END_SLACK:
            s -= row.length
            lane = _best_link(road, row.successors, s, pose, route)
        elif s < -_JOINT_SLACK:
            lane = _best_link(road, row.predecessors, s, pose, route)
            s += road.lanes[lane].length
        else:
            point = pose.x, pose.y, pose.z
            facing = math.cos(pose.heading), math.sin(pose.heading)
            if cost_of(road, Match(lane, s, offset), centre, point, facing, matcher, _JOINT_SLACK) < math.inf:
                return as_matched(road, Match(lane, clip(s, 0.0, row.length), offset))
            break
    return match_afresh(road, pose, matcher)


@kernel
def _best_link(road: Road, links: Array, s: float, pose: Pose, route: Array) -> int:
    """Return the linked lane that comes first on the route, or else the nearest. A negative s counts from its end."""
    for planned in route:
        for n in range(links[0], links[1]):
            if road.links[n] == planned:
                return planned
    best = -1
    least = math.inf
    for n in range(links[0], links[1]):
        lane = road.links[n]
        # Branches coincide at their joint, so compare them a little farther on, where the entity is heading.
        on_lane = s if s >= 0 else s + road.lanes[lane].length
        centre = centre_at(road, lane, on_lane)
        ahead = math.copysign(2.0, s * (centre.dx * math.cos(pose.heading) + centre.dy * math.sin(pose.heading)))
        x, y = pose.x + ahead * math.cos(pose.heading), pose.y + ahead * math.sin(pose.heading)
        _, offset = project(road, lane, on_lane + math.copysign(2.0, s), x, y)
        offset = abs(offset)
        if offset < least:
            best = lane
            least = offset
    return best


@inlined
def cost_of(
    road: Road, match: Match, c: Centre, point: Vector, facing: tuple[float, float], matcher: Matcher, slack: float
) -> float:
    """Return how poor a match is, or infinity if it breaks a rule. `facing` is the heading's cosine and sine."""
    row = road.lanes[match.lane]
    if not -slack <= match.s <= row.length + slack:
        return math.inf
    reach = matcher.distance
    if abs(match.offset) > reach and row.widest > _WIDE:
        knot = knot_near(road, match.lane, match.s)
        reach = reach_of(matcher, row, knot.left if match.offset > 0 else knot.right)
    alignment = (c.dx * facing[0] + c.dy * facing[1]) / math.sqrt(c.dx * c.dx + c.dy * c.dy)
    ex, ey = point[0] - c.x, point[1] - c.y
    if (
        abs(match.offset) <= reach
        and ex * ex + ey * ey <= (reach + 1e-6) ** 2  # The foot may not have been found.
        and (matcher.any_heading or abs(alignment) >= math.sqrt(0.5))
        and abs(point[2] - _height_of(road, match, c, point, matcher)) <= _MAX_HEIGHT_GAP
    ):
        # Of two lanes on the same ground, the one that the entity faces along wins.
        return abs(match.offset) + 0.01 * (1 - alignment)
    return math.inf


@inlined
def _height_of(road: Road, match: Match, c: Centre, point: Vector, matcher: Matcher) -> float:
    """Return the lane's height at a point. Far out on a wide lane, a camber takes that well away from the middle's."""
    if abs(match.offset) <= matcher.distance:
        return c.z
    z = c.z
    steps = math.ceil(abs(match.offset) / _WIDE)  # Short steps keep to the lane's own storey.
    for step in range(1, steps + 1):
        share = step / steps
        z = ground_at(road.surface, c.x + share * (point[0] - c.x), c.y + share * (point[1] - c.y), z).z
    return z


@inlined
def reach_of(matcher: Matcher, row: LaneRow, half_width: float) -> float:
    """Return how far from its centre line a lane matches, where its bound is `half_width` away."""
    if half_width > _WIDE and row.kind != _VERGE:
        return max(matcher.distance, half_width)
    return matcher.distance


@kernel
def turned_round(road: Road, match: Match) -> Match:
    """Return the same place on a two-way lane's other direction."""
    row = road.lanes[match.lane]
    return Match(row.twin, road.lanes[row.twin].length * (1 - match.s / row.length), 0.0 - match.offset)


@inlined
def as_matched(road: Road, match: Match) -> Match:
    """Return a place on a route as the matcher would give it."""
    return turned_round(road, match) if road.lanes[match.lane].is_route_only else match


@kernel
def facing_along(road: Road, match: Match, heading: float) -> Match:
    """Return the place on that direction of a two-way road which a heading follows."""
    twin = road.lanes[match.lane].twin
    if twin < 0 or road.lanes[twin].is_route_only:
        return match
    centre = centre_at(road, match.lane, match.s)
    is_against = centre.dx * math.cos(heading) + centre.dy * math.sin(heading) < -0.1
    return turned_round(road, match) if is_against else match
