"""OpenDRIVE's own coordinates, and the way from them to the road model's and back."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import NotOnMapError, suggestion
from sim_nodes.core.immutable import Immutable
from sim_nodes.road.lanes import LanePosition, Pose, Road, centre_at, project
from sim_nodes.road.opendrive import layout as exact
from sim_nodes.road.opendrive.records import RoadRecords, Span

_END_SLACK = 1e-3  # m


class RoadPosition(NamedTuple):
    """A road's id, the distance along its reference line and to the left of it, and the id of the lane there."""

    road: str
    s: float
    t: float
    lane: int


class OpenDrive(Immutable):
    """The roads of an OpenDRIVE map, exactly as the file gives them. Get one from `RoadMap.opendrive`."""

    def __init__(self, records: RoadRecords, tables: Road, lane_ids: tuple[str, ...]) -> None:
        self.roads = {road.id: road for road in records.roads}
        self.junctions = dict(records.junctions)
        self.signals = records.signals
        self._records, self._layout, self._tables, self._lane_ids = records, records.layout, tables, lane_ids
        self._rows = {road.id: n for n, road in enumerate(records.roads)}
        self._lanes = {id: n for n, id in enumerate(lane_ids)}
        self._strip_ids: list[int] = records.layout.strips["id"].tolist()
        self._by_strip: dict[int, list[Span]] = defaultdict(list)
        self._by_lane: dict[int, Span] = {}
        for span in records.spans:
            self._by_strip[span.strip].append(span)
            known = self._by_lane.get(span.lane)
            if known is None or span.end - span.start > known.end - known.start:  # not a sliver that it stands in for
                self._by_lane[span.lane] = span

    def pose(self, road: str, s: float, t: float = 0.0) -> Pose:
        """Return the pose on the file's surface, lane heights included, facing along the reference line."""
        return exact.pose_at(self._layout, self._station(road, s, t), float(t))

    def lanes(self, road: str, s: float) -> tuple[int, ...]:
        """Return the ids of a road's lanes at `s`, from left to right."""
        return tuple(sorted(self._strips(self._station(road, s)), reverse=True))

    def borders(self, road: str, lane: int, s: float) -> tuple[float, float]:
        """Return the t of a lane's inner and outer border. Its middle is halfway between them."""
        at = self._station(road, s)
        return exact.edges_of(self._layout, at, self._strip(at, lane))

    def lane_at(self, road: str, s: float, t: float) -> int | None:
        """Return the id of the lane that holds a point, or None beside the road."""
        strip = exact.strip_at(self._layout, self._station(road, s, t), float(t))
        return self._strip_ids[strip] if strip >= 0 else None

    def lane_position(self, road: str, lane: int, s: float, offset: float = 0.0) -> LanePosition:
        """Return the road model's position for a point that is `offset` along t from the middle of a lane."""
        at = self._station(road, s, offset)
        strip = self._strip(at, lane)
        span = self._span(at, strip)
        x, y, _ = exact.point_at(self._layout, at, sum(exact.edges_of(self._layout, at, strip)) / 2 + offset)
        row, stations = self._tables.lanes[span.lane], self._stations(span.lane)
        own, length = self._by_lane[span.lane], float(row["length"])
        if own.road == at.road:
            knot = (
                np.searchsorted(stations, at.s)
                if own.forward
                else len(stations) - np.searchsorted(stations[::-1], at.s)
            )
        else:
            ends = [centre_at(self._tables, span.lane, end) for end in (0.0, length)]
            knot = len(stations) * np.argmin([math.hypot(end.x - x, end.y - y) for end in ends])
        along, aside = project(self._tables, span.lane, min(float(knot * row["spacing"]), length), x, y)
        return LanePosition(self._lane_ids[span.lane], min(max(along, 0.0), length), aside)

    def road_position(self, position: LanePosition) -> RoadPosition:
        """Return the same point in the coordinates of the lane's road. `lane` is that lane, whatever the offset."""
        lane = self._lane(position.lane)
        row, stations = self._tables.lanes[lane], self._stations(lane)
        if not (0 <= position.s <= row["length"] and math.isfinite(position.offset)):
            raise NotOnMapError(f"s = {position.s} is not on lane {position.lane}, which is {row['length']:.3f} m long")
        c = centre_at(self._tables, lane, float(position.s))
        side, road = position.offset / math.hypot(c.dx, c.dy), self._by_lane[lane].road
        guess = float(stations[round(position.s / row["spacing"])])
        s, t = exact.foot_on(self._layout, road, guess, c.x - side * c.dy, c.y + side * c.dx)
        info = self._records.roads[road]
        s = min(max(s, 0.0), info.length)
        strips = self._strips(exact.station_at(self._layout, road, s)).values()
        strip = next(
            (n for n in strips if any(span.lane == lane for span in self._by_strip[n])), self._by_lane[lane].strip
        )
        return RoadPosition(info.id, s, t, self._strip_ids[strip])

    def runs_forward(self, lane: str) -> bool:
        """Return whether a lane of the road model runs towards its road's growing s."""
        return self._by_lane[self._lane(lane)].forward

    def locate(self, x: float, y: float, z: float | None = None) -> RoadPosition | None:
        """Return the lane of any type that holds a point, or None.

        Of several, it is the nearest in height (the lowest without `z`), then the one whose middle is nearest.
        """
        if not math.isfinite(x + y + (z or 0)):
            return None
        tree, lanes, reach = self._knot_tree
        near = np.array(tree.query_ball_point((x, y), reach), int)
        knots = self._tables.knots[near]
        distance = np.hypot(knots["x"] - x, knots["y"] - y)
        order = np.argsort(distance, kind="stable")
        order = order[distance[order] <= np.maximum(knots["left"], knots["right"])[order] + 2]
        found, tried = [], set()
        for lane, guess in zip(lanes[near[order]].tolist(), knots["station"][order].tolist(), strict=True):
            if lane not in self._by_lane or (key := (self._by_lane[lane].road, guess // 10)) in tried:
                continue
            tried.add(key)
            info = self._records.roads[key[0]]
            s, t = exact.foot_on(self._layout, key[0], guess, float(x), float(y))
            at = exact.station_at(self._layout, key[0], min(max(s, 0.0), info.length))
            px, py, height = exact.point_at(self._layout, at, t)
            if math.hypot(px - x, py - y) < 0.01 and (strip := exact.strip_at(self._layout, at, t)) >= 0:
                off_middle = abs(t - sum(exact.edges_of(self._layout, at, strip)) / 2)
                rise = height if z is None else abs(height - z)
                found.append((rise, off_middle, RoadPosition(info.id, at.s, t, self._strip_ids[strip])))
        level = [each[1:] for each in found if each[0] < min(found)[0] + 1]
        return min(level)[1] if level else None

    @cached_property
    def _knot_tree(self) -> tuple[Any, Any, float]:
        from scipy.spatial import cKDTree

        knots, runs = self._tables.knots, self._tables.lanes["knots"]
        lanes = np.repeat(np.arange(len(runs)), runs[:, 1] - runs[:, 0])
        reach = max(knots["left"].max(), knots["right"].max()) + 2
        return cKDTree(np.column_stack([knots["x"], knots["y"]])), lanes, reach

    def _span(self, at: exact.Station, strip: int) -> Span:
        """Where a lane has no width, its nearest neighbour that has one stands in for it."""
        id = self._strip_ids[strip]
        for _, other in sorted(self._strips(at).items(), key=lambda item: (abs(item[0] - id), abs(item[0]))):
            for span in self._by_strip[other]:
                if span.start <= at.s <= span.end:
                    return span
        raise NotOnMapError(f"road {self._records.roads[at.road].id} has no lane with an area at s = {at.s}")

    def _stations(self, lane: int) -> Any:
        first, stop = self._tables.lanes["knots"][lane]
        return self._tables.knots["station"][first:stop]

    def _lane(self, id: str) -> int:
        if self._lanes.get(id) not in self._by_lane:
            raise NotOnMapError(f"no road of the map has the lane {id}; {suggestion(str(id), self._lane_ids)}")
        return self._lanes[id]

    def _station(self, road: str, s: float, t: float = 0.0) -> exact.Station:
        if str(road) not in self.roads:
            raise NotOnMapError(f"the map has no road {road}; {suggestion(str(road), self.roads)}")
        length = self.roads[str(road)].length
        if not (-_END_SLACK <= s <= length + _END_SLACK and math.isfinite(t)):
            raise NotOnMapError(f"s = {s}, t = {t} is not on road {road}, which is {length:.3f} m long")
        return exact.station_at(self._layout, self._rows[str(road)], min(max(float(s), 0.0), length))

    def _strips(self, at: exact.Station) -> dict[int, int]:
        section = self._layout.sections[at.section]
        return {self._strip_ids[n]: n for n in range(section["left"][0], section["right"][1])}

    def _strip(self, at: exact.Station, lane: int) -> int:
        strips = self._strips(at)
        if lane not in strips:
            road, known = self._records.roads[at.road].id, ", ".join(map(str, sorted(strips)))
            raise NotOnMapError(f"road {road} has no lane {lane} at s = {at.s}; it has {known}")
        return strips[lane]
