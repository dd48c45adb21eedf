"""The standard's road coordinates, and the way from them to lane matches and back.

`s` runs along a road's reference line and `t` to the left of it. On a map without roads, each lane is its own.
"""

import bisect
import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import neg

import numpy as np

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import LanePosition, Pose, project
from sim_nodes.road.matching import Match
from sim_nodes.road.opendrive.coordinates import OpenDrive
from sim_nodes.road.road_map import RoadMap

_T_SPACING = 4.0  # m between the places where a lane's own t is looked up
_End = tuple[str, bool]  # a road, and whether this is the end with the greater s


def slack(along: float) -> float:
    """Return how far a lane's measure of a stretch may be from the road's. Beyond that it has gone another way."""
    return 5 + 0.3 * abs(along)


class RoadCoordinates:
    """Methods raise `NotOnMapError` for what the map lacks."""

    def __init__(self, road_map: RoadMap) -> None:
        self.map = road_map
        self.lengths: list[float] = road_map.tables.lanes["length"].tolist()
        self._knots = cache(self._read_knots)  # conditions ask again every tick

    def road(self, lane: int) -> str:
        return self.map.lane_ids[lane]

    def sense(self, lane: int) -> float:
        """Return 1 for a lane that runs towards its road's growing s, and otherwise -1."""
        return 1.0

    def station(self, match: Match) -> float:
        return match.s

    def t(self, match: Match) -> float:
        return match.offset

    def heading(self, match: Match) -> float:
        """Return the direction of the lane."""
        return self._interpolated(match, 0)

    def on_lane(self, road: str, lane: str, s: float, offset: float) -> Match:
        if (found := self.map.distances.carried_over(self.map.lane_index(lane.strip()), s)) is None:
            raise NotOnMapError(f"s = {s:g} is off lane {lane}, and none goes on")
        return Match(*found, offset)

    def on_road(self, road: str, s: float, t: float) -> Match:
        return self.on_lane("", road, s, t)

    def lane_id(self, match: Match, count: int = 0) -> str:
        """Return the id of the lane that is `count` further along t."""
        lanes = self.map.description.lanes
        lane = match.lane
        for _ in range(abs(count)):
            if (lane := lanes[lane].left if count > 0 else lanes[lane].right) < 0:
                raise NotOnMapError(f"lane {lanes[match.lane].id} has no lane {count:+d} beside it")
        return lanes[lane].id

    def abreast(self, match: Match, lane: str, offset: float = 0.0) -> Match:
        """Return the place beside `match` on the lane of this id, `offset` along t from its middle."""
        other = self.map.lane_index(lane.strip())
        return Match(other, match.s * self.lengths[other] / self.lengths[match.lane], offset)

    def apart(self, a: Match, b: Match) -> tuple[float, float, float] | None:
        """Return how far `b` is along and to the left of a's lane, and 1 if their lanes run the same way or else -1."""
        route = self.map.distances.separation(a, b, True)
        return route and (route.along, route.across, 1.0)

    def nearest(self, pose: Pose) -> Match:
        """Return the pose's place on the nearest road lane, however far that is."""
        lanes = self.map.tables.lanes
        knots = self.map.tables.knots
        owners = np.repeat(np.arange(len(lanes)), lanes["knots"][:, 1] - lanes["knots"][:, 0])
        apart = np.hypot(knots["x"] - pose.x, knots["y"] - pose.y) + 1e9 * (lanes["kind"][owners] != LaneKind.ROAD)
        lane = int(owners[knot := int(np.argmin(apart))])
        guess = float((knot - lanes["knots"][lane, 0]) * lanes["spacing"][lane])
        s, offset = project(self.map.tables, lane, guess, pose.x, pose.y)
        return Match(lane, min(max(s, 0.0), self.lengths[lane]), offset)

    def moved(self, match: Match, ds: float, route: Sequence[int] = ()) -> tuple[Match, float]:
        """Return the middle of the lane `ds` of road further in the lane's direction, and what is left if it ends.

        At forks it takes the lanes of `route`, or else goes straight on.
        """
        lanes = self.map.tables.lanes
        lane = match.lane
        s = match.s
        ahead = list(route)
        for _ in range(100_000):
            end = self.lengths[lane] if ds > 0 else 0.0
            here = self.station(Match(lane, s, 0.0))
            room = abs(self.station(Match(lane, end, 0.0)) - here)
            if abs(ds) <= room:
                return Match(lane, self._s_at(lane, here + self.sense(lane) * ds) if ds else s, 0.0), 0.0
            ds -= math.copysign(room, ds)
            successors = self.map.description.lanes[lane].successors
            while ahead and ahead[0] not in successors:  # the lane itself, or one that it changes to
                successors = self.map.description.lanes[ahead.pop(0)].successors
            onward = int(lanes["straight_back"][lane] if ds < 0 else ahead[0] if ahead else lanes["straight_on"][lane])
            if onward < 0:
                break
            lane = onward
            s = 0.0 if ds > 0 else self.lengths[onward]
        return Match(lane, end, 0.0), ds

    def _s_at(self, lane: int, station: float) -> float:
        return station

    def _read_knots(self, lane: int) -> tuple[float, tuple[list[float], list[float]]]:
        knots = self.map.knots(lane)
        headings = np.unwrap(np.arctan2(knots["dy"], knots["dx"]))
        return float(self.map.tables.lanes["spacing"][lane]), (headings.tolist(), knots["station"].tolist())

    def _interpolated(self, match: Match, column: int) -> float:
        spacing, columns = self._knots(match[0])
        values = columns[column]
        at = match[1] / spacing
        k = int(at)
        return values[k] + (at - k) * (values[k + 1] - values[k]) if k + 1 < len(values) else values[-1]


class OpenDriveCoordinates(RoadCoordinates):
    """A crosswalk belongs to no road, and is its own."""

    def __init__(self, road_map: RoadMap, roads: OpenDrive) -> None:
        super().__init__(road_map)
        self._roads = roads
        lanes = road_map.description.lanes
        self._own = {n for n, lane in enumerate(lanes) if lane.kind == LaneKind.CROSSWALK}
        self._road_ids = [lane.id if n in self._own else lane.id.rsplit("/", 2)[0] for n, lane in enumerate(lanes)]
        self._senses = [1.0 if n in self._own or roads.runs_forward(lane.id) else -1.0 for n, lane in enumerate(lanes)]
        self._middle, self._joins, self._links = cache(self._look_up_t), cache(self._search), cache(self._find_links)

    def road(self, lane: int) -> str:
        return self._road_ids[lane]

    def sense(self, lane: int) -> float:
        return self._senses[lane]

    def station(self, match: Match) -> float:
        return match.s if match.lane in self._own else self._interpolated(match, 1)

    def t(self, match: Match) -> float:
        if match.lane in self._own:
            return match.offset
        count = math.ceil(self.lengths[match.lane] / _T_SPACING)
        at = match.s / self.lengths[match.lane] * count
        k = min(int(at), count - 1)
        before = self._middle(match.lane, k / count)
        after = self._middle(match.lane, (k + 1) / count)
        return before + (at - k) * (after - before) + self._senses[match.lane] * match.offset

    def on_lane(self, road: str, lane: str, s: float, offset: float) -> Match:
        if "/" in lane:  # the road model's own id
            return super().on_lane(road, lane, s, offset)
        try:
            id = int(lane)
        except ValueError:
            raise NotOnMapError(f"the lane's id is '{lane}'; expected a whole number") from None
        if id == 0:  # the centre lane, which has no width
            innermost = min(self._roads.lanes(road.strip(), s), key=abs, default=0)
            return self.on_road(road, s, self._roads.borders(road.strip(), innermost, s)[0] + offset)
        found = self._roads.lane_position(road.strip(), id, s, offset)
        return Match(self.map.lane_index(found.lane), found.s, found.offset)

    def on_road(self, road: str, s: float, t: float) -> Match:
        borders = {id: self._roads.borders(road.strip(), id, s) for id in self._roads.lanes(road.strip(), s)}
        if not (wide := [id for id in reversed(borders) if borders[id][0] != borders[id][1]]):
            raise NotOnMapError(f"road {road} has no lane at s = {s:g}")
        id = min(wide, key=lambda id: (max(min(borders[id]) - t, t - max(borders[id]), 0.0), id > 0))
        return self.on_lane(road, str(id), s, t - sum(borders[id]) / 2)

    def lane_id(self, match: Match, count: int = 0) -> str:
        own = self._roads.road_position(LanePosition(self.map.lane_ids[match.lane], match.s)).lane
        id = own + count
        return str(id if id * own > 0 else id + (1 if count > 0 else -1))  # the centre lane does not count

    def abreast(self, match: Match, lane: str, offset: float = 0.0) -> Match:
        if "/" in lane:
            return super().abreast(match, lane, offset)
        at = self._roads.road_position(LanePosition(self.map.lane_ids[match.lane], match.s))
        return self.on_lane(at.road, lane, at.s, offset)

    def apart(self, a: Match, b: Match) -> tuple[float, float, float] | None:
        here = self._road_ids[a.lane]
        there = self._road_ids[b.lane]
        s_a = self.station(a)
        s_b = self.station(b)
        along = s_b - s_a if here == there else math.inf
        flip = 1.0
        for leaves_at, enters_at, between, sign, same_way in self._joins(here).get(there, ()):
            if (length := abs(leaves_at - s_a) + between + abs(s_b - enters_at)) < abs(along):
                along = sign * length
                flip = same_way
        if math.isinf(along):
            return None
        sense = self._senses[a.lane]
        if a.lane == b.lane and flip > 0:
            return sense * along, b.offset - a.offset, 1.0
        # Reference lines need not meet where roads do, but lanes must.
        route = self.map.distances.separation(a, b, True) if here != there else None
        if route and abs(route.along - sense * along) < slack(along):
            return sense * along, route.across, 1.0
        return sense * along, sense * (flip * self.t(b) - self.t(a)), sense * flip * self._senses[b.lane]

    def _s_at(self, lane: int, station: float) -> float:
        if lane in self._own:
            return station
        spacing, (_, stations) = self._knots(lane)
        k = (
            bisect.bisect_left(stations, station)
            if self._senses[lane] > 0
            else bisect.bisect_left(stations, -station, key=neg)
        )
        k = min(max(k, 1), len(stations) - 1)
        share = (station - stations[k - 1]) / (stations[k] - stations[k - 1] or math.inf)
        return min(max((k - 1 + share) * spacing, 0.0), self.lengths[lane])

    def _look_up_t(self, lane: int, share: float) -> float:
        return self._roads.road_position(LanePosition(self.map.lane_ids[lane], share * self.lengths[lane])).t

    def _find_links(self) -> dict[_End, set[_End]]:
        links = defaultdict(set)
        for n, lane in enumerate(self.map.description.lanes):
            for onward in lane.successors:
                leaves = (self.road(n), self.sense(n) > 0)
                enters = (self.road(onward), self.sense(onward) < 0)
                jump = self.station(Match(n, self.lengths[n], 0.0)) - self.station(Match(onward, 0.0, 0.0))
                if leaves[0] != enters[0] or abs(jump) > 1:
                    links[leaves].add(enters)
                    links[enters].add(leaves)
        return links

    def _search(self, road: str) -> dict[str, list[tuple[float, float, float, float, float]]]:
        """Return the shortest ways from either end of a road to either end of each other, whatever the lanes allow.

        A way is the s at which it leaves and enters, its length, its direction, and whether both s grow along it.
        """
        roads = self._roads.roads
        links = self._links()
        found = defaultdict(list)
        for far in (False, True) if road in roads else ():
            queue = [(0.0, end) for end in sorted(links.get((road, far), ()))]
            seen = set()
            while queue:
                length, end = heapq.heappop(queue)
                if end not in seen:
                    seen.add(end)
                    other, backwards = end
                    stations = roads[road].length * far, roads[other].length * backwards
                    found[other].append((*stations, length, 1.0 if far else -1.0, 1.0 if far != backwards else -1.0))
                    for onward in links.get((other, not backwards), ()):
                        heapq.heappush(queue, (length + roads[other].length, onward))
        return found


def coordinates_of(road_map: RoadMap) -> RoadCoordinates:
    return OpenDriveCoordinates(road_map, road_map.opendrive) if road_map.opendrive else RoadCoordinates(road_map)
